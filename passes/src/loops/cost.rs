//! An estimate of the cycles that an innermost loop takes once it, or the loops around it, run in lockstep.
//!
//! The machine is a plain out-of-order one. The figures only have to rank the choices.

use rustc_hash::FxHashMap;
use terrace_dialects::affine::For;
use terrace_dialects::arith::{self, FastMath, fastmath_of};
use terrace_dialects::math;
use terrace_ir::prelude::*;

use super::analysis::{Dependences, Stride, is_lane_type, widens};

const LOADS_PER_CYCLE: f64 = 2.0;
const OPS_PER_CYCLE: f64 = 4.0;
/// Units that are only just kept busy by independent chains fall idle in practice.
const LATENCY_MARGIN: f64 = 1.3;
const STORE_TO_LOAD_CYCLES: f64 = 5.0;
/// What it costs to start a cache line that does not follow the one before.
const LINE_CYCLES: f64 = 6.0;
/// What it costs to stream through one that does.
const STREAM_CYCLES: f64 = 1.0;
const BRANCH_CYCLES: f64 = 0.05;
const LINE_BYTES: f64 = 64.0;
/// More rows than this run out of address registers and prefetch streams.
const MAX_ROWS: f64 = 12.0;
/// How much slower than the rest the iterations are that a lockstep loop leaves over.
const LEFTOVER_SLOWDOWN: f64 = 1.5;
/// What each further copy of a body has to gain.
const COPY_SURCHARGE: f64 = 0.004;
const MAX_COPIED_OPS: usize = 512;
const ASSUMED_TRIPS: i64 = 256;

/// A set of loops, by their position in the nest.
type Levels = u8;

/// How the loops of a nest run in lockstep.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    /// For each loop, how many copies of its body there are.
    pub(super) copies: Vec<usize>,
    /// The loop whose iterations are lanes, and how many.
    pub(super) vector: Option<(usize, usize)>,
    /// The loops for which what they do not affect is packed.
    pub(super) packed: Levels,
}

impl Shape {
    /// The nest as it is.
    pub(super) fn plain(depth: usize) -> Self {
        Self {
            copies: vec![1; depth],
            vector: None,
            packed: 0,
        }
    }

    pub(super) fn lanes(&self, level: usize) -> usize {
        self.vector
            .filter(|&(vector, _)| vector == level)
            .map_or(1, |(_, lanes)| lanes)
    }

    pub(super) fn width(&self, level: usize) -> usize {
        self.copies[level] * self.lanes(level)
    }

    /// The product of `factor` over `levels`.
    fn product(&self, levels: Levels, factor: impl Fn(usize) -> usize) -> f64 {
        (0..self.copies.len())
            .filter(|level| levels >> level & 1 == 1)
            .map(factor)
            .product::<usize>() as f64
    }
}

enum Work {
    Access {
        strides: Vec<Stride>,
        is_store: bool,
        is_held: bool,
        bytes: usize,
    },
    Arithmetic {
        cycles: f64,
        widens: bool,
    },
}

struct Node {
    work: Work,
    /// The loops along which it has to be repeated.
    repeats: Levels,
    /// The loops along which any user has to be.
    users_repeat: Levels,
}

/// The cycles that `op` keeps the arithmetic units busy and that its result takes, and whether lanes share them.
fn arithmetic(ir: &Ir, op: Op) -> (f64, f64, bool) {
    use arith::{
        AddF, CeilDivSI, CeilDivUI, DivF, DivSI, DivUI, FloorDivSI, MulF, MulI, RemF, RemSI, RemUI,
        SubF,
    };
    let is_any = |kinds: &[OpKind]| kinds.contains(&ir.kind(op));
    let may_fuse = |op: Op| fastmath_of(ir, op).contains(FastMath::CONTRACT);
    let is_fused = || {
        let user = ir.only_use(ir.results(op)[0]).map(|only| only.user);
        may_fuse(op)
            && user
                .is_some_and(|user| (ir.is::<AddF>(user) || ir.is::<SubF>(user)) && may_fuse(user))
    };
    let is_float = ir
        .results(op)
        .iter()
        .any(|&result| ir.ty(result).is_float());
    let is_cheap_math = is_any(&ops![
        math::Fma,
        math::AbsF,
        math::CopySign,
        math::Floor,
        math::Ceil
    ]);
    match () {
        () if ir.is::<MulF>(op) && is_fused() => (0.0, 0.0, true),
        () if is_any(&ops![DivF, math::Sqrt]) => (6.0, 14.0, true),
        () if is_any(&ops![
            DivSI, DivUI, RemSI, RemUI, CeilDivSI, CeilDivUI, FloorDivSI
        ]) =>
        {
            (4.0, 12.0, false)
        }
        () if ir.is::<RemF>(op)
            || is_float && ir.name(op).starts_with("math.") && !is_cheap_math =>
        {
            (20.0, 30.0, false)
        }
        () if is_float || ir.is::<MulI>(op) => (0.5, 4.0, true),
        () => (0.34, 1.0, true),
    }
}

