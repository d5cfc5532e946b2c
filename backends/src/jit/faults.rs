//! Turns the signals of compiled code into values.
//!
//! The call saves its stack pointer and the place to resume at. A handler that finds such a call under way on its
//! thread makes the signal return there. Only frames of compiled code and of the C library are abandoned so.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::{io, ptr, thread};

use super::handlers::{Installed, pass_on};
use super::pages::{PAGE_BYTES, Pages};

/// The stack of a running program.
pub(super) const STACK_BYTES: usize = 256 << 20;
const HANDLER_STACK_BYTES: usize = 256 << 10;

/// How a program stopped.
pub(super) struct Fault {
    pub signal: c_int,
    /// An address in the instruction that failed, or in the call to the library function that did.
    pub instruction: usize,
    pub overflows_stack: bool,
}

/// A call under way. The assembly below fills in the first two fields.
#[repr(C)]
struct Activation {
    stack_pointer: usize,
    resume_at: usize,
    code: Range<usize>,
    fault: Option<Fault>,
}

thread_local! {
    static CURRENT: Cell<*mut Activation> = const { Cell::new(ptr::null_mut()) };
}

/// Calls `function(argument)`, whose instructions lie in `code`, and says how it failed if it did.
///
/// A thread of its own gives it a known stack, and keeps a lock of `malloc` that it abandons from blocking the caller.
///
/// # Safety
/// That call is sound, but for faults.
pub(super) unsafe fn call_guarded(function: usize, argument: usize, code: Range<usize>) -> io::Result<Option<Fault>> {
    let _handlers = Installed::new(handle);
    let handler_stack = Pages::new(HANDLER_STACK_BYTES)?;
    let handler_stack_start = handler_stack.start();
    let run = move || {
        let mut activation = Activation { stack_pointer: 0, resume_at: 0, code, fault: None };
        let stack =
            libc::stack_t { ss_sp: handler_stack_start as *mut c_void, ss_flags: 0, ss_size: HANDLER_STACK_BYTES };
        let pointer = &raw mut activation;
        CURRENT.set(pointer);
        // SAFETY: the handler's stack outlives the thread, the activation outlives the call, and the caller vouches for
        // the function. Flushing puts what the program printed before what the caller prints next.
        unsafe {
            libc::sigaltstack(&stack, ptr::null_mut());
            enter(argument, function, pointer);
            CURRENT.set(ptr::null_mut());
            libc::fflush(ptr::null_mut());
        }
        activation.fault
    };
    let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(run)?;
    thread.join().map_err(|_| io::Error::other("its thread panicked"))
}

/// Calls `function(argument)` with every callee-saved register on the stack, so that it can be resumed from anywhere.
#[unsafe(naked)]
unsafe extern "sysv64" fn enter(argument: usize, function: usize, activation: *mut Activation) {
    std::arch::naked_asm!(
        "push rbx; push rbp; push r12; push r13; push r14; push r15; push rax",
        "mov [rdx], rsp",
        "lea rax, [rip + 2f]",
        "mov [rdx + 8], rax",
        "call rsi",
        "2: pop rax; pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx",
        "ret",
    )
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: `CURRENT` is null unless its activation is alive, and the system passes a valid `info` and `context`.
    unsafe {
        let Some(activation) = CURRENT.get().as_mut() else { return pass_on(signal, info, context) };
        let registers = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs;
        let (at, top) = (registers[libc::REG_RIP as usize] as usize, registers[libc::REG_RSP as usize] as usize);
        let is_near_top = ((*info).si_addr() as usize).abs_diff(top) <= 2 * PAGE_BYTES;
        let overflows_stack = signal == libc::SIGSEGV && is_near_top;
        // In a library, the nearest word on the stack that points into the code is, as a rule, where it was called from.
        let mut words = (top..activation.stack_pointer).step_by(8).map(|slot| (slot as *const usize).read_unaligned());
        let instruction = match activation.code.contains(&at) || is_near_top {
            true => at,
            false => words.find(|word| activation.code.contains(word)).map_or(at, |next| next - 1),
        };
        activation.fault = Some(Fault { signal, instruction, overflows_stack });
        registers[libc::REG_RIP as usize] = activation.resume_at as i64;
        registers[libc::REG_RSP as usize] = activation.stack_pointer as i64;
    }
}
