//! The graph of packs: for each list of scalars that is wanted in lanes, how to get it as a vector.

use rustc_hash::FxHashMap;
use terrace_dialects::arith::{AddF, AddI, SubF, SubI};
use terrace_ir::prelude::*;

use super::PackShape;
use crate::nest::{Element, Segment, has_vector_form, number_of};

/// Beyond so many packs, or so deep in the graph, the lanes are computed as scalars.
const MAX_PACKS: usize = 512;
const MAX_DEPTH: u32 = 96;
/// The most kinds of lanes that are computed apart and then blended.
const MAX_CLASSES: usize = 3;
/// The most packs that one shuffle takes its lanes from.
const MAX_REUSED: usize = 2;
/// How many levels of ops are compared, to choose the order of commutative operands.
const LOOK_AHEAD: u32 = 2;

/// One vector. In a loop, it has its lanes once for each iteration that runs together.
pub(crate) struct Pack {
    pub(crate) element: Type,
    /// The lanes of one iteration.
    pub(crate) lanes: usize,
    pub(crate) is_invariant: bool,
    pub(crate) source: Source,
}

/// Where the lanes of a pack come from. Other packs are named by their numbers.
pub(crate) enum Source {
    /// They are put in one by one.
    Scalars(Vec<Value>),
    /// They are what these ops load.
    Loads(Vec<Op>),
    /// They are these lanes of the vector that the loop carries.
    Received(Vec<usize>),
    /// One op like `op` computes them all.
    Op { op: Op, operands: Vec<usize> },
    /// Some are sums, like that of `add`, and the others differences.
    Alternating {
        add: Op,
        subtracts: Vec<bool>,
        operands: Vec<usize>,
    },
    /// Each is a lane of another pack.
    Picks(Vec<(usize, usize)>),
}

/// Values of one class can share a pack.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Scalar,
    Load,
    Received,
    /// With the type of the last operand. A difference counts as a sum.
    Op(OpKind, Dictionary, Type),
}

pub(super) struct Packer<'a, 's> {
    ir: &'a Ir,
    segment: &'s Segment,
    shape: PackShape,
    received: Vec<Value>,
    /// Whether a load may be done where the vector code stands.
    can_move: &'a dyn Fn(&'s Element) -> bool,
    classes: FxHashMap<Value, Class>,
    packs: Vec<Pack>,
    known: FxHashMap<Vec<Value>, usize>,
    /// A pack and lane in which a value is computed.
    homes: FxHashMap<Value, (usize, usize)>,
    depth: u32,
}

fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> (Vec<T>, Vec<usize>) {
    let mut found = Vec::new();
    let numbers = items
        .into_iter()
        .map(|item| number_of(&mut found, item))
        .collect();
    (found, numbers)
}

