//! The policy of narrowing: a width for each op, so that ops and casts together cost least.
//!
//! The narrowest width is not always best, since a cast costs more than most ops. Starting from the
//! narrowest, connected ops of one width and then single ops are widened while that is cheaper.
//! Costs are those of a typical vector unit, for each bit of a lane.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_dialects::arith::*;
use terrace_ir::prelude::*;

use super::exact::Node;
use super::{cast_of, compare_behind, lane_bits, ops_within};

const PLAIN_OP: u32 = 2;
const CAST: u32 = 3;
/// Enough to go from the narrowest width to the widest.
const ROUNDS: usize = 3;

/// Sets the choice of each of `nodes`, which are those within `scope`.
pub(super) fn choose(ir: &Ir, scope: Op, nodes: &mut [Node]) {
    let mut graph = Graph::new(ir, scope, nodes);
    for _ in 0..ROUNDS {
        for group in graph.groups() {
            graph.widen_if_cheaper(&group, Node::widen);
        }
        for position in 0..graph.nodes.len() {
            graph.widen_if_cheaper(&[position], Node::widen);
        }
    }
    let all: Vec<usize> = (0..graph.nodes.len()).collect();
    graph.widen_if_cheaper(&all, Node::restore);
}

impl Node {
    fn widen(&mut self) {
        self.choice = (self.choice + 1).min(self.forms.len() - 1);
    }

    fn restore(&mut self) {
        self.choice = self.forms.len() - 1;
    }
}

/// What gives or takes a value.
#[derive(Clone, Copy)]
enum End {
    /// A position among the nodes.
    Node(usize),
    /// The same, where it takes at most 16 bits however wide it is.
    Factor(usize),
    /// An op that keeps this width.
    Fixed(u32),
}

/// A value that changes in the loop. It needs a cast for each other width that takes it.
struct Net {
    source: End,
    sinks: Vec<End>,
}

struct Graph<'a> {
    ir: &'a Ir,
    scope: Op,
    nodes: &'a mut [Node],
    positions: FxHashMap<Value, usize>,
    nets: Vec<Net>,
    net_of_value: FxHashMap<Value, usize>,
    nets_of_node: Vec<SmallVec<[usize; 4]>>,
}

impl<'a> Graph<'a> {
    fn new(ir: &'a Ir, scope: Op, nodes: &'a mut [Node]) -> Self {
        let mut graph = Self {
            ir,
            scope,
            positions: nodes.iter().map(|node| node.result).zip(0..).collect(),
            nets: Vec::new(),
            net_of_value: FxHashMap::default(),
            nets_of_node: vec![SmallVec::new(); nodes.len()],
            nodes,
        };
        for position in 0..graph.nodes.len() {
            let node = &graph.nodes[position];
            let compare = compare_behind(ir, ir.operands(node.op)[0]);
            let sink = if node.has_short_factors {
                End::Factor(position)
            } else {
                End::Node(position)
            };
            for input in node.inputs.clone().into_iter().chain(compare) {
                graph.connect(input, sink);
            }
        }
        for op in ops_within(ir, scope) {
            for (index, &operand) in ir.operands(op).iter().enumerate() {
                if let Some(bits) = lane_bits(ir, operand)
                    && graph.keeps_width(op, index)
                {
                    graph.connect(operand, End::Fixed(bits));
                }
            }
        }
        graph
    }

    /// Whether `op` takes an operand as it is, rather than for a node or to cast it.
    fn keeps_width(&self, op: Op, index: usize) -> bool {
        let ir = self.ir;
        let result = match ir.parent_op(op) {
            Some(parent) if ir.has_trait(op, Trait::Terminator) => ir.results(parent).get(index),
            _ => ir.results(op).first(),
        };
        result.is_none_or(|&it| !self.positions.contains_key(&it) && cast_of(ir, it).is_none())
    }

    fn connect(&mut self, mut value: Value, sink: End) {
        let ir = self.ir;
        while let Some((input, _)) = cast_of(ir, value) {
            value = input;
        }
        if !ir.is_defined_in(value, self.scope) || ir.constant(value).is_some() {
            return;
        }
        // A mask is as wide as the numbers that were compared.
        let lane = ir.defined_by::<CmpF>(value).map_or(value, |it| it.lhs(ir));
        let source = match self.positions.get(&value) {
            Some(&position) => End::Node(position),
            None => End::Fixed(ir.ty(lane).width().unwrap_or(Int::MAX_WIDTH)),
        };
        let net = *self.net_of_value.entry(value).or_insert(self.nets.len());
        if net == self.nets.len() {
            let sinks = Vec::new();
            self.nets.push(Net { source, sinks });
        }
        self.nets[net].sinks.push(sink);
        for end in [source, sink] {
            if let End::Node(position) | End::Factor(position) = end {
                self.nets_of_node[position].push(net);
            }
        }
    }

