//! Whether memrefs share memory, as far as the IR proves it. The rest needs a [test](super::overlap).

use terrace_ir::prelude::*;

/// Where a buffer that is no view comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Allocation,
    Global(SymbolRef),
    Argument { is_unaliased: bool },
    Unknown,
}

fn origin(ir: &Ir, buffer: Value) -> Origin {
    let allocated = Effect {
        kind: EffectKind::Allocate,
        on: Some(buffer),
    };
    match ir.def(buffer) {
        ValueDef::Result(op, _) if ir.has_trait(op, Trait::AddressOfSymbol) => ir
            .kind(op)
            .attrs
            .first()
            .and_then(|spec| ir.attr(op, spec.name)?.get())
            .map_or(Origin::Unknown, Origin::Global),
        ValueDef::Result(op, _)
            if ir
                .own_effects(op)
                .is_some_and(|all| all.contains(&allocated)) =>
        {
            Origin::Allocation
        }
        ValueDef::Argument(block, index) if ir.body() == Some(block) => {
            let all = ir
                .attr(ir.root(), "arg_attrs")
                .and_then(Attr::get::<Vec<Dictionary>>);
            let attrs = all.and_then(|all| all.get(index as usize).copied());
            Origin::Argument {
                is_unaliased: attrs.is_some_and(|attrs| attrs.get("llvm.noalias").is_some()),
            }
        }
        _ => Origin::Unknown,
    }
}

/// The buffer under `memref`, then, if that is a result of `distinct_objects`, the one under its operand, and so on.
fn ancestry(ir: &Ir, memref: Value) -> Vec<Value> {
    let promised_of = |&buffer: &Value| match ir.def(buffer) {
        ValueDef::Result(op, index) if ir.has_trait(op, Trait::DistinctResults) => {
            Some(ir.underlying_buffer(ir.operands(op)[index as usize]))
        }
        _ => None,
    };
    std::iter::successors(Some(ir.underlying_buffer(memref)), promised_of).collect()
}

/// Whether a write through one of two memrefs or pointers may be seen through the other. It knows ops by their
/// traits and interfaces, so it serves for the buffers of any dialect.
pub fn may_overlap(ir: &Ir, first: Value, second: Value) -> bool {
    let (first, second) = (ancestry(ir, first), ancestry(ir, second));
    let promised_apart = |a: Value, b: Value| {
        a != b
            && ir.defining_op(a).is_some_and(|op| {
                ir.has_trait(op, Trait::DistinctResults) && ir.defining_op(b) == Some(op)
            })
    };
    if first
        .iter()
        .any(|&a| second.iter().any(|&b| promised_apart(a, b)))
    {
        return false;
    }
    let (first, second) = (first[first.len() - 1], second[second.len() - 1]);
    match (origin(ir, first), origin(ir, second)) {
        _ if first == second => true,
        (Origin::Unknown, _) | (_, Origin::Unknown) => true,
        (Origin::Global(first), Origin::Global(second)) => first == second,
        (first, second) => {
            let stands_alone = |origin| {
                matches!(
                    origin,
                    Origin::Allocation | Origin::Argument { is_unaliased: true }
                )
            };
            !stands_alone(first) && !stands_alone(second)
        }
    }
}

/// Whether the type proves that different subscripts reach different elements. Strides such as `[0]` or `[1, 1]` do not.
pub fn has_distinct_elements(ty: &MemRefType) -> bool {
    if ty.layout.is_none() {
        return true;
    }
    let Some(layout) = ty.strided() else {
        return false;
    };
    let dims = layout
        .strides
        .iter()
        .zip(&ty.shape)
        .filter(|(_, size)| size.is_none_or(|size| size > 1));
    let Some(mut dims) = dims
        .map(|(&stride, &size)| Some((stride?.unsigned_abs(), size)))
        .collect::<Option<Vec<_>>>()
    else {
        return false;
    };
    dims.sort_unstable();
    // Each stride has to step over all that the smaller ones reach.
    let mut reach = Some(0u64);
    dims.into_iter().all(|(stride, size)| {
        let clears = reach.is_some_and(|reach| stride > reach);
        reach = reach
            .zip(size)
            .and_then(|(reach, size)| reach.checked_add(stride.checked_mul(size as u64 - 1)?));
        clears
    })
}
