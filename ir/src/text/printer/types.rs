//! Printing types, and the lists of types in signatures.

use super::Writer;
use crate::{Attr, Extent, FloatKind, Signedness, Type, TypeKind};

impl Writer {
    /// Writes a type.
    pub fn ty(&mut self, ty: Type) {
        match ty.kind() {
            TypeKind::Int(width, signedness) => {
                self.text(match signedness {
                    Signedness::Signless => "i",
                    Signedness::Signed => "si",
                    Signedness::Unsigned => "ui",
                });
                self.number((*width).into());
            }
            TypeKind::Index => self.text("index"),
            TypeKind::Float(FloatKind::F16) => self.text("f16"),
            TypeKind::Float(FloatKind::BF16) => self.text("bf16"),
            TypeKind::Float(FloatKind::F32) => self.text("f32"),
            TypeKind::Float(FloatKind::F64) => self.text("f64"),
            TypeKind::ForeignFloat(name, _) | TypeKind::Opaque(name) => self.text(name),
            TypeKind::None => self.text("none"),
            TypeKind::Function(function) => {
                self.functional_type(&function.inputs, &function.results)
            }
            TypeKind::Vector(vector) => {
                self.text("vector<");
                for (size, &scalable) in vector.shape.iter().zip(&vector.scalable) {
                    if scalable {
                        write!(self, "[{size}]x")
                    } else {
                        write!(self, "{size}x")
                    }
                }
                self.ty(vector.element);
                self.text(">");
            }
            TypeKind::Tensor(tensor) => self.shaped(
                "tensor<",
                tensor.shape.as_deref(),
                tensor.element,
                &[tensor.encoding],
            ),
            TypeKind::MemRef(memref) => self.shaped(
                "memref<",
                Some(&memref.shape),
                memref.element,
                &[memref.layout, memref.space],
            ),
            TypeKind::UnrankedMemRef(element, space) => {
                self.shaped("memref<", None, *element, &[*space])
            }
            TypeKind::Complex(element) => {
                self.between("complex<", ">", |writer| writer.ty(*element))
            }
            TypeKind::Tuple(types) => self.list("tuple<", ">", types.iter().copied(), Self::ty),
            TypeKind::Dialect(parametric) => {
                write!(self, "!{}", parametric.def.name);
                parametric.print_parameters(self);
            }
        }
    }

    fn shaped(
        &mut self,
        open: &str,
        shape: Option<&[Extent]>,
        element: Type,
        attrs: &[Option<Attr>],
    ) {
        self.text(open);
        if shape.is_none() {
            self.text("*x");
        }
        for &size in shape.unwrap_or_default() {
            self.extent(size);
            self.text("x");
        }
        self.ty(element);
        for &attr in attrs.iter().flatten() {
            self.text(", ");
            self.attr_in_list(attr);
        }
        self.text(">");
    }

    pub(super) fn extent(&mut self, extent: Extent) {
        match extent {
            Some(value) => self.signed(value),
            None => self.text("?"),
        }
    }

    pub(super) fn signed(&mut self, value: i64) {
        if value < 0 {
            self.text("-");
        }
        self.number(value.unsigned_abs());
    }

    /// Writes types with commas between.
    pub fn types(&mut self, types: &[Type]) {
        self.list("", "", types.iter().copied(), Self::ty);
    }

    /// Writes ` -> type` or ` -> (types)`.
    pub fn arrow_types(&mut self, types: &[Type]) {
        match types {
            [only] if only.as_function().is_none() => {
                self.text(" -> ");
                self.ty(*only);
            }
            _ => self.list(" -> (", ")", types.iter().copied(), Self::ty),
        }
    }

    /// Writes `(inputs) -> results`.
    pub fn functional_type(&mut self, inputs: &[Type], results: &[Type]) {
        self.list("(", ")", inputs.iter().copied(), Self::ty);
        self.arrow_types(results);
    }
}
