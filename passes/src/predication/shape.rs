//! The shapes of control flow that become straight code.
//!
//! ```text
//! triangle:  head -> arm -> join     diamond:  head -> arm -> join     short circuit:  head -> arm -> other
//!            head --------> join               head -> arm -> join                     head, arm ---> shared
//! ```
//!
//! Nested conditions are these shapes again, once the inner ones have been converted.

use terrace_dialects::{arith, cf, cfg, func};
use terrace_ir::prelude::*;

/// How many edges lead to each block, kept up to date as blocks are joined.
pub(super) type Entries = SideTable<Block, usize>;

/// Whether `op` is a two-way branch.
fn is_fork(ir: &Ir, op: Op) -> bool {
    ops![cf::CondBr, cfg::CondBr, cfg::CmpIBr, cfg::CmpFBr].contains(&ir.kind(op))
}

/// The condition under which a fork takes its first successor, built if the fork has it fused.
pub(super) fn condition(builder: &mut Builder<'_>, fork: Op) -> Value {
    let [lhs, rhs] = *builder.own_operands(fork) else {
        return builder.operands(fork)[0];
    };
    if let Some(branch) = builder.cast::<cfg::CmpIBr>(fork) {
        let predicate = branch.predicate(builder);
        let lhs = as_integer(builder, lhs);
        let rhs = as_integer(builder, rhs);
        return arith::CmpI::build(builder, predicate, lhs, rhs);
    }
    let predicate = cfg::CmpFBr::from_op_unchecked(fork).predicate(builder);
    arith::CmpF::build(builder, predicate, lhs, rhs)
}

fn as_integer(builder: &mut Builder<'_>, value: Value) -> Value {
    if builder.ty(value) == cfg::Ptr::ty() {
        cfg::PtrToInt::build(builder, value)
    } else {
        value
    }
}

/// How likely each successor of a fork is, if it has weights.
pub(super) fn probabilities(ir: &Ir, fork: Op) -> Option<[f64; 2]> {
    let weights = cfg::branch_weights(ir, fork)
        .or_else(|| ir.cast::<cf::CondBr>(fork)?.branch_weights(ir))?;
    let weights = <[i32; 2]>::try_from(&*weights)
        .ok()?
        .map(|weight| f64::from(weight.max(0)));
    let total = weights[0] + weights[1];
    (total > 0.0).then(|| weights.map(|weight| weight / total))
}

/// A two-way branch, and the blocks behind it that can be joined to its own.
pub(super) struct Shape {
    pub fork: Op,
    /// The block on each side of the fork that is to run under a predicate, if there is one.
    pub arms: [Option<Block>; 2],
    pub ending: Ending,
}

/// Where the two sides meet.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    /// Both sides go on to one block.
    Join(Block),
    /// Both arms leave the function.
    Return,
    /// The one arm is a fork too, whose successor at this position is where the other side goes.
    Shared(usize),
}

impl Shape {
    /// The shape whose fork ends `head`, if there is one.
    pub(crate) fn at(ir: &Ir, entries: &Entries, head: Block) -> Option<Self> {
        let fork = ir.terminator(head).filter(|&fork| is_fork(ir, fork))?;
        let targets = [0, 1].map(|side| ir.successors(fork)[side]);
        // Only a block that nothing else enters can be an arm.
        let arm_end = |side: usize| {
            let block = targets[side];
            if entries[block] == 1 && block != head {
                ir.terminator(block)
            } else {
                None
            }
        };
        let shape = |are_arms: [bool; 2], ending| {
            let arms = [0, 1].map(|side| are_arms[side].then_some(targets[side]));
            Some(Self { fork, arms, ending })
        };

        // No arm, a triangle on either side, or a diamond.
        for are_arms in [[false, false], [true, false], [false, true], [true, true]] {
            let reached = |side: usize| {
                if !are_arms[side] {
                    return Some(targets[side]);
                }
                let jump = arm_end(side).filter(|&end| ir.has_trait(end, Trait::Jump))?;
                Some(ir.successors(jump)[0])
            };
            if let Some(join) = reached(0)
                && reached(1) == Some(join)
            {
                return shape(are_arms, Ending::Join(join));
            }
        }

        let returns = |side| arm_end(side).is_some_and(|end| ir.is::<func::Return>(end));
        if returns(0) && returns(1) {
            return shape([true, true], Ending::Return);
        }

        for side in 0..2 {
            let Some(inner) = arm_end(side).filter(|&inner| is_fork(ir, inner)) else {
                continue;
            };
            let successors = ir.successors(inner);
            // Joining the test at a loop's bottom to another would hide how often the loop runs.
            if !successors.contains(&head)
                && let Some(shared) = successors
                    .iter()
                    .position(|&block| block == targets[1 - side])
            {
                return shape([side == 0, side == 1], Ending::Shared(shared));
            }
        }
        None
    }

    /// The ops of one side's arm, without its terminator.
    pub(crate) fn ops<'a>(&self, ir: &'a Ir, side: usize) -> impl Iterator<Item = Op> + use<'a> {
        self.arms[side]
            .into_iter()
            .flat_map(|arm| ir.ops(arm))
            .filter(|&op| !ir.has_trait(op, Trait::Terminator))
    }

    /// What one side hands to the place where the two meet.
    pub(crate) fn passed<'a>(&self, ir: &'a Ir, side: usize) -> &'a [Value] {
        match (
            self.arms[side].and_then(|arm| ir.terminator(arm)),
            self.ending,
        ) {
            (None, _) => ir.successor_args(self.fork, side),
            (Some(end), Ending::Join(_)) => ir.successor_args(end, 0),
            (Some(end), Ending::Return) => ir.operands(end),
            (Some(end), Ending::Shared(position)) => ir.successor_args(end, position),
        }
    }
}
