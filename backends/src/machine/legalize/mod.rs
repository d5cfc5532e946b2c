//! Legalisation: rewrites what a target lacks in terms of what it has, within `cfg`, `arith`,
//! `math` and `vector`. Selection then needs no rules for it.
//!
//! | File | Rewrites |
//! |---|---|
//! | `reduce` | reductions, as shuffles and elementwise ops |
//! | `dots` | sums of narrow values and of their products, as dot products |
//! | `expand`, `expand_dsp`, `expand_lanes` | ops without an instruction, as simpler ones |
//! | `switch` | switches, as compares and jump tables |
//! | `divide` | divisions by constants, as multiplications |
//! | `contract` | a product and a sum, as a fused multiply-add |
//! | `convert` | conversions between floats and vectors of narrow or unsigned integers, through `i32` |
//! | `masks`, `mask_registers` | masks, as compares of numbers and as the pieces that mask registers hold |
//! | `masked`, `gather`, `scratch` | masked accesses, gathers and scatters, in pieces or lane by lane |
//! | `split`, `pieces` | vectors that no register holds, as several that do or as numbers |
//! | `shuffle`, `network`, `shared` | their shuffles, as shuffles of two registers |
//! | `order` | the order of the pieces, so that few are alive at once |

mod bitcast;
mod contract;
mod convert;
mod divide;
mod dots;
mod expand;
mod expand_dsp;
mod expand_lanes;
mod gather;
mod mask_registers;
mod masked;
mod masks;
mod network;
mod order;
mod pieces;
mod reduce;
mod scratch;
mod shared;
mod shuffle;
mod split;
mod switch;

use terrace_dialects::{arith, cfg, func, math, vector};
use terrace_ir::builtin::UnrealizedConversionCast;
use terrace_ir::prelude::*;
use terrace_passes::analysis::LocalRanges;
use terrace_passes::transforms::remove_unreachable_blocks;

pub use self::dots::form_dot_products;
pub use self::gather::is_all_on;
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

    /// Whether there are instructions for an elementwise op, on any of its vectors that registers
    /// hold.
    fn is_native(&self, _ir: &Ir, _op: Op) -> bool {
        false
    }

    /// Whether integer ops of `kind` are as good as one instruction on a `ty`, whatever their
    /// operands are. Of a vector, only the type of the lanes counts.
    fn has_instruction(&self, _kind: OpKind, _ty: Type) -> bool {
        false
    }

    /// Whether this target needs an op spelled out that others have.
    fn needs_expansion(&self, _ir: &Ir, _op: Op) -> bool {
        false
    }

    /// Whether an op has to be spelled out in simpler ones.
    fn lacks(&self, ir: &Ir, op: Op) -> bool {
        if !expand_dsp::is_dsp(ir, op) {
            return is_compound(ir, op) || self.needs_expansion(ir, op);
        }
        let ty = ir.ty(ir.results(op)[0]);
        let is_native = ty.as_vector().is_some() && self.is_native(ir, op);
        !is_native && !self.has_instruction(ir.kind(op), ty)
    }

    /// Whether one instruction loads or stores this many lanes of `element` under a mask.
    fn has_masked_access(&self, _element: Type, _lanes: usize) -> bool {
        false
    }

    /// Whether masks have registers of their own, with a bit for each lane.
    fn has_mask_registers(&self) -> bool {
        false
    }

    /// Whether one instruction finds if any lane is on in the mask for this many lanes of `element`.
    fn has_mask_test(&self, element: Type, lanes: usize) -> bool {
        self.has_masked_access(element, lanes)
    }

    /// Whether one instruction does this many lanes of a gather or scatter, and is the quicker way.
    fn has_indexed_access(&self, _ir: &Ir, _op: Op, _lanes: usize) -> bool {
        false
    }

    /// The bits of the parts of a register within which lanes move most cheaply.
    fn shuffle_block_bits(&self) -> u32 {
        128
    }

    /// Whether one instruction makes any choice of lanes from two registers.
    fn has_any_shuffle(&self) -> bool {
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

    /// The vectors and numbers in which a `ty` is kept in memory and passed to blocks and
    /// functions.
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
    let mut runs = Vec::new();
    let mut start = 0;
    while start < lanes {
        let mut length = 1 << (lanes - start).ilog2();
        while length > 1 && !fits(length) {
            length /= 2;
        }
        runs.push(start..start + length);
        start += length;
    }
    runs
}

/// One lane is a number.
fn piece_type(element: Type, lanes: usize) -> Type {
    if lanes == 1 {
        element
    } else {
        Type::vector(&[lanes as i64], element)
    }
}

/// Whether `op` may meet vectors that no register holds. Calls and returns keep their types, so
/// that every function can be legalised alone; a cast joins or parts the pieces.
pub fn is_boundary(ir: &Ir, op: Op) -> bool {
    ir.is::<UnrealizedConversionCast>(op)
        || ir.is::<func::Return>(op)
        || ir.implements::<dyn CallLike>(op)
}

