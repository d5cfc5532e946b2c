//! Run-time values, and their conversion from and to constants.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Float, Int, Trap};
use crate::{Attr, AttrKind, Context, Elements, Type, VectorType};

/// A vector is too long to be evaluated lane by lane. The message follows an op's name.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "has more than {} lanes, the limit for evaluation",
    VectorType::MAX_EVALUATED_LANES
)]
pub(crate) struct TooManyLanes;

/// Checks that values of all `types` can be evaluated lane by lane.
pub(crate) fn check_lanes(types: impl IntoIterator<Item = Type>) -> Result<(), TooManyLanes> {
    for ty in types {
        if ty.lanes() > VectorType::MAX_EVALUATED_LANES {
            return Err(TooManyLanes);
        }
    }
    Ok(())
}

/// A short list of data, such as an op's results.
pub type Data = SmallVec<[Datum; 2]>;

/// What a [`Value`](crate::Value) holds while a program runs.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Datum {
    /// An unspecified value, such as that of an oversized shift. It spreads through pure ops, and
    /// is an error only when control or an address depends on it.
    #[default]
    Poison,
    /// An integer, `index` or pointer.
    Int(Int),
    /// A float.
    Float(Float),
    /// The lanes of a vector, in row-major order.
    Vector(Arc<[Datum]>),
    /// A value of a dialect's own, such as a memref's descriptor.
    Object(Arc<dyn Any + Send + Sync>),
}

impl Datum {
    /// Wraps a value of a dialect's own.
    pub fn object(value: impl Any + Send + Sync) -> Self {
        Self::Object(Arc::new(value))
    }

    /// The integer.
    #[inline]
    pub fn int(&self) -> Result<Int, Trap> {
        if let Self::Int(value) = self {
            Ok(*value)
        } else {
            Err(self.mismatch("an integer"))
        }
    }

    /// The float.
    #[inline]
    pub fn float(&self) -> Result<Float, Trap> {
        if let Self::Float(value) = self {
            Ok(*value)
        } else {
            Err(self.mismatch("a float"))
        }
    }

    /// The [`object`](Self::object), if it is a `T`.
    pub fn downcast<T: Any>(&self) -> Result<&T, Trap> {
        if let Self::Object(object) = self
            && let Some(object) = object.downcast_ref()
        {
            return Ok(object);
        }
        Err(self.mismatch(std::any::type_name::<T>()))
    }

    /// Lane `index` of a vector. Anything else stands for itself in every lane.
    pub fn lane(&self, index: usize) -> &Self {
        if let Self::Vector(lanes) = self {
            &lanes[index]
        } else {
            self
        }
    }

    #[cold]
    fn mismatch(&self, expected: &str) -> Trap {
        match self {
            Self::Poison => Trap::Poison,
            _ => Trap::fault(format_args!("needs {expected}, but has {self}")),
        }
    }

    /// The number of type `ty` whose encoding is `bits`, if that type can be computed with.
    pub fn from_bits(bits: u64, ty: Type, context: &Context) -> Option<Self> {
        if ty.is_float() {
            return Some(Float::from_bits(bits, ty.as_float()?).into());
        }
        let width = context.width(ty)?;
        if !(1..=Int::MAX_WIDTH).contains(&width) {
            return None;
        }
        Some(Int::new(bits, width).into())
    }

    /// The encoding of a number, zero-extended.
    pub fn bits(&self) -> Option<u64> {
        match self {
            Self::Int(value) => Some(value.unsigned()),
            Self::Float(value) => Some(value.bits()),
            _ => None,
        }
    }

    /// The value of a constant number or vector. Any other attribute becomes an
    /// [`object`](Self::object) that holds it, unless it is a number or tensor that cannot be
    /// computed with.
    pub fn from_attr(attr: Attr, context: &Context) -> Option<Self> {
        match attr.kind() {
            AttrKind::Int(value, ty) => Self::from_bits(*value as u64, *ty, context),
            AttrKind::Float(value) => Some(Self::Float(*value)),
            AttrKind::Dense(elements) => Self::from_dense(elements, context),
            AttrKind::Opaque(..) => None,
            _ => Some(Self::object(attr)),
        }
    }

    fn from_dense(elements: &Elements, context: &Context) -> Option<Self> {
        let vector = elements.ty().as_vector()?;
        let is_scalable = vector.scalable.contains(&true);
        if is_scalable || vector.lanes() > VectorType::MAX_EVALUATED_LANES {
            return None;
        }
        let lane = |lane| Self::from_bits(elements.get(lane), vector.element, context);
        let lanes = (0..vector.lanes()).map(lane).collect::<Option<_>>()?;
        Some(Self::Vector(lanes))
    }

    /// The constant of type `ty` with this value, if there is one.
    pub fn to_attr(&self, ty: Type) -> Option<Attr> {
        match self {
            Self::Int(value) if ty.is_int() || ty.is_index() => Some(Attr::int(value.signed(), ty)),
            Self::Float(value) => Some(Attr::new(AttrKind::Float(*value))),
            Self::Vector(lanes) => {
                let bits = lanes.iter().map(Self::sign_extended_bits);
                Some(Attr::dense(ty, bits.collect::<Option<_>>()?))
            }
            Self::Object(object) => object.downcast_ref().copied(),
            Self::Int(_) | Self::Poison => None,
        }
    }

    /// A constant keeps 64 bits of an `index`, however narrow the target's is.
    fn sign_extended_bits(&self) -> Option<u64> {
        match self {
            Self::Int(value) => Some(value.signed() as u64),
            _ => self.bits(),
        }
    }
}

/// Numbers compare by their bits, and objects by identity.
impl PartialEq for Datum {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Poison, Self::Poison) => true,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b,
            (Self::Vector(a), Self::Vector(b)) => a == b,
            (Self::Object(a), Self::Object(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl From<Int> for Datum {
    fn from(value: Int) -> Self {
        Self::Int(value)
    }
}

impl From<Float> for Datum {
    fn from(value: Float) -> Self {
        Self::Float(value)
    }
}

impl From<bool> for Datum {
    fn from(value: bool) -> Self {
        Self::Int(value.into())
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Poison => f.write_str("poison"),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Vector(lanes) => write!(f, "{lanes:?}"),
            Self::Object(_) => f.write_str("<object>"),
        }
    }
}

impl fmt::Debug for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
