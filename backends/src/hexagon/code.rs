//! A function whose registers are allocated, as plain lists of instructions, and what those read
//! and write.

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;
use terrace_dialects::cfg::WEIGHTS_ATTR;
use terrace_dialects::hexagon::{Class, Inst, Opcode, Operand, Register, Role, Unit};
use terrace_dialects::machine::{Instruction, NamedRegister};
use terrace_ir::prelude::*;

use super::abi::caller_saved;
use crate::machine::block_positions;

/// A set of registers, with a bit for each [index](Register::index).
pub(super) type Registers = u64;

/// The stack pointer, the frame pointer and the return address.
pub(super) const RESERVED: Registers = 0b111 << 29;

pub(super) fn mask(register: Register, class: Class) -> Registers {
    (if class == Class::Pair { 0b11 } else { 1 }) << register.index()
}

/// An instruction and where it comes from.
#[derive(Clone)]
pub(super) struct Line {
    pub inst: Inst,
    pub location: Location,
}

impl Deref for Line {
    type Target = Inst;

    fn deref(&self) -> &Inst {
        &self.inst
    }
}

impl DerefMut for Line {
    fn deref_mut(&mut self) -> &mut Inst {
        &mut self.inst
    }
}

impl Line {
    /// Another instruction from the same place.
    pub(crate) fn with(&self, inst: Inst) -> Self {
        Self {
            inst,
            location: self.location,
        }
    }

    pub(crate) fn unit(&self) -> Unit {
        self.opcode.unit()
    }

    /// Its register operands, each with its position and role. Those of a call or a return have
    /// none.
    pub(crate) fn registers(&self) -> impl Iterator<Item = (usize, Register, Option<Role>)> {
        self.with_roles()
            .enumerate()
            .filter_map(|(position, (operand, role))| match operand {
                Operand::Reg(register) => Some((position, register, role)),
                _ => None,
            })
    }

    /// The registers of the operands whose role passes `test`.
    pub(crate) fn named(&self, test: impl Fn(Option<Role>) -> bool) -> Registers {
        let class = |role: Option<Role>| role.and_then(Role::class).unwrap_or(Class::Word);
        self.registers()
            .filter(|&(.., role)| test(role))
            .fold(0, |all, (_, it, role)| all | mask(it, class(role)))
    }

    pub(crate) fn reads(&self) -> Registers {
        let uses_frame = matches!(self.unit(), Unit::Frame | Unit::FrameReturn | Unit::Return);
        self.named(|role| !matches!(role, Some(Role::Writes(_))))
            | if uses_frame { RESERVED } else { 0 }
    }

    /// The registers that it may write.
    pub(crate) fn writes(&self) -> Registers {
        match self.unit() {
            Unit::Frame | Unit::FrameReturn => RESERVED,
            unit if unit.is_call() => {
                caller_saved().fold(0, |all, register| all | mask(register, Class::Word))
            }
            _ => self.named(|role| role.is_some_and(Role::is_written)),
        }
    }

    /// Its guard, and whether that is negated.
    pub(crate) fn guard(&self) -> Option<(Register, bool)> {
        let (_, predicate, role) = self.registers().next()?;
        (role == Some(Role::Guard)).then_some((predicate, self.is_negated))
    }

    /// Whether just one of the two runs, given that their predicate does not change between them.
    pub(crate) fn excludes(&self, other: &Self) -> bool {
        self.guard()
            .is_some_and(|(predicate, is_negated)| other.guard() == Some((predicate, !is_negated)))
    }
}

#[derive(Clone, Default)]
pub(super) struct CodeBlock {
    /// The last one is its terminator.
    pub lines: Vec<Line>,
    pub successors: Vec<usize>,
    pub weights: Option<Attr>,
}

impl CodeBlock {
    pub(crate) fn end(&self) -> &Line {
        self.lines.last().expect("a block has a terminator")
    }

    /// Its lines, without a jump to the block `next` that follows it.
    pub(crate) fn lines_falling_into(&self, next: usize) -> &[Line] {
        let falls_through = self.end().opcode == Opcode::Jump && self.successors == [next];
        &self.lines[..self.lines.len() - usize::from(falls_through)]
    }

