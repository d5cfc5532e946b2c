//! Instruction selection.
//!
//! Ops are visited last to first, so each is seen after all its users. A rule asks for the operands that it needs in
//! registers, and folds the others into its instructions; an op without effects that nobody asked for gives no code.

mod address;
mod call;
mod compare;
mod control;
mod float;
mod integer;
mod lanes;
mod masked;
mod memory;
mod operands;
mod output;
mod packed;
mod prepare;
mod survey;

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_dialects::x86::{Inst, Opcode, Operand, Reg, Register, Size};
use terrace_ir::prelude::*;
use terrace_passes::analysis::NaturalLoops;
use terrace_passes::transforms::remove_unreachable_blocks;

use self::output::{Step, Target};
pub(super) use self::packed::is_native;
use self::survey::Survey;
use super::Cpu;
use super::form::Form;

/// Replaces the ops that `x86-legalize` leaves by x86 instructions on SSA values.
#[pass("x86-select", on = function)]
pub(super) struct Select {
    /// The processor.
    cpu: Cpu,
}

impl Pass for Select {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        ensure!(
            ir,
            ir.root(),
            ir.context().index_width() == 64,
            "needs a 64-bit 'index' to be compiled for x86-64"
        );
        remove_unreachable_blocks(ir)?;
        prepare::sink_increments(ir);
        prepare::split_constant_exits(ir);
        let order = ir
            .analysis::<ControlFlow>()
            .reverse_post_order(ir.body_region())
            .to_vec();
        let mut selector = Selector::new(ir, self.cpu, Survey::new(ir, &order, self.cpu)?);
        let entry = selector.enter();
        let mut blocks: Vec<_> = order
            .iter()
            .rev()
            .map(|&block| (block, selector.select_block(block)))
            .collect();
        blocks.reverse();
        blocks[0].1.splice(..0, entry);
        let survey = selector.survey;
        output::replace_body(ir, blocks, &survey)?;
        self.cpu.mark(ir);
        Ok(())
    }
}

/// A register that has no value in the IR yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Virtual {
    /// The one that holds a value of the input.
    Of(Value),
    /// The one that the function's definition of this number writes.
    Temp(usize),
}

type Arg = Operand<Virtual>;
type Defs = SmallVec<[Virtual; 2]>;

/// Reads the low `size` of a register.
fn read(register: Virtual, size: Size) -> Arg {
    Operand::Reg(Reg::Use(register, None), size)
}

/// Reads a register without naming it, which has to be `place`.
fn read_in(register: Virtual, place: Register, size: Size) -> Arg {
    Operand::Implicit(Reg::Use(register, Some(place)), size)
}

/// Writes `place` without naming it.
fn write_in(place: Register, size: Size) -> Arg {
    Operand::Implicit(Reg::Def(Some(place)), size)
}

