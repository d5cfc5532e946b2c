//! Demanded lanes: an instruction under a mask reads past the blends under the same mask, and the
//! instructions in between get that mask too.
//!
//! ```text
//! x = blend nan, a {k};  y = sqrtps x;  store y {k}   =>   y = sqrtps a {k} zeroing;  store y {k}
//! ```
//!
//! Such blends keep the lanes that are off from raising exceptions, which a mask does as well.

use terrace_dialects::machine::Instruction;
use terrace_dialects::x86::{Inst, OffLanes, Opcode, Operand, Shape};
use terrace_ir::prelude::*;

use super::lanewise::{Blend, have_same_lanes, mask_of, masked};
use super::{Code, is_variable_memory, value_of};

/// Through how many instructions a mask is pushed towards the blends before them.
const MAX_DEPTH: usize = 8;

pub(super) fn bypass_blends(code: &mut Code<'_>) -> Result {
    // An instruction is replaced only while it or a later one is visited.
    let ops: Vec<Op> = code.ir.descendants(code.ir.root()).collect();
    for op in ops {
        visit(code, op, MAX_DEPTH)?;
    }
    Ok(())
}

fn visit(code: &mut Code<'_>, mut op: Op, depth: usize) -> Result {
    let mut inst = Inst::read(code.ir, op)?;
    if mask_of(&inst).is_none() {
        return Ok(());
    }
    for position in 1..inst.operands.len() {
        let Some(mask) = demanded_lanes(code, &inst, position) else {
            continue;
        };
        if let Some((blend, bypassing)) = without_blend(code, &inst, position, mask)
            && let Some(new) = code.absorb(op, blend, &bypassing)?
        {
            op = new;
        }
        inst = Inst::read(code.ir, op)?;
        if let Some((source_op, source)) = maskable_source(code, op, &inst, position)
            && leads_to_blend(code, source_op, &source, mask, depth)
            && let Some(source) = masked(source, mask, None)
            && let Some(new) = code.replace(source_op, &source)?
        {
            visit(code, new, depth - 1)?;
            inst = Inst::read(code.ir, op)?;
        }
    }
    Ok(())
}

/// Whether an instruction passes on the operand at `position` in the lanes that are off.
fn is_kept(inst: &Inst, position: usize) -> bool {
    let keeps_first = inst.opcode.shape() == Shape::Tied || Blend::of(inst).is_some();
    match inst.operands[position] {
        Operand::Merged(..) => true,
        _ => position == 1 && keeps_first && matches!(mask_of(inst), Some((_, OffLanes::Kept))),
    }
}

/// The mask of the only lanes that a masked instruction needs of the operand at `position`.
fn demanded_lanes(code: &Code<'_>, inst: &Inst, position: usize) -> Option<Value> {
    let (mask, _) = mask_of(inst)?;
    if !is_kept(inst, position) {
        return Some(mask);
    }
    // An overwritten source is read in the lanes that are on too.
    if inst.opcode.shape() == Shape::Tied {
        return None;
    }
    let is_not = |&op: &Op| Opcode::of(code.ir.kind(op)) == Some(Opcode::Knotq);
    match code.ir.defining_op(mask).filter(is_not) {
        Some(not) => Some(code.ir.operands(not)[0]),
        None => Some(code.ir.results(code.ir.users(mask).find(is_not)?)[0]),
    }
}

/// The blend under `mask` that gives a source of `inst`, and `inst` with what that takes there.
fn without_blend(code: &Code<'_>, inst: &Inst, position: usize, mask: Value) -> Option<(Op, Inst)> {
    let (op, source) = code.definition(value_of(inst.operands[position])?)?;
    let blend = Blend::of(&source)?;
    if blend.mask != mask || !have_same_lanes(inst, &source) || is_variable_memory(&blend.if_set) {
        return None;
    }
    let mut bypassing = inst.clone();
    bypassing.operands[position] = match (inst.operands[position], blend.if_set) {
        (Operand::Merged(..), Operand::Reg(reg, size)) => Operand::Merged(reg, size),
        (Operand::Merged(..), _) => return None,
        (_, chosen) => chosen,
    };
    Some((op, bypassing))
}

/// The instruction without a mask that gives a source of `inst`, if no other lanes of it are read.
fn maskable_source(code: &Code<'_>, op: Op, inst: &Inst, position: usize) -> Option<(Op, Inst)> {
    let value = value_of(inst.operands[position])?;
    let (source_op, source) = code.definition(value)?;
    let reads_same_lanes = |at: usize| {
        value_of(inst.operands[at]) != Some(value) || is_kept(inst, at) == is_kept(inst, position)
    };
    let is_private = code.ir.users(value).all(|user| user == op)
        && (1..inst.operands.len()).all(reads_same_lanes);
    (is_private && have_same_lanes(inst, &source) && mask_of(&source).is_none())
        .then_some((source_op, source))
}

/// Whether a blend could be bypassed if `inst` worked under `mask`. That mask is then defined
/// before it.
fn leads_to_blend(code: &Code<'_>, op: Op, inst: &Inst, mask: Value, depth: usize) -> bool {
    if depth == 0 {
        return false;
    }
    for position in 1..inst.operands.len() {
        if without_blend(code, inst, position, mask).is_some() {
            return true;
        }
        // A source that is read twice is followed once.
        let is_repeated = inst.operands[..position].contains(&inst.operands[position]);
        if !is_repeated
            && let Some((source_op, source)) = maskable_source(code, op, inst, position)
            && leads_to_blend(code, source_op, &source, mask, depth - 1)
        {
            return true;
        }
    }
    false
}
