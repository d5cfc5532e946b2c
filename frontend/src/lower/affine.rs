//! Reading integer expressions as affine ones.

use terrace_dialects::affine::{AppliedMap, Apply};
use terrace_ir::prelude::*;

use super::arrays::size_of_dimension;
use super::{Lowering, Version};
use crate::tree::{Expr, ExprKind, Operator, Relation, VariableId};
use crate::types::Scalar;

/// Constants and 64-bit parameters stay below this, so that sums of them cannot overflow an `index`.
const MAGNITUDE: i64 = 1 << 40;

/// An expression can double with each assignment or loop.
pub(super) const MAX_NODES: usize = 128;

/// An integer that is the same throughout the region.
pub(crate) struct Symbol {
    /// Its value in C, as a `long`.
    pub text: String,
    source: Source,
}

/// How a symbol is computed.
#[derive(Clone)]
pub(super) enum Source {
    Expr(Expr),
    /// It is the length of a dimension of a variable-length array, which C fixed at its declaration.
    Length {
        array: VariableId,
        dimension: usize,
    },
}

impl Symbol {
    pub(super) fn is_product(&self) -> bool {
        matches!(
            self.source,
            Source::Expr(Expr {
                kind: ExprKind::Binary(Operator::Mul, _),
                ..
            })
        )
    }
}

