//! The reasons for leaving a call alone, as remarks give them.

use std::fmt;

/// Why a call is not inlined.
#[derive(Clone, Copy)]
pub(super) enum Obstacle {
    CalleeMarked,
    Replaceable,
    Recursive,
    OpaqueOp,
    TooMuchStack,
    CallMarked,
    CallerTooLarge,
    ScopedOperands,
    StackInRegion,
    BlocksInRegion,
    NoJump,
    CalleeTooLarge,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::CalleeMarked => "it is marked no_inline",
            Self::Replaceable => "the linker may replace it",
            Self::Recursive => "it is recursive",
            Self::OpaqueOp => "it holds an unknown op or a symbol",
            Self::TooMuchStack => "it would take more stack at every call",
            Self::CallMarked => "the call is marked no_inline",
            Self::CallerTooLarge => "the caller is too large",
            Self::ScopedOperands => "it holds ops that are only valid at the top of a function",
            Self::StackInRegion => "it allocates stack, and the call is in a region",
            Self::BlocksInRegion => "it has several blocks, and the call is in a region",
            Self::NoJump => "no dialect has a jump",
            Self::CalleeTooLarge => "it is too large",
        })
    }
}
