//! Parsing affine expressions, maps and sets, by recursive descent over sums, products and factors.
//! The leaves are declared names, as in `(d0) -> (d0 + 1)`, or values, as in `[%i + 1]`.

use super::{OperandRef, Parser};
use crate::{
    AffineConstraint, AffineExpr, AffineExprKind, AffineMap, AffineOp, Diagnostic, IntegerSet,
    Result, with_stack,
};

/// Expressions are trees that code walks recursively, so their size is bounded.
const MAX_OPERANDS: usize = 1024;

/// The inputs of a map or set, in the order of their positions.
struct Inputs<T> {
    dims: Vec<T>,
    symbols: Vec<T>,
}

impl<T> Default for Inputs<T> {
    fn default() -> Self {
        Self {
            dims: Vec::new(),
            symbols: Vec::new(),
        }
    }
}

/// What the names in an expression mean, and how much of it has been read.
#[derive(Default)]
struct Scope<'a> {
    /// For a map or set: the names that it declares.
    declared: Option<Inputs<&'a str>>,
    /// Otherwise: the values met so far.
    operands: Inputs<OperandRef<'a>>,
    leaves: usize,
    depth: usize,
}

impl<'a> Scope<'a> {
    fn declaring(inputs: Inputs<&'a str>) -> Self {
        Self {
            declared: Some(inputs),
            ..Self::default()
        }
    }

    /// The map from the values that were met to `results`, and those values.
    fn into_applied_map(self, results: Vec<AffineExpr>) -> (AffineMap, Vec<OperandRef<'a>>) {
        let Inputs { dims, symbols } = self.operands;
        let map = AffineMap::new(dims.len(), symbols.len(), results);
        let mut operands = dims;
        operands.extend(symbols);
        (map, operands)
    }
}

