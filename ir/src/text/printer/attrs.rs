//! Printing attributes and locations, digit for digit as MLIR does.

use super::Writer;
use crate::attrs::wrap_to_type;
use crate::{
    Attr, AttrKind, CompositeLocationKind, Elements, Float, FloatKind, Location, Name, Position,
    Type,
};

/// The decimal that MLIR prints: six digits where those read back as the same float, and otherwise
/// as many as any float of the format needs. Without a decimal point it would read as an integer,
/// so then there is none.
fn decimal(float: Float) -> Option<String> {
    /// The most zeros that may stand between the decimal point and the significant digits.
    const MAX_PADDING: i32 = 3;
    let value = float.to_f64();
    if !value.is_finite() {
        return None;
    }
    let (mantissa, exponent) = scientific(value, 6)?;
    let short = format!("{mantissa}0e{exponent:+03}");
    if short
        .parse()
        .is_ok_and(|read| float.with_value(read) == float)
    {
        return Some(short);
    }

    let precision = if float.kind() == FloatKind::F64 {
        17
    } else {
        9
    };
    let (mantissa, exponent) = scientific(value, precision)?;
    let mantissa = mantissa.trim_end_matches('0');
    let (_, fraction) = mantissa.split_once('.')?;
    let decimals = fraction.len() as i32 - exponent;
    if exponent < -MAX_PADDING || decimals < -MAX_PADDING || exponent >= precision as i32 {
        let padding = if fraction.is_empty() { "0" } else { "" };
        return Some(format!("{mantissa}{padding}E{exponent:+}"));
    }
    (decimals > 0).then(|| format!("{value:.*}", decimals as usize))
}

/// The mantissa, rounded to so many significant `digits`, and the decimal exponent.
fn scientific(value: f64, digits: usize) -> Option<(String, i32)> {
    let text = format!("{value:.*e}", digits - 1);
    let (mantissa, exponent) = text.split_once('e')?;
    Some((mantissa.to_owned(), exponent.parse().ok()?))
}

impl Writer {
    /// Writes an attribute.
    pub fn attr(&mut self, attr: Attr) {
        self.attr_without_type(attr);
        let Some(ty) = attr.ty() else { return };
        let is_boolean = ty == Type::i1() && attr.as_int().is_some();
        if !is_boolean {
            self.colon_type(ty);
        }
    }

    /// Within arrays and types, numbers leave out the type that they would get by default.
    pub(super) fn attr_in_list(&mut self, attr: Attr) {
        let is_default = match attr.kind() {
            AttrKind::Int(_, ty) => *ty == Type::i64(),
            AttrKind::Float(value) => attr.ty() == Some(Type::f64()) && decimal(*value).is_some(),
            _ => false,
        };
        if is_default {
            self.attr_without_type(attr)
        } else {
            self.attr(attr)
        }
    }

    /// Writes an attribute without the `: type` that may follow it.
    pub fn attr_without_type(&mut self, attr: Attr) {
        if self.alias(attr) {
            return;
        }
        match attr.kind() {
            AttrKind::Unit => self.text("unit"),
            AttrKind::Int(value, ty) => self.int(*value, *ty),
            AttrKind::Float(value) => self.float(*value),
            AttrKind::String(text) => self.string(text),
            AttrKind::Type(ty) => self.ty(*ty),
            AttrKind::Array(elements) => {
                self.list("[", "]", elements.iter().copied(), Self::attr_in_list)
            }
            AttrKind::Dictionary(dictionary) => {
                self.dictionary(dictionary.entries().iter().copied())
            }
            AttrKind::Symbol(symbol) => {
                self.symbol_name(&symbol.root);
                if let Some(nested) = symbol.nested {
                    self.text("::");
                    self.attr(nested);
                }
            }
            AttrKind::AffineMap(map) => {
                self.between("affine_map<", ">", |writer| writer.affine_map(*map))
            }
            AttrKind::IntegerSet(set) => {
                self.between("affine_set<", ">", |writer| writer.integer_set(*set))
            }
            AttrKind::Dense(elements) => {
                self.between("dense<", ">", |writer| writer.dense_elements(elements))
            }
            AttrKind::DenseArray(array) => {
                write!(self, "array<{}", array.ty());
                let open = if array.bits().is_empty() { "" } else { ": " };
                self.list(open, ">", array.bits(), |writer, &bits| {
                    writer.element(bits, array.ty())
                });
            }
            AttrKind::Strided(layout) => {
                self.list(
                    "strided<[",
                    "]",
                    layout.strides.iter().copied(),
                    Self::extent,
                );
                if layout.offset != Some(0) {
                    self.text(", offset: ");
                    self.extent(layout.offset);
                }
                self.text(">");
            }
            AttrKind::Location(location) => self.location(*location),
            AttrKind::Dialect(parametric) => {
                write!(self, "#{}", parametric.def.name);
                parametric.print_parameters(self);
            }
            AttrKind::Opaque(text, _) => self.text(text),
        }
    }

