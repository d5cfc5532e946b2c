//! Switches, as trees of compares whose leaves are tables.

use terrace_dialects::arith::{self, IntPredicate};
use terrace_dialects::cfg::{Br, CmpIBr, Switch};
use terrace_ir::prelude::*;

/// Fewer cases are compared one by one.
const MIN_TABLE_CASES: usize = 4;
/// A table has at most this many entries for each case.
const MAX_SPARSENESS: u64 = 4;

/// Whether the cases count up from zero, so that the flag is an index into them.
pub fn is_jump_table(ir: &Ir, switch: Switch) -> bool {
    let (cases, width) = (
        switch.case_values(ir),
        ir.context().width(ir.ty(switch.flag(ir))).unwrap_or(0),
    );
    cases
        .iter()
        .zip(0..)
        .all(|(&case, position)| case == position)
        && cases.len() as u128 <= 1 << width.min(64)
}

/// Builds what replaces `switch`.
pub(super) fn lower(builder: &mut Builder<'_>, switch: Switch, has_tables: bool) {
    let flag = switch.flag(builder);
    let width = builder
        .context()
        .width(builder.ty(flag))
        .expect("the flag is an integer");
    let values = switch
        .case_values(builder)
        .into_iter()
        .map(|value| Int::new(value, width).signed());
    let mut cases: Vec<_> = values
        .zip(1..)
        .map(|(value, position)| (value, builder.successor(switch, position)))
        .collect();
    // Of equal cases the first counts.
    cases.sort_by_key(|case| case.0);
    cases.dedup_by_key(|case| case.0);
    Tree {
        flag,
        ty: builder.ty(flag),
        default: builder.successor(switch, 0),
        has_tables,
    }
    .build(builder, &cases);
}

struct Tree {
    flag: Value,
    ty: Type,
    default: Successor,
    has_tables: bool,
}

type Case = (i64, Successor);

impl Tree {
    fn build(&self, builder: &mut Builder<'_>, cases: &[Case]) {
        let (predicate, pivot, if_true, if_false) = match cases {
            [] => {
                Br::build(builder, self.default.clone());
                return;
            }
            [(value, target), rest @ ..] if cases.len() < MIN_TABLE_CASES => (
                IntPredicate::Eq,
                *value,
                target.clone(),
                self.subtree(builder, rest),
            ),
            [(first, _), .., (last, _)]
                if self.has_tables
                    && last.abs_diff(*first) < cases.len() as u64 * MAX_SPARSENESS =>
            {
                return self.table(builder, cases, *first..=*last);
            }
            _ => {
                let (low, high) = cases.split_at(cases.len() / 2);
                (
                    IntPredicate::Slt,
                    high[0].0,
                    self.subtree(builder, low),
                    self.subtree(builder, high),
                )
            }
        };
        let pivot = arith::int(builder, pivot, self.ty);
        CmpIBr::build(builder, predicate, self.flag, pivot, if_true, if_false);
    }

    fn subtree(&self, builder: &mut Builder<'_>, cases: &[Case]) -> Successor {
        if cases.is_empty() {
            return self.default.clone();
        }
        let region = builder
            .parent_region(builder.block())
            .expect("the switch is in a function");
        let block = builder.append_block(region, &[]);
        self.build(&mut builder.at(InsertPoint::End(block)), cases);
        block.into()
    }

    fn table(
        &self,
        builder: &mut Builder<'_>,
        cases: &[Case],
        range: std::ops::RangeInclusive<i64>,
    ) {
        let first = arith::int(builder, *range.start(), self.ty);
        let index = if *range.start() == 0 {
            self.flag
        } else {
            arith::SubI::build(builder, self.flag, first)
        };
        let target = |value| {
            cases
                .binary_search_by_key(&value, |case| case.0)
                .map_or(&self.default, |at| &cases[at].1)
                .clone()
        };
        let targets: Vec<Successor> = range.map(target).collect();
        Switch::build(
            builder,
            index,
            (0..targets.len() as i64).collect(),
            self.default.clone(),
            targets,
        );
    }
}
