//! The ops on masks that no target has, as ops on numbers and a compare.
//!
//! ```text
//! create_mask n : vector<4xi1>   =>   broadcast clamp(n, 0, 4) > [0, 1, 2, 3]
//! shuffle m, k                   =>   shuffle (extsi m), (extsi k) < 0
//! br ^next(m)                    =>   br ^next(extsi m);  ^next(x): x < 0
//! ```

use terrace_dialects::arith::IntPredicate::{Sgt, Slt};
use terrace_dialects::arith::{self, CmpI, ExtSI, IndexCast, Select};
use terrace_dialects::vector::{Broadcast, CreateMask, Shuffle};
use terrace_ir::prelude::*;

use super::Legality;

/// How many ops of logic a mask is followed through, to the lanes that it is for.
const MAX_LOGIC_OPS: usize = 4;
const USUAL_LANE_BITS: u32 = 32;

pub(super) fn rewrite(ir: &mut Ir, target: &impl Legality) -> Result {
    for create in ir.find_all::<CreateMask>() {
        let mask = first_lanes(&mut Builder::before(ir, create), create);
        ir.replace_op(create, &[mask])?;
    }
    if !target.holds(Type::int(USUAL_LANE_BITS), 2) {
        return Ok(());
    }
    for shuffle in ir.find_all::<Shuffle>() {
        if is_mask(ir, shuffle.result(ir)) {
            let mask = shuffle_numbers(&mut Builder::before(ir, shuffle), shuffle);
            ir.replace_op(shuffle, &[mask])?;
        }
    }
    pass_as_numbers(ir)
}

pub(super) fn is_mask(ir: &Ir, value: Value) -> bool {
    let ty = ir.ty(value);
    ty.as_vector().is_some() && ty.scalar() == Type::i1()
}

fn to_numbers(b: &mut Builder<'_>, mask: Value, lane: Type) -> Value {
    let ty = b.ty(mask).with_scalar(lane);
    ExtSI::build(b, mask, ty)
}

fn to_mask(b: &mut Builder<'_>, numbers: Value) -> Value {
    let zero = arith::zero(b, b.ty(numbers));
    CmpI::build(b, Slt, numbers, zero)
}

fn shuffle_numbers(b: &mut Builder<'_>, shuffle: Shuffle) -> Value {
    let result = shuffle.result(b);
    let picks = shuffle.mask(b);
    let sources = [shuffle.first(b), shuffle.second(b)];
    let lane = Type::int(lane_bits(b, result));
    let [first, second] = sources.map(|mask| to_numbers(b, mask, lane));
    let ty = b.ty(result).with_scalar(lane);
    let numbers = Shuffle::build(b, first, second, picks, ty);
    to_mask(b, numbers)
}

/// Has branches pass numbers in place of masks, which would be passed lane by lane.
fn pass_as_numbers(ir: &mut Ir) -> Result {
    let flow = ir.analysis::<ControlFlow>();
    for &block in &flow.reverse_post_order(ir.body_region())[1..] {
        for (position, mask) in ir.args(block).to_vec().into_iter().enumerate() {
            if !is_mask(ir, mask) {
                continue;
            }
            let lane = Type::int(lane_bits(ir, mask));
            for edge in flow.predecessors(block) {
                let mut successor = ir.successor(edge.branch, edge.index);
                let passed = &mut successor.args[position];
                *passed = to_numbers(&mut Builder::before(ir, edge.branch), *passed, lane);
                ir.set_successor(edge.branch, edge.index, successor);
            }
            let location = ir.value_location(mask);
            let numbers = ir.insert_arg(block, position, ir.ty(mask).with_scalar(lane), location);
            let builder = &mut Builder::new(ir, InsertPoint::Start(block), location);
            let received = to_mask(builder, numbers);
            ir.replace_uses(mask, received);
            ir.remove_arg(block, position + 1)?;
        }
    }
    Ok(())
}

fn first_lanes(b: &mut Builder<'_>, create: CreateMask) -> Value {
    let mask = create.result(b);
    let count = create.count(b);
    let lanes = b.ty(mask).lanes();
    let least_bits = if i8::try_from(lanes).is_ok() { 8 } else { 16 };
    let lane = Type::int(lane_bits(b, mask).max(least_bits));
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

/// The width of the numbers to compare for `mask`, so that it needs no resizing where it is used.
fn lane_bits(ir: &Ir, mask: Value) -> u32 {
    masked_lane_bits(ir, mask).map_or(USUAL_LANE_BITS, |bits| bits.next_power_of_two().max(8))
}

/// The width of the first numbers that `mask` is used with.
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
