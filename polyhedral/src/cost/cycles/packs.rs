//! The cycles of straight-line code, as it is and with some of it in packs.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_ir::prelude::*;
use terrace_ir::target::{CostClass, Masking};

use super::access::{LANE_MOVE_CYCLES, LOADS_PER_CYCLE};
use super::profile::is_per_lane;
use super::tally::{
    FORWARDING_CYCLES, FORWARDING_VECTORS, OP_CYCLES, OPS_PER_CYCLE, STREAM_CYCLES,
};
use crate::cost::CostModel;
use crate::loops::{Pack, Seed, Slp, Source};
use crate::nest::{Segment, number_of};

/// Processors shuffle one register within parts of so many bits at twice the usual rate.
const BLOCK_BITS: usize = 128;
/// Fewer bits than this are not kept in a vector register.
const MIN_VECTOR_BITS: usize = 32;

/// How much longer a product of wide integers takes in lanes than in a general register.
const PRODUCT_DELAY: f64 = 7.0;

/// A source, and a lane of that.
type Pick = (usize, usize);

/// What one run of a segment asks of the processor.
struct Demand<'a> {
    ir: &'a Ir,
    model: &'a CostModel,
    segment: &'a Segment,
    loads: f64,
    stores: f64,
    arithmetic: f64,
    ops: f64,
    stalls: f64,
}

impl CostModel {
    /// The cycles of one run of `segment` without vectors.
    pub(crate) fn segment_cycles(&self, ir: &Ir, segment: &Segment) -> f64 {
        let mut demand = Demand::new(ir, self, segment, 1);
        for &op in segment.ops() {
            demand.add_scalar(op);
        }
        demand.cycles()
    }

    /// The same after `slp`.
    pub(crate) fn slp_cycles(&self, ir: &Ir, slp: &Slp<'_>) -> f64 {
        let mut demand = Demand::new(ir, self, slp.segment, slp.iterations);
        demand.add_remaining_scalars(slp);
        demand.add_loads(slp);
        for pack in slp.packs.iter().filter(|pack| !pack.is_invariant) {
            demand.add_pack(slp, pack);
        }
        for &(seed, pack) in &slp.roots {
            demand.add_seed(seed, &slp.packs[pack], slp.iterations);
        }
        demand.stalls += recurrence_delay(ir, slp);
        demand.cycles() / slp.iterations as f64
    }
}

fn bits_of(element: Type) -> usize {
    // A mask is taken to go with lanes of the usual width.
    element.width().filter(|&bits| bits > 1).unwrap_or(32) as usize
}

impl<'a> Demand<'a> {
    /// With the memory that so many `iterations` stream through, which vectors do not change.
    fn new(ir: &'a Ir, model: &'a CostModel, segment: &'a Segment, iterations: usize) -> Self {
        let mut rows = FxHashSet::default();
        let mut bits = 0.0;
        for element in segment
            .elements()
            .iter()
            .filter(|it| rows.insert((it.row, it.reference.is_store)))
        {
            let stride = segment.stride(element).unwrap_or(0).unsigned_abs() as f64;
            let line_bits = model.line_bytes() as f64 * 8.0;
            bits += (stride * bits_of(ir.ty(element.reference.value)) as f64).min(4.0 * line_bits);
        }
        let lines = iterations as f64 * bits / 8.0 / model.line_bytes() as f64;
        Self {
            ir,
            model,
            segment,
            loads: 0.0,
            stores: 0.0,
            arithmetic: 0.0,
            ops: 0.0,
            stalls: STREAM_CYCLES * lines,
        }
    }

    fn cycles(&self) -> f64 {
        let ops = self.ops + self.loads + self.stores;
        let bounds = [
            self.loads / LOADS_PER_CYCLE,
            self.stores,
            self.arithmetic,
            ops / OPS_PER_CYCLE,
        ];
        bounds.into_iter().fold(0.0, f64::max) + OP_CYCLES * ops + self.stalls
    }

    fn add_ops(&mut self, count: f64, cycles: f64) {
        self.arithmetic += count * cycles;
        self.ops += if cycles > 0.0 { count } else { 0.0 };
    }

    fn add_scalar(&mut self, op: Op) {
        let ir = self.ir;
        let is_free =
            |&result: &Value| ir.ty(result).is_index() || self.segment.is_invariant(ir, result);
        match self.segment.element(op) {
            _ if ir.results(op).first().is_some_and(is_free) => {}
            Some(element) if element.reference.is_store => self.stores += 1.0,
            Some(_) => self.loads += 1.0,
            None => self.add_ops(1.0, self.model.target.cost_of(ir, op).reciprocal_throughput),
        }
    }

