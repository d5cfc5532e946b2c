//! What is done to one innermost loop by itself: splitting, scalar promotion, alignment and lanes.

use terrace_dialects::affine::{For, Max};
use terrace_dialects::arith::{AddF, SubF};
use terrace_ir::prelude::*;

use super::{Estimate, cheapest};
use crate::cost::{BodyProfile, CostModel};
use crate::loops::{IndexSetSplit, Interleaving, Lanes, ScalarPromotion, TileShape, Vectorization};
use crate::nest::{Dependences, Reference, Stride, most_trips};

/// The copies that a vector loop may have of its body.
const COPIES: [usize; 3] = [1, 2, 4];
/// Aligning a shorter loop costs more than it gains.
const MIN_ALIGNED_VECTORS: i64 = 32;

/// Whether a scalar loop runs before a long vector loop, so that its stores are aligned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Alignment {
    Any,
    Stores,
}

/// Splits, promotes and vectorises `op`, as far as that pays.
pub(super) fn optimize(
    ir: &mut Ir,
    op: For,
    model: &CostModel,
    alignment: Alignment,
    context: &mut PassContext,
) -> Result {
    let mut optimizer = Optimizer {
        model,
        alignment,
        context,
    };
    let Some(dependences) = optimizer.analyze(ir, op) else {
        return Ok(());
    };
    let Some(split) = split_for_lanes(ir, op, &dependences, model) else {
        return optimizer.promote_and_vectorize(ir, op, &dependences);
    };
    let halves = split.isolate(ir);
    for half in [halves.below, halves.above] {
        if let Some(dependences) = optimizer.analyze(ir, half) {
            optimizer.promote_and_vectorize(ir, half, &dependences)?;
        }
    }
    Ok(())
}

/// Promotes what `op` can keep in registers, and returns the loop that takes its place.
pub(super) fn promote_scalars(ir: &mut Ir, op: For) -> Result<For> {
    if let Ok(dependences) = Dependences::of(ir, op)
        && let Ok(promotion) = ScalarPromotion::check(ir, &dependences)
    {
        return promotion.apply(ir);
    }
    Ok(op)
}

/// The copies and lanes with which `op` runs fastest by itself.
pub(super) fn best_width(
    ir: &Ir,
    op: For,
    dependences: &Dependences,
    model: &CostModel,
) -> Estimate<Interleaving> {
    let profile = BodyProfile::new(ir, model, &[op], vec![most_trips(ir, op)], 0, dependences);
    let mut widths = vec![Interleaving {
        copies: 1,
        lanes: 1,
    }];
    if let Some(lanes) = profile.lanes()
        && Vectorization::check(ir, dependences, model.vectors.masking).is_ok()
    {
        widths.extend(COPIES.map(|copies| Interleaving { copies, lanes }));
    }
    let cycles = |width: &Interleaving| {
        profile.cycles(&TileShape {
            innermost: 0,
            copies: vec![width.copies],
            lanes: (width.lanes > 1).then_some(Lanes {
                level: 0,
                count: width.lanes,
            }),
            packed: Vec::new(),
        })
    };
    cheapest(widths, cycles).expect("the loop can stay as it is")
}

/// The split at the one iteration in which a moving reference meets a fixed one, as in
/// `a[j] += a[k]`, if only that keeps `op` from having lanes.
pub(super) fn split_for_lanes(
    ir: &Ir,
    op: For,
    dependences: &Dependences,
    model: &CostModel,
) -> Option<IndexSetSplit> {
    let counter = op.counter(ir);
    let mut common_point = None;
    for edge in dependences.against_lanes(0) {
        let source = &dependences.references()[edge.source];
        let sink = &dependences.references()[edge.sink];
        let point = match (
            source.stride_in(ir, op, counter),
            sink.stride_in(ir, op, counter),
        ) {
            (Stride::Unit, Stride::Zero) => source.meeting_point(ir, sink, op.into(), counter)?,
            (Stride::Zero, Stride::Unit) => sink.meeting_point(ir, source, op.into(), counter)?,
            _ => return None,
        };
        if *common_point.get_or_insert_with(|| point.clone()) != point {
            return None;
        }
    }
    let point = common_point?;
    Vectorization::check_body(ir, op, model.vectors.masking).ok()?;
    IndexSetSplit::check(ir, op, &point).ok()
}

struct Optimizer<'a> {
    model: &'a CostModel,
    alignment: Alignment,
    context: &'a mut PassContext,
}

