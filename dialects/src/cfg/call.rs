//! Calls that follow the target's C convention.

use terrace_ir::prelude::*;

use super::Ptr;
use super::global::function_at;
use crate::common::{direct_call, interpret_call};

/// Calls a function by name.
#[op("cfg.call", format = "$callee `(` $args `)` attr-dict `:` functional-type($args, $results)")]
pub struct Call {
    callee: SymbolRef,
    args: Vec<Operand>,
    results: Vec<Def>,
    /// Forbids inlining this call.
    no_inline: Option<Flag>,
}

direct_call!(Call);

/// Calls the function at an address, which has to have the types given.
#[op("cfg.call_indirect", format = "$callee `(` $args `)` attr-dict `:` functional-type($args, $results)")]
pub struct CallIndirect {
    callee: Operand<Ptr>,
    args: Vec<Operand>,
    results: Vec<Def>,
}

impl CallLike for CallIndirect {
    fn call_target(&self, ir: &Ir) -> Callee {
        Callee::Value(self.callee(ir))
    }

    fn call_args<'a>(&self, ir: &'a Ir) -> &'a [Value] {
        self.args(ir)
    }
}

impl Interpret for CallIndirect {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let address = frame.int(self.callee(frame.ir()))?.unsigned();
        let callee = function_at(frame.memory(), address).ok_or_else(|| frame.error("calls what is not a function"))?;
        interpret_call(frame, callee.into(), self.args(frame.ir()))
    }
}

/// Calls a function once on each of some threads, and waits for all. The function takes the number of its thread and the
/// number of threads, as `index` values, and then `args`.
#[op("cfg.fork", format = "$callee `(` $args `)` `if` $is_worthwhile attr-dict (`:` type($args)^)?")]
pub struct Fork {
    callee: SymbolRef,
    /// Without it, there is only one thread.
    is_worthwhile: Operand<I1>,
    args: Vec<Operand>,
}

impl SymbolUser for Fork {
    fn verify_symbols(&self, ir: &Ir, symbols: &Symbols<'_>) -> Result {
        let signature = crate::common::callee_signature(ir, (*self).into(), symbols, self.callee(ir))?;
        let inputs = [vec![Type::index(); 2], ir.types(self.args(ir))].concat();
        let fits = signature.inputs == inputs && signature.results.is_empty();
        ensure!(ir, *self, fits, "needs its function to have the type '{}'", Type::function(&inputs, &[]));
        Ok(())
    }
}

/// The threads run one after another, the last first, so that a wrong division of work shows.
impl Interpret for Fork {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let threads = if frame.int(self.is_worthwhile(ir))?.is_zero() { 1 } else { 3 };
        for thread in (0..threads).rev() {
            let mut args = frame.get_all(self.args(ir));
            args.insert_many(0, [thread, threads].map(|number| frame.index(number).into()));
            frame.call(self.callee(ir), &args)?;
        }
        Ok(Flow::Next)
    }
}
