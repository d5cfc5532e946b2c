//! Vectorisation: neighbouring iterations of a loop become the lanes of vectors.
//!
//! ```text
//! for i in 0..n { a[i] += x }    =>    for i in 0..n - 3 step 4 { a[i..i + 4] += splat(x) }
//!                                      for i in n - n % 4..n { a[i] += x }
//! ```
//!
//! An innermost loop may have reductions and branches. An outer loop has to be parallel, and its
//! lanes then go through the inner loops together.

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;
use terrace_ir::target::Masking;

use super::interleave::{self, Interleaving, Parts};
use super::{Refusal, UnrollAndJam, require_unit_step, root_loop};
use crate::nest::{
    Accumulation, Dependences, has_maskable_control, has_only_numbers, is_innermost,
};

/// A loop that may have any number of lanes. That stays true of any part of its iterations.
#[derive(Clone, Copy, Debug)]
pub struct Vectorization {
    op: For,
}

impl Vectorization {
    /// Checks the root of `dependences`, for a target that loads and stores under such `masking`.
    pub fn check(ir: &Ir, dependences: &Dependences, masking: Masking) -> Result<Self, Refusal> {
        let op = root_loop(ir, dependences)?;
        let keeps_order = if is_innermost(ir, op) {
            Self::check_body(ir, op, masking)?;
            dependences.against_lanes(0).next().is_none()
        } else {
            UnrollAndJam::check(ir, dependences)?;
            require_numbers(ir, op)?;
            dependences.is_parallel()
        };
        if keeps_order {
            Ok(Self { op })
        } else {
            Err(Refusal::Dependence)
        }
    }

    /// Checks all that an innermost loop needs apart from its dependences.
    pub(crate) fn check_body(ir: &Ir, op: For, masking: Masking) -> Result<(), Refusal> {
        require_unit_step(ir, op)?;
        interleave::require_copyable(ir, op)?;
        if !has_maskable_control(ir, op, masking) {
            return Err(Refusal::Divergence);
        }
        require_numbers(ir, op)?;
        match Accumulation::all(ir, op) {
            Some(_) => Ok(()),
            None => Err(Refusal::CarriedValue),
        }
    }

    /// Builds the vector loop. `width` needs at least two lanes and one copy.
    pub fn apply(self, ir: &mut Ir, width: Interleaving) -> Result<Parts> {
        if width.lanes < 2 || width.copies == 0 {
            return Err(ir.error(self.op, "needs at least two lanes and one copy"));
        }
        interleave::interleave(ir, self.op, width)
    }
}

fn require_numbers(ir: &Ir, op: For) -> Result<(), Refusal> {
    if has_only_numbers(ir, op) {
        Ok(())
    } else {
        Err(Refusal::Type)
    }
}
