//! The errors for what a target cannot compile. They come first, so rules can trust their input.

use terrace_dialects::func;
use terrace_dialects::machine::Instruction;
use terrace_ir::prelude::*;

use super::call::has_legal_pieces;
use super::{Select, Standard};
use crate::machine::{Legality, is_boundary};

pub(super) fn unsupported<S: Select>(ir: &Ir, op: Op) -> Diagnostic {
    ir.error(op, format_args!("cannot be compiled for {}", S::NAME))
}

fn not_legalized<S: Select>(ir: &Ir, op: Op, problem: &str) -> Diagnostic {
    let dialect = S::Inst::DIALECT;
    ir.error(op, format!("{problem}: run '{dialect}-legalize' first"))
}

fn check_type<S: Select>(ir: &Ir, op: Op, ty: Type) -> Result {
    let lane = ty.as_vector().map_or(ty, |vector| vector.element);
    if S::register_type(lane).is_none() || ty.lanes() > crate::machine::MAX_LANES {
        let message = format!("cannot be compiled for {}, which has no '{ty}'", S::NAME);
        return Err(ir.error(op, message));
    }
    Ok(())
}

pub(super) fn check_signature<S: Select>(ir: &Ir) -> Result {
    let root = ir.root();
    let pointer_bits = S::ABI.word_bytes * 8;
    if ir.context().index_width() != pointer_bits {
        let name = S::NAME;
        let message = format!(
            "needs a {pointer_bits}-bit 'index' to be compiled for {name}: give --index-width {pointer_bits}"
        );
        return Err(ir.error(root, message));
    }
    let signature = match ir.signature(root) {
        Some(signature) if ir.is::<func::Func>(root) => signature,
        _ => return Err(unsupported::<S>(ir, root)),
    };
    for &ty in signature.inputs.iter().chain(&signature.results) {
        check_type::<S>(ir, root, ty)?;
    }
    Ok(())
}

/// `blocks` starts with the entry, and has each block after those that dominate it.
pub(super) fn check_body<S: Select>(selector: &mut S, blocks: &[Block]) -> Result {
    let ir = &selector.ir;
    for &arg in blocks[1..].iter().flat_map(|&block| ir.args(block)) {
        let ty = ir.ty(arg);
        check_type::<S>(ir, ir.root(), ty)?;
        if selector.legality().splits(ty) {
            let problem = format!("has a block that takes '{ty}'");
            return Err(not_legalized::<S>(ir, ir.root(), &problem));
        }
    }
    let ops = blocks.iter().flat_map(|&block| ir.ops(block));
    let live: Vec<Op> = ops.filter(|&op| !ir.is_dead(op)).collect();
    for op in live {
        check_op(selector, op)?;
        selector.check_op(op)?;
    }
    Ok(())
}

fn check_op<S: Select>(selector: &S, op: Op) -> Result {
    let ir = &selector.ir;
    if selector.legality().lacks(ir, op) {
        let problem = format!("has no instruction on {}", S::NAME);
        return Err(not_legalized::<S>(ir, op, &problem));
    }
    for &result in ir.results(op) {
        check_type::<S>(ir, op, ir.ty(result))?;
    }
    let has_rule = !S::rules().for_op(ir, op).is_empty() || Standard::of(selector, op).is_some();
    if !has_rule || !has_legal_pieces(ir, op, selector.legality()) {
        return Err(unsupported::<S>(ir, op));
    }
    Ok(())
}

pub(super) fn refuse_vectors<S: Select>(ir: &Ir, op: Op) -> Result {
    let mut values = ir.operands(op).iter().chain(ir.results(op));
    if values.any(|&value| ir.ty(value).as_vector().is_some()) && !is_boundary(ir, op) {
        return Err(not_legalized::<S>(ir, op, "has no instruction for vectors"));
    }
    Ok(())
}
