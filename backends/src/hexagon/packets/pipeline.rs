//! Software pipelining, by moving the top of a loop's body to its bottom.
//!
//! Running `first; rest` n times is the same as `first`, then `rest; first` n - 1 times, then
//! `rest`. In the new body the scheduler can overlap the end of one iteration with the start of the
//! next. Each such rotation adds a stage.

use terrace_dialects::hexagon::{Class, Inst, Opcode, Operand, Register, Role, Unit, Variant};
use terrace_ir::prelude::*;

use super::forms::best;
use crate::hexagon::abi::{SCRATCH, caller_saved};
use crate::hexagon::code::{Code, CodeBlock, Line, Registers, mask};
use crate::hexagon::peephole::coalesce_copies;

const MAX_ROTATIONS: i32 = 4;
const MAX_BODY_LINES: usize = 40;

/// Overlaps the iterations of each hardware loop of one block, if that gives it fewer packets.
///
/// The loop as it was stays for trip counts that are too small.
#[pass("hexagon-pipeline", on = function)]
pub(in crate::hexagon) struct PipelineLoops {}

impl Pass for PipelineLoops {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let mut code = Code::read(ir)?;
        let live_in = code.live_in();
        let loops: Vec<Loop> = (0..code.blocks.len())
            .filter_map(|at| Loop::started_in(&code, &live_in, at))
            .collect();
        for found in loops {
            context.count(
                "loops pipelined",
                usize::from(found.pipeline(&mut code).is_some()),
            );
        }
        code.write(ir)
    }
}

/// A hardware loop of one block.
struct Loop {
    /// The index of its preheader, the block that sets it up.
    before: usize,
    /// The position in the preheader of the instruction that sets it up.
    start: usize,
    /// The index of its one block.
    body: usize,
    live_at_top: Registers,
    live_at_exit: Registers,
}

/// A pipelined loop: the code before it, in it and after it.
#[derive(Clone)]
struct Stages {
    rotations: i32,
    prologue: Vec<Line>,
    kernel: Vec<Line>,
    epilogue: Vec<Line>,
}

impl Loop {
    fn started_in(code: &Code, live_in: &[Registers], before: usize) -> Option<Self> {
        let lines = &code.blocks[before].lines;
        let start = lines.iter().position(|line| line.unit() == Unit::Loop)?;
        let [body] = code.blocks[before].successors[..] else {
            return None;
        };
        let block = &code.blocks[body];
        let is_own_end = block.end().opcode == Opcode::EndLoop
            && block.end().operands[0] == lines[start].operands[0];
        if !is_own_end {
            return None;
        }
        let back = *block.successors.first()?;
        let repeats = back == body
            || code.blocks[back].lines.len() == 1 && code.blocks[back].successors == [body];
        let live_at_top = live_in[body];
        let live_at_exit = live_in[block.successors[1]];
        (repeats && (2..=MAX_BODY_LINES).contains(&block.lines.len())).then_some(Self {
            before,
            start,
            body,
            live_at_top,
            live_at_exit,
        })
    }

    /// The stages with the shortest kernel, if that beats the body as it is.
    fn find_stages(&self, original: &CodeBlock, max_rotations: i32) -> Option<Stages> {
        let mut block = original.clone();
        let mut live_out = self.live_at_top | self.live_at_exit;
        let mut epilogue = vec![];
        block.lines.pop();
        let mut fewest_packets = best(&block.lines, None).len();
        let mut best_stages = None;
        // A result that is kept in a second register for the exit's sake can be put there after the
        // loop.
        if let Some(last) = block
            .lines
            .last()
            .filter(|last| last.opcode == Opcode::Copy)
            && last.named(|role| role == Some(Role::Reads(Class::Word))) & self.live_at_top == 0
        {
            live_out = live_out & !last.reads() | last.writes();
            epilogue.push(last.with(Inst::new(
                Opcode::Copy,
                [last.operands[1], last.operands[0]],
            )));
            coalesce_copies(&mut block, live_out);
        }
        rename_registers(&mut block, live_out, live_out | self.live_at_exit);
        let mut stages = Stages {
            rotations: 0,
            prologue: Vec::new(),
            kernel: block.lines,
            epilogue,
        };
        while stages.rotations <= max_rotations && !stages.kernel.is_empty() {
            let packets = best(&stages.kernel, None);
            if packets.len() < fewest_packets {
                fewest_packets = packets.len();
                best_stages = Some(stages.clone());
            }
            let mut lines: Vec<Line> = packets
                .concat()
                .into_iter()
                .map(without_new_values)
                .collect();
            let first: Vec<Line> = lines.drain(..packets.first()?.len()).collect();
            stages.prologue.extend(first.clone());
            stages.epilogue.splice(..0, lines.clone());
            stages.kernel = [lines, first].concat();
            stages.rotations += 1;
        }
        best_stages
    }

