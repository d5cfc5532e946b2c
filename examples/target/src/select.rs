//! Legalisation and instruction selection. The bits above a narrow integer are undefined.

use std::sync::LazyLock;

use terrace::backends::machine::{self, *};
use terrace::backends::{deref_to_selection, selection_table};
use terrace::dialects::arith::{self, IntPredicate};
use terrace::dialects::cfg;
use terrace::dialects::llvm::abi::Extension::{self, Sign, Zero};
use terrace::dialects::machine::{Area, InstructionSet};
use terrace::prelude::*;

use crate::isa::Opcode::{self, *};
use crate::isa::{Inst, LP64, Operand, Register, SP, Word, short};

/// Spells out vectors, switches, minima and maxima.
#[pass("riscv-legalize", on = function)]
pub struct Legalize {}

impl Pass for Legalize {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        machine::legalize(ir, self)
    }
}

impl Legality for Legalize {
    fn needs_expansion(&self, ir: &Ir, op: Op) -> bool {
        ops![arith::MinSI, arith::MaxSI, arith::MinUI, arith::MaxUI].contains(&ir.kind(op))
    }
}

/// Replaces ops by RISC-V instructions on SSA values.
#[pass("riscv-select", on = function)]
pub struct SelectInstructions {}

impl Pass for SelectInstructions {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        machine::select(ir, Selector)
    }
}

struct Selector(Selection);

deref_to_selection!(Selector, 0);

const RULES: Table<Selector> = selection_table! { |s: Selector|
    arith::AddI | cfg::PtrAdd (x, immediate(k)) => s.with_immediate(Addi, x, k);
    arith::AddI | cfg::PtrAdd (x, y) => s.binary(Add, x, y);
    arith::SubI(x, y) => s.binary(Sub, x, y);
    arith::MulI(x, y) => s.binary(Mul, x, y);
    arith::AndI(x, y) => s.binary(And, x, y);
    arith::OrI(x, y) => s.binary(Or, x, y);
    arith::XOrI(x, y) => s.binary(Xor, x, y);
    arith::ShLI(x, y) => s.extending(Sll, Zero, x, y);
    arith::ShRUI(x, y) => s.extending(Srl, Zero, x, y);
    arith::ShRSI(x, y) => s.extending(Sra, Sign, x, y);
    arith::DivSI(x, y) => s.extending(Div, Sign, x, y);
    arith::DivUI(x, y) => s.extending(Divu, Zero, x, y);
    arith::RemSI(x, y) => s.extending(Rem, Sign, x, y);
    arith::RemUI(x, y) => s.extending(Remu, Zero, x, y);
    arith::MulSIExtended(x, y) => [s.binary(Mul, x, y), s.high_half(Mulh, Sign, x, y)];
    arith::MulUIExtended(x, y) => [s.binary(Mul, x, y), s.high_half(Mulhu, Zero, x, y)];
    arith::ExtSI | arith::IndexCast (x) => s.extend(x, Sign);
    arith::ExtUI | arith::IndexCastUI (x) => s.extend(x, Zero);
    arith::TruncI | cfg::PtrToInt | cfg::IntToPtr (x) => s.reg(x);
    arith::CmpI(x, y) as compare => s.compare(compare.predicate(&s.ir), x, y);
    arith::Select(condition, x, y) => s.choose(condition, x, y);

    cfg::Load(pointer) as load => {
        let from = s.address(pointer, load.offset(&s.ir));
        s.load(s.ir.ty(s.result()), from)
    };
    cfg::Store(value, pointer) as store => {
        let to = s.address(pointer, store.offset(&s.ir));
        s.store_value(value, to)
    };
    cfg::AddressOf() as address => s.def(La, [Operand::Symbol(address.symbol(&s.ir).root)]);
    cfg::Alloca(_) as alloca if s.local_buffer(s.result()).is_some() => {
        // The frame is aligned to 16 bytes, and has room to move the buffer up in.
        let alignment = alloca.alignment(&s.ir).max(16) as i32;
        let last_start = s.local_buffer(s.result())? + alignment - 16;
        let address = s.frame_address(Area::Locals, last_start);
        let mask = s.number((-alignment).into());
        s.apply(And, address, mask)
    };
    // The stack pointer never moves.
    cfg::StackSave() => s.number(0);
    cfg::StackRestore(_) => ();

    cfg::Br() => s.jump();
    cfg::CondBr(condition) => {
        let successors = s.successors();
        let branch = Bnez.with([s.extend(condition, Zero).into()]);
        s.push_branch(branch, successors)
    };
    cfg::CmpIBr(x, y) as branch => s.compare_and_branch(branch.predicate(&s.ir), x, y);
    cfg::Check(condition) => {
        let check = Check.with([s.extend(condition, Zero).into()]);
        s.push(check);
    };
    cfg::Unreachable() => s.push_branch(Unimp.with([]), Vec::new());
};

impl Select for Selector {
    type Inst = Inst;

    const NAME: &str = "RISC-V";
    const ORDER: Order = Order::UsersFirst;
    const ABI: &Abi<Register> = &LP64;

    fn rules() -> &'static Rules<Self> {
        static ALL: LazyLock<Rules<Selector>> = LazyLock::new(|| Rules::new(&[RULES]));
        &ALL
    }

    fn legality(&self) -> &impl Legality {
        &Legalize {}
    }

    fn register_type(ty: Type) -> Option<Type> {
        (scalar_bits(ty, 64).is_some() && !ty.is_float()).then(Word::ty)
    }

    fn reg(&mut self, value: Value) -> VReg {
        match self.constant(value) {
            Some(number) => self.number(number),
            None => self.assigned(value),
        }
    }
}

