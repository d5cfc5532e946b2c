//! One copy of a loop's body, in which each op does the work of several iterations.
//!
//! Ops are known only by their traits and interfaces, so those of any dialect get lanes:
//!
//! | An op that | Becomes |
//! |---|---|
//! | is the same in all lanes | one scalar copy |
//! | gives an integer that is linear in the counter | a broadcast and an addition |
//! | is [`Elementwise`](Trait::Elementwise) | the same op on vectors |
//! | is a [`MemoryAccess`] | what the [`Plan`] says |
//! | is anything else | a scalar copy for each lane |

use std::rc::Rc;

use rustc_hash::FxHashMap;
use terrace_dialects::affine::Apply;
use terrace_dialects::arith::{self, Select};
use terrace_dialects::vector::{Broadcast, Combiner, Extract, FromElements, Kind, Reduce};
use terrace_ir::prelude::*;

use super::plan::Plan;
use super::progression::{self, Origin};
use super::shuffles::reverse;
use crate::nest::{Group, Method, Pattern, has_vector_form, is_integer_division};

/// Which iteration the first lane of a vector holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LaneOrder {
    /// The first.
    Forward,
    /// The last. What is loaded backwards stays so for as long as it can.
    Reversed,
}

/// A value that differs between lanes.
enum Varying {
    Scalars(Vec<Value>),
    Vector(Value, LaneOrder),
}

/// What stands for each value of the old body in a copy that runs `lanes` neighbouring iterations.
/// With one lane, it is a plain copy.
pub(super) struct BodyCopy {
    plan: Rc<Plan>,
    lanes: usize,
    origin: Origin,
    uniform: Mapping,
    varying: FxHashMap<Value, Varying>,
    /// The lanes that run the block that is being copied, unless all do.
    pub(super) mask: Option<Value>,
    /// The same for the whole body. At least one of them is on.
    body_mask: Option<Value>,
}

