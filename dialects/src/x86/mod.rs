//! x86-64 instructions, before and after register allocation.
//!
//! There is one op for each mnemonic, declared by a word in the table of [`Opcode`]s. All share one
//! shape, an [`Inst`]: a list of operands in Intel's order, destination first. An operand names SSA
//! values until registers are allocated, and machine registers from then on:
//!
//! ```text
//! %2 = x86.add _:q, %0:q, qword [%1 + 16]
//! x86.add rax, rax, qword [rsi + 16]
//! ```
//!
//! An instruction that overwrites its first source lists that source all the same, so that it is
//! SSA. The flags are not values: the ops declare no effects, so no general pass moves them, and
//! the allocator adds only moves, which keep them.

mod inst;
mod opcodes;
mod operands;
mod packing;
mod syntax;
mod verify;

use terrace_ir::prelude::*;

pub use self::inst::Inst;
pub use self::opcodes::{Opcode, Shape};
pub use self::operands::{Address, Base, Class, Condition, OffLanes, Operand, Reg, Register, Size};

/// A value in a general-purpose register.
#[dialect_type("x86.gpr")]
pub struct Gpr;

/// A value in a vector register: a float, or a vector of up to 512 bits.
#[dialect_type("x86.xmm")]
pub struct Xmm;

/// A value in a mask register, which has a bit for each lane.
#[dialect_type("x86.kmask")]
pub struct Kmask;

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new(
        "x86",
        "x86-64 instructions, before and after register allocation.",
    )
    .with_ops(Opcode::ALL.iter().map(|opcode| opcode.kind()))
    .with_type::<Gpr>()
    .with_type::<Xmm>()
    .with_type::<Kmask>()
}
