//! Powers, as `exp(y * log |x|)` with a sign.
//!
//! The exponential turns the absolute error of that product into a relative one, so the product is
//! computed with more bits than the result has.

use terrace_dialects::arith::FloatPredicate;

use super::exp::{exp, exp_of_sum, greatest_argument};
use super::log::{leading_part, log, log_in_parts};
use super::terms::Floats;

pub(super) fn pow<'e, 'ir>(x: Floats<'e, 'ir>, y: Floats<'e, 'ir>) -> Floats<'e, 'ir> {
    match y.as_constant() {
        Some(2.0) => return x * x,
        Some(3.0) => return x * x * x,
        _ => {}
    }
    let base = x.abs();
    let magnitude = if x.is_single() {
        exp(y.to_double() * log(base.to_double())).to_single()
    } else {
        pow_of_doubles(base, y)
    };
    // These two are 1 even where the product is zero times infinity.
    let one = x.splat(1.0);
    let magnitude = base.equals(1.0).select(one, magnitude);
    let magnitude = y.equals(0.0).select(one, magnitude);
    with_sign(magnitude, x, y)
}

fn pow_of_doubles<'e, 'ir>(base: Floats<'e, 'ir>, y: Floats<'e, 'ir>) -> Floats<'e, 'ir> {
    let [log_high, log_low] = log_in_parts(base);
    let y_high = leading_part(y);
    let product_high = y_high * log_high;
    let product_low = (y - y_high) * log_high + y * log_low;

    // Where the result is zero or infinite, the parts may be NaNs.
    let rough = y * log_high;
    let is_in_range = rough.abs().below(greatest_argument(y));
    exp_of_sum(
        is_in_range.select(product_high, rough),
        is_in_range.select(product_low, y.splat(0.0)),
    )
}

/// A negative `x` gives a negative number to an odd `y`, and a NaN to a fraction.
fn with_sign<'e, 'ir>(
    magnitude: Floats<'e, 'ir>,
    x: Floats<'e, 'ir>,
    y: Floats<'e, 'ir>,
) -> Floats<'e, 'ir> {
    let integral = y.least_integral();
    // All larger floats are even too.
    let size = y.abs().at_most(2.0 * integral);
    let offset = size.below(integral).select(y.splat(integral), y.splat(0.0));
    let encoded = size + offset;
    let is_whole = (encoded - offset).compare(FloatPredicate::Oeq, size);

    let sign = (encoded.bits() << y.sign_position()) & x.bits();
    let to_whole = (magnitude.bits() | sign).floats();
    let has_no_root = x.below(0.0) & x.above(f64::NEG_INFINITY);
    let to_fraction = has_no_root.select(x.splat(f64::NAN), magnitude);
    is_whole.select(to_whole, to_fraction)
}
