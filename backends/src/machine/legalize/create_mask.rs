//! The mask of the first so many lanes, as a compare with a constant.
//!
//! ```text
//! create_mask n : vector<4xi1>   =>   broadcast clamp(n, 0, 4) > [0, 1, 2, 3]
//! ```

use terrace_dialects::arith::IntPredicate::{Sgt, Slt};
use terrace_dialects::arith::{self, CmpI, IndexCast, Select};
use terrace_dialects::vector::{Broadcast, CreateMask};
use terrace_ir::prelude::*;

/// How many ops of logic a mask is followed through, to the lanes that it is for.
const MAX_LOGIC_OPS: usize = 4;
const USUAL_LANE_BITS: u32 = 32;

pub(super) fn expand(b: &mut Builder<'_>, create: CreateMask) -> Value {
    let mask = create.result(b);
    let count = create.count(b);
    let lanes = b.ty(mask).lanes();
    let least_bits = if i8::try_from(lanes).is_ok() { 8 } else { 16 };
    let bits = masked_lane_bits(b, mask).unwrap_or(USUAL_LANE_BITS);
    let lane = Type::int(bits.next_power_of_two().max(least_bits));
    let ty = b.ty(mask).with_scalar(lane);

    let none = arith::index(b, 0);
    let is_negative = CmpI::build(b, Slt, count, none);
    let count = Select::build(b, is_negative, none, count);
    let all = arith::index(b, lanes as i64);
    let is_excessive = CmpI::build(b, Sgt, count, all);
    let count = Select::build(b, is_excessive, all, count);

    let count = IndexCast::build(b, count, lane);
    let counts = Broadcast::build(b, count, ty);
    let positions = arith::Constant::build(b, Attr::dense(ty, (0..lanes as u64).collect()));
    CmpI::build(b, Sgt, counts, positions)
}

/// The width of the first numbers that `mask` is used with. A compare of that width gives a mask
/// that needs no resizing.
fn masked_lane_bits(ir: &Ir, mut mask: Value) -> Option<u32> {
    for _ in 0..MAX_LOGIC_OPS {
        let user = ir.users(mask).next()?;
        let values = ir.results(user).iter().chain(ir.operands(user));
        let mut types = values.map(|&value| ir.ty(value));
        let has_numbers = |ty: &Type| ty.as_vector().is_some() && ty.scalar() != Type::i1();
        if let Some(ty) = types.find(has_numbers) {
            return ir.context().width(ty.scalar());
        }
        mask = *ir.results(user).first()?;
    }
    None
}
