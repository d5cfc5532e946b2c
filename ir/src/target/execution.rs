//! How a target's code is run.
//!
//! The driver adds one function to a program, the [`HARNESS`]. It takes a pointer to a buffer,
//! loads the arguments from there, calls the user's function, and stores the results there. So a
//! target has only to run one function on one buffer, whatever the user's function takes.

use crate::{Diagnostic, Result};

/// The name of the function that a target runs. It takes one pointer and returns nothing.
pub const HARNESS: &str = "terrace.call";

/// A program that is ready to run.
pub enum Executable {
    /// It runs in the compiler's process: natively, or on a virtual machine of the target's own.
    InProcess(Box<dyn InProcessProgram>),
    /// The driver runs it under one of QEMU's user-mode emulators.
    Emulated(Box<dyn EmulatedProgram>),
}

/// A program that runs in the compiler's process.
pub trait InProcessProgram: Send + Sync {
    /// Calls the [`HARNESS`] with a pointer to the bytes of `buffer`, and leaves in `buffer` what
    /// it made of them. A trap or a fault is an error.
    fn run(&self, buffer: &mut [u8]) -> Result;
}

/// A static Linux executable. It reads the buffer from standard input, calls the [`HARNESS`], and
/// writes the buffer to standard output.
pub trait EmulatedProgram: Send + Sync {
    /// The emulator's command, such as `qemu-hexagon`.
    fn emulator(&self) -> &str;

    /// The contents of its ELF file.
    fn elf(&self) -> &[u8];

    /// Whether `address` is in the user's code, as opposed to the harness and the startup code.
    fn is_user_code(&self, _address: u64) -> bool {
        true
    }

    /// The error for a run that failed after writing `standard_error`, if the program knows why.
    fn explain_failure(&self, _standard_error: &str) -> Option<Diagnostic> {
        None
    }
}
