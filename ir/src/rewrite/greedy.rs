//! Greedy rewriting: applies patterns from a worklist until none matches.
//!
//! Every op starts on the list. A rewrite puts back what it may have made simplifiable: the op's
//! parent and users, and each op that the storage's journal saw it touch.

use super::Patterns;
use crate::{Ir, Op, Result, SideTable};

/// Rewrites allowed for each op at the start, so that patterns which undo each other cannot hang a
/// pass.
const REWRITES_PER_OP: usize = 32;
const MIN_BUDGET: usize = 1024;

/// How an [application](Patterns::apply) of patterns went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// How many rewrites were made.
    pub rewrites: usize,
    /// Whether no pattern applies any more. If not, the budget ran out; the IR is valid either way.
    pub converged: bool,
}

#[derive(Default)]
struct Worklist {
    stack: Vec<Op>,
    queued: SideTable<Op, bool>,
}

impl Worklist {
    fn push(&mut self, op: Op) {
        if !std::mem::replace(&mut self.queued[op], true) {
            self.stack.push(op);
        }
    }

    fn pop(&mut self) -> Option<Op> {
        let op = self.stack.pop()?;
        self.queued[op] = false;
        Some(op)
    }
}

impl Patterns<'_> {
    /// Rewrites the ops of `ir`, though not those in nested storage, until no pattern applies.
    pub fn apply(&self, ir: &mut Ir) -> Result<Outcome> {
        let mut outer = ir.swap_journal(Some(Vec::new()));
        let mut touched = Vec::new();
        let outcome = self.drain(ir, &mut touched);
        // A pattern of another driver may have started this one, and needs to hear of the edits.
        if let Some(outer) = &mut outer {
            outer.append(&mut touched);
        }
        ir.swap_journal(outer);
        outcome
    }

    fn drain(&self, ir: &mut Ir, all_touched: &mut Vec<Op>) -> Result<Outcome> {
        let mut worklist = Worklist::default();
        for op in ir.descendants_post_order(ir.root()).into_iter().rev() {
            worklist.push(op);
        }
        let budget = MIN_BUDGET + REWRITES_PER_OP * worklist.stack.len();
        let mut rewrites = 0;
        while let Some(op) = worklist.pop() {
            if ir.is_erased(op) {
                continue;
            }
            let Some(parent) = ir.parent_op(op) else {
                continue;
            };
            if rewrites == budget {
                return Ok(Outcome {
                    rewrites,
                    converged: false,
                });
            }
            if !self.rewrite(op, ir)? {
                continue;
            }
            rewrites += 1;
            worklist.push(parent);
            for &result in ir.results(op) {
                for user in ir.users(result) {
                    worklist.push(user);
                }
            }
            let touched = ir.swap_journal(Some(Vec::new())).unwrap_or_default();
            for &op in touched.iter().rev() {
                worklist.push(op);
            }
            all_touched.extend(touched);
        }
        Ok(Outcome {
            rewrites,
            converged: true,
        })
    }
}
