//! Checking one op against the fields of its definition.

use smallvec::{SmallVec, smallvec};

use crate::definition::{Arity, TypeRule, ValueSpec};
use crate::{Ir, Op, Result, Type, counted, ensure};

pub(super) fn verify(ir: &Ir, op: Op) -> Result {
    let kind = ir.kind(op);
    if kind.is_registered() {
        verify_counts(ir, op)?;
        verify_attrs(ir, op)?;
        verify_types(ir, op)?;
    }
    Ok(())
}

fn verify_count(
    ir: &Ir,
    op: Op,
    what: &str,
    arities: impl Iterator<Item = Arity>,
    count: usize,
) -> Result {
    let (mut fixed, mut optional, mut variadic) = (0, 0, 0_usize);
    arities.for_each(|arity| match arity {
        Arity::One => fixed += 1,
        Arity::Optional => optional += 1,
        Arity::Variadic => variadic += 1,
    });
    match (optional, variadic) {
        (0, 0) => ensure!(
            ir,
            op,
            count == fixed,
            "needs {}, but has {count}",
            counted(fixed, what)
        ),
        (_, 0) => {
            let most = fixed + optional;
            ensure!(
                ir,
                op,
                (fixed..=most).contains(&count),
                "needs {fixed} to {most} {what}s, but has {count}"
            );
        }
        _ => ensure!(
            ir,
            op,
            count >= fixed,
            "needs at least {}, but has {count}",
            counted(fixed, what)
        ),
    }
    let varying = optional + variadic;
    ensure!(
        ir,
        op,
        varying < 2 || (count - fixed).is_multiple_of(varying),
        "needs as many {what}s in each varying group"
    );
    Ok(())
}

fn verify_counts(ir: &Ir, op: Op) -> Result {
    let (kind, operands) = (ir.kind(op), ir.own_operands(op).len());
    let is_flat =
        kind.regions.len() + kind.successors.len() + ir.regions(op).len() + ir.successors(op).len()
            == 0;
    let counts_agree =
        operands == kind.operands.len() && ir.results(op).len() == kind.results.len();
    if is_flat && counts_agree && kind.has_only_single_values() {
        return Ok(());
    }
    match ir.operand_group_sizes(op) {
        Some(sizes) => {
            let fits = sizes.len() == kind.operands.len()
                && sizes.iter().map(|&size| size as usize).sum::<usize>() == operands
                && kind
                    .operands
                    .iter()
                    .zip(sizes)
                    .all(|(spec, &size)| spec.arity.admits(size as usize));
            ensure!(
                ir,
                op,
                fits,
                "has {operands} operands in groups of {sizes:?}, which do not fit its definition"
            );
        }
        None => verify_count(
            ir,
            op,
            "operand",
            kind.operands.iter().map(|spec| spec.arity),
            operands,
        )?,
    }
    verify_count(
        ir,
        op,
        "result",
        kind.results.iter().map(|spec| spec.arity),
        ir.results(op).len(),
    )?;
    verify_count(
        ir,
        op,
        "region",
        kind.regions.iter().map(|spec| spec.arity),
        ir.regions(op).len(),
    )?;
    verify_count(
        ir,
        op,
        "successor",
        kind.successors.iter().map(|spec| spec.arity),
        ir.successors(op).len(),
    )
}

fn verify_attrs(ir: &Ir, op: Op) -> Result {
    for spec in &ir.kind(op).attrs {
        let name = spec.name;
        match ir.attr(op, name) {
            Some(attr) => {
                ensure!(
                    ir,
                    op,
                    (spec.admits)(attr),
                    "needs '{name}' to be {}, not {attr}",
                    (spec.describe)()
                )
            }
            None => ensure!(ir, op, spec.optional, "needs the attribute '{name}'"),
        }
    }
    Ok(())
}

fn verify_types(ir: &Ir, op: Op) -> Result {
    let kind = ir.kind(op).def();
    let mut typed = SmallVec::<[(&ValueSpec, Type); 8]>::new();
    let (operands, results) = (ir.operands(op), ir.results(op));
    for (at, spec) in kind.operands.iter().enumerate() {
        operands[ir.operand_range(op, at)]
            .iter()
            .for_each(|&value| typed.push((spec, ir.ty(value))));
    }
    for (at, spec) in kind.results.iter().enumerate() {
        results[ir.result_range(op, at)]
            .iter()
            .for_each(|&value| typed.push((spec, ir.ty(value))));
    }

    let mut variables: SmallVec<[Option<Type>; 2]> = smallvec![None; kind.variables.len()];
    for &(spec, ty) in &typed {
        spec.rule.bind(&mut variables, ty);
        let test = match spec.rule {
            TypeRule::Satisfies(test) => test,
            TypeRule::Variable(variable) => kind.variables[variable].test,
            _ => continue,
        };
        ensure!(
            ir,
            op,
            (test.admits)(ty),
            "needs '{}' to be {}, but it is '{ty}'",
            spec.name,
            test.description
        );
    }
    for &(spec, ty) in &typed {
        match (spec.rule.infer(&variables), spec.rule) {
            (Some(expected), _) => {
                ensure!(
                    ir,
                    op,
                    ty == expected,
                    "needs '{}' to have type '{expected}', but it is '{ty}'",
                    spec.name
                );
            }
            (
                None,
                TypeRule::Derived {
                    description,
                    variable,
                    ..
                },
            ) if let Some(from) = variables[variable] => {
                return Err(ir.error(
                    op,
                    format_args!("needs {description} '{from}', but there is none"),
                ));
            }
            (None, _) => {}
        }
    }
    for spec in &kind.attrs {
        if let Some(expected) = spec.variable.and_then(|at| variables[at])
            && let Some(attr) = ir.attr(op, spec.name)
        {
            ensure!(
                ir,
                op,
                attr.ty() == Some(expected),
                "needs '{}' to have type '{expected}'",
                spec.name
            );
        }
    }
    Ok(())
}
