//! The loop that runs in order.

use terrace_ir::prelude::*;

use super::applied;
use super::{Apply, Yield};
use crate::structured::{self, counted_loop};

const BOUND_NAMES: [&str; 2] = ["lowerBoundMap", "upperBoundMap"];

/// Counts from the greatest result of one map up to, but not including, the least result of
/// another.
#[op("affine.for", is(SingleBlock, RecursiveEffects, ScopedOperands), terminator = Yield)]
pub struct For {
    lower_inputs: Vec<Operand<Index>>,
    upper_inputs: Vec<Operand<Index>>,
    /// What the first iteration receives.
    inits: Vec<Operand>,
    #[name = "lowerBoundMap"]
    lower_map: AffineMap,
    #[name = "upperBoundMap"]
    upper_map: AffineMap,
    /// A positive `index`.
    #[name = "step"]
    step_attr: Attr,
    /// What the last iteration gives, or `inits` if there is none.
    results: Vec<Def>,
    body: Region,
}

counted_loop!(For, always_iterates = has_trips);

fn has_trips(op: For, ir: &Ir) -> bool {
    op.trip_count(ir).is_some_and(|trips| trips > 0)
}

impl For {
    /// Inserts a loop whose body passes on what it carries. Fill it at [`inside`](Self::inside).
    pub fn create(
        builder: &mut Builder<'_>,
        lower: &AppliedMap,
        upper: &AppliedMap,
        step: i64,
        inits: &[Value],
    ) -> Self {
        let carried = builder.types(inits);
        let step = Attr::index(step);
        let op = Self::build(
            builder,
            &lower.operands,
            &upper.operands,
            inits,
            lower.map,
            upper.map,
            step,
            &carried,
        );
        structured::add_body::<Yield>(builder, op.body(builder), &[Type::index()], &carried);
        op
    }

    /// The candidates for its start, of which the greatest counts.
    pub fn lower(self, ir: &Ir) -> AppliedMap {
        AppliedMap::new(self.lower_map(ir), self.lower_inputs(ir))
    }

    /// The candidates for its end, of which the least counts.
    pub fn upper(self, ir: &Ir) -> AppliedMap {
        AppliedMap::new(self.upper_map(ir), self.upper_inputs(ir))
    }

    /// The distance from one counter to the next.
    pub fn step(self, ir: &Ir) -> i64 {
        self.step_attr(ir).as_int().unwrap_or_default()
    }

    /// Replaces [`lower`](Self::lower).
    pub fn set_lower(self, ir: &mut Ir, lower: &AppliedMap) {
        self.set_lower_map(ir, lower.map);
        self.set_lower_inputs(ir, &lower.operands);
    }

    /// Replaces [`upper`](Self::upper).
    pub fn set_upper(self, ir: &mut Ir, upper: &AppliedMap) {
        self.set_upper_map(ir, upper.map);
        self.set_upper_inputs(ir, &upper.operands);
    }

    /// How many times the body runs, if the bounds are always the same distance apart.
    pub fn trip_count(self, ir: &Ir) -> Option<u64> {
        let bounds = AppliedMap::concat([&self.lower(ir), &self.upper(ir)]).composed(ir);
        let (lowers, uppers) = bounds
            .map
            .results()
            .split_at(self.lower_map(ir).results().len());
        let mut distance = i128::MAX;
        for lower in lowers {
            let lower = lower.linear();
            for upper in uppers {
                let upper = upper.linear();
                if lower.terms != upper.terms {
                    return None;
                }
                distance = distance.min(i128::from(upper.constant) - i128::from(lower.constant));
            }
        }
        Some((distance.max(0) as u64).div_ceil(self.step(ir) as u64))
    }
}

impl CountedLoop for For {
    fn loop_ranges(&self, ir: &Ir) -> Option<Vec<LoopRange>> {
        Some(vec![LoopRange {
            counter: self.counter(ir),
            lower: self.lower(ir),
            upper: self.upper(ir),
            step: LoopStep::Constant(self.step(ir)),
        }])
    }

    fn loop_body(&self, ir: &Ir) -> Block {
        self.block(ir)
    }

    fn initial_values(&self, ir: &Ir) -> Vec<Value> {
        self.inits(ir).to_vec()
    }

    fn is_affine(&self, _: &Ir) -> bool {
        true
    }
}

