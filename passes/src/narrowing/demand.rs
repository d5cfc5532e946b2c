//! Demanded bits: how many of the low bits of each integer anything depends on.
//!
//! ```text
//! %s = addi %a, %b : i32       // 12 bits, and so of %a and %b too
//! %q = shrsi %s, 4 : i32       // 8 bits
//! trunci %q : i32 to i8
//! ```

use rustc_hash::FxHashMap;
use terrace_dialects::arith::*;
use terrace_dialects::scf;
use terrace_ir::prelude::*;

use super::{lane_bits, ops_within};

/// The demand on the values that are defined within one op.
pub(super) struct Demand {
    bits: FxHashMap<Value, u32>,
}

impl Demand {
    pub(super) fn within(ir: &Ir, scope: Op) -> Self {
        let mut demand = Self {
            bits: FxHashMap::default(),
        };
        for op in ops_within(ir, scope).into_iter().rev() {
            for (position, &operand) in ir.operands(op).iter().enumerate() {
                let Some(width) = lane_bits(ir, operand) else {
                    continue;
                };
                let bits = demand.on_operand(ir, op, position).unwrap_or(width);
                let known = demand.bits.entry(operand).or_default();
                *known = bits.min(width).max(*known);
            }
        }
        demand
    }

    /// How many low bits of `value` matter.
    pub(super) fn on(&self, value: Value) -> u32 {
        self.bits.get(&value).copied().unwrap_or(Int::MAX_WIDTH)
    }

    /// How many bits `op` needs of an operand, unless it needs all.
    fn on_operand(&self, ir: &Ir, op: Op, position: usize) -> Option<u32> {
        let is = |kinds: &[OpKind]| kinds.contains(&ir.kind(op));
        if is(&ops![scf::Yield]) {
            let choice = ir.parent_op(op).filter(|&it| ir.is::<scf::If>(it))?;
            return Some(self.on(ir.results(choice)[position]));
        }
        let &[result] = ir.results(op) else {
            return None;
        };
        let bits = self.on(result).min(lane_bits(ir, result)?);
        let other = || splat_int(ir, ir.operands(op)[1 - position]);
        let amount = || other().filter(|amount| (0..64).contains(amount));
        if is(&ops![
            AddI, SubI, MulI, OrI, XOrI, Select, ExtSI, ExtUI, TruncI
        ]) {
            Some(bits)
        } else if is(&ops![AndI]) {
            let mask = other().unwrap_or(-1);
            Some(bits.min(i64::BITS - mask.leading_zeros()))
        } else if is(&ops![ShLI]) && position == 0 {
            Some(bits.saturating_sub(amount().unwrap_or(0) as u32))
        } else if is(&ops![ShRSI, ShRUI]) && position == 0 {
            Some(bits + amount()? as u32)
        } else {
            None
        }
    }
}
