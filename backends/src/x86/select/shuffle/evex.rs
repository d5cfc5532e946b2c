//! The shuffles that AVX-512 adds.

use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::x86::Size;

use super::mask::{BLOCK, Mask, Pick};
use super::plan::Plan;
use super::single::{funnel_shift, operands_for, permuted_source, selectors};

pub(super) fn blend_by_logic(mask: &Mask) -> Option<Plan> {
    /// The truth table of `third ? second : first`.
    const CHOICE: usize = 0xd8;
    if !mask.is_in_place() || mask.has_zeros() {
        return None;
    }
    let ones = Plan::constant(mask.size(), 1, |at| mask.0[at].source().unwrap_or(0) * 0xff);
    let operands = [Plan::Source(0), Plan::Source(1), ones];
    Some(Plan::step(Vpternlogd, mask.size(), &operands, CHOICE))
}

pub(super) fn align_dwords(mask: &Mask) -> Option<Plan> {
    let (operands, distance) = funnel_shift(mask, mask.bytes())?;
    let is_whole = distance.is_multiple_of(4);
    is_whole.then(|| Plan::step(Valignd, mask.size(), &operands, distance / 4))
}

/// Two blocks of the first operand, and then two of the second.
pub(super) fn mix_blocks(mask: &Mask) -> Option<Plan> {
    let blocks = mask.units(BLOCK).filter(|_| mask.size() == Size::Zmmword)?;
    let order = selectors(&blocks, 2);
    let operands = operands_for::<2>(mask, |at| {
        let block = at / BLOCK;
        let from = order >> (block * 2) & 3;
        Pick::Of(block / 2, from * BLOCK + at % BLOCK)
    })?;
    Some(Plan::step(Vshufi32x4, mask.size(), &operands, order))
}

/// Any choice of the units of so many `bytes` of one source.
pub(super) fn permute(mask: &Mask, opcode: Opcode, bytes: usize) -> Option<Plan> {
    let source = permuted_source(mask)?;
    let units = mask.units(bytes)?;
    let order = Plan::constant(mask.size(), bytes, |at| units[at].position().unwrap_or(0));
    Some(Plan::step(opcode, mask.size(), &[order, source], None))
}

/// The same of two sources, of which one may be zeros.
pub(super) fn permute_two(mask: &Mask, opcode: Opcode, bytes: usize) -> Option<Plan> {
    let units = mask.units(bytes)?;
    // The instruction overwrites its first table.
    let (first, second) = match mask.only_source() {
        // With narrow units, that takes longer than a permutation and an `and`.
        Some(_) if bytes < 4 => return None,
        Some(source) => (Plan::Zero, source),
        None if mask.has_zeros() => return None,
        None => (Plan::Source(0), 1),
    };
    let index = |at: usize| match units[at] {
        Pick::Of(source, from) if source == second => units.len() + from,
        other => other.position().unwrap_or(0),
    };
    let order = Plan::constant(mask.size(), bytes, index);
    let operands = [first, order, Plan::Source(second)];
    Some(Plan::step(opcode, mask.size(), &operands, None))
}
