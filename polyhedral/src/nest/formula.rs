//! Values that follow from the counter of a loop, and so can be computed for any iteration.

use terrace_dialects::affine::For;
use terrace_dialects::arith::{AddI, IndexCast, MulI, ShLI, SubI, TruncI};
use terrace_ir::prelude::*;

use super::reference::resolve;
use super::{is_lane_type, slope};

/// The most ops in a formula.
const MAX_OPS: usize = 16;

/// The ops that compute a value from a counter and from invariants. They can run anywhere.
pub(crate) struct Formula {
    pub(crate) value: Value,
    pub(crate) counter: Value,
    /// In an order in which they can run.
    pub(crate) ops: Vec<Op>,
    /// The invariants that it uses, and the counter if it uses that.
    pub(crate) inputs: Vec<Value>,
}

impl Formula {
    /// That of `value` within the loop `op`.
    pub(crate) fn in_loop(ir: &Ir, op: For, value: Value) -> Option<Self> {
        let varies = |value| ir.is_defined_in(value, op);
        Self::of(ir, value, op.counter(ir), &varies)
    }

    /// That of `value`. `varies` says which values are no invariants.
    pub(crate) fn of(
        ir: &Ir,
        value: Value,
        counter: Value,
        varies: &dyn Fn(Value) -> bool,
    ) -> Option<Self> {
        let mut formula = Self {
            value,
            counter,
            ops: Vec::new(),
            inputs: Vec::new(),
        };
        formula.add(ir, value, varies, MAX_OPS)?;
        Some(formula)
    }

    fn add(
        &mut self,
        ir: &Ir,
        value: Value,
        varies: &dyn Fn(Value) -> bool,
        depth: usize,
    ) -> Option<()> {
        if value == self.counter || !varies(value) {
            self.inputs.push(value);
            return Some(());
        }
        let op = ir.defining_op(value)?;
        if self.ops.contains(&op) {
            return Some(());
        }
        if self.ops.len() >= MAX_OPS || !ir.is_speculatable(op) {
            return None;
        }
        for &operand in ir.operands(op) {
            self.add(ir, operand, varies, depth.checked_sub(1)?)?;
        }
        self.ops.push(op);
        Some(())
    }

    pub(crate) fn is_invariant(&self) -> bool {
        !self.inputs.contains(&self.counter)
    }

    /// What the value gains from each iteration to the next, if it is an arithmetic progression in
    /// integers that fit in lanes.
    pub(crate) fn step(&self, ir: &Ir) -> Option<Step> {
        if !is_lane_type(ir.ty(self.value)) {
            return None;
        }
        self.step_of(ir, self.value, MAX_OPS / 2)
    }

    fn is_computed(&self, ir: &Ir, value: Value) -> bool {
        let is_own = ir
            .defining_op(value)
            .is_some_and(|op| self.ops.contains(&op));
        is_own && ir.constant(value).is_none()
    }

    fn step_of(&self, ir: &Ir, value: Value, depth: usize) -> Option<Step> {
        if !self.is_computed(ir, value) {
            return Some(Step::constant(0));
        }
        let op = ir.defining_op(value)?;
        let step_of = |operand: Value| self.step_of(ir, operand, depth.checked_sub(1)?);
        match *ir.operands(op) {
            [index] if ir.is::<IndexCast>(op) => self.step_of_index(ir, index),
            [wide] if ir.is::<TruncI>(op) => step_of(wide),
            [lhs, rhs] if ir.is::<AddI>(op) => step_of(lhs)?.plus(step_of(rhs)?),
            [lhs, rhs] if ir.is::<SubI>(op) => step_of(lhs)?.plus(step_of(rhs)?.scaled(-1)),
            [lhs, rhs] if ir.is::<ShLI>(op) => {
                let amount = ir.constant_int(rhs)?.try_into().ok()?;
                Some(step_of(lhs)?.scaled(1i64.checked_shl(amount)?))
            }
            [lhs, rhs] | [rhs, lhs] if ir.is::<MulI>(op) && !self.is_computed(ir, rhs) => {
                step_of(lhs)?.times(ir, rhs)
            }
            _ => None,
        }
    }

    fn step_of_index(&self, ir: &Ir, index: Value) -> Option<Step> {
        let applied = resolve(ir, &AppliedMap::identity(&[index]));
        let operands = &applied.operands;
        if operands.iter().any(|&value| self.is_computed(ir, value)) {
            return None;
        }
        slope(applied.map.results()[0], applied.input(self.counter)).map(Step::constant)
    }
}

/// The step of a progression, in wrapping integers: a constant, times an invariant if there is one.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(crate) constant: i64,
    /// It may be of a wider type than the progression.
    pub(crate) factor: Option<Value>,
}

impl Step {
    fn constant(constant: i64) -> Self {
        let factor = None;
        Self { constant, factor }
    }

    fn scaled(self, scale: i64) -> Self {
        let constant = self.constant.wrapping_mul(scale);
        Self { constant, ..self }
    }

    fn times(self, ir: &Ir, invariant: Value) -> Option<Self> {
        if let Some(scale) = ir.constant_int(invariant) {
            return Some(self.scaled(scale));
        }
        let factor = Some(invariant);
        self.factor.is_none().then_some(Self { factor, ..self })
    }

    fn plus(self, other: Self) -> Option<Self> {
        if self.constant == 0 {
            return Some(other);
        }
        let constant = self.constant.wrapping_add(other.constant);
        let is_alike = other.constant == 0 || self.factor == other.factor;
        is_alike.then_some(Self { constant, ..self })
    }
}

/// Whether the result of `op` is an arithmetic progression along the loop `around`. Its lanes then
/// take one addition of vectors.
pub(crate) fn is_progression(ir: &Ir, around: For, op: Op) -> bool {
    let &[result] = ir.results(op) else {
        return false;
    };
    Formula::in_loop(ir, around, result).is_some_and(|formula| formula.step(ir).is_some())
}
