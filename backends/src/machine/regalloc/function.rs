//! A function as regalloc2 sees it: numbered blocks, instructions and virtual registers.

use std::ops::Range;

use regalloc2::{InstRange, Operand, OperandConstraint, PRegSet, RegClass, VReg};
use rustc_hash::FxHashMap;
use terrace_dialects::machine::{Instruction, Reg};
use terrace_ir::prelude::*;

use super::classes::{Classes, preg};
use super::{RegisterFile, RegisterOf, far};
use crate::machine::blocks::{block_positions, cold_blocks, loop_order};

pub(super) struct BlockInfo {
    pub block: Block,
    insts: InstRange,
    is_cold: bool,
    params: Vec<VReg>,
    predecessors: Vec<regalloc2::Block>,
    successors: Vec<regalloc2::Block>,
    successor_args: Vec<Vec<VReg>>,
}

/// What an instruction of the allocator's stands for.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Op(Op),
    /// The store of a [far] value to this one of their slots.
    FarStore(usize),
    /// The load of one from there.
    FarLoad(usize),
}

pub(super) struct InstInfo {
    pub origin: Origin,
    block: usize,
    operands: Range<usize>,
    clobbers: PRegSet,
}

pub(super) struct Function<'a, F: RegisterFile> {
    pub file: &'a F,
    pub classes: &'a Classes<RegisterOf<F>>,
    /// Each loop is in one piece, since regalloc2 reads loop depths off the order.
    pub blocks: Vec<BlockInfo>,
    pub insts: Vec<InstInfo>,
    /// The slot of each [far] value, counted from the end of the allocator's own.
    pub far_slots: FxHashMap<Value, usize>,
    operands: Vec<Operand>,
    vregs: SideTable<Value, Option<VReg>>,
    vreg_count: usize,
    /// The registers that the block being added has loaded far values into.
    reloaded: FxHashMap<Value, VReg>,
}

impl<'a, F: RegisterFile> Function<'a, F> {
    pub(crate) fn new(ir: &Ir, file: &'a F, classes: &'a Classes<RegisterOf<F>>) -> Result<Self> {
        let order = loop_order(ir);
        let mut function = Self {
            file,
            classes,
            blocks: Vec::new(),
            insts: Vec::new(),
            far_slots: far::far_slots(ir, &order),
            operands: Vec::new(),
            vregs: SideTable::default(),
            vreg_count: 0,
            reloaded: FxHashMap::default(),
        };
        let flow = ir.analysis::<ControlFlow>();
        let is_cold = cold_blocks(ir);
        let positions = block_positions(order.iter().copied());
        let numbered = |block: Block| regalloc2::Block::new(positions[block]);
        for &block in &order {
            // The function's own arguments arrive through an instruction.
            let params = if block == order[0] {
                &[]
            } else {
                ir.args(block)
            };
            let insts = function.add_block_code(ir, block, params)?;
            let branch = ir.last_op(block).expect("a block has a terminator");
            let successors = ir.successors(branch);
            let predecessors = flow.predecessors(block).iter();
            let args = |index| function.vregs_of(ir.successor_args(branch, index));
            let info = BlockInfo {
                block,
                insts,
                is_cold: is_cold[block],
                params: function.vregs_of(params),
                predecessors: predecessors.map(|edge| numbered(edge.from)).collect(),
                successors: successors.iter().copied().map(numbered).collect(),
                successor_args: (0..successors.len()).map(args).collect(),
            };
            function.blocks.push(info);
        }
        Ok(function)
    }

    fn add_block_code(&mut self, ir: &Ir, block: Block, params: &[Value]) -> Result<InstRange> {
        let first = regalloc2::Inst::new(self.insts.len());
        self.reloaded = FxHashMap::default();
        self.define(ir, params)?;
        self.store_far(params);
        for op in ir.ops(block) {
            self.define(ir, ir.results(op))?;
            if ir.operands(op).iter().any(|&it| self.vregs[it].is_none()) {
                let message = "is not ready for register allocation: select instructions first";
                return Err(ir.error(op, message));
            }
            self.load_far(ir, op)?;
            self.add_op(ir, op)?;
            self.store_far(ir.results(op));
        }
        Ok(InstRange::new(
            first,
            regalloc2::Inst::new(self.insts.len()),
        ))
    }

