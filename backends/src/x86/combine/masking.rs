//! Mask folding: an instruction works under a mask, in place of blends around it.
//!
//! ```text
//! t = addps a, b;  blend old, t {k}               =>   addps a, b {k} merging old
//! t = blend x {k} zeroing;  paddd s, t            =>   paddd s, x {k} merging s
//! t = cmpps a, b;  kand t, k                      =>   cmpps a, b {k}
//! x = blend nan, a {k};  y = sqrtps x;  store y {k}   =>   y = sqrtps a {k} zeroing;  store y {k}
//! ```
//!
//! The last is how lanes that are off are kept from raising exceptions, which a mask does as well.

use terrace_dialects::machine::Instruction;
use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::x86::{Inst, OffLanes, Operand, Reg, Shape, Size};
use terrace_ir::prelude::*;

use super::{Code, value_of};

/// Through how many instructions a mask is pushed towards the blends before them.
const MAX_DEPTH: usize = 8;

/// The instructions that compute each lane from the same lane of their sources, for lanes of 8, 16,
/// 32 and 64 bits.
#[rustfmt::skip]
const LANEWISE: [&[Opcode]; 4] = [
    &[Paddb, Psubb, Pminsb, Pminub, Pmaxsb, Pmaxub, Pabsb, Vmovdqu8, Vpblendmb],
    &[Paddw, Psubw, Pminsw, Pminuw, Pmaxsw, Pmaxuw, Pabsw, Pmullw, Vmovdqu16, Vpblendmw],
    &[
        Paddd, Psubd, Pminsd, Pminud, Pmaxsd, Pmaxud, Pabsd, Pmulld, Vpsllvd, Vpsrlvd, Vpsravd,
        Addps, Subps, Mulps, Divps, Minps, Maxps, Sqrtps, Roundps, Andps, Xorps, Cmpps, Cvtdq2ps, Cvttps2dq,
        Vfmadd231ps, Vfmadd213ps, Vfnmadd231ps, Vfnmadd213ps, Vfmsub231ps, Vfmsub213ps,
        Vmovdqu32, Vpblendmd,
    ],
    &[
        Paddq, Psubq, Vpsllvq, Vpsrlvq,
        Addpd, Subpd, Mulpd, Divpd, Minpd, Maxpd, Sqrtpd, Roundpd, Cmppd,
        Vfmadd231pd, Vfmadd213pd, Vfnmadd231pd, Vfnmadd213pd, Vfmsub231pd, Vfmsub213pd,
        Vmovdqu64, Vpblendmq,
    ],
];

/// The row of [`LANEWISE`] that has `opcode`.
fn lane_width(opcode: Opcode) -> Option<usize> {
    LANEWISE.iter().position(|row| row.contains(&opcode))
}

fn mask_of(inst: &Inst) -> Option<(Value, OffLanes)> {
    match *inst.operands.last()? {
        Operand::Mask(Reg::Use(mask, None), off) => Some((mask, off)),
        _ => None,
    }
}

fn under(mask: Value, off: OffLanes) -> Operand {
    Operand::Mask(Reg::Use(mask, None), off)
}

struct Blend {
    /// `None` for zeros.
    if_clear: Option<Operand>,
    if_set: Operand,
    mask: Value,
}

impl Blend {
    fn of(inst: &Inst) -> Option<Self> {
        let (Vpblendmb | Vpblendmw | Vpblendmd | Vpblendmq) = inst.opcode else {
            return None;
        };
        let [_, if_clear, if_set, _] = inst.operands[..] else {
            return None;
        };
        let (mask, off) = mask_of(inst)?;
        Some(Self {
            if_clear: (off == OffLanes::Kept).then_some(if_clear),
            if_set,
            mask,
        })
    }
}

/// `inst` under `mask`, with `others` or else zeros in the lanes that are off.
fn masked(mut inst: Inst, mask: Value, others: Option<Operand>) -> Option<Inst> {
    let off = match others {
        None => OffLanes::Zeroed,
        Some(others) if inst.opcode.shape() == Shape::Tied => {
            (inst.operands[1] == others).then_some(OffLanes::Kept)?
        }
        Some(Operand::Reg(reg, size)) => {
            inst.operands.push(Operand::Merged(reg, size));
            OffLanes::Kept
        }
        Some(_) => return None,
    };
    inst.operands.push(under(mask, off));
    Some(inst)
}

/// Whether the two work on the same lanes of registers of one size.
fn have_same_lanes(first: &Inst, second: &Inst) -> bool {
    let size = |inst: &Inst| {
        inst.operands.iter().find_map(|operand| match *operand {
            Operand::Reg(_, size) if size != Size::Kmask => Some(size),
            _ => None,
        })
    };
    let width = lane_width(first.opcode);
    width.is_some() && width == lane_width(second.opcode) && size(first) == size(second)
}

