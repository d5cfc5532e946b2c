//! The shuffles that one instruction does.

use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::x86::Size;

use super::evex::{align_dwords, blend_by_logic, mix_blocks, permute, permute_two};
use super::mask::{BLOCK, Mask, Pick};
use super::plan::Plan;
use crate::x86::{Cpu, Feature};

/// Each instruction that interleaves, with the bytes of its lanes and its first byte of a block.
pub(super) const UNPACKS: [(Opcode, usize, usize); 8] = [
    (Punpcklqdq, 8, 0),
    (Punpckhqdq, 8, 8),
    (Punpckldq, 4, 0),
    (Punpckhdq, 4, 8),
    (Punpcklwd, 2, 0),
    (Punpckhwd, 2, 8),
    (Punpcklbw, 1, 0),
    (Punpckhbw, 1, 8),
];

/// The bytes of a lane, and the instructions that shift it down and up.
const SHIFTS: [(usize, Opcode, Opcode); 4] = [
    (2, Psrlw, Psllw),
    (4, Psrld, Pslld),
    (8, Psrlq, Psllq),
    (BLOCK, Psrldq, Pslldq),
];

const BROADCASTS: [(usize, Opcode); 4] = [
    (8, Vpbroadcastq),
    (4, Vpbroadcastd),
    (2, Vpbroadcastw),
    (1, Vpbroadcastb),
];

type Matcher = fn(&Mask) -> Option<Plan>;

/// The instructions, from the cheapest on, with what each needs beyond SSE2.
const MATCHERS: &[(Matcher, Option<Feature>)] = &[
    (unchanged, None),
    (blend_dwords, Some(Feature::Avx2)),
    (clear, None),
    (shuffle_dwords, None),
    (shift, None),
    (unpack, None),
    (shuffle_words, None),
    (mix_dwords, None),
    (mix_qwords, None),
    (blend_words, Some(Feature::Sse41)),
    (align, Some(Feature::Ssse3)),
    (shuffle_bytes, Some(Feature::Ssse3)),
    (blend_by_logic, Some(Feature::Avx512)),
    (blend_bytes, Some(Feature::Avx2)),
    (extract_block, Some(Feature::Avx2)),
    (extract_upper, Some(Feature::Avx512)),
    (insert_upper, Some(Feature::Avx2)),
    (broadcast, Some(Feature::Avx2)),
    (permute_qwords, Some(Feature::Avx2)),
    (permute_blocks, Some(Feature::Avx2)),
    (align_dwords, Some(Feature::Avx512)),
    (mix_blocks, Some(Feature::Avx512)),
    (permute_dwords, Some(Feature::Avx2)),
    (|it| permute_two(it, Vpermt2d, 4), Some(Feature::Avx512)),
    (|it| permute(it, Vpermb, 1), Some(Feature::Avx512Vbmi)),
    (|it| permute(it, Vpermw, 2), Some(Feature::Avx512)),
    (|it| permute_two(it, Vpermt2w, 2), Some(Feature::Avx512)),
    (|it| permute_two(it, Vpermt2b, 1), Some(Feature::Avx512Vbmi)),
];

/// The plan of at most one instruction for `mask`, if there is one.
pub(super) fn single(mask: &Mask, cpu: Cpu) -> Option<Plan> {
    if let Some(half) = mask.lower_half() {
        return single(&half, cpu);
    }
    let mut available = MATCHERS
        .iter()
        .filter(|(_, feature)| feature.is_none_or(|it| cpu.has(it)));
    available.find_map(|(matcher, _)| matcher(mask))
}

/// The `N` operands with which an instruction does `mask`, if each is a source or zero. `does` says
/// what the instruction puts at each position, with its operands as the sources.
pub(super) fn operands_for<const N: usize>(
    mask: &Mask,
    does: impl Fn(usize) -> Pick,
) -> Option<[Plan; N]> {
    let mut operands = [Pick::Any; N];
    for (at, &wanted) in mask.0.iter().enumerate() {
        match (wanted, does(at)) {
            (Pick::Any, _) | (Pick::Zero, Pick::Zero) => {}
            (Pick::Zero, Pick::Of(operand, _)) => operands[operand].merge(Pick::Zero)?,
            (Pick::Of(source, from), Pick::Of(operand, read)) if from == read => {
                operands[operand].merge(Pick::Of(source, 0))?
            }
            _ => return None,
        }
    }
    Some(operands.map(|operand| match operand {
        Pick::Zero => Plan::Zero,
        _ => Plan::Source(operand.source().or(mask.first_source()).unwrap_or(0)),
    }))
}

