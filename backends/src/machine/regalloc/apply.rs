//! Rebuilds a function with the registers and moves that regalloc2 has found.

use regalloc2::{Allocation, Edit, InstOrEdit, Output, SpillSlot};
use terrace_dialects::machine::{Instruction, Reg};
use terrace_ir::prelude::*;

use super::function::{Function, Origin};
use super::{Move, RegisterFile};
use crate::machine::build_in_place_of;

pub(super) fn apply<F: RegisterFile>(
    ir: &mut Ir,
    function: &Function<'_, F>,
    solution: &Output,
) -> Result {
    let far_width = function.classes.max_slot_count();
    let far_start = solution.num_spillslots.next_multiple_of(far_width);
    let far_slot = |slot| Allocation::stack(SpillSlot::new(far_start + slot * far_width));

    for (position, info) in function.blocks.iter().enumerate() {
        let first = ir.first_op(info.block).expect("a block has a terminator");
        let location = ir.location(first);
        let builder = &mut Builder::new(ir, InsertPoint::End(info.block), location);
        for step in solution.block_insts_and_edits(function, regalloc2::Block::new(position)) {
            let inst = match step {
                InstOrEdit::Inst(inst) => inst,
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    build_move(builder, function, from, to);
                    continue;
                }
            };
            let places = solution.inst_allocs(inst);
            match function.insts[inst.index()].origin {
                Origin::Op(op) => build_allocated(builder, function, op, places),
                Origin::FarStore(slot) => build_move(builder, function, places[0], far_slot(slot)),
                Origin::FarLoad(slot) => build_move(builder, function, far_slot(slot), places[0]),
            }
        }
        ir.move_block(info.block, ir.body_region(), None);
    }

    for info in function.insts.iter().rev() {
        if let Origin::Op(op) = info.origin {
            ir.erase_op(op)?;
        }
    }
    for info in &function.blocks[1..] {
        ir.retain_args(info.block, |_| false)?;
    }
    Ok(())
}

fn build_move<F: RegisterFile>(
    builder: &mut Builder<'_>,
    function: &Function<'_, F>,
    from: Allocation,
    to: Allocation,
) {
    let classes = function.classes;
    let offset = |slot: Allocation| (slot.index() * classes.slot_bytes()) as i32;
    let register = |place: Allocation| Some(classes.register(place.as_reg()?));
    let what = match (register(from), register(to)) {
        (Some(from), Some(to)) => Move::Copy { to, from },
        (Some(from), None) => Move::Spill {
            offset: offset(to),
            from,
        },
        (None, Some(to)) => Move::Reload {
            to,
            offset: offset(from),
        },
        (None, None) => unreachable!("one side of a move is a register"),
    };
    let class = from.as_reg().or(to.as_reg()).expect("as above").class();
    for inst in function.file.move_insts(classes.ty(class), what) {
        inst.build(builder, Vec::new());
    }
}

/// Builds `op` again, with one of `places` for each use and definition.
fn build_allocated<F: RegisterFile>(
    builder: &mut Builder<'_>,
    function: &Function<'_, F>,
    op: Op,
    places: &[Allocation],
) {
    let selected = F::Inst::of(builder, op).expect("the op has been read before");
    let mut allocated = selected.clone();
    let mut pregs = places.iter().filter_map(|place| place.as_reg());
    allocated.visit_registers(|reg| {
        if !matches!(reg, Reg::Machine(_)) {
            let preg = pregs.next().expect("each operand asked for a register");
            *reg = Reg::Machine(
                reg.register()
                    .unwrap_or_else(|| function.classes.register(preg)),
            );
        }
    });
    builder.set_current_location(builder.location(op));
    if let Some(finished) = function.file.finish(&selected, allocated) {
        build_in_place_of(builder, &finished, op);
    }
}
