//! What the engine knows while it selects one function.

use std::sync::Arc;

use terrace_dialects::arith::IntPredicate;
use terrace_dialects::{arith, cfg, llvm};
use terrace_ir::prelude::*;
use terrace_passes::analysis::NaturalLoops;

use super::VReg;
use crate::machine::scalar_bits;

/// Larger buffers are taken from the stack while the function runs.
const MAX_LOCAL_BYTES: u32 = 1 << 28;

/// The engine's part of a selector.
pub struct Selection {
    /// The function that is read. Rules leave it as it is.
    pub ir: Ir,
    /// The function that is built.
    pub output: Ir,
    /// Where in that the next instruction goes.
    pub point: InsertPoint,
    /// The location that it gets.
    pub location: Location,
    /// The op that is being selected.
    pub(super) op: Op,
    /// Where the caller wants results that do not fit in registers.
    pub(super) result_buffer: Option<VReg>,
    loops: Arc<NaturalLoops>,
    output_blocks: SideTable<Block, Option<Block>>,
    registers: SideTable<Value, Option<VReg>>,
    /// The values that some instruction reads from a register.
    is_read: SideTable<Value, bool>,
    /// A block of the output whose arguments stand for registers that are read before the op that
    /// defines them is selected.
    forward_references: Block,
    /// Two ops have the same number if they are in one block and no side effect lies between them.
    epochs: SideTable<Op, u32>,
    /// Where each buffer of a fixed size is among the locals.
    buffers: SideTable<Value, Option<i32>>,
    local_bytes: u32,
    stack_alignment: u32,
}

/// Lets a struct with a [`Selection`] in the given field be used as that, as [`Select`] asks.
///
/// [`Select`]: crate::machine::Select
#[macro_export]
macro_rules! deref_to_selection {
    ($selector:ty, $field:tt) => {
        impl ::std::ops::Deref for $selector {
            type Target = $crate::machine::Selection;

            fn deref(&self) -> &Self::Target {
                &self.$field
            }
        }

        impl ::std::ops::DerefMut for $selector {
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.$field
            }
        }
    };
}

/// Whether `op` has to stay in its place even if nothing reads its results.
fn has_side_effect(ir: &Ir, op: Op) -> bool {
    let only_gives_results =
        ir.has_trait(op, Trait::Pure) || ir.is::<cfg::Load>(op) || ir.is::<cfg::Alloca>(op);
    !only_gives_results || ir.has_trait(op, Trait::Terminator)
}

/// A function like `ir`, without blocks.
fn empty_copy(ir: &Ir) -> Ir {
    Ir::new(ir.context(), ir.state(ir.root()))
}

impl Selection {
    /// The op that is being selected.
    pub fn op(&self) -> Op {
        self.op
    }

    /// Its first result.
    pub fn result(&self) -> Value {
        self.ir.results(self.op)[0]
    }

    /// The operands of an op that is known to have `N`.
    pub fn operands<const N: usize>(&self, op: impl Into<Op>) -> [Value; N] {
        let operands = self.ir.own_operands(op).try_into();
        operands.expect("the rule knows its op")
    }

    /// The width of a number, or of one lane of a vector.
    pub fn bits(&self, value: Value) -> u32 {
        let bits = scalar_bits(self.ir.ty(value).scalar(), self.ir.context().index_width());
        bits.expect("the types have been checked")
    }

    /// The bits of a constant number, sign-extended. An undefined one is zero.
    pub fn constant(&self, value: Value) -> Option<i64> {
        let ir = &self.ir;
        let width = scalar_bits(ir.ty(value), ir.context().index_width())?;
        let op = ir.defining_op(value)?;
        if ir.is::<cfg::Undef>(op) || ir.is::<llvm::Undef>(op) {
            return Some(0);
        }
        Some(Int::new(arith::splat_of(ir, value)?.bits()?, width).signed())
    }

    /// The same compare with any constant last, where instructions take an immediate.
    pub fn order_compare(
        &self,
        predicate: IntPredicate,
        [lhs, rhs]: [Value; 2],
    ) -> (IntPredicate, [Value; 2]) {
        if self.constant(lhs).is_some() && self.constant(rhs).is_none() {
            return (predicate.swapped(), [rhs, lhs]);
        }
        (predicate, [lhs, rhs])
    }

    /// Whether `value` is computed as often as the present op: no loop holds just one of them.
    pub fn is_in_same_loop(&self, value: Value) -> bool {
        let loop_of = |block: Option<Block>| self.loops.innermost(block?);
        loop_of(self.ir.defining_block(value)) == loop_of(self.ir.parent_block(self.op))
    }

    /// The loops of the function that is read.
    pub fn loops(&self) -> &NaturalLoops {
        &self.loops
    }

    /// Whether the present op seems to be the last to read `value`, and so can overwrite it without
    /// a copy. This is known under [`Order::UsersFirst`](super::Order::UsersFirst).
    pub fn dies(&self, value: Value) -> bool {
        !self.is_read[value] && self.is_in_same_loop(value)
    }

    /// The load that gives `value`, if the present op can do it instead: nothing else reads the
    /// value, and memory cannot change in between.
    pub fn sinkable_load(&self, value: Value) -> Option<cfg::Load> {
        let load = self.ir.defined_by::<cfg::Load>(value)?;
        let is_unchanged = self.epochs[load.into()] == self.epochs[self.op];
        (is_unchanged && self.ir.only_use(value).is_some()).then_some(load)
    }

