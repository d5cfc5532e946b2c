//! What Hexagon has instructions for, as the legaliser asks.

use terrace_dialects::vector;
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

    fn needs_expanded(&self, ir: &Ir, op: Op) -> bool {
        ir.is::<vector::Reduce>(op)
    }

    fn has_fused_multiply_add(&self) -> bool {
        false
    }

    fn has_jump_tables(&self) -> bool {
        false
    }
}
