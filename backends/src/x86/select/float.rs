//! Floats, alone or in vectors.

use terrace_dialects::arith::{self, FloatPredicate};
use terrace_dialects::llvm::abi::Extension;
use terrace_dialects::math::{self, LibmFunction};
use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::x86::{Address, Base, Inst, Operand, Reg, Size};
use terrace_ir::prelude::*;

use super::operands::pooled;
use super::{Feature, Selector, read};
use crate::machine::{LowerCalls, Select, Table, VReg};
use crate::selection_table;
use crate::x86::Cpu;
use crate::x86::emit::has_evex_form;
use crate::x86::machine_type::{FloatOpcodes, MachineType};

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    arith::AddF(x, y) => s.float_binary([Addss, Addsd, Addps, Addpd], x, y);
    arith::SubF(x, y) => s.float_binary([Subss, Subsd, Subps, Subpd], x, y);
    arith::MulF(x, y) => s.float_binary([Mulss, Mulsd, Mulps, Mulpd], x, y);
    arith::DivF(x, y) => s.float_binary([Divss, Divsd, Divps, Divpd], x, y);
    arith::RemF(..) => s.call_float_function("fmod");
    arith::NegF(x) => s.with_mask(Xorps, x, s.sign_bit());
    math::AbsF(x) => s.with_mask(Andps, x, !s.sign_bit());
    math::CopySign(magnitude, sign) => s.copy_sign(magnitude, sign);
    math::Sqrt(x) => s.float_unary([Sqrtss, Sqrtsd, Sqrtps, Sqrtpd], x, None);
    math::Floor(x) if s.has(Feature::Sse41) => s.float_unary(ROUND, x, Some(DOWN));
    math::Ceil(x) if s.has(Feature::Sse41) => s.float_unary(ROUND, x, Some(UP));
    math::Trunc(x) if s.has(Feature::Sse41) => s.float_unary(ROUND, x, Some(TO_ZERO));
    math::RoundEven(x) if s.has(Feature::Sse41) => s.float_unary(ROUND, x, Some(CURRENT_MODE));
    math::Fma(a, b, c) if s.has(Feature::Fma) => s.multiply_add(a, b, c);
    math::Floor | math::Ceil | math::Trunc | math::RoundEven | math::Fma (..) => s.call_libm();
    arith::ExtF(x) => s.float_unary([Cvtss2sd, Cvtss2sd, Cvtps2pd, Cvtps2pd], x, None);
    arith::TruncF(x) => s.float_unary([Cvtsd2ss, Cvtsd2ss, Cvtpd2ps, Cvtpd2ps], x, None);
    arith::Bitcast(x) => s.bitcast(x);
};

const ROUND: FloatOpcodes = [Roundss, Roundsd, Roundps, Roundpd];
/// The immediates of `round`, which also say not to raise the inexact flag.
const DOWN: i64 = 9;
const UP: i64 = 10;
const TO_ZERO: i64 = 11;
/// To even, unless the program has set another mode, which C's `nearbyint` follows.
const CURRENT_MODE: i64 = 12;

/// The two forms of a fused multiply-add, by the operand that each overwrites.
struct Fused {
    into_addend: FloatOpcodes,
    into_factor: FloatOpcodes,
}

const PRODUCT_PLUS: Fused = Fused {
    into_addend: [Vfmadd231ss, Vfmadd231sd, Vfmadd231ps, Vfmadd231pd],
    into_factor: [Vfmadd213ss, Vfmadd213sd, Vfmadd213ps, Vfmadd213pd],
};
const PRODUCT_MINUS: Fused = Fused {
    into_addend: [Vfmsub231ss, Vfmsub231sd, Vfmsub231ps, Vfmsub231pd],
    into_factor: [Vfmsub213ss, Vfmsub213sd, Vfmsub213ps, Vfmsub213pd],
};
const MINUS_PRODUCT: Fused = Fused {
    into_addend: [Vfnmadd231ss, Vfnmadd231sd, Vfnmadd231ps, Vfnmadd231pd],
    into_factor: [Vfnmadd213ss, Vfnmadd213sd, Vfnmadd213ps, Vfnmadd213pd],
};

