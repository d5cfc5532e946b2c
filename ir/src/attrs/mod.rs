//! Attributes: the compile-time data of ops and types.

mod dictionary;
mod elements;
mod value;

pub use dictionary::Dictionary;
pub(crate) use elements::from_little_endian;
pub use elements::{ArrayElements, Elements};
pub use value::{AttrValue, Flag, Keyword, SymbolName};

use crate::intern::interned;
use crate::{
    AffineMap, Float, IntegerSet, Location, Name, Parametric, Signedness, StridedLayout, Type,
    TypeKind,
};

/// `@root::@nested`: a reference to a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolRef {
    /// The name to find in the nearest symbol table.
    pub root: Name,
    /// An [`AttrKind::Symbol`] to find within that symbol.
    pub nested: Option<Attr>,
}

impl From<Name> for SymbolRef {
    fn from(root: Name) -> Self {
        Self { root, nested: None }
    }
}

/// The structure of an [`Attr`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AttrKind {
    /// `unit`: present or absent, with no value.
    Unit,
    /// An integer, `index` or boolean, sign-extended unless its type is unsigned. Make one with
    /// [`Attr::int`].
    Int(i128, Type),
    /// A float.
    Float(Float),
    /// A string.
    String(Name),
    /// A type.
    Type(Type),
    /// `[a, b]`.
    Array(Vec<Attr>),
    /// `{key = value}`.
    Dictionary(Dictionary),
    /// `@name`.
    Symbol(SymbolRef),
    /// `affine_map<...>`.
    AffineMap(AffineMap),
    /// `affine_set<...>`.
    IntegerSet(IntegerSet),
    /// `dense<...> : type`.
    Dense(Elements),
    /// `array<i32: 1, 2>`.
    DenseArray(ArrayElements),
    /// `strided<...>`.
    Strided(StridedLayout),
    /// `loc(...)`.
    Location(Location),
    /// An attribute that a registered dialect defines.
    Dialect(Parametric),
    /// An attribute that Terrace passes through as it was written, and the type that followed it.
    Opaque(Name, Option<Type>),
}

interned! {
    /// An interned attribute.
    pub struct Attr(AttrKind) by AttrKind
}

/// Reads the low bits of `value` as an integer of type `ty`.
pub(crate) fn wrap_to_type(value: i128, ty: Type) -> i128 {
    let unused = 128 - ty.width().unwrap_or(64).min(128);
    match ty.kind() {
        TypeKind::Int(0, _) => 0,
        TypeKind::Int(_, Signedness::Unsigned) => ((value as u128) << unused >> unused) as i128,
        _ => value << unused >> unused,
    }
}

impl Attr {
    /// Interns `kind`.
    pub fn new(kind: AttrKind) -> Self {
        Self::intern(&kind)
    }

    /// An integer of type `ty`, wrapped to its width.
    pub fn int(value: impl Into<i128>, ty: Type) -> Self {
        Self::new(AttrKind::Int(wrap_to_type(value.into(), ty), ty))
    }

    /// An `index`.
    pub fn index(value: i64) -> Self {
        Self::int(value, Type::index())
    }

    /// A string.
    pub fn string(text: &str) -> Self {
        Self::new(AttrKind::String(Name::new(text)))
    }

    /// A constant of the vector or tensor type `ty`, from the bits of every element or of one to
    /// repeat.
    pub fn dense(ty: Type, bits: Vec<u64>) -> Self {
        let mut bytes = Vec::new();
        for element in bits {
            Elements::push(&mut bytes, element, ty.scalar());
        }
        Self::new(AttrKind::Dense(Elements::new(ty, bytes)))
    }

    /// `array<element: ...>`, from the bits of every element.
    pub fn dense_array(element: Type, bits: Vec<u64>) -> Self {
        Self::new(AttrKind::DenseArray(ArrayElements::new(element, bits)))
    }

    /// The attribute's structure.
    pub fn kind(self) -> &'static AttrKind {
        self.0
    }

    /// The type of a number or of a `dense` constant.
    pub fn ty(self) -> Option<Type> {
        match self.kind() {
            AttrKind::Int(_, ty) => Some(*ty),
            AttrKind::Float(value) => Some(Type::float(value.kind())),
            AttrKind::Dense(elements) => Some(elements.ty()),
            AttrKind::Opaque(_, ty) => *ty,
            _ => None,
        }
    }

    /// The value of an integer of any type, if it fits. `true` is -1, as it is for signed
    /// arithmetic.
    pub fn as_int(self) -> Option<i64> {
        if let AttrKind::Int(value, _) = self.kind() {
            i64::try_from(*value).ok()
        } else {
            None
        }
    }

    /// The Rust value that the attribute stands for, if it is of that kind.
    pub fn get<T: AttrValue>(self) -> Option<T> {
        T::from_attr(self)
    }
}
