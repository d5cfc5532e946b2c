//! The custom form that all the ops share: operands and then successors, with commas between.

use terrace_ir::prelude::*;

use super::inst::{DETAIL, FORM, class_at};
use super::{Area, Inst, Opcode, Operand, Register};

pub(super) fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
    let mut inst = Inst::new(
        Opcode::of(state.kind).expect("the op is of this dialect"),
        [],
    );
    // An op without operands is followed by `()`, as the next line could otherwise be taken for them.
    let mut more = !(parser.eat("(") && parser.eat(")"));
    while more {
        match parser.at("^") {
            true => state.successors.push(parser.successor()?),
            false => inst
                .operands
                .push(parse_operand(parser, inst.opcode, inst.operands.len())?),
        }
        more = parser.eat(",");
    }
    inst.pack(state);
    parser.attr_dict(state)
}

fn parse_operand(parser: &mut OpParser<'_>, opcode: Opcode, position: usize) -> Result<Operand> {
    let place =
        |parser: &mut OpParser<'_>| parser.eat(":").then(|| parse_register(parser)).transpose();
    Ok(if parser.at_number() {
        Operand::Imm(parser.integer()?)
    } else if parser.at("@") {
        Operand::Symbol(parser.symbol_name()?)
    } else if parser.eat("text") {
        Operand::Text(parser.string()?)
    } else if parser.eat("_") {
        Operand::Def(place(parser)?)
    } else if parser.at("%") {
        let (name, register) = (parser.operand()?, place(parser)?);
        Operand::Use(
            parser.resolve(name, class_at(opcode, position, register.is_none()).ty())?,
            register,
        )
    } else if parser
        .peek_identifier()
        .and_then(Area::from_keyword)
        .is_some()
    {
        let area = parser.keyword()?;
        parser.expect("+")?;
        Operand::Frame(area, parser.integer()?)
    } else {
        Operand::Reg(parse_register(parser)?)
    })
}

fn parse_register(parser: &mut OpParser<'_>) -> Result<Register> {
    let found = parser
        .peek_identifier()
        .and_then(|name| Register::all().find(|register| register.to_string() == name));
    let register = found.ok_or_else(|| parser.expected("a register"))?;
    parser.identifier().map(|_| register)
}

pub(super) fn print(op: Op, printer: &mut OpPrinter<'_>) {
    let ir = printer.ir();
    let (operands, targets) = (
        Inst::of(ir, op)
            .map(|inst| inst.operands)
            .unwrap_or_default(),
        ir.successors(op).len(),
    );
    printer.text(if operands.is_empty() && targets == 0 {
        "()"
    } else {
        " "
    });
    printer.op_list("", "", operands.iter().copied(), print_operand);
    printer.text(if !operands.is_empty() && targets > 0 {
        ", "
    } else {
        ""
    });
    printer.op_list("", "", 0..targets, |printer, index| {
        printer.successor(op, index)
    });
    printer.attr_dict(op, &[FORM, DETAIL]);
}

fn print_operand(printer: &mut OpPrinter<'_>, operand: Operand) {
    match operand {
        Operand::Def(_) => printer.text("_"),
        Operand::Use(value, _) => printer.value(value),
        Operand::Reg(register) => write!(printer, "{register}"),
        Operand::Imm(number) => write!(printer, "{number}"),
        Operand::Symbol(name) => printer.symbol_name(&name),
        Operand::Text(text) => {
            printer.text("text ");
            printer.string(&text);
        }
        Operand::Frame(area, offset) => write!(printer, "{} + {offset}", area.keyword()),
    }
    if let Operand::Def(Some(register)) | Operand::Use(_, Some(register)) = operand {
        write!(printer, ":{register}");
    }
}