impl BodyCopy {
    /// The copy in whose first lane the old `counter` is `base + offset`.
    pub(super) fn new(
        builder: &mut Builder<'_>,
        plan: Rc<Plan>,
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
            plan,
            lanes,
            origin: Origin {
                counter,
                base,
                offset,
            },
            uniform: Mapping::default(),
            varying: FxHashMap::default(),
            mask: None,
            body_mask: None,
        };
        copy.define_scalars(counter, counters);
        copy
    }

    /// The same with only the lanes of `mask` on, if there is one.
    pub(super) fn under(self, mask: Option<Value>) -> Self {
        Self {
            mask,
            body_mask: mask,
            ..self
        }
    }

    pub(super) fn plan(&self) -> &Plan {
        &self.plan
    }

    pub(super) fn lanes(&self) -> usize {
        self.lanes
    }

    /// The counter of the old loop.
    pub(super) fn counter(&self) -> Value {
        self.origin.counter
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
            self.define_in_order(old, new, LaneOrder::Forward);
        }
    }

    pub(super) fn define_in_order(&mut self, old: Value, vector: Value, order: LaneOrder) {
        self.varying.insert(old, Varying::Vector(vector, order));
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
            Some(&Varying::Vector(vector, LaneOrder::Forward)) => {
                Extract::create(builder, vector, lane)
            }
            Some(&Varying::Vector(vector, LaneOrder::Reversed)) => {
                Extract::create(builder, vector, self.lanes - 1 - lane)
            }
            None => self.uniform.get(old),
        }
    }

    /// What the map `old` is in one lane.
    pub(super) fn map_in_lane(
        &self,
        builder: &mut Builder<'_>,
        old: &AppliedMap,
        lane: usize,
    ) -> AppliedMap {
        let mut new = old.clone();
        for operand in &mut new.operands {
            *operand = self.in_lane(builder, *operand, lane);
        }
        new
    }

    /// What `old` is in all lanes, as one value.
    pub(super) fn widened(&self, builder: &mut Builder<'_>, old: Value) -> Value {
        self.in_order(builder, old, LaneOrder::Forward)
    }

    /// The same with its lanes in that `order`.
    pub(super) fn in_order(
        &self,
        builder: &mut Builder<'_>,
        old: Value,
        order: LaneOrder,
    ) -> Value {
        let ty = self.widened_type(builder.ty(old));
        let (vector, own_order) = match self.varying.get(&old) {
            Some(Varying::Scalars(scalars)) => (
                FromElements::build(builder, scalars, ty),
                LaneOrder::Forward,
            ),
            Some(&Varying::Vector(vector, own_order)) => (vector, own_order),
            None if self.lanes == 1 => return self.uniform.get(old),
            None => return Broadcast::build(builder, self.uniform.get(old), ty),
        };
        if own_order == order {
            vector
        } else {
            reverse(builder, vector)
        }
    }

    /// Copies an op that has no regions.
    pub(super) fn copy(&mut self, builder: &mut Builder<'_>, op: Op) {
        builder.set_current_location(builder.location(op));
        let plan = Rc::clone(&self.plan);
        if let Some((group, method)) = plan.access(op) {
            return self.copy_access(builder, op, group, method);
        }
        let is_scalar = |form: &Varying| matches!(form, Varying::Scalars(_));
        let stays_scalar =
            plan.prefers_scalars(op) && self.varying_operands(builder, op).all(is_scalar);
        if self.varying_operands(builder, op).next().is_none() {
            self.copy_once(builder, op);
        } else if let &[result] = builder.results(op)
            && !stays_scalar
            && let Some(lanes) = progression::build(builder, self, self.origin, result)
        {
            self.define_widened(result, lanes);
        } else if has_vector_form(builder, op) && !stays_scalar {
            self.copy_on_vectors(builder, op);
        } else {
            self.copy_for_each_lane(builder, op);
        }
    }

    fn varying_operands<'a>(&'a self, ir: &'a Ir, op: Op) -> impl Iterator<Item = &'a Varying> {
        ir.operands(op)
            .iter()
            .filter_map(|operand| self.varying.get(operand))
    }

    /// Copies an op that is the same in all lanes. In a branch, it may run although no lane takes
    /// that, and must then raise nothing.
    fn copy_once(&mut self, builder: &mut Builder<'_>, op: Op) {
        match self.mask {
            Some(mask) if self.mask != self.body_mask && builder.may_raise(op) => {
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
        let is_reversed = |form: &Varying| matches!(form, Varying::Vector(_, LaneOrder::Reversed));
        let order = if self.mask.is_none() && self.varying_operands(builder, op).all(is_reversed) {
            LaneOrder::Reversed
        } else {
            LaneOrder::Forward
        };
        let mut state = builder.state(op);
        for operand in &mut state.operands {
            *operand = self.in_order(builder, *operand, order);
        }
        for ty in &mut state.result_types {
            *ty = self.widened_type(*ty);
        }
        if let Some(mask) = self.mask
            && is_integer_division(builder, op)
            && !builder.is_total(op)
        {
            let divisor = state.operands[1];
            let one = arith::int(builder, 1, builder.ty(divisor));
            state.operands[1] = Select::build(builder, mask, divisor, one);
        }
        let copy = builder.insert(state);
        if let Some(mask) = self.mask {
            arith::mask_exceptions(builder, copy, mask);
        }
        for (&old, &new) in builder.results(op).iter().zip(builder.results(copy)) {
            self.define_in_order(old, new, order);
        }
    }

    fn copy_access(&mut self, builder: &mut Builder<'_>, op: Op, group: &Group, method: Method) {
        match method {
            Method::Contiguous => self.copy_contiguous(builder, op, group),
            Method::Indexed => self.copy_indexed(builder, group.reference(op)),
            // Of stores to one element, only the last counts.
            Method::PerLane if group.pattern == Pattern::Invariant => {
                self.copy_for_lane(builder, op, self.lanes - 1);
            }
            Method::PerLane => self.copy_for_each_lane(builder, op),
        }
    }

    fn copy_for_lane(&self, builder: &mut Builder<'_>, op: Op, lane: usize) -> Op {
        let mut state = builder.state(op);
        for operand in &mut state.operands {
            *operand = self.in_lane(builder, *operand, lane);
        }
        let Some(mask) = self.mask.filter(|_| builder.may_raise(op)) else {
            return builder.insert(state);
        };
        let is_on = Extract::create(builder, mask, lane);
        let copy = builder.insert(state);
        arith::mask_exceptions(builder, copy, is_on);
        copy
    }

    fn copy_for_each_lane(&mut self, builder: &mut Builder<'_>, op: Op) {
        let lanes = 0..self.lanes;
        let copies: Vec<Op> = lanes
            .map(|lane| self.copy_for_lane(builder, op, lane))
            .collect();
        for (index, &old) in builder.results(op).iter().enumerate() {
            let scalars = copies.iter().map(|&copy| builder.results(copy)[index]);
            self.define_scalars(old, scalars.collect());
        }
    }
}
