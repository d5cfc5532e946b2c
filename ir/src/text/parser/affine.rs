//! Affine expressions, maps and sets.

use super::{OperandRef, Parser};
use crate::{
    AffineConstraint, AffineExpr, AffineExprKind, AffineMap, AffineOp, Diagnostic, IntegerSet,
    Result, with_stack,
};

/// Expressions are trees that code walks recursively, so their size is bounded.
const MAX_OPERANDS: usize = 1024;

/// What the names in an expression mean.
#[derive(Default)]
struct Names<'a> {
    /// For a map or set: the declared dimensions, then the declared symbols.
    declared: Option<[Vec<&'a str>; 2]>,
    /// Otherwise: the values met so far as dimensions, then as symbols.
    operands: [Vec<OperandRef<'a>>; 2],
    leaves: usize,
    depth: usize,
}

/// Folds constants only: anything else stays as it was written.
fn as_written(op: AffineOp, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr {
    let folded = lhs
        .as_constant()
        .zip(rhs.as_constant())
        .and_then(|(lhs, rhs)| op.apply(lhs, rhs));
    folded.map_or_else(
        || AffineExpr::new(AffineExprKind::Binary(op, lhs, rhs)),
        AffineExpr::constant,
    )
}

impl<'a> Parser<'a> {
    fn declared_names(&mut self) -> Result<(usize, usize, Names<'a>)> {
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
        Ok((
            dims.len(),
            symbols.len(),
            Names {
                declared: Some([dims, symbols]),
                ..Names::default()
            },
        ))
    }

    /// `(d0)[s0] -> (d0 + s0)`.
    pub fn affine_map(&mut self) -> Result<AffineMap> {
        let (dims, symbols, mut names) = self.declared_names()?;
        self.expect("->")?;
        Ok(AffineMap::new(
            dims,
            symbols,
            self.list("(", ")", |parser| parser.whole_expr(&mut names))?,
        ))
    }

    /// `(d0)[s0] : (d0 >= s0)`.
    pub(super) fn integer_set(&mut self) -> Result<IntegerSet> {
        let (dims, symbols, mut names) = self.declared_names()?;
        self.expect(":")?;
        let mut constraints = self.list("(", ")", |parser| {
            let lhs = parser.whole_expr(&mut names)?;
            let relation = [">=", "<=", "=="]
                .into_iter()
                .find(|relation| parser.eat(relation));
            let relation = relation.ok_or_else(|| parser.expected("'>=', '<=' or '=='"))?;
            let rhs = parser.whole_expr(&mut names)?;
            Ok(AffineConstraint {
                expr: if relation == "<=" {
                    rhs - lhs
                } else {
                    lhs - rhs
                },
                is_equality: relation == "==",
            })
        })?;
        if constraints.is_empty() {
            constraints.push(AffineConstraint {
                expr: 0.into(),
                is_equality: true,
            });
        }
        Ok(IntegerSet::new(dims, symbols, constraints))
    }

    /// A list of expressions over values, such as `[%i + 1, symbol(%n)]`: the map, and its dimensions then symbols.
    pub fn applied_map(
        &mut self,
        open: &str,
        close: &str,
    ) -> Result<(AffineMap, Vec<OperandRef<'a>>)> {
        let mut names = Names::default();
        let results = self.list(open, close, |parser| parser.whole_expr(&mut names))?;
        let [dims, symbols] = &names.operands;
        Ok((
            AffineMap::new(dims.len(), symbols.len(), results),
            names.operands.concat(),
        ))
    }

    /// One expression over values, such as `%i + symbol(%n)`, as a map and its operands.
    pub fn applied_expr(&mut self) -> Result<(AffineMap, Vec<OperandRef<'a>>)> {
        let mut names = Names::default();
        let result = self.whole_expr(&mut names)?;
        let [dims, symbols] = &names.operands;
        Ok((
            AffineMap::new(dims.len(), symbols.len(), vec![result]),
            names.operands.concat(),
        ))
    }

    fn whole_expr(&mut self, names: &mut Names<'a>) -> Result<AffineExpr> {
        names.leaves = 0;
        self.sum(names)
    }

    fn sum(&mut self, names: &mut Names<'a>) -> Result<AffineExpr> {
        let mut sum = self.product(names)?;
        while let Some(sign) = ["+", "-"].into_iter().find(|sign| self.eat(sign)) {
            let term = self.product(names)?;
            sum = as_written(AffineOp::Add, sum, if sign == "-" { -term } else { term });
        }
        Ok(sum)
    }

    fn product(&mut self, names: &mut Names<'a>) -> Result<AffineExpr> {
        use AffineOp::{CeilDiv, FloorDiv, Mod, Mul};
        let mut lhs = self.factor(names)?;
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
            let rhs = self.factor(names)?;
            if !(rhs.is_symbolic() || op == Mul && lhs.is_symbolic()) {
                let message =
                    format!("this is not affine: '{word}' needs a constant or symbolic operand");
                return Err(Diagnostic::error(location, message));
            }
            lhs = as_written(op, lhs, rhs);
        }
    }

    fn factor(&mut self, names: &mut Names<'a>) -> Result<AffineExpr> {
        // The printer may put each operator in parentheses, so they nest as deep as there can be operands.
        if names.depth > MAX_OPERANDS {
            return Err(self.error(format_args!(
                "an affine expression is limited to {MAX_OPERANDS} levels"
            )));
        }
        names.depth += 1;
        let factor = match self.peek(0) {
            b'(' => with_stack(|| self.between("(", ")", |parser| parser.sum(names))),
            b'-' if !self.peek(1).is_ascii_digit() && self.eat("-") => {
                with_stack(|| self.factor(names)).map(|it| -it)
            }
            _ => self.leaf(names),
        };
        names.depth -= 1;
        factor
    }

    fn leaf(&mut self, names: &mut Names<'a>) -> Result<AffineExpr> {
        names.leaves += 1;
        if names.leaves > MAX_OPERANDS {
            return Err(self.error(format_args!(
                "an affine expression is limited to {MAX_OPERANDS} operands"
            )));
        }
        match self.peek(0) {
            b'-' | b'0'..=b'9' => self.integer().map(AffineExpr::constant),
            _ if let Some([dims, symbols]) = &names.declared => {
                let find = |declared: &[&str]| declared.iter().position(|&name| self.at(name));
                let found = find(dims)
                    .map(AffineExpr::dim)
                    .or_else(|| find(symbols).map(AffineExpr::symbol));
                let found = found.ok_or_else(|| self.expected("a declared dimension or symbol"))?;
                self.identifier().map(|_| found)
            }
            _ if self.eat("symbol") => {
                let operand = self.between("(", ")", Self::operand)?;
                Ok(AffineExpr::symbol(position_of(
                    operand,
                    &mut names.operands[1],
                )))
            }
            _ => Ok(AffineExpr::dim(position_of(
                self.operand()?,
                &mut names.operands[0],
            ))),
        }
    }
}

fn position_of<'a>(operand: OperandRef<'a>, seen: &mut Vec<OperandRef<'a>>) -> usize {
    seen.iter()
        .position(|other| other.key() == operand.key())
        .unwrap_or_else(|| {
            seen.push(operand);
            seen.len() - 1
        })
}
