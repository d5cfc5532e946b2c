//! The text of operands.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;

use super::{Address, Base, Inst, OffLanes, Operand, Reg, Register, Size, packing};
use crate::machine::{Instruction, parse_operand_list, print_operand_list};

/// What follows the colon of a value whose register is left open.
fn letter(size: Size) -> &'static str {
    &size.keyword()[..1]
}

fn named_register(name: &str) -> Option<(Register, Size)> {
    static NAMES: LazyLock<FxHashMap<String, (Register, Size)>> = LazyLock::new(|| {
        let mut names = FxHashMap::default();
        for &(_, size) in Size::ALL {
            for register in size.class().registers() {
                names.insert(register.name(size), (register, size));
            }
        }
        names
    });
    NAMES.get(name).copied()
}

pub(super) fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
    let mut operands = Vec::new();
    parse_operand_list(parser, state, |parser| {
        operands.push(parse_operand(parser)?);
        Ok(())
    })?;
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
    } else if parser.eat("broadcast") {
        let size = parser.keyword()?;
        Operand::Broadcast(parse_address(parser, Size::Qword)?, size)
    } else if parser.eat("lanes") {
        let size = parser.keyword()?;
        Operand::Lanes(parse_address(parser, size)?, size)
    } else if let Some(off) = parser.peek_identifier().and_then(OffLanes::from_keyword) {
        parser.identifier()?;
        Operand::Mask(parse_reg(parser)?.0, off)
    } else if parser
        .peek_identifier()
        .and_then(Size::from_keyword)
        .is_some()
    {
        let size = parser.keyword()?;
        Operand::Memory(parse_address(parser, Size::Qword)?, size)
    } else {
        let wrap = if parser.eat("implicit") {
            Operand::Implicit
        } else if parser.eat("merging") {
            Operand::Merged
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
    if parser.at("%") {
        let name = parser.operand()?;
        let (register, size) = parse_constraint(parser)?;
        let value = parser.resolve(name, size.class().ty())?;
        Ok((Reg::Use(value, register), size))
    } else if parser.eat("_") {
        let (register, size) = parse_constraint(parser)?;
        Ok((Reg::Def(register), size))
    } else {
        let (register, size) = parse_machine_register(parser)?;
        Ok((Reg::Machine(register), size))
    }
}

/// `:q` for any register of that size, or `:rax` for just that one.
fn parse_constraint(parser: &mut OpParser<'_>) -> Result<(Option<Register>, Size)> {
    parser.expect(":")?;
    for &(_, size) in Size::ALL {
        if parser.eat(letter(size)) {
            return Ok((None, size));
        }
    }
    let (register, size) = parse_machine_register(parser)?;
    Ok((Some(register), size))
}

fn parse_address(parser: &mut OpParser<'_>, index_size: Size) -> Result<Address> {
    let mut address = Address::new(Base::None, 0);
    parser.expect("[")?;
    loop {
        if parser.at_number() {
            address.offset = parser.integer()?;
        } else if parser.at("array") {
            address.base = Base::Constant(parser.attr()?);
        } else if parser.at("%") || parser.peek_identifier().and_then(named_register).is_some() {
            let reg = if parser.at("%") {
                let name = parser.operand()?;
                let size = if parser.at("*") {
                    index_size
                } else {
                    Size::Qword
                };
                Reg::Use(parser.resolve(name, size.class().ty())?, None)
            } else {
                Reg::Machine(parse_machine_register(parser)?.0)
            };
            if parser.eat("*") {
                address.index = Some((reg, parse_scale(parser)?));
            } else if address.base == Base::None {
                address.base = Base::Reg(reg);
            } else {
                return Err(parser.expected("'*' and the scale of the index"));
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
    match parser.integer()? {
        scale @ (1 | 2 | 4 | 8) => Ok(scale),
        _ => Err(error),
    }
}

pub(super) fn print(op: Op, printer: &mut OpPrinter<'_>) {
    let inst = Inst::of(printer.ir(), op).expect("the op has been verified");
    print_operand_list(printer, op, &inst.operands, print_operand);
}

fn print_operand(printer: &mut OpPrinter<'_>, operand: Operand) {
    match operand {
        Operand::Reg(reg, size) => print_reg(printer, reg, size),
        Operand::Implicit(reg, size) => {
            printer.text("implicit ");
            print_reg(printer, reg, size);
        }
        Operand::Memory(address, size) => {
            write!(printer, "{} ", size.keyword());
            print_address(printer, address, Size::Qword);
        }
        Operand::Broadcast(address, size) => {
            write!(printer, "broadcast {} ", size.keyword());
            print_address(printer, address, Size::Qword);
        }
        Operand::Lanes(address, size) => {
            write!(printer, "lanes {} ", size.keyword());
            print_address(printer, address, size);
        }
        Operand::Mask(reg, off) => {
            write!(printer, "{} ", off.keyword());
            print_reg(printer, reg, Size::Kmask);
        }
        Operand::Merged(reg, size) => {
            printer.text("merging ");
            print_reg(printer, reg, size);
        }
        Operand::Immediate(value) => write!(printer, "{value}"),
        Operand::Condition(condition) => write!(printer, "if {}", condition.keyword()),
        Operand::Symbol(name) => printer.symbol_name(&name),
        Operand::Library(name) => {
            printer.text("library ");
            printer.string(&name);
        }
        Operand::Message(text) => {
            printer.text("message ");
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

fn print_address(printer: &mut OpPrinter<'_>, address: Address, index_size: Size) {
    let print_part = |printer: &mut OpPrinter<'_>, reg, size| match reg {
        Reg::Use(value, _) => printer.value(value),
        _ => print_reg(printer, reg, size),
    };
    printer.text("[");
    match address.base {
        Base::None => {}
        Base::Reg(reg) => print_part(printer, reg, Size::Qword),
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
        print_part(printer, reg, index_size);
        write!(printer, "*{scale}");
    }
    if address.offset != 0 || plus.is_empty() {
        write!(printer, "{plus}{}", address.offset);
    }
    printer.text("]");
}
