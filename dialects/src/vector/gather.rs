//! Loads and stores in which each lane has an address of its own.

use terrace_ir::prelude::*;

use super::Row;
use crate::masked;
use crate::memref::access;

/// Where the lanes of a gather or scatter are.
struct Places<'a> {
    memref: Value,
    subscripts: &'a [Value],
    indices: Value,
}

impl Places<'_> {
    fn verify(&self, ir: &Ir, op: Op, mask: Value, vector: Value) -> Result {
        super::masked::verify(ir, op, self.memref, self.subscripts.len(), mask, vector)?;
        masked::verify_indices(ir, op, self.indices, vector)
    }

    fn address(&self, frame: &Frame<'_, '_>, lane: usize) -> Result<u64> {
        let subscripts = frame.signed_all(self.subscripts)?;
        let distance = masked::index(frame, self.indices, lane)?;
        access::address_past(frame, self.memref, &subscripts, distance)
    }
}

/// Reads, for each lane that is on in the mask, the element that lies its signed index past the one at the subscripts.
#[op(
    "vector.gather",
    format = "$memref `[` $subscripts `]` ` ` `[` $indices `]` `,` $mask `,` $others attr-dict `:` type($memref) `,` type($indices) `,` type($mask) `,` type($others) `into` type($result)"
)]
pub struct Gather<V: Row> {
    #[reads]
    memref: Operand<impl AnyMemRef>,
    subscripts: Vec<Operand<Index>>,
    indices: Operand<impl Row>,
    mask: Operand<impl Row>,
    /// What the lanes get that are off.
    others: Operand<V>,
    result: Def<V>,
    alignment: Option<i64>,
}

impl Gather {
    fn places(self, ir: &Ir) -> Places<'_> {
        Places {
            memref: self.memref(ir),
            subscripts: self.subscripts(ir),
            indices: self.indices(ir),
        }
    }
}

impl Verify for Gather {
    fn verify(&self, ir: &Ir) -> Result {
        self.places(ir)
            .verify(ir, (*self).into(), self.mask(ir), self.result(ir))
    }
}

impl Interpret for Gather {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let element = ir.ty(self.result(ir)).scalar();
        let others = frame.get(self.others(ir)).clone();
        masked::load(frame, self.mask(ir), element, &others, &|frame, lane| {
            self.places(ir).address(frame, lane)
        })
    }
}

/// Writes each lane that is on in the mask to the element that lies its signed index past the one at the subscripts. Of
/// lanes with the same index, the last wins.
#[op(
    "vector.scatter",
    format = "$memref `[` $subscripts `]` ` ` `[` $indices `]` `,` $mask `,` $value attr-dict `:` type($memref) `,` type($indices) `,` type($mask) `,` type($value)"
)]
pub struct Scatter {
    #[writes]
    memref: Operand<impl AnyMemRef>,
    subscripts: Vec<Operand<Index>>,
    indices: Operand<impl Row>,
    mask: Operand<impl Row>,
    value: Operand<impl Row>,
    alignment: Option<i64>,
}

impl Scatter {
    fn places(self, ir: &Ir) -> Places<'_> {
        Places {
            memref: self.memref(ir),
            subscripts: self.subscripts(ir),
            indices: self.indices(ir),
        }
    }
}

impl Verify for Scatter {
    fn verify(&self, ir: &Ir) -> Result {
        self.places(ir)
            .verify(ir, (*self).into(), self.mask(ir), self.value(ir))
    }
}

impl Interpret for Scatter {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        masked::store(frame, self.mask(ir), self.value(ir), &|frame, lane| {
            self.places(ir).address(frame, lane)
        })
    }
}
