//! The cycles that an iteration of an innermost loop takes in a given register tile.
//!
//! A [`BodyProfile`] lists the work of the body once. For each [`TileShape`], the estimate then
//! counts how often each piece of work is repeated, and takes the tightest of the bounds from
//! loads, stores, arithmetic and the longest recurrence. Spills and cache lines come on top.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_dialects::affine::For;
use terrace_dialects::arith::{AddF, FastMath, MulF, SubF, fastmath_of};
use terrace_ir::prelude::*;
use terrace_ir::target::Cost;

use super::CostModel;
use crate::loops::TileShape;
use crate::nest::{Dependences, Stride, has_vector_form, is_lane_type};

const LOADS_PER_CYCLE: f64 = 2.0;
const OPS_PER_CYCLE: f64 = 4.0;
/// Units that are only just kept busy by independent chains fall idle in practice.
const LATENCY_MARGIN: f64 = 1.3;
const STORE_TO_LOAD_CYCLES: f64 = 5.0;
/// What it costs to start a cache line that does not follow the one before.
const LINE_CYCLES: f64 = 6.0;
/// What it costs to stream through one that does.
const STREAM_CYCLES: f64 = 1.0;
/// What it costs to copy a vector into a packing buffer.
const PACKING_CYCLES: f64 = 2.0;
/// What each op costs even if it is not on the tightest bound. It breaks ties.
const OP_CYCLES: f64 = 0.05;
const SPILL_CYCLES: f64 = 0.5;
const BRANCH_CYCLES: f64 = 0.05;
/// More rows than this run out of address registers and prefetch streams.
const MAX_ROWS: f64 = 12.0;
/// How much slower than the rest the iterations of a remainder loop are.
const LEFTOVER_SLOWDOWN: f64 = 1.5;
/// What each further copy of a body has to gain.
const COPY_SURCHARGE: f64 = 0.004;
/// The most ops in all copies of a body together.
const MAX_COPIED_OPS: usize = 512;
/// The iterations of a loop whose bounds do not tell.
const ASSUMED_TRIPS: i64 = 256;

/// A set of loops, by their level in the nest.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Levels(u8);

impl Levels {
    fn contains(self, level: usize) -> bool {
        self.0 >> level & 1 == 1
    }

    fn is_empty(self) -> bool {
        self.0 == 0
    }

    fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    fn iter(self) -> impl Iterator<Item = usize> {
        (0..u8::BITS as usize).filter(move |&level| self.contains(level))
    }

    /// The product of `factor` over the levels.
    fn product(self, factor: impl Fn(usize) -> usize) -> f64 {
        self.iter().map(factor).product::<usize>() as f64
    }
}

impl FromIterator<usize> for Levels {
    fn from_iter<I: IntoIterator<Item = usize>>(levels: I) -> Self {
        Self(levels.into_iter().fold(0, |bits, level| bits | 1 << level))
    }
}

struct MemoryWork {
    /// One for each level.
    strides: Vec<Stride>,
    is_store: bool,
    /// Whether the element stays in a register during the innermost loop.
    is_promoted: bool,
    bytes: usize,
}

struct ArithmeticWork {
    /// How long it keeps the arithmetic units busy.
    cycles: f64,
    /// Whether one instruction serves all lanes.
    has_vector_form: bool,
}

enum Work {
    Memory(MemoryWork),
    Arithmetic(ArithmeticWork),
}

/// One op of the innermost body.
struct Node {
    op: Op,
    work: Work,
    /// The loops along which it has to be repeated.
    repeats: Levels,
    /// The loops along which any user has to be.
    users_repeat: Levels,
}

impl Node {
    fn memory(&self) -> Option<&MemoryWork> {
        match &self.work {
            Work::Memory(memory) => Some(memory),
            Work::Arithmetic(_) => None,
        }
    }

    /// Whether the copies or lanes of the loop at `level` all use one result of it.
    fn is_shared_along(&self, level: usize) -> bool {
        self.users_repeat.without(self.repeats).contains(level)
    }
}

/// A path from a value of one iteration to the value that the next receives in its place.
struct Recurrence {
    from: Value,
    to: Value,
    /// The cycles from the end of the path back to its start.
    delay: f64,
}

/// What an innermost loop does, in terms of the nest around it.
pub(crate) struct BodyProfile<'a> {
    model: &'a CostModel,
    nodes: Vec<Node>,
    innermost: usize,
    trips: Vec<Option<i64>>,
    /// The cycles from one iteration to the next along its longest recurrence.
    latency: f64,
    /// How many numbers it carries.
    carried: usize,
    /// How many it uses from outside the nest.
    outside: usize,
    /// The widest number that it loads, stores or computes.
    widest_bits: u32,
}

/// Reads the ops of a nest in order.
struct Profiler<'a> {
    ir: &'a Ir,
    model: &'a CostModel,
    loops: &'a [For],
    innermost: usize,
    dependences: &'a Dependences,
    /// The loops with which each value changes.
    varies: FxHashMap<Value, Levels>,
    nodes: Vec<Node>,
    recurrences: Vec<Recurrence>,
}

