//! The shuffles that take several instructions. Each way of taking one apart leaves simpler ones,
//! and the cheapest way wins.

use terrace_dialects::x86::Opcode::{self, *};

use super::mask::{BLOCK, Mask, Pick};
use super::plan::Plan;
use super::single::{UNPACKS, selectors, single, unpacked};
use crate::x86::{Cpu, Feature};

/// The cheapest plan that is known for `mask`.
pub(in crate::x86::select) fn plan(mask: &Mask, cpu: Cpu) -> Plan {
    if let Some(half) = mask.lower_half() {
        return plan(&half, cpu);
    }
    if let Some(plan) = single(mask, cpu) {
        return plan;
    }
    let mut plans = if mask.stays_in_blocks() {
        within_blocks(mask, cpu)
    } else {
        across_blocks(mask, cpu)
    };
    if mask.has_zeros() {
        let unmasked = plan(&mask.without_zeros(), cpu);
        plans.push(Some(
            unmasked.keeping(mask.size(), |at| mask.0[at] != Pick::Zero),
        ));
    } else if mask.only_source().is_none() {
        plans.push(blend_then_permute(mask, cpu));
        plans.push(Some(permute_then_blend(mask, cpu)));
    }
    let cheapest = plans.into_iter().flatten().min_by_key(Plan::cost);
    cheapest.expect("some way does any shuffle")
}

fn within_blocks(mask: &Mask, cpu: Cpu) -> Vec<Option<Plan>> {
    let mut plans = vec![pack(mask, Packuswb, 1, cpu)];
    if cpu.has(Feature::Sse41) {
        plans.push(pack(mask, Packusdw, 2, cpu));
    }
    for (opcode, bytes, first) in UNPACKS {
        let operands = demands(mask, |at| unpacked(bytes, first, at));
        plans.push(operands.and_then(|operands| of_prepared(opcode, &operands, cpu)));
    }
    if mask.only_source().is_none() {
        plans.push(gather_dwords(mask, cpu));
        if cpu.has(Feature::Ssse3) {
            let parts = [0, 1].map(|source| plan(&mask.part_from(source, Pick::Zero), cpu));
            plans.push(Some(Plan::step(Por, mask.size(), &parts, None)));
        }
    } else if !mask.has_zeros() {
        // There is no `pshufb`.
        plans.push(dwords_then_words(mask, cpu));
        plans.push(shifts_by_distance(mask));
    }
    plans
}

fn across_blocks(mask: &Mask, cpu: Cpu) -> Vec<Option<Plan>> {
    vec![
        units_last(mask, 8, cpu),
        units_last(mask, 4, cpu),
        blocks_last(mask, cpu),
        cpu.has(Feature::Avx512).then(|| words_first(mask, cpu)),
        blocks_first(mask, Pairing::InOrder, cpu),
        blocks_first(mask, Pairing::InPlace, cpu),
    ]
}

/// The plan that does `first`, and from that the rest of `mask`.
fn by_way_of(first: &Mask, mask: &Mask, cpu: Cpu) -> Plan {
    plan(&mask.after(first), cpu).on(&[plan(first, cpu)])
}

/// What the operands of an instruction have to hold for it to do `mask`. `does` says what it puts
/// at each position.
fn demands(mask: &Mask, does: impl Fn(usize) -> Pick) -> Option<[Mask; 2]> {
    let mut operands = [(); 2].map(|()| Mask::from_fn(mask.size(), |_| Pick::Any));
    for (at, &wanted) in mask.0.iter().enumerate() {
        let Pick::Of(operand, read) = does(at) else {
            return None;
        };
        operands[operand].0[read].merge(wanted)?;
    }
    Some(operands)
}

/// `opcode` of operands that take one instruction each.
fn of_prepared(opcode: Opcode, operands: &[Mask; 2], cpu: Cpu) -> Option<Plan> {
    let plans = [single(&operands[0], cpu)?, single(&operands[1], cpu)?];
    Some(Plan::step(opcode, operands[0].size(), &plans, None))
}

/// Takes every other lane of so many `bytes`, with zeros beside them so that nothing saturates.
fn pack(mask: &Mask, opcode: Opcode, bytes: usize, cpu: Cpu) -> Option<Plan> {
    const HALF: usize = BLOCK / 2;
    let mut operands = demands(mask, |at| {
        let lane = at % HALF / bytes;
        let read = at / BLOCK * BLOCK + lane * 2 * bytes + at % bytes;
        Pick::Of(at % BLOCK / HALF, read)
    })?;
    for operand in &mut operands {
        for lane in operand.0.chunks_mut(2 * bytes) {
            lane[bytes..].fill(Pick::Zero);
        }
    }
    of_prepared(opcode, &operands, cpu)
}

