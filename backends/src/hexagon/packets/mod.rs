//! Packetisation: groups up to four instructions that run at once.
//!
//! ```text
//! p0 = cmp.gt(r0,#0);  if (p0) r1 = #1;  r2 = add(r2,#4)
//!   =>  { p0 = cmp.gt(r0,#0);  if (p0.new) r1 = #1;  r2 = add(r2,#4) }
//! ```

mod dependence;
mod forms;
mod pipeline;
mod schedule;
pub(super) mod slots;

use terrace_dialects::hexagon::{Opcode, Role, Unit};
use terrace_ir::prelude::*;

pub(super) use self::pipeline::PipelineLoops;
use self::schedule::Packet;
use super::code::{Code, CodeBlock, Line, Registers};

/// A longer block is scheduled in parts, since finding dependences takes quadratic time.
const MAX_LINES: usize = 96;
/// The most bytes that an instruction ends up as, and that a block adds for padding and a second
/// jump.
const MAX_LINE_BYTES: usize = 12;

/// Groups instructions into packets, with `.new` predicates, new-value stores and new-value jumps.
///
/// An instruction that `joins` is in the packet of the one before it. Blocks have to be in their final order.
#[pass("hexagon-packetize", on = function)]
pub(super) struct Packetize {}

impl Pass for Packetize {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let mut code = Code::read(ir)?;
        let is_packed =
            |line: &Line| line.joins || matches!(line.unit(), Unit::NewStore | Unit::NewJump);
        ensure!(
            ir,
            ir.root(),
            !code.lines().any(is_packed),
            "has its packets already"
        );
        for (position, block) in code.blocks.iter_mut().enumerate() {
            prefer_falling_through(block, position + 1);
        }
        let offsets = BlockOffsets::of(&code);
        let live_in = code.live_in();
        let tops = code.loop_tops();
        for position in 0..code.blocks.len() {
            let mut block = code.blocks[position].clone();
            for line in &mut block.lines {
                let target = if line.unit() == Unit::Loop {
                    tops.get(&line.operands[0])
                } else {
                    block.successors.first()
                };
                line.is_far = line.opcode != Opcode::Jump
                    && target
                        .is_some_and(|&target| !offsets.reaches(line.opcode, position, target));
            }
            let is_near = block
                .successors
                .first()
                .is_some_and(|&target| offsets.reaches(Opcode::JumpEq, position, target));
            let packets = pack(
                &block,
                position + 1,
                is_near.then(|| code.live_out(position, &live_in)),
            );
            context.count("packets", packets.len());
            let lines = &mut code.blocks[position].lines;
            lines.clear();
            for packet in packets {
                for (slot, mut line) in packet.into_iter().enumerate() {
                    line.joins = slot > 0;
                    lines.push(line);
                }
            }
        }
        code.write(ir)
    }
}

fn prefer_falling_through(block: &mut CodeBlock, next: usize) {
    if let Some(end) = block.lines.last_mut()
        && end.opcode == Opcode::JumpIf
        && block.successors[0] == next
    {
        end.is_negated = !end.is_negated;
        block.successors.reverse();
        block.weights = None;
    }
}

/// An upper bound on where each block starts.
struct BlockOffsets(Vec<usize>);

impl BlockOffsets {
    fn of(code: &Code) -> Self {
        let ends = code.blocks.iter().scan(0, |end, block| {
            *end += (block.lines.len() + 1) * MAX_LINE_BYTES;
            Some(*end)
        });
        Self(std::iter::once(0).chain(ends).collect())
    }

    /// Whether `opcode`, anywhere in one block, gets to another without an extender.
    fn reaches(&self, opcode: Opcode, from: usize, to: usize) -> bool {
        let distance = self.0[to].abs_diff(self.0[if to > from { from } else { from + 1 }]) as i64;
        opcode
            .fields()
            .iter()
            .all(|field| !matches!(field.role, Role::Distance(room) if !room.fits(distance)))
    }
}

/// `live_out` is given if the block's branch is near enough to be a new-value jump.
fn pack(block: &CodeBlock, next: usize, live_out: Option<Registers>) -> Vec<Packet> {
    let lines = block.lines_falling_into(next);
    let mut packets: Vec<Packet> = lines
        .chunks(MAX_LINES)
        .flat_map(|part| forms::best(part, live_out))
        .collect();
    if lines.len() < block.lines.len() {
        packets.push(vec![block.end().clone()]);
    }
    packets
}
