//! Buffers that last as long as the program.

use terrace_ir::prelude::*;

use super::buffer::{Buffer, element_size};
use super::verify_alignment;
use crate::static_data::{self, StaticData};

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

/// The type of the initial value of a global, if its type is a memref whose sizes are known.
fn tensor_like(ty: Type) -> Option<Type> {
    let memref = ty.as_memref()?;
    ty.element_count()?;
    Some(Type::tensor(&memref.shape, memref.element))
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
        let location = parser.location();
        let ty = parser.ty()?;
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
            printer.text(" ");
            printer.string(&visibility);
        }
        if self.constant(ir).is_some() {
            printer.text(" constant");
        }
        printer.text(" ");
        printer.symbol_name(&self.sym_name(ir));
        printer.colon_type(self.ty(ir));
        match self.initial_value(ir) {
            Some(value) if value == Flag.to_attr() => printer.text(" = uninitialized"),
            Some(value) => {
                printer.text(" = ");
                printer.attr_without_type(value);
            }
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
        if name.nested.is_none()
            && let Some((module, op)) = symbols.resolve(name)
            && let Some(global) = module.cast::<Global>(op)
        {
            return Ok((module, global));
        }
        let message = format!(
            "refers to {}, which is no global of its module",
            name.to_attr()
        );
        Err(ir.error(self, message))
    }

    /// Gives the global its memory, when the program first asks for it.
    fn allocate(self, frame: &mut Frame<'_, '_>) -> Result<Buffer> {
        let ir = frame.ir();
        let (module, global) = self.resolve(ir, &frame.symbols())?;
        let ty = super::memref_type(ir, self.result(ir));
        let element_size = element_size(frame, self.result(ir))?;
        let Some(value) = global.initial_value(module) else {
            return Err(static_data::external(frame));
        };
        if ty.layout.is_some() {
            return Err(frame.unsupported("of a global with a layout cannot be interpreted"));
        }
        let elements = global.ty(module).element_count().unwrap_or(usize::MAX);
        let data = StaticData {
            size: elements.saturating_mul(element_size) as u64,
            alignment: global.alignment(module).unwrap_or(1) as u64,
            value: Some(value),
            is_constant: global.constant(module).is_some(),
        };
        let address = data.allocate(frame)?;
        let sizes = super::buffer::sizes_of(frame, ty, &[])?;
        Ok(Buffer::dense(address, &sizes))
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
        let name = self.name(frame.ir()).root;
        let buffer = frame.global(name, |frame| Ok(Datum::object(self.allocate(frame)?)))?;
        frame.finish([buffer])
    }
}
