//! The custom form that all the ops share. The table gives the types of their values.

use terrace_ir::prelude::*;

use super::inst::{class_at, tied_class};
use super::{Inst, Opcode, Operand};
use crate::machine::{parse_operand_list, print_operand_list};

pub(super) fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
    let opcode = Opcode::of(state.kind).expect("the op is of this dialect");
    let mut inst = Inst::new(opcode, []);
    parse_operand_list(parser, state, |parser| {
        let position = inst.operands.len();
        let operand = Operand::parse(parser, |fixed| match fixed {
            None if position >= opcode.roles().count() => tied_class(opcode).ty(),
            _ => class_at(opcode, position).ty(),
        })?;
        inst.operands.push(operand);
        Ok(())
    })?;
    inst.pack(state);
    parser.attr_dict(state)
}

pub(super) fn print(op: Op, printer: &mut OpPrinter<'_>) {
    let operands = Operand::unpack(printer.ir(), op).unwrap_or_default();
    print_operand_list(printer, op, &operands, Operand::print);
}
