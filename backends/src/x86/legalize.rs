//! What x86-64 has instructions for, as the legaliser asks.

use terrace_dialects::{arith, cfg, math, vector};
use terrace_ir::prelude::*;

use super::Cpu;
use super::form::Form;
use super::select::is_native;
use crate::legalize::{self, Target};

/// Rewrites the ops and vectors that a processor lacks in terms of those that it has.
///
/// Long vectors are split and the rest computed lane by lane. Switches become tables and trees of compares, divisions
/// by constants become multiplications, and a product and sum that both allow `contract` are fused.
#[pass("x86-legalize", on = function)]
pub(super) struct Legalize {
    /// The processor.
    cpu: Cpu,
}

impl Pass for Legalize {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        legalize::legalize(ir, &self.cpu)
    }
}

impl Target for Cpu {
    fn holds(&self, element: Type, lanes: usize) -> bool {
        u32::try_from(lanes).is_ok_and(|lanes| {
            Form::of(element).is_some_and(|lane| Form { lanes, ..lane }.fits(*self))
        })
    }

    fn masks(&self, element: Type, lanes: usize) -> bool {
        // In part of a register, the lanes above the mask would be on or off by chance.
        let fills_register = |lane: Form| lane.bits >= 32 && lane.bits as usize * lanes >= 128;
        self.has(crate::x86::Feature::Avx2)
            && self.holds(element, lanes)
            && Form::of(element).is_some_and(fills_register)
    }

    fn is_native(&self, ir: &Ir, op: Op) -> bool {
        is_native(ir, op, *self)
    }

    fn needs_expanded(&self, ir: &Ir, op: Op) -> bool {
        let is_among = |kinds: &[OpKind]| kinds.contains(&ir.kind(op));
        let has_width = |values: &[Value], bits| ir.ty(values[0]).scalar().width() == Some(bits);
        let on_vectors = || ir.ty(ir.results(op)[0]).as_vector().is_some();
        let is_masked = || ir.ty(ir.operands(op)[0]).as_vector().is_some();
        is_among(&ops![vector::Reduce]) && !legalize::is_mask_test(ir, op)
            || is_among(&ops![arith::Select]) && has_width(ir.results(op), 1) && is_masked()
            || is_among(&ops![math::CountOnes]) && !self.has(crate::x86::Feature::Popcnt)
            || is_among(&ops![arith::UIToFP]) && has_width(ir.operands(op), 64)
            || is_among(&ops![arith::FPToUI]) && has_width(ir.results(op), 64)
            || is_among(&ops![arith::ExtUI]) && has_width(ir.operands(op), 1) && on_vectors()
            || is_among(&ops![
                arith::MinSI,
                arith::MaxSI,
                arith::MinUI,
                arith::MaxUI
            ]) && on_vectors()
                && !is_native(ir, op, *self)
            || ir
                .cast::<cfg::Switch>(op)
                .is_some_and(|switch| !legalize::is_table(ir, switch))
    }

    fn has_fused_multiply_add(&self) -> bool {
        self.has(crate::x86::Feature::Fma)
    }
}
