//! Switch lowering: a binary search over the cases, whose leaves are compares or jump tables.
//!
//! ```text
//! switch x [1, 2, 3, 4, 70, 80, 90, 100]   =>   if x < 70 { table[x - 1] } else { if x < 90 ... }
//! ```

use terrace_dialects::arith::{self, IntPredicate};
use terrace_dialects::cfg::{Br, CmpIBr, Switch};
use terrace_ir::prelude::*;

use super::Legality;

/// Fewer cases are compared one by one.
const MIN_TABLE_CASES: usize = 4;
/// A table has at most this many entries for each case.
const MAX_SPARSENESS: u64 = 4;

/// Whether the cases count up from zero, so that the flag is an index into them.
pub fn is_jump_table(ir: &Ir, switch: Switch) -> bool {
    let cases = switch.case_values(ir);
    let width = ir.context().width(ir.ty(switch.flag(ir))).unwrap_or(0);
    cases
        .iter()
        .zip(0..)
        .all(|(&case, position)| case == position)
        && cases.len() as u128 <= 1 << width.min(64)
}

/// Builds what replaces `switch`.
pub(super) fn lower(builder: &mut Builder<'_>, switch: Switch, target: &impl Legality) {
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
        .map(|(value, position)| Case {
            value,
            target: builder.successor(switch, position),
        })
        .collect();
    // Of equal cases the first counts.
    cases.sort_by_key(|case| case.value);
    cases.dedup_by_key(|case| case.value);
    Tree {
        flag,
        ty: builder.ty(flag),
        default: builder.successor(switch, 0),
        has_tables: target.has_jump_tables(),
    }
    .build(builder, &cases);
}

struct Tree {
    flag: Value,
    ty: Type,
    default: Successor,
    has_tables: bool,
}

struct Case {
    value: i64,
    target: Successor,
}

impl Tree {
    /// `cases` are sorted by their values.
    fn build(&self, builder: &mut Builder<'_>, cases: &[Case]) {
        let Some((first, rest)) = cases.split_first() else {
            Br::build(builder, self.default.clone());
            return;
        };
        let last = &cases[cases.len() - 1];
        let is_dense = last.value.abs_diff(first.value) < cases.len() as u64 * MAX_SPARSENESS;
        if cases.len() < MIN_TABLE_CASES {
            let otherwise = self.subtree(builder, rest);
            let value = arith::int(builder, first.value, self.ty);
            CmpIBr::build(
                builder,
                IntPredicate::Eq,
                self.flag,
                value,
                first.target.clone(),
                otherwise,
            );
        } else if self.has_tables && is_dense {
            self.table(builder, cases, first.value..=last.value);
        } else {
            let (low, high) = cases.split_at(cases.len() / 2);
            let if_less = self.subtree(builder, low);
            let otherwise = self.subtree(builder, high);
            let pivot = arith::int(builder, high[0].value, self.ty);
            CmpIBr::build(
                builder,
                IntPredicate::Slt,
                self.flag,
                pivot,
                if_less,
                otherwise,
            );
        }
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
                .binary_search_by_key(&value, |case| case.value)
                .map_or(&self.default, |at| &cases[at].target)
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
