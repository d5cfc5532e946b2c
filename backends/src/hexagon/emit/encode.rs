//! Instructions as words.

use terrace_dialects::hexagon::{Class, Opcode, Operand, Register, Role};
use terrace_dialects::machine::MachineRegister;
use terrace_ir::prelude::*;

use super::listing::{Listing, Packet, Placed};
use super::{B22_PCREL, HIGH_26, LOW_6};
use crate::hexagon::code::Line;
use crate::hexagon::packets::slots::is_extended;
use crate::object::{Definition, Relocation, Symbol};

/// A constant extender, which holds all but the low bits of the next instruction's immediate.
pub(super) const EXTENDER: &str = "0000iiiiiiiiiiii--iiiiiiiiiiiiii";
pub(super) const UNEXTENDED_BITS: u32 = 6;
/// Two bits of each word say whether it is the last of its packet, or whether its packet ends a
/// loop.
const PARSE_SHIFT: u32 = 14;
const FUNCTION_ALIGNMENT: u64 = 16;

/// The word that has the low bits of `value` where `encoding` has `letter`.
pub(super) fn spread(encoding: &str, letter: u8, value: u32) -> u32 {
    let mut word = 0;
    let mut rest = value;
    for (place, found) in encoding.bytes().rev().enumerate() {
        if found == letter {
            word |= (rest & 1) << place;
            rest >>= 1;
        }
    }
    word
}

pub(super) fn define(function: &Ir, listing: &Listing) -> Result<Definition> {
    let mut encoder = Encoder::default();
    let mut offset = 0;
    for packets in &listing.blocks {
        encoder.starts.push(offset);
        offset += packets.iter().map(Packet::bytes).sum::<usize>();
    }
    for packet in listing.blocks.iter().flatten() {
        encoder.packet(packet)?;
    }
    let bytes = encoder.words.iter().flat_map(|word| word.to_le_bytes());
    let mut definition = Definition::function(function, bytes.collect(), FUNCTION_ALIGNMENT);
    definition.relocations = encoder.relocations;
    Ok(definition)
}

#[derive(Default)]
struct Encoder {
    /// The offset of each block.
    starts: Vec<usize>,
    words: Vec<u32>,
    relocations: Vec<Relocation>,
}

impl Encoder {
    fn packet(&mut self, packet: &Packet) -> Result {
        let first = self.words.len();
        for position in 0..packet.words.len() {
            self.instruction(
                &packet.words[..position],
                &packet.words[position],
                4 * first,
            )?;
        }
        let last = self.words.len() - 1;
        for (position, word) in self.words.iter_mut().enumerate().skip(first) {
            let mark = match position {
                _ if position == last => 0b11,
                _ if position == first && packet.ends_loop => 0b10,
                _ => 0b01,
            };
            *word |= mark << PARSE_SHIFT;
        }
        Ok(())
    }

    /// Distances count from `packet_start`.
    fn instruction(
        &mut self,
        before: &[Placed],
        Placed { line, target }: &Placed,
        packet_start: usize,
    ) -> Result {
        let encoding = line.opcode.encoding();
        let location = line.location;
        let is_extended = is_extended(line);
        let flags = [
            (b'1', u32::MAX),
            (b'!', line.is_negated.into()),
            (b'n', line.has_new_guard.into()),
        ];
        let mut word = flags.into_iter().fold(0, |word, (letter, value)| {
            word | spread(encoding, letter, value)
        });
        let mut operands = line.operands.iter().copied();
        for field in line.opcode.fields() {
            let value = match (field.role, operands.next()) {
                (Role::New, Some(Operand::Reg(register))) => {
                    let message = "nothing in this packet computes the new value";
                    new_value_field(before, register)
                        .ok_or_else(|| Diagnostic::error(location, message))?
                }
                (Role::Number(room) | Role::Distance(room), operand) => {
                    let number = match (field.role, operand, target) {
                        (Role::Distance(_), _, Some(target)) => {
                            self.starts[*target] as i64 - packet_start as i64
                        }
                        (_, Some(Operand::Imm(number)), _) => number.into(),
                        _ => 0,
                    };
                    if let Some(symbol) = operand.as_ref().and_then(Symbol::of_operand) {
                        self.relocate(line, symbol, packet_start);
                    }
                    if is_extended && room.is_extendable {
                        let high_bits = number as u32 >> UNEXTENDED_BITS;
                        self.words.push(spread(EXTENDER, b'i', high_bits));
                        number as u32 % (1 << UNEXTENDED_BITS)
                    } else if room.fits(number) {
                        (number >> room.shift) as u32
                    } else {
                        let message = "this is too far from its target";
                        return Err(Diagnostic::error(location, message));
                    }
                }
                (_, Some(Operand::Reg(register))) => register.number().into(),
                _ => unreachable!("the instruction has been verified"),
            };
            word |= spread(encoding, field.letter, value);
        }
        self.words.push(word);
        Ok(())
    }

    /// Leaves `symbol` to the linker, in the words that `line` is about to get.
    fn relocate(&mut self, line: &Line, symbol: Symbol, packet_start: usize) {
        let offset = 4 * self.words.len() as u64;
        let mut add = |kind, offset, addend| {
            self.relocations.push(Relocation {
                offset,
                kind,
                symbol,
                addend,
                location: line.location,
            })
        };
        if line.opcode == Opcode::Call {
            add(B22_PCREL, offset, offset as i64 - packet_start as i64);
        } else {
            add(HIGH_26, offset, 0);
            add(LOW_6, offset + 4, 0);
        }
    }
}

/// A new value is named by how far back in its packet it is computed.
fn new_value_field(before: &[Placed], register: Register) -> Option<u32> {
    let writes_word = Some(Role::Writes(Class::Word));
    let defines = |placed: &Placed| {
        placed
            .line
            .registers()
            .any(|(_, it, role)| it == register && role == writes_word)
    };
    let distance = before.iter().rev().position(defines)? + 1;
    Some(2 * distance as u32)
}