impl Profiler<'_> {
    fn all_levels(&self) -> Levels {
        (0..self.loops.len()).collect()
    }

    fn leaf(&self) -> For {
        self.loops[self.loops.len() - 1]
    }

    fn levels_of(&self, values: &[Value]) -> Levels {
        let known = values.iter().filter_map(|value| self.varies.get(value));
        known.copied().fold(Levels::default(), Levels::union)
    }

    fn visit(&mut self, op: Op) {
        let ir = self.ir;
        let references = self.dependences.references();
        let mut repeats = self.levels_of(ir.operands(op));
        let mut results_vary = repeats;
        let mut work = None;
        if let Some(index) = references.iter().position(|reference| reference.op == op) {
            repeats = if self.dependences.is_exclusive(index) {
                self.levels_of(&references[index].subscripts.operands)
            } else {
                self.all_levels()
            };
            results_vary = if self.dependences.is_read_only(index) {
                repeats
            } else {
                self.all_levels()
            };
            work = Some(Work::Memory(self.memory_work(index)));
        } else if !ir.regions(op).is_empty() {
            results_vary = self.all_levels();
        } else if ir
            .results(op)
            .iter()
            .any(|&result| !ir.ty(result).is_index())
        {
            // Index arithmetic mostly ends up in addresses, and is not counted.
            work = Some(Work::Arithmetic(ArithmeticWork {
                cycles: self.cost_of(op).reciprocal_throughput,
                has_vector_form: has_vector_form(ir, op) && !ir.cost_class(op).is_per_lane(),
            }));
        }
        for &result in ir.results(op) {
            self.varies.insert(result, results_vary);
        }
        if let Some(work) = work
            && ir.is_within(op, self.leaf())
        {
            let users_repeat = Levels::default();
            self.nodes.push(Node {
                op,
                work,
                repeats,
                users_repeat,
            });
        }
    }

    /// Describes reference number `index`, and notes the recurrences that end in it.
    fn memory_work(&mut self, index: usize) -> MemoryWork {
        let ir = self.ir;
        let references = self.dependences.references();
        let reference = &references[index];
        let mut strides = Vec::new();
        for (level, op) in self.loops.iter().enumerate() {
            let varies = |value| self.levels_of(&[value]).contains(level);
            strides.push(reference.stride(ir, op.counter(ir), varies));
        }
        let is_promoted = strides[self.innermost] == Stride::Zero
            && self.dependences.is_promotable(index, self.innermost);

        for edge in self.dependences.touching(index) {
            let source = &references[edge.source];
            let is_flow = edge.sink == index && source.is_store && !reference.is_store;
            if is_flow && edge.is_only_across(self.innermost) {
                self.recurrences.push(Recurrence {
                    from: reference.value,
                    to: source.value,
                    delay: if is_promoted {
                        0.0
                    } else {
                        STORE_TO_LOAD_CYCLES
                    },
                });
            }
        }
        MemoryWork {
            strides,
            is_store: reference.is_store,
            is_promoted,
            bytes: ir.context().size_of(ir.ty(reference.value)).unwrap_or(1),
        }
    }

    fn note_users(&mut self) {
        let all = self.all_levels();
        let repeats: FxHashMap<Op, Levels> = self
            .nodes
            .iter()
            .map(|node| (node.op, node.repeats))
            .collect();
        for node in &mut self.nodes {
            for user in self
                .ir
                .results(node.op)
                .iter()
                .flat_map(|&result| self.ir.users(result))
            {
                let of_user = repeats.get(&user).copied().unwrap_or(all);
                node.users_repeat = node.users_repeat.union(of_user);
            }
        }
    }

    fn cost_of(&self, op: Op) -> Cost {
        if is_fused_into_sum(self.ir, op) {
            return Cost::new(0.0, 0.0);
        }
        self.model.target.cost_of(self.ir, op)
    }

    /// The cycles along the longest path of `recurrence` through the body, if there is a path.
    fn latency(&self, recurrence: &Recurrence) -> Option<f64> {
        let ir = self.ir;
        let mut ready = FxHashMap::from_iter([(recurrence.from, 0.0)]);
        for op in ir.ops(self.leaf().block(ir)) {
            let operands = ir
                .operands(op)
                .iter()
                .filter_map(|operand| ready.get(operand));
            let Some(start) = operands.copied().reduce(f64::max) else {
                continue;
            };
            let end = start + self.cost_of(op).latency;
            ready.extend(ir.results(op).iter().map(|&result| (result, end)));
        }
        Some(ready.get(&recurrence.to)? + recurrence.delay)
    }
}

/// Whether `op` is a multiplication that becomes part of a fused multiply-add.
fn is_fused_into_sum(ir: &Ir, op: Op) -> bool {
    let may_fuse = |op: Op| fastmath_of(ir, op).contains(FastMath::CONTRACT);
    if !ir.is::<MulF>(op) || !may_fuse(op) {
        return false;
    }
    let Some(Use { user, .. }) = ir.only_use(ir.results(op)[0]) else {
        return false;
    };
    (ir.is::<AddF>(user) || ir.is::<SubF>(user)) && may_fuse(user)
}

