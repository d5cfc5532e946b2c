//! Selections: values that some iterations overwrite, so that one iteration decides the results.
//!
//! ```text
//! if a[i] > t { k = i }                  the last iteration that writes
//! if k < 0 && a[i] > t { k = i }         the first
//! if a[i] < m { m = a[i];  k = i }       the first with the least key, and with <= the last
//! ```

use terrace_dialects::arith::{
    CmpF, CmpI, FastMath, FloatPredicate, IndexCast, IntPredicate, Reduction, Select, fastmath_of,
};
use terrace_ir::prelude::*;

use super::{Chain, Dependents, Facts, Literal, Slot};
use crate::nest::{Formula, index_range, is_lane_type};

/// Which of the iterations that write, or that tie for the best key, decides the results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Winner {
    First,
    Last,
}

/// A key of which the selection looks for the least or the greatest.
#[derive(Clone, Copy)]
pub(crate) struct Ranking {
    pub(crate) key: Slot,
    /// The minimum or maximum of integers that picks the best key. Floats count as signed.
    pub(crate) order: Reduction,
}

/// Where the final value of a member comes from.
pub(crate) enum Source {
    /// Each lane keeps what it wrote last.
    Lanes,
    /// It is computed after the loop, from the number of the iteration that wins.
    Formula(Formula),
}

/// Values that the same iterations overwrite, and that nothing reads but the condition for that.
pub(crate) struct Selection {
    /// Where it holds, an iteration writes.
    pub(crate) condition: Literal,
    pub(crate) winner: Winner,
    pub(crate) ranking: Option<Ranking>,
    /// Each of the values.
    pub(crate) members: Vec<(Slot, Source)>,
}

/// A slot that takes `new` under a condition, and otherwise stays.
#[derive(Clone)]
struct Update {
    slot: Slot,
    condition: Literal,
    facts: Facts,
    new: Value,
}

impl Update {
    fn of(ir: &Ir, slot: Slot) -> Option<Self> {
        let select = ir.defined_by::<Select>(slot.passed)?;
        let condition = Literal::holding(select.condition(ir));
        let (condition, new) = if select.if_false(ir) == slot.received {
            (condition, select.if_true(ir))
        } else if select.if_true(ir) == slot.received {
            (condition.negated(), select.if_false(ir))
        } else {
            return None;
        };
        let facts = Facts::of(ir, &[condition]);
        let new = facts.resolve(ir, new);
        Some(Self {
            slot,
            condition,
            facts,
            new,
        })
    }

    /// The update of `slot` under the same condition, if there is one. An integer minimum counts if
    /// the condition is just its compare.
    fn companion(&self, ir: &Ir, slot: Slot) -> Option<Self> {
        if let Some(other) = Self::of(ir, slot) {
            let is_same = self.facts.imply(&other.facts) && other.facts.imply(&self.facts);
            return is_same.then_some(other);
        }
        let &[literal] = self.facts.literals() else {
            return None;
        };
        let dependents = Dependents::of(ir, slot.op, &[slot.received]);
        let chain = Chain::of(ir, slot, &dependents)?;
        let [link] = chain.links[..] else {
            return None;
        };
        let other = Self {
            slot,
            new: link.operand,
            ..self.clone()
        };
        let (order, _) = other.ranked_by(ir, literal)?;
        (order == chain.reduction).then_some(other)
    }

    /// How `literal` ranks this value, if it compares the new one with the old.
    fn ranked_by(&self, ir: &Ir, literal: Literal) -> Option<(Reduction, Winner)> {
        let compare = ir.defining_op(literal.value)?;
        let predicate = predicate_of(ir, compare, literal)?;
        let operands = ir.operands(compare).iter();
        let sides: Vec<Value> = operands.map(|&side| self.facts.resolve(ir, side)).collect();
        let predicate = if sides == [self.new, self.slot.received] {
            predicate
        } else if sides == [self.slot.received, self.new] {
            predicate.swapped()
        } else {
            return None;
        };
        Some(match predicate {
            IntPredicate::Slt => (Reduction::MinS, Winner::First),
            IntPredicate::Sle => (Reduction::MinS, Winner::Last),
            IntPredicate::Sgt => (Reduction::MaxS, Winner::First),
            IntPredicate::Sge => (Reduction::MaxS, Winner::Last),
            IntPredicate::Ult => (Reduction::MinU, Winner::First),
            IntPredicate::Ule => (Reduction::MinU, Winner::Last),
            IntPredicate::Ugt => (Reduction::MaxU, Winner::First),
            IntPredicate::Uge => (Reduction::MaxU, Winner::Last),
            IntPredicate::Eq | IntPredicate::Ne => return None,
        })
    }

