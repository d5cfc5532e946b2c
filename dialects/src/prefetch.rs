//! What the prefetches of `affine` and `memref` share.

use terrace_ir::prelude::*;

/// Parses what follows the subscripts, and makes `memref` and `indices` the operands.
pub(crate) fn parse_hints<'a>(
    parser: &mut OpParser<'a>,
    state: &mut OpState,
    memref: OperandRef<'a>,
    indices: &[OperandRef<'a>],
) -> Result {
    parser.expect(",")?;
    state.add_attr("isWrite", parse_either(parser, "read", "write")?);
    parser.expect(",")?;
    parser.expect("locality")?;
    state.add_attr(
        "localityHint",
        parser.between("<", ">", Parser::integer::<i32>)?,
    );
    parser.expect(",")?;
    state.add_attr("isDataCache", parse_either(parser, "instr", "data")?);
    parser.attr_dict(state)?;
    let ty = parser.colon_type()?;
    state.add_operands(&[parser.resolve(memref, ty)?]);
    state.add_operands(&parser.resolve_all(indices, Type::index())?);
    Ok(())
}

/// Reads one of two words, and says whether it was `yes`.
fn parse_either(parser: &mut Parser<'_>, no: &str, yes: &str) -> Result<bool> {
    if parser.eat(no) {
        Ok(false)
    } else if parser.eat(yes) {
        Ok(true)
    } else {
        Err(parser.expected(format_args!("'{no}' or '{yes}'")))
    }
}

/// Defines a prefetch, with the given fields beside those that every one has.
macro_rules! prefetch {
    ($name:literal, { $($fields:tt)* }) => {
        /// Hints that an element will be needed soon. It changes nothing, and lowering drops it.
        #[op($name)]
        pub struct Prefetch {
            #[reads]
            memref: Operand<impl AnyMemRef>,
            indices: Vec<Operand<Index>>,
            $($fields)*
            #[name = "isWrite"]
            is_write: bool,
            /// From 0, for an element that is needed once, to 3.
            #[name = "localityHint"]
            locality: i32,
            #[name = "isDataCache"]
            is_data: bool,
        }

        impl Prefetch {
            fn verify_hints(self, ir: &Ir, subscripts: usize) -> Result {
                let rank = ir.ty(self.memref(ir)).as_memref().map_or(0, MemRefType::rank);
                ensure!(ir, self, subscripts == rank, "needs {rank} subscripts, not {subscripts}");
                ensure!(ir, self, (0..=3).contains(&self.locality(ir)), "needs a locality from 0 to 3");
                Ok(())
            }

            fn print_hints(self, printer: &mut OpPrinter<'_>) {
                let ir = printer.ir();
                let access = if self.is_write(ir) { "write" } else { "read" };
                let cache = if self.is_data(ir) { "data" } else { "instr" };
                write!(printer, ", {access}, locality<{}>, {cache}", self.locality(ir));
                printer.attr_dict(self, &["map", "isWrite", "localityHint", "isDataCache"]);
                write!(printer, " : {}", ir.ty(self.memref(ir)));
            }
        }

        impl Interpret for Prefetch {
            fn interpret(&self, _: &mut Frame<'_, '_>) -> Result<Flow> {
                Ok(Flow::Next)
            }
        }
    };
}
pub(crate) use prefetch;
