//! `terrace tune`.

mod file;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use clap::Args;
use terrace_polyhedral::Schedulers;

pub(super) use self::file::Tuning;
use super::cc::is_c;
use super::input::Definitions;
use super::output::{self, tell};
use super::{Outcome, Stop};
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
const REPEATS: (usize, Duration) = (5, Duration::from_millis(500));
/// How much faster than the best so far a candidate has to be: less is noise.
const MIN_GAIN: f64 = 1.03;
const BAR_WIDTH: usize = 24;

/// Search schedulers and tile sizes by timing a program, and save the fastest for --tuning
///
/// The program is a .mlir file whose @main returns numbers, or a C file with a main. A candidate counts only if it prints
/// what the program prints at -O0.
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

/// What one build of the program does.
struct Trial {
    printed: [Vec<u8>; 2],
    seconds: f64,
}

/// Runs a command to its end, and returns what it printed to standard output and error, or else its complaint.
fn capture(command: &mut Command) -> Result<[Vec<u8>; 2], String> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let output = Process::spawn(command)
        .and_then(Process::wait_with_output)
        .map_err(|error| error.to_string())?;
    match output.status.success() {
        true => Ok([output.stdout, output.stderr]),
        false => Err(format!(
            "{}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr).trim_end()
        )),
    }
}

impl Tune {
    pub(super) fn execute(self) -> Outcome {
        let start = Instant::now();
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
        let folder = output::temporary_folder()?;
        let reference = self.try_out(folder.path(), None);
        let reference = reference
            .map_err(|why| Stop::Failed.because(format_args!("the program fails at -O0: {why}")))?;

        let (mut best, total) = (None::<(Tuning, f64)>, SCHEDULERS.len() + TILES.len());
        let mut schedulers = SCHEDULERS.into_iter();
        for number in 0..total {
            if number > 0 && start.elapsed().as_secs() >= self.budget {
                tell(&format!(
                    "the budget is spent after {number} of {total} candidates\n"
                ));
                break;
            }
            let schedule = best
                .as_ref()
                .map_or(SCHEDULERS[0], |(best, _)| &best.schedule);
            let candidate = schedulers
                .next()
                .map(|next| Tuning::new(next, None, None))
                .unwrap_or_else(|| {
                    let (tile, inner) = TILES[number - SCHEDULERS.len()];
                    Tuning::new(schedule, Some(tile), NonZeroU32::new(inner))
                });
            let outcome = with_progress(number, total, || {
                self.try_out(folder.path(), Some(&candidate))
            });
            let seconds = outcome.and_then(|trial| {
                (trial.printed == reference.printed)
                    .then_some(trial.seconds)
                    .ok_or("it prints another result".into())
            });
            match seconds {
                Ok(seconds) => {
                    tell(&format!("{seconds:10.6} s  {candidate}\n"));
                    best = best
                        .filter(|&(_, least)| least <= seconds * MIN_GAIN)
                        .or(Some((candidate, seconds)));
                }
                Err(why) => tell(&format!("{:>12}  {candidate}: {why}\n", "refused")),
            }
        }
        let (winner, _) = best.ok_or_else(|| {
            Stop::Failed.because("no candidate printed what the program prints at -O0")
        })?;
        output::write(Some(&path), winner.to_json().as_bytes())?;
        tell(&format!("saved in {}: {winner}\n", path.display()));
        Ok(())
    }

    /// Builds and runs the program in processes of its own, so that a candidate that crashes is only refused.
    fn try_out(&self, folder: &Path, tuning: Option<&Tuning>) -> Result<Trial, String> {
        let (saved, program, timing) = (
            folder.join("candidate.tuning"),
            folder.join("program"),
            folder.join("seconds"),
        );
        let mut terrace = Command::new(std::env::current_exe().map_err(|error| error.to_string())?);
        terrace
            .args(self.definitions.flags())
            .arg(if is_c(&self.file) { "cc" } else { "run" });
        terrace
            .arg(&self.file)
            .arg(if tuning.is_some() { "-O3" } else { "-O0" });
        if let Some(tuning) = tuning {
            output::replace(&saved, tuning.to_json().as_bytes())
                .map_err(|error| error.to_string())?;
            terrace.arg("--tuning").arg(&saved);
        }
        let mut command = if is_c(&self.file) {
            capture(terrace.args(&self.flags).arg("-o").arg(&program))?;
            Command::new(&program)
        } else {
            terrace.arg("--save-seconds").arg(&timing).args(&self.flags);
            terrace
        };
        let (first, mut least) = (Instant::now(), f64::INFINITY);
        let mut repeats = if tuning.is_some() { REPEATS.0 } else { 1 };
        loop {
            repeats -= 1;
            let start = Instant::now();
            let printed = capture(&mut command)?;
            let without_compiling = std::fs::read_to_string(&timing)
                .ok()
                .and_then(|text| text.trim().parse().ok());
            least = least.min(without_compiling.unwrap_or(start.elapsed().as_secs_f64()));
            if repeats == 0 || first.elapsed() > REPEATS.1 {
                return Ok(Trial {
                    printed,
                    seconds: least,
                });
            }
        }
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
