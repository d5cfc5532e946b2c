//! Carried values that may be accumulated in any order.

use terrace_dialects::affine::For;
use terrace_dialects::arith::{FastMath, Reduction, SubF, SubI, fastmath_of};
use terrace_ir::prelude::*;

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
        let (mut value, mut chain, mut reduction) = (op.carried(ir)[index], Vec::new(), None);
        loop {
            let only = ir
                .only_use(value)
                .filter(|only| ir.parent_block(only.user) == Some(op.block(ir)))?;
            if only.user == op.terminator(ir).into() {
                return reduction
                    .filter(|_| only.index == index)
                    .map(|reduction| Self { reduction, chain });
            }
            let step = match only.index {
                0 if ir.is::<SubF>(only.user) => Reduction::AddF,
                0 if ir.is::<SubI>(only.user) => Reduction::AddI,
                _ => Reduction::of(ir.kind(only.user))?,
            };
            let may_reorder =
                !ir.ty(value).is_float() || fastmath_of(ir, only.user).contains(FastMath::REASSOC);
            if *reduction.get_or_insert(step) != step
                || !may_reorder
                || !super::is_lane_type(ir.ty(value))
            {
                return None;
            }
            chain.push(only.user);
            value = ir.results(only.user)[0];
        }
    }
}
