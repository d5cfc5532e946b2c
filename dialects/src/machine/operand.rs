//! Flat operands, as most processors have them: each is one register, number or symbol.

use std::fmt::Display;

use smallvec::SmallVec;
use terrace_ir::prelude::*;

use super::{Area, DETAIL, FORM, FrameAccess, MachineRegister, Reg};

/// A register with one name, which is how it displays.
pub trait NamedRegister: MachineRegister + Display {
    /// Its position among all registers.
    fn index(self) -> usize;

    /// The register at that position. The positions have no gaps.
    fn from_index(index: usize) -> Option<Self>;
}

/// What a field of an instruction holds. An instruction has at most one `Symbol` or `Text`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand<R> {
    /// `_` or `_:r0`: a result, perhaps in a certain register.
    Def(Option<R>),
    /// `%0` or `%0:r0`: a value, perhaps in a certain register.
    Use(Value, Option<R>),
    /// `r0`: a machine register.
    Reg(R),
    /// `42`.
    Imm(i32),
    /// `@f`: the address of a function or global.
    Symbol(Name),
    /// `text "..."`: the address of a read-only copy of some text.
    Text(Name),
    /// `spills + 8`: the distance from the instruction's base register to a place in the frame.
    Frame(Area, i32),
}

/// The operands of one instruction.
pub type Operands<R> = SmallVec<[Operand<R>; 5]>;

/// The attribute [`FORM`] has a word for each operand: a number, above a tag of this many bits.
const TAG_BITS: u32 = 4;
const DEF: i64 = 0;
const USE: i64 = 1;
const REG: i64 = 2;
const IMM: i64 = 3;
const SYMBOL: i64 = 4;
const TEXT: i64 = 5;
const AREA_TAGS: [(i64, Area); 5] = [
    (6, Area::Incoming),
    (7, Area::Locals),
    (8, Area::Spills),
    (9, Area::Outgoing),
    (10, Area::Dynamic),
];

impl<R: NamedRegister> From<R> for Operand<R> {
    fn from(register: R) -> Self {
        Self::Reg(register)
    }
}

impl<R: NamedRegister> Operand<R> {
    /// Lets `visit` read or replace it, if it is a register.
    pub fn visit_register(&mut self, visit: impl FnOnce(&mut Reg<R>)) {
        let mut reg = match *self {
            Self::Def(register) => Reg::Def(register),
            Self::Use(value, register) => Reg::Use(value, register),
            Self::Reg(register) => Reg::Machine(register),
            _ => return,
        };
        visit(&mut reg);
        *self = match reg {
            Reg::Def(register) => Self::Def(register),
            Reg::Use(value, register) => Self::Use(value, register),
            Reg::Machine(register) => Self::Reg(register),
        };
    }

    /// What it reaches of the frame. An access is aligned, so its first byte stands for all.
    pub fn frame_access(self) -> Option<FrameAccess> {
        let Self::Frame(area, offset) = self else {
            return None;
        };
        let end = i64::from(offset) + 1;
        Some(FrameAccess { area, end })
    }

    /// Gives an op the values and attributes for `operands`. Its results are left to the caller.
    pub fn pack(operands: &[Self], state: &mut OpState) {
        let mut values = SmallVec::<[Value; 4]>::new();
        let mut form = Vec::with_capacity(operands.len());
        for &operand in operands {
            match operand {
                Self::Use(value, _) => values.push(value),
                Self::Symbol(name) | Self::Text(name) => state.add_attr(DETAIL, name),
                _ => {}
            }
            form.push(operand.to_word());
        }
        state.add_operands(&values);
        state.add_attr(FORM, form.into_boxed_slice());
    }

