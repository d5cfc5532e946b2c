//! The loads and stores of a nest, with subscripts in terms of its counters.

use terrace_dialects::arith::{AddI, MulI, SubI};
use terrace_ir::prelude::*;

use super::{Construct, UnknownOp, Unmodelled};

/// How many `arith` ops are looked through for one list of subscripts.
const MAX_UNFOLDED: usize = 16;
/// The most references in a nest that is analysed. Each pair of them costs work.
const MAX_REFERENCES: usize = 192;

/// A load or store of one element of a memref.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reference {
    /// The op.
    pub op: Op,
    /// The memref.
    pub buffer: Value,
    /// One result for each of its dimensions.
    pub subscripts: AppliedMap,
    /// What is loaded or stored.
    pub value: Value,
    /// Whether it writes.
    pub is_store: bool,
}

/// How far a reference moves from one iteration of a loop to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// It stays on one element.
    Zero,
    /// To the next element in memory.
    Unit,
    /// To the one before.
    Backward,
    /// Anywhere else, as along a column.
    Other,
}

impl Stride {
    /// That of a reference to dense rows whose subscripts grow by `slopes`, where those are known.
    pub(crate) fn of_slopes(slopes: &[Option<i64>]) -> Self {
        let Some((column, rows)) = slopes.split_last() else {
            return Self::Zero;
        };
        match column {
            _ if rows.iter().any(|&row| row != Some(0)) => Self::Other,
            Some(0) => Self::Zero,
            Some(1) => Self::Unit,
            Some(-1) => Self::Backward,
            _ => Self::Other,
        }
    }
}

impl Reference {
    /// The reference that `op` is, with the arithmetic that defines its subscripts folded in.
    /// Different subscripts of such a reference are different elements.
    pub fn of(ir: &Ir, op: Op) -> Option<Self> {
        let access = ir.interface::<dyn MemoryAccess>(op)?.access(ir)?;
        let mut reference = Self::of_access(ir, op, access).ok()?;
        reference.subscripts = resolve(ir, &reference.subscripts);
        Some(reference)
    }

    /// The reference that `op` is in a memref of any layout, with the op's own operands.
    pub(super) fn as_written(ir: &Ir, op: Op) -> Result<Self, Unmodelled> {
        let interface = ir.interface::<dyn MemoryAccess>(op);
        let access = interface.and_then(|op| op.access_in_any_layout(ir));
        Self::of_access(ir, op, access.ok_or(Unmodelled::Effects)?)
    }

    fn of_access(ir: &Ir, op: Op, access: Access) -> Result<Self, Unmodelled> {
        let memref = ir
            .ty(access.buffer)
            .as_memref()
            .ok_or(Unmodelled::Effects)?;
        if access.map.results().len() != memref.rank() {
            return Err(Unmodelled::Effects);
        }
        if memref.element != ir.ty(access.value) || access.length != 1 {
            return Err(Unmodelled::SeveralElements);
        }
        Ok(Self {
            op,
            buffer: access.buffer,
            subscripts: AppliedMap {
                map: access.map,
                operands: access.operands,
            },
            value: access.value,
            is_store: ir.defining_op(access.value) != Some(op),
        })
    }

    /// How it moves when `counter` goes up by one. `varies` says which values change with that.
    pub fn stride(&self, ir: &Ir, counter: Value, varies: impl Fn(Value) -> bool) -> Stride {
        let varies_otherwise = |&operand: &Value| operand != counter && varies(operand);
        if self.subscripts.operands.iter().any(varies_otherwise) {
            return Stride::Other;
        }
        let input = self.subscripts.input(counter);
        if input.is_none() {
            return Stride::Zero;
        }
        let layout = ir.ty(self.buffer).as_memref().and_then(MemRefType::strided);
        let has_dense_rows = layout.is_some_and(|layout| layout.strides.last() == Some(&Some(1)));
        if !has_dense_rows {
            return Stride::Other;
        }
        let subscripts = self.subscripts.map.results().iter();
        let slopes: Vec<_> = subscripts
            .map(|&subscript| slope(subscript, input))
            .collect();
        Stride::of_slopes(&slopes)
    }

    /// How it moves along the loop `around`, whose counter is `counter`.
    pub(crate) fn stride_in(&self, ir: &Ir, around: impl Into<Op>, counter: Value) -> Stride {
        let around = around.into();
        self.stride(ir, counter, |value| ir.is_defined_in(value, around))
    }

    /// Whether the two always name one element when they run with the same values.
    pub(crate) fn is_same_place(&self, other: &Self) -> bool {
        let name = |value: Value| AffineExpr::symbol(value.index());
        self.buffer == other.buffer
            && named_results(&self.subscripts, name) == named_results(&other.subscripts, name)
    }

    /// The same reference in the iteration in which `counter` is the one result of `value`.
    pub(crate) fn at(&self, counter: Value, value: &AppliedMap) -> Self {
        Self {
            subscripts: self.subscripts.substitute(counter, value),
            ..self.clone()
        }
    }