/// For two sources whose bytes are not at the same places.
fn blend_then_permute(mask: &Mask, cpu: Cpu) -> Option<Plan> {
    let mut blended = Mask::from_fn(mask.size(), |_| Pick::Any);
    for (_, source, from) in mask.moves() {
        blended.0[from].merge(Pick::Of(source, from))?;
    }
    (!mask.is_in_place()).then(|| by_way_of(&blended, mask, cpu))
}

/// This does any shuffle of two sources.
fn permute_then_blend(mask: &Mask, cpu: Cpu) -> Plan {
    let size = mask.size();
    let parts = [0, 1].map(|source| plan(&mask.part_from(source, Pick::Any), cpu));
    let blend = mask.with_moves(|at, source, _| Pick::Of(source, at));
    let blend = single(&blend, cpu).unwrap_or_else(|| {
        let own =
            |source| Plan::Source(source).keeping(size, |at| mask.0[at].source() == Some(source));
        Plan::step(Por, size, &[own(0), own(1)], None)
    });
    blend.on(&parts)
}

/// The number of `item` among those that `slots` has been given, if it has room for it.
fn slot_for<T: PartialEq>(slots: &mut Vec<T>, item: T, room: usize) -> Option<usize> {
    let slot = slots.iter().position(|other| *other == item);
    let slot = slot.unwrap_or_else(|| {
        slots.push(item);
        slots.len() - 1
    });
    (slot < room).then_some(slot)
}

/// Collects two dwords of each source with `shufps`, and then sorts them.
fn gather_dwords(mask: &Mask, cpu: Cpu) -> Option<Plan> {
    let mut slots = [Vec::new(), Vec::new()];
    for (_, source, from) in mask.moves() {
        slot_for(&mut slots[source], from % BLOCK / 4, 2)?;
    }
    let gathered = Mask::from_fn(mask.size(), |at| {
        let source = at % BLOCK / 8;
        match slots[source].get(at / 4 % 2) {
            Some(dword) => Pick::Of(source, at / BLOCK * BLOCK + dword * 4 + at % 4),
            None => Pick::Any,
        }
    });
    Some(by_way_of(&gathered, mask, cpu))
}

/// Brings two dwords to each qword, and then sorts the words of each.
fn dwords_then_words(mask: &Mask, cpu: Cpu) -> Option<Plan> {
    let source = mask.only_source()?;
    let mut dwords = [Pick::Any; 4];
    let mut orders = [[Pick::Any; 4]; 2];
    for (side, words) in mask.units(2)?.chunks(4).enumerate() {
        let mut slots = Vec::new();
        for (at, word) in words.iter().enumerate() {
            let Some(from) = word.position() else {
                continue;
            };
            let slot = slot_for(&mut slots, from / 2, 2)?;
            dwords[side * 2 + slot] = Pick::Of(source, from / 2);
            orders[side][at] = Pick::Of(0, slot * 2 + from % 2);
        }
    }
    let mut plan = single(&Mask::of_lanes(mask.size(), 4, &dwords), cpu)?;
    for (opcode, order) in [Pshuflw, Pshufhw].into_iter().zip(orders) {
        let order = selectors(&order, 2);
        if order != selectors(&[Pick::Any; 4], 2) {
            plan = Plan::step(opcode, mask.size(), &[plan], order);
        }
    }
    Some(plan)
}

/// Shifts the one source by each distance that some byte moves. This does any shuffle of a block.
fn shifts_by_distance(mask: &Mask) -> Option<Plan> {
    let size = mask.size();
    let source = [Plan::Source(mask.only_source()?)];
    let distance_at = |at: usize| Some(mask.0[at].position()? as isize - at as isize);
    let mut distances: Vec<isize> = (0..BLOCK).filter_map(distance_at).collect();
    distances.sort_unstable();
    distances.dedup();
    let part = |distance: isize| {
        let shifted = match distance {
            0 => source[0].clone(),
            1.. => Plan::step(Psrldq, size, &source, distance.unsigned_abs()),
            _ => Plan::step(Pslldq, size, &source, distance.unsigned_abs()),
        };
        shifted.keeping(size, |at| distance_at(at) == Some(distance))
    };
    let parts = distances.into_iter().map(part);
    parts.reduce(|all, part| Plan::step(Por, size, &[all, part], None))
}

