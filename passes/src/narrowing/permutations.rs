//! Finds rotations and byte swaps, by following each bit through shifts, masks and casts.
//!
//! ```text
//! x << 13 | x >> 19                                            =>   dsp.rotl x, 13
//! x << 24 | (x & 0xff00) << 8 | x >> 8 & 0xff00 | x >> 24       =>   dsp.bswap x
//! ```

use rustc_hash::FxHashMap;
use terrace_dialects::arith::*;
use terrace_dialects::dsp;
use terrace_ir::prelude::*;

use super::{Demand, extension_of, lane_bits, ops_within, resize};

/// Where a bit comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bit {
    Zero,
    Of(Value, usize),
}

/// Needs `scope` normalised, since it changes bits that are not demanded.
pub(super) fn recognize(ir: &mut Ir, scope: Op) -> Result {
    let ops = ops_within(ir, scope);
    if !ops.iter().any(|&op| ir.is::<ShLI>(op)) {
        return Ok(());
    }
    let demand = Demand::within(ir, scope);
    let mut origins = Origins::default();
    // Users come first, so that the largest expression is found.
    for op in ops.into_iter().rev() {
        if ir.is_dead(op) {
            ir.erase_op(op)?;
            continue;
        }
        if !merges_bits(ir, op) {
            continue;
        }
        let root = ir.results(op)[0];
        let Some(width) = lane_bits(ir, root) else {
            continue;
        };
        let mut bits = origins.of(ir, root, width);
        bits.truncate(demand.on(root).next_power_of_two().max(8) as usize);
        let builder = &mut Builder::before(ir, op);
        if let Some(permuted) = build_permutation(builder, &bits) {
            let result = resize(builder, permuted, width, Signedness::Unsigned);
            ir.replace_op(op, &[result])?;
        }
    }
    Ok(())
}

/// Whether `op` is an "or" of operands that have no set bit in common.
fn merges_bits(ir: &Ir, op: Op) -> bool {
    ops![OrI, XOrI, AddI].contains(&ir.kind(op))
}

/// Builds the one op that gives `bits`, if there is one.
fn build_permutation(builder: &mut Builder<'_>, bits: &[Bit]) -> Option<Value> {
    let width = bits.len();
    let Bit::Of(source, lowest @ 1..) = bits[0] else {
        return None;
    };
    let follows = |origin: &dyn Fn(usize) -> usize| {
        (0..width).all(|position| bits[position] == Bit::Of(source, origin(position)))
    };
    let rotates = follows(&|position| (position + lowest) % width);
    if !rotates && !follows(&|position| position ^ (width - 8)) {
        return None;
    }
    let operand = resize(builder, source, width as u32, Signedness::Unsigned);
    if !rotates {
        return Some(dsp::ByteSwap::build(builder, operand));
    }
    let amount = int(builder, (width - lowest) as i64, Type::int(width as u32));
    Some(dsp::RotateLeft::build(builder, operand, amount))
}

/// The origin of each bit of the values that have been looked at, from the lowest bit up.
#[derive(Default)]
struct Origins {
    known: FxHashMap<Value, Vec<Bit>>,
}

impl Origins {
    fn of(&mut self, ir: &Ir, value: Value, width: u32) -> Vec<Bit> {
        if let Some(known) = self.known.get(&value) {
            return known.clone();
        }
        let own = || (0..width as usize).map(|bit| Bit::Of(value, bit)).collect();
        let bits: Vec<Bit> = with_stack(|| self.follow(ir, value, width)).unwrap_or_else(own);
        self.known.insert(value, bits.clone());
        bits
    }

    /// The bits of `value`, if its op only moves, clears or merges those of its operands.
    fn follow(&mut self, ir: &Ir, value: Value, width: u32) -> Option<Vec<Bit>> {
        let op = ir.defining_op(value)?;
        let is = |kinds: &[OpKind]| kinds.contains(&ir.kind(op));
        if !merges_bits(ir, op) && !is(&ops![AndI, ShLI, ShRSI, ShRUI, ExtSI, ExtUI, TruncI]) {
            return None;
        }
        let operands = ir.operands(op);
        let first = self.of(ir, operands[0], lane_bits(ir, operands[0])?);
        let fill = if is(&ops![ShRSI, ExtSI]) {
            *first.last()?
        } else {
            Bit::Zero
        };
        let at = |position: usize| first.get(position).copied().unwrap_or(fill);
        let positions = 0..width as usize;
        if is(&ops![TruncI]) || extension_of(ir, value).is_some() {
            return Some(positions.map(at).collect());
        }
        if merges_bits(ir, op) {
            let second = self.of(ir, operands[1], width);
            let merge = |position: usize| match (at(position), second[position]) {
                (Bit::Zero, bit) | (bit, Bit::Zero) => Some(bit),
                _ => None,
            };
            return positions.map(merge).collect();
        }
        let constant = splat_int(ir, *operands.get(1)?)?;
        if is(&ops![AndI]) {
            let masked = |position: usize| match constant >> position & 1 {
                0 => Bit::Zero,
                _ => at(position),
            };
            return Some(positions.map(masked).collect());
        }
        let amount = usize::try_from(constant)
            .ok()
            .filter(|&it| it < first.len())?;
        if is(&ops![ShLI]) {
            let raised = |position: usize| position.checked_sub(amount).map_or(Bit::Zero, at);
            return Some(positions.map(raised).collect());
        }
        Some(positions.map(|position| at(position + amount)).collect())
    }
}