impl<'a, 's> Packer<'a, 's> {
    pub(super) fn new(
        ir: &'a Ir,
        segment: &'s Segment,
        shape: PackShape,
        received: Vec<Value>,
        can_move: &'a dyn Fn(&'s Element) -> bool,
    ) -> Self {
        Self {
            ir,
            segment,
            shape,
            received,
            can_move,
            classes: FxHashMap::default(),
            packs: Vec::new(),
            known: FxHashMap::default(),
            homes: FxHashMap::default(),
            depth: 0,
        }
    }

    pub(super) fn finish(self) -> Vec<Pack> {
        self.packs
    }

    /// The number of the pack of `values`.
    pub(super) fn pack(&mut self, values: Vec<Value>) -> usize {
        if let Some(&number) = self.known.get(&values) {
            return number;
        }
        self.depth += 1;
        let source = self.source(&values);
        self.depth -= 1;
        let number = self.packs.len();
        if matches!(source, Source::Op { .. } | Source::Alternating { .. }) {
            for (lane, &value) in values.iter().enumerate() {
                self.homes.entry(value).or_insert((number, lane));
            }
        }
        self.packs.push(Pack {
            element: self.ir.ty(values[0]),
            lanes: values.len(),
            is_invariant: values
                .iter()
                .all(|&it| self.segment.is_invariant(self.ir, it)),
            source,
        });
        self.known.insert(values, number);
        number
    }

    fn class(&mut self, value: Value) -> Class {
        if let Some(&class) = self.classes.get(&value) {
            return class;
        }
        let class = self.classify(value);
        self.classes.insert(value, class);
        class
    }

    fn classify(&self, value: Value) -> Class {
        let ir = self.ir;
        if self.received.contains(&value) {
            return Class::Received;
        }
        let Some(op) = ir
            .defining_op(value)
            .filter(|&op| self.segment.contains(op))
        else {
            return Class::Scalar;
        };
        if let Some(load) = self.segment.element(op) {
            let has_lanes = self.segment.has_lanes(load) && (self.can_move)(load);
            return if has_lanes {
                Class::Load
            } else {
                Class::Scalar
            };
        }
        match (ir.operands(op), ir.results(op)) {
            (&[.., last], [_]) if has_vector_form(ir, op) => {
                Class::Op(as_sum(ir.kind(op)), ir.attrs(op), ir.ty(last))
            }
            _ => Class::Scalar,
        }
    }

    fn source(&mut self, values: &[Value]) -> Source {
        let scalars = || Source::Scalars(values.to_vec());
        let (members, places) = distinct(values.iter().copied());
        let is_broadcast = members.len() == 1 && self.shape.iterations == 1;
        if is_broadcast || self.depth > MAX_DEPTH || self.packs.len() > MAX_PACKS {
            return scalars();
        }
        if let Some(picks) = self.reuse(values) {
            return Source::Picks(picks);
        }
        let ops = values.iter().filter_map(|&it| self.ir.defining_op(it));
        let ops: Vec<Op> = ops.collect();
        let (classes, class_numbers) = distinct(values.iter().map(|&it| self.class(it)));
        match classes[..] {
            [Class::Scalar] => scalars(),
            [Class::Load] => Source::Loads(ops),
            [Class::Received] => {
                let lane = |value| self.received.iter().position(|it| it == value);
                Source::Received(values.iter().filter_map(lane).collect())
            }
            [_] if self.registers(&members) < self.registers(values) => {
                let pack = self.pack(members);
                Source::Picks(places.into_iter().map(|lane| (pack, lane)).collect())
            }
            [_] => self.computation(&ops),
            _ if classes.len() <= MAX_CLASSES => self.blend(values, &class_numbers),
            _ => scalars(),
        }
    }

    fn registers(&self, values: &[Value]) -> usize {
        let bits = self.ir.ty(values[0]).width().unwrap_or(64) as usize;
        let lanes = (values.len() * self.shape.iterations).next_power_of_two();
        (lanes * bits).div_ceil(self.shape.register_bits as usize)
    }

    /// The lanes of the few packs that have computed all `values` already.
    fn reuse(&self, values: &[Value]) -> Option<Vec<(usize, usize)>> {
        let homes = values.iter().map(|value| self.homes.get(value).copied());
        let picks: Vec<(usize, usize)> = homes.collect::<Option<_>>()?;
        let (packs, _) = distinct(picks.iter().map(|pick| pick.0));
        let has_numbers = self.ir.ty(values[0]) != Type::i1();
        (packs.len() <= MAX_REUSED && has_numbers).then_some(picks)
    }

    /// A pack for each class. It repeats its own values in the lanes of the others, and so computes
    /// nothing that the source does not.
    fn blend(&mut self, values: &[Value], classes: &[usize]) -> Source {
        let mut picks = Vec::new();
        for (lane, &class) in classes.iter().enumerate() {
            let nearest = |at: usize| {
                let members = (0..values.len()).filter(|&other| classes[other] == class);
                values[members
                    .min_by_key(|other| other.abs_diff(at))
                    .unwrap_or(lane)]
            };
            let pack = match classes[..lane].iter().position(|&other| other == class) {
                Some(earlier) => picks[earlier],
                None => self.pack((0..values.len()).map(nearest).collect()),
            };
            picks.push(pack);
        }
        Source::Picks(picks.into_iter().zip(0..).collect())
    }

    fn computation(&mut self, ops: &[Op]) -> Source {
        let ir = self.ir;
        let lanes = self.ordered_operands(ops);
        let mut operands = Vec::new();
        for position in 0..lanes[0].len() {
            operands.push(self.pack(lanes.iter().map(|lane| lane[position]).collect()));
        }
        let subtracts: Vec<bool> = ops
            .iter()
            .map(|&op| as_sum(ir.kind(op)) != ir.kind(op))
            .collect();
        match subtracts.iter().position(|&it| !it) {
            Some(lane) if subtracts.contains(&true) => Source::Alternating {
                add: ops[lane],
                subtracts,
                operands,
            },
            _ => Source::Op {
                op: ops[0],
                operands,
            },
        }
    }

    /// The operands of each op, swapped where they commute and then are more like those of the op
    /// before.
    fn ordered_operands(&mut self, ops: &[Op]) -> Vec<Vec<Value>> {
        let ir = self.ir;
        let commutes = |op: Op| ir.has_trait(op, Trait::Commutative) && ir.operands(op).len() == 2;
        let model = ops
            .iter()
            .copied()
            .find(|&op| !commutes(op))
            .unwrap_or(ops[0]);
        let mut before = ir.operands(model).to_vec();
        let mut lanes = Vec::new();
        for &op in ops {
            let mut own = ir.operands(op).to_vec();
            if commutes(op) {
                let straight = self.likeness(&before, &own, LOOK_AHEAD);
                if self.likeness(&before, &[own[1], own[0]], LOOK_AHEAD) > straight {
                    own.reverse();
                }
            }
            before.clone_from(&own);
            lanes.push(own);
        }
        lanes
    }

    /// How cheaply each of `first` would go into a vector beside its fellow of `second`.
    fn likeness(&mut self, first: &[Value], second: &[Value], depth: u32) -> u32 {
        let pairs = first.iter().zip(second);
        pairs.map(|(&a, &b)| self.pair_likeness(a, b, depth)).sum()
    }

    fn pair_likeness(&mut self, first: Value, second: Value, depth: u32) -> u32 {
        const NEIGHBOURS: u32 = 4;
        const SAME: u32 = 3;
        const RELATED: u32 = 2;
        const ALIKE: u32 = 1;
        let ir = self.ir;
        if first == second {
            return SAME;
        }
        if self.class(first) != self.class(second) {
            return 0;
        }
        let (Some(a), Some(b)) = (ir.defining_op(first), ir.defining_op(second)) else {
            return ALIKE;
        };
        if let (Some(a), Some(b)) = (self.segment.element(a), self.segment.element(b)) {
            return match (a.row == b.row, b.offset - a.offset) {
                (true, 1) => NEIGHBOURS,
                (true, 0) => SAME,
                _ if a.reference.buffer == b.reference.buffer => RELATED,
                _ => ALIKE,
            };
        }
        if depth == 0 || self.class(first) == Class::Scalar {
            return ALIKE;
        }
        let mut best = self.likeness(ir.operands(a), ir.operands(b), depth - 1);
        if let [x, y] = *ir.operands(b)
            && ir.has_trait(b, Trait::Commutative)
        {
            best = best.max(self.likeness(ir.operands(a), &[y, x], depth - 1));
        }
        ALIKE + best
    }
}

/// The addition for a subtraction, and any other kind as it is.
fn as_sum(kind: OpKind) -> OpKind {
    match kind {
        _ if kind == SubF::kind() => AddF::kind(),
        _ if kind == SubI::kind() => AddI::kind(),
        _ => kind,
    }
}
