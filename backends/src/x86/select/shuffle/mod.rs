//! Selects any choice of bytes from two registers.
//!
//! A shuffle becomes a [`Mask`] of bytes, for which [`plan`] finds the cheapest instructions:
//!
//! ```text
//! shuffle a, b [0, 2, 4, 6, 8, 10, 12, 14] : vector<8xf32>   =>   vshufps t, a, b, 0x88;  vpermq r, t, 0xd8
//! ```
//!
//! | File | Holds |
//! |---|---|
//! | `mask` | what has to be done |
//! | `plan` | instructions that are not yet emitted, and their cost |
//! | `single`, `evex` | the masks that one instruction does |
//! | `compose` | the ways of taking other masks apart |

mod compose;
mod evex;
mod mask;
mod plan;
mod single;

use terrace_dialects::vector::Shuffle;
use terrace_dialects::x86::Opcode::*;
use terrace_dialects::x86::{Operand, Size};
use terrace_ir::prelude::*;

pub(super) use self::compose::plan;
pub(super) use self::mask::{BLOCK, Mask, Pick};
pub(super) use self::plan::Plan;
use self::plan::Step;
use super::operands::pooled;
use super::{Feature, Selector, read};
use crate::machine::{Select, Table, VReg};
use crate::selection_table;

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    Shuffle(..) as shuffle => s.shuffle(shuffle);
};

/// A source of a plan.
#[derive(Clone, Copy)]
pub(super) enum Input {
    /// One that may still be folded from memory.
    Value(Value),
    Register(VReg),
}

/// The lanes of a vector, as those of at most two others.
pub(super) struct Lanes {
    pub sources: Vec<Value>,
    pub picks: Vec<Pick>,
}

impl Step {
    fn result_size(&self) -> Size {
        match self.opcode {
            Vextracti128 => Size::Xmmword,
            Vextracti64x4 => Size::Ymmword,
            _ => self.size,
        }
    }

    fn operand_size(&self, position: usize) -> Size {
        match self.opcode {
            Vinserti128 if position == 1 => Size::Xmmword,
            Vinserti64x4 if position == 1 => Size::Ymmword,
            Vpbroadcastb | Vpbroadcastw | Vpbroadcastd | Vpbroadcastq => Size::Xmmword,
            _ => self.size,
        }
    }

    fn takes_memory(&self, position: usize) -> bool {
        match self.opcode {
            Psllw | Pslld | Psllq | Pslldq | Psrlw | Psrld | Psrlq | Psrldq => false,
            Vpbroadcastb | Vpbroadcastw | Vpbroadcastd | Vpbroadcastq => false,
            Vextracti128 | Vextracti64x4 => false,
            Vpblendvb => position == 1,
            _ => position + 1 == self.operands.len(),
        }
    }
}

impl Selector {
    pub(super) fn lanes_of(&self, shuffle: Shuffle) -> Lanes {
        let [first, second] = self.operands(shuffle);
        let first_lanes = self.ty(first).lanes as usize;
        let mut sources = Vec::new();
        let mut picks = Vec::new();
        for &position in &shuffle.mask(&self.ir) {
            let (value, lane) = match usize::try_from(position) {
                Ok(lane) if lane < first_lanes => (first, lane),
                Ok(lane) => (second, lane - first_lanes),
                Err(_) => {
                    picks.push(Pick::Any);
                    continue;
                }
            };
            if self.is_zero_vector(value) {
                picks.push(Pick::Zero);
                continue;
            }
            if !sources.contains(&value) {
                sources.push(value);
            }
            picks.push(Pick::Of(usize::from(sources[0] != value), lane));
        }
        if sources.is_empty() {
            sources.push(first);
        }
        Lanes { sources, picks }
    }

    fn is_zero_vector(&self, value: Value) -> bool {
        let splat = terrace_dialects::arith::splat_of(&self.ir, value);
        splat.and_then(|lane| lane.bits()) == Some(0)
    }

    /// The size of the registers in which the present op's result is made from `sources`.
    pub(super) fn working_size(&self, sources: &[Value]) -> Size {
        let sizes = sources.iter().map(|&source| self.ty(source).size());
        sizes.fold(self.result_ty().size(), Size::max)
    }