    /// Adds the ops that something still uses.
    fn add_remaining_scalars(&mut self, slp: &Slp<'_>) {
        let ir = self.ir;
        let mut needed = FxHashSet::<Value>::default();
        let mut gone = FxHashSet::<Op>::default();
        let mut passed = FxHashSet::default();
        for pack in &slp.packs {
            if let Source::Scalars(values) = &pack.source {
                needed.extend(values);
            }
        }
        for (seed, _) in &slp.roots {
            gone.extend(seed.ops());
            match seed {
                Seed::Stores(_) => {}
                Seed::Reduction { others, .. } => needed.extend(others),
                Seed::Carried(op, positions) => {
                    let exit: Op = op.terminator(ir).into();
                    passed.extend(positions.iter().map(|&it| (exit, it)));
                }
            }
        }
        let is_needed = |value: Value, gone: &FxHashSet<Op>| {
            let stays =
                |it: Use| !gone.contains(&it.user) && !passed.contains(&(it.user, it.index));
            needed.contains(&value) || ir.uses(value).any(stays)
        };
        for &op in self.segment.ops().iter().rev() {
            let results = ir.results(op);
            if !results.is_empty() && !results.iter().any(|&it| is_needed(it, &gone)) {
                gone.insert(op);
            }
            if !gone.contains(&op) {
                self.add_scalar(op);
            }
        }
        let received = slp.roots.iter().flat_map(|(seed, _)| seed.received(ir));
        let extracted = received.filter(|&it| is_needed(it, &gone)).count();
        self.add_ops(extracted as f64, LANE_MOVE_CYCLES);
    }

    fn register_lanes(&self, element: Type) -> usize {
        self.model.lanes(bits_of(element) as u32).unwrap_or(1)
    }

    /// How many vectors and numbers so many `lanes` are cut into.
    fn pieces(&self, element: Type, lanes: usize) -> f64 {
        let register = self.register_lanes(element);
        let least = (MIN_VECTOR_BITS / bits_of(element)).max(1);
        let rest = lanes % register;
        (lanes / register + (rest / least).count_ones() as usize + rest % least) as f64
    }

    fn add_class(&mut self, class: CostClass, element: Type, lanes: usize) {
        let cycles = self.model.register_cycles(class, element, lanes);
        self.add_ops(self.pieces(element, lanes), cycles);
    }

    fn add_pack(&mut self, slp: &Slp<'_>, pack: &Pack) {
        let ir = self.ir;
        let lanes = pack.lanes * slp.iterations;
        match &pack.source {
            Source::Scalars(values) => {
                let is_broadcast = values.iter().all(|&it| it == values[0]);
                let moves = if is_broadcast { 1 } else { lanes };
                if !values.iter().all(|&it| ir.constant(it).is_some()) {
                    self.add_ops(moves as f64, LANE_MOVE_CYCLES);
                }
            }
            Source::Loads(_) => {}
            Source::Received(picked) => {
                let picks: Vec<Pick> = picked.iter().map(|&lane| (0, lane)).collect();
                self.add_shuffles(pack.element, &picks);
            }
            Source::Picks(picks) => self.add_shuffles(pack.element, &slp.in_all_iterations(picks)),
            &Source::Op { op, .. } if is_per_lane(ir, op) => {
                let cycles = self.model.target.cost_of(ir, op).reciprocal_throughput;
                self.add_ops(lanes as f64, cycles + 2.0 * LANE_MOVE_CYCLES);
            }
            &Source::Op { op, .. } => {
                let types = ir
                    .operands(op)
                    .iter()
                    .chain(ir.results(op))
                    .map(|&it| ir.ty(it));
                let widest = types.max_by_key(|ty| ty.width()).unwrap_or(pack.element);
                let class = match ir.cost_class(op) {
                    CostClass::Resize => CostClass::Shuffle,
                    other => other,
                };
                self.add_class(class, widest, lanes);
            }
            &Source::Alternating { add, .. } => {
                let ops = if pack.element.is_float() { 2 } else { 3 };
                for _ in 0..ops {
                    self.add_class(ir.cost_class(add), pack.element, lanes);
                }
            }
        }
    }

    fn add_shuffles(&mut self, element: Type, picks: &[Pick]) {
        for part in picks.chunks(self.register_lanes(element)) {
            let count = self.shuffles(element, part);
            self.add_ops(count, self.shuffle_cycles(element));
        }
    }

    fn shuffle_cycles(&self, element: Type) -> f64 {
        let lanes = self.register_lanes(element);
        self.model
            .register_cycles(CostClass::Shuffle, element, lanes)
    }

    /// The registers that `picks` take from, each as a source and a number within that.
    fn sources(&self, element: Type, picks: &[Pick]) -> Vec<Pick> {
        let mut sources = Vec::new();
        for &(source, lane) in picks {
            number_of(&mut sources, (source, lane / self.register_lanes(element)));
        }
        sources
    }

    /// How many shuffles of the usual cost make one register of `picks`.
    fn shuffles(&self, element: Type, picks: &[Pick]) -> f64 {
        let register = self.register_lanes(element);
        let stays_within = |lanes: usize| {
            let mut numbered = picks.iter().enumerate();
            numbered.all(|(at, &(_, lane))| at / lanes == lane % register / lanes)
        };
        let others = self.sources(element, picks).len() as f64 - 1.0;
        if stays_within(1) {
            // These are blends.
            0.5 * others
        } else if others == 0.0 && stays_within(BLOCK_BITS / bits_of(element)) {
            0.5
        } else {
            // Without mask registers, each source tends to need a permutation of its own.
            let has_any_shuffle = self.model.vectors.masking == Masking::MaskRegisters;
            let is_simple = has_any_shuffle || stays_within(BLOCK_BITS / bits_of(element));
            let count = if is_simple {
                others.max(1.0)
            } else {
                others + 1.0
            };
            count * self.pieces(element, picks.len())
        }
    }

