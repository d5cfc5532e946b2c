//! Small sets of the loops of a nest.

/// A set of loops, by their level in the nest.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Levels(u8);

impl Levels {
    pub(super) fn contains(self, level: usize) -> bool {
        self.0 >> level & 1 == 1
    }

    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub(super) fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(super) fn iter(self) -> impl Iterator<Item = usize> {
        (0..u8::BITS as usize).filter(move |&level| self.contains(level))
    }

    /// The product of `factor` over the levels.
    pub(super) fn product(self, factor: impl Fn(usize) -> usize) -> f64 {
        self.iter().map(factor).product::<usize>() as f64
    }
}

impl FromIterator<usize> for Levels {
    fn from_iter<I: IntoIterator<Item = usize>>(levels: I) -> Self {
        Self(levels.into_iter().fold(0, |bits, level| bits | 1 << level))
    }
}
