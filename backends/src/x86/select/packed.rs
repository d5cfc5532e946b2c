//! Lanewise ops on vectors of integers, and the list of all lanewise ops that have instructions.

use terrace_dialects::arith::{self, IntPredicate};
use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::{dsp, math, vector};
use terrace_ir::prelude::*;

use super::operands::pooled;
use super::packed_sequences::is_sequence;
use super::{Selector, read};
use crate::machine::{Select, Table, VReg};
use crate::selection_table;
use crate::x86::machine_type::MachineType;
use crate::x86::{Cpu, Feature};

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    arith::AddI | arith::SubI | arith::AndI | arith::OrI | arith::XOrI
        | arith::MinSI | arith::MaxSI | arith::MinUI | arith::MaxUI
        | dsp::AddSatSI | dsp::AddSatUI | dsp::SubSatSI | dsp::SubSatUI | dsp::AvgCeilUI
        | dsp::MulHighSI | dsp::MulHighUI | dsp::MulFixed
        | dsp::Dot2 | dsp::Dot2Sat | dsp::SumAbsDiff8 (vector(x), y)
        => s.vector_binary(s.lanewise_opcode(), x, y);
    vector::BitCast(x) => s.reg(x);
    math::AbsI(vector(x)) => s.vector_unary(s.lanewise_opcode(), x);
    arith::CmpI(vector(x), y) as compare => s.integer_mask(compare.predicate(&s.ir), x, y);
    arith::CmpF(vector(x), y) as compare => s.float_mask(compare.predicate(&s.ir), x, y);
};

/// An op, and its instruction for lanes of 8, 16, 32 and 64 bits.
type LaneOpcodes = (fn() -> OpKind, [Option<Opcode>; 4]);

/// The ops that are one instruction of their operands. The high halves of products of 32 bits take
/// theirs twice, for the even and for the odd lanes.
#[rustfmt::skip]
const LANEWISE: &[LaneOpcodes] = &[
    (arith::AddI::kind,      [Some(Paddb),   Some(Paddw),     Some(Paddd),    Some(Paddq)]),
    (arith::SubI::kind,      [Some(Psubb),   Some(Psubw),     Some(Psubd),    Some(Psubq)]),
    (arith::AndI::kind,      [Some(Pand); 4]),
    (arith::OrI::kind,       [Some(Por); 4]),
    (arith::XOrI::kind,      [Some(Pxor); 4]),
    (arith::MulI::kind,      [None,          Some(Pmullw),    Some(Pmulld),   Some(Vpmullq)]),
    (arith::MinSI::kind,     [Some(Pminsb),  Some(Pminsw),    Some(Pminsd),   Some(Vpminsq)]),
    (arith::MaxSI::kind,     [Some(Pmaxsb),  Some(Pmaxsw),    Some(Pmaxsd),   Some(Vpmaxsq)]),
    (arith::MinUI::kind,     [Some(Pminub),  Some(Pminuw),    Some(Pminud),   Some(Vpminuq)]),
    (arith::MaxUI::kind,     [Some(Pmaxub),  Some(Pmaxuw),    Some(Pmaxud),   Some(Vpmaxuq)]),
    (math::AbsI::kind,       [Some(Pabsb),   Some(Pabsw),     Some(Pabsd),    Some(Vpabsq)]),
    (arith::ShLI::kind,      [None,          Some(Vpsllvw),   Some(Vpsllvd),  Some(Vpsllvq)]),
    (arith::ShRUI::kind,     [None,          Some(Vpsrlvw),   Some(Vpsrlvd),  Some(Vpsrlvq)]),
    (arith::ShRSI::kind,     [None,          Some(Vpsravw),   Some(Vpsravd),  Some(Vpsravq)]),
    (dsp::AddSatSI::kind,    [Some(Paddsb),  Some(Paddsw),    None,           None]),
    (dsp::AddSatUI::kind,    [Some(Paddusb), Some(Paddusw),   None,           None]),
    (dsp::SubSatSI::kind,    [Some(Psubsb),  Some(Psubsw),    None,           None]),
    (dsp::SubSatUI::kind,    [Some(Psubusb), Some(Psubusw),   None,           None]),
    (dsp::AvgCeilUI::kind,   [Some(Pavgb),   Some(Pavgw),     None,           None]),
    (dsp::MulHighSI::kind,   [None,          Some(Pmulhw),    Some(Pmuldq),   None]),
    (dsp::MulHighUI::kind,   [None,          Some(Pmulhuw),   Some(Pmuludq),  None]),
    (dsp::MulFixed::kind,    [None,          Some(Pmulhrsw),  None,           None]),
    (dsp::RotateLeft::kind,  [None,          None,            Some(Vprolvd),  Some(Vprolvq)]),
    (dsp::Dot2::kind,        [None,          None,            Some(Pmaddwd),  None]),
    (dsp::Dot2Sat::kind,     [None,          Some(Pmaddubsw), None,           None]),
    (dsp::Dot4::kind,        [None,          None,            Some(Vpdpbusd), None]),
    (dsp::SumAbsDiff8::kind, [None,          None,            None,           Some(Psadbw)]),
];

