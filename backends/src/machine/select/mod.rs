//! Instruction selection: replaces legal ops by a target's instructions, still on SSA values.
//!
//! ```text
//! %q = cfg.ptr_add %p, %c16
//! %x = cfg.load %q : i64          =>    %2 = x86.add _:q, %0:q, qword [%1 + 16]
//! %y = arith.addi %s, %x : i64
//! ```
//!
//! The engine reads one function and builds another. For each op it runs the first [rule](Rules)
//! that matches. A rule asks for the operands that it needs in registers, and may look through the
//! others to fold them into its instructions. An op whose result nobody asks for leaves no code.
//! Calls, returns and the function's entry need no rules, as they follow from the [`Abi`].
//!
//! A target has a struct that holds the [`Selection`] and any state of its own, and implements
//! [`Select`] and [`LowerCalls`] for that.

mod call;
mod check;
mod rules;
mod state;
mod sweep;

use std::ops::DerefMut;

use smallvec::SmallVec;
use terrace_dialects::arith::IntPredicate;
use terrace_dialects::cfg::{self, WEIGHTS_ATTR, branch_weights};
use terrace_dialects::llvm::abi::Extension;
use terrace_dialects::machine::{Instruction, Operand};
use terrace_dialects::{arith, func, llvm};
use terrace_ir::builtin::UnrealizedConversionCast as Cast;
use terrace_ir::prelude::*;
use terrace_passes::transforms::remove_unreachable_blocks;

pub use self::call::{
    AbiInst, AbiInstKind, CallTarget, FixedDef, FixedUse, LowerCalls, MemorySlot,
};
pub use self::rules::{Outcome, Row, Rule, Rules, Table};
pub use self::state::Selection;
use super::frame::locals_attr;
use super::{Abi, Legality};

/// The weight of an edge that nothing is known of, beside one that leads to `cfg.unreachable`.
const USUAL_WEIGHT: i32 = 1000;

/// A virtual register: a value of the function that is being built. A plain [`Value`] in a rule is
/// one of the function that is being read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VReg(Value);

impl VReg {
    /// The value, for an operand of an instruction.
    pub fn value(self) -> Value {
        self.0
    }
}

impl<R> From<VReg> for Operand<R> {
    fn from(register: VReg) -> Self {
        Self::Use(register.0, None)
    }
}

/// The registers that an instruction defines.
pub type Defs = SmallVec<[VReg; 2]>;

/// How narrow operands have to be extended before they are compared by `predicate`.
pub fn extension_for(predicate: IntPredicate) -> Extension {
    if predicate.is_signed() {
        Extension::Sign
    } else {
        Extension::Zero
    }
}

/// The machine registers of a selector's target.
type RegisterOf<S> = <<S as Select>::Inst as Instruction>::Register;

/// The order in which ops are selected, which decides what a rule can know.
#[derive(Clone, Copy)]
pub enum Order {
    /// Last to first. A rule knows whether it is the [last to read](Selection::dies) an operand,
    /// which matters where instructions overwrite their sources.
    UsersFirst,
    /// First to last. A rule can use what the rules for its operands have recorded. Instructions
    /// that turn out unread are removed at the end.
    DefinitionsFirst {
        /// Whether instructions of a kind matter only for their results.
        is_removable: fn(OpKind) -> bool,
    },
}

