//! The Rust types that an op's attribute fields may have.

use super::wrap_to_type;
use crate::{
    AffineMap, Attr, AttrKind, Dictionary, Float, FloatKind, IntegerSet, Name, Parser, Result,
    SymbolRef, Type, Writer,
};

/// A Rust type that is stored as an attribute, and so can be a field of an op, type or attribute.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of an op, type or attribute",
    note = "a field is an `Operand`, `Def`, `Region` or `Successor`, or has a type that implements `AttrValue`"
)]
pub trait AttrValue: Sized {
    /// What error messages and the reference call this kind of attribute, such as "a string".
    fn describe() -> String;

    /// Stores the value.
    fn to_attr(&self) -> Attr;

    /// Loads the value, if `attr` is of the right kind.
    fn from_attr(attr: Attr) -> Option<Self>;

    /// Parses the form used in an op's custom syntax, which may leave out what the field's type
    /// implies.
    fn parse(parser: &mut Parser<'_>) -> Result<Self> {
        let start = parser.location();
        let attr = parser.attr()?;
        Self::from_attr(attr).ok_or_else(|| {
            crate::Diagnostic::error(start, format!("expected {}", Self::describe()))
        })
    }

    /// Prints the form that [`parse`](Self::parse) reads.
    fn print(&self, writer: &mut Writer) {
        writer.attr(self.to_attr());
    }
}

/// An enum whose variants are spelled as keywords. Derive it to use the enum as an attribute or a
/// pass option.
pub trait Keyword: Copy + PartialEq + 'static {
    /// Every variant with its spelling.
    const ALL: &'static [(&'static str, Self)];

    /// The variant's spelling.
    fn keyword(self) -> &'static str {
        let entry = Self::ALL.iter().find(|(_, variant)| *variant == self);
        let (keyword, _) = entry.expect("`ALL` lists every variant");
        keyword
    }

    /// The variant spelled `word`.
    fn from_keyword(word: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .find(|(keyword, _)| *keyword == word)
            .map(|&(_, variant)| variant)
    }

    /// `one of a, b, c`, for messages.
    fn choices() -> String {
        let keywords: Vec<&str> = Self::ALL.iter().map(|&(keyword, _)| keyword).collect();
        format!("one of {}", keywords.join(", "))
    }
}

/// Stored as MLIR stores its enums: as the variant's position, an `i64`.
impl<T: Keyword> AttrValue for T {
    fn describe() -> String {
        T::choices()
    }

    fn to_attr(&self) -> Attr {
        let position = T::ALL
            .iter()
            .take_while(|(_, variant)| variant != self)
            .count();
        (position as i64).to_attr()
    }

    fn from_attr(attr: Attr) -> Option<Self> {
        let position = usize::try_from(attr.get::<i64>()?).ok()?;
        let &(_, variant) = T::ALL.get(position)?;
        Some(variant)
    }

    fn parse(parser: &mut Parser<'_>) -> Result<Self> {
        parser.keyword()
    }

    fn print(&self, writer: &mut Writer) {
        writer.name(self.keyword());
    }
}

/// Implements [`AttrValue`] for the payload of one variant of [`AttrKind`].
macro_rules! payloads {
    ($($ty:ty => $variant:ident, $description:literal;)*) => {$(
        impl AttrValue for $ty {
            fn describe() -> String {
                $description.to_owned()
            }

            fn to_attr(&self) -> Attr {
                Attr::new(AttrKind::$variant(*self))
            }

            fn from_attr(attr: Attr) -> Option<Self> {
                if let AttrKind::$variant(value) = attr.kind() { Some(*value) } else { None }
            }
        }
    )*};
}

payloads! {
    Name => String, "a string";
    Type => Type, "a type";
    Float => Float, "a float";
    Dictionary => Dictionary, "a dictionary";
    SymbolRef => Symbol, "a symbol reference";
    AffineMap => AffineMap, "an affine map";
    IntegerSet => IntegerSet, "an integer set";
}

impl AttrValue for Attr {
    fn describe() -> String {
        "any attribute".to_owned()
    }

    fn to_attr(&self) -> Attr {
        *self
    }

    fn from_attr(attr: Attr) -> Option<Self> {
        Some(attr)
    }
}

