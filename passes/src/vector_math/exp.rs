//! Exponentials, and the hyperbolic tangent.

use std::f64::consts::{LN_2, LOG2_E};

use super::terms::Floats;

/// `(exp(r) - 1 - r) / r^2` for `|r| <= 0.35`.
const SINGLE: &[f64] = &[
    4.999999808e-1,
    1.666653872e-1,
    4.166719736e-2,
    8.367177017e-3,
    1.388436514e-3,
];
const DOUBLE: &[f64] = &[
    0.5000000000000006,
    0.1666666666666659,
    0.041666666666567424,
    0.008333333333386329,
    0.0013888888934635946,
    0.00019841269730156845,
    2.4801501521552185e-5,
    2.755739352079974e-6,
    2.762755775629592e-7,
    2.5059594550808962e-8,
];

/// `ln 2` in the format of `like`, as a sum. The first part is so short that its product with any
/// exponent is exact.
pub(super) fn ln_2_in_parts(like: Floats<'_, '_>) -> [f64; 2] {
    like.by_format(
        [0.693145751953125, 1.4286068203094173e-6],
        [0.6931471803691238, 1.9082149292705877e-10],
    )
}

/// Beyond this magnitude, `exp` is zero or infinite.
pub(super) fn greatest_argument(like: Floats<'_, '_>) -> f64 {
    like.by_format(104.0, 746.0)
}

/// An argument as `k * ln 2 + r`, with a whole `k` and a small `r`.
struct Reduced<'e, 'ir> {
    /// Its low bits are `k` plus twice the bias of an exponent.
    encoded_k: Floats<'e, 'ir>,
    r: Floats<'e, 'ir>,
}

/// `x` rounded to a whole number, as in [`Reduced::encoded_k`] and as it is.
fn round<'e, 'ir>(x: Floats<'e, 'ir>) -> (Floats<'e, 'ir>, Floats<'e, 'ir>) {
    let offset = x.rounder() + 2.0 * x.exponent_bias();
    let encoded = x + offset;
    (encoded, encoded - offset)
}

impl<'e, 'ir> Reduced<'e, 'ir> {
    fn of(x: Floats<'e, 'ir>) -> Self {
        let [high, low] = ln_2_in_parts(x);
        let (encoded_k, k) = round(x * LOG2_E);
        let r = x - k * high - k * low;
        Self { encoded_k, r }
    }

    /// `exp(r) - 1`.
    fn excess(&self) -> Floats<'e, 'ir> {
        let r = self.r;
        r + r * r * r.polynomial(r.by_format(SINGLE, DOUBLE))
    }

    /// It scales in two halves, since `2^k` itself may be no normal float.
    fn exp(&self) -> Floats<'e, 'ir> {
        let shift = self.r.fraction_bits();
        let exponents = self.encoded_k.bits();
        let half = exponents >> 1;
        let first = (half << shift).floats();
        let second = ((exponents - half) << shift).floats();
        (self.excess() + 1.0) * first * second
    }

    /// `2^k`, which has to be a normal float.
    fn scale(&self) -> Floats<'e, 'ir> {
        let exponent = self.encoded_k.bits() - self.r.exponent_bias() as i64;
        (exponent << self.r.fraction_bits()).floats()
    }
}

fn clamped<'e, 'ir>(x: Floats<'e, 'ir>, magnitude: f64) -> Floats<'e, 'ir> {
    x.at_least(-magnitude).at_most(magnitude)
}

pub(super) fn exp<'e, 'ir>(x: Floats<'e, 'ir>) -> Floats<'e, 'ir> {
    Reduced::of(clamped(x, greatest_argument(x))).exp()
}

/// `exp(x + small)`, without rounding that sum.
pub(super) fn exp_of_sum<'e, 'ir>(x: Floats<'e, 'ir>, small: Floats<'e, 'ir>) -> Floats<'e, 'ir> {
    let mut reduced = Reduced::of(clamped(x, greatest_argument(x)));
    reduced.r = reduced.r + small;
    reduced.exp()
}

/// `exp(x)`, where that is known to be a normal float.
pub(super) fn exp_of_modest<'e, 'ir>(x: Floats<'e, 'ir>) -> Floats<'e, 'ir> {
    let reduced = Reduced::of(x);
    let scale = reduced.scale();
    reduced.excess() * scale + scale
}

pub(super) fn exp2<'e, 'ir>(x: Floats<'e, 'ir>) -> Floats<'e, 'ir> {
    let x = clamped(x, greatest_argument(x) * LOG2_E);
    let (encoded_k, k) = round(x);
    let r = (x - k) * LN_2;
    Reduced { encoded_k, r }.exp()
}

/// `t / (t + 2)` with `t = exp(2 |x|) - 1`, which is computed without cancelling.
pub(super) fn tanh<'e, 'ir>(x: Floats<'e, 'ir>) -> Floats<'e, 'ir> {
    let saturation = x.by_format(10.0, 20.0);
    let reduced = Reduced::of(x.abs().at_most(saturation) * 2.0);
    let scale = reduced.scale();
    let t = reduced.excess() * scale + (scale - 1.0);
    (t / (t + 2.0)).with_sign_of(x)
}
