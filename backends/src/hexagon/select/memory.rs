//! Loads, stores and stack buffers.

use terrace_dialects::hexagon::Opcode::{self, *};
use terrace_dialects::hexagon::{Inst, Operand, Register, Variant};
use terrace_dialects::llvm::abi::Extension::{self, Sign, Zero};
use terrace_dialects::machine::Area;
use terrace_dialects::{arith, cfg};
use terrace_ir::prelude::*;

use super::Selector;
use super::values::Shifted;
use crate::machine::{LowerCalls, MemorySlot, Select, Table, VReg, storage_bytes};
use crate::selection_table;

/// How many block arguments a pointer is followed through.
const MAX_ORIGINS: usize = 8;
/// Through how many views a pointer is followed, on the way to each of those.
const MAX_VIEWS: usize = 32;
const SP: Operand = Operand::Reg(Register::SP);

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    cfg::Load(pointer) as load => s.select_load(pointer, load.offset(&s.ir));
    cfg::Store(value, pointer) as store => s.select_store(value, pointer, store.offset(&s.ir));
    cfg::Alloca(bytes) as alloca => s.alloca(bytes, alloca.alignment(&s.ir));
    cfg::StackSave() => s.emit(AddI, [Operand::Def(None), SP, Operand::Imm(0)])[0];
    cfg::StackRestore(mark) => {
        let mark = s.reg(mark);
        s.emit(AddI, [SP, mark.into(), Operand::Imm(0)]);
    };
};

#[derive(Clone, Copy)]
enum Mode {
    /// A register and a displacement.
    Offset(Operand, Operand),
    /// A register, and another that is shifted left.
    Indexed { base: VReg, index: VReg, shift: i32 },
}

#[derive(Clone, Copy)]
pub(super) struct Address {
    mode: Mode,
    /// The global that it lies in, if that is known. It lets the scheduler tell accesses apart.
    global: Option<Name>,
}

/// The register from which an area of the frame is reached.
pub(super) fn frame_base(area: Area) -> Operand {
    match area {
        Area::Outgoing | Area::Dynamic => SP,
        Area::Incoming | Area::Spills | Area::Locals => Register::FP.into(),
    }
}

impl Address {
    pub(crate) fn of(memory: MemorySlot) -> Self {
        let mode = match memory {
            MemorySlot::Frame(area, at) => Mode::Offset(frame_base(area), Operand::Frame(area, at)),
            MemorySlot::Pointer(base, offset) => Mode::Offset(base.into(), Operand::Imm(offset)),
        };
        Self { mode, global: None }
    }

    /// The form of a load or store that takes this address, with only the operands for that.
    fn access(self, opcode: Opcode) -> Inst {
        let mut inst = match self.mode {
            Mode::Offset(base, offset) => Inst::new(opcode, [base, offset]),
            Mode::Indexed { base, index, shift } => {
                let indexed = opcode
                    .variant(Variant::Indexed)
                    .expect("every access has the form");
                Inst::new(indexed, [base.into(), index.into(), Operand::Imm(shift)])
            }
        };
        inst.global = self.global;
        inst
    }
}

impl Selector {
    fn select_load(&mut self, pointer: Value, offset: i64) -> VReg {
        let address = self.address(pointer, offset);
        let result = self.result();
        let bits = self.bits(result);
        let extension = match bits {
            8 | 16 if self.is_read_as_signed() => Sign,
            _ => Zero,
        };
        self.extensions[result] = Some(extension);
        self.load_from(bits, extension, address)
    }

    fn select_store(&mut self, value: Value, pointer: Value, offset: i64) {
        let address = self.address(pointer, offset);
        let bits = self.bits(value);
        let register = if bits == storage_bytes(bits) * 8 {
            self.reg(value)
        } else {
            self.extended(value, Zero)
        };
        self.store_to(bits, register, address);
    }

    pub(super) fn load_from(&mut self, bits: u32, extension: Extension, address: Address) -> VReg {
        let mut load = address.access(match (storage_bytes(bits), extension) {
            (1, Sign) => LoadB,
            (1, Zero) => LoadUb,
            (2, Sign) => LoadH,
            (2, Zero) => LoadUh,
            (4, _) => LoadW,
            _ => LoadD,
        });
        load.operands.insert(0, Operand::Def(None));
        self.push_guarded(load)[0]
    }

