//! Hoisting the ends of lifetimes, up to where backward reachability stops.
//!
//! ```text
//! use %buffer                      use %buffer
//! long_computation         =>      memref.dealloc %buffer
//! memref.dealloc %buffer           long_computation
//! ```
//!
//! [`Hoists`] makes such moves for any op that ends a lifetime, such as a dialect's own release.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_ir::prelude::*;

use super::edges::{jump_kind, split_edge};
use crate::analysis::{Aliasing, BackwardReachability, Barriers, uses_through_views};
use crate::walk;

/// Frees each buffer as early as it can be on every path: just after the last op that may touch it.
#[pass("hoist-deallocs", on = function)]
pub struct HoistDeallocs {
    /// How many ops are looked at for one buffer.
    #[default(1000)]
    max_distance: usize,
}

impl Pass for HoistDeallocs {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let flow = ir.analysis::<ControlFlow>();
        let aliasing = ir.analysis::<Aliasing>();
        let mut hoists = Hoists::default();
        for (buffer, frees) in Hoists::candidates(ir, |op| freed(ir, op)) {
            let users = users_and_their_ancestors(ir, buffer);
            let mut distance = 0;
            let is_barrier = |op: Op| {
                distance += 1;
                distance > self.max_distance
                    || users.contains(&op)
                    || may_touch_by_alias(ir, &aliasing, op, buffer)
            };
            let barriers =
                BackwardReachability::discover(ir, &flow, buffer, &frees, is_barrier).solve();
            if distance > self.max_distance {
                context.remark(
                    ir.location(frees[0]),
                    format_args!("stopped after {} ops", self.max_distance),
                );
            }
            hoists.add(ir, frees, barriers);
        }
        hoists.apply(ir)
    }
}

/// The ops that name `buffer` or a view of it, and all ops that hold one of those.
fn users_and_their_ancestors(ir: &Ir, buffer: Value) -> FxHashSet<Op> {
    let mut users = FxHashSet::default();
    for found in uses_through_views(ir, ir.underlying_buffer(buffer)) {
        users.insert(found.user);
        users.extend(ir.ancestors(found.user));
    }
    users
}

/// Whether `op` may touch `buffer` without naming it.
fn may_touch_by_alias(ir: &Ir, aliasing: &Aliasing, op: Op, buffer: Value) -> bool {
    if aliasing.is_private(ir, buffer) {
        return false;
    }
    let Some(effects) = ir.effects(op) else {
        return true;
    };
    let may_overlap = |other| aliasing.may_overlap(ir, other, buffer);
    effects
        .iter()
        .any(|effect| effect.on.is_none_or(may_overlap))
}

/// The buffer that `op` frees, if it does nothing else.
fn freed(ir: &Ir, op: Op) -> Option<Value> {
    match &ir.own_effects(op)?[..] {
        [only] if only.kind == EffectKind::Free => only.on,
        _ => None,
    }
}

/// Ops that are alike, and the places that get a copy in their stead.
struct Hoist {
    ops: Vec<Op>,
    barriers: Barriers,
}

/// Moves of ops to their [`Barriers`]. They are made together, so that all are planned on one
/// control-flow graph.
#[derive(Default)]
pub struct Hoists(Vec<Hoist>);

impl Hoists {
    /// Groups the ops for which `subject` gives a value by that value.
    ///
    /// The ops of a group are alike, have no other operand and no result, and are in the value's
    /// own region.
    pub fn candidates(ir: &Ir, subject: impl Fn(Op) -> Option<Value>) -> Vec<(Value, Vec<Op>)> {
        let flow = ir.analysis::<ControlFlow>();
        let mut groups = Vec::<(Value, Vec<Op>)>::new();
        let mut positions = FxHashMap::default();
        for block in walk::blocks(ir) {
            if !flow.is_reachable(block) {
                continue;
            }
            for op in ir.ops(block) {
                if !ir.results(op).is_empty() || ir.has_trait(op, Trait::Terminator) {
                    continue;
                }
                let Some(value) = subject(op) else { continue };
                let defining_region = ir
                    .defining_block(value)
                    .and_then(|home| ir.parent_region(home));
                if ir.operands(op) != [value] || defining_region != ir.parent_region(block) {
                    continue;
                }
                let key = (value, ir.kind(op), ir.attrs(op));
                let position = *positions.entry(key).or_insert(groups.len());
                if position == groups.len() {
                    groups.push((value, Vec::new()));
                }
                groups[position].1.push(op);
            }
        }
        groups
    }

    /// Plans to replace `ops`, which are alike, by a copy at each barrier. They stay if an edge
    /// cannot take a copy.
    pub fn add(&mut self, ir: &Ir, ops: Vec<Op>, mut barriers: Barriers) {
        // Nothing can follow a terminator, so the copies go on its edges.
        let is_terminator = |op: &mut Op| ir.has_trait(*op, Trait::Terminator);
        for branch in barriers.ops.extract_if(.., is_terminator) {
            let Some(from) = ir.parent_block(branch) else {
                return;
            };
            for index in 0..ir.successors(branch).len() {
                barriers.edges.push(Edge {
                    from,
                    branch,
                    index,
                });
            }
        }
        let can_split = |edge: &Edge| {
            ir.implements::<dyn BranchLike>(edge.branch) && jump_kind(ir, edge.branch).is_some()
        };
        if !ops.is_empty() && barriers.edges.iter().all(can_split) {
            self.0.push(Hoist { ops, barriers });
        }
    }

    /// Makes the moves.
    pub fn apply(self, ir: &mut Ir) -> Result {
        for Hoist { ops, barriers } in &self.0 {
            let mut points = Vec::new();
            points.extend(barriers.blocks.iter().copied().map(InsertPoint::Start));
            for &edge in &barriers.edges {
                points.extend(split_edge(ir, edge).map(InsertPoint::Start));
            }
            points.extend(barriers.ops.iter().copied().map(InsertPoint::After));
            for point in points {
                let copy = ir.clone_op(ops[0], &mut Mapping::default());
                ir.move_op(copy, point);
            }
        }
        // The originals go last, since one may be another's barrier.
        for op in self.0.into_iter().flat_map(|hoist| hoist.ops) {
            ir.erase_op(op)?;
        }
        Ok(())
    }
}
