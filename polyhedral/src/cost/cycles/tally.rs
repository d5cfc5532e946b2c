//! Adding up what the work of a [`BodyProfile`] asks of the processor in one register tile.

use smallvec::SmallVec;
use terrace_ir::Value;
use terrace_ir::target::CostClass;

use super::access::{AccessCost, LOADS_PER_CYCLE};
use super::{ArithmeticWork, BodyProfile, Levels, MemoryWork, Node, Work};
use crate::loops::TileShape;
use crate::nest::{Occupancy, Pattern, Stride};

pub(super) const OPS_PER_CYCLE: f64 = 4.0;
/// Units that are only just kept busy by independent chains fall idle in practice.
const LATENCY_MARGIN: f64 = 1.3;
/// What it costs to start a cache line that does not follow the one before.
const LINE_CYCLES: f64 = 6.0;
/// What it costs to stream through one that does.
pub(super) const STREAM_CYCLES: f64 = 1.0;
/// What each op costs even if it is not on the tightest bound. It breaks ties.
pub(super) const OP_CYCLES: f64 = 0.05;
const SPILL_CYCLES: f64 = 0.5;
/// What a load waits if it has to be put together from stores that are still on their way.
pub(super) const FORWARDING_CYCLES: f64 = 12.0;
/// After so many further vectors, a store has arrived.
pub(super) const FORWARDING_VECTORS: i64 = 8;
/// How often a branch on data is taken to go the less likely way.
const MISPREDICTED: f64 = 0.1;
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
    /// The share of an iteration in what is done once for each run of the loop.
    hoisted: f64,
    /// What it costs to start a cache line out of order.
    pub(super) line_cycles: f64,
    /// How many rows of each buffer are walked through side by side, where that is more than one.
    rows: SmallVec<[(Value, f64); 4]>,
    /// The registers in use throughout.
    live: f64,
    occupancy: Occupancy,
    /// The cycles along the longest recurrence.
    latency: f64,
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
            last_jammed: jammed.min_by_key(|&level| (shape.width(level).lanes > 1, level)),
            loads: 0.0,
            stores: 0.0,
            arithmetic: 0.0,
            ops: 0.0,
            stalls: 0.0,
            hoisted: 0.0,
            line_cycles: LINE_CYCLES,
            rows: SmallVec::new(),
            live,
            occupancy: Occupancy::Full,
            latency: profile.latency,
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

    /// Adds what follows from the number of lanes, and belongs to no one op.
    pub(super) fn add_lanes(&mut self, copies: f64, occupancy: Occupancy) {
        let profile = self.profile;
        self.occupancy = occupancy;
        let Some(lanes) = self.shape.lanes else {
            let branch = profile.model.target.branch_cost().expected(MISPREDICTED);
            self.stalls += copies * profile.branches as f64 * branch;
            return;
        };
        self.ops += copies * profile.branches as f64;
        if profile.lanes() < Some(lanes.count) {
            let registers = |bits: u32| profile.model.registers_for(lanes.count, bits);
            self.live += registers(profile.live_bits);
            self.live += copies * profile.carried as f64 * (registers(profile.carried_bits) - 1.0);
        }
        if lanes.level == profile.innermost {
            let count = lanes.count as i64;
            let is_split =
                |&&distance: &&i64| distance % count != 0 && distance < FORWARDING_VECTORS * count;
            let split = profile.flow_distances.iter().filter(is_split);
            self.stalls += FORWARDING_CYCLES * copies * split.count() as f64;
        }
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
        self.hoisted += LINE_CYCLES * count * self.shape.copies[innermost] as f64 / trips;
    }

    /// Work that is done once for each run of the loops `packed_for`, and then loaded.
    fn add_packed(&mut self, node: &Node, packed_for: Levels) {
        let copies = self.copies(node);
        if node.users_repeat.intersects(packed_for) {
            self.loads += copies;
            self.ops += copies;
        }
    }

    /// The bits that `work` takes for each lane, if it is part of a sum over narrow lanes.
    fn bits_in_narrow_sum(&self, work: &ArithmeticWork) -> Option<u32> {
        let is_summed = self.shape.lanes?.level == self.profile.innermost;
        self.profile
            .narrow_sums
            .bits(work.result)
            .filter(|_| is_summed)
    }

    fn add_arithmetic(&mut self, node: &Node, work: &ArithmeticWork) {
        let model = self.profile.model;
        let lanes = self.lanes(node) as usize;
        let mut count = self.copies(node);
        let mut cycles = work.cycles;
        let mut moves = 0.0;
        if lanes > 1 && !work.has_vector_form {
            // Each lane is taken out of a vector, and its result put back into one.
            count *= lanes as f64;
            moves = 2.0 * count;
        } else if let Some(bits) = self.bits_in_narrow_sum(work).filter(|_| lanes > 1) {
            if bits == 0 {
                return;
            }
            count *= model.registers_for(lanes, bits);
        } else if lanes > 1 && work.cycles > 0.0 {
            count *= model.registers_for(lanes, work.widest.width().unwrap_or(64));
            let class = match work.class {
                CostClass::Resize => CostClass::Shuffle,
                other => other,
            };
            cycles = model.register_cycles(class, work.widest, lanes);
            if work.may_raise && self.occupancy == Occupancy::Partial {
                moves = count * model.register_cycles(CostClass::Select, work.widest, lanes);
            }
        }
        self.arithmetic += count * cycles + moves;
        if work.cycles > 0.0 {
            let is_broadcast = self
                .shape
                .lanes
                .is_some_and(|lanes| node.is_shared_along(lanes.level));
            let broadcasts = if is_broadcast { count } else { 0.0 };
            self.ops += count + broadcasts + moves;
        }
    }

    /// The share of one copy of `node` in the cost of its group.
    fn access_cost(&self, node: &Node) -> AccessCost {
        let scalar = AccessCost {
            accesses: 1.0,
            moves: 0.0,
        };
        let Some(lanes) = self.shape.lanes else {
            return scalar;
        };
        let plan = &self.profile.accesses[lanes.level];
        let Some(group) = plan.group(node.op) else {
            return scalar;
        };
        if group.pattern == Pattern::Invariant && !group.is_store {
            return scalar;
        }
        let (_, cost) = self
            .profile
            .model
            .price_access(plan, group, lanes.count, self.occupancy);
        let members = group.members.len() as f64;
        AccessCost {
            accesses: cost.accesses / members,
            moves: cost.moves / members,
        }
    }

    fn add_memory(&mut self, node: &Node, memory: &MemoryWork) {
        let cost = self.access_cost(node);
        let accesses = self.copies(node) * cost.accesses;
        let moves = self.copies(node) * cost.moves;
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
        let line_bytes = self.profile.model.line_bytes() as f64;
        let innermost = self.profile.innermost;
        let mut rows = extent_along(Stride::Other);
        if let Some(lanes) = shape.outer_lanes()
            && memory.strides[lanes.level] == Stride::Other
            && let Some(group) = self.profile.accesses[lanes.level].group(node.op)
            && group.elements_per_iteration().is_some()
        {
            // Lanes a short stride apart lie in one row.
            rows /= width(lanes.level) as f64;
        }
        if memory.strides[innermost] == Stride::Other
            && let Some(group) = self.profile.accesses[innermost].group(node.op)
            && let Some(elements) = group.elements_per_iteration()
        {
            // A short stride streams through memory too, and `rows` counts its iterations.
            let bytes = rows * elements * memory.bytes as f64 / group.members.len() as f64;
            self.stalls += STREAM_CYCLES * bytes / line_bytes;
            return;
        }
        let along_innermost = if self.shape.copies.len() == 1 {
            width(innermost)
        } else {
            1
        };
        self.note_rows(memory.buffer, rows, along_innermost);
        self.stalls += if memory.strides[innermost] == Stride::Other {
            let lines = extent_along(Stride::Unit) * memory.bytes as f64 / line_bytes;
            self.line_cycles * rows * lines.ceil()
        } else {
            STREAM_CYCLES * rows * (width(innermost) * memory.bytes) as f64 / line_bytes
        };
    }

    /// Notes that a reference to `buffer` touches so many `rows`, and how many iterations of the
    /// innermost loop that is for.
    fn note_rows(&mut self, buffer: Value, rows: f64, iterations: usize) {
        // Scalar code is jammed for its latency alone, and its copies seldom share a row.
        let has_lanes = self.shape.lanes.is_some();
        let rows = if has_lanes {
            rows / iterations as f64
        } else {
            rows
        };
        if rows <= 1.0 {
            return;
        }
        match self.rows.iter_mut().find(|(known, _)| *known == buffer) {
            Some((_, most)) if has_lanes => *most = most.max(rows),
            _ => self.rows.push((buffer, rows)),
        }
    }

    /// What the carried values need if the loop that carries them has the lanes.
    pub(super) fn add_carried(&mut self, copies: f64) {
        let profile = self.profile;
        let width = self.shape.width(profile.innermost);
        if width.lanes == 1 {
            return;
        }
        let work = &profile.carried_work;
        self.arithmetic += copies * work.arithmetic(profile.model, width.lanes);
        self.stalls += copies * work.stalls(width.lanes);
        self.latency *= work.latency_factor(width.iterations());
    }

    pub(super) fn cycles(&self) -> f64 {
        self.kernel_cycles() + self.hoisted
    }

    /// Those of the loop itself.
    pub(super) fn kernel_cycles(&self) -> f64 {
        // With no register to spare, the allocator tends to spill accumulators within the loop.
        let registers = f64::from(self.profile.model.vectors.registers.saturating_sub(1));
        let rows: f64 = self.rows.iter().map(|&(_, rows)| rows).sum();
        let spills = (self.live - registers).max(0.0) + (rows - MAX_ROWS).max(0.0);
        let ops = self.ops + 2.0 * spills;
        let bounds = [
            (self.loads + spills) / LOADS_PER_CYCLE,
            self.stores,
            self.arithmetic,
            ops / OPS_PER_CYCLE,
            self.latency * LATENCY_MARGIN,
            self.profile.distant_latency
                * self.shape.width(self.profile.innermost).iterations() as f64,
        ];
        let tightest = bounds.into_iter().fold(0.0, f64::max);
        tightest + OP_CYCLES * ops + SPILL_CYCLES * spills + self.stalls
    }
}
