//! A function as a list of real instructions and labels.

use iced_x86::{Code, Instruction, MemoryOperand, Register as Named};
use terrace_dialects::machine::Instruction as _;
use terrace_dialects::x86::{
    Address, Base, Condition, Inst, Opcode, Operand, Reg, Register, Shape, Size,
};
use terrace_ir::prelude::*;
use terrace_passes::analysis::NaturalLoops;

use super::encoding::{encode, named, short_branch};
use super::form::Form;
use super::{Failures, Protection};
use crate::machine::{block_positions, inner_loop_tops};
use crate::object::{RelocationKind, Symbol};
use crate::x86::abi::{GATHER_MASK, VEX_GATHER_MASK};
use crate::x86::frame::{PAGE_BYTES, whole, word_at};
use crate::x86::{Cpu, Feature};

/// The alignment of functions and of inner loops: a block that the processor fetches at once.
const FETCH_BYTES: usize = 32;
/// The alignment of an inner loop whose padding never runs: a cache line, within which branches are
/// predicted faster.
const LINE_BYTES: usize = 64;
/// The most ops, its branch included, of a block that is copied in place of a jump to it.
const MAX_COPIED_TEST: usize = 3;
const WRITE_SYSTEM_CALL: i64 = 1;
const STANDARD_ERROR: i64 = 2;

/// A place in a function.
pub(super) type Label = usize;

/// What an instruction's displacement stands for.
#[derive(Clone, Copy)]
pub(super) enum Reference {
    Symbol(Symbol, RelocationKind, i32),
    Label(Label),
}

pub(super) enum Line {
    Label(Label),
    /// Pads to a multiple of this many bytes.
    Align(usize),
    /// Says where the next lines come from, and what to report if they trap.
    Origin(Location, Option<Name>),
    Instruction(Instruction, Option<Reference>),
    /// A branch in its short form, which grows if it has to.
    Branch(Code, Label),
    /// The 32-bit distance from a table to a target.
    TableEntry {
        table: Label,
        target: Label,
    },
}

pub(super) struct Listing {
    pub lines: Vec<Line>,
    pub label_count: usize,
}

impl Listing {
    pub(crate) fn new(
        module: &Ir,
        ir: &Ir,
        failures: Failures,
        protection: Protection,
    ) -> Result<Self> {
        let blocks: Vec<Block> = ir.blocks(ir.body_region()).collect();
        let labels = block_positions(blocks.iter().copied());
        let listing = Self {
            lines: Vec::new(),
            label_count: blocks.len(),
        };
        let mut lister = Lister {
            module,
            ir,
            cpu: Cpu::of(ir)?,
            failures,
            protection,
            listing,
            checks: Vec::new(),
        };
        if protection.branches {
            lister.push(Line::Instruction(Instruction::with(Code::Endbr64), None));
        }
        let loop_tops = inner_loop_tops(ir);
        for (label, &block) in blocks.iter().enumerate() {
            if loop_tops[block] {
                let is_fallen_into =
                    label == 0 || ir.block_successors(blocks[label - 1]).contains(&block);
                let bytes = if is_fallen_into {
                    FETCH_BYTES
                } else {
                    LINE_BYTES
                };
                lister.push(Line::Align(bytes));
            }
            lister.block(block, &labels)?;
        }
        for check in std::mem::take(&mut lister.checks) {
            lister.push(Line::Label(check.label));
            let listed = lister.fail(check.location, check.message);
            listed.expect("the instructions that report a failure exist");
        }
        Ok(lister.listing)
    }

    /// What the address of the function has to be a multiple of.
    pub(crate) fn alignment(&self) -> usize {
        let wanted = |line: &Line| match *line {
            Line::Align(bytes) => bytes,
            _ => 0,
        };
        self.lines.iter().map(wanted).fold(FETCH_BYTES, usize::max)
    }
}

