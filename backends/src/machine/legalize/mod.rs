//! Rewrites what a target lacks in terms of what it has, within `cfg`, `arith`, `math` and `vector`.

mod contract;
mod divide;
mod expand;
mod masked;
mod pieces;
mod reduce;
mod split;
mod switch;

use terrace_dialects::{arith, cfg, func, math, vector};
use terrace_ir::builtin::UnrealizedConversionCast;
use terrace_ir::prelude::*;
use terrace_passes::transforms::remove_unreachable_blocks;

pub use self::masked::is_mask_test;
pub use self::switch::is_jump_table;

/// The most lanes that a vector can have.
pub const MAX_LANES: usize = 4096;

/// What the legaliser has to know of a target. By default, that is a scalar processor without fused
/// multiply-add or jump tables.
pub trait Legality {
    /// Whether a register holds this many lanes, at least two, of `element`.
    fn holds(&self, _element: Type, _lanes: usize) -> bool {
        false
    }

    /// Whether there are instructions for an elementwise op, on any of its vectors that registers hold.
    fn is_native(&self, _ir: &Ir, _op: Op) -> bool {
        false
    }

    /// Whether this target needs an op spelled out that others have.
    fn needs_expansion(&self, _ir: &Ir, _op: Op) -> bool {
        false
    }

    /// Whether an op has to be spelled out in simpler ones.
    fn lacks(&self, ir: &Ir, op: Op) -> bool {
        is_compound(ir, op) || self.needs_expansion(ir, op)
    }

    /// Whether one instruction loads or stores this many lanes of `element` under a mask, and one tests that mask.
    fn has_masked_access(&self, _element: Type, _lanes: usize) -> bool {
        false
    }

    /// Whether `math.fma` is as fast as a multiplication.
    fn has_fused_multiply_add(&self) -> bool {
        false
    }

    /// Whether a switch whose cases count up from zero is one jump.
    fn has_jump_tables(&self) -> bool {
        false
    }

    /// Whether `ty` is a vector that no register holds.
    fn splits(&self, ty: Type) -> bool {
        ty.as_vector().is_some_and(|vector| {
            vector.shape.len() != 1 || !self.holds(vector.element, vector.lanes())
        })
    }

    /// The vectors and numbers in which a `ty` is kept in memory and passed to blocks and functions.
    fn pieces(&self, ty: Type) -> Vec<Type> {
        let Some(vector) = ty.as_vector() else {
            return vec![ty];
        };
        let runs = runs(vector.lanes(), |lanes| self.holds(vector.element, lanes));
        runs.into_iter()
            .map(|run| piece_type(vector.element, run.len()))
            .collect()
    }
}

/// Some neighbouring lanes.
type Run = std::ops::Range<usize>;

/// Cuts `lanes` into the longest runs that fit, each a power of two.
fn runs(lanes: usize, fits: impl Fn(usize) -> bool) -> Vec<Run> {
    let next = |start: usize| {
        let longest = (1..=(lanes - start).checked_ilog2()?)
            .rev()
            .map(|power| 1 << power)
            .find(|&length| fits(length));
        Some(start..start + longest.unwrap_or(1))
    };
    std::iter::successors(next(0), |previous| next(previous.end)).collect()
}

/// One lane is a number.
fn piece_type(element: Type, lanes: usize) -> Type {
    if lanes == 1 {
        element
    } else {
        Type::vector(&[lanes as i64], element)
    }
}

/// Whether `op` may meet vectors that no register holds. Calls and returns keep their types, so that every function
/// can be legalised alone; a cast joins or parts the pieces.
pub fn is_boundary(ir: &Ir, op: Op) -> bool {
    ir.is::<UnrealizedConversionCast>(op)
        || ir.is::<func::Return>(op)
        || ir.implements::<dyn CallLike>(op)
}

