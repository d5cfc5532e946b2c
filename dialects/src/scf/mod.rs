//! MLIR's `scf`: loops and conditionals over any values.

mod choice;
mod forall;
mod loops;
mod parallel;

pub use choice::*;
pub use forall::*;
pub use loops::*;
pub use parallel::*;
use terrace_ir::prelude::*;

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new("scf", "Loops and conditionals over any values, as in MLIR.")
        .with_ops(ops![
            For,
            While,
            Condition,
            Parallel,
            Reduce,
            ReduceReturn,
            Forall,
            InParallel
        ])
        .with_ops(ops![If, IndexSwitch, ExecuteRegion, Yield])
        .with_changes(CHANGES)
}

const CHANGES: &[(&str, &str)] = &[
    ("loop.for", "it is now 'scf.for'"),
    ("loop.if", "it is now 'scf.if'"),
    ("loop.parallel", "it is now 'scf.parallel'"),
    ("loop.yield", "it is now 'scf.yield'"),
    ("scf.foreach_thread", "it is now 'scf.forall'"),
    (
        "scf.reduce",
        "it now ends its 'scf.parallel', as in 'scf.reduce(%a, %b : f32, i32) {...}, {...}'",
    ),
];

/// Leaves a region with the values that its op asks for.
#[op(
    "scf.yield",
    format = "attr-dict ($values^ `:` type($values))?",
    is(Pure, Yields),
    parent(
        "scf.for",
        "scf.while",
        "scf.if",
        "scf.index_switch",
        "scf.execute_region"
    )
)]
pub struct Yield {
    values: Vec<Operand>,
}
