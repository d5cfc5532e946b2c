//! Running the system's C compiler.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::{fs, io};

use terrace_ir::{Diagnostic, Location, Result};

use crate::cleanup::{Process, TemporaryFolder};

/// `CC` would not do: make exports it, and there it may be `terrace cc` itself.
const VARIABLE: &str = "TERRACE_CC";
/// Longer lists of arguments go through a response file. Linux takes at least 128 KiB, the
/// environment included.
const MAX_COMMAND_BYTES: usize = 64 << 10;

/// One call of `cc`, or of the compiler that `TERRACE_CC` names.
pub(crate) struct CCompiler {
    /// The program, and the arguments that are part of its name, as in `ccache gcc`.
    name: Vec<OsString>,
    arguments: Vec<OsString>,
}

impl CCompiler {
    pub(crate) fn new() -> Self {
        let line = std::env::var_os(VARIABLE)
            .filter(|line| !line.is_empty())
            .unwrap_or_else(|| "cc".into());
        let mut name: Vec<OsString> = line
            .to_string_lossy()
            .split_whitespace()
            .map(Into::into)
            .collect();
        if name.is_empty() || Path::new(&line).is_file() {
            name = vec![line];
        }
        Self {
            name,
            arguments: Vec::new(),
        }
    }

    pub(crate) fn arg(&mut self, argument: impl AsRef<OsStr>) -> &mut Self {
        self.arguments.push(argument.as_ref().to_owned());
        self
    }

    pub(crate) fn args(
        &mut self,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> &mut Self {
        self.arguments.extend(
            arguments
                .into_iter()
                .map(|argument| argument.as_ref().to_owned()),
        );
        self
    }

    /// Runs it to its end. `streams` makes its standard output and its standard error.
    pub(crate) fn run(&self, streams: fn() -> Stdio) -> Result<Output> {
        self.start_and_wait(streams).map_err(|error| {
            let program = self.name[0].display();
            let message = format_args!(
                "cannot run the C compiler '{program}': {error}; {VARIABLE} names another"
            );
            Diagnostic::error(Location::Unknown, message)
        })
    }

    fn start_and_wait(&self, streams: fn() -> Stdio) -> io::Result<Output> {
        let mut command = Command::new(&self.name[0]);
        command
            .args(&self.name[1..])
            .stdout(streams())
            .stderr(streams());
        let bytes: usize = self
            .arguments
            .iter()
            .map(|argument| argument.len() + size_of::<usize>())
            .sum();
        if bytes <= MAX_COMMAND_BYTES {
            return Process::spawn(command.args(&self.arguments))?.wait_with_output();
        }
        let folder = TemporaryFolder::new()?;
        let file = folder.path().join("arguments");
        fs::write(&file, response_file(&self.arguments))?;
        let mut reference = OsString::from("@");
        reference.push(file);
        Process::spawn(command.arg(reference))?.wait_with_output()
    }
}

/// The text that gcc and clang read back as `arguments`.
fn response_file(arguments: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for argument in arguments {
        text.push(b'"');
        for &byte in argument.as_bytes() {
            if matches!(byte, b'"' | b'\\') {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}
