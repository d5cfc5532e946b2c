//! Guarded ops.

use terrace_ir::prelude::*;

use crate::structured;

/// Runs its region, as a rule one op, if a predicate holds. If not, the result is `otherwise`, or else poison.
#[op(
    "psi.guard",
    format = "$predicate (`else` $otherwise^ `:` type($otherwise))? (`->` type($results)^)? $body attr-dict",
    is(RecursiveEffects, SingleBlock),
    terminator = Yield
)]
pub struct Guard {
    predicate: Operand<I1>,
    otherwise: Option<Operand>,
    results: Vec<Def>,
    body: Region,
}

/// Gives the results of a guarded op.
#[op(
    "psi.yield",
    format = "attr-dict ($values^ `:` type($values))?",
    is(Pure, Yields),
    parent("psi.guard")
)]
pub struct Yield {
    values: Vec<Operand>,
}

impl Guard {
    /// Puts `op` under a guard in its place. The guard's results take over the uses of the op's.
    pub fn wrap(ir: &mut Ir, op: Op, predicate: Value, otherwise: Option<Value>) -> Self {
        let results = ir.results(op).to_vec();
        let region = ir.create_region();
        let body = ir.append_block(region, &[]);
        let mut state = OpState::new(Self::kind(), ir.location(op));
        state.add_operands(&[predicate]);
        state.add_operands(otherwise.as_slice());
        state.result_types = ir.types(&results).into();
        state.regions.push(region);
        let mut builder = Builder::before(ir, op);
        let guard = builder.insert(state);
        for (&inner, outer) in results.iter().zip(builder.results(guard).to_vec()) {
            builder.replace_uses(inner, outer);
        }
        builder.set_point(InsertPoint::End(body));
        builder.place(op);
        Yield::build(&mut builder, &results);
        Self::from_op_unchecked(guard)
    }

    /// The op that it guards. There is none once that has been folded, hoisted or found dead.
    pub fn guarded(self, ir: &Ir) -> Option<Op> {
        ir.first_op(self.block(ir))
            .filter(|&op| !ir.is::<Yield>(op))
    }

    /// Its results where the predicate holds.
    pub fn yielded(self, ir: &Ir) -> &[Value] {
        ir.operands(ir.last_op(self.block(ir)).expect("a guard ends in a yield"))
    }

    /// Makes what it guards run always, in its place.
    pub fn unwrap(self, ir: &mut Ir) -> Result {
        let yielded = self.yielded(ir).to_vec();
        while let Some(op) = self.guarded(ir) {
            ir.move_op(op, InsertPoint::Before(self.into()));
        }
        ir.replace_op(self, &yielded)
    }

    fn block(self, ir: &Ir) -> Block {
        ir.entry_block(self.body(ir)).expect("a guard has a block")
    }
}

impl Verify for Guard {
    fn verify(&self, ir: &Ir) -> Result {
        let types = ir.types(self.results(ir));
        ensure!(
            ir,
            *self,
            ir.entry_block(self.body(ir)).is_some(),
            "needs a block"
        );
        structured::verify_args(ir, *self, self.body(ir), "its region", &[])?;
        structured::verify_yields::<Yield>(ir, self.body(ir), &types)?;
        let fits = self
            .otherwise(ir)
            .is_none_or(|otherwise| types == [ir.ty(otherwise)]);
        ensure!(
            ir,
            *self,
            fits,
            "needs one result, of the type of its 'else' value"
        );
        let is_flat = ir.ops(self.block(ir)).all(|op| ir.regions(op).is_empty());
        ensure!(ir, *self, is_flat, "cannot guard an op that has regions");
        Ok(())
    }
}

impl Interpret for Guard {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        if frame.int(self.predicate(ir))?.is_zero() {
            let otherwise = self
                .otherwise(ir)
                .map_or(Datum::Poison, |value| frame.get(value).clone());
            return frame.finish(self.results(ir).iter().map(|_| otherwise.clone()));
        }
        let results = frame.run_region(self.body(ir), &[])?;
        frame.finish(results)
    }
}

/// A guard goes if its predicate is known, or if there is nothing left to guard.
impl Canonicalize for Guard {
    fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
        let otherwise = self.otherwise(builder);
        let predicate = builder.constant_int(self.predicate(builder));
        if predicate == Some(0) {
            if let Some(otherwise) = otherwise {
                builder.replace_op(*self, &[otherwise])?;
                return Ok(true);
            }
            let results = self.results(builder);
            if !results.iter().any(|&result| builder.is_used(result)) {
                builder.erase_op(*self)?;
                return Ok(true);
            }
        }
        let always_holds = predicate.is_some_and(|predicate| predicate != 0);
        let is_empty = || otherwise.is_none() && self.guarded(builder).is_none();
        if !always_holds && !is_empty() {
            return Ok(false);
        }
        self.unwrap(builder)?;
        Ok(true)
    }
}
