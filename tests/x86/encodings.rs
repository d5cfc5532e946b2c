//! EVEX encodings against those of `llvm-mc`, which needs no processor that runs them.

use std::io::Write;
use std::process::Command;

use terrace::ir::target::{FileKind, Target};
use terrace::prelude::*;

const EVEX_PREFIX: u8 = 0x62;

/// Asserts that the object of `module` has each EVEX instruction of its assembly, in order and as
/// LLVM encodes it.
pub(crate) fn check(target: &dyn Target, module: &Ir) {
    let emit = |kind| target.emit(module, kind).expect("the module is finished");
    let object = emit(FileKind::Object);
    let listing = assemble(&emit(FileKind::Assembly));
    let mut rest = &object[..];
    for line in listing.lines() {
        let Some(bytes) = encoding(line).filter(|bytes| bytes[0] == EVEX_PREFIX) else {
            continue;
        };
        let found = rest.windows(bytes.len()).position(|ours| ours == bytes);
        let start = found.unwrap_or_else(|| panic!("the object lacks {line}"));
        rest = &rest[start + bytes.len()..];
    }
}

fn assemble(assembly: &[u8]) -> String {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(assembly).unwrap();
    let output = Command::new("llvm-mc-22")
        .args(["--triple=x86_64", "--show-encoding"])
        .arg(file.path())
        .output()
        .expect("llvm-mc-22 is installed");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    String::from_utf8(output.stdout).unwrap()
}

/// The bytes that a line lists. Those that the linker fills in are zero.
fn encoding(line: &str) -> Option<Vec<u8>> {
    let (_, list) = line.split_once("encoding: [")?;
    let byte = |text: &str| {
        let digits = text.strip_prefix("0x");
        digits.map_or(0, |digits| u8::from_str_radix(digits, 16).unwrap())
    };
    Some(list.trim_end_matches(']').split(',').map(byte).collect())
}
