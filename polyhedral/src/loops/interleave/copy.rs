//! One copy of a loop's body, in which each op does the work of several iterations.
//!
//! Ops are known only by their traits and interfaces, so those of any dialect get lanes:
//!
//! | An op that | Becomes |
//! |---|---|
//! | is the same in all lanes | one scalar copy |
//! | is [`Elementwise`](Trait::Elementwise) | the same op on vectors |
//! | is a [`MemoryAccess`] to neighbouring elements | a vector load or store |
//! | is anything else | a scalar copy for each lane |

use rustc_hash::FxHashMap;
use terrace_dialects::affine::{Apply, ArrayRef};
use terrace_dialects::arith;
use terrace_dialects::vector::{
    Broadcast, Combiner, Extract, FromElements, Kind, MaskedLoad, MaskedStore, Reduce, Shuffle,
};
use terrace_ir::prelude::*;

use crate::nest::{Reference, Stride, has_vector_form, is_lane_type};

/// A value that differs between lanes.
enum Varying {
    Scalars(Vec<Value>),
    Vector(Value),
}

/// What stands for each value of the old body in a copy that runs `lanes` neighbouring iterations.
/// With one lane, it is a plain copy.
pub(super) struct BodyCopy {
    lanes: usize,
    counter: Value,
    uniform: Mapping,
    varying: FxHashMap<Value, Varying>,
    /// The lanes that take the branch that is being copied, unless all do.
    pub(super) mask: Option<Value>,
}

impl BodyCopy {
    /// The copy in whose first lane the old `counter` is `base + offset`.
    pub(super) fn new(
        builder: &mut Builder<'_>,
        lanes: usize,
        counter: Value,
        base: Value,
        offset: usize,
    ) -> Self {
        let mut counters = Vec::new();
        for distance in offset..offset + lanes {
            let shifted = AffineMap::new(1, 0, vec![AffineExpr::dim(0) + distance as i64]);
            counters.push(Apply::build(builder, &[base], shifted));
        }
        let mut copy = Self {
            lanes,
            counter,
            uniform: Mapping::default(),
            varying: FxHashMap::default(),
            mask: None,
        };
        copy.define_scalars(counter, counters);
        copy
    }

    /// The type that holds a `ty` for each lane.
    pub(super) fn widened_type(&self, ty: Type) -> Type {
        if self.lanes == 1 {
            ty
        } else {
            Type::vector(&[self.lanes as i64], ty)
        }
    }

    pub(super) fn define_uniform(&mut self, old: Value, new: Value) {
        self.uniform.insert(old, new);
    }

    /// Makes `new`, of the [widened type](Self::widened_type), stand for `old`.
    pub(super) fn define_widened(&mut self, old: Value, new: Value) {
        if self.lanes == 1 {
            self.define_uniform(old, new);
        } else {
            self.varying.insert(old, Varying::Vector(new));
        }
    }

    fn define_scalars(&mut self, old: Value, scalars: Vec<Value>) {
        if self.lanes == 1 {
            self.define_uniform(old, scalars[0]);
        } else {
            self.varying.insert(old, Varying::Scalars(scalars));
        }
    }

    /// Whether `old` may differ between the lanes.
    pub(super) fn varies(&self, old: Value) -> bool {
        self.varying.contains_key(&old)
    }

    /// What `old` is in one lane.
    pub(super) fn in_lane(&self, builder: &mut Builder<'_>, old: Value, lane: usize) -> Value {
        match self.varying.get(&old) {
            Some(Varying::Scalars(scalars)) => scalars[lane],
            Some(&Varying::Vector(vector)) => Extract::create(builder, vector, lane),
            None => self.uniform.get(old),
        }
    }

    /// What `old` is in all lanes, as one value.
    pub(super) fn widened(&self, builder: &mut Builder<'_>, old: Value) -> Value {
        let ty = self.widened_type(builder.ty(old));
        match self.varying.get(&old) {
            Some(Varying::Scalars(scalars)) => FromElements::build(builder, scalars, ty),
            Some(&Varying::Vector(vector)) => vector,
            None if self.lanes == 1 => self.uniform.get(old),
            None => Broadcast::build(builder, self.uniform.get(old), ty),
        }
    }

