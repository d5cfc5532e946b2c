//! Runs each `.mlir` file under `tests/files` as a test. `docs/testing.md` describes the
//! directives.

mod case;
mod check;
mod pattern;
mod shell;

use std::fs;
use std::path::{Path, PathBuf};

use case::Case;
use libtest_mimic::{Arguments, Trial};

/// The command that `terrace` stands for, and its tests. `examples/objects` and `bindings/mlir` run
/// their own with this runner.
const PROGRAM_AND_FILES: (&str, &str) = match (
    option_env!("CARGO_BIN_EXE_terrace"),
    option_env!("CARGO_BIN_EXE_objects"),
    option_env!("CARGO_BIN_EXE_terrace-mlir"),
) {
    (Some(program), _, _) => (program, "../tests/files"),
    (_, Some(program), _) | (_, _, Some(program)) => (program, "tests/files"),
    _ => panic!("the package has no command to test"),
};

/// A failure is the text to show, which is all that `libtest_mimic` takes.
type Verdict<T = ()> = Result<T, String>;

fn main() -> std::io::Result<std::process::ExitCode> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(PROGRAM_AND_FILES.1)
        .canonicalize()?;
    let mut files = Vec::new();
    collect(&root, &mut files)?;
    files.sort();
    let trial = |path: PathBuf| {
        let name = path
            .strip_prefix(&root)
            .unwrap_or(&path)
            .display()
            .to_string();
        Trial::test(name, move || Ok(test(&path)?))
    };
    let trials = files
        .into_iter()
        .map(trial)
        .chain(check::self_tests())
        .collect();
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        match entry?.path() {
            path if path.is_dir() && !path.ends_with("inputs") => collect(&path, files)?,
            path if path
                .extension()
                .is_some_and(|extension| extension == "mlir") =>
            {
                files.push(path)
            }
            _ => {}
        }
    }
    Ok(())
}

fn test(path: &Path) -> Verdict {
    if std::env::var_os("TERRACE_BLESS").is_some_and(|value| value == "1") {
        // New lines move those below them, whose numbers the output may hold, so it can take a
        // second round.
        if bless(path)? {
            bless(path)?;
        }
    }
    let text = read(path)?;
    let cases = Case::split(path, &text);
    let failures: Vec<String> = cases
        .iter()
        .filter_map(|case| case.test(&cases[0]).err())
        .collect();
    if failures.is_empty() {
        Ok(())
    } else {
        Err(failures.join("\n\n"))
    }
}

/// Rewrites the file's `OUT` lines, and says whether they changed.
fn bless(path: &Path) -> Verdict<bool> {
    let text = read(path)?;
    let cases = Case::split(path, &text);
    let blessed = cases
        .iter()
        .map(|case| case.blessed(&cases[0]))
        .collect::<Verdict<Vec<_>>>()?;
    let blessed = blessed.join(&format!("{}\n", case::SPLIT_MARKER));
    if blessed.lines().eq(text.lines()) {
        return Ok(false);
    }
    fs::write(path, blessed).map_err(|error| error.to_string())?;
    Ok(true)
}

fn read(path: &Path) -> Verdict<String> {
    fs::read_to_string(path).map_err(|error| error.to_string())
}