/// Whether `op` is one that no target has instructions for.
fn is_compound(ir: &Ir, op: Op) -> bool {
    let is_among = |kinds: &[OpKind]| kinds.contains(&ir.kind(op));
    is_among(&ops![
        arith::MinimumF,
        arith::MaximumF,
        arith::MinNumF,
        arith::MaxNumF,
        arith::AddUIExtended
    ]) || is_among(&ops![
        math::IsNaN,
        math::IsInf,
        math::IsFinite,
        math::IsNormal
    ]) || is_among(&ops![
        math::Rsqrt,
        math::FPowI,
        math::IPowI,
        vector::Fma,
        vector::Step
    ]) || ir.is::<vector::Extract>(op) && ir.operands(op).len() > 1
        || ir.is::<vector::Insert>(op) && ir.operands(op).len() > 2
}

/// Legalises a function.
pub fn legalize(ir: &mut Ir, target: &impl Legality) -> Result {
    remove_unreachable_blocks(ir)?;
    let has_vectors = check_types(ir)?;
    if has_vectors {
        // A reduction leaves ops that may have to be spelled out in turn.
        let mut reductions = ir.find_all::<vector::Reduce>();
        reductions.retain(|&reduce| !is_mask_test(ir, reduce.into()));
        for reduce in reductions {
            let total = reduce::expand(&mut Builder::before(ir, reduce), reduce);
            ir.replace_op(reduce, &[total])?;
        }
    }
    for op in ir.descendants(ir.root()).collect::<Vec<_>>() {
        let is_lacking = target.lacks(ir, op);
        let builder = &mut Builder::before(ir, op);
        let replacement = match builder.cast::<cfg::Switch>(op) {
            Some(switch) => {
                switch::lower(builder, switch, target.has_jump_tables());
                Some(Vec::new())
            }
            None if is_lacking => expand::expand(builder, op),
            None => divide::by_constant(builder, op)
                .or_else(|| {
                    target
                        .has_fused_multiply_add()
                        .then(|| contract::fuse(builder, op))?
                })
                .map(|result| vec![result]),
        };
        replacement.map_or(Ok(()), |values| ir.replace_op(op, &values))?;
    }
    if has_vectors {
        split::split_vectors(ir, target)
    } else {
        Ok(())
    }
}

/// Refuses ops with regions and the types that nothing here can compute with, and says whether there are vectors.
fn check_types(ir: &Ir) -> Result<bool> {
    let root = ir.root();
    let args = ir
        .blocks(ir.body_region())
        .flat_map(|block| ir.args(block))
        .map(|&arg| (root, ir.ty(arg)));
    let returned = ir
        .signature(root)
        .into_iter()
        .flat_map(|signature| &signature.results)
        .map(|&ty| (root, ty));
    let results = ir.descendants(root).flat_map(|op| {
        ir.results(op)
            .iter()
            .map(move |&result| (op, ir.ty(result)))
    });
    let mut has_vectors = false;
    for (op, ty) in args.chain(returned).chain(results) {
        let is_fixed = ty
            .as_vector()
            .is_none_or(|vector| !vector.scalable.contains(&true));
        let is_plain = !matches!(ty.kind(), TypeKind::Tensor(_))
            && !matches!(ty.scalar().kind(), TypeKind::ForeignFloat(..));
        let has_width = ty
            .scalar()
            .width()
            .is_none_or(|bits| (1..=Int::MAX_WIDTH).contains(&bits));
        ensure!(
            ir,
            op,
            is_fixed && is_plain && has_width,
            "cannot be compiled: machine code has no '{ty}'"
        );
        ensure!(
            ir,
            op,
            ty.lanes() <= MAX_LANES,
            "cannot be compiled: a vector can have at most {MAX_LANES} lanes"
        );
        has_vectors |= ty.as_vector().is_some();
    }
    match ir.descendants(root).find(|&op| !ir.regions(op).is_empty()) {
        Some(op) => Err(ir.error(
            op,
            "cannot be compiled: it has to be lowered to branches first",
        )),
        None => Ok(has_vectors),
    }
}
