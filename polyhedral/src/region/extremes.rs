//! Statements that raise or lower an integer in memory, as in `x = max(x, y)`. Their order does not show in the result.

use terrace_dialects::arith::{CmpI, IntPredicate, MaxSI, MaxUI, MinSI, MinUI, Select};
use terrace_ir::{Ir, Op, OpKind, Trait, Value, ops};

use super::{AffineRegion, Body};
use crate::{Result, StatementId};

/// How many ops deep two values are compared.
const MAX_DEPTH: usize = 6;

/// A statement that only replaces a cell by an extreme of that cell and something else.
struct Update {
    /// One of `arith`'s integer minima and maxima.
    extreme: OpKind,
    array: usize,
    /// The positions, among the statement's accesses, of the store and of the loads that serve only to update the cell.
    accesses: Vec<usize>,
}

impl AffineRegion {
    /// The region without the dependences between different statements that take the same extreme of a cell.
    pub(crate) fn with_commuting_extremes(mut self, ir: &Ir) -> Result<Self> {
        let updates: Vec<_> = self
            .bodies
            .iter()
            .map(|body| self.update(ir, body))
            .collect();
        let agreeing = |first: StatementId, second: StatementId| {
            let (a, b) = (updates[first].as_ref()?, updates[second].as_ref()?);
            (first != second && a.extreme == b.extreme && a.array == b.array).then_some((a, b))
        };
        if (0..updates.len())
            .any(|second| (0..second).any(|first| agreeing(first, second).is_some()))
        {
            self.problem = self
                .problem
                .with_commuting(|[(first, one), (second, other)]| {
                    agreeing(first, second).is_some_and(|(a, b)| {
                        a.accesses.contains(&one) && b.accesses.contains(&other)
                    })
                })?;
        }
        Ok(self)
    }

    fn update(&self, ir: &Ir, body: &Body) -> Option<Update> {
        let references = &self.scan.references;
        let accesses: Vec<Op> = body
            .ops
            .iter()
            .copied()
            .filter(|op| references.contains_key(op))
            .collect();
        let (&store, loads) = accesses.split_last()?;
        if !body.outputs.is_empty() || loads.iter().any(|load| references[load].stored.is_some()) {
            return None;
        }
        let target = &references[&store];
        let last = ir
            .defining_op(target.stored?)
            .filter(|op| body.ops.contains(op))?;
        let (extreme, steps, sides) = self.extreme(ir, body, last)?;
        let reads_target = |load: &Op| {
            let is_private = ir
                .users(ir.results(*load)[0])
                .all(|user| steps.contains(&user));
            is_private
                && references[load].array == target.array
                && references[load].subscripts == target.subscripts
        };
        let load_of = |value: Value| {
            loads
                .iter()
                .position(|load| ir.results(*load) == [value] && reads_target(load))
        };
        let own = sides
            .into_iter()
            .find_map(|side| side.into_iter().map(load_of).collect::<Option<Vec<_>>>())?;
        let accesses = own
            .into_iter()
            .chain([loads.len()])
            .map(|position| body.inputs.len() + position)
            .collect();
        Some(Update {
            extreme,
            array: target.array,
            accesses,
        })
    }

    /// The extreme that `last` computes, the ops that do it, and for each operand the values that are compared and chosen.
    fn extreme(
        &self,
        ir: &Ir,
        body: &Body,
        last: Op,
    ) -> Option<(OpKind, [Op; 2], [[Value; 2]; 2])> {
        if ops![MaxSI, MaxUI, MinSI, MinUI].contains(&ir.kind(last)) {
            return Some((
                ir.kind(last),
                [last; 2],
                [0, 1].map(|side| [ir.operands(last)[side]; 2]),
            ));
        }
        let choice = ir.cast::<Select>(last)?;
        let test = ir
            .defined_by::<CmpI>(choice.condition(ir))
            .filter(|&test| body.ops.contains(&test.into()))?;
        ir.only_use(choice.condition(ir))?;
        let [if_kept, if_swapped] = match test.predicate(ir) {
            IntPredicate::Sgt | IntPredicate::Sge => ops![MaxSI, MinSI],
            IntPredicate::Slt | IntPredicate::Sle => ops![MinSI, MaxSI],
            IntPredicate::Ugt | IntPredicate::Uge => ops![MaxUI, MinUI],
            IntPredicate::Ult | IntPredicate::Ule => ops![MinUI, MaxUI],
            IntPredicate::Eq | IntPredicate::Ne => return None,
        };
        let (lhs, rhs, yes, no) = (
            test.lhs(ir),
            test.rhs(ir),
            choice.if_true(ir),
            choice.if_false(ir),
        );
        [
            (if_kept, [[lhs, yes], [rhs, no]]),
            (if_swapped, [[lhs, no], [rhs, yes]]),
        ]
        .into_iter()
        .find(|(_, sides)| {
            sides
                .iter()
                .all(|&[a, b]| self.are_equal(ir, body, [a, b], MAX_DEPTH))
        })
        .map(|(extreme, sides)| (extreme, [last, test.into()], sides))
    }

    /// Whether `body`, which stores nothing before its end, computes both values in the same way. C's macros do that.
    fn are_equal(&self, ir: &Ir, body: &Body, values: [Value; 2], depth: usize) -> bool {
        let definition = |value| {
            ir.defining_op(value)
                .filter(|op| body.ops.contains(op) && ir.results(*op).len() == 1)
        };
        match values.map(definition) {
            _ if values[0] == values[1] => true,
            [Some(a), Some(b)]
                if depth > 0
                    && ir.kind(a) == ir.kind(b)
                    && ir.ty(values[0]) == ir.ty(values[1]) =>
            {
                if let (Some(a), Some(b)) =
                    (self.scan.references.get(&a), self.scan.references.get(&b))
                {
                    return a.array == b.array && a.subscripts == b.subscripts;
                }
                let mut operands = ir.operands(a).iter().zip(ir.operands(b));
                ir.has_trait(a, Trait::Pure)
                    && ir
                        .kind(a)
                        .attrs
                        .iter()
                        .all(|spec| ir.attr(a, spec.name) == ir.attr(b, spec.name))
                    && ir.operands(a).len() == ir.operands(b).len()
                    && operands.all(|(&a, &b)| self.are_equal(ir, body, [a, b], depth - 1))
            }
            _ => false,
        }
    }
}
