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
    /// How many loops it takes, and in words.
    fn loops(self) -> (RangeInclusive<usize>, &'static str) {
        match self {
            Self::Interchange | Self::Skew => (2..=2, "two different loops"),
            Self::Tile => (1..=usize::MAX, "one or more different loops"),
            _ => (1..=1, "one loop"),
        }
    }

    /// Its default amount and those that it accepts, if it has one.
    fn amounts(self) -> Option<(i64, RangeInclusive<i64>)> {
        match self {
            Self::Skew | Self::Shift => Some((1, -MAX_AMOUNT..=MAX_AMOUNT)),
            Self::Tile => Some((32, 1..=MAX_AMOUNT)),
            Self::Unroll => Some((4, 1..=MAX_UNROLL)),
            _ => None,
        }
    }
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
    ) -> Result<Self, String> {
        let ((counts, wanted), name) = (action.loops(), action.keyword());
        if !counts.contains(&loops.len())
            || (1..loops.len()).any(|at| loops[..at].contains(&loops[at]))
        {
            return Err(format!("'{name}' takes {wanted}, by depth from 0"));
        }
        match (by, action.amounts()) {
            (Some(_), None) => Err(format!("'{name}' takes no 'by'")),
            (Some(by), Some((_, range))) if !range.contains(&by) => Err(format!(
                "'{name}' takes 'by' from {} to {}",
                range.start(),
                range.end()
            )),
            _ => Ok(Self {
                action,
                loops,
                by,
                statements,
            }),
        }
    }

    /// What it does.
    pub fn action(&self) -> Action {
        self.action
    }

    pub(super) fn amount(&self) -> i64 {
        self.by
            .or(self.action.amounts().map(|(default, _)| default))
            .unwrap_or(0)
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
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text
            .trim()
            .strip_suffix(')')
            .and_then(|text| text.split_once('('));
        let (name, arguments) =
            parts.ok_or_else(|| format!("'{text}' is not a step like 'interchange(0, 1)'"))?;
        let name = if name.trim() == "vectorize" {
            "vectorise"
        } else {
            name.trim()
        };
        let unknown = || format!("unknown step '{name}' (a step is {})", Action::choices());
        let action = Action::from_keyword(name).ok_or_else(unknown)?;
        let (mut loops, mut by, mut statements) = (Vec::new(), None, Vec::new());
        for argument in arguments
            .split(',')
            .map(str::trim)
            .filter(|argument| !argument.is_empty())
        {
            let wrong =
                |_| format!("'{argument}' is not a loop's depth, a statement or 'by=NUMBER'");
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
