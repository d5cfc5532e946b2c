//! If-conversion, after Stoutchinin and Gao, with de Ferrière's partial predication.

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
/// Longer code is no arm, so it is joined to the block before it only at the end. A chain of forks would otherwise
/// move all that follows at each link.
const MAX_ARM_OPS: usize = 256;

/// Replaces branches round short pieces of code by predicates, and the values that meet after them by `psi.merge`.
///
/// It takes triangles, diamonds and short-circuit conditions, from the innermost outwards. What the target can
/// predicate goes under a `psi.guard`, and what is safe to run in any case is speculated. A float op gets harmless
/// operands where the source skips it. Any other op keeps its branch.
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
        order
            .iter()
            .for_each(|&block| entries[block] = flow.predecessors(block).len());
        let mut converter = Converter {
            target,
            entries,
            is_gone: SideTable::default(),
        };
        let mut count = 0;
        // In post-order the arms of a fork have been converted before it.
        for &head in order.iter().rev() {
            while !converter.is_gone[head] {
                converter.absorb_successors(ir, head, (!self.force).then_some(MAX_ARM_OPS))?;
                let Some(shape) = Shape::at(ir, &converter.entries, head) else {
                    break;
                };
                if let Some(reason) = self.objection(target, ir, &shape) {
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
            remove_dead_values(ir).map(drop)
        } else {
            Ok(())
        }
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

    fn objection(&self, target: &dyn Target, ir: &Ir, shape: &Shape) -> Option<String> {
        let can_move = |op: Op| {
            let can_guard =
                self.force && ir.regions(op).is_empty() && !ir.has_trait(op, Trait::AllocatesStack);
            ir.is::<Guard>(op) || ir.is_total(op) || target.can_predicate(ir, op) || can_guard
        };
        if let Some(op) = (0..2)
            .flat_map(|side| shape.ops(ir, side))
            .find(|&op| !can_move(op))
        {
            return Some(format!(
                "'{}' can be neither predicated nor speculated",
                ir.name(op)
            ));
        }
        let merged = shape
            .passed(ir, 0)
            .iter()
            .zip(shape.passed(ir, 1))
            .filter(|(first, second)| first != second);
        let merged: Vec<Type> = merged.map(|(&value, _)| ir.ty(value)).collect();
        if let Some(ty) = merged.iter().find(|&&ty| !self.force && !can_select(ty)) {
            return Some(format!("the target cannot select a '{ty}'"));
        }
        let likelihoods = probabilities(ir, shape.fork).unwrap_or([0.5; 2]);
        let arms = [0, 1].map(|side| {
            shape
                .ops(ir, side)
                .map(|op| cost::cycles(target, ir, op))
                .sum::<f64>()
        });
        let masking: f64 = (0..2)
            .flat_map(|side| shape.ops(ir, side))
            .map(|op| cost::masking_cycles(target, ir, op))
            .sum();
        let straight = arms[0] + arms[1] + masking + merged.len() as f64 * Cost::ISSUE_SLOT;
        let branching = likelihoods[0] * arms[0]
            + likelihoods[1] * arms[1]
            + target.branch_cost().expected(likelihoods[0]);
        (!self.force && straight > branching)
            .then(|| format!("it takes {branching:.1} cycles, against {straight:.1}"))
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
    /// Appends to `head` the blocks that only it jumps to, as far as the first with more than `max_ops`.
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
        // The side without an arm comes first in a merge, so that an arm's guarded op can overwrite its value.
        let sides = if shape.arms[0].is_none() {
            [0, 1]
        } else {
            [1, 0]
        };
        for side in sides {
            self.predicate_arm(builder, shape, side, predicates[side]);
        }
        let passed = sides.map(|side| shape.passed(builder, side).to_vec());
        let merge = |(&first, &second): (&Value, &Value)| {
            if first == second {
                first
            } else {
                Merge::create(
                    builder,
                    &[
                        [predicates[sides[0]], first],
                        [predicates[sides[1]], second],
                    ],
                )
            }
        };
        let merged: Vec<Value> = passed[0].iter().zip(&passed[1]).map(merge).collect();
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
        arms.iter().for_each(|&arm| self.is_gone[arm] = true);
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
        for (arg, value) in builder
            .args(arm)
            .to_vec()
            .into_iter()
            .zip(builder.successor(shape.fork, side).args)
        {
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

/// Builds one branch for a fork and the fork that ends its arm, and returns the block that both lead to.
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
    let known = [shape.fork, inner].map(|fork| probabilities(builder, fork));
    if known != [None; 2] {
        let [outer, inner] = known.map(|likelihoods| likelihoods.unwrap_or([0.5; 2]));
        let share = outer[side] * inner[1 - position];
        branch.set_weights(
            builder,
            Some(
                [share, 1.0 - share]
                    .map(|share| (share * WEIGHT_SCALE) as i32)
                    .into(),
            ),
        );
    }
    shared
}
