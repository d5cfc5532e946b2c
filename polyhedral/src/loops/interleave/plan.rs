//! The plan of a vector loop: how each access gets its lanes, and which branches are tested.

use rustc_hash::FxHashSet;
use terrace_dialects::affine::For;
use terrace_dialects::scf;
use terrace_ir::prelude::*;

use crate::nest::{AccessPlan, Group, Method, Occupancy, Pattern};

/// Makes the choices that change the speed of a vector loop, but not what it computes.
pub(crate) trait Tactics {
    /// One of the [methods](Group::methods) of `group`.
    fn method(
        &self,
        accesses: &AccessPlan,
        group: &Group,
        lanes: usize,
        occupancy: Occupancy,
    ) -> Method;

    /// Whether it pays to test that some lane takes `branch`.
    fn skips_if_idle(&self, ir: &Ir, branch: Block) -> bool;
}

/// The tactics for a processor of which nothing is known.
pub(crate) struct Plain;

impl Tactics for Plain {
    fn method(&self, _: &AccessPlan, group: &Group, lanes: usize, occupancy: Occupancy) -> Method {
        group.methods(lanes, occupancy)[0]
    }

    fn skips_if_idle(&self, ir: &Ir, branch: Block) -> bool {
        ir.ops(branch)
            .any(|op| ir.implements::<dyn MemoryAccess>(op))
    }
}

/// What all copies of a body go by.
#[derive(Default)]
pub(super) struct Plan {
    accesses: AccessPlan,
    /// One for each group, unless it is the same in all lanes.
    methods: Vec<Option<Method>>,
    /// Whether the arithmetic of subscripts stays out of vectors.
    has_scalar_subscripts: bool,
    /// The branches that only run if some lane takes them.
    tested: FxHashSet<Block>,
}

impl Plan {
    pub(super) fn new(
        ir: &Ir,
        op: For,
        lanes: usize,
        occupancy: Occupancy,
        tactics: &dyn Tactics,
    ) -> Self {
        if lanes == 1 {
            return Self::default();
        }
        let accesses = AccessPlan::new(ir, op);
        let mut methods = Vec::new();
        let mut has_scalar_subscripts = true;
        for group in accesses.groups() {
            let varies = !accesses.is_uniform(ir, group.members[0].walk.reference.op);
            let method = varies.then(|| tactics.method(&accesses, group, lanes, occupancy));
            if group.pattern == Pattern::Irregular && method == Some(Method::Indexed) {
                has_scalar_subscripts = false;
            }
            methods.push(method);
        }

        let mut tested = FxHashSet::default();
        for choice in ir.descendants(op).filter(|&inner| ir.is::<scf::If>(inner)) {
            for branch in ir
                .regions(choice)
                .iter()
                .filter_map(|&region| ir.entry_block(region))
            {
                if needs_a_lane(ir, branch, &accesses) || tactics.skips_if_idle(ir, branch) {
                    tested.insert(branch);
                }
            }
        }
        Self {
            accesses,
            methods,
            has_scalar_subscripts,
            tested,
        }
    }

    /// The group of `op` and its method, if `op` is a reference that differs between lanes.
    pub(super) fn access(&self, op: Op) -> Option<(&Group, Method)> {
        let index = self.accesses.group_of(op)?;
        Some((&self.accesses.groups()[index], self.methods[index]?))
    }

    /// Whether `op` is better repeated for each lane, if its operands are.
    pub(super) fn prefers_scalars(&self, op: Op) -> bool {
        self.has_scalar_subscripts && self.accesses.is_addressing(op)
    }

    pub(super) fn is_tested(&self, branch: Block) -> bool {
        self.tested.contains(&branch)
    }
}

/// Whether `branch` holds an op that all lanes share, and that must not run if none takes it.
fn needs_a_lane(ir: &Ir, branch: Block, accesses: &AccessPlan) -> bool {
    let mut all = ir
        .ops(branch)
        .flat_map(|op| std::iter::once(op).chain(ir.descendants(op)));
    all.any(|op| {
        let is_structure = ir.has_trait(op, Trait::Terminator) || ir.is::<scf::If>(op);
        !is_structure && !ir.is_total(op) && accesses.is_uniform(ir, op)
    })
}
