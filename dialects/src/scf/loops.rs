//! Loops that run in order.

use terrace_ir::prelude::*;

use super::Yield;
use crate::common::verify_types;
use crate::structured::{self, Assignments, counted_loop};

/// Counts from `lower` up to, but not including, `upper`, carrying values from one iteration to the
/// next.
#[op("scf.for", is(SingleBlock, RecursiveEffects), terminator = Yield)]
pub struct For<T: IntOrIndex> {
    lower: Operand<T>,
    upper: Operand<T>,
    /// It has to be positive.
    step: Operand<T>,
    /// What the first iteration receives.
    inits: Vec<Operand>,
    /// What the last iteration gives, or `inits` if there is none.
    results: Vec<Def>,
    /// Reads the bounds and the step as unsigned.
    #[name = "unsignedCmp"]
    unsigned: Option<Flag>,
    body: Region,
}

counted_loop!(For, always_iterates = has_trips);

/// Bounds that are not negative compare alike, signed or not.
fn has_trips(op: For, ir: &Ir) -> bool {
    match (ir.constant_int(op.lower(ir)), ir.constant_int(op.upper(ir))) {
        (Some(lower), Some(upper)) => 0 <= lower && lower < upper,
        _ => false,
    }
}

impl For {
    /// Inserts a loop whose body passes on what it carries. Fill it at [`inside`](Self::inside).
    pub fn create(
        builder: &mut Builder<'_>,
        lower: Value,
        upper: Value,
        step: Value,
        inits: &[Value],
    ) -> Self {
        let counter = builder.ty(lower);
        let carried = builder.types(inits);
        let op = Self::build(builder, lower, upper, step, inits, &carried);
        structured::add_body::<Yield>(builder, op.body(builder), &[counter], &carried);
        op
    }

    /// The start, end and step as numbers, from `value`'s reading of each.
    fn range<E>(self, ir: &Ir, value: impl Fn(Value) -> Result<Int, E>) -> Result<[i128; 3], E> {
        let read = |int: Int| {
            if self.unsigned(ir).is_some() {
                int.unsigned().into()
            } else {
                int.signed().into()
            }
        };
        Ok([
            read(value(self.lower(ir))?),
            read(value(self.upper(ir))?),
            read(value(self.step(ir))?),
        ])
    }
}

impl CountedLoop for For {
    fn loop_ranges(&self, ir: &Ir) -> Option<Vec<LoopRange>> {
        if self.unsigned(ir).is_some() {
            return None;
        }
        Some(vec![LoopRange {
            counter: self.counter(ir),
            lower: AppliedMap::symbol(self.lower(ir)),
            upper: AppliedMap::symbol(self.upper(ir)),
            step: LoopStep::of(ir, self.step(ir)),
        }])
    }

    fn loop_body(&self, ir: &Ir) -> Block {
        self.block(ir)
    }

    fn initial_values(&self, ir: &Ir) -> Vec<Value> {
        self.inits(ir).to_vec()
    }
}

impl Verify for For {
    fn verify(&self, ir: &Ir) -> Result {
        structured::verify_loop::<Yield>(
            ir,
            (*self).into(),
            &[ir.ty(self.lower(ir))],
            self.inits(ir),
        )
    }
}

impl Interpret for For {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let [start, end, step] = self.range(ir, |value| frame.int(value))?;
        let like = frame.int(self.lower(ir))?;
        if step <= 0 && start < end {
            return Err(frame.error(format_args!("has the step {step}, which is not positive")));
        }
        let counters = structured::count(start, end, step).map(|counter| like.with_value(counter));
        structured::run_loop(frame, self.body(ir), counters, self.inits(ir))
    }
}

/// A loop that runs never or once is no loop, and what never changes need not be carried.
impl Canonicalize for For {
    fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
        let constant = |value| {
            crate::arith::splat_of(builder, value)
                .and_then(|datum| datum.int().ok())
                .ok_or(())
        };
        let inits = self.inits(builder).to_vec();
        match self.range(builder, constant) {
            Ok([start, end, _]) if start >= end => builder.replace_op(*self, &inits).map(|()| true),
            Ok([start, end, step]) if start + step >= end => {
                let args = [&[self.lower(builder)], inits.as_slice()].concat();
                structured::replace_by_region(builder, (*self).into(), self.body(builder), &args)
            }
            _ => structured::forward_unchanged_values(builder, (*self).into()),
        }
    }
}

