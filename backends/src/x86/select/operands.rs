//! Gets values as registers, immediates or memory.
//!
//! Constants are made anew for each use, so they never take a register for long. Making zero changes the flags, so a
//! rule gets all its registers before it compares.

use terrace_dialects::x86::{Address, Base, Opcode, Operand, Size};
use terrace_dialects::{arith, cfg, llvm, vector};
use terrace_ir::prelude::*;

use super::{Arg, Rule, Rules, Selector, Virtual, read};
use crate::x86::form::Form;

pub(super) fn rules(rules: &mut Rules) {
    rules
        .0
        .extend(ops![arith::Constant, cfg::Undef, llvm::Undef].map(|kind| (kind, Rule::Remade)));
}

/// A read-only `size` bytes, with `lane(n)` in lane `n` of `bits` bits.
pub(super) fn pooled(size: Size, bits: u32, lane: impl Fn(usize) -> u64) -> Arg {
    let (per_word, mask) = ((64 / bits) as usize, u64::MAX >> (64 - bits));
    let word = |word: usize| {
        (0..per_word).rev().fold(0, |high: u64, at| {
            high.unbounded_shl(bits) | lane(word * per_word + at) & mask
        })
    };
    let words = (0..size.bytes().div_ceil(8) as usize).map(word).collect();
    Operand::Memory(
        Address::new(Base::Constant(Attr::dense_array(Type::i64(), words)), 0),
        size,
    )
}

/// The bits of each lane of a constant. Scalar integers are sign-extended, and what is undefined is zero.
#[derive(Clone, Copy)]
enum Known {
    Splat(u64),
    Lanes(&'static terrace_ir::Elements),
}

impl Selector<'_> {
    fn known(&self, value: Value) -> Option<Known> {
        let op = self.ir.defining_op(value)?;
        if let Some(broadcast) = self.ir.cast::<vector::Broadcast>(op) {
            return self.known(broadcast.source(self.ir));
        }
        let Some(constant) = self.ir.cast::<arith::Constant>(op) else {
            return (self.ir.is::<cfg::Undef>(op) || self.ir.is::<llvm::Undef>(op))
                .then_some(Known::Splat(0));
        };
        Some(match constant.value(self.ir).kind() {
            AttrKind::Int(number, _) => Known::Splat(*number as u64),
            AttrKind::Float(number) => Known::Splat(number.bits()),
            AttrKind::Dense(elements) => elements
                .splat()
                .map_or(Known::Lanes(elements), Known::Splat),
            _ => return None,
        })
    }

    pub(super) fn is_constant(&self, value: Value) -> bool {
        self.known(value).is_some()
    }

    /// The value of a scalar integer constant, sign-extended.
    pub(super) fn integer(&self, value: Value) -> Option<i64> {
        let Known::Splat(bits) = self.known(value)? else {
            return None;
        };
        self.form(value).is_integer().then_some(bits as i64)
    }

    pub(super) fn immediate(&self, value: Value) -> Option<i32> {
        self.integer(value)?.try_into().ok()
    }

    fn pooled_constant(&self, value: Value, size: Size) -> Option<Arg> {
        Some(match self.known(value)? {
            Known::Splat(bits) => pooled(size, self.form(value).bits, |_| bits),
            Known::Lanes(lanes) => pooled(size, self.form(value).bits, |lane| {
                lanes.get(lane % lanes.stored().len())
            }),
        })
    }

    /// The register that holds `value`.
    pub(super) fn reg(&mut self, value: Value) -> Virtual {
        let form = self.form(value);
        match self.known(value) {
            Some(Known::Splat(bits)) if form.is_integer() => self.number(bits as i64, form.size()),
            Some(Known::Splat(0)) => self.def(Opcode::Zero, form.size(), []),
            Some(_) => {
                let constant = self
                    .pooled_constant(value, form.memory_size())
                    .expect("the value is known");
                self.load(form, constant)
            }
            None if let Some(buffer) = self.local_buffer(value) => self.def(
                Opcode::Lea,
                Size::Qword,
                [Operand::Memory(buffer, Size::Qword)],
            ),
            None => {
                self.is_needed[value] = true;
                Virtual::Of(value)
            }
        }
    }

    /// The register that holds `value`, as an operand of its natural size.
    pub(super) fn arg(&mut self, value: Value) -> Arg {
        read(self.reg(value), self.form(value).size())
    }

    /// A register whose low `size` is `number`.
    pub(super) fn number(&mut self, number: i64, size: Size) -> Virtual {
        match number {
            0 => self.def(Opcode::Zero, Size::Dword, []),
            // Writing the low half clears the rest.
            _ if size < Size::Qword || u32::try_from(number).is_ok() => self.def(
                Opcode::Mov,
                Size::Dword,
                [Operand::Immediate((number as i32).into())],
            ),
            _ => self.def(Opcode::Mov, Size::Qword, [Operand::Immediate(number)]),
        }
    }

