//! Inputs to start from: the project's own tests and examples.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const MAX_BYTES: usize = 2500;

fn files(folder: &Path, found: &mut Vec<PathBuf>) {
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path.is_dir() {
            files(&path, found)
        } else {
            found.push(path)
        }
    }
}

/// The contents of the files with `extension` below `folders` of the repository.
pub fn texts(folders: &[&str], extension: &str) -> Vec<String> {
    let mut paths = Vec::new();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for folder in folders {
        files(&root.join(folder), &mut paths);
    }
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    paths
        .iter()
        .map(|path| fs::read_to_string(path).unwrap())
        .collect()
}

fn without_lines(text: &str, start: &str) -> String {
    text.split_inclusive('\n')
        .filter(|line| !line.trim_start().starts_with(start))
        .collect()
}

/// Each case of the file tests or, if it is long, each of its functions.
pub fn modules() -> Vec<String> {
    let texts = texts(&["tests/files"], "mlir");
    let cases = texts
        .iter()
        .flat_map(|text| text.split("// -----"))
        .map(|case| without_lines(case, "//"));
    let mut parts = Vec::new();
    for case in cases {
        if case.len() > MAX_BYTES {
            parts.extend(case.split_inclusive("\n}\n").map(str::to_owned));
        } else {
            parts.push(case);
        }
    }
    parts.retain(|part| !part.trim().is_empty() && part.len() <= MAX_BYTES);
    parts
}

/// Each rule, and each whole file.
pub fn rules() -> Vec<String> {
    let texts = texts(&["passes/src/rules", "tests/files"], "rules");
    let lines = texts
        .iter()
        .flat_map(|text| text.lines())
        .filter(|line| line.contains('='));
    lines
        .map(|line| format!("use arith\n{line}\n"))
        .chain(texts.iter().filter(|text| text.len() < MAX_BYTES).cloned())
        .collect()
}

/// The C files, preprocessed without their headers.
pub fn c_files() -> Vec<String> {
    let preprocess = |text: &String| {
        let mut command = Command::new("cc");
        let mut child = command
            .args(["-E", "-P", "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(without_lines(text, "#include").as_bytes())
            .unwrap();
        String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
    };
    let whole: Vec<String> = texts(&["tests/files/c", "bench/kernels/sources"], "c")
        .iter()
        .map(preprocess)
        .collect();
    let functions = whole
        .iter()
        .flat_map(|text| text.split_inclusive("\n}\n"))
        .map(str::to_owned);
    functions
        .chain(whole.iter().cloned())
        .filter(|text| text.contains("#pragma scop") && text.len() < 2 * MAX_BYTES)
        .collect()
}
