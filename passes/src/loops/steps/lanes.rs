//! Copying the ops of a loop's body so that each does the work of several iterations.

use rustc_hash::FxHashMap;
use terrace_dialects::affine::{AppliedMap, Apply, ArrayRef};
use terrace_dialects::arith;
use terrace_dialects::vector::{
    Broadcast, Combiner, Extract, FromElements, Kind, MaskedLoad, MaskedStore, Reduce, Shuffle,
};
use terrace_ir::prelude::*;

use crate::loops::analysis::{Reference, Stride, is_lane_type, widens};

/// A value that differs between lanes.
enum Varying {
    Scalars(Vec<Value>),
    Vector(Value),
}

/// One copy of a body, which runs `count` neighbouring iterations. With one, it is a plain copy.
pub(super) struct Lanes {
    count: usize,
    counter: Value,
    uniform: Mapping,
    varying: FxHashMap<Value, Varying>,
    /// The lanes that take the branch that is being copied, unless all do.
    pub(super) mask: Option<Value>,
}

impl Lanes {
    /// The copy in whose first lane the old `counter` is `base + offset`.
    pub(super) fn new(
        builder: &mut Builder<'_>,
        count: usize,
        counter: Value,
        base: Value,
        offset: usize,
    ) -> Self {
        let shifted =
            |lane: usize| AffineMap::new(1, 0, vec![AffineExpr::dim(0) + (offset + lane) as i64]);
        let counters = (0..count)
            .map(|lane| Apply::build(builder, &[base], shifted(lane)))
            .collect();
        let mut lanes = Self {
            count,
            counter,
            uniform: Mapping::default(),
            varying: FxHashMap::default(),
            mask: None,
        };
        lanes.define_scalars(counter, counters);
        lanes
    }

    /// The type that holds a `ty` for each lane.
    pub(super) fn packed_type(&self, ty: Type) -> Type {
        if self.count == 1 {
            ty
        } else {
            Type::vector(&[self.count as i64], ty)
        }
    }

    fn define_scalars(&mut self, old: Value, scalars: Vec<Value>) {
        match *scalars {
            [only] => self.define_uniform(old, only),
            _ => _ = self.varying.insert(old, Varying::Scalars(scalars)),
        }
    }

    pub(super) fn define_uniform(&mut self, old: Value, new: Value) {
        self.uniform.insert(old, new);
    }

    /// Makes `new`, of the [packed type](Self::packed_type), stand for `old`.
    pub(super) fn define_packed(&mut self, old: Value, new: Value) {
        match self.count {
            1 => self.define_uniform(old, new),
            _ => _ = self.varying.insert(old, Varying::Vector(new)),
        }
    }

    /// Whether `old` may differ between the lanes.
    pub(super) fn varies(&self, old: Value) -> bool {
        self.varying.contains_key(&old)
    }

    /// What `old` is in one lane.
    pub(super) fn scalar(&self, builder: &mut Builder<'_>, old: Value, lane: usize) -> Value {
        match self.varying.get(&old) {
            Some(Varying::Scalars(scalars)) => scalars[lane],
            Some(&Varying::Vector(vector)) => Extract::create(builder, vector, lane),
            None => self.uniform.get(old),
        }
    }

    /// What `old` is in all lanes, as one value.
    pub(super) fn packed(&self, builder: &mut Builder<'_>, old: Value) -> Value {
        let ty = self.packed_type(builder.ty(old));
        match self.varying.get(&old) {
            Some(Varying::Scalars(scalars)) => FromElements::build(builder, scalars, ty),
            Some(&Varying::Vector(vector)) => vector,
            None if self.count == 1 => self.uniform.get(old),
            None => Broadcast::build(builder, self.uniform.get(old), ty),
        }
    }

    /// Copies an op that has no regions.
    pub(super) fn copy(&mut self, builder: &mut Builder<'_>, op: Op) {
        builder.set_current_location(builder.location(op));
        if !builder
            .operands(op)
            .iter()
            .any(|operand| self.varies(*operand))
        {
            self.copy_once(builder, op);
        } else if widens(builder, op) {
            self.copy_on_vectors(builder, op);
        } else if let Some((reference, is_backward)) = self.contiguous(builder, op) {
            self.copy_access(builder, &reference, is_backward);
        } else {
            self.copy_for_each_lane(builder, op);
        }
    }

