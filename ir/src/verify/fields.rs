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
    let mut fixed = 0;
    let mut optional = 0;
    let mut variadic = 0_usize;
    for arity in arities {
        match arity {
            Arity::One => fixed += 1,
            Arity::Optional => optional += 1,
            Arity::Variadic => variadic += 1,
        }
    }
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
    if has_plain_counts(ir, op) {
        return Ok(());
    }
    let kind = ir.kind(op);
    let operands = kind.operands.iter().map(|spec| spec.arity);
    let results = kind.results.iter().map(|spec| spec.arity);
    let regions = kind.regions.iter().map(|spec| spec.arity);
    let successors = kind.successors.iter().map(|spec| spec.arity);
    match ir.operand_group_sizes(op) {
        Some(sizes) => verify_group_sizes(ir, op, sizes)?,
        None => verify_count(ir, op, "operand", operands, ir.own_operands(op).len())?,
    }
    verify_count(ir, op, "result", results, ir.results(op).len())?;
    verify_count(ir, op, "region", regions, ir.regions(op).len())?;
    verify_count(ir, op, "successor", successors, ir.successors(op).len())
}

/// The fast path for most ops: one value for each field, and neither regions nor successors.
fn has_plain_counts(ir: &Ir, op: Op) -> bool {
    let kind = ir.kind(op);
    kind.has_only_single_values()
        && ir.own_operands(op).len() == kind.operands.len()
        && ir.results(op).len() == kind.results.len()
        && kind.regions.is_empty()
        && kind.successors.is_empty()
        && ir.regions(op).is_empty()
        && ir.successors(op).is_empty()
}

fn verify_group_sizes(ir: &Ir, op: Op, sizes: &[u32]) -> Result {
    let specs = &ir.kind(op).def().operands;
    let operands = ir.own_operands(op).len();
    let total: usize = sizes.iter().map(|&size| size as usize).sum();
    let is_admitted = |(spec, &size): (&ValueSpec, &u32)| spec.arity.admits(size as usize);
    let fits =
        sizes.len() == specs.len() && total == operands && specs.iter().zip(sizes).all(is_admitted);
    ensure!(
        ir,
        op,
        fits,
        "has {operands} operands in groups of {sizes:?}, which do not fit its definition"
    );
    Ok(())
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
    for (field, spec) in kind.operands.iter().enumerate() {
        for &value in &ir.operands(op)[ir.operand_range(op, field)] {
            typed.push((spec, ir.ty(value)));
        }
    }
    for (field, spec) in kind.results.iter().enumerate() {
        for &value in &ir.results(op)[ir.result_range(op, field)] {
            typed.push((spec, ir.ty(value)));
        }
    }

    // Bind each type variable to the first value that has it, and check the constraints.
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

    // With the variables known, every type that follows from them has to agree.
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
