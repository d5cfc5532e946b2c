//! Registers, addresses and the other things that an instruction works on.

use terrace_ir::prelude::*;

use super::{Gpr, Xmm};
use crate::machine::{self, Area, MachineRegister};

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Class {
    /// `rax` to `r15`.
    Gpr,
    /// `xmm0` to `xmm15`, and the `ymm` registers that extend them.
    Xmm,
}

impl Class {
    /// The type of the values that live in it.
    pub fn ty(self) -> Type {
        static TYPES: std::sync::LazyLock<[Type; 2]> =
            std::sync::LazyLock::new(|| [Gpr.into(), Xmm.into()]);
        TYPES[self as usize]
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
        1 << self as u32
    }

    /// The file that has registers of this size.
    pub fn class(self) -> Class {
        if self <= Self::Qword {
            Class::Gpr
        } else {
            Class::Xmm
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

    /// The number of registers in each class.
    pub const PER_CLASS: u8 = 16;

    /// The register that instructions encode as `number`, which is below
    /// [`PER_CLASS`](Self::PER_CLASS).
    pub const fn new(class: Class, number: u8) -> Self {
        assert!(number < Self::PER_CLASS, "there is no such register");
        Self(class as u8 * Self::PER_CLASS + number)
    }

    /// Its file.
    pub fn class(self) -> Class {
        if self.0 < Self::PER_CLASS {
            Class::Gpr
        } else {
            Class::Xmm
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
            (Size::Byte, Some(stem)) => format!("{}l", stem.trim_end_matches('x')),
            (_, Some(stem)) => format!("{}{stem}", ["", "", "e", "r"][size as usize]),
            (_, None) => format!("r{number}{}", ["b", "w", "d", ""][size as usize]),
        }
    }
}

impl MachineRegister for Register {
    fn number(self) -> u8 {
        self.0 % Self::PER_CLASS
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

    /// Lets `visit` read or replace each register, in the order of the text.
    pub(super) fn visit_regs(&mut self, mut visit: impl FnMut(&mut Reg, Size)) {
        match self {
            Self::Reg(reg, size) | Self::Implicit(reg, size) => visit(reg, *size),
            Self::Memory(address, _) => {
                if let Base::Reg(base) = &mut address.base {
                    visit(base, Size::Qword);
                }
                if let Some((index, _)) = &mut address.index {
                    visit(index, Size::Qword);
                }
            }
            _ => {}
        }
    }
}