    fn to_word(self) -> i64 {
        let word = |tag: i64, number: i32| i64::from(number) << TAG_BITS | tag;
        let index = |register: Option<R>| register.map_or(-1, |it| it.index() as i32);
        match self {
            Self::Def(register) => word(DEF, index(register)),
            Self::Use(_, register) => word(USE, index(register)),
            Self::Reg(register) => word(REG, index(Some(register))),
            Self::Imm(number) => word(IMM, number),
            Self::Symbol(_) => word(SYMBOL, 0),
            Self::Text(_) => word(TEXT, 0),
            Self::Frame(area, offset) => {
                let row = AREA_TAGS.iter().find(|row| row.1 == area);
                word(row.expect("each area has a tag").0, offset)
            }
        }
    }

    /// The operands of `op`, unless its attributes are malformed or do not account for its values.
    pub fn unpack(ir: &Ir, op: Op) -> Option<Operands<R>> {
        let AttrKind::DenseArray(form) = ir.attr(op, FORM)?.kind() else {
            return None;
        };
        let detail = || ir.attr(op, DETAIL)?.get::<Name>();
        let mut values = ir.own_operands(op).iter();
        let mut operands = Operands::new();
        for &word in form.bits() {
            let tag = word as i64 & ((1 << TAG_BITS) - 1);
            let number = i32::try_from(word as i64 >> TAG_BITS).ok()?;
            let register = usize::try_from(number).ok().and_then(R::from_index);
            operands.push(match tag {
                DEF => Self::Def(register),
                USE => Self::Use(*values.next()?, register),
                REG => Self::Reg(register?),
                IMM => Self::Imm(number),
                SYMBOL => Self::Symbol(detail()?),
                TEXT => Self::Text(detail()?),
                _ => Self::Frame(AREA_TAGS.iter().find(|row| row.0 == tag)?.1, number),
            });
        }
        values.next().is_none().then_some(operands)
    }

    /// Parses one. `value_type` gives the type of a value, from the register that it is fixed to.
    pub fn parse(
        parser: &mut OpParser<'_>,
        value_type: impl FnOnce(Option<R>) -> Type,
    ) -> Result<Self> {
        let next_word = parser.peek_identifier();
        let is_area = next_word.and_then(Area::from_keyword).is_some();
        Ok(if parser.at_number() {
            Self::Imm(parser.integer()?)
        } else if parser.at("@") {
            Self::Symbol(parser.symbol_name()?)
        } else if parser.eat("text") {
            Self::Text(parser.string()?)
        } else if parser.eat("_") {
            Self::Def(parse_fixed_register(parser)?)
        } else if parser.at("%") {
            let name = parser.operand()?;
            let register = parse_fixed_register(parser)?;
            Self::Use(parser.resolve(name, value_type(register))?, register)
        } else if is_area {
            let area = parser.keyword()?;
            parser.expect("+")?;
            Self::Frame(area, parser.integer()?)
        } else {
            Self::Reg(parse_register(parser)?)
        })
    }

    /// Prints what [`parse`](Self::parse) reads.
    pub fn print(printer: &mut OpPrinter<'_>, operand: Self) {
        match operand {
            Self::Def(_) => printer.text("_"),
            Self::Use(value, _) => printer.value(value),
            Self::Reg(register) => write!(printer, "{register}"),
            Self::Imm(number) => write!(printer, "{number}"),
            Self::Symbol(name) => printer.symbol_name(&name),
            Self::Text(text) => {
                printer.text("text ");
                printer.string(&text);
            }
            Self::Frame(area, offset) => write!(printer, "{} + {offset}", area.keyword()),
        }
        if let Self::Def(Some(register)) | Self::Use(_, Some(register)) = operand {
            write!(printer, ":{register}");
        }
    }
}

fn parse_fixed_register<R: NamedRegister>(parser: &mut OpParser<'_>) -> Result<Option<R>> {
    if !parser.eat(":") {
        return Ok(None);
    }
    parse_register(parser).map(Some)
}

fn parse_register<R: NamedRegister>(parser: &mut OpParser<'_>) -> Result<R> {
    let name = parser.peek_identifier().unwrap_or_default();
    let mut all = (0..).map_while(R::from_index);
    let Some(register) = all.find(|register| register.to_string() == name) else {
        return Err(parser.expected("a register"));
    };
    parser.identifier()?;
    Ok(register)
}
