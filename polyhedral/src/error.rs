//! Why a region could not be scheduled.

use std::fmt;

/// The result of polyhedral work.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why polyhedral work stopped. The IR is unchanged after any of these.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The [budget](crate::isl::with_budget) is spent.
    OutOfBudget,
    /// isl refused a call, with this message.
    Solver(String),
    /// The problem is beyond the scheduler or the loop generator.
    Unsupported(String),
    /// A schedule breaks a dependence or leaves out an instance.
    Illegal(String),
}

impl Error {
    /// Turns isl's complaint about a text into one that says which text it was.
    pub(crate) fn reading(self, what: &str, form: &str) -> Self {
        match self {
            Self::Solver(_) => Self::Unsupported(format!("{what} is not {form} in isl's notation")),
            other => other,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfBudget => f.write_str("the solver's budget is spent"),
            Self::Solver(message) => write!(f, "isl failed: {message}"),
            Self::Unsupported(reason) => f.write_str(reason),
            Self::Illegal(reason) => write!(f, "the schedule is illegal: {reason}"),
        }
    }
}

impl std::error::Error for Error {}
