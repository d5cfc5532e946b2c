//! Straight-line code: a run of ops in one block, with the distances between the elements that it
//! loads and stores.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_dialects::affine::For;
use terrace_dialects::memref::alias::may_overlap;
use terrace_ir::prelude::*;

use super::pattern::has_dense_rows;
use super::reference::named_results;
use super::{Reference, is_lane_type, slope};

/// The most ops of a segment. Each pair of its accesses may cost work.
pub(crate) const MAX_SEGMENT_OPS: usize = 1280;
/// Rows of at most so many elements count as one with those that follow them in memory.
const MAX_MERGED_ROW: i64 = 64;
/// Offsets and strides beyond this are not looked into, so that sums of them cannot overflow.
const MAX_DISTANCE: u64 = 1 << 40;

/// A load or store of a segment.
pub(crate) struct Element {
    pub(crate) reference: Reference,
    /// Its place among the ops.
    pub(crate) position: usize,
    /// Elements with the same number lie at known distances.
    pub(crate) row: usize,
    pub(crate) offset: i64,
    /// The subscripts, with short trailing dimensions merged into one.
    pub(crate) merged: AppliedMap,
}

struct Row {
    /// The number of its buffer.
    buffer: usize,
    /// The subscripts but the last.
    outer: Vec<LinearExpr>,
    has_lanes: bool,
    stride: Option<i64>,
}

/// Ops that follow each other, and are pure or load or store one element.
#[derive(Default)]
pub(crate) struct Segment {
    ops: Vec<Op>,
    /// Each op, with its number among the elements if it is one.
    members: FxHashMap<Op, Option<usize>>,
    elements: Vec<Element>,
    rows: Vec<Row>,
    /// Whether two buffers may overlap, by their numbers.
    overlaps: Vec<Vec<bool>>,
    around: Option<For>,
    /// The values of the segment that are the same in each iteration.
    invariants: FxHashSet<Value>,
}

/// The runs of `ops` that can be segments.
pub(crate) fn straight_runs(ir: &Ir, ops: &[Op]) -> Vec<Vec<Op>> {
    let runs = ops.split(|&op| !is_straight(ir, op));
    let chunks = runs.flat_map(|run| run.chunks(MAX_SEGMENT_OPS));
    chunks.map(<[Op]>::to_vec).collect()
}

fn is_straight(ir: &Ir, op: Op) -> bool {
    let is_plain = ir.regions(op).is_empty() && !ir.has_trait(op, Trait::Terminator);
    is_plain && (ir.has_trait(op, Trait::Pure) || Reference::of(ir, op).is_some())
}

/// The subscripts of `reference` in a view that has its short trailing dimensions merged.
fn merged_subscripts(ir: &Ir, reference: &Reference) -> AppliedMap {
    let mut subscripts = reference.subscripts.map.results().to_vec();
    let memref = ir.ty(reference.buffer).as_memref();
    let shape = memref
        .filter(|it| it.layout.is_none())
        .map(|it| &it.shape[..]);
    let mut length = 1;
    while let [.., outer, inner] = subscripts[..]
        && let Some(size) = shape.and_then(|shape| shape[subscripts.len() - 1])
        && size <= MAX_MERGED_ROW / length
        && size > 0
    {
        length *= size;
        subscripts.truncate(subscripts.len() - 2);
        subscripts.push(outer * length + inner);
    }
    reference.subscripts.with_results(subscripts)
}

impl Segment {
    /// The segment of one of the [`straight_runs`].
    pub(crate) fn new(ir: &Ir, ops: Vec<Op>) -> Self {
        let parent = ops
            .first()
            .and_then(|&op| ir.cast::<For>(ir.parent_op(op)?));
        let is_whole_body = |op: &For| ir.ops(op.block(ir)).nth(ops.len() + 1).is_none();
        let mut segment = Self {
            around: parent.filter(is_whole_body),
            ..Self::default()
        };
        let mut buffers = Vec::new();
        let mut rows = FxHashMap::default();
        for (position, &op) in ops.iter().enumerate() {
            let Some(reference) = Reference::of(ir, op) else {
                segment.members.insert(op, None);
                continue;
            };
            let merged = merged_subscripts(ir, &reference);
            let mut named = named_results(&merged, |value| AffineExpr::symbol(value.index()));
            let mut offset = 0;
            if let Some(column) = named.last_mut()
                && column.linear().constant.unsigned_abs() < MAX_DISTANCE
            {
                offset = column.linear().constant;
                *column = (*column - offset).simplify();
            }
            let key = (reference.buffer, named.clone());
            let row = *rows.entry(key).or_insert_with(|| {
                named.pop();
                let row = Row {
                    buffer: number_of(&mut buffers, reference.buffer),
                    outer: named.into_iter().map(AffineExpr::linear).collect(),
                    has_lanes: has_dense_rows(ir, reference.buffer)
                        && is_lane_type(ir.ty(reference.value)),
                    stride: segment.stride_of(ir, reference.buffer, &merged),
                };
                segment.rows.push(row);
                segment.rows.len() - 1
            });
            segment.members.insert(op, Some(segment.elements.len()));
            segment.elements.push(Element {
                reference,
                position,
                row,
                offset,
                merged,
            });
        }
        let overlaps_of = |&first: &Value| {
            buffers
                .iter()
                .map(|&second| may_overlap(ir, first, second))
                .collect()
        };
        segment.overlaps = buffers.iter().map(overlaps_of).collect();
        segment.ops = ops;
        segment.find_invariants(ir);
        segment
    }

