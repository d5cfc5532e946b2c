//! Masks, and loads and stores of some lanes only.

use terrace_ir::prelude::*;

use super::Row;
use crate::masked;
use crate::memref::access;

/// The address of the element `lane` places after `indices`.
fn lane_address(
    frame: &Frame<'_, '_>,
    memref: Value,
    indices: &[Value],
    lane: usize,
) -> Result<u64> {
    let mut indices = frame.signed_all(indices)?;
    match indices.last_mut() {
        Some(last) => *last = last.wrapping_add(lane as i64),
        None if lane > 0 => return Err(frame.error("is out of bounds: the memref has one element")),
        None => {}
    }
    access::element_address(frame, memref, &indices)
}

pub(super) fn verify(
    ir: &Ir,
    op: Op,
    memref: Value,
    subscripts: usize,
    mask: Value,
    vector: Value,
) -> Result {
    let element = ir.ty(vector).scalar();
    ensure!(
        ir,
        op,
        ir.ty(memref).element() == Some(element),
        "needs a memref of '{element}'"
    );
    access::verify(ir, op, memref, subscripts, vector)?;
    masked::verify(ir, op, mask, vector)
}

/// The mask whose first `count` lanes are on. A count that is negative turns none on, and one that is too large all.
#[op(
    "vector.create_mask",
    format = "$count attr-dict `:` type($result)",
    is(Pure)
)]
pub struct CreateMask {
    count: Operand<Index>,
    result: Def<impl Row>,
}

impl Verify for CreateMask {
    fn verify(&self, ir: &Ir) -> Result {
        let element = ir.ty(self.result(ir)).scalar();
        ensure!(ir, *self, element == Type::i1(), "gives a vector of 'i1'");
        Ok(())
    }
}

#[eval]
impl Eval for CreateMask {
    fn eval(count: Int, result: Type) -> Datum {
        let is_on = |lane: usize| Datum::from(Int::new((lane as i64) < count.signed(), 1));
        Datum::Vector((0..result.lanes()).map(is_on).collect())
    }
}

/// Reads those neighbouring elements whose lanes are on in the mask. The others may be out of bounds.
#[op(
    "vector.maskedload",
    format = "$memref `[` $indices `]` `,` $mask `,` $others attr-dict `:` type($memref) `,` type($mask) `,` type($others) `into` type($result)"
)]
pub struct MaskedLoad<V: Row> {
    #[reads]
    memref: Operand<impl AnyMemRef>,
    indices: Vec<Operand<Index>>,
    mask: Operand<impl Row>,
    /// What the lanes get that are off.
    others: Operand<V>,
    result: Def<V>,
    alignment: Option<i64>,
}

impl Verify for MaskedLoad {
    fn verify(&self, ir: &Ir) -> Result {
        verify(
            ir,
            (*self).into(),
            self.memref(ir),
            self.indices(ir).len(),
            self.mask(ir),
            self.result(ir),
        )
    }
}

impl Interpret for MaskedLoad {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let element = ir.ty(self.result(ir)).scalar();
        let others = frame.get(self.others(ir)).clone();
        masked::load(frame, self.mask(ir), element, &others, &|frame, lane| {
            lane_address(frame, self.memref(ir), self.indices(ir), lane)
        })
    }
}

/// Writes those neighbouring elements whose lanes are on in the mask. The others may be out of bounds.
#[op(
    "vector.maskedstore",
    format = "$memref `[` $indices `]` `,` $mask `,` $value attr-dict `:` type($memref) `,` type($mask) `,` type($value)"
)]
pub struct MaskedStore {
    #[writes]
    memref: Operand<impl AnyMemRef>,
    indices: Vec<Operand<Index>>,
    mask: Operand<impl Row>,
    value: Operand<impl Row>,
    alignment: Option<i64>,
}

impl Verify for MaskedStore {
    fn verify(&self, ir: &Ir) -> Result {
        verify(
            ir,
            (*self).into(),
            self.memref(ir),
            self.indices(ir).len(),
            self.mask(ir),
            self.value(ir),
        )
    }
}

impl Interpret for MaskedStore {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        masked::store(frame, self.mask(ir), self.value(ir), &|frame, lane| {
            lane_address(frame, self.memref(ir), self.indices(ir), lane)
        })
    }
}
