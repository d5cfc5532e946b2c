//! An op's mnemonic and operands as the encoder takes them, and what earlier stages may ask of
//! those. The answers come from the encoder's own tables, so they hold for any opcode.

use terrace_dialects::x86::{
    Address, Base, Class, Inst, Opcode, Operand, Reg, Register, Shape, Size,
};
use terrace_ir::prelude::*;

use super::encoding::encode;
use crate::x86::allocate::is_tied;
use crate::x86::{Cpu, Feature};

pub(super) struct Form {
    pub mnemonic: String,
    pub operands: Vec<Operand>,
}

impl Form {
    /// Leaves out the source that the destination overwrites. Fails if the two differ.
    pub(super) fn new(opcode: Opcode, mut operands: Vec<Operand>, cpu: Cpu) -> Option<Self> {
        let register = |operand| match operand {
            Operand::Reg(reg, _) | Operand::Merged(reg, _) => reg.register(),
            _ => None,
        };
        let tied = is_tied(opcode, cpu).then_some(1);
        let merged = operands
            .iter()
            .position(|operand| matches!(operand, Operand::Merged(..)));
        if let Some(position) = tied.or(merged)
            && register(operands.remove(position)) != register(*operands.first()?)
        {
            return None;
        }
        let mut mnemonic = opcode.mnemonic().to_owned();
        let is_vector = matches!(opcode.shape(), Shape::Vector | Shape::VectorTied);
        if is_vector && cpu.has(Feature::Avx2) {
            mnemonic.insert(0, 'v');
        }
        Some(Self { mnemonic, operands })
    }

    /// Keeps only one lane of a constant that would fill a cache line with copies of it.
    pub(super) fn broadcast_constant(&mut self, cpu: Cpu) {
        for position in 0..self.operands.len() {
            let whole = self.operands[position];
            let Some(word) = repeated_word(whole) else {
                continue;
            };
            let words = Attr::dense_array(Type::i64(), vec![word]);
            let address = Address::new(Base::Constant(words), 0);
            let halves_agree = word.rotate_left(32) == word;
            for size in [Size::Qword, Size::Dword] {
                self.operands[position] = Operand::Broadcast(address, size);
                let repeats = size == Size::Qword || halves_agree;
                if repeats && encode(cpu, &self.mnemonic, &self.operands).is_some() {
                    return;
                }
            }
            self.operands[position] = whole;
        }
    }
}

/// The 64 bits of which `operand` is a 512-bit constant.
fn repeated_word(operand: Operand) -> Option<u64> {
    let Operand::Memory(address, Size::Zmmword) = operand else {
        return None;
    };
    let Base::Constant(words) = address.base else {
        return None;
    };
    let words = words.get::<Box<[i64]>>()?;
    let first = *words.first()?;
    let repeats = address.offset == 0 && words.iter().all(|&word| word == first);
    repeats.then_some(first as u64)
}

/// Whether `cpu` has `inst` with any of the 32 vector registers. It need not have registers yet.
pub(in crate::x86) fn has_evex_form(inst: &Inst, cpu: Cpu) -> bool {
    if !cpu.has(Feature::Avx512) {
        return false;
    }
    let mut operands = inst.operands.to_vec();
    for operand in &mut operands {
        if let Some(address) = operand.address_mut() {
            address.base = Base::None;
        }
        operand.visit_regs(|reg, size| {
            let number = match size.class() {
                Class::Xmm => Register::FIRST_EVEX_ONLY,
                _ => 1,
            };
            *reg = Reg::Machine(Register::new(size.class(), number));
        });
    }
    Form::new(inst.opcode, operands, cpu)
        .is_some_and(|form| encode(cpu, &form.mnemonic, &form.operands).is_some())
}

/// Whether `inst` is a real instruction on vector registers that can name only the first 16.
pub(in crate::x86) fn lacks_evex_form(inst: &Inst, cpu: Cpu) -> bool {
    let is_real = !matches!(inst.opcode.shape(), Shape::Pseudo | Shape::Terminator);
    let has_vectors = inst.regs().iter().any(|reg| reg.1.class() == Class::Xmm);
    is_real && has_vectors && !has_evex_form(inst, cpu)
}
