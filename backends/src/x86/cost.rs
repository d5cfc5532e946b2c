//! What ops cost on x86 processors, where that is not typical.

use terrace_ir::prelude::*;
use terrace_ir::target::{Cost, CostClass};

use super::{Cpu, Feature};

/// The cycles for each lane of a gather that is done by loads and inserts, and by the instruction.
const GATHERED_LANE: f64 = 0.8;
const QUICKLY_GATHERED_LANE: f64 = 0.6;
/// The cycles for each lane of a scatter, which is bound by its stores.
const SCATTERED_LANE: f64 = 1.0;
/// The cycles for each lane of a masked store that is done lane by lane, or in microcode.
const MASKED_LANE: f64 = 1.5;

pub(super) fn of(cpu: Cpu, class: CostClass, ty: Type) -> Cost {
    let typical = Cost::typical(class, ty);
    let lanes = ty.lanes() as f64;
    let lane_bits = ty.scalar().width().unwrap_or(64);
    let bits = lane_bits.saturating_mul(ty.lanes() as u32);
    let registers = f64::from(bits.div_ceil(cpu.vector_bits()));
    let every = |cycles| Cost::new(typical.latency, cycles);
    match class {
        // Fewer units run `cmov` than run `add`.
        CostClass::Select if !ty.scalar().is_float() => Cost::new(1.0, 0.5),
        // These take several instructions.
        CostClass::Multiply if ty.lanes() > 1 && matches!(lane_bits, 8 | 64) => {
            every(2.0 * registers)
        }
        CostClass::DivideByConstant if ty.lanes() > 1 && lane_bits == 16 => every(1.2 * registers),
        CostClass::DivideByConstant if ty.lanes() > 1 && lane_bits <= 32 => every(3.0 * registers),
        // Most dividers take a wide register in parts.
        CostClass::FloatDivide => match (bits.min(cpu.vector_bits()), lane_bits) {
            (512, 64) => Cost::new(22.0, 16.0),
            (512, _) => Cost::new(18.0, 11.0),
            (256, 64) => every(8.0),
            _ => typical,
        },
        CostClass::Gather if cpu.has(Feature::FastGather) && lane_bits >= 32 => {
            every(lanes * QUICKLY_GATHERED_LANE)
        }
        CostClass::Gather => every(lanes * GATHERED_LANE),
        CostClass::Scatter => every(lanes * SCATTERED_LANE),
        CostClass::MaskedStore if cpu.has(Feature::Avx512) => every(registers),
        CostClass::MaskedStore if has_quick_vmaskmov(cpu) && lane_bits >= 32 => {
            every(registers * typical.reciprocal_throughput)
        }
        CostClass::MaskedStore => every(lanes * MASKED_LANE),
        _ => typical,
    }
}

fn has_quick_vmaskmov(cpu: Cpu) -> bool {
    cpu.has(Feature::Avx2) && !cpu.has(Feature::SlowMaskedStore)
}