/// The one source of a mask without zeros.
pub(super) fn permuted_source(mask: &Mask) -> Option<Plan> {
    let source = mask.only_source().filter(|_| !mask.has_zeros());
    source.map(Plan::Source)
}

/// The immediate that has the position of each of the `units` in a field of so many `bits`.
pub(super) fn selectors(units: &[Pick], bits: usize) -> usize {
    let field = |(at, pick): (usize, &Pick)| {
        let position = pick.position().unwrap_or(at);
        (position % (1 << bits)) << (at * bits)
    };
    units.iter().enumerate().map(field).sum()
}

/// The immediate with a bit for each of the `units` that is of the second source.
fn blend_bits(units: &[Pick]) -> usize {
    let bit = |(at, pick): (usize, &Pick)| pick.source().unwrap_or(0) << at;
    units.iter().enumerate().map(bit).sum()
}

const BOTH: [Plan; 2] = [Plan::Source(0), Plan::Source(1)];

fn is_blend(mask: &Mask) -> bool {
    mask.is_in_place() && !mask.has_zeros() && mask.size() <= Size::Ymmword
}

fn unchanged(mask: &Mask) -> Option<Plan> {
    let [operand] = operands_for(mask, |at| Pick::Of(0, at))?;
    Some(operand)
}

fn clear(mask: &Mask) -> Option<Plan> {
    let source = mask.only_source().filter(|_| mask.is_in_place())?;
    Some(Plan::Source(source).keeping(mask.size(), |at| mask.0[at] != Pick::Zero))
}

fn blend_dwords(mask: &Mask) -> Option<Plan> {
    let units = mask.units(4).filter(|_| is_blend(mask))?;
    Some(Plan::step(Vpblendd, mask.size(), &BOTH, blend_bits(&units)))
}

fn blend_words(mask: &Mask) -> Option<Plan> {
    let units = mask.block_units(2).filter(|_| is_blend(mask))?;
    Some(Plan::step(Pblendw, mask.size(), &BOTH, blend_bits(&units)))
}

fn blend_bytes(mask: &Mask) -> Option<Plan> {
    if !is_blend(mask) {
        return None;
    }
    let signs = Plan::constant(mask.size(), 1, |at| mask.0[at].source().unwrap_or(0) << 7);
    let operands = [Plan::Source(0), Plan::Source(1), signs];
    Some(Plan::step(Vpblendvb, mask.size(), &operands, None))
}

fn shuffle_dwords(mask: &Mask) -> Option<Plan> {
    let source = permuted_source(mask)?;
    let order = selectors(&mask.block_units(4)?, 2);
    Some(Plan::step(Pshufd, mask.size(), &[source], order))
}

fn shuffle_words(mask: &Mask) -> Option<Plan> {
    let source = permuted_source(mask)?;
    let words = mask.block_units(2)?;
    let (opcode, side) = [(Pshuflw, 0), (Pshufhw, 1)]
        .into_iter()
        .find(|&(_, side)| {
            let is_allowed =
                |at: usize, from: usize| at == from || at / 4 == side && from / 4 == side;
            (0..words.len()).all(|at| words[at].position().is_none_or(|from| is_allowed(at, from)))
        })?;
    let order = selectors(&words[side * 4..][..4], 2);
    Some(Plan::step(opcode, mask.size(), &[source], order))
}

fn shuffle_bytes(mask: &Mask) -> Option<Plan> {
    const CLEAR: usize = 0x80;
    let source = mask.only_source().filter(|_| mask.stays_in_blocks())?;
    let index = |at: usize| mask.0[at].position().map_or(CLEAR, |from| from % BLOCK);
    let operands = [Plan::Source(source), Plan::constant(mask.size(), 1, index)];
    Some(Plan::step(Pshufb, mask.size(), &operands, None))
}

fn shift(mask: &Mask) -> Option<Plan> {
    let (at, _, from) = mask.moves().next()?;
    let distance = from as isize - at as isize;
    let bytes = distance.unsigned_abs();
    SHIFTS.into_iter().find_map(|(lane, down, up)| {
        let operands = operands_for::<1>(mask, |at| match at.checked_add_signed(distance) {
            Some(from) if from / lane == at / lane => Pick::Of(0, from),
            _ => Pick::Zero,
        })?;
        let opcode = if distance > 0 { down } else { up };
        let amount = if lane == BLOCK { bytes } else { bytes * 8 };
        Some(Plan::step(opcode, mask.size(), &operands, amount))
    })
}

/// What one of the [`UNPACKS`] puts at a position.
pub(super) fn unpacked(bytes: usize, first: usize, at: usize) -> Pick {
    let lane = at % BLOCK / bytes;
    let start = at / BLOCK * BLOCK + first;
    Pick::Of(lane % 2, start + lane / 2 * bytes + at % bytes)
}

