//! Intervals of integers: the lattice of range analysis.

use std::cmp::Ordering;

use terrace_dialects::arith::IntPredicate;
use terrace_ir::prelude::*;

/// The integers of one width from a least to a greatest, read as signed. It is never empty. A true
/// `i1` is -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    least: i64,
    most: i64,
    width: u32,
}

impl Interval {
    /// Every integer of `width` bits, from 1 to 64.
    pub fn full(width: u32) -> Self {
        Self {
            least: i64::MIN >> (64 - width),
            most: i64::MAX >> (64 - width),
            width,
        }
    }

    /// Every value of `ty`, if that is an `index` or an integer of at most 64 bits.
    pub fn of_type(context: &Context, ty: Type) -> Option<Self> {
        if !ty.is_signless_or_index() {
            return None;
        }
        let width = context.width(ty)?;
        (1..=Int::MAX_WIDTH)
            .contains(&width)
            .then(|| Self::full(width))
    }

    /// The integers from `least` to `most` at this one's width, or all of them if those would wrap.
    #[must_use]
    pub fn with_bounds(self, least: i128, most: i128) -> Self {
        let full = Self::full(self.width);
        let fits = full.least() <= least && least <= most && most <= full.most();
        if fits {
            Self {
                least: least as i64,
                most: most as i64,
                ..self
            }
        } else {
            full
        }
    }

    /// The least member, in a type in which sums and products of members cannot overflow.
    pub fn least(self) -> i128 {
        self.least.into()
    }

    /// The greatest member.
    pub fn most(self) -> i128 {
        self.most.into()
    }

    /// The width in bits.
    pub fn width(self) -> u32 {
        self.width
    }

    /// The least and the greatest member, read as unsigned.
    pub fn unsigned(self) -> (i128, i128) {
        match (self.least < 0, self.most < 0) {
            (false, _) => (self.least(), self.most()),
            (true, true) => (
                self.least() + (1 << self.width),
                self.most() + (1 << self.width),
            ),
            (true, false) => (0, (1 << self.width) - 1),
        }
    }

    pub(super) fn unsigned_least(self) -> i128 {
        self.unsigned().0
    }

    pub(super) fn unsigned_most(self) -> i128 {
        self.unsigned().1
    }

    /// The least and the greatest member.
    pub(super) fn signed(self) -> (i128, i128) {
        (self.least(), self.most())
    }

    /// The least and the greatest number of so many `bits`, read as signed or else as unsigned.
    pub fn limits(bits: u32, signedness: Signedness) -> (i128, i128) {
        match signedness {
            Signedness::Signed => Self::full(bits).signed(),
            _ => (0, (1 << bits) - 1),
        }
    }

    /// Whether each member is a number of so many `bits`.
    pub fn fits(self, bits: u32, signedness: Signedness) -> bool {
        let (least, most) = Self::limits(bits, signedness);
        least <= self.least() && self.most() <= most
    }

    /// The least and the greatest product of a member with one of `other`, without wrapping.
    pub fn products(self, other: Self) -> (i128, i128) {
        self.corners(other, |a, b| a * b)
    }

    /// The extremes of a function that is monotonic in each operand.
    pub(super) fn corners(self, other: Self, function: fn(i128, i128) -> i128) -> (i128, i128) {
        let mut least = i128::MAX;
        let mut most = i128::MIN;
        for a in [self.least(), self.most()] {
            for b in [other.least(), other.most()] {
                let value = function(a, b);
                least = least.min(value);
                most = most.max(value);
            }
        }
        (least, most)
    }

    /// The member, if there is just one.
    pub fn only(self) -> Option<Int> {
        (self.least == self.most).then(|| Int::new(self.least, self.width))
    }

    /// The smallest interval that holds both.
    #[must_use]
    pub fn hull(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            ..self
        }
    }

    /// The members from `least` to `most`, unless there are none.
    pub fn clamped(self, least: i128, most: i128) -> Option<Self> {
        let least = least.max(self.least());
        let most = most.min(self.most());
        (least <= most).then(|| self.with_bounds(least, most))
    }

    /// Whether `predicate` holds between each member and each member of `other`, or between none.
    pub fn compare(self, predicate: IntPredicate, other: Self) -> Option<bool> {
        let is_signed =
            predicate.is_signed() || matches!(predicate, IntPredicate::Eq | IntPredicate::Ne);
        let ends = if is_signed {
            Self::signed
        } else {
            Self::unsigned
        };
        let (least, most) = ends(self);
        let (other_least, other_most) = ends(other);
        let orders = [
            (Ordering::Less, least < other_most),
            (Ordering::Equal, least <= other_most && other_least <= most),
            (Ordering::Greater, most > other_least),
        ];
        let may_be = |outcome| {
            orders
                .iter()
                .any(|&(order, is_possible)| is_possible && predicate.admits(order) == outcome)
        };
        (may_be(true) != may_be(false)).then(|| may_be(true))
    }

    /// Leaves out members for which `predicate` holds with no member of `other`.
    #[must_use]
    pub fn assuming(self, predicate: IntPredicate, other: Self) -> Self {
        use IntPredicate::*;
        let (least, most) = self.signed();
        let (least, most) = match predicate {
            Eq => (other.least(), other.most()),
            Ne if other.only().is_some() => (
                least + i128::from(least == other.least()),
                most - i128::from(most == other.most()),
            ),
            Slt | Sle => (least, other.most() - i128::from(predicate == Slt)),
            Sgt | Sge => (other.least() + i128::from(predicate == Sgt), most),
            Ult | Ule if other.least >= 0 => (0, other.most() - i128::from(predicate == Ult)),
            Ugt | Uge if other.least >= 0 && least >= 0 => {
                (other.least() + i128::from(predicate == Ugt), most)
            }
            _ => (least, most),
        };
        self.clamped(least, most).unwrap_or(self)
    }
}

impl From<Int> for Interval {
    fn from(value: Int) -> Self {
        Self {
            least: value.signed(),
            most: value.signed(),
            width: value.width(),
        }
    }
}
