//! Lists of indices of which some are numbers and some are values, such as `[4, %n]`.
//!
//! An op keeps one as an array attribute, with a marker where a value stands, and a field of
//! operands.

use smallvec::SmallVec;
use terrace_ir::prelude::*;

/// The marker in the array that stands for the next operand, as in MLIR.
const DYNAMIC: i64 = i64::MIN;

/// An index that is written as a number or is a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MixedIndex {
    /// A number.
    Static(i64),
    /// A value of type `index`.
    Dynamic(Value),
}

impl MixedIndex {
    /// The number, if it is one.
    pub fn as_static(self) -> Option<i64> {
        if let Self::Static(number) = self {
            Some(number)
        } else {
            None
        }
    }

    /// The value, or a new constant.
    pub fn to_value(self, builder: &mut Builder<'_>) -> Value {
        match self {
            Self::Static(number) => crate::arith::index(builder, number),
            Self::Dynamic(value) => value,
        }
    }
}

/// The list that an array and its operands stand for.
pub(crate) fn join(numbers: &[i64], values: &[Value]) -> Vec<MixedIndex> {
    let mut values = values.iter().copied();
    let index = |&number: &i64| {
        if number == DYNAMIC {
            values.next().map(MixedIndex::Dynamic)
        } else {
            Some(MixedIndex::Static(number))
        }
    };
    numbers.iter().filter_map(index).collect()
}

/// Undoes [`join`].
pub(crate) fn split(list: &[MixedIndex]) -> (Box<[i64]>, Vec<Value>) {
    let mut numbers = Vec::with_capacity(list.len());
    let mut values = Vec::new();
    for &index in list {
        match index {
            MixedIndex::Static(number) => numbers.push(number),
            MixedIndex::Dynamic(value) => {
                numbers.push(DYNAMIC);
                values.push(value);
            }
        }
    }
    (numbers.into(), values)
}

/// Checks that the array, described as `what`, has `length` entries, and that there is an operand
/// for each marker.
pub(crate) fn verify(
    ir: &Ir,
    op: Op,
    what: &str,
    (numbers, values): (&[i64], &[Value]),
    length: usize,
) -> Result {
    ensure!(
        ir,
        op,
        numbers.len() == length,
        "needs {length} {what}, not {}",
        numbers.len()
    );
    let markers = numbers.iter().filter(|&&number| number == DYNAMIC).count();
    ensure!(
        ir,
        op,
        values.len() == markers,
        "needs {markers} values for its {what}, not {}",
        values.len()
    );
    Ok(())
}

pub(crate) fn evaluate(frame: &Frame<'_, '_>, list: &[MixedIndex]) -> Result<SmallVec<[i64; 4]>> {
    let number = |&index: &MixedIndex| match index {
        MixedIndex::Static(number) => Ok(number),
        MixedIndex::Dynamic(value) => frame.int(value).map(Int::signed),
    };
    list.iter().map(number).collect()
}

/// Parses `[4, %n]` into the attribute `name`, and returns the operands.
pub(crate) fn parse(
    parser: &mut OpParser<'_>,
    state: &mut OpState,
    name: &str,
) -> Result<Vec<Value>> {
    parse_between(parser, state, name, ["[", "]"])
}

/// Like [`parse`], with other brackets.
pub(crate) fn parse_between(
    parser: &mut OpParser<'_>,
    state: &mut OpState,
    name: &str,
    [open, close]: [&str; 2],
) -> Result<Vec<Value>> {
    let index = |parser: &mut OpParser<'_>| {
        if parser.at("%") {
            parser.value(Type::index()).map(MixedIndex::Dynamic)
        } else {
            parser.integer().map(MixedIndex::Static)
        }
    };
    let (numbers, values) = split(&parser.op_list(open, close, index)?);
    state.add_attr(name, numbers);
    Ok(values)
}

/// Prints `before`, and then what [`parse`] reads.
pub(crate) fn print(printer: &mut OpPrinter<'_>, before: &str, list: &[MixedIndex]) {
    printer.text(before);
    print_between(printer, ["[", "]"], list);
}

pub(crate) fn print_between(
    printer: &mut OpPrinter<'_>,
    [open, close]: [&str; 2],
    list: &[MixedIndex],
) {
    printer.op_list(open, close, list, |printer, &index| match index {
        MixedIndex::Static(number) => write!(printer, "{number}"),
        MixedIndex::Dynamic(value) => printer.value(value),
    });
}

/// Parses `attributes : type separator type`, and makes `source` and then each of `fields` the
/// operands.
pub(crate) fn parse_conversion<'a>(
    parser: &mut OpParser<'a>,
    state: &mut OpState,
    source: OperandRef<'a>,
    fields: &[Vec<Value>],
    separator: &str,
) -> Result {
    parser.attr_dict(state)?;
    let ty = parser.colon_type()?;
    state.add_operands(&[parser.resolve(source, ty)?]);
    for values in fields {
        state.add_operands(values);
    }
    parser.expect(separator)?;
    state.result_types.push(parser.ty()?);
    Ok(())
}

/// Prints what [`parse_conversion`] reads.
pub(crate) fn print_conversion(
    printer: &mut OpPrinter<'_>,
    op: Op,
    shown: &[&str],
    separator: &str,
) {
    let ir = printer.ir();
    printer.attr_dict(op, shown);
    printer.colon_type(ir.ty(ir.operands(op)[0]));
    write!(printer, " {separator} ");
    printer.types_of(ir.results(op));
}
