//! Loop versioning: a loop goes under a run-time test, so that later transforms may assume what was
//! tested. A copy of it runs when the test fails.
//!
//! ```text
//! for i { a[i] = b[i] }    =>    if apart(a, b) { x, y = distinct(a, b);  for i { x[i] = y[i] } }
//!                                else { for i { a[i] = b[i] } }
//! ```

use terrace_dialects::IfBranch;
use terrace_dialects::affine::{self, Apply, For};
use terrace_dialects::arith::{MaxSI, MinSI};
use terrace_dialects::memref::overlap::{MemrefUse, OverlapTest};
use terrace_ir::prelude::*;

use super::Refusal;
use super::bounds::{distance, end_of, start_of};
use crate::nest::{Reference, references, slope};

/// A loop, and affine conditions that can be tested before it.
pub struct Versioning {
    op: For,
    conditions: Vec<AppliedMap>,
}

impl Versioning {
    /// Checks that `conditions` can be tested before `op`. They hold if all their results are at
    /// least zero.
    pub fn check(ir: &Ir, op: For, conditions: &[AppliedMap]) -> Result<Self, Refusal> {
        if conditions.is_empty() {
            return Err(Refusal::NothingToDo);
        }
        for condition in conditions {
            if condition.varies_in(ir, op) {
                return Err(Refusal::NotInvariant);
            }
            if !is_quasi_affine(condition) {
                return Err(Refusal::NotLinear);
            }
        }
        let conditions = conditions.to_vec();
        Ok(Self { op, conditions })
    }

    /// Runs the loop only where the conditions hold. Returns the copy that runs otherwise.
    pub fn apply(self, ir: &mut Ir) -> For {
        copy_unless(ir, self.op, &self.conditions)
    }
}

/// A nest that writes a memref which may overlap another of its memrefs.
pub struct OverlapVersioning {
    op: For,
    test: OverlapTest,
    /// For each unbounded memref, the rows of each of its references.
    rows: Vec<(Value, Vec<Rows>)>,
}

/// The first subscripts that a reference has in a loop.
struct Rows {
    first: AppliedMap,
    /// One past the last.
    end: AppliedMap,
}

impl Rows {
    /// `None` unless the subscript is linear in the counter of `op`, and nothing else there changes it.
    fn of(ir: &Ir, reference: &Reference, op: For) -> Option<Self> {
        let counter = op.counter(ir);
        let row = reference.subscripts.split().into_iter().next()?;
        let lower = op.lower(ir).split().into_iter().next()?;
        let upper = op.upper(ir).split().into_iter().next()?;
        let mut ends =
            [lower, upper.shifted(-1)].map(|bound| row.substitute(counter, &bound).composed(ir));
        if slope(row.map.results()[0], row.input(counter))? < 0 {
            ends.reverse();
        }
        let is_known = |end: &AppliedMap| !end.varies_in(ir, op) && is_quasi_affine(end);
        let has_layout = ir.ty(reference.buffer).as_memref()?.layout.is_some();
        if has_layout || !ends.iter().all(is_known) {
            return None;
        }
        let [first, last] = ends;
        Some(Self {
            first,
            end: last.shifted(1),
        })
    }

    /// Builds the least first row and the greatest end.
    fn build_hull(builder: &mut Builder<'_>, all: &[Self]) -> [Value; 2] {
        let mut hull: Option<[Value; 2]> = None;
        for rows in all {
            let first = Apply::create(builder, &rows.first);
            let end = Apply::create(builder, &rows.end);
            hull = Some(match hull {
                None => [first, end],
                Some([least, greatest]) => [
                    MinSI::build(builder, least, first),
                    MaxSI::build(builder, greatest, end),
                ],
            });
        }
        hull.expect("a memref has a reference")
    }
}

impl OverlapVersioning {
    /// Checks that all memrefs of `op` are known before it, and that their addresses can be
    /// compared.
    pub fn check(ir: &Ir, op: For) -> Result<Self, Refusal> {
        let references = references(ir, op)?;
        let accesses = references.iter().map(|found| MemrefUse {
            memref: found.buffer,
            writes: found.is_store,
        });
        let test = OverlapTest::new(ir, accesses);
        if test.pairs() == 0 {
            return Err(Refusal::NothingToDo);
        }
        if test.has_own_view() {
            return Err(Refusal::Dependence);
        }
        if !test.can_build(ir) {
            return Err(Refusal::Layout);
        }
        let mut rows = Vec::new();
        for memref in test.unbounded(ir) {
            let own = references.iter().filter(|found| found.buffer == memref);
            let each: Option<Vec<Rows>> = own.map(|found| Rows::of(ir, found, op)).collect();
            rows.push((memref, each.ok_or(Refusal::NotLinear)?));
        }
        Ok(Self { op, test, rows })
    }

    /// How many pairs of memrefs the test compares.
    pub fn pairs(&self) -> usize {
        self.test.pairs()
    }

