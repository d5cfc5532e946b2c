//! How far one row of a nest has to lag behind the row before, for both to advance together.
//!
//! ```text
//! for i, j { a[i][j] = a[i - 1][j + 1] + a[i][j - 1] }      row i may be at j once i - 1 is at j + 1
//! ```

use std::cmp::Ordering::{Greater, Less};

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::reference::named_results;
use super::{Dependences, Edge, System};

/// The greatest skew that is looked for.
const MAX_SKEW: i64 = 8;

/// The least `skew` for which no dependence of the perfect nest of `outer` and `inner` goes back in
/// `j + skew * i`, where those are their counters.
pub(crate) fn least_skew(
    ir: &Ir,
    outer: For,
    inner: For,
    dependences: &Dependences,
) -> Option<i64> {
    let mut skew = 0;
    for edge in dependences.edges() {
        if edge.directions() == [Less, Greater] {
            let allows = |&skew: &i64| !may_go_back(ir, [outer, inner], dependences, edge, skew);
            skew = (skew.max(1)..=MAX_SKEW).find(allows)?;
        }
    }
    Some(skew)
}

/// Whether the ends of `edge` may touch one element in different rows, with the later row at the
/// earlier time. The bounds of the loops are not taken into account.
fn may_go_back(
    ir: &Ir,
    loops: [For; 2],
    dependences: &Dependences,
    edge: &Edge,
    skew: i64,
) -> bool {
    let source = &dependences.references()[edge.source];
    let sink = &dependences.references()[edge.sink];
    if source.buffer != sink.buffer {
        return true;
    }
    let at_source = |value: Value| AffineExpr::symbol(2 * value.index());
    let at_sink = |value: Value| {
        let is_own = ir.is_defined_in(value, loops[0]);
        AffineExpr::symbol(2 * value.index() + usize::from(is_own))
    };
    let mut system = System::default();
    let from = named_results(&source.subscripts, at_source);
    let to = named_results(&sink.subscripts, at_sink);
    for (from, to) in from.into_iter().zip(to) {
        system.require_zero(from - to);
    }
    let [rows, columns] = loops.map(|op| at_sink(op.counter(ir)) - at_source(op.counter(ir)));
    system.require_non_negative(rows - 1);
    system.require_non_negative(-(columns + rows * skew) - 1);
    system.may_hold(&mut 0)
}
