//! The accesses of a loop whose iterations become lanes, in interleaved groups.
//!
//! ```text
//! for i { b[i] = a[3 * i] + a[3 * i + 2] }      one group of two loads, with a gap, and one store
//! ```
//!
//! Legality, cost and code generation all read this one plan. A group's loads happen at the first
//! of them and its stores at the last, so a reference joins a group only if that changes no order
//! that matters.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_dialects::affine::For;
use terrace_dialects::memref::alias;
use terrace_dialects::scf;
use terrace_ir::prelude::*;
use terrace_ir::target::CostClass;

use super::pattern::{Pattern, Walk, has_dense_rows};
use super::{Group, Member, Reference, is_lane_type};

/// What differs between the iterations of a loop, and how they touch memory.
#[derive(Default)]
pub(crate) struct AccessPlan {
    groups: Vec<Group>,
    group_of: FxHashMap<Op, usize>,
    varying: FxHashSet<Value>,
    /// The loads and the integer arithmetic that only lead to subscripts.
    addressing: FxHashSet<Op>,
}

impl AccessPlan {
    pub(crate) fn new(ir: &Ir, op: For) -> Self {
        let mut plan = Self {
            varying: varying_values(ir, op),
            addressing: addressing_ops(ir, op),
            ..Self::default()
        };
        // The varying values that are not computed lane by lane.
        let mut vectors = plan.varying.clone();
        vectors.remove(&op.counter(ir));
        let mut first_open = 0;
        for inner in ir.descendants(op) {
            let operands = ir.operands(inner);
            let has_vector_operand = operands.iter().any(|operand| vectors.contains(operand));
            if !has_vector_operand && (plan.is_addressing(inner) || gives_index(ir, inner)) {
                vectors.remove(&ir.results(inner)[0]);
            }
            if let Some(reference) = Reference::of(ir, inner) {
                let walk = Walk::new(ir, reference, op, |value| plan.varies(value));
                let group = plan.lone_group(ir, walk, &vectors);
                plan.add(ir, group, first_open);
            } else if ir.regions(inner).is_empty() && !ir.has_trait(inner, Trait::Pure) {
                // Nothing moves across an op whose accesses are not known.
                first_open = plan.groups.len();
            }
        }
        plan
    }

    pub(crate) fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// The number of the group of `op`, if that is a reference.
    pub(crate) fn group_of(&self, op: Op) -> Option<usize> {
        self.group_of.get(&op).copied()
    }

    /// That group itself.
    pub(crate) fn group(&self, op: Op) -> Option<&Group> {
        Some(&self.groups[self.group_of(op)?])
    }

    /// Whether `value` may differ between iterations. A copy of the body gives lanes to the same
    /// values, so the patterns found here hold for it.
    pub(crate) fn varies(&self, value: Value) -> bool {
        self.varying.contains(&value)
    }

    /// Whether `op` does the same in all iterations.
    pub(crate) fn is_uniform(&self, ir: &Ir, op: Op) -> bool {
        !ir.operands(op).iter().any(|&operand| self.varies(operand))
    }

    /// Whether the result of `op` only leads to subscripts.
    pub(crate) fn is_addressing(&self, op: Op) -> bool {
        self.addressing.contains(&op)
    }

    /// Whether all that moves goes backwards, so that no lanes have to be turned round.
    pub(crate) fn only_goes_backwards(&self) -> bool {
        self.groups
            .iter()
            .all(|group| matches!(group.pattern, Pattern::Invariant | Pattern::Strided(..0)))
    }

    /// Whether the patterns only hold for vectors that start a whole number of vectors into the loop.
    pub(crate) fn depends_on_start(&self) -> bool {
        let mut patterns = self.groups.iter().map(|group| group.pattern);
        patterns.any(|pattern| matches!(pattern, Pattern::Repeated { .. }))
    }

    fn lone_group(&self, ir: &Ir, walk: Walk, vectors: &FxHashSet<Value>) -> Group {
        let reference = &walk.reference;
        let element = ir.ty(reference.value);
        let mut branches = ir
            .ancestors(reference.op)
            .filter_map(|op| ir.cast::<scf::If>(op));
        let mut inputs = reference.subscripts.operands.iter();
        Group {
            pattern: walk.pattern,
            element,
            is_store: reference.is_store,
            loads_subscripts: self.is_addressing(reference.op),
            has_vector_subscripts: inputs.any(|input| vectors.contains(input)),
            is_conditional: branches.any(|branch| self.varies(branch.condition(ir))),
            is_indexable: is_lane_type(element) && has_dense_rows(ir, reference.buffer),
            members: vec![Member {
                position: self.group_of.len(),
                offset: 0,
                walk,
            }],
        }
    }

