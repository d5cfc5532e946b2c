//! Loads and stores of some lanes only.

use terrace_ir::prelude::*;

use super::Ptr;
use super::memory::address;
use crate::masked;
use crate::vector::Row;

/// The address `index` elements of `vector` past `pointer`.
fn lane_address(frame: &Frame<'_, '_>, pointer: Value, vector: Value, index: i64) -> Result<u64> {
    let element = frame.ir().ty(vector).scalar();
    let size = frame.ir().context().size_of(element);
    let size =
        size.ok_or_else(|| frame.unsupported(format_args!("cannot keep '{element}' in memory")))?;
    address(frame, pointer, index.wrapping_mul(size as i64))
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
            lane_address(frame, self.pointer(ir), self.result(ir), lane as i64)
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
            lane_address(frame, self.pointer(ir), self.value(ir), lane as i64)
        })
    }
}

/// Reads each lane that is on in the mask from its signed index of elements past `base`. The others are zero.
#[op(
    "cfg.gather",
    format = "$base `[` $indices `]` `,` $mask attr-dict `:` type($indices) `,` type($mask) `,` type($result)"
)]
pub struct Gather {
    #[reads]
    base: Operand<Ptr>,
    indices: Operand<impl Row>,
    mask: Operand<impl Row>,
    result: Def<impl Row>,
}

impl Verify for Gather {
    fn verify(&self, ir: &Ir) -> Result {
        masked::verify_indices(ir, *self, self.indices(ir), self.result(ir))?;
        masked::verify(ir, *self, self.mask(ir), self.result(ir))
    }
}

impl Interpret for Gather {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let element = ir.ty(self.result(ir)).scalar();
        let zero = Datum::from_bits(0, element, ir.context()).unwrap_or(Datum::Poison);
        masked::load(frame, self.mask(ir), element, &zero, &|frame, lane| {
            let index = masked::index(frame, self.indices(ir), lane)?;
            lane_address(frame, self.base(ir), self.result(ir), index)
        })
    }
}

/// Writes each lane that is on in the mask at its signed index of elements past `base`, from first to last.
#[op(
    "cfg.scatter",
    format = "$value `,` $base `[` $indices `]` `,` $mask attr-dict `:` type($indices) `,` type($mask) `,` type($value)"
)]
pub struct Scatter {
    value: Operand<impl Row>,
    #[writes]
    base: Operand<Ptr>,
    indices: Operand<impl Row>,
    mask: Operand<impl Row>,
}

impl Verify for Scatter {
    fn verify(&self, ir: &Ir) -> Result {
        masked::verify_indices(ir, *self, self.indices(ir), self.value(ir))?;
        masked::verify(ir, *self, self.mask(ir), self.value(ir))
    }
}

impl Interpret for Scatter {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        masked::store(frame, self.mask(ir), self.value(ir), &|frame, lane| {
            let index = masked::index(frame, self.indices(ir), lane)?;
            lane_address(frame, self.base(ir), self.value(ir), index)
        })
    }
}
