//! The arithmetic that `arith` lacks.

use terrace_ir::prelude::*;

use super::{Row, vector_type};
use crate::arith::{FastMath, Reduction};

constraints! {
    FloatVector = "a vector of floats", |ty| ty.as_vector().is_some_and(|vector| vector.element.is_float());
}

/// `lhs * rhs + addend` in each lane, rounded once.
#[op(
    "vector.fma",
    format = "$lhs `,` $rhs `,` $addend attr-dict `:` type($result)",
    is(Pure, Elementwise)
)]
pub struct Fma<V: FloatVector> {
    lhs: Operand<V>,
    rhs: Operand<V>,
    addend: Operand<V>,
    result: Def<V>,
}

#[eval]
impl Eval for Fma {
    fn eval(lhs: Float, rhs: Float, addend: Float) -> Float {
        crate::math::fused_multiply_add(lhs, rhs, addend)
    }
}

/// How the lanes of a vector are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Keyword)]
#[allow(missing_docs)]
pub enum Combiner {
    Add,
    Mul,
    #[keyword("minui")]
    MinUI,
    #[keyword("minsi")]
    MinSI,
    #[keyword("minnumf")]
    MinNumF,
    #[keyword("maxui")]
    MaxUI,
    #[keyword("maxsi")]
    MaxSI,
    #[keyword("maxnumf")]
    MaxNumF,
    And,
    Or,
    Xor,
    #[keyword("minimumf")]
    MinimumF,
    #[keyword("maximumf")]
    MaximumF,
}

impl Combiner {
    /// What it does to two lanes of type `ty`.
    pub fn on(self, ty: Type) -> Reduction {
        match self {
            Self::Add if ty.is_float() => Reduction::AddF,
            Self::Mul if ty.is_float() => Reduction::MulF,
            Self::Add => Reduction::AddI,
            Self::Mul => Reduction::MulI,
            Self::MinUI => Reduction::MinU,
            Self::MinSI => Reduction::MinS,
            Self::MinNumF => Reduction::MinNumF,
            Self::MaxUI => Reduction::MaxU,
            Self::MaxSI => Reduction::MaxS,
            Self::MaxNumF => Reduction::MaxNumF,
            Self::And => Reduction::AndI,
            Self::Or => Reduction::OrI,
            Self::Xor => Reduction::XOrI,
            Self::MinimumF => Reduction::MinimumF,
            Self::MaximumF => Reduction::MaximumF,
        }
    }
}

/// A [`Combiner`] as an attribute.
#[dialect_attr("vector.kind")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind(pub Combiner);

/// Combines `start`, if there is one, and then the lanes from first to last.
#[op(
    "vector.reduction",
    format = "$combiner `,` $source (`,` $start^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($source) `into` type($result)",
    is(Pure)
)]
pub struct Reduce<V: Row> {
    #[name = "kind"]
    combiner: Kind,
    source: Operand<V>,
    start: Option<Operand<ElementOf<V>>>,
    result: Def<ElementOf<V>>,
    /// With `reassoc`, floats may be combined in any order.
    #[default]
    fastmath: FastMath,
}

impl Reduce {
    /// What it does to two lanes.
    pub fn reduction(self, ir: &Ir) -> Reduction {
        self.combiner(ir).0.on(ir.ty(self.result(ir)))
    }
}

impl Verify for Reduce {
    fn verify(&self, ir: &Ir) -> Result {
        let ty = ir.ty(self.result(ir));
        ensure!(
            ir,
            *self,
            self.reduction(ir).admits(ty),
            "cannot combine '{ty}' by '{}'",
            self.combiner(ir).0.keyword()
        );
        Ok(())
    }
}

impl Interpret for Reduce {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let source = frame.get(self.source(ir));
        let ty = vector_type(ir, self.source(ir));
        let lanes = (0..ty.lanes()).map(|lane| source.lane(lane));
        let start = self.start(ir).map(|start| frame.get(start));
        let mut parts = start.into_iter().chain(lanes).cloned();
        let reduction = self.reduction(ir);
        let mut total = parts.next().unwrap_or(Datum::Poison);
        for part in parts {
            let combined = reduction.apply(ir.context(), ty.element, total, part);
            total = combined.map_err(|trap| frame.trap(trap))?;
        }
        frame.finish([total])
    }
}
