//! Narrow terms of a sum, added up over neighbouring lanes.
//!
//! ```text
//! extui(absdiffui a, b)    =>   dsp.sad8 a, b
//! extui a * extsi b        =>   dsp.dot4 a, b                                for bytes
//! extsi a * extsi b        =>   dsp.dot4 (a + 128), b - dsp.dot4 128, b
//! ```

use terrace_dialects::arith::{self, AddI, Select, SubI, XOrI};
use terrace_dialects::dsp::{Dot2, Dot2Sat, Dot4, SumAbsDiff8};
use terrace_ir::Signedness::{Signed, Unsigned};
use terrace_ir::prelude::*;
use terrace_passes::analysis::LocalRanges;
use terrace_passes::narrowing::{Factor, Summand, resize};

use super::with_lane_bits;
use crate::machine::Legality;
use crate::machine::legalize::expand::{width_of, with};
use crate::machine::legalize::expand_dsp::part_of;

/// Narrow values that fill fewer bits are left to be widened.
const MIN_BITS: usize = 64;
/// 1 in both halves of 32 bits.
const ONES: i64 = 0x0001_0001;
/// The top bit of each byte of 32 bits.
const TOP_BITS: i64 = 0x8080_8080_u32 as i32 as i64;

/// Builds a vector of fewer lanes that add up to the same as those of `term`, if that is narrow.
pub(super) fn sum_neighbours(
    b: &mut Builder<'_>,
    ranges: &LocalRanges,
    term: Value,
    target: &impl Legality,
) -> Option<Value> {
    let (mask, unmasked) = match b.defined_by::<Select>(term) {
        Some(select) if arith::splat_int(b, select.if_false(b)) == Some(0) => {
            (Some(select.condition(b)), select.if_true(b))
        }
        _ => (None, term),
    };
    let summand = Summand::of(b, ranges, unmasked)?;
    let lanes = b.ty(term).lanes();
    let is_product = matches!(summand, Summand::Product(..));
    let least_bits = if is_product { MIN_BITS } else { 2 * MIN_BITS };
    if lanes * (summand.bits(b) as usize) < least_bits {
        return None;
    }
    let bits = width_of(b, term);
    let mut builder = Terms { b, mask, bits };
    match summand {
        Summand::Product(lhs, rhs) => Some(builder.products(lhs, rhs, target)),
        Summand::Distance(lhs, rhs) => Some(builder.distances(lhs, rhs)),
        Summand::Number(narrow, signedness) => builder.numbers(narrow, signedness),
    }
}

struct Terms<'b, 'ir> {
    b: &'b mut Builder<'ir>,
    /// The lanes that count, unless all do.
    mask: Option<Value>,
    /// The width of the lanes of the sum.
    bits: u32,
}

impl Terms<'_, '_> {
    /// `narrow`, with `otherwise` in the lanes that do not count.
    fn masked_or(&mut self, narrow: Value, otherwise: Value) -> Value {
        let select = |mask| Select::build(self.b, mask, narrow, otherwise);
        self.mask.map_or(narrow, select)
    }

    fn masked(&mut self, narrow: Value) -> Value {
        let ty = self.b.ty(narrow);
        let zero = arith::zero(self.b, ty);
        self.masked_or(narrow, zero)
    }

    fn distances(&mut self, lhs: Value, rhs: Value) -> Value {
        let lhs = self.masked_or(lhs, rhs);
        let [lhs, rhs] = [lhs, rhs].map(|bytes| with_lane_bits(self.b, bytes, 64));
        let sums = SumAbsDiff8::build(self.b, lhs, rhs);
        with_lane_bits(self.b, sums, self.bits)
    }

    fn numbers(&mut self, narrow: Value, signedness: Signedness) -> Option<Value> {
        let bits = width_of(self.b, narrow);
        if (bits, signedness) == (32, Signed) {
            return None;
        }
        let narrow = self.masked(narrow);
        if bits == 8 {
            return Some(self.bytes(narrow, signedness));
        }
        let pairs = with_lane_bits(self.b, narrow, 2 * bits);
        let sums = if signedness == Signed {
            with(self.b, Dot2::build, pairs, ONES)
        } else {
            let [low, high] = [0, 1].map(|it| part_of(self.b, (pairs, Unsigned), it, 2));
            AddI::build(self.b, low, high)
        };
        Some(resize(self.b, sums, self.bits, signedness))
    }

