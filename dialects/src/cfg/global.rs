//! Static memory, and the addresses of symbols.

use std::borrow::Cow;

use terrace_ir::prelude::*;

use super::Ptr;
use crate::static_data::{self, StaticData};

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
    /// What it starts as, or `None` if that is all zeros. More than 256 MiB of one other value are
    /// an error.
    pub fn initial_bytes(self, ir: &Ir) -> Result<Option<Cow<'static, [u8]>>> {
        static_data::check_size(self.size(ir) as u64, self.value(ir))
            .map_err(|error| ir.error(self, error))?;
        Ok(self
            .value(ir)
            .and_then(|value| static_data::bytes_of(ir.context(), value)))
    }
}

impl Verify for Global {
    fn verify(&self, ir: &Ir) -> Result {
        let size = self.size(ir);
        let alignment = self.alignment(ir);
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
            let address = if let Some((module, op)) = frame.symbols().resolve(name)
                && let Some(global) = module.cast::<Global>(op)
            {
                allocate_global(frame, module, global)?
            } else {
                allocate_function(frame, name)?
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
    let data = StaticData {
        size: global.size(module) as u64,
        alignment: global.alignment(module) as u64,
        value: global.value(module),
        is_constant: global.constant(module).is_some(),
    };
    data.allocate(frame)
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
    let prefix = memory.bytes(address, 4).ok()?;
    let length = u32::from_le_bytes(prefix.try_into().ok()?);
    let name = memory.bytes(address + 4, length as usize).ok()?;
    Some(Name::new(str::from_utf8(name).ok()?))
}
