//! Finds `base + index * scale + offset` in sums.

use smallvec::{SmallVec, smallvec};
use terrace_dialects::x86::{Address, Area, Base, Reg, Size};
use terrace_dialects::{arith, cfg};
use terrace_ir::prelude::*;

use super::{Selector, Virtual};
use crate::x86::abi::STACK_ALIGNMENT;

/// How many ops one address takes in at most, which keeps the time linear.
const MAX_FOLDED_OPS: usize = 12;
/// Leaves room to add the place of a buffer in its frame.
const MAX_OFFSET: i64 = 1 << 30;

/// Values, each times a factor, plus a constant.
#[derive(Clone, Default)]
pub(super) struct Sum {
    pub terms: SmallVec<[(Value, i64); 3]>,
    pub offset: i64,
}

impl Sum {
    fn is_address(&self) -> bool {
        let has_scales = match self.terms[..] {
            [] => true,
            [(_, scale)] | [(_, 1), (_, scale)] | [(_, scale), (_, 1)] => {
                [1, 2, 4, 8].contains(&scale)
            }
            _ => false,
        };
        has_scales && (-MAX_OFFSET..MAX_OFFSET).contains(&self.offset)
    }
}

/// The address `offset` bytes past the one in a register.
pub(super) fn past(base: Virtual, offset: i32) -> Address<Virtual> {
    Address::new(Base::Reg(Reg::Use(base, None)), offset)
}

impl Selector<'_> {
    /// The address `offset` bytes past `pointer`.
    pub(super) fn address(&mut self, pointer: Value, offset: i64) -> Address<Virtual> {
        let sum = Sum {
            terms: smallvec![(pointer, 1)],
            offset,
        };
        if sum.is_address() {
            return self.address_of_sum(&self.grow(sum, false));
        }
        let (base, index) = (self.reg(pointer), self.number(offset, Size::Qword));
        Address {
            index: Some((Reg::Use(index, None), 1)),
            ..past(base, 0)
        }
    }

    /// The result of `op` as a sum that `lea` computes, if it is one.
    pub(super) fn as_sum(&self, op: Op) -> Option<Sum> {
        let mut sum = Sum::default();
        self.add_parts(&mut sum, op, 1)?;
        sum.is_address().then(|| self.grow(sum, true))
    }

    /// Replaces terms by their parts while the sum stays an address.
    fn grow(&self, mut sum: Sum, only_unshared: bool) -> Sum {
        for _ in 0..MAX_FOLDED_OPS {
            let grown = (0..sum.terms.len()).find_map(|position| {
                let mut grown = sum.clone();
                let (value, factor) = grown.terms.remove(position);
                self.add_parts(&mut grown, self.ir.defining_op(value)?, factor)?;
                // A part of what a loop leaves behind would stay alive beside it, and a part of what is computed before
                // a loop may take a second register all through it.
                let (defined, here) = (
                    self.ir.defining_block(value)?,
                    self.ir.parent_block(self.op)?,
                );
                let is_outside = self
                    .loops
                    .innermost(defined)
                    .is_none_or(|header| self.loops.contains(header, here));
                let pays =
                    self.is_nearby(value) || is_outside && grown.terms.len() <= sum.terms.len();
                let may_fold =
                    !only_unshared || self.ir.only_use(value).is_some() && self.is_nearby(value);
                (pays && may_fold && grown.is_address()).then_some(grown)
            });
            let Some(grown) = grown else { break };
            sum = grown;
        }
        sum
    }

    /// Adds `factor` times the result of `op`, in terms of its operands.
    fn add_parts(&self, sum: &mut Sum, op: Op, factor: i64) -> Option<()> {
        let ir = self.ir;
        let mut add = |value, factor: i64| match self.immediate(value) {
            Some(number) => {
                sum.offset = sum.offset.wrapping_add(factor.wrapping_mul(number.into()))
            }
            None => sum.terms.push((value, factor)),
        };
        match *ir.operands(op) {
            [lhs, rhs] if ops![arith::AddI, arith::SubI, cfg::PtrAdd].contains(&ir.kind(op)) => {
                add(lhs, factor);
                add(
                    rhs,
                    if ir.is::<arith::SubI>(op) {
                        -factor
                    } else {
                        factor
                    },
                );
            }
            [lhs, rhs] if ir.is::<arith::MulI>(op) => {
                let (part, by) = self
                    .integer(rhs)
                    .map(|by| (lhs, by))
                    .or_else(|| Some((rhs, self.integer(lhs)?)))?;
                add(part, factor.checked_mul(by)?);
            }
            [lhs, rhs] if ir.is::<arith::ShLI>(op) => add(
                lhs,
                factor << self.integer(rhs).filter(|by| (0..4).contains(by))?,
            ),
            [input]
                if ops![
                    arith::IndexCast,
                    arith::IndexCastUI,
                    cfg::PtrToInt,
                    cfg::IntToPtr
                ]
                .contains(&ir.kind(op)) =>
            {
                (self.form(input) == self.result_form(op)).then(|| add(input, factor))?;
            }
            _ => return None,
        }
        Some(())
    }

    pub(super) fn address_of_sum(&mut self, sum: &Sum) -> Address<Virtual> {
        let mut terms = sum.terms.clone();
        terms.sort_by_key(|&(value, scale)| (scale, self.local_buffer(value).is_none()));
        let (mut address, index) = match terms[..] {
            [(base, 1), ref index @ ..] => (
                self.local_buffer(base)
                    .unwrap_or_else(|| past(self.reg(base), 0)),
                index.first().copied(),
            ),
            // Without a base, an address takes four more bytes.
            [(value, 2)] => (past(self.reg(value), 0), Some((value, 1))),
            _ => (Address::new(Base::None, 0), terms.first().copied()),
        };
        address.index = index.map(|(value, scale)| (Reg::Use(self.reg(value), None), scale as u8));
        address.offset += sum.offset as i32;
        address
    }

    /// The place in the frame that `value` points to, if that is fixed.
    pub(super) fn local_buffer(&self, value: Value) -> Option<Address<Virtual>> {
        let start = self.survey.buffers[value]?;
        let is_aligned =
            self.ir.defined_by::<cfg::Alloca>(value)?.alignment(self.ir) <= STACK_ALIGNMENT.into();
        is_aligned.then(|| Address::new(Base::Frame(Area::Locals), start))
    }
}
