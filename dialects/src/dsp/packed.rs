//! Ops that read each lane as several narrow numbers, and sum over those.
//!
//! `vector.bitcast` packs neighbouring lanes into one, so these ops are elementwise like any other.

use terrace_ir::prelude::*;

use super::{Lanes, binary_ops, saturate_signed, signed, unsigned};

binary_ops! {
    /// The dot product of the signed halves of two integers, wrapping on overflow.
    Dot2 "dsp.dot2" is(Commutative) |lhs, rhs| sum_over(lhs, rhs, 2, |a, b| signed(a) * signed(b));
    /// The dot product of the unsigned halves of one integer and the signed halves of another, saturated as signed.
    Dot2Sat "dsp.dot2_sat" is() |lhs, rhs| saturate_signed(sum_over(lhs, rhs, 2, mixed_product), lhs);
    /// The dot product of the unsigned quarters of one integer and the signed quarters of another.
    Dot4 "dsp.dot4" is() |lhs, rhs| sum_over(lhs, rhs, 4, mixed_product);
    /// The sum of the distances between the unsigned eighths of two integers.
    SumAbsDiff8 "dsp.sad8" is(Commutative) |lhs, rhs| sum_over(lhs, rhs, 8, |a, b| (unsigned(a) - unsigned(b)).abs());
}

fn mixed_product(lhs: Int, rhs: Int) -> i128 {
    unsigned(lhs) * signed(rhs)
}

/// Cuts both numbers into `count` parts, and adds up `term` of each pair.
fn sum_over(lhs: Int, rhs: Int, count: u32, term: fn(Int, Int) -> i128) -> i128 {
    let bits = lhs.width() / count;
    let part = |whole: Int, index: u32| Int::new(whole.unsigned() >> (index * bits), bits);
    (0..count)
        .map(|index| term(part(lhs, index), part(rhs, index)))
        .sum()
}