    /// Copies an op that has no regions.
    pub(super) fn copy(&mut self, builder: &mut Builder<'_>, op: Op) {
        builder.set_current_location(builder.location(op));
        let is_uniform = !builder
            .operands(op)
            .iter()
            .any(|&operand| self.varies(operand));
        if is_uniform {
            self.copy_once(builder, op);
        } else if has_vector_form(builder, op) {
            self.copy_on_vectors(builder, op);
        } else if let Some(reference) = Reference::of(builder, op)
            && is_lane_type(builder.ty(reference.value))
            && let stride @ (Stride::Unit | Stride::Backward) =
                reference.stride(builder, self.counter, |value| self.varies(value))
        {
            self.copy_access(builder, &reference, stride);
        } else {
            self.copy_for_each_lane(builder, op);
        }
    }

    /// Copies an op that is the same in all lanes. Under a mask, it may run although no lane takes
    /// its branch, and must then raise nothing.
    fn copy_once(&mut self, builder: &mut Builder<'_>, op: Op) {
        match self.mask {
            Some(mask) if builder.may_raise(op) => {
                let is_taken = Reduce::build(builder, Kind(Combiner::Or), mask, None);
                let copy = builder.insert_clone(op, &mut self.uniform);
                arith::mask_exceptions(builder, copy, is_taken);
            }
            _ => {
                builder.insert_clone(op, &mut self.uniform);
            }
        }
    }

    fn copy_on_vectors(&mut self, builder: &mut Builder<'_>, op: Op) {
        let mut state = builder.state(op);
        for operand in &mut state.operands {
            *operand = self.widened(builder, *operand);
        }
        for ty in &mut state.result_types {
            *ty = self.widened_type(*ty);
        }
        let copy = builder.insert(state);
        if let Some(mask) = self.mask {
            arith::mask_exceptions(builder, copy, mask);
        }
        for (&old, &new) in builder.results(op).iter().zip(builder.results(copy)) {
            self.define_widened(old, new);
        }
    }

    /// Copies a reference whose lanes are neighbours in memory, forwards or backwards.
    fn copy_access(&mut self, builder: &mut Builder<'_>, reference: &Reference, stride: Stride) {
        let lowest_lane = if stride == Stride::Backward {
            self.lanes - 1
        } else {
            0
        };
        let mut subscripts = reference.subscripts.clone();
        for operand in &mut subscripts.operands {
            *operand = self.in_lane(builder, *operand, lowest_lane);
        }
        if let Some(mask) = self.mask {
            self.copy_masked_access(builder, reference, &subscripts, mask);
        } else if reference.is_store {
            let value = self.widened(builder, reference.value);
            let value = self.reversed_for(builder, stride, value);
            ArrayRef::store(builder, value, reference.buffer, &subscripts);
        } else {
            let ty = self.widened_type(builder.ty(reference.value));
            let loaded = ArrayRef::load(builder, reference.buffer, &subscripts, ty);
            let loaded = self.reversed_for(builder, stride, loaded);
            self.define_widened(reference.value, loaded);
        }
    }

    /// Turns `vector` round if the order of its lanes is opposite to that in memory.
    fn reversed_for(&self, builder: &mut Builder<'_>, stride: Stride, vector: Value) -> Value {
        if stride != Stride::Backward {
            return vector;
        }
        let ty = builder.ty(vector);
        let lanes = (0..self.lanes as i64).rev().collect();
        Shuffle::build(builder, vector, vector, lanes, ty)
    }

    fn copy_masked_access(
        &mut self,
        builder: &mut Builder<'_>,
        reference: &Reference,
        subscripts: &AppliedMap,
        mask: Value,
    ) {
        let mut indices = Vec::new();
        for subscript in subscripts.split() {
            indices.push(Apply::create(builder, &subscript));
        }
        if reference.is_store {
            let value = self.widened(builder, reference.value);
            MaskedStore::build(builder, reference.buffer, &indices, mask, value);
        } else {
            let zero = arith::zero(builder, self.widened_type(builder.ty(reference.value)));
            let loaded = MaskedLoad::build(builder, reference.buffer, &indices, mask, zero);
            self.define_widened(reference.value, loaded);
        }
    }

    fn copy_for_each_lane(&mut self, builder: &mut Builder<'_>, op: Op) {
        let mut copies = Vec::new();
        for lane in 0..self.lanes {
            let mut state = builder.state(op);
            for operand in &mut state.operands {
                *operand = self.in_lane(builder, *operand, lane);
            }
            copies.push(builder.insert(state));
        }
        for (index, &old) in builder.results(op).iter().enumerate() {
            let scalars = copies.iter().map(|&copy| builder.results(copy)[index]);
            self.define_scalars(old, scalars.collect());
        }
    }
}
