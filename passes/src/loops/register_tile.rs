//! Register tiling of a perfect nest: its order, the loop that gives the lanes, the copies of each, and what is packed.

use terrace_dialects::affine::For;
use terrace_dialects::arith::{self, CmpI, IntPredicate};
use terrace_ir::prelude::*;

use super::analysis::{Band, Dependences, Held, Span, has_only_numbers, innermost_loops};
use super::cost::{Profile, Shape};
use super::steps::Workspace;
use super::{Machine, cheapest, steps};

/// What is packed for the middle loop has to stay in the first cache, and for the outer loop in the second. The
/// scheduler's tile sizes keep within the same two limits.
const MAX_PANEL_ROWS: i64 = 512;
const MAX_BLOCK_ELEMENTS: i64 = 64 << 10;
/// What it costs to take the packing buffers from the heap and to free them.
const HEAP_CYCLES: f64 = 400.0;
/// A band with this many iterations hardly notices that cost.
const LONG_BAND_VOLUME: f64 = 32768.0;

#[derive(Clone, Copy, PartialEq)]
enum Packing {
    Allowed,
    Forbidden,
}

/// A way to run a band.
pub(super) struct Plan {
    band: Band,
    /// The levels of the band from the outermost inwards.
    order: Vec<usize>,
    shape: Shape,
    held: Held,
    machine: Machine,
    /// For each iteration of the original body.
    pub(super) cycles: f64,
}

/// Every way to give each level one of its choices.
fn combinations(choices: &[&[usize]]) -> Vec<Vec<usize>> {
    choices.iter().fold(vec![Vec::new()], |prefixes, choices| {
        prefixes
            .iter()
            .flat_map(|prefix| {
                choices
                    .iter()
                    .map(move |&choice| [prefix.as_slice(), &[choice]].concat())
            })
            .collect()
    })
}

/// The loop with lanes goes outermost, unless it is innermost; the others keep their order.
fn order_of(depth: usize, inner: usize, shape: &Shape) -> Vec<usize> {
    let mut order: Vec<_> = (0..depth).collect();
    order.sort_by_key(|&level| (level == inner, shape.lanes(level) == 1));
    order
}

struct Planner<'a> {
    ir: &'a Ir,
    band: &'a Band,
    dependences: Dependences,
    trips: Vec<Option<i64>>,
    machine: Machine,
    packing: Packing,
}

impl Planner<'_> {
    /// The loops to pack for, when `vector` is outermost of three and the innermost holds `cells`.
    fn packing(&self, profile: &Profile, vector: usize, inner: usize, cells: &[Vec<Op>]) -> u8 {
        let references = &self.dependences.references;
        let only_reads = |index: usize| {
            self.dependences.is_read_only(index)
                || cells.iter().flatten().any(|&op| op == references[index].op)
        };
        let is_allowed = self.packing == Packing::Allowed;
        let rows = self.trips[inner].filter(|rows| (1..=MAX_PANEL_ROWS).contains(rows));
        let Some(rows) = rows.filter(|_| {
            self.trips.len() == 3
                && vector != inner
                && is_allowed
                && (0..references.len()).all(only_reads)
        }) else {
            return 0;
        };
        let middle = 3 - vector - inner;
        let fits = self.trips[middle]
            .is_some_and(|columns| (1..=MAX_BLOCK_ELEMENTS / rows).contains(&columns));
        1 << middle | u8::from(fits && profile.has_work_invariant_in(vector)) << vector
    }

    fn best_with_innermost(&self, inner: usize) -> Option<((usize, Shape), f64)> {
        let (ir, loops, depth) = (self.ir, &self.band.loops, self.trips.len());
        let profile = Profile::new(ir, loops, self.trips.clone(), inner, &self.dependences);
        let Held { cells, relays } = Held::find(ir, loops, inner, &self.dependences);
        // Even without a dependence, as in a loop that runs once, what is held and written is carried in order.
        let carries = !relays.is_empty()
            || cells
                .iter()
                .flatten()
                .any(|&access| ir.results(access).is_empty());
        let lanes = self
            .machine
            .lanes(&profile)
            .filter(|_| has_only_numbers(ir, loops[0]));
        let has_lanes = |level: usize| {
            !(level == inner && carries) && self.dependences.against_lanes(level).next().is_none()
        };
        let vectors = (0..depth)
            .filter(|&level| has_lanes(level))
            .filter_map(|level| Some((level, lanes?)));
        let mut shapes = Vec::new();
        for vector in [None].into_iter().chain(vectors.map(Some)) {
            let choices = |level: usize| match (
                level == inner,
                vector.is_some_and(|(vector, _)| vector == level),
            ) {
                (true, false) => [1].as_slice(),
                (true, true) => &[1, 2],
                (false, true) => &[1, 2, 3, 4],
                (false, false) => &[1, 2, 3, 4, 6, 8],
            };
            let packed = vector.map_or(0, |(vector, _)| {
                self.packing(&profile, vector, inner, &cells)
            });
            for copies in combinations(&(0..depth).map(choices).collect::<Vec<_>>()) {
                shapes.extend((packed != 0).then(|| Shape {
                    copies: copies.clone(),
                    vector,
                    packed,
                }));
                shapes.push(Shape {
                    copies,
                    vector,
                    packed: 0,
                });
            }
        }
        cheapest(
            shapes.into_iter().map(|shape| (inner, shape)),
            |(_, shape)| profile.cycles(shape, self.machine.registers),
        )
    }
}

