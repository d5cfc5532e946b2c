//! Runs each `.mlir` file under `tests/files` as a test. `docs/testing.md` describes the directives.

mod case;
mod check;
mod pattern;
mod shell;

use std::fs;
use std::path::{Path, PathBuf};

use case::Case;
use libtest_mimic::{Arguments, Trial};

/// Why a test failed.
type Verdict<T = ()> = Result<T, String>;

fn main() -> std::io::Result<std::process::ExitCode> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/files").canonicalize()?;
    let mut files = Vec::new();
    collect(&root, &mut files)?;
    files.sort();
    let trial = |path: PathBuf| {
        let name = path.strip_prefix(&root).unwrap_or(&path).display().to_string();
        Trial::test(name, move || Ok(test(&path)?))
    };
    let trials = files.into_iter().map(trial).chain(check::self_tests()).collect();
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        match entry?.path() {
            path if path.is_dir() && !path.ends_with("inputs") => collect(&path, files)?,
            path if path.extension().is_some_and(|extension| extension == "mlir") => files.push(path),
            _ => {}
        }
    }
    Ok(())
}

fn test(path: &Path) -> Verdict {
    let text = fs::read_to_string(path).map_err(|error| error.to_string())?;
    let blesses = std::env::var_os("TERRACE_BLESS").is_some_and(|value| value == "1");
    let cases = Case::split(path, &text);
    let mut failures = Vec::new();
    let mut blessed = Vec::new();
    for case in &cases {
        let output = case.test(&cases[0], blesses).unwrap_or_else(|failure| {
            failures.push(failure);
            None
        });
        blessed.push(case.with_output(output.as_deref()));
    }
    let blessed = blessed.join(&format!("{}\n", case::SPLIT_MARKER));
    if blesses && blessed != text {
        fs::write(path, blessed).map_err(|error| error.to_string())?;
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n\n")) }
}
