//! Reading the body of an innermost loop into a [`BodyProfile`].

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_dialects::affine::For;
use terrace_dialects::arith::{AddF, FastMath, MulF, SubF, fastmath_of};
use terrace_dialects::math::Approximable;
use terrace_dialects::scf;
use terrace_ir::prelude::*;
use terrace_ir::target::Cost;

use super::{ArithmeticWork, BodyProfile, CarriedWork, Levels, MemoryWork, NarrowSums, Node, Work};
use crate::cost::CostModel;
use crate::nest::{AccessPlan, Dependences, Stride, has_vector_form, is_lane_type, is_progression};

const STORE_TO_LOAD_CYCLES: f64 = 5.0;

/// A path from a value of one iteration to the value that the next receives in its place.
struct Recurrence {
    from: Value,
    to: Value,
    /// The cycles from the end of the path back to its start.
    delay: f64,
    /// How many iterations later that is.
    distance: i64,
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
    flow_distances: Vec<i64>,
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
                has_vector_form: has_vector_form(ir, op) && !is_per_lane(ir, op)
                    || is_progression(ir, self.leaf(), op),
                class: ir.cost_class(op),
                widest: widest_type(ir, op),
                result: ir.results(op)[0],
                may_raise: ir.may_raise(op),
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
                let distance = self
                    .dependences
                    .distance(ir, edge, self.loops[self.innermost]);
                let distance = distance.and_then(|distance| distance.map.as_constant());
                self.flow_distances.extend(distance);
                self.recurrences.push(Recurrence {
                    distance: distance.unwrap_or(1).max(1),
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
            buffer: reference.buffer,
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

/// The widest number that `op` takes or gives.
fn widest_type(ir: &Ir, op: Op) -> Type {
    let values = ir.operands(op).iter().chain(ir.results(op));
    let numbers = values
        .map(|&value| ir.ty(value))
        .filter(|&ty| is_lane_type(ty));
    numbers.max_by_key(|ty| ty.width()).unwrap_or(Type::int(8))
}

/// The most bits that the numbers which one iteration of `leaf` computes have at any one time.
fn most_live_bits(ir: &Ir, leaf: For, plan: &AccessPlan, sums: &NarrowSums) -> u32 {
    let bits = |value: Value| sums.bits(value).or(ir.ty(value).width()).unwrap_or(0);
    let is_temporary = |&&value: &&Value| {
        plan.varies(value) && is_lane_type(ir.ty(value)) && ir.defining_op(value).is_some()
    };
    let ops: Vec<Op> = ir.descendants(leaf).collect();
    let mut live = FxHashSet::default();
    let mut live_bits = 0;
    let mut most = 0;
    for &op in ops.iter().rev() {
        for result in ir.results(op) {
            if live.remove(result) {
                live_bits -= bits(*result);
            }
        }
        for &operand in ir.operands(op).iter().filter(is_temporary) {
            if live.insert(operand) {
                live_bits += bits(operand);
            }
        }
        most = most.max(live_bits);
    }
    most
}

/// Whether the back end has to repeat `op` for each lane of its vectors.
pub(super) fn is_per_lane(ir: &Ir, op: Op) -> bool {
    let class = ir.cost_class(op);
    // Vectors have the high halves of products of up to 32 bits.
    if class == CostClass::DivideByConstant && widest_type(ir, op).width() <= Some(32) {
        return false;
    }
    class.is_per_lane() && Approximable::of(ir, op).is_none()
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
            flow_distances: Vec::new(),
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
                distance: 1,
            });
        }
        for op in ir.descendants(loops[0]) {
            if !ir.has_trait(op, Trait::Terminator) {
                profiler.visit(op);
            }
        }
        profiler.note_users();

        let mut latency = 0.0_f64;
        let mut distant_latency = 0.0_f64;
        for path in &profiler.recurrences {
            let cycles = profiler.latency(path).unwrap_or(0.0);
            match path.distance {
                1 => latency = latency.max(cycles),
                distance => distant_latency = distant_latency.max(cycles / distance as f64),
            }
        }
        let operands = ir.descendants(leaf).flat_map(|op| ir.operands(op)).copied();
        let numbers: FxHashSet<Value> = operands
            .filter(|&value| is_lane_type(ir.ty(value)))
            .collect();
        let outside = numbers
            .iter()
            .filter(|&&value| !ir.is_defined_in(value, loops[0]));
        let widths = numbers.iter().filter_map(|&value| ir.ty(value).width());
        let accesses: Vec<_> = loops.iter().map(|&op| AccessPlan::new(ir, op)).collect();
        let is_in_lanes = |value: &&Value| accesses.iter().any(|plan| plan.varies(**value));
        let in_lanes = numbers.iter().filter(is_in_lanes);
        let narrowest_bits = in_lanes.filter_map(|&value| ir.ty(value).width()).min();
        let widest_bits = widths.max().unwrap_or(64);
        let narrow_sums = NarrowSums::of(ir, leaf);
        let carried_bits = passed
            .iter()
            .map(|&it| narrow_sums.bits(it).unwrap_or(widest_bits));
        Self {
            model,
            carried_bits: carried_bits.max().unwrap_or(widest_bits),
            narrowest_bits: narrowest_bits.unwrap_or(widest_bits),
            live_bits: most_live_bits(ir, leaf, &accesses[innermost], &narrow_sums),
            narrow_sums,
            accesses,
            branches: ir
                .descendants(leaf)
                .filter(|&op| ir.is::<scf::If>(op))
                .count(),
            distant_latency,
            flow_distances: profiler.flow_distances,
            nodes: profiler.nodes,
            innermost,
            trips,
            latency,
            carried: passed.len(),
            carried_work: CarriedWork::of(ir, model, leaf),
            outside: outside.count(),
            widest_bits,
        }
    }
}
