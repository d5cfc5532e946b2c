//! Taking conditions out of loops.

use terrace_dialects::IfBranch;
use terrace_dialects::affine::{AppliedMap, For, If, Max, Min};
use terrace_ir::prelude::*;

use super::reorder::split_before;
use crate::loops::analysis::{is_innermost, loop_of_counter, slope};

/// How many times the ops of a function may grow.
const MAX_GROWTH: usize = 3;
const MAX_NEST_OPS: usize = 256;

/// The outermost of the loops of step 1 around `choice` in which its inputs are fixed. Those with longer steps go over
/// tiles, where a test costs nothing.
fn outermost_fixed(ir: &Ir, choice: If) -> Option<For> {
    let is_fixed = |outer: Op| {
        !choice
            .inputs(ir)
            .iter()
            .any(|&input| ir.is_defined_in(input, outer))
    };
    let is_passable = |&outer: &Op| {
        ir.is::<If>(outer)
            || ir
                .cast::<For>(outer)
                .is_some_and(|outer| outer.step(ir) == 1)
    };
    let around = ir
        .ancestors(choice)
        .take_while(is_passable)
        .take_while(|&outer| is_fixed(outer));
    around
        .filter_map(|outer| ir.cast::<For>(outer))
        .filter(|outer| outer.inits(ir).is_empty())
        .last()
}

/// Replaces, within `nest`, each conditional that tests what `test` does by the branch for `holds`.
fn decide(ir: &mut Ir, nest: Op, test: If, holds: bool) -> Result {
    let is_same = |other: &If| {
        other.condition(ir) == test.condition(ir) && other.inputs(ir) == test.inputs(ir)
    };
    let same: Vec<If> = ir
        .descendants_post_order(nest)
        .into_iter()
        .filter_map(|op| ir.cast(op))
        .filter(is_same)
        .collect();
    same.into_iter().try_for_each(|choice| {
        let exit = ir
            .entry_block(choice.branch(ir, IfBranch::taken_if(holds)))
            .and_then(|block| Some((block, ir.terminator(block)?)));
        let Some((block, exit)) = exit else {
            return ir.erase_op(choice);
        };
        let results = ir.operands(exit).to_vec();
        ir.erase_op(exit)?;
        ir.inline_block(block, InsertPoint::Before(choice.into()), &[]);
        ir.replace_op(choice, &results)
    })
}

/// Replaces `nest` by a test like `choice`, with a copy of it in each branch, and returns that.
fn move_out(ir: &mut Ir, choice: If, nest: For) -> Result<Op> {
    let (inputs, condition) = (choice.inputs(ir).to_vec(), choice.condition(ir));
    let builder = &mut Builder::before(ir, nest);
    let test = If::build(builder, &inputs, condition, &[]);
    for holds in [false, true] {
        let end = test.add_branch(builder, IfBranch::taken_if(holds));
        let copy = builder
            .at(InsertPoint::Before(end.into()))
            .insert_clone(nest, &mut Mapping::default());
        decide(builder, copy, test, holds)?;
    }
    ir.erase_op(nest).map(|()| test.into())
}

/// A condition in the body of a loop that is `slope * counter + offset >= 0`, and so changes its outcome once.
struct Turn {
    op: For,
    slope: i64,
    offset: AppliedMap,
}

impl Turn {
    fn of(ir: &Ir, choice: If) -> Option<Self> {
        let op = ir
            .cast::<For>(ir.parent_op(choice)?)
            .filter(|op| op.step(ir) == 1)?;
        let &[
            AffineConstraint {
                is_equality: false, ..
            },
        ] = choice.condition(ir).constraints()
        else {
            return None;
        };
        let (counter, side) = (op.counter(ir), choice.applied(ir).composed(ir));
        let slope = slope(side.map.results()[0], side.input(counter))
            .filter(|&slope| slope != 0 && slope != i64::MIN)?;
        let offset = side.substitute(counter, &AppliedMap::constant(0));
        let is_fixed = !offset
            .operands
            .iter()
            .any(|&operand| ir.is_defined_in(operand, op));
        is_fixed.then_some(Self { op, slope, offset })
    }

    /// The first iteration with the other outcome.
    fn build_point(&self, builder: &mut Builder<'_>) -> AppliedMap {
        let (rises, greatest) = (
            self.slope > 0,
            i64::MAX >> (64 - builder.context().index_width()),
        );
        let mut quotient = self.offset.with_results(vec![
            self.offset.map.results()[0].floor_div(self.slope.abs()),
        ]);
        // The last step must not overflow where a program passes the end of the range for "always" or "never".
        let is_modest = |&operand: &Value| loop_of_counter(builder, operand).is_some();
        if !quotient.operands.iter().all(is_modest)
            || quotient.map.results()[0].linear().constant.unsigned_abs() > greatest as u64 / 2
        {
            let both = AppliedMap::concat([
                &quotient,
                &AppliedMap::constant(if rises { -greatest } else { greatest - 1 }),
            ]);
            quotient = AppliedMap::symbol(if rises {
                Max::create(builder, &both)
            } else {
                Min::create(builder, &both)
            });
        }
        if rises {
            quotient.with_results(vec![-quotient.map.results()[0]])
        } else {
            quotient.shifted(1)
        }
    }

    /// Cuts the loop in two, and settles `choice` in both.
    fn cut(self, ir: &mut Ir, choice: If) -> Result<[Op; 2]> {
        let point = self.build_point(&mut Builder::before(ir, self.op));
        let before = split_before(ir, self.op, &point);
        let mut pairs = ir.ops(self.op.block(ir)).zip(ir.ops(before.block(ir)));
        let copy = pairs
            .find(|&(original, _)| original == choice.into())
            .and_then(|(_, copy)| ir.cast(copy));
        drop(pairs);
        decide(
            ir,
            before.into(),
            copy.expect("the copy has each op"),
            self.slope < 0,
        )?;
        decide(ir, self.op.into(), choice, self.slope > 0)?;
        Ok([before.into(), self.op.into()])
    }
}

/// Gives each loop nest a copy for either outcome of a condition in it, as far as a budget allows. Where the condition
/// is fixed, a test chooses the copy. Where it changes once in an innermost loop, that is cut there.
pub(crate) fn unswitch(ir: &mut Ir) -> Result {
    let mut budget = MAX_GROWTH * ir.descendants(ir.root()).count();
    let mut affords = |ir: &Ir, nest: For| {
        let size = ir.descendants(nest).take(MAX_NEST_OPS + 1).count();
        let is_affordable = size <= budget.min(MAX_NEST_OPS);
        budget -= if is_affordable { size } else { 0 };
        is_affordable
    };
    let mut pending = ir.find_all::<If>();
    pending.reverse();
    while let Some(choice) = pending.pop() {
        if ir.is_erased(choice)
            || !choice
                .applied(ir)
                .map
                .results()
                .iter()
                .all(|side| side.is_quasi_affine())
        {
            continue;
        }
        let copies =
            if let Some(nest) = outermost_fixed(ir, choice).filter(|&nest| affords(ir, nest)) {
                vec![move_out(ir, choice, nest)?]
            } else if let Some(turn) = Turn::of(ir, choice)
                .filter(|turn| is_innermost(ir, turn.op) && affords(ir, turn.op))
            {
                turn.cut(ir, choice)?.into()
            } else {
                continue;
            };
        for copy in copies {
            pending.extend(
                ir.descendants_post_order(copy)
                    .into_iter()
                    .filter_map(|op| ir.cast::<If>(op)),
            );
        }
    }
    Ok(())
}
