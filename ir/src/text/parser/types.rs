//! Parsing MLIR's built-in types. Those of dialects are in `aliases`, since both start with `!`.

use super::{MAX_NESTING, Parser};
use crate::definition::{AnyBuffer, Constraint};
use crate::{
    Attr, AttrKind, Diagnostic, Extent, FloatKind, MemRefType, Name, Result, Signedness,
    TensorType, Type, TypeKind, VectorType,
};

/// MLIR's limit.
const MAX_INT_WIDTH: u32 = (1 << 24) - 1;
const MAX_RANK: usize = 256;

const FOREIGN_FLOATS: [(&str, u32); 14] = [
    ("f80", 80),
    ("f128", 128),
    ("tf32", 19),
    ("f8E5M2", 8),
    ("f8E4M3", 8),
    ("f8E4M3FN", 8),
    ("f8E5M2FNUZ", 8),
    ("f8E4M3FNUZ", 8),
    ("f8E4M3B11FNUZ", 8),
    ("f8E3M4", 8),
    ("f8E8M0FNU", 8),
    ("f6E2M3FN", 6),
    ("f6E3M2FN", 6),
    ("f4E2M1FN", 4),
];

/// The last few memref, tensor and vector types with their text. A function spells out the same few
/// again and again.
pub(super) type RecentTypes<'a> = [Option<(&'a str, Type)>; 4];

const INTEGER_PREFIXES: [(&str, Signedness); 3] = [
    ("i", Signedness::Signless),
    ("si", Signedness::Signed),
    ("ui", Signedness::Unsigned),
];

fn scalar_type(word: &str) -> Option<Type> {
    Some(match word {
        "index" => Type::index(),
        "i1" => Type::i1(),
        "i32" => Type::i32(),
        "i64" => Type::i64(),
        "f32" => Type::f32(),
        "f64" => Type::f64(),
        "f16" => Type::float(FloatKind::F16),
        "bf16" => Type::float(FloatKind::BF16),
        "none" => Type::new(TypeKind::None),
        _ if let Some(&(name, width)) = FOREIGN_FLOATS.iter().find(|&&(name, _)| name == word) => {
            Type::new(TypeKind::ForeignFloat(Name::new(name), width))
        }
        _ => {
            let (signedness, digits) = split_integer_name(word)?;
            let width = digits
                .parse()
                .ok()
                .filter(|&width| width <= MAX_INT_WIDTH)?;
            Type::new(TypeKind::Int(width, signedness))
        }
    })
}

/// The signedness and the digits of a name such as `si32`.
fn split_integer_name(word: &str) -> Option<(Signedness, &str)> {
    for (prefix, signedness) in INTEGER_PREFIXES {
        if let Some(digits) = word.strip_prefix(prefix) {
            let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
            return is_number.then_some((signedness, digits));
        }
    }
    None
}

/// Whether the text of a compound type means the same wherever it stands: it nests nothing, names
/// no alias and ends no line.
fn is_plain(text: &str) -> bool {
    let Some((_, rest)) = text.split_once('<') else {
        return false;
    };
    let Some(inner) = rest.strip_suffix('>') else {
        return false;
    };
    let is_plain_byte = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'?';
    inner.bytes().all(is_plain_byte) && !text.contains('\n')
}

