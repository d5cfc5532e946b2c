//! Logarithms, from `log(m) = 2 atanh(s)` with `s = (m - 1) / (m + 1)`.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use super::exp::ln_2_in_parts;
use super::terms::Floats;

/// `(2 atanh(s) - 2 s) / s^3` as a polynomial in `s^2`, for `|s| <= 0.172`.
const SINGLE: &[f64] = &[6.666677723e-1, 3.997742975e-1, 2.987492388e-1];
const DOUBLE: &[f64] = &[
    0.6666666666666666,
    0.40000000000006364,
    0.2857142856904957,
    0.22222222652080167,
    0.18181775252706447,
    0.15387108510067435,
    0.13249722503271083,
    0.1325489677707559,
];

/// A positive float as `m * 2^e`, with `m` between the square roots of a half and of two.
struct Reduced<'e, 'ir> {
    m: Floats<'e, 'ir>,
    e: Floats<'e, 'ir>,
}

impl<'e, 'ir> Reduced<'e, 'ir> {
    fn of(x: Floats<'e, 'ir>) -> Self {
        let shift = x.fraction_bits();
        let integral = x.least_integral();
        let is_subnormal = x.below(x.by_format(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE));
        let normal = is_subnormal.select(x * integral, x);

        // With this added, the exponent goes up at the root of two, and not at two.
        let least_m = x.splat(FRAC_1_SQRT_2).bits();
        let moved = normal.bits() + (x.splat(1.0).bits() - least_m);
        let m = ((moved & ((1 << shift) - 1)) + least_m).floats();

        let encoded_e = ((moved >> shift) | x.splat(integral).bits()).floats();
        let offset = integral + x.exponent_bias();
        let offset = is_subnormal.select(x.splat(offset + shift as f64), x.splat(offset));
        let e = encoded_e - offset;
        Self { m, e }
    }

    /// `log(m)`. Its first term is exact, so errors in `s` matter little.
    fn log_m(&self) -> Floats<'e, 'ir> {
        let f = self.m - 1.0;
        let s = f / (self.m + 1.0);
        f - s * (f - higher_terms(s))
    }
}

/// `2 atanh(s) / s - 2`.
fn higher_terms<'e, 'ir>(s: Floats<'e, 'ir>) -> Floats<'e, 'ir> {
    let square = s * s;
    square * square.polynomial(s.by_format(SINGLE, DOUBLE))
}

/// `logarithm` where `x` is positive and finite, and otherwise what any logarithm of `x` is.
fn with_special_cases<'e, 'ir>(x: Floats<'e, 'ir>, logarithm: Floats<'e, 'ir>) -> Floats<'e, 'ir> {
    let of_positive = x.below(f64::INFINITY).select(logarithm, x);
    let of_others = x
        .equals(0.0)
        .select(x.splat(f64::NEG_INFINITY), x.splat(f64::NAN));
    x.above(0.0).select(of_positive, of_others)
}

pub(super) fn log<'e, 'ir>(x: Floats<'e, 'ir>) -> Floats<'e, 'ir> {
    let reduced = Reduced::of(x);
    let [high, low] = ln_2_in_parts(x);
    let small_terms = reduced.e * low + reduced.log_m();
    with_special_cases(x, reduced.e * high + small_terms)
}

pub(super) fn log2<'e, 'ir>(x: Floats<'e, 'ir>) -> Floats<'e, 'ir> {
    let reduced = Reduced::of(x);
    with_special_cases(x, reduced.log_m() * LOG2_E + reduced.e)
}

/// The first 21 bits of each `f64`. The product of two such is exact.
pub(super) fn leading_part<'e, 'ir>(x: Floats<'e, 'ir>) -> Floats<'e, 'ir> {
    (x.bits() & (-1 << 32)).floats()
}

/// The logarithm of `f64`s to about 60 bits, as a [leading part](leading_part) and the rest.
pub(super) fn log_in_parts<'e, 'ir>(x: Floats<'e, 'ir>) -> [Floats<'e, 'ir>; 2] {
    let Reduced { m, e } = Reduced::of(x);
    let numerator = m - 1.0;
    let denominator = m + 1.0;
    let denominator_high = leading_part(denominator);
    let denominator_low = m - (denominator_high - 1.0);
    let reciprocal = x.splat(1.0) / denominator;
    let s_high = leading_part(numerator * reciprocal);
    let remainder = numerator - s_high * denominator_high - s_high * denominator_low;
    let s_low = remainder * reciprocal;
    let s = s_high + s_low;

    let [ln_2_high, ln_2_low] = ln_2_in_parts(x);
    let of_exponent = e * ln_2_high;
    let of_mantissa = s_high * 2.0;
    let head = of_exponent + of_mantissa;
    let lost = (of_exponent - head) + of_mantissa;
    let tail = s * higher_terms(s) + (s_low * 2.0 + (e * ln_2_low + lost));

    let high = leading_part(head + tail);
    [with_special_cases(x, high), (head - high) + tail]
}
