//! Index-set splitting: cuts a loop into consecutive parts, at a given iteration or where a
//! condition on its counter changes.
//!
//! ```text
//! for i in 0..n { if i < k { A } else { B } }    =>    for i in 0..min(k, n) { A }
//!                                                      for i in max(k, 0)..n { B }
//! ```

use terrace_dialects::IfBranch;
use terrace_dialects::affine::{For, If, Max, Min};
use terrace_ir::prelude::*;

use super::unswitch::{resolve_conditionals, same_tests};
use super::{Refusal, require_unit_step, version};
use crate::nest::{range_of_counter, slope};

/// The loops on either side of a cut.
#[derive(Clone, Copy, Debug)]
pub struct Halves {
    /// A copy, with the earlier iterations.
    pub below: For,
    /// The old loop, with the later ones.
    pub above: For,
}

/// A loop, and an iteration that is known before it starts.
pub struct IndexSetSplit {
    op: For,
    point: AppliedMap,
}

impl IndexSetSplit {
    /// Checks that `op` can be cut at the one result of `point`, which may lie outside its bounds.
    pub fn check(ir: &Ir, op: For, point: &AppliedMap) -> Result<Self, Refusal> {
        require_unit_step(ir, op)?;
        if point.map.results().len() != 1 {
            return Err(Refusal::Shape);
        }
        if point.varies_in(ir, op) {
            return Err(Refusal::NotInvariant);
        }
        let point = point.clone();
        Ok(Self { op, point })
    }

    /// Makes two loops, of which the second starts at the point.
    pub fn apply(self, ir: &mut Ir) -> Halves {
        Halves {
            below: split_before(ir, self.op, &self.point),
            above: self.op,
        }
    }

    /// Makes three loops, of which the middle one runs only the iteration at the point.
    pub fn isolate(self, ir: &mut Ir) -> Halves {
        let below = split_before(ir, self.op, &self.point);
        split_before(ir, self.op, &self.point.shifted(1));
        Halves {
            below,
            above: self.op,
        }
    }
}

/// Moves the iterations below `point` into a copy before `op`, and returns that.
fn split_before(ir: &mut Ir, op: For, point: &AppliedMap) -> For {
    let copy = Builder::before(ir, op).insert_clone(op, &mut Mapping::default());
    let copy = For::from_op_unchecked(copy);
    copy.set_upper(ir, &AppliedMap::concat([&op.upper(ir), point]));
    op.set_lower(ir, &AppliedMap::concat([&op.lower(ir), point]));
    let reached = copy.results(ir).to_vec();
    op.set_inits(ir, &reached);
    copy
}

/// A conditional that needs `slope * counter + offset >= 0`, which changes at most once in its loop.
pub struct ConditionSplit {
    op: For,
    conditional: If,
    /// Which of its constraints that is, or is one half of.
    constraint: usize,
    slope: i64,
    offset: AppliedMap,
}

impl ConditionSplit {
    /// Checks `conditional`, and the loop in whose body it lies.
    pub fn check(ir: &Ir, conditional: If) -> Result<Self, Refusal> {
        let parent = ir.parent_op(conditional).and_then(|op| ir.cast::<For>(op));
        let op = parent.ok_or(Refusal::NotPerfect)?;
        require_unit_step(ir, op)?;
        let counter = op.counter(ir);
        let sides = conditional.applied(ir).split();
        let moving = sides.iter().enumerate().find_map(|(constraint, side)| {
            let composed = side.composed(ir);
            let slope = slope(composed.map.results()[0], composed.input(counter))?;
            let is_linear = !matches!(slope, 0 | i64::MIN) && version::is_quasi_affine(side);
            is_linear.then_some((constraint, composed, slope))
        });
        let (constraint, side, slope) = moving.ok_or(Refusal::NotLinear)?;
        let offset = side.substitute(counter, &AppliedMap::constant(0));
        if offset.varies_in(ir, op) {
            return Err(Refusal::NotInvariant);
        }
        Ok(Self {
            op,
            conditional,
            constraint,
            slope,
            offset,
        })
    }

    /// The loop that would be cut.
    pub fn split_loop(&self) -> For {
        self.op
    }

    /// Cuts the loop in two. One part has the second branch. The other has the first, under the
    /// constraints that are left, if there are any.
    pub fn apply(self, ir: &mut Ir) -> Result<Halves> {
        let point = self.build_point(&mut Builder::before(ir, self.op));
        let position = ir
            .ops(self.op.block(ir))
            .position(|op| op == self.conditional.into());
        let below = split_before(ir, self.op, &point);
        let copy = position.and_then(|position| ir.ops(below.block(ir)).nth(position));
        let copy = If::from_op_unchecked(copy.expect("the copy has each op"));

        let mut parts = [(below, copy), (self.op, self.conditional)];
        if self.slope < 0 {
            parts.reverse();
        }
        let [(failing, failed), (holding, held)] = parts;
        resolve_conditionals(ir, failing.into(), failed, IfBranch::Else)?;
        self.drop_constraint(ir, holding, held)?;
        Ok(Halves {
            below,
            above: self.op,
        })
    }

    /// Takes the inequality out of `test` and its like within `part`, where it always holds.
    fn drop_constraint(&self, ir: &mut Ir, part: For, test: If) -> Result {
        let set = test.condition(ir);
        let mut left = set.constraints().to_vec();
        let dropped = left.remove(self.constraint);
        if dropped.is_equality {
            left.push(AffineConstraint {
                expr: -dropped.expr,
                is_equality: false,
            });
        }
        if left.is_empty() {
            return resolve_conditionals(ir, part.into(), test, IfBranch::Then);
        }
        let left = IntegerSet::new(set.dims(), set.symbols(), left);
        for conditional in same_tests(ir, part.into(), test) {
            conditional.set_condition(ir, left);
            // Without the inputs that it no longer uses, it may be invariant.
            let sides = conditional.applied(ir).composed(ir);
            conditional.set_applied(ir, &sides);
        }
        Ok(())
    }

    /// The first iteration with the other outcome.
    fn build_point(&self, builder: &mut Builder<'_>) -> AppliedMap {
        let quotient = self.offset.map.results()[0].floor_div(self.slope.abs());
        let mut quotient = self.offset.with_results(vec![quotient]);

        // A program may pass the end of the range for "always" or "never". Negating that, or adding
        // one to it, must not overflow.
        let greatest = i64::MAX >> (64 - builder.context().index_width());
        let is_counter = |&operand: &Value| range_of_counter(builder, operand).is_some();
        let constant = quotient.map.results()[0].linear().constant;
        let may_be_extreme = !quotient.operands.iter().all(is_counter)
            || constant.unsigned_abs() > greatest as u64 / 2;

        if self.slope > 0 {
            if may_be_extreme {
                let both = AppliedMap::concat([&quotient, &AppliedMap::constant(-greatest)]);
                quotient = AppliedMap::symbol(Max::create(builder, &both));
            }
            quotient.with_results(vec![-quotient.map.results()[0]])
        } else {
            if may_be_extreme {
                let both = AppliedMap::concat([&quotient, &AppliedMap::constant(greatest - 1)]);
                quotient = AppliedMap::symbol(Min::create(builder, &both));
            }
            quotient.shifted(1)
        }
    }
}
