//! The error function: a polynomial below 1, and `1 - exp` of one above.

use super::exp::exp_of_modest;
use super::terms::Floats;

/// `erf(x) / x - 1` as a polynomial in `x^2`, for `|x| <= 1`.
const NEAR_SINGLE: &[f64] = &[
    1.283791659e-1,
    -3.761262713e-1,
    1.128360013e-1,
    -2.685444181e-2,
    5.189528743e-3,
    -8.020773362e-4,
    7.888866797e-5,
];
const NEAR_DOUBLE: &[f64] = &[
    0.12837916709551256,
    -0.3761263890318355,
    0.11283791670945244,
    -0.026866170643275112,
    0.0052239776074150665,
    -0.0008548325989315968,
    0.00012055295309697756,
    -1.4924744466285854e-5,
    1.6447515362683738e-6,
    -1.6209158990091487e-7,
    1.3722906260568925e-8,
    -7.801063634486102e-10,
];

/// `log(1 - erf(x))` as a polynomial in `x - 1`, from 1 to where `erf` rounds to 1.
const FAR_SINGLE: &[f64] = &[
    -1.849605525,
    -2.638966149,
    -8.431272561e-1,
    -4.145985425e-2,
    9.812949554e-3,
    -1.762307840e-3,
    1.671722576e-4,
];
const FAR_DOUBLE: &[f64] = &[
    -1.8496055099332482,
    -2.638967514234769,
    -0.843107256359766,
    -0.04156109801775456,
    0.010033825100900494,
    -0.0019779007201180163,
    0.00023731440872115417,
    2.630195954189209e-5,
    -2.721000137244726e-5,
    9.68693077394561e-6,
    -2.1479446014963818e-6,
    2.1688257340237849e-7,
    5.136605178581674e-8,
    -3.0758467987520836e-8,
    7.789767390729245e-9,
    -1.1855100174270852e-9,
    1.0479884490629555e-10,
    -4.156664985480053e-12,
];

pub(super) fn erf<'e, 'ir>(x: Floats<'e, 'ir>) -> Floats<'e, 'ir> {
    let saturation = x.by_format(4.0, 6.0);
    let size = x.abs().at_most(saturation);
    let near = size + size * (size * size).polynomial(x.by_format(NEAR_SINGLE, NEAR_DOUBLE));
    let log_of_rest = (size - 1.0).polynomial(x.by_format(FAR_SINGLE, FAR_DOUBLE));
    let far = x.splat(1.0) - exp_of_modest(log_of_rest);
    size.above(1.0).select(far, near).with_sign_of(x)
}
