//! Making affine ops follow MLIR's rules for dimensions and symbols, which Terrace's own passes do
//! not need.
//!
//! ```text
//! affine.for %i = 0 to %n {                      affine.for %i = 0 to %n {
//!   %start = affine.max ...(%i)                    %start = affine.max ...(%i)
//!   affine.for %j = %start to %n {         =>      scf.for %j = %start to %n step %c1 {
//!     affine.load %m[%i, %j]                         memref.load %m[%i, %j]
//! ```

use rustc_hash::FxHashSet;
use terrace_dialects::affine::{self, AppliedMap, ArrayRef};
use terrace_dialects::memref;
use terrace_ir::prelude::*;

use super::affine_to_scf::lowerings;
use crate::walk;

/// Lowers the affine ops that MLIR would refuse for their operands, as `lower-affine` does, and leaves the others.
///
/// In MLIR a symbol is defined at the top of the function, or computed from symbols alone. A dimension may also be the
/// counter of an affine loop, or an affine function of dimensions. `terrace opt` runs this pass after any others.
#[pass("affine-conform")]
pub struct AffineConform {}

impl Pass for AffineConform {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let offenders = find_offenders(ir);
        if offenders.is_empty() {
            return Ok(());
        }
        context.count("ops lowered", offenders.len());
        let may_stay = |ir: &Ir, op: Op| {
            if ir.is::<affine::Yield>(op) {
                // It is lowered if its parent has been.
                let parent = ir.parent_op(op);
                return Some(parent.is_some_and(|parent| is_affine_op(ir, parent)));
            }
            Some(!offenders.contains(&op))
        };
        lowerings().legal_if(may_stay).apply_shallow(ir)
    }
}

/// What a value may be to an affine map. Each role includes those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    #[default]
    Nothing,
    Dimension,
    Symbol,
}

struct Roles<'a> {
    ir: &'a Ir,
    of_nested: SideTable<Value, Role>,
}

fn is_affine_op(ir: &Ir, op: Op) -> bool {
    ir.kind(op).dialect() == "affine"
}

/// The ops that break the rules, or will once those before them are lowered.
fn find_offenders(ir: &Ir) -> FxHashSet<Op> {
    let mut offenders = FxHashSet::default();
    if !ir.descendants(ir.root()).any(|op| is_affine_op(ir, op)) {
        return offenders;
    }
    let mut roles = Roles {
        ir,
        of_nested: SideTable::default(),
    };
    for op in walk::ops_by_dominance(ir) {
        let maps = checked_maps(ir, op);
        if maps.iter().all(|applied| roles.are_valid_for(applied)) {
            roles.define(op);
        } else {
            offenders.insert(op);
        }
    }
    offenders
}

/// The maps of `op` whose operands MLIR checks.
fn checked_maps(ir: &Ir, op: Op) -> Vec<AppliedMap> {
    if let Some(sequential) = ir.cast::<affine::For>(op) {
        vec![sequential.lower(ir), sequential.upper(ir)]
    } else if let Some(parallel) = ir.cast::<affine::Parallel>(op) {
        parallel
            .ranges(ir)
            .into_iter()
            .flat_map(|range| [range.lower, range.upper])
            .collect()
    } else if let Some(condition) = ir.cast::<affine::If>(op) {
        vec![condition.applied(ir)]
    } else if let Some(apply) = ir.cast::<affine::Apply>(op) {
        vec![apply.applied(ir)]
    } else if let Some(prefetch) = ir.cast::<affine::Prefetch>(op) {
        vec![AppliedMap::new(prefetch.map(ir), &ir.operands(op)[1..])]
    } else if is_affine_op(ir, op) {
        ArrayRef::of(ir, op)
            .map(|access| access.subscripts)
            .into_iter()
            .collect()
    } else {
        Vec::new()
    }
}

impl Roles<'_> {
    fn is_at_top(&self, value: Value) -> bool {
        self.ir
            .defining_block(value)
            .and_then(|block| self.ir.block_owner(block))
            == Some(self.ir.root())
    }

    fn of(&self, value: Value) -> Role {
        if self.is_at_top(value) {
            Role::Symbol
        } else {
            self.of_nested[value]
        }
    }

    fn are_valid_for(&self, applied: &AppliedMap) -> bool {
        let (dimensions, symbols) = applied.operands.split_at(applied.map.dims());
        dimensions
            .iter()
            .all(|&value| self.of(value) >= Role::Dimension)
            && symbols.iter().all(|&value| self.of(value) == Role::Symbol)
    }

    /// Gives roles to the values that `op`, which stays, defines.
    fn define(&mut self, op: Op) {
        let ir = self.ir;
        if let Some(sequential) = ir.cast::<affine::For>(op) {
            self.of_nested[sequential.counter(ir)] = Role::Dimension;
        } else if ir.is::<affine::Parallel>(op) {
            for &counter in ir.blocks(ir.regions(op)[0]).flat_map(|body| ir.args(body)) {
                self.of_nested[counter] = Role::Dimension;
            }
        }

        let weakest = ir
            .operands(op)
            .iter()
            .map(|&operand| self.of(operand))
            .min()
            .unwrap_or(Role::Symbol);
        let is_affine = ops![
            affine::Apply,
            affine::LinearizeIndex,
            affine::DelinearizeIndex
        ]
        .contains(&ir.kind(op));
        let is_fixed_size = ir.is::<memref::Dim>(op) && self.is_at_top(ir.operands(op)[0]);
        let is_invariant = weakest == Role::Symbol && (ir.is_speculatable(op) || is_fixed_size);
        if is_affine || is_invariant {
            for &result in ir.results(op) {
                self.of_nested[result] = weakest;
            }
        }
    }
}
