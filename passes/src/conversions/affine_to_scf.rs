//! From `affine` to `scf`, `memref`, `vector` and `arith`.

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
            computation(op.into(), &op.applied(converter), MinSI::build, converter)
        })
        .with(|op: affine::Min, converter| {
            computation(op.into(), &op.applied(converter), MinSI::build, converter)
        })
        .with(|op: affine::Max, converter| {
            computation(op.into(), &op.applied(converter), MaxSI::build, converter)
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
    let [lhs, rhs] =
        [lhs, rhs].map(|operand| with_stack(|| expand_expr(builder, operand, dims, symbols)));
    combine(builder, lhs, rhs)
}

fn modulo(builder: &mut Builder<'_>, value: Value, modulus: Value) -> Value {
    let (remainder, zero) = (
        RemSI::build(builder, value, modulus),
        arith::index(builder, 0),
    );
    let is_negative = CmpI::build(builder, IntPredicate::Slt, remainder, zero);
    let raised = AddI::build(builder, remainder, modulus);
    Select::build(builder, is_negative, raised, remainder)
}

fn choose(builder: &mut Builder<'_>, applied: &AppliedMap, combine: Combine) -> Value {
    let candidates = expand(builder, applied);
    candidates
        .into_iter()
        .reduce(|best, next| combine(builder, best, next))
        .expect("a verified map has a result")
}

fn computation(
    op: Op,
    applied: &AppliedMap,
    combine: Combine,
    converter: &mut Converter<'_>,
) -> Result {
    let result = choose(converter, applied, combine);
    converter.replace(op, &[result])
}

fn linearize(op: affine::LinearizeIndex, converter: &mut Converter<'_>) -> Result {
    let coordinates = op.coordinates(converter).to_vec();
    let position = op
        .inner_sizes(converter)
        .into_iter()
        .zip(&coordinates[1..])
        .fold(coordinates[0], |position, (size, &coordinate)| {
            let size = size.to_value(converter);
            let scaled = index::mul(converter, position, size);
            index::add(converter, scaled, coordinate)
        });
    converter.replace(op, &[position])
}

fn delinearize(op: affine::DelinearizeIndex, converter: &mut Converter<'_>) -> Result {
    let mut coordinates = vec![op.position(converter)];
    for size in op.inner_sizes(converter).into_iter().rev() {
        let (rest, size) = (coordinates[0], size.to_value(converter));
        coordinates.splice(
            ..1,
            [
                FloorDivSI::build(converter, rest, size),
                modulo(converter, rest, size),
            ],
        );
    }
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
    let (indices, ty) = (expand(converter, &subscripts), converter.ty(value));
    let is_element = converter.ty(memref).element() == Some(ty);
    let mut loaded = None;
    match (is_store, is_element) {
        (false, true) => loaded = Some(memref::Load::build(converter, memref, &indices)),
        (false, false) => loaded = Some(vector::Load::build(converter, memref, &indices, ty)),
        (true, true) => _ = memref::Store::build(converter, value, memref, &indices),
        (true, false) => _ = vector::Store::build(converter, value, memref, &indices),
    }
    converter.replace(op, loaded.as_slice())
}

/// Gives the blocks of `old` to `new`, and puts that in its place.
fn hand_over(old: Op, new: Op, converter: &mut Converter<'_>) -> Result {
    for (from, to) in converter
        .regions(old)
        .to_vec()
        .into_iter()
        .zip(converter.regions(new).to_vec())
    {
        converter.move_blocks(from, to, None);
    }
    let results = converter.results(new).to_vec();
    converter.replace(old, &results)
}

fn bounds(
    builder: &mut Builder<'_>,
    lower: &AppliedMap,
    upper: &AppliedMap,
    step: i64,
) -> (Value, Value, Value) {
    (
        choose(builder, lower, MaxSI::build),
        choose(builder, upper, MinSI::build),
        arith::index(builder, step),
    )
}

fn sequential_loop(op: affine::For, converter: &mut Converter<'_>) -> Result {
    let (lower, upper, step) = (op.lower(converter), op.upper(converter), op.step(converter));
    let (lower, upper, step) = bounds(converter, &lower, &upper, step);
    let (inits, types) = (
        op.inits(converter).to_vec(),
        converter.types(op.results(converter)),
    );
    let new = scf::For::build(converter, lower, upper, step, &inits, &types);
    hand_over(op.into(), new.into(), converter)
}

fn parallel_loop(op: affine::Parallel, converter: &mut Converter<'_>) -> Result {
    let InsertPoint::Before(end) = op.inside(converter) else {
        return Ok(());
    };
    let (mut ranges, location) = (op.ranges(converter), converter.location(op));
    // `scf.parallel` needs a dimension.
    if let Some(body) = converter.parent_block(end).filter(|_| ranges.is_empty()) {
        converter.add_arg(body, Type::index(), location);
        ranges.push(affine::Range {
            lower: AppliedMap::constant(0),
            upper: AppliedMap::constant(1),
            step: 1,
        });
    }
    let (lower, upper, steps): (Vec<_>, Vec<_>, Vec<_>) = ranges
        .iter()
        .map(|range| bounds(converter, &range.lower, &range.upper, range.step))
        .collect();
    let inits: Vec<Value> = op
        .identities(converter)
        .into_iter()
        .map(|value| arith::Constant::build(converter, value))
        .collect();
    let (parts, types) = (converter.operands(end).to_vec(), converter.types(&inits));
    let reduce = scf::Reduce::build(
        &mut converter.at(InsertPoint::Before(end)),
        &parts,
        parts.len(),
    );
    for ((combiner, reduction), &ty) in reduce
        .combiners(converter)
        .to_vec()
        .into_iter()
        .zip(op.reductions(converter))
        .zip(&types)
    {
        let block = converter.append_block(combiner, &[ty, ty]);
        let (total, part) = (converter.args(block)[0], converter.args(block)[1]);
        let mut builder = converter.at(InsertPoint::End(block));
        let combined = reduction.build(&mut builder, total, part);
        scf::ReduceReturn::build(&mut builder, combined);
    }
    converter.erase_op(end)?;
    let new = scf::Parallel::build(converter, &lower, &upper, &steps, &inits, &types);
    hand_over(op.into(), new.into(), converter)
}

fn condition(op: affine::If, converter: &mut Converter<'_>) -> Result {
    let applied = op.applied(converter);
    let (sides, zero) = (expand(converter, &applied), arith::index(converter, 0));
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
    let (all, types) = (
        all.unwrap_or_else(|| arith::int(converter, 1, Type::i1())),
        converter.types(op.results(converter)),
    );
    let new = scf::If::build(converter, all, &types);
    hand_over(op.into(), new.into(), converter)
}
