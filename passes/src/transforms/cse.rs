//! Common-subexpression elimination.
//!
//! ```text
//! %a = arith.addi %x, %y           %a = arith.addi %x, %y
//! %b = arith.addi %y, %x     =>    use %a, %a
//! use %a, %b
//! ```

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_ir::prelude::*;

use crate::walk;

/// Replaces a pure op by an equal one that dominates it, and removes unused ops. Loads are left to `forward-loads`.
#[pass("cse")]
pub struct Cse {}

impl Pass for Cse {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let dominance = ir.analysis::<Dominance>();
        let order = walk::ops_by_dominance(ir);
        // In this order, an op that does not dominate the current one dominates no later one: one
        // for each key will do.
        let mut latest: FxHashMap<Expression, Op> = FxHashMap::default();
        for &op in &order {
            let Some(expression) = Expression::of(ir, op) else {
                continue;
            };
            let earlier = latest.entry(expression).or_insert(op);
            if *earlier != op && dominance.value_dominates(ir, ir.results(*earlier)[0], op) {
                let results = ir.results(*earlier).to_vec();
                ir.replace_op(op, &results)?;
                context.count("ops merged", 1);
            } else {
                *earlier = op;
            }
        }
        for &op in order.iter().rev() {
            if !ir.is_erased(op) && ir.is_dead(op) {
                ir.erase_op(op)?;
            }
        }
        Ok(())
    }
}

/// All that decides what a pure op computes.
#[derive(PartialEq, Eq, Hash)]
struct Expression {
    /// No value is shared across the border of an isolated region.
    scope: Block,
    kind: OpKind,
    attrs: Dictionary,
    operands: SmallVec<[Value; 3]>,
    /// How the operands are divided among the op's variadic fields.
    field_ends: SmallVec<[usize; 3]>,
    types: SmallVec<[Type; 1]>,
}

impl Expression {
    fn of(ir: &Ir, op: Op) -> Option<Self> {
        let kind = ir.kind(op);
        let computes = kind.has_trait(Trait::Pure) && !kind.has_trait(Trait::Terminator);
        if !computes || !ir.regions(op).is_empty() || ir.results(op).is_empty() {
            return None;
        }
        let mut operands = SmallVec::from_slice(ir.operands(op));
        if kind.has_trait(Trait::Commutative) {
            operands.sort_unstable();
        }
        Some(Self {
            scope: walk::outermost_entry(ir, op)?,
            kind,
            attrs: ir.attrs(op),
            operands,
            field_ends: (0..kind.operands.len())
                .map(|field| ir.operand_range(op, field).end)
                .collect(),
            types: ir.results(op).iter().map(|&result| ir.ty(result)).collect(),
        })
    }
}