    /// Whether `literal` tests the old value against a constant, and fails for any new one.
    fn is_latched_by(&self, ir: &Ir, literal: Literal) -> bool {
        let Some(compare) = ir.defined_by::<CmpI>(literal.value) else {
            return false;
        };
        let predicate = predicate_of(ir, compare.into(), literal);
        let limit = ir.constant_int(compare.rhs(ir));
        let (Some(predicate), Some(limit)) = (predicate, limit) else {
            return false;
        };
        let Some((least, most)) = signed_range(ir, self.new) else {
            return false;
        };
        let never_holds = match predicate {
            IntPredicate::Eq => limit < least || limit > most,
            IntPredicate::Ne => least == limit && most == limit,
            IntPredicate::Slt => least >= limit,
            IntPredicate::Sle => least > limit,
            IntPredicate::Sgt => most <= limit,
            IntPredicate::Sge => most < limit,
            _ => false,
        };
        compare.lhs(ir) == self.slot.received && never_holds
    }
}

/// What `literal` says of the operands of `compare`. Floats count as signed integers, provided that
/// it fails for a NaN.
fn predicate_of(ir: &Ir, compare: Op, literal: Literal) -> Option<IntPredicate> {
    if let Some(compare) = ir.cast::<CmpI>(compare) {
        let predicate = compare.predicate(ir);
        return Some(if literal.holds {
            predicate
        } else {
            predicate.negated()
        });
    }
    let mut predicate = ir.cast::<CmpF>(compare)?.predicate(ir);
    if !literal.holds {
        predicate = predicate.negated();
    }
    let has_no_nan = fastmath_of(ir, compare).contains(FastMath::NO_NAN);
    match predicate {
        FloatPredicate::Olt => Some(IntPredicate::Slt),
        FloatPredicate::Ole => Some(IntPredicate::Sle),
        FloatPredicate::Ogt => Some(IntPredicate::Sgt),
        FloatPredicate::Oge => Some(IntPredicate::Sge),
        FloatPredicate::Ult if has_no_nan => Some(IntPredicate::Slt),
        FloatPredicate::Ule if has_no_nan => Some(IntPredicate::Sle),
        FloatPredicate::Ugt if has_no_nan => Some(IntPredicate::Sgt),
        FloatPredicate::Uge if has_no_nan => Some(IntPredicate::Sge),
        _ => None,
    }
}

/// The least and the greatest that `value` can be, if it is a constant or an index that fits its
/// type.
fn signed_range(ir: &Ir, value: Value) -> Option<(i64, i64)> {
    let ty = ir.ty(value);
    match ir.defined_by::<IndexCast>(value) {
        _ if let Some(constant) = ir.constant_int(value) => Some((constant, constant)),
        _ if ty.is_index() => index_range(ir, value).ends(),
        Some(cast) => {
            let range = index_range(ir, cast.input(ir));
            range.ends().filter(|_| range.fits(ty))
        }
        None => None,
    }
}

impl Selection {
    /// The selection of `slot`, with those of `candidates` that belong to it.
    pub(crate) fn find(ir: &Ir, slot: Slot, candidates: &[Slot]) -> Option<Self> {
        let update = Update::of(ir, slot)?;
        let companions = candidates.iter();
        let group: Vec<Update> = companions
            .filter_map(|&other| update.companion(ir, other))
            .collect();
        Self::of(ir, &group).or_else(|| Self::of(ir, &[update]))
    }

    fn of(ir: &Ir, updates: &[Update]) -> Option<Self> {
        let first = updates.first()?;
        let op = first.slot.op;
        let received: Vec<Value> = updates.iter().map(|update| update.slot.received).collect();
        let dependents = Dependents::of(ir, op, &received);
        let reads_old_values = |update: &Update| dependents.contains(ir, update.new);
        if !dependents.only_update_roots(ir, op) || updates.iter().any(reads_old_values) {
            return None;
        }

        let mut tests = first.facts.literals().to_vec();
        tests.retain(|literal| dependents.contains(ir, literal.value));
        let (key, winner, ranking) = match tests[..] {
            [] => (None, Winner::Last, None),
            [test] => updates.iter().find_map(|update| {
                let key = update.slot;
                if let Some((order, winner)) = update.ranked_by(ir, test) {
                    return Some((Some(key), winner, Some(Ranking { key, order })));
                }
                let is_latch = update.is_latched_by(ir, test);
                is_latch.then_some((Some(key), Winner::First, None))
            })?,
            _ => return None,
        };

        let mut members = Vec::new();
        for update in updates {
            let source = match Formula::in_loop(ir, op, update.new) {
                Some(formula) if key != Some(update.slot) => Source::Formula(formula),
                _ if is_lane_type(ir.ty(update.new)) => Source::Lanes,
                _ => return None,
            };
            members.push((update.slot, source));
        }
        Some(Self {
            condition: first.condition,
            winner,
            ranking,
            members,
        })
    }

    pub(super) fn includes(&self, slot: Slot) -> bool {
        self.members.iter().any(|(member, _)| *member == slot)
    }

    /// Whether all iterations that write leave the same results, as they do in a flag.
    pub(crate) fn ignores_order(&self) -> bool {
        self.members.iter().all(|(_, source)| match source {
            Source::Lanes => false,
            Source::Formula(formula) => formula.is_invariant(),
        })
    }
}
