//! Loads, stores, stack buffers and the addresses of symbols.

use terrace_dialects::llvm::abi::Extension;
use terrace_dialects::machine::Area;
use terrace_dialects::x86::{Address, Opcode, Operand, Register, Size};
use terrace_dialects::{cfg, func};
use terrace_ir::prelude::*;

use super::address::in_frame;
use super::{Selector, read, read_in};
use crate::machine::{Select, Table, VReg};
use crate::selection_table;
use crate::x86::machine_type::MachineType;

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    cfg::Load(pointer) as load => {
        let address = s.address(pointer, load.offset(&s.ir));
        s.load_from(s.result_ty(), address)
    };
    cfg::Store(value, pointer) as store => {
        let address = s.address(pointer, store.offset(&s.ir));
        s.store_to(value, address)
    };
    cfg::Alloca(bytes) as alloca => s.alloca(bytes, alloca.alignment(&s.ir));
    cfg::StackSave() => s.lea(Size::Qword, in_frame(Area::Dynamic, 0));
    cfg::StackRestore(mark) => {
        let mark = read_in(s.reg(mark), Register::R11, Size::Qword);
        s.effect(Opcode::Shrink, [mark])
    };
    cfg::AddressOf() as address => s.address_of(address.symbol(&s.ir));
    func::Constant() as function => s.address_of(function.value(&s.ir));
};

/// The instruction that moves `size` bytes between memory and a vector register.
fn vector_move(size: Size) -> Opcode {
    match size {
        Size::Dword => Opcode::Movss,
        Size::Qword => Opcode::Movsd,
        _ => Opcode::Movups,
    }
}

impl Selector {
    pub(super) fn load_from(&mut self, ty: MachineType, address: Address) -> VReg {
        let size = ty.memory_size();
        let opcode = match size {
            _ if !ty.is_integer() => vector_move(size),
            Size::Byte | Size::Word => Opcode::Movzx,
            _ => Opcode::Mov,
        };
        self.def(opcode, ty.size(), [Operand::Memory(address, size)])
    }

    pub(super) fn store_to(&mut self, value: Value, address: Address) {
        let ty = self.ty(value);
        if let Some(number) = self.immediate(value)
            && (ty.fills_memory() || number >= 0)
        {
            let memory = Operand::Memory(address, ty.memory_size());
            return self.effect(Opcode::Mov, [memory, Operand::Immediate(number.into())]);
        }
        let register = if ty.fills_memory() {
            self.reg(value)
        } else {
            self.extended(value, Extension::Zero, ty.size())
        };
        self.store_register(register, ty, address);
    }

    pub(super) fn store_register(&mut self, register: VReg, ty: MachineType, address: Address) {
        let size = ty.memory_size();
        let memory = Operand::Memory(address, size);
        if ty.is_integer() {
            self.effect(Opcode::Mov, [memory, read(register, size)]);
        } else {
            self.effect(vector_move(size), [memory, read(register, ty.size())]);
        }
    }

    fn address_of(&mut self, symbol: SymbolRef) -> VReg {
        self.def(Opcode::Address, Size::Qword, [Operand::Symbol(symbol.root)])
    }

    fn alloca(&mut self, bytes: Value, alignment: i64) -> VReg {
        let stack_alignment = i64::from(Self::ABI.stack_alignment);
        let alignment = alignment.max(stack_alignment);
        let place = match self.local_buffer(self.result()) {
            Some(start) => in_frame(Area::Locals, start),
            None => {
                let bytes = self.reg(bytes);
                let padded = self.add_and_round_down(bytes, alignment - 1, stack_alignment);
                self.effect(Opcode::Grow, [read_in(padded, Register::R11, Size::Qword)]);
                in_frame(Area::Dynamic, 0)
            }
        };
        let start = self.lea(Size::Qword, place);
        if alignment == stack_alignment {
            return start;
        }
        self.add_and_round_down(start, alignment - 1, alignment)
    }

    /// `register + slack`, rounded down to a multiple of `step`.
    fn add_and_round_down(&mut self, register: VReg, slack: i64, step: i64) -> VReg {
        let sum = self.with_number(Opcode::Add, register, slack);
        self.with_number(Opcode::And, sum, -step)
    }

    fn with_number(&mut self, opcode: Opcode, register: VReg, number: i64) -> VReg {
        if i32::try_from(number).is_ok() {
            return self.with_immediate(opcode, Size::Qword, register, number);
        }
        let number = self.number(number, Size::Qword);
        self.combine(opcode, Size::Qword, register, number)
    }
}