/// The shifts of all lanes by one amount.
#[rustfmt::skip]
const UNIFORM_SHIFTS: &[LaneOpcodes] = &[
    (arith::ShLI::kind,  [None, Some(Psllw), Some(Pslld), Some(Psllq)]),
    (arith::ShRUI::kind, [None, Some(Psrlw), Some(Psrld), Some(Psrlq)]),
    (arith::ShRSI::kind, [None, Some(Psraw), Some(Psrad), Some(Vpsraq)]),
];

/// Whether `cpu` has an instruction of those tables.
fn is_available(opcode: Opcode, cpu: Cpu) -> bool {
    let feature = match opcode {
        Pabsb | Pabsw | Pabsd | Pmulhrsw | Pmaddubsw => Feature::Ssse3,
        Pmulld | Pmuldq | Pminsb | Pminsd | Pminuw | Pminud => Feature::Sse41,
        Pmaxsb | Pmaxsd | Pmaxuw | Pmaxud => Feature::Sse41,
        Vpsllvd | Vpsllvq | Vpsrlvd | Vpsrlvq | Vpsravd => Feature::Avx2,
        Vpmullq | Vpminsq | Vpminuq | Vpmaxsq | Vpmaxuq | Vpabsq => Feature::Avx512,
        Vpsllvw | Vpsrlvw | Vpsravw | Vpsraq | Vpsravq | Vprolvd | Vprolvq => Feature::Avx512,
        Vpdpbusd if cpu.has(Feature::Avx512) => Feature::Avx512Vnni,
        Vpdpbusd => Feature::AvxVnni,
        _ => return true,
    };
    cpu.has(feature)
}

fn look_up(table: &[LaneOpcodes], kind: OpKind, ty: MachineType, cpu: Cpu) -> Option<Opcode> {
    let &(_, variants) = table.iter().find(|row| row.0() == kind)?;
    let opcode = ty.lane_variant(variants)?;
    is_available(opcode, cpu).then_some(opcode)
}

/// The instruction for ops of `kind` on the lanes of `ty`.
pub(super) fn lanewise(kind: OpKind, ty: MachineType, cpu: Cpu) -> Option<Opcode> {
    look_up(LANEWISE, kind, ty, cpu)
}

/// The instruction for shifts of `kind` that move all lanes of `ty` by one amount.
pub(super) fn uniform_shift(kind: OpKind, ty: MachineType, cpu: Cpu) -> Option<Opcode> {
    look_up(UNIFORM_SHIFTS, kind, ty, cpu)
}

/// Whether there is an instruction for an op of those tables on vectors, or of `dsp` on numbers.
pub(in crate::x86) fn has_instruction(kind: OpKind, ty: MachineType, cpu: Cpu) -> bool {
    if ty.is_vector() {
        return lanewise(kind, ty, cpu).is_some();
    }
    ty.bits >= 32 && ops![dsp::RotateLeft, dsp::ByteSwap].contains(&kind)
}

