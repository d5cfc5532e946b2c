//! The pass that takes each nest through register tiling, jamming and vectorisation.

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::analysis::{Dependences, innermost_loops};
use super::register_tile::Plan;
use super::{MIN_GAIN, Machine, cheapest, innermost, jam, steps};

/// The most loops that a register tile spans.
const MAX_TILE_DEPTH: usize = 3;

/// Gives affine loops vector lanes, and keeps the elements that they come back to in registers.
///
/// Iterations that do not fill a vector run in a scalar loop. Where buffers may overlap, the nest runs under a test of
/// their addresses, with the original for the other case. A loop in which a moving reference meets a fixed one is split
/// there. Where lanes disagree on an `scf.if`, both branches run under masks. Sums of floats get lanes only with the
/// `reassoc` flag.
#[pass("affine-vectorize", on = function)]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Vectorize {
    /// The width of a vector register in bits; 0 for none.
    #[default(128)]
    pub bits: u32,
    /// How many vector registers there are.
    #[default(16)]
    pub registers: u32,
    /// Whether the target loads and stores lanes of 32 and 64 bits under a mask.
    pub masks: bool,
    /// Also works on up to two loops around each innermost one: reorders them, takes the lanes from any of them, unrolls
    /// and jams them, and packs what they reuse. Long loops get aligned stores.
    pub register_tile: bool,
}

impl Pass for Vectorize {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        // With no register to spare, the allocator tends to spill accumulators within the loop.
        let registers = self.registers.saturating_sub(1) as usize;
        let aligns = self.register_tile && self.bits > 128;
        let machine = Machine {
            bits: self.bits,
            registers,
            has_masks: self.masks,
            aligns,
        };
        steps::remove_temporaries(ir)?;
        steps::unswitch(ir)?;
        if self.register_tile {
            steps::separate_quiet_runs(ir)?;
        }
        let mut loops = steps::separate_buffers(ir, context);
        if self.register_tile {
            loops = tile_perfect_nests(ir, loops, machine, context)?;
            loops = jam_other_nests(ir, loops, machine, context)?;
        }
        loops
            .into_iter()
            .try_for_each(|op| innermost::vectorize(ir, op, machine, context))
    }

    fn check_options(&self, _: &Context) -> Result<(), OptionError> {
        let is_valid = self.bits == 0 || self.bits.is_power_of_two() && self.bits <= 2048;
        is_valid
            .then_some(())
            .ok_or_else(|| "'bits' has to be 0 or a power of two up to 2048".into())
    }
}

/// Register-tiles the nests around `loops` where that pays, and returns the innermost loops that are left.
fn tile_perfect_nests(
    ir: &mut Ir,
    loops: Vec<For>,
    machine: Machine,
    context: &mut PassContext,
) -> Result<Vec<For>> {
    let mut left = Vec::new();
    for op in loops {
        let (mut next, mut depth_limit) = (Some(op), MAX_TILE_DEPTH);
        while let Some(op) = next {
            let Ok(dependences) = Dependences::of(ir, op, &[]) else {
                break;
            };
            if innermost::meeting_point(ir, op, &dependences, machine).is_some() {
                break;
            }
            let plans = (2..=depth_limit)
                .filter_map(|depth| Some((depth, Plan::best(ir, op, depth, machine)?)));
            let Some(((depth, plan), cycles)) = cheapest(plans, |(_, plan)| Some(plan.cycles))
            else {
                break;
            };
            if cycles * MIN_GAIN >= innermost::best_shape(ir, op, &dependences, machine).1 {
                break;
            }
            (next, depth_limit) = (plan.apply(ir, context)?, depth - 1);
        }
        left.extend(next);
    }
    Ok(left)
}

/// Jams the loops just around `loops` where that pays, and returns the innermost loops that are left.
fn jam_other_nests(
    ir: &mut Ir,
    loops: Vec<For>,
    machine: Machine,
    context: &mut PassContext,
) -> Result<Vec<For>> {
    let loops = loops
        .into_iter()
        .map(|op| innermost::hold_fixed_elements(ir, op))
        .collect::<Result<Vec<_>>>()?;
    steps::remove_temporaries(ir)?;
    let outer_of = |ir: &Ir, op: For| ir.ancestors(op).find_map(|outer| ir.cast::<For>(outer));
    let siblings: Vec<&[For]> = loops
        .chunk_by(|&first, &second| outer_of(ir, first) == outer_of(ir, second))
        .collect();
    let mut left = Vec::new();
    for siblings in siblings {
        let outer =
            outer_of(ir, siblings[0]).filter(|&outer| innermost_loops(ir, outer) == siblings);
        let jammed = outer
            .map(|outer| jam::jam(ir, outer, machine, context))
            .transpose()?
            .flatten();
        left.extend(jammed.unwrap_or_else(|| siblings.to_vec()));
    }
    Ok(left)
}
