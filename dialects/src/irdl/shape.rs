//! Verifying an op against its definition in IRDL.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use terrace_ir::definition::Arity;
use terrace_ir::prelude::*;

use super::definition::Field;
use super::matcher::{Matcher, Rule, Variable};

const RESULT_SIZES: &str = "resultSegmentSizes";

/// The constraints of one definition.
#[derive(Default)]
pub(super) struct Rules {
    pub(super) rules: Vec<Rule>,
    /// The position in `rules` of the constraint that each value stands for.
    pub(super) variables: HashMap<Value, Variable>,
}

pub(super) struct RegionShape {
    pub(super) name: Name,
    pub(super) arguments: Option<Vec<Value>>,
    pub(super) blocks: Option<usize>,
}

/// What a definition demands of an op, beyond the counts that the core checks.
pub(super) struct Shape {
    pub(super) rules: Rules,
    pub(super) operands: Vec<Field>,
    pub(super) results: Vec<Field>,
    pub(super) attrs: Vec<Field>,
    pub(super) regions: Vec<RegionShape>,
}

impl Shape {
    /// Whether it takes an attribute to tell the result fields apart.
    pub(super) fn has_result_sizes(&self) -> bool {
        self.results
            .iter()
            .filter(|field| field.arity != Arity::One)
            .count()
            > 1
    }
}

/// An op with its definition, which serves as its [`Verify`].
pub(super) struct Instance {
    pub(super) op: Op,
    pub(super) shape: Arc<Shape>,
}

impl Instance {
    fn result_ranges(&self, ir: &Ir) -> Option<Vec<Range<usize>>> {
        let fields = &self.shape.results;
        if !self.shape.has_result_sizes() {
            return Some(
                (0..fields.len())
                    .map(|field| ir.result_range(self.op, field))
                    .collect(),
            );
        }
        let sizes = ir
            .attr(self.op, RESULT_SIZES)?
            .get::<Box<[i32]>>()
            .filter(|sizes| sizes.len() == fields.len())?;
        let mut ranges = Vec::new();
        let mut start = 0;
        for (field, size) in fields.iter().zip(sizes) {
            let size = usize::try_from(size).ok()?;
            if !field.arity.admits(size) {
                return None;
            }
            ranges.push(start..start + size);
            start += size;
        }
        (start == ir.results(self.op).len()).then_some(ranges)
    }
}

impl Verify for Instance {
    fn verify(&self, ir: &Ir) -> Result {
        let op = self.op;
        let shape = &*self.shape;
        let Some(result_ranges) = self.result_ranges(ir) else {
            let message = format!("needs '{RESULT_SIZES}' to give the size of each result field");
            return Err(ir.error(op, message));
        };
        let mut checker = Checker {
            ir,
            op,
            rules: &shape.rules,
            matcher: Matcher::new(&shape.rules.rules),
        };
        for field in &shape.attrs {
            if let Some(attr) = ir.attr(op, &field.name) {
                checker.check(field.name, field.constraint, attr)?;
            }
        }
        for (position, field) in shape.operands.iter().enumerate() {
            checker.check_values(field, &ir.operands(op)[ir.operand_range(op, position)])?;
        }
        for (field, range) in shape.results.iter().zip(result_ranges) {
            checker.check_values(field, &ir.results(op)[range])?;
        }
        for (expected, &region) in shape.regions.iter().zip(ir.regions(op)) {
            checker.check_region(expected, region)?;
        }
        Ok(())
    }
}

/// Matches the parts of one op in turn. A constraint that one part binds stays bound for the rest.
struct Checker<'a> {
    ir: &'a Ir,
    op: Op,
    rules: &'a Rules,
    matcher: Matcher<'a>,
}

impl Checker<'_> {
    fn check(&mut self, name: Name, constraint: Value, attr: Attr) -> Result {
        let variable = self.rules.variables[&constraint];
        self.matcher.check(variable, attr).map_err(|mismatch| {
            let message = format!("does not fit its definition in '{name}': {mismatch}");
            self.ir.error(self.op, message)
        })
    }

    fn check_values(&mut self, field: &Field, values: &[Value]) -> Result {
        for &value in values {
            self.check(field.name, field.constraint, self.ir.ty(value).to_attr())?;
        }
        Ok(())
    }

    fn check_region(&mut self, expected: &RegionShape, region: Region) -> Result {
        let ir = self.ir;
        let name = expected.name;
        if let Some(wanted) = expected.blocks {
            let count = ir.blocks(region).count();
            ensure!(
                ir,
                self.op,
                count == wanted,
                "needs {} in '{name}', not {count}",
                counted(wanted, "block")
            );
        }
        let Some(constraints) = &expected.arguments else {
            return Ok(());
        };
        let args = ir
            .entry_block(region)
            .map_or(&[][..], |entry| ir.args(entry));
        ensure!(
            ir,
            self.op,
            args.len() == constraints.len(),
            "needs {} in '{name}', not {}",
            counted(constraints.len(), "argument"),
            args.len()
        );
        for (&constraint, &arg) in constraints.iter().zip(args) {
            self.check(name, constraint, ir.ty(arg).to_attr())?;
        }
        Ok(())
    }
}
