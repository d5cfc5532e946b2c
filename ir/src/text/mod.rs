//! MLIR's text, in custom and generic form, both ways.
//!
//! Each direction has two layers. [`Parser`] and [`Writer`] know tokens, types and attributes.
//! [`OpParser`] and [`OpPrinter`] dereference to them and add values, blocks and regions.

mod parser;
mod printer;

pub use parser::{Argument, MAX_NESTING, OpParser, OperandRef, Parser};
pub use printer::{OpPrinter, PrintOptions, Writer};

use crate::{Op, OpState, OpType, Result};

/// The attribute through which the generic form tells operand fields apart.
const SEGMENT_SIZES: &str = "operandSegmentSizes";
/// The attribute through which the generic form divides the arguments of a variadic successor
/// field.
const CASE_SEGMENT_SIZES: &str = "case_operand_segments";

/// A hand-written custom form, for an op whose syntax no format string can give.
pub trait Syntax: OpType {
    /// Parses what follows the op's name into `state`.
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result;

    /// Prints what follows the op's name, starting with a space. The op has been verified.
    fn print(self, printer: &mut OpPrinter<'_>);
}

#[derive(Clone, Copy)]
pub(crate) struct CustomSyntax {
    pub(crate) parse: fn(&mut OpParser<'_>, &mut OpState) -> Result,
    pub(crate) print: fn(Op, &mut OpPrinter<'_>),
}

impl CustomSyntax {
    pub(crate) fn of<T: Syntax>() -> Self {
        Self {
            parse: T::parse,
            print: |op, printer| T::from_op_unchecked(op).print(printer),
        }
    }
}

#[inline]
fn is_identifier_start(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

#[inline]
fn is_identifier_part(byte: u8) -> bool {
    static IS_PART: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0_u8;
        while byte.is_ascii() {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.');
            byte += 1;
        }
        table
    };
    IS_PART[usize::from(byte)]
}