    /// Writes `{name = value, flag}`.
    pub fn dictionary(&mut self, entries: impl IntoIterator<Item = (Name, Attr)>) {
        self.list("{", "}", entries, |writer, (name, value)| {
            writer.name(&name);
            if *value.kind() != AttrKind::Unit {
                writer.text(" = ");
                writer.attr(value);
            }
        });
    }

    fn int(&mut self, value: i128, ty: Type) {
        match i64::try_from(value) {
            _ if ty == Type::i1() => self.text(if value == 0 { "false" } else { "true" }),
            Ok(small) => self.signed(small),
            Err(_) => write!(self, "{value}"),
        }
    }

    fn float(&mut self, value: Float) {
        match decimal(value) {
            Some(text) => self.text(&text),
            None => {
                let digits = value.kind().width() as usize / 4;
                write!(self, "0x{:0digits$X}", value.bits());
            }
        }
    }

    fn element(&mut self, bits: u64, ty: Type) {
        match ty.as_float() {
            Some(kind) => self.float(Float::from_bits(bits, kind)),
            None => self.int(wrap_to_type(bits.into(), ty), ty),
        }
    }

    fn dense_elements(&mut self, elements: &Elements) {
        /// As in MLIR, a longer constant is written as its bytes.
        const MAX_LISTED: usize = 100;
        let element = elements.ty().scalar();
        let count = elements.stored().len();
        let fills_bytes =
            element.width().unwrap_or(u64::BITS) as usize == 8 * elements.element_bytes();
        if let Some(bits) = elements.splat() {
            self.element(bits, element);
        } else if count > MAX_LISTED && fills_bytes {
            self.hex_string(elements.bytes());
        } else if count > 0 {
            self.nested_elements(
                &elements.ty().shape().unwrap_or_default(),
                &mut elements.stored(),
                element,
            );
        }
    }

    fn nested_elements(
        &mut self,
        shape: &[Option<i64>],
        stored: &mut impl Iterator<Item = u64>,
        element: Type,
    ) {
        match shape.split_first() {
            Some((&Some(size), inner)) => {
                self.list("[", "]", 0..size, |writer, _| {
                    writer.nested_elements(inner, stored, element)
                });
            }
            _ => self.element(stored.next().unwrap_or(0), element),
        }
    }

    /// Writes `loc(...)`.
    pub fn location(&mut self, location: Location) {
        self.between("loc(", ")", |writer| writer.location_body(location));
    }

    fn position(&mut self, position: Position) {
        self.string(&position.file);
        write!(self, ":{}:{}", position.line, position.column);
    }

    fn location_body(&mut self, location: Location) {
        let composite = match location {
            Location::Unknown => return self.text("unknown"),
            Location::File(position) => return self.position(position),
            Location::Composite(composite) => composite,
        };
        match composite.kind() {
            CompositeLocationKind::Range(start, line, column) => {
                self.position(*start);
                if *line == start.line {
                    write!(self, " to :{column}")
                } else {
                    write!(self, " to {line}:{column}")
                }
            }
            CompositeLocationKind::Named(name, inner) => {
                self.string(name);
                if *inner != Location::Unknown {
                    self.between("(", ")", |writer| writer.location_body(*inner));
                }
            }
            CompositeLocationKind::CallSite(callee, caller) => {
                self.text("callsite(");
                self.location_body(*callee);
                self.text(" at ");
                self.location_body(*caller);
                self.text(")");
            }
            CompositeLocationKind::Fused(parts, metadata) => {
                self.text("fused");
                if let Some(metadata) = *metadata {
                    self.between("<", ">", |writer| writer.attr(metadata));
                }
                self.list("[", "]", parts.iter().copied(), Self::location_body);
            }
        }
    }
}
