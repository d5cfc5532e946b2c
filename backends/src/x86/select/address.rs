//! Addressing modes: finds `base + index * scale + offset` in sums.
//!
//! ```text
//! %a = muli %i, 8;  %b = ptr_add %p, %a;  load %b + 16    =>    mov _, [%p + %i*8 + 16]
//! ```

use smallvec::{SmallVec, smallvec};
use terrace_dialects::machine::Area;
use terrace_dialects::x86::{Address, Base, Opcode, Operand, Reg, Size};
use terrace_dialects::{arith, cfg};
use terrace_ir::prelude::*;

use super::Selector;
use crate::machine::{Select, VReg};

/// How many ops one address takes in at most, which keeps the time linear.
const MAX_FOLDED_OPS: usize = 12;
/// Leaves room to add the place of a buffer in its frame.
const MAX_OFFSET: i64 = 1 << 30;

/// A value times a factor.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub value: Value,
    scale: i64,
}

/// Some terms plus a constant.
#[derive(Clone, Default)]
pub(super) struct Sum {
    pub terms: SmallVec<[Term; 3]>,
    offset: i64,
}

impl Sum {
    fn is_address(&self) -> bool {
        let scale = match self.terms[..] {
            [] => 1,
            [only] => only.scale,
            [base, index] | [index, base] if base.scale == 1 => index.scale,
            _ => return false,
        };
        [1, 2, 4, 8].contains(&scale) && (-MAX_OFFSET..MAX_OFFSET).contains(&self.offset)
    }
}

/// Which ops a sum may take in.
#[derive(Clone, Copy, PartialEq)]
enum Folding {
    /// Any, since an access computes its address for free.
    Shared,
    /// Only those that then need no instruction of their own.
    Unshared,
}

/// The address `offset` bytes past the one in a register.
pub(super) fn past(base: VReg, offset: i32) -> Address {
    Address::new(Base::Reg(Reg::Use(base.value(), None)), offset)
}

/// `base + index * scale`.
pub(super) fn indexed(base: Address, index: VReg, scale: u8) -> Address {
    let index = Some((Reg::Use(index.value(), None), scale));
    Address { index, ..base }
}

pub(super) fn in_frame(area: Area, offset: i32) -> Address {
    Address::new(Base::Frame(area), offset)
}

impl Selector {
    /// Computes an address into a register.
    pub(super) fn lea(&mut self, size: Size, address: Address) -> VReg {
        self.def(Opcode::Lea, size, [Operand::Memory(address, Size::Qword)])
    }

    /// The address `offset` bytes past `pointer`.
    pub(super) fn address(&mut self, pointer: Value, offset: i64) -> Address {
        let terms = smallvec![Term {
            value: pointer,
            scale: 1
        }];
        let sum = Sum { terms, offset };
        if sum.is_address() {
            return self.address_of_sum(&self.grow(sum, Folding::Shared));
        }
        let base = self.reg(pointer);
        let index = self.number(offset, Size::Qword);
        indexed(past(base, 0), index, 1)
    }

    /// The result of the present op as a sum that `lea` computes, if it is one.
    pub(super) fn result_as_sum(&self) -> Option<Sum> {
        let mut sum = Sum::default();
        self.add_parts(&mut sum, self.op(), 1)?;
        sum.is_address().then(|| self.grow(sum, Folding::Unshared))
    }

    /// Replaces terms by their parts while the sum stays an address.
    fn grow(&self, mut sum: Sum, folding: Folding) -> Sum {
        for _ in 0..MAX_FOLDED_OPS {
            match (0..sum.terms.len()).find_map(|at| self.expand_term(&sum, at, folding)) {
                Some(grown) => sum = grown,
                None => break,
            }
        }
        sum
    }

    /// The sum with one term replaced by its parts, if that is an address and pays.
    fn expand_term(&self, sum: &Sum, position: usize, folding: Folding) -> Option<Sum> {
        let mut grown = sum.clone();
        let Term { value, scale } = grown.terms.remove(position);
        self.add_parts(&mut grown, self.ir.defining_op(value)?, scale)?;
        let pays = if self.is_in_same_loop(value) {
            folding == Folding::Shared || self.ir.only_use(value).is_some()
        } else {
            // A part of what a loop leaves behind would stay alive beside it, and a part of what is
            // computed before a loop may take a second register all through it.
            let here = self.ir.parent_block(self.op())?;
            let own_loop = self.loops().innermost(self.ir.defining_block(value)?);
            let is_outer = own_loop.is_none_or(|header| self.loops().contains(header, here));
            folding == Folding::Shared && is_outer && grown.terms.len() <= sum.terms.len()
        };
        (pays && grown.is_address()).then_some(grown)
    }

    /// Adds `factor` times the result of `op`, in terms of its operands.
    fn add_parts(&self, sum: &mut Sum, op: Op, factor: i64) -> Option<()> {
        let ir = &self.ir;
        let kind = ir.kind(op);
        let casts = ops![
            arith::IndexCast,
            arith::IndexCastUI,
            cfg::PtrToInt,
            cfg::IntToPtr
        ];
        let mut add = |value, scale: i64| match self.immediate(value) {
            Some(number) => sum.offset = sum.offset.wrapping_add(scale.wrapping_mul(number.into())),
            None => sum.terms.push(Term { value, scale }),
        };
        match *ir.operands(op) {
            [lhs, rhs] if ops![arith::AddI, cfg::PtrAdd].contains(&kind) => {
                add(lhs, factor);
                add(rhs, factor);
            }
            [lhs, rhs] if kind == arith::SubI::kind() => {
                add(lhs, factor);
                add(rhs, -factor);
            }
            [lhs, rhs] if kind == arith::MulI::kind() => match self.integer(rhs) {
                Some(by) => add(lhs, factor.checked_mul(by)?),
                None => add(rhs, factor.checked_mul(self.integer(lhs)?)?),
            },
            [lhs, rhs]
                if kind == arith::ShLI::kind()
                    && let Some(by @ 0..4) = self.integer(rhs) =>
            {
                add(lhs, factor << by);
            }
            [input] if casts.contains(&kind) && self.ty(input) == self.ty(ir.results(op)[0]) => {
                add(input, factor);
            }
            _ => return None,
        }
        Some(())
    }

    pub(super) fn address_of_sum(&mut self, sum: &Sum) -> Address {
        let mut terms = sum.terms.clone();
        terms.sort_by_key(|term| (term.scale, self.buffer_address(term.value).is_none()));
        let (mut address, index) = match terms[..] {
            [Term { value, scale: 1 }, ..] => {
                let base = self
                    .buffer_address(value)
                    .unwrap_or_else(|| past(self.reg(value), 0));
                (base, terms.get(1).copied())
            }
            // Without a base, an address takes four more bytes.
            [Term { value, scale: 2 }] => {
                (past(self.reg(value), 0), Some(Term { value, scale: 1 }))
            }
            _ => (Address::new(Base::None, 0), terms.first().copied()),
        };
        if let Some(index) = index {
            address = indexed(address, self.reg(index.value), index.scale as u8);
        }
        address.offset += sum.offset as i32;
        address
    }

    /// The place in the frame that `value` points to, if that is fixed.
    pub(super) fn buffer_address(&self, value: Value) -> Option<Address> {
        let start = self.local_buffer(value)?;
        let alignment = self
            .ir
            .defined_by::<cfg::Alloca>(value)?
            .alignment(&self.ir);
        (alignment <= Self::ABI.stack_alignment.into()).then(|| in_frame(Area::Locals, start))
    }
}
