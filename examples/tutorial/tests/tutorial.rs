//! Keeps `docs/tutorial.md` true: its code is this crate's, and its commands print what it says
//! they do.

use std::process::Command;

const TUTORIAL: &str = include_str!("../../../docs/tutorial.md");

/// The contents of the page's code blocks in one language.
fn blocks(language: &str) -> Vec<&'static str> {
    let fenced = TUTORIAL.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

#[test]
fn the_code_is_this_crate() {
    assert_eq!(blocks("rust").join("\n"), include_str!("../src/main.rs"));
    assert_eq!(blocks("mlir").concat(), include_str!("../square.mlir"));
}

#[test]
fn the_commands_print_what_is_shown() {
    let sessions = blocks("console");
    assert!(!sessions.is_empty());
    for session in sessions {
        let (command, expected) = session.split_once('\n').unwrap();
        let arguments = command
            .strip_prefix("$ cargo run -q -- ")
            .unwrap()
            .split(' ');
        let output = Command::new(env!("CARGO_BIN_EXE_gauss"))
            .args(arguments)
            .output()
            .unwrap();
        let printed = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
        assert_eq!(printed, expected, "{command}");
    }
}
