//! The conditional.

use terrace_ir::prelude::*;

use super::Yield;
use super::applied;
use crate::IfBranch;
use crate::structured::{self, conditional};

/// Runs its first region if its inputs lie in a set, and otherwise its second, which needs no block
/// without results.
#[op("affine.if", is(SingleBlock, RecursiveEffects, ScopedOperands), terminator = Yield)]
pub struct If {
    inputs: Vec<Operand<Index>>,
    condition: IntegerSet,
    results: Vec<Def>,
    then_region: Region,
    else_region: Region,
}

conditional!(If);

impl If {
    /// The expression of each constraint, with the inputs.
    pub fn applied(self, ir: &Ir) -> AppliedMap {
        AppliedMap::new(self.condition(ir).to_map(), self.inputs(ir))
    }

    /// Replaces the expression of each constraint, and the inputs.
    pub fn set_applied(self, ir: &mut Ir, applied: &AppliedMap) {
        let constraints = self
            .condition(ir)
            .constraints()
            .iter()
            .zip(applied.map.results());
        let constraints = constraints
            .map(|(&constraint, &expr)| AffineConstraint { expr, ..constraint })
            .collect();
        self.set_condition(
            ir,
            IntegerSet::new(applied.map.dims(), applied.map.symbols(), constraints),
        );
        self.set_inputs(ir, &applied.operands);
    }
}

impl RegionBranch for If {
    fn region_choice(&self, ir: &Ir) -> RegionChoice {
        RegionChoice::Affine {
            set: self.condition(ir),
            operands: self.inputs(ir).to_vec(),
        }
    }
}

impl Verify for If {
    fn verify(&self, ir: &Ir) -> Result {
        applied::verify_inputs(ir, *self, self.condition(ir).to_map(), self.inputs(ir))?;
        structured::verify_branches::<Yield>(ir, (*self).into())
    }
}

impl Interpret for If {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let holds = self
            .condition(ir)
            .contains(&frame.signed_all(self.inputs(ir))?);
        let holds = holds.ok_or_else(|| frame.trap(applied::bad_divisor()))?;
        let results = frame.run_region(self.branch(ir, IfBranch::taken_if(holds)), &[])?;
        frame.finish(results)
    }
}

/// Its inputs are composed into its set. If that leaves none, it is the branch taken.
impl Canonicalize for If {
    fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
        let applied = self.applied(builder);
        let condition = self.condition(builder);
        if applied.operands.is_empty()
            && let Some(holds) = condition.contains(&[])
        {
            return structured::replace_by_region(
                builder,
                (*self).into(),
                self.branch(builder, IfBranch::taken_if(holds)),
                &[],
            );
        }
        let composed = applied.composed(builder);
        if composed != applied {
            self.set_applied(builder, &composed);
        }
        Ok(composed != applied)
    }
}

impl Syntax for If {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let set = IntegerSet::parse(parser)?;
        state.add_attr("condition", set);
        state.add_operands(&applied::parse_inputs(parser, set.dims(), set.symbols())?);
        structured::parse_branches(parser, state)
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let set = self.condition(printer.ir());
        let inputs = self.inputs(printer.ir());
        printer.text(" ");
        applied::print_application(printer, set.to_attr(), set.dims(), inputs);
        structured::print_branches(printer, self.into(), &["condition"]);
    }
}