    /// The one iteration of the loop `around` in which a subscript that moves with its `counter`
    /// equals one that does not. For `a[i, j]` and `a[k, j]` in a loop over `i`, it is `k`.
    pub(crate) fn meeting_point(
        &self,
        ir: &Ir,
        other: &Self,
        around: Op,
        counter: Value,
    ) -> Option<AppliedMap> {
        let counter = AppliedMap::identity(&[counter]);
        let all = AppliedMap::concat([&counter, &self.subscripts, &other.subscripts]);
        let (&counter, subscripts) = all.map.results().split_first()?;
        let (own, others) = subscripts.split_at(self.subscripts.map.results().len());
        for (&own, &other) in own.iter().zip(others) {
            // The counter cancels out of one of these if the two differ by it and an invariant.
            for point in [counter + own - other, counter + other - own] {
                let point = all.with_results(vec![point]).composed(ir);
                if !point.varies_in(ir, around) {
                    return Some(point);
                }
            }
        }
        None
    }

    /// The last iteration of the loop `around` before this reference, which moves forwards with its
    /// `counter`, has passed `other`, which moves backwards. For `a[i]` and `a[n - i]`, it is `n / 2`.
    pub(crate) fn crossing_point(
        &self,
        ir: &Ir,
        other: &Self,
        around: Op,
        counter: Value,
    ) -> Option<AppliedMap> {
        let counter = AppliedMap::identity(&[counter]);
        let all = AppliedMap::concat([&counter, &self.subscripts, &other.subscripts]);
        let results = all.map.results();
        let own = results[self.subscripts.map.results().len()];
        let sum = (results[0] * 2 + results[results.len() - 1] - own).simplify();
        let point = all.with_results(vec![sum.floor_div(2)]).composed(ir);
        (self.buffer == other.buffer && !point.varies_in(ir, around)).then_some(point)
    }
}

/// The references within `root` in program order, provided that they are all it does to memory.
pub(crate) fn references(ir: &Ir, root: impl Into<Op>) -> Result<Vec<Reference>, UnknownOp> {
    let root = root.into();
    let mut references = Vec::new();
    for op in ir.descendants(root) {
        let has_regions = !ir.regions(op).is_empty();
        let is_understood = if has_regions {
            Construct::of(ir, op).is_ok()
        } else if ir.has_trait(op, Trait::Pure) {
            true
        } else if let Some(reference) = Reference::of(ir, op) {
            let has_fixed_buffer = !ir.is_defined_in(reference.buffer, root);
            references.push(reference);
            has_fixed_buffer && references.len() <= MAX_REFERENCES
        } else {
            false
        };
        if !is_understood {
            return Err(UnknownOp::new(ir, op));
        }
    }
    Ok(references)
}

/// An equal map with the affine arithmetic that defines its operands folded in.
pub(super) fn resolve(ir: &Ir, applied: &AppliedMap) -> AppliedMap {
    let mut resolved = applied.composed(ir);
    for _ in 0..MAX_UNFOLDED {
        let mut operands = resolved.operands.iter();
        let Some((value, map)) = operands.find_map(|&value| Some((value, unfold(ir, value)?)))
        else {
            break;
        };
        resolved = resolved.substitute(value, &map).composed(ir);
    }
    resolved
}

/// `value` as a map, if it is a sum, a difference or a multiple.
fn unfold(ir: &Ir, value: Value) -> Option<AppliedMap> {
    let op = ir.defining_op(value)?;
    let is_constant = |&factor: &Value| ir.constant_int(factor).is_some();
    let lhs = AffineExpr::dim(0);
    let rhs = AffineExpr::dim(1);
    let expr = if ir.is::<AddI>(op) {
        lhs + rhs
    } else if ir.is::<SubI>(op) {
        lhs - rhs
    } else if ir.is::<MulI>(op) && ir.operands(op).iter().any(is_constant) {
        lhs * rhs
    } else {
        return None;
    };
    Some(AppliedMap::new(
        AffineMap::new(2, 0, vec![expr]),
        ir.operands(op),
    ))
}

/// The results of `applied`, with `name(value)` for each operand.
pub(super) fn named_results(
    applied: &AppliedMap,
    name: impl Fn(Value) -> AffineExpr,
) -> Vec<AffineExpr> {
    let inputs: Vec<_> = applied.operands.iter().copied().map(name).collect();
    let results = applied.map.substitute(&inputs);
    results.map(AffineExpr::simplify).collect()
}

/// The multiple of `input` in `expr`, unless it also stands in a division or a product.
pub(crate) fn slope(expr: AffineExpr, input: Option<AffineExpr>) -> Option<i64> {
    let Some(input) = input else {
        return Some(0);
    };
    let linear = expr.linear();
    let hides_input = |&(term, _): &(AffineExpr, i64)| term != input && term.contains(input);
    if linear.terms.iter().any(hides_input) {
        return None;
    }
    Some(linear.coefficient(input))
}
