//! Instruction selection.
//!
//! Ops are visited first to last, and each gives instructions in a copy of its block. A rule may look through an
//! operand to the op that defines it; what nothing reads in the end is swept away.
//!
//! An `i1` is a predicate, perhaps of the opposite sense. Any other integer lies in the low bits of a register or a
//! pair, and the bits above it are undefined.

mod call;
mod compare;
mod control;
mod float;
mod integer;
mod loops;
mod memory;
mod sweep;
mod values;

use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_dialects::hexagon::{Inst, Opcode, Operand, Role};
use terrace_ir::prelude::*;
use terrace_passes::analysis::NaturalLoops;
use terrace_passes::transforms::remove_unreachable_blocks;

use self::compare::Test;
use self::loops::HardwareLoops;
use super::abi::{bits_of, class_for};
use super::frame::LOCALS_ATTR;

/// Replaces the ops that `hexagon-runtime` and `psi-eliminate` leave by Hexagon instructions on SSA values.
///
/// An innermost loop that calls nothing, and whose trip count is known on entry, becomes a hardware loop.
#[pass("hexagon-select", on = function)]
pub(super) struct Select {}

impl Pass for Select {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        super::check_index_width(ir)?;
        remove_unreachable_blocks(ir)?;
        check_types(ir)?;
        let hardware_loops = HardwareLoops::prepare(ir);
        context.count("hardware loops", hardware_loops.ends.len());
        let order = ir
            .analysis::<ControlFlow>()
            .reverse_post_order(ir.body_region())
            .to_vec();
        let (loops, dominance) = (ir.analysis::<NaturalLoops>(), ir.analysis::<Dominance>());
        let mut selector = Selector::new(ir, &order, hardware_loops);
        for &block in &order {
            let before_loop = loops
                .innermost(block)
                .and_then(|header| dominance.parent(header));
            selector.select_block(block, before_loop)?;
        }
        let local_bytes = selector.local_bytes;
        ir.set_attr(
            ir.root(),
            LOCALS_ATTR,
            (local_bytes > 0).then(|| i64::from(local_bytes).to_attr()),
        );
        ir.erase_blocks(&order)?;
        sweep::remove_unread(ir)
    }
}

fn check_types(ir: &Ir) -> Result {
    let root = ir.root();
    let signature = ir
        .signature(root)
        .ok_or_else(|| ir.error(root, "cannot be compiled for Hexagon"))?;
    let check = |op: Op, ty: Type| {
        ensure!(
            ir,
            op,
            bits_of(ty.scalar()).is_some(),
            "cannot be compiled for Hexagon, which has no '{ty}'"
        );
        ensure!(
            ir,
            op,
            ty == ty.scalar() || ty.as_vector().is_some(),
            "cannot be compiled: '{ty}' is not lowered"
        );
        Ok(())
    };
    signature
        .inputs
        .iter()
        .chain(&signature.results)
        .try_for_each(|&ty| check(root, ty))?;
    for &arg in ir
        .blocks(ir.body_region())
        .skip(1)
        .flat_map(|block| ir.args(block))
    {
        ensure!(
            ir,
            root,
            bits_of(ir.ty(arg)).is_some(),
            "cannot pass '{}' to a block on Hexagon",
            ir.ty(arg)
        );
    }
    for op in ir.descendants(root).filter(|&op| !ir.is_dead(op)) {
        for &value in ir.operands(op).iter().chain(ir.results(op)) {
            check(op, ir.ty(value))?;
            let is_whole =
                ir.ty(value).as_vector().is_some() && !crate::legalize::is_boundary(ir, op);
            ensure!(
                ir,
                op,
                !is_whole,
                "has no instruction for vectors: run 'hexagon-legalize' first"
            );
        }
    }
    Ok(())
}

