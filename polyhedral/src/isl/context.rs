//! The thread's isl context, its errors and its budget.
//!
//! The context lives exactly as long as something refers to it. So all objects on a thread share one context, none
//! outlives it, and each job starts with a fresh one, whose count of operations cannot depend on earlier jobs.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;

use crate::{Error, Result};

unsafe extern "C" {
    fn isl_ctx_alloc() -> *mut c_void;
    fn isl_ctx_free(ctx: *mut c_void);
    fn isl_ctx_last_error(ctx: *mut c_void) -> c_int;
    fn isl_ctx_last_error_msg(ctx: *mut c_void) -> *const c_char;
    fn isl_ctx_reset_error(ctx: *mut c_void);
    fn isl_ctx_reset_operations(ctx: *mut c_void);
    fn isl_ctx_get_max_operations(ctx: *mut c_void) -> c_ulong;
    fn isl_ctx_set_max_operations(ctx: *mut c_void, operations: c_ulong);
    fn isl_options_set_on_error(ctx: *mut c_void, action: c_int) -> c_int;
}

const ON_ERROR_CONTINUE: c_int = 1;
const ERROR_NONE: c_int = 0;
const ERROR_QUOTA: c_int = 6;
/// The entries that pivots update in the time of an average operation.
const ENTRIES: u128 = 50;

thread_local! {
    static CURRENT: Cell<*mut c_void> = const { Cell::new(null_mut()) };
    static REFERENCES: Cell<usize> = const { Cell::new(0) };
}

/// A counted reference to the thread's context.
pub(super) struct Context(PhantomData<*mut c_void>);

impl Context {
    pub(super) fn current() -> Self {
        if REFERENCES.replace(REFERENCES.get() + 1) == 0 {
            // SAFETY: there are no preconditions.
            let raw = unsafe { isl_ctx_alloc() };
            assert!(!raw.is_null(), "out of memory");
            // SAFETY: the context has just been allocated.
            unsafe { isl_options_set_on_error(raw, ON_ERROR_CONTINUE) };
            CURRENT.set(raw);
        }
        Self(PhantomData)
    }

    pub(super) fn raw(&self) -> *mut c_void {
        CURRENT.get()
    }

    /// Takes the error that the last call left, if any.
    pub(super) fn check(&self) -> Result {
        // SAFETY: `self` keeps the context alive, and isl's messages are static strings.
        let (code, message) = unsafe {
            let code = isl_ctx_last_error(self.raw());
            if code == ERROR_NONE {
                return Ok(());
            }
            let message = isl_ctx_last_error_msg(self.raw());
            isl_ctx_reset_error(self.raw());
            (code, if message.is_null() { c"unknown error" } else { CStr::from_ptr(message) })
        };
        // On its way out, isl may replace the error of a spent budget by another.
        let spent = code == ERROR_QUOTA || self.is_out_of_operations();
        Err(if spent { Error::OutOfBudget } else { Error::Solver(message.to_string_lossy().into_owned()) })
    }

    /// isl does not show its counter, but every allocation fails once that has reached the limit.
    fn is_out_of_operations(&self) -> bool {
        unsafe extern "C" {
            fn isl_val_zero(ctx: *mut c_void) -> *mut c_void;
            fn isl_val_free(value: *mut c_void) -> *mut c_void;
        }
        // SAFETY: `self` keeps the context alive, and freeing accepts null.
        unsafe {
            isl_val_free(isl_val_zero(self.raw()));
            let spent = isl_ctx_last_error(self.raw()) == ERROR_QUOTA;
            isl_ctx_reset_error(self.raw());
            spent
        }
    }

    fn limit(&self) -> c_ulong {
        // SAFETY: `self` keeps the context alive.
        unsafe { isl_ctx_get_max_operations(self.raw()) }
    }

    /// About how many operations count against the limit so far. Bisecting on the limit is the only way to ask.
    fn operations(&self) -> c_ulong {
        let limit = self.limit();
        let (mut reached, mut unreached) = (0, limit);
        while unreached - reached > 1 {
            let middle = reached + (unreached - reached) / 2;
            self.move_limit(middle);
            if self.is_out_of_operations() { reached = middle } else { unreached = middle }
        }
        self.move_limit(limit);
        reached
    }

    /// Changes a limit that is in force, and keeps the count.
    fn move_limit(&self, operations: c_ulong) {
        // SAFETY: `self` keeps the context alive.
        unsafe { isl_ctx_set_max_operations(self.raw(), operations.max(1)) }
    }

    /// Allows so many operations from now on; zero is any number.
    fn set_limit(&self, operations: c_ulong) {
        // SAFETY: `self` keeps the context alive.
        unsafe {
            isl_ctx_reset_operations(self.raw());
            isl_ctx_set_max_operations(self.raw(), operations);
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if REFERENCES.replace(REFERENCES.get() - 1) == 1 {
            // SAFETY: every object holds a reference, so none is left.
            unsafe { isl_ctx_free(CURRENT.replace(null_mut())) }
        }
    }
}

/// Refuses a dense linear program that the whole budget would not pay for. isl counts a pivot as one operation however
/// large the tableau, so its count alone would let such a program run for minutes.
pub(super) fn afford(rows: usize, columns: usize) -> Result {
    let (limit, entries) = (u128::from(Context::current().limit()), (rows as u128).pow(2) * columns as u128);
    if limit != 0 && entries > limit * ENTRIES { Err(Error::OutOfBudget) } else { Ok(()) }
}

/// Takes from the budget what updating so many matrix `entries` is worth, before a step that isl's count underrates.
pub(crate) fn charge(entries: u128) -> Result {
    let context = Context::current();
    let (limit, cost) = (context.limit(), c_ulong::try_from(entries / ENTRIES).unwrap_or(c_ulong::MAX));
    match limit.saturating_sub(cost) {
        _ if limit == 0 => Ok(()),
        0 => Err(Error::OutOfBudget),
        left => {
            context.move_limit(left);
            Ok(())
        }
    }
}

/// Runs `job`, with each of its operations counted `weight` times, and at least once.
pub(crate) fn weighted<T>(weight: u64, job: impl FnOnce() -> T) -> T {
    let context = Context::current();
    let (limit, weight) = (context.limit(), c_ulong::try_from(weight).unwrap_or(c_ulong::MAX));
    if limit == 0 || weight <= 1 {
        return job();
    }
    let before = context.operations();
    context.move_limit(before + (limit - before) / weight);
    let outcome = job();
    let spent = context.operations().saturating_sub(before);
    context.move_limit(limit.saturating_sub(spent.saturating_mul(weight - 1)));
    outcome
}

/// Runs `job` on an `allowance` of its own, and leaves the budget as it was. Without a budget there is no limit.
pub(crate) fn apart<T>(allowance: u64, job: impl FnOnce() -> T) -> T {
    let context = Context::current();
    let limit = context.limit();
    if limit == 0 {
        return job();
    }
    let left = limit - context.operations();
    context.set_limit(c_ulong::try_from(allowance).unwrap_or(c_ulong::MAX));
    let outcome = job();
    context.set_limit(left);
    outcome
}

/// Runs `job`, which parses so many `bytes`, and charges for it only afterwards. isl's parser loses a token when it is
/// cut short, and so only a text that is far costlier than it is long is cut short.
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
    if context.is_out_of_operations() { Err(Error::OutOfBudget) } else { outcome }
}

/// Runs `job`, in which every call fails with [`Error::OutOfBudget`] once isl has done so many `operations`: its
/// allocations and pivots. Zero sets no limit. Within another budget, the outer one alone counts.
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