pub(super) fn fold_masks(code: &mut Code<'_>) -> Result {
    for result in code.results() {
        let Some((op, inst)) = code.definition(result) else {
            continue;
        };
        let folded = fold_blend(code, op, &inst)
            .or_else(|| fold_zeroed_term(code, op, &inst))
            .or_else(|| fold_conjunction(code, op, &inst));
        if let Some((absorbed, folded)) = folded {
            code.absorb(op, absorbed, &folded)?;
        }
    }

    // An instruction is replaced only while it or a later one is visited.
    let ops: Vec<Op> = code.ir.descendants(code.ir.root()).collect();
    for op in ops {
        bypass_blends(code, op, MAX_DEPTH)?;
    }
    Ok(())
}

/// The instruction whose result a blend takes, and the same under the blend's mask.
fn fold_blend(code: &Code<'_>, op: Op, inst: &Inst) -> Option<(Op, Inst)> {
    let blend = Blend::of(inst)?;
    let (source_op, source) = code.private_definition(blend.if_set, op)?;
    let is_foldable = have_same_lanes(inst, &source)
        && mask_of(&source).is_none()
        && blend.if_clear != Some(blend.if_set);
    if !is_foldable {
        return None;
    }
    Some((source_op, masked(source, blend.mask, blend.if_clear)?))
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

/// The positions of the sources of which an instruction reads only the lanes under its mask.
fn masked_sources(inst: &Inst, off: OffLanes) -> std::ops::Range<usize> {
    let keeps_first = inst.opcode.shape() == Shape::Tied || Blend::of(inst).is_some();
    let first = if keeps_first && off == OffLanes::Kept {
        2
    } else {
        1
    };
    first..inst.operands.len()
}

/// Lets a masked instruction read past the blends under the same mask. The instructions in between
/// get that mask too.
fn bypass_blends(code: &mut Code<'_>, op: Op, depth: usize) -> Result {
    let Some(inst) = Inst::of(code.ir, op) else {
        return Ok(());
    };
    let Some((mask, off)) = mask_of(&inst) else {
        return Ok(());
    };
    let positions = masked_sources(&inst, off);
    let mut bypassing = inst.clone();
    let mut blends = Vec::new();
    for position in positions.clone() {
        if let Some((blend, chosen)) = blended(code, &inst, position, mask) {
            bypassing.operands[position] = chosen;
            if !blends.contains(&blend) {
                blends.push(blend);
            }
        }
    }
    let mut op = op;
    if !blends.is_empty()
        && let Some(new) = code.replace(op, &bypassing)?
    {
        op = new;
        for blend in blends {
            code.erase_if_unused(blend)?;
        }
    }

    for position in positions {
        let inst = Inst::read(code.ir, op)?;
        if let Some((source_op, source)) = maskable_source(code, op, &inst, position)
            && leads_to_blend(code, source_op, &source, mask, depth)
            && let Some(source) = masked(source, mask, None)
            && let Some(new) = code.replace(source_op, &source)?
        {
            bypass_blends(code, new, depth - 1)?;
        }
    }
    Ok(())
}

/// The blend under `mask` that gives a source of `inst`, and the register that it takes there.
fn blended(code: &Code<'_>, inst: &Inst, position: usize, mask: Value) -> Option<(Op, Operand)> {
    let (op, source) = code.definition(value_of(inst.operands[position])?)?;
    let blend = Blend::of(&source)?;
    let is_redundant = blend.mask == mask && have_same_lanes(inst, &source);
    (is_redundant && value_of(blend.if_set).is_some()).then_some((op, blend.if_set))
}

/// The instruction without a mask that gives a source of `inst`, and is read nowhere else.
fn maskable_source(code: &Code<'_>, op: Op, inst: &Inst, position: usize) -> Option<(Op, Inst)> {
    let value = value_of(inst.operands[position])?;
    let (source_op, source) = code.definition(value)?;
    let off = mask_of(inst).map_or(OffLanes::Zeroed, |(_, off)| off);
    let is_this = |&at: &usize| value_of(inst.operands[at]) == Some(value);
    let masked_reads = masked_sources(inst, off).filter(is_this).count();
    let is_private =
        code.ir.uses(value).count() == masked_reads && code.ir.users(value).all(|user| user == op);
    (is_private && have_same_lanes(inst, &source) && mask_of(&source).is_none())
        .then_some((source_op, source))
}

/// Whether a blend could be bypassed if `inst` worked under `mask`. That mask is then defined
/// before it.
fn leads_to_blend(code: &Code<'_>, op: Op, inst: &Inst, mask: Value, depth: usize) -> bool {
    depth > 0
        && (1..inst.operands.len()).any(|position| {
            blended(code, inst, position, mask).is_some()
                || maskable_source(code, op, inst, position).is_some_and(|(source_op, source)| {
                    leads_to_blend(code, source_op, &source, mask, depth - 1)
                })
        })
}
