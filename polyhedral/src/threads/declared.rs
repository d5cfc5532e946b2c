//! The loops that a program itself calls parallel become `affine.for`, which the rest works on.
//!
//! ```text
//! parallel (i, j) in (0, 0)..(m, n) { S }    =>    for i in 0..m { for j in 0..n { S } }
//! ```

use terrace_dialects::affine::{For, Max, Min};
use terrace_dialects::arith::{AddI, CeilDivSI, MulI, SubI};
use terrace_ir::prelude::*;

/// Makes an `affine.for` of each dimension of the [parallel](CountedLoop::is_parallel) loops
/// without reductions, and returns those.
pub(super) fn make_affine(ir: &mut Ir) -> Result<Vec<For>> {
    let is_declared = |&op: &Op| {
        let counted = ir.interface::<dyn CountedLoop>(op);
        counted.is_some_and(|counted| counted.is_parallel(ir)) && ir.results(op).is_empty()
    };
    let declared: Vec<Op> = ir.descendants(ir.root()).filter(is_declared).collect();
    let mut loops = Vec::new();
    for op in declared {
        let counted = ir
            .interface::<dyn CountedLoop>(op)
            .expect("it is a counted loop");
        let body = counted.loop_body(ir);
        let Some(ranges) = counted.loop_ranges(ir) else {
            continue;
        };
        if !ranges.iter().all(|range| ir.ty(range.counter).is_index()) {
            continue;
        }
        let builder = &mut Builder::before(ir, op);
        let dimensions: Vec<_> = ranges
            .iter()
            .map(|range| Dimension::new(builder, range))
            .collect();
        let mut counters = Vec::new();
        for Dimension {
            lower,
            upper,
            step,
            scale,
        } in dimensions
        {
            let new = For::create(builder, &lower, &upper, step, &[]);
            builder.set_point(new.inside(builder));
            let mut counter = new.counter(builder);
            if let Some(Scale { start, step }) = scale {
                let offset = MulI::build(builder, counter, step);
                counter = AddI::build(builder, start, offset);
            }
            counters.push(counter);
            loops.push(new);
        }
        let inside = builder.point();
        if let Some(end) = ir.terminator(body) {
            ir.erase_op(end)?;
        }
        ir.inline_block(body, inside, &counters);
        ir.erase_op(op)?;
    }
    Ok(loops)
}

/// The old counter is `start + step * number` in the iteration of that number.
struct Scale {
    start: Value,
    step: Value,
}

/// The affine loop for one range. If the step is no constant, it counts iterations.
struct Dimension {
    lower: AppliedMap,
    upper: AppliedMap,
    step: i64,
    scale: Option<Scale>,
}

impl Dimension {
    fn new(builder: &mut Builder<'_>, range: &LoopRange) -> Self {
        match range.step {
            LoopStep::Constant(step) => Self {
                lower: range.lower.composed(builder),
                upper: range.upper.composed(builder),
                step,
                scale: None,
            },
            LoopStep::Value(step) => {
                let start = Max::create(builder, &range.lower);
                let end = Min::create(builder, &range.upper);
                let length = SubI::build(builder, end, start);
                let trips = CeilDivSI::build(builder, length, step);
                Self {
                    lower: AppliedMap::constant(0),
                    upper: AppliedMap::symbol(trips),
                    step: 1,
                    scale: Some(Scale { start, step }),
                }
            }
        }
    }
}
