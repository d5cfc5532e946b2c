//! The ways to combine two numbers that loops and vectors reduce with.

use terrace_ir::prelude::*;

use super::*;

/// How a reduction or an atomic update combines two numbers. Each but `Assign` is the `arith` op of the like name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Keyword)]
#[allow(missing_docs)]
pub enum Reduction {
    #[keyword("addf")]
    AddF,
    #[keyword("addi")]
    AddI,
    #[keyword("andi")]
    AndI,
    Assign,
    #[keyword("maximumf")]
    MaximumF,
    #[keyword("maxnumf")]
    MaxNumF,
    #[keyword("maxs")]
    MaxS,
    #[keyword("maxu")]
    MaxU,
    #[keyword("minimumf")]
    MinimumF,
    #[keyword("minnumf")]
    MinNumF,
    #[keyword("mins")]
    MinS,
    #[keyword("minu")]
    MinU,
    #[keyword("mulf")]
    MulF,
    #[keyword("muli")]
    MulI,
    #[keyword("ori")]
    OrI,
    #[keyword("xori")]
    XOrI,
}

impl Reduction {
    /// The op that combines two numbers so. `Assign` has none: it takes the second.
    pub fn op_kind(self) -> Option<OpKind> {
        Some(match self {
            Self::AddF => AddF::kind(),
            Self::AddI => AddI::kind(),
            Self::AndI => AndI::kind(),
            Self::Assign => return None,
            Self::MaximumF => MaximumF::kind(),
            Self::MaxNumF => MaxNumF::kind(),
            Self::MaxS => MaxSI::kind(),
            Self::MaxU => MaxUI::kind(),
            Self::MinimumF => MinimumF::kind(),
            Self::MinNumF => MinNumF::kind(),
            Self::MinS => MinSI::kind(),
            Self::MinU => MinUI::kind(),
            Self::MulF => MulF::kind(),
            Self::MulI => MulI::kind(),
            Self::OrI => OrI::kind(),
            Self::XOrI => XOrI::kind(),
        })
    }

    /// The reduction that ops of `kind` make, if any.
    pub fn of(kind: OpKind) -> Option<Self> {
        Self::ALL
            .iter()
            .map(|&(_, reduction)| reduction)
            .find(|reduction| reduction.op_kind() == Some(kind))
    }

    /// Whether it can combine values of type `ty`.
    pub fn admits(self, ty: Type) -> bool {
        use Reduction::*;
        match self {
            Assign => true,
            AddF | MulF | MaximumF | MinimumF | MaxNumF | MinNumF => ty.scalar().is_float(),
            _ => ty.scalar().is_signless_or_index(),
        }
    }

    /// What a reduction over nothing gives, as a constant of type `ty`.
    pub fn identity(self, context: &Context, ty: Type) -> Option<Attr> {
        let float = |value: f64| Some(Float::new(value, ty.scalar().as_float()?).bits());
        let sign_bit = || 1u64.checked_shl(context.width(ty.scalar())?.checked_sub(1)?);
        let bits = match self {
            Self::Assign => return None,
            Self::AddF => float(0.0)?,
            Self::MulF => float(1.0)?,
            Self::MaximumF => float(f64::NEG_INFINITY)?,
            Self::MinimumF => float(f64::INFINITY)?,
            Self::MaxNumF | Self::MinNumF => float(f64::NAN)?,
            Self::AddI | Self::OrI | Self::XOrI | Self::MaxU => 0,
            Self::MulI => 1,
            Self::AndI | Self::MinU => u64::MAX,
            Self::MaxS => sign_bit()?,
            Self::MinS => sign_bit()? - 1,
        };
        if ty.scalar() == ty {
            Datum::from_bits(bits, ty, context)?.to_attr(ty)
        } else {
            Some(Attr::dense(ty, vec![bits]))
        }
    }

    /// Builds the combination of two values.
    pub fn build(self, builder: &mut Builder<'_>, lhs: Value, rhs: Value) -> Value {
        let Some(kind) = self.op_kind() else {
            return rhs;
        };
        let mut state = OpState::new(kind, builder.current_location());
        state.add_operands(&[lhs]);
        state.add_operands(&[rhs]);
        state.result_types.push(builder.ty(lhs));
        let op = builder.insert(state);
        builder.results(op)[0]
    }

    /// Combines two data of type `ty`, through the `eval` of the op.
    pub(crate) fn apply(
        self,
        context: &Context,
        ty: Type,
        lhs: Datum,
        rhs: Datum,
    ) -> Result<Datum, Trap> {
        let Some(kind) = self.op_kind() else {
            return Ok(rhs);
        };
        let outcome =
            EvalInputs::new(context, kind, Dictionary::default(), &[lhs, rhs], &[ty]).evaluate();
        Ok(outcome.expect("every arith op has an eval")?.swap_remove(0))
    }
}
