//! Faults on the threads of the OpenMP runtime.
//!
//! Compiled code is linked to a stand-in for `GOMP_parallel`, which guards each thread's share. So
//! all threads come back to the runtime in good order, and only then is the call that forked them
//! abandoned.

use std::cell::Cell;
use std::ffi::{c_int, c_uint, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::{mem, ptr};

use super::faults::{self, Fault};

type Start = unsafe extern "C" fn(*mut c_void);
type Parallel = unsafe extern "C" fn(Start, *mut c_void, c_uint, c_uint);

static RUNTIME: OnceLock<usize> = OnceLock::new();

struct Team {
    start: Start,
    record: *mut c_void,
    code: Range<usize>,
    first_fault: OnceLock<Fault>,
}

thread_local! {
    static TEAM: Cell<*const Team> = const { Cell::new(ptr::null()) };
}

/// The address that compiled code gets for the library function `name`, which is at `address`.
pub(super) fn intercept(name: &str, address: usize) -> usize {
    match name {
        "GOMP_parallel" => {
            RUNTIME.get_or_init(|| address);
            parallel as *const () as usize
        }
        "sched_yield" => pause as *const () as usize,
        _ => address,
    }
}

unsafe extern "C" fn parallel(start: Start, record: *mut c_void, threads: c_uint, flags: c_uint) {
    // SAFETY: the address is that of `GOMP_parallel`, which returns once no thread uses the team.
    // Nothing here needs dropping when the call is abandoned.
    unsafe {
        let runtime = mem::transmute::<usize, Parallel>(*RUNTIME.wait());
        let Some(code) = faults::guarded_code() else {
            return runtime(start, record, threads, flags);
        };
        let team = Team {
            start,
            record,
            code,
            first_fault: OnceLock::new(),
        };
        runtime(
            run_share,
            (&raw const team).cast_mut().cast(),
            threads,
            flags,
        );
        if let Some(fault) = team.first_fault.into_inner() {
            faults::abandon(fault);
        }
    }
}

unsafe extern "C" fn run_share(team: *mut c_void) {
    // SAFETY: `parallel` passes a team that outlives this, with the function and the argument that
    // it was given.
    unsafe {
        let team = &*team.cast::<Team>();
        let outer = TEAM.replace(team);
        match faults::call_guarded(team.start as usize, team.record as usize, team.code.clone()) {
            Ok(None) => {}
            Ok(Some(fault)) => _ = team.first_fault.set(fault),
            // There is no room for a stack, so the share runs on the runtime's.
            Err(_) => (team.start)(team.record),
        }
        TEAM.set(outer);
    }
}

/// What a thread calls while it waits for another, which may have failed.
unsafe extern "C" fn pause() -> c_int {
    // SAFETY: `TEAM` is null unless its team is alive, and only compiled code calls this.
    unsafe {
        if let Some(&fault) = TEAM.get().as_ref().and_then(|team| team.first_fault.get()) {
            faults::abandon(fault);
        }
        libc::sched_yield()
    }
}
