//! How slow the solver's operations are on a region, compared with those on an ordinary one.

use rustc_hash::FxHashSet;
use terrace_ir::{AffineExpr, AffineExprKind, AffineOp, Ir, LoopLike, Op, Trait};

use super::scan::{Guard, Scan};

/// The cost of an operation grows as the cube of the depth, from about this one on.
const USUAL_DEPTH: u64 = 6;
/// It also grows as the cube of the length of the numbers, which follows that of the divisors, from
/// so many bits on.
const USUAL_DIVISOR_BITS: u64 = 5;

/// How many ordinary operations each one on the region of `ops` counts as.
pub(crate) fn weight(ir: &Ir, ops: &[Op]) -> u64 {
    let of_depth = depth(ir, ops).pow(3) / USUAL_DEPTH.pow(3);
    let of_divisors = divisor_bits(ir, ops).saturating_pow(3) / USUAL_DIVISOR_BITS.pow(3);
    of_depth.max(1).saturating_mul(of_divisors.max(1))
}

fn depth(ir: &Ir, ops: &[Op]) -> u64 {
    let mut depth = 0;
    for &nest in ops {
        for end in ir
            .descendants(nest)
            .filter(|&op| ir.has_trait(op, Trait::Terminator))
        {
            let around = ir
                .ancestors(end)
                .take_while(|&outer| ir.is_within(outer, nest));
            depth = depth.max(
                around
                    .filter(|&op| ir.implements::<dyn LoopLike>(op))
                    .count(),
            );
        }
    }
    depth as u64
}

/// The bits of the divisors in the subscripts and conditions. Divisions that differ only by a
/// constant count once.
fn divisor_bits(ir: &Ir, ops: &[Op]) -> u64 {
    let mut scan = Scan::default();
    if ops.iter().any(|&op| scan.admit(ir, op).is_err()) {
        return 0;
    }
    let mut exprs: Vec<AffineExpr> = Vec::new();
    for access in scan.accesses.values() {
        exprs.extend(&access.subscripts);
    }
    for guard in scan.guards.values().flatten() {
        if let Guard::Branch { constraints, .. } = guard {
            exprs.extend(constraints.iter().map(|constraint| constraint.expr));
        }
    }
    let mut divisions = FxHashSet::default();
    for expr in exprs {
        collect_divisions(expr, &mut divisions);
    }
    divisions
        .iter()
        .map(|&(_, divisor)| u64::from(divisor.max(1).ilog2()))
        .sum()
}

/// Adds the dividend without its constant, and the divisor, of each division in `expr`.
fn collect_divisions(expr: AffineExpr, divisions: &mut FxHashSet<(AffineExpr, i64)>) {
    let AffineExprKind::Binary(op, lhs, rhs) = *expr.kind() else {
        return;
    };
    if let (AffineOp::FloorDiv | AffineOp::CeilDiv | AffineOp::Mod, Some(divisor)) =
        (op, rhs.as_constant())
    {
        divisions.insert(((lhs - lhs.linear().constant).simplify(), divisor));
    }
    collect_divisions(lhs, divisions);
    collect_divisions(rhs, divisions);
}
