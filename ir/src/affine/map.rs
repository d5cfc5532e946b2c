//! Maps and sets: lists of expressions over a declared number of dimensions and symbols.

use super::{AffineExpr, AffineExprKind};
use crate::intern::interned;

/// The results of a map or the constraints of a set, with the inputs that they may use.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Rows<T> {
    dims: usize,
    symbols: usize,
    rows: Vec<T>,
}

interned! {
    /// `(d0, d1)[s0] -> (d0 + s0, d1)`.
    pub struct AffineMap(Rows<AffineExpr>) by Rows<AffineExpr>
}

impl AffineMap {
    /// A map whose `results` use dimensions below `dims` and symbols below `symbols`.
    pub fn new(dims: usize, symbols: usize, results: Vec<AffineExpr>) -> Self {
        Self::intern(&Rows {
            dims,
            symbols,
            rows: results,
        })
    }

    /// `() -> (value)`.
    pub fn constant(value: i64) -> Self {
        Self::new(0, 0, vec![value.into()])
    }

    /// `(d0, ..., dn) -> (d0, ..., dn)`.
    pub fn identity(dims: usize) -> Self {
        Self::new(dims, 0, (0..dims).map(AffineExpr::dim).collect())
    }

    /// The number of dimensions.
    pub fn dims(self) -> usize {
        self.0.dims
    }

    /// The number of symbols.
    pub fn symbols(self) -> usize {
        self.0.symbols
    }

    /// The number of operands that the map applies to: its dimensions, then its symbols.
    pub fn inputs(self) -> usize {
        self.0.dims + self.0.symbols
    }

    /// The expressions.
    pub fn results(self) -> &'static [AffineExpr] {
        &self.0.rows
    }

    /// The value, if the map has one result and that is a literal.
    pub fn as_constant(self) -> Option<i64> {
        if let [result] = self.results() {
            result.as_constant()
        } else {
            None
        }
    }

    /// Whether the map returns its dimensions unchanged and has no symbols.
    pub fn is_identity(self) -> bool {
        let dims = (0..self.dims()).map(AffineExprKind::Dim);
        self.symbols() == 0 && self.results().iter().map(|result| *result.kind()).eq(dims)
    }

    /// Each result with `inputs` in place of the dimensions and then the symbols.
    pub fn substitute(self, inputs: &[AffineExpr]) -> impl Iterator<Item = AffineExpr> {
        let (dims, symbols) = inputs.split_at(self.dims());
        self.results()
            .iter()
            .map(move |result| result.substitute(dims, symbols))
    }

    /// Each result at the point `inputs`, or `None` where it divides by zero.
    pub fn eval(self, inputs: &[i64]) -> impl Iterator<Item = Option<i64>> {
        let (dims, symbols) = inputs.split_at(self.dims());
        self.results()
            .iter()
            .map(move |result| result.eval(dims, symbols))
    }
}

/// `expr >= 0` or `expr == 0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AffineConstraint {
    /// The side that is compared with zero.
    pub expr: AffineExpr,
    /// Whether it must be exactly zero.
    pub is_equality: bool,
}

interned! {
    /// `(d0)[s0] : (d0 >= 0, s0 - d0 == 0)`: the points that satisfy every constraint.
    pub struct IntegerSet(Rows<AffineConstraint>) by Rows<AffineConstraint>
}

impl IntegerSet {
    /// A set whose `constraints` use dimensions below `dims` and symbols below `symbols`.
    pub fn new(dims: usize, symbols: usize, constraints: Vec<AffineConstraint>) -> Self {
        Self::intern(&Rows {
            dims,
            symbols,
            rows: constraints,
        })
    }

    /// The number of dimensions.
    pub fn dims(self) -> usize {
        self.0.dims
    }

    /// The number of symbols.
    pub fn symbols(self) -> usize {
        self.0.symbols
    }

    /// The constraints.
    pub fn constraints(self) -> &'static [AffineConstraint] {
        &self.0.rows
    }

    /// The map whose results are the constraints' expressions.
    pub fn to_map(self) -> AffineMap {
        AffineMap::new(
            self.dims(),
            self.symbols(),
            self.constraints().iter().map(|row| row.expr).collect(),
        )
    }

    /// Whether the point `inputs` is in the set, or `None` where a constraint divides by zero.
    pub fn contains(self, inputs: &[i64]) -> Option<bool> {
        let (dims, symbols) = inputs.split_at(self.dims());
        let mut is_inside = true;
        for constraint in self.constraints() {
            let value = constraint.expr.eval(dims, symbols)?;
            is_inside &= if constraint.is_equality {
                value == 0
            } else {
                value >= 0
            };
        }
        Some(is_inside)
    }
}
