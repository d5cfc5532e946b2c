//! How the results of consecutive pieces of a loop make up its own.
//!
//! ```text
//! for i { for j { s += a[i][j] } }                pieces start from 0, and are added
//! for i { if a[i] < m { m = a[i];  k = i } }      pieces start from m and k, and the least wins
//! ```

use terrace_dialects::affine::For;
use terrace_dialects::arith::{CmpF, CmpI, FloatPredicate, IntPredicate, Reduction, Select};
use terrace_ir::prelude::*;

use crate::loops::neutral;
use crate::nest::{Dependents, Link, Selection, Slot, Winner, enclosing_op};

/// What is done for one carried value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Merge {
    /// The pieces' results are combined.
    Reduce(Reduction),
    /// It comes from the first piece in which value number `key` is best by that `order`.
    Best { key: usize, order: Reduction },
    /// It comes from the last piece.
    Last,
}

/// The same for all that a loop carries.
pub(super) struct Merges {
    merges: Vec<Merge>,
    /// The ops of the reductions.
    links: Vec<Op>,
}

impl Merges {
    /// Those of `op`, if it reduces something and carries nothing that pieces could not.
    pub(super) fn of(ir: &Ir, op: For) -> Option<Self> {
        let searches = searches(ir, op);
        let mut all = Self {
            merges: Vec::new(),
            links: Vec::new(),
        };
        for (slot, search) in Slot::all(ir, op).into_iter().zip(searches) {
            let merge = match search {
                Some(best) => best,
                None if !ir.is_used(slot.received) => Merge::Last,
                None => all.reduction(ir, slot)?,
            };
            all.merges.push(merge);
        }
        let reduces = all.merges.iter().any(|&merge| merge != Merge::Last);
        reduces.then_some(all)
    }

    fn reduction(&mut self, ir: &Ir, slot: Slot) -> Option<Merge> {
        let mut links = Vec::new();
        if follow(ir, slot.op.block(ir), slot.received, &mut links)? != slot.index {
            return None;
        }
        let reduction = links.first()?.reduction;
        let is_free = |link: &Link| link.reduction == reduction && link.may_reorder(ir);
        self.links.extend(links.iter().map(|link| link.op));
        links
            .iter()
            .all(is_free)
            .then_some(Merge::Reduce(reduction))
    }

    /// Builds what each piece starts from, given the loop's `inits`.
    pub(super) fn start(&self, builder: &mut Builder<'_>, inits: &[Value]) -> Vec<Value> {
        // Partial sums may overflow where the whole does not.
        for &link in &self.links {
            builder.set_attr(link, "overflowFlags", None);
        }
        let mut starts = Vec::new();
        for (&merge, &init) in self.merges.iter().zip(inits) {
            let ty = builder.ty(init);
            starts.push(match merge {
                Merge::Reduce(sum @ (Reduction::AddF | Reduction::MulF)) => {
                    neutral(builder, sum, ty)
                }
                Merge::Reduce(reduction) if !ty.is_float() => neutral(builder, reduction, ty),
                // An extremum is the same however often its start takes part.
                _ => init,
            });
        }
        starts
    }

    /// Builds what `totals` become with the results of one more `piece`.
    pub(super) fn add(
        &self,
        builder: &mut Builder<'_>,
        totals: &[Value],
        piece: &[Value],
    ) -> Vec<Value> {
        let mut merged = Vec::new();
        for (index, &merge) in self.merges.iter().enumerate() {
            merged.push(match merge {
                Merge::Reduce(reduction) => reduction.build(builder, totals[index], piece[index]),
                Merge::Best { key, order } => {
                    let wins = is_better(builder, order, piece[key], totals[key]);
                    Select::build(builder, wins, piece[index], totals[index])
                }
                Merge::Last => piece[index],
            });
        }
        merged
    }
}

fn is_better(builder: &mut Builder<'_>, order: Reduction, new: Value, old: Value) -> Value {
    let (integer, float) = match order {
        Reduction::MinS => (IntPredicate::Slt, FloatPredicate::Olt),
        Reduction::MinU => (IntPredicate::Ult, FloatPredicate::Olt),
        Reduction::MaxU => (IntPredicate::Ugt, FloatPredicate::Ogt),
        _ => (IntPredicate::Sgt, FloatPredicate::Ogt),
    };
    if builder.ty(new).is_float() {
        CmpF::build(builder, float, new, old)
    } else {
        CmpI::build(builder, integer, new, old)
    }
}

/// For each value that `op` carries, its merge if it belongs to a search for the first best key.
fn searches(ir: &Ir, op: For) -> Vec<Option<Merge>> {
    if let Some(inner) = sole_carrier(ir, op) {
        return searches(ir, inner);
    }
    let slots = Slot::all(ir, op);
    let mut merges = vec![None; slots.len()];
    for &slot in &slots {
        if let Some(selection) = Selection::find(ir, slot, &slots)
            && let Some(ranking) = selection.ranking
            && selection.winner == Winner::First
        {
            for (member, _) in &selection.members {
                merges[member.index] = Some(Merge::Best {
                    key: ranking.key.index,
                    order: ranking.order,
                });
            }
        }
    }
    merges
}

/// The inner loop through which `op` passes all that it carries, if nothing else uses that.
fn sole_carrier(ir: &Ir, op: For) -> Option<For> {
    let passed = op.terminator(ir).values(ir);
    let inner = ir.defined_by::<For>(*passed.first()?)?;
    let mut values = op.carried(ir).iter().chain(passed);
    let is_sole = inner.inits(ir) == op.carried(ir)
        && inner.results(ir) == passed
        && values.all(|&value| ir.only_use(value).is_some());
    is_sole.then_some(inner)
}

/// Follows the running `value` of a reduction through `block`, and
/// collects its `links`. Returns the position at which the block yields it.
fn follow(ir: &Ir, block: Block, mut value: Value, links: &mut Vec<Link>) -> Option<usize> {
    loop {
        let within = |found: Use| Some((found, enclosing_op(ir, block, found.user)?));
        let uses: Vec<(Use, Op)> = ir.uses(value).filter_map(within).collect();
        let &(first, user) = uses.first()?;
        if ir.implements::<dyn RegionBranch>(user) {
            if uses
                .iter()
                .any(|&(found, holder)| holder != user || found.user == user)
            {
                return None;
            }
            let mut positions = Vec::new();
            for &region in ir.regions(user) {
                let branch = ir.entry_block(region)?;
                positions.push(with_stack(|| follow(ir, branch, value, links))?);
            }
            positions.dedup();
            let [position] = positions[..] else {
                return None;
            };
            value = ir.results(user)[position];
        } else if uses.len() > 1 || first.user != user {
            return None;
        } else if ir.has_trait(user, Trait::Terminator) {
            return Some(first.index);
        } else if let Some(inner) = ir.cast::<For>(user) {
            let index = inner.inits(ir).iter().position(|&init| init == value)?;
            let received = inner.carried(ir)[index];
            if with_stack(|| follow(ir, inner.block(ir), received, links))? != index {
                return None;
            }
            value = inner.results(ir)[index];
        } else {
            let result = *ir.results(user).first()?;
            links.push(Link::of(ir, result, &Dependents::only(value))?);
            value = result;
        }
    }
}
