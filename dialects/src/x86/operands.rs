//! Registers, addresses and the other things that an instruction works on.

use terrace_ir::prelude::*;

use super::{Gpr, Kmask, Xmm};
use crate::machine::{self, Area, MachineRegister};

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Class {
    /// `rax` to `r15`.
    Gpr,
    /// `xmm0` to `xmm31`, and the `ymm` and `zmm` registers that extend them.
    Xmm,
    /// `k0` to `k7`.
    Kmask,
}

impl Class {
    /// The type of the values that live in it.
    pub fn ty(self) -> Type {
        static TYPES: std::sync::LazyLock<[Type; 3]> =
            std::sync::LazyLock::new(|| [Gpr.into(), Xmm.into(), Kmask.into()]);
        TYPES[self as usize]
    }

    /// Its registers on a processor with AVX-512.
    pub fn registers(self) -> impl Iterator<Item = Register> {
        self.indices().map(Register)
    }

    /// The [indices](Register::index) of its registers.
    const fn indices(self) -> std::ops::Range<u8> {
        match self {
            Self::Gpr => 0..16,
            Self::Xmm => 16..48,
            Self::Kmask => 48..Register::COUNT,
        }
    }
}

/// How much of a register or of memory an instruction touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Keyword)]
#[non_exhaustive]
pub enum Size {
    /// 8 bits.
    Byte,
    /// 16 bits.
    Word,
    /// 32 bits.
    Dword,
    /// 64 bits.
    Qword,
    /// 128 bits.
    Xmmword,
    /// 256 bits.
    Ymmword,
    /// 512 bits.
    Zmmword,
    /// The 64 bits of a mask register. It is last so that the others stay in order.
    Kmask,
}

impl Size {
    /// The least size that holds `bits`, or else the greatest.
    pub fn holding(bits: u32) -> Self {
        Self::ALL
            .iter()
            .map(|&(_, size)| size)
            .find(|size| size.bytes() * 8 >= bits)
            .unwrap_or(Self::Zmmword)
    }

    /// The number of bytes.
    pub fn bytes(self) -> u32 {
        match self {
            Self::Kmask => 8,
            _ => 1 << self as u32,
        }
    }

    /// The file that has registers of this size.
    pub fn class(self) -> Class {
        match self {
            Self::Byte | Self::Word | Self::Dword | Self::Qword => Class::Gpr,
            Self::Xmmword | Self::Ymmword | Self::Zmmword => Class::Xmm,
            Self::Kmask => Class::Kmask,
        }
    }
}

/// A machine register, whatever part of it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Register(pub(super) u8);

macro_rules! registers {
    ($($name:ident = $number:literal),*) => {$(
        #[doc = concat!("`", stringify!($name), "`.")]
        pub const $name: Self = Self($number);
    )*};
}

impl Register {
    registers! { RAX = 0, RCX = 1, RDX = 2, RBX = 3, RSP = 4, RBP = 5, RSI = 6, RDI = 7 }
    registers! { R8 = 8, R9 = 9, R10 = 10, R11 = 11, R12 = 12, R13 = 13, R14 = 14, R15 = 15 }

    /// The number of registers in all classes.
    pub const COUNT: u8 = 56;
    /// Only EVEX encodes the vector registers from this number on.
    pub const FIRST_EVEX_ONLY: u8 = 16;

    /// The register of `class` that instructions encode as `number`.
    pub const fn new(class: Class, number: u8) -> Self {
        let indices = class.indices();
        assert!(
            number < indices.end - indices.start,
            "there is no such register"
        );
        Self(indices.start + number)
    }

    /// Its position among all registers, which is below [`COUNT`](Self::COUNT).
    pub fn index(self) -> u8 {
        self.0
    }

    /// Its file.
    pub fn class(self) -> Class {
        if Class::Gpr.indices().contains(&self.0) {
            Class::Gpr
        } else if Class::Xmm.indices().contains(&self.0) {
            Class::Xmm
        } else {
            Class::Kmask
        }
    }

    /// The name of its low `size`, such as `eax`.
    pub fn name(self, size: Size) -> String {
        const LEGACY: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
        let number = self.number();
        match (size, LEGACY.get(usize::from(number))) {
            (Size::Xmmword, _) => format!("xmm{number}"),
            (Size::Ymmword, _) => format!("ymm{number}"),
            (Size::Zmmword, _) => format!("zmm{number}"),
            (Size::Kmask, _) => format!("k{number}"),
            (Size::Byte, Some(stem)) => format!("{}l", stem.trim_end_matches('x')),
            (_, Some(stem)) => format!("{}{stem}", ["", "", "e", "r"][size as usize]),
            (_, None) => format!("r{number}{}", ["b", "w", "d", ""][size as usize]),
        }
    }
}

impl MachineRegister for Register {
    fn number(self) -> u8 {
        self.0 - self.class().indices().start
    }
}

/// A register operand.
pub type Reg = machine::Reg<Register>;

/// What an address starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Base {
    /// Zero.
    None,
    /// A register.
    Reg(Reg),
    /// The start of a part of the frame.
    Frame(Area),
    /// A read-only copy of an `array<i64: ...>`, addressed relative to `rip`. It takes no index.
    Constant(Attr),
}

