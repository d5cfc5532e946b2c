//! The table of instructions. To add one, add its mnemonic: the encoder finds the encodings by that
//! name. It picks VEX or EVEX by the operands, and an instruction that has no EVEX form is given
//! only the registers that VEX reaches.

use std::sync::LazyLock;

use terrace_ir::definition::{AttrSpec, OpDef, TypeTest};
use terrace_ir::prelude::*;

use super::{Gpr, Kmask, Xmm, syntax, verify};
use crate::machine::{DETAIL, OpcodeTable, Transfer, define_op};

/// How an op's operands relate to those of the machine instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// They are the same.
    Plain,
    /// The second operand shares the register of the first, and is not encoded.
    Tied,
    /// `Plain`, with a `v` before the mnemonic where there is AVX.
    Vector,
    /// `Tied` under SSE, and `Vector` under AVX.
    VectorTied,
    /// The op stands for a sequence, or for nothing.
    Pseudo,
    /// The op ends a block.
    Terminator,
}

macro_rules! opcodes {
    ($($shape:ident $doc:literal: $($name:ident)+;)*) => {
        /// An instruction, whose op is named after it in lower case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Opcode {
            $($(#[doc = $doc] $name,)+)*
        }

        impl Opcode {
            /// Every instruction.
            pub const ALL: &[Self] = &[$($(Self::$name,)+)*];
            const FACTS: &[(Shape, &str)] = &[$($(opcodes!(@facts $name $shape $doc),)+)*];
        }
    };
    (@facts $name:ident $shape:ident $doc:literal) => { (Shape::$shape, $doc) };
}

opcodes! {
    Pseudo "Defines the registers that hold a function's arguments.": Entry;
    Pseudo "Clears a register. Clearing a general-purpose one changes the flags.": Zero;
    Pseudo "Takes the address of a symbol, through the global offset table unless it is private.": Address;
    Pseudo "Calls a symbol or a register. The System V caller-saved registers do not survive.": Call;
    Pseudo "Stops the program with a message if a condition holds.": Check;
    Pseudo "Lowers the stack pointer by `r11` bytes, touching each page on the way. Destroys `r11`.": Grow;
    Pseudo "Raises the stack pointer, so that the buffers of a run-time size start at `r11` again.": Shrink;
    Terminator "Jumps.": Jmp;
    Terminator "Goes to the first successor if any of the conditions holds, and otherwise to the second.": J;
    Terminator "Goes to the successor that `r11` numbers, through a table. Destroys `r10` and `r11`.": Switch;
    Terminator "Returns.": Ret;
    Terminator "Stops the program with a message.": Ud2;

    Plain "Copies an integer.": Mov;
    Plain "Extends an integer.": Movzx Movsx Movsxd;
    Plain "Computes an address.": Lea;
    Plain "Saves or restores a register on the stack.": Push Pop;
    Plain "Sets the flags.": Cmp Test;
    Tied "Sets the low byte to whether a condition holds.": Set;
    Tied "Takes the last value if a condition holds, and otherwise the first.": Cmov;
    Tied "Integer arithmetic.": Add Sub Imul Neg;
    Plain "Multiplies by an immediate into any register: the three-operand `imul`.": Imuli;
    Plain "Multiplies into `rdx:rax`; `imulw` is the one-operand `imul`.": Mul Imulw;
    Plain "Divides `rdx:rax`.": Div Idiv;
    Plain "Fills `rdx` with the sign of `rax`.": Cdq Cqo;
    Tied "Bitwise logic.": And Or Xor Not;
    Tied "Shifts by an immediate or by `cl`.": Shl Shr Sar;
    Plain "Shifts by any register.": Shlx Shrx Sarx;
    Tied "Rotates by an immediate or by `cl`.": Rol;
    Tied "Reverses the bytes.": Bswap;
    Plain "Finds or counts bits.": Bsf Bsr Lzcnt Tzcnt Popcnt;

    Vector "Copies a vector register, or part of one.": Movaps Movups Movss Movsd Movd Movq;
    Plain "Loads or stores the lanes in which the mask's sign is set.": Vmaskmovps Vmaskmovpd;
    Vector "Collects the signs of 32-bit lanes.": Movmskps;
    Vector "Collects the signs of bytes.": Pmovmskb;
    VectorTied "Adds floats.": Addss Addsd Addps Addpd;
    VectorTied "Subtracts floats.": Subss Subsd Subps Subpd;
    VectorTied "Multiplies floats.": Mulss Mulsd Mulps Mulpd;
    VectorTied "Divides floats.": Divss Divsd Divps Divpd;
    VectorTied "Takes the first float if it is less, and otherwise the second.": Minss Minsd Minps Minpd;
    VectorTied "Takes the first float if it is greater, and otherwise the second.": Maxss Maxsd Maxps Maxpd;
    VectorTied "Takes the square root of the last operand, or rounds it.": Sqrtss Sqrtsd Roundss Roundsd;
    Vector "Takes square roots, or rounds.": Sqrtps Sqrtpd Roundps Roundpd;
    Tied "`b * c + a`, rounded once.": Vfmadd231ss Vfmadd231sd Vfmadd231ps Vfmadd231pd;
    Tied "`a * b + c`, rounded once.": Vfmadd213ss Vfmadd213sd Vfmadd213ps Vfmadd213pd;
    Tied "`-(b * c) + a`, rounded once.": Vfnmadd231ss Vfnmadd231sd Vfnmadd231ps Vfnmadd231pd;
    Tied "`-(a * b) + c`, rounded once.": Vfnmadd213ss Vfnmadd213sd Vfnmadd213ps Vfnmadd213pd;
    Tied "`b * c - a`, rounded once.": Vfmsub231ss Vfmsub231sd Vfmsub231ps Vfmsub231pd;
    Tied "`a * b - c`, rounded once.": Vfmsub213ss Vfmsub213sd Vfmsub213ps Vfmsub213pd;
    Vector "Compares floats into the flags.": Ucomiss Ucomisd;
    VectorTied "Compares floats into masks.": Cmpss Cmpsd Cmpps Cmppd;
    VectorTied "Bitwise logic on vector registers.": Andps Andnps Orps Xorps Pand Por Pxor;
    Plain "Takes the second source where the mask's sign is set.": Vblendvps Vblendvpd Vpblendvb;
    VectorTied "Converts the last operand to a float.": Cvtsi2ss Cvtsi2sd Cvtss2sd Cvtsd2ss;
    Vector "Converts a float to an integer, towards zero.": Cvttss2si Cvttsd2si;
    Vector "Converts lanes.": Cvtdq2ps Cvtdq2pd Cvttps2dq Cvttpd2dq Cvtps2pd Cvtpd2ps;
    Plain "Converts the last operand, which is unsigned, to a float.": Vcvtusi2ss Vcvtusi2sd;
    Plain "Converts a float to an unsigned integer, towards zero.": Vcvttss2usi Vcvttsd2usi;
    Plain "Converts integer lanes to floats.": Vcvtudq2ps Vcvtudq2pd Vcvtqq2ps Vcvtqq2pd Vcvtuqq2ps Vcvtuqq2pd;
    Plain "Converts floats to unsigned lanes of 32 bits, towards zero.": Vcvttps2udq Vcvttpd2udq;
    Plain "Converts floats to lanes of 64 bits, towards zero.": Vcvttps2qq Vcvttpd2qq Vcvttps2uqq Vcvttpd2uqq;

    Plain "Copies a mask.": Kmovq;
    Plain "Bitwise logic on masks.": Kandq Kandnq Korq Kxorq Knotq;
    Plain "Shifts a mask.": Kshiftlq Kshiftrq;
    Plain "Puts the first mask above the second.": Kunpckbw Kunpckwd Kunpckdq;
    Plain "Sets the flags by the union of two masks.": Kortestb Kortestw Kortestd Kortestq;
    Plain "Compares signed lanes into a mask.": Vpcmpb Vpcmpw Vpcmpd Vpcmpq;
    Plain "Compares unsigned lanes into a mask.": Vpcmpub Vpcmpuw Vpcmpud Vpcmpuq;
    Plain "Finds the lanes that have a bit in common.": Vptestmb Vptestmw Vptestmd Vptestmq;
    Plain "Finds the lanes that have no bit in common.": Vptestnmb Vptestnmw Vptestnmd Vptestnmq;
    Plain "Fills each lane with its bit of a mask.": Vpmovm2b Vpmovm2w Vpmovm2d Vpmovm2q;
    Plain "Takes the second source where the mask is set.": Vpblendmb Vpblendmw Vpblendmd Vpblendmq;
    Plain "Loads or stores lanes under a mask.": Vmovdqu8 Vmovdqu16 Vmovdqu32 Vmovdqu64;
    Pseudo "Loads each lane from its own address. Destroys `k7`, or without AVX-512 `xmm15`.":
        Vgatherdps Vgatherdpd Vgatherqps Vgatherqpd;
    Pseudo "Stores each lane at its own address. Destroys `k7`.": Vscatterdps Vscatterdpd Vscatterqps Vscatterqpd;
    Tied "Any bitwise logic of three operands, by its truth table.": Vpternlogd Vpternlogq;
    Plain "Reads or replaces one half of a 512-bit register.": Vextracti64x4 Vinserti64x4;

    VectorTied "Adds or subtracts integer lanes.": Paddb Paddw Paddd Paddq Psubb Psubw Psubd Psubq;
    VectorTied "Multiplies integer lanes.": Pmullw Pmulld;
    VectorTied "Adds or subtracts lanes, with saturation.": Paddsb Paddsw Paddusb Paddusw Psubsb Psubsw Psubusb Psubusw;
    VectorTied "Takes the mean of unsigned lanes, rounded up.": Pavgb Pavgw;
    VectorTied "Takes the upper bits of products of 16-bit lanes.": Pmulhw Pmulhuw Pmulhrsw;
    VectorTied "Multiplies the lower halves of 64-bit lanes.": Pmuldq Pmuludq;
    VectorTied "Adds the products of neighbouring lanes.": Pmaddwd Pmaddubsw;
    Tied "Adds four products of unsigned and signed bytes to each lane.": Vpdpbusd;
    VectorTied "Adds the distances of eight bytes.": Psadbw;
    Plain "Arithmetic on 64-bit lanes.": Vpmullq Vpminsq Vpminuq Vpmaxsq Vpmaxuq Vpabsq Vpsraq Vpsravq;
    Plain "Shifts each 16-bit lane by its own amount.": Vpsllvw Vpsrlvw Vpsravw;
    Plain "Rotates lanes by an immediate, or each by its own amount.": Vprold Vprolq Vprolvd Vprolvq;
    VectorTied "Takes the lesser of integer lanes.": Pminsb Pminsw Pminsd Pminub Pminuw Pminud;
    VectorTied "Takes the greater of integer lanes.": Pmaxsb Pmaxsw Pmaxsd Pmaxub Pmaxuw Pmaxud;
    Vector "Takes the magnitude of integer lanes.": Pabsb Pabsw Pabsd;
    VectorTied "Compares integer lanes.": Pcmpeqb Pcmpeqw Pcmpeqd Pcmpeqq Pcmpgtb Pcmpgtw Pcmpgtd Pcmpgtq;
    VectorTied "Shifts all lanes by one amount.": Psllw Pslld Psllq Psrlw Psrld Psrlq Psraw Psrad;
    Plain "Shifts each lane by its own amount.": Vpsllvd Vpsllvq Vpsrlvd Vpsrlvq Vpsravd;
    Vector "Sign-extends lanes.": Pmovsxbw Pmovsxbd Pmovsxbq Pmovsxwd Pmovsxwq Pmovsxdq;
    Vector "Zero-extends lanes.": Pmovzxbw Pmovzxbd Pmovzxbq Pmovzxwd Pmovzxwq Pmovzxdq;
    VectorTied "Interleaves the low lanes of two vectors.": Punpcklbw Punpcklwd Punpckldq Punpcklqdq;
    VectorTied "Interleaves the high lanes of two vectors.": Punpckhbw Punpckhwd Punpckhdq Punpckhqdq;
    VectorTied "Narrows the lanes of two vectors, with saturation.": Packsswb Packssdw Packuswb Packusdw;
    VectorTied "Moves lanes about.": Psrldq Pshufb Pslldq Palignr Shufps Shufpd Pblendw;
    VectorTied "Replaces one lane.": Pinsrb Pinsrw Pinsrd Pinsrq Insertps Movhps;
    Vector "Reads one lane.": Pextrb Pextrw Pextrd Pextrq;
    Vector "Permutes the low or high four 16-bit lanes of each 128 bits.": Pshuflw Pshufhw;
    Vector "Permutes 32-bit lanes within each 128 bits.": Pshufd;
    Plain "Permutes or mixes lanes.": Vpermd Vpblendd Vpermq Vperm2i128 Vpermw Vpermb Valignd Vshufi32x4;
    Tied "Takes the lanes of its first and last source that the second one numbers.": Vpermt2b Vpermt2w Vpermt2d;
    Plain "Loads a shorter vector into each part of a register.": Vbroadcasti128 Vbroadcasti32x4 Vbroadcasti64x4;
    Plain "Copies the lowest lane to all.": Vpbroadcastb Vpbroadcastw Vpbroadcastd Vpbroadcastq;
    Plain "Copies a float to all lanes.": Vbroadcastss Vbroadcastsd Vmovddup;
    Plain "Reads or replaces one half of a 256-bit register.": Vextracti128 Vinserti128;
    Plain "Clears the upper half of every vector register.": Vzeroupper;
}

constraints! {
    InRegister = "an x86 register type", |ty| ty.get::<Gpr>().is_some() || ty.get::<Xmm>().is_some() || ty.get::<Kmask>().is_some();
}

static TABLE: LazyLock<OpcodeTable<Opcode>> =
    LazyLock::new(|| OpcodeTable::new(Opcode::ALL, Opcode::define));

impl Opcode {
    /// The kind of its ops.
    pub fn kind(self) -> OpKind {
        TABLE.kinds()[self as usize]
    }

    /// The instruction that ops of `kind` are, if they are of this dialect.
    pub fn of(kind: OpKind) -> Option<Self> {
        TABLE.opcode(kind)
    }

    /// How its operands are encoded.
    pub fn shape(self) -> Shape {
        Self::FACTS[self as usize].0
    }

    /// Its name in the processor's manual, without a condition or the `v` of AVX.
    pub fn mnemonic(self) -> &'static str {
        match self {
            Self::Imuli | Self::Imulw => "imul",
            _ => &self.kind().def().name.as_str()["x86.".len()..],
        }
    }

    /// Whether it is a gather or a scatter.
    pub fn is_indexed_access(self) -> bool {
        use Opcode::*;
        matches!(self, Vgatherdps | Vgatherdpd | Vgatherqps | Vgatherqpd)
            || matches!(self, Vscatterdps | Vscatterdpd | Vscatterqps | Vscatterqpd)
    }

    fn define(self) -> OpDef {
        let name = format!("x86.{self:?}").to_lowercase();
        let (shape, summary) = Self::FACTS[self as usize];
        let transfer = match self {
            Self::Call => Transfer::Call,
            Self::Jmp => Transfer::Jump,
            Self::Ret | Self::Ud2 => Transfer::Exit,
            _ if shape == Shape::Terminator => Transfer::Branch,
            _ => Transfer::Next,
        };
        let mut def = define_op(&name, summary, TypeTest::of::<InRegister>(), transfer);
        def.attrs.push(AttrSpec::of::<Attr>(DETAIL).optional(None));
        def.interfaces
            .add_with::<dyn Verify>(|op| Box::new(verify::Verifier(op)));
        def.set_syntax(syntax::parse, syntax::print);
        def
    }
}
