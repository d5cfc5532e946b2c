//! An assembly file from the templates of an [`InstructionSet`], for a target without an encoder.

use std::fmt::Write;

use terrace_dialects::machine::{
    Instruction, InstructionSet, Operand, SimpleInst, TemplatePart, Transfer,
};
use terrace_ir::prelude::*;

use super::block_positions;
use crate::object::{
    Definition, ElfTarget, Names, Object, Relocation, RelocationKind, Symbol, local_label,
};

/// An instruction, and the position of the block that it branches to.
struct Line<O: InstructionSet> {
    inst: SimpleInst<O>,
    target: Option<usize>,
}

/// Writes a module whose frames are laid out. Each function starts at a multiple of `alignment`.
///
/// A jump to the next block is left out, and a branch is followed by a jump to its second
/// successor.
pub fn write_assembly<O: InstructionSet>(module: &Ir, alignment: u64) -> Result<String>
where
    SimpleInst<O>: Send,
{
    let (object, listings) = Object::build(module, &ElfTarget::UNKNOWN, |function| {
        let mut definition = Definition::function(function, Vec::new(), alignment);
        let listing = list::<O>(function, &mut definition.relocations)?;
        Ok((definition, listing))
    })?;
    object.to_assembly(|function, names| {
        let mut text = String::new();
        for (position, lines) in listings[function].iter().enumerate() {
            let _ = writeln!(text, "{}:", local_label(function, position));
            for line in lines {
                let _ = writeln!(text, "\t{}", print(line, function, names));
            }
        }
        text
    })
}

/// The lines of each block. The symbols that they name are added to `references`.
fn list<O: InstructionSet>(ir: &Ir, references: &mut Vec<Relocation>) -> Result<Vec<Vec<Line<O>>>> {
    let positions = block_positions(ir.blocks(ir.body_region()));
    let mut listing = Vec::new();
    for block in ir.blocks(ir.body_region()) {
        let mut lines = Vec::new();
        for op in ir.ops(block) {
            let inst = SimpleInst::<O>::read_allocated(ir, op)?;
            if inst.frame_accesses().next().is_some() {
                return Err(ir.error(op, "has no place in the frame yet"));
            }
            for symbol in inst.operands.iter().filter_map(Symbol::of_operand) {
                references.push(Relocation {
                    offset: 0,
                    kind: RelocationKind::Direct,
                    symbol,
                    addend: 0,
                    location: ir.location(op),
                });
            }
            if inst.opcode.transfer() != Transfer::Jump && !inst.opcode.assembly().is_empty() {
                let target = ir.successors(op).first().map(|&first| positions[first]);
                lines.push(Line { inst, target });
            }
        }
        if let Some(&last) = ir.block_successors(block).last()
            && positions[last] != positions[block] + 1
        {
            lines.push(Line {
                inst: SimpleInst::jump(),
                target: Some(positions[last]),
            });
        }
        listing.push(lines);
    }
    Ok(listing)
}

fn print<O: InstructionSet>(line: &Line<O>, function: usize, names: &Names) -> String {
    let mut text = String::new();
    for part in line.inst.opcode.template() {
        match part {
            TemplatePart::Literal(letter) => text.push(letter),
            TemplatePart::Successor => {
                let block = line.target.expect("only a branch names a successor");
                text += &local_label(function, block);
            }
            TemplatePart::Operand(position) => match &line.inst.operands[position] {
                Operand::Reg(register) => text += &register.to_string(),
                Operand::Imm(number) => text += &number.to_string(),
                other => {
                    let symbol = Symbol::of_operand(other).expect("the listing has no others");
                    text += &names.quoted(symbol);
                }
            },
        }
    }
    text
}
