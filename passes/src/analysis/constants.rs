//! The domain of sparse conditional constant propagation, on the ops' own `eval`.

use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;

use super::dataflow::{Domain, Results};

/// The [`Domain`] whose fact is the constant that a value always is, or `None` if it varies.
#[derive(Default)]
pub struct Constants {
    /// The arguments and the results of calls that are known from outside the function.
    pub given: FxHashMap<Value, Attr>,
}

impl Domain for Constants {
    type Fact = Option<Attr>;

    fn unknown(&self, _: &Ir, _: Value) -> Self::Fact {
        None
    }

    fn argument(&self, _: &Ir, value: Value) -> Self::Fact {
        self.given.get(&value).copied()
    }

    fn join(&self, first: &Self::Fact, second: &Self::Fact) -> Self::Fact {
        first.filter(|_| first == second)
    }

    fn transfer(&self, ir: &Ir, op: Op, operands: &[Self::Fact]) -> Option<Results<Self::Fact>> {
        let compute = || {
            let operands: Data = operands
                .iter()
                .map(|&known| Datum::from_attr(known?, ir.context()))
                .collect::<Option<_>>()?;
            ir.evaluate(op, &operands)?.ok()
        };
        let data = (ir.kind(op).has_eval() && ir.has_trait(op, Trait::Pure))
            .then(compute)
            .flatten();
        let fact = |(index, &result): (usize, &Value)| {
            let known = ir
                .constant(result)
                .or_else(|| self.given.get(&result).copied());
            known.or_else(|| data.as_ref()?[index].to_attr(ir.ty(result)))
        };
        Some(ir.results(op).iter().enumerate().map(fact).collect())
    }

    fn taken_successor(&self, ir: &Ir, branch: Op, operands: &[Self::Fact]) -> Option<usize> {
        ir.interface::<dyn BranchLike>(branch)?
            .taken_successor(ir, operands)
    }
}
