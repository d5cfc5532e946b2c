//! Keeping in registers the elements that an innermost loop comes back to in every iteration.

use terrace_dialects::affine::{AppliedMap, ArrayRef, For, Max};
use terrace_ir::prelude::*;

use crate::loops::analysis::{Held, Reference};

/// Keeps `held` in registers during `op`, which runs at least once. Returns the loop that takes its place.
pub(crate) fn hold_in_registers(ir: &mut Ir, op: For, held: &Held) -> Result<For> {
    let (mut inits, mut passed) = (op.inits(ir).to_vec(), op.terminator(ir).values(ir).to_vec());
    let (own, block, mut written) = (inits.len(), op.block(ir), Vec::new());
    let reference =
        |ir: &Ir, access: Op| Reference::of(ir, access).expect("only references are held");
    for &(load, store) in &held.relays {
        let (lower, location) = (op.lower(ir), ir.location(load));
        let builder = &mut Builder::new(ir, InsertPoint::Before(op.into()), location);
        let start = AppliedMap::symbol(Max::create(builder, &lower));
        let first = reference(builder, load).at(op.counter(builder), &start);
        let ty = builder.ty(first.value);
        inits.push(ArrayRef::load(builder, first.buffer, &first.subscripts, ty));
        let received = ir.add_arg(block, ty, location);
        ir.replace_op(load, &[received])?;
        passed = op
            .terminator(ir)
            .values(ir)
            .iter()
            .copied()
            .chain([reference(ir, store).value])
            .collect();
        op.terminator(ir).set_values(ir, &passed);
    }
    for cell in &held.cells {
        let first = reference(ir, cell[0]);
        let (ty, location) = (ir.ty(first.value), ir.location(first.op));
        let mut builder = Builder::new(ir, InsertPoint::Before(op.into()), location);
        let mut current = ArrayRef::load(&mut builder, first.buffer, &first.subscripts, ty);
        let is_written = cell.iter().any(|&access| reference(ir, access).is_store);
        if is_written {
            inits.push(current);
            current = ir.add_arg(block, ty, location);
        }
        for &access in cell {
            let Reference {
                value, is_store, ..
            } = reference(ir, access);
            current = if is_store { value } else { current };
            ir.replace_op(access, &[current][usize::from(is_store)..])?;
        }
        // The terminator keeps the values up to date when a later cell's load is replaced.
        passed = op
            .terminator(ir)
            .values(ir)
            .iter()
            .copied()
            .chain(is_written.then_some(current))
            .collect();
        op.terminator(ir).set_values(ir, &passed);
        written.extend(is_written.then_some((first, location)));
    }
    if passed.len() == own {
        return Ok(op);
    }

    let (lower, upper, step, types) = (
        op.lower(ir),
        op.upper(ir),
        op.step_attr(ir),
        ir.types(&inits),
    );
    let builder = &mut Builder::before(ir, op);
    let wider = For::build(
        builder,
        &lower.operands,
        &upper.operands,
        &inits,
        lower.map,
        upper.map,
        step,
        &types,
    );
    let (from, to, results) = (
        op.body(builder),
        wider.body(builder),
        wider.results(builder).to_vec(),
    );
    builder.move_blocks(from, to, None);
    for ((cell, location), &last) in written.iter().zip(&results[own + held.relays.len()..]) {
        builder.set_current_location(*location);
        ArrayRef::store(builder, last, cell.buffer, &cell.subscripts);
    }
    ir.replace_op(op, &results[..own]).map(|()| wider)
}