    fn bits(&self, end: End) -> u32 {
        match end {
            End::Node(position) => self.nodes[position].form().bits,
            End::Factor(position) => self.nodes[position].form().bits.min(16),
            End::Fixed(bits) => bits,
        }
    }

    /// The sets of nodes that have one width and are connected through values.
    fn groups(&self) -> Vec<Vec<usize>> {
        let mut is_grouped = vec![false; self.nodes.len()];
        let mut groups = Vec::new();
        for first in 0..self.nodes.len() {
            let bits = self.bits(End::Node(first));
            let mut group = Vec::new();
            let mut pending = vec![first];
            while let Some(position) = pending.pop() {
                if is_grouped[position] || self.bits(End::Node(position)) != bits {
                    continue;
                }
                is_grouped[position] = true;
                group.push(position);
                for &net in &self.nets_of_node[position] {
                    let net = &self.nets[net];
                    for &end in net.sinks.iter().chain([&net.source]) {
                        if let End::Node(neighbour) | End::Factor(neighbour) = end {
                            pending.push(neighbour);
                        }
                    }
                }
            }
            if group.len() > 1 {
                groups.push(group);
            }
        }
        groups
    }

    fn widen_if_cheaper(&mut self, group: &[usize], widen: fn(&mut Node)) {
        if !group.iter().any(|&it| self.nodes[it].is_narrowed()) {
            return;
        }
        let before = self.cost(group);
        let choices: Vec<usize> = group.iter().map(|&it| self.nodes[it].choice).collect();
        for &position in group {
            widen(&mut self.nodes[position]);
        }
        if self.cost(group) >= before {
            for (&position, choice) in group.iter().zip(choices) {
                self.nodes[position].choice = choice;
            }
        }
    }

    /// What the ops of `group` cost, with the casts of their operands and results.
    fn cost(&self, group: &[usize]) -> u64 {
        let nets = group.iter().flat_map(|&it| &self.nets_of_node[it]);
        let mut nets: Vec<usize> = nets.copied().collect();
        nets.sort_unstable();
        nets.dedup();
        let of_ops = group.iter().map(|&it| self.cost_of_op(&self.nodes[it]));
        let of_casts = nets.iter().map(|&it| self.cost_of_casts(&self.nets[it]));
        of_ops.chain(of_casts).map(u64::from).sum()
    }

    fn cost_of_op(&self, node: &Node) -> u32 {
        let ir = self.ir;
        let bits = node.form().bits;
        let is_shift = ops![ShLI, ShRSI, ShRUI].contains(&ir.kind(node.op));
        let amounts_vary = is_shift && {
            let amount = node.inputs[1];
            ir.is_defined_in(amount, self.scope) && ir.constant(amount).is_none()
        };
        if is_saturation(ir, node) {
            return 0;
        }
        let instructions = match (ir.cost_class(node.op), bits) {
            (CostClass::Multiply, 8 | 64) => 5,
            (CostClass::Multiply, 32) if !node.has_short_factors => 2,
            (CostClass::DivideByConstant, 16) => 3,
            (CostClass::DivideByConstant, _) => 10,
            (_, 8) if amounts_vary => 12,
            (_, 16) if amounts_vary => 4,
            (_, 8) if is_shift => 2,
            _ => 1,
        };
        instructions * bits * PLAIN_OP
    }

    fn cost_of_casts(&self, net: &Net) -> u32 {
        let from = self.bits(net.source);
        let is_taken = |&to: &u32| to != from && net.sinks.iter().any(|&it| self.bits(it) == to);
        let others = [8, 16, 32, 64].into_iter().filter(is_taken);
        others.map(|to| from.max(to) * CAST).sum()
    }
}

/// Whether `node` clamps to a limit of a narrower type, which the truncation to that does itself.
fn is_saturation(ir: &Ir, node: &Node) -> bool {
    let limits = [0, 255, -128, 127, 65535, -32768, 32767];
    let is_truncated = |user| ops![TruncI, MinSI].contains(&ir.kind(user));
    ops![MinSI, MaxSI].contains(&ir.kind(node.op))
        && splat_int(ir, node.inputs[1]).is_some_and(|bound| limits.contains(&bound))
        && ir.users(node.result).all(is_truncated)
        && node.form().bits > 8
}