/// What an innermost loop does, in terms of the nest around it.
pub(super) struct Profile {
    nodes: Vec<Node>,
    inner: usize,
    trips: Vec<Option<i64>>,
    /// The cycles from one iteration to the next along its longest recurrence.
    latency: f64,
    /// How many numbers it carries, or uses from outside.
    carried: usize,
    outside: usize,
    /// The widest number that it loads, stores or computes.
    pub(super) widest_bits: u32,
}

impl Profile {
    /// Describes the body of the last of `loops`, as if the one at `inner` were innermost. `dependences` are those of the first.
    pub(super) fn new(
        ir: &Ir,
        loops: &[For],
        trips: Vec<Option<i64>>,
        inner: usize,
        dependences: &Dependences,
    ) -> Self {
        let (leaf, all) = (loops[loops.len() - 1], (1 << loops.len()) - 1);
        let mut varies: FxHashMap<Value, Levels> = (0..)
            .zip(loops)
            .map(|(level, op)| (op.counter(ir), 1 << level))
            .collect();
        varies.extend(leaf.carried(ir).iter().map(|&carried| (carried, all)));
        let (mut nodes, mut recurrences) = (Vec::new(), Vec::new());
        for op in ir
            .descendants(loops[0])
            .filter(|&op| !ir.has_trait(op, Trait::Terminator))
        {
            let along = |value: &Value| varies.get(value).copied().unwrap_or(0);
            let union = |values: &[Value]| {
                values
                    .iter()
                    .map(along)
                    .fold(0, |union, levels| union | levels)
            };
            let (mut repeats, mut result_varies) = (union(ir.operands(op)), None);
            let work = match dependences
                .references
                .iter()
                .position(|reference| reference.op == op)
            {
                Some(index) => {
                    let reference = &dependences.references[index];
                    let stride = |level: usize| {
                        reference.stride(ir, loops[level].counter(ir), |value| {
                            along(&value) >> level & 1 == 1
                        })
                    };
                    let strides: Vec<_> = (0..loops.len()).map(stride).collect();
                    repeats = if dependences.is_exclusive(index) {
                        union(&reference.subscripts.operands)
                    } else {
                        all
                    };
                    let is_held =
                        strides[inner] == Stride::Zero && dependences.is_holdable(index, inner);
                    result_varies = (!dependences.is_read_only(index)).then_some(all);
                    let carried = dependences
                        .touching(index)
                        .filter(|edge| edge.sink == index && edge.is_only_across(inner));
                    let stores = carried
                        .map(|edge| &dependences.references[edge.source])
                        .filter(|source| source.is_store && !reference.is_store);
                    recurrences.extend(stores.map(|store| {
                        (
                            reference.value,
                            store.value,
                            if is_held { 0.0 } else { STORE_TO_LOAD_CYCLES },
                        )
                    }));
                    let bytes = ir.context().size_of(ir.ty(reference.value)).unwrap_or(1);
                    Some(Work::Access {
                        strides,
                        is_store: reference.is_store,
                        is_held,
                        bytes,
                    })
                }
                None if !ir.regions(op).is_empty() => {
                    result_varies = Some(all);
                    None
                }
                // Index arithmetic mostly ends up in addresses.
                None if ir
                    .results(op)
                    .iter()
                    .all(|&result| ir.ty(result).is_index()) =>
                {
                    None
                }
                None => {
                    let (cycles, _, is_shared) = arithmetic(ir, op);
                    Some(Work::Arithmetic {
                        cycles,
                        widens: is_shared && widens(ir, op),
                    })
                }
            };
            varies.extend(
                ir.results(op)
                    .iter()
                    .map(|&result| (result, result_varies.unwrap_or(repeats))),
            );
            nodes.extend(
                work.filter(|_| ir.is_within(op, leaf))
                    .map(|work| (op, work, repeats)),
            );
        }

        let repeats_of: FxHashMap<Op, Levels> = nodes
            .iter()
            .map(|&(op, _, repeats)| (op, repeats))
            .collect();
        let with_users = |(op, work, repeats): (Op, Work, Levels)| {
            let users = || {
                ir.results(op)
                    .iter()
                    .flat_map(|&result| ir.users(result))
                    .map(|user| repeats_of.get(&user).copied().unwrap_or(all))
            };
            Node {
                work,
                repeats,
                users_repeat: users().fold(0, |a, b| a | b),
            }
        };
        let passed = leaf.terminator(ir).values(ir);
        recurrences.extend(
            leaf.carried(ir)
                .iter()
                .zip(passed)
                .map(|(&from, &to)| (from, to, 0.0)),
        );
        let latencies = recurrences
            .into_iter()
            .filter_map(|(from, to, extra)| Some(latency(ir, leaf, from, to)? + extra));
        let values = || {
            ir.ops(leaf.block(ir))
                .flat_map(|op| ir.operands(op))
                .copied()
                .filter(|&value| is_lane_type(ir.ty(value)))
        };
        let outside: rustc_hash::FxHashSet<_> = values()
            .filter(|&value| !ir.is_defined_in(value, loops[0]))
            .collect();
        Self {
            nodes: nodes.into_iter().map(with_users).collect(),
            inner,
            trips,
            latency: latencies.fold(0.0, f64::max),
            carried: passed.len(),
            outside: outside.len(),
            widest_bits: values()
                .filter_map(|value| ir.ty(value).width())
                .max()
                .unwrap_or(64),
        }
    }

