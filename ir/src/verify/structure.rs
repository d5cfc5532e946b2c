//! Checking how ops fit together: parents, terminators, branches, symbol tables, dominance and
//! isolation.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use crate::symbols::VISIBILITY_ATTR;
use crate::{
    Block, Diagnostic, Dominance, Ir, Name, Op, Result, SideTable, Trait, Value, counted, ensure,
};

/// Checks `ops`, which are all those of `ir`.
pub(super) fn verify(ir: &Ir, ops: &[Op]) -> Result {
    for &op in ops {
        verify_placement(ir, op)?;
        verify_symbol(ir, op)?;
        verify_successors(ir, op)?;
        if ir.nested(op).is_none() {
            verify_regions(ir, op)?;
        }
    }
    verify_dominance(ir, ops)?;
    for &op in ops {
        if op != ir.root() && ir.has_trait(op, Trait::Isolated) {
            verify_isolation(ir, op)?;
        }
    }
    Ok(())
}

fn verify_dominance(ir: &Ir, ops: &[Op]) -> Result {
    let dominance = LazyCell::new(|| ir.analysis::<Dominance>());
    let mut is_visited = ir.op_table();
    for &op in ops {
        for (index, &operand) in ir.operands(op).iter().enumerate() {
            if !is_defined_above(ir, &is_visited, operand, op)
                && !dominance.value_dominates(ir, operand, op)
            {
                let message = format!("operand #{index} does not dominate this use");
                return Err(with_definition(
                    ir,
                    Diagnostic::error(ir.location(op), message),
                    operand,
                ));
            }
        }
        is_visited[op] = true;
    }
    Ok(())
}

/// Whether `value` is defined earlier in a block around `user`. Structured code thus needs no
/// dominator tree.
fn is_defined_above(ir: &Ir, is_visited: &SideTable<Op, bool>, value: Value, user: Op) -> bool {
    let Some(block) = ir.defining_block(value) else {
        return false;
    };
    let mut enclosing = std::iter::successors(Some(user), |&op| ir.parent_op(op));
    let Some(user_in_block) = enclosing.find(|&op| ir.parent_block(op) == Some(block)) else {
        return false;
    };
    match ir.defining_op(value) {
        Some(definition) => definition != user_in_block && is_visited[definition],
        None => true,
    }
}

fn with_definition(ir: &Ir, error: Diagnostic, value: Value) -> Diagnostic {
    error.with_note(ir.value_location(value), "operand defined here")
}

fn verify_placement(ir: &Ir, op: Op) -> Result {
    let kind = ir.kind(op);
    if !kind.parents.is_empty()
        && let Some(parent) = ir.parent_op(op)
    {
        let allowed = kind.parents.contains(&ir.name(parent));
        ensure!(
            ir,
            op,
            allowed,
            "must be directly inside '{}'",
            kind.parents.join("' or '")
        );
    }
    let ends_block = kind.has_trait(Trait::Terminator) || !ir.successors(op).is_empty();
    ensure!(
        ir,
        op,
        !ends_block || ir.next_op(op).is_none(),
        "must be the last op of its block"
    );
    Ok(())
}

fn verify_symbol(ir: &Ir, op: Op) -> Result {
    let kind = ir.kind(op);
    if kind.has_trait(Trait::Symbol) {
        ensure!(
            ir,
            op,
            ir.symbol_name(op).is_some(),
            "needs a 'sym_name' string"
        );
        let has_table =
            |parent| ir.has_trait(parent, Trait::SymbolTable) || !ir.kind(parent).is_registered();
        ensure!(
            ir,
            op,
            ir.parent_op(op).is_none_or(has_table),
            "defines a symbol, so it must be directly inside a module"
        );
    }
    if kind.attr_spec(VISIBILITY_ATTR).is_some() {
        let is_known = |name: Name| ["public", "private", "nested"].contains(&name.as_str());
        let is_valid = ir
            .attr(op, VISIBILITY_ATTR)
            .is_none_or(|visibility| visibility.get().is_some_and(is_known));
        ensure!(
            ir,
            op,
            is_valid,
            "needs its visibility to be public, private or nested"
        );
    }
    Ok(())
}