    /// `value` as `size` bytes of memory if that saves an instruction, and otherwise in a register.
    pub(super) fn source(&mut self, value: Value, size: Size) -> Arg {
        if let Some(load) = self.foldable_load(value, size) {
            let address = self.address(load.pointer(self.ir), load.offset(self.ir));
            self.folded_load = Some(load.into());
            return Operand::Memory(address, size);
        }
        match self.form(value).is_integer() {
            true => read(self.reg(value), size),
            false => self
                .pooled_constant(value, size)
                .unwrap_or_else(|| self.arg(value)),
        }
    }

    /// Like [`source`](Self::source), for an instruction that takes an immediate too.
    pub(super) fn source_or_immediate(&mut self, value: Value, size: Size) -> Arg {
        self.immediate(value).map_or_else(
            || self.source(value, size),
            |number| Operand::Immediate(number.into()),
        )
    }

    /// The load of `size` bytes that gives `value`, if the present op can do it instead.
    pub(super) fn foldable_load(&self, value: Value, size: Size) -> Option<cfg::Load> {
        let (load, form) = (self.ir.defined_by::<cfg::Load>(value)?, self.form(value));
        let is_unchanged = self.survey.epochs[load.into()] == self.survey.epochs[self.op];
        // Without AVX, an instruction faults on a vector that is not aligned.
        let is_allowed = size < Size::Xmmword || self.cpu.has(crate::x86::Feature::Avx2);
        let fits = form.is_whole() && form.memory_size() == size;
        (is_unchanged && is_allowed && fits && self.ir.only_use(value).is_some()).then_some(load)
    }

    /// Whether [`source`](Self::source) would need no register.
    pub(super) fn is_folded(&self, value: Value, size: Size) -> bool {
        self.is_constant(value) || self.foldable_load(value, size).is_some()
    }

    /// Whether `value` is computed as often as the present op: no loop holds just one of them.
    pub(super) fn is_nearby(&self, value: Value) -> bool {
        let loop_of = |block: Option<Block>| self.loops.innermost(block?);
        loop_of(self.ir.defining_block(value)) == loop_of(self.ir.parent_block(self.op))
    }

    /// Whether the present op seems to be the last to read `value`, and so can overwrite it without a copy.
    pub(super) fn dies(&self, value: Value) -> bool {
        !self.is_needed[value] && self.is_nearby(value)
    }

    /// Orders the operands of a commutative op: first the one to overwrite, last the one that needs no register.
    pub(super) fn commuted(&self, [lhs, rhs]: [Value; 2], size: Size) -> [Value; 2] {
        // An accumulator, which is a block argument, is best left in its register.
        let is_computed = |value| self.ir.defining_op(value).is_some();
        let rank = |value| {
            (
                self.is_constant(value),
                self.is_folded(value, size),
                !self.dies(value),
                is_computed(value),
            )
        };
        if rank(lhs) > rank(rhs) {
            [rhs, lhs]
        } else {
            [lhs, rhs]
        }
    }

    /// An integer in a register whose low `size` is its value, read as signed or not.
    pub(super) fn extended(&mut self, value: Value, is_signed: bool, size: Size) -> Virtual {
        let (ir, form) = (self.ir, self.form(value));
        if let Some(number) = self.integer(value) {
            return self.number(
                if is_signed {
                    number
                } else {
                    Int::new(number, form.bits).unsigned() as i64
                },
                size,
            );
        }
        let is_compare = ir
            .defining_op(value)
            .is_some_and(|op| ir.is::<arith::CmpI>(op) || ir.is::<arith::CmpF>(op));
        if form.bits >= size.bytes() * 8 || is_compare && !is_signed {
            return self.reg(value);
        }
        let source = if form.is_whole() {
            self.source(value, form.memory_size())
        } else {
            read(self.reg(value), size)
        };
        match (form.bits, is_signed) {
            (8 | 16, true) => self.def(Opcode::Movsx, size, [source]),
            (8 | 16, false) => self.def(Opcode::Movzx, Size::Dword, [source]),
            (32, true) => self.def(Opcode::Movsxd, Size::Qword, [source]),
            (32, false) => self.def(Opcode::Mov, Size::Dword, [source]),
            (..32, false) => self.def(
                Opcode::And,
                size,
                [source, Operand::Immediate((1 << form.bits) - 1)],
            ),
            (bits, _) => {
                let unused = Operand::Immediate((size.bytes() * 8 - bits).into());
                let raised = self.def(Opcode::Shl, size, [source, unused]);
                self.def(
                    if is_signed { Opcode::Sar } else { Opcode::Shr },
                    size,
                    [read(raised, size), unused],
                )
            }
        }
    }

    /// Moves the bits of a value into a register of the other file.
    pub(super) fn transfer(&mut self, register: Virtual, from: Form) -> Virtual {
        let size = from.memory_size().max(Size::Dword);
        let opcode = if size == Size::Qword {
            Opcode::Movq
        } else {
            Opcode::Movd
        };
        match from.is_integer() {
            true => self.def(opcode, Size::Xmmword, [read(register, size)]),
            false => self.def(opcode, size, [read(register, Size::Xmmword)]),
        }
    }
}
