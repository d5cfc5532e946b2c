//! The domain of sparse conditional constant propagation, on the ops' own `eval`.

use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;

use super::dataflow::{Domain, Results};

/// The [`Domain`] whose fact is the constant that a value always is, or `None` if it varies.
#[derive(Default)]
pub struct Constants {
    /// The arguments and the results of calls that are known from outside the function.
    pub(crate) given: FxHashMap<Value, Attr>,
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
        if first == second { *first } else { None }
    }

    fn transfer(&self, ir: &Ir, op: Op, operands: &[Self::Fact]) -> Option<Results<Self::Fact>> {
        let computed = evaluate(ir, op, operands);
        let mut facts = Results::new();
        for (index, &result) in ir.results(op).iter().enumerate() {
            let mut fact = ir
                .constant(result)
                .or_else(|| self.given.get(&result).copied());
            if fact.is_none()
                && let Some(data) = &computed
            {
                fact = data[index].to_attr(ir.ty(result));
            }
            facts.push(fact);
        }
        Some(facts)
    }

    fn taken_successor(&self, ir: &Ir, branch: Op, operands: &[Self::Fact]) -> Option<usize> {
        ir.interface::<dyn BranchLike>(branch)?
            .taken_successor(ir, operands)
    }
}

/// The results of a pure op whose operands are all constant, unless it traps on them.
fn evaluate(ir: &Ir, op: Op, operands: &[Option<Attr>]) -> Option<Data> {
    if !ir.kind(op).has_eval() || !ir.has_trait(op, Trait::Pure) {
        return None;
    }
    let mut data = Data::new();
    for &operand in operands {
        data.push(Datum::from_attr(operand?, ir.context())?);
    }
    ir.evaluate(op, &data)?.ok()
}