fn verify_successors(ir: &Ir, op: Op) -> Result {
    for (index, &target) in ir.successors(op).iter().enumerate() {
        let region = ir
            .parent_block(op)
            .and_then(|block| ir.parent_region(block));
        ensure!(
            ir,
            op,
            ir.parent_region(target) == region,
            "branches to a block outside its region"
        );
        let is_entry = region.and_then(|region| ir.entry_block(region)) == Some(target);
        ensure!(
            ir,
            op,
            !is_entry,
            "branches to the entry block of its region"
        );
        if !ir.kind(op).is_registered() {
            continue;
        }
        let passed = ir.successor_args(op, index);
        let expected = ir.args(target);
        let given = passed.len();
        let wanted = expected.len();
        ensure!(
            ir,
            op,
            given == wanted,
            "passes {} to successor #{index}, which takes {wanted}",
            counted(given, "value")
        );
        for (position, (&value, &arg)) in passed.iter().zip(expected).enumerate() {
            let given = ir.ty(value);
            let wanted = ir.ty(arg);
            ensure!(
                ir,
                op,
                given == wanted,
                "passes '{given}' as argument #{position} of successor #{index}, not '{wanted}'"
            );
        }
    }
    Ok(())
}

fn verify_regions(ir: &Ir, op: Op) -> Result {
    let kind = ir.kind(op);
    for (index, &region) in ir.regions(op).iter().enumerate() {
        let is_single_block = ir.blocks(region).nth(1).is_none();
        ensure!(
            ir,
            op,
            is_single_block || !kind.has_trait(Trait::SingleBlock),
            "needs region #{index} to have at most one block"
        );
        let needs_terminator = kind.is_registered() && !kind.has_trait(Trait::NoTerminator);
        if !is_single_block || needs_terminator {
            for block in ir.blocks(region) {
                verify_terminator(ir, op, block)?;
            }
        }
        if kind.has_trait(Trait::SymbolTable) {
            for block in ir.blocks(region) {
                verify_distinct_symbols(ir, block)?;
            }
        }
    }
    Ok(())
}

fn verify_terminator(ir: &Ir, owner: Op, block: Block) -> Result {
    let Some(last) = ir.last_op(block) else {
        return Err(ir.error(owner, "has a block with no terminator"));
    };
    let terminates = ir.has_trait(last, Trait::Terminator) || !ir.kind(last).is_registered();
    ensure!(
        ir,
        last,
        terminates,
        "ends a block, but is not a terminator"
    );
    if let Some(expected) = ir.kind(owner).terminator.map(|kind| kind()) {
        ensure!(
            ir,
            owner,
            ir.kind(last) == expected,
            "needs its blocks to end in '{expected:?}', not '{}'",
            ir.name(last)
        );
    }
    Ok(())
}

fn verify_distinct_symbols(ir: &Ir, block: Block) -> Result {
    let mut seen = FxHashMap::default();
    for op in ir.ops(block) {
        let Some(name) = ir.symbol_name(op) else {
            continue;
        };
        if let Some(earlier) = seen.insert(name, op) {
            let error = Diagnostic::error(
                ir.location(op),
                format_args!("redefinition of symbol named '{name}'"),
            );
            return Err(error.with_note(ir.location(earlier), "the first definition is here"));
        }
    }
    Ok(())
}

fn verify_isolation(ir: &Ir, isolated: Op) -> Result {
    for op in ir.descendants(isolated) {
        let is_outside = |&&operand: &&Value| !ir.is_defined_in(operand, isolated);
        if let Some(&outer) = ir.operands(op).iter().find(is_outside) {
            let error = ir.error(
                op,
                format_args!(
                    "uses a value from outside the isolated '{}'",
                    ir.name(isolated)
                ),
            );
            return Err(with_definition(ir, error, outer));
        }
    }
    Ok(())
}
