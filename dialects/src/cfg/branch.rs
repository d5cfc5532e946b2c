//! Terminators and checks.

use terrace_ir::prelude::*;

use super::Ptr;
use crate::arith::{CmpF, CmpI, FloatPredicate, IntPredicate};
use crate::branches::{
    assertion, branch, parse_switch, print_switch, switch_successor, two_way_successor,
    verify_switch,
};

constraints! {
    IntOrPointer = "an integer, index or pointer", |ty| ty.is_signless_or_index() || Ptr::admits(ty);
}

/// The attribute that [`branch_weights`] reads. The branches of machine dialects have it too.
pub const WEIGHTS_ATTR: &str = "weights";

/// How often each successor of a `cfg` branch is taken, relative to the others, if that is known.
pub fn branch_weights(ir: &Ir, branch: impl Into<Op>) -> Option<Box<[i32]>> {
    let branch = branch.into();
    ir.attr(branch, WEIGHTS_ATTR)?
        .get::<Box<[i32]>>()
        .filter(|weights| weights.len() == ir.successors(branch).len())
}

/// Goes to a block.
#[op("cfg.br", format = "$target attr-dict", is(Pure, Jump))]
pub struct Br {
    target: Successor,
}

branch!(Br, |_, _, _| 0);

/// Goes to one of two blocks.
#[op(
    "cfg.cond_br",
    format = "$condition `,` $if_true `,` $if_false (`weights` ` ` $weights^)? attr-dict",
    is(Pure, Terminator)
)]
pub struct CondBr {
    condition: Operand<I1>,
    if_true: Successor,
    if_false: Successor,
    weights: Option<Box<[i32]>>,
}

branch!(CondBr, |_, _, operands| {
    two_way_successor(!operands[0].int()?.is_zero())
});

/// A compare moves into the branch that tests it, unless that would keep both it and its operands
/// alive for long.
impl Canonicalize for CondBr {
    fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
        let condition = self.condition(builder);
        let is_near = builder.defining_block(condition) == builder.parent_block(*self);
        if !is_near && builder.only_use(condition).is_none() {
            return Ok(false);
        }
        let Some(compare) = builder.defining_op(condition) else {
            return Ok(false);
        };
        let &[lhs, rhs] = builder.operands(compare) else {
            return Ok(false);
        };
        let if_true = builder.successor(*self, 0);
        let if_false = builder.successor(*self, 1);
        let fused: Op = if let Some(compare) = builder.cast::<CmpI>(compare) {
            let predicate = compare.predicate(builder);
            CmpIBr::build(builder, predicate, lhs, rhs, if_true, if_false).into()
        } else if let Some(compare) = builder.cast::<CmpF>(compare) {
            let predicate = compare.predicate(builder);
            CmpFBr::build(builder, predicate, lhs, rhs, if_true, if_false).into()
        } else {
            return Ok(false);
        };
        let weights = builder.attr(*self, WEIGHTS_ATTR);
        builder.set_attr(fused, WEIGHTS_ATTR, weights);
        builder.erase_op(*self)?;
        Ok(true)
    }
}

/// Compares two integers or pointers and goes to one of two blocks.
#[op(
    "cfg.cmpi_br",
    format = "$predicate `,` $lhs `,` $rhs `:` type($lhs) `,` $if_true `,` $if_false (`weights` ` ` $weights^)? attr-dict",
    is(Pure, Terminator)
)]
pub struct CmpIBr<T: IntOrPointer> {
    predicate: IntPredicate,
    lhs: Operand<T>,
    rhs: Operand<T>,
    if_true: Successor,
    if_false: Successor,
    weights: Option<Box<[i32]>>,
}

branch!(CmpIBr, |op, ir, operands| {
    let lhs = operands[0].int()?;
    let rhs = operands[1].int()?;
    two_way_successor(op.predicate(ir).holds(lhs, rhs))
});

/// Compares two floats and goes to one of two blocks.
#[op(
    "cfg.cmpf_br",
    format = "$predicate `,` $lhs `,` $rhs `:` type($lhs) `,` $if_true `,` $if_false (`weights` ` ` $weights^)? attr-dict",
    is(Pure, Terminator)
)]
pub struct CmpFBr<T: AnyFloat> {
    predicate: FloatPredicate,
    lhs: Operand<T>,
    rhs: Operand<T>,
    if_true: Successor,
    if_false: Successor,
    weights: Option<Box<[i32]>>,
}

branch!(CmpFBr, |op, ir, operands| {
    let lhs = operands[0].float()?;
    let rhs = operands[1].float()?;
    two_way_successor(op.predicate(ir).holds(lhs, rhs))
});

/// Goes to the block of the first case that equals an integer, or to the default. Values count modulo its width.
#[op("cfg.switch", is(Pure, Terminator))]
pub struct Switch {
    flag: Operand<impl IntOrIndex>,
    case_values: Box<[i64]>,
    default: Successor,
    cases: Vec<Successor>,
    weights: Option<Box<[i32]>>,
}

branch!(Switch, |op, ir, operands| switch_successor(
    &op.case_values(ir),
    operands[0].int()?
));

impl Verify for Switch {
    fn verify(&self, ir: &Ir) -> Result {
        verify_switch(ir, (*self).into(), self.case_values(ir).len())
    }
}

impl Syntax for Switch {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let (_, cases) = parse_switch(parser, state)?;
        state.add_attr("case_values", cases.into_boxed_slice());
        Ok(())
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        print_switch(printer, self.into(), &self.case_values(printer.ir()));
    }
}

/// Marks a place that control never gets to.
#[op("cfg.unreachable", format = "attr-dict", is(Terminator))]
pub struct Unreachable {}

impl Unreachable {
    /// What machine code says if it gets there after all.
    pub const FAILURE: &str = "'cfg.unreachable' op was reached";
}

impl Interpret for Unreachable {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        Err(frame.error("was reached"))
    }
}

/// Ends the program with a message unless a condition holds.
#[op("cfg.check", format = "$condition `,` $message attr-dict")]
pub struct Check {
    condition: Operand<I1>,
    message: Name,
}

assertion!(Check);

impl Check {
    /// What machine code says if the condition does not hold.
    pub fn failure(self, ir: &Ir) -> String {
        format!("check failed: {}", self.message(ir))
    }
}
