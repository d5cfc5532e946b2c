//! The transformations of psi-SSA that de Ferrière describes.
//!
//! ```text
//! inlining:    merge [p, merge [p, a], [q, b]], [r, c]   =>   merge [p, a], [q, b], [r, c]
//! reduction:   merge [p, a], [q, b], [p, c]              =>   merge [q, b], [p, c]
//! projection:  guard p { f(merge [!p, a], [p, b]) }      =>   guard p { f(b) }
//! promotion:   merge [p, guard p { a + 1 }], [q, b]      =>   merge [true, a + 1], [q, b]
//! ```

use terrace_dialects::psi::relations::{are_disjoint, are_equivalent, implies};
use terrace_dialects::psi::{Guard, Merge};
use terrace_ir::prelude::*;

use crate::transforms::dce::remove_dead_values;

/// Simplifies merges and guards by what their predicates say of each other.
///
/// - Inlining: a merge takes the arguments of a merge that it merges, if that needs no new
///   predicate.
/// - Reduction: an argument goes if the later ones always override it.
/// - Projection: a guarded op that reads a merge sees only the arguments that can hold together
///   with its guard.
/// - Promotion: a merge's first argument holds always, and an op that is safe loses its guard
///   unless a merge takes its result under that very predicate.
#[pass("psi-optimize", on = function)]
pub struct PsiOptimize {}

impl Pass for PsiOptimize {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let merges = ir.find_all::<Merge>();
        let guards = ir.find_all::<Guard>();
        if merges.is_empty() && guards.is_empty() {
            return Ok(());
        }
        for guard in guards {
            context.count("merges projected", project(ir, guard));
        }
        for merge in ir.find_all::<Merge>() {
            context.count("merges inlined", inline(ir, merge));
            context.count("arguments reduced", reduce(ir, merge));
            promote_first(ir, merge)?;
        }
        remove_dead_values(ir)?;
        for guard in ir.find_all::<Guard>() {
            if is_needless(ir, guard) {
                guard.unwrap(ir)?;
                context.count("guards promoted", 1);
            }
        }
        remove_dead_values(ir).map(drop)
    }
}

fn inline(ir: &mut Ir, merge: Merge) -> usize {
    let mut arguments = Vec::new();
    let mut count = 0;
    for (position, &[predicate, value]) in merge.arguments(ir).iter().enumerate() {
        let inner = match ir.defined_by::<Merge>(value) {
            Some(inner) if ir.only_use(value).is_some() => inner.arguments(ir),
            _ => {
                arguments.push([predicate, value]);
                continue;
            }
        };
        // Outside `predicate`, the inner arguments would override the earlier outer ones.
        let stays_inside = |&[own, _]: &[Value; 2]| implies(ir, own, &[predicate]);
        if position == 0 || inner[1..].iter().all(stays_inside) {
            arguments.push([predicate, inner[0][1]]);
            arguments.extend(&inner[1..]);
            count += 1;
        } else {
            arguments.push([predicate, value]);
        }
    }
    merge.set_arguments(ir, &arguments);
    count
}

fn reduce(ir: &mut Ir, merge: Merge) -> usize {
    let mut kept = Vec::new();
    let mut later = Vec::new();
    for &[predicate, value] in merge.arguments(ir).iter().rev() {
        if !implies(ir, predicate, &later) {
            kept.insert(0, [predicate, value]);
            later.push(predicate);
        }
    }
    let dropped = merge.arguments(ir).len() - kept.len();
    if kept.is_empty() {
        return 0;
    }
    merge.set_arguments(ir, &kept);
    dropped
}

/// Where no argument holds the result is poison, for which the first one's value does as well as
/// any.
fn promote_first(ir: &mut Ir, merge: Merge) -> Result {
    if let [[_, only]] = *merge.arguments(ir) {
        return ir.replace_op(merge, &[only]);
    }
    let always = super::always(&mut Builder::before(ir, merge));
    ir.set_operand(merge, 0, always);
    Ok(())
}

fn project(ir: &mut Ir, guard: Guard) -> usize {
    let Some(op) = guard.guarded(ir) else {
        return 0;
    };
    let predicate = guard.predicate(ir);
    let mut count = 0;
    for (position, operand) in ir.operands(op).to_vec().into_iter().enumerate() {
        let Some(merge) = ir.defined_by::<Merge>(operand) else {
            continue;
        };
        let all = merge.arguments(ir);
        // The last argument that is sure to hold overrides those before it.
        let certain = all
            .iter()
            .rposition(|pair| implies(ir, predicate, &pair[..1]))
            .unwrap_or(0);
        let seen: Vec<_> = all[certain..]
            .iter()
            .copied()
            .filter(|pair| !are_disjoint(ir, pair[0], predicate))
            .collect();
        if (1..all.len()).contains(&seen.len()) {
            let projected = Merge::create(&mut Builder::before(ir, guard), &seen);
            ir.set_operand(op, position, projected);
            count += 1;
        }
    }
    count
}

fn is_needless(ir: &Ir, guard: Guard) -> bool {
    let is_safe = super::can_run_unguarded(ir, guard);
    let is_merged = |found: Use| {
        ir.cast::<Merge>(found.user).is_some_and(|merge| {
            let under = merge.arguments(ir)[found.index / 2][0];
            found.index == 1 || are_equivalent(ir, under, guard.predicate(ir))
        })
    };
    let saves_a_select =
        matches!(*guard.results(ir), [result] if ir.only_use(result).is_some_and(is_merged));
    is_safe && guard.otherwise(ir).is_none() && !saves_a_select
}
