//! What a target can predicate, and what its branches cost.

use terrace_dialects::math::LibmFunction;
use terrace_dialects::{arith, cfg, psi};
use terrace_ir::prelude::*;

/// An instruction set, as if-conversion sees it.
#[derive(Keyword, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// Has conditional moves, and predicates nothing.
    #[default]
    #[keyword("x86")]
    X86,
    /// Predicates loads, stores and simple 32-bit arithmetic.
    Hexagon,
}

impl Target {
    /// Whether `op` has an instruction that takes a predicate.
    pub fn can_predicate(self, ir: &Ir, op: Op) -> bool {
        let bits = |value: Value| match ir.ty(value) {
            ty if ty == cfg::Ptr::ty() => ir.context().index_width(),
            ty => ir.context().width(ty).unwrap_or(0),
        };
        let is_simple = ops![
            arith::AddI,
            arith::SubI,
            arith::AndI,
            arith::OrI,
            arith::XOrI,
            cfg::PtrAdd
        ];
        self == Self::Hexagon
            && match ir.kind(op) {
                kind if kind == cfg::Load::kind() => bits(ir.results(op)[0]) > 1,
                kind if kind == cfg::Store::kind() => bits(ir.operands(op)[0]) > 0,
                kind => is_simple.contains(&kind) && (2..=32).contains(&bits(ir.results(op)[0])),
            }
    }

    /// The op of `guard`, if the two are one instruction.
    pub fn predicated_op(self, ir: &Ir, guard: psi::Guard) -> Option<Op> {
        let op = guard.guarded(ir)?;
        let is_alone = ir.next_op(op).is_some_and(|next| ir.is::<psi::Yield>(next));
        (is_alone && guard.yielded(ir) == ir.results(op) && self.can_predicate(ir, op))
            .then_some(op)
    }

    /// Whether `op` needs harmless operands to run unguarded. Hexagon's arithmetic cannot trap, but its library
    /// sets `errno`.
    pub(super) fn needs_mask(self, ir: &Ir, op: Op) -> bool {
        let is_call = ir.implements::<dyn LibmFunction>(op) || ir.is::<arith::RemF>(op);
        ir.may_raise(op) && (self == Self::X86 || is_call)
    }

    /// Whether it picks one of two such values without a branch.
    pub(super) fn can_merge(self, ty: Type) -> bool {
        ty.width().is_some() || ty.is_index() || ty == cfg::Ptr::ty()
    }

    /// The cycles that `op` adds to a block in which three instructions issue at once.
    pub(super) fn cycles(self, ir: &Ir, op: Op) -> f64 {
        let is_among = |kinds: &[OpKind]| kinds.contains(&ir.kind(op));
        let instructions = match ir.results(op).first() {
            Some(&result) if ir.constant(result).is_some() => 0,
            _ if is_among(&ops![arith::DivF, arith::RemF])
                || ir.implements::<dyn LibmFunction>(op) =>
            {
                60
            }
            _ if is_among(&ops![
                arith::DivSI,
                arith::DivUI,
                arith::RemSI,
                arith::RemUI
            ]) =>
            {
                12
            }
            Some(&result)
                if ir.is::<arith::MulF>(op)
                    && ir.ty(result) == Type::f64()
                    && self == Self::Hexagon =>
            {
                12
            }
            Some(&result) => ir
                .ty(result)
                .as_vector()
                .map_or(1, |vector| vector.lanes().div_ceil(4)),
            None => 1,
        };
        instructions as f64 / 3.0
    }

    /// The cycles that it takes to give `op` harmless operands, at most.
    pub(super) fn masking_cycles(self, ir: &Ir, op: Op) -> f64 {
        if !self.needs_mask(ir, op) {
            return 0.0;
        }
        let is_computed = |&&operand: &&Value| ir.constant(operand).is_none();
        ir.operands(op).iter().filter(is_computed).count() as f64 / 3.0
    }

    /// The cycles that a branch takes on average, if it goes one way with this probability.
    pub(super) fn branch_cycles(self, probability: f64) -> f64 {
        let (always, when_mispredicted) = match self {
            Self::X86 => (0.5, 6.0),
            Self::Hexagon => (1.5, 6.0),
        };
        always + when_mispredicted * probability.min(1.0 - probability)
    }
}