impl Plan {
    /// The best plan for the `depth` loops that end in `innermost`, if they may be reordered at all.
    pub(super) fn best(ir: &Ir, innermost: For, depth: usize, machine: Machine) -> Option<Self> {
        Self::search(ir, innermost, depth, machine, Packing::Allowed)
    }

    fn search(
        ir: &Ir,
        innermost: For,
        depth: usize,
        machine: Machine,
        packing: Packing,
    ) -> Option<Self> {
        let is_plain = ir
            .descendants(innermost)
            .all(|op| ir.regions(op).is_empty());
        let band = Band::around(ir, innermost, depth).filter(|_| is_plain)?;
        let dependences = Dependences::of(ir, band.loops[0], &band.conditions)
            .ok()
            .filter(Dependences::is_permutable)?;
        let trips = band
            .bounds
            .iter()
            .map(|bounds| bounds.span().map(|span| span.length))
            .collect();
        let planner = Planner {
            ir,
            band: &band,
            dependences,
            trips,
            machine,
            packing,
        };
        let candidates = (0..depth)
            .rev()
            .filter_map(|inner| planner.best_with_innermost(inner));
        let (((inner, shape), _), cycles) = cheapest(candidates, |&(_, cycles)| Some(cycles))?;
        let held = Held::find(ir, &band.loops, inner, &planner.dependences);
        Some(Self {
            order: order_of(depth, inner, &shape),
            band,
            shape,
            held,
            machine,
            cycles,
        })
    }

    /// Carries the plan out. Returns the innermost loop of the copy that runs when the band is no box, if there is one.
    pub(super) fn apply(self, ir: &mut Ir, context: &mut PassContext) -> Result<Option<For>> {
        let Band {
            loops,
            bounds,
            conditions,
        } = &self.band;
        let order = &self.order;
        for (position, &level) in order.iter().enumerate() {
            let (copies, lanes) = (self.shape.copies[level], self.shape.lanes(level));
            let place = format_args!("loop {} of {}", position + 1, order.len());
            context.remark(
                ir.location(loops[level]),
                format_args!("register-tiled as {place}, with {copies} copies of {lanes} lanes"),
            );
        }
        context.count("nests register-tiled", 1);

        let fallback = steps::guard(ir, loops[0], conditions, true);
        steps::guard(
            ir,
            loops[0],
            &bounds
                .iter()
                .flat_map(|bounds| bounds.non_empty())
                .collect::<Vec<_>>(),
            false,
        );
        if self.shape.packed == 0 {
            self.transform(ir, None)?;
        } else {
            self.transform_and_pack(ir)?;
        }
        Ok(fallback.map(|copy| innermost_loops(ir, copy)[0]))
    }

