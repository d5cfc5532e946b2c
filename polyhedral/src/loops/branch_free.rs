//! Versioning on conditionals that are never taken: a loop gets a copy without them, for the runs
//! in which their conditions fail in every iteration.
//!
//! ```text
//! for i in l..u { if i == k { A };  B }    =>    if k < l or k >= u { for i in l..u { B } }
//!                                                else { the loop as it was }
//! ```
//!
//! In a tiled triangular nest, that frees all tiles which the diagonal does not cross.

use terrace_dialects::IfBranch;
use terrace_dialects::affine::{For, If, Max, Min};
use terrace_ir::prelude::*;

use super::{Refusal, guard, version};
use crate::nest::{Bounds, difference, slope};

/// A loop, and parts of its body of which it can be told beforehand that none does anything.
pub struct BranchFreeVersioning {
    op: For,
    idle: Vec<IdlePart>,
    /// A conditional in the body that is to be taken in every iteration.
    taken: Option<If>,
}

/// A conditional or a nest in the body.
struct IdlePart {
    op: Op,
    /// It does nothing unless all of these are at least zero. They are linear in the counter.
    constraints: Vec<AppliedMap>,
}

impl BranchFreeVersioning {
    /// Checks that each of `conditionals` lies directly in the body of `op`, has no `else`, and
    /// depends on nothing in the loop but, linearly, its counter.
    pub fn check(ir: &Ir, op: For, conditionals: &[If]) -> Result<Self, Refusal> {
        if conditionals.is_empty() {
            return Err(Refusal::NothingToDo);
        }
        let parts = conditionals
            .iter()
            .map(|&it| IdlePart::of(ir, op, it.into()));
        Ok(Self {
            op,
            idle: parts.collect::<Result<_, _>>()?,
            taken: None,
        })
    }

    /// Checks that the body of `op` can be reduced to the branch of one such conditional, `taken`.
    /// Beside it, there may be others, and nests of loops that can be empty.
    pub(crate) fn keeping(ir: &Ir, op: For, taken: If) -> Result<Self, Refusal> {
        check_conditional(ir, op, taken)?;
        let kept = [Op::from(taken), op.terminator(ir).into()];
        let others = ir.ops(op.block(ir));
        let others = others.filter(|&it| !kept.contains(&it) && !ir.is_total(it));
        let parts = others.map(|other| IdlePart::of(ir, op, other));
        Ok(Self {
            op,
            idle: parts.collect::<Result<_, _>>()?,
            taken: Some(taken),
        })
    }

    /// Removes the conditionals from the loop. Returns the copy that keeps them.
    pub fn apply(self, ir: &mut Ir) -> Result<For> {
        let Self { op, idle, taken } = self;
        let lower = op.lower(ir);
        let upper = op.upper(ir);
        let builder = &mut Builder::before(ir, op);
        let range = CounterRange {
            counter: op.counter(builder),
            first: AppliedMap::symbol(Max::create(builder, &lower)),
            last: AppliedMap::symbol(Min::create(builder, &upper.shifted(-1))),
        };
        let mut conditions = Vec::new();
        for part in &idle {
            conditions.push(range.build_never_met(builder, &part.constraints));
        }
        for constraint in taken.map_or(Vec::new(), |taken| constraints_of(ir, taken)) {
            conditions.push(negated(&range.greatest(&negated(&constraint))));
        }
        let copy = version::copy_unless(ir, op, &conditions);
        for part in idle {
            ir.erase_op(part.op)?;
        }
        if let Some(taken) = taken {
            guard::inline_branch(ir, taken)?;
        }
        Ok(copy)
    }
}

impl IdlePart {
    fn of(ir: &Ir, around: For, op: Op) -> Result<Self, Refusal> {
        if let Some(conditional) = ir.cast::<If>(op) {
            check_conditional(ir, around, conditional)?;
            let constraints = constraints_of(ir, conditional);
            return Ok(Self { op, constraints });
        }
        let outermost = ir.cast::<For>(op).filter(|_| ir.results(op).is_empty());
        let only_loop = |outer: &For| {
            let mut work = ir.ops(outer.block(ir)).filter(|&it| !ir.is_total(it));
            let inner = ir.cast::<For>(work.next()?)?;
            (work.next() == Some(outer.terminator(ir).into())).then_some(inner)
        };
        let nest = std::iter::successors(outermost, only_loop);
        let gaps = nest.flat_map(|inner| Bounds::of(ir, inner).non_empty());
        let constraints: Vec<AppliedMap> = gaps
            .filter(|gap| check_sides(ir, around, gap).is_ok())
            .collect();
        if constraints.is_empty() {
            return Err(Refusal::NotPerfect);
        }
        Ok(Self { op, constraints })
    }
}

/// What has to be at least zero for `conditional` to be taken.
fn constraints_of(ir: &Ir, conditional: If) -> Vec<AppliedMap> {
    let sides = conditional.applied(ir).split();
    let mut constraints = Vec::new();
    for (side, constraint) in sides
        .into_iter()
        .zip(conditional.condition(ir).constraints())
    {
        if constraint.is_equality {
            constraints.push(negated(&side));
        }
        constraints.push(side);
    }
    constraints
}

fn negated(expr: &AppliedMap) -> AppliedMap {
    difference(&AppliedMap::constant(0), expr, 0)
}

fn check_conditional(ir: &Ir, op: For, conditional: If) -> Result<(), Refusal> {
    let has_else = ir
        .entry_block(conditional.branch(ir, IfBranch::Else))
        .is_some();
    if has_else || ir.parent_op(conditional) != Some(op.into()) {
        return Err(Refusal::NotPerfect);
    }
    check_sides(ir, op, &conditional.applied(ir))
}

/// Checks that `sides` depend on nothing in `op` but, linearly, its counter.
fn check_sides(ir: &Ir, op: For, sides: &AppliedMap) -> Result<(), Refusal> {
    let counter = op.counter(ir);
    let varying: Vec<Value> = (sides.operands.iter().copied())
        .filter(|&input| ir.is_defined_in(input, op))
        .collect();
    if !varying.is_empty() && varying != [counter] {
        return Err(Refusal::NotInvariant);
    }
    let is_linear =
        |&side: &AffineExpr| side.is_quasi_affine() && slope(side, sides.input(counter)).is_some();
    if sides.map.results().is_empty() || !sides.map.results().iter().all(is_linear) {
        return Err(Refusal::NotLinear);
    }
    Ok(())
}

/// A counter with its least and greatest value.
struct CounterRange {
    counter: Value,
    first: AppliedMap,
    last: AppliedMap,
}

impl CounterRange {
    /// Builds what is at least zero if one of `constraints` fails over the whole range.
    fn build_never_met(&self, builder: &mut Builder<'_>, constraints: &[AppliedMap]) -> AppliedMap {
        let maxima: Vec<_> = constraints.iter().map(|it| self.greatest(it)).collect();
        let tightest = Min::create(builder, &AppliedMap::concat(&maxima));
        AppliedMap::symbol(tightest).with_results(vec![-AffineExpr::symbol(0) - 1])
    }

    /// The greatest value of `side`, which has one result.
    fn greatest(&self, side: &AppliedMap) -> AppliedMap {
        let rises = slope(side.map.results()[0], side.input(self.counter)) > Some(0);
        let end = if rises { &self.last } else { &self.first };
        side.substitute(self.counter, end)
    }
}
