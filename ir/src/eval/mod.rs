//! The meaning of pure ops, stated once for the interpreter, constant folding and every analysis.

pub(crate) mod binding;
pub(crate) mod datum;
mod float;
mod int;

use std::fmt;

pub use datum::{Data, Datum};
pub use float::Float;
pub use int::Int;

use crate::{Context, Dictionary, Ir, Op, OpKind, OpType, Trait, Type};

/// Why an evaluation gives no ordinary value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trap {
    /// The results are [`Datum::Poison`]: harmless until something depends on them.
    Poison,
    /// The program is wrong here.
    Fault(String),
    /// The program may be right, but Terrace cannot compute this.
    Unsupported(String),
}

impl Trap {
    /// A [`Fault`](Self::Fault). The message follows the op's name, as in "divides by zero".
    pub fn fault(message: impl fmt::Display) -> Self {
        Self::Fault(message.to_string())
    }

    /// An [`Unsupported`](Self::Unsupported). The message follows the op's name.
    pub fn unsupported(message: impl fmt::Display) -> Self {
        Self::Unsupported(message.to_string())
    }
}

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Poison => "depends on an undefined value",
            Self::Fault(message) | Self::Unsupported(message) => message,
        })
    }
}

/// An op's meaning as a function of its operands. Implement it under the
/// [`eval`](macro@crate::eval) macro.
pub trait Eval: OpType {
    /// Computes the results, for one lane if the op is [`Elementwise`](Trait::Elementwise).
    fn evaluate(inputs: &EvalInputs<'_>) -> Result<Data, Trap>;
}

pub(crate) type Evaluator = fn(&EvalInputs<'_>) -> Result<Data, Trap>;

/// The width in bits of a result, as a parameter of an `eval` function named after that result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Width(pub u32);

/// An application of an op to data. The op need not exist in any IR.
#[derive(Clone, Copy)]
pub struct EvalInputs<'a> {
    context: &'a Context,
    kind: OpKind,
    attrs: Dictionary,
    operands: &'a [Datum],
    groups: Option<&'a [u32]>,
    result_types: &'a [Type],
}

impl<'a> EvalInputs<'a> {
    /// An application of an op that has at most one operand field of varying size.
    pub fn new(
        context: &'a Context,
        kind: OpKind,
        attrs: Dictionary,
        operands: &'a [Datum],
        result_types: &'a [Type],
    ) -> Self {
        Self {
            context,
            kind,
            attrs,
            operands,
            groups: None,
            result_types,
        }
    }

    /// The results, or `None` if the op has no [`Eval`]. Poison comes back as data, never as a
    /// trap.
    pub fn evaluate(&self) -> Option<Result<Data, Trap>> {
        let evaluator = self.kind.eval?;
        if let Err(error) = datum::check_lanes(self.result_types.iter().copied()) {
            return Some(Err(Trap::unsupported(error)));
        }
        if self.kind.has_trait(Trait::Elementwise)
            && let Some(vector) = self.result_types.first().and_then(|ty| ty.as_vector())
        {
            return Some(self.evaluate_lanes(evaluator, vector.lanes()));
        }
        Some(self.evaluate_once(evaluator))
    }

    fn evaluate_once(&self, evaluator: Evaluator) -> Result<Data, Trap> {
        match evaluator(self) {
            Err(Trap::Poison) => Ok(self.result_types.iter().map(|_| Datum::Poison).collect()),
            outcome => outcome,
        }
    }

    fn evaluate_lanes(&self, evaluator: Evaluator, lanes: usize) -> Result<Data, Trap> {
        let result_types: Vec<Type> = self.result_types.iter().map(|ty| ty.scalar()).collect();
        let mut columns = vec![Vec::with_capacity(lanes); result_types.len()];
        for lane in 0..lanes {
            let operands: Data = self
                .operands
                .iter()
                .map(|operand| operand.lane(lane).clone())
                .collect();
            let inputs = EvalInputs {
                operands: &operands,
                result_types: &result_types,
                ..*self
            };
            let results = inputs.evaluate_once(evaluator)?;
            for (column, datum) in columns.iter_mut().zip(results) {
                column.push(datum);
            }
        }
        Ok(columns
            .into_iter()
            .map(|column| Datum::Vector(column.into()))
            .collect())
    }
}

impl OpKind {
    /// Whether the op implements [`Eval`].
    pub fn has_eval(self) -> bool {
        self.eval.is_some()
    }
}

impl Ir {
    /// What `op` gives for `operands`; see [`EvalInputs::evaluate`].
    pub fn evaluate(&self, op: impl Into<Op>, operands: &[Datum]) -> Option<Result<Data, Trap>> {
        let op = op.into();
        let types: smallvec::SmallVec<[Type; 2]> = self
            .results(op)
            .iter()
            .map(|&result| self.ty(result))
            .collect();
        let inputs = EvalInputs {
            context: self.context(),
            kind: self.kind(op),
            attrs: self.attrs(op),
            operands,
            groups: self.operand_group_sizes(op),
            result_types: &types,
        };
        inputs.evaluate()
    }
}
