//! Making a nest perfect for the runs in which the conditionals between its loops do nothing, as in tiles off a diagonal.

use terrace_dialects::IfBranch;
use terrace_dialects::affine::{AppliedMap, For, If, Max, Min};
use terrace_ir::prelude::*;

use super::guard;
use crate::loops::analysis::{innermost_loops, slope};

const MAX_NEST_OPS: usize = 256;

/// Gives each such nest of three loops a copy without its conditionals, under a test that none would be taken.
pub(crate) fn separate_quiet_runs(ir: &mut Ir) -> Result {
    for leaf in innermost_loops(ir, ir.root()) {
        // It may have been in a conditional beside an earlier one.
        if ir.is_erased(leaf) {
            continue;
        }
        let parent = |op: For| {
            ir.cast::<For>(ir.parent_op(op)?)
                .filter(|op| op.step(ir) == 1)
        };
        let nest = parent(leaf)
            .filter(|&middle| ir.descendants(middle).find_map(|op| ir.cast(op)) == Some(leaf));
        let Some((outer, middle)) = nest.and_then(|middle| Some((parent(middle)?, middle))) else {
            continue;
        };
        let Some(choices) = conditionals_beside(ir, outer, middle) else {
            continue;
        };
        let (lower, upper) = (outer.lower(ir), outer.upper(ir));
        let builder = &mut Builder::before(ir, outer);
        let ends = [
            Max::create(builder, &lower),
            Min::create(builder, &upper.shifted(-1)),
        ]
        .map(AppliedMap::symbol);
        let never: Vec<_> = choices
            .iter()
            .map(|&choice| build_never_taken(builder, choice, outer, &ends))
            .collect();
        guard(ir, outer, &never, true);
        choices
            .into_iter()
            .try_for_each(|choice| ir.erase_op(choice))?;
    }
    Ok(())
}

/// The conditionals in the body of `outer`, if there are any, and `middle` is all else that matters in it.
fn conditionals_beside(ir: &Ir, outer: For, middle: For) -> Option<Vec<If>> {
    let is_small = ir.descendants(outer).nth(MAX_NEST_OPS).is_none();
    let others = ir
        .ops(outer.block(ir))
        .filter(|&op| op != middle.into() && op != outer.terminator(ir).into());
    let is_foreseeable = |choice: &If| {
        let (counter, sides) = (outer.counter(ir), choice.applied(ir));
        let is_linear = |&side: &AffineExpr| {
            side.is_quasi_affine() && slope(side, sides.input(counter)).is_some()
        };
        ir.entry_block(choice.branch(ir, IfBranch::Else)).is_none()
            && sides
                .operands
                .iter()
                .all(|&input| input == counter || !ir.is_defined_in(input, outer))
            && sides
                .operands
                .iter()
                .filter(|&&input| input == counter)
                .count()
                <= 1
            && !sides.map.results().is_empty()
            && sides.map.results().iter().all(is_linear)
    };
    let choices = others
        .filter(|&op| !ir.is_total(op))
        .map(|op| ir.cast(op).filter(is_foreseeable));
    (is_small && outer.inits(ir).is_empty())
        .then(|| choices.collect::<Option<Vec<_>>>())?
        .filter(|all| !all.is_empty())
}

/// What is at least zero if one constraint of `choice` fails in all iterations of `outer`, which has these `ends`.
fn build_never_taken(
    builder: &mut Builder<'_>,
    choice: If,
    outer: For,
    ends: &[AppliedMap; 2],
) -> AppliedMap {
    let (counter, sides) = (outer.counter(builder), choice.applied(builder));
    let constraints = choice
        .condition(builder)
        .constraints()
        .iter()
        .zip(sides.map.results());
    let inequalities = constraints
        .flat_map(|(kind, &side)| [side].into_iter().chain(kind.is_equality.then(|| -side)));
    let greatest = |side: AffineExpr| {
        let rises = slope(side, sides.input(counter)) > Some(0);
        sides
            .with_results(vec![side])
            .substitute(counter, &ends[usize::from(rises)])
    };
    let tightest = Min::create(
        builder,
        &AppliedMap::concat(&inequalities.map(greatest).collect::<Vec<_>>()),
    );
    AppliedMap::symbol(tightest).with_results(vec![-AffineExpr::symbol(0) - 1])
}