impl LowerCalls for Selector {
    fn abi_inst(&mut self, inst: AbiInst<Register>) -> Inst {
        let opcode = match inst.kind {
            AbiInstKind::Entry => Entry,
            AbiInstKind::Call(CallTarget::Indirect(_)) => Jalr,
            AbiInstKind::Call(_) => Call,
            AbiInstKind::Return => Ret,
        };
        opcode.with(inst.flat_operands())
    }

    fn extend(&mut self, value: Value, extension: Extension) -> VReg {
        match (self.bits(value), extension) {
            (64, _) => self.reg(value),
            (bits, Sign) => self.with_immediate(Sext, value, bits as i32),
            (bits, Zero) => self.with_immediate(Zext, value, bits as i32),
        }
    }

    fn load(&mut self, ty: Type, from: MemorySlot) -> VReg {
        self.def(sized(ty, [Lb, Lh, Lw, Ld]), base_and_offset(from))
    }

    fn store(&mut self, ty: Type, register: VReg, to: MemorySlot) {
        let [base, offset] = base_and_offset(to);
        self.push(sized(ty, [Sb, Sh, Sw, Sd]).with([register.into(), base, offset]));
    }

    fn frame_address(&mut self, area: Area, offset: i32) -> VReg {
        self.def(Addi, [SP, Operand::Frame(area, offset)])
    }
}

/// Picks among the opcodes for 1, 2, 4 and 8 bytes.
fn sized(ty: Type, opcodes: [Opcode; 4]) -> Opcode {
    let bits = scalar_bits(ty, 64).expect("the type has a register");
    opcodes[storage_bytes(bits).ilog2() as usize]
}

fn base_and_offset(memory: MemorySlot) -> [Operand; 2] {
    match memory {
        MemorySlot::Frame(area, offset) => [SP, Operand::Frame(area, offset)],
        MemorySlot::Pointer(base, offset) => [base.into(), Operand::Imm(offset)],
    }
}

impl Selector {
    fn immediate(&self, value: Value) -> Option<i32> {
        short(self.constant(value)?)
    }

    fn def<const N: usize>(&mut self, opcode: Opcode, sources: [Operand; N]) -> VReg {
        self.push(opcode.with([Operand::Def(None)].into_iter().chain(sources)))[0]
    }

    fn apply(&mut self, opcode: Opcode, x: VReg, y: VReg) -> VReg {
        self.def(opcode, [x.into(), y.into()])
    }

    fn number(&mut self, number: i64) -> VReg {
        let low = number as i32;
        let high = (number.wrapping_sub(low.into()) >> 32) as i32;
        self.def(Li, [Operand::Imm(high), Operand::Imm(low)])
    }

    fn with_immediate(&mut self, opcode: Opcode, x: Value, number: i32) -> VReg {
        let x = self.reg(x);
        self.def(opcode, [x.into(), Operand::Imm(number)])
    }

    fn binary(&mut self, opcode: Opcode, x: Value, y: Value) -> VReg {
        let [x, y] = [x, y].map(|value| self.reg(value));
        self.apply(opcode, x, y)
    }

    fn extending(&mut self, opcode: Opcode, extension: Extension, x: Value, y: Value) -> VReg {
        let [x, y] = [x, y].map(|value| self.extend(value, extension));
        self.apply(opcode, x, y)
    }

    /// With one factor moved to the top of its register, the high word is the high half.
    fn high_half(&mut self, opcode: Opcode, extension: Extension, x: Value, y: Value) -> VReg {
        let unused_bits = self.number(64 - i64::from(self.bits(x)));
        let [x, y] = [x, y].map(|value| self.extend(value, extension));
        let raised = self.apply(Sll, x, unused_bits);
        self.apply(opcode, raised, y)
    }

    fn address(&mut self, pointer: Value, offset: i64) -> MemorySlot {
        let base = self.reg(pointer);
        let Some(offset) = short(offset) else {
            let offset = self.number(offset);
            return MemorySlot::Pointer(self.apply(Add, base, offset), 0);
        };
        MemorySlot::Pointer(base, offset)
    }

    fn compare(&mut self, predicate: IntPredicate, x: Value, y: Value) -> VReg {
        match predicate {
            IntPredicate::Eq => self.extending(Seq, Sign, x, y),
            IntPredicate::Slt => self.extending(Slt, Sign, x, y),
            IntPredicate::Ult => self.extending(Sltu, Zero, x, y),
            IntPredicate::Sgt | IntPredicate::Ugt => self.compare(predicate.swapped(), y, x),
            _ => {
                // Adding one flips the lowest bit, and the others do not count.
                let opposite = self.compare(predicate.negated(), x, y);
                self.def(Addi, [opposite.into(), Operand::Imm(1)])
            }
        }
    }

    fn compare_and_branch(&mut self, mut predicate: IntPredicate, x: Value, y: Value) {
        use IntPredicate::*;
        let mut successors = self.successors();
        if matches!(predicate, Ne | Sle | Sge | Ule | Uge) {
            predicate = predicate.negated();
            successors.reverse();
        }
        let [x, y] = [x, y].map(|value| self.extend(value, extension_for(predicate)).into());
        let branch = match predicate {
            IntPredicate::Slt => Blt.with([x, y]),
            Sgt => Blt.with([y, x]),
            Ult => Bltu.with([x, y]),
            Ugt => Bltu.with([y, x]),
            _ => Beq.with([x, y]),
        };
        self.push_branch(branch, successors);
    }

    /// `y ^ ((x ^ y) & mask)`, where the mask is all ones or all zeros.
    fn choose(&mut self, condition: Value, x: Value, y: Value) -> VReg {
        let mask = self.extend(condition, Sign);
        let difference = self.binary(Xor, x, y);
        let change = self.apply(And, difference, mask);
        let y = self.reg(y);
        self.apply(Xor, y, change)
    }
}
