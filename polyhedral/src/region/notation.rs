//! Writing a region's statements in isl's notation, which makes them a problem.

use terrace_dialects::IfBranch;
use terrace_ir::{AffineExpr, AffineExprKind, AffineOp};

use super::scan::{Guard, Scan};
use super::statements::{Body, Nest};
use crate::isl::{Map, PwAff, Set};
use crate::{Access, Problem, Result, Row, Schedule, Statement, StatementId};

/// The problem of those `bodies` that do something and ever run, and those bodies.
pub(super) fn problem(
    scan: &Scan,
    bodies: Vec<Body>,
    nest: &[Nest],
) -> Result<(Problem, Vec<Body>)> {
    let params = list((0..scan.params.len()).map(AffineExpr::symbol));
    let mut statements = Vec::new();
    let mut kept = Vec::new();
    let mut ids = Vec::new();
    for body in bodies {
        let statement = statement(scan, &body, &params, format!("S{}", statements.len()))?;
        let matters = !statement.accesses.is_empty() && !statement.domain.is_empty()?;
        if matters {
            ids.push(Some(statements.len()));
            statements.push(statement);
            kept.push(body);
        } else {
            ids.push(None);
        }
    }
    let original = source_order(nest, 0, &ids, &statements)?;
    let context = Set::parse(&format!("[{params}] -> {{ : }}"))?;
    Ok((Problem::of_program(context, statements, original)?, kept))
}

fn statement(scan: &Scan, body: &Body, params: &str, name: String) -> Result<Statement> {
    let tuple = format!(
        "{name}[{}]",
        list((0..body.iterators.len()).map(AffineExpr::dim))
    );
    let domain = Set::parse(&format!(
        "[{params}] -> {{ {tuple} : {} }}",
        conditions(&body.guards)
    ))?
    .coalesce()?;
    let cells = |array: usize, subscripts: &[AffineExpr]| {
        let subscripts = list(subscripts.iter().copied());
        Map::parse(&format!(
            "[{params}] -> {{ {tuple} -> A{array}[{subscripts}] }}"
        ))
    };
    let mut accesses = Vec::new();
    for input in &body.inputs {
        accesses.push(Access {
            array: input.cell,
            writes: false,
            cells: cells(input.cell, &[])?,
        });
    }
    for access in body.ops.iter().filter_map(|op| scan.accesses.get(op)) {
        accesses.push(Access {
            array: access.array,
            writes: access.stored.is_some(),
            cells: cells(access.array, &access.subscripts)?,
        });
    }
    for output in &body.outputs {
        accesses.push(Access {
            array: output.cell,
            writes: true,
            cells: cells(output.cell, &[])?,
        });
    }
    Ok(Statement {
        name,
        domain,
        accesses,
    })
}

fn source_order(
    nest: &[Nest],
    depth: usize,
    ids: &[Option<StatementId>],
    all: &[Statement],
) -> Result<Schedule> {
    let mut parts = Vec::new();
    for part in nest {
        match part {
            Nest::Body(body) => parts.extend(ids[*body].map(|id| Schedule::Leaf(vec![id]))),
            Nest::Loop(inner) => {
                let body = source_order(inner, depth + 1, ids, all)?;
                let mut row = Row::new();
                for id in body.statements() {
                    row.insert(id, PwAff::coordinate(&all[id].domain.space()?, depth)?);
                }
                if !row.is_empty() {
                    parts.push(Schedule::Loop(row, Box::new(body)));
                }
            }
        }
    }
    Ok(Schedule::sequence(parts))
}

/// What holds under `guards`.
pub(crate) fn conditions(guards: &[Guard]) -> String {
    let mut all = Vec::new();
    let mut depth = 0;
    for guard in guards {
        match guard {
            Guard::Loop { lower, upper, step } => {
                let starts = list(lower.iter().copied());
                let ends = list(upper.iter().copied());
                all.push(format!("{starts} <= i{depth} < {ends}"));
                if *step != 1 {
                    all.push(format!("(i{depth} - max({starts})) mod {step} = 0"));
                }
                depth += 1;
            }
            Guard::Branch {
                constraints,
                branch,
            } => {
                let rows = constraints.iter().map(|row| {
                    format!(
                        "{} {} 0",
                        text(row.expr),
                        if row.is_equality { "=" } else { ">=" }
                    )
                });
                let conjunction = conjunction(rows.collect());
                all.push(match branch {
                    IfBranch::Then => conjunction,
                    IfBranch::Else => format!("not ({conjunction})"),
                });
            }
        }
    }
    conjunction(all)
}

fn conjunction(parts: Vec<String>) -> String {
    if parts.is_empty() {
        "true".to_owned()
    } else {
        parts.join(" and ")
    }
}

pub(crate) fn list(exprs: impl IntoIterator<Item = AffineExpr>) -> String {
    exprs.into_iter().map(text).collect::<Vec<_>>().join(", ")
}

/// A simplified quasi-affine expression, whose constant factors and divisors are on the right.
fn text(expr: AffineExpr) -> String {
    match *expr.kind() {
        AffineExprKind::Dim(position) => format!("i{position}"),
        AffineExprKind::Symbol(position) => format!("p{position}"),
        AffineExprKind::Constant(value) => value.to_string(),
        AffineExprKind::Binary(op, lhs, rhs) => {
            let lhs = text(lhs);
            let rhs = text(rhs);
            match op {
                AffineOp::Add => format!("{lhs} + ({rhs})"),
                AffineOp::Mul => format!("{rhs} * ({lhs})"),
                AffineOp::FloorDiv => format!("floor(({lhs}) / {rhs})"),
                AffineOp::CeilDiv => format!("ceil(({lhs}) / {rhs})"),
                AffineOp::Mod => format!("(({lhs}) mod {rhs})"),
            }
        }
    }
}