/// The bytes that an arithmetic instruction reads.
fn operand_size(ty: MachineType) -> Size {
    if ty.is_vector() {
        ty.size()
    } else {
        ty.memory_size()
    }
}

/// Whether the second of the two sources of `opcode` can be a broadcast lane of a `ty`.
fn takes_broadcast(opcode: Opcode, ty: MachineType, cpu: Cpu) -> bool {
    let register = Operand::Reg(Reg::Def(None), ty.size());
    let number = Operand::Broadcast(Address::new(Base::None, 0), Size::holding(ty.bits));
    has_evex_form(&Inst::new(opcode, [register, register, number]), cpu)
}

impl Selector {
    /// Calls the function of the math library that the present op names.
    pub(super) fn call_libm(&mut self) -> VReg {
        let function = self.ir.interface::<dyn LibmFunction>(self.op());
        self.call_float_function(function.expect("the op names one").libm_name())
    }

    fn call_float_function(&mut self, stem: &str) -> VReg {
        let suffix = self.result_ty().width_variant(["f", ""]);
        self.call_library(Name::new(&format!("{stem}{suffix}")))
    }

    fn float_binary(&mut self, variants: FloatOpcodes, lhs: Value, rhs: Value) -> VReg {
        self.vector_binary(self.result_ty().float_variant(variants), lhs, rhs)
    }

    /// `opcode` of the present op's operands, in the better order if they commute.
    pub(super) fn vector_binary(&mut self, opcode: Opcode, lhs: Value, rhs: Value) -> VReg {
        if !self.ir.has_trait(self.op(), Trait::Commutative) {
            return self.apply(opcode, lhs, rhs);
        }
        let [first, second] = self.commuted(lhs, rhs, operand_size(self.result_ty()));
        self.apply(opcode, first, second)
    }

    pub(super) fn apply(&mut self, opcode: Opcode, lhs: Value, rhs: Value) -> VReg {
        let ty = self.ty(lhs);
        let lhs = self.float_operand(lhs);
        // Not every instruction on integers has a form with a broadcast.
        let rhs = if ty.is_float || takes_broadcast(opcode, ty, self.cpu) {
            self.float_source(rhs, operand_size(ty))
        } else {
            self.source(rhs, operand_size(ty))
        };
        self.def(opcode, ty.size(), [lhs, rhs])
    }

    /// Whether the present op would compute on the undefined upper half of the register of `value`,
    /// and might raise an exception there.
    fn has_spare_lanes(&self, value: Value) -> bool {
        let ir = &self.ir;
        let ty = self.ty(value);
        if ty.lanes != 2 || ty.bits != 32 {
            return false;
        }
        let is_double = |&result: &Value| ir.ty(result).scalar() == Type::f64();
        let widens = ir.results(self.op()).first().is_some_and(is_double);
        // A select of floats that comes here has become a minimum or a maximum.
        !widens && (ir.may_raise(self.op()) || ir.is::<arith::Select>(self.op()))
    }

    /// The register of `value`, with copies of its lanes in any spare ones.
    pub(super) fn float_operand(&mut self, value: Value) -> Operand {
        if !self.has_spare_lanes(value) {
            return self.operand(value);
        }
        let register = self.reg(value);
        let filled = self.with_immediate(Pshufd, Size::Xmmword, register, 0b01_00_01_00);
        read(filled, Size::Xmmword)
    }

    /// The same, or memory that holds `value`.
    fn float_source(&mut self, value: Value, size: Size) -> Operand {
        if self.has_spare_lanes(value) {
            self.float_operand(value)
        } else {
            self.lanewise_source(value, size)
        }
    }

    fn float_unary(&mut self, variants: FloatOpcodes, value: Value, mode: Option<i64>) -> VReg {
        let ty = self.result_ty();
        let operand = self.float_operand(value);
        // A scalar instruction keeps the other lanes of some register. Taking the operand's adds no
        // dependence.
        let mut sources = vec![operand; if ty.is_vector() { 1 } else { 2 }];
        sources.extend(mode.map(Operand::Immediate));
        self.def(ty.float_variant(variants), ty.size(), sources)
    }

    fn sign_bit(&self) -> u64 {
        1 << (self.result_ty().bits - 1)
    }

