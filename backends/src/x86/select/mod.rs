//! Instruction selection for x86-64. Each file has the rules for one family of ops.
//!
//! Most instructions overwrite a source, so ops are selected last to first: a rule then knows which
//! operand it may overwrite without a copy.

mod address;
mod call;
mod compare;
mod control;
mod convert;
mod float;
mod integer;
mod lane_ranges;
mod lanes;
mod masked;
mod masks;
mod memory;
mod operands;
mod packed;
mod packed_sequences;
mod prepare;
mod resize;
mod shuffle;
mod types;

use std::sync::LazyLock;

use terrace_dialects::math::LibmFunction;
use terrace_dialects::x86::{Inst, Opcode, Operand, Reg, Register, Size};
use terrace_ir::prelude::*;
use terrace_passes::analysis::LocalRanges;
use terrace_passes::transforms::remove_unreachable_blocks;

pub(super) use self::masked::has_indexed_instruction;
pub(super) use self::packed::{has_instruction, is_native};
use super::abi::SYSTEM_V;
use super::machine_type::MachineType;
use super::{Cpu, Feature};
use crate::deref_to_selection;
use crate::machine::{self, Abi, Defs, Legality, Order, Outcome, Rules, Select, Selection, VReg};

/// Replaces the ops that `x86-legalize` leaves by x86 instructions on SSA values.
#[pass("x86-select", on = function)]
pub(super) struct SelectInstructions {
    /// The processor.
    cpu: Cpu,
}

impl Pass for SelectInstructions {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        remove_unreachable_blocks(ir)?;
        prepare::sink_increments(ir);
        prepare::split_constant_edges(ir);
        machine::select(ir, |selection| Selector {
            types: types::of_block_arguments(&selection.ir),
            selection,
            cpu: self.cpu.at_full_width(),
            folded_load: None,
            ranges: LocalRanges::default(),
        })?;
        self.cpu.mark(ir);
        Ok(())
    }
}

struct Selector {
    selection: Selection,
    cpu: Cpu,
    types: SideTable<Value, MachineType>,
    /// The load that the next instruction does, which is to blame if that faults.
    folded_load: Option<Op>,
    ranges: LocalRanges,
}

deref_to_selection!(Selector, selection);

static RULES: LazyLock<Rules<Selector>> = LazyLock::new(|| {
    // The rules for masks come before those for vectors, and those before the ones for scalars.
    let tables = [
        masks::RULES,
        masked::RULES,
        convert::RULES,
        resize::RULES,
        shuffle::RULES,
        packed_sequences::RULES,
        packed::RULES,
        compare::RULES,
        control::RULES,
        float::RULES,
        integer::RULES,
        lanes::RULES,
        memory::RULES,
    ];
    Rules::new(&tables).with_fallback(
        |ir, op| ir.implements::<dyn LibmFunction>(op),
        |s, op| Some(s.call_libm().bind_results(s, op)),
    )
});

impl Select for Selector {
    type Inst = Inst;

    const NAME: &str = "x86-64";
    const ORDER: Order = Order::UsersFirst;
    const ABI: &Abi<Register> = &SYSTEM_V;

    fn rules() -> &'static Rules<Self> {
        &RULES
    }

    fn legality(&self) -> &impl Legality {
        &self.cpu
    }

    fn register_type(ty: Type) -> Option<Type> {
        Some(MachineType::of(ty)?.size().class().ty())
    }

    fn reg(&mut self, value: Value) -> VReg {
        self.rematerialize(value)
            .unwrap_or_else(|| self.assigned(value))
    }

    fn check_op(&mut self, op: Op) -> Result {
        self.infer_types(op)
    }
}

/// Reads the low `size` of a register.
fn read(register: VReg, size: Size) -> Operand {
    Operand::Reg(Reg::Use(register.value(), None), size)
}

/// Reads a register without naming it, which has to be `place`.
fn read_in(register: VReg, place: Register, size: Size) -> Operand {
    Operand::Implicit(Reg::Use(register.value(), Some(place)), size)
}

/// Writes `place` without naming it.
fn write_in(place: Register, size: Size) -> Operand {
    Operand::Implicit(Reg::Def(Some(place)), size)
}

impl Selector {
    fn has(&self, feature: Feature) -> bool {
        self.cpu.has(feature)
    }

    fn ty(&self, value: Value) -> MachineType {
        self.types[value]
    }

    /// The type of the present op's first result.
    fn result_ty(&self) -> MachineType {
        self.ty(self.result())
    }

    /// Adds an instruction, and returns the registers that it defines.
    fn emit(&mut self, opcode: Opcode, operands: impl IntoIterator<Item = Operand>) -> Defs {
        let inst = Inst::new(opcode, operands);
        let own_location = self.location;
        if let Some(load) = self.folded_load
            && inst.operands.iter().any(|it| it.address().is_some())
        {
            self.location = self.ir.location(load);
            self.folded_load = None;
        }
        let defs = self.push(inst);
        self.location = own_location;
        defs
    }

    /// Adds an instruction that has no result in a register.
    fn effect(&mut self, opcode: Opcode, operands: impl IntoIterator<Item = Operand>) {
        self.emit(opcode, operands);
    }

    /// Adds an instruction whose first operand is a new register.
    fn def(
        &mut self,
        opcode: Opcode,
        size: Size,
        sources: impl IntoIterator<Item = Operand>,
    ) -> VReg {
        let result = Operand::Reg(Reg::Def(None), size);
        self.emit(opcode, std::iter::once(result).chain(sources))[0]
    }

    /// `opcode` of two registers.
    fn combine(&mut self, opcode: Opcode, size: Size, lhs: VReg, rhs: VReg) -> VReg {
        self.def(opcode, size, [read(lhs, size), read(rhs, size)])
    }

    /// `opcode` of a register and an immediate.
    fn with_immediate(
        &mut self,
        opcode: Opcode,
        size: Size,
        register: VReg,
        number: impl Into<i64>,
    ) -> VReg {
        let immediate = Operand::Immediate(number.into());
        self.def(opcode, size, [read(register, size), immediate])
    }
}
