//! Inputs other than IR: C, which the system's compiler preprocesses, and dialects in IRDL.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use terrace_dialects::irdl;
use terrace_ir::{Context, Diagnostic, Ir, Location, Registry, Result, Source};

/// `CC` would not do: make exports it, and there it may be `terrace cc` itself.
const VARIABLE: &str = "TERRACE_CC";

pub(crate) fn c_compiler() -> Command {
    let line = std::env::var_os(VARIABLE).filter(|line| !line.is_empty()).unwrap_or_else(|| "cc".into());
    let mut words: Vec<OsString> = line.to_string_lossy().split_whitespace().map(Into::into).collect();
    if words.is_empty() || Path::new(&line).is_file() {
        words = vec![line];
    }
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

pub(crate) fn cannot_start(compiler: &Command, error: &std::io::Error) -> Diagnostic {
    let program = compiler.get_program().display();
    let message = format_args!("cannot run the C compiler '{program}': {error}; {VARIABLE} names another");
    Diagnostic::error(Location::Unknown, message)
}

/// Runs the preprocessor of `cc`, or of the compiler that `TERRACE_CC` names. If that succeeds, its standard output is
/// what [`Unit::read`](terrace_frontend::Unit::read) takes.
pub fn preprocess_c(flags: &[OsString], source: &Path) -> Result<Output> {
    let mut command = c_compiler();
    // Without line markers no message could point into the user's file.
    command.args(flags.iter().filter(|&flag| flag != "-P")).args(["-E", "-x", "c"]).arg(source);
    command.stdin(Stdio::inherit()).output().map_err(|error| cannot_start(&command, &error))
}

/// Adds the dialects that `source` defines in IRDL to `registry`. After an error the registry is as it was.
pub fn load_dialects(source: &Source, registry: &mut Registry) -> Result {
    // The definitions may name any type that is known so far.
    let mut known = Registry::default();
    for dialect in registry.dialects().cloned().chain([irdl::dialect()]) {
        known.add_dialect(dialect);
    }
    irdl::load(&Ir::parse(&Context::new(known), source)?, registry)
}
