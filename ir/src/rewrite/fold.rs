//! Folding: replaces an op by constants, or by values that exist already.
//!
//! ```text
//! %a = addi %c2, %c3   =>   %a = constant 5      by the op's `Eval`
//! %b = addi %x, %c0    =>   %x                   by the op's `Fold`
//! ```

use smallvec::{SmallVec, smallvec};

use crate::{Builder, ConstantLike, Data, Datum, Fold, Folded, Ir, Op, Result, Trait, Value};

/// What each result of `op` is known to be: from its [`Eval`](crate::Eval) if all operands are
/// constants, and otherwise from its [`Fold`]. An op that would trap or give poison is left for run
/// time.
pub fn fold(ir: &Ir, op: Op) -> Option<SmallVec<[Folded; 1]>> {
    if ir.operands(op).is_empty() && ir.implements::<dyn ConstantLike>(op) {
        return None;
    }
    if let Some(constants) = evaluate_constants(ir, op) {
        return Some(constants);
    }
    let &[result] = ir.results(op) else {
        return None;
    };
    let folded = ir.interface::<dyn Fold>(op)?.fold(ir)?;
    if folded == Folded::Value(result) {
        return None;
    }
    Some(smallvec![folded])
}

fn evaluate_constants(ir: &Ir, op: Op) -> Option<SmallVec<[Folded; 1]>> {
    if !ir.kind(op).has_eval() || !ir.has_trait(op, Trait::Pure) {
        return None;
    }
    let constant = |&operand: &Value| Datum::from_attr(ir.constant(operand)?, ir.context());
    let operands: Data = ir
        .operands(op)
        .iter()
        .map(constant)
        .collect::<Option<_>>()?;
    let results = ir.evaluate(op, &operands)?.ok()?;
    results
        .iter()
        .zip(ir.results(op))
        .map(|(datum, &result)| datum.to_attr(ir.ty(result)).map(Folded::Constant))
        .collect()
}

/// Replaces `op`, before which `builder` stands, by what it [folds](fold) to, and says whether it
/// could.
pub fn fold_in_place(op: Op, builder: &mut Builder<'_>) -> Result<bool> {
    let Some(folded) = fold(builder, op) else {
        return Ok(false);
    };
    let mut values = SmallVec::<[Value; 2]>::new();
    let mut built = SmallVec::<[Op; 2]>::new();
    for (index, folded) in folded.into_iter().enumerate() {
        let ty = builder.ty(builder.results(op)[index]);
        match folded {
            Folded::Value(value) => values.push(value),
            Folded::Constant(constant) if let Some(value) = builder.materialize(constant, ty) => {
                built.extend(builder.defining_op(value));
                values.push(value);
            }
            Folded::Constant(_) => {
                // No dialect has such a constant, so take back those for the earlier results.
                for constant in built {
                    builder.erase_op(constant)?;
                }
                return Ok(false);
            }
        }
    }
    builder.replace_op(op, &values)?;
    Ok(true)
}