    /// Whether, of what the loop at `level` does not affect, some is more than a plain walk through memory.
    pub(super) fn has_work_invariant_in(&self, level: usize) -> bool {
        self.nodes
            .iter()
            .filter(|node| node.repeats >> level & 1 == 0 && node.repeats >> self.inner & 1 == 1)
            .any(|node| match &node.work {
                Work::Access { strides, .. } => strides[self.inner] == Stride::Other,
                Work::Arithmetic { .. } => true,
            })
    }

    /// The cycles for each iteration of the original body, with that many vector `registers`, if `shape` is possible.
    pub(super) fn cycles(&self, shape: &Shape, registers: usize) -> Option<f64> {
        let (all, depth) = ((1 << self.trips.len()) - 1, self.trips.len());
        let (copies, iterations) = (
            shape.product(all, |level| shape.copies[level]),
            shape.product(all, |level| shape.width(level)),
        );
        if copies > 1.0 && copies as usize * self.nodes.len() > MAX_COPIED_OPS {
            return None;
        }
        let mut totals = Totals {
            live: copies * self.carried as f64 + 1.0,
            ..Totals::default()
        };
        totals.live += if shape.packed == 0 {
            self.outside as f64
        } else {
            0.0
        };
        self.nodes
            .iter()
            .for_each(|node| self.add(node, shape, &mut totals));
        let Totals {
            loads,
            stores,
            arithmetic,
            ops,
            extra,
            rows,
            live,
        } = totals;
        let spills = (live - registers as f64).max(0.0) + (rows - MAX_ROWS).max(0.0);
        let (loads, ops) = (loads + spills, ops + 2.0 * spills);
        let bound = [
            loads / LOADS_PER_CYCLE,
            stores,
            arithmetic,
            ops / OPS_PER_CYCLE,
            self.latency * LATENCY_MARGIN,
        ]
        .into_iter()
        .fold(0.0, f64::max);
        let mut cycles = (bound + 0.05 * ops + 0.5 * spills + extra) / iterations
            * (1.0 + COPY_SURCHARGE * copies);
        // Saving the loop's own add and branch is a reason to unroll it, but not to jam the loops around it.
        cycles += BRANCH_CYCLES
            / shape
                .vector
                .map_or(1, |(_, lanes)| lanes * shape.copies[self.inner]) as f64;
        for level in 0..depth {
            let (width, trips) = (
                shape.width(level) as i64,
                self.trips[level].unwrap_or(ASSUMED_TRIPS).max(1),
            );
            let leftover = if self.trips[level].is_some() {
                trips % width
            } else {
                (width - 1) / 2
            };
            cycles *= (trips >= width)
                .then_some(1.0 + LEFTOVER_SLOWDOWN * leftover as f64 / trips as f64)?;
        }
        Some(cycles)
    }

