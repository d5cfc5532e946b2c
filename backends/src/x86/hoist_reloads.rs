//! Keeping spilled values in the registers that an inner loop leaves free.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_dialects::x86::{Address, Area, Base, Inst, Opcode, Operand, Register, Shape, Size};
use terrace_ir::prelude::*;
use terrace_passes::analysis::NaturalLoops;

use super::abi::destroyed_by;
use super::{frame, instruction};

/// Reloads a spilled value before an inner loop in place of within it, if the loop has a register to spare.
#[pass("x86-hoist-reloads", on = function)]
pub(super) struct HoistReloads {}

type Code = SideTable<Block, Vec<(Op, Inst)>>;

impl Pass for HoistReloads {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let (mut code, mut reserved, mut has_reloads) =
            (Code::default(), bit(Register::RSP), false);
        for block in ir.blocks(ir.body_region()) {
            for op in ir.ops(block) {
                let inst = instruction(ir, op)?;
                reserved |= if frame::needs_frame_pointer(&inst) {
                    bit(Register::RBP)
                } else {
                    0
                };
                has_reloads |= reloaded(&inst).is_some();
                code[block].push((op, inst));
            }
        }
        if !has_reloads {
            return Ok(());
        }
        let (flow, loops) = (ir.analysis::<ControlFlow>(), ir.analysis::<NaturalLoops>());
        let live = live_registers(ir, &flow, &code);
        for blocks in inner_loops(ir, &flow) {
            let loops_back = |from: Block| loops.contains(blocks[0], from);
            let entries = flow
                .predecessors(blocks[0])
                .iter()
                .filter(|edge| !loops_back(edge.from));
            if let [entry] = entries.collect::<Vec<_>>()[..]
                && ir.has_trait(entry.branch, Trait::Jump)
            {
                let body: Vec<&(Op, Inst)> =
                    blocks.iter().flat_map(|&block| &code[block]).collect();
                context.count(
                    "reloads hoisted",
                    hoist(ir, &body, entry.branch, reserved | live[blocks[0]])?,
                );
            }
        }
        Ok(())
    }
}

/// The blocks of each loop that holds no other, the header first.
fn inner_loops(ir: &Ir, flow: &ControlFlow) -> Vec<Vec<Block>> {
    let (loops, mut members) = (
        ir.analysis::<NaturalLoops>(),
        SideTable::<Block, Vec<Block>>::default(),
    );
    for &block in flow.reverse_post_order(ir.body_region()) {
        loops
            .innermost(block)
            .into_iter()
            .for_each(|header| members[header].push(block));
    }
    let inner = loops
        .headers()
        .iter()
        .filter(|&&header| loops.is_innermost(header));
    inner
        .map(|&header| std::mem::take(&mut members[header]))
        .filter(|it| !it.is_empty())
        .collect()
}

fn hoist(ir: &mut Ir, body: &[&(Op, Inst)], entry: Op, mut taken: u32) -> Result<usize> {
    let mut written = FxHashSet::default();
    for (_, inst) in body {
        taken |= named(inst) | set_of(destroyed_by(inst.opcode));
        written.extend(
            inst.operands
                .first()
                .and_then(spill_slot)
                .into_iter()
                .flat_map(words),
        );
    }
    let (mut homes, mut hoisted) = (FxHashMap::default(), 0);
    for (op, inst) in body {
        let Some((start, size)) = reloaded(inst) else {
            continue;
        };
        let is_unchanged = words((start, size)).all(|word| !written.contains(&word));
        let mut registers =
            (0..Register::PER_CLASS).map(|number| Register::new(size.class(), number));
        let free = registers.find(|&register| taken & bit(register) == 0);
        let Some(home) = homes
            .get(&(start, size.bytes()))
            .copied()
            .or(free)
            .filter(|_| is_unchanged)
        else {
            continue;
        };
        let held = Operand::machine(home, size);
        if homes.insert((start, size.bytes()), home).is_none() {
            taken |= bit(home);
            Inst::new(inst.opcode, [held, inst.operands[1]])
                .build(&mut Builder::before(ir, entry), Vec::new());
        }
        let copy = if inst.opcode == Opcode::Mov {
            Opcode::Mov
        } else {
            Opcode::Movaps
        };
        Inst::new(copy, [inst.operands[0], held]).build(&mut Builder::before(ir, *op), Vec::new());
        ir.erase_op(*op)?;
        hoisted += 1;
    }
    Ok(hoisted)
}

fn spill_slot(operand: &Operand) -> Option<(i32, Size)> {
    let Operand::Memory(
        Address {
            base: Base::Frame(Area::Spills),
            offset,
            ..
        },
        size,
    ) = *operand
    else {
        return None;
    };
    Some((offset, size))
}

/// The positions of the 8-byte words that a slot lies in.
fn words((start, size): (i32, Size)) -> impl Iterator<Item = i32> {
    start.div_euclid(8)..=start.saturating_add(size.bytes() as i32 - 1).div_euclid(8)
}

fn reloaded(inst: &Inst) -> Option<(i32, Size)> {
    spill_slot(
        inst.operands
            .get(1)
            .filter(|_| matches!(inst.opcode, Opcode::Mov | Opcode::Movups))?,
    )
}

fn bit(register: Register) -> u32 {
    1 << (register.class() as u8 * Register::PER_CLASS + register.number())
}

fn set_of(registers: impl IntoIterator<Item = Register>) -> u32 {
    registers.into_iter().map(bit).fold(0, |set, bit| set | bit)
}

fn named(inst: &Inst) -> u32 {
    set_of(inst.regs().iter().filter_map(|(reg, _)| reg.register()))
}

/// The registers that may be read before they are written, from the start of each block. In doubt, one is.
fn live_registers(ir: &Ir, flow: &ControlFlow, code: &Code) -> SideTable<Block, u32> {
    let before = |live: u32, (_, inst): &(Op, Inst)| {
        use Opcode::*;
        let writes_first = matches!(inst.opcode.shape(), Shape::Tied | Shape::VectorTied)
            || matches!(
                inst.opcode,
                Mov | Movzx | Movsx | Movsxd | Lea | Zero | Address | Imuli | Movaps | Movups
            );
        let count =
            usize::from(writes_first && matches!(inst.operands.first(), Some(Operand::Reg(..))));
        let registers = inst
            .regs()
            .into_iter()
            .filter_map(|(reg, _)| reg.register());
        live & !set_of(registers.clone().take(count)) | set_of(registers.skip(count))
    };
    let (mut live_in, mut live_out) = (
        SideTable::<Block, u32>::default(),
        SideTable::<Block, u32>::default(),
    );
    let mut pending = flow.reverse_post_order(ir.body_region()).to_vec();
    while let Some(block) = pending.pop() {
        live_in[block] = code[block].iter().rev().fold(live_out[block], before);
        // A block comes again only when its set grows, which bounds the visits by the number of registers.
        for edge in flow.predecessors(block) {
            let grown = live_out[edge.from] | live_in[block];
            pending.extend(
                (std::mem::replace(&mut live_out[edge.from], grown) != grown).then_some(edge.from),
            );
        }
    }
    live_in
}
