//! Inputs other than IR: C, which the system's compiler preprocesses, and dialects in IRDL.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Output, Stdio};

use terrace_dialects::irdl;
use terrace_ir::{Context, Ir, Registry, Result, Source};

use crate::c_compiler::CCompiler;

/// Runs the preprocessor of `cc`, or of the compiler that `TERRACE_CC` names. If that succeeds, its
/// standard output is what [`Unit::read`](terrace_frontend::Unit::read) takes.
pub fn preprocess_c(flags: &[OsString], source: &Path) -> Result<Output> {
    let mut command = CCompiler::new();
    // Without line markers no message could point into the user's file.
    command
        .args(
            flags
                .iter()
                .filter(|&flag| flag != "-P" && flag != "--no-line-commands"),
        )
        .args(["-E", "-x", "c"])
        .arg(source);
    command.run(Stdio::piped)
}

/// Adds the dialects that `source` defines in IRDL to `registry`. After an error the registry is as
/// it was.
pub fn load_dialects(source: &Source, registry: &mut Registry) -> Result {
    // The definitions may name any type that is known so far.
    let mut known = Registry::default();
    for dialect in registry.dialects().cloned().chain([irdl::dialect()]) {
        known.add_dialect(dialect);
    }
    irdl::load(&Ir::parse(&Context::new(known), source)?, registry)
}
