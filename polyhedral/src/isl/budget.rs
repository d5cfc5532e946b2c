//! The budget, which bounds the work on a thread's context.
//!
//! isl counts its allocations and pivots, and fails once they reach a limit. That count alone
//! bounds time badly: a pivot counts as one however large the tableau is. So steps whose operations
//! are known to be slow are [`weighted`], and Terrace's own solvers [`charge`] for each entry that
//! they update. Both lower isl's limit.

use std::ffi::c_ulong;

use super::context::Context;
use crate::{Error, Result};

/// The entries that pivots update in the time of an average operation.
const ENTRIES_PER_OPERATION: u128 = 50;

/// Runs `job`, in which every call fails with [`Error::OutOfBudget`] once the solvers have done so
/// many `operations`. Zero sets no limit. Within another budget, the outer one alone counts.
pub fn with_budget<T>(operations: u64, job: impl FnOnce() -> T) -> T {
    struct Budget(Context);

    impl Drop for Budget {
        fn drop(&mut self) {
            self.0.set_limit(0);
        }
    }

    let context = Context::current();
    if context.limit() != 0 {
        return job();
    }
    context.set_limit(c_ulong::try_from(operations).unwrap_or(c_ulong::MAX));
    let _budget = Budget(context);
    job()
}

/// The operations that are left, unless there is no limit.
pub(crate) fn operations_left() -> Option<u64> {
    let context = Context::current();
    let limit = context.limit();
    (limit != 0).then(|| limit - context.operations())
}

/// Refuses a dense linear program that the whole budget would not pay for.
pub(super) fn check_affordable(rows: usize, columns: usize) -> Result {
    let limit = u128::from(Context::current().limit());
    let entries = (rows as u128).pow(2) * columns as u128;
    if limit != 0 && entries > limit * ENTRIES_PER_OPERATION {
        Err(Error::OutOfBudget)
    } else {
        Ok(())
    }
}

/// Takes from the budget what updating so many matrix `entries` is worth, before a step that isl's
/// count underrates.
pub(crate) fn charge(entries: u128) -> Result {
    let context = Context::current();
    let limit = context.limit();
    if limit == 0 {
        return Ok(());
    }
    let cost = c_ulong::try_from(entries / ENTRIES_PER_OPERATION).unwrap_or(c_ulong::MAX);
    if cost >= limit {
        return Err(Error::OutOfBudget);
    }
    context.move_limit(limit - cost);
    // A solver of our own may never call isl, which would notice this.
    if cost > 0 && context.is_out_of_operations() {
        Err(Error::OutOfBudget)
    } else {
        Ok(())
    }
}

/// Runs `job`, with each of its operations counted `weight` times.
pub(crate) fn weighted<T>(weight: u64, job: impl FnOnce() -> T) -> T {
    with_allowance(|left| left / weight, weight, job)
}

/// Runs `job` on at most a `part` of what is left, so that the caller has the rest for something
/// cheaper.
pub(crate) fn with_part_of_budget<T>(part: Part, job: impl FnOnce() -> T) -> T {
    let allowance = |left| match part {
        Part::Half => left / 2,
        Part::ThreeQuarters => left - left / 4,
    };
    with_allowance(allowance, 1, job)
}

/// How much of the remaining budget an attempt may spend.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Half,
    ThreeQuarters,
}

/// Runs `job` on an `allowance` out of what is left, and takes `weight` times what it spends from
/// the budget.
fn with_allowance<T>(
    allowance: impl FnOnce(u64) -> u64,
    weight: u64,
    job: impl FnOnce() -> T,
) -> T {
    let Some(left) = operations_left() else {
        return job();
    };
    let allowance = allowance(left);
    restart_with(allowance);
    let outcome = job();
    let spent = allowance.saturating_sub(operations_left().unwrap_or(0));
    restart_with(left.saturating_sub(spent.saturating_mul(weight)));
    outcome
}

fn restart_with(operations: u64) {
    // To isl, a limit of zero is no limit.
    Context::current().set_limit(operations.max(1));
}

/// Runs `job`, which parses so many `bytes`, and charges for it only afterwards. isl's parser loses
/// a token when it is cut short, and so only a text that is far costlier than it is long is cut
/// short.
pub(super) fn parsing<T>(bytes: usize, job: impl FnOnce() -> Result<T>) -> Result<T> {
    const OPERATIONS_PER_BYTE: c_ulong = 200;
    let context = Context::current();
    let limit = context.limit();
    if limit == 0 {
        return job();
    }
    if context.is_out_of_operations() {
        return Err(Error::OutOfBudget);
    }
    context.move_limit(limit.saturating_add(bytes as c_ulong * OPERATIONS_PER_BYTE));
    let outcome = job();
    context.move_limit(limit);
    if context.is_out_of_operations() {
        Err(Error::OutOfBudget)
    } else {
        outcome
    }
}
