//! A few instructions that do a shuffle, before any is emitted.

use std::rc::Rc;

use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::x86::Size;

/// How to get a register.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::x86::select) enum Plan {
    /// An operand of the shuffle.
    Source(usize),
    Zero,
    /// These bytes.
    Constant(Rc<[u8]>),
    Step(Rc<Step>),
}

/// An instruction.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::x86::select) struct Step {
    pub(super) opcode: Opcode,
    /// That of the largest register which it names.
    pub(super) size: Size,
    pub(super) operands: Vec<Plan>,
    pub(super) immediate: Option<usize>,
}

impl Step {
    /// Processors have fewer units that shuffle than units for logic, and take longer to cross
    /// blocks.
    fn cost(&self) -> u32 {
        match self.opcode {
            Pand | Por | Vpblendd | Vpternlogd => 2,
            Psllw | Pslld | Psllq | Psrlw | Psrld | Psrlq | Pblendw => Plan::SHIFT_COST,
            Vpermd | Vpermq | Vperm2i128 | Vinserti128 | Vextracti128 => Plan::CROSSING_COST,
            Vextracti64x4 | Vinserti64x4 | Valignd | Vshufi32x4 => Plan::CROSSING_COST,
            Vpermb | Vpermw | Vpermt2b | Vpermt2w | Vpermt2d => Plan::CROSSING_COST,
            _ => 4,
        }
    }
}

impl Plan {
    /// The cost of a shift of lanes.
    pub(in crate::x86::select) const SHIFT_COST: u32 = 3;
    /// The cost of an instruction that moves bytes between blocks.
    pub(in crate::x86::select) const CROSSING_COST: u32 = 6;

    pub(super) fn step(
        opcode: Opcode,
        size: Size,
        operands: &[Self],
        immediate: impl Into<Option<usize>>,
    ) -> Self {
        Self::Step(Rc::new(Step {
            opcode,
            size,
            operands: operands.to_vec(),
            immediate: immediate.into(),
        }))
    }

    /// The constant with `number(n)` in its lane `n` of so many `bytes`.
    pub(super) fn constant(size: Size, bytes: usize, number: impl Fn(usize) -> usize) -> Self {
        let byte = |at: usize| (number(at / bytes) as u64).to_le_bytes()[at % bytes];
        Self::Constant((0..size.bytes() as usize).map(byte).collect())
    }

    /// `self`, with zeros in the bytes that are not kept.
    pub(super) fn keeping(self, size: Size, is_kept: impl Fn(usize) -> bool) -> Self {
        let kept = Self::constant(size, 1, |at| if is_kept(at) { 0xff } else { 0 });
        Self::step(Pand, size, &[self, kept], None)
    }

    /// The same on the results of other plans.
    pub(super) fn on(&self, sources: &[Self]) -> Self {
        match self {
            Self::Source(source) => sources[*source].clone(),
            Self::Step(step) => {
                let operands: Vec<Self> = step.operands.iter().map(|it| it.on(sources)).collect();
                Self::step(step.opcode, step.size, &operands, step.immediate)
            }
            other => other.clone(),
        }
    }

    /// Its different parts, each after its operands.
    pub(super) fn parts(&self) -> Vec<&Self> {
        let mut parts = Vec::new();
        self.add_parts(&mut parts);
        parts
    }

    fn add_parts<'p>(&'p self, parts: &mut Vec<&'p Self>) {
        if parts.contains(&self) {
            return;
        }
        for operand in self.operands() {
            operand.add_parts(parts);
        }
        parts.push(self);
    }

    pub(super) fn operands(&self) -> &[Self] {
        match self {
            Self::Step(step) => &step.operands,
            _ => &[],
        }
    }

    /// A number by which plans can be compared.
    pub(in crate::x86::select) fn cost(&self) -> u32 {
        let own_cost = |part: &Self| match part {
            Self::Source(_) => 0,
            Self::Zero | Self::Constant(_) => 1,
            Self::Step(step) => step.cost(),
        };
        self.parts().into_iter().map(own_cost).sum()
    }
}
