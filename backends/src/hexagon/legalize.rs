//! What Hexagon has instructions for, as the legaliser asks.

use terrace_dialects::{arith, math, vector};
use terrace_ir::prelude::*;

use crate::legalize::{self, Target};

/// Rewrites the ops that Hexagon lacks in terms of those that it has.
///
/// Vectors are computed lane by lane. Switches become trees of compares, and divisions by constants multiplications.
#[pass("hexagon-legalize", on = function)]
pub(super) struct Legalize {}

impl Pass for Legalize {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        super::check_index_width(ir)?;
        legalize::legalize(ir, &Hexagon)
    }
}

pub(super) struct Hexagon;

impl Target for Hexagon {
    fn holds(&self, _: Type, _: usize) -> bool {
        false
    }

    fn is_native(&self, _: &Ir, _: Op) -> bool {
        false
    }

    fn lacks(&self, ir: &Ir, op: Op) -> bool {
        let is_among = |kinds: &[OpKind]| kinds.contains(&ir.kind(op));
        is_among(&ops![arith::MinimumF, arith::MaximumF, arith::MinNumF, arith::MaxNumF, arith::AddUIExtended])
            || is_among(&ops![math::IsNaN, math::IsInf, math::IsFinite, math::IsNormal])
            || is_among(&ops![math::Rsqrt, math::FPowI, math::IPowI, vector::Fma, vector::Reduce, vector::Step])
            || ir.is::<vector::Extract>(op) && ir.operands(op).len() > 1
            || ir.is::<vector::Insert>(op) && ir.operands(op).len() > 2
    }

    fn has_fused_multiply_add(&self) -> bool {
        false
    }

    fn has_jump_tables(&self) -> bool {
        false
    }
}