    /// Where among the locals the buffer of a `cfg.alloca` is, if it has a fixed place. One that
    /// asks for more alignment than the stack has gets room to be moved up in, which is left to the
    /// target.
    pub fn local_buffer(&self, pointer: Value) -> Option<i32> {
        self.buffers[pointer]
    }

    /// Adds `bytes` to the locals, and returns where they start.
    pub fn reserve_local(&mut self, bytes: u32) -> i32 {
        let start = self.local_bytes;
        self.local_bytes += bytes.max(1).next_multiple_of(self.stack_alignment);
        start as i32
    }

    /// The block of the output that a block of the input becomes.
    pub fn output_block(&self, block: Block) -> Block {
        self.output_blocks[block].expect("every block is copied")
    }

    /// A builder at the present point of the output.
    pub fn builder(&mut self) -> Builder<'_> {
        Builder::new(&mut self.output, self.point, self.location)
    }

    /// Takes the function out of `function`, to which it has to be given back.
    pub(super) fn take(function: &mut Ir, stack_alignment: u32) -> Self {
        let ir = std::mem::replace(function, empty_copy(function));
        let mut output = empty_copy(&ir);
        let forward_references = output.append_block(output.body_region(), &[]);
        Self {
            output,
            point: InsertPoint::End(forward_references),
            location: ir.location(ir.root()),
            op: ir.root(),
            result_buffer: None,
            loops: ir.analysis(),
            output_blocks: SideTable::default(),
            registers: SideTable::default(),
            is_read: SideTable::default(),
            forward_references,
            epochs: SideTable::default(),
            buffers: SideTable::default(),
            local_bytes: 0,
            stack_alignment,
            ir,
        }
    }

    /// Gives the output its blocks and the locals their places, and moves to the start of the
    /// entry.
    pub(super) fn prepare_output(
        &mut self,
        blocks: &[Block],
        register_type: fn(Type) -> Option<Type>,
    ) {
        let mut epoch = 0;
        let mut allocas = Vec::new();
        for &block in blocks {
            let copy = self.output.append_block(self.output.body_region(), &[]);
            self.output_blocks[block] = Some(copy);
            for &arg in self.ir.args(block) {
                let ty = self.ir.ty(arg);
                let location = self.ir.value_location(arg);
                if block == blocks[0] {
                    // The entry keeps the function's own types. An instruction gives the registers.
                    self.output.add_arg(copy, ty, location);
                } else {
                    let ty = register_type(ty).expect("the types have been checked");
                    self.registers[arg] = Some(VReg(self.output.add_arg(copy, ty, location)));
                }
            }
            for op in self.ir.ops(block) {
                self.epochs[op] = epoch;
                epoch += u32::from(has_side_effect(&self.ir, op));
                allocas.extend(self.ir.cast::<cfg::Alloca>(op));
            }
        }
        for alloca in allocas {
            if let Some(bytes) = self.fixed_size(alloca) {
                let start = self.reserve_local(bytes);
                self.buffers[alloca.result(&self.ir)] = Some(start);
            }
        }
        self.point = InsertPoint::End(self.output_block(blocks[0]));
    }

    /// The bytes of the locals that `alloca` needs, if it can be among them.
    fn fixed_size(&self, alloca: cfg::Alloca) -> Option<u32> {
        let ir = &self.ir;
        if !alloca.may_be_in_frame(ir) || !ir.is_used(alloca.result(ir)) {
            return None;
        }
        let size = u32::try_from(self.constant(alloca.size(ir))?).ok()?;
        let slack = (alloca.alignment(ir) - i64::from(self.stack_alignment)).max(0);
        let bytes = size.checked_add(slack.try_into().ok()?)?;
        (bytes < MAX_LOCAL_BYTES.saturating_sub(self.local_bytes)).then_some(bytes)
    }

    /// Whether `op` needs code, given that all its users have been selected.
    pub(super) fn is_needed(&self, op: Op) -> bool {
        let is_read = self.ir.results(op).iter().any(|&it| self.is_read[it]);
        is_read || has_side_effect(&self.ir, op) && !self.ir.is_dead(op)
    }

    pub(super) fn demand(&mut self, value: Value, register_type: fn(Type) -> Option<Type>) -> VReg {
        self.is_read[value] = true;
        if let Some(register) = self.registers[value] {
            return register;
        }
        let ty = register_type(self.ir.ty(value)).expect("the types have been checked");
        let reference = VReg(
            self.output
                .add_arg(self.forward_references, ty, self.location),
        );
        self.registers[value] = Some(reference);
        reference
    }

    pub(super) fn assign(&mut self, value: Value, register: VReg) {
        if let Some(reference) = self.registers[value].replace(register) {
            self.output.replace_uses(reference.0, register.0);
        }
    }

    pub(super) fn local_bytes(&self) -> u32 {
        self.local_bytes
    }

    /// The finished function. A register that is read but was never bound is an error.
    pub(super) fn take_output(&mut self) -> Result<Ir> {
        self.output.erase_blocks(&[self.forward_references])?;
        let empty = empty_copy(&self.output);
        Ok(std::mem::replace(&mut self.output, empty))
    }
}
