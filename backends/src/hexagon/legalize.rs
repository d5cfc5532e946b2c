//! What Hexagon has instructions for, as the legaliser asks.

use terrace_ir::prelude::*;

use crate::machine::{self, Legality};

/// Rewrites the ops that Hexagon lacks in terms of those that it has.
///
/// Vectors are computed lane by lane. Switches become trees of compares, and divisions by constants multiplications.
#[pass("hexagon-legalize", on = function)]
pub(super) struct Legalize {}

impl Pass for Legalize {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        super::check_index_width(ir)?;
        machine::legalize(ir, &ScalarOnly)
    }
}

/// Without HVX, Hexagon is what the legaliser assumes by default.
pub(super) struct ScalarOnly;

impl Legality for ScalarOnly {}
