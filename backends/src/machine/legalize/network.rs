//! Shuffle networks: builds a register from the lanes of many, by shuffles of two.
//!
//! ```text
//! [a0, b0, c0, d0]   =>   t = [a0, b0, a1, b1];  u = [c0, d0, c1, d1];  [t0, t1, u0, u1]
//! ```
//!
//! The inner steps fill their spare lanes in a fixed way. So the other columns of a transpose, or the
//! other members of an interleaved group, ask for the same steps and [share](Shared) them.

use terrace_ir::prelude::*;

use super::Legality;
use super::shared::{Lane, Pick, Shared, defined, distinct, picks_of, sources_of};

/// Lanes of fewer bits have no instruction that permutes them across a whole register, unless the
/// target can do any shuffle.
const MIN_CROSSING_BITS: u32 = 32;

pub(super) struct Network<'s> {
    shared: &'s mut Shared,
    /// How many lanes the part of a register has within which shuffles are cheapest.
    block: usize,
    has_any_shuffle: bool,
    has_narrow_lanes: bool,
}

impl<'s> Network<'s> {
    /// For lanes of so many `bits`.
    pub(super) fn new(shared: &'s mut Shared, target: &impl Legality, bits: u32) -> Self {
        Self {
            shared,
            block: (target.shuffle_block_bits() / bits) as usize,
            has_any_shuffle: target.has_any_shuffle(),
            has_narrow_lanes: bits < MIN_CROSSING_BITS,
        }
    }

    /// The vector of `picks`, of which at least one is defined. Registers hold it and its sources.
    pub(super) fn build(&mut self, b: &mut Builder<'_>, picks: &[Pick]) -> Value {
        let sources = sources_of(picks);
        let width = picks.len();
        if sources.len() <= 2 {
            return self.shared.shuffle(b, picks);
        }
        let found = if sources.iter().all(|&it| b.ty(it).lanes() == width) {
            self.of_equal_sources(b, picks)
        } else if sources.iter().all(|&it| b.ty(it).lanes() < width) {
            let regrouped = self.join_then_shuffle(b, picks);
            regrouped.or_else(|| self.concatenation(b, picks))
        } else {
            None
        };
        found.unwrap_or_else(|| self.tree(b, picks))
    }

    fn of_equal_sources(&mut self, b: &mut Builder<'_>, picks: &[Pick]) -> Option<Value> {
        let width = picks.len();
        if self.has_any_shuffle {
            return self.butterfly(b, picks, width);
        }
        let block = self.block.min(width);
        let stays_in_blocks = defined(picks).all(|(at, lane)| at / block == lane.index / block);
        if stays_in_blocks || !self.has_narrow_lanes {
            let span = if self.has_narrow_lanes { block } else { width };
            let found = self.blend_then_permute(b, picks);
            if let Some(found) = found.or_else(|| self.permute_then_blend(b, picks, span)) {
                return Some(found);
            }
        }
        if stays_in_blocks {
            return self.butterfly(b, picks, block);
        }
        (width == 2 * block).then(|| self.across_halves(b, picks))
    }

    /// Gathers each half of the sources in its final places, and then joins the two. This can do
    /// any shuffle.
    fn tree(&mut self, b: &mut Builder<'_>, picks: &[Pick]) -> Value {
        let sources = sources_of(picks);
        let mut joined = picks.to_vec();
        for group in sources.chunks(sources.len().div_ceil(2)) {
            if group.len() == 1 {
                continue;
            }
            let is_member = |lane: &Lane| group.contains(&lane.vector);
            let part: Vec<Pick> = picks.iter().map(|pick| pick.filter(is_member)).collect();
            let vector = self.tree(b, &part);
            for (index, _) in defined(&part) {
                joined[index] = Some(Lane { vector, index });
            }
        }
        self.shared.shuffle(b, &joined)
    }

    /// For sources that fill one block each, as the rows of a wide transpose do. Joins them first, so
    /// that one shuffle serves all blocks.
    fn join_then_shuffle(&mut self, b: &mut Builder<'_>, picks: &[Pick]) -> Option<Value> {
        let block = self.block;
        let needs: Vec<Vec<Value>> = picks.chunks(block).map(sources_of).collect();
        let count = needs[0].len();
        let is_even = needs.iter().all(|need| need.len() == count);
        if count < 2 || !is_even || !needs.iter().flatten().all(|&it| b.ty(it).lanes() == block) {
            return None;
        }
        let mut joined = Vec::new();
        for number in 0..count {
            let parts = needs
                .iter()
                .flat_map(|need| picks_of(need[number], 0..block));
            joined.push(self.build(b, &parts.collect::<Vec<_>>()));
        }
        let within = relocated(picks, |at, lane| Lane {
            vector: joined[position_of(&needs[at / block], &lane.vector)],
            index: at / block * block + lane.index,
        });
        Some(self.build(b, &within))
    }

