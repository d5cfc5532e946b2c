//! Linear independence of a statement's rows.

use num_integer::gcd;

/// The vectors that are orthogonal to all rows of a statement so far. A new row is independent of those unless it is
/// orthogonal to all of these.
pub(super) struct Kernel(Vec<Vec<i64>>);

impl Kernel {
    /// The kernel of no rows.
    pub(super) fn whole(dimensions: usize) -> Self {
        Self(
            (0..dimensions)
                .map(|axis| (0..dimensions).map(|at| i64::from(at == axis)).collect())
                .collect(),
        )
    }

    /// A basis, in which each vector's last entry other than zero is positive.
    pub(super) fn basis(&self) -> &[Vec<i64>] {
        &self.0
    }

    pub(super) fn is_independent(&self, row: &[i64]) -> bool {
        self.0.iter().any(|vector| dot(vector, row) != 0)
    }

    pub(super) fn add_row(&mut self, row: &[i64]) {
        let Some(found) = self.0.iter().position(|vector| dot(vector, row) != 0) else {
            return;
        };
        let pivot = self.0.remove(found);
        for vector in &mut self.0 {
            let (own, other) = (dot(vector, row), dot(&pivot, row));
            vector
                .iter_mut()
                .zip(&pivot)
                .for_each(|(entry, pivot)| *entry = *entry * other - pivot * own);
            let sign = vector
                .iter()
                .rfind(|&&entry| entry != 0)
                .map_or(1, |entry| entry.signum());
            let divisor = sign * vector.iter().fold(0, |common, &entry| gcd(common, entry));
            vector.iter_mut().for_each(|entry| *entry /= divisor);
        }
    }
}

fn dot(a: &[i64], b: &[i64]) -> i64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
