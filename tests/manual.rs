//! Keeps the manual's examples true.
//!
//! A code block after a line `<!-- file: NAME -->` is saved under that name. A `console` block
//! holds `$ terrace ...` commands, each followed by exactly what it prints, in which a line `...`
//! stands for any lines. The examples of one page share a folder, which has a link to `examples`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const ANY_LINES: &str = "...";

/// A fenced block of a page.
struct Block<'a> {
    language: &'a str,
    /// The name under which it is saved.
    file: Option<&'a str>,
    lines: Vec<&'a str>,
}

fn blocks(page: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let mut file = None;
    let mut lines = page.lines();
    while let Some(line) = lines.next() {
        if let Some(comment) = line.strip_prefix("<!-- file: ") {
            file = comment.strip_suffix(" -->");
        } else if let Some(language) = line.strip_prefix("```") {
            blocks.push(Block {
                language,
                file: file.take(),
                lines: lines.by_ref().take_while(|&line| line != "```").collect(),
            });
        }
    }
    blocks
}

fn pages_under(folder: &Path) -> Vec<PathBuf> {
    let mut pages = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            pages.extend(pages_under(&path));
        } else if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path);
        }
    }
    pages.sort();
    pages
}

/// What `command` prints in `folder`: standard error, and then standard output.
fn run(command: &str, folder: &Path) -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_terrace")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let output = Command::new("bash")
        .args(["-c", command])
        .env("PATH", path)
        .current_dir(folder)
        .output()
        .unwrap();
    String::from_utf8([output.stderr, output.stdout].concat()).unwrap()
}

fn matches(shown: &[&str], printed: &[&str]) -> bool {
    match shown {
        [] => printed.is_empty(),
        [first, rest @ ..] if first.trim() == ANY_LINES => {
            (0..=printed.len()).any(|skipped| matches(rest, &printed[skipped..]))
        }
        [first, rest @ ..] => printed.first() == Some(first) && matches(rest, &printed[1..]),
    }
}

#[derive(Default)]
struct Outcome {
    commands: usize,
    failures: Vec<String>,
}

fn check_page(page: &Path, outcome: &mut Outcome) {
    let folder = tempfile::tempdir().unwrap();
    let examples = Path::new(ROOT).join("examples");
    std::os::unix::fs::symlink(examples, folder.path().join("examples")).unwrap();

    for block in blocks(&fs::read_to_string(page).unwrap()) {
        if let Some(name) = block.file {
            fs::write(folder.path().join(name), block.lines.join("\n") + "\n").unwrap();
        }
        // The commands of the example crates are checked by those crates' own tests.
        let runs_terrace = |line: &&str| line.starts_with("$ terrace ");
        if block.language != "console" || !block.lines.first().is_some_and(runs_terrace) {
            continue;
        }
        for session in block.lines.chunk_by(|_, next| !next.starts_with("$ ")) {
            let command = &session[0]["$ ".len()..];
            let printed = run(command, folder.path());
            outcome.commands += 1;
            if !matches(&session[1..], &printed.lines().collect::<Vec<_>>()) {
                let failure = format!("{}:\n$ {command}\n{printed}", page.display());
                outcome.failures.push(failure);
            }
        }
    }
}

#[test]
fn the_commands_print_what_is_shown() {
    let mut outcome = Outcome::default();
    for page in pages_under(&Path::new(ROOT).join("docs")) {
        check_page(&page, &mut outcome);
    }
    assert!(outcome.commands > 0, "the manual has no example");
    assert!(
        outcome.failures.is_empty(),
        "{}",
        outcome.failures.join("\n")
    );
}

#[test]
fn a_line_of_dots_stands_for_any_lines() {
    assert!(matches(&["a", "...", "d"], &["a", "b", "c", "d"]));
    assert!(matches(&["a", "  ..."], &["a"]));
    assert!(!matches(&["a", "...", "c"], &["a", "b", "c", "d"]));
}