impl<'a> BodyProfile<'a> {
    /// Describes the body of the last of `loops`, as if the one at the level `innermost` were
    /// innermost. Each has at most its `trips`, and `dependences` are those of the first.
    pub(crate) fn new(
        ir: &Ir,
        model: &'a CostModel,
        loops: &[For],
        trips: Vec<Option<i64>>,
        innermost: usize,
        dependences: &Dependences,
    ) -> Self {
        let mut profiler = Profiler {
            ir,
            model,
            loops,
            innermost,
            dependences,
            varies: FxHashMap::default(),
            nodes: Vec::new(),
            recurrences: Vec::new(),
        };
        for (level, op) in loops.iter().enumerate() {
            profiler
                .varies
                .insert(op.counter(ir), Levels::from_iter([level]));
        }
        let leaf = profiler.leaf();
        let passed = leaf.terminator(ir).values(ir);
        for (&from, &to) in leaf.carried(ir).iter().zip(passed) {
            profiler.varies.insert(from, profiler.all_levels());
            profiler.recurrences.push(Recurrence {
                from,
                to,
                delay: 0.0,
            });
        }
        for op in ir.descendants(loops[0]) {
            if !ir.has_trait(op, Trait::Terminator) {
                profiler.visit(op);
            }
        }
        profiler.note_users();

        let latencies = profiler
            .recurrences
            .iter()
            .filter_map(|path| profiler.latency(path));
        let latency = latencies.fold(0.0, f64::max);
        let operands = ir
            .ops(leaf.block(ir))
            .flat_map(|op| ir.operands(op))
            .copied();
        let numbers: FxHashSet<Value> = operands
            .filter(|&value| is_lane_type(ir.ty(value)))
            .collect();
        let outside = numbers
            .iter()
            .filter(|&&value| !ir.is_defined_in(value, loops[0]));
        let widths = numbers.iter().filter_map(|&value| ir.ty(value).width());
        Self {
            model,
            nodes: profiler.nodes,
            innermost,
            trips,
            latency,
            carried: passed.len(),
            outside: outside.count(),
            widest_bits: widths.max().unwrap_or(64),
        }
    }

    /// How many lanes of its widest numbers fit in a vector, if that is more than one.
    pub(crate) fn lanes(&self) -> Option<usize> {
        self.model.lanes(self.widest_bits)
    }

    /// Whether, of what the loop at `level` does not affect, some is more than a plain walk through
    /// memory, and so gains by being packed.
    pub(crate) fn has_work_invariant_in(&self, level: usize) -> bool {
        self.nodes.iter().any(|node| {
            let is_invariant =
                !node.repeats.contains(level) && node.repeats.contains(self.innermost);
            let walks = |memory: &MemoryWork| memory.strides[self.innermost] != Stride::Other;
            is_invariant && !node.memory().is_some_and(walks)
        })
    }

    /// The cycles for each iteration of the original body, unless `shape` is too large for it.
    pub(crate) fn cycles(&self, shape: &TileShape) -> Option<f64> {
        let all: Levels = (0..self.trips.len()).collect();
        let copies = all.product(|level| shape.copies[level]);
        let iterations = all.product(|level| shape.width(level).iterations());
        if copies > 1.0 && copies as usize * self.nodes.len() > MAX_COPIED_OPS {
            return None;
        }
        let mut tally = Tally::new(self, shape, copies);
        for node in &self.nodes {
            tally.add(node);
        }
        let mut cycles = tally.cycles() / iterations * (1.0 + COPY_SURCHARGE * copies);

        // Saving the loop's own add and branch is a reason to unroll it, but not to jam the loops
        // around it.
        let per_branch = shape
            .lanes
            .map_or(1, |lanes| lanes.count * shape.copies[self.innermost]);
        cycles += BRANCH_CYCLES / per_branch as f64;
        for level in all.iter() {
            cycles *= self.remainder_penalty(level, shape.width(level).iterations() as i64)?;
        }
        Some(cycles)
    }

    fn trips(&self, level: usize) -> i64 {
        self.trips[level].unwrap_or(ASSUMED_TRIPS).max(1)
    }

    /// The factor by which its remainder slows a loop that runs `width` iterations at a time.
    /// `None` if the loop is too short for that.
    fn remainder_penalty(&self, level: usize, width: i64) -> Option<f64> {
        let trips = self.trips(level);
        if trips < width {
            return None;
        }
        let left_over = match self.trips[level] {
            Some(_) => trips % width,
            None => (width - 1) / 2,
        };
        Some(1.0 + LEFTOVER_SLOWDOWN * left_over as f64 / trips as f64)
    }
}

/// What one iteration of the tiled innermost loop needs.
struct Tally<'a> {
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
    fn new(profile: &'a BodyProfile<'a>, shape: &'a TileShape, copies: f64) -> Self {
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

    fn add(&mut self, node: &Node) {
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

    fn cycles(&self) -> f64 {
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
