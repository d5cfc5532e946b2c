//! The shapes of control flow that become straight code.
//!
//! ```text
//! triangle:  head -> arm -> join     diamond:  head -> arm -> join     short circuit:  head -> arm -> other
//!            head --------> join               head -> arm -> join                     head, arm ---> shared
//! ```
//!
//! Nested conditions are these shapes again, once the inner ones have been converted.

use terrace_dialects::{arith, cf, cfg};
use terrace_ir::prelude::*;

/// How many edges lead to each block, kept up to date as blocks are joined.
pub(super) type Entries = SideTable<Block, usize>;

pub(super) fn is_fork(ir: &Ir, op: Op) -> bool {
    ops![cf::CondBr, cfg::CondBr, cfg::CmpIBr, cfg::CmpFBr].contains(&ir.kind(op))
}

/// The condition under which a fork takes its first successor, built if the fork has it fused.
pub(super) fn condition(builder: &mut Builder<'_>, fork: Op) -> Value {
    match *builder.own_operands(fork) {
        [lhs, rhs] => match builder
            .cast::<cfg::CmpIBr>(fork)
            .map(|branch| branch.predicate(builder))
        {
            Some(predicate) => {
                let as_number = |value| {
                    if builder.ty(value) == cfg::Ptr::ty() {
                        cfg::PtrToInt::build(builder, value)
                    } else {
                        value
                    }
                };
                let [lhs, rhs] = [lhs, rhs].map(as_number);
                arith::CmpI::build(builder, predicate, lhs, rhs)
            }
            None => arith::CmpF::build(
                builder,
                cfg::CmpFBr::from_op_unchecked(fork).predicate(builder),
                lhs,
                rhs,
            ),
        },
        _ => builder.operands(fork)[0],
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

pub(super) struct Shape {
    pub fork: Op,
    /// The block on each side of the fork that is to run under a predicate, if there is one.
    pub arms: [Option<Block>; 2],
    pub ending: Ending,
}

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
    pub fn at(ir: &Ir, entries: &Entries, head: Block) -> Option<Self> {
        let fork = ir.terminator(head).filter(|&fork| is_fork(ir, fork))?;
        let targets = [0, 1].map(|side| ir.successors(fork)[side]);
        let ends = targets.map(|block| {
            ir.terminator(block)
                .filter(|_| entries[block] == 1 && block != head)
        });
        let onward = ends.map(|end| {
            end.filter(|&end| ir.has_trait(end, Trait::Jump))
                .map(|end| ir.successors(end)[0])
        });
        let shape = |are_arms: [bool; 2], ending| {
            Some(Self {
                fork,
                arms: [0, 1].map(|side| are_arms[side].then_some(targets[side])),
                ending,
            })
        };
        for are_arms in [[false, false], [true, false], [false, true], [true, true]] {
            let reached = [0, 1].map(|side| {
                if are_arms[side] {
                    onward[side]
                } else {
                    Some(targets[side])
                }
            });
            if let Some(join) = reached[0].filter(|_| reached[0] == reached[1]) {
                return shape(are_arms, Ending::Join(join));
            }
        }
        if ends
            .iter()
            .all(|end| end.is_some_and(|end| ir.is::<terrace_dialects::func::Return>(end)))
        {
            return shape([true, true], Ending::Return);
        }
        (0..2).find_map(|side| {
            let inner = ends[side].filter(|&inner| is_fork(ir, inner))?;
            let shared = ir
                .successors(inner)
                .iter()
                .position(|&block| block == targets[1 - side])?;
            // Joining the test at a loop's bottom to another would hide how often the loop runs.
            (!ir.successors(inner).contains(&head)).then_some(())?;
            shape([side == 0, side == 1], Ending::Shared(shared))
        })
    }

    /// The ops of one side's arm, without its terminator.
    pub fn ops<'a>(&self, ir: &'a Ir, side: usize) -> impl Iterator<Item = Op> + use<'a> {
        self.arms[side]
            .into_iter()
            .flat_map(|arm| ir.ops(arm))
            .filter(|&op| !ir.has_trait(op, Trait::Terminator))
    }

    /// What one side hands to the place where the two meet.
    pub fn passed<'a>(&self, ir: &'a Ir, side: usize) -> &'a [Value] {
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
