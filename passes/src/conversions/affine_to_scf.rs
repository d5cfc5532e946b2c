//! From `affine` to `scf`, `memref`, `vector` and `arith`.
//!
//! ```text
//! affine.for %i = 0 to %n {                scf.for %i = %c0 to %n step %c1 {
//!   affine.load %m[%i * 2 + 1]      =>       %twice = arith.muli %i, %c2
//!                                            %place = arith.addi %twice, %c1
//!                                            memref.load %m[%place]
//! ```

use terrace_dialects::affine::{self, AppliedMap};
use terrace_dialects::arith::{
    self, AddI, AndI, CeilDivSI, CmpI, FloorDivSI, IntPredicate, MaxSI, MinSI, RemSI, Select, SubI,
};
use terrace_dialects::{memref, scf, vector};
use terrace_ir::prelude::*;
use terrace_ir::rewrite::{Conversion, Converter};

use super::index;

/// Replaces affine loops and conditions by those of `scf`, accesses by those of `memref` and `vector`, and maps by
/// arithmetic.
#[pass("lower-affine")]
pub struct LowerAffine {}

impl Pass for LowerAffine {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        lowerings().illegal_dialect("affine").apply_shallow(ir)
    }
}

/// A conversion with a lowering for each affine op.
pub(super) fn lowerings() -> Conversion<'static> {
    Conversion::default()
        .with(|op: affine::Apply, converter| {
            replace_by_extremum(op.into(), &op.applied(converter), MinSI::build, converter)
        })
        .with(|op: affine::Min, converter| {
            replace_by_extremum(op.into(), &op.applied(converter), MinSI::build, converter)
        })
        .with(|op: affine::Max, converter| {
            replace_by_extremum(op.into(), &op.applied(converter), MaxSI::build, converter)
        })
        .with(|op: affine::Load, converter| access(op.into(), converter))
        .with(|op: affine::Store, converter| access(op.into(), converter))
        .with(|op: affine::VectorLoad, converter| access(op.into(), converter))
        .with(|op: affine::VectorStore, converter| access(op.into(), converter))
        .with(|op: affine::Yield, converter| converter.retype_as(op, scf::Yield::kind()).map(drop))
        .with(|op: affine::Prefetch, converter| converter.replace(op, &[]))
        .with(linearize)
        .with(delinearize)
        .with(sequential_loop)
        .with(parallel_loop)
        .with(condition)
}

