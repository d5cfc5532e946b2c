//! The places that loads and stores touch, in a form that can be compared.

use smallvec::SmallVec;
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
            !self.is_beside(other)
        } else {
            aliasing.may_overlap(ir, self.buffer, other.buffer)
        }
    }

    /// Whether two places in one buffer are known to be apart.
    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        let distance = |(from, to): (&LinearExpr, &LinearExpr)| {
            (from.terms == to.terms)
                .then(|| to.constant.checked_sub(from.constant))
                .flatten()
        };
        let distances: SmallVec<[Option<i64>; 4]> = self
            .subscripts
            .iter()
            .zip(&other.subscripts)
            .map(distance)
            .collect();
        let Some((last, rows)) = distances.split_last() else {
            return false;
        };
        rows.iter().flatten().any(|&row| row != 0)
            || last.is_some_and(|last| last >= self.length || last <= -other.length)
    }
}

/// A load or a store.
#[derive(Clone)]
pub(crate) struct Transfer {
    pub(crate) op: Op,
    pub(crate) place: Place,
    pub(crate) value: Value,
    pub(crate) is_store: bool,
}

impl Transfer {
    pub(crate) fn of(ir: &Ir, op: Op) -> Option<Self> {
        let Access {
            buffer,
            map,
            operands,
            length,
            value,
        } = ir.interface::<dyn MemoryAccess>(op)?.access(ir)?;
        let input = |&value: &Value| {
            ir.constant_int(value)
                .map_or_else(|| AffineExpr::symbol(value.index()), Into::into)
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
