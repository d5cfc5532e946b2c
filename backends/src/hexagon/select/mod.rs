//! Instruction selection for Hexagon. Each file has the rules for one family of ops.
//!
//! An `i1` is a predicate, perhaps of the opposite sense. Any other integer lies in the low bits of
//! a register or a pair, and the bits above it are undefined unless its rule has recorded an
//! extension. So that rules can use those facts, ops are selected first to last.

mod call;
mod compare;
mod control;
mod float;
mod integer;
mod loops;
mod memory;
mod values;

use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_dialects::hexagon::{Class, Inst, Opcode, Operand, Register, Role, Unit, Variant};
use terrace_dialects::llvm::abi::Extension;
use terrace_ir::prelude::*;
use terrace_passes::transforms::remove_unreachable_blocks;

use self::compare::Test;
use self::loops::HardwareLoops;
use super::POINTER_BITS;
use super::abi::ABI;
use super::legalize::ScalarOnly;
use crate::deref_to_selection;
use crate::machine::{
    self, Abi, Defs, Legality, Order, Rules, Select, Selection, VReg, scalar_bits,
};

/// Replaces the ops that `hexagon-runtime` and `psi-eliminate` leave by Hexagon instructions on SSA values.
///
/// An innermost loop that calls nothing, and whose trip count is known on entry, becomes a hardware loop.
#[pass("hexagon-select", on = function)]
pub(super) struct SelectInstructions {}

impl Pass for SelectInstructions {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        remove_unreachable_blocks(ir)?;
        let hardware_loops = HardwareLoops::prepare(ir);
        context.count("hardware loops", hardware_loops.ends.len());
        machine::select(ir, |selection| Selector {
            flow: selection.ir.analysis(),
            dominance: selection.ir.analysis(),
            selection,
            hardware_loops,
            is_negated: SideTable::default(),
            extensions: SideTable::default(),
            computed: FxHashMap::default(),
            before_loop: None,
            hoisted: SideTable::default(),
            guard: None,
        })
    }
}

/// The guard of the op that is being selected.
#[derive(Clone, Copy)]
struct Guard {
    test: Test,
    /// The result if the test fails.
    otherwise: Option<VReg>,
}

struct Selector {
    selection: Selection,
    flow: Arc<ControlFlow>,
    dominance: Arc<Dominance>,
    hardware_loops: HardwareLoops,
    /// The `i1` values whose predicate holds when they are false.
    is_negated: SideTable<Value, bool>,
    /// How the register of a narrow integer is filled, if that is known.
    extensions: SideTable<Value, Option<Extension>>,
    /// What each block of the output has computed so far.
    computed: FxHashMap<(Block, Opcode, Vec<Operand>), VReg>,
    /// The block of the output before the innermost loop around this one, where constants are made.
    before_loop: Option<Block>,
    /// The constants that each such block makes.
    hoisted: SideTable<Block, FxHashSet<i64>>,
    guard: Option<Guard>,
}

deref_to_selection!(Selector, selection);

static RULES: LazyLock<Rules<Selector>> = LazyLock::new(|| {
    Rules::new(&[
        call::RULES,
        compare::RULES,
        control::RULES,
        float::RULES,
        integer::RULES,
        memory::RULES,
        values::RULES,
    ])
});

fn class_for(bits: u32) -> Class {
    match bits {
        1 => Class::Pred,
        2..=32 => Class::Word,
        _ => Class::Pair,
    }
}

fn is_removable(kind: OpKind) -> bool {
    Opcode::of(kind).is_some_and(|opcode| {
        let is_half = matches!(opcode, Opcode::Low | Opcode::High);
        is_half || opcode.unit() == Unit::Load || opcode.unit().only_computes()
    })
}

impl Select for Selector {
    type Inst = Inst;

    const NAME: &str = "Hexagon";
    const ORDER: Order = Order::DefinitionsFirst { is_removable };
    const ABI: &Abi<Register> = &ABI;

