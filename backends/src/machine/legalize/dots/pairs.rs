//! Two products of narrow numbers that are added in each lane, as in a filter or a colour
//! conversion, become one product of pairs.
//!
//! ```text
//! extsi a * 3 + extsi b * 5 : vector<8xi32>   =>   dsp.dot2 [a0 b0, a1 b1, ...], [3 5, 3 5, ...]
//! ```

use terrace_dialects::arith::{self, AddI, OrI, ShLI, SubI};
use terrace_dialects::dsp::{Dot2, Dot2Sat};
use terrace_dialects::vector::{Broadcast, Shuffle};
use terrace_ir::Signedness::{Signed, Unsigned};
use terrace_ir::prelude::*;
use terrace_passes::analysis::LocalRanges;
use terrace_passes::narrowing::{Factor, Summand, resize};

use super::{is_sum, lane_bits, with_lane_bits};
use crate::machine::Legality;
use crate::machine::legalize::expand::with;

/// Most shuffles are cheaper if they stay within blocks of this many bits.
const BLOCK_BITS: u32 = 128;

/// Fuses the pairs of each sum, and returns how many sums had any.
pub(super) fn fuse(ir: &mut Ir, target: &impl Legality) -> Result<usize> {
    let mut roots: Vec<Op> = ir.descendants(ir.root()).collect();
    roots.retain(|&op| is_sum(ir, op) && !is_partial(ir, ir.results(op)[0]));
    let ranges = LocalRanges::default();
    let mut fused = 0;
    for root in roots {
        let sum = ir.results(root)[0];
        let (kind, bits) = match lane_bits(ir, sum) {
            Some(16) => (Dot2Sat::kind(), 8),
            Some(32) => (Dot2::kind(), 16),
            _ => continue,
        };
        let pairing = Pairing {
            ranges: &ranges,
            ty: ir.ty(sum),
            bits,
        };
        if target.has_instruction(kind, pairing.ty)
            && let Some(new) = pairing.rebuild(&mut Builder::before(ir, root), sum)
        {
            ir.replace_op(root, &[new])?;
            fused += 1;
        }
    }
    Ok(fused)
}

/// Whether `value` is a sum that only a larger one beside it needs.
fn is_partial(ir: &Ir, value: Value) -> bool {
    let (Some(op), Some(Use { user, .. })) = (ir.defining_op(value), ir.only_use(value)) else {
        return false;
    };
    is_sum(ir, op) && is_sum(ir, user) && ir.parent_block(op) == ir.parent_block(user)
}

#[derive(Clone, Copy)]
struct Term {
    value: Value,
    is_subtracted: bool,
}

/// The terms of `sum`, from left to right.
fn terms_of(ir: &Ir, sum: Value) -> Vec<Term> {
    let mut terms = Vec::new();
    let mut pending = vec![(sum, false)];
    while let Some((value, is_subtracted)) = pending.pop() {
        match ir.defining_op(value) {
            Some(op) if value == sum || is_partial(ir, value) => {
                pending.push((ir.operands(op)[1], is_subtracted != ir.is::<SubI>(op)));
                pending.push((ir.operands(op)[0], is_subtracted));
            }
            _ => terms.push(Term {
                value,
                is_subtracted,
            }),
        }
    }
    terms
}

#[derive(Clone, Copy)]
enum Weight {
    Constant(i64),
    Varying(Factor),
}

/// A term that is a narrow number times a signed weight.
#[derive(Clone, Copy)]
struct Product {
    term: Term,
    number: Factor,
    weight: Weight,
    /// The least and the greatest that it adds.
    bounds: (i128, i128),
}

struct Pairing<'a> {
    ranges: &'a LocalRanges,
    /// The type of the sum.
    ty: Type,
    /// The width of the factors.
    bits: u32,
}

