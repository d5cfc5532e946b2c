//! Lanewise ops on vectors of integers, and the list of all lanewise ops that have instructions.

use terrace_dialects::arith::{self, IntPredicate};
use terrace_dialects::math;
use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::x86::Size;
use terrace_ir::prelude::*;

use super::operands::pooled;
use super::{Rule, Rules, Selector, Virtual, read};
use crate::x86::Cpu;
use crate::x86::Feature::{self, Avx2, Fma, Sse41, Sse42, Ssse3};
use crate::x86::form::Form;

/// An instruction for lanes of 8, 16, 32 and 64 bits, with the feature that it needs.
type Variants = [Option<(Opcode, Option<Feature>)>; 4];

/// The ops that are one instruction of their operands.
fn direct() -> [(OpKind, Variants); 14] {
    let all = |opcodes: [Opcode; 4]| opcodes.map(|opcode| Some((opcode, None)));
    [
        (arith::AddI::kind(), all([Paddb, Paddw, Paddd, Paddq])),
        (arith::SubI::kind(), all([Psubb, Psubw, Psubd, Psubq])),
        (arith::AndI::kind(), all([Pand; 4])),
        (arith::OrI::kind(), all([Por; 4])),
        (arith::XOrI::kind(), all([Pxor; 4])),
        (
            arith::MulI::kind(),
            [
                None,
                Some((Pmullw, None)),
                Some((Pmulld, Some(Sse41))),
                None,
            ],
        ),
        (
            arith::MinSI::kind(),
            [
                Some((Pminsb, Some(Sse41))),
                Some((Pminsw, None)),
                Some((Pminsd, Some(Sse41))),
                None,
            ],
        ),
        (
            arith::MaxSI::kind(),
            [
                Some((Pmaxsb, Some(Sse41))),
                Some((Pmaxsw, None)),
                Some((Pmaxsd, Some(Sse41))),
                None,
            ],
        ),
        (
            arith::MinUI::kind(),
            [
                Some((Pminub, None)),
                Some((Pminuw, Some(Sse41))),
                Some((Pminud, Some(Sse41))),
                None,
            ],
        ),
        (
            arith::MaxUI::kind(),
            [
                Some((Pmaxub, None)),
                Some((Pmaxuw, Some(Sse41))),
                Some((Pmaxud, Some(Sse41))),
                None,
            ],
        ),
        (
            math::AbsI::kind(),
            [
                Some((Pabsb, Some(Ssse3))),
                Some((Pabsw, Some(Ssse3))),
                Some((Pabsd, Some(Ssse3))),
                None,
            ],
        ),
        (
            arith::ShLI::kind(),
            [
                None,
                None,
                Some((Vpsllvd, Some(Avx2))),
                Some((Vpsllvq, Some(Avx2))),
            ],
        ),
        (
            arith::ShRUI::kind(),
            [
                None,
                None,
                Some((Vpsrlvd, Some(Avx2))),
                Some((Vpsrlvq, Some(Avx2))),
            ],
        ),
        (
            arith::ShRSI::kind(),
            [None, None, Some((Vpsravd, Some(Avx2))), None],
        ),
    ]
}

fn direct_opcode(kind: OpKind, lane: Form, cpu: Cpu) -> Option<Opcode> {
    let (_, variants) = direct().into_iter().find(|&(found, _)| found == kind)?;
    lane.lane_variant(variants)
        .filter(|&(_, needs)| needs.is_none_or(|feature| cpu.has(feature)))
        .map(|(opcode, _)| opcode)
}

/// The instruction and its immediate, if `op` shifts all lanes by one constant.
fn uniform_shift(ir: &Ir, op: Op, lane: Form) -> Option<(Opcode, i64)> {
    let shifts = [
        (
            arith::ShLI::kind(),
            [None, Some(Psllw), Some(Pslld), Some(Psllq)],
        ),
        (
            arith::ShRUI::kind(),
            [None, Some(Psrlw), Some(Psrld), Some(Psrlq)],
        ),
        (arith::ShRSI::kind(), [None, Some(Psraw), Some(Psrad), None]),
    ];
    let (_, variants) = shifts.into_iter().find(|&(kind, _)| kind == ir.kind(op))?;
    lane.lane_variant(variants)
        .zip(arith::splat_int(ir, ir.operands(op)[1]).map(|amount| amount & 63))
}

