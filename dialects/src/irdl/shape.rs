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
        let mut end = 0;
        let range = |(field, size): (&Field, i32)| {
            let size = usize::try_from(size)
                .ok()
                .filter(|&size| field.arity.admits(size))?;
            end += size;
            Some(end - size..end)
        };
        fields
            .iter()
            .zip(sizes)
            .map(range)
            .collect::<Option<_>>()
            .filter(|_| end == ir.results(self.op).len())
    }
}

impl Verify for Instance {
    fn verify(&self, ir: &Ir) -> Result {
        let (op, shape) = (self.op, &*self.shape);
        let mut matcher = Matcher::new(&shape.rules.rules);
        let mut check = |name: Name, constraint: Value, attr: Attr| {
            let outcome = matcher.check(shape.rules.variables[&constraint], attr);
            outcome.map_err(|why| {
                ir.error(
                    op,
                    format_args!("does not fit its definition in '{name}': {why}"),
                )
            })
        };
        let no_ranges = || {
            ir.error(
                op,
                format_args!("needs '{RESULT_SIZES}' to give the size of each result field"),
            )
        };
        let results = self
            .result_ranges(ir)
            .ok_or_else(no_ranges)?
            .into_iter()
            .map(|range| &ir.results(op)[range]);
        let operands =
            (0..shape.operands.len()).map(|field| &ir.operands(op)[ir.operand_range(op, field)]);
        for (field, attr) in shape
            .attrs
            .iter()
            .filter_map(|field| Some((field, ir.attr(op, &field.name)?)))
        {
            check(field.name, field.constraint, attr)?;
        }
        for (field, values) in shape
            .operands
            .iter()
            .zip(operands)
            .chain(shape.results.iter().zip(results))
        {
            values.iter().try_for_each(|&value| {
                check(field.name, field.constraint, ir.ty(value).to_attr())
            })?;
        }
        for (
            RegionShape {
                name,
                arguments,
                blocks,
            },
            &region,
        ) in shape.regions.iter().zip(ir.regions(op))
        {
            if let Some(wanted) = *blocks {
                let count = ir.blocks(region).count();
                ensure!(
                    ir,
                    op,
                    count == wanted,
                    "needs {} in '{name}', not {count}",
                    counted(wanted, "block")
                );
            }
            let Some(constraints) = arguments else {
                continue;
            };
            let (args, wanted) = (
                ir.entry_block(region)
                    .map_or(&[][..], |entry| ir.args(entry)),
                constraints.len(),
            );
            ensure!(
                ir,
                op,
                args.len() == wanted,
                "needs {} in '{name}', not {}",
                counted(wanted, "argument"),
                args.len()
            );
            constraints
                .iter()
                .zip(args)
                .try_for_each(|(&it, &arg)| check(*name, it, ir.ty(arg).to_attr()))?;
        }
        Ok(())
    }
}
