//! Moving the ends of lifetimes up to where backward reachability stops.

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
        let (flow, aliasing) = (ir.analysis::<ControlFlow>(), ir.analysis::<Aliasing>());
        let mut hoists = Hoists::default();
        for (buffer, frees) in Hoists::candidates(ir, |op| freed(ir, op)) {
            let users = uses_through_views(ir, ir.underlying_buffer(buffer))
                .into_iter()
                .map(|found| found.user);
            let users: FxHashSet<Op> = users
                .flat_map(|op| std::iter::once(op).chain(ir.ancestors(op)))
                .collect();
            let may_touch = |op: Op| {
                let touches = |effect: &Effect| {
                    effect
                        .on
                        .is_none_or(|on| aliasing.may_overlap(ir, on, buffer))
                };
                !aliasing.is_private(ir, buffer)
                    && ir
                        .effects(op)
                        .is_none_or(|effects| effects.iter().any(touches))
            };
            let mut distance = 0;
            let is_barrier = |op: Op| {
                distance += 1;
                distance > self.max_distance || users.contains(&op) || may_touch(op)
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

fn freed(ir: &Ir, op: Op) -> Option<Value> {
    let &[
        Effect {
            kind: EffectKind::Free,
            on,
        },
    ] = &ir.own_effects(op)?[..]
    else {
        return None;
    };
    on
}

/// Moves of ops to their [`Barriers`]. They are made together, so that all are planned on one control-flow graph.
#[derive(Default)]
pub struct Hoists(Vec<(Vec<Op>, Barriers)>);

impl Hoists {
    /// Groups the ops for which `subject` gives a value by that value.
    ///
    /// The ops of a group are alike, have no other operand and no result, and are in the value's own region.
    pub fn candidates(ir: &Ir, subject: impl Fn(Op) -> Option<Value>) -> Vec<(Value, Vec<Op>)> {
        let (mut groups, mut positions) = (Vec::<(Value, Vec<Op>)>::new(), FxHashMap::default());
        let flow = ir.analysis::<ControlFlow>();
        for block in walk::blocks(ir)
            .into_iter()
            .filter(|&block| flow.is_reachable(block))
        {
            for op in ir
                .ops(block)
                .filter(|&op| ir.results(op).is_empty() && !ir.has_trait(op, Trait::Terminator))
            {
                let Some(value) = subject(op).filter(|&value| ir.operands(op) == [value]) else {
                    continue;
                };
                if ir
                    .defining_block(value)
                    .and_then(|home| ir.parent_region(home))
                    == ir.parent_region(block)
                {
                    let position = *positions
                        .entry((value, ir.kind(op), ir.attrs(op)))
                        .or_insert(groups.len());
                    groups.extend((position == groups.len()).then(|| (value, Vec::new())));
                    groups[position].1.push(op);
                }
            }
        }
        groups
    }

    /// Plans to replace `ops`, which are alike, by a copy at each barrier. They stay if an edge cannot take a copy.
    pub fn add(&mut self, ir: &Ir, ops: Vec<Op>, mut barriers: Barriers) {
        for branch in barriers
            .ops
            .extract_if(.., |&mut op| ir.has_trait(op, Trait::Terminator))
        {
            let Some(from) = ir.parent_block(branch) else {
                return;
            };
            barriers
                .edges
                .extend((0..ir.successors(branch).len()).map(|index| Edge {
                    from,
                    branch,
                    index,
                }));
        }
        let can_split = |edge: &Edge| {
            ir.implements::<dyn BranchLike>(edge.branch) && jump_kind(ir, edge.branch).is_some()
        };
        if !ops.is_empty() && barriers.edges.iter().all(can_split) {
            self.0.push((ops, barriers));
        }
    }

    /// Makes the moves.
    pub fn apply(self, ir: &mut Ir) -> Result {
        for (ops, barriers) in &self.0 {
            let between = barriers
                .edges
                .iter()
                .filter_map(|&edge| split_edge(ir, edge));
            let starts = barriers
                .blocks
                .iter()
                .copied()
                .chain(between)
                .map(InsertPoint::Start);
            for point in starts
                .chain(barriers.ops.iter().copied().map(InsertPoint::After))
                .collect::<Vec<_>>()
            {
                let copy = ir.clone_op(ops[0], &mut Mapping::default());
                ir.move_op(copy, point);
            }
        }
        self.0
            .iter()
            .flat_map(|(ops, _)| ops)
            .try_for_each(|&op| ir.erase_op(op))
    }
}