    /// `opcode` of a value and `mask` in each lane.
    fn with_mask(&mut self, opcode: Opcode, value: Value, mask: u64) -> VReg {
        let ty = self.ty(value);
        let sources = [self.operand(value), pooled(ty.size(), ty.bits, |_| mask)];
        self.def(opcode, ty.size(), sources)
    }

    fn copy_sign(&mut self, magnitude: Value, sign: Value) -> VReg {
        let magnitude = self.with_mask(Andps, magnitude, !self.sign_bit());
        let sign = self.with_mask(Andps, sign, self.sign_bit());
        self.combine(Orps, self.result_ty().size(), magnitude, sign)
    }

    /// The `x` of `-x`, if the present op can do the negation instead.
    fn negated_operand(&self, value: Value) -> Option<Value> {
        let negation = self.ir.defined_by::<arith::NegF>(value)?;
        self.is_in_same_loop(value)
            .then(|| negation.operand(&self.ir))
    }

    fn multiply_add(&mut self, a: Value, b: Value, c: Value) -> VReg {
        let ty = self.result_ty();
        let size = operand_size(ty);
        let (fused, a, c) = match (self.negated_operand(a), self.negated_operand(c)) {
            (Some(a), _) => (MINUS_PRODUCT, a, c),
            (None, Some(c)) => (PRODUCT_MINUS, a, c),
            (None, None) => (PRODUCT_PLUS, a, c),
        };
        let [a, b] = self.commuted(a, b, size);
        // An accumulator is overwritten even if it is read after its loop, to stay in its register.
        let is_computed = self.ir.defining_op(c).is_some();
        let keeps_addend = self.is_folded(c, size) || is_computed && !self.dies(c);
        let overwrites_factor = keeps_addend && self.dies(a) && !self.is_folded(b, size);
        let (variants, [first, second, third]) = if overwrites_factor {
            (fused.into_factor, [a, b, c])
        } else {
            (fused.into_addend, [c, a, b])
        };
        let first = self.float_operand(first);
        let second = self.float_operand(second);
        let third = self.float_source(third, size);
        self.def(
            ty.float_variant(variants),
            ty.size(),
            [first, second, third],
        )
    }

    fn bitcast(&mut self, value: Value) -> VReg {
        let from = self.ty(value);
        let register = self.reg(value);
        match (from.is_integer(), self.result_ty().is_integer()) {
            (true, false) => self.move_to_vector(register, from.memory_size()),
            (false, true) => self.move_to_general(register, from.memory_size()),
            _ => register,
        }
    }

    /// The mask of the lanes where the predicate holds.
    pub(super) fn float_mask(&mut self, predicate: FloatPredicate, lhs: Value, rhs: Value) -> VReg {
        use FloatPredicate::*;
        let ty = self.ty(lhs);
        let has_all_predicates = self.has(Feature::Avx2);
        let mut join = |opcode, first, second| {
            let first = self.float_mask(first, lhs, rhs);
            let second = self.float_mask(second, lhs, rhs);
            self.combine(opcode, ty.size(), first, second)
        };
        let code = match predicate {
            One if !has_all_predicates => return join(Andps, Une, Ord),
            Ueq if !has_all_predicates => return join(Orps, Oeq, Uno),
            False if !has_all_predicates => return join(Andps, Ord, Uno),
            True if !has_all_predicates => return join(Orps, Ord, Uno),
            Ogt | Oge | Ult | Ule if !has_all_predicates => {
                return self.float_mask(predicate.swapped(), rhs, lhs);
            }
            Oeq => 0,
            Olt => 1,
            Ole => 2,
            Uno => 3,
            Une => 4,
            Uge => 5,
            Ugt => 6,
            Ord => 7,
            Ueq => 8,
            Ult => 9,
            Ule => 10,
            False => 11,
            One => 12,
            Oge => 13,
            Ogt => 14,
            True => 15,
        };
        let lhs = self.float_operand(lhs);
        let rhs = self.float_source(rhs, operand_size(ty));
        let opcode = ty.float_variant([Cmpss, Cmpsd, Cmpps, Cmppd]);
        let size = if ty.is_vector() && self.has(Feature::Avx512) {
            Size::Kmask
        } else {
            ty.size()
        };
        self.def(opcode, size, [lhs, rhs, Operand::Immediate(code)])
    }