/// Folds constants only: anything else stays as it was written.
fn as_written(op: AffineOp, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr {
    if let Some(lhs) = lhs.as_constant()
        && let Some(rhs) = rhs.as_constant()
        && let Some(value) = op.apply(lhs, rhs)
    {
        return AffineExpr::constant(value);
    }
    AffineExpr::new(AffineExprKind::Binary(op, lhs, rhs))
}

impl<'a> Parser<'a> {
    /// `(d0, d1)[s0]`.
    fn declared_inputs(&mut self) -> Result<Inputs<&'a str>> {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut declare = |parser: &mut Self| match parser.peek_identifier() {
            Some(name) if !seen.insert(name) => {
                Err(parser.error(format_args!("'{name}' is declared twice")))
            }
            _ => parser.identifier(),
        };
        let dims = self.list("(", ")", &mut declare)?;
        let symbols = if self.at("[") {
            self.list("[", "]", declare)?
        } else {
            Vec::new()
        };
        Ok(Inputs { dims, symbols })
    }

    /// `(d0)[s0] -> (d0 + s0)`.
    pub fn affine_map(&mut self) -> Result<AffineMap> {
        let inputs = self.declared_inputs()?;
        let dims = inputs.dims.len();
        let symbols = inputs.symbols.len();
        let mut scope = Scope::declaring(inputs);
        self.expect("->")?;
        let results = self.list("(", ")", |parser| parser.whole_expr(&mut scope))?;
        Ok(AffineMap::new(dims, symbols, results))
    }

    /// `(d0)[s0] : (d0 >= s0)`.
    pub(super) fn integer_set(&mut self) -> Result<IntegerSet> {
        let inputs = self.declared_inputs()?;
        let dims = inputs.dims.len();
        let symbols = inputs.symbols.len();
        let mut scope = Scope::declaring(inputs);
        self.expect(":")?;
        let mut constraints = self.list("(", ")", |parser| parser.constraint(&mut scope))?;
        if constraints.is_empty() {
            // As in MLIR, the set of all points is written `0 == 0`.
            constraints.push(AffineConstraint {
                expr: 0.into(),
                is_equality: true,
            });
        }
        Ok(IntegerSet::new(dims, symbols, constraints))
    }

    fn constraint(&mut self, scope: &mut Scope<'a>) -> Result<AffineConstraint> {
        let lhs = self.whole_expr(scope)?;
        let Some(relation) = [">=", "<=", "=="].into_iter().find(|token| self.eat(token)) else {
            return Err(self.expected("'>=', '<=' or '=='"));
        };
        let rhs = self.whole_expr(scope)?;
        let expr = if relation == "<=" {
            rhs - lhs
        } else {
            lhs - rhs
        };
        Ok(AffineConstraint {
            expr,
            is_equality: relation == "==",
        })
    }

    /// A list of expressions over values, such as `[%i + 1, symbol(%n)]`: the map, and its
    /// dimensions then symbols.
    pub fn applied_map(
        &mut self,
        open: &str,
        close: &str,
    ) -> Result<(AffineMap, Vec<OperandRef<'a>>)> {
        let mut scope = Scope::default();
        let results = self.list(open, close, |parser| parser.whole_expr(&mut scope))?;
        Ok(scope.into_applied_map(results))
    }

    /// One expression over values, such as `%i + symbol(%n)`, as a map and its operands.
    pub fn applied_expr(&mut self) -> Result<(AffineMap, Vec<OperandRef<'a>>)> {
        let mut scope = Scope::default();
        let result = self.whole_expr(&mut scope)?;
        Ok(scope.into_applied_map(vec![result]))
    }

    fn whole_expr(&mut self, scope: &mut Scope<'a>) -> Result<AffineExpr> {
        scope.leaves = 0;
        self.sum(scope)
    }

    fn sum(&mut self, scope: &mut Scope<'a>) -> Result<AffineExpr> {
        let mut sum = self.product(scope)?;
        while let Some(sign) = ["+", "-"].into_iter().find(|sign| self.eat(sign)) {
            let term = self.product(scope)?;
            sum = as_written(AffineOp::Add, sum, if sign == "-" { -term } else { term });
        }
        Ok(sum)
    }

    fn product(&mut self, scope: &mut Scope<'a>) -> Result<AffineExpr> {
        use AffineOp::{CeilDiv, FloorDiv, Mod, Mul};
        let mut lhs = self.factor(scope)?;
        loop {
            let location = self.location();
            let operators = [
                ("*", Mul),
                ("floordiv", FloorDiv),
                ("ceildiv", CeilDiv),
                ("mod", Mod),
            ];
            let Some((word, op)) = operators.into_iter().find(|(word, _)| self.eat(word)) else {
                return Ok(lhs);
            };
            let rhs = self.factor(scope)?;
            if !(rhs.is_symbolic() || op == Mul && lhs.is_symbolic()) {
                let message =
                    format!("this is not affine: '{word}' needs a constant or symbolic operand");
                return Err(Diagnostic::error(location, message));
            }
            lhs = as_written(op, lhs, rhs);
        }
    }

    fn factor(&mut self, scope: &mut Scope<'a>) -> Result<AffineExpr> {
        // The printer may put each operator in parentheses, so they nest as deep as there can be
        // operands.
        if scope.depth > MAX_OPERANDS {
            return Err(self.error(format_args!(
                "an affine expression is limited to {MAX_OPERANDS} levels"
            )));
        }
        scope.depth += 1;
        let factor = match self.peek(0) {
            b'(' => with_stack(|| self.between("(", ")", |parser| parser.sum(scope))),
            b'-' if !self.peek(1).is_ascii_digit() && self.eat("-") => {
                with_stack(|| self.factor(scope)).map(|factor| -factor)
            }
            _ => self.leaf(scope),
        };
        scope.depth -= 1;
        factor
    }

    fn leaf(&mut self, scope: &mut Scope<'a>) -> Result<AffineExpr> {
        scope.leaves += 1;
        if scope.leaves > MAX_OPERANDS {
            return Err(self.error(format_args!(
                "an affine expression is limited to {MAX_OPERANDS} operands"
            )));
        }
        if matches!(self.peek(0), b'-' | b'0'..=b'9') {
            return Ok(AffineExpr::constant(self.integer()?));
        }
        if let Some(declared) = &scope.declared {
            return self.declared_input(declared);
        }
        if self.eat("symbol") {
            let operand = self.between("(", ")", Self::operand)?;
            let position = position_of(operand, &mut scope.operands.symbols);
            return Ok(AffineExpr::symbol(position));
        }
        let position = position_of(self.operand()?, &mut scope.operands.dims);
        Ok(AffineExpr::dim(position))
    }

    fn declared_input(&mut self, declared: &Inputs<&str>) -> Result<AffineExpr> {
        let find = |inputs: &[&str]| inputs.iter().position(|&name| self.at(name));
        let input = if let Some(position) = find(&declared.dims) {
            AffineExpr::dim(position)
        } else if let Some(position) = find(&declared.symbols) {
            AffineExpr::symbol(position)
        } else {
            return Err(self.expected("a declared dimension or symbol"));
        };
        self.identifier()?;
        Ok(input)
    }
}

/// The position of `operand` in `seen`, to which it is added if it is new.
fn position_of<'a>(operand: OperandRef<'a>, seen: &mut Vec<OperandRef<'a>>) -> usize {
    if let Some(position) = seen.iter().position(|other| other.key() == operand.key()) {
        return position;
    }
    seen.push(operand);
    seen.len() - 1
}
