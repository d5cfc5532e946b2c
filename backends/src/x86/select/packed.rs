//! Lanewise ops on vectors of integers, and the list of all lanewise ops that have instructions.

use terrace_dialects::arith::{self, IntPredicate};
use terrace_dialects::math;
use terrace_dialects::x86::Opcode::{self, *};
use terrace_ir::prelude::*;

use super::operands::pooled;
use super::{Selector, read};
use crate::machine::{Select, Table, VReg};
use crate::selection_table;
use crate::x86::machine_type::MachineType;
use crate::x86::{Cpu, Feature};

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    arith::ShLI | arith::ShRUI | arith::ShRSI (vector(x), y) => s.shift_lanes(x, y);
    arith::AddI | arith::SubI | arith::MulI | arith::AndI | arith::OrI | arith::XOrI
        | arith::MinSI | arith::MaxSI | arith::MinUI | arith::MaxUI (vector(x), y)
        => s.vector_binary(s.lanewise_opcode(), x, y);
    math::AbsI(vector(x)) => s.vector_unary(s.lanewise_opcode(), x);
    arith::CmpI(vector(x), y) as compare => s.integer_mask(compare.predicate(&s.ir), x, y);
    arith::CmpF(vector(x), y) as compare => s.float_mask(compare.predicate(&s.ir), x, y);
};

/// An op, and its instruction for lanes of 8, 16, 32 and 64 bits.
type LaneOpcodes = (fn() -> OpKind, [Option<Opcode>; 4]);

/// The ops that are one instruction of their operands.
#[rustfmt::skip]
const LANEWISE: &[LaneOpcodes] = &[
    (arith::AddI::kind,  [Some(Paddb),  Some(Paddw),  Some(Paddd),   Some(Paddq)]),
    (arith::SubI::kind,  [Some(Psubb),  Some(Psubw),  Some(Psubd),   Some(Psubq)]),
    (arith::AndI::kind,  [Some(Pand); 4]),
    (arith::OrI::kind,   [Some(Por); 4]),
    (arith::XOrI::kind,  [Some(Pxor); 4]),
    (arith::MulI::kind,  [None,         Some(Pmullw), Some(Pmulld),  None]),
    (arith::MinSI::kind, [Some(Pminsb), Some(Pminsw), Some(Pminsd),  None]),
    (arith::MaxSI::kind, [Some(Pmaxsb), Some(Pmaxsw), Some(Pmaxsd),  None]),
    (arith::MinUI::kind, [Some(Pminub), Some(Pminuw), Some(Pminud),  None]),
    (arith::MaxUI::kind, [Some(Pmaxub), Some(Pmaxuw), Some(Pmaxud),  None]),
    (math::AbsI::kind,   [Some(Pabsb),  Some(Pabsw),  Some(Pabsd),   None]),
    (arith::ShLI::kind,  [None,         None,         Some(Vpsllvd), Some(Vpsllvq)]),
    (arith::ShRUI::kind, [None,         None,         Some(Vpsrlvd), Some(Vpsrlvq)]),
    (arith::ShRSI::kind, [None,         None,         Some(Vpsravd), None]),
];

/// The shifts of all lanes by one immediate.
#[rustfmt::skip]
const UNIFORM_SHIFTS: &[LaneOpcodes] = &[
    (arith::ShLI::kind,  [None, Some(Psllw), Some(Pslld), Some(Psllq)]),
    (arith::ShRUI::kind, [None, Some(Psrlw), Some(Psrld), Some(Psrlq)]),
    (arith::ShRSI::kind, [None, Some(Psraw), Some(Psrad), None]),
];

/// What an instruction of those tables needs beyond SSE2.
fn required_feature(opcode: Opcode) -> Option<Feature> {
    match opcode {
        Pabsb | Pabsw | Pabsd => Some(Feature::Ssse3),
        Pmulld | Pminsb | Pminsd | Pminuw | Pminud => Some(Feature::Sse41),
        Pmaxsb | Pmaxsd | Pmaxuw | Pmaxud => Some(Feature::Sse41),
        Vpsllvd | Vpsllvq | Vpsrlvd | Vpsrlvq | Vpsravd => Some(Feature::Avx2),
        _ => None,
    }
}

fn look_up(table: &[LaneOpcodes], kind: OpKind, ty: MachineType, cpu: Cpu) -> Option<Opcode> {
    let &(_, variants) = table.iter().find(|row| row.0() == kind)?;
    let is_available = |&opcode: &Opcode| required_feature(opcode).is_none_or(|it| cpu.has(it));
    ty.lane_variant(variants).filter(is_available)
}

/// The instruction and its immediate, if `op` shifts all lanes by one constant.
fn uniform_shift(ir: &Ir, op: Op, ty: MachineType, cpu: Cpu) -> Option<(Opcode, i64)> {
    let opcode = look_up(UNIFORM_SHIFTS, ir.kind(op), ty, cpu)?;
    Some((opcode, arith::splat_int(ir, ir.operands(op)[1])? & 63))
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
        look_up(LANEWISE, kind, to, cpu).is_some() || uniform_shift(ir, op, to, cpu).is_some()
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
        look_up(LANEWISE, kind, self.result_ty(), self.cpu).expect("the op has been checked")
    }

    fn vector_unary(&mut self, opcode: Opcode, value: Value) -> VReg {
        let operand = self.float_operand(value);
        self.def(opcode, self.result_ty().size(), [operand])
    }

    fn shift_lanes(&mut self, value: Value, amounts: Value) -> VReg {
        let ty = self.result_ty();
        let Some((opcode, amount)) = uniform_shift(&self.ir, self.op(), ty, self.cpu) else {
            return self.vector_binary(self.lanewise_opcode(), value, amounts);
        };
        let operand = self.reg(value);
        self.with_immediate(opcode, ty.size(), operand, amount)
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
            Slt | Ult => self.integer_mask(predicate.swapped(), rhs, lhs),
            Ne | Sle | Sge | Ule | Uge => {
                let opposite = read(self.integer_mask(predicate.negated(), lhs, rhs), size);
                self.def(Pxor, size, [opposite, pooled(size, 64, |_| u64::MAX)])
            }
        }
    }
}
