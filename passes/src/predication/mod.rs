//! If-conversion in SSA form, and the way back out of the `psi` dialect.
//!
//! A short branch costs more than it skips. `if-convert` replaces it by predicates, `psi-optimize`
//! simplifies those, and `psi-eliminate` leaves what the target has instructions for.

mod convert;
mod cost;
mod eliminate;
mod optimize;
mod shape;

pub use convert::IfConvert;
pub use eliminate::PsiEliminate;
pub use optimize::PsiOptimize;
use terrace_dialects::arith;
use terrace_dialects::psi::{Guard, Yield};
use terrace_ir::prelude::*;
use terrace_ir::target::Target;

pub(crate) fn register(registry: &mut Registry) {
    registry
        .add_pass::<IfConvert>()
        .add_pass::<PsiOptimize>()
        .add_pass::<PsiEliminate>();
}

/// The op of `guard`, if `target` has one instruction for the two.
pub fn predicated_op(target: &dyn Target, ir: &Ir, guard: Guard) -> Option<Op> {
    let op = guard.guarded(ir)?;
    let is_alone = ir.next_op(op).is_some_and(|next| ir.is::<Yield>(next));
    let is_instruction =
        is_alone && guard.yielded(ir) == ir.results(op) && target.can_predicate(ir, op);
    is_instruction.then_some(op)
}

fn can_run_unguarded(ir: &Ir, guard: Guard) -> bool {
    ir.descendants(guard)
        .all(|op| ir.is_speculatable(op) || ir.has_trait(op, Trait::Yields))
}

fn always(builder: &mut Builder<'_>) -> Value {
    arith::int(builder, 1, Type::i1())
}

fn not(builder: &mut Builder<'_>, predicate: Value) -> Value {
    let always = always(builder);
    arith::XOrI::build(builder, predicate, always)
}

/// `outer` and `inner`, of which `inner` may be poison where `outer` does not hold. `arith.andi`
/// would pass that on.
fn and(builder: &mut Builder<'_>, outer: Value, inner: Value) -> Value {
    let never = arith::int(builder, 0, Type::i1());
    arith::Select::build(builder, outer, inner, never)
}
