//! Prints a listing in AT&T syntax, in which no symbol can be mistaken for a register or a keyword.

use iced_x86::{Formatter, GasFormatter, Instruction, OpKind, SymbolResolver, SymbolResult};
use rustc_hash::FxHashSet;

use super::encoding::is_avx_vnni;
use super::listing::{Label, Line, Listing, Reference};
use crate::object::{Names, RelocationKind, local_label};

/// What the formatter prints where a reference goes.
const HOLE: &str = "\0";

struct Holes;

impl SymbolResolver for Holes {
    fn symbol(
        &mut self,
        instruction: &Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let is_reference = match instruction.op_kind(operand?) {
            OpKind::Memory => instruction.is_ip_rel_memory_operand(),
            kind => kind == OpKind::NearBranch64,
        };
        is_reference.then(|| SymbolResult::with_str(address, HOLE))
    }
}

/// The lines of the function that is `number` in its file.
pub(super) fn print(listing: &Listing, number: usize, names: &Names) -> String {
    let mut formatter = GasFormatter::with_options(Some(Box::new(Holes)), None);
    let options = formatter.options_mut();
    options.set_rip_relative_addresses(true);
    options.set_space_after_operand_separator(true);
    options.set_signed_immediate_operands(true);
    options.set_number_base(iced_x86::NumberBase::Decimal);
    options.set_first_operand_char_index(8);
    let label = |label: Label| local_label(number, label);
    let mut format = |instruction: &Instruction, reference: Option<Reference>| {
        let filling = reference.map_or(String::new(), |reference| match reference {
            Reference::Label(target) => label(target),
            Reference::Symbol(symbol, RelocationKind::Call, _) => names.quoted(symbol) + "@PLT",
            Reference::Symbol(symbol, RelocationKind::Indirect, _) => {
                names.quoted(symbol) + "@GOTPCREL"
            }
            Reference::Symbol(symbol, RelocationKind::Direct | RelocationKind::Typed(_), 0) => {
                names.quoted(symbol)
            }
            Reference::Symbol(
                symbol,
                RelocationKind::Direct | RelocationKind::Typed(_),
                offset,
            ) => {
                format!("{}{offset:+}", names.quoted(symbol))
            }
        });
        let mut text = String::new();
        if is_avx_vnni(instruction.code()) {
            text += "{vex} ";
        }
        formatter.format(instruction, &mut text);
        format!("\t{}\n", text.replace(HOLE, &filling))
    };
    let targets: FxHashSet<Label> = listing.lines.iter().filter_map(target_of).collect();
    let lines = listing.lines.iter().map(|line| match *line {
        Line::Label(at) if targets.contains(&at) => format!("{}:\n", label(at)),
        Line::Label(_) | Line::Origin(..) => String::new(),
        Line::Align(bytes) => format!("\t.p2align {}\n", bytes.ilog2()),
        Line::TableEntry { table, target } => {
            format!("\t.long {} - {}\n", label(target), label(table))
        }
        Line::Instruction(ref instruction, reference) => format(instruction, reference),
        Line::Branch(code, target) => format(
            &Instruction::with_branch(code, 0).expect("the code is a branch"),
            Some(Reference::Label(target)),
        ),
    });
    lines.collect()
}

fn target_of(line: &Line) -> Option<Label> {
    match *line {
        Line::Branch(_, target) | Line::TableEntry { target, .. } => Some(target),
        Line::Instruction(_, Some(Reference::Label(target))) => Some(target),
        _ => None,
    }
}
