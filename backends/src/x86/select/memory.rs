//! Loads, stores, stack buffers and the addresses of symbols.

use terrace_dialects::x86::{Address, Area, Base, Opcode, Operand, Register, Size};
use terrace_dialects::{cfg, func};
use terrace_ir::prelude::*;

use super::{Arg, Rules, Selector, Virtual, read, read_in};
use crate::x86::abi::STACK_ALIGNMENT;
use crate::x86::form::Form;

pub(super) fn rules(rules: &mut Rules) {
    rules.gives::<cfg::Load>(|s, op| {
        let (load, form) = (cfg::Load::from_op_unchecked(op), s.result_form(op));
        let address = s.address(load.pointer(s.ir), load.offset(s.ir));
        s.load(form, Operand::Memory(address, form.memory_size()))
    });
    rules.does::<cfg::Store>(|s, op| {
        let store = cfg::Store::from_op_unchecked(op);
        let address = s.address(store.pointer(s.ir), store.offset(s.ir));
        s.store(store.value(s.ir), address);
    });
    rules.gives::<cfg::Alloca>(|s, op| s.alloca(cfg::Alloca::from_op_unchecked(op)));
    rules.gives::<cfg::StackSave>(|s, _| {
        let top = Address::new(Base::Frame(Area::Dynamic), 0);
        s.def(
            Opcode::Lea,
            Size::Qword,
            [Operand::Memory(top, Size::Qword)],
        )
    });
    rules.does::<cfg::StackRestore>(|s, op| {
        let mark = s.reg(cfg::StackRestore::from_op_unchecked(op).mark(s.ir));
        s.emit(Opcode::Shrink, [read_in(mark, Register::R11, Size::Qword)]);
    });
    rules.gives::<cfg::AddressOf>(|s, op| {
        s.address_of(cfg::AddressOf::from_op_unchecked(op).symbol(s.ir))
    });
    rules.gives::<func::Constant>(|s, op| {
        s.address_of(func::Constant::from_op_unchecked(op).value(s.ir))
    });
}

/// The instruction that moves `size` bytes between memory and a vector register.
fn vector_move(size: Size) -> Opcode {
    match size {
        Size::Dword => Opcode::Movss,
        Size::Qword => Opcode::Movsd,
        _ => Opcode::Movups,
    }
}

impl Selector<'_> {
    /// Reads `memory`, which has the size of `form`, into a register.
    pub(super) fn load(&mut self, form: Form, memory: Arg) -> Virtual {
        let opcode = match form.is_integer() {
            true if form.memory_size() < Size::Dword => Opcode::Movzx,
            true => Opcode::Mov,
            false => vector_move(form.memory_size()),
        };
        self.def(opcode, form.size(), [memory])
    }

    pub(super) fn store(&mut self, value: Value, address: Address<Virtual>) {
        let form = self.form(value);
        if let Some(number) = self
            .immediate(value)
            .filter(|&number| form.is_whole() || number >= 0)
        {
            self.emit(
                Opcode::Mov,
                [
                    Operand::Memory(address, form.memory_size()),
                    Operand::Immediate(number.into()),
                ],
            );
        } else {
            let register = if form.is_whole() {
                self.reg(value)
            } else {
                self.extended(value, false, form.size())
            };
            self.store_register(register, form, address);
        }
    }

    pub(super) fn store_register(
        &mut self,
        register: Virtual,
        form: Form,
        address: Address<Virtual>,
    ) {
        let size = form.memory_size();
        let (opcode, held) = if form.is_integer() {
            (Opcode::Mov, size)
        } else {
            (vector_move(size), form.size())
        };
        self.emit(
            opcode,
            [Operand::Memory(address, size), read(register, held)],
        );
    }

    fn address_of(&mut self, symbol: SymbolRef) -> Virtual {
        self.def(Opcode::Address, Size::Qword, [Operand::Symbol(symbol.root)])
    }

    fn alloca(&mut self, alloca: cfg::Alloca) -> Virtual {
        let (frame_alignment, result) = (i64::from(STACK_ALIGNMENT), alloca.result(self.ir));
        let alignment = alloca.alignment(self.ir).max(frame_alignment);
        let start = match self.survey.buffers[result] {
            Some(start) => Address::new(Base::Frame(Area::Locals), start),
            None => {
                let size = self.reg(alloca.size(self.ir));
                let bytes = self.round_up(size, alignment - 1, frame_alignment);
                self.emit(Opcode::Grow, [read_in(bytes, Register::R11, Size::Qword)]);
                Address::new(Base::Frame(Area::Dynamic), 0)
            }
        };
        let start = self.def(
            Opcode::Lea,
            Size::Qword,
            [Operand::Memory(start, Size::Qword)],
        );
        if alignment > frame_alignment {
            self.round_up(start, alignment - 1, alignment)
        } else {
            start
        }
    }

    /// `register + slack`, rounded down to a multiple of `step`.
    fn round_up(&mut self, register: Virtual, slack: i64, step: i64) -> Virtual {
        [(Opcode::Add, slack), (Opcode::And, -step)]
            .into_iter()
            .fold(register, |register, (opcode, number)| {
                let operand = match i32::try_from(number) {
                    Ok(_) => Operand::Immediate(number),
                    Err(_) => read(self.number(number, Size::Qword), Size::Qword),
                };
                self.def(opcode, Size::Qword, [read(register, Size::Qword), operand])
            })
    }
}
