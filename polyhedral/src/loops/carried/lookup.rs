//! An element that a carried position names is carried too. That gives a search for the position of
//! a minimum its key.
//!
//! ```text
//! for i { if a[i] < a[k] { k = i } }    =>    m = a[k];  for i { if a[i] < m { k = i;  m = a[i] } }
//! ```

use terrace_dialects::affine::{ArrayRef, For};
use terrace_dialects::arith::{IndexCast, Select};
use terrace_dialects::memref::alias;
use terrace_ir::prelude::*;

use crate::loops::edit::with_result_types;
use crate::loops::version;
use crate::nest::{Bounds, Reference, Slot, index_range, references};

/// Carries the first such element of `op`, if it has one. Returns the loop that takes its place.
pub(super) fn carry_element(ir: &mut Ir, op: For) -> Result<For> {
    let slots = Slot::all(ir, op);
    match slots.into_iter().find_map(|slot| Lookup::find(ir, slot)) {
        Some(lookup) => lookup.apply(ir),
        None => Ok(op),
    }
}

/// A load at the position that `slot` has, which `update` moves to where another load has read.
struct Lookup {
    slot: Slot,
    /// The old position, as an index.
    position: Value,
    old: Reference,
    /// What the other load gives.
    new: Value,
    update: Select,
}

impl Lookup {
    fn find(ir: &Ir, slot: Slot) -> Option<Self> {
        let update = ir.defined_by::<Select>(slot.passed)?;
        let new = match [update.if_true(ir), update.if_false(ir)] {
            [new, kept] | [kept, new] if kept == slot.received => new,
            _ => return None,
        };
        let (position, target) = as_indices(ir, slot, new)?;
        let target = AppliedMap::identity(&[target]).composed(ir);

        let references = references(ir, slot.op).ok()?;
        let block = slot.op.block(ir);
        let is_overwritten = |load: &Reference| {
            let mut stores = references.iter().filter(|found| found.is_store);
            stores.any(|store| alias::may_overlap(ir, store.buffer, load.buffer))
        };
        let is_plain_load = |found: &&Reference| {
            ir.parent_block(found.op) == Some(block) && !found.is_store && !is_overwritten(found)
        };
        let loads = || references.iter().filter(is_plain_load);
        let old = loads().find(|load| {
            let mut operands = load.subscripts.operands.iter();
            load.subscripts.input(position).is_some()
                && operands.all(|&value| value == position || !ir.is_defined_in(value, slot.op))
        })?;
        let moved = old.at(position, &target);
        let new = loads().find(|load| load.op != old.op && load.is_same_place(&moved))?;
        Some(Self {
            slot,
            position,
            old: old.clone(),
            new: new.value,
            update,
        })
    }

    fn apply(self, ir: &mut Ir) -> Result<For> {
        let op = self.slot.op;
        // An empty loop reads nothing, so the position need not be valid.
        let non_empty = Bounds::of(ir, op).non_empty();
        version::skip_unless(ir, op, &non_empty);
        let mut start = self.slot.init(ir);
        let ty = ir.ty(self.new);
        let builder = &mut Builder::before(ir, op);
        if self.position != self.slot.received {
            start = IndexCast::build(builder, start, Type::index());
        }
        let first = self.old.at(self.position, &AppliedMap::symbol(start));
        let init = ArrayRef::load(builder, first.buffer, &first.subscripts, ty);

        let received = ir.add_arg(op.block(ir), ty, ir.value_location(init));
        ir.replace_op(self.old.op, &[received])?;
        let condition = self.update.condition(ir);
        let arms = [self.update.if_true(ir), self.update.if_false(ir)];
        let [if_true, if_false] = arms.map(|arm| {
            if arm == self.slot.received {
                received
            } else {
                self.new
            }
        });
        let exit = op.terminator(ir);
        let passed = Select::build(&mut Builder::before(ir, exit), condition, if_true, if_false);
        let passed = [exit.values(ir), &[passed]].concat();
        exit.set_values(ir, &passed);

        let inits = [op.inits(ir), &[init]].concat();
        op.set_inits(ir, &inits);
        let types = ir.types(&inits);
        let wider = with_result_types(ir, op, &types);
        let results = ir.results(wider)[..inits.len() - 1].to_vec();
        ir.replace_op(op, &results)?;
        Ok(For::from_op_unchecked(wider))
    }
}

/// What `slot` receives and its `new` value, as indices.
fn as_indices(ir: &Ir, slot: Slot, new: Value) -> Option<(Value, Value)> {
    let ty = ir.ty(new);
    if ty.is_index() {
        return Some((slot.received, new));
    }
    let widening = ir
        .users(slot.received)
        .find_map(|user| ir.cast::<IndexCast>(user))?;
    let index = ir.defined_by::<IndexCast>(new)?.input(ir);
    let is_lossless = ty.width() == Some(64) || index_range(ir, index).fits(ty);
    is_lossless.then_some((widening.result(ir), index))
}
