//! Reading integer expressions as affine ones.
//!
//! The counters of the loops around a point are its dimensions. Whatever the region does not change
//! is a symbol, however it is computed:
//!
//! ```text
//! a[2 * i + n * m - 1]   =>   d0 * 2 + s0 - 1, where s0 is (long)(n * m)
//! ```

use terrace_dialects::affine::{AppliedMap, Apply};
use terrace_ir::prelude::*;

use super::arrays::size_of_dimension;
use super::{Lowering, Version};
use crate::tree::{Expr, ExprKind, Operator, Relation, VariableId};
use crate::types::Scalar;

/// Constants and 64-bit parameters stay below this, so that sums of them cannot overflow an
/// `index`.
const MAGNITUDE: i64 = 1 << 40;

/// Coefficients have fewer bits than this, for the same reason.
const FACTOR_BITS: i64 = 22;
/// The most expressions that a sum of minima or maxima is expanded into.
const MAX_CANDIDATES: usize = 16;

/// An expression can double with each assignment or loop.
pub(super) const MAX_NODES: usize = 128;

/// An integer that is the same throughout the region.
pub(crate) struct Symbol {
    /// Its value in C, as a `long`.
    pub(crate) text: String,
    source: Source,
}

/// How a symbol is computed.
#[derive(Clone)]
pub(super) enum Source {
    Expr(Expr),
    /// It is the length of a dimension of a variable-length array, which C fixed at its
    /// declaration.
    Length {
        array: VariableId,
        dimension: usize,
    },
}

/// Which of several expressions is meant.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extremum {
    Min,
    Max,
}

impl Extremum {
    pub(super) fn opposite(self) -> Self {
        match self {
            Self::Min => Self::Max,
            Self::Max => Self::Min,
        }
    }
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
    /// The symbol whose C is `text`. A new one is computed from `source`.
    pub(super) fn symbol(&mut self, text: String, source: Source) -> AffineExpr {
        let symbols = &mut self.info.symbols;
        if let Some(position) = symbols.iter().position(|symbol| symbol.text == text) {
            return AffineExpr::symbol(position);
        }
        symbols.push(Symbol { text, source });
        AffineExpr::symbol(symbols.len() - 1)
    }

    /// Whether `variable` is a scalar with one value throughout the region.
    fn is_constant(&self, variable: VariableId) -> bool {
        self.interface.is_only_read(variable) && !self.is_in_place(variable)
    }

    /// Whether `expr` is an integer that can be computed before the region.
    pub(super) fn is_invariant(&self, expr: &Expr) -> bool {
        self.invariant_text(expr).is_some()
    }

    /// The C of an integer expression that the region does not change, and that can be computed
    /// before it.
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
            ExprKind::Conditional(all) => Some(format!(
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
        let requirements = self.info.requirements.clone();
        let answer = with_stack(|| read(self));
        if answer.is_none() {
            self.info.requirements = requirements;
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
            let may_wrap = matches!(expr.kind, ExprKind::Binary(..)) && this.wraps(expr.ty);
            if may_wrap && !this.require_fit(value, expr.ty) {
                return None;
            }
            Some(value)
        });
        exact.or_else(|| self.as_symbol(expr))
    }

    /// The value of an integer expression, but for the wrapping of its outermost sums and products.
    fn modular(&mut self, expr: &Expr) -> Option<AffineExpr> {
        let value = match &expr.kind {
            _ if expr.ty.is_float() => None,
            &ExprKind::Int(value) => i64::try_from(value).ok().map(AffineExpr::constant),
            ExprKind::Read(place) => self.scope.affine_values.get(&place.variable).copied(),
            ExprKind::Convert(inner) if expr.ty != Scalar::Bool => self
                .affine(inner)
                .filter(|&value| expr.ty.includes(inner.ty) || self.require_fit(value, expr.ty)),
            ExprKind::Binary(operator, sides) => {
                self.tentatively(|this| this.binary_form(*operator, sides))
            }
            _ => None,
        };
        match value {
            Some(value) if is_small(value) => Some(value.simplify()),
            _ => self.as_symbol(expr),
        }
    }

    fn binary_form(&mut self, operator: Operator, [left, right]: &[Expr; 2]) -> Option<AffineExpr> {
        match operator {
            Operator::Add => Some(self.modular(left)? + self.modular(right)?),
            Operator::Sub => Some(self.modular(left)? - self.modular(right)?),
            Operator::Mul => {
                let left = self.modular(left)?;
                let right = self.modular(right)?;
                match right.as_constant() {
                    Some(factor) => scaled(left, factor),
                    None => scaled(right, left.as_constant()?),
                }
            }
            Operator::Shl => scaled(self.modular(left)?, power_of_two(right)?),
            Operator::Shr => Some(self.affine(left)?.floor_div(power_of_two(right)?)),
            Operator::And => {
                let modulus = small_constant(right)? + 1;
                if modulus <= 0 || modulus.count_ones() != 1 {
                    return None;
                }
                Some(self.affine(left)? % modulus)
            }
            Operator::Div | Operator::Rem => self.division(operator, left, right),
            Operator::Or | Operator::Xor => None,
        }
    }

    fn division(&mut self, operator: Operator, left: &Expr, right: &Expr) -> Option<AffineExpr> {
        let dividend = self.affine(left)?;
        let divisor = small_constant(right)?;
        // An invariant quotient does better as a symbol, which needs no test.
        if divisor == 0 || dividend.is_symbolic() && self.is_invariant(left) {
            return None;
        }
        // C rounds towards zero, which is downwards only for what is not negative.
        if !self.require_if_likely(dividend) {
            return None;
        }
        Some(match operator {
            Operator::Div => dividend.floor_div(divisor.abs()) * divisor.signum(),
            _ => dividend % divisor.abs(),
        })
    }