type Combine = fn(&mut Builder<'_>, Value, Value) -> Value;

/// Builds the arithmetic for each result of the map.
fn expand(builder: &mut Builder<'_>, applied: &AppliedMap) -> Vec<Value> {
    let (dims, symbols) = applied.operands.split_at(applied.map.dims());
    applied
        .map
        .results()
        .iter()
        .map(|&result| expand_expr(builder, result, dims, symbols))
        .collect()
}

fn expand_expr(
    builder: &mut Builder<'_>,
    expr: AffineExpr,
    dims: &[Value],
    symbols: &[Value],
) -> Value {
    let (op, lhs, rhs) = match *expr.kind() {
        AffineExprKind::Dim(position) => return dims[position],
        AffineExprKind::Symbol(position) => return symbols[position],
        AffineExprKind::Constant(value) => return arith::index(builder, value),
        AffineExprKind::Binary(op, lhs, rhs) => (op, lhs, rhs),
    };
    // A negated first term would take a multiplication, but as the second it is subtracted.
    let is_negated = |expr: AffineExpr| matches!(*expr.kind(), AffineExprKind::Binary(AffineOp::Mul, _, sign) if sign.as_constant() == Some(-1));
    let swaps = op == AffineOp::Add && is_negated(lhs) && !is_negated(rhs);
    let (lhs, rhs) = if swaps { (rhs, lhs) } else { (lhs, rhs) };
    let (combine, rhs): (Combine, _) = match (op, *rhs.kind()) {
        (AffineOp::Add, AffineExprKind::Binary(AffineOp::Mul, term, sign))
            if sign.as_constant() == Some(-1) =>
        {
            (SubI::build, term)
        }
        (AffineOp::Add, _) => (index::add, rhs),
        (AffineOp::Mul, _) => (index::mul, rhs),
        (AffineOp::FloorDiv, _) => (FloorDivSI::build, rhs),
        (AffineOp::CeilDiv, _) => (CeilDivSI::build, rhs),
        (AffineOp::Mod, AffineExprKind::Constant(modulus @ 1..)) if modulus.count_ones() == 1 => {
            (AndI::build, (modulus - 1).into())
        }
        (AffineOp::Mod, _) => (modulo, rhs),
    };
    let lhs = with_stack(|| expand_expr(builder, lhs, dims, symbols));
    let rhs = with_stack(|| expand_expr(builder, rhs, dims, symbols));
    combine(builder, lhs, rhs)
}

/// The remainder that is never negative.
fn modulo(builder: &mut Builder<'_>, value: Value, modulus: Value) -> Value {
    let remainder = RemSI::build(builder, value, modulus);
    let zero = arith::index(builder, 0);
    let is_negative = CmpI::build(builder, IntPredicate::Slt, remainder, zero);
    let raised = AddI::build(builder, remainder, modulus);
    Select::build(builder, is_negative, raised, remainder)
}

fn extremum(builder: &mut Builder<'_>, applied: &AppliedMap, combine: Combine) -> Value {
    let candidates = expand(builder, applied);
    candidates
        .into_iter()
        .reduce(|best, next| combine(builder, best, next))
        .expect("a verified map has a result")
}

fn replace_by_extremum(
    op: Op,
    applied: &AppliedMap,
    combine: Combine,
    converter: &mut Converter<'_>,
) -> Result {
    let result = extremum(converter, applied, combine);
    converter.replace(op, &[result])
}

fn linearize(op: affine::LinearizeIndex, converter: &mut Converter<'_>) -> Result {
    let coordinates = op.coordinates(converter).to_vec();
    let mut position = coordinates[0];
    for (size, &coordinate) in op.inner_sizes(converter).into_iter().zip(&coordinates[1..]) {
        let size = size.to_value(converter);
        let scaled = index::mul(converter, position, size);
        position = index::add(converter, scaled, coordinate);
    }
    converter.replace(op, &[position])
}

fn delinearize(op: affine::DelinearizeIndex, converter: &mut Converter<'_>) -> Result {
    let mut rest = op.position(converter);
    let mut coordinates = Vec::new();
    for size in op.inner_sizes(converter).into_iter().rev() {
        let size = size.to_value(converter);
        let quotient = FloorDivSI::build(converter, rest, size);
        coordinates.push(modulo(converter, rest, size));
        rest = quotient;
    }
    coordinates.push(rest);
    coordinates.reverse();
    converter.replace(op, &coordinates)
}

fn access(op: Op, converter: &mut Converter<'_>) -> Result {
    let affine::ArrayRef {
        memref,
        subscripts,
        value,
        is_store,
        ..
    } = affine::ArrayRef::of(converter, op).expect("a verified access has its map");
    let indices = expand(converter, &subscripts);
    let ty = converter.ty(value);
    let is_element = converter.ty(memref).element() == Some(ty);
    if is_store {
        if is_element {
            memref::Store::build(converter, value, memref, &indices);
        } else {
            vector::Store::build(converter, value, memref, &indices);
        }
        return converter.replace(op, &[]);
    }
    let loaded = if is_element {
        memref::Load::build(converter, memref, &indices)
    } else {
        vector::Load::build(converter, memref, &indices, ty)
    };
    converter.replace(op, &[loaded])
}

/// Gives the blocks of `old` to `new`, and puts that in its place.
fn replace_keeping_regions(old: Op, new: Op, converter: &mut Converter<'_>) -> Result {
    let old_regions = converter.regions(old).to_vec();
    let new_regions = converter.regions(new).to_vec();
    for (from, to) in old_regions.into_iter().zip(new_regions) {
        converter.move_blocks(from, to, None);
    }
    let results = converter.results(new).to_vec();
    converter.replace(old, &results)
}

/// The operands of one dimension of an `scf` loop.
struct Bounds {
    lower: Value,
    upper: Value,
    step: Value,
}

impl Bounds {
    fn build(builder: &mut Builder<'_>, lower: &AppliedMap, upper: &AppliedMap, step: i64) -> Self {
        Self {
            lower: extremum(builder, lower, MaxSI::build),
            upper: extremum(builder, upper, MinSI::build),
            step: arith::index(builder, step),
        }
    }
}

fn sequential_loop(op: affine::For, converter: &mut Converter<'_>) -> Result {
    let lower = op.lower(converter);
    let upper = op.upper(converter);
    let step = op.step(converter);
    let Bounds { lower, upper, step } = Bounds::build(converter, &lower, &upper, step);
    let inits = op.inits(converter).to_vec();
    let types = converter.types(op.results(converter));
    let new = scf::For::build(converter, lower, upper, step, &inits, &types);
    replace_keeping_regions(op.into(), new.into(), converter)
}

fn parallel_loop(op: affine::Parallel, converter: &mut Converter<'_>) -> Result {
    let InsertPoint::Before(end) = op.inside(converter) else {
        return Ok(());
    };
    let mut ranges = op.ranges(converter);
    let location = converter.location(op);
    // `scf.parallel` needs a dimension.
    if ranges.is_empty()
        && let Some(body) = converter.parent_block(end)
    {
        converter.add_arg(body, Type::index(), location);
        ranges.push(affine::Range {
            lower: AppliedMap::constant(0),
            upper: AppliedMap::constant(1),
            step: 1,
        });
    }
    let mut lower = Vec::new();
    let mut upper = Vec::new();
    let mut steps = Vec::new();
    for range in &ranges {
        let bounds = Bounds::build(converter, &range.lower, &range.upper, range.step);
        lower.push(bounds.lower);
        upper.push(bounds.upper);
        steps.push(bounds.step);
    }
    let inits: Vec<Value> = op
        .identities(converter)
        .into_iter()
        .map(|value| arith::Constant::build(converter, value))
        .collect();
    let types = converter.types(&inits);
    yield_to_reduce(op, end, &types, converter)?;
    let new = scf::Parallel::build(converter, &lower, &upper, &steps, &inits, &types);
    replace_keeping_regions(op.into(), new.into(), converter)
}

/// Replaces `end`, the yield of `op`, by an `scf.reduce` with a region for each reduction.
fn yield_to_reduce(
    op: affine::Parallel,
    end: Op,
    types: &[Type],
    converter: &mut Converter<'_>,
) -> Result {
    let parts = converter.operands(end).to_vec();
    let builder = &mut converter.at(InsertPoint::Before(end));
    let reduce = scf::Reduce::build(builder, &parts, parts.len());
    for (index, reduction) in op.reductions(converter).into_iter().enumerate() {
        let combiner = reduce.combiners(converter)[index];
        let block = converter.append_block(combiner, &[types[index]; 2]);
        let total = converter.args(block)[0];
        let part = converter.args(block)[1];
        let builder = &mut converter.at(InsertPoint::End(block));
        let combined = reduction.build(builder, total, part);
        scf::ReduceReturn::build(builder, combined);
    }
    converter.erase_op(end)
}

fn condition(op: affine::If, converter: &mut Converter<'_>) -> Result {
    let applied = op.applied(converter);
    let sides = expand(converter, &applied);
    let zero = arith::index(converter, 0);
    let mut all = None;
    for (side, constraint) in sides.into_iter().zip(op.condition(converter).constraints()) {
        let predicate = if constraint.is_equality {
            IntPredicate::Eq
        } else {
            IntPredicate::Sge
        };
        let holds = CmpI::build(converter, predicate, side, zero);
        all = Some(all.map_or(holds, |all| AndI::build(converter, all, holds)));
    }
    let all = all.unwrap_or_else(|| arith::int(converter, 1, Type::i1()));
    let types = converter.types(op.results(converter));
    let new = scf::If::build(converter, all, &types);
    replace_keeping_regions(op.into(), new.into(), converter)
}