    fn add(&self, node: &Node, shape: &Shape, totals: &mut Totals) {
        let (count, lanes) = (
            shape.product(node.repeats, |level| shape.copies[level]),
            shape.product(node.repeats, |level| shape.lanes(level)),
        );
        let trips = |level: usize| self.trips[level].unwrap_or(ASSUMED_TRIPS).max(1) as f64;
        let inner = 1 << self.inner;
        let is_held = matches!(node.work, Work::Access { is_held: true, .. });
        if is_held || node.repeats & inner == 0 {
            let is_store = matches!(node.work, Work::Access { is_store: true, .. });
            totals.live += if !is_store && node.users_repeat & inner != 0 {
                count
            } else {
                0.0
            };
            let is_gathered = matches!((&node.work, shape.vector), (Work::Access { strides, .. }, Some((level, _)))
                if strides[level] == Stride::Other);
            let accesses = if is_gathered { count * lanes } else { count };
            totals.extra +=
                LINE_CYCLES * accesses * shape.copies[self.inner] as f64 / trips(self.inner);
            return;
        }
        // What the copies of the last loop to be jammed have in common stays in a register for all of them.
        let jammed =
            (0..self.trips.len()).filter(|&level| level != self.inner && shape.copies[level] > 1);
        let last_jammed = jammed.max_by_key(|&level| (shape.lanes(level) == 1, level));
        if last_jammed.is_some_and(|level| (node.users_repeat & !node.repeats) >> level & 1 == 1) {
            totals.live += count;
        }
        let unaffected = shape.packed & !node.repeats;
        if unaffected != 0 {
            let reloads = if node.users_repeat & unaffected == 0 {
                0.0
            } else {
                count
            };
            let level = unaffected.trailing_zeros() as usize;
            totals.loads += reloads;
            totals.ops += reloads;
            totals.extra += 2.0 * count * lanes * shape.width(level) as f64
                / trips(level)
                / shape.vector.map_or(1, |(_, lanes)| lanes) as f64;
            return;
        }
        match &node.work {
            Work::Arithmetic { cycles, widens } => {
                let (count, moves) = if *widens || lanes == 1.0 {
                    (count, 0.0)
                } else {
                    (count * lanes, 2.0 * count * lanes)
                };
                let is_broadcast = shape.vector.is_some_and(|(level, _)| {
                    (node.users_repeat & !node.repeats) >> level & 1 == 1
                });
                totals.arithmetic += count * cycles + moves;
                totals.ops += if *cycles == 0.0 {
                    0.0
                } else {
                    count * (1.0 + f64::from(is_broadcast)) + moves
                };
            }
            Work::Access {
                strides,
                is_store,
                bytes,
                ..
            } => {
                let (accesses, moves) = match shape.vector.map(|(level, _)| strides[level]) {
                    Some(Stride::Other) => (count * lanes, count * (lanes - 1.0)),
                    Some(Stride::Backward) => (count, count),
                    _ => (count, 0.0),
                };
                *(if *is_store {
                    &mut totals.stores
                } else {
                    &mut totals.loads
                }) += accesses;
                totals.arithmetic += moves;
                totals.ops += accesses + moves;
                let along = |stride: Stride| {
                    shape.product(node.repeats, |level| {
                        if strides[level] == stride {
                            shape.width(level)
                        } else {
                            1
                        }
                    })
                };
                let (rows, lines) = (
                    along(Stride::Other),
                    along(Stride::Unit) * *bytes as f64 / LINE_BYTES,
                );
                totals.rows = totals.rows.max(rows);
                totals.extra += match strides[self.inner] {
                    Stride::Other => LINE_CYCLES * rows * lines.ceil(),
                    _ => {
                        STREAM_CYCLES * rows * (shape.width(self.inner) * bytes) as f64 / LINE_BYTES
                    }
                };
            }
        }
    }
}

/// What one iteration in lockstep needs.
#[derive(Default)]
struct Totals {
    loads: f64,
    stores: f64,
    /// Cycles of the arithmetic units.
    arithmetic: f64,
    ops: f64,
    /// Cycles that overlap with nothing.
    extra: f64,
    /// The most rows that one reference walks through.
    rows: f64,
    live: f64,
}

/// The cycles along the longest path from `from` to `to` through the body of `leaf`, if there is a path.
fn latency(ir: &Ir, leaf: For, from: Value, to: Value) -> Option<f64> {
    let mut ready = FxHashMap::from_iter([(from, 0.0)]);
    for op in ir.ops(leaf.block(ir)) {
        if let Some(start) = ir
            .operands(op)
            .iter()
            .filter_map(|operand| ready.get(operand).copied())
            .reduce(f64::max)
        {
            ready.extend(
                ir.results(op)
                    .iter()
                    .map(|&result| (result, start + arithmetic(ir, op).1)),
            );
        }
    }
    ready.get(&to).copied()
}
