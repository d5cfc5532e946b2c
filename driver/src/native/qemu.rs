//! Running Hexagon programs under `qemu-hexagon`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

use terrace_backends::hexagon::Executable;
use terrace_ir::prelude::*;

use crate::cleanup::{Process, TemporaryFolder};

const EMULATOR: &str = "qemu-hexagon";
const STACK_SIZE: &str = "256M";
/// With these, the emulator writes a line to standard error for each packet that it runs.
const TRACE_FLAGS: [&str; 3] = ["-singlestep", "-d", "exec,nochain"];

/// Runs a program that replaces the contents of `buffer`. Returns how many packets it ran in the functions that
/// `is_counted` accepts, or zero without that.
pub(super) fn run(
    program: &Executable,
    buffer: &mut Vec<u8>,
    is_counted: Option<fn(Name) -> bool>,
) -> Result<u64> {
    let error = |message: String| Diagnostic::error(Location::Unknown, message);
    let failed = |reason: io::Error| error(format!("cannot run {EMULATOR}: {reason}"));
    let folder = TemporaryFolder::new().map_err(failed)?;
    let mut command =
        prepare(folder.path(), program, buffer, is_counted.is_some()).map_err(failed)?;
    let mut emulator = Process::spawn(&mut command).map_err(|reason| match reason.kind() {
        io::ErrorKind::NotFound => error(format!(
            "running Hexagon code needs '{EMULATOR}': install qemu-user"
        )),
        _ => failed(reason),
    })?;
    let (mut packets, mut complaints) = (0, String::new());
    for line in BufReader::new(
        emulator
            .child()
            .stderr
            .take()
            .expect("standard error is piped"),
    )
    .lines()
    .map_while(Result::ok)
    {
        match traced_address(&line).zip(is_counted) {
            Some((address, is_counted)) => {
                packets += u64::from(program.function_at(address).is_some_and(is_counted))
            }
            None => complaints += &format!("{line}\n"),
        }
    }
    let status = emulator.wait().map_err(failed)?;
    let output = fs::read(folder.path().join("output")).map_err(failed)?;
    if status.success() && output.len() == buffer.len() {
        *buffer = output;
        return Ok(packets);
    }
    Err(program
        .failure(&complaints)
        .unwrap_or_else(|| match status.signal() {
            Some(11) => error(
                "the program accessed memory that it does not have, or overflowed its stack"
                    .to_owned(),
            ),
            _ => error(
                format!("{EMULATOR} ended with {status}\n{complaints}")
                    .trim_end()
                    .to_owned(),
            ),
        }))
}

fn prepare(folder: &Path, program: &Executable, input: &[u8], traces: bool) -> io::Result<Command> {
    let path = folder.join("program");
    fs::write(&path, program.bytes())?;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o700))?;
    fs::write(folder.join("input"), input)?;
    let mut command = Command::new(EMULATOR);
    // In the folder, a core file goes away with the rest.
    command
        .current_dir(folder)
        .args(["-s", STACK_SIZE])
        .args(TRACE_FLAGS.iter().filter(|_| traces))
        .arg(path);
    command
        .stdin(File::open(folder.join("input"))?)
        .stdout(File::create(folder.join("output"))?)
        .stderr(Stdio::piped());
    Ok(command)
}

/// The packet's address in a line such as `Trace 0: 0x7f1c [00000000/00010080/00000000/00000201]`.
fn traced_address(line: &str) -> Option<u64> {
    u64::from_str_radix(line.strip_prefix("Trace ")?.split('/').nth(1)?, 16).ok()
}
