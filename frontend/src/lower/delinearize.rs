//! Delinearisation: recovers the dimensions of an array that has one subscript in C.
//!
//! ```text
//! a[i * n + j]   =>   a[i, j] with rows of n, provided that 0 <= j < n
//! ```
//!
//! The left side is not affine, and the right side is.

use terrace_ir::prelude::*;

use super::{Attempt, Layout, Lowering};
use crate::tree::{Expr, ExprKind, Operator, VariableId};

/// One term of a subscript as a polynomial.
struct Term {
    /// A product of parameters.
    stride: Vec<AffineExpr>,
    /// The affine expression that it multiplies.
    factor: AffineExpr,
}

impl Term {
    /// `None` if both factors vary. Of two parameters, one that is among `sizes` joins the stride.
    fn times(&self, other: &Self, sizes: &[AffineExpr]) -> Option<Self> {
        let a = self.factor;
        let b = other.factor;
        let mut stride = [&self.stride[..], &other.stride].concat();
        if a.as_constant().is_some() || b.as_constant().is_some() {
            return Some(Self {
                stride,
                factor: a * b,
            });
        }
        let (parameter, factor) = if sizes.contains(&b) {
            (b, a)
        } else if sizes.contains(&a) {
            (a, b)
        } else if b.is_symbolic() {
            (b, a)
        } else if a.is_symbolic() {
            (a, b)
        } else {
            return None;
        };
        stride.push(parameter);
        Some(Self { stride, factor })
    }
}

/// The most terms that a product is expanded into.
const MAX_TERMS: usize = 16;

/// Rows of constant length are worth a dimension from this length on.
const SHORTEST_ROW: i64 = 4;

fn is_permutation(a: &[AffineExpr], b: &[AffineExpr]) -> bool {
    let count = |list: &[AffineExpr], item| list.iter().filter(|&other| other == item).count();
    a.len() == b.len() && a.iter().all(|item| count(a, item) == count(b, item))
}

/// Adds up the terms that have the same stride.
fn collected(terms: Vec<Term>) -> Vec<Term> {
    let mut sum: Vec<Term> = Vec::new();
    for Term { stride, factor } in terms {
        let is_alike = |other: &&mut Term| is_permutation(&other.stride, &stride);
        match sum.iter_mut().find(is_alike) {
            Some(alike) => alike.factor = (alike.factor + factor).simplify(),
            None => sum.push(Term {
                stride,
                factor: factor.simplify(),
            }),
        }
    }
    sum
}

/// The sizes of all dimensions but the first, if the strides of `terms` are products that extend
/// each other.
fn symbolic_sizes(terms: &[Term]) -> Option<Vec<AffineExpr>> {
    let mut strides: Vec<_> = terms.iter().map(|term| term.stride.clone()).collect();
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
    let mut sizes = Vec::new();
    for pair in strides.windows(2).rev() {
        let size = pair[1] / pair[0];
        if pair[1] % pair[0] != 0 || size < SHORTEST_ROW {
            return None;
        }
        sizes.push(size.into());
    }
    Some(sizes)
}

impl Lowering<'_> {
    /// The subscripts into the memref of an access with one `subscript`, if they are affine. The
    /// first access that suggests dimensions starts the lowering again with those.
    pub(super) fn flat_subscripts(
        &mut self,
        variable: VariableId,
        subscript: &Expr,
    ) -> Attempt<Option<Vec<AffineExpr>>> {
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
            return match symbolic_sizes(&terms) {
                Some(sizes) if !sizes.is_empty() => self.relayout(variable, Layout::Split, &sizes),
                _ => Ok(None),
            };
        }
        if self.wraps(subscript.ty) && subscript.ty.bits() < 64 {
            let largest = *subscript.ty.range().end();
            let array = self.array(variable);
            array.capacity = Some(array.capacity.unwrap_or(largest).min(largest));
        }
        Ok(self.split_by_parameters(terms, &sizes))
    }

    /// A subscript as a polynomial. Of two parameters that are multiplied, one of `sizes` is the
    /// stride.
    fn terms(&mut self, expr: &Expr, sizes: &[AffineExpr]) -> Option<Vec<Term>> {
        let mut operand = |operand| with_stack(|| self.terms(operand, sizes));
        match &expr.kind {
            ExprKind::Binary(operator @ (Operator::Add | Operator::Sub), sides) => {
                let sign = if *operator == Operator::Add { 1 } else { -1 };
                let mut terms = operand(&sides[0])?;
                for mut term in operand(&sides[1])? {
                    term.factor = term.factor * sign;
                    terms.push(term);
                }
                Some(collected(terms))
            }
            ExprKind::Binary(Operator::Mul, sides) => {
                let left = operand(&sides[0])?;
                let right = operand(&sides[1])?;
                let mut products = Vec::new();
                for a in &left {
                    for b in &right {
                        products.push(a.times(b, sizes)?);
                    }
                }
                let terms = collected(products);
                (terms.len() <= MAX_TERMS).then_some(terms)
            }
            ExprKind::Convert(inner)
                if expr.ty.bits() == 64 && inner.ty.is_signed() && !self.wraps(inner.ty) =>
            {
                self.terms(inner, sizes)
            }
            _ => Some(vec![Term {
                stride: Vec::new(),
                factor: self.affine(expr)?,
            }]),
        }
    }

    fn split_by_parameters(
        &mut self,
        terms: Vec<Term>,
        sizes: &[AffineExpr],
    ) -> Option<Vec<AffineExpr>> {
        let mut subscripts = vec![AffineExpr::constant(0); sizes.len() + 1];
        for Term { stride, factor } in terms {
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
            let size = size.as_constant()?;
            let mut within = rest.linear();
            within.terms.retain(|(_, factor)| factor % size != 0);
            let least = self.constant_lower_bound(within.to_expr())?;
            let column = within.to_expr() - least.div_euclid(size) * size;
            if !self.is_never_negative(-column + size - 1) {
                return None;
            }
            subscripts.insert(0, column.simplify());
            rest = (rest - column).floor_div(size).simplify();
        }
        subscripts.insert(0, rest);
        Some(subscripts)
    }
}
