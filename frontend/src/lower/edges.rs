//! Loop peeling: the few iterations at either end of a row in which a clamp or a test for the
//! border has another outcome get loops of their own. Between those, it folds away.
//!
//! ```text
//! for i in 0..n { a[i > 0 ? i - 1 : 0] }
//!   =>   for i in 0..min(1, n) { a[0] }; for i in 1..n { a[i - 1] }
//! ```
//!
//! The loop optimiser could not do this later, since such a subscript is not affine.

use terrace_ir::prelude::*;

use super::tables::is_row;
use super::{Attempt, Lowering, Stop, Version};
use crate::tree::{Expr, Loop};

/// The most iterations that are peeled at one end.
const MAX_MARGIN: i64 = 8;

/// How many iterations are peeled at the start of a loop, and how many at its end.
pub(super) type Margins = [i64; 2];

/// A long loop that holds only short ones.
#[derive(Clone, Copy)]
pub(super) struct Row {
    /// Its token.
    at: usize,
    /// How many iterations come before the present one, and how many after it.
    distances: [AffineExpr; 2],
}

/// Some consecutive iterations of a loop.
pub(super) struct Piece {
    pub(super) lower: Vec<AffineExpr>,
    pub(super) upper: Vec<AffineExpr>,
    /// The whole loop, if this is its middle and more of it may be peeled.
    pub(super) row: Option<Row>,
}

impl Lowering<'_> {
    /// The pieces of a loop whose dimension `variable` runs by one from `lower` to before `upper`.
    pub(super) fn pieces(
        &self,
        counted: &Loop,
        variable: AffineExpr,
        lower: &[AffineExpr],
        upper: &[AffineExpr],
    ) -> Vec<Piece> {
        let piece = |lower: &[AffineExpr], upper: &[AffineExpr], row| Piece {
            lower: lower.to_vec(),
            upper: upper.to_vec(),
            row,
        };
        // Other callers get the loops that they wrote, to schedule them as they like.
        let may_peel =
            self.version == Version::Fast && self.interface.options.embedded && is_row(counted);
        let (&[first], &[end], true) = (lower, upper, may_peel) else {
            return vec![piece(lower, upper, None)];
        };
        let row = Row {
            at: counted.at,
            distances: [variable - first, end - 1 - variable],
        };
        let [before, after] = self
            .info
            .margins
            .get(&counted.at)
            .copied()
            .unwrap_or_default();
        let middle = [first + before, end - after];
        let mut pieces = Vec::new();
        if before > 0 {
            pieces.push(piece(&[first], &[middle[0], end], None));
        }
        pieces.push(piece(&middle[..1], &middle[1..], Some(row)));
        if after > 0 {
            pieces.push(piece(&middle, &[end], None));
        }
        pieces
    }

    /// Starts again with wider margins, if those would decide a part of `condition`.
    pub(super) fn peel_for(&mut self, condition: &Expr) -> Attempt {
        let Some(row) = self.scope.row else {
            return Ok(());
        };
        let known = self.info.margins.get(&row.at).copied().unwrap_or_default();
        let margins = self.probe(|this| {
            let mut margins = known;
            for expr in this.affine_condition(condition)?.expressions() {
                for (margin, distance) in margins.iter_mut().zip(row.distances) {
                    *margin = this
                        .deciding_margin(expr, distance)
                        .unwrap_or(0)
                        .max(*margin);
                }
            }
            Some(margins)
        });
        match margins {
            Some(wider) if wider != known => {
                self.info.margins.insert(row.at, wider);
                Err(Stop::Retry)
            }
            _ => Ok(()),
        }
    }

    /// The least `distance` from an end of the row from which on `expr` has one sign.
    fn deciding_margin(&mut self, expr: AffineExpr, distance: AffineExpr) -> Option<i64> {
        let mut decides = |margin: i64| {
            self.scope.facts.push(distance - margin);
            let has_one_sign = self.is_never_negative(expr) || self.is_never_negative(-expr - 1);
            self.scope.facts.pop();
            has_one_sign
        };
        if !decides(MAX_MARGIN) {
            return None;
        }
        (0..=MAX_MARGIN).find(|&margin| decides(margin))
    }
}
