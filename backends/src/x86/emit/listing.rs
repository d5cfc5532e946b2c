//! A function as a list of real instructions and labels.

use iced_x86::{Code, Instruction, MemoryOperand, Register as Named};
use terrace_dialects::x86::{
    Address, Base, Condition, Inst, Opcode, Operand, Reg, Register, Shape, Size,
};
use terrace_ir::prelude::*;
use terrace_passes::analysis::NaturalLoops;

use super::encoding::{encode, named, short_branch};
use super::{Failures, Protection};
use crate::blocks::inner_loop_tops;
use crate::object::{Reach, Symbol};
use crate::x86::frame::PAGE_BYTES;
use crate::x86::{Cpu, instruction};

/// The alignment of functions and of inner loops: a block that the processor fetches at once.
const FETCH_BYTES: usize = 32;
/// The alignment of an inner loop whose padding never runs: a cache line, within which branches are predicted faster.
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
    Symbol(Symbol, Reach, i32),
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
    pub fn new(module: &Ir, ir: &Ir, failures: Failures, protection: Protection) -> Result<Self> {
        let blocks: Vec<Block> = ir.blocks(ir.body_region()).collect();
        let mut labels = SideTable::<Block, Label>::default();
        blocks
            .iter()
            .enumerate()
            .for_each(|(label, &block)| labels[block] = label);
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
                lister.push(Line::Align(if is_fallen_into {
                    FETCH_BYTES
                } else {
                    LINE_BYTES
                }));
            }
            lister.push(Line::Label(label));
            let test = loop_test_after(ir, block).filter(|&test| labels[test] != label + 1);
            let own_ops = ir
                .ops(block)
                .filter(|&op| test.is_none() || Some(op) != ir.last_op(block));
            for op in own_ops.chain(test.into_iter().flat_map(|test| ir.ops(test))) {
                let targets: Vec<Label> = ir
                    .successors(op)
                    .iter()
                    .map(|&target| labels[target])
                    .collect();
                lister.push(Line::Origin(ir.location(op), None));
                lister.op(op, &instruction(ir, op)?, &targets, label + 1).ok_or_else(|| {
                    ir.error(op, "cannot be encoded: it lacks registers or a frame, or x86 has no such operands")
                })?;
            }
        }
        for (label, location, message) in std::mem::take(&mut lister.checks) {
            lister.push(Line::Label(label));
            lister
                .fail(location, message)
                .expect("the instructions that report a failure exist");
        }
        Ok(lister.listing)
    }

    /// What the address of the function has to be a multiple of.
    pub fn alignment(&self) -> usize {
        let wanted = self.lines.iter().filter_map(|line| {
            if let Line::Align(bytes) = *line {
                Some(bytes)
            } else {
                None
            }
        });
        wanted.fold(FETCH_BYTES, usize::max)
    }
}

/// The block that `block` jumps to, if that only tests for the end of their loop. A copy of it saves the jump.
fn loop_test_after(ir: &Ir, block: Block) -> Option<Block> {
    let (&[test], loops) = (ir.block_successors(block), ir.analysis::<NaturalLoops>()) else {
        return None;
    };
    let ends_in = |block, opcode: Opcode| {
        ir.last_op(block)
            .is_some_and(|op| ir.kind(op) == opcode.kind())
    };
    let header = loops
        .innermost(block)
        .filter(|&header| loops.innermost(test) == Some(header))?;
    let is_test = ends_in(block, Opcode::Jmp)
        && ends_in(test, Opcode::J)
        && ir.ops(test).nth(MAX_COPIED_TEST).is_none()
        && ir
            .block_successors(test)
            .iter()
            .any(|&next| !loops.contains(header, next));
    is_test.then_some(test)
}

struct Lister<'a> {
    module: &'a Ir,
    ir: &'a Ir,
    cpu: Cpu,
    failures: Failures,
    protection: Protection,
    listing: Listing,
    /// The failing paths of checks, which follow the function's blocks.
    checks: Vec<(Label, Location, Name)>,
}

