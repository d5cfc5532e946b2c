//! Static memory, and the addresses of symbols.

use std::borrow::Cow;

use terrace_ir::prelude::*;

use super::Ptr;
use crate::static_data;

/// Memory that lasts as long as the program.
#[op(
    "cfg.global",
    format = "($sym_visibility^)? (`constant` $constant^)? (`external` $external^)? $sym_name \
              `size` $size `align` $alignment (`=` $value^)? attr-dict",
    is(Symbol)
)]
pub struct Global {
    sym_name: SymbolName,
    /// Its size in bytes.
    size: i64,
    alignment: i64,
    sym_visibility: Option<Name>,
    /// Forbids writing to it.
    constant: Option<Flag>,
    /// Says that it is defined elsewhere.
    external: Option<Flag>,
    /// A dense constant that fills it. Without one it starts as zeros.
    value: Option<Attr>,
}

impl Global {
    /// What it starts as, or `None` if that is all zeros. More than 256 MiB of one other value are an error.
    pub fn initial_bytes(self, ir: &Ir) -> Result<Option<Cow<'static, [u8]>>> {
        static_data::check_size(self.size(ir) as u64, self.value(ir))
            .map_err(|why| ir.error(self, why))?;
        Ok(self
            .value(ir)
            .and_then(|value| static_data::bytes_of(ir.context(), value)))
    }
}

impl Verify for Global {
    fn verify(&self, ir: &Ir) -> Result {
        let (size, alignment) = (self.size(ir), self.alignment(ir));
        ensure!(ir, *self, size >= 0, "needs a size that is not negative");
        ensure!(
            ir,
            *self,
            alignment > 0 && alignment.count_ones() == 1,
            "needs its alignment to be a power of two"
        );
        let size_of = |value: Attr| {
            let AttrKind::Dense(elements) = value.kind() else {
                return None;
            };
            ir.context()
                .size_of(elements.ty().scalar())?
                .checked_mul(elements.ty().element_count()?)
        };
        let fills = self
            .value(ir)
            .is_none_or(|value| size_of(value) == Some(size as usize));
        ensure!(
            ir,
            *self,
            fills,
            "needs its value to be a dense constant of {size} bytes"
        );
        Ok(())
    }
}

/// The address of a global or a function.
#[op(
    "cfg.address_of",
    format = "$symbol attr-dict",
    is(Pure, AddressOfSymbol)
)]
pub struct AddressOf {
    symbol: SymbolRef,
    result: Def<Ptr>,
}

impl SymbolUser for AddressOf {
    fn verify_symbols(&self, ir: &Ir, symbols: &Symbols<'_>) -> Result {
        let symbol = self.symbol(ir);
        let found = symbols
            .resolve(symbol)
            .is_some_and(|(ir, op)| ir.is::<Global>(op) || ir.signature(op).is_some());
        ensure!(
            ir,
            *self,
            found && symbol.nested.is_none(),
            "refers to {}, which is no global or function of its module",
            symbol.to_attr()
        );
        Ok(())
    }
}

impl Interpret for AddressOf {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let name = self.symbol(frame.ir()).root;
        let address = frame.global(name, |frame| {
            let global = frame
                .symbols()
                .resolve(name)
                .and_then(|(module, op)| Some((module, module.cast::<Global>(op)?)));
            let address = match global {
                Some((module, global)) => allocate_global(frame, module, global)?,
                None => allocate_function(frame, name)?,
            };
            Ok(frame.index(address).into())
        })?;
        frame.finish([address])
    }
}

fn allocate_global(frame: &mut Frame<'_, '_>, module: &Ir, global: Global) -> Result<u64> {
    if global.external(module).is_some() {
        return Err(static_data::external(frame));
    }
    let (size, alignment) = (global.size(module) as u64, global.alignment(module) as u64);
    static_data::allocate(
        frame,
        size,
        alignment,
        global.value(module),
        global.constant(module).is_some(),
    )
}

/// In the interpreter, what lies at a function's address is its name, after that name's length.
fn allocate_function(frame: &mut Frame<'_, '_>, name: Name) -> Result<u64> {
    let bytes = [&(name.len() as u32).to_le_bytes(), name.as_bytes()].concat();
    let address = frame.allocate(bytes.len() as u64, 1, Storage::Static)?;
    static_data::fill(frame, address, &bytes)?;
    frame.memory().make_read_only(address);
    Ok(address)
}

pub(super) fn function_at(memory: &mut Memory, address: u64) -> Option<Name> {
    let length = u32::from_le_bytes(memory.bytes(address, 4).ok()?.try_into().ok()?);
    str::from_utf8(memory.bytes(address + 4, length as usize).ok()?)
        .ok()
        .map(Name::new)
}
