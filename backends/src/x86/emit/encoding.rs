//! Finds the encoding of a mnemonic for its operands, in iced's tables.

use std::sync::LazyLock;

use iced_x86::{
    Code, EncodingKind, Instruction, OpCodeOperandKind as Slot, OpKind, Register as Named,
};
use rustc_hash::FxHashMap;
use terrace_dialects::machine::MachineRegister;
use terrace_dialects::x86::{Address, Base, OffLanes, Operand, Reg, Register, Size};

use crate::x86::cpu::needs_avx512;
use crate::x86::{Cpu, Feature};

/// The instructions that EVEX has under another name. Of two, the second is for 64-bit broadcasts.
#[rustfmt::skip]
const EVEX_NAMES: &[(&str, &[&str])] = &[
    ("vpand", &["vpandd", "vpandq"]),
    ("vpandn", &["vpandnd", "vpandnq"]),
    ("vpor", &["vpord", "vporq"]),
    ("vpxor", &["vpxord", "vpxorq"]),
    ("vroundss", &["vrndscaless"]),
    ("vroundsd", &["vrndscalesd"]),
    ("vroundps", &["vrndscaleps"]),
    ("vroundpd", &["vrndscalepd"]),
    ("vextracti128", &["vextracti32x4"]),
    ("vinserti128", &["vinserti32x4"]),
    ("vbroadcasti128", &["vbroadcasti32x4"]),
];

/// The encodings of each mnemonic: the shortest immediates first, and VEX before EVEX.
static CODES: LazyLock<FxHashMap<String, Vec<Code>>> = LazyLock::new(|| {
    let mut by_mnemonic = FxHashMap::<_, Vec<Code>>::default();
    for code in Code::values() {
        let info = code.op_code();
        if info.is_instruction()
            && info.mode64()
            && matches!(
                info.encoding(),
                EncodingKind::Legacy | EncodingKind::VEX | EncodingKind::EVEX
            )
        {
            by_mnemonic.entry(code.mnemonic()).or_default().push(code);
        }
    }
    let immediate_bytes = |code: &Code| {
        let slots = code.op_code().op_kinds().iter();
        slots.filter_map(|&slot| Some(immediate(slot)?.bytes)).max()
    };
    for codes in by_mnemonic.values_mut() {
        codes.sort_by_key(|code| (immediate_bytes(code), is_evex(*code)));
    }
    let mut by_name: FxHashMap<String, Vec<Code>> = by_mnemonic
        .into_iter()
        .map(|(mnemonic, codes)| (format!("{mnemonic:?}").to_lowercase(), codes))
        .collect();
    for &(name, evex_names) in EVEX_NAMES {
        for &evex_name in evex_names {
            let codes = by_name[evex_name].clone();
            by_name.entry(name.to_owned()).or_default().extend(codes);
        }
    }
    by_name
});

fn is_evex(code: Code) -> bool {
    code.op_code().encoding() == EncodingKind::EVEX
}

/// Whether `code` is of AVX-VNNI, whose instructions were in AVX-512 first. Assemblers pick EVEX
/// for those unless they are told otherwise.
pub(super) fn is_avx_vnni(code: Code) -> bool {
    use iced_x86::Mnemonic::{Vpdpbusd, Vpdpbusds, Vpdpwssd, Vpdpwssds};
    !is_evex(code) && matches!(code.mnemonic(), Vpdpbusd | Vpdpbusds | Vpdpwssd | Vpdpwssds)
}

/// The instruction, if `cpu` has it. Its operands are machine registers, memory and immediates, and
/// last any mask.
pub(super) fn encode(cpu: Cpu, mnemonic: &str, operands: &[Operand]) -> Option<Instruction> {
    let is_available = |&&code: &&Code| {
        if cpu.has(Feature::Avx512) {
            !is_avx_vnni(code)
        } else {
            !is_evex(code)
        }
    };
    let mut codes = CODES.get(mnemonic)?.iter().filter(is_available);
    codes.find_map(|&code| encode_as(code, operands))
}

fn encode_as(code: Code, mut operands: &[Operand]) -> Option<Instruction> {
    let mut instruction = Instruction::default();
    instruction.set_code(code);
    if let [ref others @ .., Operand::Mask(mask, off)] = *operands {
        set_mask(&mut instruction, mask, off)?;
        operands = others;
    }
    let slots = code.op_code().op_kinds();
    if slots.len() != operands.len() {
        return None;
    }
    for (position, (&slot, &operand)) in slots.iter().zip(operands).enumerate() {
        fill(&mut instruction, position as u32, slot, operand)?;
    }
    Some(instruction)
}

fn set_mask(instruction: &mut Instruction, mask: Reg, off: OffLanes) -> Option<()> {
    let info = instruction.code().op_code();
    let is_zeroing = off == OffLanes::Zeroed;
    if !info.can_use_op_mask_register() || is_zeroing && !info.can_use_zeroing_masking() {
        return None;
    }
    instruction.set_op_mask(machine_name(mask, Size::Kmask).filter(|&mask| mask != Named::K0)?);
    instruction.set_zeroing_masking(is_zeroing);
    Some(())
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
            if size != Size::Kmask && needs_avx512(register) && !is_evex(instruction.code()) {
                return None;
            }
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
            set_address(instruction, address, Size::Qword)?;
        }
        Operand::Broadcast(address, size) if takes_memory(slot) => {
            let info = instruction.code().op_code();
            let bytes = info.broadcast_memory_size().element_size() as u32;
            if !info.can_broadcast() || bytes != size.bytes() {
                return None;
            }
            instruction.set_op_kind(position, OpKind::Memory);
            instruction.set_is_broadcast(true);
            set_address(instruction, address, Size::Qword)?;
        }
        Operand::Lanes(address, size) if vector_index_size(slot) == Some(size) => {
            instruction.set_op_kind(position, OpKind::Memory);
            set_address(instruction, address, size)?;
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

fn machine_name(reg: Reg, size: Size) -> Option<Named> {
    match reg {
        Reg::Machine(register) => Some(named(register, size)),
        _ => None,
    }
}

fn set_address(instruction: &mut Instruction, address: Address, index_size: Size) -> Option<()> {
    let (base, displacement_size) = match address.base {
        // A size of 1 lets the encoder take the shortest displacement that fits.
        Base::Reg(reg) => (
            machine_name(reg, Size::Qword)?,
            u32::from(address.offset != 0),
        ),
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
        let index = machine_name(index, index_size).filter(|&index| index != Named::RSP)?;
        instruction.set_memory_index(index);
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
        Size::Ymmword => Named::YMM0 + number,
        Size::Zmmword => Named::ZMM0 + number,
        _ => Named::K0 + number,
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
        zmm_or_mem | zmm_reg | zmm_rm | zmm_vvvv => Size::Zmmword,
        k_or_mem | k_reg | k_rm | k_vvvv => Size::Kmask,
        _ => return Option::None,
    })
}

/// The size of the index register, if the slot takes an address for each lane.
fn vector_index_size(slot: Slot) -> Option<Size> {
    use Slot::*;
    Some(match slot {
        mem_vsib32x | mem_vsib64x => Size::Xmmword,
        mem_vsib32y | mem_vsib64y => Size::Ymmword,
        mem_vsib32z | mem_vsib64z => Size::Zmmword,
        _ => return Option::None,
    })
}

fn takes_memory(slot: Slot) -> bool {
    use Slot::*;
    matches!(
        slot,
        mem | r8_or_mem | r16_or_mem | r32_or_mem | r64_or_mem | k_or_mem
    ) || matches!(slot, xmm_or_mem | ymm_or_mem | zmm_or_mem)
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
