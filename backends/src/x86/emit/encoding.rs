//! Finds the encoding of a mnemonic for its operands, in iced's tables.

use std::sync::LazyLock;

use iced_x86::{
    Code, EncodingKind, Instruction, OpCodeOperandKind as Slot, OpKind, Register as Named,
};
use rustc_hash::FxHashMap;
use terrace_dialects::machine::MachineRegister;
use terrace_dialects::x86::{Address, Base, Operand, Reg, Register, Size};

/// The encodings of each mnemonic, those with the shortest immediates first.
static CODES: LazyLock<FxHashMap<String, Vec<Code>>> = LazyLock::new(|| {
    let mut by_mnemonic = FxHashMap::<_, Vec<Code>>::default();
    for code in Code::values() {
        let info = code.op_code();
        if info.is_instruction()
            && info.mode64()
            && matches!(info.encoding(), EncodingKind::Legacy | EncodingKind::VEX)
        {
            by_mnemonic.entry(code.mnemonic()).or_default().push(code);
        }
    }
    let immediate_bytes = |code: &Code| {
        code.op_code()
            .op_kinds()
            .iter()
            .filter_map(|&slot| immediate(slot))
            .map(|found| found.1)
            .max()
    };
    by_mnemonic
        .values_mut()
        .for_each(|codes| codes.sort_by_key(immediate_bytes));
    by_mnemonic
        .into_iter()
        .map(|(mnemonic, codes)| (format!("{mnemonic:?}").to_lowercase(), codes))
        .collect()
});

/// The instruction, if the processor has it. Its operands are machine registers, memory and immediates.
pub(super) fn encode(mnemonic: &str, operands: &[Operand]) -> Option<Instruction> {
    let candidates = CODES
        .get(mnemonic)?
        .iter()
        .filter(|code| code.op_code().op_kinds().len() == operands.len());
    candidates.into_iter().find_map(|&code| {
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        let mut slots = code.op_code().op_kinds().iter().zip(operands).zip(0..);
        slots.try_for_each(|((&slot, &operand), position)| {
            fill(&mut instruction, position, slot, operand)
        })?;
        Some(instruction)
    })
}

/// The short form of the branch `mnemonic`.
pub(super) fn short_branch(mnemonic: &str) -> Code {
    let is_short = |code: &&Code| code.op_code().op_kinds() == [Slot::br64_1];
    *CODES[mnemonic]
        .iter()
        .find(is_short)
        .expect("every branch has a short form")
}

fn fill(instruction: &mut Instruction, position: u32, slot: Slot, operand: Operand) -> Option<()> {
    match operand {
        Operand::Reg(Reg::Machine(register), size) => {
            let fits = register_slot(slot).is_some_and(|(held, _)| held == size)
                || slot == Slot::cl && register == Register::RCX;
            fits.then(|| instruction.set_op_kind(position, OpKind::Register))?;
            instruction.set_op_register(
                position,
                named(register, if slot == Slot::cl { Size::Byte } else { size }),
            );
        }
        Operand::Memory(address, size) => {
            let takes_memory =
                slot == Slot::mem || register_slot(slot).is_some_and(|(_, or_memory)| or_memory);
            // `lea` has no size.
            let bytes = instruction.code().op_code().memory_size().size() as u32;
            (takes_memory && (bytes == size.bytes() || bytes == 0))
                .then(|| instruction.set_op_kind(position, OpKind::Memory))?;
            set_address(instruction, address)?;
        }
        Operand::Immediate(value) => {
            let (kind, bytes, is_extended) = immediate(slot)?;
            let (least, limit) = (
                -1_i128 << (8 * bytes - 1),
                1_i128 << (8 * bytes - u32::from(is_extended)),
            );
            (least..limit)
                .contains(&value.into())
                .then(|| instruction.set_op_kind(position, kind))?;
            instruction.set_immediate_i64(position, value);
        }
        _ => return None,
    }
    Some(())
}

fn set_address(instruction: &mut Instruction, address: Address) -> Option<()> {
    let part = |reg| {
        if let Reg::Machine(register) = reg {
            Some(named(register, Size::Qword))
        } else {
            None
        }
    };
    let (base, displacement_size) = match address.base {
        // A size of 1 lets the encoder take the shortest displacement that fits.
        Base::Reg(reg) => (part(reg)?, u32::from(address.offset != 0)),
        Base::None => (Named::None, 8),
        Base::Constant(_) => (Named::RIP, 8),
        _ => return None,
    };
    instruction.set_memory_base(base);
    instruction.set_memory_displ_size(displacement_size);
    instruction.set_memory_displacement64(if base == Named::RIP {
        0
    } else {
        i64::from(address.offset) as u64
    });
    if let Some((index, scale)) = address.index {
        instruction.set_memory_index(part(index).filter(|&index| index != Named::RSP)?);
        instruction.set_memory_index_scale(scale.into());
    }
    Some(())
}

pub(super) fn named(register: Register, size: Size) -> Named {
    let number = u32::from(register.number());
    match size {
        // `ah` to `bh` lie between `bl` and `spl`.
        Size::Byte => Named::AL + if number < 4 { number } else { number + 4 },
        Size::Word => Named::AX + number,
        Size::Dword => Named::EAX + number,
        Size::Qword => Named::RAX + number,
        Size::Xmmword => Named::XMM0 + number,
        _ => Named::YMM0 + number,
    }
}

/// The size of the registers that a slot takes, and whether it takes memory too.
fn register_slot(slot: Slot) -> Option<(Size, bool)> {
    Some(match slot {
        Slot::r8_or_mem => (Size::Byte, true),
        Slot::r16_or_mem => (Size::Word, true),
        Slot::r32_or_mem => (Size::Dword, true),
        Slot::r64_or_mem => (Size::Qword, true),
        Slot::xmm_or_mem => (Size::Xmmword, true),
        Slot::ymm_or_mem => (Size::Ymmword, true),
        Slot::r8_reg | Slot::r8_opcode => (Size::Byte, false),
        Slot::r16_reg | Slot::r16_rm | Slot::r16_opcode => (Size::Word, false),
        Slot::r32_reg | Slot::r32_rm | Slot::r32_opcode | Slot::r32_vvvv => (Size::Dword, false),
        Slot::r64_reg | Slot::r64_rm | Slot::r64_opcode | Slot::r64_vvvv => (Size::Qword, false),
        Slot::xmm_reg | Slot::xmm_rm | Slot::xmm_vvvv | Slot::xmm_is4 => (Size::Xmmword, false),
        Slot::ymm_reg | Slot::ymm_rm | Slot::ymm_vvvv | Slot::ymm_is4 => (Size::Ymmword, false),
        _ => return None,
    })
}

/// The kind of immediate that a slot takes, its bytes, and whether the processor extends its sign.
fn immediate(slot: Slot) -> Option<(OpKind, u32, bool)> {
    Some(match slot {
        Slot::imm8 => (OpKind::Immediate8, 1, false),
        Slot::imm8sex16 => (OpKind::Immediate8to16, 1, true),
        Slot::imm8sex32 => (OpKind::Immediate8to32, 1, true),
        Slot::imm8sex64 => (OpKind::Immediate8to64, 1, true),
        Slot::imm16 => (OpKind::Immediate16, 2, false),
        Slot::imm32 => (OpKind::Immediate32, 4, false),
        Slot::imm32sex64 => (OpKind::Immediate32to64, 4, true),
        Slot::imm64 => (OpKind::Immediate64, 8, false),
        _ => return None,
    })
}
