//! The worklist driver.

use super::Patterns;
use crate::{Ir, Op, Result, SideTable};

/// Rewrites allowed for each op at the start, so that patterns which undo each other cannot hang a pass.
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
        self.stack.pop().inspect(|&op| self.queued[op] = false)
    }
}

impl Patterns<'_> {
    /// Rewrites the ops of `ir`, though not those in nested storage, until no pattern applies.
    pub fn apply(&self, ir: &mut Ir) -> Result<Outcome> {
        let mut outer = ir.swap_journal(Some(Vec::new()));
        let mut touched = Vec::new();
        let outcome = self.drain(ir, &mut touched);
        outer
            .iter_mut()
            .for_each(|outer| outer.append(&mut touched));
        ir.swap_journal(outer);
        outcome
    }

    fn drain(&self, ir: &mut Ir, all_touched: &mut Vec<Op>) -> Result<Outcome> {
        let mut worklist = Worklist::default();
        ir.descendants_post_order(ir.root())
            .into_iter()
            .rev()
            .for_each(|op| worklist.push(op));
        let budget = MIN_BUDGET + REWRITES_PER_OP * worklist.stack.len();
        let mut rewrites = 0;
        while let Some(op) = worklist.pop() {
            let Some(parent) = ir.parent_op(op).filter(|_| !ir.is_erased(op)) else {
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
            ir.results(op)
                .iter()
                .flat_map(|&result| ir.users(result))
                .for_each(|user| worklist.push(user));
            let touched = ir.swap_journal(Some(Vec::new())).unwrap_or_default();
            touched.iter().rev().for_each(|&op| worklist.push(op));
            all_touched.extend(touched);
        }
        Ok(Outcome {
            rewrites,
            converged: true,
        })
    }
}
