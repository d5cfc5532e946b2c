//! Fourier-Motzkin elimination with rounding: a quick test for whether linear constraints have an
//! integer solution.
//!
//! Equalities are substituted away first. Then each unknown in turn is removed, by combining each
//! of its lower bounds with each upper bound, until only constants are left to compare.

/// Each elimination can square the number of rows, so the test gives up beyond this many.
const MAX_ROWS: usize = 256;

/// The constant, then the coefficient of each unknown.
pub(super) type Row = Vec<i64>;

/// What elimination finds out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// There is no integer solution. This is a proof.
    Contradictory,
    /// There is a rational solution, and so most likely an integer one.
    Consistent,
}

/// Decides whether all `equalities` can be zero and all `inequalities` at least zero, unless the
/// rows or their numbers grow too large. All rows have one length.
pub(super) fn eliminate(mut equalities: Vec<Row>, mut inequalities: Vec<Row>) -> Option<Verdict> {
    while let Some(pivot) = equalities.pop() {
        let remainder = pivot[0].checked_rem(divisor_of(&pivot)?);
        if remainder.unwrap_or(pivot[0]) != 0 {
            return Some(Verdict::Contradictory);
        }
        let used = (1..pivot.len()).filter(|&column| pivot[column] != 0);
        let Some(column) = used.min_by_key(|&column| pivot[column].unsigned_abs()) else {
            continue;
        };
        for row in equalities.iter_mut().chain(&mut inequalities) {
            if row[column] != 0 {
                *row = cancel(row, &pivot, column)?;
            }
        }
    }
    eliminate_inequalities(inequalities)
}

fn eliminate_inequalities(mut rows: Vec<Row>) -> Option<Verdict> {
    loop {
        for row in &mut rows {
            match divisor_of(row)? {
                0 if row[0] < 0 => return Some(Verdict::Contradictory),
                0 | 1 => {}
                // Rounding the constant down loses no integer point.
                divisor => {
                    for number in row {
                        *number = number.div_euclid(divisor);
                    }
                }
            }
        }
        // Of parallel rows, the one with the least constant says the most.
        rows.sort_unstable_by(|a, b| (&a[1..], a[0]).cmp(&(&b[1..], b[0])));
        rows.dedup_by(|later, earlier| later[1..] == earlier[1..]);

        let Some(column) = cheapest_column(&rows) else {
            return Some(Verdict::Consistent);
        };
        let (mut kept, bounds): (Vec<Row>, Vec<Row>) =
            rows.into_iter().partition(|row| row[column] == 0);
        for lower in bounds.iter().filter(|row| row[column] > 0) {
            for upper in bounds.iter().filter(|row| row[column] < 0) {
                kept.push(cancel(lower, upper, column)?);
            }
        }
        if kept.len() > MAX_ROWS {
            return None;
        }
        rows = kept;
    }
}

/// The unknown whose elimination makes the fewest new rows, if any is left.
fn cheapest_column(rows: &[Row]) -> Option<usize> {
    let count = |column: usize, sign: i64| {
        let has_sign = |row: &&Row| row[column].signum() == sign;
        rows.iter().filter(has_sign).count()
    };
    let used = (1..rows.first()?.len()).filter(|&column| count(column, 0) < rows.len());
    used.min_by_key(|&column| count(column, 1) * count(column, -1))
}

/// The greatest common divisor of the coefficients.
fn divisor_of(row: &[i64]) -> Option<i64> {
    let magnitudes = row[1..].iter().map(|number| number.unsigned_abs());
    magnitudes.fold(0, num_integer::gcd).try_into().ok()
}

/// A positive multiple of `row` plus a multiple of `pivot`, in which `column` cancels.
fn cancel(row: &[i64], pivot: &[i64], column: usize) -> Option<Row> {
    let scale = pivot[column].checked_abs()?;
    let factor = row[column].checked_mul(pivot[column].signum())?;
    let combine = |(&own, &other): (&i64, &i64)| {
        own.checked_mul(scale)?
            .checked_sub(other.checked_mul(factor)?)
    };
    row.iter().zip(pivot).map(combine).collect()
}