    /// Adds the one member of `lone` to a group from `first_open` on, or else as a new group.
    fn add(&mut self, ir: &Ir, mut lone: Group, first_open: usize) {
        let walk = &lone.members[0].walk;
        let op = walk.reference.op;
        let joined = (first_open..self.groups.len())
            .rev()
            .find_map(|index| Some((index, self.offset_in(ir, &self.groups[index], walk)?)));
        let Some((index, offset)) = joined else {
            self.group_of.insert(op, self.groups.len());
            self.groups.push(lone);
            return;
        };
        lone.members[0].offset = offset;
        let group = &mut self.groups[index];
        group.loads_subscripts &= lone.loads_subscripts;
        group.members.append(&mut lone.members);
        self.group_of.insert(op, index);
    }

    /// The offset that `walk` would have in `group`, if it may join that.
    fn offset_in(&self, ir: &Ir, group: &Group, walk: &Walk) -> Option<i64> {
        let Pattern::Strided(stride) = group.pattern else {
            return None;
        };
        let first = &group.members[0].walk;
        let is_alike = stride.abs() > 1
            && group.is_store == walk.reference.is_store
            && ir.parent_block(first.reference.op) == ir.parent_block(walk.reference.op);
        if !is_alike {
            return None;
        }
        let offset = walk.distance_from(first)?;
        let (least, greatest) = group.extent();
        if offset <= greatest - stride.abs() || offset >= least + stride.abs() {
            return None;
        }
        let may_join = if group.is_store {
            let is_new = group.members.iter().all(|member| member.offset != offset);
            is_new && self.may_sink(ir, group)
        } else {
            self.may_hoist(ir, walk, group.members[0].position)
        };
        may_join.then_some(offset)
    }

    /// Whether the `stores` may happen after all references so far.
    fn may_sink(&self, ir: &Ir, stores: &Group) -> bool {
        let mut all = self.groups.iter().flat_map(|group| &group.members);
        all.all(|other| {
            let mut earlier = stores
                .members
                .iter()
                .filter(|own| own.position < other.position);
            earlier.all(|own| are_apart(ir, &own.walk, &other.walk))
        })
    }

    /// Whether `load`, which follows all references so far, may happen at `position`.
    fn may_hoist(&self, ir: &Ir, load: &Walk, position: usize) -> bool {
        let ends_later = |group: &&Group| group.members.iter().any(|own| own.position > position);
        let stores = self.groups.iter().filter(|group| group.is_store);
        let mut crossed = stores.filter(ends_later).flat_map(|group| &group.members);
        crossed.all(|store| are_apart(ir, &store.walk, load))
    }
}

/// Whether `other` never touches an element that `store` writes in any iteration.
fn are_apart(ir: &Ir, store: &Walk, other: &Walk) -> bool {
    match (store.pattern, other.distance_from(store)) {
        (Pattern::Strided(stride), Some(distance)) => distance.rem_euclid(stride.abs()) != 0,
        _ => !alias::may_overlap(ir, store.reference.buffer, other.reference.buffer),
    }
}

/// The values within `op` that get a lane for each iteration.
fn varying_values(ir: &Ir, op: For) -> FxHashSet<Value> {
    let mut varying: FxHashSet<Value> = ir.args(op.block(ir)).iter().copied().collect();
    for inner in ir.descendants(op) {
        if let Some(inner) = ir.cast::<For>(inner) {
            varying.extend(inner.carried(ir));
        }
        let mut operands = ir.operands(inner).iter();
        if !ir.regions(inner).is_empty() || operands.any(|operand| varying.contains(operand)) {
            varying.extend(ir.results(inner));
        }
    }
    varying
}

fn gives_index(ir: &Ir, op: Op) -> bool {
    ir.regions(op).is_empty() && matches!(ir.results(op), &[result] if ir.ty(result).is_index())
}

/// The loads and the simple integer ops within `op` whose results only become indices.
fn addressing_ops(ir: &Ir, op: For) -> FxHashSet<Op> {
    let mut addressing = FxHashSet::default();
    let all: Vec<Op> = ir.descendants(op).collect();
    for &inner in all.iter().rev() {
        let &[result] = ir.results(inner) else {
            continue;
        };
        let is_simple = ir.implements::<dyn MemoryAccess>(inner)
            || matches!(
                ir.cost_class(inner),
                CostClass::Resize | CostClass::Add | CostClass::Multiply
            );
        let leads_to_index = |user: Op| gives_index(ir, user) || addressing.contains(&user);
        if is_simple && ir.ty(result).is_int() && ir.users(result).all(leads_to_index) {
            addressing.insert(inner);
        }
    }
    addressing
}
