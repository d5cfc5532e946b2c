//! `terrace tune`.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use clap::Args;
use terrace_polyhedral::Schedulers;

use super::c_source::is_c;
use super::input::Definitions;
use super::messages::{Outcome, Stop, tell};
use super::output;
use super::tuning::Tuning;
use crate::cleanup::Process;

const SCHEDULERS: [&str; 4] = [Schedulers::DEFAULT, "pluto", "feautrier", "original"];
/// Each size with that of the innermost loop, the likeliest first.
const TILES: [(u32, u32); 9] = [
    (96, 0),
    (48, 0),
    (32, 256),
    (192, 0),
    (16, 512),
    (0, 0),
    (24, 0),
    (8, 2048),
    (240, 960),
];
/// A short program is run this often, or until it has had this long, and its best time counts.
const MAX_RUNS: usize = 5;
const MAX_TIME: Duration = Duration::from_millis(500);
/// How much faster than the best so far a candidate has to be: less is noise.
const MIN_GAIN: f64 = 1.03;
const BAR_WIDTH: usize = 24;

/// Search schedulers and tile sizes by timing a program, and save the fastest for --tuning
///
/// The program is a .mlir file whose @main returns numbers, or a C file with a main. A candidate
/// counts only if it prints what the program prints at -O0.
#[derive(Args)]
pub(super) struct Tune {
    /// The program
    file: PathBuf,
    /// Where to save the winner [default: the file's name with the extension .tuning]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Start no candidate after this long
    #[arg(long, value_name = "SECONDS", default_value = "60")]
    budget: u64,
    /// More flags for `terrace run` or, for C, `terrace cc`, such as --fp-contract or -lm
    #[arg(last = true, value_name = "FLAG")]
    flags: Vec<OsString>,
    #[command(flatten)]
    definitions: Definitions,
}

/// What a process wrote.
#[derive(PartialEq)]
struct Printed {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

/// What one build of the program does.
struct Measurement {
    printed: Printed,
    seconds: f64,
}

/// The fastest candidate so far.
struct Best {
    tuning: Tuning,
    seconds: f64,
}

/// Why a candidate does not count.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{status}\n{stderr}")]
    Failed { status: ExitStatus, stderr: String },
    #[error("it prints another result")]
    OtherResult,
}

/// Runs a command to its end.
fn capture(command: &mut Command) -> Result<Printed, Refusal> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let output = Process::spawn(command)?.wait_with_output()?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr)
            .trim_end()
            .to_owned();
        return Err(Refusal::Failed {
            status: output.status,
            stderr,
        });
    }
    Ok(Printed {
        stdout: output.stdout,
        stderr: output.stderr,
    })
}

/// The candidate at position `number`: first each scheduler, then each tiling under the best of
/// them.
fn candidate(number: usize, best: Option<&Best>) -> Tuning {
    if let Some(scheduler) = SCHEDULERS.get(number) {
        return Tuning::new(scheduler, None, None);
    }
    let scheduler = best.map_or(SCHEDULERS[0], |best| &best.tuning.schedule);
    let (tile, inner) = TILES[number - SCHEDULERS.len()];
    Tuning::new(scheduler, Some(tile), NonZeroU32::new(inner))
}

impl Tune {
    pub(super) fn execute(self) -> Outcome {
        if self.file == Path::new("-") {
            return Err(
                Stop::Usage.because("the program is built many times, so it has to be a file")
            );
        }
        let path = self
            .output
            .clone()
            .unwrap_or_else(|| self.file.with_extension("tuning"));
        output::spare_input(&self.file, &path)?;
        let winner = self.search(output::temporary_folder()?.path())?;
        output::write(Some(&path), winner.to_json().as_bytes())?;
        tell(&format!("saved in {}: {winner}\n", path.display()));
        Ok(())
    }