    /// The segment that is the whole body of `op`, if there is one.
    pub(crate) fn of_body(ir: &Ir, op: For) -> Option<Self> {
        let ops: Vec<Op> = ir.ops(op.block(ir)).collect();
        let run = straight_runs(ir, &ops).into_iter().next()?;
        (run.len() + 1 == ops.len()).then(|| Self::new(ir, run))
    }

    fn stride_of(&self, ir: &Ir, buffer: Value, merged: &AppliedMap) -> Option<i64> {
        let op = self.around?;
        let counter = op.counter(ir);
        let varies = |value: Value| value != counter && ir.is_defined_in(value, op);
        if varies(buffer) || merged.operands.iter().copied().any(varies) {
            return None;
        }
        let input = merged.input(counter);
        let Some((&column, outer)) = merged.map.results().split_last() else {
            return Some(0);
        };
        let stays_in_row = outer.iter().all(|&it| slope(it, input) == Some(0));
        let stride = slope(column, input)?.checked_mul(op.step(ir))?;
        (stays_in_row && stride.unsigned_abs() < MAX_DISTANCE).then_some(stride)
    }

    fn find_invariants(&mut self, ir: &Ir) {
        for position in 0..self.ops.len() {
            let op = self.ops[position];
            let is_invariant = match self.element(op) {
                Some(load) => {
                    self.stride(load) == Some(0)
                        && self.stores().all(|store| self.never_meet(load, store))
                }
                None => ir.operands(op).iter().all(|&it| self.is_invariant(ir, it)),
            };
            if is_invariant {
                self.invariants.extend(ir.results(op));
            }
        }
    }

    pub(crate) fn ops(&self) -> &[Op] {
        &self.ops
    }

    pub(crate) fn contains(&self, op: Op) -> bool {
        self.members.contains_key(&op)
    }

    /// The loop whose whole body it is.
    pub(crate) fn around(&self) -> Option<For> {
        self.around
    }

    /// Whether `value` is the same in each iteration of that loop.
    pub(crate) fn is_invariant(&self, ir: &Ir, value: Value) -> bool {
        let holds = |op| !ir.is_defined_in(value, op) || self.invariants.contains(&value);
        self.around.is_some_and(holds)
    }

    /// Its loads and stores, in order.
    pub(crate) fn elements(&self) -> &[Element] {
        &self.elements
    }

    pub(crate) fn stores(&self) -> impl Iterator<Item = &Element> {
        self.elements.iter().filter(|it| it.reference.is_store)
    }

    /// The load or store that `op` is.
    pub(crate) fn element(&self, op: Op) -> Option<&Element> {
        Some(&self.elements[(*self.members.get(&op)?)?])
    }

    /// Whether its row can be loaded and stored as vectors.
    pub(crate) fn has_lanes(&self, element: &Element) -> bool {
        self.rows[element.row].has_lanes
    }

    /// How far it moves along its row in each iteration, if that is all that it does.
    pub(crate) fn stride(&self, element: &Element) -> Option<i64> {
        self.rows[element.row].stride
    }

    /// Whether the two may be one element when the segment runs once.
    pub(crate) fn may_coincide(&self, first: &Element, second: &Element) -> bool {
        if first.row == second.row {
            return first.offset == second.offset;
        }
        self.may_share_rows(first, second)
    }

    /// Whether the two are apart in all iterations.
    pub(crate) fn never_meet(&self, first: &Element, second: &Element) -> bool {
        let [one, other] = [first, second].map(|it| &self.rows[it.row]);
        let keep_rows = one.stride.is_some() && other.stride.is_some();
        !self.overlaps[one.buffer][other.buffer] || keep_rows && !self.may_share_rows(first, second)
    }

    fn may_share_rows(&self, first: &Element, second: &Element) -> bool {
        let [first, second] = [first, second].map(|it| &self.rows[it.row]);
        if first.buffer != second.buffer {
            return self.overlaps[first.buffer][second.buffer];
        }
        let differ =
            |(a, b): (&LinearExpr, &LinearExpr)| a.terms == b.terms && a.constant != b.constant;
        !first.outer.iter().zip(&second.outer).any(differ)
    }

    /// How many iterations after `store` the element `other` comes to its place, if that is known.
    pub(crate) fn delay(&self, store: &Element, other: &Element) -> Option<i64> {
        let stride = self
            .stride(store)
            .filter(|&it| it != 0 && store.row == other.row)?;
        let distance = store.offset - other.offset;
        (distance % stride == 0).then(|| distance / stride)
    }
}

/// The position of `item`, which is added if it is new.
pub(crate) fn number_of<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    let known = items.iter().position(|other| *other == item);
    known.unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
