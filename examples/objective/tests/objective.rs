//! The objective is found by its name, and the manual shows this crate's code.

use std::process::Command;

const PIPELINE: &str = "affine-schedule{algorithm=feautrier-1d objective=total-delay}";

fn run(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_total-delay"))
        .args(arguments)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_pipeline_string_selects_it() {
    assert_ne!(
        run(&["opt", "smooth.mlir", "-p", PIPELINE]),
        run(&["opt", "smooth.mlir"])
    );
    let call = [
        "run",
        "smooth.mlir",
        "--entry",
        "smooth",
        "--engine",
        "interp",
        "-p",
        PIPELINE,
        "--",
        "5",
        "2",
    ];
    assert_eq!(run(&call).trim().parse(), Ok(100.0));
}

#[test]
fn the_workbench_explains_it() {
    let arguments = "schedule smooth.mlir --objective total-delay --explain";
    let report = run(&arguments.split(' ').collect::<Vec<_>>());
    assert!(report.contains("delay0 + delay1"));
}

#[test]
fn the_manual_shows_its_code() {
    let page = include_str!("../../../docs/scheduling/extending.md");
    assert!(page.contains(include_str!("../src/main.rs")));
}