impl Syntax for For {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        if parser.eat("unsigned") {
            state.add_attr("unsignedCmp", Flag);
        }
        let mut counter = parser.argument(Type::index())?;
        let mut bounds = Vec::new();
        for before in ["=", "to", "step"] {
            parser.expect(before)?;
            bounds.push(parser.operand()?);
        }
        let iter_args = structured::parse_iter_args(parser, state)?;
        if parser.at(":") {
            counter.ty = parser.colon_type()?;
        }
        for bound in parser.resolve_all(&bounds, counter.ty)? {
            state.add_operands(&[bound]);
        }
        structured::parse_loop_body(parser, state, counter, iter_args)
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(
            if self.unsigned(ir).is_some() {
                " unsigned "
            } else {
                " "
            },
            "",
            &[self.counter(ir)],
        );
        for (before, bound) in [
            (" = ", self.lower(ir)),
            (" to ", self.upper(ir)),
            (" step ", self.step(ir)),
        ] {
            printer.values(before, "", &[bound]);
        }
        structured::print_iter_args(printer, self.into(), self.carried(ir), self.inits(ir));
        let ty = ir.ty(self.counter(ir));
        if !ty.is_index() {
            write!(printer, " : {ty}");
        }
        structured::print_loop_body(printer, self.into(), &["unsignedCmp"]);
    }
}

/// Runs `before`, and as long as its condition holds, `after` and `before` again.
#[op("scf.while", is(SingleBlock, RecursiveEffects))]
pub struct While {
    /// What `before` receives at first; later it receives what `after` yields.
    inits: Vec<Operand>,
    /// What `before` passes on when its condition fails.
    results: Vec<Def>,
    before: Region,
    after: Region,
}

impl Verify for While {
    fn verify(&self, ir: &Ir) -> Result {
        let carried = ir.types(self.inits(ir));
        let passed = ir.types(self.results(ir));
        structured::verify_args(ir, *self, self.before(ir), "its first region", &carried)?;
        structured::verify_args(ir, *self, self.after(ir), "its second region", &passed)?;
        structured::verify_yields::<Yield>(ir, self.after(ir), &carried)?;
        let last = ir
            .last_op(structured::only_block(ir, self.before(ir)))
            .and_then(|op| ir.cast::<Condition>(op));
        let condition = last
            .ok_or_else(|| ir.error(*self, "needs its first region to end in 'scf.condition'"))?;
        verify_types(
            ir,
            condition,
            "what it passes on",
            condition.args(ir),
            &passed,
        )
    }
}

impl LoopLike for While {
    fn loop_regions(&self, ir: &Ir) -> Vec<Region> {
        vec![self.before(ir), self.after(ir)]
    }
}

impl Interpret for While {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let mut carried = frame.get_all(self.inits(ir));
        loop {
            let mut passed = frame.run_region(self.before(ir), &carried)?;
            let condition = passed.remove(0).int().map_err(|trap| frame.trap(trap))?;
            if condition.is_zero() {
                return frame.finish(passed);
            }
            carried = frame.run_region(self.after(ir), &passed)?;
        }
    }
}

impl Syntax for While {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let assignments = if parser.at("(") {
            Assignments::parse(parser)?
        } else {
            Assignments::default()
        };
        parser.expect(":")?;
        let (carried, results) = parser.functional_type()?;
        state.result_types.extend(results);
        let args = assignments.resolve(parser, state, &carried)?;
        parser.region(state, &args)?;
        parser.expect("do")?;
        parser.region(state, &[])?;
        parser.keyword_attr_dict(state)
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        if let inits @ [_, ..] = self.inits(ir) {
            structured::print_assignments(
                printer,
                " (",
                ir.args(structured::only_block(ir, self.before(ir))),
                inits,
            );
        }
        printer.text(" : ");
        printer.functional_type(&ir.types(self.inits(ir)), &ir.types(self.results(ir)));
        printer.op_list(
            " ",
            " do ",
            [self.before(ir)],
            OpPrinter::region_without_arguments,
        );
        printer.region(self.after(ir));
        printer.keyword_attr_dict(self, &[]);
    }
}

/// Ends the first region of a `while`: `args` go to the second if the condition holds, and out of
/// the loop if not.
#[op(
    "scf.condition",
    format = "`(` $condition `)` attr-dict ($args^ `:` type($args))?",
    is(Pure, Yields),
    parent("scf.while")
)]
pub struct Condition {
    condition: Operand<I1>,
    args: Vec<Operand>,
}
