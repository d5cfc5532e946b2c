//! Packing: what inner loops load and compute in the same way for each iteration of an outer loop
//! is worked out once, before it, into a small dense buffer.
//!
//! ```text
//! for i { for k in 0..64 {               for k in 0..64 { p[k] = 2 * b[k][j] }
//!   c[i] += a[i][k] * (2 * b[k][j])  =>  for i { for k in 0..64 { c[i] += a[i][k] * p[k] } }
//! } }
//! ```

use rustc_hash::FxHashSet;
use terrace_dialects::affine::{ArrayRef, For};
use terrace_dialects::arith;
use terrace_dialects::memref::Alloca;
use terrace_ir::prelude::*;

use super::workspace::{ALIGNMENT, Workspace};
use super::{Refusal, require_nothing_carried, root_loop, version};
use crate::nest::{Bounds, Dependences, Span, is_lane_type};

/// The most iterations of inner loops that are packed together. It bounds the extra memory.
pub(crate) const MAX_PACKED_ITERATIONS: i64 = 64 << 10;

/// A loop within the one that is packed for. Its counter subscripts the buffers.
pub(super) struct InnerLoop {
    pub(super) op: For,
    pub(super) span: Span,
}

/// A loop whose inner loops load the same values in each of its iterations.
pub struct Packing {
    outer: For,
    inner: Vec<InnerLoop>,
    work: InvariantWork,
}

impl Packing {
    /// Checks the root of `dependences`. Each loop within it lies directly in the one before, and
    /// has invariant bounds and a known greatest number of iterations.
    pub fn check(ir: &Ir, dependences: &Dependences) -> Result<Self, Refusal> {
        let outer = root_loop(ir, dependences)?;
        require_nothing_carried(ir, outer)?;
        let inner = inner_nest(ir, outer)?;
        require_small(inner.iter().map(|inner| Some(inner.span.length)))?;

        let references = dependences.references().iter();
        let is_read_only = |op: Op| {
            let index = references.clone().position(|reference| reference.op == op);
            index.is_some_and(|index| dependences.is_read_only(index))
        };
        let work = InvariantWork::find(ir, outer, &inner, is_read_only)?;
        Ok(Self { outer, inner, work })
    }

    /// Builds the buffers and the loops that fill them. Large buffers come from the heap, and a
    /// copy of the nest runs if there is no memory.
    pub fn apply(self, ir: &mut Ir) -> Result {
        let Self { outer, inner, work } = self;
        let non_empty = Bounds::of(ir, outer).non_empty();
        version::skip_unless(ir, outer, &non_empty);
        let workspace = Workspace::around(ir, outer);
        work.pack(ir, outer, &inner, workspace.block)?;
        workspace.finish(ir, |builder| arith::int(builder, 1, Type::i1()))?;
        Ok(())
    }
}

/// The loops within `outer`, from the outermost inwards.
fn inner_nest(ir: &Ir, outer: For) -> Result<Vec<InnerLoop>, Refusal> {
    let mut nest: Vec<InnerLoop> = Vec::new();
    for op in ir.descendants(outer).filter_map(|op| ir.cast::<For>(op)) {
        let parent = nest.last().map_or(outer, |last| last.op);
        let has_fixed_bounds =
            !op.lower(ir).varies_in(ir, outer) && !op.upper(ir).varies_in(ir, outer);
        if ir.parent_op(op) != Some(parent.into()) || !has_fixed_bounds {
            return Err(Refusal::NotPerfect);
        }
        super::require_unit_step(ir, op)?;
        let span = Bounds::of(ir, op).span().ok_or(Refusal::UnknownTrips)?;
        nest.push(InnerLoop { op, span });
    }
    if nest.is_empty() {
        return Err(Refusal::NothingToDo);
    }
    Ok(nest)
}

/// Checks that a buffer for loops of these `trips` has a known and modest size.
pub(super) fn require_small(trips: impl Iterator<Item = Option<i64>>) -> Result<(), Refusal> {
    let mut volume: i64 = 1;
    for trips in trips {
        let trips = trips.ok_or(Refusal::UnknownTrips)?;
        volume = volume.saturating_mul(trips.max(0));
    }
    match volume {
        0 => Err(Refusal::NothingToDo),
        1..=MAX_PACKED_ITERATIONS => Ok(()),
        _ => Err(Refusal::Memory),
    }
}

/// The part of an innermost body that an outer loop does not affect.
pub(super) struct InvariantWork {
    /// In the order of the text.
    ops: Vec<Op>,
    /// Those of their results that depend on a load and that the rest of the body uses.
    values: Vec<Value>,
}

