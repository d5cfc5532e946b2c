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
        let slots = code.op_code().op_kinds().iter();
        slots.filter_map(|&slot| Some(immediate(slot)?.bytes)).max()
    };
    for codes in by_mnemonic.values_mut() {
        codes.sort_by_key(immediate_bytes);
    }
    by_mnemonic
        .into_iter()
        .map(|(mnemonic, codes)| (format!("{mnemonic:?}").to_lowercase(), codes))
        .collect()
});

/// The instruction, if the processor has it. Its operands are machine registers, memory and
/// immediates.
pub(super) fn encode(mnemonic: &str, operands: &[Operand]) -> Option<Instruction> {
    CODES
        .get(mnemonic)?
        .iter()
        .find_map(|&code| encode_as(code, operands))
}

fn encode_as(code: Code, operands: &[Operand]) -> Option<Instruction> {
    let slots = code.op_code().op_kinds();
    if slots.len() != operands.len() {
        return None;
    }
    let mut instruction = Instruction::default();
    instruction.set_code(code);
    for (position, (&slot, &operand)) in slots.iter().zip(operands).enumerate() {
        fill(&mut instruction, position as u32, slot, operand)?;
    }
    Some(instruction)
}

/// The short form of the branch `mnemonic`.
pub(super) fn short_branch(mnemonic: &str) -> Code {
    let is_short = |code: &&Code| code.op_code().op_kinds() == [Slot::br64_1];
    *CODES[mnemonic]
        .iter()
        .find(is_short)
        .expect("every branch has a short form")
}

/// Puts `operand` in its slot, if it fits there.
fn fill(instruction: &mut Instruction, position: u32, slot: Slot, operand: Operand) -> Option<()> {
    match operand {
        Operand::Reg(Reg::Machine(register), size) => {
            let size = match slot {
                Slot::cl if register == Register::RCX => Size::Byte,
                _ if register_size(slot) == Some(size) => size,
                _ => return None,
            };
            instruction.set_op_kind(position, OpKind::Register);
            instruction.set_op_register(position, named(register, size));
        }
        Operand::Memory(address, size) if takes_memory(slot) => {
            // `lea` has no size.
            let bytes = instruction.code().op_code().memory_size().size() as u32;
            if bytes != size.bytes() && bytes != 0 {
                return None;
            }
            instruction.set_op_kind(position, OpKind::Memory);
            set_address(instruction, address)?;
        }
        Operand::Immediate(value) => {
            let field = immediate(slot).filter(|field| field.holds(value))?;
            instruction.set_op_kind(position, field.kind);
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

/// The size of the registers that a slot takes.
fn register_size(slot: Slot) -> Option<Size> {
    use Slot::*;
    Some(match slot {
        r8_or_mem | r8_reg | r8_opcode => Size::Byte,
        r16_or_mem | r16_reg | r16_rm | r16_opcode => Size::Word,
        r32_or_mem | r32_reg | r32_rm | r32_opcode | r32_vvvv => Size::Dword,
        r64_or_mem | r64_reg | r64_rm | r64_opcode | r64_vvvv => Size::Qword,
        xmm_or_mem | xmm_reg | xmm_rm | xmm_vvvv | xmm_is4 => Size::Xmmword,
        ymm_or_mem | ymm_reg | ymm_rm | ymm_vvvv | ymm_is4 => Size::Ymmword,
        _ => return Option::None,
    })
}

fn takes_memory(slot: Slot) -> bool {
    use Slot::*;
    matches!(
        slot,
        mem | r8_or_mem | r16_or_mem | r32_or_mem | r64_or_mem | xmm_or_mem | ymm_or_mem
    )
}

/// The room that an instruction has for an immediate.
struct ImmediateField {
    kind: OpKind,
    bytes: u32,
    /// Whether the processor extends its sign. If not, it holds unsigned numbers too.
    is_sign_extended: bool,
}

impl ImmediateField {
    fn holds(&self, value: i64) -> bool {
        let half = 1_i128 << (8 * self.bytes - 1);
        let limit = if self.is_sign_extended {
            half
        } else {
            2 * half
        };
        (-half..limit).contains(&value.into())
    }
}

fn immediate(slot: Slot) -> Option<ImmediateField> {
    use Slot::*;
    let (kind, bytes) = match slot {
        imm8 => (OpKind::Immediate8, 1),
        imm8sex16 => (OpKind::Immediate8to16, 1),
        imm8sex32 => (OpKind::Immediate8to32, 1),
        imm8sex64 => (OpKind::Immediate8to64, 1),
        imm16 => (OpKind::Immediate16, 2),
        imm32 => (OpKind::Immediate32, 4),
        imm32sex64 => (OpKind::Immediate32to64, 4),
        imm64 => (OpKind::Immediate64, 8),
        _ => return Option::None,
    };
    let is_sign_extended = !matches!(slot, imm8 | imm16 | imm32 | imm64);
    Some(ImmediateField {
        kind,
        bytes,
        is_sign_extended,
    })
}
