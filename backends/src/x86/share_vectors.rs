//! Shares vector registers that selection made once for each user: it merges equal instructions,
//! and keeps constants in the registers that an inner loop leaves free.
//!
//! ```text
//!                                       c = movups [order]
//! ^loop: y = pshufb x, [order]    =>    ^loop: y = pshufb x, c
//! ```

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_dialects::machine::{DETAIL, FORM, Instruction};
use terrace_dialects::x86::{Address, Base, Class, Inst, Opcode, Operand, Reg, Shape, Size};
use terrace_ir::prelude::*;
use terrace_passes::analysis::NaturalLoops;

use super::Cpu;

/// The registers that are left to the allocator for its copies.
const SPARE_REGISTERS: usize = 1;

/// Merges equal vector instructions, and loads vector constants before an inner loop that has registers to spare.
#[pass("x86-share-vectors", on = function)]
pub(super) struct ShareVectors {}

impl Pass for ShareVectors {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let registers = Cpu::of(ir)?.vector_registers() as usize;
        let flow = ir.analysis::<ControlFlow>();
        let loops = ir.analysis::<NaturalLoops>();
        let mut bodies = SideTable::<Block, Vec<Block>>::default();
        for &block in flow.reverse_post_order(ir.body_region()) {
            context.count("instructions merged", merge_equal(ir, block)?);
            if let Some(header) = loops.innermost(block) {
                bodies[header].push(block);
            }
        }
        for &header in loops.headers().iter().filter(|&&it| loops.is_innermost(it)) {
            let edges = flow.predecessors(header).iter();
            let entries: Vec<_> = edges
                .filter(|it| !loops.contains(header, it.from))
                .collect();
            if let [entry] = entries[..] {
                let hoisted = hoist_constants(ir, &bodies[header], entry.branch, registers)?;
                context.count("constants hoisted", hoisted);
            }
        }
        Ok(())
    }
}

fn is_vector(ir: &Ir, value: Value) -> bool {
    ir.ty(value) == Class::Xmm.ty()
}

/// Whether the instruction computes a vector from others, and from nothing that can change.
fn is_function_of_vectors(ir: &Ir, op: Op) -> bool {
    let is_stable = |operand: &Operand| match operand {
        Operand::Reg(reg, _) => reg.register().is_none(),
        Operand::Memory(address, _) => matches!(address.base, Base::Constant(_)),
        other => matches!(other, Operand::Immediate(_)),
    };
    let is_plain =
        |inst: Inst| inst.opcode.shape() != Shape::Pseudo && inst.operands.iter().all(is_stable);
    matches!(*ir.results(op), [result] if is_vector(ir, result))
        && ir.operands(op).iter().any(|&it| is_vector(ir, it))
        && Inst::of(ir, op).is_some_and(is_plain)
}

/// Says how many instructions it removed.
fn merge_equal(ir: &mut Ir, block: Block) -> Result<usize> {
    let mut known = FxHashMap::default();
    let mut merged = 0;
    for op in ir.ops(block).collect::<Vec<_>>() {
        // No vector register survives a call.
        if ir.kind(op) == Opcode::Call.kind() {
            known = FxHashMap::default();
        }
        if !is_function_of_vectors(ir, op) {
            continue;
        }
        let attrs = [FORM, DETAIL].map(|name| ir.attr(op, name));
        let result = ir.results(op)[0];
        let key = (ir.kind(op), attrs, ir.operands(op).to_vec());
        let first = *known.entry(key).or_insert(result);
        if first != result {
            ir.replace_op(op, &[first])?;
            merged += 1;
        }
    }
    Ok(merged)
}

/// An instruction that reads a whole vector of constants.
struct Reader {
    op: Op,
    only_loads: bool,
    /// Which operand that is.
    position: usize,
}