/// Whether `op` is one that no target has instructions for.
fn is_compound(ir: &Ir, op: Op) -> bool {
    use arith::{AddUIExtended, MaxNumF, MaximumF, MinNumF, MinimumF};
    use math::{FPowI, IPowI, IsFinite, IsInf, IsNaN, IsNormal, Rsqrt};
    let is = |kinds: &[OpKind]| kinds.contains(&ir.kind(op));
    let has_dynamic_lane = match ir.operands(op).len() {
        2 => ir.is::<vector::Extract>(op),
        3 => ir.is::<vector::Insert>(op),
        _ => false,
    };
    has_dynamic_lane
        || is(&ops![MinimumF, MaximumF, MinNumF, MaxNumF, AddUIExtended])
        || is(&ops![IsNaN, IsInf, IsFinite, IsNormal, Rsqrt, FPowI, IPowI])
        || is(&ops![vector::Fma, vector::Step])
}

/// Legalises a function.
pub fn legalize(ir: &mut Ir, target: &impl Legality) -> Result {
    remove_unreachable_blocks(ir)?;
    let has_vectors = check_types(ir)?;
    if has_vectors {
        reduce::merge_chained(ir)?;
        // A reduction leaves ops that may have to be spelled out in turn.
        for reduce in ir.find_all::<vector::Reduce>() {
            if !is_mask_test(ir, reduce.into()) {
                let total = reduce::expand(&mut Builder::before(ir, reduce), reduce);
                ir.replace_op(reduce, &[total])?;
            }
        }
        masks::rewrite(ir, target)?;
    }
    let ranges = LocalRanges::default();
    for op in ir.descendants(ir.root()).collect::<Vec<_>>() {
        if let Some(values) = replacement(&mut Builder::before(ir, op), op, target) {
            ir.replace_op(op, &values)?;
        } else {
            spell_out(ir, op, target, &ranges)?;
        }
    }
    if has_vectors {
        split::split_vectors(ir, target)?;
        // What the target has for vectors, it may lack for the single lanes that are left over.
        for op in ir.descendants(ir.root()).collect::<Vec<_>>() {
            let is_number = |&result: &Value| ir.ty(result).as_vector().is_none();
            if ir.results(op).first().is_some_and(is_number) && target.lacks(ir, op) {
                spell_out(ir, op, target, &ranges)?;
            }
        }
    }
    Ok(())
}

/// Builds a better form of `op` and gives its results, if there is one.
fn replacement(builder: &mut Builder<'_>, op: Op, target: &impl Legality) -> Option<Vec<Value>> {
    if let Some(switch) = builder.cast::<cfg::Switch>(op) {
        switch::lower(builder, switch, target);
        Some(Vec::new())
    } else if let Some(result) = convert::through_i32(builder, op, target) {
        Some(vec![result])
    } else if let Some(cast) = builder.cast::<vector::BitCast>(op) {
        Some(vec![bitcast::fold_into_load(builder, cast)?])
    } else if target.has_fused_multiply_add() {
        Some(vec![contract::fuse(builder, op)?])
    } else {
        None
    }
}

/// Replaces `op` by simpler ops if it has to go, and then those in turn.
fn spell_out(ir: &mut Ir, op: Op, target: &impl Legality, ranges: &LocalRanges) -> Result {
    let before = ir.prev_op(op);
    let builder = &mut Builder::before(ir, op);
    let values = if target.lacks(builder, op) {
        expand::expand(builder, op, target)
    } else {
        divide::by_constant(builder, op, ranges).map(|result| vec![result])
    };
    let Some(values) = values else {
        return Ok(());
    };
    let earlier = std::iter::successors(ir.prev_op(op), |&later| ir.prev_op(later));
    let built: Vec<Op> = earlier.take_while(|&it| Some(it) != before).collect();
    ir.replace_op(op, &values)?;
    for op in built.into_iter().rev() {
        spell_out(ir, op, target, ranges)?;
    }
    Ok(())
}

/// Refuses what nothing here can compile, and says whether there are vectors.
fn check_types(ir: &Ir) -> Result<bool> {
    let root = ir.root();
    let mut has_vectors = false;
    let mut check = |op: Op, ty: Type| {
        has_vectors |= ty.as_vector().is_some();
        check_type(ir, op, ty)
    };
    for &arg in ir.blocks(ir.body_region()).flat_map(|block| ir.args(block)) {
        check(root, ir.ty(arg))?;
    }
    for &ty in ir.signature(root).iter().flat_map(|it| &it.results) {
        check(root, ty)?;
    }
    for op in ir.descendants(root) {
        for &result in ir.results(op) {
            check(op, ir.ty(result))?;
        }
    }
    if let Some(op) = ir.descendants(root).find(|&op| !ir.regions(op).is_empty()) {
        return Err(ir.error(
            op,
            "cannot be compiled: it has to be lowered to branches first",
        ));
    }
    Ok(has_vectors)
}

fn check_type(ir: &Ir, op: Op, ty: Type) -> Result {
    let is_scalable = ty.as_vector().is_some_and(|it| it.scalable.contains(&true));
    let is_tensor = matches!(ty.kind(), TypeKind::Tensor(_));
    let is_foreign = matches!(ty.scalar().kind(), TypeKind::ForeignFloat(..));
    let has_width = matches!(ty.scalar().width(), None | Some(1..=Int::MAX_WIDTH));
    let reason = if is_scalable || is_tensor || is_foreign || !has_width {
        format!("machine code has no '{ty}'")
    } else if ty.lanes() > MAX_LANES {
        format!("a vector can have at most {MAX_LANES} lanes")
    } else {
        return Ok(());
    };
    Err(ir.error(op, format!("cannot be compiled: {reason}")))
}
