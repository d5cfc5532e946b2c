//! Reload hoisting: keeps spilled values in the registers that an inner loop leaves free.
//!
//! ```text
//!                                      mov r9, [spills + 8]
//! ^loop: mov rax, [spills + 8]    =>   ^loop: mov rax, r9
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_dialects::machine::{Area, Instruction};
use terrace_dialects::x86::{Base, Class, Inst, Opcode, Operand, Register, Shape, Size};
use terrace_ir::prelude::*;
use terrace_passes::analysis::NaturalLoops;

use super::abi::{caller_saved, scratch_registers};
use super::{Cpu, frame};

/// Reloads a spilled value before an inner loop in place of within it, if the loop has a register to spare.
#[pass("x86-hoist-reloads", on = function)]
pub(super) struct HoistReloads {}

type Code = SideTable<Block, Vec<(Op, Inst)>>;
/// A set of registers, with a [bit] for each.
type Registers = u64;

impl Pass for HoistReloads {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let mut code = Code::default();
        let cpu = Cpu::of(ir)?;
        let missing = Class::Xmm.registers().filter(|&it| !cpu.has_register(it));
        let mut reserved = bit(Register::RSP) | set_of(missing);
        let mut has_reloads = false;
        for block in ir.blocks(ir.body_region()) {
            for op in ir.ops(block) {
                let inst = Inst::read(ir, op)?;
                if frame::needs_frame_pointer(&inst) {
                    reserved |= bit(Register::RBP);
                }
                has_reloads |= Slot::reloaded_by(&inst).is_some();
                code[block].push((op, inst));
            }
        }
        if !has_reloads {
            return Ok(());
        }

        let flow = ir.analysis::<ControlFlow>();
        let loops = ir.analysis::<NaturalLoops>();
        let live = live_registers(ir, &flow, &code);
        let mut bodies = SideTable::<Block, Vec<&(Op, Inst)>>::default();
        for &block in flow.reverse_post_order(ir.body_region()) {
            if let Some(header) = loops.innermost(block) {
                bodies[header].extend(&code[block]);
            }
        }
        for &header in loops.headers().iter().filter(|&&it| loops.is_innermost(it)) {
            let edges = flow.predecessors(header).iter();
            let entries: Vec<_> = edges
                .filter(|it| !loops.contains(header, it.from))
                .collect();
            if let [entry] = entries[..]
                && ir.has_trait(entry.branch, Trait::Jump)
            {
                let body = &bodies[header];
                let mut taken = reserved | live[header];
                for (_, inst) in body {
                    taken |= touched_by(inst, cpu);
                }
                let hoisted = hoist(ir, body, entry.branch, taken)?;
                context.count("reloads hoisted", hoisted);
            }
        }
        Ok(())
    }
}

/// Moves the reloads of a loop's `body` before the jump `entry`, and says how many it moved.
fn hoist(ir: &mut Ir, body: &[&(Op, Inst)], entry: Op, mut taken: Registers) -> Result<usize> {
    let mut written_words = FxHashSet::default();
    for (_, inst) in body {
        if let Some(slot) = inst.operands.first().and_then(Slot::of) {
            written_words.extend(slot.words());
        }
    }
    let mut homes = FxHashMap::default();
    let mut hoisted = 0;
    for (op, inst) in body {
        let Some(slot) = Slot::reloaded_by(inst) else {
            continue;
        };
        if slot.words().any(|word| written_words.contains(&word)) {
            continue;
        }
        let home = match homes.get(&slot) {
            Some(&home) => home,
            None => {
                let mut all = slot.size.class().registers();
                let Some(free) = all.find(|&register| taken & bit(register) == 0) else {
                    continue;
                };
                taken |= bit(free);
                let home = Operand::machine(free, slot.size);
                homes.insert(slot, home);
                let reload = Inst::new(inst.opcode, [home, inst.operands[1]]);
                reload.build(&mut Builder::before(ir, entry), Vec::new());
                home
            }
        };
        let opcode = match inst.opcode {
            Opcode::Mov => Opcode::Mov,
            _ => Opcode::Movaps,
        };
        let copy = Inst::new(opcode, [inst.operands[0], home]);
        copy.build(&mut Builder::before(ir, *op), Vec::new());
        ir.erase_op(*op)?;
        hoisted += 1;
    }
    Ok(hoisted)
}

/// A place among the spills.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Slot {
    offset: i32,
    size: Size,
}

impl Slot {
    fn of(operand: &Operand) -> Option<Self> {
        match *operand {
            Operand::Memory(address, size) if address.base == Base::Frame(Area::Spills) => {
                Some(Self {
                    offset: address.offset,
                    size,
                })
            }
            _ => None,
        }
    }

    fn reloaded_by(inst: &Inst) -> Option<Self> {
        match inst.opcode {
            Opcode::Mov | Opcode::Movups => Self::of(inst.operands.get(1)?),
            _ => None,
        }
    }

    /// The positions of the 8-byte words that it lies in.
    fn words(self) -> impl Iterator<Item = i32> {
        let last = self.offset.saturating_add(self.size.bytes() as i32 - 1);
        self.offset.div_euclid(8)..=last.div_euclid(8)
    }
}

fn bit(register: Register) -> Registers {
    1 << register.index()
}

fn set_of(registers: impl Iterator<Item = Register>) -> Registers {
    registers.fold(0, |set, register| set | bit(register))
}

fn named_by(inst: &Inst) -> impl Iterator<Item = Register> {
    inst.regs().into_iter().filter_map(|reg| reg.0.register())
}

/// The registers that `inst` names or destroys.
fn touched_by(inst: &Inst, cpu: Cpu) -> Registers {
    let scratch = scratch_registers(inst.opcode, cpu).iter().copied();
    let mut touched = set_of(named_by(inst).chain(scratch));
    if inst.is_call() {
        touched |= set_of(caller_saved(Class::Gpr).chain(caller_saved(Class::Xmm)));
    }
    touched
}

/// The registers that are live before `inst`, given those after it. In doubt, a register is read.
fn live_before(inst: &Inst, mut live: Registers) -> Registers {
    use Opcode::*;
    let writes_first = matches!(inst.opcode.shape(), Shape::Tied | Shape::VectorTied)
        || matches!(inst.opcode, Mov | Movzx | Movsx | Movsxd | Movaps | Movups)
        || matches!(inst.opcode, Lea | Zero | Address | Imuli);
    let mut registers = named_by(inst);
    if writes_first && let Some(Operand::Reg(..)) = inst.operands.first() {
        live &= !registers.next().map_or(0, bit);
    }
    live | set_of(registers)
}

/// The registers that may be read before they are written, from the start of each block.
fn live_registers(ir: &Ir, flow: &ControlFlow, code: &Code) -> SideTable<Block, Registers> {
    let mut live_in = SideTable::<Block, Registers>::default();
    let mut live_out = SideTable::<Block, Registers>::default();
    let mut pending = flow.reverse_post_order(ir.body_region()).to_vec();
    while let Some(block) = pending.pop() {
        let mut live = live_out[block];
        for (_, inst) in code[block].iter().rev() {
            live = live_before(inst, live);
        }
        live_in[block] = live;
        // A block comes again only when its set grows, so no more often than there are registers.
        for edge in flow.predecessors(block) {
            if live & !live_out[edge.from] != 0 {
                live_out[edge.from] |= live;
                pending.push(edge.from);
            }
        }
    }
    live_in
}
