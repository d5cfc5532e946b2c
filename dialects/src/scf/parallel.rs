//! The loop whose iterations may run in any order, and its reductions.

use terrace_ir::prelude::*;

use crate::common::verify_types;
use crate::structured;

/// Runs its body at each point of a box, in any order, and combines what the iterations give.
#[op("scf.parallel", is(SingleBlock, RecursiveEffects), terminator = Reduce)]
pub struct Parallel {
    lower: Vec<Operand<Index>>,
    upper: Vec<Operand<Index>>,
    /// They have to be positive.
    steps: Vec<Operand<Index>>,
    /// What each reduction starts from.
    inits: Vec<Operand>,
    results: Vec<Def>,
    body: Region,
}

impl Parallel {
    /// The op that ends an iteration.
    pub fn terminator(self, ir: &Ir) -> Reduce {
        ir.cast(structured::terminator(ir, self.body(ir)))
            .expect("a verified loop ends in a reduce")
    }
}

impl Verify for Parallel {
    fn verify(&self, ir: &Ir) -> Result {
        let rank = self.steps(ir).len();
        let reduced = ir.types(self.inits(ir));
        let is_box = rank > 0 && self.lower(ir).len() == rank && self.upper(ir).len() == rank;
        ensure!(
            ir,
            *self,
            is_box,
            "needs two bounds and a step for each of at least one dimension"
        );
        let advances = |&step: &Value| ir.constant_int(step).is_none_or(|step| step > 0);
        ensure!(
            ir,
            *self,
            self.steps(ir).iter().all(advances),
            "needs its steps to be positive"
        );
        verify_types(ir, *self, "its results", self.results(ir), &reduced)?;
        structured::verify_args(
            ir,
            *self,
            self.body(ir),
            "its body",
            &vec![Type::index(); rank],
        )?;
        structured::verify_yields::<Reduce>(ir, self.body(ir), &reduced)
    }
}

impl LoopLike for Parallel {
    fn loop_regions(&self, ir: &Ir) -> Vec<Region> {
        vec![self.body(ir)]
    }
}

impl CountedLoop for Parallel {
    fn loop_ranges(&self, ir: &Ir) -> Option<Vec<LoopRange>> {
        let counters = ir.args(self.loop_body(ir)).iter().enumerate();
        let ranges = counters.map(|(dim, &counter)| LoopRange {
            counter,
            lower: AppliedMap::symbol(self.lower(ir)[dim]),
            upper: AppliedMap::symbol(self.upper(ir)[dim]),
            step: LoopStep::of(ir, self.steps(ir)[dim]),
        });
        Some(ranges.collect())
    }

    fn loop_body(&self, ir: &Ir) -> Block {
        structured::only_block(ir, self.body(ir))
    }

    fn is_parallel(&self, _: &Ir) -> bool {
        true
    }
}

/// The start, end and step of each dimension.
pub(super) fn ranges(
    frame: &Frame<'_, '_>,
    lower: &[i64],
    upper: &[i64],
    steps: &[i64],
) -> Result<Vec<[i64; 3]>> {
    if steps.iter().any(|&step| step <= 0) {
        return Err(frame.error("has a step that is not positive"));
    }
    Ok((0..steps.len())
        .map(|dim| [lower[dim], upper[dim], steps[dim]])
        .collect())
}

impl Interpret for Parallel {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let lower = frame.signed_all(self.lower(ir))?;
        let upper = frame.signed_all(self.upper(ir))?;
        let ranges = ranges(frame, &lower, &upper, &frame.signed_all(self.steps(ir))?)?;
        let mut totals = frame.get_all(self.inits(ir));
        let combiners = self.terminator(ir).combiners(ir);
        structured::for_each_point(&ranges, |point| {
            let parts = structured::run_at(frame, self.body(ir), point)?;
            for ((total, part), &combiner) in totals.iter_mut().zip(parts).zip(combiners) {
                *total = frame
                    .run_region(combiner, &[total.clone(), part])?
                    .swap_remove(0);
            }
            Ok(())
        })?;
        frame.finish(totals)
    }
}

impl Syntax for Parallel {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let counters = parser.list("(", ")", |parser| parser.argument(Type::index()))?;
        for before in ["=", "to", "step"] {
            parser.expect(before)?;
            state.add_operands(&parser.op_list("(", ")", |parser| parser.value(Type::index()))?);
        }
        let inits = if parser.eat("init") {
            parser.list("(", ")", Parser::operand)?
        } else {
            Vec::new()
        };
        structured::parse_result_types(parser, state)?;
        let inits = parser.resolve_each(&inits, &state.result_types)?;
        state.add_operands(&inits);
        parser.region(state, &counters)?;
        parser.attr_dict(state)
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(
            " (",
            ")",
            ir.args(structured::only_block(ir, self.body(ir))),
        );
        printer.values(" = (", ")", self.lower(ir));
        printer.values(" to (", ")", self.upper(ir));
        printer.values(" step (", ")", self.steps(ir));
        if let inits @ [_, ..] = self.inits(ir) {
            printer.values(" init (", ")", inits);
        }
        structured::print_result_types(printer, self);
        structured::print_loop_body(printer, self.into(), &[]);
    }
}

/// Ends an iteration of a `parallel`, with its part of each reduction.
#[op(
    "scf.reduce",
    is(Yields, SingleBlock, RecursiveEffects),
    parent("scf.parallel")
)]
pub struct Reduce {
    parts: Vec<Operand>,
    /// For each part, a region that combines two values of its type.
    combiners: Vec<Region>,
}

impl Verify for Reduce {
    fn verify(&self, ir: &Ir) -> Result {
        let parts = self.parts(ir);
        let combiners = self.combiners(ir);
        ensure!(
            ir,
            *self,
            parts.len() == combiners.len(),
            "needs a region for each of its {} values",
            parts.len()
        );
        for (ty, &combiner) in ir.types(parts).into_iter().zip(combiners) {
            structured::verify_args(ir, *self, combiner, "each region", &[ty, ty])?;
            structured::verify_yields::<ReduceReturn>(ir, combiner, &[ty])?;
        }
        Ok(())
    }
}

impl Syntax for Reduce {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let mut parts = Vec::new();
        if parser.eat("(") {
            parts = parser.typed_values()?;
            parser.expect(")")?;
        }
        state.add_operands(&parts);
        for index in 0..parts.len() {
            if index > 0 {
                parser.expect(",")?;
            }
            parser.region(state, &[])?;
        }
        parser.attr_dict(state)
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        if let parts @ [_, ..] = self.parts(ir) {
            printer.op_list("(", ")", [parts], OpPrinter::typed_values);
            printer.op_list(
                " ",
                "",
                self.combiners(ir).iter().copied(),
                OpPrinter::region,
            );
        }
        printer.attr_dict(self, &[]);
    }
}

/// Gives the combination of two parts of a reduction.
#[op(
    "scf.reduce.return",
    format = "$value attr-dict `:` type($value)",
    is(Pure, Yields),
    parent("scf.reduce")
)]
pub struct ReduceReturn {
    value: Operand,
}
