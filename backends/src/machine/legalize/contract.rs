//! Fuses products into sums, where both allow it.

use terrace_dialects::arith::{AddF, FastMath, MulF, NegF, SubF, fastmath_of};
use terrace_dialects::math::Fma;
use terrace_ir::prelude::*;

/// `a * b + c`, `a * b - c` or `c - a * b` as one `math.fma`, if nothing else needs the product.
pub(super) fn fuse(builder: &mut Builder<'_>, op: Op) -> Option<Value> {
    let contracts = |op: Op| fastmath_of(builder, op).contains(FastMath::CONTRACT);
    let subtracts = builder.is::<SubF>(op);
    ((subtracts || builder.is::<AddF>(op)) && contracts(op)).then_some(())?;
    let (position, product) = [1, 0].into_iter().find_map(|position| {
        let value = builder.operands(op)[position];
        let product = builder
            .defined_by::<MulF>(value)
            .filter(|_| builder.only_use(value).is_some())?;
        let is_beside = builder.parent_block(product) == builder.parent_block(op);
        (is_beside && contracts(product.into())).then_some((position, product))
    })?;
    let (mut a, b, mut c) = (
        product.lhs(builder),
        product.rhs(builder),
        builder.operands(op)[1 - position],
    );
    if subtracts {
        let subtracted = if position == 1 { &mut a } else { &mut c };
        *subtracted = NegF::build(builder, *subtracted);
    }
    let fused = Fma::build(builder, a, b, c);
    // The product would otherwise count as a second user of its factors, and keep loads from being folded.
    builder.set_operand(op, position, fused);
    builder.erase_op(product).ok().map(|()| fused)
}
