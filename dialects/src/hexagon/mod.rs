//! Hexagon v67 instructions, before and after register allocation.
//!
//! There is one op for each row of the table of [`Opcode`]s. All share one shape, an [`Inst`],
//! whose operands come in the order of the assembly. They name SSA values until registers are
//! allocated, and machine registers from then on:
//!
//! ```text
//! %2 = hexagon.add_i_if %p, _, %0, 1, %1 {negated}     // if (!%p) %2 = add(%0,#1), and otherwise %2 = %1
//! hexagon.add_i_if p0, r1, r0, 1 {negated}
//! ```
//!
//! Operands beyond those of the assembly are the value that the result starts as, and the registers
//! of a call.

mod inst;
mod opcode;
mod syntax;
mod table;
mod verify;

use terrace_ir::prelude::*;

pub use self::inst::{Inst, Operand, Register};
pub use self::opcode::{Class, Field, Immediate, Role, Unit, Variant};
pub use self::table::Opcode;

/// A value in a general register.
#[dialect_type("hexagon.word")]
pub struct Word;

/// A value in an even register and the one after it.
#[dialect_type("hexagon.pair")]
pub struct Pair;

/// A value in a predicate register: all ones or all zeros.
#[dialect_type("hexagon.pred")]
pub struct Pred;

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new(
        "hexagon",
        "Hexagon v67 instructions, before and after register allocation.",
    )
    .with_ops(Opcode::ALL.iter().map(|opcode| opcode.kind()))
    .with_type::<Word>()
    .with_type::<Pair>()
    .with_type::<Pred>()
}
