//! Integer narrowing: computes each op of a loop in the narrowest type that is exact, so that more
//! lanes fit a vector.
//!
//! ```text
//! trunci(minsi(addi(extui a, extui b), 255))   =>   dsp.addui_sat a, b : i8
//! trunci(shrsi(muli(extui a, 77), 8))          =>   trunci(shrui(muli(extui a, 77), 8)) : i16
//! ```
//!
//! | File | Step |
//! |---|---|
//! | `demand` | finds the bits of each value that matter |
//! | `normalize` | brings the ways of saying one thing to one form |
//! | `clamps`, `float_clamps`, `permutations`, and the rules of `idioms.rules` | find idioms |
//! | `invariants` | narrows the parameters that narrow values are compared with |
//! | `exact` | lists the widths in which each op is exact |
//! | `widths` | chooses among those |
//! | `rewrite` | builds the narrow ops, and the casts between them |
//!
//! [`Summand`] recognises what is left wide on purpose: the terms of a sum of narrow values.

mod clamps;
mod demand;
mod exact;
mod float_clamps;
mod invariants;
mod normalize;
mod permutations;
mod rewrite;
mod summand;
mod widths;

use terrace_dialects::arith::{CmpF, CmpI, ExtSI, ExtUI, TruncI};
use terrace_ir::prelude::*;

use self::demand::Demand;
pub use self::summand::{Factor, Summand};
use crate::analysis::LocalRanges;
use crate::egraph;
use crate::rules::RuleSet;

/// Through how many ops on truth values the compare behind a condition is sought.
const MAX_LOGIC_DEPTH: usize = 8;

/// The ops that narrowing may build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vocabulary {
    /// Only MLIR's, which other compilers read.
    Standard,
    /// Those of `dsp` too.
    Dsp,
}

/// Rewrites the integer ops within `scope` for vector lanes, and returns how many became narrower.
pub fn narrow(
    ir: &mut Ir,
    scope: Op,
    vocabulary: Vocabulary,
    context: &mut PassContext,
) -> Result<usize> {
    normalize::normalize(ir, scope)?;
    float_clamps::recognize(ir, scope)?;
    clamps::recognize(ir, scope)?;
    if vocabulary == Vocabulary::Dsp {
        permutations::recognize(ir, scope)?;
        let shared = ir.context().clone();
        egraph::rewrite_for_lanes(ir, scope, RuleSet::idioms(&shared)?, context)?;
    }
    invariants::narrow_compares(ir, scope)?;
    erase_dead_ops(ir, scope)?;

    let ranges = LocalRanges::default();
    let demand = Demand::within(ir, scope);
    let mut nodes = exact::nodes_within(ir, scope, &ranges, &demand);
    widths::choose(ir, scope, &mut nodes);
    rewrite::rewrite(ir, scope, &nodes);
    erase_dead_ops(ir, scope)?;
    Ok(nodes.iter().filter(|node| node.is_narrowed()).count())
}

/// Finds the rotations and byte swaps within `scope`. They pay without lanes too.
pub fn find_permutations(ir: &mut Ir, scope: Op) -> Result {
    normalize::normalize(ir, scope)?;
    permutations::recognize(ir, scope)
}

/// The width of `value`, if it is an integer of which a vector can have lanes.
fn lane_bits(ir: &Ir, value: Value) -> Option<u32> {
    let ty = ir.ty(value);
    let bits = ty.width().filter(|_| ty.is_signless_or_index())?;
    matches!(bits, 8 | 16 | 32 | 64).then_some(bits)
}

/// The input of the extension that gives `value`, and how that reads it. A truth value is not
/// looked for: it has no lanes of its own.
fn extension_of(ir: &Ir, value: Value) -> Option<(Value, Signedness)> {
    let op = ir.defining_op(value)?;
    let signedness = if ir.is::<ExtSI>(op) {
        Signedness::Signed
    } else if ir.is::<ExtUI>(op) {
        Signedness::Unsigned
    } else {
        return None;
    };
    let input = ir.operands(op)[0];
    let has_lanes = matches!(ir.ty(input).scalar().width(), Some(8 | 16 | 32));
    has_lanes.then_some((input, signedness))
}

/// The same for an extension or a truncation of a number.
fn cast_of(ir: &Ir, value: Value) -> Option<(Value, Signedness)> {
    lane_bits(ir, value)?;
    let Some(truncation) = ir.defined_by::<TruncI>(value) else {
        return extension_of(ir, value);
    };
    let input = truncation.input(ir);
    lane_bits(ir, input).map(|_| (input, Signedness::Unsigned))
}

/// The first compare from which `condition` is computed, if it is a truth value.
fn compare_behind(ir: &Ir, mut condition: Value) -> Option<Value> {
    for _ in 0..MAX_LOGIC_DEPTH {
        if ir.ty(condition) != Type::i1() {
            return None;
        }
        let op = ir.defining_op(condition)?;
        if ops![CmpI, CmpF].contains(&ir.kind(op)) {
            return Some(condition);
        }
        condition = *ir.operands(op).first()?;
    }
    None
}

/// Truncates or extends `value` to so many `bits`, unless it has those. Two extensions become one.
pub fn resize(builder: &mut Builder<'_>, value: Value, bits: u32, signedness: Signedness) -> Value {
    let from = builder.ty(value);
    let to = from.with_scalar(Type::int(bits));
    if from == to {
        return value;
    }
    let is_truncated = from.scalar().width() > Some(bits);
    if let Some((input, inner)) = extension_of(builder, value)
        && (is_truncated || inner == Signedness::Unsigned || inner == signedness)
    {
        return resize(builder, input, bits, inner);
    }
    if is_truncated {
        TruncI::build(builder, value, to)
    } else if signedness == Signedness::Signed {
        ExtSI::build(builder, value, to)
    } else {
        ExtUI::build(builder, value, to)
    }
}

/// A builder just after the definition of `value`. What it builds of an invariant stays outside the
/// loop.
fn builder_after(ir: &mut Ir, value: Value) -> Builder<'_> {
    let point = match ir.def(value) {
        ValueDef::Argument(block, _) => InsertPoint::Start(block),
        _ => InsertPoint::After(ir.defining_op(value).expect("it is a result")),
    };
    let location = ir.value_location(value);
    Builder::new(ir, point, location)
}

/// The ops within `scope`, each before its users.
fn ops_within(ir: &Ir, scope: Op) -> Vec<Op> {
    ir.descendants(scope).collect()
}

fn erase_dead_ops(ir: &mut Ir, scope: Op) -> Result {
    for op in ops_within(ir, scope).into_iter().rev() {
        if ir.is_dead(op) {
            ir.erase_op(op)?;
        }
    }
    Ok(())
}
