//! Alignment peeling: a long loop first runs the few iterations before one of its references
//! reaches the start of a vector in memory, by its address at run time.
//!
//! ```text
//! for i in 0..n { a[i] = x }    =>    p = if n >= 256 { p = to_boundary(a); for i in 0..p { a[i] = x }; p }
//!                                         else { 0 }
//!                                     for i in p..n { a[i] = x }
//! ```

use terrace_dialects::affine::{Apply, For};
use terrace_dialects::arith::{self, AddI, AndI, CmpI, IntPredicate, MulI, ShRUI, SubI};
use terrace_dialects::memref::{ExtractAlignedPointerAsIndex, ExtractStridedMetadata};
use terrace_dialects::{IfBranch, scf};
use terrace_ir::prelude::*;

use super::bounds::{distance, end_of, start_of};
use super::{Refusal, require_nothing_carried, require_unit_step};
use crate::nest::{Reference, Stride};

/// A loop, and a reference in it that walks along a row.
pub(crate) struct AlignmentPeeling {
    op: For,
    reference: Reference,
}

impl AlignmentPeeling {
    /// Checks that the address of `reference` can be worked out before `op`.
    pub(crate) fn check(ir: &Ir, op: For, reference: &Reference) -> Result<Self, Refusal> {
        require_unit_step(ir, op)?;
        require_nothing_carried(ir, op)?;
        if reference.stride_in(ir, op, op.counter(ir)) != Stride::Unit {
            return Err(Refusal::Layout);
        }
        let reference = reference.clone();
        Ok(Self { op, reference })
    }

    /// Aligns the reference to so many `elements`, a power of two, in runs of at least `min_trips`
    /// iterations, which must be more. Returns the loop that runs those before the boundary.
    pub(crate) fn apply(self, ir: &mut Ir, elements: usize, min_trips: i64) -> For {
        let op = self.op;
        let builder = &mut Builder::before(ir, op);
        let start = start_of(builder, op);
        let end = end_of(builder, op);
        let first = Apply::create(builder, &start);
        let trips = Apply::create(builder, &distance(&start, &end));
        let min_trips = arith::index(builder, min_trips);
        let is_long = CmpI::build(builder, IntPredicate::Sge, trips, min_trips);
        let choice = scf::If::build(builder, is_long, &[Type::index()]);
        let long_end = choice.add_branch(builder, IfBranch::Then);
        let short_end = choice.add_branch(builder, IfBranch::Else);
        short_end.set_values(builder, &[first]);

        builder.set_point(InsertPoint::Before(long_end.into()));
        let position = self.build_position(builder, &start);
        let zero = arith::index(builder, 0);
        let back = SubI::build(builder, zero, position);
        let low_bits = arith::index(builder, elements as i64 - 1);
        let skipped = AndI::build(builder, back, low_bits);
        let boundary = AddI::build(builder, first, skipped);
        let head = For::from_op_unchecked(builder.insert_clone(op, &mut Mapping::default()));
        let head_end = AppliedMap::concat([&end, &AppliedMap::symbol(boundary)]);
        head.set_upper(ir, &head_end);
        long_end.set_values(ir, &[boundary]);
        op.set_lower(ir, &AppliedMap::symbol(choice.results(ir)[0]));
        head
    }

    /// Builds the address of the reference in the iteration `start`, counted in elements.
    fn build_position(&self, builder: &mut Builder<'_>, start: &AppliedMap) -> Value {
        let reference = self.reference.at(self.op.counter(builder), start);
        let bytes = builder.context().size_of(builder.ty(reference.value));
        let shift = arith::index(builder, bytes.unwrap_or(1).ilog2().into());
        let pointer = ExtractAlignedPointerAsIndex::build(builder, reference.buffer);
        let base = ShRUI::build(builder, pointer, shift);
        let layout = ExtractStridedMetadata::create(builder, reference.buffer);
        let mut position = AddI::build(builder, base, layout.offset(builder));
        let strides = layout.strides(builder).to_vec();
        for (subscript, stride) in reference.subscripts.split().iter().zip(strides) {
            let subscript = Apply::create(builder, subscript);
            let elements = MulI::build(builder, subscript, stride);
            position = AddI::build(builder, position, elements);
        }
        position
    }
}
