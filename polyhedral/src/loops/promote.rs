//! Scalar promotion: the elements that a loop comes back to in every iteration stay in registers.
//!
//! ```text
//! for k { c[i] += a[k] }        =>    t = c[i];  for k { t += a[k] };  c[i] = t
//! for k { x[k] += x[k - 1] }    =>    t = x[0];  for k { t += x[k];  x[k] = t }
//! for k { if p { *s = k } }     =>    t = *s;  for k { if p { t = k } };  if t != *s { *s = t }
//! ```

use terrace_dialects::affine::{ArrayRef, For, Max};
use terrace_dialects::arith::{CmpI, IntPredicate};
use terrace_dialects::{IfBranch, scf};
use terrace_ir::prelude::*;

use super::edit::{bits_of, with_result_types};
use super::scalars::is_stack_scalar;
use super::{Refusal, require_unit_step, root_loop, version};
use crate::nest::{Bounds, Dependences, Recurrence, Reference, Reuse, enclosing_op};

/// A loop with elements that can stay in registers.
pub struct ScalarPromotion {
    op: For,
    reuse: Reuse,
}

impl ScalarPromotion {
    /// Finds the elements that the root of `dependences` touches only at one invariant place, and
    /// the loads that read what the iteration before has stored.
    pub fn check(ir: &Ir, dependences: &Dependences) -> Result<Self, Refusal> {
        let op = root_loop(ir, dependences)?;
        let mut reuse = Reuse::find(ir, &[op], 0, dependences);
        reuse.add_conditional(ir, op, dependences);
        if reuse.is_empty() {
            return Err(Refusal::NothingToDo);
        }
        Ok(Self { op, reuse })
    }

    /// The part of it that concerns scalars on the stack, if there is one.
    pub(crate) fn of_local_variables(mut self, ir: &Ir) -> Option<Self> {
        let is_local = |ops: &Vec<Op>| is_stack_scalar(ir, reference(ir, ops[0]).buffer);
        self.reuse.invariants.retain(is_local);
        self.reuse.recurrences.clear();
        (!self.reuse.is_empty()).then_some(self)
    }

    /// Promotes them all, and returns the loop that takes the old one's place.
    pub fn apply(self, ir: &mut Ir) -> Result<For> {
        let Self { op, reuse } = self;
        // An empty loop touches nothing, so its subscripts may be out of bounds.
        let is_always_valid = |ops: &Vec<Op>| is_stack_scalar(ir, reference(ir, ops[0]).buffer);
        if !reuse.recurrences.is_empty() || !reuse.invariants.iter().all(is_always_valid) {
            let non_empty = Bounds::of(ir, op).non_empty();
            version::skip_unless(ir, op, &non_empty);
        }
        promote(ir, op, &reuse)
    }
}

/// A loop with loads that read what was stored a few iterations before. It is apart from
/// [`ScalarPromotion`] since the same loop might run those iterations as lanes.
pub(crate) struct DistantPromotion {
    op: For,
    reuse: Reuse,
    distance: i64,
}

impl DistantPromotion {
    /// Finds such loads in the root of `dependences`, up to a distance of `most`.
    pub(crate) fn check(ir: &Ir, dependences: &Dependences, most: i64) -> Result<Self, Refusal> {
        let op = root_loop(ir, dependences)?;
        require_unit_step(ir, op)?;
        let reuse = Reuse::distant(ir, op, dependences, most);
        let distances = reuse.recurrences.iter().map(|found| found.distance);
        let distance = distances.max().ok_or(Refusal::NothingToDo)?;
        Ok(Self {
            op,
            reuse,
            distance,
        })
    }

    /// The longest distance.
    pub(crate) fn distance(&self) -> i64 {
        self.distance
    }

    /// Promotes them all, and returns the loop that takes the old one's place.
    pub(crate) fn apply(self, ir: &mut Ir) -> Result<For> {
        // A shorter run does not read all the elements that are loaded before the loop.
        version::copy_unless_long(ir, self.op, self.distance as usize);
        promote(ir, self.op, &self.reuse)
    }
}

