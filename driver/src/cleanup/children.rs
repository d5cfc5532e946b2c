//! Stopping trees of processes.
//!
//! A C compiler's driver does not pass a signal on to its assembler or linker, which would go on to
//! write their output.

use std::ffi::c_int;
use std::time::{Duration, Instant};
use std::{fs, thread};

/// How long processes get to remove their own temporary files.
const GRACE: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// Sends `signal` to `roots` and their descendants, and waits for their end. Those that take too
/// long are killed.
pub(super) fn stop(roots: Vec<u32>, signal: c_int) {
    let mut running = with_descendants(roots);
    for signal in [signal, libc::SIGKILL] {
        for &process in &running {
            send(process, signal);
        }
        let deadline = Instant::now() + GRACE;
        while !running.is_empty() && Instant::now() < deadline {
            thread::sleep(POLL_INTERVAL);
            running.retain(|&process| parent_of_running(process).is_some());
        }
        running = with_descendants(running);
    }
}

fn with_descendants(mut family: Vec<u32>) -> Vec<u32> {
    if family.is_empty() {
        return family;
    }
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let mut others: Vec<(u32, u32)> = processes
        .filter_map(|process| Some((process, parent_of_running(process)?)))
        .collect();
    while let Some(position) = others
        .iter()
        .position(|(_, parent)| family.contains(parent))
    {
        family.push(others.swap_remove(position).0);
    }
    family
}

/// The parent of `process`, unless that process has ended.
fn parent_of_running(process: u32) -> Option<u32> {
    // The line is `ID (NAME) STATE PARENT ...`, and the name may hold any byte.
    let line = fs::read(format!("/proc/{process}/stat")).ok()?;
    let line = String::from_utf8_lossy(&line);
    let mut fields = line.rsplit_once(')')?.1.split_whitespace();
    let is_zombie = fields.next()? == "Z";
    if is_zombie {
        None
    } else {
        fields.next()?.parse().ok()
    }
}

#[allow(unsafe_code)]
fn send(process: u32, signal: c_int) {
    // SAFETY: the call touches no memory.
    unsafe { libc::kill(process as libc::pid_t, signal) };
}