/// How one kind of op is selected.
#[derive(Clone, Copy)]
enum Rule {
    /// Gives the register of its one result: for an `i1`, a predicate or the low bit of a word.
    Gives(fn(&mut Selector<'_>, Op) -> Value),
    /// Binds its results by itself, if it has any.
    Does(fn(&mut Selector<'_>, Op) -> Result),
}

#[derive(Default)]
struct Rules(FxHashMap<OpKind, Rule>);

impl Rules {
    fn gives<T: OpType>(&mut self, rule: fn(&mut Selector<'_>, Op) -> Value) {
        self.0.insert(T::kind(), Rule::Gives(rule));
    }

    fn does<T: OpType>(&mut self, rule: fn(&mut Selector<'_>, Op) -> Result) {
        self.0.insert(T::kind(), Rule::Does(rule));
    }
}

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let mut rules = Rules::default();
    let modules: [fn(&mut Rules); _] = [
        call::rules,
        compare::rules,
        control::rules,
        float::rules,
        integer::rules,
        memory::rules,
        values::rules,
    ];
    modules.into_iter().for_each(|add| add(&mut rules));
    rules
});

/// The guard of the op that is being selected.
#[derive(Clone, Copy)]
struct Guarding {
    test: Test,
    otherwise: Option<Value>,
}

struct Selector<'a> {
    ir: Builder<'a>,
    /// The edges of the input.
    flow: Arc<ControlFlow>,
    hardware_loops: HardwareLoops,
    copies: SideTable<Block, Option<Block>>,
    /// The register of each value of the input, and of each lane of a vector that crosses a call.
    registers: SideTable<Value, Option<Value>>,
    lanes: FxHashMap<Value, Vec<Value>>,
    /// The `i1` values whose predicate holds when they are false.
    is_negated: SideTable<Value, bool>,
    /// Whether the register of a narrow integer is sign-extended or zero-extended, if it is either.
    is_sign_extended: SideTable<Value, Option<bool>>,
    /// What each block has computed so far.
    computed: FxHashMap<(Block, Opcode, Vec<Operand>), Value>,
    /// The block before the innermost loop around this one, where constants are made.
    before_loop: Option<Block>,
    /// The constants that each such block makes.
    hoisted: SideTable<Block, FxHashSet<i64>>,
    guarding: Option<Guarding>,
    local_bytes: u32,
    /// Where the caller wants results that do not fit in registers.
    result_buffer: Option<Value>,
}

impl<'a> Selector<'a> {
    fn new(ir: &'a mut Ir, order: &[Block], hardware_loops: HardwareLoops) -> Self {
        let (flow, mut copies, mut registers) =
            (ir.analysis(), SideTable::default(), SideTable::default());
        for &block in order {
            let copy = ir.append_block(ir.body_region(), &[]);
            copies[block] = Some(copy);
            for arg in ir.args(block).to_vec() {
                // The entry keeps the function's own types. Its arguments are read by 'hexagon.entry'.
                let bits = bits_of(ir.ty(arg)).filter(|_| block != order[0]);
                let (ty, location) = (
                    bits.map_or(ir.ty(arg), |bits| class_for(bits).ty()),
                    ir.value_location(arg),
                );
                registers[arg] = Some(ir.add_arg(copy, ty, location));
            }
        }
        let location = ir.location(ir.root());
        Self {
            ir: Builder::new(ir, InsertPoint::End(order[0]), location),
            flow,
            hardware_loops,
            copies,
            registers,
            lanes: FxHashMap::default(),
            is_negated: SideTable::default(),
            is_sign_extended: SideTable::default(),
            computed: FxHashMap::default(),
            before_loop: None,
            hoisted: SideTable::default(),
            guarding: None,
            local_bytes: 0,
            result_buffer: None,
        }
    }

    fn copy_of(&self, block: Block) -> Block {
        self.copies[block].expect("every block is copied")
    }

    fn select_block(&mut self, block: Block, before_loop: Option<Block>) -> Result {
        self.ir.set_point(InsertPoint::End(self.copy_of(block)));
        self.before_loop = before_loop.map(|block| self.copy_of(block));
        if self.ir.body() == Some(block) {
            self.enter(block);
        }
        self.ir
            .ops(block)
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|op| self.select(op))
    }

    fn select(&mut self, op: Op) -> Result {
        // No op reads the trip count before the jump into a hardware loop.
        let start = self
            .ir
            .next_op(op)
            .and_then(|next| self.hardware_loops.starts.get(&next));
        let is_dead =
            self.ir.is_dead(op) && start.is_none_or(|&(_, count)| self.ir.results(op) != [count]);
        if is_dead || matches!(*self.ir.results(op), [only] if self.constant_bits(only).is_some()) {
            return Ok(());
        }
        self.ir.set_current_location(self.ir.location(op));
        match RULES.0.get(&self.ir.kind(op)) {
            Some(Rule::Gives(rule)) => {
                let register = rule(self, op);
                self.bind(self.result(op), register);
                Ok(())
            }
            Some(Rule::Does(rule)) => rule(self, op),
            None => Err(self.ir.error(op, "cannot be compiled for Hexagon")),
        }
    }

    fn operands<const N: usize>(&self, op: Op) -> [Value; N] {
        self.ir
            .own_operands(op)
            .try_into()
            .expect("the rule knows its op")
    }

    fn result(&self, op: Op) -> Value {
        self.ir.results(op)[0]
    }

    fn emit(&mut self, opcode: Opcode, operands: impl IntoIterator<Item = Operand>) -> Op {
        Inst::new(opcode, operands).build(&mut self.ir, Vec::new())
    }

    /// The result of an instruction that only computes. `sources` end with what a result that is updated starts as.
    fn compute<const N: usize>(&mut self, opcode: Opcode, sources: [Operand; N]) -> Value {
        let key = (self.ir.block(), opcode, sources.to_vec());
        if let Some(&known) = self.computed.get(&key) {
            return known;
        }
        let op = self.emit(opcode, std::iter::once(Operand::Def(None)).chain(sources));
        *self.computed.entry(key).or_insert(self.ir.results(op)[0])
    }

    /// `opcode` of some registers.
    fn apply<const N: usize>(&mut self, opcode: Opcode, registers: [Value; N]) -> Value {
        self.compute(opcode, registers.map(Operand::from))
    }

    /// `opcode` of a register and an immediate.
    fn apply_with(&mut self, opcode: Opcode, register: Value, number: i32) -> Value {
        self.compute(opcode, [register.into(), Operand::Imm(number)])
    }

    /// Adds the instruction that does the work of the op, in its guarded form if the op has a guard.
    fn emit_guarded(&mut self, opcode: Opcode, operands: impl IntoIterator<Item = Operand>) -> Op {
        let guarded = opcode.variant("If");
        let Some((Guarding { test, otherwise }, guarded)) =
            self.guarding.take_if(|_| guarded.is_some()).zip(guarded)
        else {
            return self.emit(opcode, operands);
        };
        let operands = std::iter::once(test.predicate.into())
            .chain(operands)
            .chain(otherwise.map(Operand::from));
        Inst {
            is_negated: test.is_negated,
            ..Inst::new(guarded, operands)
        }
        .build(&mut self.ir, Vec::new())
    }

    /// `value` as the first immediate of `opcode`. In a loop, one that takes an extender is better in a register.
    fn immediate(&self, value: Value, opcode: Opcode) -> Option<i32> {
        let number = self
            .constant_bits(value)
            .filter(|_| self.bits(value) <= 32)? as i32;
        self.has_room(opcode, number).then_some(number)
    }

    fn has_room(&self, opcode: Opcode, number: i32) -> bool {
        let opcode = self
            .guarding
            .and_then(|_| opcode.variant("If"))
            .unwrap_or(opcode);
        let room = opcode.roles().find_map(|role| {
            if let Role::Number(room) = role {
                Some(room)
            } else {
                None
            }
        });
        room.is_some_and(|room| {
            room.fits(number.into()) || room.is_extendable && self.before_loop.is_none()
        })
    }
}
