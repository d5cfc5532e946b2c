//! Loads and stores of some lanes only.

use terrace_ir::prelude::*;

use super::Ptr;
use super::memory::address;
use crate::masked;
use crate::vector::Row;

fn lane_address(frame: &Frame<'_, '_>, pointer: Value, vector: Value, lane: usize) -> Result<u64> {
    let element = frame.ir().ty(vector).scalar();
    let size = frame.ir().context().size_of(element);
    let size =
        size.ok_or_else(|| frame.unsupported(format_args!("cannot keep '{element}' in memory")))?;
    address(frame, pointer, (lane * size) as i64)
}

/// Reads the lanes that are on in the mask. The others touch no memory, and are zero.
#[op(
    "cfg.masked_load",
    format = "$pointer `,` $mask attr-dict `:` type($mask) `,` type($result)"
)]
pub struct MaskedLoad {
    #[reads]
    pointer: Operand<Ptr>,
    mask: Operand<impl Row>,
    result: Def<impl Row>,
}

impl Verify for MaskedLoad {
    fn verify(&self, ir: &Ir) -> Result {
        masked::verify(ir, *self, self.mask(ir), self.result(ir))
    }
}

impl Interpret for MaskedLoad {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let element = ir.ty(self.result(ir)).scalar();
        let zero = Datum::from_bits(0, element, ir.context()).unwrap_or(Datum::Poison);
        masked::load(frame, self.mask(ir), element, &zero, &|frame, lane| {
            lane_address(frame, self.pointer(ir), self.result(ir), lane)
        })
    }
}

/// Writes the lanes that are on in the mask. The others touch no memory.
#[op(
    "cfg.masked_store",
    format = "$value `,` $pointer `,` $mask attr-dict `:` type($mask) `,` type($value)"
)]
pub struct MaskedStore {
    value: Operand<impl Row>,
    #[writes]
    pointer: Operand<Ptr>,
    mask: Operand<impl Row>,
}

impl Verify for MaskedStore {
    fn verify(&self, ir: &Ir) -> Result {
        masked::verify(ir, *self, self.mask(ir), self.value(ir))
    }
}

impl Interpret for MaskedStore {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        masked::store(frame, self.mask(ir), self.value(ir), &|frame, lane| {
            lane_address(frame, self.pointer(ir), self.value(ir), lane)
        })
    }
}