/// `base + index * scale + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// The base.
    pub base: Base,
    /// The index, and its scale: 1, 2, 4 or 8.
    pub index: Option<(Reg, u8)>,
    /// The displacement.
    pub offset: i32,
}

impl Address {
    /// `base + offset`.
    pub fn new(base: Base, offset: i32) -> Self {
        Self {
            base,
            index: None,
            offset,
        }
    }

    fn visit_regs(&mut self, index_size: Size, mut visit: impl FnMut(&mut Reg, Size)) {
        if let Base::Reg(base) = &mut self.base {
            visit(base, Size::Qword);
        }
        if let Some((index, _)) = &mut self.index {
            visit(index, index_size);
        }
    }
}

/// A test of the flags, in the order of their encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Keyword)]
pub enum Condition {
    /// Overflow.
    O,
    /// No overflow.
    No,
    /// Unsigned less.
    B,
    /// Unsigned greater or equal.
    Ae,
    /// Equal.
    E,
    /// Not equal.
    Ne,
    /// Unsigned less or equal.
    Be,
    /// Unsigned greater.
    A,
    /// Negative.
    S,
    /// Not negative.
    Ns,
    /// Parity: floats are unordered.
    P,
    /// No parity: floats are ordered.
    Np,
    /// Signed less.
    L,
    /// Signed greater or equal.
    Ge,
    /// Signed less or equal.
    Le,
    /// Signed greater.
    G,
}

impl Condition {
    /// The condition that holds after `cmp b, a` just when this one holds after `cmp a, b`.
    pub fn swapped(self) -> Option<Self> {
        Some(match self {
            Self::E | Self::Ne => self,
            Self::L => Self::G,
            Self::G => Self::L,
            Self::Le => Self::Ge,
            Self::Ge => Self::Le,
            Self::B => Self::A,
            Self::A => Self::B,
            Self::Be => Self::Ae,
            Self::Ae => Self::Be,
            Self::O | Self::No | Self::S | Self::Ns | Self::P | Self::Np => return None,
        })
    }

    /// The condition that holds just when this one does not.
    #[must_use]
    pub fn negated(self) -> Self {
        Self::ALL[self as usize ^ 1].1
    }
}

/// What an instruction under a mask does with the lanes that are off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Keyword)]
pub enum OffLanes {
    /// What its manual says: it leaves them in memory or in the [merged](Operand::Merged) register,
    /// or blends them.
    #[keyword("mask")]
    Kept,
    /// It clears them.
    #[keyword("zeroing")]
    Zeroed,
}

/// One operand of an instruction. It has at most one `Symbol`, `Library`, `Message` or constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operand {
    /// `%0:q`, `_:q`, `%0:rax` or `rax`.
    Reg(Reg, Size),
    /// `implicit %0:rax`: a register that the instruction uses without naming it.
    Implicit(Reg, Size),
    /// `qword [%0 + %1*8 + 16]`.
    Memory(Address, Size),
    /// `broadcast dword [%0]`: one number in memory, which stands for all lanes.
    Broadcast(Address, Size),
    /// `lanes zmmword [%0 + %1*4]`: an address for each lane of an index of this size.
    Lanes(Address, Size),
    /// `mask %0:k` or `zeroing %0:k`: the lanes that the instruction works on.
    Mask(Reg, OffLanes),
    /// `merging %0:z`: what the destination holds before an instruction under a mask.
    Merged(Reg, Size),
    /// `42`.
    Immediate(i64),
    /// `if le`.
    Condition(Condition),
    /// `@name`: a symbol of the module.
    Symbol(Name),
    /// `library "sin"`: a function of the C library, even if the module has a symbol of that name.
    Library(Name),
    /// `message "text"`: what to report when the instruction stops the program.
    Message(Name),
}

impl Operand {
    /// The low `size` of a machine register.
    pub fn machine(register: Register, size: Size) -> Self {
        Self::Reg(Reg::Machine(register), size)
    }

    /// Its address, if it is in memory.
    pub fn address(mut self) -> Option<Address> {
        self.address_mut().copied()
    }

    /// The same, to be changed.
    pub fn address_mut(&mut self) -> Option<&mut Address> {
        match self {
            Self::Memory(address, _) | Self::Broadcast(address, _) | Self::Lanes(address, _) => {
                Some(address)
            }
            _ => None,
        }
    }

    /// Lets `visit` read or replace each register, in the order of the text.
    pub fn visit_regs(&mut self, mut visit: impl FnMut(&mut Reg, Size)) {
        match self {
            Self::Reg(reg, size) | Self::Implicit(reg, size) | Self::Merged(reg, size) => {
                visit(reg, *size)
            }
            Self::Mask(reg, _) => visit(reg, Size::Kmask),
            Self::Memory(address, _) | Self::Broadcast(address, _) => {
                address.visit_regs(Size::Qword, visit)
            }
            Self::Lanes(address, index_size) => address.visit_regs(*index_size, visit),
            _ => {}
        }
    }
}
