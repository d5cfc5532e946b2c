//! The runs of memory that the packs load. All packs take their lanes from the same few, so that the
//! back end can share the work of sorting them.

use std::collections::BTreeMap;

use terrace_ir::prelude::*;

use super::{Pack, Source};
use crate::nest::Segment;

/// The longest distance between two elements of a window that are needed.
const MAX_GAP: i64 = 8;
const MAX_LENGTH: usize = 512;

/// Neighbouring elements, of which the first and the last are needed.
pub(crate) struct Window {
    /// A load from the same row.
    pub(super) load: Op,
    row: usize,
    /// The offset of its first element.
    pub(super) start: i64,
    pub(crate) length: usize,
}

/// In the order of their rows and offsets.
pub(crate) struct Windows {
    pub(crate) all: Vec<Window>,
    iterations: usize,
}

/// The load, row and offset of each lane of a pack of `loads`.
fn places(segment: &Segment, loads: &[Op], iterations: usize) -> Vec<(Op, (usize, i64))> {
    let mut places = Vec::new();
    for iteration in 0..iterations as i64 {
        for load in loads.iter().filter_map(|&op| segment.element(op)) {
            let offset = load.offset + iteration * segment.stride(load).unwrap_or(0);
            places.push((load.reference.op, (load.row, offset)));
        }
    }
    places
}

impl Windows {
    pub(super) fn new(segment: &Segment, packs: &[Pack], iterations: usize) -> Self {
        let mut needed = BTreeMap::new();
        for pack in packs {
            if let Source::Loads(loads) = &pack.source {
                let lanes = places(segment, loads, iterations).into_iter();
                needed.extend(lanes.map(|(load, place)| (place, load)));
            }
        }
        let mut all: Vec<Window> = Vec::new();
        for ((row, offset), load) in needed {
            match all.last_mut() {
                Some(last)
                    if last.row == row
                        && last.length < MAX_LENGTH
                        && offset - last.start < last.length as i64 + MAX_GAP =>
                {
                    last.length = (offset - last.start) as usize + 1;
                }
                _ => all.push(Window {
                    load,
                    row,
                    start: offset,
                    length: 1,
                }),
            }
        }
        Self { all, iterations }
    }

    /// The window, and the position in that, of each lane of a pack of `loads`.
    pub(crate) fn picks(&self, segment: &Segment, loads: &[Op]) -> Vec<(usize, usize)> {
        let pick = |(_, (row, offset))| {
            let number = self
                .all
                .partition_point(|it| (it.row, it.start) <= (row, offset))
                - 1;
            (number, (offset - self.all[number].start) as usize)
        };
        let lanes = places(segment, loads, self.iterations).into_iter();
        lanes.map(pick).collect()
    }
}
