//! Running the system's C compiler.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use super::super::{Outcome, Stop};

/// `CC` would not do: make exports it, and there it may be `terrace cc` itself.
const VARIABLE: &str = "TERRACE_CC";

pub(super) fn compiler() -> Command {
    let line = std::env::var_os(VARIABLE).filter(|line| !line.is_empty()).unwrap_or_else(|| "cc".into());
    let mut words: Vec<OsString> = line.to_string_lossy().split_whitespace().map(Into::into).collect();
    if words.is_empty() || Path::new(&line).is_file() {
        words = vec![line];
    }
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

fn cannot_start(command: &Command, error: &std::io::Error) -> Stop {
    let program = command.get_program().display();
    Stop::Failed.because(format_args!("cannot run the C compiler '{program}': {error}; {VARIABLE} names another"))
}

/// The compiler gives its own messages.
pub(super) fn run(command: &mut Command) -> Outcome {
    let status = command.status().map_err(|error| cannot_start(command, &error))?;
    match status.code() {
        Some(0) => Ok(()),
        Some(_) => Err(Stop::Failed),
        None => Err(Stop::Failed.because(format_args!("the C compiler was stopped: {status}"))),
    }
}

pub(in crate::cli) struct Preprocessed {
    pub text: Vec<u8>,
    /// Held back, since compiling the source itself would repeat them.
    pub warnings: String,
}

pub(in crate::cli) fn preprocess(flags: &[OsString], source: &Path) -> Outcome<Preprocessed> {
    let mut command = compiler();
    // Without line markers no message could point into the user's file.
    command.args(flags.iter().filter(|&flag| flag != "-P")).args(["-E", "-x", "c"]).arg(source);
    let output = command.stdin(Stdio::inherit()).output().map_err(|error| cannot_start(&command, &error))?;
    if !output.status.success() {
        let _ = std::io::stderr().write_all(&output.stderr);
        return Err(Stop::Failed);
    }
    Ok(Preprocessed { text: output.stdout, warnings: String::from_utf8_lossy(&output.stderr).into_owned() })
}
