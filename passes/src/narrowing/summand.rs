//! The terms of a wide sum that are made of narrow values.
//!
//! Vector units add up such terms without widening each lane, as dot products do. The legaliser
//! builds those, and the vectoriser's cost model foresees it, so both ask here.

use terrace_dialects::arith::{self, MulI};
use terrace_dialects::{dsp, vector};
use terrace_ir::prelude::*;

use super::{extension_of, resize};
use crate::analysis::{Interval, LocalRanges};

/// A number, or a vector of them, that is at hand in fewer bits than its type has.
#[derive(Clone, Copy, Debug)]
pub struct Factor {
    value: Value,
    source: Value,
    /// Where it lies.
    pub range: Interval,
    /// The fewest bits in which it can be had without truncating it in the loop.
    source_bits: u32,
}

impl Factor {
    /// Describes an integer, or a vector of them.
    pub fn of(ir: &Ir, ranges: &LocalRanges, value: Value) -> Option<Self> {
        let mut source = value;
        while let Some((input, _)) = extension_of(ir, source) {
            source = input;
        }
        let source_bits = if is_uniform(ir, source) {
            8
        } else {
            ir.ty(source).scalar().width()?
        };
        Some(Self {
            value,
            source,
            range: ranges.of(ir, value)?,
            source_bits,
        })
    }

    /// What it is an extension of, or else itself.
    pub fn source(&self) -> Value {
        self.source
    }

    /// Whether it is a constant or a broadcast.
    pub fn is_uniform(&self, ir: &Ir) -> bool {
        is_uniform(ir, self.source)
    }

    /// Whether it is at hand as a number of so many `bits`.
    pub fn fits(&self, bits: u32, signedness: Signedness) -> bool {
        self.source_bits <= bits && self.range.fits(bits, signedness)
    }

    /// How it is at hand as a number of so many `bits`, if it is.
    pub fn signedness(&self, bits: u32) -> Option<Signedness> {
        let readings = [Signedness::Unsigned, Signedness::Signed];
        readings.into_iter().find(|&it| self.fits(bits, it))
    }

    /// The least and the greatest product with `other`.
    pub fn times(&self, other: &Self) -> (i128, i128) {
        self.range.products(other.range)
    }

    /// Builds it in so many `bits`.
    pub fn build(&self, builder: &mut Builder<'_>, bits: u32) -> Value {
        let ty = builder.ty(self.value).with_scalar(Type::int(bits));
        if let Some(only) = self.range.only() {
            return arith::int(builder, Int::new(only.signed(), bits).signed(), ty);
        }
        let Some(broadcast) = builder.defined_by::<vector::Broadcast>(self.value) else {
            return resize(builder, self.value, bits, Signedness::Signed);
        };
        let source = broadcast.source(builder);
        let number = resize(builder, source, bits, Signedness::Signed);
        vector::Broadcast::build(builder, number, ty)
    }
}

fn is_uniform(ir: &Ir, value: Value) -> bool {
    ir.defined_by::<vector::Broadcast>(value).is_some() || ir.constant(value).is_some()
}

/// A term of a sum.
#[derive(Clone, Copy, Debug)]
pub enum Summand {
    /// The product of two numbers of at most 16 bits, in at least 32.
    Product(Factor, Factor),
    /// The distance between two unsigned bytes.
    Distance(Value, Value),
    /// A narrower number, which is read in this way.
    Number(Value, Signedness),
}

impl Summand {
    /// What `term` is, if it is made of narrower values.
    pub fn of(ir: &Ir, ranges: &LocalRanges, term: Value) -> Option<Self> {
        let bits = ir.ty(term).scalar().width()?;
        if bits >= 32
            && let Some([lhs, rhs]) = Self::factors(ir, ranges, term)
            && lhs.fits(16, Signedness::Signed)
            && rhs.fits(16, Signedness::Signed)
        {
            return Some(Self::Product(lhs, rhs));
        }
        let (narrow, signedness) = extension_of(ir, term)?;
        if let Some(distance) = ir.defined_by::<dsp::AbsDiffUI>(narrow)
            && signedness == Signedness::Unsigned
            && ir.ty(narrow).scalar().width() == Some(8)
        {
            return Some(Self::Distance(distance.lhs(ir), distance.rhs(ir)));
        }
        Some(Self::Number(narrow, signedness))
    }

    /// The two numbers whose product `term` is, if it is one or extends one that does not wrap.
    pub fn factors(ir: &Ir, ranges: &LocalRanges, term: Value) -> Option<[Factor; 2]> {
        let extension = extension_of(ir, term);
        let value = extension.map_or(term, |(input, _)| input);
        let product = ir.defined_by::<MulI>(value)?;
        let lhs = Factor::of(ir, ranges, product.lhs(ir))?;
        let rhs = Factor::of(ir, ranges, product.rhs(ir))?;
        if let Some((_, signedness)) = extension {
            let (least, most) = lhs.times(&rhs);
            let limits = Interval::limits(lhs.range.width(), signedness);
            if least < limits.0 || most > limits.1 {
                return None;
            }
        }
        Some([lhs, rhs])
    }

    /// The width of the narrow values that it is made of.
    pub fn bits(&self, ir: &Ir) -> u32 {
        match *self {
            Self::Product(lhs, rhs) => {
                let are_bytes = lhs.signedness(8).is_some() && rhs.signedness(8).is_some();
                if are_bytes { 8 } else { 16 }
            }
            Self::Distance(value, _) | Self::Number(value, _) => {
                ir.ty(value).scalar().width().expect("it is an integer")
            }
        }
    }
}
