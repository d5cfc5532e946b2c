//! The sine and the cosine, from the quadrant of the argument and its offset from an axis.

use std::f64::consts::FRAC_2_PI;

use terrace_dialects::math;
use terrace_ir::prelude::*;

use super::terms::Floats;

/// `(sin(r) / r - 1) / r^2` as a polynomial in `r^2`, for `|r|` up to a little over `pi / 4`.
const SINE_SINGLE: &[f64] = &[-1.666665356e-1, 8.332089432e-3, -1.950514317e-4];
const SINE_DOUBLE: &[f64] = &[
    -0.16666666666666632,
    0.008333333333322424,
    -0.00019841269829806756,
    2.755731368988968e-6,
    -2.5050757670499968e-8,
    1.589676703424472e-10,
];

/// `(cos(r) - 1) / r^2`, in the same way.
const COSINE_SINGLE: &[f64] = &[-0.5, 4.166664449e-2, -1.388724965e-3, 2.442477310e-5];
const COSINE_DOUBLE: &[f64] = &[
    -0.5,
    0.0416666666666666,
    -0.0013888888888874092,
    2.48015872894618e-5,
    -2.7557314346538345e-7,
    2.0875722507954024e-9,
    -1.1359609489214403e-11,
];

/// `pi / 2` as sums of `f64`s. All parts but the last have 32 bits, so that their products with a
/// number of quadrants are exact.
const QUADRANT_FOR_SINGLE: &[f64] = &[1.5707963267341256, 6.077100506506192e-11];
const QUADRANT_FOR_DOUBLE: &[f64] = &[
    1.5707963267341256,
    6.077100506303966e-11,
    2.0222662487111665e-21,
    8.4784276603689e-32,
];

/// Reducing a larger argument takes many more bits of pi, and is left to the library.
const GREATEST_ARGUMENT: f64 = 100_000.0;

#[derive(Clone, Copy)]
pub(super) enum Wave {
    Sine,
    Cosine,
}

pub(super) fn wave<'e, 'ir>(x: Floats<'e, 'ir>, wave: Wave) -> Floats<'e, 'ir> {
    let encoded_quadrants = x * FRAC_2_PI + x.rounder();
    let r = offset_from_axis(x, encoded_quadrants - x.rounder());
    let square = r * r;
    let sine = r * (square * square.polynomial(x.by_format(SINE_SINGLE, SINE_DOUBLE)) + 1.0);
    let cosine = square * square.polynomial(x.by_format(COSINE_SINGLE, COSINE_DOUBLE)) + 1.0;

    let quadrant = match wave {
        Wave::Sine => encoded_quadrants.bits(),
        Wave::Cosine => encoded_quadrants.bits() + 1,
    };
    let is_odd = (quadrant << x.sign_position()).has_top_bit();
    let sign = (quadrant >> 1) << x.sign_position();
    let result = (is_odd.select(cosine, sine).bits() ^ sign).floats();

    let from_library = |builder: &mut Builder<'_>| match wave {
        Wave::Sine => math::Sin::build(builder, x.value()),
        Wave::Cosine => math::Cos::build(builder, x.value()),
    };
    let is_large = x.abs().above(GREATEST_ARGUMENT);
    is_large.select_rarely(from_library, result)
}

/// `x - quadrants * pi / 2`. Most of its bits may cancel, so it is always computed in `f64`.
fn offset_from_axis<'e, 'ir>(x: Floats<'e, 'ir>, quadrants: Floats<'e, 'ir>) -> Floats<'e, 'ir> {
    if x.is_single() {
        subtract(x.to_double(), quadrants.to_double(), QUADRANT_FOR_SINGLE).to_single()
    } else {
        subtract(x, quadrants, QUADRANT_FOR_DOUBLE)
    }
}

fn subtract<'e, 'ir>(x: Floats<'e, 'ir>, count: Floats<'e, 'ir>, parts: &[f64]) -> Floats<'e, 'ir> {
    parts.iter().fold(x, |rest, &part| rest - count * part)
}