    fn pipeline(&self, code: &mut Code) -> Option<()> {
        let original = code.blocks[self.body].clone();
        let start = code.blocks[self.before].lines[self.start].clone();
        let [Operand::Imm(number), count] = start.operands[..] else {
            return None;
        };
        let later = &code.blocks[self.before].lines[self.start + 1..];
        let taken = later.iter().fold(self.live_at_top, |all, line| {
            all | line.reads() | line.writes()
        });
        let predicate = (0..4)
            .map(Register::predicate)
            .find(|&it| taken & mask(it, Class::Pred) == 0);
        let predicate = Operand::from(predicate?);
        if taken & mask(SCRATCH, Class::Word) != 0 {
            return None;
        }
        let max_rotations = if let Operand::Imm(count) = count {
            MAX_ROTATIONS.min(count - 1)
        } else {
            MAX_ROTATIONS
        };
        let Stages {
            rotations,
            mut prologue,
            kernel,
            epilogue,
        } = self.find_stages(&original, max_rotations)?;

        let line =
            |opcode, operands: &[Operand]| start.with(Inst::new(opcode, operands.iter().copied()));
        let block = |lines: Vec<Line>, end: Line, successors: &[usize]| CodeBlock {
            lines: [lines, vec![end]].concat(),
            successors: successors.to_vec(),
            weights: None,
        };
        let jump = line(Opcode::Jump, &[]);
        let exit = original.successors[1];
        let first_new = code.blocks.len();
        // The positions of the new blocks: prologue, epilogue, and the loop for small trip counts.
        let fill = first_new;
        let drain = first_new + 1;
        let short_start = first_new + 2;
        let short_body = first_new + 3;
        let rest = Operand::from(SCRATCH);
        let before = &mut code.blocks[self.before];
        let mut short_loop = Vec::new();
        if let Operand::Imm(count) = count {
            before.lines[self.start].operands[1] = Operand::Imm(count - rotations);
            before.successors = vec![fill];
        } else if rotations == 0 {
            before.successors = vec![fill];
        } else {
            let rotations = [rotations, -rotations].map(Operand::Imm);
            let test = [
                line(Opcode::CmpGtuI, &[predicate, count, rotations[0]]),
                line(Opcode::AddI, &[rest, count, rotations[1]]),
            ];
            before.lines.splice(self.start..=self.start, test);
            *before.lines.last_mut()? = line(Opcode::JumpIf, &[predicate]);
            before.successors = vec![fill, short_start];
            prologue.insert(0, line(Opcode::Loop, &[Operand::Imm(number), rest]));
            // Selection numbers loops upwards from zero, so this number is free.
            let other = Operand::Imm(i32::MAX - number);
            let restart = vec![
                line(Opcode::AddI, &[rest, rest, rotations[0]]),
                line(Opcode::Loop, &[other, rest]),
            ];
            let body = original.lines[..original.lines.len() - 1].to_vec();
            short_loop.push(block(restart, jump.clone(), &[short_body]));
            short_loop.push(block(
                body,
                line(Opcode::EndLoop, &[other]),
                &[short_body, exit],
            ));
        }
        code.blocks[self.body] = block(kernel, original.end().clone(), &[self.body, drain]);
        code.blocks.extend([
            block(prologue, jump.clone(), &[self.body]),
            block(epilogue, jump, &[exit]),
        ]);
        code.blocks.extend(short_loop);
        Some(())
    }
}

/// The line as it is outside a packet.
fn without_new_values(mut line: Line) -> Line {
    if line.unit() == Unit::NewStore {
        let plain = Opcode::ALL
            .iter()
            .find(|plain| plain.variant(Variant::NewValue) == Some(line.opcode));
        line.opcode = *plain.expect("a store of a new value has a plain form");
    }
    line.has_new_guard = false;
    line
}

/// Gives a register of its own to each value that lives within the block and shares one, as far as
/// some are free.
fn rename_registers(block: &mut CodeBlock, live_out: Registers, reserved: Registers) {
    let taken = block
        .lines
        .iter()
        .fold(reserved, |all, line| all | line.reads() | line.writes());
    let mut free: Vec<Register> = caller_saved()
        .filter(|&it| it != SCRATCH && taken & mask(it, Class::Word) == 0)
        .collect();
    for first in 0..block.lines.len() {
        let Some((old, last)) = live_range_from(block, live_out, first) else {
            continue;
        };
        let mut outside = block.lines[..first].iter().chain(&block.lines[last + 1..]);
        let is_shared = outside.any(|line| line.writes() & mask(old, Class::Word) != 0)
            || overwrites(&block.lines[last], old);
        let Some(found) = free
            .iter()
            .position(|it| is_shared && it.is_predicate() == old.is_predicate())
        else {
            continue;
        };
        let new = free.remove(found);
        for (position, line) in block
            .lines
            .iter_mut()
            .enumerate()
            .take(last + 1)
            .skip(first)
        {
            let starts_another = overwrites(line, old);
            for (operand, register, role) in line.registers().collect::<Vec<_>>() {
                let is_write = matches!(role, Some(Role::Writes(_)));
                let is_in_range = if position == first {
                    is_write
                } else {
                    !(is_write && starts_another)
                };
                if register == old && is_in_range {
                    line.operands[operand] = new.into();
                }
            }
        }
    }
}

fn overwrites(line: &Line, register: Register) -> bool {
    line.guard().is_none()
        && line.named(|role| matches!(role, Some(Role::Writes(_)))) & mask(register, Class::Word)
            != 0
}

/// The word or predicate whose live range starts at a line, and the last line of that live range,
/// if it ends within the block.
fn live_range_from(
    block: &CodeBlock,
    live_out: Registers,
    first: usize,
) -> Option<(Register, usize)> {
    let live = block.liveness(live_out);
    let line = &block.lines[first];
    let (_, register, _) = line
        .registers()
        .find(|it| matches!(it.2, Some(Role::Writes(Class::Word | Class::Pred))))?;
    let bit = mask(register, Class::Word);
    let continues_earlier = line.guard().is_some() && live[first] & bit != 0;
    if live[first + 1] & bit == 0 || continues_earlier {
        return None;
    }
    for (position, line) in block.lines.iter().enumerate().skip(first + 1) {
        if line.named(|role| role.and_then(Role::class) == Some(Class::Pair)) & bit != 0 {
            return None;
        }
        if live[position + 1] & bit == 0 || overwrites(line, register) {
            return Some((register, position));
        }
    }
    None
}