    /// Builds the two halves apart, if each has short sources of its own.
    fn concatenation(&mut self, b: &mut Builder<'_>, picks: &[Pick]) -> Option<Value> {
        let (low, high) = picks.split_at(picks.len() / 2);
        let [low_sources, high_sources] = [low, high].map(sources_of);
        let is_shared = low_sources.iter().any(|it| high_sources.contains(it));
        if is_shared || low_sources.is_empty() || high_sources.is_empty() {
            return None;
        }
        let mut joined = Vec::new();
        for half in [low, high] {
            joined.extend(picks_of(self.build(b, half), 0..half.len()));
        }
        Some(self.shared.shuffle(b, &joined))
    }

    /// For a member of a group with an odd stride, whose lanes are at a different place in each
    /// source.
    fn blend_then_permute(&mut self, b: &mut Builder<'_>, picks: &[Pick]) -> Option<Value> {
        let mut blended = vec![None; picks.len()];
        for &lane in picks.iter().flatten() {
            if *blended[lane.index].get_or_insert(lane) != lane {
                return None;
            }
        }
        let vector = self.tree(b, &blended);
        let permuted = relocated(picks, |_, lane| Lane { vector, ..lane });
        Some(self.shared.shuffle(b, &permuted))
    }

    /// For the interleaving of an odd number of sources. One permutation of each `span` of a source
    /// puts its lanes in their places for all registers of the result.
    fn permute_then_blend(
        &mut self,
        b: &mut Builder<'_>,
        picks: &[Pick],
        span: usize,
    ) -> Option<Value> {
        let sources = sources_of(picks);
        let stride = sources.len();
        let start = |(at, lane): (usize, Lane)| {
            let first_place = at.wrapping_sub(lane.index * stride) % span;
            (lane.vector, first_place)
        };
        let starts = distinct(defined(picks).map(start));
        if stride.is_multiple_of(2) || starts.len() != stride {
            return None;
        }
        let mut permuted = Vec::new();
        for (vector, start) in starts {
            let mut order = vec![None; picks.len()];
            for index in 0..picks.len() {
                let place = index / span * span + (start + index * stride) % span;
                order[place] = Some(Lane { vector, index });
            }
            permuted.push(self.shared.shuffle(b, &order));
        }
        let blended = relocated(picks, |index, lane| Lane {
            vector: permuted[position_of(&sources, &lane.vector)],
            index,
        });
        Some(self.tree(b, &blended))
    }

    /// Moves whole halves of registers either first or last, so that the rest stays within halves.
    fn across_halves(&mut self, b: &mut Builder<'_>, picks: &[Pick]) -> Value {
        let half = picks.len() / 2;
        let half_of = |lane: &Lane| Lane {
            index: lane.index / half * half,
            ..*lane
        };
        let needs = [&picks[..half], &picks[half..]]
            .map(|part| distinct(part.iter().flatten().map(half_of)));
        let is_one_sided = |need: &Vec<Lane>| need.iter().all(|it| it.index == need[0].index);
        let shares_halves = needs[0].iter().any(|it| needs[1].contains(it));
        if shares_halves && needs.iter().all(is_one_sided) {
            return self.halves_last(b, picks, [needs[0][0].index, needs[1][0].index]);
        }

        let mut regrouped = Vec::new();
        for number in 0..needs[0].len().max(needs[1].len()) {
            let mut pair = Vec::new();
            for need in &needs {
                pair.extend(self.half(b, need.get(number).copied(), half));
            }
            regrouped.push(self.shared.shuffle(b, &pair));
        }
        let within = relocated(picks, |at, lane| Lane {
            vector: regrouped[position_of(&needs[at / half], &half_of(&lane))],
            index: at / half * half + lane.index % half,
        });
        self.build(b, &within)
    }

    /// The picks of so many `lanes` from `first` on. It takes no shuffle unit to insert those from
    /// memory.
    fn half(&mut self, b: &mut Builder<'_>, first: Pick, lanes: usize) -> Vec<Pick> {
        let Some(Lane { vector, index }) = first else {
            return vec![None; lanes];
        };
        match self.shared.reload(b, vector, index..index + lanes) {
            Some(loaded) => picks_of(loaded, 0..lanes).collect(),
            None => picks_of(vector, index..index + lanes).collect(),
        }
    }

