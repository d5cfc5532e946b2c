//! What the branches, switches and assertions of `cf` and `cfg` share, so that lowering one to the
//! other cannot change their meaning.

use terrace_ir::prelude::*;

/// Gives a branch its interfaces from one function of its own operands, which returns the successor
/// to take.
macro_rules! branch {
    ($op:ident, |$this:pat_param, $ir:pat_param, $operands:pat_param| $taken:expr) => {
        impl $op {
            fn choose(self, $ir: &Ir, $operands: &[Datum]) -> Result<usize, Trap> {
                let $this = self;
                Ok($taken)
            }
        }

        impl BranchLike for $op {
            fn taken_successor(&self, ir: &Ir, operands: &[Option<Attr>]) -> Option<usize> {
                let known = operands
                    .iter()
                    .map(|&operand| Datum::from_attr(operand?, ir.context()));
                self.choose(ir, &known.collect::<Option<Data>>()?).ok()
            }
        }

        impl Interpret for $op {
            fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
                let operands = frame.get_all(frame.ir().own_operands(*self));
                self.choose(frame.ir(), &operands)
                    .map(Flow::Branch)
                    .map_err(|trap| frame.trap(trap))
            }
        }
    };
}
pub(crate) use branch;

/// Gives an op with the fields `condition` and `message` the meaning of an assertion.
macro_rules! assertion {
    ($op:ident) => {
        impl Interpret for $op {
            fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
                let ir = frame.ir();
                if frame.int(self.condition(ir))?.is_zero() {
                    return Err(frame.error(format_args!("failed: {}", self.message(ir))));
                }
                Ok(Flow::Next)
            }
        }

        /// One that is known to hold does nothing.
        impl Canonicalize for $op {
            fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
                let holds = builder
                    .constant_int(self.condition(builder))
                    .is_some_and(|value| value != 0);
                if holds {
                    builder.erase_op(*self)?;
                }
                Ok(holds)
            }
        }
    };
}
pub(crate) use assertion;

/// Parses `: type, [default: ^a, 1: ^b(...)]` after a switch's operand, and returns the operand's
/// type and the cases.
pub(crate) fn parse_switch(
    parser: &mut OpParser<'_>,
    state: &mut OpState,
) -> Result<(Type, Vec<i64>)> {
    let flag = parser.operand()?;
    let ty = parser.colon_type()?;
    state.add_operands(&[parser.resolve(flag, ty)?]);
    for token in [",", "[", "default", ":"] {
        parser.expect(token)?;
    }
    state.successors.push(parser.successor()?);
    let mut cases = Vec::new();
    while parser.eat(",") {
        cases.push(parse_case_value(parser, ty)?);
        parser.expect(":")?;
        state.successors.push(parser.successor()?);
    }
    parser.expect("]")?;
    parser.attr_dict(state)?;
    Ok((ty, cases))
}

/// A number in the signed or the unsigned range of `ty`, sign-extended from that type's width.
fn parse_case_value(parser: &mut Parser<'_>, ty: Type) -> Result<i64> {
    let location = parser.location();
    let value = parser.integer::<i128>()?;
    let width = ty.width().unwrap_or(64);
    // A case has 64 bits, which a wider type sign-extends.
    let least = -(1 << (width.clamp(1, 64) - 1));
    let most = if width > 64 {
        i64::MAX.into()
    } else {
        (1 << width) - 1
    };
    if !(least..=most).contains(&value) {
        let message = format!("this case is out of range for '{ty}'");
        return Err(Diagnostic::error(location, message));
    }
    let value = value as i64;
    Ok(Attr::int(value, ty).as_int().unwrap_or(value))
}

/// Prints what [`parse_switch`] reads. The cases are kept in the attribute `case_values`.
pub(crate) fn print_switch(printer: &mut OpPrinter<'_>, op: Op, cases: &[i64]) {
    printer.text(" ");
    printer.typed_values(printer.ir().own_operands(op));
    printer.text(", [");
    let labels = std::iter::once("default".to_owned()).chain(cases.iter().map(i64::to_string));
    for (index, label) in labels.enumerate() {
        printer.newline();
        write!(printer, "  {label}: ");
        printer.successor(op, index);
        if index < cases.len() {
            printer.text(",");
        }
    }
    printer.newline();
    printer.text("]");
    printer.attr_dict(op, &["case_values"]);
}

/// The successor that a conditional branch takes: the first if its condition holds.
pub(crate) fn two_way_successor(condition: bool) -> usize {
    usize::from(!condition)
}

/// The successor that a switch takes: the first case that equals `flag`, counted from 1, or the
/// default, 0.
pub(crate) fn switch_successor(cases: &[i64], flag: Int) -> usize {
    cases
        .iter()
        .position(|&case| flag.with_value(case) == flag)
        .map_or(0, |case| case + 1)
}

/// Checks that a switch has a value for each case.
pub(crate) fn verify_switch(ir: &Ir, op: Op, values: usize) -> Result {
    let cases = ir.successors(op).len() - 1;
    ensure!(
        ir,
        op,
        values == cases,
        "has {}, but {}",
        counted(cases, "case"),
        counted(values, "value")
    );
    Ok(())
}
