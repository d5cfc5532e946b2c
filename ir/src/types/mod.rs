//! Types: MLIR's built-in ones, those of registered dialects, and unknown ones kept as text.

mod memref;

use std::sync::LazyLock;

pub use memref::{MemRefType, StridedLayout};

use crate::intern::interned;
use crate::{Attr, Name, Parametric};

/// A size, stride or offset: `None` stands for `?`, known only at run time.
pub type Extent = Option<i64>;

/// Whether an integer type is written `i`, `si` or `ui`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signedness {
    /// `i32`: each op decides how to read the bits.
    Signless,
    /// `si32`.
    Signed,
    /// `ui32`.
    Unsigned,
}

/// The floating-point formats that Terrace can compute with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatKind {
    /// IEEE binary16.
    F16,
    /// bfloat16.
    BF16,
    /// IEEE binary32.
    F32,
    /// IEEE binary64.
    F64,
}

impl FloatKind {
    /// The size in bits.
    pub fn width(self) -> u32 {
        match self {
            Self::F16 | Self::BF16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }
}

/// `(inputs) -> results`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    /// The argument types.
    pub inputs: Vec<Type>,
    /// The result types.
    pub results: Vec<Type>,
}

/// `vector<4x[2]xf32>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VectorType {
    /// The size of each dimension.
    pub shape: Vec<i64>,
    /// For each dimension, whether its size is a multiple of the hardware's vector length.
    pub scalable: Vec<bool>,
    /// The type of one lane.
    pub element: Type,
}

impl VectorType {
    /// The largest vector that is spelled out lane by lane. A larger splat constant stays small and
    /// unevaluated.
    pub const MAX_EVALUATED_LANES: usize = 1 << 16;

    /// The number of lanes over all dimensions.
    pub fn lanes(&self) -> usize {
        self.shape
            .iter()
            .fold(1, |lanes: usize, &size| lanes.saturating_mul(size as usize))
    }
}

/// `tensor<4x?xf32>` or `tensor<*xf32>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TensorType {
    /// The sizes, or `None` if even the rank is unknown.
    pub shape: Option<Vec<Extent>>,
    /// The type of one element.
    pub element: Type,
    /// An attribute that says how the data is stored.
    pub encoding: Option<Attr>,
}

/// The structure of a [`Type`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeKind {
    /// An integer of some width in bits.
    Int(u32, Signedness),
    /// An integer as wide as the target's pointers.
    Index,
    /// A float that Terrace can compute with.
    Float(FloatKind),
    /// A float that Terrace only reads and prints, such as `f80`: its name and width.
    ForeignFloat(Name, u32),
    /// `none`.
    None,
    /// A function.
    Function(FunctionType),
    /// A vector.
    Vector(VectorType),
    /// A tensor.
    Tensor(TensorType),
    /// A buffer of known rank.
    MemRef(MemRefType),
    /// `memref<*xf32>`: its element type and memory space.
    UnrankedMemRef(Type, Option<Attr>),
    /// `complex<f32>`.
    Complex(Type),
    /// `tuple<i32, f32>`.
    Tuple(Vec<Type>),
    /// A type that a registered dialect defines.
    Dialect(Parametric),
    /// A type of an unknown dialect, as it was written.
    Opaque(Name),
}

interned! {
    /// An interned type.
    pub struct Type(TypeKind) by TypeKind
}

/// Declares constructors for types so common that they skip the interner's lock.
macro_rules! common_types {
    ($($name:ident => $kind:expr,)*) => {$(
        #[doc = concat!("`", stringify!($name), "`.")]
        pub fn $name() -> Self {
            static TYPE: LazyLock<Type> = LazyLock::new(|| Type::new($kind));
            *TYPE
        }
    )*};
}

impl Type {
    common_types! {
        i1 => TypeKind::Int(1, Signedness::Signless),
        i8 => TypeKind::Int(8, Signedness::Signless),
        i32 => TypeKind::Int(32, Signedness::Signless),
        i64 => TypeKind::Int(64, Signedness::Signless),
        index => TypeKind::Index,
        f32 => TypeKind::Float(FloatKind::F32),
        f64 => TypeKind::Float(FloatKind::F64),
    }

    /// Interns `kind`.
    pub fn new(kind: TypeKind) -> Self {
        Self::intern(&kind)
    }

    /// The signless integer of `width` bits.
    pub fn int(width: u32) -> Self {
        Self::new(TypeKind::Int(width, Signedness::Signless))
    }

    /// The float of the given format.
    pub fn float(kind: FloatKind) -> Self {
        Self::new(TypeKind::Float(kind))
    }

    /// `(inputs) -> results`.
    pub fn function(inputs: &[Type], results: &[Type]) -> Self {
        Self::new(TypeKind::Function(FunctionType {
            inputs: inputs.to_vec(),
            results: results.to_vec(),
        }))
    }