impl Parser<'_> {
    /// Whether a type comes next.
    pub fn at_type(&self) -> bool {
        let is_type = |word| {
            ["memref", "tensor", "vector", "complex", "tuple"].contains(&word)
                || scalar_type(word).is_some()
        };
        matches!(self.peek(0), b'!' | b'(') || self.peek_identifier().is_some_and(is_type)
    }

    /// A type.
    pub fn ty(&mut self) -> Result<Type> {
        let compound: fn(&mut Self) -> Result<Type> = match self.peek_identifier() {
            None if self.at("(") => return self.nested(Self::function_type),
            None if self.at("!") => return self.nested(Self::alias_or_dialect_type),
            Some("memref") => Self::memref_type,
            Some("tensor") => Self::tensor_type,
            Some("vector") => Self::vector_type,
            Some("complex") => |parser| {
                let element = parser.element_type("complex", is_number)?;
                Ok(Type::new(TypeKind::Complex(element)))
            },
            Some("tuple") => |parser| Ok(Type::new(TypeKind::Tuple(parser.types()?))),
            Some(word) if let Some(ty) = scalar_type(word) => {
                self.advance(word.len());
                return Ok(ty);
            }
            Some(word) if split_integer_name(word).is_some() => {
                return Err(self.error(format_args!(
                    "the width is above the limit of {MAX_INT_WIDTH} bits"
                )));
            }
            _ => return Err(self.expected("a type")),
        };
        self.compound_type(compound)
    }

    /// `name<contents>`, from the cache of recent types if it is there.
    #[inline]
    fn compound_type(&mut self, contents: fn(&mut Self) -> Result<Type>) -> Result<Type> {
        let rest = self.rest();
        let start = self.cursor.offset;
        let mut recent = self.recent_types.iter().flatten();
        if self.depth < MAX_NESTING
            && let Some(&(text, ty)) = recent.find(|(text, _)| rest.starts_with(text))
        {
            self.advance(text.len());
            return Ok(ty);
        }
        self.identifier()?;
        let ty = self.nested(|parser| parser.between("<", ">", contents))?;
        let text = rest[..self.cursor.offset - start].trim_end();
        if is_plain(text) {
            self.recent_types.rotate_right(1);
            self.recent_types[0] = Some((text, ty));
        }
        Ok(ty)
    }

    /// Any number of types, with commas between.
    pub fn types(&mut self) -> Result<Vec<Type>> {
        if self.at_type() {
            self.separated(Self::ty)
        } else {
            Ok(Vec::new())
        }
    }

    /// `: type`.
    pub fn colon_type(&mut self) -> Result<Type> {
        self.expect(":")?;
        self.ty()
    }

    pub(super) fn optional_colon_type(&mut self) -> Result<Option<Type>> {
        if !self.eat(":") {
            return Ok(None);
        }
        Ok(Some(self.ty()?))
    }

    /// `-> type`, `-> (types)` or nothing.
    pub fn arrow_types(&mut self) -> Result<Vec<Type>> {
        if !self.eat("->") {
            Ok(Vec::new())
        } else if self.at("(") {
            self.list("(", ")", Self::ty)
        } else {
            Ok(vec![self.ty()?])
        }
    }

    /// `(inputs) -> results`, as two lists.
    pub fn functional_type(&mut self) -> Result<(Vec<Type>, Vec<Type>)> {
        let inputs = self.list("(", ")", Self::ty)?;
        if self.at("->") {
            Ok((inputs, self.arrow_types()?))
        } else {
            Err(self.expected("'->'"))
        }
    }

    fn function_type(&mut self) -> Result<Type> {
        let (inputs, results) = self.functional_type()?;
        Ok(Type::function(&inputs, &results))
    }

    fn element_type(&mut self, container: &str, admits: fn(Type) -> bool) -> Result<Type> {
        let location = self.location();
        let element = self.ty()?;
        if !admits(element) {
            let message = format!("a {container} cannot hold '{element}'");
            return Err(Diagnostic::error(location, message));
        }
        Ok(element)
    }

    /// A size in a shape, where `0x4` is not hexadecimal.
    fn size(&mut self) -> Result<i64> {
        let length = self.run_end(0, |byte| byte.is_ascii_digit());
        let size = self.rest()[..length]
            .parse()
            .map_err(|_| self.expected("a size that fits 63 bits"))?;
        self.advance(length);
        Ok(size)
    }

    /// The `x` that follows size number `rank` of a shape.
    fn dimension_separator(&mut self, rank: usize) -> Result {
        if rank > MAX_RANK {
            return Err(self.error(format_args!("the rank is above the limit of {MAX_RANK}")));
        }
        if self.peek(0) != b'x' {
            return Err(self.expected("'x'"));
        }
        self.advance(1);
        Ok(())
    }

    /// `4x?x`, or `*x` for an unknown rank.
    fn shape(&mut self) -> Result<Option<Vec<Extent>>> {
        if self.eat("*") {
            self.dimension_separator(0)?;
            return Ok(None);
        }
        let mut shape = Vec::new();
        while matches!(self.peek(0), b'?' | b'0'..=b'9') {
            let size = if self.eat("?") {
                None
            } else {
                Some(self.size()?)
            };
            shape.push(size);
            self.dimension_separator(shape.len())?;
        }
        Ok(Some(shape))
    }

    fn vector_type(&mut self) -> Result<Type> {
        let mut shape = Vec::new();
        let mut scalable = Vec::new();
        while matches!(self.peek(0), b'[' | b'0'..=b'9') {
            let location = self.location();
            let is_scalable = self.at("[");
            let size = if is_scalable {
                self.between("[", "]", Self::size)?
            } else {
                self.size()?
            };
            if size == 0 {
                return Err(Diagnostic::error(
                    location,
                    "a vector's sizes have to be positive",
                ));
            }
            shape.push(size);
            scalable.push(is_scalable);
            self.dimension_separator(shape.len())?;
        }
        let element = self.element_type("vector", |ty| {
            is_number(ty) || ty.is_index() || is_dialect_type(ty)
        })?;
        Ok(Type::new(TypeKind::Vector(VectorType {
            shape,
            scalable,
            element,
        })))
    }

    fn tensor_type(&mut self) -> Result<Type> {
        let shape = self.shape()?;
        let element = self.element_type("tensor", is_storable)?;
        let mut encoding = None;
        if shape.is_some() && self.eat(",") {
            encoding = Some(self.attr()?);
        }
        Ok(Type::new(TypeKind::Tensor(TensorType {
            shape,
            element,
            encoding,
        })))
    }

    fn memref_type(&mut self) -> Result<Type> {
        let shape = self.shape()?;
        let element = self.element_type("memref", |ty| is_storable(ty) || AnyBuffer::admits(ty))?;
        let mut layout: Option<Attr> = None;
        let mut space: Option<Attr> = None;
        while space.is_none() && self.eat(",") {
            if self.at("offset") {
                return Err(
                    self.error("this layout is now written 'strided<[STRIDES], offset: OFFSET>'")
                );
            }
            let location = self.location();
            let attr = self.attr()?;
            let rank = match attr.kind() {
                AttrKind::AffineMap(map) => map.dims(),
                AttrKind::Strided(strided) => strided.strides.len(),
                _ => {
                    space = Some(attr);
                    continue;
                }
            };
            if layout.replace(attr).is_some() || shape.as_ref().map(Vec::len) != Some(rank) {
                return Err(Diagnostic::error(
                    location,
                    "a memref takes one layout, of its own rank",
                ));
            }
        }
        // The defaults are not stored, so that equal types compare equal.
        let layout = layout.filter(
            |layout| !matches!(layout.kind(), AttrKind::AffineMap(map) if map.is_identity()),
        );
        let space = space.filter(|space| space.as_int() != Some(0));
        Ok(match shape {
            Some(shape) => MemRefType {
                shape,
                element,
                layout,
                space,
            }
            .into(),
            None => Type::new(TypeKind::UnrankedMemRef(element, space)),
        })
    }
}

fn is_number(ty: Type) -> bool {
    ty.is_int() || ty.is_float()
}

fn is_dialect_type(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Dialect(_) | TypeKind::Opaque(_))
}

fn is_storable(ty: Type) -> bool {
    is_number(ty)
        || is_dialect_type(ty)
        || matches!(
            ty.kind(),
            TypeKind::Index | TypeKind::Vector(_) | TypeKind::Complex(_)
        )
}
