//! Register allocation over the IR of any target, with regalloc2.
//!
//! It takes a function of machine instructions in SSA form, and leaves one without values or block arguments.

mod far;

use regalloc2::checker::Checker;
use regalloc2::{
    Allocation, Edit, InstOrEdit, InstRange, MachineEnv, Operand, Output, PRegSet, RegClass,
    RegallocOptions, SpillSlot, VReg,
};
use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;
use terrace_passes::transforms::remove_unreachable_blocks;

use crate::blocks::{cold_blocks, loop_order};

/// What the allocator has to know of a target.
pub(crate) trait Machine {
    /// The registers that it may use.
    fn registers(&self) -> MachineEnv;

    /// The class of the registers that hold a `ty`, if any do.
    fn class(&self, ty: Type) -> Option<RegClass>;

    /// How many spill slots a register takes.
    fn slot_count(&self, class: RegClass) -> usize;

    /// Adds what `op` asks of its own operands and results to `operands`, and returns the registers that it destroys.
    fn constrain(
        &self,
        ir: &Ir,
        op: Op,
        vreg: &dyn Fn(Value) -> VReg,
        operands: &mut Vec<Operand>,
    ) -> Result<PRegSet>;

    /// Builds an unconditional branch.
    fn build_jump(&self, builder: &mut Builder<'_>, target: Successor);

    /// Builds a move. At least one side is a register.
    fn build_move(&self, builder: &mut Builder<'_>, from: Allocation, to: Allocation);

    /// Builds `op` again with a register for each operand that [`constrain`](Self::constrain) gave.
    fn build_allocated(&self, builder: &mut Builder<'_>, op: Op, registers: &[Allocation]);
}

/// Allocates the function's registers. With `check`, a symbolic run then proves that each read finds the right value.
pub(crate) fn allocate(
    ir: &mut Ir,
    machine: &impl Machine,
    check: bool,
    context: &mut PassContext,
) -> Result {
    remove_unreachable_blocks(ir)?;
    split_critical_edges(ir, machine);
    let (problem, registers) = (Problem::new(ir, machine)?, machine.registers());
    if !problem.far_slots.is_empty() {
        let count = problem.far_slots.len();
        context.remark(
            ir.location(ir.root()),
            format_args!("{count} values stay in memory: they cross too many blocks"),
        );
    }
    let failure = |reason: String| {
        ir.error(
            ir.root(),
            format_args!("cannot be given registers: {reason}"),
        )
    };
    let options = RegallocOptions {
        validate_ssa: check,
        ..RegallocOptions::default()
    };
    let solution = regalloc2::run(&problem, &registers, &options)
        .map_err(|error| failure(error.to_string()))?;
    if check {
        let mut checker = Checker::new(&problem, &registers);
        checker.prepare(&solution);
        checker
            .run()
            .map_err(|errors| failure(format!("{errors:?}")))?;
    }
    problem.apply(ir, &solution)
}

/// Gives each edge a place of its own for moves.
fn split_critical_edges(ir: &mut Ir, machine: &impl Machine) {
    let flow = ir.analysis::<ControlFlow>();
    for &block in flow.reverse_post_order(ir.body_region()) {
        let Some(branch) = ir
            .terminator(block)
            .filter(|&branch| ir.successors(branch).len() > 1)
        else {
            continue;
        };
        let mut state = ir.state(branch);
        for target in state
            .successors
            .iter_mut()
            .filter(|target| flow.predecessors(target.block).len() > 1)
        {
            let between = ir.append_block(ir.body_region(), &[]);
            let target = std::mem::replace(target, between.into());
            machine.build_jump(
                &mut Builder::new(ir, InsertPoint::End(between), state.location),
                target,
            );
        }
        Builder::before(ir, branch).insert(state);
        ir.erase_op(branch).expect("a branch has no results");
    }
}

struct BlockInfo {
    block: Block,
    insts: InstRange,
    is_cold: bool,
    returns: bool,
    params: Vec<VReg>,
    predecessors: Vec<regalloc2::Block>,
    successors: Vec<regalloc2::Block>,
    successor_args: Vec<Vec<VReg>>,
}

#[derive(Clone, Copy)]
enum Inst {
    Op(Op),
    /// Stores a [far] value to this one of their slots.
    Store(usize),
    /// Loads one from there.
    Load(usize),
}

struct InstInfo {
    inst: Inst,
    block: usize,
    operands: std::ops::Range<usize>,
    clobbers: PRegSet,
}

/// The function as regalloc2 sees it. That reads loop depths off the order of the blocks.
struct Problem<'m, M> {
    machine: &'m M,
    blocks: Vec<BlockInfo>,
    insts: Vec<InstInfo>,
    operands: Vec<Operand>,
    vreg_count: usize,
    /// The slot of each [far] value, counted from the end of the allocator's own.
    far_slots: FxHashMap<Value, usize>,
}

impl<'m, M: Machine> Problem<'m, M> {
    fn new(ir: &Ir, machine: &'m M) -> Result<Self> {
        let (order, flow, cold) = (
            loop_order(ir),
            ir.analysis::<ControlFlow>(),
            cold_blocks(ir),
        );
        let (blocks, insts, operands) = Default::default();
        let far_slots = far::far_slots(ir, &order);
        let mut problem = Self {
            machine,
            blocks,
            insts,
            operands,
            vreg_count: 0,
            far_slots,
        };
        let mut positions = SideTable::<Block, usize>::default();
        order
            .iter()
            .enumerate()
            .for_each(|(position, &block)| positions[block] = position);
        let numbered = |block: Block| regalloc2::Block::new(positions[block]);
        let mut vregs = SideTable::<Value, Option<VReg>>::default();
        for &block in &order {
            // The function's own arguments arrive through an instruction.
            let params = if block == order[0] {
                &[]
            } else {
                ir.args(block)
            };
            params
                .iter()
                .try_for_each(|&param| problem.define(ir, param, &mut vregs))?;
            let first = regalloc2::Inst::new(problem.insts.len());
            problem.store_far(params, &vregs);
            // The registers that this block has loaded far values into.
            let mut loaded = FxHashMap::default();
            for op in ir.ops(block) {
                ir.results(op)
                    .iter()
                    .try_for_each(|&result| problem.define(ir, result, &mut vregs))?;
                let is_known = ir.operands(op).iter().all(|&value| vregs[value].is_some());
                ensure!(
                    ir,
                    op,
                    is_known,
                    "is not ready for register allocation: select instructions first"
                );
                problem.load_far(ir, op, &mut loaded)?;
                let start = problem.operands.len();
                let vreg = |value: Value| {
                    loaded
                        .get(&value)
                        .copied()
                        .or(vregs[value])
                        .expect("checked above")
                };
                let clobbers = machine.constrain(ir, op, &vreg, &mut problem.operands)?;
                let operands = start..problem.operands.len();
                problem.insts.push(InstInfo {
                    inst: Inst::Op(op),
                    block: positions[block],
                    operands,
                    clobbers,
                });
                problem.store_far(ir.results(op), &vregs);
            }
            let branch = ir
                .last_op(block)
                .expect("a function's blocks have terminators");
            let all = |values: &[Value]| {
                values
                    .iter()
                    .filter_map(|value| loaded.get(value).copied().or(vregs[*value]))
                    .collect()
            };
            let targets = ir.successors(branch);
            problem.blocks.push(BlockInfo {
                block,
                insts: InstRange::new(first, regalloc2::Inst::new(problem.insts.len())),
                is_cold: cold[block],
                returns: targets.is_empty(),
                params: all(params),
                predecessors: flow
                    .predecessors(block)
                    .iter()
                    .map(|edge| numbered(edge.from))
                    .collect(),
                successors: targets.iter().copied().map(numbered).collect(),
                successor_args: (0..targets.len())
                    .map(|index| all(ir.successor_args(branch, index)))
                    .collect(),
            });
        }
        Ok(problem)
    }

    fn define(
        &mut self,
        ir: &Ir,
        value: Value,
        vregs: &mut SideTable<Value, Option<VReg>>,
    ) -> Result {
        vregs[value] = Some(self.new_vreg(ir, value)?);
        Ok(())
    }

    fn new_vreg(&mut self, ir: &Ir, value: Value) -> Result<VReg> {
        let error = |message: String| Diagnostic::error(ir.value_location(value), message);
        let class = self.machine.class(ir.ty(value));
        let class = class.ok_or_else(|| {
            error(format!(
                "no register holds '{}': select instructions first",
                ir.ty(value)
            ))
        })?;
        if self.vreg_count >= VReg::MAX {
            return Err(error(format!(
                "a function can have at most {} values in machine code",
                VReg::MAX
            )));
        }
        self.vreg_count += 1;
        Ok(VReg::new(self.vreg_count - 1, class))
    }

    /// Adds a store for each of `defined` that is far.
    fn store_far(&mut self, defined: &[Value], vregs: &SideTable<Value, Option<VReg>>) {
        for &value in defined {
            if let Some((&slot, vreg)) = self.far_slots.get(&value).zip(vregs[value]) {
                self.add_transfer(Inst::Store(slot), Operand::reg_use(vreg));
            }
        }
    }

    /// Adds a load for each operand of `op` that is far, and from another block.
    fn load_far(&mut self, ir: &Ir, op: Op, loaded: &mut FxHashMap<Value, VReg>) -> Result {
        for &value in ir.operands(op) {
            if let Some(&slot) = self.far_slots.get(&value)
                && ir.defining_block(value) != ir.parent_block(op)
                && !loaded.contains_key(&value)
            {
                let vreg = self.new_vreg(ir, value)?;
                loaded.insert(value, vreg);
                self.add_transfer(Inst::Load(slot), Operand::reg_def(vreg));
            }
        }
        Ok(())
    }

    fn add_transfer(&mut self, inst: Inst, operand: Operand) {
        let (block, operands) = (
            self.blocks.len(),
            self.operands.len()..self.operands.len() + 1,
        );
        self.operands.push(operand);
        self.insts.push(InstInfo {
            inst,
            block,
            operands,
            clobbers: PRegSet::empty(),
        });
    }

    fn apply(&self, ir: &mut Ir, solution: &Output) -> Result {
        let width = self
            .machine
            .slot_count(RegClass::Int)
            .max(self.machine.slot_count(RegClass::Float));
        let far = |slot| {
            Allocation::stack(SpillSlot::new(
                solution.num_spillslots.next_multiple_of(width) + slot * width,
            ))
        };
        for (position, info) in self.blocks.iter().enumerate() {
            let location = ir
                .first_op(info.block)
                .map_or(Location::Unknown, |op| ir.location(op));
            let mut builder = Builder::new(ir, InsertPoint::End(info.block), location);
            for step in solution.block_insts_and_edits(self, regalloc2::Block::new(position)) {
                match step {
                    InstOrEdit::Edit(&Edit::Move { from, to }) => {
                        self.machine.build_move(&mut builder, from, to)
                    }
                    InstOrEdit::Inst(inst) => {
                        match (self.insts[inst.index()].inst, solution.inst_allocs(inst)) {
                            (Inst::Op(op), registers) => {
                                builder.set_current_location(builder.location(op));
                                self.machine.build_allocated(&mut builder, op, registers);
                            }
                            (Inst::Store(slot), registers) => {
                                self.machine
                                    .build_move(&mut builder, registers[0], far(slot))
                            }
                            (Inst::Load(slot), registers) => {
                                self.machine
                                    .build_move(&mut builder, far(slot), registers[0])
                            }
                        }
                    }
                }
            }
            ir.move_block(info.block, ir.body_region(), None);
        }
        let ops = self.insts.iter().filter_map(|info| {
            if let Inst::Op(op) = info.inst {
                Some(op)
            } else {
                None
            }
        });
        ops.rev().try_for_each(|op| ir.erase_op(op))?;
        self.blocks[1..]
            .iter()
            .try_for_each(|info| ir.retain_args(info.block, |_| false))
    }

    /// The block that `inst` ends, if it ends one.
    fn ended_by(&self, inst: regalloc2::Inst) -> Option<&BlockInfo> {
        Some(&self.blocks[self.insts[inst.index()].block]).filter(|info| info.insts.last() == inst)
    }
}

impl<M: Machine> regalloc2::Function for Problem<'_, M> {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn num_vregs(&self) -> usize {
        self.vreg_count
    }

