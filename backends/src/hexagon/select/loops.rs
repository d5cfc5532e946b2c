//! Finds the loops that the hardware can count.

use rustc_hash::FxHashMap;
use terrace_dialects::arith::{self, IntPredicate};
use terrace_dialects::cfg::{Br, CmpIBr};
use terrace_ir::prelude::*;
use terrace_passes::analysis::NaturalLoops;

/// Each has a number, by which its start finds its end.
#[derive(Default)]
pub(super) struct HardwareLoops {
    /// For the jump into a loop, how often the body runs.
    pub starts: FxHashMap<Op, (i32, Value)>,
    /// For the branch at its bottom, the position of the successor that goes round again.
    pub ends: FxHashMap<Op, (i32, usize)>,
}

impl HardwareLoops {
    /// Gives each such loop a block before it that computes its trip count.
    pub fn prepare(ir: &mut Ir) -> Self {
        let (flow, loops) = (ir.analysis::<ControlFlow>(), ir.analysis::<NaturalLoops>());
        // There is one counter, which an inner loop or a callee would overwrite.
        let mut has_call = SideTable::<Block, bool>::default();
        for block in ir
            .blocks(ir.body_region())
            .filter(|&block| ir.ops(block).any(|op| ir.implements::<dyn CallLike>(op)))
        {
            loops
                .innermost(block)
                .into_iter()
                .for_each(|header| has_call[header] = true);
        }
        let headers = loops
            .headers()
            .iter()
            .filter(|&&header| loops.is_innermost(header) && !has_call[header]);
        let counted: Vec<Counted> = headers
            .filter_map(|&header| Counted::find(ir, &flow, &loops, header))
            .collect();
        let mut found = Self::default();
        for (counted, number) in counted.into_iter().zip(0..) {
            let jump = counted.split_entry(ir);
            found.starts.insert(
                jump,
                (
                    number,
                    counted.build_trip_count(&mut Builder::before(ir, jump)),
                ),
            );
            found
                .ends
                .insert(counted.back.branch, (number, counted.back.index));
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

/// The two values of which the first is less when control takes `edge`, and whether as signed numbers.
fn order_on(ir: &Ir, edge: Edge) -> Option<([Value; 2], bool)> {
    let branch = ir.cast::<CmpIBr>(edge.branch)?;
    let (lhs, rhs, predicate) = (branch.lhs(ir), branch.rhs(ir), branch.predicate(ir));
    let operands = match if edge.index == 0 {
        predicate
    } else {
        predicate.negated()
    } {
        IntPredicate::Slt | IntPredicate::Ult => [lhs, rhs],
        IntPredicate::Sgt | IntPredicate::Ugt => [rhs, lhs],
        _ => return None,
    };
    Some((operands, predicate.is_signed()))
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
        let ([next, bound], is_signed) = order_on(ir, back)?;
        let leaves = !loops.contains(header, ir.successors(back.branch)[1 - back.index]);
        let is_fixed =
            ir.constant(bound).is_some() || !loops.contains(header, ir.defining_block(bound)?);
        let is_word = ir.context().width(ir.ty(next)) == Some(32);
        (leaves && is_fixed && is_word && !loops.contains(header, entry.from)).then_some(())?;
        let add = ir.defined_by::<arith::AddI>(next)?;
        let position = ir.args(header).iter().position(|&arg| arg == add.lhs(ir))?;
        (ir.successor_args(back.branch, back.index)[position] == next).then_some(())?;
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
        let trips = match (number(start), number(bound)) {
            (Some(start), Some(bound)) => {
                let trips = ((bound - start + step - 1) / step).max(1);
                Trips::Known(
                    u32::try_from(trips)
                        .ok()
                        .filter(|_| start + trips * step <= most)?,
                )
            }
            _ if step != 1 => return None,
            _ if order_on(ir, guard) == Some(([start, bound], is_signed)) => Trips::Difference,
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
        let (between, target, location) = (
            ir.append_block(ir.body_region(), &[]),
            ir.successor(branch, index),
            ir.location(branch),
        );
        ir.set_successor(branch, index, between.into());
        Br::build(
            &mut Builder::new(ir, InsertPoint::End(between), location),
            target,
        )
        .into()
    }

    fn build_trip_count(&self, builder: &mut Builder<'_>) -> Value {
        let (ty, start) = (
            builder.ty(self.start),
            arith::splat_int(builder, self.start),
        );
        let end = match self.trips {
            Trips::Known(trips) => return arith::int(builder, (trips as i32).into(), ty),
            Trips::Difference => self.bound,
            Trips::DifferenceOrOne => {
                let second = arith::int(
                    builder,
                    (start.unwrap_or(0) as i32).wrapping_add(1).into(),
                    ty,
                );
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
