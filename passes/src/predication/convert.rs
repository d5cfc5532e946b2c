//! If-conversion, after Stoutchinin and Gao, with de Ferrière's partial predication.
//!
//! ```text
//! if p { x = a + 1 } else { x = b }   =>   t = guard p { a + 1 }; x = merge [!p, b], [p, t]
//! ```
//!
//! [`Shape`] finds the branches that can go, [`IfConvert::obstacle`] decides whether one may and
//! should, and [`Converter`] rewrites it.

use std::fmt;
use std::sync::Arc;

use terrace_dialects::psi::{Guard, Merge};
use terrace_dialects::{arith, cfg, func};
use terrace_ir::prelude::*;
use terrace_ir::target::{Cost, Target, TargetError};

use super::shape::{Ending, Entries, Shape, condition, probabilities};
use super::{and, cost, not};
use crate::transforms::dce::{remove_dead_values, remove_unreachable_blocks};

/// The sum of the weights of a branch that joins two.
const WEIGHT_SCALE: f64 = 10_000.0;
/// Estimates that differ by less are equal but for rounding, and then the branch goes.
const TIE_CYCLES: f64 = 1e-9;
/// Longer code is no arm, so it is joined to the block before it only at the end. A chain of forks
/// would otherwise move all that follows at each link.
const MAX_ARM_OPS: usize = 256;

/// Replaces branches round short pieces of code by predicates, and the values that meet after them
/// by `psi.merge`.
///
/// It takes triangles, diamonds and short-circuit conditions, from the innermost outwards. What the
/// target can predicate goes under a `psi.guard`, and what is safe to run in any case is
/// speculated. A float op gets harmless operands where the source skips it. Any other op keeps its
/// branch.
#[pass("if-convert", on = function)]
pub struct IfConvert {
    /// Whose instructions and costs decide. Without one, nothing can be predicated.
    target: Option<String>,
    /// Converts whatever it costs, and also guards the ops that the target cannot predicate.
    force: bool,
}

impl Pass for IfConvert {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let target = &*self.target(ir.context())?;
        remove_unreachable_blocks(ir)?;
        let flow = ir.analysis::<ControlFlow>();
        let mut entries = Entries::default();
        let order = flow.reverse_post_order(ir.body_region());
        for &block in order {
            entries[block] = flow.predecessors(block).len();
        }
        let mut converter = Converter {
            target,
            entries,
            is_gone: SideTable::default(),
        };
        let max_arm_ops = if self.force { None } else { Some(MAX_ARM_OPS) };
        let mut count = 0;
        // In post-order the arms of a fork have been converted before it.
        for &head in order.iter().rev() {
            while !converter.is_gone[head] {
                converter.absorb_successors(ir, head, max_arm_ops)?;
                let Some(shape) = Shape::at(ir, &converter.entries, head) else {
                    break;
                };
                if let Some(reason) = self.obstacle(target, ir, &shape) {
                    context.remark(
                        ir.location(shape.fork),
                        format_args!("the branch stays: {reason}"),
                    );
                    break;
                }
                context.remark(ir.location(shape.fork), "the branch became predicates");
                converter.convert(ir, &shape)?;
                count += 1;
            }
        }
        for &head in order {
            if !converter.is_gone[head] {
                converter.absorb_successors(ir, head, None)?;
            }
        }
        context.count("branches converted", count);
        if count > 0 {
            remove_dead_values(ir)?;
        }
        Ok(())
    }

    fn check_options(&self, context: &Context) -> Result<(), OptionError> {
        self.target(context)?;
        Ok(())
    }
}

impl IfConvert {
    fn target(&self, context: &Context) -> Result<Arc<dyn Target>, TargetError> {
        context
            .registry()
            .target_of_pass(self.target.as_deref(), None)
    }

    /// Why the branch of `shape` has to stay, or should.
    fn obstacle(&self, target: &dyn Target, ir: &Ir, shape: &Shape) -> Option<Obstacle> {
        let mut ops = shape.ops(ir, 0).chain(shape.ops(ir, 1));
        if let Some(op) = ops.find(|&op| !self.can_move(target, ir, op)) {
            return Some(Obstacle::Immovable(ir.name(op)));
        }
        if self.force {
            return None;
        }

        let mut straight = 0.0;
        for (&first, &second) in shape.passed(ir, 0).iter().zip(shape.passed(ir, 1)) {
            if first == second {
                continue;
            }
            if !can_select(ir.ty(first)) {
                return Some(Obstacle::NoSelect(ir.ty(first)));
            }
            straight += Cost::ISSUE_SLOT;
        }
        let likelihoods = probabilities(ir, shape.fork).unwrap_or([0.5; 2]);
        let mut branching = target.branch_cost().expected(likelihoods[0]);
        for (side, likelihood) in likelihoods.into_iter().enumerate() {
            for op in shape.ops(ir, side) {
                let cycles = cost::cycles(target, ir, op);
                straight += cycles + cost::masking_cycles(target, ir, op);
                branching += likelihood * cycles;
            }
        }
        if straight > branching + TIE_CYCLES {
            return Some(Obstacle::Slower {
                branching,
                straight,
            });
        }
        None
    }

    /// Whether `op` can leave its arm: under a guard, or by speculation.
    fn can_move(&self, target: &dyn Target, ir: &Ir, op: Op) -> bool {
        let can_guard =
            self.force && ir.regions(op).is_empty() && !ir.has_trait(op, Trait::AllocatesStack);
        ir.is::<Guard>(op) || ir.is_total(op) || target.can_predicate(ir, op) || can_guard
    }
}

