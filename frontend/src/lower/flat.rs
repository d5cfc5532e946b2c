//! Recovering the dimensions of an array that is subscripted as `a[i * n + j]`.

use terrace_ir::prelude::*;

use super::{Layout, Lowering, Step};
use crate::tree::{Expr, ExprKind, Operator, VariableId};

/// A product of parameters, and the affine expression that it multiplies.
type Term = (Vec<AffineExpr>, AffineExpr);

/// Rows of constant length are worth a dimension from this length on.
const SHORTEST_ROW: i64 = 4;

fn is_permutation(a: &[AffineExpr], b: &[AffineExpr]) -> bool {
    let count = |list: &[AffineExpr], item| list.iter().filter(|&other| other == item).count();
    a.len() == b.len() && a.iter().all(|item| count(a, item) == count(b, item))
}

fn collected(terms: impl IntoIterator<Item = Term>) -> Vec<Term> {
    let mut sum: Vec<Term> = Vec::new();
    for (stride, factor) in terms {
        match sum
            .iter_mut()
            .find(|(other, _)| is_permutation(other, &stride))
        {
            Some((_, total)) => *total = (*total + factor).simplify(),
            None => sum.push((stride, factor.simplify())),
        }
    }
    sum
}

/// The sizes of all dimensions but the first, if the strides of `terms` are products that extend each other.
fn symbolic_sizes(terms: &[Term]) -> Option<Vec<AffineExpr>> {
    let mut strides: Vec<_> = terms.iter().map(|(stride, _)| stride.clone()).collect();
    strides.sort_by_key(Vec::len);
    let mut sizes = Vec::new();
    for mut stride in strides {
        for size in &sizes {
            stride.remove(stride.iter().position(|factor| factor == size)?);
        }
        sizes.splice(..0, stride);
    }
    Some(sizes)
}

/// The same from the coefficients of the counters in an affine subscript.
fn constant_sizes(subscript: AffineExpr) -> Option<Vec<AffineExpr>> {
    let moving = subscript
        .linear()
        .terms
        .into_iter()
        .filter(|(term, _)| !term.is_symbolic());
    let mut strides: Vec<i64> = moving.map(|(_, factor)| factor.abs()).collect();
    strides.sort_unstable();
    strides.dedup();
    *strides.first_mut()? = 1;
    let size = |pair: &[i64]| {
        (pair[1] % pair[0] == 0 && pair[1] / pair[0] >= SHORTEST_ROW)
            .then(|| (pair[1] / pair[0]).into())
    };
    strides.windows(2).rev().map(size).collect()
}

