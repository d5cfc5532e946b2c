//! Peephole optimisation after register allocation: copy coalescing and propagation, dead code, and
//! post-increment addressing.
//!
//! ```text
//! r2 = memw(r0+#0);  r1 = r2;  r0 = add(r0,#4)    =>    r1 = memw(r0++#4)
//! ```

use terrace_dialects::hexagon::{Class, Inst, Opcode, Operand, Register, Role, Unit, Variant};
use terrace_dialects::machine::{MachineRegister, NamedRegister};
use terrace_ir::prelude::*;

use super::code::{Code, CodeBlock, Line, RESERVED, Registers, mask};

/// How many instructions apart two can be, and still be combined.
const WINDOW: usize = 48;

/// Removes copies and dead instructions, and makes loads and stores advance their own pointers.
#[pass("hexagon-peephole", on = function)]
pub(super) struct Peephole {}

impl Pass for Peephole {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let mut code = Code::read(ir)?;
        ensure!(
            ir,
            ir.root(),
            code.lines().all(|line| line.unit() != Unit::Frame),
            "has its frame already"
        );
        hoist_edge_moves(&mut code);
        let live_in = code.live_in();
        for position in 0..code.blocks.len() {
            let live_out = code.live_out(position, &live_in);
            let block = &mut code.blocks[position];
            coalesce_copies(block, live_out);
            propagate_copies(block);
            remove_dead(block, live_out);
            coalesce_copies(block, live_out);
            fold_steps(block);
        }
        code.write(ir)
    }
}

/// A copy of a word or a pair.
#[derive(Clone, Copy)]
struct RegisterCopy {
    class: Class,
    to: Register,
    from: Register,
}

fn as_copy(inst: &Inst) -> Option<RegisterCopy> {
    let (class, to, from) = match (inst.opcode, &inst.operands[..]) {
        (Opcode::Copy, &[Operand::Reg(to), Operand::Reg(from)]) => (Class::Word, to, from),
        (Opcode::Combine, &[Operand::Reg(to), Operand::Reg(high), Operand::Reg(low)])
            if low.number().is_multiple_of(2) && high == low.high_half() =>
        {
            (Class::Pair, to, low)
        }
        _ => return None,
    };
    Some(RegisterCopy { class, to, from })
}

/// Moves the copies on an edge before its branch where the other edge does not mind, which saves a
/// jump.
fn hoist_edge_moves(code: &mut Code) {
    let mut live_in = code.live_in();
    let mut entries = vec![0; code.blocks.len()];
    for &next in code.blocks.iter().flat_map(|block| &block.successors) {
        entries[next] += 1;
    }
    for position in 0..code.blocks.len() {
        let [first, second] = code.blocks[position].successors[..] else {
            continue;
        };
        for (edge, other) in [(first, second), (second, first)] {
            let (end, moves) = code.blocks[edge]
                .lines
                .split_last()
                .expect("a block has a terminator");
            let written = moves.iter().fold(0, |all, line| all | line.writes());
            let is_free = written & (live_in[other] | code.blocks[position].end().reads()) == 0;
            let leaves_loop =
                code.blocks[position].end().opcode == Opcode::EndLoop && edge == second;
            let only_moves =
                end.opcode == Opcode::Jump && moves.iter().all(|line| as_copy(line).is_some());
            if entries[edge] == 1 && only_moves && is_free && !leaves_loop {
                let count = moves.len();
                let moves: Vec<Line> = code.blocks[edge].lines.drain(..count).collect();
                let before_end = code.blocks[position].lines.len() - 1;
                code.blocks[position]
                    .lines
                    .splice(before_end..before_end, moves);
                live_in[edge] |= written;
            }
        }
    }
}

/// Makes instructions read the register that a copy was made from.
fn propagate_copies(block: &mut CodeBlock) {
    let mut sources = [None::<Register>; Register::COUNT];
    let mut previous = None::<Line>;
    let mut before_previous = sources;
    for line in &mut block.lines {
        // A line does not see what one that it excludes has overwritten.
        let seen = if previous.as_ref().is_some_and(|it| it.excludes(line)) {
            before_previous
        } else {
            sources
        };
        previous = Some(line.clone());
        before_previous = sources;
        for (position, register, role) in line.registers().collect::<Vec<_>>() {
            let source = seen[register.index()].filter(|&source| match role {
                Some(Role::Reads(Class::Pair)) => {
                    source.number() % 2 == 0
                        && seen[register.index() + 1] == Some(source.high_half())
                }
                _ => role == Some(Role::Reads(Class::Word)),
            });
            line.operands[position] = source.unwrap_or(register).into();
        }
        let written = line.writes();
        let is_written = |index: usize| written >> index & 1 == 1;
        for (index, source) in sources.iter_mut().enumerate() {
            source.take_if(|source| is_written(index) || is_written(source.index()));
        }
        if let (Opcode::Copy | Opcode::Combine, [Operand::Reg(to), parts @ ..]) =
            (line.opcode, &line.operands[..])
        {
            for (source, part) in sources[to.index()..].iter_mut().zip(parts.iter().rev()) {
                *source = if let &Operand::Reg(part) = part {
                    Some(part)
                } else {
                    None
                };
                source.take_if(|source| is_written(source.index()));
            }
        }
    }
}

