//! Buffers that last as long as the program.

use terrace_ir::prelude::*;

use super::buffer::{Buffer, element_size};
use super::verify_alignment;
use crate::static_data;

/// Defines a buffer or, without an initial value, declares one that is defined elsewhere.
#[op("memref.global", is(Symbol))]
pub struct Global {
    sym_name: Name,
    /// A memref type whose sizes are all known.
    #[name = "type"]
    ty: Type,
    sym_visibility: Option<Name>,
    /// A dense tensor of the same shape, or a unit attribute for `uninitialized`.
    initial_value: Option<Attr>,
    /// Forbids writing to it.
    constant: Option<Flag>,
    alignment: Option<i64>,
}

fn tensor_like(ty: Type) -> Option<Type> {
    ty.element_count()
        .and(ty.as_memref())
        .map(|memref| Type::tensor(&memref.shape, memref.element))
}

impl Verify for Global {
    fn verify(&self, ir: &Ir) -> Result {
        let tensor = tensor_like(self.ty(ir))
            .ok_or_else(|| ir.error(*self, "needs a memref type whose sizes are known"))?;
        let fits = |value: Attr| match value.kind() {
            AttrKind::Dense(elements) => elements.ty() == tensor,
            other => matches!(other, AttrKind::Unit),
        };
        ensure!(
            ir,
            *self,
            self.initial_value(ir).is_none_or(fits),
            "needs its value to be a dense '{tensor}'"
        );
        verify_alignment(ir, *self, self.alignment(ir))
    }
}

impl Syntax for Global {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        if parser.at("\"") {
            state.add_attr("sym_visibility", parser.string()?);
        }
        if parser.eat("constant") {
            state.add_attr("constant", Flag);
        }
        state.add_attr("sym_name", parser.symbol_name()?);
        parser.expect(":")?;
        let (location, ty) = (parser.location(), parser.ty()?);
        let tensor = tensor_like(ty).ok_or_else(|| {
            Diagnostic::error(location, "expected a memref whose sizes are known")
        })?;
        state.add_attr("type", ty);
        if parser.eat("=") {
            let value = if parser.eat("uninitialized") {
                Flag.to_attr()
            } else {
                parser.dense(Some(tensor))?
            };
            state.add_attr("initial_value", value);
        }
        parser.attr_dict(state)
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        if let Some(visibility) = self.sym_visibility(ir) {
            printer.list(" ", "", [visibility.as_str()], Writer::string);
        }
        printer.text(if self.constant(ir).is_some() {
            " constant "
        } else {
            " "
        });
        printer.symbol_name(&self.sym_name(ir));
        printer.list(" : ", "", [self.ty(ir)], Writer::ty);
        match self.initial_value(ir) {
            Some(value) if value == Flag.to_attr() => printer.text(" = uninitialized"),
            Some(value) => printer.list(" = ", "", [value], Writer::attr_without_type),
            None => {}
        }
        printer.attr_dict(
            self,
            &[
                "sym_name",
                "type",
                "sym_visibility",
                "initial_value",
                "constant",
            ],
        );
    }
}

/// The buffer of a `global`.
#[op(
    "memref.get_global",
    format = "$name `:` type($result) attr-dict",
    is(Pure, AddressOfSymbol)
)]
pub struct GetGlobal {
    name: SymbolRef,
    result: Def<impl AnyMemRef>,
}

impl GetGlobal {
    fn resolve<'a>(self, ir: &Ir, symbols: &Symbols<'a>) -> Result<(&'a Ir, Global)> {
        let name = self.name(ir);
        let found = symbols.resolve(name).filter(|_| name.nested.is_none());
        let found = found.and_then(|(module, op)| Some((module, module.cast::<Global>(op)?)));
        found.ok_or_else(|| {
            ir.error(
                self,
                format_args!(
                    "refers to {}, which is no global of its module",
                    name.to_attr()
                ),
            )
        })
    }
}

impl SymbolUser for GetGlobal {
    fn verify_symbols(&self, ir: &Ir, symbols: &Symbols<'_>) -> Result {
        let (module, global) = self.resolve(ir, symbols)?;
        let ty = global.ty(module);
        ensure!(
            ir,
            *self,
            ir.ty(self.result(ir)) == ty,
            "needs the type of its global, '{ty}'"
        );
        Ok(())
    }
}

impl Interpret for GetGlobal {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let buffer = frame.global(self.name(ir).root, |frame| {
            let (module, global) = self.resolve(ir, &frame.symbols())?;
            let (ty, size) = (
                super::memref_type(ir, self.result(ir)),
                element_size(frame, self.result(ir))?,
            );
            let value = global
                .initial_value(module)
                .ok_or_else(|| static_data::external(frame))?;
            if ty.layout.is_some() {
                return Err(frame.unsupported("of a global with a layout cannot be interpreted"));
            }
            let bytes = global
                .ty(module)
                .element_count()
                .unwrap_or(usize::MAX)
                .saturating_mul(size) as u64;
            let alignment = global.alignment(module).unwrap_or(1) as u64;
            let address = static_data::allocate(
                frame,
                bytes,
                alignment,
                Some(value),
                global.constant(module).is_some(),
            )?;
            Ok(Datum::object(Buffer::dense(
                address,
                &super::buffer::sizes_of(frame, ty, &[])?,
            )))
        })?;
        frame.finish([buffer])
    }
}
