//! The instructions, the registers and the calling convention.

use terrace::backends::machine::Abi;
use terrace::dialects::machine::{self, NumberedRegister, SimpleInst};
use terrace::prelude::*;

/// A value in a register.
#[dialect_type("riscv.word")]
pub struct Word;

pub type Register = NumberedRegister<'x'>;
pub type Operand = machine::Operand<Register>;
pub type Inst = SimpleInst<Opcode>;

terrace::dialects::instruction_set! {
    /// An instruction, or a short sequence that reads all its sources before it writes.
    pub enum Opcode: "riscv", Register, Word;
    Entry Next   "";
    Li    Next   "li $0, ($1 << 32) + $2";
    La    Next   "lla $0, $1";
    Add   Next   "add $0, $1, $2";
    Addi  Next   "addi $0, $1, $2";
    Sub   Next   "sub $0, $1, $2";
    Mul   Next   "mul $0, $1, $2";
    Mulh  Next   "mulh $0, $1, $2";
    Mulhu Next   "mulhu $0, $1, $2";
    Div   Next   "div $0, $1, $2";
    Divu  Next   "divu $0, $1, $2";
    Rem   Next   "rem $0, $1, $2";
    Remu  Next   "remu $0, $1, $2";
    And   Next   "and $0, $1, $2";
    Or    Next   "or $0, $1, $2";
    Xor   Next   "xor $0, $1, $2";
    Sll   Next   "sll $0, $1, $2";
    Srl   Next   "srl $0, $1, $2";
    Sra   Next   "sra $0, $1, $2";
    Sext  Next   "slli $0, $1, 64 - $2; srai $0, $0, 64 - $2";
    Zext  Next   "slli $0, $1, 64 - $2; srli $0, $0, 64 - $2";
    Seq   Next   "xor $0, $1, $2; seqz $0, $0";
    Slt   Next   "slt $0, $1, $2";
    Sltu  Next   "sltu $0, $1, $2";
    Lb    Next   "lb $0, $2($1)";
    Lh    Next   "lh $0, $2($1)";
    Lw    Next   "lw $0, $2($1)";
    Ld    Next   "ld $0, $2($1)";
    Sb    Next   "sb $0, $2($1)";
    Sh    Next   "sh $0, $2($1)";
    Sw    Next   "sw $0, $2($1)";
    Sd    Next   "sd $0, $2($1)";
    Check Next   "bnez $0, 1f; unimp; 1:";
    Call  Call   "call $0";
    Jalr  Call   "jalr $0";
    J     Jump   "j ^";
    Bnez  Branch "bnez $0, ^";
    Beq   Branch "beq $0, $1, ^";
    Blt   Branch "blt $0, $1, ^";
    Bltu  Branch "bltu $0, $1, ^";
    Ret   Exit   "ret";
    Unimp Exit   "unimp";
}

pub const RETURN_ADDRESS: Register = Register::new(1);
pub const SP: Operand = Operand::Reg(Register::new(2));
/// Kept from the allocator, for offsets that do not fit an instruction.
pub const SCRATCH: Operand = Operand::Reg(Register::new(31));
pub const CALLER_SAVED: &[Register] =
    &Register::list([5, 6, 7, 10, 11, 12, 13, 14, 15, 16, 17, 28, 29, 30]);

/// The standard convention for integers.
pub const LP64: Abi<Register> = Abi {
    word_bytes: 8,
    stack_alignment: 16,
    integer_arguments: &Register::list([10, 11, 12, 13, 14, 15, 16, 17]),
    vector_arguments: &[],
    integer_results: &Register::list([10, 11]),
    vector_results: &[],
    returns_buffer_address: false,
    callee_saved: &Register::list([8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27]),
};

/// `number` as an immediate of 12 bits, if it fits.
pub fn short(number: i64) -> Option<i32> {
    (-2048..2048).contains(&number).then_some(number as i32)
}
