//! Adding up what the work of a [`BodyProfile`] asks of the processor in one register tile.

use super::{ArithmeticWork, BodyProfile, Levels, MemoryWork, Node, Work};
use crate::loops::TileShape;
use crate::nest::Stride;

const LOADS_PER_CYCLE: f64 = 2.0;
const OPS_PER_CYCLE: f64 = 4.0;
/// Units that are only just kept busy by independent chains fall idle in practice.
const LATENCY_MARGIN: f64 = 1.3;
/// What it costs to start a cache line that does not follow the one before.
const LINE_CYCLES: f64 = 6.0;
/// What it costs to stream through one that does.
const STREAM_CYCLES: f64 = 1.0;
/// What it costs to copy a vector into a packing buffer.
const PACKING_CYCLES: f64 = 2.0;
/// What each op costs even if it is not on the tightest bound. It breaks ties.
const OP_CYCLES: f64 = 0.05;
const SPILL_CYCLES: f64 = 0.5;
/// More rows than this run out of address registers and prefetch streams.
const MAX_ROWS: f64 = 12.0;

/// What one iteration of the tiled innermost loop needs.
pub(super) struct Tally<'a> {
    profile: &'a BodyProfile<'a>,
    shape: &'a TileShape,
    packed: Levels,
    /// The outer loop whose copies are made last, and so lie next to each other.
    last_jammed: Option<usize>,
    loads: f64,
    stores: f64,
    /// Cycles of the arithmetic units.
    arithmetic: f64,
    ops: f64,
    /// Cycles that overlap with nothing.
    stalls: f64,
    /// The most rows that one reference walks through.
    rows: f64,
    /// The registers in use throughout.
    live: f64,
}

impl<'a> Tally<'a> {
    pub(super) fn new(profile: &'a BodyProfile<'a>, shape: &'a TileShape, copies: f64) -> Self {
        let mut live = copies * profile.carried as f64 + 1.0;
        if shape.packed.is_empty() {
            live += profile.outside as f64;
        }
        let is_jammed = |&level: &usize| level != profile.innermost && shape.copies[level] > 1;
        let jammed = (0..shape.copies.len()).filter(is_jammed);
        Self {
            profile,
            shape,
            packed: shape.packed.iter().copied().collect(),
            last_jammed: jammed.max_by_key(|&level| (shape.width(level).lanes == 1, level)),
            loads: 0.0,
            stores: 0.0,
            arithmetic: 0.0,
            ops: 0.0,
            stalls: 0.0,
            rows: 0.0,
            live,
        }
    }

    /// How many copies of `node` the tile has.
    fn copies(&self, node: &Node) -> f64 {
        node.repeats.product(|level| self.shape.copies[level])
    }

    /// How many lanes each of them has.
    fn lanes(&self, node: &Node) -> f64 {
        node.repeats.product(|level| self.shape.width(level).lanes)
    }

    /// How `memory` moves from one lane to the next, if there are lanes.
    fn lane_stride(&self, memory: &MemoryWork) -> Option<Stride> {
        Some(memory.strides[self.shape.lanes?.level])
    }

    pub(super) fn add(&mut self, node: &Node) {
        let is_promoted = node.memory().is_some_and(|memory| memory.is_promoted);
        if is_promoted || !node.repeats.contains(self.profile.innermost) {
            return self.add_hoisted(node);
        }
        // What neighbouring copies have in common stays in a register for all of them.
        if self
            .last_jammed
            .is_some_and(|level| node.is_shared_along(level))
        {
            self.live += self.copies(node);
        }
        let packed_for = self.packed.without(node.repeats);
        match &node.work {
            _ if !packed_for.is_empty() => self.add_packed(node, packed_for),
            Work::Arithmetic(arithmetic) => self.add_arithmetic(node, arithmetic),
            Work::Memory(memory) => self.add_memory(node, memory),
        }
    }

