//! The parameters of a register tile.

use crate::loops::Interleaving;

/// The loop of a nest whose iterations are lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    /// Its level.
    pub level: usize,
    /// How many lanes there are.
    pub count: usize,
}

/// How the loops of a nest run side by side. A level is a loop's depth in the source, from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TileShape {
    /// The level that becomes innermost.
    pub innermost: usize,
    /// For each level, how many copies of its body there are.
    pub copies: Vec<usize>,
    /// The lanes, if there are any. Their loop is the innermost, or lies just outside the loops of
    /// the sum.
    pub lanes: Option<Lanes>,
    /// The levels before which the loads that they do not affect are [packed](crate::loops::Packing).
    /// Those other than that of the lanes share one buffer of vectors.
    pub packed: Vec<usize>,
}

impl TileShape {
    /// The copies and lanes of the loop at `level`.
    pub fn width(&self, level: usize) -> Interleaving {
        let lanes = match self.lanes {
            Some(lanes) if lanes.level == level => lanes.count,
            _ => 1,
        };
        Interleaving {
            copies: self.copies[level],
            lanes,
        }
    }

    /// The lanes, if they come from a loop other than the innermost.
    pub(crate) fn outer_lanes(&self) -> Option<Lanes> {
        self.lanes.filter(|lanes| lanes.level != self.innermost)
    }

    /// Whether the loop at `level` reuses a buffer of packed vectors.
    pub(crate) fn reuses_vectors(&self, level: usize) -> bool {
        self.packed.contains(&level) && self.width(level).lanes == 1
    }

    /// The copies with which the loop at `level` runs the iterations that its own copies leave
    /// over, before it takes them one by one. `left` is their number, if that is known.
    pub(crate) fn copies_at_edge(&self, level: usize, left: Option<u64>) -> usize {
        let copies = self.copies[level];
        let has_lanes = self.width(level).lanes > 1;
        match left {
            // Vectors along the innermost loop wait for no sum, so more code would gain little.
            _ if self.width(self.innermost).lanes > 1 => 1,
            Some(left) => left as usize,
            None if has_lanes => 1,
            None => copies.isqrt() + usize::from(copies > 4),
        }
    }

    pub(super) fn fits(&self, depth: usize) -> bool {
        let has_lanes = |lanes: Lanes| lanes.level < depth && lanes.count > 1;
        self.copies.len() == depth
            && !self.copies.contains(&0)
            && self.innermost < depth
            && self.lanes.is_none_or(has_lanes)
            && self.packed.iter().all(|&level| level < depth)
            && (self.packed.is_empty() || self.outer_lanes().is_some())
    }
}

/// A loop that is strip-mined, so that what is packed stays in a cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blocking {
    /// Its level: that of the lanes, or the outermost of the sum.
    pub level: usize,
    /// The iterations in a strip.
    pub size: i64,
}
