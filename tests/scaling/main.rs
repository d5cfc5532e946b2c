//! No pass is quadratic: the work of each function of the compiler grows in step with the input.
//!
//! Work is the count of instructions that `valgrind` gives, so it does not depend on how busy the
//! machine is. The input is one module of all `shapes/`. Judging each function by itself shows a
//! quadratic term while it is still a small part of the whole, and names the culprit.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The larger input is this part of the full size.
const REDUCTION: usize = 64;
/// How many times as large as the smaller input that is.
const GROWTH: usize = 4;
/// How many times as much work a function may then do. That is midway between linear and quadratic.
const MAX_WORK_GROWTH: u64 = 8;
/// Work beyond that is excused up to this part of all work, since windows and budgets fill up at
/// these sizes.
const EXCUSED_PART: u64 = 400;

/// A shape's text, with each part between `REPEAT` and `END` written once for each `$i`. `$j` is
/// the next number and `$n` their count.
fn expand(shape: &str, reduction: usize) -> String {
    let size = shape
        .lines()
        .find_map(|line| line.strip_prefix("// FULL SIZE: "))
        .expect("a shape has a size");
    // The smaller input is rounded up, so that the larger is exactly `GROWTH` times as large.
    let smallest = size.parse::<usize>().unwrap().div_ceil(REDUCTION * GROWTH);
    let count = smallest * (REDUCTION * GROWTH / reduction);
    let mut text = String::new();
    for part in shape.split("// REPEAT\n") {
        let (repeated, rest) = part.split_once("// END\n").unwrap_or(("", part));
        for i in 0..count {
            text += &repeated
                .replace("$i", &i.to_string())
                .replace("$j", &(i + 1).to_string());
        }
        text += rest;
    }
    text.replace("$n", &count.to_string())
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/scaling")
}

fn all_shapes(reduction: usize) -> String {
    let mut paths: Vec<_> = fs::read_dir(folder().join("shapes"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths
        .iter()
        .map(|path| expand(&fs::read_to_string(path).unwrap(), reduction))
        .collect()
}

/// The instructions that each function runs when `terrace` is given these arguments.
fn work(arguments: &[&str], reduction: usize) -> HashMap<String, u64> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("shapes.mlir"), all_shapes(reduction)).unwrap();
    let run = Command::new("valgrind")
        .args([
            "--quiet",
            "--tool=cachegrind",
            "--cache-sim=no",
            "--cachegrind-out-file=counts",
        ])
        .arg(env!("CARGO_BIN_EXE_terrace"))
        .args(arguments)
        .args([
            "shapes.mlir",
            "-o",
            "output",
            "--mlir-disable-threading",
            "--verify-each=false",
        ])
        .current_dir(&folder)
        .output()
        .expect("valgrind is installed");
    assert!(
        run.status.success(),
        "{}",
        String::from_utf8_lossy(&run.stderr)
    );
    read_counts(&fs::read_to_string(folder.path().join("counts")).unwrap())
}

/// Cachegrind's file has a line `fn=NAME`, and then lines with a source line's number and its
/// count.
fn read_counts(text: &str) -> HashMap<String, u64> {
    let mut counts = HashMap::new();
    let mut function = "";
    for line in text.lines() {
        if let Some(name) = line.strip_prefix("fn=") {
            function = name;
        } else if let Some((source_line, count)) = line.split_once(' ')
            && source_line.parse::<u32>().is_ok()
        {
            *counts.entry(function.to_owned()).or_default() += count.parse::<u64>().unwrap();
        }
    }
    counts
}

fn assert_scales(arguments: &[&str]) {
    let small = work(arguments, REDUCTION * GROWTH);
    let large = work(arguments, REDUCTION);
    let excused = large.values().sum::<u64>() / EXCUSED_PART;
    assert!(
        large.keys().any(|function| function.contains("terrace_ir")),
        "valgrind has to know the functions"
    );
    let mut faults = Vec::new();
    for (function, &after) in &large {
        let before = small.get(function).copied().unwrap_or(0);
        if after > before * MAX_WORK_GROWTH + excused {
            faults.push(format!("{function}: from {before} to {after} instructions"));
        }
    }
    faults.sort();
    assert!(
        faults.is_empty(),
        "with {GROWTH} times the input, these grow too fast:\n{}",
        faults.join("\n")
    );
}

#[test]
fn compiling_for_x86() {
    assert_scales(&["compile", "-O2", "--cpu", "x86-64-v3"]);
}

#[test]
fn compiling_for_hexagon() {
    assert_scales(&["compile", "-O1", "--target", "hexagon"]);
}

#[test]
fn printing_and_the_passes_of_no_level() {
    assert_scales(&[
        "opt",
        "-p",
        "relax-floats,hoist-deallocs,dce,simplify-cfg,symbol-dce,affine-mark-parallel",
    ]);
}

#[test]
fn large_functions_keep_their_meaning() {
    let read = |name: &str| fs::read_to_string(folder().join(name).with_extension("mlir")).unwrap();
    let called = [
        "switch", "entries", "dispatch", "crossing", "diamonds", "exits", "flags", "cells",
    ];
    let shapes = called.map(|name| expand(&read(&format!("shapes/{name}")), REDUCTION / 2));
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, shapes.concat() + &read("caller")).unwrap();
    let run = |flags: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_terrace"));
        let output = command
            .arg("run")
            .arg(file.path())
            .args(flags)
            .arg("--remarks")
            .output()
            .unwrap();
        let results = String::from_utf8(output.stdout).unwrap();
        let remarks = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{flags:?}: {remarks}");
        (results, remarks)
    };
    let (expected, _) = run(&["--engine", "interp", "-O0"]);
    assert_eq!(expected.lines().count(), 7);
    for (target, level) in [
        ("x86_64", "-O0"),
        ("x86_64", "-O2"),
        ("hexagon", "-O0"),
        ("hexagon", "-O2"),
    ] {
        let (results, remarks) = run(&["--target", target, level]);
        assert_eq!(results, expected, "for {target} at {level}");
        assert!(
            level != "-O0" || remarks.contains("values stay in memory"),
            "for {target}"
        );
    }
}