    /// Work that is done once for each run of the innermost loop.
    fn add_hoisted(&mut self, node: &Node) {
        let innermost = self.profile.innermost;
        let mut count = self.copies(node);
        let is_store = node.memory().is_some_and(|memory| memory.is_store);
        if !is_store && node.users_repeat.contains(innermost) {
            self.live += count;
        }
        if node.memory().and_then(|memory| self.lane_stride(memory)) == Some(Stride::Other) {
            count *= self.lanes(node);
        }
        let trips = self.profile.trips(innermost) as f64;
        self.stalls += LINE_CYCLES * count * self.shape.copies[innermost] as f64 / trips;
    }

    /// Work that is done once for each run of the loops `packed_for`, and then loaded.
    fn add_packed(&mut self, node: &Node, packed_for: Levels) {
        let copies = self.copies(node);
        if node.users_repeat.intersects(packed_for) {
            self.loads += copies;
            self.ops += copies;
        }
        let level = packed_for
            .iter()
            .next()
            .expect("it is packed for some loop");
        let width = self.shape.width(level).iterations() as f64;
        let trips = self.profile.trips(level) as f64;
        let vector_lanes = self.shape.lanes.map_or(1, |lanes| lanes.count) as f64;
        self.stalls += PACKING_CYCLES * copies * self.lanes(node) * width / trips / vector_lanes;
    }

    fn add_arithmetic(&mut self, node: &Node, work: &ArithmeticWork) {
        let mut count = self.copies(node);
        let mut moves = 0.0;
        if !work.has_vector_form && self.lanes(node) > 1.0 {
            // Each lane is taken out of a vector, and its result put back into one.
            count *= self.lanes(node);
            moves = 2.0 * count;
        }
        self.arithmetic += count * work.cycles + moves;
        if work.cycles > 0.0 {
            let is_broadcast = self
                .shape
                .lanes
                .is_some_and(|lanes| node.is_shared_along(lanes.level));
            let broadcasts = if is_broadcast { count } else { 0.0 };
            self.ops += count + broadcasts + moves;
        }
    }

    fn add_memory(&mut self, node: &Node, memory: &MemoryWork) {
        let copies = self.copies(node);
        let mut accesses = copies;
        let mut moves = 0.0;
        match self.lane_stride(memory) {
            Some(Stride::Other) => {
                accesses *= self.lanes(node);
                moves = accesses - copies;
            }
            Some(Stride::Backward) => moves = copies,
            _ => {}
        }
        if memory.is_store {
            self.stores += accesses;
        } else {
            self.loads += accesses;
        }
        self.arithmetic += moves;
        self.ops += accesses + moves;

        let shape = self.shape;
        let width = |level: usize| shape.width(level).iterations();
        let extent_along = |stride: Stride| {
            let levels = node
                .repeats
                .iter()
                .filter(|&level| memory.strides[level] == stride);
            levels.collect::<Levels>().product(width)
        };
        let rows = extent_along(Stride::Other);
        self.rows = self.rows.max(rows);
        let line_bytes = self.profile.model.line_bytes() as f64;
        let innermost = self.profile.innermost;
        self.stalls += if memory.strides[innermost] == Stride::Other {
            let lines = extent_along(Stride::Unit) * memory.bytes as f64 / line_bytes;
            LINE_CYCLES * rows * lines.ceil()
        } else {
            STREAM_CYCLES * rows * (width(innermost) * memory.bytes) as f64 / line_bytes
        };
    }

    pub(super) fn cycles(&self) -> f64 {
        // With no register to spare, the allocator tends to spill accumulators within the loop.
        let registers = f64::from(self.profile.model.vectors.registers.saturating_sub(1));
        let spills = (self.live - registers).max(0.0) + (self.rows - MAX_ROWS).max(0.0);
        let ops = self.ops + 2.0 * spills;
        let bounds = [
            (self.loads + spills) / LOADS_PER_CYCLE,
            self.stores,
            self.arithmetic,
            ops / OPS_PER_CYCLE,
            self.profile.latency * LATENCY_MARGIN,
        ];
        let tightest = bounds.into_iter().fold(0.0, f64::max);
        tightest + OP_CYCLES * ops + SPILL_CYCLES * spills + self.stalls
    }
}