/// A target's instruction selector. The provided methods are what rules build with.
pub trait Select: DerefMut<Target = Selection> + Sized + 'static {
    /// The target's instructions.
    type Inst: Instruction;

    /// What messages call the target.
    const NAME: &str;
    /// The order in which ops are selected.
    const ORDER: Order;
    /// The calling convention.
    const ABI: &Abi<RegisterOf<Self>>;

    /// The rules, which are put together once.
    fn rules() -> &'static Rules<Self>;

    /// What the function has been legalised for.
    fn legality(&self) -> &impl Legality;

    /// The type of the registers that hold a `ty`, if the target has such values.
    fn register_type(ty: Type) -> Option<Type>;

    /// The register that holds `value`. A [constant](Selection::constant) has no code of its own,
    /// and is made here for each use. Other values are in [`assigned`](Self::assigned) registers.
    fn reg(&mut self, value: Value) -> VReg;

    /// The register in which `value` is passed to a block.
    fn block_argument(&mut self, value: Value) -> VReg {
        self.reg(value)
    }

    /// Moves a result into the class of its [`register_type`](Self::register_type), for a target
    /// whose rules may give it in another.
    fn coerce(&mut self, _result: Value, register: VReg) -> VReg {
        register
    }

    /// Refuses an op that has a rule, but not for its types. Each op is seen after its operands'
    /// definitions, before any is selected. By default vectors may only cross calls.
    fn check_op(&mut self, op: Op) -> Result {
        check::refuse_vectors::<Self>(&self.ir, op)
    }

    /// Is told of each block before its ops are selected.
    fn start_block(&mut self, _block: Block) {}

    /// The register that the op which defines `value` computes it in. Asking for it is what makes
    /// that op needed.
    fn assigned(&mut self, value: Value) -> VReg {
        self.demand(value, Self::register_type)
    }

    /// Says that `register` holds `result`.
    fn bind(&mut self, result: Value, register: VReg) {
        let register = self.coerce(result, register);
        self.assign(result, register);
    }

    /// Adds an instruction, and returns the registers that it defines.
    fn push(&mut self, inst: Self::Inst) -> Defs {
        let op = inst.build(&mut self.builder(), Vec::new());
        self.output.results(op).iter().copied().map(VReg).collect()
    }

    /// A successor of the present op, with its arguments in registers.
    fn successor(&mut self, index: usize) -> Successor {
        let Successor { block, mut args } = self.ir.successor(self.op(), index);
        for arg in &mut args {
            *arg = self.block_argument(*arg).0;
        }
        let block = self.output_block(block);
        Successor { block, args }
    }

    /// All [successors](Self::successor) of the present op.
    fn successors(&mut self) -> Vec<Successor> {
        let count = self.ir.successors(self.op()).len();
        (0..count).map(|index| self.successor(index)).collect()
    }

    /// Adds a jump to the present op's one successor.
    fn jump(&mut self) {
        let successors = self.successors();
        self.push_branch(Self::Inst::jump(), successors);
    }

    /// Adds a branch to the present op's successors, in any order. Branch weights follow them.
    fn push_branch(&mut self, inst: Self::Inst, successors: Vec<Successor>) {
        let weights = match &successors[..] {
            [first, _] => two_way_weights(self, first.block),
            _ => None,
        };
        let branch = inst.build(&mut self.builder(), successors);
        if let Some(weights) = weights {
            self.output
                .set_attr(branch, WEIGHTS_ATTR, weights.to_attr());
        }
    }
}

/// The weights of the present op's two successors, with the one that became `first` first.
fn two_way_weights(selection: &Selection, first: Block) -> Option<Box<[i32]>> {
    let ir = &selection.ir;
    let targets = ir.successors(selection.op());
    let stops = |&block: &Block| {
        ir.last_op(block)
            .is_some_and(|it| ir.is::<cfg::Unreachable>(it))
    };
    let mut weights = match branch_weights(ir, selection.op()) {
        Some(given) => given,
        None if targets.iter().any(stops) => {
            let weight = |block| if stops(block) { 0 } else { USUAL_WEIGHT };
            targets.iter().map(weight).collect()
        }
        None => return None,
    };
    if selection.output_block(targets[0]) != first {
        weights.reverse();
    }
    Some(weights)
}

