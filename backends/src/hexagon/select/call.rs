//! The instructions out of which the machine layer builds calls, and system calls.
//!
//! A pair is passed as two words, because the allocator keeps the registers of arguments for words.

use terrace_dialects::hexagon::{Class, Inst, Opcode, Operand, Register};
use terrace_dialects::llvm::abi::Extension;
use terrace_dialects::machine::Area;
use terrace_dialects::{cfg, func};
use terrace_ir::prelude::*;

use super::Selector;
use super::memory::{Address, frame_base};
use crate::hexagon::POINTER_BITS;
use crate::hexagon::abi::{ABI, SYSTEM_CALL_NUMBER};
use crate::hexagon::runtime::{EXIT_CALL, MESSAGE_ATTR, SYSTEM_CALL, WRITE_CALL, failure_text};
use crate::machine::{
    AbiInst, AbiInstKind, CallTarget, Defs, LowerCalls, MemorySlot, Select, Table, VReg,
    scalar_bits,
};
use crate::selection_table;

const STANDARD_ERROR: i64 = 2;

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    cfg::Call(..) as call if call.callee(&s.ir).root.as_str() == SYSTEM_CALL => s.call_system();
    func::Call(..) as call if call.callee(&s.ir).root.as_str() == SYSTEM_CALL => s.call_system();
    cfg::Unreachable() => s.fail();
};

fn bits_of(ty: Type) -> u32 {
    scalar_bits(ty, POINTER_BITS).expect("the types have been checked")
}

impl LowerCalls for Selector {
    fn abi_inst(&mut self, inst: AbiInst<Register>) -> Inst {
        let opcode = match inst.kind {
            AbiInstKind::Entry => Opcode::Entry,
            AbiInstKind::Call(CallTarget::Indirect(_)) => Opcode::CallR,
            AbiInstKind::Call(_) => Opcode::Call,
            AbiInstKind::Return => Opcode::Return,
        };
        Inst::new(opcode, inst.flat_operands())
    }

    fn extend(&mut self, value: Value, extension: Extension) -> VReg {
        self.extended(value, extension)
    }

    fn load(&mut self, ty: Type, from: MemorySlot) -> VReg {
        self.load_from(bits_of(ty), Extension::Zero, Address::of(from))
    }

    fn store(&mut self, ty: Type, register: VReg, to: MemorySlot) {
        self.store_to(bits_of(ty), register, Address::of(to));
    }

    fn frame_address(&mut self, area: Area, offset: i32) -> VReg {
        // The stack pointer moves, so an earlier result is not reused.
        let operands = [
            Operand::Def(None),
            frame_base(area),
            Operand::Frame(area, offset),
        ];
        self.emit(Opcode::AddI, operands)[0]
    }

    fn split_words(&mut self, pair: VReg) -> Defs {
        [Opcode::Low, Opcode::High]
            .map(|half| self.apply(half, [pair]))
            .into()
    }

    fn join_words(&mut self, words: &[VReg]) -> VReg {
        self.apply(Opcode::Combine, [words[1], words[0]])
    }
}

impl Selector {
    /// The present op, a call whose first argument is the number of a system call.
    fn call_system(&mut self) -> Result {
        let op = self.op();
        let args = self.ir.operands(op).to_vec();
        let is_word = |&arg: &Value| scalar_bits(self.ir.ty(arg), POINTER_BITS) == Some(32);
        if args.len() != 4 || !args.iter().all(is_word) || !self.ir.results(op).is_empty() {
            return Err(self
                .ir
                .error(op, "needs four words and no results to be a system call"));
        }
        let words: Vec<VReg> = args.into_iter().map(|arg| self.reg(arg)).collect();
        self.trap(words[0], &words[1..]);
        Ok(())
    }

    fn trap(&mut self, number: VReg, args: &[VReg]) {
        let mut uses = Vec::new();
        for (arg, &register) in args.iter().zip(ABI.integer_arguments) {
            uses.push(Operand::Use(arg.value(), Some(register)));
        }
        uses.push(Operand::Use(number.value(), Some(SYSTEM_CALL_NUMBER)));
        self.emit(Opcode::Trap, uses);
    }

    /// Writes a message to standard error, and ends the process with status 1.
    fn fail(&mut self) {
        let message = self.ir.attr(self.op(), MESSAGE_ATTR).and_then(Attr::get);
        let message = message.map_or(cfg::Unreachable::FAILURE, Name::as_str);
        let text = failure_text(self.location, message);
        let address = self.compute(Opcode::Set, [Operand::Text(Name::new(&text))]);
        let write = self.number_here(WRITE_CALL, Class::Word);
        let file = self.number_here(STANDARD_ERROR, Class::Word);
        let length = self.number_here(text.len() as i64, Class::Word);
        self.trap(write, &[file, address, length]);
        let exit = self.number_here(EXIT_CALL, Class::Word);
        let status = self.number_here(1, Class::Word);
        self.trap(exit, &[status]);
        self.emit(Opcode::Stop, []);
    }
}
