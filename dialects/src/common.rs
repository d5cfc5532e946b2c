//! Checks and syntax that ops of several dialects share.

use terrace_ir::prelude::*;

/// Checks that `found`, described as `what`, has exactly the types `expected`.
pub(crate) fn verify_types(
    ir: &Ir,
    op: impl Into<Op>,
    what: &str,
    found: &[Value],
    expected: &[Type],
) -> Result {
    let list = |types: &[Type]| {
        types
            .iter()
            .map(Type::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let fits = found
        .iter()
        .map(|&value| ir.ty(value))
        .eq(expected.iter().copied());
    ensure!(
        ir,
        op,
        fits,
        "needs {what} to have the types ({}), not ({})",
        list(expected),
        list(&ir.types(found))
    );
    Ok(())
}

/// The signature of the function that `op` refers to as `callee`.
pub(crate) fn callee_signature(
    ir: &Ir,
    op: Op,
    symbols: &Symbols<'_>,
    callee: SymbolRef,
) -> Result<&'static FunctionType> {
    let signature = symbols
        .resolve(callee)
        .and_then(|(storage, function)| storage.signature(function));
    signature.ok_or_else(|| {
        ir.error(
            op,
            format_args!("refers to {}, which is not a function", callee.to_attr()),
        )
    })
}

/// Checks the arguments and results of a call against `signature`.
pub(crate) fn verify_call(ir: &Ir, op: Op, args: &[Value], signature: &FunctionType) -> Result {
    verify_types(ir, op, "its arguments", args, &signature.inputs)?;
    verify_types(ir, op, "its results", ir.results(op), &signature.results)
}

/// Calls `callee` with `args` and sets the results of the running op.
pub(crate) fn interpret_call(
    frame: &mut Frame<'_, '_>,
    callee: SymbolRef,
    args: &[Value],
) -> Result<Flow> {
    let results = frame.call(callee, &frame.get_all(args))?;
    frame.finish(results)
}

/// Gives a direct call with the fields `callee` and `args` its interfaces.
macro_rules! direct_call {
    ($op:ident) => {
        impl CallLike for $op {
            fn call_target(&self, ir: &Ir) -> Callee {
                Callee::Symbol(self.callee(ir))
            }

            fn call_args<'a>(&self, ir: &'a Ir) -> &'a [Value] {
                self.args(ir)
            }
        }

        impl SymbolUser for $op {
            fn verify_symbols(&self, ir: &Ir, symbols: &Symbols<'_>) -> Result {
                let signature =
                    $crate::common::callee_signature(ir, (*self).into(), symbols, self.callee(ir))?;
                $crate::common::verify_call(ir, (*self).into(), self.args(ir), signature)
            }
        }

        impl Interpret for $op {
            fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
                $crate::common::interpret_call(
                    frame,
                    self.callee(frame.ir()),
                    self.args(frame.ir()),
                )
            }
        }
    };
}
pub(crate) use direct_call;

/// Gives a branch its interfaces from one function of its own operands, which returns the successor to take.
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
                match frame.int(self.condition(frame.ir()))?.is_zero() {
                    true => Err(frame.error(format_args!("failed: {}", self.message(frame.ir())))),
                    false => Ok(Flow::Next),
                }
            }
        }

        /// One that is known to hold does nothing.
        impl Canonicalize for $op {
            fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
                let holds = builder
                    .constant_int(self.condition(builder))
                    .is_some_and(|value| value != 0);
                if holds {
                    builder.erase_op(*self).map(|()| true)
                } else {
                    Ok(false)
                }
            }
        }
    };
}
pub(crate) use assertion;

/// Parses `: type, [default: ^a, 1: ^b(...)]` after a switch's operand, and returns the operand's type and the cases.
pub(crate) fn parse_switch(
    parser: &mut OpParser<'_>,
    state: &mut OpState,
) -> Result<(Type, Vec<i64>)> {
    let (flag, ty) = (parser.operand()?, parser.colon_type()?);
    state.add_operands(&[parser.resolve(flag, ty)?]);
    [",", "[", "default", ":"]
        .into_iter()
        .try_for_each(|token| parser.expect(token))?;
    state.successors.push(parser.successor()?);
    let mut cases = Vec::new();
    while parser.eat(",") {
        let (location, value, width) = (
            parser.location(),
            parser.integer::<i128>()?,
            ty.width().unwrap_or(64),
        );
        // A case has 64 bits, which a wider type sign-extends.
        let most = if width > 64 {
            i64::MAX.into()
        } else {
            (1 << width) - 1
        };
        if !(-(1 << (width.clamp(1, 64) - 1))..=most).contains(&value) {
            return Err(Diagnostic::error(
                location,
                format_args!("this case is out of range for '{ty}'"),
            ));
        }
        let value = value as i64;
        cases.push(Attr::int(value, ty).as_int().unwrap_or(value));
        parser.expect(":")?;
        state.successors.push(parser.successor()?);
    }
    parser.expect("]")?;
    parser.attr_dict(state).map(|()| (ty, cases))
}

/// Prints what [`parse_switch`] reads. The cases are kept in the attribute `case_values`.
pub(crate) fn print_switch(printer: &mut OpPrinter<'_>, op: Op, cases: &[i64]) {
    printer.op_list(
        " ",
        ", [",
        [printer.ir().own_operands(op)],
        OpPrinter::typed_values,
    );
    let labels = std::iter::once("default".to_owned()).chain(cases.iter().map(i64::to_string));
    for (index, label) in labels.enumerate() {
        printer.newline();
        write!(printer, "  {label}: ");
        printer.successor(op, index);
        printer.text(if index < cases.len() { "," } else { "" });
    }
    printer.newline();
    printer.text("]");
    printer.attr_dict(op, &["case_values"]);
}

/// The successor that a switch takes: the first case that equals `flag`, counted from 1, or the default, 0.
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
