//! Contraction: fuses a product into a sum, where both have the flag `contract`.
//!
//! ```text
//! a * b + c   =>   fma(a, b, c)          c - a * b   =>   fma(-a, b, c)
//! ```

use terrace_dialects::arith::{AddF, FastMath, MulF, NegF, SubF, fastmath_of};
use terrace_dialects::math::Fma;
use terrace_ir::prelude::*;

/// `a * b + c`, `a * b - c` or `c - a * b` as one `math.fma`, if nothing else needs the product.
pub(super) fn fuse(builder: &mut Builder<'_>, op: Op) -> Option<Value> {
    let subtracts = builder.is::<SubF>(op);
    if !subtracts && !builder.is::<AddF>(op) || !may_contract(builder, op) {
        return None;
    }
    let (position, product) = [1, 0]
        .into_iter()
        .find_map(|position| Some((position, fusable_product(builder, op, position)?)))?;
    let mut factor = product.lhs(builder);
    let mut addend = builder.operands(op)[1 - position];
    if subtracts && position == 1 {
        factor = NegF::build(builder, factor);
    } else if subtracts {
        addend = NegF::build(builder, addend);
    }
    let other_factor = product.rhs(builder);
    let fused = Fma::build(builder, factor, other_factor, addend);
    // The product would count as a second user of its factors, and keep loads from being folded.
    builder.set_operand(op, position, fused);
    builder.erase_op(product).expect("the sum was its one user");
    Some(fused)
}

fn may_contract(ir: &Ir, op: Op) -> bool {
    fastmath_of(ir, op).contains(FastMath::CONTRACT)
}

fn fusable_product(ir: &Ir, sum: Op, position: usize) -> Option<MulF> {
    let value = ir.operands(sum)[position];
    let product = ir.defined_by::<MulF>(value)?;
    let is_beside = ir.parent_block(product) == ir.parent_block(sum);
    let is_private = ir.only_use(value).is_some();
    (is_beside && is_private && may_contract(ir, product.into())).then_some(product)
}