impl Optimizer<'_> {
    fn explain(&mut self, ir: &Ir, op: For, why: impl std::fmt::Display) {
        self.context
            .remark(ir.location(op), format_args!("not vectorised: {why}"));
    }

    /// The dependences of `op`, or a remark on why they are not known.
    fn analyze(&mut self, ir: &Ir, op: For) -> Option<Dependences> {
        Dependences::of(ir, op)
            .inspect_err(|why| self.explain(ir, op, why))
            .ok()
    }

    fn promote_and_vectorize(&mut self, ir: &mut Ir, op: For, dependences: &Dependences) -> Result {
        let Ok(promotion) = ScalarPromotion::check(ir, dependences) else {
            return self.vectorize(ir, op, dependences);
        };
        let promoted = promotion.apply(ir)?;
        match self.analyze(ir, promoted) {
            Some(dependences) => self.vectorize(ir, promoted, &dependences),
            None => Ok(()),
        }
    }

    fn vectorize(&mut self, ir: &mut Ir, op: For, dependences: &Dependences) -> Result {
        let vectorization = match Vectorization::check(ir, dependences, self.model.vectors.masking)
        {
            Ok(legal) => legal,
            Err(refusal) => {
                self.explain(ir, op, refusal);
                unfuse_lone_sum(ir, op);
                return Ok(());
            }
        };
        let width @ Interleaving { copies, lanes } =
            best_width(ir, op, dependences, self.model).choice;
        if lanes == 1 {
            self.explain(ir, op, "it would be no faster");
            unfuse_lone_sum(ir, op);
            return Ok(());
        }
        let message = format_args!("vectorised with {lanes} lanes, {copies} at a time");
        self.context.remark(ir.location(op), message);
        self.context.count("loops vectorised", 1);

        if self.alignment == Alignment::Stores {
            align_stores(ir, op, dependences, lanes as i64);
        }
        let parts = vectorization.apply(ir, width)?;
        // What the copies leave over may still fill single vectors.
        if copies > 1 && parts.remainder.is_some() {
            vectorization.apply(ir, Interleaving { copies: 1, lanes })?;
        }
        Ok(())
    }
}

/// A loop that carries one sum waits for each addition, which takes longer when a multiplication is
/// fused into it.
fn unfuse_lone_sum(ir: &mut Ir, op: For) {
    if let &[received] = op.carried(ir)
        && let Some(sum) = ir.defining_op(op.terminator(ir).values(ir)[0])
        && (ir.is::<AddF>(sum) || ir.is::<SubF>(sum))
        && ir.operands(sum).contains(&received)
    {
        ir.set_attr(sum, "fastmath", None);
    }
}

/// Leaves to a scalar loop the iterations before the first store of `op` is a whole number of
/// vectors into its row. Most arrays start on a vector's boundary, and then no store crosses a
/// cache line.
fn align_stores(ir: &mut Ir, op: For, dependences: &Dependences, lanes: i64) {
    let counter = op.counter(ir);
    let is_vector_store =
        |found: &&Reference| found.is_store && found.stride_in(ir, op, counter) == Stride::Unit;
    let Some(store) = dependences.references().iter().find(is_vector_store) else {
        return;
    };
    let is_short = most_trips(ir, op).is_some_and(|trips| trips < MIN_ALIGNED_VECTORS * lanes);
    if is_short || !rows_start_aligned(ir, store.buffer, lanes) {
        return;
    }
    let mut start = op.lower(ir);
    if start.map.results().len() > 1 {
        start = AppliedMap::symbol(Max::create(&mut Builder::before(ir, op), &start));
    }
    let both = AppliedMap::concat([&start, &store.at(counter, &start).subscripts]);
    let &[first, .., column] = both.map.results() else {
        return;
    };
    let skipped = (-column % lanes).simplify();
    if skipped.as_constant() != Some(0)
        && let Ok(split) = IndexSetSplit::check(ir, op, &both.with_results(vec![first + skipped]))
    {
        split.apply(ir);
    }
}

/// Whether each row of `buffer` starts a whole number of vectors into its memory.
fn rows_start_aligned(ir: &Ir, buffer: Value, lanes: i64) -> bool {
    let Some(layout) = ir.ty(buffer).as_memref().and_then(MemRefType::strided) else {
        return false;
    };
    let mut distances = layout.strides.iter().rev().skip(1).chain([&layout.offset]);
    distances.all(|distance| distance.is_some_and(|distance| distance % lanes == 0))
}
