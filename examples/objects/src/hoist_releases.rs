//! Release hoisting: frees each object as soon as nothing can use it any more.
//!
//! ```text
//! use %x; other work; release %x     =>     use %x; release %x; other work
//! ```
//!
//! Backward reachability finds how far up a release can go. This pass shows a client of that
//! analysis which adds barriers as it learns more.

use std::collections::HashSet;

use terrace::passes::analysis::BackwardReachability;
use terrace::passes::transforms::Hoists;
use terrace::prelude::*;

use crate::calls::Closure;
use crate::instances::{EndAccess, Release};
use crate::values::Ref;

/// Releases each object as early as it can be, but never within an access scope that the release
/// was outside of.
#[pass("hoist-releases", on = function)]
pub struct HoistReleases {
    /// How many ops are looked at for one object.
    #[default(1000)]
    max_distance: usize,
}

impl Pass for HoistReleases {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let flow = ir.analysis::<ControlFlow>();
        let released_object = |op| Some(ir.cast::<Release>(op)?.object(ir));
        let mut hoists = Hoists::default();
        for (object, releases) in Hoists::candidates(ir, released_object) {
            let mut distance = 0;
            let is_barrier = |op: Op| {
                distance += 1;
                distance > self.max_distance
                    || may_use_objects(ir, op)
                    || ir.descendants(op).any(|inner| may_use_objects(ir, inner))
            };
            let mut reachability =
                BackwardReachability::discover(ir, &flow, object, &releases, is_barrier);
            // A scope is passed whole or not at all. To stop at the end of one may be to stop
            // within another, so this repeats until nothing changes.
            loop {
                let mut ends = Vec::new();
                let mut passed = HashSet::new();
                reachability.visit_depth_first(|op, is_certain, _| {
                    if let Some(end) = ir.cast::<EndAccess>(op) {
                        ends.push(end);
                    }
                    if is_certain {
                        passed.insert(op);
                    }
                });
                ends.retain(|&end| !passes_whole_scope(ir, end, &passed));
                if ends.is_empty() {
                    break;
                }
                for end in ends {
                    reachability.add_barrier(end.into());
                }
            }
            hoists.add(ir, releases, reachability.solve());
        }
        hoists.apply(ir)
    }
}

/// Whether the start of the scope that `end` closes is among the `passed` ops.
fn passes_whole_scope(ir: &Ir, end: EndAccess, passed: &HashSet<Op>) -> bool {
    let begin = ir.defining_op(end.token(ir));
    begin.is_some_and(|begin| passed.contains(&begin))
}

/// Any reference may be to the object, and any closure may hold it.
fn may_use_objects(ir: &Ir, op: Op) -> bool {
    let is_object = |&operand: &Value| [Ref.into(), Closure.into()].contains(&ir.ty(operand));
    let is_unknown = ir.own_effects(op).is_none() && !ir.is::<EndAccess>(op);
    is_unknown || ir.operands(op).iter().any(is_object)
}
