//! What a shuffle has to do, byte by byte, whatever its lanes are.

use terrace_dialects::x86::Size;

/// Most instructions move bytes only within each part of a register that has so many.
pub(in crate::x86::select) const BLOCK: usize = 16;

/// What a position of the result has to hold. Positions count bytes, or larger units where a
/// function says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::x86::select) enum Pick {
    Any,
    Zero,
    /// That of the source 0 or 1, at a position.
    Of(usize, usize),
}

impl Pick {
    pub(super) fn source(self) -> Option<usize> {
        match self {
            Self::Of(source, _) => Some(source),
            _ => None,
        }
    }

    pub(super) fn position(self) -> Option<usize> {
        match self {
            Self::Of(_, position) => Some(position),
            _ => None,
        }
    }

    /// Makes it ask for `other` too, unless the two disagree.
    pub(super) fn merge(&mut self, other: Self) -> Option<()> {
        if *self == Self::Any {
            *self = other;
        }
        (other == Self::Any || *self == other).then_some(())
    }
}

/// A pick for each byte of a register.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::x86::select) struct Mask(pub(super) Vec<Pick>);

impl Mask {
    pub(in crate::x86::select) fn from_fn(size: Size, pick: impl Fn(usize) -> Pick) -> Self {
        Self((0..size.bytes() as usize).map(pick).collect())
    }

    /// The mask that moves lanes of so many `bytes` as `lanes` say. Those beyond are undefined.
    pub(in crate::x86::select) fn of_lanes(size: Size, bytes: usize, lanes: &[Pick]) -> Self {
        Self::from_fn(size, |at| match lanes.get(at / bytes) {
            Some(&Pick::Of(source, lane)) => Pick::Of(source, lane * bytes + at % bytes),
            Some(&other) => other,
            None => Pick::Any,
        })
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.len()
    }

    pub(super) fn size(&self) -> Size {
        Size::holding(self.bytes() as u32 * 8)
    }

    /// The position, source and position there of each byte that is taken from a source.
    pub(super) fn moves(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        let numbered = self.0.iter().enumerate();
        numbered.filter_map(|(at, pick)| Some((at, pick.source()?, pick.position()?)))
    }

    pub(super) fn first_source(&self) -> Option<usize> {
        self.0.iter().find_map(|pick| pick.source())
    }

    /// The source of all that it takes, if there is just one.
    pub(super) fn only_source(&self) -> Option<usize> {
        let first = self.first_source()?;
        let is_alone = self.moves().all(|(_, source, _)| source == first);
        is_alone.then_some(first)
    }

    pub(super) fn has_zeros(&self) -> bool {
        self.0.contains(&Pick::Zero)
    }

    pub(super) fn is_in_place(&self) -> bool {
        self.moves().all(|(at, _, from)| at == from)
    }

    pub(super) fn stays_in_blocks(&self) -> bool {
        self.moves().all(|(at, _, from)| at / BLOCK == from / BLOCK)
    }

    /// The same for a register of half the size, if the upper halves play no part.
    pub(super) fn lower_half(&self) -> Option<Self> {
        let half = self.bytes() / 2;
        let (low, high) = self.0.split_at(half);
        let fits = half >= BLOCK
            && high.iter().all(|&pick| pick == Pick::Any)
            && self.moves().all(|(_, _, from)| from < half);
        fits.then(|| Self(low.to_vec()))
    }

    /// The same with what `change` makes of the position, source and position there of each move.
    pub(super) fn with_moves(&self, change: impl Fn(usize, usize, usize) -> Pick) -> Self {
        Self::from_fn(self.size(), |at| match self.0[at] {
            Pick::Of(source, from) => change(at, source, from),
            other => other,
        })
    }

    /// Just the moves from `source`, with `others` for the rest.
    pub(super) fn part_from(&self, source: usize, others: Pick) -> Self {
        self.with_moves(|at, own, _| if own == source { self.0[at] } else { others })
    }

    pub(super) fn without_zeros(&self) -> Self {
        Self::from_fn(self.size(), |at| match self.0[at] {
            Pick::Zero => Pick::Any,
            other => other,
        })
    }

    /// The picks of units of so many `bytes`, if it moves only whole ones.
    pub(super) fn units(&self, bytes: usize) -> Option<Vec<Pick>> {
        let mut units = vec![Pick::Any; self.bytes() / bytes];
        for (at, &pick) in self.0.iter().enumerate() {
            units[at / bytes].merge(match pick {
                Pick::Of(_, from) if from % bytes != at % bytes => return None,
                Pick::Of(source, from) => Pick::Of(source, from / bytes),
                other => other,
            })?;
        }
        Some(units)
    }

    /// The picks of the [units](Self::units) of one block, if it does the same within each.
    pub(super) fn block_units(&self, bytes: usize) -> Option<Vec<Pick>> {
        let count = BLOCK / bytes;
        let mut units = vec![Pick::Any; count];
        for (at, pick) in self.units(bytes)?.into_iter().enumerate() {
            units[at % count].merge(match pick {
                Pick::Of(_, from) if from / count != at / count => return None,
                Pick::Of(source, from) => Pick::Of(source, from % count),
                other => other,
            })?;
        }
        Some(units)
    }

    /// What is left to do once `first` has been done, which is then the one source. That must have
    /// all the bytes, and those in the block where they are wanted are preferred.
    pub(super) fn after(&self, first: &Self) -> Self {
        self.with_moves(|at, source, from| {
            let block = at / BLOCK * BLOCK;
            let mut places = (block..block + BLOCK).chain(0..first.bytes());
            let place = places.find(|&place| first.0[place] == Pick::Of(source, from));
            Pick::Of(0, place.expect("the first step keeps what is needed"))
        })
    }
}
