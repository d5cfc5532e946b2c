//! Hardware loops: finds the loops that the processor can count by itself.
//!
//! ```text
//!                                                  loop0(^body, n)
//! ^body: ...; i += 1; if i < n goto ^body    =>    ^body: ...; endloop0
//! ```

use rustc_hash::FxHashMap;
use terrace_dialects::arith::{self, IntPredicate};
use terrace_dialects::cfg::{Br, CmpIBr};
use terrace_ir::prelude::*;
use terrace_passes::analysis::NaturalLoops;

/// The jump into a hardware loop. It finds its end by the loop's number.
#[derive(Clone, Copy)]
pub(super) struct LoopStart {
    pub number: i32,
    pub trip_count: Value,
}

/// The branch at the bottom of a hardware loop.
#[derive(Clone, Copy)]
pub(super) struct LoopEnd {
    pub number: i32,
    /// The position of the successor that goes round again.
    pub back_edge: usize,
}

#[derive(Default)]
pub(super) struct HardwareLoops {
    pub starts: FxHashMap<Op, LoopStart>,
    pub ends: FxHashMap<Op, LoopEnd>,
}

impl HardwareLoops {
    /// Gives each such loop a block before it that computes its trip count.
    pub(crate) fn prepare(ir: &mut Ir) -> Self {
        let flow = ir.analysis::<ControlFlow>();
        let loops = ir.analysis::<NaturalLoops>();
        // There is one counter, which an inner loop or a callee would overwrite.
        let mut has_call = SideTable::<Block, bool>::default();
        for block in ir.blocks(ir.body_region()) {
            if let Some(header) = loops.innermost(block) {
                has_call[header] |= ir.ops(block).any(|op| ir.implements::<dyn CallLike>(op));
            }
        }
        let mut counted_loops = Vec::new();
        for &header in loops.headers() {
            if loops.is_innermost(header) && !has_call[header] {
                counted_loops.extend(Counted::find(ir, &flow, &loops, header));
            }
        }

        let mut found = Self::default();
        for (counted, number) in counted_loops.into_iter().zip(0..) {
            let jump = counted.split_entry(ir);
            let trip_count = counted.build_trip_count(&mut Builder::before(ir, jump));
            found.starts.insert(jump, LoopStart { number, trip_count });
            let back_edge = counted.back.index;
            found
                .ends
                .insert(counted.back.branch, LoopEnd { number, back_edge });
        }
        found
    }
}

/// A loop that goes round again while `counter + step < bound`.
struct Counted {
    entry: Edge,
    back: Edge,
    start: Value,
    bound: Value,
    is_signed: bool,
    trips: Trips,
}

enum Trips {
    Known(u32),
    /// The step is one, and the start is below the bound.
    Difference,
    /// The step is one, and the first step does not wrap.
    DifferenceOrOne,
}

/// `less < greater`.
#[derive(PartialEq)]
struct Inequality {
    less: Value,
    greater: Value,
    is_signed: bool,
}

/// What holds when control takes `edge`.
fn inequality_on(ir: &Ir, edge: Edge) -> Option<Inequality> {
    let branch = ir.cast::<CmpIBr>(edge.branch)?;
    let predicate = match edge.index {
        0 => branch.predicate(ir),
        _ => branch.predicate(ir).negated(),
    };
    let (less, greater) = match predicate {
        IntPredicate::Slt | IntPredicate::Ult => (branch.lhs(ir), branch.rhs(ir)),
        IntPredicate::Sgt | IntPredicate::Ugt => (branch.rhs(ir), branch.lhs(ir)),
        _ => return None,
    };
    Some(Inequality {
        less,
        greater,
        is_signed: predicate.is_signed(),
    })
}

impl Counted {
    fn find(ir: &Ir, flow: &ControlFlow, loops: &NaturalLoops, header: Block) -> Option<Self> {
        let &[first, second] = flow.predecessors(header) else {
            return None;
        };
        let (entry, back) = if loops.contains(header, first.from) {
            (second, first)
        } else {
            (first, second)
        };
        let repeats = inequality_on(ir, back)?;
        let next = repeats.less;
        let bound = repeats.greater;
        let is_signed = repeats.is_signed;
        let leaves = !loops.contains(header, ir.successors(back.branch)[1 - back.index]);
        let is_fixed =
            ir.constant(bound).is_some() || !loops.contains(header, ir.defining_block(bound)?);
        let is_word = ir.context().width(ir.ty(next)) == Some(32);
        if !leaves || !is_fixed || !is_word || loops.contains(header, entry.from) {
            return None;
        }

        let add = ir.defined_by::<arith::AddI>(next)?;
        let position = ir.args(header).iter().position(|&arg| arg == add.lhs(ir))?;
        if ir.successor_args(back.branch, back.index)[position] != next {
            return None;
        }
        let start = ir.successor_args(entry.branch, entry.index)[position];
        let step = arith::splat_int(ir, add.rhs(ir)).filter(|&step| step > 0)?;
        let number = |value| {
            arith::splat_int(ir, value)
                .map(|bits| if is_signed { bits } else { bits & 0xffff_ffff })
        };
        let most: i64 = if is_signed {
            i32::MAX.into()
        } else {
            u32::MAX.into()
        };
        let guard = match *flow.predecessors(entry.from) {
            [only] if ir.is::<Br>(entry.branch) => only,
            _ => entry,
        };
        let starts_below = Inequality {
            less: start,
            ..repeats
        };
        let trips = match (number(start), number(bound)) {
            (Some(start), Some(bound)) => {
                let trips = ((bound - start + step - 1) / step).max(1);
                if start + trips * step > most {
                    return None;
                }
                Trips::Known(u32::try_from(trips).ok()?)
            }
            _ if step != 1 => return None,
            _ if inequality_on(ir, guard) == Some(starts_below) => Trips::Difference,
            (Some(start), None) if start < most => Trips::DifferenceOrOne,
            _ => return None,
        };
        Some(Self {
            entry,
            back,
            start,
            bound,
            is_signed,
            trips,
        })
    }

    /// The jump into the loop, in a block that leads nowhere else.
    fn split_entry(&self, ir: &mut Ir) -> Op {
        let Edge { branch, index, .. } = self.entry;
        if ir.is::<Br>(branch) {
            return branch;
        }
        let between = ir.append_block(ir.body_region(), &[]);
        let target = ir.successor(branch, index);
        let location = ir.location(branch);
        ir.set_successor(branch, index, between.into());
        let builder = &mut Builder::new(ir, InsertPoint::End(between), location);
        Br::build(builder, target).into()
    }

    fn build_trip_count(&self, builder: &mut Builder<'_>) -> Value {
        let ty = builder.ty(self.start);
        let start = arith::splat_int(builder, self.start);
        let end = match self.trips {
            Trips::Known(trips) => return arith::int(builder, (trips as i32).into(), ty),
            Trips::Difference => self.bound,
            Trips::DifferenceOrOne => {
                let second = (start.unwrap_or(0) as i32).wrapping_add(1);
                let second = arith::int(builder, second.into(), ty);
                let greater = if self.is_signed {
                    arith::MaxSI::build
                } else {
                    arith::MaxUI::build
                };
                greater(builder, self.bound, second)
            }
        };
        if start == Some(0) {
            end
        } else {
            arith::SubI::build(builder, end, self.start)
        }
    }
}
