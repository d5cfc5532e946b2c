//! Generated loops as text in the style of C, for people.

use terrace_ir::{AffineExpr, AffineExprKind, AffineOp};

use super::plan::{self, Node};
use crate::schedulers::row_text;
use crate::transform::{Marks, complete};
use crate::{Problem, Result, Schedule};

impl Schedule {
    /// The loops that it gives, in the style of C, with a call for each statement. The problem need
    /// not be a program's.
    pub fn listing(&self, problem: &Problem, marks: &Marks) -> Result<Vec<String>> {
        let nodes = plan::plan(&complete(self, problem)?, marks, problem, i64::BITS)?;
        Ok(Listing {
            problem,
            params: problem.parameter_names()?,
        }
        .nodes(&nodes, 0))
    }
}

struct Listing<'a> {
    problem: &'a Problem,
    params: Vec<String>,
}

impl Listing<'_> {
    fn nodes(&self, nodes: &[Node], depth: usize) -> Vec<String> {
        let block = |nodes, depth| {
            self.nodes(nodes, depth)
                .into_iter()
                .map(|line| format!("  {line}"))
        };
        let mut lines = Vec::new();
        for node in nodes {
            match node {
                Node::For {
                    lower,
                    upper,
                    step,
                    is_parallel,
                    body,
                } => {
                    let start = self.extreme("max", lower);
                    let end = self.extreme("min", upper);
                    let next = if *step == 1 {
                        "++".to_owned()
                    } else {
                        format!(" += {step}")
                    };
                    let kind = if *is_parallel { "parallel for" } else { "for" };
                    lines.push(format!(
                        "{kind} (t{depth} = {start}; t{depth} < {end}; t{depth}{next}) {{"
                    ));
                    lines.extend(block(body, depth + 1));
                }
                Node::If {
                    constraints,
                    then,
                    otherwise,
                } => {
                    let tests = constraints.iter().map(|row| {
                        format!(
                            "{} {} 0",
                            self.expr(row.expr),
                            if row.is_equality { "==" } else { ">=" }
                        )
                    });
                    lines.push(format!(
                        "if ({}) {{",
                        tests.collect::<Vec<_>>().join(" && ")
                    ));
                    lines.extend(block(then, depth));
                    if !otherwise.is_empty() {
                        lines.push("} else {".to_owned());
                    }
                    lines.extend(block(otherwise, depth));
                }
                Node::Instance {
                    statement,
                    coordinates,
                } => {
                    lines.push(format!(
                        "{}({});",
                        self.problem.statements()[*statement].name,
                        self.list(coordinates)
                    ));
                    continue;
                }
            }
            lines.push("}".to_owned());
        }
        lines
    }

    fn list(&self, exprs: &[AffineExpr]) -> String {
        exprs
            .iter()
            .map(|&expr| self.expr(expr))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn extreme(&self, function: &str, exprs: &[AffineExpr]) -> String {
        if exprs.len() == 1 {
            self.list(exprs)
        } else {
            format!("{function}({})", self.list(exprs))
        }
    }

    fn expr(&self, expr: AffineExpr) -> String {
        let sum = expr.linear();
        let row: Vec<i64> = [sum.constant]
            .into_iter()
            .chain(sum.terms.iter().map(|&(_, factor)| factor))
            .collect();
        row_text(
            &row,
            &sum.terms
                .iter()
                .map(|&(term, _)| self.term(term))
                .collect::<Vec<_>>(),
        )
    }

    fn term(&self, term: AffineExpr) -> String {
        match *term.kind() {
            AffineExprKind::Dim(depth) => format!("t{depth}"),
            AffineExprKind::Symbol(position) => self.params[position].clone(),
            AffineExprKind::Constant(value) => value.to_string(),
            AffineExprKind::Binary(op, lhs, rhs) => {
                let function = match op {
                    AffineOp::Add => "add",
                    AffineOp::Mul => "mul",
                    AffineOp::FloorDiv => "floord",
                    AffineOp::CeilDiv => "ceild",
                    AffineOp::Mod => "mod",
                };
                format!("{function}({})", self.list(&[lhs, rhs]))
            }
        }
    }
}
