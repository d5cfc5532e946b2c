//! The loads and stores of a nest, with subscripts in terms of its counters.

use terrace_dialects::affine::{self, AppliedMap, For};
use terrace_dialects::arith::{AddI, MulI, SubI};
use terrace_dialects::scf;
use terrace_ir::prelude::*;

/// How many `arith` ops are looked through for one list of subscripts.
const MAX_UNFOLDED: usize = 16;
/// Dependences are found for each pair.
const MAX_REFERENCES: usize = 192;

/// A load or store of one element.
#[derive(Clone)]
pub(crate) struct Reference {
    pub(crate) op: Op,
    pub(crate) buffer: Value,
    pub(crate) subscripts: AppliedMap,
    pub(crate) value: Value,
    pub(crate) is_store: bool,
}

/// How far a reference moves from one iteration to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stride {
    Zero,
    /// To the next element in memory.
    Unit,
    /// To the one before.
    Backward,
    Other,
}

/// `value` as a map, if it is a sum, a difference or a multiple.
fn unfold(ir: &Ir, value: Value) -> Option<AppliedMap> {
    let (op, lhs, rhs) = (
        ir.defining_op(value)?,
        AffineExpr::dim(0),
        AffineExpr::dim(1),
    );
    let is_scaling = ir.is::<MulI>(op)
        && ir
            .operands(op)
            .iter()
            .any(|&factor| ir.constant_int(factor).is_some());
    let expr = [
        (ir.is::<AddI>(op), lhs + rhs),
        (ir.is::<SubI>(op), lhs - rhs),
        (is_scaling, lhs * rhs),
    ];
    let (_, expr) = expr.into_iter().find(|&(applies, _)| applies)?;
    Some(AppliedMap::new(
        AffineMap::new(2, 0, vec![expr]),
        ir.operands(op),
    ))
}

/// An equal map with the affine arithmetic that defines its operands folded in.
pub(super) fn resolve(ir: &Ir, applied: &AppliedMap) -> AppliedMap {
    let mut resolved = applied.composed(ir);
    for _ in 0..MAX_UNFOLDED {
        let Some((value, map)) = resolved
            .operands
            .iter()
            .find_map(|&value| Some((value, unfold(ir, value)?)))
        else {
            break;
        };
        resolved = resolved.substitute(value, &map).composed(ir);
    }
    resolved
}

/// The results of `applied`, with `name(value)` for each operand.
pub(super) fn named_results(
    applied: &AppliedMap,
    name: impl Fn(Value) -> AffineExpr,
) -> Vec<AffineExpr> {
    let inputs: Vec<_> = applied.operands.iter().copied().map(name).collect();
    applied
        .map
        .substitute(&inputs)
        .map(AffineExpr::simplify)
        .collect()
}

/// The multiple of `input` in `expr`, unless it also stands in a division or a product.
pub(crate) fn slope(expr: AffineExpr, input: Option<AffineExpr>) -> Option<i64> {
    let (linear, Some(input)) = (expr.linear(), input) else {
        return Some(0);
    };
    let is_linear = linear
        .terms
        .iter()
        .all(|&(term, _)| term == input || !term.contains(input));
    is_linear.then(|| linear.coefficient(input))
}

impl Reference {
    pub(crate) fn of(ir: &Ir, op: Op) -> Option<Self> {
        let Access {
            buffer,
            map,
            operands,
            value,
            ..
        } = ir.interface::<dyn MemoryAccess>(op)?.access(ir)?;
        let is_element = ir.ty(buffer).as_memref()?.element == ir.ty(value);
        let subscripts = resolve(ir, &AppliedMap { map, operands });
        is_element.then(|| Self {
            op,
            buffer,
            subscripts,
            value,
            is_store: ir.defining_op(value) != Some(op),
        })
    }

    /// How it moves when `counter` goes up by one. `varies` says which values change with that.
    pub(crate) fn stride(&self, ir: &Ir, counter: Value, varies: impl Fn(Value) -> bool) -> Stride {
        if self
            .subscripts
            .operands
            .iter()
            .any(|&operand| operand != counter && varies(operand))
        {
            return Stride::Other;
        }
        let Some(input) = self.subscripts.input(counter) else {
            return Stride::Zero;
        };
        let slopes: Vec<_> = self
            .subscripts
            .map
            .results()
            .iter()
            .map(|&result| slope(result, Some(input)))
            .collect();
        let layout = ir.ty(self.buffer).as_memref().and_then(MemRefType::strided);
        let is_dense = layout.is_some_and(|layout| layout.strides.last() == Some(&Some(1)));
        match slopes.split_last() {
            Some((_, rows)) if !is_dense || rows.iter().any(|&row| row != Some(0)) => Stride::Other,
            Some((Some(1), _)) => Stride::Unit,
            Some((Some(-1), _)) => Stride::Backward,
            _ => Stride::Other,
        }
    }

    /// Whether the two always name one element when they run with the same values.
    pub(crate) fn is_same_place(&self, other: &Self) -> bool {
        let named =
            |of: &Self| named_results(&of.subscripts, |value| AffineExpr::symbol(value.index()));
        self.buffer == other.buffer && named(self) == named(other)
    }

    /// The same reference in the iteration in which `counter` is the one result of `value`.
    pub(crate) fn at(&self, counter: Value, value: &AppliedMap) -> Self {
        Self {
            subscripts: self.subscripts.substitute(counter, value),
            ..self.clone()
        }
    }

    /// The value of `counter` at which it names the same last subscript as `fixed`, given that it has unit stride.
    pub(crate) fn meets(&self, fixed: &Self, counter: Value) -> Option<AppliedMap> {
        let both = AppliedMap::concat([
            &self
                .subscripts
                .substitute(counter, &AppliedMap::constant(0)),
            &fixed.subscripts,
        ]);
        let (own, other) = both
            .map
            .results()
            .split_at(self.subscripts.map.results().len());
        Some(both.with_results(vec![*other.last()? - *own.last()?]))
    }
}

/// The references within `root` in program order, or the op that keeps them from being all that it does to memory.
pub(crate) fn references(ir: &Ir, root: For) -> Result<Vec<Reference>, Op> {
    let mut references = Vec::new();
    for op in ir.descendants(root) {
        let is_structure = ir.is::<For>(op) || ir.is::<affine::If>(op) || ir.is::<scf::If>(op);
        if !(is_structure || ir.has_trait(op, Trait::Pure) && ir.regions(op).is_empty()) {
            let reference =
                Reference::of(ir, op).filter(|reference| !ir.is_defined_in(reference.buffer, root));
            references.push(
                reference
                    .filter(|_| references.len() < MAX_REFERENCES)
                    .ok_or(op)?,
            );
        }
    }
    Ok(references)
}