/// The block that `block` jumps to, if that only tests for the end of their loop. A copy of it
/// saves the jump.
fn loop_test_after(ir: &Ir, block: Block) -> Option<Block> {
    let &[test] = ir.block_successors(block) else {
        return None;
    };
    let loops = ir.analysis::<NaturalLoops>();
    let header = loops.innermost(block)?;
    let last_opcode = |block| Opcode::of(ir.kind(ir.last_op(block)?));
    let leaves_loop = |&next: &Block| !loops.contains(header, next);
    let is_test = loops.innermost(test) == Some(header)
        && last_opcode(block) == Some(Opcode::Jmp)
        && last_opcode(test) == Some(Opcode::J)
        && ir.ops(test).nth(MAX_COPIED_TEST).is_none()
        && ir.block_successors(test).iter().any(leaves_loop);
    is_test.then_some(test)
}

/// The failing path of a check, which follows the function's blocks.
struct FailingPath {
    label: Label,
    location: Location,
    message: Name,
}

struct Lister<'a> {
    module: &'a Ir,
    ir: &'a Ir,
    cpu: Cpu,
    failures: Failures,
    protection: Protection,
    listing: Listing,
    checks: Vec<FailingPath>,
}

impl Lister<'_> {
    fn push(&mut self, line: Line) {
        self.listing.lines.push(line);
    }

    fn block(&mut self, block: Block, labels: &SideTable<Block, Label>) -> Result {
        let ir = self.ir;
        let next = labels[block] + 1;
        self.push(Line::Label(labels[block]));
        let mut ops: Vec<Op> = ir.ops(block).collect();
        if let Some(test) = loop_test_after(ir, block)
            && labels[test] != next
        {
            ops.pop();
            ops.extend(ir.ops(test));
        }
        for op in ops {
            let targets: Vec<Label> = ir.successors(op).iter().map(|&it| labels[it]).collect();
            self.push(Line::Origin(ir.location(op), None));
            if self.op(op, &Inst::read(ir, op)?, &targets, next).is_none() {
                let reason = "it lacks registers or a frame, or x86 has no such operands";
                return Err(ir.error(op, format!("cannot be encoded: {reason}")));
            }
        }
        Ok(())
    }

    fn new_label(&mut self) -> Label {
        self.listing.label_count += 1;
        self.listing.label_count - 1
    }

    /// Adds an instruction, if the processor has it for these operands.
    fn add(&mut self, mnemonic: &str, operands: &[Operand]) -> Option<()> {
        let mut reference = None;
        for operand in operands {
            if let Some(address) = operand.address()
                && let Base::Constant(words) = address.base
            {
                let symbol = Symbol::Constant(words);
                reference = Some(Reference::Symbol(
                    symbol,
                    RelocationKind::Direct,
                    address.offset,
                ));
            }
        }
        self.push(Line::Instruction(
            encode(self.cpu, mnemonic, operands)?,
            reference,
        ));
        Some(())
    }

    /// Adds an instruction that reads `reference`, or takes its address, relative to `rip`.
    fn add_relative(&mut self, code: Code, register: Register, reference: Reference) -> Option<()> {
        let memory = MemoryOperand::with_base_displ(Named::RIP, 0);
        let instruction = Instruction::with2(code, named(register, Size::Qword), memory).ok()?;
        self.push(Line::Instruction(instruction, Some(reference)));
        Some(())
    }

    fn jump_to(&mut self, target: Label) {
        self.push(Line::Branch(Code::Jmp_rel8_64, target));
    }

    /// Goes to `target` if any of the conditions holds.
    fn branch(&mut self, conditions: &[Condition], target: Label) {
        for condition in conditions {
            let code = short_branch(&format!("j{}", condition.keyword()));
            self.push(Line::Branch(code, target));
        }
    }

    /// Lists one op, whose block is followed by that of the label `next`.
    fn op(&mut self, op: Op, inst: &Inst, targets: &[Label], next: Label) -> Option<()> {
        let mut conditions = Vec::new();
        let mut operands = Vec::new();
        for &operand in &inst.operands {
            match operand {
                Operand::Condition(condition) => conditions.push(condition),
                Operand::Implicit(Reg::Machine(_), _) => {}
                _ => operands.push(operand),
            }
        }
        match (inst.opcode, &operands[..]) {
            (Opcode::Jmp | Opcode::J, []) => self.jump(&conditions, targets, next),
            (Opcode::Switch, []) => self.switch(targets)?,
            (Opcode::Grow, []) => self.grow()?,
            (Opcode::Ret, []) => self.push(Line::Instruction(Instruction::with(Code::Retnq), None)),
            (Opcode::Ud2, &[Operand::Message(message)]) => {
                self.fail(self.ir.location(op), message)?
            }
            (Opcode::Check, &[Operand::Message(message)]) => {
                let label = self.new_label();
                let location = self.ir.location(op);
                self.checks.push(FailingPath {
                    label,
                    location,
                    message,
                });
                self.branch(&conditions, label);
            }
            (Opcode::Call, &[Operand::Symbol(name)]) => self.call(Symbol::Module(name))?,
            (Opcode::Call, &[Operand::Library(name)]) => self.call(Symbol::Library(name))?,
            (Opcode::Call, [_]) => self.add("call", &operands)?,
            (Opcode::Address, &[Operand::Reg(Reg::Machine(to), _), Operand::Symbol(name)]) => {
                self.address(to, name)?
            }
            (Opcode::Zero, &[Operand::Reg(Reg::Machine(register), size)]) => {
                self.zero(register, size)?
            }
            (opcode, _) if opcode.is_indexed_access() => self.indexed_access(opcode, operands)?,
            (opcode, _) if matches!(opcode.shape(), Shape::Pseudo | Shape::Terminator) => {
                return None;
            }
            (opcode, _) => self.plain(opcode, &conditions, operands)?,
        }
        Some(())
    }

    fn plain(
        &mut self,
        opcode: Opcode,
        conditions: &[Condition],
        operands: Vec<Operand>,
    ) -> Option<()> {
        let mut form = Form::new(opcode, operands, self.cpu)?;
        form.mnemonic
            .extend(conditions.iter().map(|condition| condition.keyword()));
        form.broadcast_constant(self.cpu);
        self.add(&form.mnemonic, &form.operands)
    }

    /// A gather or scatter, on a copy of its mask, which is its last operand.
    fn indexed_access(&mut self, opcode: Opcode, mut operands: Vec<Operand>) -> Option<()> {
        let (mask, size, copy, mnemonic) = match operands.last_mut()? {
            Operand::Mask(mask, _) => (mask, Size::Kmask, GATHER_MASK, "kmovq"),
            Operand::Reg(mask, size) if !self.cpu.has(Feature::Avx512) => {
                (mask, *size, VEX_GATHER_MASK, "vmovaps")
            }
            _ => return None,
        };
        let original = std::mem::replace(mask, Reg::Machine(copy));
        let copy = Operand::machine(copy, size);
        self.add(mnemonic, &[copy, Operand::Reg(original, size)])?;
        self.plain(opcode, &[], operands)
    }

    fn zero(&mut self, register: Register, size: Size) -> Option<()> {
        // Writing the low part clears the rest.
        if size <= Size::Qword {
            return self.add("xor", &[Operand::machine(register, Size::Dword); 2]);
        }
        let operands = vec![Operand::machine(register, Size::Xmmword); 3];
        self.plain(Opcode::Xorps, &[], operands)
    }

    fn jump(&mut self, conditions: &[Condition], targets: &[Label], next: Label) {
        let taken = targets[0];
        let otherwise = targets[targets.len() - 1];
        // Of two jumps, the one that closes a loop should be the first.
        let is_reversed = taken == next || otherwise < next && taken > next;
        let last_target = match conditions.split_last() {
            Some((last, others)) if is_reversed => {
                self.branch(others, taken);
                self.branch(&[last.negated()], otherwise);
                taken
            }
            _ => {
                self.branch(conditions, taken);
                otherwise
            }
        };
        if last_target != next {
            self.jump_to(last_target);
        }
    }

    fn switch(&mut self, targets: &[Label]) -> Option<()> {
        let table = self.new_label();
        let base = Register::R10;
        let index = Register::R11;
        let entry = Address {
            base: Base::Reg(Reg::Machine(base)),
            index: Some((Reg::Machine(index), 4)),
            offset: 0,
        };
        self.add_relative(Code::Lea_r64_m, base, Reference::Label(table))?;
        self.add(
            "movsxd",
            &[whole(index), Operand::Memory(entry, Size::Dword)],
        )?;
        self.add("add", &[whole(index), whole(base)])?;
        let mut jump = encode(self.cpu, "jmp", &[whole(index)])?;
        if self.protection.branches {
            // This prefix is `notrack`: the table is read-only, so its targets need no `endbr64`.
            jump.set_segment_prefix(Named::DS);
        }
        self.push(Line::Instruction(jump, None));
        self.push(Line::Label(table));
        for &target in targets {
            self.push(Line::TableEntry { table, target });
        }
        Some(())
    }

    fn grow(&mut self) -> Option<()> {
        let step = self.new_label();
        let test = self.new_label();
        let stack = whole(Register::RSP);
        let rest = whole(Register::R11);
        let page = Operand::Immediate(PAGE_BYTES.into());
        let top = word_at(Register::RSP, 0);
        self.jump_to(test);
        self.push(Line::Label(step));
        self.add("sub", &[stack, page])?;
        self.add("test", &[top, rest])?;
        self.add("sub", &[rest, page])?;
        self.push(Line::Label(test));
        self.add("cmp", &[rest, page])?;
        self.branch(&[Condition::Ae], step);
        self.add("sub", &[stack, rest])?;
        self.add("test", &[top, rest])
    }

    fn call(&mut self, symbol: Symbol) -> Option<()> {
        let call = Instruction::with_branch(Code::Call_rel32_64, 0).ok()?;
        self.push(Line::Instruction(
            call,
            Some(Reference::Symbol(symbol, RelocationKind::Call, 0)),
        ));
        Some(())
    }

    /// A public symbol may be replaced by another of its name when the program is loaded.
    fn address(&mut self, register: Register, name: Name) -> Option<()> {
        let (ir, op) = self.module.symbols().resolve(name)?;
        let is_declared =
            ir.attr(op, "external").is_some() || ir.signature(op).is_some() && ir.body().is_none();
        let (code, kind) = if ir.is_public(op) || is_declared {
            (Code::Mov_r64_rm64, RelocationKind::Indirect)
        } else {
            (Code::Lea_r64_m, RelocationKind::Direct)
        };
        let reference = Reference::Symbol(Symbol::Module(name), kind, 0);
        self.add_relative(code, register, reference)
    }

    fn fail(&mut self, location: Location, message: Name) -> Option<()> {
        self.push(Line::Origin(location, Some(message)));
        if self.failures == Failures::Printed {
            let place = location
                .position()
                .map_or(String::new(), |position| format!("{position}: "));
            let text = format!("{place}error: {message}\n");
            let reference = Reference::Symbol(
                Symbol::Constant(Attr::string(&text)),
                RelocationKind::Direct,
                0,
            );
            self.add_relative(Code::Lea_r64_m, Register::RSI, reference)?;
            let arguments = [
                (Register::RDX, text.len() as i64),
                (Register::RDI, STANDARD_ERROR),
                (Register::RAX, WRITE_SYSTEM_CALL),
            ];
            for (register, number) in arguments {
                let register = Operand::machine(register, Size::Dword);
                self.add("mov", &[register, Operand::Immediate(number)])?;
            }
            self.add("syscall", &[])?;
        }
        self.add("ud2", &[])
    }
}
