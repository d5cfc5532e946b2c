//! Moving conditions out of the loops that do not affect them.

use terrace_dialects::affine::{For, If};
use terrace_ir::prelude::*;

/// How many times the ops of a function may grow.
const MAX_GROWTH: usize = 3;
const MAX_NEST_OPS: usize = 256;

/// The outermost of the loops of step 1 around `choice` in which its inputs are fixed. Those with longer steps go over
/// tiles, where a test costs nothing.
fn outermost_fixed(ir: &Ir, choice: If) -> Option<For> {
    let is_fixed = |outer: Op| !choice.inputs(ir).iter().any(|&input| ir.is_defined_in(input, outer));
    let is_passable =
        |&outer: &Op| ir.is::<If>(outer) || ir.cast::<For>(outer).is_some_and(|outer| outer.step(ir) == 1);
    let around = ir.ancestors(choice).take_while(is_passable).take_while(|&outer| is_fixed(outer));
    around.filter_map(|outer| ir.cast::<For>(outer)).filter(|outer| outer.inits(ir).is_empty()).last()
}

/// Replaces, within `nest`, each conditional that tests what `test` does by the branch for `holds`.
fn decide(ir: &mut Ir, nest: Op, test: If, holds: bool) -> Result {
    let is_same = |other: &If| other.condition(ir) == test.condition(ir) && other.inputs(ir) == test.inputs(ir);
    let same: Vec<If> =
        ir.descendants_post_order(nest).into_iter().filter_map(|op| ir.cast(op)).filter(is_same).collect();
    same.into_iter().try_for_each(|choice| {
        let exit = ir.entry_block(choice.branch(ir, holds)).and_then(|block| Some((block, ir.terminator(block)?)));
        let Some((block, exit)) = exit else { return ir.erase_op(choice) };
        let results = ir.operands(exit).to_vec();
        ir.erase_op(exit)?;
        ir.inline_block(block, InsertPoint::Before(choice.into()), &[]);
        ir.replace_op(choice, &results)
    })
}

/// Gives each loop nest that holds such a condition a copy for either outcome, as far as a budget allows.
pub(crate) fn unswitch(ir: &mut Ir) -> Result {
    let mut budget = MAX_GROWTH * ir.descendants(ir.root()).count();
    let mut pending = ir.find_all::<If>();
    pending.reverse();
    while let Some(choice) = pending.pop() {
        let can_move =
            !ir.is_erased(choice) && choice.applied(ir).map.results().iter().all(|side| side.is_quasi_affine());
        let Some(nest) = can_move.then(|| outermost_fixed(ir, choice)).flatten() else { continue };
        let size = ir.descendants(nest).count();
        if size > budget.min(MAX_NEST_OPS) {
            continue;
        }
        budget -= size;
        let (inputs, condition) = (choice.inputs(ir).to_vec(), choice.condition(ir));
        let builder = &mut Builder::before(ir, nest);
        let test = If::build(builder, &inputs, condition, &[]);
        for holds in [false, true] {
            let end = test.add_branch(builder, holds);
            let copy = builder.at(InsertPoint::Before(end.into())).insert_clone(nest, &mut Mapping::default());
            decide(builder, copy, test, holds)?;
            pending.extend(builder.descendants_post_order(copy).into_iter().filter_map(|op| builder.cast::<If>(op)));
        }
        ir.erase_op(nest)?;
    }
    Ok(())
}