/// How one kind of op is selected.
#[derive(Clone, Copy)]
enum Rule {
    /// Gives the register of its one result.
    Gives(fn(&mut Selector<'_>, Op) -> Virtual),
    /// Binds its results by itself, if it has any.
    Does(fn(&mut Selector<'_>, Op)),
    /// Has no code, as each user makes the result anew.
    Remade,
}

#[derive(Default)]
struct Rules(FxHashMap<OpKind, Rule>);

impl Rules {
    fn gives<T: OpType>(&mut self, rule: fn(&mut Selector<'_>, Op) -> Virtual) {
        self.0.insert(T::kind(), Rule::Gives(rule));
    }

    fn does<T: OpType>(&mut self, rule: fn(&mut Selector<'_>, Op)) {
        self.0.insert(T::kind(), Rule::Does(rule));
    }

    fn find(ir: &Ir, op: Op) -> Option<Rule> {
        static RULES: LazyLock<[Rules; 2]> = LazyLock::new(|| {
            let (mut general, mut on_vectors) = (Rules::default(), Rules::default());
            let modules: [fn(&mut Rules); _] = [
                call::rules,
                compare::rules,
                control::rules,
                float::rules,
                integer::rules,
                lanes::rules,
                masked::rules,
                memory::rules,
                operands::rules,
            ];
            modules.into_iter().for_each(|add| add(&mut general));
            packed::rules(&mut on_vectors);
            [general, on_vectors]
        });
        let [general, on_vectors] = &*RULES;
        let is_vector = ir
            .results(op)
            .first()
            .is_some_and(|&result| ir.ty(result).as_vector().is_some());
        let found = on_vectors
            .0
            .get(&ir.kind(op))
            .filter(|_| is_vector)
            .or_else(|| general.0.get(&ir.kind(op)));
        found.copied().or_else(|| float::library_rule(ir, op))
    }
}

struct Selector<'a> {
    ir: &'a Ir,
    cpu: Cpu,
    survey: Survey,
    loops: Arc<NaturalLoops>,
    /// The values that some instruction reads from a register.
    is_needed: SideTable<Value, bool>,
    /// The op that is being selected, and its steps so far.
    op: Op,
    steps: Vec<Step>,
    /// The load that the next instruction does, which is to blame if that faults.
    folded_load: Option<Op>,
    temp_count: usize,
    /// Where the caller wants results that do not fit in registers.
    result_buffer: Option<Virtual>,
}

impl<'a> Selector<'a> {
    fn new(ir: &'a Ir, cpu: Cpu, survey: Survey) -> Self {
        let (loops, is_needed, op, steps) =
            (ir.analysis(), SideTable::default(), ir.root(), Vec::new());
        Self {
            ir,
            cpu,
            survey,
            loops,
            is_needed,
            op,
            steps,
            folded_load: None,
            temp_count: 0,
            result_buffer: None,
        }
    }

    fn select_block(&mut self, block: Block) -> Vec<Step> {
        let ir = self.ir;
        let mut reversed = Vec::new();
        for op in std::iter::successors(ir.last_op(block), |&op| ir.prev_op(op)) {
            if survey::has_effect(ir, op)
                || ir.results(op).iter().any(|&result| self.is_needed[result])
            {
                self.op = op;
                match Rules::find(ir, op).expect("the survey has checked the op") {
                    Rule::Gives(rule) => {
                        let register = rule(self, op);
                        self.bind(ir.results(op)[0], register);
                    }
                    Rule::Does(rule) => rule(self, op),
                    Rule::Remade => {}
                }
                reversed.extend(self.steps.drain(..).rev());
            }
        }
        reversed.reverse();
        reversed
    }

    fn form(&self, value: Value) -> Form {
        self.survey.forms[value]
    }

    /// The form of the op's first result.
    fn result_form(&self, op: Op) -> Form {
        self.form(self.ir.results(op)[0])
    }

    fn operands<const N: usize>(&self, op: Op) -> [Value; N] {
        self.ir
            .own_operands(op)
            .try_into()
            .expect("the rule knows its op")
    }

    fn bind(&mut self, value: Value, register: Virtual) {
        self.steps.push(Step::Bind(value, register));
    }

    /// Adds an instruction, and returns the registers that it defines.
    fn emit(&mut self, opcode: Opcode, operands: impl IntoIterator<Item = Arg>) -> Defs {
        self.emit_branch(opcode, operands, Vec::new())
    }

    fn emit_branch(
        &mut self,
        opcode: Opcode,
        operands: impl IntoIterator<Item = Arg>,
        targets: Vec<Target>,
    ) -> Defs {
        let (inst, first_temp) = (Inst::new(opcode, operands), self.temp_count);
        self.temp_count += inst
            .regs()
            .iter()
            .filter(|(reg, _)| matches!(reg, Reg::Def(_)))
            .count();
        let touches_memory = inst
            .operands
            .iter()
            .any(|operand| matches!(operand, Operand::Memory(..)));
        let origin = self
            .folded_load
            .take_if(|_| touches_memory)
            .unwrap_or(self.op);
        self.steps.push(Step::Inst {
            inst,
            first_temp,
            targets,
            origin,
        });
        (first_temp..self.temp_count).map(Virtual::Temp).collect()
    }

    /// Adds an instruction whose first operand is a new register.
    fn def(
        &mut self,
        opcode: Opcode,
        size: Size,
        sources: impl IntoIterator<Item = Arg>,
    ) -> Virtual {
        self.emit(
            opcode,
            std::iter::once(Operand::Reg(Reg::Def(None), size)).chain(sources),
        )[0]
    }

    /// `opcode` of two registers.
    fn combine(&mut self, opcode: Opcode, size: Size, lhs: Virtual, rhs: Virtual) -> Virtual {
        self.def(opcode, size, [read(lhs, size), read(rhs, size)])
    }

    /// `opcode` of a register and an immediate.
    fn with_immediate(
        &mut self,
        opcode: Opcode,
        size: Size,
        register: Virtual,
        immediate: impl Into<i64>,
    ) -> Virtual {
        self.def(
            opcode,
            size,
            [read(register, size), Operand::Immediate(immediate.into())],
        )
    }
}