fn unpack(mask: &Mask) -> Option<Plan> {
    UNPACKS.into_iter().find_map(|(opcode, bytes, first)| {
        let operands = operands_for::<2>(mask, |at| unpacked(bytes, first, at))?;
        Some(Plan::step(opcode, mask.size(), &operands, None))
    })
}

/// The low half of each block is of the first operand, and the high half of the second.
fn mix_dwords(mask: &Mask) -> Option<Plan> {
    let order = selectors(&mask.block_units(4)?, 2);
    let operands = operands_for::<2>(mask, |at| {
        let dword = at % BLOCK / 4;
        let from = order >> (dword * 2) & 3;
        Pick::Of(dword / 2, at / BLOCK * BLOCK + from * 4 + at % 4)
    })?;
    Some(Plan::step(Shufps, mask.size(), &operands, order))
}

/// The same for qwords, of which each block may take others.
fn mix_qwords(mask: &Mask) -> Option<Plan> {
    let order = selectors(&mask.units(8)?, 1);
    let operands = operands_for::<2>(mask, |at| {
        let from = order >> (at / 8) & 1;
        Pick::Of(at / 8 % 2, at / BLOCK * BLOCK + from * 8 + at % 8)
    })?;
    Some(Plan::step(Shufpd, mask.size(), &operands, order))
}

/// The operands and distance of an instruction that shifts each `span` of its second operand down,
/// and fills it up from its first.
pub(super) fn funnel_shift(mask: &Mask, span: usize) -> Option<([Plan; 2], usize)> {
    let (at, _, from) = mask.moves().next()?;
    let distance = from.wrapping_sub(at) % span;
    let operands = operands_for(mask, |at| {
        let from = at % span + distance;
        Pick::Of(usize::from(from < span), at / span * span + from % span)
    })?;
    Some((operands, distance))
}

fn align(mask: &Mask) -> Option<Plan> {
    let (operands, distance) = funnel_shift(mask, BLOCK)?;
    Some(Plan::step(Palignr, mask.size(), &operands, distance))
}

fn extract_block(mask: &Mask) -> Option<Plan> {
    let (_, _, from) = mask.moves().next()?;
    let block = from / BLOCK;
    let operands = operands_for::<1>(mask, |at| match at < BLOCK {
        true => Pick::Of(0, block * BLOCK + at),
        false => Pick::Any,
    })?;
    Some(Plan::step(Vextracti128, mask.size(), &operands, block))
}

fn extract_upper(mask: &Mask) -> Option<Plan> {
    let half = mask.bytes() / 2;
    let operands = operands_for::<1>(mask, |at| match at < half {
        true => Pick::Of(0, at + half),
        false => Pick::Any,
    })?;
    (half > BLOCK).then(|| Plan::step(Vextracti64x4, mask.size(), &operands, 1))
}

fn insert_upper(mask: &Mask) -> Option<Plan> {
    let half = mask.bytes() / 2;
    let operands = operands_for::<2>(mask, |at| Pick::Of(at / half, at % half))?;
    let opcode = if half > BLOCK {
        Vinserti64x4
    } else {
        Vinserti128
    };
    (half >= BLOCK).then(|| Plan::step(opcode, mask.size(), &operands, 1))
}

fn broadcast(mask: &Mask) -> Option<Plan> {
    BROADCASTS.into_iter().find_map(|(bytes, opcode)| {
        let operands = operands_for::<1>(mask, |at| Pick::Of(0, at % bytes))?;
        Some(Plan::step(opcode, mask.size(), &operands, None))
    })
}

fn permute_qwords(mask: &Mask) -> Option<Plan> {
    let source = permuted_source(mask).filter(|_| mask.size() == Size::Ymmword)?;
    let order = selectors(&mask.units(8)?, 2);
    Some(Plan::step(Vpermq, mask.size(), &[source], order))
}

fn permute_blocks(mask: &Mask) -> Option<Plan> {
    const CLEAR: usize = 8;
    let [low, high] = mask.units(BLOCK)?[..] else {
        return None;
    };
    let field = |pick| match pick {
        Pick::Of(source, block) => source * 2 + block,
        _ => CLEAR,
    };
    let only = mask.only_source();
    let operands = [0, 1].map(|source| Plan::Source(only.unwrap_or(source)));
    let order = field(low) | field(high) << 4;
    Some(Plan::step(Vperm2i128, mask.size(), &operands, order))
}

fn permute_dwords(mask: &Mask) -> Option<Plan> {
    permute(mask, Vpermd, 4).filter(|_| mask.size() > Size::Xmmword)
}
