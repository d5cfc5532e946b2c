//! Indices computed by maps.

use terrace_ir::prelude::*;

use super::applied;

macro_rules! computations {
    ($($(#[$doc:meta])* $op:ident $name:literal, $most_results:expr, $choose:ident;)*) => {$(
        $(#[$doc])*
        #[op($name, is(Pure, MayTrap))]
        pub struct $op { inputs: Vec<Operand<Index>>, map: AffineMap, result: Def<Index> }

        impl $op {
            /// Inserts the op and returns its result.
            pub fn create(builder: &mut Builder<'_>, applied: &AppliedMap) -> Value {
                Self::build(builder, &applied.operands, applied.map)
            }

            /// The map with its inputs.
            pub fn applied(self, ir: &Ir) -> AppliedMap {
                AppliedMap::new(self.map(ir), self.inputs(ir))
            }
        }

        impl Verify for $op {
            fn verify(&self, ir: &Ir) -> Result {
                let results = self.map(ir).results().len();
                ensure!(ir, *self, (1..=$most_results).contains(&results), "cannot apply a map of {results} results");
                applied::verify_inputs(ir, *self, self.map(ir), self.inputs(ir))
            }
        }

        #[eval]
        impl Eval for $op {
            fn eval(inputs: Vec<Int>, map: AffineMap, result: Width) -> Result<Int, Trap> {
                let inputs: Vec<i64> = inputs.into_iter().map(Int::signed).collect();
                let results: Option<Vec<i64>> = map.eval(&inputs).collect();
                let chosen = results.and_then(|results| results.into_iter().$choose());
                Ok(Int::new(chosen.ok_or_else(applied::bad_divisor)?, result.0))
            }
        }

        impl Speculate for $op {
            fn cannot_trap(&self, ir: &Ir) -> bool {
                self.map(ir).results().iter().all(|result| result.is_quasi_affine())
            }
        }

        /// A map that gives one of its inputs is that input.
        impl Fold for $op {
            fn fold(&self, ir: &Ir) -> Option<Folded> {
                let applied = self.applied(ir);
                let is_result = |&input: &Value| applied.input(input).as_slice() == applied.map.results();
                applied.operands.iter().copied().find(is_result).map(Folded::from)
            }
        }

        impl Canonicalize for $op {
            fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
                Ok(applied::compose_in_place(builder, *self, "map", 0))
            }
        }

        impl Syntax for $op {
            fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
                let applied = applied::parse_application(parser)?;
                state.add_operands(&applied.operands);
                state.add_attr("map", applied.map);
                state.result_types.push(Type::index());
                parser.attr_dict(state)
            }

            fn print(self, printer: &mut OpPrinter<'_>) {
                let ir = printer.ir();
                printer.text(" ");
                applied::print_application(printer, self.map(ir).to_attr(), self.map(ir).dims(), self.inputs(ir));
                printer.attr_dict(self, &["map"]);
            }
        }
    )*};
}

computations! {
    /// The one result of a map.
    Apply "affine.apply", 1, next;
    /// The least result of a map.
    Min "affine.min", usize::MAX, min;
    /// The greatest result of a map.
    Max "affine.max", usize::MAX, max;
}

impl AffineValue for Apply {
    fn affine_value(&self, ir: &Ir) -> AppliedMap {
        self.applied(ir)
    }
}
