//! The custom form that all the ops share: operands and then successors, with commas between.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;

use super::packing::{self, DETAIL, FORM};
use super::{Address, Base, Inst, Operand, Reg, Register, Size};

/// What follows the colon of a value whose register is left open.
fn letter(size: Size) -> &'static str {
    &size.keyword()[..1]
}

fn named_register(name: &str) -> Option<(Register, Size)> {
    static NAMES: LazyLock<FxHashMap<String, (Register, Size)>> = LazyLock::new(|| {
        let all = |size: Size| {
            (0..Register::PER_CLASS).map(move |number| (Register::new(size.class(), number), size))
        };
        Size::ALL
            .iter()
            .flat_map(|&(_, size)| all(size))
            .map(|part| (part.0.name(part.1), part))
            .collect()
    });
    NAMES.get(name).copied()
}

pub(super) fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
    let mut operands = Vec::new();
    // An op without operands is followed by `()`, as the next line could otherwise be taken for them.
    let mut more = !(parser.eat("(") && parser.eat(")"));
    while more {
        match parser.at("^") {
            true => state.successors.push(parser.successor()?),
            false => operands.push(parse_operand(parser)?),
        }
        more = parser.eat(",");
    }
    packing::pack(&operands, state);
    parser.attr_dict(state)
}

fn parse_operand(parser: &mut OpParser<'_>) -> Result<Operand> {
    Ok(if parser.at_number() {
        Operand::Immediate(parser.integer()?)
    } else if parser.at("@") {
        Operand::Symbol(parser.symbol_name()?)
    } else if parser.eat("if") {
        Operand::Condition(parser.keyword()?)
    } else if parser.eat("library") {
        Operand::Library(parser.string()?)
    } else if parser.eat("message") {
        Operand::Message(parser.string()?)
    } else if parser
        .peek_identifier()
        .and_then(Size::from_keyword)
        .is_some()
    {
        let size = parser.keyword()?;
        Operand::Memory(parse_address(parser)?, size)
    } else {
        let wrap = if parser.eat("implicit") {
            Operand::Implicit
        } else {
            Operand::Reg
        };
        let (reg, size) = parse_reg(parser)?;
        wrap(reg, size)
    })
}

fn parse_machine_register(parser: &mut OpParser<'_>) -> Result<(Register, Size)> {
    let found = parser
        .peek_identifier()
        .and_then(named_register)
        .ok_or_else(|| parser.expected("an x86 operand"))?;
    parser.identifier().map(|_| found)
}

fn parse_reg(parser: &mut OpParser<'_>) -> Result<(Reg, Size)> {
    let used = match parser.at("%") {
        true => Some(parser.operand()?),
        false if parser.eat("_") => None,
        false => {
            return parse_machine_register(parser)
                .map(|(register, size)| (Reg::Machine(register), size));
        }
    };
    parser.expect(":")?;
    let (register, size) = match Size::ALL
        .iter()
        .find(|&&(_, size)| parser.eat(letter(size)))
    {
        Some(&(_, size)) => (None, size),
        None => parse_machine_register(parser).map(|(register, size)| (Some(register), size))?,
    };
    match used {
        Some(operand) => Ok((
            Reg::Use(parser.resolve(operand, size.class().ty())?, register),
            size,
        )),
        None => Ok((Reg::Def(register), size)),
    }
}

fn parse_address(parser: &mut OpParser<'_>) -> Result<Address> {
    let mut address = Address::new(Base::None, 0);
    parser.expect("[")?;
    loop {
        if parser.at_number() {
            address.offset = parser.integer()?;
        } else if parser.at("array") {
            address.base = Base::Constant(parser.attr()?);
        } else if parser.at("%") || parser.peek_identifier().and_then(named_register).is_some() {
            let reg = match parser.at("%") {
                true => Reg::Use(parser.value(Size::Qword.class().ty())?, None),
                false => Reg::Machine(parse_machine_register(parser)?.0),
            };
            match parser.eat("*") {
                true => address.index = Some((reg, parse_scale(parser)?)),
                false if address.base == Base::None => address.base = Base::Reg(reg),
                false => return Err(parser.expected("'*' and the scale of the index")),
            }
        } else {
            address.base = Base::Frame(parser.keyword()?);
        }
        if !parser.eat("+") {
            return parser.expect("]").map(|()| address);
        }
    }
}

fn parse_scale(parser: &mut OpParser<'_>) -> Result<u8> {
    let error = parser.expected("a scale of 1, 2, 4 or 8");
    Some(parser.integer()?)
        .filter(|scale| [1, 2, 4, 8].contains(scale))
        .ok_or(error)
}

pub(super) fn print(op: Op, printer: &mut OpPrinter<'_>) {
    let ir = printer.ir();
    let inst = Inst::of(ir, op).expect("the op has been verified");
    let targets = ir.successors(op).len();
    printer.text(if inst.operands.is_empty() && targets == 0 {
        "()"
    } else {
        " "
    });
    printer.op_list("", "", inst.operands.iter().copied(), print_operand);
    printer.text(if !inst.operands.is_empty() && targets > 0 {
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
        Operand::Reg(reg, size) | Operand::Implicit(reg, size) => {
            printer.text(if matches!(operand, Operand::Implicit(..)) {
                "implicit "
            } else {
                ""
            });
            print_reg(printer, reg, size);
        }
        Operand::Memory(address, size) => {
            write!(printer, "{} ", size.keyword());
            print_address(printer, address);
        }
        Operand::Immediate(value) => write!(printer, "{value}"),
        Operand::Condition(condition) => write!(printer, "if {}", condition.keyword()),
        Operand::Symbol(name) => printer.symbol_name(&name),
        Operand::Library(text) | Operand::Message(text) => {
            printer.text(if matches!(operand, Operand::Library(_)) {
                "library "
            } else {
                "message "
            });
            printer.string(&text);
        }
    }
}

fn print_reg(printer: &mut OpPrinter<'_>, reg: Reg, size: Size) {
    match reg {
        Reg::Use(value, _) => printer.value(value),
        Reg::Def(_) => printer.text("_"),
        Reg::Machine(register) => return printer.text(&register.name(size)),
    }
    match reg.register() {
        Some(register) => write!(printer, ":{}", register.name(size)),
        None => write!(printer, ":{}", letter(size)),
    }
}

fn print_address(printer: &mut OpPrinter<'_>, address: Address) {
    let print_part = |printer: &mut OpPrinter<'_>, reg| match reg {
        Reg::Use(value, _) => printer.value(value),
        _ => print_reg(printer, reg, Size::Qword),
    };
    printer.text("[");
    match address.base {
        Base::None => {}
        Base::Reg(reg) => print_part(printer, reg),
        Base::Frame(area) => printer.text(area.keyword()),
        Base::Constant(words) => printer.attr(words),
    }
    let mut plus = if address.base == Base::None {
        ""
    } else {
        " + "
    };
    if let Some((reg, scale)) = address.index {
        printer.text(std::mem::replace(&mut plus, " + "));
        print_part(printer, reg);
        write!(printer, "*{scale}");
    }
    if address.offset != 0 || plus.is_empty() {
        write!(printer, "{plus}{}", address.offset);
    }
    printer.text("]");
}
