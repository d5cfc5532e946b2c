//! The thread's isl context, its errors and its count of operations.
//!
//! The context lives exactly as long as something refers to it. So all objects on a thread share
//! one context, none outlives it, and each job starts with a fresh one, whose count of operations
//! cannot depend on earlier jobs.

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
        // SAFETY: `self` keeps the context alive.
        let code = unsafe { isl_ctx_last_error(self.raw()) };
        if code == ERROR_NONE {
            return Ok(());
        }
        // SAFETY: `self` keeps the context alive, and isl's messages are static strings.
        let message = unsafe {
            let message = isl_ctx_last_error_msg(self.raw());
            isl_ctx_reset_error(self.raw());
            if message.is_null() {
                c"unknown error"
            } else {
                CStr::from_ptr(message)
            }
        };
        // On its way out, isl may replace the error of a spent budget by another.
        if code == ERROR_QUOTA || self.is_out_of_operations() {
            return Err(Error::OutOfBudget);
        }
        Err(Error::Solver(message.to_string_lossy().into_owned()))
    }

    /// isl does not show its counter, but every allocation fails once that has reached the limit.
    pub(super) fn is_out_of_operations(&self) -> bool {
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

    pub(super) fn limit(&self) -> c_ulong {
        // SAFETY: `self` keeps the context alive.
        unsafe { isl_ctx_get_max_operations(self.raw()) }
    }

    /// About how many operations count against the limit so far. Bisecting on the limit is the only
    /// way to ask.
    pub(super) fn operations(&self) -> c_ulong {
        let limit = self.limit();
        let mut reached = 0;
        let mut unreached = limit;
        while unreached - reached > 1 {
            let middle = reached + (unreached - reached) / 2;
            self.move_limit(middle);
            if self.is_out_of_operations() {
                reached = middle
            } else {
                unreached = middle
            }
        }
        self.move_limit(limit);
        reached
    }

    /// Changes a limit that is in force, and keeps the count.
    pub(super) fn move_limit(&self, operations: c_ulong) {
        // SAFETY: `self` keeps the context alive.
        unsafe { isl_ctx_set_max_operations(self.raw(), operations.max(1)) }
    }

    /// Allows so many operations from now on; zero is any number.
    pub(super) fn set_limit(&self, operations: c_ulong) {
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