/// Whether the elementwise `op` can be selected for any of its vectors that fit registers.
pub(in crate::x86) fn is_native(ir: &Ir, op: Op, cpu: Cpu) -> bool {
    let form = |values: &[Value]| Form::of(ir.ty(*values.last()?));
    let (Some(from), Some(to), kind) = (form(ir.operands(op)), form(ir.results(op)), ir.kind(op))
    else {
        return false;
    };
    let is_among = |kinds: &[OpKind]| kinds.contains(&kind);
    if from.bits == 1 {
        return is_among(&ops![arith::AndI, arith::OrI, arith::XOrI, arith::ExtSI]);
    }
    is_among(&ops![
        arith::AddF,
        arith::SubF,
        arith::MulF,
        arith::DivF,
        arith::NegF,
        math::AbsF,
        math::CopySign
    ]) || is_among(&ops![
        math::Sqrt,
        arith::ExtF,
        arith::TruncF,
        arith::CmpF,
        arith::Select,
        arith::Bitcast
    ]) || is_among(&ops![math::Floor, math::Ceil, math::Trunc, math::RoundEven]) && cpu.has(Sse41)
        || is_among(&ops![math::Fma]) && cpu.has(Fma)
        || is_among(&ops![arith::SIToFP]) && from.bits == 32
        || is_among(&ops![arith::FPToSI]) && to.bits == 32
        || is_among(&ops![arith::CmpI]) && (from.bits < 64 || cpu.has(Sse42) || tests_sign(ir, op))
        || is_among(&resizes()) && to.bits > 1 && (from.bits == to.bits || cpu.has(Sse41))
        || direct_opcode(kind, to, cpu).is_some()
        || uniform_shift(ir, op, to).is_some()
}

/// Whether a compare is `x < 0`, by which the legaliser makes masks.
fn tests_sign(ir: &Ir, compare: Op) -> bool {
    let compare = arith::CmpI::from_op_unchecked(compare);
    compare.predicate(ir) == IntPredicate::Slt && arith::splat_int(ir, compare.rhs(ir)) == Some(0)
}

fn resizes() -> [OpKind; 5] {
    ops![
        arith::ExtSI,
        arith::ExtUI,
        arith::TruncI,
        arith::IndexCast,
        arith::IndexCastUI
    ]
}

pub(super) fn rules(rules: &mut Rules) {
    rules
        .0
        .extend(direct().map(|(kind, _)| (kind, Rule::Gives(|s, op| s.lanewise(op)))));
    rules
        .0
        .extend(resizes().map(|kind| (kind, Rule::Gives(|s, op| s.resize_lanes(op)))));
    rules.gives::<arith::CmpI>(|s, op| {
        s.integer_mask(
            arith::CmpI::from_op_unchecked(op).predicate(s.ir),
            s.operands(op),
        )
    });
    rules.gives::<arith::CmpF>(|s, op| {
        s.float_mask(
            arith::CmpF::from_op_unchecked(op).predicate(s.ir),
            s.operands(op),
        )
    });
    rules.gives::<arith::SIToFP>(|s, op| {
        s.unary(
            if s.result_form(op).bits == 64 {
                Cvtdq2pd
            } else {
                Cvtdq2ps
            },
            op,
        )
    });
    rules.gives::<arith::FPToSI>(|s, op| {
        s.unary(
            if s.form(s.ir.operands(op)[0]).bits == 64 {
                Cvttpd2dq
            } else {
                Cvttps2dq
            },
            op,
        )
    });
}