    /// A byte is its distance from zero. Signed ones are raised by 128 first.
    fn bytes(&mut self, mut bytes: Value, signedness: Signedness) -> Value {
        if signedness == Signed {
            bytes = with(self.b, XOrI::build, bytes, -128);
        }
        let groups = with_lane_bits(self.b, bytes, 64);
        let sums = with(self.b, SumAbsDiff8::build, groups, 0);
        let sums = with_lane_bits(self.b, sums, self.bits);
        if signedness == Unsigned {
            return sums;
        }
        let bytes_per_lane = i64::from(self.bits / 8);
        with(self.b, SubI::build, sums, 128 * bytes_per_lane)
    }

    /// Both factors in so many `bits`, packed into lanes of `lane_bits`.
    fn packed(&mut self, factors: [Factor; 2], bits: u32, lane_bits: u32) -> [Value; 2] {
        let [lhs, rhs] = factors.map(|factor| factor.build(self.b, bits));
        let lhs = self.masked(lhs);
        [lhs, rhs].map(|it| with_lane_bits(self.b, it, lane_bits))
    }

    fn products(&mut self, lhs: Factor, rhs: Factor, target: &impl Legality) -> Value {
        if lhs.signedness(8).is_some() && rhs.signedness(8).is_some() {
            let sums = self.byte_products(lhs, rhs, target);
            return resize(self.b, sums, self.bits, Signed);
        }
        let may_wrap = 2 * lhs.times(&rhs).1 > i32::MAX.into();
        let [lhs, rhs] = self.packed([lhs, rhs], 16, 32);
        let sums = Dot2::build(self.b, lhs, rhs);
        if self.bits == 32 || !may_wrap {
            return resize(self.b, sums, self.bits, Signed);
        }
        // Twice the square of the least number is one too many for 32 bits.
        let lowered = with(self.b, SubI::build, sums, 1);
        let wide = resize(self.b, lowered, self.bits, Signed);
        with(self.b, AddI::build, wide, 1)
    }

    /// The sums of four products, in 32 bits.
    fn byte_products(&mut self, lhs: Factor, rhs: Factor, target: &impl Legality) -> Value {
        let is_mixed = |[lhs, rhs]: &[Factor; 2]| lhs.fits(8, Unsigned) && rhs.fits(8, Signed);
        let mixed = [[lhs, rhs], [rhs, lhs]].into_iter().find(is_mixed);
        let has = |kind, bits| target.has_instruction(kind, Type::vector(&[4], Type::int(bits)));
        if has(Dot4::kind(), 32) {
            let [x, y] = self.packed(mixed.unwrap_or([lhs, rhs]), 8, 32);
            return match mixed {
                Some(_) => Dot4::build(self.b, x, y),
                None if lhs.fits(8, Signed) => self.biased_products([x, y], 0),
                None => self.biased_products([x, y], 1),
            };
        }
        let (least, most) = lhs.times(&rhs);
        let pairs_fit = 2 * least >= i16::MIN.into() && 2 * most <= i16::MAX.into();
        if let Some(factors) = mixed.filter(|_| pairs_fit && has(Dot2Sat::kind(), 16)) {
            let [x, y] = self.packed(factors, 8, 16);
            let pairs = Dot2Sat::build(self.b, x, y);
            let pairs = with_lane_bits(self.b, pairs, 32);
            return with(self.b, Dot2::build, pairs, ONES);
        }
        self.even_and_odd_products([lhs, rhs])
    }

    /// The products of bytes of one signedness. Flipping the top bits of the operand at `position`
    /// gives it the other, and the products with those bits alone are what that adds.
    fn biased_products(&mut self, mut operands: [Value; 2], position: usize) -> Value {
        let ty = self.b.ty(operands[0]);
        let top_bits = arith::int(self.b, TOP_BITS, ty);
        operands[position] = XOrI::build(self.b, operands[position], top_bits);
        let biased = Dot4::build(self.b, operands[0], operands[1]);
        operands[position] = top_bits;
        let excess = Dot4::build(self.b, operands[0], operands[1]);
        SubI::build(self.b, biased, excess)
    }

    /// Widens the even and the odd bytes where they are, which needs no shuffle.
    fn even_and_odd_products(&mut self, factors: [Factor; 2]) -> Value {
        let pairs = self.packed(factors, 8, 16);
        let [even, odd] = [0, 1].map(|index| {
            let [lhs, rhs] = [0, 1].map(|side: usize| {
                let signedness = factors[side].signedness(8).expect("it is a byte");
                let words = part_of(self.b, (pairs[side], signedness), index, 2);
                with_lane_bits(self.b, words, 32)
            });
            Dot2::build(self.b, lhs, rhs)
        });
        AddI::build(self.b, even, odd)
    }
}