    /// Adds the packs of loads together, since they share both the loads and the shuffles.
    fn add_loads(&mut self, slp: &Slp<'_>) {
        let mut made = FxHashSet::default();
        let mut loaded = FxHashSet::default();
        let mut by_sources = FxHashMap::<Vec<Pick>, f64>::default();
        for pack in slp.packs.iter().filter(|pack| !pack.is_invariant) {
            let Source::Loads(loads) = &pack.source else {
                continue;
            };
            let picks = slp.windows.picks(self.segment, loads);
            for part in picks.chunks(self.register_lanes(pack.element)) {
                if !made.insert(part.to_vec()) {
                    continue;
                }
                if is_plain_load(part) {
                    self.loads += self.pieces(pack.element, part.len());
                    continue;
                }
                let sources = self.sources(pack.element, part);
                loaded.extend(sources.iter().copied());
                // A transpose makes any number of results from n registers in log n stages.
                let most = sources.len() as f64 * (sources.len() as f64).log2();
                let is_transposed = sources.len() > 2;
                let spent = by_sources.entry(sources).or_default();
                let mut count = self.shuffles(pack.element, part);
                if is_transposed {
                    count = count.min(most - *spent).max(0.0);
                }
                *spent += count;
                self.add_ops(count, self.shuffle_cycles(pack.element));
            }
            if self.waits_for_stores(loads, slp.iterations) {
                self.stalls += FORWARDING_CYCLES;
            }
        }
        self.loads += loaded.len() as f64;
    }

    /// Whether `loads` read a part of what a recent run of the segment has stored.
    fn waits_for_stores(&self, loads: &[Op], iterations: usize) -> bool {
        let segment = self.segment;
        let recent = 1..FORWARDING_VECTORS * iterations as i64;
        let mut loads = loads.iter().filter_map(|&op| segment.element(op));
        loads.any(|load| {
            let mut delays = segment
                .stores()
                .filter_map(|store| segment.delay(store, load));
            delays.any(|delay| recent.contains(&delay))
        })
    }

    fn add_seed(&mut self, seed: &Seed, pack: &Pack, iterations: usize) {
        let lanes = pack.lanes * iterations;
        match seed {
            Seed::Stores(_) => self.stores += self.pieces(pack.element, lanes),
            Seed::Carried(..) => {}
            Seed::Reduction { root, others, .. } => {
                let cycles = self
                    .model
                    .target
                    .cost_of(self.ir, *root)
                    .reciprocal_throughput;
                let halvings = f64::from(lanes.min(self.register_lanes(pack.element)).ilog2());
                self.add_ops(halvings + 1.0, self.shuffle_cycles(pack.element));
                self.add_ops(
                    halvings + self.pieces(pack.element, lanes) + others.len() as f64,
                    cycles,
                );
            }
        }
    }
}

/// Whether `picks` are a run in memory, or copies of a run that a load can repeat.
fn is_plain_load(picks: &[Pick]) -> bool {
    let (window, start) = picks[0];
    let repeats = |period: usize| {
        let mut numbered = picks.iter().enumerate();
        numbered.all(|(at, &pick)| pick == (window, start + at % period))
    };
    let most = picks.len().next_power_of_two().ilog2();
    (0..=most).any(|power| repeats(1 << power))
}

/// How much longer the way from the received vector to the passed one is than it was for scalars.
fn recurrence_delay(ir: &Ir, slp: &Slp<'_>) -> f64 {
    // For each pack, unless it does not depend on the received vector.
    let mut delays: Vec<Option<f64>> = Vec::new();
    for pack in &slp.packs {
        let longest = |packs: &[usize]| packs.iter().filter_map(|&it| delays[it]).reduce(f64::max);
        let delay = match &pack.source {
            Source::Scalars(_) | Source::Loads(_) => None,
            Source::Received(_) => Some(0.0),
            Source::Op { op, operands } => {
                let is_slow =
                    ir.cost_class(*op) == CostClass::Multiply && bits_of(pack.element) >= 32;
                longest(operands).map(|before| before + if is_slow { PRODUCT_DELAY } else { 0.0 })
            }
            Source::Alternating { operands, .. } => longest(operands),
            Source::Picks(picks) => longest(&Vec::from_iter(picks.iter().map(|pick| pick.0))),
        };
        delays.push(delay);
    }
    let carried = slp
        .roots
        .iter()
        .find(|(seed, _)| matches!(seed, Seed::Carried(..)));
    carried.and_then(|&(_, pack)| delays[pack]).unwrap_or(0.0)
}