    /// For halves that each take from the one side of the sources which is at its `starts`. Each is
    /// built on both sides, and the other side serves another register of the result.
    fn halves_last(&mut self, b: &mut Builder<'_>, picks: &[Pick], starts: [usize; 2]) -> Value {
        let half = picks.len() / 2;
        let mut joined = Vec::new();
        for (part, start) in picks.chunks(half).zip(starts) {
            let both = relocated(&part.repeat(2), |at, lane| Lane {
                index: at / half * half + lane.index % half,
                ..lane
            });
            joined.extend(picks_of(self.build(b, &both), start..start + half));
        }
        self.shared.shuffle(b, &joined)
    }

    /// If one bit is the same in the numbers of all picked lanes, half of each source is enough.
    /// Packs those halves in pairs, without moving a lane out of its `span`.
    fn butterfly(&mut self, b: &mut Builder<'_>, picks: &[Pick], span: usize) -> Option<Value> {
        let sources = sources_of(picks);
        if !sources.len().is_multiple_of(2) {
            return None;
        }
        let stage = Stage::for_picks(picks, self.block.min(span), span)?;
        let mut moved = picks.to_vec();
        for pair in sources.chunks(2) {
            let lane_at = |at| {
                let (operand, index) = stage.origin(at);
                let vector = pair[operand];
                Some(Lane { vector, index })
            };
            let packed: Vec<Pick> = (0..picks.len()).map(lane_at).collect();
            let vector = self.shared.shuffle(b, &packed);
            for (at, lane) in defined(picks).filter(|(_, lane)| pair.contains(&lane.vector)) {
                let index = position_of(&packed, &Some(lane));
                moved[at] = Some(Lane { vector, index });
            }
        }
        Some(self.build(b, &moved))
    }
}

/// A shuffle that takes half of each `span` of two vectors, in units of `unit` lanes.
#[derive(Clone, Copy)]
enum Stage {
    /// Interleaves the lower (0) or upper (1) halves.
    Zip {
        span: usize,
        unit: usize,
        side: usize,
    },
    /// Takes the even (0) or odd (1) units of the first vector, and then those of the second.
    Unzip {
        span: usize,
        unit: usize,
        side: usize,
    },
}

impl Stage {
    /// A stage that keeps all of `picks`. One within a `block` is cheapest.
    fn for_picks(picks: &[Pick], block: usize, span: usize) -> Option<Self> {
        let common_side = |unit: usize| {
            let mut sides = defined(picks).map(|(_, lane)| lane.index / unit % 2);
            let first = sides.next()?;
            sides.all(|side| side == first).then_some(first)
        };
        let is_run = |unit: &[Pick]| {
            let start = |(at, lane): (usize, Lane)| (lane.vector, lane.index.wrapping_sub(at));
            distinct(defined(unit).map(start)).len() <= 1
        };
        let units = |span: usize| (0..span.ilog2()).map(|power| 1_usize << power);
        for span in [block, span] {
            if let Some(side) = common_side(span / 2) {
                let unit = units(span).rfind(|&unit| picks.chunks(unit).all(is_run))?;
                return Some(Self::Zip { span, unit, side });
            }
        }
        let (unit, side) = units(span).find_map(|unit| Some((unit, common_side(unit)?)))?;
        Some(Self::Unzip { span, unit, side })
    }

    /// The operand and lane that go to the position `at`.
    fn origin(self, at: usize) -> (usize, usize) {
        let (Self::Zip { span, unit, side } | Self::Unzip { span, unit, side }) = self;
        let number = at % span / unit;
        let half = span / unit / 2;
        let (operand, source_unit) = match self {
            Self::Zip { .. } => (number % 2, side * half + number / 2),
            Self::Unzip { .. } => (number / half, number % half * 2 + side),
        };
        (operand, at / span * span + source_unit * unit + at % unit)
    }
}

/// `picks`, with each lane where `find` says that it is now, given its position.
fn relocated(picks: &[Pick], find: impl Fn(usize, Lane) -> Lane) -> Vec<Pick> {
    let numbered = picks.iter().enumerate();
    numbered
        .map(|(at, pick)| pick.map(|lane| find(at, lane)))
        .collect()
}

fn position_of<T: PartialEq>(items: &[T], item: &T) -> usize {
    let position = items.iter().position(|other| other == item);
    position.expect("it has been listed")
}