/// Why a branch stays.
enum Obstacle {
    /// An arm has an op of this name.
    Immovable(&'static str),
    /// The arms give different values of this type.
    NoSelect(Type),
    /// The cycles that it takes with the branch, and without.
    Slower { branching: f64, straight: f64 },
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Immovable(name) => write!(f, "'{name}' can be neither predicated nor speculated"),
            Self::NoSelect(ty) => write!(f, "the target cannot select a '{ty}'"),
            Self::Slower {
                branching,
                straight,
            } => write!(f, "it takes {branching:.1} cycles, against {straight:.1}"),
        }
    }
}

/// Whether one of two such values can be picked without a branch.
fn can_select(ty: Type) -> bool {
    ty.width().is_some() || ty.is_index() || ty == cfg::Ptr::ty()
}

struct Converter<'a> {
    target: &'a dyn Target,
    entries: Entries,
    is_gone: SideTable<Block, bool>,
}

impl Converter<'_> {
    /// Appends to `head` the blocks that only it jumps to, as far as the first with more than
    /// `max_ops`.
    fn absorb_successors(&mut self, ir: &mut Ir, head: Block, max_ops: Option<usize>) -> Result {
        while let Some(jump) = ir
            .terminator(head)
            .filter(|&jump| ir.has_trait(jump, Trait::Jump))
        {
            let Successor { block, args } = ir.successor(jump, 0);
            if self.entries[block] != 1
                || block == head
                || max_ops.is_some_and(|most| ir.ops(block).nth(most).is_some())
            {
                break;
            }
            ir.erase_op(jump)?;
            ir.inline_block(block, InsertPoint::End(head), &args);
            self.is_gone[block] = true;
        }
        Ok(())
    }

    fn convert(&mut self, ir: &mut Ir, shape: &Shape) -> Result {
        let builder = &mut Builder::before(ir, shape.fork);
        let taken = condition(builder, shape.fork);
        let predicates = [taken, not(builder, taken)];
        // The side without an arm comes first in a merge, so that an arm's guarded op can overwrite
        // its value.
        let sides = if shape.arms[0].is_none() {
            [0, 1]
        } else {
            [1, 0]
        };
        for side in sides {
            self.predicate_arm(builder, shape, side, predicates[side]);
        }
        let mut merged = Vec::new();
        for position in 0..shape.passed(builder, 0).len() {
            let arguments =
                sides.map(|side| [predicates[side], shape.passed(builder, side)[position]]);
            merged.push(match arguments {
                [[_, first], [_, second]] if first == second => first,
                _ => Merge::create(builder, &arguments),
            });
        }
        match shape.ending {
            Ending::Return => drop(func::Return::build(builder, &merged)),
            Ending::Join(join) => {
                let mut arms = shape.arms.iter().flatten();
                let jump = arms
                    .find_map(|&arm| builder.terminator(arm))
                    .map_or(cfg::Br::kind(), |it| builder.kind(it));
                builder.jump(jump, Successor::new(join, &merged));
                self.entries[join] -= 1;
            }
            Ending::Shared(position) => {
                let shared = join_forks(builder, shape, predicates[sides[1]], position, &merged);
                self.entries[shared] -= 1;
            }
        }
        ir.erase_op(shape.fork)?;
        let arms: Vec<Block> = shape.arms.into_iter().flatten().collect();
        for &arm in &arms {
            self.is_gone[arm] = true;
        }
        ir.erase_blocks(&arms)
    }

    /// Moves the ops of one side before the fork.
    fn predicate_arm(
        &self,
        builder: &mut Builder<'_>,
        shape: &Shape,
        side: usize,
        predicate: Value,
    ) {
        let Some(arm) = shape.arms[side] else { return };
        let args = builder.args(arm).to_vec();
        let passed = builder.successor(shape.fork, side).args;
        for (arg, value) in args.into_iter().zip(passed) {
            builder.replace_uses(arg, value);
        }
        for op in shape.ops(builder, side).collect::<Vec<_>>() {
            if let Some(guard) = builder.cast::<Guard>(op) {
                let inner = guard.predicate(builder);
                let both = and(builder, predicate, inner);
                guard.set_predicate(builder, both);
            }
            builder.place(op);
            if !builder.is::<Guard>(op)
                && (self.target.can_predicate(builder, op) || !builder.is_total(op))
            {
                Guard::wrap(builder, op, predicate, None);
            } else if cost::needs_harmless_operands(self.target, builder, op) {
                arith::mask_exceptions(builder, op, predicate);
            }
        }
    }
}

/// Builds one branch for a fork and the fork that ends its arm, and returns the block that both
/// lead to.
fn join_forks(
    builder: &mut Builder<'_>,
    shape: &Shape,
    enters: Value,
    position: usize,
    merged: &[Value],
) -> Block {
    let side = usize::from(shape.arms[0].is_none());
    let inner = shape.arms[side]
        .and_then(|arm| builder.terminator(arm))
        .expect("the arm ends in a fork");
    let taken = condition(builder, inner);
    let goes_on = if position == 1 {
        taken
    } else {
        not(builder, taken)
    };
    let both = and(builder, enters, goes_on);
    let shared = builder.successors(inner)[position];
    let other = builder.successor(inner, 1 - position);
    let branch = cfg::CondBr::build(builder, both, other, Successor::new(shared, merged));
    let outer_odds = probabilities(builder, shape.fork);
    let inner_odds = probabilities(builder, inner);
    if outer_odds.is_some() || inner_odds.is_some() {
        let enters_arm = outer_odds.map_or(0.5, |odds| odds[side]);
        let leaves_for_other = inner_odds.map_or(0.5, |odds| odds[1 - position]);
        let share = enters_arm * leaves_for_other;
        let weights = [share, 1.0 - share].map(|share| (share * WEIGHT_SCALE) as i32);
        branch.set_weights(builder, Some(weights.into()));
    }
    shared
}