/// Keeps `reuse` in registers during `op`, which runs at least once, and as often as any recurrence
/// reaches back. Returns the loop that takes its place.
pub(super) fn promote(ir: &mut Ir, op: For, reuse: &Reuse) -> Result<For> {
    let mut promoter = Promoter {
        op,
        inits: op.inits(ir).to_vec(),
        final_stores: Vec::new(),
    };
    for &recurrence in &reuse.recurrences {
        promoter.carry_recurrence(ir, recurrence)?;
    }
    for accesses in &reuse.invariants {
        promoter.promote_invariant(ir, accesses)?;
    }
    promoter.finish(ir)
}

fn reference(ir: &Ir, access: Op) -> Reference {
    Reference::of(ir, access).expect("only references are promoted")
}

/// The store of a promoted element after the loop.
struct FinalStore {
    place: Reference,
    location: Location,
    /// Which of the loop's results it stores.
    result: usize,
    /// Whether it may run even if no iteration has stored.
    is_harmless: bool,
}

impl FinalStore {
    /// Builds the store of `last` to an element that held `first` before the loop.
    fn build(&self, builder: &mut Builder<'_>, first: Value, last: Value) {
        builder.set_current_location(self.location);
        let mut point = builder.point();
        if !self.is_harmless {
            // If the element has changed, then the source has stored to it.
            let first = bits_of(builder, first);
            let last = bits_of(builder, last);
            let has_changed = CmpI::build(builder, IntPredicate::Ne, first, last);
            let test = scf::If::build(builder, has_changed, &[]);
            point = InsertPoint::Before(test.add_branch(builder, IfBranch::Then).into());
        }
        let place = &self.place;
        ArrayRef::store(
            &mut builder.at(point),
            last,
            place.buffer,
            &place.subscripts,
        );
    }
}

/// Replaces those `accesses` to one element that lie within `block`, at whose start the element is
/// `current`. Returns what it is at the end.
fn replace_accesses(
    ir: &mut Ir,
    block: Block,
    accesses: &[Op],
    mut current: Value,
) -> Result<Value> {
    let remaining = accesses.iter().filter(|&&access| !ir.is_erased(access));
    let mut holders: Vec<Op> = remaining
        .filter_map(|&access| enclosing_op(ir, block, access))
        .collect();
    holders.dedup();
    for op in holders {
        match Reference::of(ir, op) {
            Some(found) if found.is_store => {
                current = found.value;
                ir.erase_op(op)?;
            }
            Some(_) => ir.replace_op(op, &[current])?,
            None => current = with_stack(|| replace_in_branches(ir, op, accesses, current))?,
        }
    }
    Ok(current)
}

/// The same for the conditional `choice`, which gets one more result if it changes the element.
fn replace_in_branches(ir: &mut Ir, choice: Op, accesses: &[Op], current: Value) -> Result<Value> {
    let regions = ir.regions(choice).to_vec();
    let mut outcomes = Vec::new();
    for &region in &regions {
        outcomes.push(match ir.entry_block(region) {
            Some(block) => replace_accesses(ir, block, accesses, current)?,
            None => current,
        });
    }
    if outcomes.iter().all(|&outcome| outcome == current) {
        return Ok(current);
    }

    let exit_of = |ir: &Ir, region: Region| ir.terminator(ir.entry_block(region)?);
    let model = exit_of(ir, regions[0]).expect("a conditional has a first branch");
    let empty_exit = ir.state(model);
    for (region, outcome) in regions.into_iter().zip(outcomes) {
        let exit = exit_of(ir, region).unwrap_or_else(|| {
            let end = InsertPoint::End(ir.append_block(region, &[]));
            Builder::new(ir, end, empty_exit.location).insert(empty_exit.clone())
        });
        let yielded = [ir.operands(exit), &[outcome]].concat();
        ir.set_operand_group(exit, 0, &yielded);
    }
    let types = ir.types(ir.operands(model));
    let wider = with_result_types(ir, choice, &types);
    let mut results = ir.results(wider).to_vec();
    let changed = results.pop().expect("it has one more result");
    ir.replace_op(choice, &results)?;
    Ok(changed)
}