fn whole(register: Register) -> Operand {
    Operand::machine(register, Size::Qword)
}

impl Lister<'_> {
    fn push(&mut self, line: Line) {
        self.listing.lines.push(line);
    }

    fn new_label(&mut self) -> Label {
        self.listing.label_count += 1;
        self.listing.label_count - 1
    }

    fn add(&mut self, mnemonic: &str, operands: &[Operand]) -> Option<()> {
        let reference = operands.iter().find_map(|operand| match *operand {
            Operand::Memory(
                Address {
                    base: Base::Constant(words),
                    offset,
                    ..
                },
                _,
            ) => Some(Reference::Symbol(
                Symbol::Constant(words),
                Reach::Direct,
                offset,
            )),
            _ => None,
        });
        encode(mnemonic, operands).map(|found| self.push(Line::Instruction(found, reference)))
    }

    /// Adds an instruction that reads `reference`, or takes its address, relative to `rip`.
    fn add_relative(&mut self, code: Code, register: Register, reference: Reference) -> Option<()> {
        let found = Instruction::with2(
            code,
            named(register, Size::Qword),
            MemoryOperand::with_base_displ(Named::RIP, 0),
        );
        found
            .ok()
            .map(|found| self.push(Line::Instruction(found, Some(reference))))
    }

    fn branch(&mut self, condition: Option<Condition>, target: Label) {
        let code = condition.map_or(Code::Jmp_rel8_64, |condition| {
            short_branch(&format!("j{}", condition.keyword()))
        });
        self.push(Line::Branch(code, target));
    }

    /// Lists one op, whose block is followed by that of the label `next`.
    fn op(&mut self, op: Op, inst: &Inst, targets: &[Label], next: Label) -> Option<()> {
        let (mut conditions, mut operands) = (Vec::new(), Vec::new());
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
                self.checks.push((label, self.ir.location(op), message));
                conditions
                    .iter()
                    .for_each(|&condition| self.branch(Some(condition), label));
            }
            (Opcode::Call, &[Operand::Symbol(name)]) => self.call(Symbol::Module(name))?,
            (Opcode::Call, &[Operand::Library(name)]) => self.call(Symbol::Library(name))?,
            (Opcode::Call, [_]) => self.add("call", &operands)?,
            (
                Opcode::Address,
                &[
                    Operand::Reg(Reg::Machine(register), Size::Qword),
                    Operand::Symbol(name),
                ],
            ) => {
                self.address(register, name)?;
            }
            (Opcode::Zero, &[Operand::Reg(Reg::Machine(register), size)]) => {
                self.zero(register, size)?
            }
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
        mut operands: Vec<Operand>,
    ) -> Option<()> {
        if opcode.is_tied(self.cpu.has(crate::x86::Feature::Avx2)) {
            let register = |operand| {
                if let Operand::Reg(reg, _) = operand {
                    reg.register()
                } else {
                    None
                }
            };
            (register(operands.remove(1)) == register(operands[0])).then_some(())?;
        }
        let is_vex = self.cpu.has(crate::x86::Feature::Avx2)
            && matches!(opcode.shape(), Shape::Vector | Shape::VectorTied);
        let mut mnemonic = [if is_vex { "v" } else { "" }, opcode.mnemonic()].concat();
        mnemonic.extend(conditions.iter().map(|condition| condition.keyword()));
        self.add(&mnemonic, &operands)
    }

    fn zero(&mut self, register: Register, size: Size) -> Option<()> {
        // Writing the low part clears the rest.
        match size <= Size::Qword {
            true => self.add("xor", &[Operand::machine(register, Size::Dword); 2]),
            false => self.plain(
                Opcode::Xorps,
                &[],
                vec![Operand::machine(register, Size::Xmmword); 3],
            ),
        }
    }

    fn jump(&mut self, conditions: &[Condition], targets: &[Label], next: Label) {
        let (taken, otherwise) = (targets[0], targets[targets.len() - 1]);
        // Of two jumps, the one that closes a loop should be the first.
        let is_reversed = taken == next || otherwise < next && taken > next;
        let last = match conditions.split_last() {
            Some((last, others)) if is_reversed => {
                others
                    .iter()
                    .for_each(|&condition| self.branch(Some(condition), taken));
                self.branch(Some(last.negated()), otherwise);
                taken
            }
            _ => {
                conditions
                    .iter()
                    .for_each(|&condition| self.branch(Some(condition), taken));
                otherwise
            }
        };
        if last != next {
            self.branch(None, last);
        }
    }

    fn switch(&mut self, targets: &[Label]) -> Option<()> {
        let (table, base, index) = (self.new_label(), Register::R10, Register::R11);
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
        let mut jump = encode("jmp", &[whole(index)])?;
        if self.protection.branches {
            // This prefix is `notrack`: the table is read-only, so its targets need no `endbr64`.
            jump.set_segment_prefix(Named::DS);
        }
        self.push(Line::Instruction(jump, None));
        self.push(Line::Label(table));
        targets
            .iter()
            .for_each(|&target| self.push(Line::TableEntry { table, target }));
        Some(())
    }

    fn grow(&mut self) -> Option<()> {
        let (step, test) = (self.new_label(), self.new_label());
        let (stack, rest, page) = (
            whole(Register::RSP),
            whole(Register::R11),
            Operand::Immediate(PAGE_BYTES.into()),
        );
        let top = Operand::Memory(
            Address::new(Base::Reg(Reg::Machine(Register::RSP)), 0),
            Size::Qword,
        );
        self.branch(None, test);
        self.push(Line::Label(step));
        self.add("sub", &[stack, page])?;
        self.add("test", &[top, rest])?;
        self.add("sub", &[rest, page])?;
        self.push(Line::Label(test));
        self.add("cmp", &[rest, page])?;
        self.branch(Some(Condition::Ae), step);
        self.add("sub", &[stack, rest])?;
        self.add("test", &[top, rest])
    }

    fn call(&mut self, symbol: Symbol) -> Option<()> {
        let call = Instruction::with_branch(Code::Call_rel32_64, 0).ok()?;
        self.push(Line::Instruction(
            call,
            Some(Reference::Symbol(symbol, Reach::Call, 0)),
        ));
        Some(())
    }

    /// A public symbol may be replaced by another of its name when the program is loaded.
    fn address(&mut self, register: Register, name: Name) -> Option<()> {
        let (ir, op) = self.module.symbols().resolve(name)?;
        let is_declared =
            ir.attr(op, "external").is_some() || ir.signature(op).is_some() && ir.body().is_none();
        let (code, reach) = match ir.is_public(op) || is_declared {
            true => (Code::Mov_r64_rm64, Reach::Indirect),
            false => (Code::Lea_r64_m, Reach::Direct),
        };
        self.add_relative(
            code,
            register,
            Reference::Symbol(Symbol::Module(name), reach, 0),
        )
    }

    fn fail(&mut self, location: Location, message: Name) -> Option<()> {
        self.push(Line::Origin(location, Some(message)));
        if self.failures == Failures::Printed {
            let place = location
                .position()
                .map_or(String::new(), |position| format!("{position}: "));
            let text = format!("{place}error: {message}\n");
            let reference =
                Reference::Symbol(Symbol::Constant(Attr::string(&text)), Reach::Direct, 0);
            self.add_relative(Code::Lea_r64_m, Register::RSI, reference)?;
            let numbers = [text.len() as i64, STANDARD_ERROR, WRITE_SYSTEM_CALL];
            for (register, number) in [Register::RDX, Register::RDI, Register::RAX]
                .into_iter()
                .zip(numbers)
            {
                self.add(
                    "mov",
                    &[
                        Operand::machine(register, Size::Dword),
                        Operand::Immediate(number),
                    ],
                )?;
            }
            self.add("syscall", &[])?;
        }
        self.add("ud2", &[])
    }
}