    /// Adds an instruction, with what it asks of its uses and definitions.
    fn add_op(&mut self, ir: &Ir, op: Op) -> Result {
        let mut inst = F::Inst::read(ir, op)?;
        let mut clobbers = if inst.is_call() {
            self.classes.caller_saved
        } else {
            PRegSet::empty()
        };
        for &register in self.file.clobbers(&inst) {
            if let Some(preg) = self.classes.find(register) {
                clobbers.add(preg);
            }
        }
        let limit = self.file.limit(&inst);
        let tied_use = self.file.tied_use(&inst);
        let first_operand = self.operands.len();
        let mut results = ir.results(op).iter();
        inst.visit_registers(|reg| {
            let vreg = self.vreg(match *reg {
                Reg::Use(value, _) => value,
                Reg::Def(_) => *results.next().expect("the op has been verified"),
                Reg::Machine(_) => return,
            });
            let fixed = reg.register().map(|register| preg(register, vreg.class()));
            let operand = match (*reg, fixed, tied_use) {
                (Reg::Use(..), None, _) => Operand::reg_use(vreg),
                (Reg::Use(..), Some(fixed), _) => Operand::reg_fixed_use(vreg, fixed),
                (_, None, None) => Operand::reg_def(vreg),
                (_, None, Some(tied)) => Operand::reg_reuse_def(vreg, tied),
                (_, Some(fixed), _) => {
                    clobbers.remove(fixed);
                    Operand::reg_fixed_def(vreg, fixed)
                }
            };
            self.operands.push(match limit {
                Some(limit)
                    if operand.constraint() == OperandConstraint::Reg
                        && self.classes.ty(vreg.class()) == limit.ty =>
                {
                    let constraint = OperandConstraint::Limit(limit.count);
                    Operand::new(vreg, constraint, operand.kind(), operand.pos())
                }
                _ => operand,
            });
        });
        self.add_inst(Origin::Op(op), first_operand, clobbers);
        Ok(())
    }

    /// Adds an instruction whose operands are those from `first_operand` on.
    fn add_inst(&mut self, origin: Origin, first_operand: usize, clobbers: PRegSet) {
        self.insts.push(InstInfo {
            origin,
            block: self.blocks.len(),
            operands: first_operand..self.operands.len(),
            clobbers,
        });
    }

    fn vreg(&self, value: Value) -> VReg {
        let reloaded = self.reloaded.get(&value).copied();
        reloaded
            .or(self.vregs[value])
            .expect("definitions come before their uses")
    }

    fn vregs_of(&self, values: &[Value]) -> Vec<VReg> {
        values.iter().map(|&value| self.vreg(value)).collect()
    }

    fn define(&mut self, ir: &Ir, values: &[Value]) -> Result {
        for &value in values {
            self.vregs[value] = Some(self.new_vreg(ir, value)?);
        }
        Ok(())
    }

    fn new_vreg(&mut self, ir: &Ir, value: Value) -> Result<VReg> {
        let error = |message| Diagnostic::error(ir.value_location(value), message);
        let ty = ir.ty(value);
        let Some(class) = self.classes.of(ty) else {
            return Err(error(format!(
                "no register holds '{ty}': select instructions first"
            )));
        };
        if self.vreg_count >= VReg::MAX {
            let most = VReg::MAX;
            return Err(error(format!(
                "a function can have at most {most} values in machine code"
            )));
        }
        self.vreg_count += 1;
        Ok(VReg::new(self.vreg_count - 1, class))
    }

    /// Adds a store for each of `defined` that is far.
    fn store_far(&mut self, defined: &[Value]) {
        for value in defined {
            if let Some(&slot) = self.far_slots.get(value) {
                self.add_far_access(Origin::FarStore(slot), Operand::reg_use(self.vreg(*value)));
            }
        }
    }

    /// Adds a load for each operand of `op` that is far, and from another block.
    fn load_far(&mut self, ir: &Ir, op: Op) -> Result {
        for &value in ir.operands(op) {
            if let Some(&slot) = self.far_slots.get(&value)
                && ir.defining_block(value) != ir.parent_block(op)
                && !self.reloaded.contains_key(&value)
            {
                let vreg = self.new_vreg(ir, value)?;
                self.reloaded.insert(value, vreg);
                self.add_far_access(Origin::FarLoad(slot), Operand::reg_def(vreg));
            }
        }
        Ok(())
    }

    fn add_far_access(&mut self, origin: Origin, operand: Operand) {
        self.operands.push(operand);
        self.add_inst(origin, self.operands.len() - 1, PRegSet::empty());
    }

    /// The block that `inst` ends, if it ends one.
    fn ended_by(&self, inst: regalloc2::Inst) -> Option<&BlockInfo> {
        let info = &self.blocks[self.insts[inst.index()].block];
        (info.insts.last() == inst).then_some(info)
    }
}

impl<F: RegisterFile> regalloc2::Function for Function<'_, F> {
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
        self.ended_by(inst)
            .is_some_and(|info| info.successors.is_empty())
    }

    fn is_branch(&self, inst: regalloc2::Inst) -> bool {
        self.ended_by(inst)
            .is_some_and(|info| !info.successors.is_empty())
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
        self.classes.slot_count(class)
    }
}
