//! The places that loads and stores touch, in a form that can be compared.

use terrace_ir::prelude::*;

use super::Aliasing;

/// A run of elements in a buffer, and the type that they are moved as.
#[derive(Clone, PartialEq)]
pub(crate) struct Place {
    pub(crate) buffer: Value,
    pub(crate) ty: Type,
    /// Each value stands in them as the symbol of its own number.
    subscripts: Vec<LinearExpr>,
    length: i64,
}

impl Place {
    /// The subscripts, if they are all constant.
    pub(crate) fn constant_subscripts(&self) -> Option<Vec<i64>> {
        self.subscripts
            .iter()
            .map(|subscript| subscript.terms.is_empty().then_some(subscript.constant))
            .collect()
    }

    pub(crate) fn may_overlap(&self, ir: &Ir, aliasing: &Aliasing, other: &Self) -> bool {
        if self.buffer == other.buffer {
            !self.is_disjoint_from(other)
        } else {
            aliasing.may_overlap(ir, self.buffer, other.buffer)
        }
    }

    /// Whether two places in one buffer are known to be apart.
    pub(crate) fn is_disjoint_from(&self, other: &Self) -> bool {
        let pairs = self.subscripts.iter().zip(&other.subscripts);
        let mut distances = pairs.map(|(from, to)| constant_distance(from, to));
        let Some(within_row) = distances.next_back() else {
            return false;
        };
        let in_other_row = distances.flatten().any(|rows| rows != 0);
        in_other_row || within_row.is_some_and(|gap| gap >= self.length || gap <= -other.length)
    }
}

/// `to - from`, if that is a constant.
fn constant_distance(from: &LinearExpr, to: &LinearExpr) -> Option<i64> {
    if from.terms != to.terms {
        return None;
    }
    to.constant.checked_sub(from.constant)
}

/// An op that moves `value` from or to one place.
#[derive(Clone)]
pub(crate) struct LoadOrStore {
    pub(crate) op: Op,
    pub(crate) place: Place,
    pub(crate) value: Value,
    pub(crate) is_store: bool,
}

impl LoadOrStore {
    pub(crate) fn of(ir: &Ir, op: Op) -> Option<Self> {
        let Access {
            buffer,
            map,
            operands,
            length,
            value,
        } = ir.interface::<dyn MemoryAccess>(op)?.access(ir)?;
        let input = |&value: &Value| match ir.constant_int(value) {
            Some(constant) => constant.into(),
            None => AffineExpr::symbol(value.index()),
        };
        let inputs: Vec<AffineExpr> = operands.iter().map(input).collect();
        let subscripts = map.substitute(&inputs).map(AffineExpr::linear).collect();
        let place = Place {
            buffer,
            ty: ir.ty(value),
            subscripts,
            length,
        };
        Some(Self {
            op,
            place,
            value,
            is_store: ir.defining_op(value) != Some(op),
        })
    }
}
