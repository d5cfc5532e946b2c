//! Floats, alone or in vectors.

use terrace_dialects::arith::{self, FloatPredicate};
use terrace_dialects::math::{self, LibmFunction};
use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::x86::{Operand, Size};
use terrace_ir::prelude::*;

use super::operands::pooled;
use super::{Arg, Rule, Rules, Selector, Virtual, read};
use crate::x86::Feature;
use crate::x86::form::Form;

/// The immediates of `round`, which also say not to raise the inexact flag.
const DOWN: i64 = 9;
const UP: i64 = 10;
const TO_ZERO: i64 = 11;
/// To even, unless the program has set another mode, which C's `nearbyint` follows.
const CURRENT_MODE: i64 = 12;

/// A fused multiply-add that overwrites its addend, and one that overwrites a factor.
type Fused = [[Opcode; 4]; 2];
const PRODUCT_PLUS: Fused = [
    [Vfmadd231ss, Vfmadd231sd, Vfmadd231ps, Vfmadd231pd],
    [Vfmadd213ss, Vfmadd213sd, Vfmadd213ps, Vfmadd213pd],
];
const PRODUCT_MINUS: Fused = [
    [Vfmsub231ss, Vfmsub231sd, Vfmsub231ps, Vfmsub231pd],
    [Vfmsub213ss, Vfmsub213sd, Vfmsub213ps, Vfmsub213pd],
];
const MINUS_PRODUCT: Fused = [
    [Vfnmadd231ss, Vfnmadd231sd, Vfnmadd231ps, Vfnmadd231pd],
    [Vfnmadd213ss, Vfnmadd213sd, Vfnmadd213ps, Vfnmadd213pd],
];

pub(super) fn rules(rules: &mut Rules) {
    rules.gives::<arith::AddF>(|s, op| s.float_binary(op, [Addss, Addsd, Addps, Addpd]));
    rules.gives::<arith::SubF>(|s, op| s.float_binary(op, [Subss, Subsd, Subps, Subpd]));
    rules.gives::<arith::MulF>(|s, op| s.float_binary(op, [Mulss, Mulsd, Mulps, Mulpd]));
    rules.gives::<arith::DivF>(|s, op| s.float_binary(op, [Divss, Divsd, Divps, Divpd]));
    rules.gives::<arith::RemF>(|s, op| s.call_library(op, "fmod"));
    rules.gives::<arith::NegF>(|s, op| s.with_sign_mask(Xorps, s.ir.operands(op)[0], true));
    rules.gives::<math::AbsF>(|s, op| s.with_sign_mask(Andps, s.ir.operands(op)[0], false));
    rules.gives::<math::CopySign>(|s, op| {
        let [magnitude, sign] = s.operands(op);
        let parts = [
            s.with_sign_mask(Andps, magnitude, false),
            s.with_sign_mask(Andps, sign, true),
        ];
        s.combine(Orps, s.result_form(op).size(), parts[0], parts[1])
    });
    rules.gives::<math::Sqrt>(|s, op| s.float_unary(op, [Sqrtss, Sqrtsd, Sqrtps, Sqrtpd], None));
    rules.gives::<math::RoundEven>(|s, op| s.round(op, CURRENT_MODE));
    rules.gives::<math::Floor>(|s, op| s.round(op, DOWN));
    rules.gives::<math::Ceil>(|s, op| s.round(op, UP));
    rules.gives::<math::Trunc>(|s, op| s.round(op, TO_ZERO));
    rules.gives::<math::Fma>(|s, op| {
        if s.cpu.has(Feature::Fma) {
            s.multiply_add(op)
        } else {
            s.call_libm(op)
        }
    });
    rules.gives::<arith::ExtF>(|s, op| {
        s.float_unary(op, [Cvtss2sd, Cvtss2sd, Cvtps2pd, Cvtps2pd], None)
    });
    rules.gives::<arith::TruncF>(|s, op| {
        s.float_unary(op, [Cvtsd2ss, Cvtsd2ss, Cvtpd2ps, Cvtpd2ps], None)
    });
    rules.gives::<arith::SIToFP>(|s, op| s.integer_to_float(op, true));
    rules.gives::<arith::UIToFP>(|s, op| s.integer_to_float(op, false));
    rules.gives::<arith::FPToSI>(|s, op| s.float_to_integer(op));
    rules.gives::<arith::FPToUI>(|s, op| s.float_to_integer(op));
    rules.gives::<arith::Bitcast>(|s, op| {
        let [input] = s.operands(op);
        let (register, from) = (s.reg(input), s.form(input));
        if from.is_integer() == s.result_form(op).is_integer() {
            register
        } else {
            s.transfer(register, from)
        }
    });
}

