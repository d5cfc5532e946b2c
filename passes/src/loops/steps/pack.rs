//! Packing: what inner loops load and compute in the same way for each iteration of an outer loop is worked out once,
//! before it, into a small dense buffer.

use rustc_hash::FxHashSet;
use terrace_dialects::affine::{AppliedMap, ArrayRef, For};
use terrace_dialects::memref::Alloca;
use terrace_ir::prelude::*;

use crate::loops::analysis::{Span, is_lane_type};

pub(super) const CACHE_LINE_BYTES: usize = 64;

/// The ops of the innermost loop that `outer` does not affect, in order, and the loaded values that they give to the rest.
fn invariant_work(ir: &Ir, outer: For, inner: &[(For, Span)]) -> (Vec<Op>, Vec<Value>) {
    let mut invariant: FxHashSet<Value> = inner.iter().map(|(op, _)| op.counter(ir)).collect();
    let (mut ops, mut loaded) = (Vec::new(), Vec::new());
    for op in ir.ops(inner[inner.len() - 1].0.block(ir)) {
        let is_load = ir.implements::<dyn MemoryAccess>(op);
        let is_invariant =
            |value: &Value| invariant.contains(value) || !ir.is_defined_in(*value, outer);
        if (is_load || ir.is_total(op)) && ir.operands(op).iter().all(is_invariant) {
            ops.push(op);
            invariant.extend(ir.results(op));
            if is_load
                || ir
                    .operands(op)
                    .iter()
                    .any(|operand| loaded.contains(operand))
            {
                loaded.extend(ir.results(op));
            }
        }
    }
    loaded.retain(|&value| ir.users(value).any(|user| !ops.contains(&user)));
    (ops, loaded)
}

/// Where one value of an iteration lies in its buffer.
struct Slot {
    value: Value,
    buffer: Value,
    /// How many elements each iteration has in the buffer, and the position of this value among them.
    width: usize,
    offset: usize,
}

impl Slot {
    /// Its subscripts in the iteration that has `counters`.
    fn subscripts(&self, inner: &[(For, Span)], counters: &[Value]) -> AppliedMap {
        let counters = AppliedMap::identity(counters);
        let all = AppliedMap::concat(
            [&counters]
                .into_iter()
                .chain(inner.iter().map(|(_, span)| &span.start)),
        );
        let (counters, starts) = all.map.results().split_at(inner.len());
        let mut positions: Vec<_> = counters
            .iter()
            .zip(starts)
            .map(|(&counter, &start)| counter - start)
            .collect();
        positions[inner.len() - 1] =
            positions[inner.len() - 1] * self.width as i64 + self.offset as i64;
        all.with_results(positions)
    }
}

/// Gives each of `values` a slot. Those of one element type share a buffer.
fn allocate(builder: &mut Builder<'_>, values: &[Value], inner: &[(For, Span)]) -> Vec<Slot> {
    let mut slots: Vec<Slot> = Vec::new();
    for &first in values {
        if slots.iter().any(|slot| slot.value == first) {
            continue;
        }
        let (element, mut width, mut offsets) = (builder.ty(first).scalar(), 0, Vec::new());
        for &value in values
            .iter()
            .filter(|&&value| builder.ty(value).scalar() == element)
        {
            offsets.push((value, width));
            width += builder.ty(value).lanes();
        }
        // Rows are an odd number of cache lines apart, so that they fall into different sets.
        let per_line = CACHE_LINE_BYTES / builder.context().size_of(element).unwrap_or(1);
        let mut shape: Vec<_> = inner.iter().map(|(_, span)| Some(span.length)).collect();
        let row = inner[inner.len() - 1].1.length as usize * width;
        shape[inner.len() - 1] = Some(((row.div_ceil(per_line) | 1) * per_line) as i64);
        let buffer = Alloca::build(builder, &[], &[], Type::memref(&shape, element));
        let alloca = builder
            .defined_by::<Alloca>(buffer)
            .expect("it was just built");
        alloca.set_alignment(builder, Some(CACHE_LINE_BYTES as i64));
        slots.extend(offsets.into_iter().map(|(value, offset)| Slot {
            value,
            buffer,
            width,
            offset,
        }));
    }
    slots
}

/// Packs for `outer`, which runs at least once, what the nest `inner` within it loads.
///
/// The bounds of `inner` are fixed while `outer` runs, and the innermost loop only loads, from memory that is too.
/// The buffers are allocated at the start of the block `home`.
pub(crate) fn pack(ir: &mut Ir, outer: For, inner: &[(For, Span)], home: Block) -> Result {
    let (ops, values) = invariant_work(ir, outer, inner);
    if values.is_empty()
        || !values
            .iter()
            .all(|&value| is_lane_type(ir.ty(value).scalar()))
    {
        return Ok(());
    }
    let builder = &mut Builder::before(ir, outer);
    let slots = allocate(&mut builder.at(InsertPoint::Start(home)), &values, inner);

    let (old_counters, mut mapping): (Vec<_>, _) = (
        inner.iter().map(|(op, _)| op.counter(builder)).collect(),
        Mapping::default(),
    );
    for (op, _) in inner {
        let (lower, upper) = (op.lower(builder), op.upper(builder));
        let copy = For::create(builder, &lower, &upper, 1, &[]);
        mapping.insert(op.counter(builder), copy.counter(builder));
        builder.set_point(copy.inside(builder));
    }
    ops.iter()
        .for_each(|&op| _ = builder.insert_clone(op, &mut mapping));
    for slot in &slots {
        ArrayRef::store(
            builder,
            mapping.get(slot.value),
            slot.buffer,
            &slot.subscripts(inner, &mapping.get_all(&old_counters)),
        );
    }

    for slot in &slots {
        let (original, ty) = (
            ir.defining_op(slot.value)
                .expect("a packed value is a result"),
            ir.ty(slot.value),
        );
        let packed = ArrayRef::load(
            &mut Builder::before(ir, original),
            slot.buffer,
            &slot.subscripts(inner, &old_counters),
            ty,
        );
        ir.replace_uses(slot.value, packed);
    }
    ops.into_iter().rev().try_for_each(|op| {
        if ir.is_dead(op) {
            ir.erase_op(op)
        } else {
            Ok(())
        }
    })
}
