//! A client of backward reachability that adds barriers as it goes.

use std::collections::HashSet;

use terrace::passes::analysis::BackwardReachability;
use terrace::passes::transforms::Hoists;
use terrace::prelude::*;

use crate::calls::Closure;
use crate::instances::{EndAccess, Release};
use crate::values::Ref;

/// Releases each object as early as it can be, but never within an access scope that the release was outside of.
#[pass("hoist-releases", on = function)]
pub struct HoistReleases {
    /// How many ops are looked at for one object.
    #[default(1000)]
    max_distance: usize,
}

impl Pass for HoistReleases {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let (flow, mut hoists) = (ir.analysis::<ControlFlow>(), Hoists::default());
        for (object, releases) in
            Hoists::candidates(ir, |op| Some(ir.cast::<Release>(op)?.object(ir)))
        {
            let mut distance = 0;
            let is_barrier = |op: Op| {
                distance += 1;
                distance > self.max_distance
                    || std::iter::once(op)
                        .chain(ir.descendants(op))
                        .any(|op| may_use_objects(ir, op))
            };
            let mut reachability =
                BackwardReachability::discover(ir, &flow, object, &releases, is_barrier);
            // A scope is passed whole or not at all. To stop at the end of one may be to stop within another.
            loop {
                let (mut ends, mut passed) = (Vec::new(), HashSet::new());
                reachability.visit_depth_first(|op, is_certain, _| {
                    ends.extend(ir.cast::<EndAccess>(op));
                    passed.extend(is_certain.then_some(op));
                });
                ends.retain(|end| {
                    !ir.defining_op(end.token(ir))
                        .is_some_and(|begin| passed.contains(&begin))
                });
                if ends.is_empty() {
                    break;
                }
                ends.into_iter()
                    .for_each(|end| reachability.add_barrier(end.into()));
            }
            hoists.add(ir, releases, reachability.solve());
        }
        hoists.apply(ir)
    }
}

/// Any reference may be to the object, and any closure may hold it.
fn may_use_objects(ir: &Ir, op: Op) -> bool {
    let is_object = |&operand: &Value| [Ref.into(), Closure.into()].contains(&ir.ty(operand));
    let is_unknown = ir.own_effects(op).is_none() && !ir.is::<EndAccess>(op);
    is_unknown || ir.operands(op).iter().any(is_object)
}
