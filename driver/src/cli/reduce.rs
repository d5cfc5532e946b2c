//! `terrace reduce`.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use clap::Args;
use terrace_ir::{Context, Diagnostic, Ir, Location, Result};

use super::input::Input;
use super::messages::{Outcome, tell};
use super::output;
use crate::cleanup::{Process, TemporaryFolder};
use crate::tools::reduce;

/// A smaller module may loop for ever, so a test gets this many times what it took on the input,
/// and two seconds more.
const PATIENCE: u32 = 10;

/// Shrink a module for as long as a test command still succeeds on it
#[derive(Args)]
pub(super) struct Reduce {
    /// A shell command that exits with 0 while the fault shows; {} stands for the file, which
    /// otherwise comes last
    #[arg(long, value_name = "COMMAND")]
    test: String,
    /// Write to a file in place of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
}

impl Reduce {
    pub(super) fn execute(self, context: Context) -> Outcome {
        let text = self
            .input
            .process(&context, |module, _| self.shrink(module))?;
        output::write(self.output.as_deref(), &text)
    }

    fn shrink(&self, module: Ir) -> Result<Vec<u8>> {
        let broken = |error: io::Error| {
            Diagnostic::error(Location::Unknown, format!("cannot run the test: {error}"))
        };
        let folder = TemporaryFolder::new().map_err(broken)?;
        let file = folder.path().join("reduced.mlir");
        let lines = module.to_string().lines().count();
        let start = Instant::now();
        if !self.passes(&module, &file, Duration::MAX).map_err(broken)? {
            let message =
                "the test fails on the input as it is; it has to exit with 0 while the fault shows";
            return Err(Diagnostic::error(Location::Unknown, message));
        }
        let limit = start.elapsed() * PATIENCE + Duration::from_secs(2);
        let mut runs = 1;
        let reduced = reduce(module, |candidate| {
            runs += 1;
            self.passes(candidate, &file, limit).unwrap_or(false)
        });
        let text = reduced.to_string();
        tell(&format!(
            "reduced {lines} lines to {} in {runs} runs of the test\n",
            text.lines().count()
        ));
        Ok(text.into_bytes())
    }

    fn passes(&self, module: &Ir, file: &Path, limit: Duration) -> io::Result<bool> {
        std::fs::write(file, module.to_string())?;
        let script = if self.test.contains("{}") {
            self.test.replace("{}", "\"$0\"")
        } else {
            format!("{} \"$0\"", self.test)
        };
        let mut command = Command::new("sh");
        // Whatever the test leaves among its temporary files, such as reproducers, goes with the
        // folder.
        command
            .arg("-c")
            .arg(script)
            .arg(file)
            .env("TMPDIR", file.with_file_name(""));
        if limit < Duration::MAX {
            command.process_group(0);
        }
        let mut test = Process::spawn(
            command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null()),
        )?;
        let group = test.child().id();
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(test.wait()));
        match receiver.recv_timeout(limit) {
            Ok(status) => Ok(status?.success()),
            Err(_) => Command::new("sh")
                .args(["-c", &format!("kill -s KILL -- -{group}")])
                .output()
                .map(|_| false),
        }
    }
}