impl InvariantWork {
    /// `is_read_only` says which ops load from memory that does not change while `outer` runs.
    pub(super) fn find(
        ir: &Ir,
        outer: For,
        inner: &[InnerLoop],
        is_read_only: impl Fn(Op) -> bool,
    ) -> Result<Self, Refusal> {
        let innermost = inner.last().ok_or(Refusal::NothingToDo)?.op;
        let mut invariant: FxHashSet<Value> = inner.iter().map(|it| it.op.counter(ir)).collect();
        let mut ops = Vec::new();
        let mut values = Vec::new();
        for op in ir.ops(innermost.block(ir)) {
            let is_load = is_read_only(op);
            let operands = ir.operands(op);
            let is_invariant =
                |value: &Value| invariant.contains(value) || !ir.is_defined_in(*value, outer);
            if !(is_load || ir.is_total(op)) || !operands.iter().all(is_invariant) {
                continue;
            }
            ops.push(op);
            invariant.extend(ir.results(op));
            if is_load || operands.iter().any(|operand| values.contains(operand)) {
                values.extend(ir.results(op));
            }
        }
        values.retain(|&value| ir.users(value).any(|user| !ops.contains(&user)));
        if values.is_empty() {
            return Err(Refusal::NothingToDo);
        }
        if !values
            .iter()
            .all(|&value| is_lane_type(ir.ty(value).scalar()))
        {
            return Err(Refusal::Type);
        }
        Ok(Self { ops, values })
    }

    /// Does the work before `outer`, which runs at least once, and has the body load its results.
    /// The buffers are allocated at the start of the block `home`.
    pub(super) fn pack(self, ir: &mut Ir, outer: For, inner: &[InnerLoop], home: Block) -> Result {
        let builder = &mut Builder::before(ir, outer);
        let slots = allocate(
            &mut builder.at(InsertPoint::Start(home)),
            &self.values,
            inner,
        );
        let counters: Vec<Value> = inner.iter().map(|it| it.op.counter(builder)).collect();

        let mut mapping = Mapping::default();
        for InnerLoop { op, .. } in inner {
            let lower = op.lower(builder);
            let upper = op.upper(builder);
            let copy = For::create(builder, &lower, &upper, 1, &[]);
            mapping.insert(op.counter(builder), copy.counter(builder));
            builder.set_point(copy.inside(builder));
        }
        for &op in &self.ops {
            builder.insert_clone(op, &mut mapping);
        }
        for slot in &slots {
            let subscripts = slot.subscripts(inner, &mapping.get_all(&counters));
            ArrayRef::store(builder, mapping.get(slot.value), slot.buffer, &subscripts);
        }

        for slot in &slots {
            let original = ir
                .defining_op(slot.value)
                .expect("a packed value is a result");
            let ty = ir.ty(slot.value);
            let subscripts = slot.subscripts(inner, &counters);
            let builder = &mut Builder::before(ir, original);
            let packed = ArrayRef::load(builder, slot.buffer, &subscripts, ty);
            ir.replace_uses(slot.value, packed);
        }
        for op in self.ops.into_iter().rev() {
            if ir.is_dead(op) {
                ir.erase_op(op)?;
            }
        }
        Ok(())
    }
}

/// Where one value of an iteration lies in its buffer.
struct Slot {
    value: Value,
    buffer: Value,
    /// How many elements each iteration has in the buffer.
    width: usize,
    /// The position of this value among them.
    offset: usize,
}

impl Slot {
    /// Its subscripts in the iteration that has `counters`.
    fn subscripts(&self, inner: &[InnerLoop], counters: &[Value]) -> AppliedMap {
        let counters = AppliedMap::identity(counters);
        let starts = inner.iter().map(|inner| &inner.span.start);
        let all = AppliedMap::concat([&counters].into_iter().chain(starts));
        let (counters, starts) = all.map.results().split_at(inner.len());
        let mut positions: Vec<_> = counters
            .iter()
            .zip(starts)
            .map(|(&counter, &start)| counter - start)
            .collect();
        let last = &mut positions[inner.len() - 1];
        *last = *last * self.width as i64 + self.offset as i64;
        all.with_results(positions)
    }
}

/// Gives each of `values` a slot. Those of one element type share a buffer.
fn allocate(builder: &mut Builder<'_>, values: &[Value], inner: &[InnerLoop]) -> Vec<Slot> {
    let mut slots = Vec::new();
    let mut left = values.to_vec();
    while let Some(&first) = left.first() {
        let element = builder.ty(first).scalar();
        let has_element = |value: &mut Value| builder.ty(*value).scalar() == element;
        let group: Vec<Value> = left.extract_if(.., has_element).collect();
        let width = group.iter().map(|&value| builder.ty(value).lanes()).sum();
        let buffer = build_buffer(builder, element, width, inner);
        let mut offset = 0;
        for value in group {
            slots.push(Slot {
                value,
                buffer,
                width,
                offset,
            });
            offset += builder.ty(value).lanes();
        }
    }
    slots
}

/// Builds a buffer with `width` elements for each iteration of `inner`.
fn build_buffer(
    builder: &mut Builder<'_>,
    element: Type,
    width: usize,
    inner: &[InnerLoop],
) -> Value {
    let mut shape: Vec<_> = inner.iter().map(|inner| Some(inner.span.length)).collect();
    let last = inner.len() - 1;
    // Rows are an odd number of cache lines apart, so that they fall into different sets.
    let per_line = ALIGNMENT / builder.context().size_of(element).unwrap_or(1);
    let lines = (inner[last].span.length as usize * width).div_ceil(per_line) | 1;
    shape[last] = Some((lines * per_line) as i64);

    let buffer = Alloca::build(builder, &[], &[], Type::memref(&shape, element));
    let alloca = builder
        .defined_by::<Alloca>(buffer)
        .expect("it was just built");
    alloca.set_alignment(builder, Some(ALIGNMENT as i64));
    buffer
}