/// Implements [`AttrValue`] for an integer, and for a boxed slice of it as `array<...>`.
macro_rules! integers {
    ($($int:ident)*) => {$(
        impl AttrValue for $int {
            fn describe() -> String {
                format!("an {}", stringify!($int))
            }

            fn to_attr(&self) -> Attr {
                Attr::int(*self, Type::$int())
            }

            fn from_attr(attr: Attr) -> Option<Self> {
                if attr.ty() != Some(Type::$int()) {
                    return None;
                }
                Some(attr.as_int()? as $int)
            }

            fn parse(parser: &mut Parser<'_>) -> Result<Self> {
                parser.integer()
            }

            fn print(&self, writer: &mut Writer) {
                write!(writer, "{self}");
            }
        }

        impl AttrValue for Box<[$int]> {
            fn describe() -> String {
                format!("an array<{}>", stringify!($int))
            }

            fn to_attr(&self) -> Attr {
                Attr::dense_array(Type::$int(), self.iter().map(|&value| value as u64).collect())
            }

            fn from_attr(attr: Attr) -> Option<Self> {
                let AttrKind::DenseArray(array) = attr.kind() else { return None };
                if array.ty() != Type::$int() {
                    return None;
                }
                let value = |&bits: &u64| wrap_to_type(bits.into(), array.ty()) as $int;
                Some(array.bits().iter().map(value).collect())
            }

            fn parse(parser: &mut Parser<'_>) -> Result<Self> {
                Ok(parser.list("[", "]", Parser::integer)?.into())
            }

            fn print(&self, writer: &mut Writer) {
                write!(writer, "{self:?}");
            }
        }
    )*};
}

integers!(i32 i64);

impl AttrValue for bool {
    fn describe() -> String {
        "a boolean".to_owned()
    }

    fn to_attr(&self) -> Attr {
        Attr::int(*self, Type::i1())
    }

    fn from_attr(attr: Attr) -> Option<Self> {
        if attr.ty() != Some(Type::i1()) {
            return None;
        }
        Some(attr.as_int()? != 0)
    }
}

impl AttrValue for f64 {
    fn describe() -> String {
        "an f64".to_owned()
    }

    fn to_attr(&self) -> Attr {
        Float::from(*self).to_attr()
    }

    fn from_attr(attr: Attr) -> Option<Self> {
        attr.get::<Float>()
            .filter(|value| value.kind() == FloatKind::F64)
            .map(Float::to_f64)
    }
}

/// `[a, b]`.
impl<T: AttrValue> AttrValue for Vec<T> {
    fn describe() -> String {
        format!("an array, each element {}", T::describe())
    }

    fn to_attr(&self) -> Attr {
        Attr::new(AttrKind::Array(self.iter().map(T::to_attr).collect()))
    }

    fn from_attr(attr: Attr) -> Option<Self> {
        let AttrKind::Array(elements) = attr.kind() else {
            return None;
        };
        elements.iter().map(|element| element.get()).collect()
    }
}

/// A unit attribute. As an `Option<Flag>` field it says yes by being present.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flag;

impl AttrValue for Flag {
    fn describe() -> String {
        "a unit attribute".to_owned()
    }

    fn to_attr(&self) -> Attr {
        Attr::new(AttrKind::Unit)
    }

    fn from_attr(attr: Attr) -> Option<Self> {
        matches!(attr.kind(), AttrKind::Unit).then_some(Self)
    }

    fn parse(_: &mut Parser<'_>) -> Result<Self> {
        Ok(Self)
    }

    fn print(&self, _: &mut Writer) {}
}

/// The name that a symbol defines: stored as a string, written `@name`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SymbolName(pub Name);

impl AttrValue for SymbolName {
    fn describe() -> String {
        "a string".to_owned()
    }

    fn to_attr(&self) -> Attr {
        self.0.to_attr()
    }

    fn from_attr(attr: Attr) -> Option<Self> {
        attr.get().map(Self)
    }

    fn parse(parser: &mut Parser<'_>) -> Result<Self> {
        parser.symbol_name().map(Self)
    }

    fn print(&self, writer: &mut Writer) {
        writer.symbol_name(&self.0);
    }
}