/// Whether the elementwise `op` can be selected for any of its vectors that fit registers.
pub(in crate::x86) fn is_native(ir: &Ir, op: Op, cpu: Cpu) -> bool {
    use arith::*;
    let type_of_last = |values: &[Value]| MachineType::of(ir.ty(*values.last()?));
    let Some(from) = type_of_last(ir.operands(op)) else {
        return false;
    };
    let Some(to) = type_of_last(ir.results(op)) else {
        return false;
    };
    let kind = ir.kind(op);
    let is = |kinds: &[OpKind]| kinds.contains(&kind);
    if from.bits == 1 {
        is(&ops![AndI, OrI, XOrI, ExtSI]) || is(&ops![ExtUI]) && cpu.has(Feature::Avx512)
    } else if is(&ops![AddF, SubF, MulF, DivF, NegF, ExtF, TruncF, CmpF])
        || is(&ops![math::AbsF, math::CopySign, math::Sqrt])
        || is(&ops![arith::Select, Bitcast])
    {
        true
    } else if is(&ops![math::Floor, math::Ceil, math::Trunc, math::RoundEven]) {
        cpu.has(Feature::Sse41)
    } else if is(&ops![math::Fma]) {
        cpu.has(Feature::Fma)
    } else if is(&ops![SIToFP, UIToFP, FPToSI, FPToUI]) {
        super::convert::vector_opcode(kind, from, to, cpu).is_some()
    } else if let Some(compare) = ir.cast::<CmpI>(op) {
        from.bits < 64 || cpu.has(Feature::Sse42) || tests_sign(ir, compare)
    } else if is(&ops![ExtSI, ExtUI, TruncI, IndexCast, IndexCastUI]) {
        // SSE2 cannot shift the sign down a lane of 64 bits.
        let extends_sign = from.bits < to.bits && is(&ops![ExtSI, IndexCast]);
        to.bits > 1 && (cpu.has(Feature::Sse41) || !extends_sign || to.bits < 64)
    } else {
        lanewise(kind, to, cpu).is_some() || is_sequence(ir, op, to, cpu)
    }
}

/// Whether a compare is `x < 0`, by which the legaliser makes masks.
pub(super) fn tests_sign(ir: &Ir, compare: arith::CmpI) -> bool {
    compare.predicate(ir) == IntPredicate::Slt && arith::splat_int(ir, compare.rhs(ir)) == Some(0)
}

impl Selector {
    /// Matches an operand that is a vector.
    pub(super) fn vector(&self, value: Value) -> Option<Value> {
        self.ty(value).is_vector().then_some(value)
    }

    fn lanewise_opcode(&self) -> Opcode {
        let kind = self.ir.kind(self.op());
        lanewise(kind, self.result_ty(), self.cpu).expect("the op has been checked")
    }

    fn vector_unary(&mut self, opcode: Opcode, value: Value) -> VReg {
        let operand = self.float_operand(value);
        self.def(opcode, self.result_ty().size(), [operand])
    }

    /// The instruction for the greater of two lanes of `ty`, in the order of `predicate`.
    fn lane_maximum(&self, predicate: IntPredicate, ty: MachineType) -> Option<Opcode> {
        let kind = if predicate.is_signed() {
            arith::MaxSI::kind()
        } else {
            arith::MaxUI::kind()
        };
        lanewise(kind, ty, self.cpu)
    }

    fn integer_mask(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> VReg {
        use IntPredicate::*;
        let ty = self.ty(lhs);
        let size = ty.size();
        let equal = ty.lane_variant([Pcmpeqb, Pcmpeqw, Pcmpeqd, Pcmpeqq]);
        let greater = ty.lane_variant([Pcmpgtb, Pcmpgtw, Pcmpgtd, Pcmpgtq]);
        match predicate {
            Slt if ty.bits == 64 && !self.has(Feature::Sse42) => {
                // This is a test of the sign. Copy that from the upper half of each lane.
                let operand = self.reg(lhs);
                let signs = self.with_immediate(Psrad, size, operand, 31);
                self.with_immediate(Pshufd, size, signs, 0b11_11_01_01)
            }
            Eq => self.apply(equal, lhs, rhs),
            Sgt => self.apply(greater, lhs, rhs),
            Ugt => {
                // Flipping the sign bits turns the unsigned order into the signed one.
                let signs = pooled(size, ty.bits, |_| 1 << (ty.bits - 1));
                let lhs = self.operand(lhs);
                let rhs = self.operand(rhs);
                let lhs = self.def(Pxor, size, [lhs, signs]);
                let rhs = self.def(Pxor, size, [rhs, signs]);
                self.combine(greater, size, lhs, rhs)
            }
            Sge | Uge if let Some(max) = self.lane_maximum(predicate, ty) => {
                let lhs = self.reg(lhs);
                let rhs = self.source(rhs, size);
                let greatest = self.def(max, size, [read(lhs, size), rhs]);
                self.combine(equal, size, greatest, lhs)
            }
            Slt | Ult | Sle | Ule => self.integer_mask(predicate.swapped(), rhs, lhs),
            Ne | Sge | Uge => {
                let opposite = read(self.integer_mask(predicate.negated(), lhs, rhs), size);
                self.def(Pxor, size, [opposite, pooled(size, 64, |_| u64::MAX)])
            }
        }
    }
}
