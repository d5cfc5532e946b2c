//! Calls that follow the target's C convention.

use terrace_ir::prelude::*;

use super::Ptr;
use super::global::function_at;
use crate::calls::{direct_call, interpret_call};

/// Calls a function by name.
#[op(
    "cfg.call",
    format = "$callee `(` $args `)` attr-dict `:` functional-type($args, $results)"
)]
pub struct Call {
    callee: SymbolRef,
    args: Vec<Operand>,
    results: Vec<Def>,
    /// Forbids inlining this call.
    no_inline: Option<Flag>,
}

direct_call!(Call);

/// Calls the function at an address, which has to have the types given.
#[op(
    "cfg.call_indirect",
    format = "$callee `(` $args `)` attr-dict `:` functional-type($args, $results)"
)]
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
        let callee = function_at(frame.memory(), address)
            .ok_or_else(|| frame.error("calls what is not a function"))?;
        interpret_call(frame, callee.into(), self.args(frame.ir()))
    }
}
