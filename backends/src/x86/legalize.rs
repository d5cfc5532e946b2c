//! What x86-64 has instructions for, as the legaliser asks.

use terrace_dialects::{arith, cfg, math, vector};
use terrace_ir::prelude::*;

use super::machine_type::MachineType;
use super::select::{has_indexed_instruction, has_instruction, is_native};
use super::{Cpu, Feature};
use crate::machine::{self, Legality};

/// Rewrites the ops and vectors that a processor lacks in terms of those that it has.
///
/// Long vectors are split and the rest computed lane by lane. Switches become tables and trees of compares, divisions
/// by constants become multiplications, and a product and sum that both allow `contract` are fused. Sums of narrow
/// lanes and of their products become dot products.
#[pass("x86-legalize", on = function)]
pub(super) struct Legalize {
    /// The processor.
    cpu: Cpu,
}

impl Pass for Legalize {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        machine::form_dot_products(ir, &self.cpu, context)?;
        if passes_vectors_wider_than(ir, self.cpu.vector_bits()) {
            return machine::legalize(ir, &self.cpu.at_full_width());
        }
        machine::legalize(ir, &self.cpu)
    }
}

/// Whether such a vector crosses the function's entry, a call or a return.
fn passes_vectors_wider_than(ir: &Ir, bits: u32) -> bool {
    let is_wider =
        |&value: &Value| MachineType::of(ir.ty(value)).is_some_and(|ty| ty.bits * ty.lanes > bits);
    let passes = |op: Op| {
        machine::is_boundary(ir, op) && ir.operands(op).iter().chain(ir.results(op)).any(is_wider)
    };
    let receives = |entry: Block| ir.args(entry).iter().any(is_wider);
    ir.body().is_some_and(receives) || ir.descendants(ir.root()).any(passes)
}

impl Legality for Cpu {
    fn holds(&self, element: Type, lanes: usize) -> bool {
        match (MachineType::of(element), u32::try_from(lanes)) {
            (Some(lane), Ok(lanes)) => MachineType { lanes, ..lane }.fits(*self),
            _ => false,
        }
    }

    fn has_masked_access(&self, element: Type, lanes: usize) -> bool {
        let bits = MachineType::of(element).map_or(0, |lane| lane.bits as usize);
        // In part of a register, the lanes above the mask would be on or off by chance.
        let has_vmaskmov = self.has(Feature::Avx2) && bits >= 32 && bits * lanes >= 128;
        self.holds(element, lanes) && (has_vmaskmov || self.has(Feature::Avx512))
    }

    fn has_mask_registers(&self) -> bool {
        self.has(Feature::Avx512)
    }

    fn has_mask_test(&self, element: Type, lanes: usize) -> bool {
        self.holds(element, lanes)
    }

    fn has_indexed_access(&self, ir: &Ir, op: Op, lanes: usize) -> bool {
        let mask = *ir.operands(op).last().expect("it has a mask");
        // Lane by lane, a mask doubles the work.
        let pays = self.has(Feature::FastGather) || !machine::is_all_on(ir, mask);
        pays && has_indexed_instruction(ir, op, lanes, *self)
    }

    fn is_native(&self, ir: &Ir, op: Op) -> bool {
        is_native(ir, op, *self)
    }

    fn has_instruction(&self, kind: OpKind, ty: Type) -> bool {
        MachineType::of(ty).is_some_and(|ty| has_instruction(kind, ty, *self))
    }

    fn needs_expansion(&self, ir: &Ir, op: Op) -> bool {
        use arith::*;
        let is = |kinds: &[OpKind]| kinds.contains(&ir.kind(op));
        let Some(&first_operand) = ir.operands(op).first() else {
            return false;
        };
        let from = ir.ty(first_operand);
        let result_bits = || ir.ty(ir.results(op)[0]).scalar().width();
        let is_on_vectors = from.as_vector().is_some();
        if let Some(switch) = ir.cast::<cfg::Switch>(op) {
            !machine::is_jump_table(ir, switch)
        } else if is(&ops![vector::Reduce]) {
            !machine::is_mask_test(ir, op)
        } else if is(&ops![Select]) {
            is_on_vectors && result_bits() == Some(1)
        } else if is(&ops![math::CountOnes]) {
            !(self.has(Feature::Popcnt) || is_on_vectors && is_native(ir, op, *self))
        } else if is(&ops![UIToFP, FPToUI, ExtUI]) && self.has(Feature::Avx512) {
            false
        } else if is_on_vectors && expands_in_lanes(ir, op, *self) {
            !is_native(ir, op, *self)
        } else if is(&ops![UIToFP]) {
            from.scalar().width() == Some(64)
        } else if is(&ops![FPToUI]) {
            result_bits() == Some(64)
        } else if is(&ops![ExtUI]) {
            is_on_vectors && from.scalar().width() == Some(1)
        } else {
            is_on_vectors && is(&ops![MinSI, MaxSI, MinUI, MaxUI]) && !is_native(ir, op, *self)
        }
    }

    fn has_any_shuffle(&self) -> bool {
        self.has(Feature::Avx512)
    }

    fn has_fused_multiply_add(&self) -> bool {
        self.has(Feature::Fma)
    }

    fn has_jump_tables(&self) -> bool {
        true
    }
}

/// Whether `op` is faster as other ops on vectors than lane by lane, where it has no instruction.
fn expands_in_lanes(ir: &Ir, op: Op, cpu: Cpu) -> bool {
    use arith::*;
    let is = |kinds: &[OpKind]| kinds.contains(&ir.kind(op));
    let mut lanes = ir.operands(op).iter().chain(ir.results(op));
    let integer = lanes.find(|&&value| ir.ty(value).scalar().is_int());
    let Some(bits @ (8 | 16 | 32 | 64)) = integer.and_then(|&it| ir.ty(it).scalar().width()) else {
        return false;
    };
    if is(&ops![ShLI, ShRSI, ShRUI]) {
        bits <= 16
    } else if is(&ops![math::CountLeadingZeros, math::CountTrailingZeros]) {
        bits <= 32 && cpu.has(Feature::Ssse3)
    } else if is(&ops![FPToUI]) {
        bits == 32
    } else if is(&ops![MulSIExtended, MulUIExtended]) {
        bits <= 32
    } else {
        is(&ops![math::AbsI])
    }
}