    pub(super) fn store_to(&mut self, bits: u32, register: VReg, address: Address) {
        let mut store = address.access(match storage_bytes(bits) {
            1 => StoreB,
            2 => StoreH,
            4 => StoreW,
            _ => StoreD,
        });
        store.operands.push(register.into());
        self.push_guarded(store);
    }

    /// The present op, or the guard around it.
    fn op_or_guard(&self) -> Op {
        match self.ir.parent_op(self.op()) {
            Some(guard) if guard != self.ir.root() => guard,
            _ => self.op(),
        }
    }

    fn address(&mut self, pointer: Value, offset: i64) -> Address {
        Address {
            mode: self.addressing_mode(pointer, offset),
            global: self.global_behind(pointer),
        }
    }

    fn addressing_mode(&mut self, pointer: Value, offset: i64) -> Mode {
        if let Some(add) = self.ir.defined_by::<cfg::PtrAdd>(pointer)
            && self.ir.parent_block(add) == self.ir.parent_block(self.op_or_guard())
        {
            let [base, index] = self.operands(add);
            if let Some(more) = self.constant(index) {
                let total = Operand::Imm(offset.wrapping_add(more) as i32);
                return Mode::Offset(self.reg(base).into(), total);
            }
            if offset == 0 {
                let unshifted = Shifted {
                    value: index,
                    amount: 0,
                };
                let index = self.as_shifted(index, 3).unwrap_or(unshifted);
                return Mode::Indexed {
                    base: self.reg(base),
                    index: self.reg(index.value),
                    shift: index.amount,
                };
            }
        }
        Mode::Offset(self.reg(pointer).into(), Operand::Imm(offset as i32))
    }

    /// The global that `pointer` leads into, if it can lead into only one.
    fn global_behind(&self, pointer: Value) -> Option<Name> {
        let ir = &self.ir;
        let viewed = |&view: &Value| {
            Some(
                ir.interface::<dyn ViewLike>(ir.defining_op(view)?)?
                    .viewed(ir),
            )
        };
        let mut pending = vec![pointer];
        let mut seen = Vec::new();
        let mut found = None;
        while let Some(view) = pending.pop() {
            let origin = std::iter::successors(Some(view), viewed)
                .take(MAX_VIEWS)
                .last()?;
            if seen.contains(&origin) {
                continue;
            }
            if let ValueDef::Argument(block, position) = ir.def(origin) {
                let edges = self.flow.predecessors(block);
                if ir.body() == Some(block)
                    || seen.len() == MAX_ORIGINS
                    || edges.len() > MAX_ORIGINS
                {
                    return None;
                }
                for edge in edges {
                    pending.push(ir.successor_args(edge.branch, edge.index)[position as usize]);
                }
                seen.push(origin);
            } else {
                let global = ir.defined_by::<cfg::AddressOf>(origin)?.symbol(ir).root;
                if *found.get_or_insert(global) != global {
                    return None;
                }
            }
        }
        found
    }

    /// Whether some user of the present op, a load, wants its result sign-extended.
    fn is_read_as_signed(&self) -> bool {
        use arith::{ExtSI, IndexCast, IntPredicate, MaxSI, MinSI, SIToFP, ShRSI};
        let signed_ops = ops![ExtSI, IndexCast, SIToFP, ShRSI, MinSI, MaxSI];
        let loaded = self.ir.results(self.op_or_guard())[0];
        self.ir.users(loaded).any(|user| {
            let predicate = self.ir.attr(user, "predicate").and_then(Attr::get);
            predicate.is_some_and(IntPredicate::is_signed)
                || signed_ops.contains(&self.ir.kind(user))
        })
    }

    fn alloca(&mut self, bytes: Value, alignment: i64) -> VReg {
        let stack_alignment = Self::ABI.stack_alignment as i32;
        let alignment = alignment.min(1 << 30) as i32;
        // A buffer that needs more alignment than the stack has gets room to be moved up in.
        let slack = (alignment - stack_alignment).max(0);
        let start = match self.local_buffer(self.result()) {
            Some(start) => self.frame_address(Area::Locals, start),
            None => {
                let bytes = self.reg(bytes);
                let padded = self.apply_with(AddI, bytes, slack + stack_alignment - 1);
                let rounded = self.apply_with(AndI, padded, -stack_alignment);
                self.emit(Sub, [SP, SP, rounded.into()]);
                self.frame_address(Area::Dynamic, 0)
            }
        };
        if slack == 0 {
            return start;
        }
        let moved = self.apply_with(AddI, start, slack);
        self.apply_with(AndI, moved, -alignment)
    }
}