    /// Transforms the band, which is known to be a box that is not empty. Packing buffers go into the block `home`.
    fn transform(&self, ir: &mut Ir, home: Option<Block>) -> Result {
        let loops = &self.band.loops;
        steps::permute(ir, &self.band, &self.order);
        steps::hold_in_registers(ir, loops[loops.len() - 1], &self.held)?;
        self.tile(ir, loops[0], 0, home)
    }

    /// The same with packing. If the buffers need the heap, a copy of the band that does not pack is kept, for when it
    /// is too short to pay for them or there is no memory.
    fn transform_and_pack(&self, ir: &mut Ir) -> Result {
        let outermost = self.band.loops[0];
        let is_always_long = self.is_always_long(ir);
        let builder = &mut Builder::before(ir, outermost);
        let volume = self.band.build_volume(builder);
        let copy = For::from_op_unchecked(builder.insert_clone(outermost, &mut Mapping::default()));

        let workspace = Workspace::around(ir, outermost);
        self.transform(ir, Some(workspace.block))?;
        if workspace.fits_stack(ir) {
            return ir.erase_op(copy);
        }

        // A copy that runs only when memory is short is not worth optimising.
        let unpacked = if is_always_long {
            None
        } else {
            self.without_packing(ir, copy)
        };
        let shortest = unpacked.as_ref().map_or(0.0, |unpacked| {
            let saved_cycles = (unpacked.cycles - self.cycles).max(0.0);
            (HEAP_CYCLES / saved_cycles).min(LONG_BAND_VOLUME)
        });
        let builder = &mut Builder::before(ir, copy);
        let shortest = arith::index(builder, shortest as i64);
        let is_worthwhile = CmpI::build(builder, IntPredicate::Uge, volume, shortest);
        workspace.move_to_heap(ir, is_worthwhile, copy)?;
        unpacked.map_or(Ok(()), |unpacked| unpacked.transform(ir, None))
    }

    /// Whether the band is long, or at worst the last tile of a nest that is.
    fn is_always_long(&self, ir: &Ir) -> bool {
        let lengths = self
            .band
            .bounds
            .iter()
            .map(|bounds| bounds.span().map_or(0.0, |span| span.length as f64));
        lengths.product::<f64>() >= LONG_BAND_VOLUME && self.band.has_constant_size(ir)
    }

    /// The best plan that does not pack, for a `copy` of the band.
    fn without_packing(&self, ir: &Ir, copy: For) -> Option<Self> {
        Self::search(
            ir,
            innermost_loops(ir, copy)[0],
            self.order.len(),
            self.machine,
            Packing::Forbidden,
        )
    }

    /// The loops within `op`, which is at `position`, with their spans.
    fn inner_nest(&self, ir: &Ir, op: For, position: usize) -> Vec<(For, Span)> {
        let spans = self.order[position + 1..]
            .iter()
            .filter_map(|&level| self.band.bounds[level].span());
        ir.descendants(op)
            .filter_map(|inner| ir.cast(inner))
            .zip(spans)
            .collect()
    }

    /// Packs for `op`, runs it in lockstep, and goes on with the loop within each of its parts.
    fn tile(&self, ir: &mut Ir, op: For, position: usize, home: Option<Block>) -> Result {
        let level = self.order[position];
        if let Some(home) = home.filter(|_| self.shape.packed >> level & 1 == 1) {
            let inner = self.inner_nest(ir, op, position);
            steps::pack(ir, op, &inner, home)?;
        }
        let (copies, lanes) = (self.shape.copies[level], self.shape.lanes(level));
        let (mut parts, mut rest) = (Vec::new(), Some(op));
        for copies in [copies].into_iter().chain((copies > 1).then_some(1)) {
            let Some(op) = rest else { break };
            let [main, leftover] = steps::run_in_lockstep(ir, op, copies, lanes)?;
            parts.extend(main);
            rest = leftover;
        }
        for part in parts.into_iter().chain(rest) {
            let inner = ir
                .ops(part.block(ir))
                .find_map(|inner| ir.cast::<For>(inner));
            inner.map_or(Ok(()), |inner| self.tile(ir, inner, position + 1, home))?;
        }
        Ok(())
    }
}
