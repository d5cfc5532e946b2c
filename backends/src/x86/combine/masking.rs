//! Mask folding: an instruction works under a mask, in place of a blend with zeros before it or of
//! logic on masks after it.
//!
//! ```text
//! t = blend x {k} zeroing;  paddd s, t    =>   paddd s, x {k} merging s
//! t = cmpps a, b, lt;  kand t, k          =>   cmpps a, b, lt {k}
//! t = cmpps a, b, lt;  knot t             =>   cmpps a, b, nlt
//! ```

use terrace_dialects::x86::Opcode::*;
use terrace_dialects::x86::{Inst, OffLanes, Operand, Size};
use terrace_ir::prelude::*;

use super::lanewise::{Blend, have_same_lanes, mask_of, masked, under};
use super::{Code, value_of};

pub(super) fn fold_masks(code: &mut Code<'_>) -> Result {
    for result in code.results() {
        let Some((op, inst)) = code.definition(result) else {
            continue;
        };
        let folded =
            fold_zeroed_term(code, op, &inst).or_else(|| fold_conjunction(code, op, &inst));
        if let Some((absorbed, folded)) = folded {
            code.absorb(op, absorbed, &folded)?;
        }
    }
    Ok(())
}

pub(super) fn negate_compares(code: &mut Code<'_>) -> Result {
    /// The bit that negates the predicate of a compare, which then raises the same exceptions.
    const NEGATED: i64 = 4;
    for result in code.results() {
        if let Some((op, inst)) = code.definition(result)
            && let (Knotq, &[_, mask]) = (inst.opcode, &inst.operands[..])
            && let Some((compare_op, mut compare)) = code.private_definition(mask, op)
            && matches!(compare.opcode, Cmpps | Cmppd)
            && let [_, _, _, Operand::Immediate(predicate)] = &mut compare.operands[..]
        {
            *predicate ^= NEGATED;
            code.absorb(op, compare_op, &compare)?;
        }
    }
    Ok(())
}

/// The blend with zeros that an integer sum or difference takes, and that instruction without it.
fn fold_zeroed_term(code: &Code<'_>, op: Op, inst: &Inst) -> Option<(Op, Inst)> {
    let orders: &[[usize; 2]] = match inst.opcode {
        Paddb | Paddw | Paddd | Paddq => &[[1, 2], [2, 1]],
        Psubb | Psubw | Psubd | Psubq => &[[1, 2]],
        _ => return None,
    };
    if inst.operands.len() != 3 {
        return None;
    }
    orders.iter().find_map(|order| {
        let [kept, term] = order.map(|position| inst.operands[position]);
        let (blend_op, source) = code.private_definition(term, op)?;
        let blend = Blend::of(&source).filter(|blend| blend.if_clear.is_none())?;
        if !have_same_lanes(inst, &source) || kept == term {
            return None;
        }
        let unmasked = Inst::new(inst.opcode, [inst.operands[0], kept, blend.if_set]);
        Some((blend_op, masked(unmasked, blend.mask, Some(kept))?))
    })
}

/// The compare that an `and` of masks takes, and the same under the other mask.
fn fold_conjunction(code: &Code<'_>, op: Op, inst: &Inst) -> Option<(Op, Inst)> {
    let (Kandq, &[_, lhs, rhs]) = (inst.opcode, &inst.operands[..]) else {
        return None;
    };
    [[rhs, lhs], [lhs, rhs]]
        .into_iter()
        .find_map(|[own, other]| {
            let (compare_op, mut compare) = code.private_definition(own, op)?;
            let reads_lanes = matches!(
                compare.operands[..],
                [
                    _,
                    Operand::Reg(_, Size::Xmmword | Size::Ymmword | Size::Zmmword),
                    _,
                    ..
                ]
            );
            if !reads_lanes || mask_of(&compare).is_some() || own == other {
                return None;
            }
            compare
                .operands
                .push(under(value_of(other)?, OffLanes::Kept));
            Some((compare_op, compare))
        })
}