    /// A vector of fixed size.
    pub fn vector(shape: &[i64], element: Type) -> Self {
        Self::new(TypeKind::Vector(VectorType {
            shape: shape.to_vec(),
            scalable: vec![false; shape.len()],
            element,
        }))
    }

    /// A dense row-major memref in the default memory space.
    pub fn memref(shape: &[Extent], element: Type) -> Self {
        Self::new(TypeKind::MemRef(MemRefType {
            shape: shape.to_vec(),
            element,
            layout: None,
            space: None,
        }))
    }

    /// A ranked tensor.
    pub fn tensor(shape: &[Extent], element: Type) -> Self {
        Self::new(TypeKind::Tensor(TensorType {
            shape: Some(shape.to_vec()),
            element,
            encoding: None,
        }))
    }

    /// The type's structure.
    pub fn kind(self) -> &'static TypeKind {
        self.0
    }

    /// Whether this is `index`.
    pub fn is_index(self) -> bool {
        matches!(self.kind(), TypeKind::Index)
    }

    /// Whether this is an integer of any width and signedness. `index` is not.
    pub fn is_int(self) -> bool {
        matches!(self.kind(), TypeKind::Int(..))
    }

    /// Whether this is a signless integer or `index`.
    pub fn is_signless_or_index(self) -> bool {
        matches!(
            self.kind(),
            TypeKind::Int(_, Signedness::Signless) | TypeKind::Index
        )
    }

    /// Whether this is a float of any format.
    pub fn is_float(self) -> bool {
        matches!(self.kind(), TypeKind::Float(_) | TypeKind::ForeignFloat(..))
    }

    /// The width in bits of an integer or float. That of `index` is the
    /// [`Context`](crate::Context)'s to say.
    pub fn width(self) -> Option<u32> {
        match *self.kind() {
            TypeKind::Int(width, _) | TypeKind::ForeignFloat(_, width) => Some(width),
            TypeKind::Float(kind) => Some(kind.width()),
            _ => None,
        }
    }

    /// The format, if this is a float that Terrace can compute with.
    pub fn as_float(self) -> Option<FloatKind> {
        if let TypeKind::Float(kind) = self.kind() {
            Some(*kind)
        } else {
            None
        }
    }

    /// The signature, if this is a function type.
    pub fn as_function(self) -> Option<&'static FunctionType> {
        if let TypeKind::Function(function) = self.kind() {
            Some(function)
        } else {
            None
        }
    }

    /// The details, if this is a vector.
    pub fn as_vector(self) -> Option<&'static VectorType> {
        if let TypeKind::Vector(vector) = self.kind() {
            Some(vector)
        } else {
            None
        }
    }

    /// The lanes of a vector. Any other type has one.
    pub fn lanes(self) -> usize {
        self.as_vector().map_or(1, VectorType::lanes)
    }

    /// The details, if this is a ranked memref.
    pub fn as_memref(self) -> Option<&'static MemRefType> {
        if let TypeKind::MemRef(memref) = self.kind() {
            Some(memref)
        } else {
            None
        }
    }

    /// The element type of a vector, tensor or memref.
    pub fn element(self) -> Option<Type> {
        match *self.kind() {
            TypeKind::Vector(VectorType { element, .. })
            | TypeKind::Tensor(TensorType { element, .. })
            | TypeKind::MemRef(MemRefType { element, .. })
            | TypeKind::UnrankedMemRef(element, _) => Some(element),
            _ => None,
        }
    }

    /// The sizes of a vector, ranked tensor or ranked memref.
    pub fn shape(self) -> Option<Vec<Extent>> {
        match self.kind() {
            TypeKind::Vector(vector) => Some(vector.shape.iter().copied().map(Some).collect()),
            TypeKind::Tensor(tensor) => tensor.shape.clone(),
            TypeKind::MemRef(memref) => Some(memref.shape.clone()),
            _ => None,
        }
    }

    /// The number of elements, if the shape is static and the number fits.
    pub fn element_count(self) -> Option<usize> {
        let mut count: usize = 1;
        for size in self.shape()? {
            count = count.checked_mul(usize::try_from(size?).ok()?)?;
        }
        Some(count)
    }

    /// What an elementwise op computes on: the element of a vector or tensor, and otherwise the
    /// type itself.
    pub fn scalar(self) -> Type {
        match self.kind() {
            TypeKind::Vector(vector) => vector.element,
            TypeKind::Tensor(tensor) => tensor.element,
            _ => self,
        }
    }

    /// The type of the same shape whose [`scalar`](Self::scalar) is `element`.
    pub fn with_scalar(self, element: Type) -> Type {
        match self.kind() {
            TypeKind::Vector(vector) => Self::new(TypeKind::Vector(VectorType {
                element,
                ..vector.clone()
            })),
            TypeKind::Tensor(tensor) => Self::new(TypeKind::Tensor(TensorType {
                element,
                ..tensor.clone()
            })),
            _ => element,
        }
    }
}