fn remove_dead(block: &mut CodeBlock, live_out: Registers) {
    let mut live = live_out;
    block.lines.reverse();
    block.lines.retain(|line| {
        let is_idle = line.unit().only_computes() && line.writes() & live == 0;
        if is_idle || as_copy(line).is_some_and(|copy| copy.to == copy.from) {
            return false;
        }
        if line.guard().is_none() {
            live &= !line.writes();
        }
        live |= line.reads() | RESERVED;
        true
    });
    block.lines.reverse();
}

/// Computes a value in the register that it is copied to, if its own is not needed afterwards.
pub(super) fn coalesce_copies(block: &mut CodeBlock, live_out: Registers) {
    let all_live = block.liveness(live_out);
    // What is live before each line that stays.
    let mut live = Vec::with_capacity(all_live.len());
    for (position, line) in std::mem::take(&mut block.lines).into_iter().enumerate() {
        if let Some(copy @ RegisterCopy { class, to, from }) = as_copy(&line)
            && all_live[position + 1] & mask(from, class) == 0
            && let Some(start) = renamable_from(&block.lines, &live, copy)
        {
            rename(&mut block.lines[start..], from, to);
            for live in &mut live[start + 1..] {
                *live = *live & !mask(from, class) | mask(to, class);
            }
        } else {
            block.lines.push(line);
            live.push(all_live[position]);
        }
    }
}

/// Renames the register that the first line writes, there and in all later lines.
fn rename(lines: &mut [Line], from: Register, to: Register) {
    for (at, line) in lines.iter_mut().enumerate() {
        for (operand, register, role) in line.registers().collect::<Vec<_>>() {
            if register == from && (at > 0 || role.is_some_and(Role::is_written)) {
                line.operands[operand] = to.into();
            }
        }
    }
}

/// The position of the line that starts the life of `from`, if it could be `to` from there on.
fn renamable_from(
    lines: &[Line],
    live: &[Registers],
    RegisterCopy { class, to, from }: RegisterCopy,
) -> Option<usize> {
    let source = mask(from, class);
    let target = mask(to, class);
    for (position, line) in lines.iter().enumerate().rev().take(WINDOW) {
        let in_other_class = line.named(|role| role.and_then(Role::class) != Some(class));
        if line.unit().is_call() || in_other_class & source != 0 || line.writes() & target != 0 {
            return None;
        }
        let defines = line.named(|role| role == Some(Role::Writes(class))) == source;
        if defines && (line.guard().is_none() || live[position] & source == 0) {
            return Some(position);
        }
        // Of two lines that exclude each other, the second does not see what the first writes.
        let starts_pair = |first: &Line| first.excludes(line) && live[position - 1] & source == 0;
        if line.reads() & target != 0
            && !(defines && lines[..position].last().is_some_and(starts_pair))
        {
            return None;
        }
    }
    None
}

/// Joins an access through a pointer and the next addition to that pointer.
fn fold_steps(block: &mut CodeBlock) {
    for line in std::mem::take(&mut block.lines) {
        let found = match (line.opcode, &line.operands[..]) {
            (Opcode::AddI, &[Operand::Reg(to), Operand::Reg(from), Operand::Imm(step)])
                if to == from =>
            {
                stepping_access(&block.lines, to, step)
            }
            _ => None,
        };
        match found {
            Some((access, inst)) => block.lines[access].inst = inst,
            None => block.lines.push(line),
        }
    }
}

fn stepping_access(lines: &[Line], pointer: Register, step: i32) -> Option<(usize, Inst)> {
    let bit = mask(pointer, Class::Word);
    let touches = |(_, line): &(usize, &Line)| {
        (line.reads() | line.writes()) & bit != 0 || line.unit().is_call()
    };
    let (position, line) = lines.iter().enumerate().rev().take(WINDOW).find(touches)?;
    let opcode = line.opcode.variant(Variant::PostIncrement)?;
    let (base, data) = if line.unit() == Unit::Load {
        (1, 0)
    } else {
        (0, 2)
    };
    let Operand::Reg(data_register) = line.operands[data] else {
        return None;
    };
    let is_apart = mask(data_register, opcode.roles().nth(data)?.class()?) & bit == 0;
    let fits = opcode
        .roles()
        .any(|role| matches!(role, Role::Number(room) if room.fits(step.into())));
    let mut inst = Inst {
        opcode,
        ..line.inst.clone()
    };
    inst.operands[base + 1] = Operand::Imm(step);
    (is_apart && fits && line.operands[base..=base + 1] == [pointer.into(), Operand::Imm(0)])
        .then_some((position, inst))
}
