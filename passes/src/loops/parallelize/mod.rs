//! Finding the loops that threads can share.

mod mark;
mod outline;
mod wavefront;

use terrace_dialects::affine::{AppliedMap, Apply, For, Max, Min};
use terrace_dialects::arith::{self, CmpI, IntPredicate, MaxSI, MinSI, MulI};
use terrace_dialects::func::Func;
use terrace_ir::prelude::*;

pub use self::mark::MarkParallel;
use super::analysis::{Dependences, innermost_loops};
use super::vectorize::most_trips;

/// What a loop is taken to have when its bounds change within the nest.
const ASSUMED_TRIPS: i64 = 100;

/// Shares the outermost parallel loop of each affine nest among threads, through `cfg.fork`.
///
/// Two loops over tiles of which neither is parallel run as wavefronts, if their dependences allow that. The loop moves into
/// a function of its own, so run this before `affine-vectorize`, whose buffers each thread then has to itself.
#[pass("affine-parallelize", on = module)]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parallelize {
    /// A nest runs on one thread whenever it has fewer innermost iterations than this.
    #[default(100_000)]
    pub min_iterations: u32,
}

/// How the iterations of a loop may overlap.
#[derive(Clone, Copy)]
enum Sharing {
    Freely,
    /// In diagonals over it and this loop within it.
    AsWavefronts(For),
}

impl Pass for Parallelize {
    fn run(&self, module: &mut Ir, context: &mut PassContext) -> Result {
        let is_function = |&op: &Op| module.is::<Func>(op);
        for member in
            module.body().into_iter().flat_map(|body| module.ops(body)).filter(is_function).collect::<Vec<_>>()
        {
            let base = format!("{}.threads", module.symbol_name(member).map_or("", Name::as_str));
            let Some(function) = module.nested_mut(member) else { continue };
            super::steps::remove_unread_buffers(function)?;
            let candidates = super::separate_buffers(function, context);
            for (op, sharing) in self.choose(function, &candidates) {
                let name = module.unused_symbol(&base);
                let Some(function) = module.nested_mut(member) else { continue };
                let is_worthwhile = self.build_size_test(&mut Builder::before(function, op), op);
                let how =
                    if matches!(sharing, Sharing::Freely) { "runs in parallel" } else { "runs in parallel wavefronts" };
                context.remark(function.location(op), how);
                context.count("loops shared among threads", 1);
                if let Sharing::AsWavefronts(inner) = sharing {
                    wavefront::skew(function, op, inner);
                }
                let outlined = outline::fork(function, op, name, is_worthwhile)?;
                Builder::before(module, member).insert_nested(outlined);
            }
        }
        Ok(())
    }
}

/// The only op in the body of `outer`, if that is a loop.
fn only_child(ir: &Ir, outer: For) -> Option<For> {
    ir.cast(ir.first_op(outer.block(ir)).filter(|&first| ir.next_op(first) == Some(outer.terminator(ir).into()))?)
}

fn sharing(ir: &Ir, op: For) -> Option<Sharing> {
    let tiles = only_child(ir, op).filter(|inner| op.step(ir) > 1 && inner.step(ir) > 1 && inner.inits(ir).is_empty());
    let dependences = Dependences::of_outer_loops(ir, op, 1 + usize::from(tiles.is_some())).ok()?;
    let is_parallel = |level: usize| dependences.edges.iter().all(|edge| edge.directions[level].is_eq());
    let is_inner_parallel = || dependences.edges.iter().all(|edge| !edge.is_only_across(1));
    match tiles {
        _ if !op.inits(ir).is_empty() => None,
        _ if is_parallel(0) => Some(Sharing::Freely),
        Some(inner) if !is_inner_parallel() && dependences.is_permutable() => Some(Sharing::AsWavefronts(inner)),
        _ => None,
    }
}

impl Parallelize {
    /// For each of the innermost loops `leaves`, the outermost loop around it that can be shared.
    fn choose(&self, ir: &Ir, leaves: &[For]) -> Vec<(For, Sharing)> {
        let (mut chosen, mut refused): (Vec<(For, Sharing)>, Vec<For>) = Default::default();
        for &leaf in leaves {
            if chosen.last().is_some_and(|&(outer, _)| ir.is_within(leaf, outer)) {
                continue;
            }
            let around: Vec<For> = ir.ancestors(leaf).filter_map(|outer| ir.cast(outer)).collect();
            for op in around.into_iter().rev() {
                let is_open = !refused.contains(&op) && self.may_be_large(ir, op);
                if let Some(sharing) = is_open.then(|| sharing(ir, op)).flatten() {
                    chosen.push((op, sharing));
                    break;
                }
                refused.push(op);
            }
        }
        chosen
    }

    fn may_be_large(&self, ir: &Ir, op: For) -> bool {
        let trips: Vec<_> = deepest_chain(ir, op).into_iter().map(|level| most_trips(ir, level)).collect();
        let total = trips.iter().try_fold(1i64, |total, &trips| Some(total.saturating_mul(trips?)));
        trips[0].is_none_or(|trips| trips > 1) && total.is_none_or(|total| total >= self.min_iterations.into())
    }

    /// Builds the `i1` that says whether this run of `op` has enough iterations.
    fn build_size_test(&self, builder: &mut Builder<'_>, op: For) -> Value {
        let [zero, mut total, enough] = [0, 1, self.min_iterations.into()].map(|number| arith::index(builder, number));
        for level in deepest_chain(builder, op) {
            let (lower, upper, step) = (level.lower(builder), level.upper(builder), level.step(builder));
            let trips = if lower.operands.iter().chain(&upper.operands).any(|&value| builder.is_defined_in(value, op)) {
                let trips = most_trips(builder, level).unwrap_or((ASSUMED_TRIPS / step).max(2));
                arith::index(builder, trips)
            } else {
                let ends = AppliedMap::identity(&[Max::create(builder, &lower), Min::create(builder, &upper)]);
                let trips = Apply::create(
                    builder,
                    &ends.with_results(vec![(AffineExpr::dim(1) - AffineExpr::dim(0)).ceil_div(step)]),
                );
                MaxSI::build(builder, trips, zero)
            };
            // Capped, so that the product cannot overflow.
            let trips = MinSI::build(builder, trips, enough);
            let product = MulI::build(builder, total, trips);
            total = MinSI::build(builder, product, enough);
        }
        CmpI::build(builder, IntPredicate::Sge, total, enough)
    }
}

/// The loops from `op` down to the most deeply nested one within it.
fn deepest_chain(ir: &Ir, op: For) -> Vec<For> {
    let chain = |leaf: For| {
        let outer = ir.ancestors(leaf).take_while(|&outer| ir.is_within(outer, op)).filter_map(|outer| ir.cast(outer));
        let mut chain: Vec<For> = std::iter::once(leaf).chain(outer).collect();
        chain.reverse();
        chain
    };
    innermost_loops(ir, op).into_iter().map(chain).max_by_key(Vec::len).unwrap_or(vec![op])
}