    fn rules() -> &'static Rules<Self> {
        &RULES
    }

    fn legality(&self) -> &impl Legality {
        &ScalarOnly
    }

    fn register_type(ty: Type) -> Option<Type> {
        Some(class_for(scalar_bits(ty, POINTER_BITS)?).ty())
    }

    fn reg(&mut self, value: Value) -> VReg {
        if let Some(bits) = self.constant(value) {
            return self.number(bits, class_for(self.bits(value)));
        }
        let register = self.assigned(value);
        if self.is_negated[value] {
            self.apply(Opcode::NotP, [register])
        } else {
            register
        }
    }

    /// A constant that is passed on is copied in any case, so it costs nothing to make it here.
    fn block_argument(&mut self, value: Value) -> VReg {
        match self.constant(value) {
            Some(bits) => self.number_here(bits, class_for(self.bits(value))),
            None => self.reg(value),
        }
    }

    /// A rule may give a wider register than its result needs, and an `i1` as the low bit of one.
    fn coerce(&mut self, result: Value, mut register: VReg) -> VReg {
        if self.class_of(register) == Class::Pair && !self.is_pair(result) {
            register = self.apply(Opcode::Low, [register]);
        }
        if self.class_of(register) == Class::Word && self.bits(result) == 1 {
            register = self.apply_with(Opcode::TestBit, register, 0);
        }
        register
    }

    fn start_block(&mut self, block: Block) {
        let header = self.loops().innermost(block);
        let before = header.and_then(|header| self.dominance.parent(header));
        self.before_loop = before.map(|before| self.output_block(before));
    }
}

impl Selector {
    fn emit(&mut self, opcode: Opcode, operands: impl IntoIterator<Item = Operand>) -> Defs {
        self.push(Inst::new(opcode, operands))
    }

    /// The result of an instruction that only computes, which a block does once. `sources` end with
    /// what a result that is updated starts as.
    fn compute<const N: usize>(&mut self, opcode: Opcode, sources: [Operand; N]) -> VReg {
        let key = (self.builder().block(), opcode, sources.to_vec());
        if let Some(&known) = self.computed.get(&key) {
            return known;
        }
        let result = self.emit(opcode, std::iter::once(Operand::Def(None)).chain(sources))[0];
        self.computed.insert(key, result);
        result
    }

    /// `opcode` of some registers.
    fn apply<const N: usize>(&mut self, opcode: Opcode, registers: [VReg; N]) -> VReg {
        self.compute(opcode, registers.map(Operand::from))
    }

    /// `opcode` of a register and an immediate.
    fn apply_with(&mut self, opcode: Opcode, register: VReg, number: i32) -> VReg {
        self.compute(opcode, [register.into(), Operand::Imm(number)])
    }

    /// Adds the instruction that does the work of the op, in its guarded form if the op has a
    /// guard.
    fn push_guarded(&mut self, mut inst: Inst) -> Defs {
        if let Some(guard) = self.guard
            && let Some(guarded) = inst.opcode.variant(Variant::Guarded)
        {
            self.guard = None;
            inst.opcode = guarded;
            inst.is_negated = guard.test.is_negated;
            inst.operands.insert(0, guard.test.predicate.into());
            inst.operands.extend(guard.otherwise.map(Operand::from));
        }
        self.push(inst)
    }

    /// `value` as the first immediate of `opcode`, if it is a constant that [fits](Self::fits).
    fn immediate(&self, value: Value, opcode: Opcode) -> Option<i32> {
        let number = self.constant(value)? as i32;
        (!self.is_pair(value) && self.fits(opcode, number)).then_some(number)
    }

    /// In a loop, a number that takes an extender is better in a register.
    fn fits(&self, mut opcode: Opcode, number: i32) -> bool {
        if self.guard.is_some() {
            opcode = opcode.variant(Variant::Guarded).unwrap_or(opcode);
        }
        for role in opcode.roles() {
            if let Role::Number(room) = role {
                return room.fits(number.into())
                    || room.is_extendable && self.before_loop.is_none();
            }
        }
        false
    }
}