/// Adds carried values to the body of `op`. The op itself catches up in [`finish`](Self::finish).
struct Promoter {
    op: For,
    inits: Vec<Value>,
    final_stores: Vec<FinalStore>,
}

impl Promoter {
    fn load_before_loop(&self, ir: &mut Ir, place: &Reference) -> Value {
        let ty = ir.ty(place.value);
        let builder = &mut self.builder_for(ir, place.op);
        ArrayRef::load(builder, place.buffer, &place.subscripts, ty)
    }

    /// A builder before the loop, with the location of `access`.
    fn builder_for<'a>(&self, ir: &'a mut Ir, access: Op) -> Builder<'a> {
        let location = ir.location(access);
        Builder::new(ir, InsertPoint::Before(self.op.into()), location)
    }

    /// Adds a carried value that starts as `init`, and returns it as an iteration receives it.
    fn receive(&mut self, ir: &mut Ir, init: Value) -> Value {
        self.inits.push(init);
        ir.add_arg(self.op.block(ir), ir.ty(init), ir.value_location(init))
    }

    /// Passes `value` to the next iteration. As an operand of the terminator, it stays up to date
    /// if it is a load that is replaced later.
    fn pass_on(&self, ir: &mut Ir, value: Value) {
        let exit = self.op.terminator(ir);
        let passed = [exit.values(ir), &[value]].concat();
        exit.set_values(ir, &passed);
    }

    /// Carries one value for each iteration of the distance. They move up like a queue.
    fn carry_recurrence(&mut self, ir: &mut Ir, recurrence: Recurrence) -> Result {
        let Recurrence {
            load,
            store,
            distance,
        } = recurrence;
        let lower = self.op.lower(ir);
        let start = AppliedMap::symbol(Max::create(&mut self.builder_for(ir, load), &lower));
        let mut queue = Vec::new();
        for ahead in 0..distance {
            let place = reference(ir, load).at(self.op.counter(ir), &start.shifted(ahead));
            let init = self.load_before_loop(ir, &place);
            queue.push(self.receive(ir, init));
        }
        ir.replace_op(load, &[queue.remove(0)])?;
        queue.push(reference(ir, store).value);
        for value in queue {
            self.pass_on(ir, value);
        }
        Ok(())
    }

    /// Replaces `accesses`, which are all the references to one element, in order.
    fn promote_invariant(&mut self, ir: &mut Ir, accesses: &[Op]) -> Result {
        let place = reference(ir, accesses[0]);
        let location = ir.location(place.op);
        let is_written = accesses
            .iter()
            .any(|&access| reference(ir, access).is_store);
        let mut current = self.load_before_loop(ir, &place);
        if is_written {
            current = self.receive(ir, current);
        }
        let block = self.op.block(ir);
        let is_certain_store =
            |&access: &Op| reference(ir, access).is_store && ir.parent_block(access) == Some(block);
        let is_always_written = accesses.iter().any(is_certain_store);
        current = replace_accesses(ir, block, accesses, current)?;
        if is_written {
            self.pass_on(ir, current);
            let result = self.inits.len() - 1;
            self.final_stores.push(FinalStore {
                is_harmless: is_always_written || is_stack_scalar(ir, place.buffer),
                place,
                location,
                result,
            });
        }
        Ok(())
    }

    /// Moves the body into a loop with a result for each carried value, and stores the promoted
    /// ones.
    fn finish(self, ir: &mut Ir) -> Result<For> {
        let op = self.op;
        let old_count = op.results(ir).len();
        if self.inits.len() == old_count {
            return Ok(op);
        }
        op.set_inits(ir, &self.inits);
        let types = ir.types(&self.inits);
        let wider = For::from_op_unchecked(with_result_types(ir, op, &types));
        let builder = &mut Builder::before(ir, op);
        let results = wider.results(builder).to_vec();
        for store in self.final_stores {
            store.build(builder, self.inits[store.result], results[store.result]);
        }
        ir.replace_op(op, &results[..old_count])?;
        Ok(wider)
    }
}