impl Verify for For {
    fn verify(&self, ir: &Ir) -> Result {
        let advances = self.step_attr(ir).ty() == Some(Type::index()) && self.step(ir) > 0;
        ensure!(ir, *self, advances, "needs its step to be a positive index");
        for bound in [self.lower(ir), self.upper(ir)] {
            ensure!(
                ir,
                *self,
                !bound.map.results().is_empty(),
                "needs the map of each bound to have a result"
            );
            applied::verify_inputs(ir, *self, bound.map, &bound.operands)?;
        }
        structured::verify_loop::<Yield>(ir, (*self).into(), &[Type::index()], self.inits(ir))
    }
}

impl Interpret for For {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let like = frame.index(0);
        let start = applied::evaluate(frame, self.lower_map(ir), self.lower_inputs(ir))?
            .into_iter()
            .fold(i64::MIN, i64::max);
        let end = applied::evaluate(frame, self.upper_map(ir), self.upper_inputs(ir))?
            .into_iter()
            .fold(i64::MAX, i64::min);
        let counters = structured::count(start.into(), end.into(), self.step(ir).into());
        structured::run_loop(
            frame,
            self.body(ir),
            counters.map(|counter| like.with_value(counter)),
            self.inits(ir),
        )
    }
}

/// Its bounds are composed. A loop that runs never or once is no loop, and what never changes need
/// not be carried.
impl Canonicalize for For {
    fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
        let inits = self.inits(builder).to_vec();
        let lower = self.lower(builder);
        match self.trip_count(builder) {
            Some(0) => builder.replace_op(*self, &inits).map(|()| true),
            Some(1) if lower.map.results().len() == 1 => {
                let args = [&[Apply::create(builder, &lower)], inits.as_slice()].concat();
                structured::replace_by_region(builder, (*self).into(), self.body(builder), &args)
            }
            _ => {
                for (field, name) in BOUND_NAMES.into_iter().enumerate() {
                    if applied::compose_in_place(builder, *self, name, field) {
                        return Ok(true);
                    }
                }
                structured::forward_unchanged_values(builder, (*self).into())
            }
        }
    }
}

/// A number, a value, or an applied map, which follows `keyword` if it has several results.
fn parse_bound(parser: &mut OpParser<'_>, keyword: &str) -> Result<AppliedMap> {
    let location = parser.location();
    let has_keyword = parser.eat(keyword);
    let bound = if parser.at("%") {
        AppliedMap::symbol(parser.value(Type::index())?)
    } else if parser.at_number() {
        AppliedMap::constant(parser.integer()?)
    } else {
        applied::parse_application(parser)?
    };
    if bound.map.results().len() > 1 && !has_keyword {
        return Err(Diagnostic::error(
            location,
            format_args!("a bound of several results needs '{keyword}' before it"),
        ));
    }
    Ok(bound)
}

fn print_bound(printer: &mut OpPrinter<'_>, bound: &AppliedMap, keyword: &str) {
    match *bound.operands {
        [] if let Some(value) = bound.map.as_constant() => write!(printer, "{value}"),
        [value] if *bound == AppliedMap::symbol(value) => printer.value(value),
        _ => {
            printer.text(if bound.map.results().len() > 1 {
                keyword
            } else {
                ""
            });
            applied::print_application(
                printer,
                bound.map.to_attr(),
                bound.map.dims(),
                &bound.operands,
            );
        }
    }
}

impl Syntax for For {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let counter = parser.argument(Type::index())?;
        for (name, (before, keyword)) in BOUND_NAMES.into_iter().zip([("=", "max"), ("to", "min")])
        {
            parser.expect(before)?;
            let bound = parse_bound(parser, keyword)?;
            state.add_attr(name, bound.map);
            state.add_operands(&bound.operands);
        }
        let step = if parser.eat("step") {
            parser.integer()?
        } else {
            1
        };
        state.add_attr("step", Attr::index(step));
        let iter_args = structured::parse_iter_args(parser, state)?;
        structured::parse_loop_body(parser, state, counter, iter_args)
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(" ", " = ", &[self.counter(ir)]);
        print_bound(printer, &self.lower(ir), "max ");
        printer.text(" to ");
        print_bound(printer, &self.upper(ir), "min ");
        if self.step(ir) != 1 {
            write!(printer, " step {}", self.step(ir));
        }
        structured::print_iter_args(printer, self.into(), self.carried(ir), self.inits(ir));
        structured::print_loop_body(
            printer,
            self.into(),
            &[BOUND_NAMES[0], BOUND_NAMES[1], "step"],
        );
    }
}
