//! Division by a constant as a multiplication, after Granlund and Montgomery.
//!
//! ```text
//! x /u 3   =>   (high half of x * m) >> 1
//! x /u 7   =>   h = high half of x * m;  ((x - h) / 2 + h) >> 2
//! x %u 8   =>   x & 7
//! ```

use terrace_dialects::arith::*;
use terrace_ir::prelude::*;
use terrace_passes::analysis::LocalRanges;

/// The result of `op`, if it divides by a constant other than -1, 0 and 1.
pub(super) fn by_constant(
    builder: &mut Builder<'_>,
    op: Op,
    ranges: &LocalRanges,
) -> Option<Value> {
    let kind = builder.kind(op);
    if !ops![DivSI, RemSI, DivUI, RemUI].contains(&kind) {
        return None;
    }
    let is_signed = ops![DivSI, RemSI].contains(&kind);
    let wants_remainder = ops![RemSI, RemUI].contains(&kind);
    let &[dividend, constant] = builder.operands(op) else {
        return None;
    };
    let divisor = splat_of(builder, constant)?.int().ok()?;
    let magnitude = if is_signed {
        divisor.signed().unsigned_abs()
    } else {
        divisor.unsigned()
    };
    if magnitude <= 1 {
        return None;
    }
    let (_, greatest) = ranges.of(builder, dividend)?.unsigned();
    let mut division = Division {
        ty: builder.ty(dividend),
        builder,
        dividend,
        magnitude,
        width: divisor.width(),
    };
    if wants_remainder && !is_signed && magnitude.is_power_of_two() {
        let mask = division.number((magnitude - 1) as i64);
        return Some(AndI::build(builder, dividend, mask));
    }
    let quotient = if is_signed {
        division.signed()
    } else {
        division.unsigned(greatest as u128)
    };
    Some(if wants_remainder {
        let magnitude = division.number(magnitude as i64);
        let product = MulI::build(builder, quotient, magnitude);
        SubI::build(builder, dividend, product)
    } else if is_signed && divisor.signed() < 0 {
        let zero = division.number(0);
        SubI::build(builder, zero, quotient)
    } else {
        quotient
    })
}

struct Division<'b, 'ir> {
    builder: &'b mut Builder<'ir>,
    dividend: Value,
    magnitude: u64,
    ty: Type,
    width: u32,
}

impl Division<'_, '_> {
    fn number(&mut self, number: i64) -> Value {
        int(self.builder, number, self.ty)
    }

    fn shift(
        &mut self,
        build: fn(&mut Builder<'_>, Value, Value) -> Value,
        value: Value,
        amount: u32,
    ) -> Value {
        if amount == 0 {
            return value;
        }
        let amount = self.number(amount.into());
        build(self.builder, value, amount)
    }

    /// The logarithm of the magnitude, rounded up.
    fn power(&self) -> u32 {
        (self.magnitude - 1).ilog2() + 1
    }

    /// A reciprocal of at most so many `bits`, and the shift after the high half of the product
    /// with it, if some such pair is exact for all magnitudes up to `greatest`.
    fn short_reciprocal(&self, bits: u32, greatest: u128) -> Option<(i64, u32)> {
        let magnitude = u128::from(self.magnitude);
        (0..self.power()).find_map(|shift| {
            let scale = 1_u128 << (self.width + shift);
            let reciprocal = scale.div_ceil(magnitude);
            let error = reciprocal * magnitude - scale;
            let is_exact = reciprocal >> bits == 0 && error * greatest < scale;
            is_exact.then_some((reciprocal as i64, shift))
        })
    }

    /// The quotient of a dividend of at most `greatest`.
    fn unsigned(&mut self, greatest: u128) -> Value {
        let dividend = self.dividend;
        let power = self.power();
        let magnitude = u128::from(self.magnitude);
        if magnitude.is_power_of_two() {
            return self.shift(ShRUI::build, dividend, power);
        }
        if let Some((reciprocal, shift)) = self.short_reciprocal(self.width, greatest) {
            let reciprocal = self.number(reciprocal);
            let high = MulUIExtended::build(self.builder, dividend, reciprocal).high(self.builder);
            return self.shift(ShRUI::build, high, shift);
        }
        // The reciprocal has one bit more than the type. That bit adds the dividend, halved so as
        // not to overflow.
        let reciprocal =
            self.number(((((1 << power) - magnitude) << self.width) / magnitude + 1) as i64);
        let high = MulUIExtended::build(self.builder, dividend, reciprocal).high(self.builder);
        let difference = SubI::build(self.builder, dividend, high);
        let half = self.shift(ShRUI::build, difference, 1);
        let mean = AddI::build(self.builder, half, high);
        self.shift(ShRUI::build, mean, power - 1)
    }

    /// The quotient by the magnitude.
    fn signed(&mut self) -> Value {
        let dividend = self.dividend;
        let power = self.power();
        let sign = self.shift(ShRSI::build, dividend, self.width - 1);
        if self.magnitude.is_power_of_two() {
            let bias = self.shift(ShRUI::build, sign, self.width - power);
            let biased = AddI::build(self.builder, dividend, bias);
            return self.shift(ShRSI::build, biased, power);
        }
        let bits = self.width - 1;
        if let Some((reciprocal, shift)) = self.short_reciprocal(bits, 1 << bits) {
            let reciprocal = self.number(reciprocal);
            let high = MulSIExtended::build(self.builder, dividend, reciprocal).high(self.builder);
            let floor = self.shift(ShRSI::build, high, shift);
            return SubI::build(self.builder, floor, sign);
        }
        // Read as signed, the reciprocal is too small by 2 to the width, which adding the dividend
        // makes up for.
        let reciprocal = self
            .number(((1_u128 << (self.width + power - 1)) / u128::from(self.magnitude) + 1) as i64);
        let high = MulSIExtended::build(self.builder, dividend, reciprocal).high(self.builder);
        let scaled = AddI::build(self.builder, high, dividend);
        let floor = self.shift(ShRSI::build, scaled, power - 1);
        SubI::build(self.builder, floor, sign)
    }
}
