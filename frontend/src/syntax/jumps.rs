//! Structuring: jumps forwards within a loop's body become conditions.
//!
//! ```text
//! if (c) goto skip; A; skip: B   =>   if (!c) A; B
//! ```
//!
//! The statements from an `if` that jumps to where all its paths meet again go into both of its
//! sides, and each side drops those that it jumps over.

use terrace_ir::with_stack;

use crate::tree::{Expr, OrRefusal, Statement, refuse};

/// How many times as long the code may get, since what two paths reach is written twice.
const MAX_GROWTH: usize = 4;
/// The most conditions that jumps may put around a statement.
const MAX_NESTING: usize = 256;

/// Where a jump goes.
#[derive(Clone, PartialEq)]
pub(super) enum Label {
    Named(String),
    /// The end of a loop's body, or of a function's.
    End,
    /// The `case` or `default` at this token.
    Case(usize),
    /// The end of the `switch` at this token.
    AfterSwitch(usize),
}

/// A statement that may still jump.
pub(super) enum Flow {
    Plain(Statement),
    If {
        condition: Expr,
        then: Vec<Flow>,
        otherwise: Vec<Flow>,
    },
    Jump {
        to: Label,
        at: usize,
    },
    Label(Label),
}

impl Flow {
    fn is_label(&self, label: &Label) -> bool {
        matches!(self, Self::Label(own) if own == label)
    }

    fn size(&self) -> usize {
        match self {
            Self::If {
                then, otherwise, ..
            } => 1 + with_stack(|| then.iter().chain(otherwise).map(Self::size).sum::<usize>()),
            _ => 1,
        }
    }

    /// The labels outside it that it may jump to.
    fn exits(&self) -> Vec<&Label> {
        match self {
            Self::Plain(_) | Self::Label(_) => Vec::new(),
            Self::Jump { to, .. } => vec![to],
            Self::If {
                then, otherwise, ..
            } => with_stack(|| [exits(then), exits(otherwise)].concat()),
        }
    }
}

fn exits(flows: &[Flow]) -> Vec<&Label> {
    let mut open: Vec<&Label> = Vec::new();
    for flow in flows {
        open.retain(|label| !flow.is_label(label));
        open.extend(flow.exits());
    }
    open
}

/// How many of `rest` come before all paths from `first` have met again.
fn distance_to_join(first: &Flow, rest: &[&Flow]) -> usize {
    let mut open = first.exits();
    let mut distance = 0;
    while !open.is_empty() && distance < rest.len() {
        open.retain(|label| !rest[distance].is_label(label));
        open.extend(rest[distance].exits());
        distance += 1;
    }
    distance
}

/// The same code without jumps, provided that all go forwards to labels within it.
pub(super) fn structured(flows: &[Flow]) -> OrRefusal<Vec<Statement>> {
    let size: usize = flows.iter().map(Flow::size).sum();
    let mut structuring = Structuring {
        budget: MAX_GROWTH * size,
    };
    structuring.sequence(&flows.iter().collect::<Vec<_>>(), 0)
}

struct Structuring {
    /// How many more statements may be written.
    budget: usize,
}

impl Structuring {
    fn sequence(&mut self, mut flows: &[&Flow], nesting: usize) -> OrRefusal<Vec<Statement>> {
        let mut statements = Vec::new();
        while let [first, rest @ ..] = flows {
            flows = rest;
            match first {
                Flow::Label(_) => {}
                Flow::Plain(statement) => {
                    self.budget = self.budget.saturating_sub(1);
                    statements.push(statement.clone());
                }
                Flow::Jump { to, at } => {
                    let Some(label) = rest.iter().position(|flow| flow.is_label(to)) else {
                        let reason =
                            "it goes backwards, or into or out of a loop, a branch or the region";
                        return refuse(*at, "this jump", reason);
                    };
                    flows = &rest[label..];
                }
                Flow::If {
                    condition,
                    then,
                    otherwise,
                } => {
                    let (tail, later) = rest.split_at(distance_to_join(first, rest));
                    flows = later;
                    statements.push(self.branch(condition, [then, otherwise], tail, nesting)?);
                }
            }
        }
        Ok(statements)
    }

    /// An `if` whose `sides` both go on with `tail`.
    fn branch(
        &mut self,
        condition: &Expr,
        sides: [&[Flow]; 2],
        tail: &[&Flow],
        nesting: usize,
    ) -> OrRefusal<Statement> {
        let nesting = nesting + usize::from(!tail.is_empty());
        if self.budget == 0 || nesting > MAX_NESTING {
            return refuse(
                condition.at,
                "this condition",
                "its jumps would take too much code",
            );
        }
        self.budget -= 1;
        let mut side = |own: &[Flow]| {
            let flows: Vec<&Flow> = own.iter().chain(tail.iter().copied()).collect();
            with_stack(|| self.sequence(&flows, nesting))
        };
        let mut then = side(sides[0])?;
        let mut otherwise = side(sides[1])?;
        let mut condition = condition.clone();
        if then.is_empty() && !otherwise.is_empty() {
            let at = condition.at;
            condition = condition.not(at);
            std::mem::swap(&mut then, &mut otherwise);
        }
        Ok(Statement::If {
            condition,
            then,
            otherwise,
        })
    }
}
