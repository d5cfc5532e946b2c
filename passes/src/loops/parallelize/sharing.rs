//! Which loops threads can share, and how.

use terrace_dialects::affine::{AppliedMap, For};
use terrace_ir::prelude::*;

use super::private::private_cells;
use super::size;
use crate::loops::analysis::{Dependences, Reference};
use crate::loops::steps;

/// How the iterations of a loop may overlap.
#[derive(Clone, Copy)]
pub(super) enum Sharing {
    Freely,
    /// Each thread runs all of them, with its own part of this loop within it.
    InColumns(For),
    /// Each may run an iteration of this loop within it once those before have got that far.
    InTurn(For),
}

pub(super) struct Chooser<'a> {
    pub(super) min_iterations: u32,
    /// The loops that are parallel by the program's word.
    pub(super) declared: &'a [For],
    /// Whether threads will have their own [`private_cells`].
    pub(super) has_private_cells: bool,
}

impl Chooser<'_> {
    /// For each of `starts`, which are in the order of the text, the outermost loop around it that can be shared.
    pub(super) fn choose(&self, ir: &mut Ir, starts: &[For]) -> Vec<(For, Sharing)> {
        let (mut chosen, mut tried): (Vec<(For, Sharing)>, SideTable<Op, bool>) =
            Default::default();
        for &start in starts {
            let itself = self.declared.contains(&start).then_some(start);
            let around: Vec<For> = itself
                .into_iter()
                .chain(ir.ancestors(start).filter_map(|outer| ir.cast(outer)))
                .collect();
            for op in around.into_iter().rev() {
                if chosen
                    .last()
                    .is_some_and(|&(outer, _)| ir.is_within(start, outer))
                {
                    break;
                }
                if tried[op.into()]
                    || !op.inits(ir).is_empty()
                    || !size::may_be_large(ir, op, self.min_iterations)
                {
                    continue;
                }
                tried[op.into()] = true;
                if self.declared.contains(&op) {
                    chosen.push((op, Sharing::Freely));
                } else if let Ok(dependences) = Dependences::of_outer_loops(ir, op, 1) {
                    let parts =
                        keeping_columns(ir, op, chosen.last()).map(|sharing| vec![(op, sharing)]);
                    chosen.extend(parts.unwrap_or_else(|| self.share(ir, op, &dependences)));
                }
            }
        }
        chosen
    }

    /// What can be shared of `op`, which this may split.
    fn share(&self, ir: &mut Ir, op: For, dependences: &Dependences) -> Vec<(For, Sharing)> {
        let private = if self.has_private_cells {
            private_cells(ir, op)
        } else {
            Vec::new()
        };
        let mut carried =
            carried(dependences).filter(|[source, _]| !private.contains(&source.buffer));
        let Some(ends) = carried.next() else {
            return vec![(op, Sharing::Freely)];
        };
        if let Some(sharing) = with_inner_loop(ir, op) {
            return vec![(op, sharing)];
        }
        let point = meeting_point(ir, op, ends).filter(|point| is_parallel_beside(ir, op, point));
        point
            .into_iter()
            .flat_map(|point| steps::split_at(ir, op, &point))
            .map(|part| (part, Sharing::Freely))
            .collect()
    }
}

/// Columns for `op` too, if the nest `before` has them and both are in one loop. The data then stay in each thread's cache.
fn keeping_columns(ir: &Ir, op: For, before: Option<&(For, Sharing)>) -> Option<Sharing> {
    let has_columns = |sharing: &Sharing| matches!(sharing, Sharing::InColumns(_));
    let around = ir.parent_op(op).filter(|&outer| ir.is::<For>(outer))?;
    before.filter(|(nest, sharing)| has_columns(sharing) && ir.parent_op(*nest) == Some(around))?;
    with_inner_loop(ir, op).filter(has_columns)
}

/// The two ends of each dependence between different iterations of the outermost loop.
fn carried(dependences: &Dependences) -> impl Iterator<Item = [&Reference; 2]> {
    let edges = dependences
        .edges
        .iter()
        .filter(|edge| edge.directions[0].is_ne());
    edges.map(|edge| [edge.source, edge.sink].map(|end| &dependences.references[end]))
}

pub(super) fn is_parallel(ir: &Ir, op: For) -> bool {
    op.inits(ir).is_empty()
        && Dependences::of_outer_loops(ir, op, 1).is_ok_and(|all| carried(&all).next().is_none())
}

/// A way to share `op` together with the loop that ends its body.
fn with_inner_loop(ir: &Ir, op: For) -> Option<Sharing> {
    let inner = ir
        .cast::<For>(ir.prev_op(op.terminator(ir))?)
        .filter(|inner| inner.inits(ir).is_empty())?;
    let only_reads = |op: Op| {
        ir.regions(op).is_empty()
            && Reference::of(ir, op).is_none_or(|reference| !reference.is_store)
    };
    if !ir
        .ops(op.block(ir))
        .take_while(|&before| before != inner.into())
        .all(only_reads)
    {
        return None;
    }
    let dependences = Dependences::of_outer_loops(ir, op, 2).ok()?;
    let edges = &dependences.edges;
    if edges.iter().any(|edge| edge.directions.len() < 2) {
        return None;
    }
    let mut inputs = inner.lower_inputs(ir).iter().chain(inner.upper_inputs(ir));
    let has_columns =
        !inputs.any(|&input| ir.is_defined_in(input, op)) && size::may_have_columns(ir, inner);
    if has_columns && edges.iter().all(|edge| edge.directions[1].is_eq()) {
        return Some(Sharing::InColumns(inner));
    }
    let are_tiles = op.step(ir) > 1 && inner.step(ir) > 1 && ir.prev_op(inner).is_none();
    let is_inner_parallel = edges.iter().all(|edge| !edge.is_only_across(1));
    (are_tiles && !is_inner_parallel && dependences.is_permutable())
        .then_some(Sharing::InTurn(inner))
}

/// The iteration of `op` in which a subscript that moves with it equals one that does not, as in `a[i, j]` and `a[k, j]`.
fn meeting_point(ir: &Ir, op: For, [first, second]: [&Reference; 2]) -> Option<AppliedMap> {
    let all = AppliedMap::concat([
        &AppliedMap::identity(&[op.counter(ir)]),
        &first.subscripts,
        &second.subscripts,
    ]);
    let (&counter, subscripts) = all.map.results().split_first()?;
    let (firsts, seconds) = subscripts.split_at(first.subscripts.map.results().len());
    let points = firsts
        .iter()
        .zip(seconds)
        .flat_map(|(&a, &b)| [counter + a - b, counter + b - a]);
    let mut points = points.map(|point| all.with_results(vec![point]).composed(ir));
    points.find(|point| {
        op.step(ir) == 1
            && !point
                .operands
                .iter()
                .any(|&operand| ir.is_defined_in(operand, op))
    })
}

/// Whether the iterations of `op` below `point` are parallel, and those above it too.
fn is_parallel_beside(ir: &mut Ir, op: For, point: &AppliedMap) -> bool {
    let (lower, upper, next) = (op.lower(ir), op.upper(ir), point.shifted(1));
    op.set_upper(ir, &AppliedMap::concat([&upper, point]));
    let below = is_parallel(ir, op);
    op.set_upper(ir, &upper);
    op.set_lower(ir, &AppliedMap::concat([&lower, &next]));
    let both = below && is_parallel(ir, op);
    op.set_lower(ir, &lower);
    both
}
