//! One step of a script, and its text.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use terrace_ir::Keyword;

use crate::{Problem, Result, StatementId};

/// What a [`Step`] does. Loops are numbered by depth, from 0.
#[derive(Keyword, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Swaps two loops.
    #[keyword("interchange")]
    Interchange,
    /// Adds a multiple of the second loop to the first.
    #[keyword("skew")]
    Skew,
    /// Adds a constant to a loop.
    #[keyword("shift")]
    Shift,
    /// Runs a loop backwards.
    #[keyword("reverse")]
    Reverse,
    /// Joins consecutive loops.
    #[keyword("fuse")]
    Fuse,
    /// Gives the parts of a loop's body a loop each.
    #[keyword("distribute")]
    Distribute,
    /// Puts a loop over tiles outside the given loops, for each of them.
    #[keyword("tile")]
    Tile,
    /// Repeats a loop's body.
    #[keyword("unroll")]
    Unroll,
    /// Generates a loop as `affine.parallel`.
    #[keyword("parallel")]
    Parallel,
    /// Moves a loop without dependences innermost, where the vectoriser gives it lanes.
    #[keyword("vectorise")]
    Vectorise,
}

/// The greatest amount. It keeps generated bounds far from overflow.
const MAX_AMOUNT: i64 = 1 << 20;
const MAX_UNROLL: i64 = 64;

impl Action {
    /// How many loops it takes.
    fn loops(self) -> RangeInclusive<usize> {
        match self {
            Self::Interchange | Self::Skew => 2..=2,
            Self::Tile => 1..=usize::MAX,
            _ => 1..=1,
        }
    }

    fn loops_in_words(self) -> &'static str {
        match self.loops().end() {
            1 => "one loop",
            2 => "two different loops",
            _ => "one or more different loops",
        }
    }

    /// The amounts that it accepts, if it has one.
    fn amounts(self) -> Option<RangeInclusive<i64>> {
        match self {
            Self::Skew | Self::Shift => Some(-MAX_AMOUNT..=MAX_AMOUNT),
            Self::Tile => Some(1..=MAX_AMOUNT),
            Self::Unroll => Some(1..=MAX_UNROLL),
            _ => None,
        }
    }

    fn default_amount(self) -> i64 {
        match self {
            Self::Tile => 32,
            Self::Unroll => 4,
            _ => 1,
        }
    }
}

/// What is wrong with a step or its text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StepError {
    /// The text is not a name with arguments in parentheses.
    #[error("'{0}' is not a step like 'interchange(0, 1)'")]
    Syntax(String),
    /// No action has this name.
    #[error("unknown step '{0}' (a step is {choices})", choices = Action::choices())]
    UnknownAction(String),
    /// An argument has none of the three forms.
    #[error("'{0}' is not a loop's depth, a statement or 'by=NUMBER'")]
    Argument(String),
    /// The action takes another number of loops, or one is given twice.
    #[error("'{}' takes {}, by depth from 0", .0.keyword(), .0.loops_in_words())]
    Loops(Action),
    /// The action takes no amount.
    #[error("'{}' takes no 'by'", .0.keyword())]
    UnwantedAmount(Action),
    /// The amount is not in the action's range.
    #[error("'{}' takes 'by' from {} to {}", .0.keyword(), .1.start(), .1.end())]
    Amount(Action, RangeInclusive<i64>),
}

/// An action on some loops, such as `skew(1, 0, by=2, S1)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    action: Action,
    pub(super) loops: Vec<usize>,
    by: Option<i64>,
    /// Those whose loops are meant; if there are none, all that have such loops.
    statements: Vec<String>,
}

impl Step {
    /// The step, or what is wrong with its arguments.
    pub fn new(
        action: Action,
        loops: Vec<usize>,
        by: Option<i64>,
        statements: Vec<String>,
    ) -> Result<Self, StepError> {
        let has_repeats = (1..loops.len()).any(|at| loops[..at].contains(&loops[at]));
        if has_repeats || !action.loops().contains(&loops.len()) {
            return Err(StepError::Loops(action));
        }
        if let Some(by) = by {
            let range = action.amounts().ok_or(StepError::UnwantedAmount(action))?;
            if !range.contains(&by) {
                return Err(StepError::Amount(action, range));
            }
        }
        Ok(Self {
            action,
            loops,
            by,
            statements,
        })
    }

    /// What it does.
    pub fn action(&self) -> Action {
        self.action
    }

    pub(super) fn amount(&self) -> i64 {
        self.by.unwrap_or(self.action.default_amount())
    }

    /// The statements that it names.
    pub(super) fn named(&self, problem: &Problem) -> Result<Vec<StatementId>> {
        self.statements
            .iter()
            .map(|name| problem.statement_named(name))
            .collect()
    }
}

impl FromStr for Step {
    type Err = StepError;

    fn from_str(text: &str) -> Result<Self, StepError> {
        let parts = text
            .trim()
            .strip_suffix(')')
            .and_then(|text| text.split_once('('));
        let (name, arguments) = parts.ok_or_else(|| StepError::Syntax(text.to_owned()))?;
        let name = if name.trim() == "vectorize" {
            "vectorise"
        } else {
            name.trim()
        };
        let unknown = || StepError::UnknownAction(name.to_owned());
        let action = Action::from_keyword(name).ok_or_else(unknown)?;
        let mut loops = Vec::new();
        let mut by = None;
        let mut statements = Vec::new();
        for argument in arguments
            .split(',')
            .map(str::trim)
            .filter(|argument| !argument.is_empty())
        {
            let wrong = |_| StepError::Argument(argument.to_owned());
            match argument.split_once('=') {
                Some((key, amount)) if key.trim() == "by" => {
                    by = Some(amount.trim().parse().map_err(wrong)?)
                }
                None if argument
                    .starts_with(|first: char| first.is_alphabetic() || first == '_') =>
                {
                    statements.push(argument.to_owned());
                }
                _ => loops.push(argument.parse().map_err(wrong)?),
            }
        }
        Self::new(action, loops, by, statements)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let numbers = self
            .loops
            .iter()
            .map(usize::to_string)
            .chain(self.by.map(|by| format!("by={by}")));
        write!(
            f,
            "{}({})",
            self.action.keyword(),
            numbers
                .chain(self.statements.clone())
                .collect::<Vec<_>>()
                .join(", ")
        )
    }
}
