//! Loads, stores and stack buffers.

use terrace_dialects::hexagon::Opcode::{self, *};
use terrace_dialects::hexagon::{Area, Operand, Register};
use terrace_dialects::{arith, cfg};
use terrace_ir::prelude::*;

use super::{Rules, Selector};
use crate::hexagon::abi::{STACK_ALIGNMENT, bytes_for};

/// Larger buffers are taken from the stack while the function runs.
const MAX_LOCAL_BYTES: u32 = 1 << 28;
/// How many block arguments a pointer is followed through.
const MAX_ORIGINS: usize = 8;
/// Through how many views a pointer is followed, on the way to each of those.
const MAX_VIEWS: usize = 32;

pub(super) fn rules(rules: &mut Rules) {
    rules.gives::<cfg::Load>(|s, op| {
        let load = cfg::Load::from_op_unchecked(op);
        let (address, result) = (
            s.address(op, load.pointer(&s.ir), load.offset(&s.ir)),
            s.result(op),
        );
        let is_signed = matches!(s.bits(result), 8 | 16) && s.is_read_as_signed(op);
        s.is_sign_extended[result] = Some(is_signed);
        let register = s.load(s.bits(result), is_signed, address);
        s.note_global(load.pointer(&s.ir));
        register
    });
    rules.does::<cfg::Store>(|s, op| {
        let store = cfg::Store::from_op_unchecked(op);
        let (address, value) = (
            s.address(op, store.pointer(&s.ir), store.offset(&s.ir)),
            store.value(&s.ir),
        );
        let width = s.bits(value);
        let register = if width == bytes_for(width) * 8 {
            s.register(value)
        } else {
            s.extended(value, false)
        };
        s.store(width, register, address);
        s.note_global(store.pointer(&s.ir));
        Ok(())
    });
    rules.gives::<cfg::Alloca>(|s, op| s.take_stack(cfg::Alloca::from_op_unchecked(op)));
    rules.gives::<cfg::StackSave>(|s, _| {
        let copy = s.emit(
            AddI,
            [Operand::Def(None), Register::SP.into(), Operand::Imm(0)],
        );
        s.result(copy)
    });
    rules.does::<cfg::StackRestore>(|s, op| {
        let mark = s.register(cfg::StackRestore::from_op_unchecked(op).mark(&s.ir));
        s.emit(AddI, [Register::SP.into(), mark.into(), Operand::Imm(0)]);
        Ok(())
    });
}

#[derive(Clone, Copy)]
pub(super) enum Address {
    /// A register and a displacement.
    Offset(Operand, Operand),
    /// A register, and another that is shifted left.
    Indexed(Value, Value, i32),
}

impl Address {
    pub fn past(base: Value, offset: i32) -> Self {
        Self::Offset(base.into(), Operand::Imm(offset))
    }

    pub fn in_frame(area: Area, offset: i32) -> Self {
        let base = if area == Area::Outgoing {
            Register::SP
        } else {
            Register::FP
        };
        Self::Offset(base.into(), Operand::Frame(area, offset))
    }

    /// The form of a load or store that takes this address, and the operands for it.
    fn spell(self, opcode: Opcode) -> (Opcode, Vec<Operand>) {
        match self {
            Self::Offset(base, offset) => (opcode, vec![base, offset]),
            Self::Indexed(base, index, shift) => {
                let indexed = opcode
                    .variant("Indexed")
                    .expect("every access has the form");
                (
                    indexed,
                    vec![base.into(), index.into(), Operand::Imm(shift)],
                )
            }
        }
    }
}