    /// Copies an op that is the same in all lanes. Under a mask, it may run although no lane takes its branch.
    fn copy_once(&mut self, builder: &mut Builder<'_>, op: Op) {
        let mask = self.mask.filter(|_| builder.may_raise(op));
        let is_taken = mask.map(|mask| Reduce::build(builder, Kind(Combiner::Or), mask, None));
        let copy = builder.insert_clone(op, &mut self.uniform);
        if let Some(is_taken) = is_taken {
            arith::mask_exceptions(builder, copy, is_taken);
        }
    }

    /// The reference that `op` is, if its lanes are neighbours in memory, and whether they lie there last to first.
    fn contiguous(&self, ir: &Ir, op: Op) -> Option<(Reference, bool)> {
        let reference =
            Reference::of(ir, op).filter(|reference| is_lane_type(ir.ty(reference.value)))?;
        let stride = reference.stride(ir, self.counter, |value| self.varies(value));
        matches!(stride, Stride::Unit | Stride::Backward)
            .then_some((reference, stride == Stride::Backward))
    }

    fn copy_on_vectors(&mut self, builder: &mut Builder<'_>, op: Op) {
        let mut state = builder.state(op);
        state
            .operands
            .iter_mut()
            .for_each(|operand| *operand = self.packed(builder, *operand));
        state
            .result_types
            .iter_mut()
            .for_each(|ty| *ty = self.packed_type(*ty));
        let copy = builder.insert(state);
        if let Some(mask) = self.mask {
            arith::mask_exceptions(builder, copy, mask);
        }
        builder
            .results(op)
            .iter()
            .zip(builder.results(copy))
            .for_each(|(&old, &new)| self.define_packed(old, new));
    }

    fn copy_access(&mut self, builder: &mut Builder<'_>, reference: &Reference, is_backward: bool) {
        let (ty, lowest) = (
            self.packed_type(builder.ty(reference.value)),
            if is_backward { self.count - 1 } else { 0 },
        );
        let operands = reference
            .subscripts
            .operands
            .iter()
            .map(|&operand| self.scalar(builder, operand, lowest))
            .collect();
        let subscripts = AppliedMap {
            map: reference.subscripts.map,
            operands,
        };
        if let Some(mask) = self.mask {
            return self.copy_masked_access(builder, reference, &subscripts, mask);
        }
        let turn = |builder: &mut Builder<'_>, vector: Value| match is_backward {
            true => Shuffle::build(
                builder,
                vector,
                vector,
                (0..=lowest as i64).rev().collect(),
                ty,
            ),
            false => vector,
        };
        if reference.is_store {
            let value = self.packed(builder, reference.value);
            let value = turn(builder, value);
            ArrayRef::store(builder, value, reference.buffer, &subscripts);
        } else {
            let loaded = ArrayRef::load(builder, reference.buffer, &subscripts, ty);
            self.define_packed(reference.value, turn(builder, loaded));
        }
    }

    fn copy_masked_access(
        &mut self,
        builder: &mut Builder<'_>,
        reference: &Reference,
        first: &AppliedMap,
        mask: Value,
    ) {
        let subscript =
            |&result: &AffineExpr| Apply::create(builder, &first.with_results(vec![result]));
        let indices: Vec<Value> = first.map.results().iter().map(subscript).collect();
        if reference.is_store {
            let value = self.packed(builder, reference.value);
            MaskedStore::build(builder, reference.buffer, &indices, mask, value);
        } else {
            let zero = arith::zero(builder, self.packed_type(builder.ty(reference.value)));
            self.define_packed(
                reference.value,
                MaskedLoad::build(builder, reference.buffer, &indices, mask, zero),
            );
        }
    }

    fn copy_for_each_lane(&mut self, builder: &mut Builder<'_>, op: Op) {
        let copy_for = |lane: usize| {
            let mut state = builder.state(op);
            state
                .operands
                .iter_mut()
                .for_each(|operand| *operand = self.scalar(builder, *operand, lane));
            builder.insert(state)
        };
        let copies: Vec<Op> = (0..self.count).map(copy_for).collect();
        for (index, &old) in builder.results(op).iter().enumerate() {
            self.define_scalars(
                old,
                copies
                    .iter()
                    .map(|&copy| builder.results(copy)[index])
                    .collect(),
            );
        }
    }
}
