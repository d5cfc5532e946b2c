//! Packetisation: groups up to four instructions that run at once.
//!
//! ```text
//! p0 = cmp.gt(r0,#0);  if (p0) r1 = #1;  r2 = add(r2,#4)
//!   =>  { p0 = cmp.gt(r0,#0);  if (p0.new) r1 = #1;  r2 = add(r2,#4) }
//! ```

mod dependence;
mod forms;
mod pipeline;
mod rename;
mod schedule;
pub(super) mod slots;

use rustc_hash::FxHashMap;
use terrace_dialects::hexagon::{Opcode, Operand, Role, Unit};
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
            offsets.mark_far_branches(&mut block, position, &tops);
            let target = block.successors.first();
            let may_jump_on_new_value =
                target.is_some_and(|&target| offsets.reaches(Opcode::JumpEq, position, target));
            let live_out = may_jump_on_new_value.then(|| code.live_out(position, &live_in));
            let packets = pack(&block, position + 1, live_out);
            context.count("packets", packets.len());
            code.blocks[position].lines = joined(packets);
        }
        code.write(ir)
    }
}

/// The lines of `packets`, each marked with whether it joins the one before.
fn joined(packets: Vec<Packet>) -> Vec<Line> {
    let mut lines = Vec::new();
    for packet in packets {
        for (slot, mut line) in packet.into_iter().enumerate() {
            line.joins = slot > 0;
            lines.push(line);
        }
    }
    lines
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
        let mut offsets = vec![0];
        let mut end = 0;
        for block in &code.blocks {
            end += (block.lines.len() + 1) * MAX_LINE_BYTES;
            offsets.push(end);
        }
        Self(offsets)
    }

    /// Whether `opcode`, anywhere in one block, gets to another without an extender.
    fn reaches(&self, opcode: Opcode, from: usize, to: usize) -> bool {
        let farthest_end = if to > from { from } else { from + 1 };
        let distance = self.0[to].abs_diff(self.0[farthest_end]) as i64;
        opcode.fields().iter().all(|field| match field.role {
            Role::Distance(room) => room.fits(distance),
            _ => true,
        })
    }

    /// Marks the lines of the block at `position` that need an extender to reach their target.
    /// `tops` has the first block of each hardware loop.
    fn mark_far_branches(
        &self,
        block: &mut CodeBlock,
        position: usize,
        tops: &FxHashMap<Operand, usize>,
    ) {
        for line in &mut block.lines {
            let target = match line.unit() {
                Unit::Loop => tops.get(&line.operands[0]),
                _ => block.successors.first(),
            };
            let is_near = target.is_none_or(|&target| self.reaches(line.opcode, position, target));
            line.is_far = line.opcode != Opcode::Jump && !is_near;
        }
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