    fn entry_block(&self) -> regalloc2::Block {
        regalloc2::Block::new(0)
    }

    fn block_insns(&self, block: regalloc2::Block) -> InstRange {
        self.blocks[block.index()].insts
    }

    fn block_succs(&self, block: regalloc2::Block) -> &[regalloc2::Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: regalloc2::Block) -> &[regalloc2::Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: regalloc2::Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_block_cold(&self, block: regalloc2::Block) -> bool {
        self.blocks[block.index()].is_cold
    }

    fn is_ret(&self, inst: regalloc2::Inst) -> bool {
        self.ended_by(inst).is_some_and(|info| info.returns)
    }

    fn is_branch(&self, inst: regalloc2::Inst) -> bool {
        self.ended_by(inst).is_some_and(|info| !info.returns)
    }

    fn branch_blockparams(
        &self,
        block: regalloc2::Block,
        _: regalloc2::Inst,
        successor: usize,
    ) -> &[VReg] {
        &self.blocks[block.index()].successor_args[successor]
    }

    fn inst_operands(&self, inst: regalloc2::Inst) -> &[Operand] {
        &self.operands[self.insts[inst.index()].operands.clone()]
    }

    fn inst_clobbers(&self, inst: regalloc2::Inst) -> PRegSet {
        self.insts[inst.index()].clobbers
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        self.machine.slot_count(class)
    }
}