impl Reader {
    /// The reader that `op` is, with the constant.
    fn of(ir: &Ir, op: Op) -> Option<((Attr, Size), Self)> {
        let inst = Inst::of(ir, op)?;
        let constant = |(position, operand): (usize, &Operand)| match *operand {
            Operand::Memory(address, size)
                if let Base::Constant(words) = address.base
                    && address.offset == 0
                    && size >= Size::Xmmword =>
            {
                Some(((words, size), position))
            }
            _ => None,
        };
        let (constant, position) = inst.operands.iter().enumerate().find_map(constant)?;
        let only_loads = inst.opcode == Opcode::Movups;
        Some((
            constant,
            Self {
                op,
                only_loads,
                position,
            },
        ))
    }

    /// Makes it read `register` instead.
    fn redirect(self, ir: &mut Ir, register: Value, size: Size) -> Result {
        if self.only_loads {
            return ir.replace_op(self.op, &[register]);
        }
        let mut inst = Inst::read(ir, self.op)?;
        inst.operands[self.position] = Operand::Reg(Reg::Use(register, None), size);
        let new = inst.build(&mut Builder::before(ir, self.op), Vec::new());
        let results = ir.results(new).to_vec();
        ir.replace_op(self.op, &results)
    }
}

/// Loads constants of a loop's `body` before the branch `entry`, and says how many.
fn hoist_constants(ir: &mut Ir, body: &[Block], entry: Op, registers: usize) -> Result<usize> {
    let ops: Vec<Op> = body.iter().flat_map(|&block| ir.ops(block)).collect();
    if ops.iter().any(|&op| ir.kind(op) == Opcode::Call.kind()) {
        return Ok(0);
    }
    let mut readers = FxHashMap::<_, Vec<Reader>>::default();
    let mut constants = Vec::new();
    for (constant, reader) in ops.iter().filter_map(|&op| Reader::of(ir, op)) {
        let others = readers.entry(constant).or_default();
        if others.is_empty() {
            constants.push(constant);
        }
        others.push(reader);
    }
    if constants.is_empty() {
        return Ok(0);
    }
    // A load of its own costs more than one that is folded.
    let saving = |reader: &Reader| if reader.only_loads { 2 } else { 1 };
    constants.sort_by_key(|it| Reverse(readers[it].iter().map(saving).sum::<usize>()));
    constants.truncate(registers.saturating_sub(pressure(ir, body) + SPARE_REGISTERS));

    // A compare stays beside its branch.
    let is_compare = |&op: &Op| matches!(Opcode::of(ir.kind(op)), Some(Opcode::Cmp | Opcode::Test));
    let place = ir.prev_op(entry).filter(is_compare).unwrap_or(entry);
    for &(words, size) in &constants {
        let memory = Operand::Memory(Address::new(Base::Constant(words), 0), size);
        let load = Inst::new(Opcode::Movups, [Operand::Reg(Reg::Def(None), size), memory]);
        let load = load.build(&mut Builder::before(ir, place), Vec::new());
        let register = ir.results(load)[0];
        for reader in readers.remove(&(words, size)).unwrap_or_default() {
            reader.redirect(ir, register, size)?;
        }
    }
    Ok(constants.len())
}

/// About the most vectors that a loop needs at once, taking its blocks to run one after another.
fn pressure(ir: &Ir, body: &[Block]) -> usize {
    let blocks: FxHashSet<Block> = body.iter().copied().collect();
    let mut invariants = FxHashSet::default();
    let mut live = FxHashSet::default();
    let mut most = 0;
    for &block in body.iter().rev() {
        let ops: Vec<Op> = ir.ops(block).collect();
        for op in ops.into_iter().rev() {
            for result in ir.results(op) {
                live.remove(result);
            }
            for &operand in ir.operands(op).iter().filter(|&&it| is_vector(ir, it)) {
                let is_local = ir
                    .defining_block(operand)
                    .is_some_and(|it| blocks.contains(&it));
                let set = if is_local { &mut live } else { &mut invariants };
                set.insert(operand);
            }
            most = most.max(live.len());
        }
        for arg in ir.args(block) {
            live.remove(arg);
        }
    }
    most + invariants.len()
}