impl Lowering<'_> {
    pub(super) fn flat_subscripts(
        &mut self,
        variable: VariableId,
        subscript: &Expr,
    ) -> Step<Option<Vec<AffineExpr>>> {
        let layout = self.array(variable).layout;
        let sizes: Vec<AffineExpr> = self
            .array(variable)
            .sizes
            .iter()
            .flatten()
            .copied()
            .collect();
        let has_constant_rows = sizes.iter().all(|size| size.as_constant().is_some());
        if has_constant_rows && let Some(whole) = self.affine(subscript) {
            return match layout {
                Layout::Split => match self.split_by_constants(whole, &sizes) {
                    None => self.relayout(variable, Layout::Linear, &[]),
                    proven => Ok(proven),
                },
                Layout::Declared
                    if let Some(sizes) =
                        constant_sizes(whole).filter(|sizes| !sizes.is_empty()) =>
                {
                    self.relayout(variable, Layout::Split, &sizes)
                }
                _ => Ok(Some(vec![whole])),
            };
        }
        if layout == Layout::Linear {
            return Ok(None);
        }
        let Some(terms) = self.tentatively(|this| this.terms(subscript, &sizes)) else {
            return Ok(None);
        };
        if layout == Layout::Declared {
            let sizes = symbolic_sizes(&terms).filter(|sizes| !sizes.is_empty());
            return sizes.map_or(Ok(None), |sizes| {
                self.relayout(variable, Layout::Split, &sizes)
            });
        }
        if self.wraps(subscript.ty) && subscript.ty.bits() < 64 {
            let capacity = &mut self.array(variable).capacity;
            *capacity = Some(
                capacity
                    .unwrap_or(i128::MAX)
                    .min(*subscript.ty.range().end()),
            );
        }
        Ok(self.split_by_parameters(terms, &sizes))
    }

    /// A subscript as a polynomial. Of two parameters that are multiplied, one of `sizes` is the stride.
    fn terms(&mut self, expr: &Expr, sizes: &[AffineExpr]) -> Option<Vec<Term>> {
        let mut operand = |operand| with_stack(|| self.terms(operand, sizes));
        match &expr.kind {
            ExprKind::Binary(operator @ (Operator::Add | Operator::Sub), sides) => {
                let sign = if *operator == Operator::Add { 1 } else { -1 };
                let (left, right) = (operand(&sides[0])?, operand(&sides[1])?);
                Some(collected(
                    left.into_iter().chain(
                        right
                            .into_iter()
                            .map(|(stride, factor)| (stride, factor * sign)),
                    ),
                ))
            }
            ExprKind::Binary(Operator::Mul, sides) => {
                let (left, right) = (operand(&sides[0])?, operand(&sides[1])?);
                let product = |((outer, a), (inner, b)): (&Term, &Term)| {
                    let stride = |last: &[AffineExpr]| [outer, inner, last].concat();
                    match (*a, *b) {
                        (a, b) if a.as_constant().or(b.as_constant()).is_some() => {
                            Some((stride(&[]), a * b))
                        }
                        (a, b) | (b, a) if sizes.contains(&b) => Some((stride(&[b]), a)),
                        (b, a) | (a, b) if b.is_symbolic() && !a.is_symbolic() => {
                            Some((stride(&[b]), a))
                        }
                        (a, b) => b.is_symbolic().then(|| (stride(&[b]), a)),
                    }
                };
                let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
                pairs
                    .map(product)
                    .collect::<Option<Vec<_>>>()
                    .map(collected)
                    .filter(|terms| terms.len() <= 16)
            }
            ExprKind::Convert(inner)
                if expr.ty.bits() == 64 && inner.ty.is_signed() && !self.wraps(inner.ty) =>
            {
                self.terms(inner, sizes)
            }
            _ => Some(vec![(Vec::new(), self.affine(expr)?)]),
        }
    }

    fn split_by_parameters(
        &mut self,
        terms: Vec<Term>,
        sizes: &[AffineExpr],
    ) -> Option<Vec<AffineExpr>> {
        let mut subscripts = vec![AffineExpr::constant(0); sizes.len() + 1];
        for (stride, factor) in terms {
            let dimension = (0..=sizes.len())
                .find(|&dimension| is_permutation(&sizes[dimension..], &stride))?;
            subscripts[dimension] = factor;
        }
        // In `i * n + j - n`, the last term is a step to another row. In `i * n + n - 1` it is not.
        for (row, &size) in sizes.iter().enumerate().rev() {
            let (term, factor) = *size.linear().terms.first()?;
            let rows = subscripts[row + 1].linear().coefficient(term) / factor;
            let rows = if self.is_never_negative(subscripts[row + 1] - size * rows) {
                rows
            } else {
                rows.min(0)
            };
            subscripts[row + 1] = (subscripts[row + 1] - size * rows).simplify();
            subscripts[row] = (subscripts[row] + rows).simplify();
        }
        Some(subscripts)
    }

    /// Such a subscript is affine as it is, so it is split only with a proof.
    fn split_by_constants(
        &self,
        mut rest: AffineExpr,
        sizes: &[AffineExpr],
    ) -> Option<Vec<AffineExpr>> {
        let mut subscripts = Vec::new();
        for size in sizes.iter().rev() {
            let (size, mut within) = (size.as_constant()?, rest.linear());
            within.terms.retain(|(_, factor)| factor % size != 0);
            let least = self
                .lower_bounds(within.to_expr())
                .into_iter()
                .filter_map(AffineExpr::as_constant)
                .max()?;
            let column = within.to_expr() - least.div_euclid(size) * size;
            self.is_never_negative(-column + size - 1).then_some(())?;
            subscripts.insert(0, column.simplify());
            rest = (rest - column).floor_div(size).simplify();
        }
        subscripts.insert(0, rest);
        Some(subscripts)
    }
}
