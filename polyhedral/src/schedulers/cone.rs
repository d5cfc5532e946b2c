//! The corners and directions of a polyhedron, by the double description method.
//!
//! A point `x` is the ray `(1, x)` of a cone with one more dimension, and a direction `d` is
//! `(0, d)`. The cone starts as the whole space and is cut by one constraint after another.

use fixedbitset::FixedBitSet;
use num_integer::Integer;

use crate::isl::{Constraints, charge};
use crate::{Error, Result};

type Vector = Vec<i128>;

/// The sums of any multiples of some lines and of nonnegative multiples of some rays. None of them
/// is redundant.
pub(super) struct Cone {
    lines: Vec<Vector>,
    rays: Vec<Ray>,
    /// For each cut that went between rays, how many it would leave if every pair across it gave a
    /// new one.
    pub naive_sizes: Vec<usize>,
}

struct Ray {
    along: Vector,
    /// The cuts so far in whose plane it lies.
    planes: FixedBitSet,
}

/// One constraint of the polyhedron.
#[derive(Clone, Copy)]
struct Cut<'a> {
    row: &'a [i64],
    /// How many cuts came before it.
    number: usize,
    is_equality: bool,
}

impl Cone {
    /// The cone over `polyhedron`. Its constraints are taken in the order in which isl eliminates
    /// their multipliers.
    pub(crate) fn over(polyhedron: &Constraints) -> Result<Self> {
        let size = polyhedron.variables + 1;
        let axis = |at: usize| (0..size).map(|other| i128::from(other == at)).collect();
        let mut cone = Self {
            lines: (0..size).map(axis).collect(),
            rays: Vec::new(),
            naive_sizes: Vec::new(),
        };
        // The first cut keeps the half of space in which the extra coordinate is not negative.
        let mut rows: Vec<&[i64]> = vec![&[1]];
        rows.extend(polyhedron.inequalities.iter().rev().map(Vec::as_slice));
        let first_equality = rows.len();
        rows.extend(polyhedron.equalities.iter().rev().map(Vec::as_slice));
        for (number, row) in rows.into_iter().enumerate() {
            charge(((cone.lines.len() + cone.rays.len()) * size) as u128)?;
            cone.cut(Cut {
                row,
                number,
                is_equality: number >= first_equality,
            })?;
        }
        Ok(cone)
    }

    /// The linear functions that are nowhere negative on it, as constraints on their coefficients.
    pub(crate) fn dual(&self, variables: usize) -> Result<Constraints> {
        let mut equalities = Vec::new();
        for line in &self.lines {
            equalities.push(homogeneous_row(line)?);
        }
        let mut inequalities = Vec::new();
        for ray in &self.rays {
            inequalities.push(homogeneous_row(&ray.along)?);
        }
        Ok(Constraints {
            variables,
            equalities,
            inequalities,
        })
    }

    /// Keeps the part of the cone that meets one more constraint.
    fn cut(&mut self, cut: Cut<'_>) -> Result {
        for ray in &mut self.rays {
            ray.planes.grow(cut.number + 1);
        }
        let crosses = |line: &Vector| height(line, cut.row) != Ok(0);
        match self.lines.iter().position(crosses) {
            Some(crossing) => self.cut_line(crossing, cut),
            None => self.cut_rays(cut),
        }
    }

    /// Slides everything along the `crossing` line into the plane of `cut`. At most half of that
    /// line remains.
    fn cut_line(&mut self, crossing: usize, cut: Cut<'_>) -> Result {
        let mut line = self.lines.remove(crossing);
        if height(&line, cut.row)? < 0 {
            for entry in &mut line {
                *entry = -*entry;
            }
        }
        for other in &mut self.lines {
            *other = meet(&line, other, cut.row)?;
        }
        for ray in &mut self.rays {
            ray.along = meet(&line, &ray.along, cut.row)?;
            ray.planes.insert(cut.number);
        }
        if !cut.is_equality {
            let mut planes = FixedBitSet::with_capacity(cut.number + 1);
            planes.insert_range(..cut.number);
            self.rays.push(Ray {
                along: line,
                planes,
            });
        }
        Ok(())
    }

    /// Drops the rays outside `cut`, and adds one wherever an edge between two rays crosses its
    /// plane.
    fn cut_rays(&mut self, cut: Cut<'_>) -> Result {
        let mut above = Vec::new();
        let mut below = Vec::new();
        let mut heights = Vec::new();
        for ray in &self.rays {
            let height = height(&ray.along, cut.row)?;
            if height > 0 {
                above.push(ray);
            } else if height < 0 {
                below.push(ray);
            }
            heights.push(height);
        }
        let pairs = above.len() * below.len();
        charge(pairs as u128 * self.rays.len() as u128)?;
        if pairs > 0 {
            self.naive_sizes.push(self.rays.len() - below.len() + pairs);
        }

        let mut added = Vec::new();
        for high in &above {
            for low in &below {
                let mut planes = &high.planes & &low.planes;
                if self.is_edge(&planes) {
                    planes.insert(cut.number);
                    let along = meet(&high.along, &low.along, cut.row)?;
                    added.push(Ray { along, planes });
                }
            }
        }
        for (mut ray, height) in std::mem::take(&mut self.rays).into_iter().zip(heights) {
            if height == 0 || (height > 0 && !cut.is_equality) {
                ray.planes.set(cut.number, height == 0);
                self.rays.push(ray);
            }
        }
        self.rays.extend(added);
        Ok(())
    }

    /// Two rays span an edge if no third lies in all the `planes` that they share.
    fn is_edge(&self, planes: &FixedBitSet) -> bool {
        let mut within = self.rays.iter().filter(|ray| planes.is_subset(&ray.planes));
        within.nth(2).is_none()
    }
}

fn too_large() -> Error {
    Error::Unsupported("the corners of a dependence have coordinates that are too large".to_owned())
}

/// The constraint that has `vector` as its coefficients, and no constant.
fn homogeneous_row(vector: &[i128]) -> Result<Vec<i64>> {
    let mut row = vec![0];
    for &entry in vector {
        row.push(i64::try_from(entry).map_err(|_| too_large())?);
    }
    Ok(row)
}

/// How far `vector` is above the plane of `row`.
fn height(vector: &[i128], row: &[i64]) -> Result<i128> {
    let mut sum = 0_i128;
    for (entry, &factor) in vector.iter().zip(row) {
        let product = entry.checked_mul(factor.into()).ok_or_else(too_large)?;
        sum = sum.checked_add(product).ok_or_else(too_large)?;
    }
    Ok(sum)
}

/// `other` moved along `high`, which is above the plane of `row`, until it lies in that plane.
fn meet(high: &[i128], other: &[i128], row: &[i64]) -> Result<Vector> {
    let up = height(high, row)?;
    let down = height(other, row)?;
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