    fn shuffle(&mut self, shuffle: Shuffle) -> VReg {
        let lanes = self.lanes_of(shuffle);
        if let Some(repeated) = self.repeated_load(&lanes) {
            return repeated;
        }
        let bytes = self.result_ty().bits as usize / 8;
        let mask = Mask::of_lanes(self.working_size(&lanes.sources), bytes, &lanes.picks);
        self.shuffle_values(&plan(&mask, self.cpu), &lanes.sources)
    }

    /// Copies of a short vector in memory, which take no more than a load.
    fn repeated_load(&mut self, lanes: &Lanes) -> Option<VReg> {
        let [source] = lanes.sources[..] else {
            return None;
        };
        let ty = self.ty(source);
        let size = ty.memory_size();
        let is_copy = |(at, &pick): (usize, &Pick)| {
            pick == Pick::Any || pick == Pick::Of(0, at % ty.lanes as usize)
        };
        let is_repeated = lanes.picks.iter().enumerate().all(is_copy);
        if !is_repeated || self.result_ty().lanes <= ty.lanes || !self.has(Feature::Avx2) {
            return None;
        }
        self.foldable_load(source, size)?;
        let opcode = match size {
            Size::Dword => Vpbroadcastd,
            Size::Qword => Vpbroadcastq,
            Size::Xmmword if self.has(Feature::Avx512) => Vbroadcasti32x4,
            Size::Xmmword => Vbroadcasti128,
            _ => Vbroadcasti64x4,
        };
        let memory = self.source(source, size);
        Some(self.def(opcode, self.result_ty().size(), [memory]))
    }

    pub(super) fn shuffle_values(&mut self, plan: &Plan, sources: &[Value]) -> VReg {
        let inputs: Vec<Input> = sources.iter().copied().map(Input::Value).collect();
        self.follow(plan, &inputs)
    }

    pub(super) fn shuffle_registers(&mut self, mask: &Mask, sources: &[VReg]) -> VReg {
        let inputs: Vec<Input> = sources.iter().copied().map(Input::Register).collect();
        self.follow(&plan(mask, self.cpu), &inputs)
    }

    fn follow(&mut self, plan: &Plan, inputs: &[Input]) -> VReg {
        let mut emitter = Emitter {
            whole: plan,
            inputs,
            done: Vec::new(),
        };
        emitter.register(self, plan)
    }
}

/// Emits the instructions of a plan.
struct Emitter<'p> {
    whole: &'p Plan,
    inputs: &'p [Input],
    done: Vec<(&'p Plan, VReg)>,
}

impl<'p> Emitter<'p> {
    fn register(&mut self, s: &mut Selector, plan: &'p Plan) -> VReg {
        if let Some(&(_, register)) = self.done.iter().find(|(done, _)| *done == plan) {
            return register;
        }
        let register = match plan {
            Plan::Source(source) => match self.inputs[*source] {
                Input::Value(value) => s.reg(value),
                Input::Register(register) => register,
            },
            // That clears the whole register.
            Plan::Zero => s.def(Zero, Size::Xmmword, []),
            Plan::Constant(bytes) => {
                let size = Size::holding(bytes.len() as u32 * 8);
                s.def(Movups, size, [pooled(size, 8, |at| bytes[at].into())])
            }
            Plan::Step(step) => {
                let mut operands = Vec::new();
                for position in 0..step.operands.len() {
                    operands.push(self.operand(s, step, position));
                }
                operands.extend(step.immediate.map(|it| Operand::Immediate(it as i64)));
                s.def(step.opcode, step.result_size(), operands)
            }
        };
        self.done.push((plan, register));
        register
    }

    fn operand(&mut self, s: &mut Selector, step: &'p Step, position: usize) -> Operand {
        let plan = &step.operands[position];
        let size = step.operand_size(position);
        match *plan {
            _ if !step.takes_memory(position) => {}
            Plan::Constant(ref bytes) => return pooled(size, 8, |at| bytes[at].into()),
            Plan::Source(source) => {
                if let Input::Value(value) = self.inputs[source]
                    && (s.is_constant(value) || s.foldable_load(value, size).is_some())
                    && self.is_read_once(plan)
                {
                    return s.source(value, size);
                }
            }
            _ => {}
        }
        read(self.register(s, plan), size)
    }

    fn is_read_once(&self, plan: &Plan) -> bool {
        let operands = self.whole.parts().into_iter().flat_map(Plan::operands);
        operands.filter(|&operand| operand == plan).count() == 1
    }
}
