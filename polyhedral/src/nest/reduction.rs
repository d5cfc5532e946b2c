//! Reductions: carried values that may be accumulated in any order, and so in lanes.

use terrace_dialects::affine::For;
use terrace_dialects::arith::{FastMath, Reduction, SubF, SubI, fastmath_of};
use terrace_ir::prelude::*;

use super::is_lane_type;

/// A carried value that a loop only adds to, or combines in another associative way.
pub(crate) struct Accumulation {
    pub(crate) reduction: Reduction,
    /// The ops from the value as it is received to the value as it is passed on.
    pub(crate) chain: Vec<Op>,
}

impl Accumulation {
    /// One for each value that `op` carries, if all are accumulations.
    pub(crate) fn all(ir: &Ir, op: For) -> Option<Vec<Self>> {
        (0..op.carried(ir).len())
            .map(|index| Self::of(ir, op, index))
            .collect()
    }

    fn of(ir: &Ir, op: For, index: usize) -> Option<Self> {
        let mut value = op.carried(ir)[index];
        let mut chain = Vec::new();
        let mut reduction = None;
        loop {
            let only = ir.only_use(value)?;
            if ir.parent_block(only.user) != Some(op.block(ir)) {
                return None;
            }
            if only.user == op.terminator(ir).into() {
                let reduction = reduction?;
                return (only.index == index).then_some(Self { reduction, chain });
            }
            let step = reordered_step(ir, value, only)?;
            if *reduction.get_or_insert(step) != step {
                return None;
            }
            chain.push(only.user);
            value = ir.results(only.user)[0];
        }
    }
}

/// How the use `only` combines `value` with something, if it may do that in another order.
fn reordered_step(ir: &Ir, value: Value, only: Use) -> Option<Reduction> {
    let ty = ir.ty(value);
    let may_reorder = !ty.is_float() || fastmath_of(ir, only.user).contains(FastMath::REASSOC);
    if !may_reorder || !is_lane_type(ty) {
        return None;
    }
    match only.index {
        0 if ir.is::<SubF>(only.user) => Some(Reduction::AddF),
        0 if ir.is::<SubI>(only.user) => Some(Reduction::AddI),
        _ => Reduction::of(ir.kind(only.user)),
    }
}
