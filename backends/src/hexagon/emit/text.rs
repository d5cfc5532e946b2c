//! Packets as assembly.

use terrace_dialects::hexagon::{Class, Opcode, Operand, Role, Unit};

use super::listing::{Listing, Word, symbol_of};
use crate::hexagon::allocate::high_half;
use crate::hexagon::packets::slots::is_extended;
use crate::object::Names;

/// `function` numbers the function, to keep its labels apart from those of others.
pub(super) fn print(listing: &Listing, function: usize, names: &Names) -> String {
    let mut is_target = vec![false; listing.blocks.len()];
    let words = listing
        .blocks
        .iter()
        .flatten()
        .flat_map(|packet| &packet.words);
    words
        .filter_map(|word| word.target)
        .for_each(|target| is_target[target] = true);
    let (label, mut text) = (
        |block: usize| format!(".L{function}_{block}"),
        String::new(),
    );
    for (position, packets) in listing.blocks.iter().enumerate() {
        text.extend(is_target[position].then(|| format!("{}:\n", label(position))));
        for packet in packets {
            let words: Vec<String> = packet
                .words
                .iter()
                .map(|it| instruction(it, it.target.map(label), names))
                .collect();
            text += &format!(
                "\t{{ {} }}{}\n",
                words.join("\n\t  "),
                if packet.ends_loop { ":endloop0" } else { "" }
            );
        }
    }
    text
}

fn instruction(Word { line, .. }: &Word, label: Option<String>, names: &Names) -> String {
    let (assembly, is_extended, not) = (
        line.opcode.assembly(),
        is_extended(line),
        if line.is_negated { "!" } else { "" },
    );
    let (mut text, mut copied, mut operands) = (String::new(), 0, line.operands.iter().copied());
    for field in line.opcode.fields() {
        text += &assembly[std::mem::replace(&mut copied, field.span.end)..field.span.start];
        text += &match (field.role, operands.next()) {
            (Role::Distance(_), _) => {
                format!(
                    "{}{}",
                    if is_extended { "##" } else { "" },
                    label.as_deref().unwrap_or("")
                )
            }
            (Role::Number(room), Some(Operand::Imm(number))) => {
                format!(
                    "{}{number}",
                    if is_extended && room.is_extendable {
                        "##"
                    } else {
                        "#"
                    }
                )
            }
            (Role::Guard, Some(Operand::Reg(guard))) => {
                format!(
                    "{not}{guard}{}",
                    if line.has_new_guard { ".new" } else { "" }
                )
            }
            (role, Some(Operand::Reg(pair))) if role.class() == Some(Class::Pair) => {
                format!("{}:{}", high_half(pair), pair.number())
            }
            (_, Some(Operand::Reg(register))) => register.to_string(),
            (_, operand) => {
                let name = names.quoted(
                    operand
                        .and_then(symbol_of)
                        .expect("the instruction has been verified"),
                );
                if line.opcode == Opcode::Call {
                    name
                } else {
                    format!("##{name}")
                }
            }
        };
    }
    text += &assembly[copied..];
    if line.unit() == Unit::NewJump {
        text.replacen("cmp", &format!("{not}cmp"), 1)
    } else {
        text
    }
}
