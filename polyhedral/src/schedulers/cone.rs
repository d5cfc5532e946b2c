//! The corners and directions of a polyhedron, by the double description method.
//!
//! A point `x` is the ray `(1, x)` of a cone with one more dimension, and a direction `d` is `(0, d)`. The cone starts
//! as the whole space and is cut by one constraint after another.

use fixedbitset::FixedBitSet;
use num_integer::Integer;

use crate::isl::{Constraints, charge};
use crate::{Error, Result};

type Vector = Vec<i128>;

/// The sums of any multiples of some lines and of nonnegative multiples of some rays. None of them is redundant.
pub(super) struct Cone {
    lines: Vec<Vector>,
    rays: Vec<Ray>,
    /// For each cut that went between rays, how many it would leave if every pair across it gave a new one.
    pub naive_sizes: Vec<usize>,
}

struct Ray {
    along: Vector,
    /// The cuts so far in whose plane it lies.
    planes: FixedBitSet,
}

impl Cone {
    /// The cone over `polyhedron`. Its constraints are taken in the order in which isl eliminates their multipliers.
    pub fn over(polyhedron: &Constraints) -> Result<Self> {
        let size = polyhedron.variables + 1;
        let axis = |at: usize| (0..size).map(|other| i128::from(other == at)).collect();
        let mut cone = Self {
            lines: (0..size).map(axis).collect(),
            rays: Vec::new(),
            naive_sizes: Vec::new(),
        };
        let forwards = vec![1];
        let inequalities = [&forwards]
            .into_iter()
            .chain(polyhedron.inequalities.iter().rev())
            .map(|row| (row, false));
        let cuts = inequalities.chain(polyhedron.equalities.iter().rev().map(|row| (row, true)));
        for (number, (row, is_equality)) in cuts.enumerate() {
            charge(((cone.lines.len() + cone.rays.len()) * size) as u128)?;
            cone.rays
                .iter_mut()
                .for_each(|ray| ray.planes.grow(number + 1));
            match cone
                .lines
                .iter()
                .position(|line| height(line, row) != Ok(0))
            {
                Some(crossing) => cone.cut_line(crossing, row, number, is_equality)?,
                None => cone.cut_rays(row, number, is_equality)?,
            }
        }
        Ok(cone)
    }

    /// The linear functions that are nowhere negative on it, as constraints on their coefficients.
    pub fn dual(&self, variables: usize) -> Result<Constraints> {
        let row = |vector: &Vector| {
            [&0].into_iter()
                .chain(vector)
                .map(|&entry| i64::try_from(entry).map_err(|_| too_large()))
                .collect()
        };
        let equalities = self.lines.iter().map(row).collect::<Result<_>>()?;
        let inequalities = self
            .rays
            .iter()
            .map(|ray| row(&ray.along))
            .collect::<Result<_>>()?;
        Ok(Constraints {
            variables,
            equalities,
            inequalities,
        })
    }

    /// Slides everything along the `crossing` line into the plane of `row`. At most half of that line remains.
    fn cut_line(
        &mut self,
        crossing: usize,
        row: &[i64],
        number: usize,
        is_equality: bool,
    ) -> Result {
        let mut line = self.lines.remove(crossing);
        if height(&line, row)? < 0 {
            line.iter_mut().for_each(|entry| *entry = -*entry);
        }
        for vector in self
            .lines
            .iter_mut()
            .chain(self.rays.iter_mut().map(|ray| &mut ray.along))
        {
            *vector = meet(&line, vector, row)?;
        }
        self.rays
            .iter_mut()
            .for_each(|ray| ray.planes.insert(number));
        if !is_equality {
            let mut planes = FixedBitSet::with_capacity(number + 1);
            planes.insert_range(..number);
            self.rays.push(Ray {
                along: line,
                planes,
            });
        }
        Ok(())
    }

    /// Drops the rays outside `row`, and adds one wherever an edge between two rays crosses its plane.
    fn cut_rays(&mut self, row: &[i64], number: usize, is_equality: bool) -> Result {
        let heights = self
            .rays
            .iter()
            .map(|ray| height(&ray.along, row))
            .collect::<Result<Vec<_>>>()?;
        let [above, below] = [1, -1].map(|sign| -> Vec<&Ray> {
            self.rays
                .iter()
                .zip(&heights)
                .filter(|(_, height)| height.signum() == sign)
                .map(|(ray, _)| ray)
                .collect()
        });
        let pairs = above.len() * below.len();
        charge(pairs as u128 * self.rays.len() as u128)?;
        self.naive_sizes
            .extend((pairs > 0).then_some(self.rays.len() - below.len() + pairs));
        let mut added = Vec::new();
        for (high, low) in above
            .iter()
            .flat_map(|high| below.iter().map(move |low| (high, low)))
        {
            let mut planes = &high.planes & &low.planes;
            // Two rays span an edge if no third lies in all the planes that they share.
            if self
                .rays
                .iter()
                .filter(|ray| planes.is_subset(&ray.planes))
                .nth(2)
                .is_none()
            {
                planes.insert(number);
                added.push(Ray {
                    along: meet(&high.along, &low.along, row)?,
                    planes,
                });
            }
        }
        let mut heights = heights.into_iter();
        self.rays.retain_mut(|ray| {
            let height = heights.next().expect("each ray has one");
            ray.planes.set(number, height == 0);
            height == 0 || height > 0 && !is_equality
        });
        self.rays.extend(added);
        Ok(())
    }
}

fn too_large() -> Error {
    Error::Unsupported("the corners of a dependence have coordinates that are too large".to_owned())
}

/// How far `vector` is above the plane of `row`.
fn height(vector: &[i128], row: &[i64]) -> Result<i128> {
    let add = |sum: i128, (&entry, &factor): (&i128, &i64)| {
        sum.checked_add(entry.checked_mul(factor.into())?)
    };
    vector
        .iter()
        .zip(row)
        .try_fold(0, add)
        .ok_or_else(too_large)
}

/// `other` moved along `high`, which is above the plane of `row`, until it lies in that plane.
fn meet(high: &[i128], other: &[i128], row: &[i64]) -> Result<Vector> {
    let (up, down) = (height(high, row)?, height(other, row)?);
    let combine = |(&high, &other): (&i128, &i128)| {
        other
            .checked_mul(up)?
            .checked_sub(high.checked_mul(down)?)
            .filter(|&entry| entry != i128::MIN)
    };
    let sum: Vector = high
        .iter()
        .zip(other)
        .map(combine)
        .collect::<Option<_>>()
        .ok_or_else(too_large)?;
    let divisor = sum
        .iter()
        .fold(0, |divisor, entry| entry.gcd(&divisor))
        .max(1);
    Ok(sum.into_iter().map(|entry| entry / divisor).collect())
}
