//! Running the system's C compiler for a command, which passes its messages on.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use super::messages::{Outcome, Stop};
use crate::c_compiler::CCompiler;
use crate::inputs::preprocess_c;

pub(super) fn compiler() -> CCompiler {
    CCompiler::new()
}

/// The compiler gives its own messages.
pub(super) fn run(command: &CCompiler) -> Outcome {
    let status = command
        .run(Stdio::inherit)
        .map_err(|error| Stop::Failed.because(error.message()))?
        .status;
    match status.code() {
        Some(0) => Ok(()),
        Some(_) => Err(Stop::Failed),
        None => Err(Stop::Failed.because(format_args!("the C compiler was stopped: {status}"))),
    }
}

pub(super) struct Preprocessed {
    pub text: Vec<u8>,
    /// Held back, since compiling the source itself would repeat them.
    pub warnings: String,
}

pub(super) fn preprocess(flags: &[OsString], source: &Path) -> Outcome<Preprocessed> {
    let output =
        preprocess_c(flags, source).map_err(|error| Stop::Failed.because(error.message()))?;
    if !output.status.success() {
        let _ = std::io::stderr().write_all(&output.stderr);
        return Err(Stop::Failed);
    }
    Ok(Preprocessed {
        text: output.stdout,
        warnings: String::from_utf8_lossy(&output.stderr).into_owned(),
    })
}
