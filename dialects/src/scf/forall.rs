//! The loop whose iterations are threads.

use terrace_ir::prelude::*;

use crate::mixed::{self, MixedIndex};
use crate::structured;

const LIST_NAMES: [&str; 3] = ["staticLowerBound", "staticUpperBound", "staticStep"];

/// Runs its body at each point of a box, in any order. Terrace has no tensor ops, so it has no
/// shared outputs.
#[op("scf.forall", is(SingleBlock, RecursiveEffects))]
pub struct Forall {
    dynamic_lower: Vec<Operand<Index>>,
    dynamic_upper: Vec<Operand<Index>>,
    dynamic_steps: Vec<Operand<Index>>,
    /// Always empty.
    outputs: Vec<Operand>,
    #[name = "staticLowerBound"]
    static_lower: Box<[i64]>,
    #[name = "staticUpperBound"]
    static_upper: Box<[i64]>,
    #[name = "staticStep"]
    static_steps: Box<[i64]>,
    /// Which threads of a device take each dimension.
    mapping: Option<Attr>,
    body: Region,
}

impl Forall {
    fn stored(self, ir: &Ir) -> [(Box<[i64]>, &[Value]); 3] {
        let lower = (self.static_lower(ir), self.dynamic_lower(ir));
        let upper = (self.static_upper(ir), self.dynamic_upper(ir));
        [
            lower,
            upper,
            (self.static_steps(ir), self.dynamic_steps(ir)),
        ]
    }

    /// The starts, the ends and the steps.
    pub fn bounds(self, ir: &Ir) -> [Vec<MixedIndex>; 3] {
        self.stored(ir)
            .map(|(numbers, values)| mixed::join(&numbers, values))
    }
}

impl Verify for Forall {
    fn verify(&self, ir: &Ir) -> Result {
        let op = (*self).into();
        let rank = self.static_upper(ir).len();
        ensure!(
            ir,
            op,
            rank > 0 && self.outputs(ir).is_empty(),
            "needs at least one dimension, and no shared outputs"
        );
        for ((numbers, values), what) in
            self.stored(ir).into_iter().zip(["starts", "ends", "steps"])
        {
            mixed::verify(ir, op, what, (&numbers, values), rank)?;
        }
        structured::verify_args(
            ir,
            op,
            self.body(ir),
            "its body",
            &vec![Type::index(); rank],
        )?;
        structured::verify_yields::<InParallel>(ir, self.body(ir), &[])
    }
}

impl LoopLike for Forall {
    fn loop_regions(&self, ir: &Ir) -> Vec<Region> {
        vec![self.body(ir)]
    }
}

impl CountedLoop for Forall {
    fn loop_ranges(&self, ir: &Ir) -> Option<Vec<LoopRange>> {
        let bound = |index: MixedIndex| match index {
            MixedIndex::Static(number) => AppliedMap::constant(number),
            MixedIndex::Dynamic(value) => AppliedMap::symbol(value),
        };
        let [lower, upper, steps] = self.bounds(ir);
        let mut ranges = Vec::new();
        for (dim, &counter) in ir.args(self.loop_body(ir)).iter().enumerate() {
            let step = match steps[dim] {
                MixedIndex::Static(step) if step > 0 => LoopStep::Constant(step),
                MixedIndex::Static(_) => return None,
                MixedIndex::Dynamic(value) => LoopStep::of(ir, value),
            };
            ranges.push(LoopRange {
                counter,
                lower: bound(lower[dim]),
                upper: bound(upper[dim]),
                step,
            });
        }
        Some(ranges)
    }

    fn loop_body(&self, ir: &Ir) -> Block {
        structured::only_block(ir, self.body(ir))
    }

    fn is_parallel(&self, _: &Ir) -> bool {
        true
    }
}

impl Interpret for Forall {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let [lower, upper, steps] = self
            .bounds(frame.ir())
            .map(|list| mixed::evaluate(frame, &list));
        let ranges = super::parallel::ranges(frame, &lower?, &upper?, &steps?)?;
        let body = self.body(frame.ir());
        structured::for_each_point(&ranges, |point| {
            structured::run_at(frame, body, point).map(drop)
        })
        .map(|()| Flow::Next)
    }
}

impl Syntax for Forall {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let counters = parser.list("(", ")", |parser| parser.argument(Type::index()))?;
        let words = if parser.at("in") {
            [None, Some("in"), None]
        } else {
            ["=", "to", "step"].map(Some)
        };
        for ((name, word), default) in LIST_NAMES.into_iter().zip(words).zip([0i64, 0, 1]) {
            let mut values = Vec::new();
            match word {
                Some(word) => {
                    parser.expect(word)?;
                    values = mixed::parse_between(parser, state, name, ["(", ")"])?;
                }
                None => state.add_attr(name, vec![default; counters.len()].into_boxed_slice()),
            }
            state.add_operands(&values);
        }
        state.add_operands(&[]);
        let body = parser.region(state, &counters)?;
        if let Some(block) = parser
            .ir()
            .entry_block(body)
            .filter(|&block| parser.ir().terminator(block).is_none())
        {
            let builder = &mut Builder::new(parser.ir(), InsertPoint::End(block), state.location);
            let region = InParallel::build(builder).body(builder);
            builder.append_block(region, &[]);
        }
        parser.attr_dict(state)
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(
            " (",
            ")",
            ir.args(structured::only_block(ir, self.body(ir))),
        );
        let [lower, upper, steps] = self.bounds(ir);
        let is_all = |list: &[MixedIndex], number| {
            list.iter()
                .all(|&index| index == MixedIndex::Static(number))
        };
        if is_all(&lower, 0) && is_all(&steps, 1) {
            mixed::print_between(printer, [" in (", ")"], &upper);
        } else {
            for (open, list) in [(" = (", lower), (" to (", upper), (" step (", steps)] {
                mixed::print_between(printer, [open, ")"], &list);
            }
        }
        structured::print_loop_body(printer, self.into(), &LIST_NAMES);
    }
}

/// Ends an iteration of a `forall`. Its region is empty.
#[op(
    "scf.forall.in_parallel",
    format = "$body attr-dict",
    is(Pure, Yields, SingleBlock, NoTerminator),
    parent("scf.forall")
)]
pub struct InParallel {
    body: Region,
}

impl Verify for InParallel {
    fn verify(&self, ir: &Ir) -> Result {
        ensure!(
            ir,
            *self,
            ir.descendants(*self).next().is_none(),
            "needs its region to be empty"
        );
        Ok(())
    }
}
