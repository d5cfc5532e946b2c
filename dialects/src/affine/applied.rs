//! What the ops that apply a map share: evaluating, checking, composing, parsing and printing it.

use smallvec::SmallVec;
use terrace_ir::prelude::*;

/// The results of `map` on what `operands` hold.
pub(super) fn evaluate(
    frame: &Frame<'_, '_>,
    map: AffineMap,
    operands: &[Value],
) -> Result<SmallVec<[i64; 4]>> {
    let inputs = frame.signed_all(operands)?;
    let wrap = |result: Option<i64>| Some(frame.index(result?).signed());
    map.eval(&inputs)
        .map(wrap)
        .collect::<Option<_>>()
        .ok_or_else(|| frame.trap(bad_divisor()))
}

pub(super) fn bad_divisor() -> Trap {
    Trap::fault("divides by zero")
}

/// Checks that there is an operand for each input of `map`.
pub(super) fn verify_inputs(
    ir: &Ir,
    op: impl Into<Op>,
    map: AffineMap,
    operands: &[Value],
) -> Result {
    let given = operands.len();
    let wanted = map.inputs();
    ensure!(
        ir,
        op,
        given == wanted,
        "applies a map or set of {wanted} inputs to {given} values"
    );
    Ok(())
}

/// A quick test for the usual subscripts and bounds: numbers, and distinct opaque values with a
/// number added.
fn is_plainly_composed(ir: &Ir, map: AffineMap, operands: &[Value]) -> bool {
    let is_input = |expr: AffineExpr| {
        matches!(
            expr.kind(),
            AffineExprKind::Dim(_) | AffineExprKind::Symbol(_)
        )
    };
    let is_plain = |result: &AffineExpr| match *result.kind() {
        AffineExprKind::Binary(op, lhs, rhs) => {
            op == AffineOp::Add
                && is_input(lhs)
                && rhs.as_constant().is_some_and(|offset| offset != 0)
        }
        _ => true,
    };
    let is_needed = |(position, operand): (usize, &Value)| {
        let input = position
            .checked_sub(map.dims())
            .map_or(AffineExprKind::Dim(position), AffineExprKind::Symbol);
        map.results()
            .iter()
            .any(|result| result.any(&mut |part| part == input))
            && !operands[..position].contains(operand)
            && ir.defining_op(*operand).is_none_or(|op| {
                !ir.implements::<dyn ConstantLike>(op) && !ir.implements::<dyn AffineValue>(op)
            })
    };
    map.results().iter().all(is_plain) && operands.iter().enumerate().all(is_needed)
}

/// Composes the map in the attribute `name`, whose operands are field number `field`, and says
/// whether that changed it.
pub(super) fn compose_in_place(ir: &mut Ir, op: impl Into<Op>, name: &str, field: usize) -> bool {
    let op = op.into();
    let map = ir
        .attr(op, name)
        .and_then(Attr::get)
        .expect("a verified op has its map");
    let operands = &ir.operands(op)[ir.operand_range(op, field)];
    if is_plainly_composed(ir, map, operands) {
        return false;
    }
    let applied = AppliedMap::new(map, operands);
    let composed = applied.composed(ir);
    if composed != applied {
        ir.set_attr(op, name, composed.map.to_attr());
        ir.set_operand_group(op, field, &composed.operands);
    }
    composed != applied
}

/// `(%d0, %d1)[%s0]`, for a map or set of that many dimensions and symbols.
pub(super) fn parse_inputs(
    parser: &mut OpParser<'_>,
    dims: usize,
    symbols: usize,
) -> Result<Vec<Value>> {
    let location = parser.location();
    let index = |parser: &mut OpParser<'_>| parser.value(Type::index());
    let given_dims = parser.op_list("(", ")", index)?;
    let given_symbols = if parser.at("[") {
        parser.op_list("[", "]", index)?
    } else {
        Vec::new()
    };
    if (given_dims.len(), given_symbols.len()) != (dims, symbols) {
        return Err(Diagnostic::error(
            location,
            format_args!("expected {dims} dimensions and {symbols} symbols"),
        ));
    }
    Ok([given_dims, given_symbols].concat())
}

/// Prints a map or set, and then what [`parse_inputs`] reads.
pub(super) fn print_application(
    printer: &mut OpPrinter<'_>,
    function: Attr,
    dims: usize,
    operands: &[Value],
) {
    printer.attr(function);
    printer.values("(", ")", &operands[..dims]);
    if operands.len() > dims {
        printer.values("[", "]", &operands[dims..]);
    }
}

/// `#map(%d0)[%s0]`.
pub(super) fn parse_application(parser: &mut OpParser<'_>) -> Result<AppliedMap> {
    let map = AffineMap::parse(parser)?;
    Ok(AppliedMap {
        map,
        operands: parse_inputs(parser, map.dims(), map.symbols())?,
    })
}
