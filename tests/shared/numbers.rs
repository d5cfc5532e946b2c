//! Arithmetic whose every bit is defined, apart from those of a NaN, which nothing looks at.

#![allow(dead_code, reason = "each generator uses a part")]

use std::fmt;

use crate::writer::{self, ValueType};

pub type Writer = writer::Writer<Ty>;
pub type Typed = writer::Typed<Ty>;

#[derive(Clone, Copy, PartialEq)]
pub enum Ty {
    Int(u32),
    Float(u32),
}

pub const BOOL: Ty = Ty::Int(1);
pub const I32: Ty = Ty::Int(32);
pub const I64: Ty = Ty::Int(64);

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float(bits) => write!(f, "f{bits}"),
        }
    }
}

impl ValueType for Ty {
    fn constant(self, out: &mut Writer) -> String {
        out.constant(self)
    }
}

const FLOATS: [f64; 10] = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 0.1, -3.25, 1e6, 7.0];

impl Writer {
    /// `number`, wrapped or rounded to `ty`.
    pub fn number(&mut self, ty: Ty, number: i64) -> String {
        match ty {
            Ty::Int(bits) => self.op(format_args!(
                "arith.constant {} : {ty}",
                number << (64 - bits) >> (64 - bits)
            )),
            Ty::Float(_) => self.op(format_args!("arith.constant {number}.0 : {ty}")),
        }
    }

    /// Mostly small, or at the edge of a range.
    pub fn constant(&mut self, ty: Ty) -> String {
        let Ty::Int(bits) = ty else {
            let number = self.one_of(&FLOATS);
            return self.op(format_args!("arith.constant {number:.2} : {ty}"));
        };
        let number = match self.rng.u8(..8) {
            0 => (1_i64 << (bits - 1)).wrapping_sub(self.rng.i64(0..2)),
            1 => self.rng.i64(..),
            2 => 1 << self.rng.u32(..bits),
            3 => self.rng.i64(-20..100),
            _ => self.rng.i64(-1..3),
        };
        self.number(ty, number)
    }

    pub fn binary(&mut self, name: &str, ty: Ty, lhs: &str, rhs: &str) -> String {
        self.op(format_args!("arith.{name} {lhs}, {rhs} : {ty}"))
    }

    pub fn with_number(&mut self, name: &str, ty: Ty, lhs: &str, number: i64) -> String {
        let rhs = self.number(ty, number);
        self.binary(name, ty, lhs, &rhs)
    }

    pub fn select(&mut self, ty: Ty, condition: &str, if_true: &str, if_false: &str) -> String {
        self.op(format_args!(
            "arith.select {condition}, {if_true}, {if_false} : {ty}"
        ))
    }

    pub fn compare(&mut self, ty: Ty, lhs: &str, rhs: &str) -> String {
        let (name, predicate) = match ty {
            Ty::Int(_) => ("cmpi", self.word("eq ne slt sle sgt sge ult ule ugt uge")),
            Ty::Float(_) => (
                "cmpf",
                self.word("oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno"),
            ),
        };
        self.binary(&format!("{name} {predicate},"), ty, lhs, rhs)
    }

    /// Any op of two operands, with the second made safe for it.
    pub fn combine(&mut self, ty: Ty, lhs: &str, rhs: &str) -> String {
        let Ty::Int(bits) = ty else {
            let name = self.word("addf addf addf subf subf mulf mulf divf minimumf maximumf");
            return self.binary(name, ty, lhs, rhs);
        };
        let mut rhs = rhs.to_owned();
        let name = match self.rng.u8(..10) {
            0 if bits > 2 => {
                rhs = self.with_number("andi", ty, &rhs, (1 << bits.ilog2()) - 1);
                self.word("shli shrsi shrui")
            }
            1 if bits > 2 => {
                rhs = if self.rng.bool() {
                    self.positive(bits, &rhs)
                } else {
                    self.divisor(bits)
                };
                self.word("divsi divui remsi remui floordivsi ceildivsi ceildivui")
            }
            _ => self.word("addi addi addi subi subi muli andi ori xori minsi maxsi minui maxui"),
        };
        self.binary(name, ty, lhs, &rhs)
    }

    fn positive(&mut self, bits: u32, value: &str) -> String {
        let small = self.with_number("andi", Ty::Int(bits), value, i64::MAX >> (64 - bits));
        self.with_number("ori", Ty::Int(bits), &small, 1)
    }