    /// A select of floats or vectors.
    pub(super) fn select_float(
        &mut self,
        condition: Value,
        if_true: Value,
        if_false: Value,
    ) -> VReg {
        let ty = self.result_ty();
        if let Some(compare) = self.ir.defined_by::<arith::CmpF>(condition)
            && self.is_in_same_loop(condition)
        {
            if let Some(extremum) = self.float_extremum(compare, [if_true, if_false]) {
                return extremum;
            }
            let [lhs, rhs] = self.operands(compare);
            if !ty.is_vector() && self.ty(lhs) == ty {
                let mask = self.float_mask(compare.predicate(&self.ir), lhs, rhs);
                return self.blend_values(mask, if_true, if_false);
            }
        }
        if self.ty(condition).is_bit_mask() {
            return self.select_by_mask(condition, if_true, if_false);
        }
        let mask = if ty.is_vector() {
            self.reg(condition)
        } else {
            let bit = self.extended(condition, Extension::Zero, Size::Qword);
            let ones = self.def(Neg, Size::Qword, [read(bit, Size::Qword)]);
            self.move_to_vector(ones, Size::Qword)
        };
        self.blend_values(mask, if_true, if_false)
    }

    /// `a < b ? a : b` is exactly `min`, for NaNs and zeros too, and likewise `max`.
    fn float_extremum(&mut self, compare: arith::CmpF, mut choices: [Value; 2]) -> Option<VReg> {
        use FloatPredicate::*;
        let [lhs, rhs] = self.operands(compare);
        let mut predicate = compare.predicate(&self.ir);
        if matches!(predicate, Uge | Ule | Ugt | Ult) {
            predicate = predicate.negated();
            choices.reverse();
        }
        let is_same = |first: Value, second: Value| {
            let bits = self.splat_bits(first);
            first == second
                || bits.is_some()
                    && bits == self.splat_bits(second)
                    && self.ty(first) == self.ty(second)
        };
        let takes_first = match choices {
            [first, second] if is_same(first, lhs) && is_same(second, rhs) => predicate,
            [first, second] if is_same(first, rhs) && is_same(second, lhs) => predicate.swapped(),
            _ => return None,
        };
        // Only zeros can be equal and yet differ.
        let is_nonzero = |value| {
            self.splat_bits(value)
                .is_some_and(|bits| bits & !self.sign_bit() != 0)
        };
        let ties_are_harmless = is_nonzero(lhs) || is_nonzero(rhs);
        let variants = match (takes_first, ties_are_harmless) {
            (Olt, _) | (Ole, true) => [Minss, Minsd, Minps, Minpd],
            (Ogt, _) | (Oge, true) => [Maxss, Maxsd, Maxps, Maxpd],
            _ => return None,
        };
        Some(self.apply(self.ty(lhs).float_variant(variants), choices[0], choices[1]))
    }

    fn blend_values(&mut self, mask: VReg, if_true: Value, if_false: Value) -> VReg {
        let size = self.result_ty().size();
        let is_zero = |value| self.splat_bits(value) == Some(0);
        let logic = match (is_zero(if_true), is_zero(if_false)) {
            (_, true) => Some((Andps, if_true)),
            (true, _) => Some((Andnps, if_false)),
            _ => None,
        };
        if let Some((opcode, kept)) = logic {
            let kept = self.reg(kept);
            return self.combine(opcode, size, mask, kept);
        }
        let if_true = self.reg(if_true);
        let if_false = self.reg(if_false);
        self.blend(self.result_ty(), mask, if_true, if_false)
    }

    /// The lanes of one register where `mask` is set, and those of another elsewhere.
    pub(super) fn blend(
        &mut self,
        ty: MachineType,
        mask: VReg,
        if_set: VReg,
        if_clear: VReg,
    ) -> VReg {
        let size = ty.size();
        if self.has(Feature::Avx2) {
            let opcode = ty.lane_variant([Vpblendvb, Vpblendvb, Vblendvps, Vblendvpd]);
            return self.def(
                opcode,
                size,
                [if_clear, if_set, mask].map(|it| read(it, size)),
            );
        }
        let set = self.combine(Andps, size, if_set, mask);
        let clear = self.combine(Andnps, size, mask, if_clear);
        self.combine(Orps, size, set, clear)
    }
}
