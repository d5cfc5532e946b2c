//! The pass that takes each nest through register tiling, jamming and vectorisation.

use std::num::NonZeroU32;

use terrace_dialects::affine::For;
use terrace_ir::pass::OptionError;
use terrace_ir::prelude::*;
use terrace_ir::target::{Masking, TargetError};

use super::widths::{Alignment, MAX_UNALIGNED_BITS};
use super::{
    conditions, innermost, jam, overlap, register_tile, straight_line, transpose, wavefront,
};
use crate::cost::CostModel;
use crate::loops::remove_stack_temporaries;
use crate::nest::innermost_loops;

/// Gives affine loops vector lanes, and keeps the elements that they come back to in registers.
///
/// Iterations that do not fill a vector run under a mask, or in narrower loops. Where buffers may overlap, the nest
/// runs under a test of their addresses, with the original for the other case. A loop in which a
/// moving reference meets a fixed one is split there. Where lanes disagree on an `scf.if`, both
/// branches run under masks. Sums of floats get lanes only with the `reassoc` flag.
#[pass("affine-vectorize", on = function)]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Vectorize {
    /// The target whose vectors and costs count. Without one, there are 16 registers of 128 bits.
    pub target: Option<String>,
    /// Its processor, as `--cpu` names one.
    pub cpu: Option<String>,
    /// The width of a vector register in bits, in place of the target's; 0 for none.
    pub bits: Option<u32>,
    /// How many vector registers there are, in place of the target's number.
    pub registers: Option<u32>,
    /// Whether lanes of 32 and 64 bits are loaded and stored under a mask, in place of what the
    /// target says.
    pub masks: Option<bool>,
    /// The KiB of a core's first and second data cache, in place of the target's.
    pub caches: Vec<NonZeroU32>,
    /// Also works on the loops around each innermost one: reorders them, takes the lanes from
    /// any of them, unrolls and jams them, and packs what they reuse. Long loops get aligned
    /// stores.
    pub register_tile: bool,
}

impl Vectorize {
    fn cost_model(&self, context: &Context) -> Result<CostModel, TargetError> {
        let registry = context.registry();
        let target = registry.target_of_pass(self.target.as_deref(), self.cpu.as_deref())?;
        let mut model = CostModel::new(target);
        model.override_caches(&self.caches);
        let vectors = &mut model.vectors;
        vectors.bits = self.bits.unwrap_or(vectors.bits);
        vectors.registers = self.registers.unwrap_or(vectors.registers);
        vectors.masking = match (self.masks, vectors.masking) {
            (Some(false), _) => Masking::None,
            (Some(true), Masking::None) => Masking::VectorRegisters,
            (_, own) => own,
        };
        Ok(model)
    }
}

impl Pass for Vectorize {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let model = &self.cost_model(ir.context())?;
        remove_stack_temporaries(ir)?;
        innermost::normalize_steps(ir);
        if self.register_tile {
            register_tile::prepare_sums(ir, model)?;
        }
        conditions::move_out_of_loops(ir)?;
        if self.register_tile {
            conditions::make_nests_perfect(ir)?;
        }
        let mut loops = overlap::version_on_overlap(ir, context);
        let has_vectors = model.vectors.bits > 0;
        if has_vectors {
            loops = straight_line::pack_loops(ir, loops, model, context)?;
            loops = transpose::transpose_blocks(ir, loops, model, context)?;
        }
        let mut alignment = Alignment::Any;
        if self.register_tile {
            loops = wavefront::skew_nests(ir, loops, model, context)?;
            loops = tile_perfect_nests(ir, loops, model, context)?;
            loops = jam_other_nests(ir, loops, model, context)?;
            if model.vectors.bits > MAX_UNALIGNED_BITS {
                alignment = Alignment::Peeled;
            }
        }
        for op in loops {
            innermost::optimize(ir, op, model, alignment, context)?;
        }
        if has_vectors {
            transpose::load_rows(ir, model, context)?;
            straight_line::pack_remaining(ir, model, context)?;
        }
        Ok(())
    }

    fn check_options(&self, context: &Context) -> Result<(), OptionError> {
        if ![0, 2].contains(&self.caches.len()) {
            return Err("'caches' takes two sizes".into());
        }
        let bits = self.cost_model(context)?.vectors.bits;
        if bits != 0 && !(bits.is_power_of_two() && bits <= 2048) {
            return Err("'bits' has to be 0 or a power of two up to 2048".into());
        }
        Ok(())
    }
}

/// Register-tiles the nests around `loops` where that pays, and returns the innermost loops that
/// are left.
fn tile_perfect_nests(
    ir: &mut Ir,
    loops: Vec<For>,
    model: &CostModel,
    context: &mut PassContext,
) -> Result<Vec<For>> {
    let mut left = Vec::new();
    for op in loops {
        left.extend(register_tile::tile_around(ir, op, model, context)?);
    }
    Ok(left)
}

/// Jams the loops just around `loops` where that pays, and returns the innermost loops that are
/// left.
fn jam_other_nests(
    ir: &mut Ir,
    mut loops: Vec<For>,
    model: &CostModel,
    context: &mut PassContext,
) -> Result<Vec<For>> {
    // A local scalar then often leaves memory, which frees the loop around.
    for op in &mut loops {
        *op = innermost::promote_scalars(ir, *op)?;
    }
    remove_stack_temporaries(ir)?;

    let parent = |ir: &Ir, op: For| ir.ancestors(op).find_map(|outer| ir.cast::<For>(outer));
    let families: Vec<&[For]> = loops
        .chunk_by(|&first, &second| parent(ir, first) == parent(ir, second))
        .collect();
    let mut left = Vec::new();
    for siblings in families {
        if let Some(outer) = parent(ir, siblings[0])
            && innermost_loops(ir, outer) == siblings
            && let Some(scalar) = jam::jam(ir, outer, model, context)?
        {
            left.extend(scalar);
        } else {
            left.extend(siblings);
        }
    }
    Ok(left)
}
