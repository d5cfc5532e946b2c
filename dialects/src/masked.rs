//! What the masked loads and stores, gathers and scatters of `vector` and `cfg` share. Lanes that
//! are off touch no memory.

use terrace_ir::prelude::*;

/// Checks that `mask` has an `i1` for each lane of `vector`.
pub(crate) fn verify(ir: &Ir, op: impl Into<Op>, mask: Value, vector: Value) -> Result {
    let wanted = ir.ty(vector).with_scalar(Type::i1());
    ensure!(
        ir,
        op.into(),
        ir.ty(mask) == wanted,
        "needs a mask of type '{wanted}'"
    );
    Ok(())
}

/// Checks that `indices` has an integer for each lane of `vector`.
pub(crate) fn verify_indices(ir: &Ir, op: impl Into<Op>, indices: Value, vector: Value) -> Result {
    let ty = ir.ty(indices);
    let lanes = ir.ty(vector).lanes();
    ensure!(
        ir,
        op.into(),
        ty.lanes() == lanes && (ty.scalar().is_int() || ty.scalar().is_index()),
        "needs an integer index for each of {lanes} lanes"
    );
    Ok(())
}

/// One lane of `indices`, which is signed.
pub(crate) fn index(frame: &Frame<'_, '_>, indices: Value, lane: usize) -> Result<i64> {
    let index = frame.get(indices).lane(lane).int();
    Ok(index.map_err(|trap| frame.trap(trap))?.signed())
}

/// Finds the address of a lane.
pub(crate) type LaneAddress<'a> = &'a dyn Fn(&Frame<'_, '_>, usize) -> Result<u64>;

/// Each lane that `mask` switches on, with its address.
fn active_lanes(
    frame: &Frame<'_, '_>,
    mask: Value,
    address: LaneAddress<'_>,
) -> Result<Vec<(usize, u64)>> {
    let mut active = Vec::new();
    for lane in 0..frame.ir().ty(mask).lanes() {
        let bit = frame.get(mask).lane(lane).int();
        if !bit.map_err(|trap| frame.trap(trap))?.is_zero() {
            active.push((lane, address(frame, lane)?));
        }
    }
    Ok(active)
}

/// Runs a load of `element`s. The lanes that are off come from `others`.
pub(crate) fn load(
    frame: &mut Frame<'_, '_>,
    mask: Value,
    element: Type,
    others: &Datum,
    address: LaneAddress<'_>,
) -> Result<Flow> {
    let mut lanes: Vec<Datum> = (0..frame.ir().ty(mask).lanes())
        .map(|lane| others.lane(lane).clone())
        .collect();
    for (lane, address) in active_lanes(frame, mask, address)? {
        lanes[lane] = frame
            .memory()
            .load(address, element)
            .map_err(|trap| frame.trap(trap))?;
    }
    frame.finish([Datum::Vector(lanes.into())])
}

/// Runs a store of `vector`.
pub(crate) fn store(
    frame: &mut Frame<'_, '_>,
    mask: Value,
    vector: Value,
    address: LaneAddress<'_>,
) -> Result<Flow> {
    let element = frame.ir().ty(vector).scalar();
    let lanes = frame.get(vector).clone();
    for (lane, address) in active_lanes(frame, mask, address)? {
        frame
            .memory()
            .store(address, element, lanes.lane(lane))
            .map_err(|trap| frame.trap(trap))?;
    }
    Ok(Flow::Next)
}
