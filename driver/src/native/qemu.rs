//! Running a program under one of QEMU's user-mode emulators.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use terrace_ir::prelude::*;
use terrace_ir::target::EmulatedProgram;

use crate::cleanup::{Process, TemporaryFolder};

const STACK_SIZE: &str = "256M";
/// With these, the emulator writes a line to standard error for each packet that it runs.
const TRACE_FLAGS: &[&str] = &["-singlestep", "-d", "exec,nochain"];

/// Runs `program`, which replaces the contents of `buffer`.
pub(super) fn run(program: &dyn EmulatedProgram, buffer: &mut Vec<u8>) -> Result {
    emulate(program, buffer, &[]).map(drop)
}

/// As [`run`], and returns how many packets of the user's code ran.
pub(super) fn run_counting_packets(
    program: &dyn EmulatedProgram,
    buffer: &mut Vec<u8>,
) -> Result<u64> {
    emulate(program, buffer, TRACE_FLAGS)
}

/// Returns how many packets of the user's code the emulator traced.
fn emulate(program: &dyn EmulatedProgram, buffer: &mut Vec<u8>, flags: &[&str]) -> Result<u64> {
    let name = program.emulator();
    let failed = |reason: io::Error| error(format_args!("cannot run {name}: {reason}"));
    let folder = TemporaryFolder::new().map_err(failed)?;
    let mut command = prepare(folder.path(), program, buffer, flags).map_err(failed)?;
    let mut emulator = Process::spawn(&mut command).map_err(|reason| match reason.kind() {
        io::ErrorKind::NotFound => error(format_args!(
            "running this code needs '{name}': install qemu-user"
        )),
        _ => failed(reason),
    })?;

    let pipe = emulator.child().stderr.take().expect("it is piped");
    let mut packets = 0;
    let mut messages = String::new();
    for line in BufReader::new(pipe).lines().map_while(Result::ok) {
        match traced_address(&line) {
            Some(address) => packets += u64::from(program.is_user_code(address)),
            None => messages += &format!("{line}\n"),
        }
    }

    let status = emulator.wait().map_err(failed)?;
    let output = fs::read(folder.path().join("output")).map_err(failed)?;
    if !status.success() || output.len() != buffer.len() {
        return Err(explain(program, status, &messages));
    }
    *buffer = output;
    Ok(packets)
}

fn error(message: impl Display) -> Diagnostic {
    Diagnostic::error(Location::Unknown, message)
}

fn explain(program: &dyn EmulatedProgram, status: ExitStatus, messages: &str) -> Diagnostic {
    if let Some(failure) = program.explain_failure(messages) {
        return failure;
    }
    if status.signal() == Some(libc::SIGSEGV) {
        return error("the program accessed memory that it does not have, or overflowed its stack");
    }
    error(format!("{} ended with {status}\n{messages}", program.emulator()).trim_end())
}

/// Writes the program and its input to `folder`, and returns the command that runs it there.
fn prepare(
    folder: &Path,
    program: &dyn EmulatedProgram,
    input: &[u8],
    flags: &[&str],
) -> io::Result<Command> {
    let path = folder.join("program");
    fs::write(&path, program.elf())?;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o700))?;
    fs::write(folder.join("input"), input)?;
    let mut command = Command::new(program.emulator());
    // In the folder, a core file goes away with the rest.
    command.current_dir(folder);
    command.args(["-s", STACK_SIZE]).args(flags).arg(path);
    command
        .stdin(File::open(folder.join("input"))?)
        .stdout(File::create(folder.join("output"))?)
        .stderr(Stdio::piped());
    Ok(command)
}

/// The packet's address in a line such as `Trace 0: 0x7f1c [00000000/00010080/00000000/00000201]`.
fn traced_address(line: &str) -> Option<u64> {
    let address = line.strip_prefix("Trace ")?.split('/').nth(1)?;
    u64::from_str_radix(address, 16).ok()
}