impl Selector<'_> {
    fn unary(&mut self, opcode: Opcode, op: Op) -> Virtual {
        let operand = self.float_arg(self.ir.operands(op)[0]);
        self.def(opcode, self.result_form(op).size(), [operand])
    }

    fn lanewise(&mut self, op: Op) -> Virtual {
        let (form, operands) = (self.result_form(op), self.ir.operands(op));
        if let Some((opcode, amount)) = uniform_shift(self.ir, op, form) {
            let operand = self.reg(operands[0]);
            return self.with_immediate(opcode, form.size(), operand, amount);
        }
        let opcode =
            direct_opcode(self.ir.kind(op), form, self.cpu).expect("the survey has checked the op");
        if operands.len() == 1 {
            self.unary(opcode, op)
        } else {
            self.in_vector_register(opcode, op)
        }
    }

    fn integer_mask(&mut self, predicate: IntPredicate, [lhs, rhs]: [Value; 2]) -> Virtual {
        use IntPredicate::*;
        let form = self.form(lhs);
        let (size, greater) = (
            form.size(),
            form.lane_variant([Pcmpgtb, Pcmpgtw, Pcmpgtd, Pcmpgtq]),
        );
        match predicate {
            Slt if form.bits == 64 && !self.cpu.has(Sse42) => {
                // This is a test of the sign. Copy that from the upper half of each lane.
                let operand = self.reg(lhs);
                let signs = self.with_immediate(Psrad, size, operand, 31);
                self.with_immediate(Pshufd, size, signs, 0b11_11_01_01)
            }
            Eq => self.apply(
                form.lane_variant([Pcmpeqb, Pcmpeqw, Pcmpeqd, Pcmpeqq]),
                [lhs, rhs],
            ),
            Sgt => self.apply(greater, [lhs, rhs]),
            Ugt => {
                // Flipping the sign bits turns the unsigned order into the signed one.
                let signs = pooled(size, form.bits, |_| 1 << (form.bits - 1));
                let [lhs, rhs] = [lhs, rhs]
                    .map(|value| self.arg(value))
                    .map(|operand| self.def(Pxor, size, [operand, signs]));
                self.combine(greater, size, lhs, rhs)
            }
            Slt | Ult => self.integer_mask(predicate.swapped(), [rhs, lhs]),
            Ne | Sle | Sge | Ule | Uge => {
                let opposite = self.integer_mask(predicate.negated(), [lhs, rhs]);
                self.def(
                    Pxor,
                    size,
                    [read(opposite, size), pooled(size, 64, |_| u64::MAX)],
                )
            }
        }
    }

    fn resize_lanes(&mut self, op: Op) -> Virtual {
        let [input] = self.operands(op);
        let (from, to) = (self.form(input), self.result_form(op));
        if from.bits >= to.bits {
            let register = self.reg(input);
            return if from.bits == to.bits {
                register
            } else {
                self.truncate_lanes(register, from, to.bits)
            };
        }
        let is_signed = self.ir.is::<arith::ExtSI>(op) || self.ir.is::<arith::IndexCast>(op);
        let [signed, unsigned] = match (from.bits, to.bits) {
            (8, 16) => [Pmovsxbw, Pmovzxbw],
            (8, 32) => [Pmovsxbd, Pmovzxbd],
            (8, _) => [Pmovsxbq, Pmovzxbq],
            (16, 32) => [Pmovsxwd, Pmovzxwd],
            (16, _) => [Pmovsxwq, Pmovzxwq],
            _ => [Pmovsxdq, Pmovzxdq],
        };
        let source = self.source(
            input,
            Size::holding(to.size().bytes() * 8 / to.bits * from.bits),
        );
        self.def(
            if is_signed { signed } else { unsigned },
            to.size(),
            [source],
        )
    }

    fn truncate_lanes(&mut self, register: Virtual, from: Form, bits: u32) -> Virtual {
        if from.size() == Size::Ymmword {
            let half = Form {
                lanes: from.lanes / 2,
                ..from
            };
            let halves = [register, self.upper_half(register)]
                .map(|part| self.truncate_lanes(part, half, bits));
            return self.concatenate(halves, half.lanes * bits);
        }
        let (kept, stride) = (bits as usize / 8, from.bits as usize / 8);
        let picks = pooled(Size::Xmmword, 8, |byte| {
            ((byte / kept * stride + byte % kept) % 16) as u64
        });
        self.def(
            Pshufb,
            Size::Xmmword,
            [read(register, Size::Xmmword), picks],
        )
    }
}
