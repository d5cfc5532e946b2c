//! The psi function.

use terrace_ir::prelude::*;

/// The value of the last argument whose predicate holds, or poison if none does.
///
/// It is written `psi.merge [%p, %a], [%q, %b] : i32`. The values that it does not pick may be poison.
#[op("psi.merge", is(Pure))]
pub struct Merge {
    /// Each predicate, and then its value.
    pairs: Vec<Operand>,
    result: Def,
}

impl Merge {
    /// Builds a merge of at least one predicate and value.
    pub fn create(builder: &mut Builder<'_>, arguments: &[[Value; 2]]) -> Value {
        let ty = builder.ty(arguments[0][1]);
        Self::build(builder, arguments.as_flattened(), ty)
    }

    /// Each predicate with its value, in order.
    pub fn arguments(self, ir: &Ir) -> &[[Value; 2]] {
        self.pairs(ir).as_chunks().0
    }

    /// Replaces its arguments.
    pub fn set_arguments(self, ir: &mut Ir, arguments: &[[Value; 2]]) {
        ir.set_operand_group(self, 0, arguments.as_flattened());
    }
}

impl Verify for Merge {
    fn verify(&self, ir: &Ir) -> Result {
        let count = self.pairs(ir).len();
        let ty = ir.ty(self.result(ir));
        ensure!(
            ir,
            *self,
            count > 0 && count.is_multiple_of(2),
            "needs pairs of a predicate and a value"
        );
        for (position, &[predicate, value]) in self.arguments(ir).iter().enumerate() {
            let fits = ir.ty(predicate) == Type::i1() && ir.ty(value) == ty;
            ensure!(
                ir,
                *self,
                fits,
                "needs its argument {position} to be an 'i1' and a '{ty}'"
            );
        }
        Ok(())
    }
}

#[eval]
impl Eval for Merge {
    fn eval(pairs: Vec<Datum>) -> Result<Datum, Trap> {
        for [predicate, value] in pairs.as_chunks().0.iter().rev() {
            if !predicate.int()?.is_zero() {
                return Ok(value.clone());
            }
        }
        Err(Trap::Poison)
    }
}

/// Arguments that constant predicates rule out do not count. If the rest agree, that is the result.
impl Fold for Merge {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        let mut only = None;
        for &[predicate, value] in self.arguments(ir).iter().rev() {
            let known = ir.constant_int(predicate);
            if known != Some(0) && *only.get_or_insert(value) != value {
                return None;
            }
            if known.is_some_and(|known| known != 0) {
                break;
            }
        }
        only.map(Folded::from)
    }
}

impl Syntax for Merge {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let mut names = Vec::new();
        while names.is_empty() || parser.eat(",") {
            parser.expect("[")?;
            names.push(parser.operand()?);
            parser.expect(",")?;
            names.push(parser.operand()?);
            parser.expect("]")?;
        }
        parser.attr_dict(state)?;
        let ty = parser.colon_type()?;
        let types = [Type::i1(), ty].repeat(names.len() / 2);
        state.add_operands(&parser.resolve_each(&names, &types)?);
        state.result_types.push(ty);
        Ok(())
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.op_list(" ", "", self.arguments(ir), |printer, pair| {
            printer.values("[", "]", pair)
        });
        printer.attr_dict(self, &[]);
        printer.colon_type(ir.ty(self.result(ir)));
    }
}