/// Builds each unit of so many `bytes` in the block that its bytes are in, and then permutes the
/// units.
fn units_last(mask: &Mask, bytes: usize, cpu: Cpu) -> Option<Plan> {
    let room = BLOCK / bytes;
    let mut slots = vec![Vec::new(); mask.bytes() / BLOCK];
    let mut within = Mask::from_fn(mask.size(), |_| Pick::Any);
    let mut order = vec![Pick::Any; mask.bytes() / bytes];
    for (number, unit) in mask.0.chunks(bytes).enumerate() {
        if unit.iter().all(|&pick| pick == Pick::Any) {
            continue;
        }
        let mut blocks = unit
            .iter()
            .filter_map(|pick| Some(pick.position()? / BLOCK));
        let block = blocks.next().unwrap_or(number / room);
        if blocks.any(|other| other != block) {
            return None;
        }
        let place = block * room + slot_for(&mut slots[block], unit, room)?;
        within.0[place * bytes..][..bytes].copy_from_slice(unit);
        order[number] = Pick::Of(0, place);
    }
    let permutation = single(&Mask::of_lanes(mask.size(), bytes, &order), cpu)?;
    Some(permutation.on(&[plan(&within, cpu)]))
}

/// For two blocks that each take from one side of the sources, as in an interleaving. Each is built
/// on both sides, which another shuffle is likely to share.
fn blocks_last(mask: &Mask, cpu: Cpu) -> Option<Plan> {
    if mask.bytes() != 2 * BLOCK {
        return None;
    }
    let mut sides = [Pick::Any; 2];
    for (at, _, from) in mask.moves() {
        sides[at / BLOCK].merge(Pick::Of(at / BLOCK, from / BLOCK))?;
    }
    if sides.contains(&Pick::Any) {
        return None;
    }
    let parts = [0, BLOCK].map(|start| {
        let on_both_sides = Mask::from_fn(mask.size(), |at| match mask.0[start + at % BLOCK] {
            Pick::Of(source, from) => Pick::Of(source, at / BLOCK * BLOCK + from % BLOCK),
            other => other,
        });
        plan(&on_both_sides, cpu)
    });
    Some(single(&Mask::of_lanes(mask.size(), BLOCK, &sides), cpu)?.on(&parts))
}

/// Brings each byte to its word, first for the even bytes and then for the odd ones. This does any
/// shuffle where any choice of words is one instruction.
fn words_first(mask: &Mask, cpu: Cpu) -> Plan {
    let size = mask.size();
    let parts = [0, 1].map(|parity| {
        let words = Mask::from_fn(size, |at| match mask.0[at / 2 * 2 + parity] {
            Pick::Of(source, from) => Pick::Of(source, from / 2 * 2 + at % 2),
            _ => Pick::Any,
        });
        let bytes = mask.with_moves(|at, _, from| match at % 2 == parity {
            true => Pick::Of(0, at / 2 * 2 + from % 2),
            false => Pick::Zero,
        });
        plan(&bytes, cpu).on(&[plan(&words, cpu)])
    });
    Plan::step(Por, size, &parts, None)
}

/// Which of the two blocks that a block of the result takes from goes into the first register.
#[derive(Clone, Copy, PartialEq)]
enum Pairing {
    InOrder,
    /// One that need not move.
    InPlace,
}

/// Brings the blocks that each block takes from to its place in two registers. This does any
/// shuffle of one source that has two blocks.
fn blocks_first(mask: &Mask, pairing: Pairing, cpu: Cpu) -> Option<Plan> {
    let mut slots = vec![Vec::new(); mask.bytes() / BLOCK];
    for (at, source, from) in mask.moves() {
        slot_for(&mut slots[at / BLOCK], Pick::Of(source, from / BLOCK), 2)?;
    }
    if pairing == Pairing::InPlace {
        for (block, needed) in slots.iter_mut().enumerate() {
            needed.sort_by_key(|pick| pick.position() != Some(block));
        }
    }
    let register = |slot: usize| {
        let block = |needed: &Vec<Pick>| needed.get(slot).copied().unwrap_or(Pick::Any);
        let blocks: Vec<Pick> = slots.iter().map(block).collect();
        single(&Mask::of_lanes(mask.size(), BLOCK, &blocks), cpu)
    };
    let within = mask.with_moves(|at, source, from| {
        let is_second = slots[at / BLOCK][0] != Pick::Of(source, from / BLOCK);
        Pick::Of(usize::from(is_second), at / BLOCK * BLOCK + from % BLOCK)
    });
    Some(plan(&within, cpu).on(&[register(0)?, register(1)?]))
}
