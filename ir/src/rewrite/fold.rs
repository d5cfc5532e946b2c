//! Replacing an op by constants or by values that exist already.

use smallvec::{SmallVec, smallvec};

use crate::{Builder, ConstantLike, Data, Datum, Fold, Folded, Ir, Op, Result, Trait, Value};

/// What each result of `op` is known to be: from its [`Eval`](crate::Eval) if all operands are constants, and otherwise
/// from its [`Fold`]. An op that would trap or give poison is left for run time.
pub fn fold(ir: &Ir, op: Op) -> Option<SmallVec<[Folded; 1]>> {
    if ir.operands(op).is_empty() && ir.implements::<dyn ConstantLike>(op) {
        return None;
    }
    evaluate_constants(ir, op).or_else(|| {
        let &[result] = ir.results(op) else {
            return None;
        };
        let folded = ir.interface::<dyn Fold>(op)?.fold(ir)?;
        (folded != Folded::Value(result)).then(|| smallvec![folded])
    })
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

/// Replaces `op`, before which `builder` stands, by what it [folds](fold) to, and says whether it could.
pub fn fold_in_place(op: Op, builder: &mut Builder<'_>) -> Result<bool> {
    let Some(folded) = fold(builder, op) else {
        return Ok(false);
    };
    let (mut values, mut built) = (SmallVec::<[Value; 2]>::new(), SmallVec::<[Op; 2]>::new());
    for (index, folded) in folded.into_iter().enumerate() {
        let ty = builder.ty(builder.results(op)[index]);
        match folded {
            Folded::Value(value) => values.push(value),
            Folded::Constant(constant) if let Some(value) = builder.materialize(constant, ty) => {
                built.extend(builder.defining_op(value));
                values.push(value);
            }
            Folded::Constant(_) => {
                return built
                    .into_iter()
                    .try_for_each(|op| builder.erase_op(op))
                    .map(|()| false);
            }
        }
    }
    builder.replace_op(op, &values).map(|()| true)
}
