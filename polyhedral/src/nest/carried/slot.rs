//! The places in which a loop carries values, and what depends on them within one iteration.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

/// One of the values that a loop carries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Slot {
    pub(crate) op: For,
    pub(crate) index: usize,
    /// What an iteration gets from the one before.
    pub(crate) received: Value,
    /// What it gives to the next.
    pub(crate) passed: Value,
}

impl Slot {
    /// Number `index` of `op`, as it is now.
    pub(crate) fn at(ir: &Ir, op: For, index: usize) -> Self {
        Self {
            op,
            index,
            received: op.carried(ir)[index],
            passed: op.terminator(ir).values(ir)[index],
        }
    }

    pub(crate) fn all(ir: &Ir, op: For) -> Vec<Self> {
        let indices = 0..op.carried(ir).len();
        indices.map(|index| Self::at(ir, op, index)).collect()
    }

    /// What the first iteration receives.
    pub(crate) fn init(self, ir: &Ir) -> Value {
        self.op.inits(ir)[self.index]
    }

    /// What the loop leaves.
    pub(crate) fn result(self, ir: &Ir) -> Value {
        self.op.results(ir)[self.index]
    }
}

/// The ops of a loop's body that use some values, directly or through other ops. An op with regions
/// counts if one within it does.
pub(crate) struct Dependents {
    roots: Vec<Value>,
    ops: FxHashSet<Op>,
}

impl Dependents {
    pub(crate) fn of(ir: &Ir, op: For, roots: &[Value]) -> Self {
        let exit: Op = op.terminator(ir).into();
        let mut ops = FxHashSet::default();
        let mut pending: Vec<Op> = roots.iter().flat_map(|&root| ir.users(root)).collect();
        while let Some(user) = pending.pop() {
            if user == exit || user == op.into() || !ops.insert(user) {
                continue;
            }
            pending.extend(ir.parent_op(user));
            for &result in ir.results(user) {
                pending.extend(ir.users(result));
            }
        }
        let roots = roots.to_vec();
        Self { roots, ops }
    }

    /// Just `root`, as if nothing used it.
    pub(crate) fn only(root: Value) -> Self {
        Self {
            roots: vec![root],
            ops: FxHashSet::default(),
        }
    }

    pub(crate) fn contains(&self, ir: &Ir, value: Value) -> bool {
        self.roots.contains(&value) || ir.defining_op(value).is_some_and(|op| self.contains_op(op))
    }

    pub(crate) fn contains_op(&self, op: Op) -> bool {
        self.ops.contains(&op)
    }

    /// Whether they do nothing but compute what `op` passes on in place of the roots.
    pub(crate) fn only_update_roots(&self, ir: &Ir, op: For) -> bool {
        let escapes =
            |slot: Slot| !self.roots.contains(&slot.received) && self.contains(ir, slot.passed);
        self.ops.iter().all(|&op| ir.is_total(op)) && !Slot::all(ir, op).into_iter().any(escapes)
    }
}

/// The number of each op of `block`, counted from the first.
pub(crate) fn positions(ir: &Ir, block: Block) -> FxHashMap<Op, usize> {
    ir.ops(block).zip(0..).collect()
}

/// The op of `block` that is `op` or holds it.
pub(crate) fn enclosing_op(ir: &Ir, block: Block, op: Op) -> Option<Op> {
    let mut outwards = std::iter::once(op).chain(ir.ancestors(op));
    outwards.find(|&outer| ir.parent_block(outer) == Some(block))
}
