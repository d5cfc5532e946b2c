//! Software pipelining, by moving the top of a loop's body to its bottom.
//!
//! Running `first; rest` n times is the same as `first`, then `rest; first` n - 1 times, then
//! `rest`. In the new body the scheduler can overlap the end of one iteration with the start of the
//! next. Each such rotation adds a stage.

use terrace_dialects::hexagon::{Class, Inst, Opcode, Operand, Register, Role, Unit, Variant};
use terrace_ir::prelude::*;

use super::forms::best;
use super::rename::{mentioned, rename_registers};
use super::schedule::Packet;
use crate::hexagon::abi::SCRATCH;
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
            let is_pipelined = found.pipeline(&mut code).is_some();
            context.count("loops pipelined", usize::from(is_pipelined));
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

impl Stages {
    /// Moves the first of the kernel's `packets` to its end.
    fn rotate(&mut self, packets: &[Packet]) {
        let plain = |lines: &[Line]| -> Vec<Line> {
            lines.iter().cloned().map(without_new_values).collect()
        };
        let first = plain(&packets[0]);
        let rest = plain(&packets[1..].concat());
        self.prologue.extend(first.clone());
        self.epilogue.splice(..0, rest.clone());
        self.kernel = [rest, first].concat();
        self.rotations += 1;
    }
}

/// The instruction that sets up a hardware loop. New lines take its location.
struct Setup {
    line: Line,
    /// What pairs it with the end of its loop.
    number: i32,
    count: Operand,
}

impl Setup {
    fn line(&self, opcode: Opcode, operands: &[Operand]) -> Line {
        self.line.with(Inst::new(opcode, operands.iter().copied()))
    }

    /// A block of `lines` that goes on to the one at `next`.
    fn block(&self, mut lines: Vec<Line>, next: usize) -> CodeBlock {
        lines.push(self.line(Opcode::Jump, &[]));
        CodeBlock {
            lines,
            successors: vec![next],
            weights: None,
        }
    }
}

/// The block at `position`, as a hardware loop of `lines` and their `end`.
fn loop_block(mut lines: Vec<Line>, end: Line, position: usize, exit: usize) -> CodeBlock {
    lines.push(end);
    CodeBlock {
        lines,
        successors: vec![position, exit],
        weights: None,
    }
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
        if !repeats || !(2..=MAX_BODY_LINES).contains(&block.lines.len()) {
            return None;
        }
        let live_at_top = live_in[body];
        let live_at_exit = live_in[block.successors[1]];
        Some(Self {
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
        if let Some(last) = block.lines.last()
            && last.opcode == Opcode::Copy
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
            stages.rotate(&packets);
        }
        best_stages
    }

    /// A predicate for a test of the trip count, if that and the scratch register are free from the
    /// loop's setup on.
    fn free_predicate(&self, code: &Code) -> Option<Register> {
        let later = &code.blocks[self.before].lines[self.start + 1..];
        let taken = self.live_at_top | mentioned(later);
        if taken & mask(SCRATCH, Class::Word) != 0 {
            return None;
        }
        (0..4)
            .map(Register::predicate)
            .find(|&it| taken & mask(it, Class::Pred) == 0)
    }

    /// `None` if the loop stays as it is.
    fn pipeline(&self, code: &mut Code) -> Option<()> {
        let original = code.blocks[self.body].clone();
        let line = code.blocks[self.before].lines[self.start].clone();
        let [Operand::Imm(number), count] = line.operands[..] else {
            return None;
        };
        let setup = Setup {
            line,
            number,
            count,
        };
        let predicate = self.free_predicate(code)?;
        let max_rotations = match count {
            Operand::Imm(count) => MAX_ROTATIONS.min(count - 1),
            _ => MAX_ROTATIONS,
        };
        let stages = self.find_stages(&original, max_rotations)?;

        let fill = code.blocks.len();
        let drain = fill + 1;
        code.blocks.push(setup.block(stages.prologue, self.body));
        code.blocks
            .push(setup.block(stages.epilogue, original.successors[1]));
        code.blocks[self.body] =
            loop_block(stages.kernel, original.end().clone(), self.body, drain);

        let before = &mut code.blocks[self.before];
        before.successors = vec![fill];
        if let Operand::Imm(count) = count {
            before.lines[self.start].operands[1] = Operand::Imm(count - stages.rotations);
        } else if stages.rotations > 0 {
            self.test_trip_count(code, &setup, stages.rotations, predicate);
            add_short_loop(code, &setup, stages.rotations, &original);
        }
        Some(())
    }

    /// Makes the preheader go on to the prologue only if there are more iterations than
    /// `rotations`, and otherwise to the next block that is added. The scratch register gets their
    /// difference.
    fn test_trip_count(&self, code: &mut Code, setup: &Setup, rotations: i32, predicate: Register) {
        let predicate = Operand::from(predicate);
        let rest = Operand::from(SCRATCH);
        let short_start = code.blocks.len();
        let before = &mut code.blocks[self.before];
        let test = [
            setup.line(
                Opcode::CmpGtuI,
                &[predicate, setup.count, Operand::Imm(rotations)],
            ),
            setup.line(Opcode::AddI, &[rest, setup.count, Operand::Imm(-rotations)]),
        ];
        before.lines.splice(self.start..=self.start, test);
        before.lines.pop();
        before.lines.push(setup.line(Opcode::JumpIf, &[predicate]));
        before.successors.push(short_start);

        let fill = before.successors[0];
        let start = setup.line(Opcode::Loop, &[Operand::Imm(setup.number), rest]);
        code.blocks[fill].lines.insert(0, start);
    }
}

/// Adds the `original` loop again, for the trip counts that fail the test.
fn add_short_loop(code: &mut Code, setup: &Setup, rotations: i32, original: &CodeBlock) {
    let count = Operand::from(SCRATCH);
    // Selection numbers loops upwards from zero, so this number is free.
    let number = Operand::Imm(i32::MAX - setup.number);
    let restart = vec![
        setup.line(Opcode::AddI, &[count, count, Operand::Imm(rotations)]),
        setup.line(Opcode::Loop, &[number, count]),
    ];
    let position = code.blocks.len() + 1;
    let body = original.lines[..original.lines.len() - 1].to_vec();
    let end = setup.line(Opcode::EndLoop, &[number]);
    code.blocks.push(setup.block(restart, position));
    code.blocks
        .push(loop_block(body, end, position, original.successors[1]));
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
