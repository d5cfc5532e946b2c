//! What C's rules and the compiler's flags mean for each op on floats.

use terrace_dialects::arith::{self, Constant, EXACT_ATTR, FastMath, MulF, fastmath_of};
use terrace_dialects::math::{self, ERRNO_ATTR};
use terrace_ir::prelude::*;

use super::Lowering;
use crate::libm::Function;

impl Lowering<'_> {
    /// Completes the op that has just been built for `value`, and returns what stands for its
    /// result.
    pub(super) fn apply_float_rules(&mut self, value: Value) -> Value {
        let op = self
            .ir
            .defining_op(value)
            .expect("the value was just built");
        self.relax(op, self.interface.options.floats.flags);
        if self.ir.is::<math::Sqrt>(op) && !self.interface.options.floats.ignores_errno {
            let library = Function::named("sqrt").expect("the library has it");
            self.ir.set_attr(
                op,
                ERRNO_ATTR,
                SymbolRef::from(Name::new(&library.name)).to_attr(),
            );
            self.info.callees.insert(library.name.clone(), library);
        }

        let Some(predicate) = self.scope.predicate else {
            return value;
        };
        if !self.ir.may_raise(op) {
            return value;
        }
        // Masked, `1.0 / 3` would be divided in every iteration.
        if let Some(constant) = self.harmless_constant(op) {
            self.ir.erase_op(op).expect("its result has no use yet");
            return Constant::build(&mut self.builder(), constant);
        }
        arith::mask_exceptions(&mut self.ir, op, predicate);
        value
    }

    /// Lets `sum` be fused with a product among `terms`, which are written in the same expression,
    /// if the flags ask.
    pub(super) fn contract(&mut self, sum: Value, terms: &[Value]) {
        if !self.interface.options.floats.contracts_expressions {
            return;
        }
        let Some(sum) = self.ir.defining_op(sum) else {
            return;
        };
        for &term in terms {
            if let Some(product) = self.ir.defined_by::<MulF>(term) {
                self.relax(product.into(), FastMath::CONTRACT);
                self.relax(sum, FastMath::CONTRACT);
            }
        }
    }

    fn relax(&mut self, op: Op, flags: FastMath) {
        let attrs = &self.ir.kind(op).attrs;
        if !attrs.iter().any(|spec| spec.name == "fastmath") {
            return;
        }
        if self.interface.scop.has_exact_floats {
            self.ir.set_attr(op, EXACT_ATTR, Flag.to_attr());
        } else if flags != FastMath::NONE {
            let all = fastmath_of(&self.ir, op) | flags;
            self.ir.set_attr(op, "fastmath", all.to_attr());
        }
    }

    /// Whether `op`, which stands for a call, would be folded although the call may set `errno`, as
    /// `log(0.0)` does.
    pub(super) fn folds_an_error(&self, op: Op) -> bool {
        let is_observable =
            !self.interface.options.floats.ignores_errno && self.scope.predicate.is_none();
        is_observable
            && self
                .constant_result(op)
                .is_some_and(|result| is_infinite_or_nan(&result))
    }

    /// The result of `op`, if its operands are constants and it gives an ordinary number.
    fn harmless_constant(&self, op: Op) -> Option<Attr> {
        let result = self
            .constant_result(op)
            .filter(|result| !is_infinite_or_nan(result))?;
        result.to_attr(self.ir.ty(self.ir.results(op)[0]))
    }

    fn constant_result(&self, op: Op) -> Option<Datum> {
        let ir = &self.ir;
        let operands: Vec<Datum> = ir
            .operands(op)
            .iter()
            .map(|&operand| arith::splat_of(ir, operand))
            .collect::<Option<_>>()?;
        ir.evaluate(op, &operands)?.ok()?.into_iter().next()
    }
}

fn is_infinite_or_nan(number: &Datum) -> bool {
    number
        .float()
        .is_ok_and(|float| !float.to_f64().is_finite())
}
