//! A function's packets as they will be in memory.

use rustc_hash::FxHashMap;
use terrace_dialects::hexagon::{Inst, Opcode, Operand, Unit};
use terrace_ir::prelude::*;

use crate::hexagon::code::{Code, Line};
use crate::hexagon::packets::slots::{arrange, word_count};

/// An instruction in its slot, and the block whose distance it holds.
pub(super) struct Placed {
    pub line: Line,
    pub target: Option<usize>,
}

pub(super) struct Packet {
    /// In the order of their slots.
    pub words: Vec<Placed>,
    pub ends_loop: bool,
}

impl Packet {
    pub(crate) fn bytes(&self) -> usize {
        self.words
            .iter()
            .map(|word| 4 * word_count(&word.line))
            .sum()
    }
}

/// The packets of each block.
pub(super) struct Listing {
    pub blocks: Vec<Vec<Packet>>,
}

impl Listing {
    pub(crate) fn new(function: &Ir) -> Result<Self> {
        let code = Code::read(function)?;
        let tops = code.loop_tops();
        let mut blocks = Vec::new();
        for (position, block) in code.blocks.iter().enumerate() {
            let next = position + 1;
            let mut packets = Vec::new();
            for lines in block
                .lines_falling_into(next)
                .chunk_by(|_, line| line.joins)
            {
                packets.push(packet(&tops, lines, block.successors.first().copied())?);
            }
            if let Some(&second) = block.successors.get(1)
                && second != next
            {
                let jump = block.end().with(Inst::new(Opcode::Jump, []));
                packets.push(packet(&tops, &[jump], Some(second))?);
            }
            packets.retain(|packet| !packet.words.is_empty());
            blocks.push(packets);
        }
        Ok(Self { blocks })
    }
}

/// `successor` is where a jump among the lines goes.
fn packet(
    loop_tops: &FxHashMap<Operand, usize>,
    lines: &[Line],
    successor: Option<usize>,
) -> Result<Packet> {
    let error = |message| Diagnostic::error(lines[0].location, message);
    if lines
        .iter()
        .flat_map(|line| &line.operands)
        .any(|operand| matches!(operand, Operand::Frame(..)))
    {
        return Err(error(
            "this has no place in the frame yet: run 'hexagon-frame' first",
        ));
    }
    let ends_loop = lines.iter().any(|line| line.opcode == Opcode::EndLoop);
    let mut lines = lines.to_vec();
    // The end of a loop is marked in a word that is not the packet's last.
    while ends_loop && lines.iter().map(|line| word_count(line)).sum::<usize>() < 2 {
        lines.push(lines[0].with(Inst::new(Opcode::Nop, [])));
    }
    let order = arrange(&lines.iter().map(|line| &line.inst).collect::<Vec<_>>());
    let word = |position: usize| {
        let line = lines[position].clone();
        let target = match line.unit() {
            Unit::Loop => Some(
                *loop_tops
                    .get(&line.operands[0])
                    .ok_or_else(|| error("this starts a loop that has no end"))?,
            ),
            Unit::Jump | Unit::NewJump => successor,
            _ => None,
        };
        Ok(Placed { line, target })
    };
    let order = order.ok_or_else(|| error("these instructions do not fit in one packet"))?;
    Ok(Packet {
        words: order.into_iter().map(word).collect::<Result<_>>()?,
        ends_loop,
    })
}