impl Pairing<'_> {
    /// Builds `sum` anew, if some two of its terms make a pair.
    fn rebuild(&self, b: &mut Builder<'_>, sum: Value) -> Option<Value> {
        let mut others = Vec::new();
        let mut pairs = Vec::new();
        let mut waiting: Vec<Product> = Vec::new();
        for term in terms_of(b, sum) {
            let Some(second) = self.product(b, term) else {
                others.push(term);
                continue;
            };
            match waiting
                .iter()
                .position(|first| self.may_pair(first, &second))
            {
                Some(position) => pairs.push([waiting.remove(position), second]),
                None => waiting.push(second),
            }
        }
        others.extend(waiting.iter().map(|product| product.term));

        let (&first, rest) = pairs.split_first()?;
        let order = self.lane_order(b, &pairs);
        let mut total = self.build_pair(b, first, &order);
        for &pair in rest {
            let next = self.build_pair(b, pair, &order);
            total = AddI::build(b, total, next);
        }
        if !order.is_sorted() {
            let mut places: Vec<i64> = (0..order.len() as i64).collect();
            places.sort_by_key(|&place| order[place as usize]);
            total = Shuffle::build(b, total, total, places.into(), self.ty);
        }
        // The first term may be an accumulator, for which the others must not wait.
        for term in others.into_iter().rev() {
            total = if term.is_subtracted {
                SubI::build(b, total, term.value)
            } else {
                AddI::build(b, total, term.value)
            };
        }
        Some(total)
    }

    fn product(&self, ir: &Ir, term: Term) -> Option<Product> {
        ir.only_use(term.value)?;
        let sign = if term.is_subtracted { -1 } else { 1 };
        let reading = if self.bits == 8 { Unsigned } else { Signed };
        let Some([lhs, rhs]) = Summand::factors(ir, self.ranges, term.value) else {
            // Lanes that are picked from among others cost no more to pick in pairs.
            let number = Factor::of(ir, self.ranges, term.value)?;
            let is_picked = ir.defined_by::<Shuffle>(number.source()).is_some();
            let is_narrow = is_picked && number.fits(self.bits, reading);
            return is_narrow.then(|| Product::with_constant(term, number, sign));
        };
        let mut orders = [[lhs, rhs], [rhs, lhs]];
        if lhs.is_uniform(ir) {
            orders.reverse();
        }
        let fits = |[number, weight]: &[Factor; 2]| {
            number.fits(self.bits, reading) && weight.fits(self.bits, Signed)
        };
        let [number, weight] = orders.into_iter().find(fits)?;
        if let Some(constant) = weight.range.only() {
            let signed = sign * constant.signed();
            let fits = Int::new(signed, self.bits).signed() == signed;
            return fits.then(|| Product::with_constant(term, number, signed));
        }
        (!term.is_subtracted).then(|| Product {
            term,
            number,
            weight: Weight::Varying(weight),
            bounds: number.times(&weight),
        })
    }

    /// A pair of 32 bits wraps as the sum does, but one of 16 would saturate.
    fn may_pair(&self, first: &Product, second: &Product) -> bool {
        let least = first.bounds.0 + second.bounds.0;
        let most = first.bounds.1 + second.bounds.1;
        self.bits == 16 || least >= i16::MIN.into() && most <= i16::MAX.into()
    }

    /// The order in which the lanes of `pairs` are computed. Where several vectors have to be
    /// interleaved, each block is interleaved by itself, and only their sum is put in order.
    fn lane_order(&self, ir: &Ir, pairs: &[[Product; 2]]) -> Vec<i64> {
        let mut factors = Vec::new();
        for product in pairs.as_flattened() {
            factors.push(product.number);
            if let Weight::Varying(weight) = product.weight {
                factors.push(weight);
            }
        }
        factors.retain(|factor| !factor.is_uniform(ir));
        let is_picked = |factor: &Factor| ir.defined_by::<Shuffle>(factor.source()).is_some();
        let mut order: Vec<i64> = (0..self.ty.lanes() as i64).collect();
        if factors.len() > 2 && !factors.iter().any(is_picked) {
            let half_block = i64::from(BLOCK_BITS / self.bits / 2);
            order.sort_by_key(|lane| lane / half_block % 2);
        }
        order
    }

    fn build_pair(&self, b: &mut Builder<'_>, pair: [Product; 2], order: &[i64]) -> Value {
        let numbers = pair.map(|product| product.number.build(b, self.bits));
        let numbers = self.interleave(b, numbers, order);
        let narrow = self.ty.with_scalar(Type::int(self.bits));
        let weights = pair.map(|product| match product.weight {
            Weight::Constant(constant) => arith::int(b, constant, narrow),
            Weight::Varying(factor) => factor.build(b, self.bits),
        });
        let weights = self.interleave(b, weights, order);
        if self.bits == 8 {
            Dot2Sat::build(b, numbers, weights)
        } else {
            Dot2::build(b, numbers, weights)
        }
    }

    /// The vector whose lanes have those of `low` and `high` as their halves, in that `order`.
    fn interleave(&self, b: &mut Builder<'_>, [low, high]: [Value; 2], order: &[i64]) -> Value {
        let wide = 2 * self.bits;
        if let [Some(low), Some(high)] = [low, high].map(|it| arith::splat_int(b, it)) {
            let low = Int::new(low, self.bits).unsigned() as i64;
            return arith::int(b, high << self.bits | low, self.ty);
        }
        if let [Some(low), Some(high)] = [low, high].map(|it| uniform_lane(b, it)) {
            let [low, high] = [low, high].map(|half| resize(b, half, wide, Unsigned));
            let raised = with(b, ShLI::build, high, self.bits.into());
            let both = OrI::build(b, raised, low);
            return Broadcast::build(b, both, self.ty);
        }
        let lanes = self.ty.lanes() as i64;
        let picks = order
            .iter()
            .flat_map(|&lane| [lane, lanes + lane])
            .collect();
        let ty = Type::vector(&[2 * lanes], Type::int(self.bits));
        let interleaved = Shuffle::build(b, low, high, picks, ty);
        with_lane_bits(b, interleaved, wide)
    }
}

impl Product {
    fn with_constant(term: Term, number: Factor, weight: i64) -> Self {
        Self {
            term,
            number,
            weight: Weight::Constant(weight),
            bounds: number.range.products(Int::new(weight, 64).into()),
        }
    }
}

/// The number that all lanes of `vector` are, if they are one.
fn uniform_lane(b: &mut Builder<'_>, vector: Value) -> Option<Value> {
    if let Some(broadcast) = b.defined_by::<Broadcast>(vector) {
        return Some(broadcast.source(b));
    }
    let ty = b.ty(vector).scalar();
    let number = arith::splat_int(b, vector)?;
    Some(arith::int(b, number, ty))
}