    /// The registers that are live before each line, and at the end.
    pub(crate) fn liveness(&self, live_out: Registers) -> Vec<Registers> {
        let mut live = vec![live_out; self.lines.len() + 1];
        // The guarded writes that come before any read of their register, with no write of their
        // guard so far.
        let mut half_written: Vec<&Line> = Vec::new();
        for (position, line) in self.lines.iter().enumerate().rev() {
            let reads = line.reads();
            let writes = line.writes();
            let completed = half_written
                .iter()
                .filter(|later| line.excludes(later))
                .fold(0, |all, it| all | it.writes());
            let killed = if line.guard().is_some() {
                writes & completed
            } else {
                writes
            };
            live[position] = live[position + 1] & !killed | reads | RESERVED;
            if line.guard().is_some() && writes != 0 {
                half_written.push(line);
            }
            half_written.retain(|it| {
                it.writes() & reads == 0 && it.named(|role| role == Some(Role::Guard)) & writes == 0
            });
        }
        live
    }
}

/// The blocks of a function, in their order.
pub(super) struct Code {
    pub blocks: Vec<CodeBlock>,
}

impl Code {
    pub(crate) fn read(ir: &Ir) -> Result<Self> {
        let positions = block_positions(ir.blocks(ir.body_region()));
        let mut blocks = Vec::new();
        for block in ir.blocks(ir.body_region()) {
            let mut lines = Vec::new();
            for op in ir.ops(block) {
                let inst = Inst::read_allocated(ir, op)?;
                if inst.opcode.unit() == Unit::Pseudo {
                    return Err(ir.error(op, "cannot be here once registers are allocated"));
                }
                let location = ir.location(op);
                lines.push(Line { inst, location });
            }
            let successors = ir.block_successors(block).iter();
            blocks.push(CodeBlock {
                lines,
                successors: successors.map(|&target| positions[target]).collect(),
                weights: ir.last_op(block).and_then(|end| ir.attr(end, WEIGHTS_ATTR)),
            });
        }
        Ok(Self { blocks })
    }

    /// Replaces the function's ops.
    pub(crate) fn write(self, ir: &mut Ir) -> Result {
        let old: Vec<Block> = ir.blocks(ir.body_region()).collect();
        let arguments = ir.types(ir.args(old[0]));
        let mut new = vec![ir.append_block(ir.body_region(), &arguments)];
        new.resize_with(self.blocks.len(), || ir.append_block(ir.body_region(), &[]));
        for (code, &block) in self.blocks.iter().zip(&new) {
            for line in &code.lines {
                let builder = &mut Builder::new(ir, InsertPoint::End(block), line.location);
                if line.unit().is_terminator() {
                    let successors = code.successors.iter().map(|&at| new[at].into());
                    let branch = line.build(builder, successors.collect());
                    ir.set_attr(branch, WEIGHTS_ATTR, code.weights);
                } else {
                    line.build(builder, Vec::new());
                }
            }
        }
        ir.erase_blocks(&old)
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = &Line> {
        self.blocks.iter().flat_map(|block| &block.lines)
    }

    /// The registers that are live at the start of each block.
    pub(crate) fn live_in(&self) -> Vec<Registers> {
        // Of each block: the registers that it reads first, and those too that it lets pass.
        let summary =
            |block: &CodeBlock| [0, Registers::MAX].map(|live_out| block.liveness(live_out)[0]);
        let summaries: Vec<_> = self.blocks.iter().map(summary).collect();
        let mut sources = vec![Vec::new(); self.blocks.len()];
        for (position, block) in self.blocks.iter().enumerate() {
            for &next in &block.successors {
                sources[next].push(position);
            }
        }
        let mut live_in = vec![0; self.blocks.len()];
        let mut live_out = vec![RESERVED; self.blocks.len()];
        let mut pending: Vec<usize> = (0..self.blocks.len()).collect();
        while let Some(position) = pending.pop() {
            let [read, kept] = summaries[position];
            live_in[position] = read | kept & live_out[position];
            for &source in &sources[position] {
                if live_in[position] & !live_out[source] != 0 {
                    live_out[source] |= live_in[position];
                    pending.push(source);
                }
            }
        }
        live_in
    }

    pub(crate) fn live_out(&self, position: usize, live_in: &[Registers]) -> Registers {
        self.blocks[position]
            .successors
            .iter()
            .fold(RESERVED, |all, &next| all | live_in[next])
    }

    /// The block at the top of each hardware loop, by the first operand of the instruction that
    /// sets it up.
    pub(crate) fn loop_tops(&self) -> FxHashMap<Operand, usize> {
        let latches = self
            .blocks
            .iter()
            .rev()
            .filter(|block| block.end().opcode == Opcode::EndLoop);
        latches
            .map(|latch| (latch.end().operands[0], latch.successors[0]))
            .collect()
    }
}
