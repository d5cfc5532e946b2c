//! Packets as assembly.

use terrace_dialects::hexagon::{Class, Opcode, Operand, Role, Unit};
use terrace_dialects::machine::MachineRegister;

use super::listing::{Listing, Placed};
use crate::hexagon::packets::slots::is_extended;
use crate::object::{Names, Symbol, local_label};

/// `function` numbers the function, to keep its labels apart from those of others.
pub(super) fn print(listing: &Listing, function: usize, names: &Names) -> String {
    let mut is_target = vec![false; listing.blocks.len()];
    for packet in listing.blocks.iter().flatten() {
        for target in packet.words.iter().filter_map(|word| word.target) {
            is_target[target] = true;
        }
    }
    let mut text = String::new();
    for (position, packets) in listing.blocks.iter().enumerate() {
        if is_target[position] {
            text += &format!("{}:\n", local_label(function, position));
        }
        for packet in packets {
            let print_word = |word| instruction(word, function, names);
            let words: Vec<String> = packet.words.iter().map(print_word).collect();
            let suffix = if packet.ends_loop { ":endloop0" } else { "" };
            text += &format!("\t{{ {} }}{suffix}\n", words.join("\n\t  "));
        }
    }
    text
}

/// The opcode's assembly, with each field filled in.
fn instruction(Placed { line, target }: &Placed, function: usize, names: &Names) -> String {
    let assembly = line.opcode.assembly();
    let is_extended = is_extended(line);
    let not = if line.is_negated { "!" } else { "" };
    let mut text = String::new();
    let mut copied = 0;
    let mut operands = line.operands.iter().copied();
    for field in line.opcode.fields() {
        text += &assembly[copied..field.span.start];
        copied = field.span.end;
        text += &match (field.role, operands.next()) {
            (Role::Distance(_), _) => {
                let prefix = if is_extended { "##" } else { "" };
                let label = target.map(|block| local_label(function, block));
                format!("{prefix}{}", label.unwrap_or_default())
            }
            (Role::Number(room), Some(Operand::Imm(number))) => {
                let prefix = if is_extended && room.is_extendable {
                    "##"
                } else {
                    "#"
                };
                format!("{prefix}{number}")
            }
            (Role::Guard, Some(Operand::Reg(guard))) => {
                let suffix = if line.has_new_guard { ".new" } else { "" };
                format!("{not}{guard}{suffix}")
            }
            (role, Some(Operand::Reg(pair))) if role.class() == Some(Class::Pair) => {
                format!("{}:{}", pair.high_half(), pair.number())
            }
            (_, Some(Operand::Reg(register))) => register.to_string(),
            (_, operand) => {
                let symbol = operand.as_ref().and_then(Symbol::of_operand);
                let name = names.quoted(symbol.expect("the instruction has been verified"));
                let prefix = if line.opcode == Opcode::Call {
                    ""
                } else {
                    "##"
                };
                format!("{prefix}{name}")
            }
        };
    }
    text += &assembly[copied..];
    if line.unit() == Unit::NewJump {
        return text.replacen("cmp", &format!("{not}cmp"), 1);
    }
    text
}