/// Selects the instructions of a function. `new` wraps the engine's state in the target's selector.
pub fn select<S: LowerCalls>(ir: &mut Ir, new: impl FnOnce(Selection) -> S) -> Result {
    remove_unreachable_blocks(ir)?;
    check::check_signature::<S>(ir)?;
    let mut selector = new(Selection::take(ir, S::ABI.stack_alignment));
    let outcome = select_function(&mut selector);
    std::mem::swap(ir, &mut selector.ir);
    outcome?;

    let local_bytes = selector.local_bytes();
    ir.replace(selector.take_output()?);
    if local_bytes > 0 {
        let bytes = i64::from(local_bytes).to_attr();
        ir.set_attr(ir.root(), &locals_attr::<S::Inst>(), bytes);
    }
    match S::ORDER {
        Order::UsersFirst => Ok(()),
        Order::DefinitionsFirst { is_removable } => sweep::remove_unread(ir, is_removable),
    }
}

fn select_function<S: LowerCalls>(selector: &mut S) -> Result {
    let flow = selector.ir.analysis::<ControlFlow>();
    let blocks = flow.reverse_post_order(selector.ir.body_region());
    check::check_body(selector, blocks)?;
    selector.prepare_output(blocks, S::register_type);
    call::lower_entry(selector);
    match S::ORDER {
        Order::UsersFirst => {
            for &block in blocks.iter().rev() {
                select_backwards(selector, block)?;
            }
        }
        Order::DefinitionsFirst { .. } => {
            for &block in blocks {
                select_forwards(selector, block)?;
            }
        }
    }
    Ok(())
}

fn select_forwards<S: LowerCalls>(selector: &mut S, block: Block) -> Result {
    selector.start_block(block);
    selector.point = InsertPoint::End(selector.output_block(block));
    let mut next = selector.ir.first_op(block);
    while let Some(op) = next {
        if !selector.ir.is_dead(op) {
            selector.select_op(op)?;
        }
        next = selector.ir.next_op(op);
    }
    Ok(())
}

fn select_backwards<S: LowerCalls>(selector: &mut S, block: Block) -> Result {
    selector.start_block(block);
    let output = selector.output_block(block);
    // The entry block starts with the instructions that receive the arguments.
    let last_of_entry = selector.output.last_op(output);
    let mut previous = selector.ir.last_op(block);
    while let Some(op) = previous {
        if selector.is_needed(op) {
            let following = match last_of_entry {
                Some(last) => selector.output.next_op(last),
                None => selector.output.first_op(output),
            };
            selector.point = following.map_or(InsertPoint::End(output), InsertPoint::Before);
            selector.select_op(op)?;
        }
        previous = selector.ir.prev_op(op);
    }
    Ok(())
}

/// The ops that the engine selects by itself, unless a rule of the target's matches.
enum Standard {
    Call,
    Return,
    /// A constant, which each user makes anew, or a cast around the pieces of a vector, which calls
    /// look through.
    NoCode,
}

impl Standard {
    fn of(selection: &Selection, op: Op) -> Option<Self> {
        let kind = selection.ir.kind(op);
        let calls = ops![func::Call, func::CallIndirect, cfg::Call, cfg::CallIndirect];
        let is_constant = |&result| selection.constant(result).is_some();
        if calls.contains(&kind) {
            Some(Self::Call)
        } else if kind == func::Return::kind() {
            Some(Self::Return)
        } else if ops![arith::Constant, cfg::Undef, llvm::Undef, Cast].contains(&kind)
            || selection.ir.results(op).first().is_some_and(is_constant)
        {
            Some(Self::NoCode)
        } else {
            None
        }
    }
}

/// Runs the first rule that matches the present op.
fn apply_rules<S: LowerCalls>(selector: &mut S) -> Result {
    let op = selector.op();
    for rule in S::rules().for_op(&selector.ir, op) {
        if let Some(outcome) = rule(selector, op) {
            return outcome;
        }
    }
    match Standard::of(selector, op) {
        Some(Standard::Call) => call::lower_call(selector),
        Some(Standard::Return) => call::lower_return(selector),
        Some(Standard::NoCode) => {}
        None => return Err(check::unsupported::<S>(&selector.ir, op)),
    }
    Ok(())
}