    /// Gives the loop memrefs that are known to be distinct. Returns the copy that runs when they
    /// are not.
    pub fn apply(self, ir: &mut Ir) -> For {
        let Self { op, test, rows } = self;
        let results = ir.types(op.results(ir));
        let builder = &mut Builder::before(ir, op);
        let hull = |(memref, each): &(Value, Vec<Rows>)| (*memref, Rows::build_hull(builder, each));
        let rows: Vec<_> = rows.iter().map(hull).collect();
        let versions = test
            .build_for_rows(builder, &results, &rows)
            .expect("the test has been checked");
        let branches = Branches {
            choice: versions.choice.into(),
            then_end: versions.checked,
            else_end: versions.fallback,
        };
        let copy = branches.copy_into_else(ir, op);
        branches.move_into_then(ir, op);
        for (buffer, promised) in versions.distinct {
            ir.replace_uses_if(buffer, promised, |ir, found| ir.is_within(found.user, op));
        }
        copy
    }
}

/// Whether `applied` divides only by positive constants, so that it cannot trap where it is moved
/// to.
pub(super) fn is_quasi_affine(applied: &AppliedMap) -> bool {
    applied
        .map
        .results()
        .iter()
        .all(|result| result.is_quasi_affine())
}

/// Runs `op` if every result of `conditions` is at least zero. Returns the copy that runs if not.
pub(super) fn copy_unless(ir: &mut Ir, op: For, conditions: &[AppliedMap]) -> For {
    let branches = Branches::before(ir, op, conditions);
    let copy = branches.copy_into_else(ir, op);
    branches.move_into_then(ir, op);
    copy
}

/// The same the other way round: the copy runs if the `conditions` hold, and `op` if not.
pub(super) fn copy_if(ir: &mut Ir, op: For, conditions: &[AppliedMap]) -> For {
    let mut branches = Branches::before(ir, op, conditions);
    std::mem::swap(&mut branches.then_end, &mut branches.else_end);
    let copy = branches.copy_into_else(ir, op);
    branches.move_into_then(ir, op);
    copy
}

/// Runs `op`, of step 1, only if it has at least so many `iterations`. Returns the copy that runs
/// otherwise, unless that is known never to happen.
pub(super) fn copy_unless_long(ir: &mut Ir, op: For, iterations: usize) -> Option<For> {
    if op.trip_count(ir) >= Some(iterations as u64) {
        return None;
    }
    let builder = &mut Builder::before(ir, op);
    let start = start_of(builder, op);
    let end = end_of(builder, op);
    let spare = distance(&start, &end).shifted(-(iterations as i64));
    Some(copy_unless(ir, op, &[spare]))
}

/// Runs `op` only if every result of `conditions` is at least zero. It is empty otherwise.
pub(super) fn skip_unless(ir: &mut Ir, op: For, conditions: &[AppliedMap]) {
    if conditions.is_empty() {
        return;
    }
    let branches = Branches::before(ir, op, conditions);
    let inits = op.inits(ir).to_vec();
    ir.set_operand_group(branches.else_end, 0, &inits);
    branches.move_into_then(ir, op);
}

/// A new conditional just before a loop, with the loop's result types, and its two terminators.
struct Branches {
    choice: Op,
    then_end: Op,
    else_end: Op,
}

impl Branches {
    fn before(ir: &mut Ir, op: For, conditions: &[AppliedMap]) -> Self {
        let AppliedMap { map, operands } = AppliedMap::concat(conditions);
        let at_least_zero = |&expr: &AffineExpr| AffineConstraint {
            expr,
            is_equality: false,
        };
        let constraints = map.results().iter().map(at_least_zero).collect();
        let set = IntegerSet::new(map.dims(), map.symbols(), constraints);
        let types = ir.types(op.results(ir));
        let builder = &mut Builder::before(ir, op);
        let choice = affine::If::build(builder, &operands, set, &types);
        Self {
            choice: choice.into(),
            then_end: choice.add_branch(builder, IfBranch::Then).into(),
            else_end: choice.add_branch(builder, IfBranch::Else).into(),
        }
    }

    fn copy_into_else(&self, ir: &mut Ir, op: For) -> For {
        let copy = Builder::before(ir, self.else_end).insert_clone(op, &mut Mapping::default());
        let results = ir.results(copy).to_vec();
        ir.set_operand_group(self.else_end, 0, &results);
        For::from_op_unchecked(copy)
    }

    fn move_into_then(&self, ir: &mut Ir, op: For) {
        ir.move_op(op, InsertPoint::Before(self.then_end));
        let results = op.results(ir).to_vec();
        for (&old, new) in results.iter().zip(ir.results(self.choice).to_vec()) {
            ir.replace_uses(old, new);
        }
        ir.set_operand_group(self.then_end, 0, &results);
    }
}