impl Lowering<'_> {
    pub(super) fn symbol(&mut self, text: String, source: Source) -> AffineExpr {
        let symbols = &mut self.found.symbols;
        AffineExpr::symbol(
            symbols
                .iter()
                .position(|symbol| symbol.text == text)
                .unwrap_or_else(|| {
                    symbols.push(Symbol { text, source });
                    symbols.len() - 1
                }),
        )
    }

    /// Whether `variable` is a scalar with one value throughout the region.
    fn is_constant(&self, variable: VariableId) -> bool {
        self.interface.is_only_read(variable) && !self.is_in_place(variable)
    }

    /// Whether `expr` is an integer that can be computed before the region.
    pub(super) fn is_invariant(&self, expr: &Expr) -> bool {
        self.invariant_text(expr).is_some()
    }

    /// The C of an integer expression that the region does not change, and that can be computed before it.
    fn invariant_text(&self, expr: &Expr) -> Option<String> {
        let text = |operand| with_stack(|| self.invariant_text(operand));
        let infix = |sides: &[Expr; 2], operator| {
            Some(format!(
                "({} {operator} {})",
                self.invariant_text(&sides[0])?,
                self.invariant_text(&sides[1])?
            ))
        };
        match &expr.kind {
            _ if expr.ty.is_float() => None,
            ExprKind::Int(value @ 0..) if expr.ty == Scalar::INT => Some(value.to_string()),
            ExprKind::Int(value) => Some(format!("({}){}UL", expr.ty.name(), *value as u64)),
            ExprKind::Read(place)
                if place.subscripts.is_empty() && self.is_constant(place.variable) =>
            {
                Some(self.interface.variables[place.variable].name.clone())
            }
            ExprKind::Convert(inner) => Some(format!("({}){}", expr.ty.name(), text(inner)?)),
            ExprKind::Binary(operator, sides) if !expr.may_trap() => {
                infix(sides, operator.spelling())
            }
            ExprKind::Compare(relation, sides) => infix(sides, relation.spelling()),
            ExprKind::Choose(all) => Some(format!(
                "({} ? {} : {})",
                text(&all[0])?,
                text(&all[1])?,
                text(&all[2])?
            )),
            _ => None,
        }
    }

    fn as_symbol(&mut self, expr: &Expr) -> Option<AffineExpr> {
        let is_wide = expr.ty.bits() == 64;
        if is_wide && self.version == Version::Fallback {
            return None;
        }
        let symbol = self.symbol(
            format!("(long){}", self.invariant_text(expr)?),
            Source::Expr(expr.clone()),
        );
        if is_wide {
            let least = if expr.ty.is_signed() { -MAGNITUDE } else { 0 };
            self.add_requirement(vec![symbol - least]);
            self.add_requirement(vec![-symbol + MAGNITUDE]);
        }
        Some(symbol)
    }

    /// Runs `read`, and takes back what it required if it gives nothing.
    pub(super) fn tentatively<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let requirements = self.found.requirements.clone();
        let answer = with_stack(|| read(self));
        if answer.is_none() {
            self.found.requirements = requirements;
        }
        answer
    }

    /// Whether arithmetic in `ty` wraps. Otherwise it is taken not to overflow.
    pub(super) fn wraps(&self, ty: Scalar) -> bool {
        !ty.is_signed() || ty.bits() < 32 || self.interface.options.wrapping
    }

    /// The value of an integer expression.
    pub(super) fn affine(&mut self, expr: &Expr) -> Option<AffineExpr> {
        let exact = self.tentatively(|this| {
            let value = this.modular(expr)?;
            let is_exact = !matches!(expr.kind, ExprKind::Binary(..)) || !this.wraps(expr.ty);
            (is_exact || this.require_fit(value, expr.ty)).then_some(value)
        });
        exact.or_else(|| self.as_symbol(expr))
    }

    /// The value of an integer expression, but for the wrapping of its outermost sums and products.
    fn modular(&mut self, expr: &Expr) -> Option<AffineExpr> {
        let value = match &expr.kind {
            _ if expr.ty.is_float() => None,
            &ExprKind::Int(value) => i64::try_from(value).ok().map(AffineExpr::constant),
            ExprKind::Read(place) => self.scope.known.get(&place.variable).copied(),
            ExprKind::Convert(inner) if expr.ty != Scalar::Bool => self
                .affine(inner)
                .filter(|&value| expr.ty.includes(inner.ty) || self.require_fit(value, expr.ty)),
            ExprKind::Binary(operator, sides) => {
                self.tentatively(|this| this.binary_form(*operator, sides))
            }
            _ => None,
        };
        let is_modest = |value: &AffineExpr| {
            let linear = value.linear();
            let is_below = |number: i64, limit: i64| (-limit..limit).contains(&number);
            is_below(linear.constant, MAGNITUDE)
                && linear
                    .terms
                    .iter()
                    .all(|&(_, factor)| is_below(factor, 1 << 22))
        };
        value
            .filter(|value| value.fits(MAX_NODES) && is_modest(value))
            .map(AffineExpr::simplify)
            .or_else(|| self.as_symbol(expr))
    }

    fn binary_form(&mut self, operator: Operator, [left, right]: &[Expr; 2]) -> Option<AffineExpr> {
        let constant = |side: &Expr| i32::try_from(side.as_int()?).ok().map(i64::from);
        let power = || {
            constant(right)
                .filter(|shift| (0..22).contains(shift))
                .map(|shift| 1_i64 << shift)
        };
        let scaled = |value: AffineExpr, factor: i64| {
            value
                .linear()
                .constant
                .checked_mul(factor)
                .map(|_| value * factor)
        };
        match operator {
            Operator::Add => Some(self.modular(left)? + self.modular(right)?),
            Operator::Sub => Some(self.modular(left)? - self.modular(right)?),
            Operator::Mul => {
                let (left, right) = (self.modular(left)?, self.modular(right)?);
                right.as_constant().map_or_else(
                    || scaled(right, left.as_constant()?),
                    |factor| scaled(left, factor),
                )
            }
            Operator::Shl => scaled(self.modular(left)?, power()?),
            Operator::Shr => Some(self.affine(left)?.floor_div(power()?)),
            Operator::And => {
                let modulus = constant(right)
                    .map(|mask| mask + 1)
                    .filter(|&it| it > 0 && it.count_ones() == 1)?;
                Some(self.affine(left)? % modulus)
            }
            Operator::Div | Operator::Rem => {
                let (dividend, divisor) = (
                    self.affine(left)?,
                    constant(right).filter(|&divisor| divisor != 0)?,
                );
                // C rounds towards zero, which is downwards only for what is not negative.
                let is_computed_before = dividend.is_symbolic() && self.is_invariant(left);
                (!is_computed_before && self.require_if_likely(dividend)).then(|| match operator {
                    Operator::Div => dividend.floor_div(divisor.abs()) * divisor.signum(),
                    _ => dividend % divisor.abs(),
                })
            }
            Operator::Or | Operator::Xor => None,
        }
    }

    /// Expressions of which `expr` is the least, or the greatest. This is what `min` and `max` macros expand to.
    pub(super) fn extremum(&mut self, expr: &Expr, is_least: bool) -> Option<Vec<AffineExpr>> {
        let several = self.tentatively(|this| match &expr.kind {
            ExprKind::Choose(parts) => {
                let ExprKind::Compare(relation, sides) = &parts[0].kind else {
                    return None;
                };
                let mut all = [&sides[0], &sides[1], &parts[1], &parts[2]]
                    .into_iter()
                    .map(|it| this.extremum(it, is_least));
                let [left, right, then, otherwise] =
                    [all.next()??, all.next()??, all.next()??, all.next()??];
                let is_left_less = matches!(relation, Relation::Lt | Relation::Le);
                let wanted = if is_left_less == is_least {
                    (&left, &right)
                } else {
                    (&right, &left)
                };
                let is_ordering = !matches!(relation, Relation::Eq | Relation::Ne);
                (is_ordering && wanted == (&then, &otherwise)).then(|| [left, right].concat())
            }
            ExprKind::Convert(inner)
                if !expr.ty.is_float() && !inner.ty.is_float() && expr.ty.includes(inner.ty) =>
            {
                this.extremum(inner, is_least)
            }
            ExprKind::Convert(inner)
                if !expr.ty.is_float() && !inner.ty.is_float() && expr.ty != Scalar::Bool =>
            {
                let all = this.extremum(inner, is_least).filter(|all| all.len() > 1)?;
                all.iter()
                    .all(|&one| this.require_fit(one, expr.ty))
                    .then_some(all)
            }
            ExprKind::Binary(operator @ (Operator::Add | Operator::Sub), sides)
                if !this.wraps(expr.ty) =>
            {
                let adds = *operator == Operator::Add;
                let (left, right) = (
                    this.extremum(&sides[0], is_least)?,
                    this.extremum(&sides[1], is_least == adds)?,
                );
                let sums = left
                    .iter()
                    .flat_map(|&a| right.iter().map(move |&b| if adds { a + b } else { a - b }));
                Some(sums.map(AffineExpr::simplify).collect())
                    .filter(|sums: &Vec<_>| sums.len() <= 16)
            }
            _ => None,
        });
        several.or_else(|| Some(vec![self.affine(expr)?]))
    }

    /// A map with the operands that `results` need.
    pub(super) fn applied(&mut self, results: &[AffineExpr]) -> AppliedMap {
        let (mut operands, mut symbols) = (self.counters.clone(), Vec::new());
        for position in 0..self.found.symbols.len() {
            symbols.push(AffineExpr::symbol(operands.len() - self.counters.len()));
            if results
                .iter()
                .any(|result| result.contains(AffineExpr::symbol(position)))
            {
                operands.push(self.symbol_value(position));
            }
        }
        let dims: Vec<AffineExpr> = (0..self.counters.len()).map(AffineExpr::dim).collect();
        let results = results
            .iter()
            .map(|result| result.substitute(&dims, &symbols))
            .collect();
        AppliedMap::concat([&AppliedMap::new(
            AffineMap::new(dims.len(), operands.len() - dims.len(), results),
            &operands,
        )])
    }

    pub(super) fn index(&mut self, expr: AffineExpr) -> Value {
        let applied = self.applied(&[expr]);
        match *applied.operands {
            [only] if applied.input(only).as_slice() == applied.map.results() => only,
            _ => Apply::create(&mut self.builder(), &applied),
        }
    }

    fn symbol_value(&mut self, position: usize) -> Value {
        if let Some(&value) = self.symbol_values.get(&position) {
            return value;
        }
        let source = self.found.symbols[position].source.clone();
        let value = self.inside(self.prologue, |this| match source {
            Source::Expr(expr) => this.value_as_index(&expr).ok(),
            Source::Length { array, dimension } => {
                let array = this.arguments[&array];
                Some(size_of_dimension(&mut this.builder(), array, dimension))
            }
        });
        *self
            .symbol_values
            .entry(position)
            .or_insert(value.expect("an invariant has no arrays to refuse"))
    }
}
