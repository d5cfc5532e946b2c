//! Turning a command-line permission into flags on the ops, where every later pass looks for it.
//!
//! ```text
//! arith.mulf %a, %b   =>   arith.mulf %a, %b fastmath<contract>
//! ```

use terrace_dialects::arith::{EXACT_ATTR, FastMath, fastmath_of};
use terrace_ir::prelude::*;

/// Adds `fastmath` flags to every op that can have them, unless it has the attribute `terrace.exact`.
#[pass("relax-floats", on = function)]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RelaxFloats {
    /// Adds `fast`, which is all flags, and not just `contract`.
    pub fast: bool,
}

impl Pass for RelaxFloats {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let added = if self.fast {
            FastMath::FAST
        } else {
            FastMath::CONTRACT
        };
        for op in crate::walk::ops(ir) {
            if ir.attr(op, EXACT_ATTR).is_none() && takes_fastmath(ir.kind(op)) {
                ir.set_attr(op, "fastmath", (fastmath_of(ir, op) | added).to_attr());
            }
        }
        Ok(())
    }
}

fn takes_fastmath(kind: OpKind) -> bool {
    let is_flags = |default: Attr| default.get::<FastMath>().is_some();
    kind.attrs
        .iter()
        .any(|spec| spec.name == "fastmath" && spec.default.is_some_and(is_flags))
}