    /// Expressions of which `expr` is the least, or the greatest. This is what `min` and `max`
    /// macros expand to.
    pub(super) fn extremum(&mut self, expr: &Expr, which: Extremum) -> Option<Vec<AffineExpr>> {
        let several = self.tentatively(|this| match &expr.kind {
            ExprKind::Conditional(parts) => this.chosen_extremum(parts, which),
            ExprKind::Convert(inner) => this.converted_extremum(inner, expr.ty, which),
            ExprKind::Binary(operator, sides) if !this.wraps(expr.ty) => {
                this.sum_of_extrema(*operator, sides, which)
            }
            _ => None,
        });
        several.or_else(|| Some(vec![self.affine(expr)?]))
    }

    /// Reads `a < b ? a : b` and its like.
    fn chosen_extremum(
        &mut self,
        [condition, then, otherwise]: &[Expr; 3],
        which: Extremum,
    ) -> Option<Vec<AffineExpr>> {
        let ExprKind::Compare(relation, sides) = &condition.kind else {
            return None;
        };
        let left = self.extremum(&sides[0], which)?;
        let right = self.extremum(&sides[1], which)?;
        let then = self.extremum(then, which)?;
        let otherwise = self.extremum(otherwise, which)?;
        // What the left side is whenever the condition holds.
        let left_is = match relation {
            Relation::Lt | Relation::Le => Extremum::Min,
            Relation::Gt | Relation::Ge => Extremum::Max,
            Relation::Eq | Relation::Ne => return None,
        };
        let is_extremum = if left_is == which {
            then == left && otherwise == right
        } else {
            then == right && otherwise == left
        };
        is_extremum.then(|| [left, right].concat())
    }

    fn converted_extremum(
        &mut self,
        inner: &Expr,
        to: Scalar,
        which: Extremum,
    ) -> Option<Vec<AffineExpr>> {
        if to.is_float() || inner.ty.is_float() {
            return None;
        }
        if to.includes(inner.ty) {
            return self.extremum(inner, which);
        }
        if to == Scalar::Bool {
            return None;
        }
        let all = self.extremum(inner, which)?;
        let all_fit = all.len() > 1 && all.iter().all(|&one| self.require_fit(one, to));
        all_fit.then_some(all)
    }

    /// `min(a, b) + c` is `min(a + c, b + c)`, and `c - max(a, b)` is `min(c - a, c - b)`.
    fn sum_of_extrema(
        &mut self,
        operator: Operator,
        [left, right]: &[Expr; 2],
        which: Extremum,
    ) -> Option<Vec<AffineExpr>> {
        let of_right = match operator {
            Operator::Add => which,
            Operator::Sub => which.opposite(),
            _ => return None,
        };
        let left = self.extremum(left, which)?;
        let right = self.extremum(right, of_right)?;
        if left.len() * right.len() > MAX_CANDIDATES {
            return None;
        }
        let mut sums = Vec::new();
        for &a in &left {
            for &b in &right {
                let sum = if operator == Operator::Add {
                    a + b
                } else {
                    a - b
                };
                sums.push(sum.simplify());
            }
        }
        Some(sums)
    }

    /// A map with the operands that `results` need.
    pub(super) fn applied(&mut self, results: &[AffineExpr]) -> AppliedMap {
        let mut operands = self.counters.clone();
        let mut symbols = Vec::new();
        for position in 0..self.info.symbols.len() {
            symbols.push(AffineExpr::symbol(operands.len() - self.counters.len()));
            let symbol = AffineExpr::symbol(position);
            if results.iter().any(|result| result.contains(symbol)) {
                operands.push(self.symbol_value(position));
            }
        }
        let dims: Vec<AffineExpr> = (0..self.counters.len()).map(AffineExpr::dim).collect();
        let results = results
            .iter()
            .map(|result| result.substitute(&dims, &symbols))
            .collect();
        let map = AffineMap::new(dims.len(), operands.len() - dims.len(), results);
        AppliedMap::concat([&AppliedMap::new(map, &operands)])
    }

    /// Builds the value of `expr`.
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
        let source = self.info.symbols[position].source.clone();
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

/// Whether `value` has few enough nodes, and numbers far from overflowing.
fn is_small(value: AffineExpr) -> bool {
    if !value.fits(MAX_NODES) {
        return false;
    }
    let linear = value.linear();
    let is_below = |number: i64, limit: i64| (-limit..limit).contains(&number);
    let mut factors = linear.terms.iter().map(|&(_, factor)| factor);
    is_below(linear.constant, MAGNITUDE) && factors.all(|factor| is_below(factor, 1 << FACTOR_BITS))
}

/// The value of a constant that an `int` could hold.
fn small_constant(expr: &Expr) -> Option<i64> {
    i32::try_from(expr.as_int()?).ok().map(i64::from)
}

/// What a shift by `amount` multiplies or divides by.
fn power_of_two(amount: &Expr) -> Option<i64> {
    match small_constant(amount)? {
        bits @ 0..FACTOR_BITS => Some(1 << bits),
        _ => None,
    }
}

/// `value * factor`, unless its constant would overflow.
fn scaled(value: AffineExpr, factor: i64) -> Option<AffineExpr> {
    value.linear().constant.checked_mul(factor)?;
    Some(value * factor)
}