    /// A constant that is neither 0 nor -1.
    fn divisor(&mut self, bits: u32) -> String {
        let most = if self.rng.bool() {
            i64::MAX >> (64 - bits)
        } else {
            3.max(12 * i64::from(bits > 4))
        };
        let number = self.rng.i64(2..=most) * if self.one_in(4) { -1 } else { 1 };
        self.number(Ty::Int(bits), number)
    }

    pub fn convert(&mut self, value: &str, from: Ty, to: Ty) -> String {
        let mut value = value.to_owned();
        let name = match (from, to) {
            _ if from == to => return value,
            (Ty::Int(old), Ty::Int(new)) if old < new => self.word("extsi extui"),
            (Ty::Int(_), Ty::Int(_)) => "trunci",
            (Ty::Float(old), Ty::Float(new)) if old < new => "extf",
            (Ty::Float(_), Ty::Float(_)) => "truncf",
            (Ty::Int(_), Ty::Float(_)) => self.word("sitofp uitofp"),
            (Ty::Float(_), Ty::Int(..8)) => {
                let wide = self.convert(&value, from, I64);
                return self.convert(&wide, I64, to);
            }
            // A float that does not fit would give poison, so zero takes its place.
            (Ty::Float(_), Ty::Int(_)) => {
                let size = self.op(format_args!("math.absf {value} : {from}"));
                let fits = self.with_number("cmpf olt,", from, &size, 127);
                let zero = self.number(from, 0);
                let is_signed = self.rng.bool();
                value = self.select(from, &fits, if is_signed { &value } else { &size }, &zero);
                if is_signed { "fptosi" } else { "fptoui" }
            }
        };
        self.op(format_args!("arith.{name} {value} : {from} to {to}"))
    }

    /// A new test of live values, often two tests of one pair.
    pub fn condition(&mut self) -> String {
        let ty = self.ty();
        let lhs = self.value(ty);
        let rhs = self.value(ty);
        let first = self.compare(ty, &lhs, &rhs);
        let second = match self.rng.u8(..8) {
            0 => self.compare(ty, &lhs, &rhs),
            1 => self.compare(ty, &rhs, &lhs),
            2 => self.value(BOOL),
            _ => return first,
        };
        self.combine(BOOL, &first, &second)
    }

    /// Computes something from live values, and makes that live.
    pub fn compute(&mut self, ty: Ty) {
        let lhs = self.value(ty);
        let rhs = self.value(ty);
        let result = match self.rng.u8(..12) {
            0 | 1 => {
                let condition = self.condition();
                self.live.push((condition.clone(), BOOL));
                self.select(ty, &condition, &lhs, &rhs)
            }
            2 => {
                let condition = self.condition();
                self.convert(&condition, BOOL, ty)
            }
            3 | 4 => {
                let from = self.ty();
                let value = self.value(from);
                self.convert(&value, from, ty)
            }
            5 => {
                let name = match ty {
                    Ty::Int(_) => self.word("math.ctpop math.ctlz math.cttz"),
                    Ty::Float(_) => self.word("arith.negf math.absf math.sqrt"),
                };
                self.op(format_args!("{name} {lhs} : {ty}"))
            }
            _ => self.combine(ty, &lhs, &rhs),
        };
        self.live.push((result, ty));
    }

    /// The `i64` checksum `sum`, with `value` mixed in.
    pub fn mix(&mut self, sum: &str, value: &str, ty: Ty) -> String {
        let bits = match ty {
            Ty::Int(_) => self.convert(value, ty, I64),
            Ty::Float(bits) => {
                let is_nan = self.binary("cmpf uno,", ty, value, value);
                let stand_in = self.number(ty, 12345);
                let number = self.select(ty, &is_nan, &stand_in, value);
                let pattern = self.op(format_args!("arith.bitcast {number} : {ty} to i{bits}"));
                self.convert(&pattern, Ty::Int(bits), I64)
            }
        };
        // The shift lets a wrong sign bit reach the others, so that two cannot cancel.
        let scaled = self.with_number("muli", I64, sum, 1_000_003);
        let high = self.with_number("shrui", I64, sum, 29);
        let spread = self.binary("xori", I64, &scaled, &high);
        self.binary("addi", I64, &spread, &bits)
    }
}
