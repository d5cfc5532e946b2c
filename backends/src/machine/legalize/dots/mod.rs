//! Dot products: sums of narrow values and of their products, without widening each lane.
//!
//! | File | Rewrites |
//! |---|---|
//! | `accumulators` | vectors whose lanes are only ever added up, as vectors of fewer lanes |
//! | `terms` | what is added to those, as sums over neighbouring lanes |
//! | `totals` | reductions whose results are only added to, as one at the end |
//! | `pairs` | `a * b + c * d` in each lane, as one product of pairs |

mod accumulators;
mod links;
mod pairs;
mod terms;
mod totals;

use terrace_dialects::arith::{AddI, Reduction, SubI};
use terrace_dialects::{dsp, vector};
use terrace_ir::prelude::*;
use terrace_passes::transforms::{Cse, LoopInvariantCodeMotion, remove_unreachable_blocks};

use super::Legality;

/// Builds the dot products of a function, if `target` has any. It comes before [`legalize`].
///
/// [`legalize`]: super::legalize
pub fn form_dot_products(ir: &mut Ir, target: &impl Legality, context: &mut PassContext) -> Result {
    let adds_vectors = |op: Op| {
        let adds = is_sum(ir, op) || ir.is::<vector::Reduce>(op);
        adds && lane_bits(ir, ir.operands(op)[0]).is_some()
    };
    let words = Type::vector(&[4], Type::i32());
    if !target.has_instruction(dsp::Dot2::kind(), words)
        || !ir.descendants(ir.root()).any(adds_vectors)
    {
        return Ok(());
    }
    remove_unreachable_blocks(ir)?;
    let mut totals = ir.find_all::<vector::Reduce>();
    totals.retain(|&total| is_total(ir, total.into()));
    let mut accumulators = 0;
    if !totals.is_empty() {
        accumulators = accumulators::shorten(ir, &totals, target)?;
        context.count("reductions delayed", totals::delay(ir, &totals)?);
        // What is left unused must not look like a second user.
        Cse {}.run(ir, context)?;
    }
    let pairs = pairs::fuse(ir, target)?;
    if accumulators + pairs > 0 {
        context.count("dot products formed", accumulators + pairs);
        LoopInvariantCodeMotion {}.run(ir, context)?;
        Cse {}.run(ir, context)?;
    }
    Ok(())
}

/// Whether `op` adds up the lanes of such a row as [`lane_bits`] asks for.
fn is_total(ir: &Ir, op: Op) -> bool {
    ir.cast::<vector::Reduce>(op).is_some_and(|reduce| {
        reduce.reduction(ir) == Reduction::AddI && lane_bits(ir, reduce.source(ir)).is_some()
    })
}

fn is_sum(ir: &Ir, op: Op) -> bool {
    ir.is::<AddI>(op) || ir.is::<SubI>(op)
}

/// The width of the lanes of `value`, if it is a row of wide integers that can be halved.
fn lane_bits(ir: &Ir, value: Value) -> Option<u32> {
    let vector = ir.ty(value).as_vector()?;
    let is_row = vector.shape.len() == 1 && !vector.scalable.contains(&true);
    let can_be_halved = is_row && vector.lanes() >= 4 && vector.lanes().is_power_of_two();
    let bits = vector.element.width()?;
    let is_wide = vector.element == Type::int(bits) && matches!(bits, 16 | 32 | 64);
    (can_be_halved && is_wide).then_some(bits)
}

/// The same bits as `value`, in lanes of so many `bits`.
fn with_lane_bits(b: &mut Builder<'_>, value: Value, bits: u32) -> Value {
    let from = b.ty(value);
    let size = from.lanes() as u32 * super::expand::width_of(b, value);
    let to = Type::vector(&[(size / bits).into()], Type::int(bits));
    if from == to {
        return value;
    }
    vector::BitCast::build(b, value, to)
}
