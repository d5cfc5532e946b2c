//! Conversions between integers and floats, alone or in vectors.

use terrace_dialects::arith::{FPToSI, FPToUI, SIToFP, UIToFP};
use terrace_dialects::llvm::abi::Extension;
use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::x86::Size;
use terrace_ir::prelude::*;

use super::{Selector, read};
use crate::machine::{Table, VReg};
use crate::selection_table;
use crate::x86::machine_type::MachineType;
use crate::x86::{Cpu, Feature};

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    SIToFP | UIToFP | FPToSI | FPToUI (vector(x)) => s.convert_lanes(x);
    SIToFP(x) => s.integer_to_float(TO_FLOAT, x, Extension::Sign, s.ty(x).size());
    UIToFP(x) if s.ty(x).bits == 64 => s.integer_to_float(UNSIGNED_TO_FLOAT, x, Extension::Zero, Size::Qword);
    UIToFP(x) => s.integer_to_float(TO_FLOAT, x, Extension::Zero, Size::Qword);
    FPToUI(x) if s.result_ty().bits == 64 => s.float_to_integer([Vcvttss2usi, Vcvttsd2usi], x);
    FPToSI | FPToUI (x) => s.float_to_integer([Cvttss2si, Cvttsd2si], x);
};

/// The variants of an instruction for `f32` and `f64`.
type Variants = [Opcode; 2];

const TO_FLOAT: Variants = [Cvtsi2ss, Cvtsi2sd];
const UNSIGNED_TO_FLOAT: Variants = [Vcvtusi2ss, Vcvtusi2sd];

/// An op, with its instructions for integer lanes of 32 bits and of 64.
type Conversion = (fn() -> OpKind, [Variants; 2]);

#[rustfmt::skip]
const ON_LANES: [Conversion; 4] = [
    (SIToFP::kind, [[Cvtdq2ps, Cvtdq2pd],       [Vcvtqq2ps, Vcvtqq2pd]]),
    (UIToFP::kind, [[Vcvtudq2ps, Vcvtudq2pd],   [Vcvtuqq2ps, Vcvtuqq2pd]]),
    (FPToSI::kind, [[Cvttps2dq, Cvttpd2dq],     [Vcvttps2qq, Vcvttpd2qq]]),
    (FPToUI::kind, [[Vcvttps2udq, Vcvttpd2udq], [Vcvttps2uqq, Vcvttpd2uqq]]),
];

/// The instruction for a conversion of vectors, if `cpu` has one.
pub(super) fn vector_opcode(
    kind: OpKind,
    from: MachineType,
    to: MachineType,
    cpu: Cpu,
) -> Option<Opcode> {
    let (float, integer) = if from.is_float {
        (from, to)
    } else {
        (to, from)
    };
    if integer.bits != 32 && integer.bits != 64 {
        return None;
    }
    let &(_, variants) = ON_LANES.iter().find(|row| row.0() == kind)?;
    let opcode = float.width_variant(integer.width_variant(variants));
    let is_in_sse2 = matches!(opcode, Cvtdq2ps | Cvtdq2pd | Cvttps2dq | Cvttpd2dq);
    (is_in_sse2 || cpu.has(Feature::Avx512)).then_some(opcode)
}

impl Selector {
    fn convert_lanes(&mut self, value: Value) -> VReg {
        let kind = self.ir.kind(self.op());
        let ty = self.result_ty();
        let opcode = vector_opcode(kind, self.ty(value), ty, self.cpu);
        let operand = self.float_operand(value);
        self.def(
            opcode.expect("the op has been checked"),
            ty.size(),
            [operand],
        )
    }

    fn integer_to_float(
        &mut self,
        variants: Variants,
        value: Value,
        extension: Extension,
        size: Size,
    ) -> VReg {
        let integer = read(self.extended(value, extension, size), size);
        let zero = read(self.def(Zero, Size::Xmmword, []), Size::Xmmword);
        let opcode = self.result_ty().width_variant(variants);
        self.def(opcode, Size::Xmmword, [zero, integer])
    }

    fn float_to_integer(&mut self, variants: Variants, value: Value) -> VReg {
        let ty = self.ty(value);
        let source = self.source(value, ty.memory_size());
        self.def(ty.width_variant(variants), Size::Qword, [source])
    }
}