/// The rule for any op that names its function in the math library.
pub(super) fn library_rule(ir: &Ir, op: Op) -> Option<Rule> {
    ir.implements::<dyn LibmFunction>(op)
        .then_some(Rule::Gives(|s, op| s.call_libm(op)))
}

/// The bytes that an arithmetic instruction reads.
fn operand_size(form: Form) -> Size {
    if form.is_vector() {
        form.size()
    } else {
        form.memory_size()
    }
}

impl Selector<'_> {
    fn call_libm(&mut self, op: Op) -> Virtual {
        self.call_library(
            op,
            self.ir
                .interface::<dyn LibmFunction>(op)
                .expect("the op names a function")
                .libm_name(),
        )
    }

    fn call_library(&mut self, op: Op, stem: &str) -> Virtual {
        let form = self.result_form(op);
        let name = Name::new(&[stem, if form.bits == 32 { "f" } else { "" }].concat());
        self.call(Operand::Library(name), self.ir.operands(op), &[form])[0]
    }

    fn float_binary(&mut self, op: Op, variants: [Opcode; 4]) -> Virtual {
        self.in_vector_register(self.result_form(op).float_variant(variants), op)
    }

    /// `opcode` of the two operands of `op`.
    pub(super) fn in_vector_register(&mut self, opcode: Opcode, op: Op) -> Virtual {
        let (operands, size) = (self.operands(op), operand_size(self.result_form(op)));
        let commutes = self.ir.has_trait(op, Trait::Commutative);
        self.apply(
            opcode,
            if commutes {
                self.commuted(operands, size)
            } else {
                operands
            },
        )
    }

    pub(super) fn apply(&mut self, opcode: Opcode, [lhs, rhs]: [Value; 2]) -> Virtual {
        let form = self.form(lhs);
        let sources = [
            self.float_arg(lhs),
            self.float_source(rhs, operand_size(form)),
        ];
        self.def(opcode, form.size(), sources)
    }

    /// Whether the present op would compute on the undefined upper half of the register of `value`, and might raise an
    /// exception there.
    fn has_spare_lanes(&self, value: Value) -> bool {
        let form = self.form(value);
        let widens = self
            .ir
            .results(self.op)
            .first()
            .is_some_and(|&result| self.ir.ty(result).scalar() == Type::f64());
        // A select of floats that comes here has become a minimum or a maximum.
        let may_raise = self.ir.may_raise(self.op) || self.ir.is::<arith::Select>(self.op);
        form.lanes == 2 && form.bits == 32 && !widens && may_raise
    }

    /// The register of `value`, with copies of its lanes in any spare ones.
    pub(super) fn float_arg(&mut self, value: Value) -> Arg {
        if !self.has_spare_lanes(value) {
            return self.arg(value);
        }
        let register = self.reg(value);
        read(
            self.with_immediate(Pshufd, Size::Xmmword, register, 0b01_00_01_00),
            Size::Xmmword,
        )
    }

    /// The same, or memory that holds `value`.
    fn float_source(&mut self, value: Value, size: Size) -> Arg {
        if self.has_spare_lanes(value) {
            self.float_arg(value)
        } else {
            self.source(value, size)
        }
    }

    fn float_unary(&mut self, op: Op, variants: [Opcode; 4], mode: Option<i64>) -> Virtual {
        let (form, operand) = (
            self.result_form(op),
            self.float_arg(self.ir.operands(op)[0]),
        );
        // A scalar instruction keeps the other lanes of some register. Taking the operand's adds no dependence.
        let sources = std::iter::repeat_n(operand, if form.is_vector() { 1 } else { 2 });
        self.def(
            form.float_variant(variants),
            form.size(),
            sources.chain(mode.map(Operand::Immediate)),
        )
    }

    fn round(&mut self, op: Op, mode: i64) -> Virtual {
        match self.cpu.has(Feature::Sse41) {
            true => self.float_unary(op, [Roundss, Roundsd, Roundps, Roundpd], Some(mode)),
            false => self.call_libm(op),
        }
    }

    /// `opcode` of a value and the sign bits, or all other bits.
    fn with_sign_mask(&mut self, opcode: Opcode, value: Value, of_sign: bool) -> Virtual {
        let (form, operand) = (self.form(value), self.arg(value));
        let mask = (1 << (form.bits - 1)) - u64::from(!of_sign);
        self.def(
            opcode,
            form.size(),
            [operand, pooled(form.size(), form.bits, |_| mask)],
        )
    }

    fn multiply_add(&mut self, op: Op) -> Virtual {
        let ([a, b, c], form) = (self.operands(op), self.result_form(op));
        let negated = |value| {
            Some(self.ir.defined_by::<arith::NegF>(value)?.operand(self.ir))
                .filter(|_| self.is_nearby(value))
        };
        let ([into_addend, into_factor], a, c) = match (negated(a), negated(c)) {
            (Some(a), _) => (MINUS_PRODUCT, a, c),
            (None, Some(c)) => (PRODUCT_MINUS, a, c),
            (None, None) => (PRODUCT_PLUS, a, c),
        };
        let size = operand_size(form);
        let [a, b] = self.commuted([a, b], size);
        // An accumulator is overwritten even if it is read after its loop, so that it stays in its register.
        let keeps_addend =
            self.is_folded(c, size) || self.ir.defining_op(c).is_some() && !self.dies(c);
        let (variants, [first, second, third]) =
            match keeps_addend && self.dies(a) && !self.is_folded(b, size) {
                true => (into_factor, [a, b, c]),
                false => (into_addend, [c, a, b]),
            };
        let sources = [
            self.float_arg(first),
            self.float_arg(second),
            self.float_source(third, size),
        ];
        self.def(form.float_variant(variants), form.size(), sources)
    }

    fn integer_to_float(&mut self, op: Op, is_signed: bool) -> Virtual {
        let ([input], form) = (self.operands(op), self.result_form(op));
        let size = if is_signed {
            self.form(input).size()
        } else {
            Size::Qword
        };
        let (integer, zero) = (
            self.extended(input, is_signed, size),
            self.def(Zero, Size::Xmmword, []),
        );
        self.def(
            if form.bits == 64 { Cvtsi2sd } else { Cvtsi2ss },
            Size::Xmmword,
            [read(zero, Size::Xmmword), read(integer, size)],
        )
    }

    fn float_to_integer(&mut self, op: Op) -> Virtual {
        let [input] = self.operands(op);
        let size = self.form(input).memory_size();
        let source = self.source(input, size);
        self.def(
            if size == Size::Qword {
                Cvttsd2si
            } else {
                Cvttss2si
            },
            Size::Qword,
            [source],
        )
    }

    /// All ones in each lane where the predicate holds.
    pub(super) fn float_mask(
        &mut self,
        predicate: FloatPredicate,
        [lhs, rhs]: [Value; 2],
    ) -> Virtual {
        use FloatPredicate::*;
        let form = self.form(lhs);
        let mut both = |opcode, first, second| {
            let masks = [first, second].map(|predicate| self.float_mask(predicate, [lhs, rhs]));
            self.combine(opcode, form.size(), masks[0], masks[1])
        };
        let code = match predicate {
            One => return both(Andps, Une, Ord),
            Ueq => return both(Orps, Oeq, Uno),
            False => return both(Andps, Ord, Uno),
            True => return both(Orps, Ord, Uno),
            Ogt | Oge | Ult | Ule => return self.float_mask(predicate.swapped(), [rhs, lhs]),
            Oeq => 0,
            Olt => 1,
            Ole => 2,
            Uno => 3,
            Une => 4,
            Uge => 5,
            Ugt => 6,
            Ord => 7,
        };
        let sources = [
            self.float_arg(lhs),
            self.float_source(rhs, operand_size(form)),
            Operand::Immediate(code),
        ];
        self.def(
            form.float_variant([Cmpss, Cmpsd, Cmpps, Cmppd]),
            form.size(),
            sources,
        )
    }

    /// A select of floats or vectors.
    pub(super) fn select_float(&mut self, op: Op) -> Virtual {
        let (ir, [condition, if_true, if_false], form) =
            (self.ir, self.operands(op), self.result_form(op));
        let compare = ir
            .defined_by::<arith::CmpF>(condition)
            .filter(|_| self.is_nearby(condition));
        let compare = compare.map(|compare| (compare.predicate(ir), self.operands(compare.into())));
        if let Some(extremum) =
            compare.and_then(|compare| self.extremum_of(compare, [if_true, if_false]))
        {
            return extremum;
        }
        let mask = match compare {
            _ if form.is_vector() => self.reg(condition),
            Some((predicate, compared)) if self.form(compared[0]) == form => {
                self.float_mask(predicate, compared)
            }
            _ => {
                let bit = self.extended(condition, false, Size::Qword);
                let mask = self.def(Neg, Size::Qword, [read(bit, Size::Qword)]);
                self.transfer(mask, Form::POINTER)
            }
        };
        let choices = [self.arg(if_true), self.arg(if_false)];
        self.blend(form, mask, choices)
    }

    /// `a < b ? a : b` is exactly `min`, for NaNs and zeros too, and likewise `max`.
    fn extremum_of(
        &mut self,
        (predicate, [lhs, rhs]): (FloatPredicate, [Value; 2]),
        choices: [Value; 2],
    ) -> Option<Virtual> {
        let (predicate, choices) = match predicate {
            FloatPredicate::Uge | FloatPredicate::Ule => {
                (predicate.negated(), [choices[1], choices[0]])
            }
            _ => (predicate, choices),
        };
        let predicate = if choices == [lhs, rhs] {
            predicate
        } else {
            (choices == [rhs, lhs]).then(|| predicate.swapped())?
        };
        let variants = match predicate {
            FloatPredicate::Olt => [Minss, Minsd, Minps, Minpd],
            FloatPredicate::Ogt => [Maxss, Maxsd, Maxps, Maxpd],
            _ => return None,
        };
        Some(self.apply(self.form(lhs).float_variant(variants), choices))
    }

    /// The first of two registers in the lanes where `mask` is set, and the second in the others.
    pub(super) fn blend(
        &mut self,
        form: Form,
        mask: Virtual,
        [if_true, if_false]: [Arg; 2],
    ) -> Virtual {
        let (size, mask) = (form.size(), read(mask, form.size()));
        if self.cpu.has(Feature::Avx2) {
            return self.def(
                form.lane_variant([Vpblendvb, Vpblendvb, Vblendvps, Vblendvpd]),
                size,
                [if_false, if_true, mask],
            );
        }
        let parts = [
            self.def(Andps, size, [if_true, mask]),
            self.def(Andnps, size, [mask, if_false]),
        ];
        self.combine(Orps, size, parts[0], parts[1])
    }
}
