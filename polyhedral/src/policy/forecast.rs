//! What [the vectoriser](super::vectorize) would make of some loops, by its own estimates and
//! without building any vector code.

use rustc_hash::FxHashMap;
use terrace_dialects::affine::For;
use terrace_ir::pass::{PassManager, Pipeline, Report};
use terrace_ir::prelude::*;

use super::innermost::{best_width, normalize_steps, promote_scalars, split_for_lanes};
use super::{conditions, jam, register_tile, straight_line, wavefront};
use crate::cost::{CostModel, NestProfile, Pace};
use crate::loops::{Reordering, remove_stack_temporaries};
use crate::nest::{Dependences, innermost_loops};

/// What the standard pipelines do between the scheduler and the vectoriser.
const CLEAN_UP: &str =
    "affine-unroll-short,canonicalize,cse,forward-loads,loop-invariant-code-motion,affine-narrow";

/// Profiles `function`, which is a copy that nothing else needs.
pub(super) fn forecast(mut function: Ir, model: &CostModel) -> Result<NestProfile> {
    let ir = &mut function;
    let clean_up = Pipeline::parse(ir.context(), CLEAN_UP)?;
    let mut manager = PassManager::default();
    manager.verify_each = false;
    manager.run(&clean_up, ir, &mut Report::default())?;
    remove_stack_temporaries(ir)?;
    normalize_steps(ir);
    register_tile::prepare_sums(ir, model)?;
    conditions::move_out_of_loops(ir)?;
    conditions::make_nests_perfect(ir)?;

    let mut paces = FxHashMap::default();
    let mut others = Vec::new();
    for op in innermost_loops(ir, ir.root()) {
        if let Some(packed) = straight_line::paces(ir, op, model)? {
            paces.extend(packed);
            continue;
        }
        let pace = wavefront::pace(ir, op, model)?.or_else(|| register_tile::pace(ir, op, model));
        if let Some(pace) = pace {
            paces.insert(op, pace);
            continue;
        }
        if let Ok(dependences) = Dependences::of(ir, op)
            && let Ok(reordering) = Reordering::check(ir, &dependences)
        {
            reordering.apply(ir);
        }
        others.push(promote_scalars(ir, op)?);
    }
    remove_stack_temporaries(ir)?;
    for op in others {
        if !paces.contains_key(&op)
            && let Some(outer) = ir.ancestors(op).find_map(|outer| ir.cast::<For>(outer))
        {
            paces.extend(jam::paces(ir, outer, model));
        }
        if !paces.contains_key(&op) {
            paces.extend(paces_alone(ir, op, model));
        }
    }
    Ok(NestProfile::new(function, &paces, model))
}

/// The pace of `op` without help from the loops around it, or those of its parts if it is split.
fn paces_alone(ir: &mut Ir, op: For, model: &CostModel) -> Vec<(For, Pace)> {
    let mut parts = vec![op];
    if let Ok(dependences) = Dependences::of(ir, op)
        && let Some(split) = split_for_lanes(ir, op, &dependences, model)
    {
        let halves = split.isolate(ir);
        parts = vec![halves.below, halves.above];
    }
    let mut paces = Vec::new();
    for part in parts {
        if let Ok(dependences) = Dependences::of(ir, part) {
            let pace = Pace {
                cycles: best_width(ir, part, &dependences, model).cycles,
                tile: Vec::new(),
            };
            paces.push((part, pace));
        }
    }
    paces
}
