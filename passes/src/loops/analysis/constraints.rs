//! A quick test for whether linear constraints have an integer solution: Fourier-Motzkin elimination with rounding.
//!
//! "No" is a proof. "Yes" may be wrong, and is the answer whenever the work or the numbers grow too large.

use terrace_ir::{AffineExpr, AffineExprKind, AffineOp};

const MAX_ROWS: usize = 256;

/// The constant, then the coefficient of each unknown.
type Row = Vec<i64>;

/// A conjunction of affine constraints. Each term that is not linear is an unknown of its own.
#[derive(Clone, Default)]
pub(super) struct Constraints {
    unknowns: Vec<AffineExpr>,
    /// Each is zero.
    equalities: Vec<Row>,
    /// Each is at least zero.
    inequalities: Vec<Row>,
}

impl Constraints {
    pub(super) fn require_zero(&mut self, expr: AffineExpr) {
        let row = self.row(expr);
        self.equalities.push(row);
    }

    pub(super) fn require_non_negative(&mut self, expr: AffineExpr) {
        let row = self.row(expr);
        self.inequalities.push(row);
    }

    fn row(&mut self, expr: AffineExpr) -> Row {
        let linear = expr.linear();
        let mut row = vec![linear.constant];
        for (term, coefficient) in linear.terms {
            let column = self.column(term);
            row.resize(row.len().max(column + 1), 0);
            row[column] = coefficient;
        }
        row
    }

    fn column(&mut self, term: AffineExpr) -> usize {
        if let Some(position) = self.unknowns.iter().position(|&known| known == term) {
            return position + 1;
        }
        self.unknowns.push(term);
        let column = self.unknowns.len();
        if let AffineExprKind::Binary(op, dividend, divisor) = *term.kind()
            && let Some(divisor) = divisor
                .as_constant()
                .filter(|&divisor| divisor > 0 && op != AffineOp::Mul)
        {
            let remainder = match op {
                AffineOp::CeilDiv => term * divisor - dividend,
                _ => dividend - dividend.floor_div(divisor) * divisor,
            };
            if op == AffineOp::Mod {
                self.require_zero(term - remainder);
            } else {
                self.require_non_negative(remainder);
                self.require_non_negative(-remainder + (divisor - 1));
            }
        }
        column
    }

    pub(super) fn may_hold(&self) -> bool {
        let padded = |rows: &[Row]| {
            let pad = |row: &Row| {
                row.iter()
                    .copied()
                    .chain(std::iter::repeat(0))
                    .take(self.unknowns.len() + 1)
                    .collect()
            };
            rows.iter().map(pad).collect()
        };
        is_contradictory(padded(&self.equalities), padded(&self.inequalities)) != Some(true)
    }
}

fn divisor_of(row: &[i64]) -> Option<i64> {
    row[1..]
        .iter()
        .map(|coefficient| coefficient.unsigned_abs())
        .fold(0, num_integer::gcd)
        .try_into()
        .ok()
}

/// A positive multiple of `row` plus a multiple of `pivot`, in which `column` cancels.
fn cancel(row: &[i64], pivot: &[i64], column: usize) -> Option<Row> {
    let (scale, factor) = (
        pivot[column].checked_abs()?,
        row[column].checked_mul(pivot[column].signum())?,
    );
    row.iter()
        .zip(pivot)
        .map(|(&own, &other)| {
            own.checked_mul(scale)?
                .checked_sub(other.checked_mul(factor)?)
        })
        .collect()
}

/// `None` if it gives up.
fn is_contradictory(mut equalities: Vec<Row>, mut rows: Vec<Row>) -> Option<bool> {
    while let Some(pivot) = equalities.pop() {
        let divisor = divisor_of(&pivot)?;
        if pivot[0].checked_rem(divisor).unwrap_or(pivot[0]) != 0 {
            return Some(true);
        }
        let used = (1..pivot.len()).filter(|&column| pivot[column] != 0);
        let Some(column) = used.min_by_key(|&column| pivot[column].unsigned_abs()) else {
            continue;
        };
        for row in equalities
            .iter_mut()
            .chain(&mut rows)
            .filter(|row| row[column] != 0)
        {
            *row = cancel(row, &pivot, column)?;
        }
    }
    loop {
        for row in &mut rows {
            match divisor_of(row)? {
                0 if row[0] < 0 => return Some(true),
                0 | 1 => {}
                divisor => row
                    .iter_mut()
                    .for_each(|number| *number = number.div_euclid(divisor)),
            }
        }
        // Of parallel rows, the one with the least constant says the most.
        rows.sort_unstable_by(|first, second| {
            (&first[1..], first[0]).cmp(&(&second[1..], second[0]))
        });
        rows.dedup_by(|later, earlier| later[1..] == earlier[1..]);
        let count = |column: usize, sign: i64| {
            rows.iter()
                .filter(|row| row[column].signum() == sign)
                .count()
        };
        let used =
            (1..rows.first().map_or(0, Vec::len)).filter(|&column| count(column, 0) < rows.len());
        let Some(column) = used.min_by_key(|&column| count(column, 1) * count(column, -1)) else {
            return Some(false);
        };
        let (mut kept, bounds): (Vec<Row>, Vec<Row>) =
            rows.into_iter().partition(|row| row[column] == 0);
        for lower in bounds.iter().filter(|row| row[column] > 0) {
            for upper in bounds.iter().filter(|row| row[column] < 0) {
                kept.push(cancel(lower, upper, column)?);
            }
        }
        rows = Some(kept).filter(|kept| kept.len() <= MAX_ROWS)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_agrees_with_enumeration() {
        let (x, y) = (AffineExpr::dim(0), AffineExpr::dim(1));
        let terms = [x, y, x.floor_div(3), (x + y) % 4, (y * 2).ceil_div(5)];
        let mut seed = 1u64;
        let mut small = || {
            seed = seed
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407);
            (seed >> 33) as i64 % 7 - 3
        };
        let (mut unsolvable, mut refused) = (0, 0);
        for _ in 0..2000 {
            let mut random = || {
                terms
                    .iter()
                    .fold(AffineExpr::constant(small()), |sum, &term| {
                        sum + term * (small() / 2)
                    })
            };
            let (zero, positive) = (random(), [random(), random(), x + 6, -x + 6, y + 6, -y + 6]);
            let mut constraints = Constraints::default();
            constraints.require_zero(zero);
            positive
                .iter()
                .for_each(|&expr| constraints.require_non_negative(expr));
            let solves = |point: [i64; 2]| {
                zero.eval(&point, &[]) == Some(0)
                    && positive
                        .iter()
                        .all(|expr| expr.eval(&point, &[]) >= Some(0))
            };
            let is_solvable = (-6..=6).any(|x| (-6..=6).any(|y| solves([x, y])));
            assert!(
                constraints.may_hold() || !is_solvable,
                "{zero} == 0, {positive:?} >= 0"
            );
            unsolvable += usize::from(!is_solvable);
            refused += usize::from(!constraints.may_hold());
        }
        assert!(
            refused * 2 > unsolvable,
            "only {refused} of {unsolvable} were refused"
        );
    }
}
