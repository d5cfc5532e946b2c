//! The memory of expanded temporaries, and the loops over the strips that share it.

use terrace_dialects::IfBranch;
use terrace_dialects::affine::{Apply, Max, Min};
use terrace_dialects::arith::{
    self, AddI, AndI, CmpI, DivSI, IntPredicate, MaxSI, MinSI, MulI, RemSI, Select, SubI,
};
use terrace_dialects::memref::{Dealloc, Scratch};
use terrace_dialects::scf;
use terrace_ir::{AffineExpr, Builder, InsertPoint, Type, Value};

use super::emit::applied;
use crate::AffineRegion;
use crate::cost::ROW_GRAIN;
use crate::region::{MAX_EXPANDED_BYTES, STRIP_WIDTH};

/// A strip is a multiple of this high, so that it has whole register tiles and few odd cache tiles.
const HEIGHT_GRAIN: i64 = 4 * ROW_GRAIN as i64;

/// So many bytes do not fit, and nor do so many cells. Sizes are capped here, so that nothing
/// overflows.
const TOO_MANY: i64 = MAX_EXPANDED_BYTES + 1;

/// The arrays of a region's webs.
pub(super) struct Temporaries {
    arrays: Vec<Scratch>,
    /// For each of the region's strips, the most iterations that it has.
    strip_lengths: Vec<Value>,
    /// The `i1` that says whether all arrays are there, if there is any to be.
    pub(super) are_usable: Option<Value>,
}

impl Temporaries {
    /// Builds their allocation, which may fail.
    pub(super) fn allocate(builder: &mut Builder<'_>, region: &AffineRegion) -> Self {
        let mut strip_lengths = Vec::new();
        let mut conditions = Vec::new();
        if let Some((rows, others)) = region.strips.split_first() {
            let width = others.first().map(|columns| {
                length_up_to(
                    builder,
                    region,
                    columns.bounds.simplest().length(),
                    STRIP_WIDTH,
                )
            });
            let rows_that_fit = rows_that_fit(builder, region, width);
            let all_rows = length_up_to(builder, region, rows.bounds.simplest().length(), TOO_MANY);
            let height = MinSI::build(builder, rows_that_fit, all_rows);
            let zero = arith::index(builder, 0);
            conditions.push(CmpI::build(builder, IntPredicate::Sgt, height, zero));
            strip_lengths.extend([height].into_iter().chain(width));
        }

        let mut arrays = Vec::new();
        for web in &region.webs {
            let mut shape = vec![None; strip_lengths.len()];
            let mut sizes = strip_lengths.clone();
            for extent in &web.extents[strip_lengths.len()..] {
                let constant = extent.length().as_constant();
                shape.push(constant.map(|length| length.max(1)));
                if constant.is_none() {
                    sizes.push(length_up_to(builder, region, extent.length(), TOO_MANY));
                }
            }
            let array = Scratch::build(builder, Type::memref(&shape, web.element), &sizes);
            conditions.push(array.is_there);
            arrays.push(array);
        }
        let are_usable = conditions
            .into_iter()
            .reduce(|all, next| AndI::build(builder, all, next));
        Self {
            arrays,
            strip_lengths,
            are_usable,
        }
    }

    /// The memref of each web.
    pub(super) fn buffers(&self) -> Vec<Value> {
        self.arrays.iter().map(|array| array.buffer).collect()
    }

    /// Builds the loops over strips, and moves `builder` into them. Returns the parameters of the
    /// region's problem.
    pub(super) fn enter_strips(
        &self,
        builder: &mut Builder<'_>,
        region: &AffineRegion,
    ) -> Vec<Value> {
        let mut params = region.parameters().to_vec();
        for (strip, &most) in region.strips.iter().zip(&self.strip_lengths) {
            let lower = applied(builder, &[], region.parameters(), &strip.bounds.lower);
            let upper = applied(builder, &[], region.parameters(), &strip.bounds.upper);
            let first = Max::create(builder, &lower);
            let end = Min::create(builder, &upper.shifted(1));
            let strips = scf::For::create(builder, first, end, most, &[]);
            builder.set_point(strips.inside(builder));
            let start = strips.counter(builder);
            let rest = SubI::build(builder, end, start);
            params.extend([start, MinSI::build(builder, rest, most)]);
        }
        params
    }

    /// Builds the release of those that are there.
    pub(super) fn free(self, builder: &mut Builder<'_>) {
        for array in self.arrays {
            let end =
                scf::If::build(builder, array.is_there, &[]).add_branch(builder, IfBranch::Then);
            Dealloc::build(
                &mut builder.at(InsertPoint::Before(end.into())),
                array.buffer,
            );
        }
    }
}

/// Builds the number of iterations of the outermost loop for which there is memory, if strips have
/// this `width`.
fn rows_that_fit(builder: &mut Builder<'_>, region: &AffineRegion, width: Option<Value>) -> Value {
    let too_many = arith::index(builder, TOO_MANY);
    let mut row_bytes = arith::index(builder, 0);
    for web in &region.webs {
        let mut lengths: Vec<Value> = width.into_iter().collect();
        for extent in &web.extents[region.strips.len()..] {
            lengths.push(length_up_to(builder, region, extent.length(), TOO_MANY));
        }
        let mut bytes = arith::index(builder, web.element_bytes);
        for length in lengths {
            // Where `index` has 32 bits, even the product of two capped numbers is too large.
            let room = DivSI::build(builder, too_many, bytes);
            let fits = CmpI::build(builder, IntPredicate::Sle, length, room);
            let product = MulI::build(builder, bytes, length);
            bytes = Select::build(builder, fits, product, too_many);
        }
        row_bytes = AddI::build(builder, row_bytes, bytes);
    }
    let limit = arith::index(builder, MAX_EXPANDED_BYTES);
    let rows = DivSI::build(builder, limit, row_bytes);

    let grain = arith::index(builder, HEIGHT_GRAIN);
    let odd_rows = RemSI::build(builder, rows, grain);
    let whole_grains = SubI::build(builder, rows, odd_rows);
    MaxSI::build(builder, whole_grains, odd_rows)
}

/// Builds `length`, brought into the range from 1 to `most`.
fn length_up_to(
    builder: &mut Builder<'_>,
    region: &AffineRegion,
    length: AffineExpr,
    most: i64,
) -> Value {
    let length = applied(builder, &[], region.parameters(), &[length]);
    let length = Apply::create(builder, &length);
    let one = arith::index(builder, 1);
    let most = arith::index(builder, most);
    let positive = MaxSI::build(builder, length, one);
    MinSI::build(builder, positive, most)
}
