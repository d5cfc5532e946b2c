//! Shares the signals of faults with the program around the JIT.
//!
//! That program may set and remove handlers of its own at any time, as Python's `faulthandler`
//! does. So the JIT's are in place only while compiled code runs, and each call puts them back on
//! top.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, PoisonError};
use std::{mem, ptr};

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

const SIGNALS: [c_int; 5] = [
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGABRT,
];

/// For each signal, the action that was displaced; null is the default one. A handler may be
/// reading one, so none is ever changed or freed.
static DISPLACED: [AtomicPtr<libc::sigaction>; SIGNALS.len()] =
    [const { AtomicPtr::new(ptr::null_mut()) }; _];

/// The number of calls under way. Actions change only under this lock.
static CALLS: Mutex<usize> = Mutex::new(0);

/// Keeps a handler in place for all signals of faults.
pub(super) struct Installed(usize);

impl Installed {
    pub(super) fn new(handler: Handler) -> Self {
        let mut calls = CALLS.lock().unwrap_or_else(PoisonError::into_inner);
        let address = handler as usize;
        *calls += 1;
        for (signal, displaced) in SIGNALS.into_iter().zip(&DISPLACED) {
            // SAFETY: all zeros are a valid `sigaction`, a `Handler` is what `SA_SIGINFO` asks for,
            // and what is displaced lives for ever.
            unsafe {
                let mut old: libc::sigaction = mem::zeroed();
                let mut action: libc::sigaction = mem::zeroed();
                action.sa_sigaction = address;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
                libc::sigaction(signal, &action, &mut old);
                let is_old = |known: &libc::sigaction| {
                    known.sa_sigaction == old.sa_sigaction && known.sa_flags == old.sa_flags
                };
                let known = displaced.load(Ordering::Acquire).as_ref();
                if old.sa_sigaction != address && !known.is_some_and(is_old) {
                    displaced.store(Box::leak(Box::new(old)), Ordering::Release);
                }
            }
        }
        Self(address)
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        let mut calls = CALLS.lock().unwrap_or_else(PoisonError::into_inner);
        *calls -= 1;
        if *calls > 0 {
            return;
        }
        for (signal, displaced) in SIGNALS.into_iter().zip(&DISPLACED) {
            // SAFETY: all zeros are a valid `sigaction`, and so is what was displaced. Null changes
            // nothing.
            unsafe {
                let mut current: libc::sigaction = mem::zeroed();
                libc::sigaction(signal, ptr::null(), &mut current);
                if current.sa_sigaction == self.0 {
                    libc::sigaction(signal, displaced.load(Ordering::Acquire), ptr::null_mut());
                }
            }
        }
    }
}

/// Does with a signal of other code what would have happened without the JIT.
///
/// # Safety
/// The arguments are those of a running handler.
pub(super) unsafe fn pass_on(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(position) = SIGNALS.iter().position(|&handled| handled == signal) else {
        return;
    };
    // SAFETY: the flag says which signature a handler has. A raised signal is delivered once this
    // handler returns.
    unsafe {
        match DISPLACED[position].load(Ordering::Acquire).as_ref() {
            Some(action)
                if action.sa_flags & libc::SA_SIGINFO != 0
                    && action.sa_sigaction > libc::SIG_IGN =>
            {
                mem::transmute::<usize, Handler>(action.sa_sigaction)(signal, info, context);
            }
            action => {
                // It gets the signal once, since it may hand that back.
                DISPLACED[position].store(ptr::null_mut(), Ordering::Release);
                libc::sigaction(signal, action.unwrap_or(&mem::zeroed()), ptr::null_mut());
                libc::raise(signal);
            }
        }
    }
}