    fn search(&self, folder: &Path) -> Outcome<Tuning> {
        let start = Instant::now();
        let reference = self
            .measure(folder, None)
            .map_err(|why| Stop::Failed.because(format_args!("the program fails at -O0: {why}")))?;

        let total = SCHEDULERS.len() + TILES.len();
        let mut best: Option<Best> = None;
        for number in 0..total {
            if number > 0 && start.elapsed().as_secs() >= self.budget {
                tell(&format!(
                    "the budget is spent after {number} of {total} candidates\n"
                ));
                break;
            }
            let tuning = candidate(number, best.as_ref());
            match with_progress(number, total, || {
                self.time(folder, &tuning, &reference.printed)
            }) {
                Ok(seconds) => {
                    tell(&format!("{seconds:10.6} s  {tuning}\n"));
                    if best
                        .as_ref()
                        .is_none_or(|best| seconds * MIN_GAIN < best.seconds)
                    {
                        best = Some(Best { tuning, seconds });
                    }
                }
                Err(why) => tell(&format!("{:>12}  {tuning}: {why}\n", "refused")),
            }
        }
        match best {
            Some(best) => Ok(best.tuning),
            None => {
                Err(Stop::Failed.because("no candidate printed what the program prints at -O0"))
            }
        }
    }

    /// The seconds that the program takes under `tuning`, if it prints what is `expected`.
    fn time(&self, folder: &Path, tuning: &Tuning, expected: &Printed) -> Result<f64, Refusal> {
        let measurement = self.measure(folder, Some(tuning))?;
        if measurement.printed != *expected {
            return Err(Refusal::OtherResult);
        }
        Ok(measurement.seconds)
    }

    /// Builds and runs the program, without a tuning at -O0. That takes processes of its own, so
    /// that a candidate that crashes is only refused.
    fn measure(&self, folder: &Path, tuning: Option<&Tuning>) -> Result<Measurement, Refusal> {
        let timing = folder.join("seconds");
        let mut command = self.build(folder, tuning, &timing)?;
        let first_start = Instant::now();
        let mut runs_left = if tuning.is_some() { MAX_RUNS } else { 1 };
        let mut seconds = f64::INFINITY;
        loop {
            let start = Instant::now();
            let printed = capture(&mut command)?;
            let elapsed = start.elapsed().as_secs_f64();
            let without_compiling = std::fs::read_to_string(&timing).unwrap_or_default();
            seconds = seconds.min(without_compiling.trim().parse().unwrap_or(elapsed));
            runs_left -= 1;
            if runs_left == 0 || first_start.elapsed() > MAX_TIME {
                return Ok(Measurement { printed, seconds });
            }
        }
    }

    /// The command that runs the program. One that also compiles it writes its time to `timing`.
    fn build(
        &self,
        folder: &Path,
        tuning: Option<&Tuning>,
        timing: &Path,
    ) -> Result<Command, Refusal> {
        let mut terrace = Command::new(std::env::current_exe()?);
        terrace.args(self.definitions.flags());
        terrace
            .arg(if is_c(&self.file) { "cc" } else { "run" })
            .arg(&self.file);
        if let Some(tuning) = tuning {
            let saved = folder.join("candidate.tuning");
            output::replace(&saved, tuning.to_json().as_bytes())?;
            terrace.args(["-O3", "--tuning"]).arg(saved);
        } else {
            terrace.arg("-O0");
        }
        if is_c(&self.file) {
            let program = folder.join("program");
            capture(terrace.args(&self.flags).arg("-o").arg(&program))?;
            return Ok(Command::new(program));
        }
        terrace.arg("--save-seconds").arg(timing).args(&self.flags);
        Ok(terrace)
    }
}

/// Shows on a terminal, while `job` runs, that `done` of `total` are done.
fn with_progress<T>(done: usize, total: usize, job: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return job();
    }
    tell(&format!(
        "[{:BAR_WIDTH$}] {done}/{total}",
        "#".repeat(done * BAR_WIDTH / total)
    ));
    let outcome = job();
    tell("\r\x1b[K");
    outcome
}
