//! The instructions out of which the machine layer builds calls.

use terrace_dialects::llvm::abi::{Extension, is_variadic};
use terrace_dialects::machine::Area;
use terrace_dialects::x86::{Address, Class, Inst, Opcode, Operand, Register, Size};
use terrace_ir::prelude::*;

use super::address::{in_frame, past};
use super::{Selector, read, read_in, write_in};
use crate::machine::{
    AbiInst, AbiInstKind, CallTarget, LowerCalls, MemorySlot, ResultRegister, Select, VReg,
};
use crate::x86::machine_type::MachineType;

fn machine_type(ty: Type) -> MachineType {
    MachineType::of(ty).expect("the types have been checked")
}

fn address_of(memory: MemorySlot) -> Address {
    match memory {
        MemorySlot::Frame(area, offset) => in_frame(area, offset),
        MemorySlot::Pointer(base, offset) => past(base, offset),
    }
}

impl LowerCalls for Selector {
    fn abi_inst(&mut self, inst: AbiInst<Register>) -> Inst {
        let mut operands = Vec::new();
        for used in &inst.uses {
            operands.push(read_in(
                used.value,
                used.register,
                machine_type(used.ty).size(),
            ));
        }
        let opcode = match inst.kind {
            AbiInstKind::Entry => Opcode::Entry,
            AbiInstKind::Return => Opcode::Ret,
            AbiInstKind::Call(target) => {
                operands.extend(self.vector_count(&inst, target));
                operands.push(match target {
                    CallTarget::Symbol(name) => Operand::Symbol(name),
                    CallTarget::Library(name) => Operand::Library(name),
                    CallTarget::Indirect(pointer) => read(pointer, Size::Qword),
                });
                Opcode::Call
            }
        };
        for defined in &inst.defs {
            operands.push(write_in(defined.register, machine_type(defined.ty).size()));
        }
        Inst::new(opcode, operands)
    }

    fn extend(&mut self, value: Value, extension: Extension) -> VReg {
        self.extended(value, extension, self.ty(value).size())
    }

    fn load(&mut self, ty: Type, from: MemorySlot) -> VReg {
        self.load_from(machine_type(ty), address_of(from))
    }

    fn store(&mut self, ty: Type, register: VReg, to: MemorySlot) {
        self.store_register(register, machine_type(ty), address_of(to));
    }

    fn store_value(&mut self, value: Value, to: MemorySlot) {
        self.store_to(value, address_of(to));
    }

    fn frame_address(&mut self, area: Area, offset: i32) -> VReg {
        self.lea(Size::Qword, in_frame(area, offset))
    }

    fn pack(&mut self, shared: &ResultRegister<Register>, results: &[Value]) -> VReg {
        let mut word = self.in_low_bits(results[shared.fields[0].position]);
        for field in &shared.fields[1..] {
            let bits = self.in_low_bits(results[field.position]);
            let shifted = self.with_immediate(Opcode::Shl, Size::Qword, bits, field.offset * 8);
            word = self.combine(Opcode::Or, Size::Qword, word, shifted);
        }
        match shared.registers[0].class() {
            Class::Gpr => word,
            _ => self.move_to_vector(word, Size::Qword),
        }
    }

    fn unpack(&mut self, shared: &ResultRegister<Register>, packed: VReg) -> Vec<VReg> {
        let word = match shared.registers[0].class() {
            Class::Gpr => packed,
            _ => self.move_to_general(packed, Size::Qword),
        };
        let mut registers = Vec::new();
        for field in &shared.fields {
            let mut bits = word;
            if field.offset > 0 {
                bits = self.with_immediate(Opcode::Shr, Size::Qword, word, field.offset * 8);
            }
            if !machine_type(field.ty).is_integer() {
                bits = self.move_to_vector(bits, Size::Dword);
            }
            registers.push(bits);
        }
        registers
    }
}

impl Selector {
    /// The operand that tells a variadic callee, in `al`, how many vector registers to save.
    fn vector_count(&mut self, call: &AbiInst<Register>, target: CallTarget) -> Option<Operand> {
        let count = call
            .uses
            .iter()
            .filter(|used| used.register.class() == Class::Xmm)
            .count();
        // The type of a pointer does not say whether its function is variadic.
        let may_be_variadic = count > 0 && matches!(target, CallTarget::Indirect(_));
        if !may_be_variadic && !is_variadic(&self.ir, self.op()) {
            return None;
        }
        let register = self.number(count as i64, Size::Dword);
        Some(read_in(register, Register::RAX, Size::Dword))
    }

    /// The bits of a value in a general-purpose register, with zeros above them.
    fn in_low_bits(&mut self, value: Value) -> VReg {
        let ty = self.ty(value);
        if ty.is_integer() {
            return self.extended(value, Extension::Zero, Size::Qword);
        }
        let register = self.reg(value);
        self.move_to_general(register, ty.memory_size())
    }
}