impl Selector<'_> {
    fn address(&mut self, access: Op, pointer: Value, offset: i64) -> Address {
        let around = self
            .ir
            .parent_op(access)
            .filter(|&guard| guard != self.ir.root())
            .unwrap_or(access);
        let is_near =
            |add: &cfg::PtrAdd| self.ir.parent_block(*add) == self.ir.parent_block(around);
        if let Some(add) = self.ir.defined_by::<cfg::PtrAdd>(pointer).filter(is_near) {
            let [base, index] = self.operands(add.into());
            match self.constant_bits(index) {
                Some(more) => {
                    return Address::past(self.register(base), offset.wrapping_add(more) as i32);
                }
                None if offset == 0 => {
                    let (index, shift) = self.as_shifted(index, 3).unwrap_or((index, 0));
                    return Address::Indexed(self.register(base), self.register(index), shift);
                }
                None => {}
            }
        }
        Address::past(self.register(pointer), offset as i32)
    }

    /// Tells the scheduler which global the access just added reaches, if `pointer` can lead to only one.
    fn note_global(&mut self, pointer: Value) {
        let (global, access) = (
            self.global_behind(pointer),
            self.ir.last_op(self.ir.block()),
        );
        access.into_iter().for_each(|access| {
            self.ir
                .set_attr(access, "global", global.map(|name| name.to_attr()))
        });
    }

    fn global_behind(&self, pointer: Value) -> Option<Name> {
        let (ir, mut pending, mut seen, mut found) = (&self.ir, vec![pointer], Vec::new(), None);
        let viewed = |&view: &Value| {
            Some(
                ir.interface::<dyn ViewLike>(ir.defining_op(view)?)?
                    .viewed(ir),
            )
        };
        while let Some(pointer) = pending.pop() {
            let pointer = std::iter::successors(Some(pointer), viewed)
                .take(MAX_VIEWS)
                .last()?;
            match ir.def(pointer) {
                _ if seen.contains(&pointer) => {}
                ValueDef::Argument(block, position)
                    if ir.body() != Some(block) && seen.len() < MAX_ORIGINS =>
                {
                    let edges = Some(self.flow.predecessors(block))
                        .filter(|edges| edges.len() <= MAX_ORIGINS)?
                        .iter();
                    pending.extend(
                        edges.map(|edge| {
                            ir.successor_args(edge.branch, edge.index)[position as usize]
                        }),
                    );
                    seen.push(pointer);
                }
                _ => {
                    let global = ir.defined_by::<cfg::AddressOf>(pointer)?.symbol(ir).root;
                    (*found.get_or_insert(global) == global).then_some(())?;
                }
            }
        }
        found
    }

    fn is_read_as_signed(&self, load: Op) -> bool {
        let around = self
            .ir
            .parent_op(load)
            .filter(|&guard| guard != self.ir.root())
            .unwrap_or(load);
        self.ir.users(self.result(around)).any(|user| {
            let predicate = self
                .ir
                .attr(user, "predicate")
                .and_then(Attr::get::<arith::IntPredicate>);
            predicate.is_some_and(arith::IntPredicate::is_signed)
                || ops![
                    arith::ExtSI,
                    arith::IndexCast,
                    arith::SIToFP,
                    arith::ShRSI,
                    arith::MinSI,
                    arith::MaxSI
                ]
                .contains(&self.ir.kind(user))
        })
    }

    pub(super) fn load(&mut self, bits: u32, is_signed: bool, address: Address) -> Value {
        let (opcode, operands) = address.spell(match (bytes_for(bits), is_signed) {
            (1, true) => LoadB,
            (1, false) => LoadUb,
            (2, true) => LoadH,
            (2, false) => LoadUh,
            (4, _) => LoadW,
            _ => LoadD,
        });
        let op = self.emit_guarded(opcode, std::iter::once(Operand::Def(None)).chain(operands));
        self.result(op)
    }

    pub(super) fn store(&mut self, bits: u32, register: Value, address: Address) {
        let (opcode, operands) =
            address.spell([StoreB, StoreH, StoreW, StoreD][bytes_for(bits).ilog2() as usize]);
        self.emit_guarded(opcode, operands.into_iter().chain([register.into()]));
    }

    /// Adds `bytes` to the locals, and returns their address.
    pub(super) fn reserve(&mut self, bytes: u32) -> Value {
        let start = self.local_bytes as i32;
        self.local_bytes += bytes.max(1).next_multiple_of(STACK_ALIGNMENT);
        self.compute(
            AddI,
            [Register::FP.into(), Operand::Frame(Area::Locals, start)],
        )
    }

    fn take_stack(&mut self, alloca: cfg::Alloca) -> Value {
        // A buffer that needs more alignment than the stack has gets room to be moved up in.
        let alignment = alloca.alignment(&self.ir).min(1 << 30) as i32;
        let (size, slack) = (
            alloca.size(&self.ir),
            (alignment - STACK_ALIGNMENT as i32).max(0),
        );
        let room = 0..i64::from(MAX_LOCAL_BYTES) - i64::from(self.local_bytes) - i64::from(slack);
        let may_be_in_frame = alloca.may_be_in_frame(&self.ir);
        let start = match self
            .constant_bits(size)
            .filter(|size| may_be_in_frame && room.contains(size))
        {
            Some(size) => self.reserve(size as u32 + slack as u32),
            None => {
                let size = self.register(size);
                let padded = self.apply_with(AddI, size, slack + STACK_ALIGNMENT as i32 - 1);
                let rounded = self.apply_with(AndI, padded, -(STACK_ALIGNMENT as i32));
                self.emit(
                    Sub,
                    [Register::SP.into(), Register::SP.into(), rounded.into()],
                );
                let op = self.emit(
                    AddI,
                    [
                        Operand::Def(None),
                        Register::SP.into(),
                        Operand::Frame(Area::Dynamic, 0),
                    ],
                );
                self.result(op)
            }
        };
        if slack == 0 {
            return start;
        }
        let moved = self.apply_with(AddI, start, slack);
        self.apply_with(AndI, moved, -alignment)
    }
}
