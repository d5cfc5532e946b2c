//! `llvm-mc` as the judge of packets and of their encoding.

use std::fs;
use std::process::Command;

use terrace::ir::target::{FileKind, Target};
use terrace::prelude::*;

/// Checks that the assembler accepts the module's assembly, and makes of it the packets of
/// Terrace's object.
pub fn check_encoding(target: &dyn Target, module: &Ir) -> Result {
    let folder = tempfile::tempdir().expect("there is room for files");
    for (name, format) in [("code.s", FileKind::Assembly), ("code.o", FileKind::Object)] {
        fs::write(folder.path().join(name), target.emit(module, format)?)
            .expect("the file can be written");
    }
    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../tests/files/hexagon/inputs/agree.sh"
    );
    let done = Command::new("bash")
        .args([script, "code.s", "code.o"])
        .current_dir(&folder)
        .output()
        .expect("bash runs");
    assert!(
        done.status.success(),
        "{}",
        String::from_utf8_lossy(&[done.stdout, done.stderr].concat())
    );
    Ok(())
}
