//! Reading the body of an innermost loop into a [`BodyProfile`].

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_dialects::affine::For;
use terrace_dialects::arith::{AddF, FastMath, MulF, SubF, fastmath_of};
use terrace_dialects::math::Approximable;
use terrace_ir::prelude::*;
use terrace_ir::target::Cost;

use super::{ArithmeticWork, BodyProfile, Levels, MemoryWork, Node, Work};
use crate::cost::CostModel;
use crate::nest::{Dependences, Stride, has_vector_form, is_lane_type};

const STORE_TO_LOAD_CYCLES: f64 = 5.0;

/// A path from a value of one iteration to the value that the next receives in its place.
struct Recurrence {
    from: Value,
    to: Value,
    /// The cycles from the end of the path back to its start.
    delay: f64,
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
                has_vector_form: has_vector_form(ir, op) && !is_per_lane(ir, op),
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

/// Whether the back end has to repeat `op` for each lane of its vectors.
fn is_per_lane(ir: &Ir, op: Op) -> bool {
    ir.cost_class(op).is_per_lane() && Approximable::of(ir, op).is_none()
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
}
