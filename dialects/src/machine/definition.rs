//! The parts of an op's definition that are the same for all instructions.
//!
//! An op keeps its values as operands and results, a description of all its operands in the
//! attribute [`FORM`], and a name or constant in [`DETAIL`]. So instructions that differ only in
//! their values share their attributes.

use rustc_hash::FxHashMap;
use terrace_ir::definition::{Arity, AttrSpec, OpDef, PartSpec, TypeRule, TypeTest, ValueSpec};
use terrace_ir::prelude::*;

/// The attribute that describes the operands, as an `array<i64: ...>`.
pub const FORM: &str = "form";
/// The attribute that holds the one symbol, text or constant among the operands.
pub const DETAIL: &str = "detail";

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    /// To the next instruction.
    Next,
    /// To a function, and from there to the next instruction.
    Call,
    /// To its one successor.
    Jump,
    /// To one of its successors.
    Branch,
    /// Out of the function.
    Exit,
}

/// An op on any number of values that pass `is_register`. It has the attribute [`FORM`].
pub fn define_op(
    name: &str,
    summary: &'static str,
    is_register: TypeTest,
    transfer: Transfer,
) -> OpDef {
    let registers = |name| ValueSpec {
        name,
        arity: Arity::Variadic,
        rule: TypeRule::Satisfies(is_register),
        effects: &[],
    };
    let mut def = OpDef::new(name, summary);
    def.operands.push(registers("uses"));
    def.results.push(registers("defs"));
    def.attrs.push(AttrSpec::of::<Box<[i64]>>(FORM));
    if !matches!(transfer, Transfer::Next | Transfer::Call) {
        def.traits.push(Trait::Terminator);
        def.successors.push(PartSpec {
            name: "targets",
            arity: Arity::Variadic,
        });
    }
    if transfer == Transfer::Jump {
        def.traits.push(Trait::Jump);
    }
    def
}

/// The kind of op of each opcode, and the way back.
pub struct OpcodeTable<O> {
    kinds: Vec<OpKind>,
    opcodes: FxHashMap<OpKind, O>,
}

impl<O: Copy> OpcodeTable<O> {
    /// Defines an op for each of `all`.
    pub fn new(all: &[O], define: fn(O) -> OpDef) -> Self {
        let kinds: Vec<OpKind> = all.iter().map(|&it| OpKind::new(define(it))).collect();
        let opcodes = kinds.iter().copied().zip(all.iter().copied()).collect();
        Self { kinds, opcodes }
    }

    /// The kinds, in the order of their opcodes.
    pub fn kinds(&self) -> &[OpKind] {
        &self.kinds
    }

    /// The opcode of the ops of `kind`.
    pub fn opcode(&self, kind: OpKind) -> Option<O> {
        self.opcodes.get(&kind).copied()
    }
}

/// Parses operands and then successors, with commas between. `parse_operand` takes each operand.
pub fn parse_operand_list(
    parser: &mut OpParser<'_>,
    state: &mut OpState,
    mut parse_operand: impl FnMut(&mut OpParser<'_>) -> Result,
) -> Result {
    // An empty list is spelled out, as the next line could otherwise be taken for operands.
    if parser.eat("(") && parser.eat(")") {
        return Ok(());
    }
    loop {
        if parser.at("^") {
            state.successors.push(parser.successor()?);
        } else {
            parse_operand(parser)?;
        }
        if !parser.eat(",") {
            return Ok(());
        }
    }
}

/// Prints what [`parse_operand_list`] reads, and then the op's other attributes.
pub fn print_operand_list<T: Copy>(
    printer: &mut OpPrinter<'_>,
    op: Op,
    operands: &[T],
    print_operand: fn(&mut OpPrinter<'_>, T),
) {
    let successor_count = printer.ir().successors(op).len();
    let mut separator = " ";
    for &operand in operands {
        printer.text(separator);
        print_operand(printer, operand);
        separator = ", ";
    }
    for index in 0..successor_count {
        printer.text(separator);
        printer.successor(op, index);
        separator = ", ";
    }
    if operands.is_empty() && successor_count == 0 {
        printer.text("()");
    }
    printer.attr_dict(op, &[FORM, DETAIL]);
}
