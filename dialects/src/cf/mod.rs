//! MLIR's `cf`: branches between blocks. It is kept so that MLIR's files read and print unchanged,
//! and lowers to `cfg`.

use terrace_ir::prelude::*;

use crate::branches::{
    assertion, branch, parse_switch, print_switch, switch_successor, two_way_successor,
    verify_switch,
};

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new("cf", "Branches between blocks, as in MLIR.")
        .with_ops(ops![Assert, Br, CondBr, Switch])
}

/// Ends the program with a message unless a condition holds.
#[op("cf.assert", format = "$condition `,` $message attr-dict")]
pub struct Assert {
    condition: Operand<I1>,
    #[name = "msg"]
    message: Name,
}

assertion!(Assert);

/// Goes to a block.
#[op("cf.br", format = "$target attr-dict", is(Pure, Jump))]
pub struct Br {
    target: Successor,
}

branch!(Br, |_, _, _| 0);

/// Goes to one of two blocks.
#[op(
    "cf.cond_br",
    format = "$condition (`weights` `(` $branch_weights^ `)`)? `,` $if_true `,` $if_false attr-dict",
    is(Pure, Terminator)
)]
pub struct CondBr {
    condition: Operand<I1>,
    if_true: Successor,
    if_false: Successor,
    /// How often each successor is taken, relative to the other.
    branch_weights: Option<Box<[i32]>>,
}

branch!(CondBr, |_, _, operands| {
    two_way_successor(!operands[0].int()?.is_zero())
});

impl Verify for CondBr {
    fn verify(&self, ir: &Ir) -> Result {
        ensure!(
            ir,
            *self,
            self.branch_weights(ir)
                .is_none_or(|weights| matches!(weights.len(), 0 | 2)),
            "needs two weights"
        );
        Ok(())
    }
}

/// Goes to the block of the first case that equals an integer, or to the default.
#[op("cf.switch", is(Pure, Terminator))]
pub struct Switch {
    flag: Operand<impl AnyInt>,
    default: Successor,
    cases: Vec<Successor>,
    /// A dense vector with the value of each case, absent if there are none.
    case_values: Option<Attr>,
}

impl Switch {
    /// The value of each case, sign-extended.
    pub fn values(self, ir: &Ir) -> Vec<i64> {
        let Some(AttrKind::Dense(elements)) = self.case_values(ir).map(Attr::kind) else {
            return Vec::new();
        };
        let value = |index| {
            let bits = elements.get(index);
            let extended = Attr::int(bits, elements.ty().scalar()).as_int();
            extended.unwrap_or(bits as i64)
        };
        (0..ir.successors(self).len() - 1).map(value).collect()
    }
}

branch!(Switch, |op, ir, operands| switch_successor(
    &op.values(ir),
    operands[0].int()?
));

impl Verify for Switch {
    fn verify(&self, ir: &Ir) -> Result {
        let flag = ir.ty(self.flag(ir));
        let values = self.case_values(ir);
        let fits = |values: Attr| matches!(values.kind(), AttrKind::Dense(elements) if elements.ty().scalar() == flag);
        ensure!(
            ir,
            *self,
            values.is_none_or(fits),
            "needs 'case_values' to be dense integers of type '{flag}'"
        );
        let count = values.and_then(|values| values.ty()?.element_count());
        verify_switch(ir, (*self).into(), count.unwrap_or(0))
    }
}

impl Syntax for Switch {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let (ty, cases) = parse_switch(parser, state)?;
        if !cases.is_empty() {
            let bits = cases.iter().map(|&case| case as u64).collect();
            state.add_attr(
                "case_values",
                Attr::dense(Type::vector(&[cases.len() as i64], ty), bits),
            );
        }
        Ok(())
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        print_switch(printer, self.into(), &self.values(printer.ir()));
    }
}
