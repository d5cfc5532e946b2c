//! The integers of a tableau. A program is solved in `i128`, and again in `BigInt` if that
//! overflows.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{CheckedAdd, CheckedMul, CheckedSub, Signed, ToPrimitive};

use crate::Error;

/// Why the method stopped without an answer.
pub(super) enum Stop {
    /// The numbers have outgrown their type.
    Overflow,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) trait Number:
    Integer + Signed + CheckedAdd + CheckedSub + CheckedMul + ToPrimitive + From<i128> + Clone
{
    /// About how many machine-sized updates one with numbers of this length takes.
    fn cost(&self) -> usize;

    fn times(&self, other: &Self) -> Result<Self, Stop> {
        self.checked_mul(other).ok_or(Stop::Overflow)
    }

    /// `a * b - c * d`, whose negative can be held too.
    fn cross(a: &Self, b: &Self, c: &Self, d: &Self) -> Result<Self, Stop> {
        let difference = a.times(b)?.checked_sub(&c.times(d)?);
        difference
            .filter(|number| Self::zero().checked_sub(number).is_some())
            .ok_or(Stop::Overflow)
    }
}

impl Number for i128 {
    fn cost(&self) -> usize {
        1
    }
}

impl Number for BigInt {
    fn cost(&self) -> usize {
        const ALLOCATING: usize = 16;
        ALLOCATING + (self.bits() as usize / 32).pow(2)
    }
}
