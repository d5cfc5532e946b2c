//! What the compiler's flags allow for floats.

use terrace_dialects::arith::FastMath;

/// How far a region may depart from C's floating-point arithmetic. By default, not at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FloatRules {
    /// The flags of every op.
    pub flags: FastMath,
    /// `-ffp-contract=on`: a product and a sum may be fused if they are written in one expression.
    pub contracts_expressions: bool,
    /// `-fno-math-errno`.
    pub ignores_errno: bool,
}
