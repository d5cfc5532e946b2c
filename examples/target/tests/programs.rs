//! Runs each program under `qemu-riscv64` and in the interpreter, and compares their results.

use std::io::Write;
use std::process::{Command, Stdio};

/// What the command prints, given `input`. It has to succeed.
fn terrace(arguments: &str, input: &str) -> String {
    let mut child = Command::new(env!("CARGO_BIN_EXE_terrace-riscv"))
        .args(arguments.split(' '))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "terrace {arguments}");
    String::from_utf8(output.stdout).unwrap()
}

fn agrees_with_the_interpreter(program: &str) {
    let expected = terrace("run - --engine interp", program);
    assert!(!expected.is_empty());
    for level in ["-O0", "-O2"] {
        let found = terrace(&format!("run - --target riscv64 {level}"), program);
        assert_eq!(found, expected, "{level}");
    }
}

#[test]
fn arithmetic_of_every_width() {
    for bits in ["8", "13", "32", "47", "64"] {
        agrees_with_the_interpreter(
            &include_str!("programs/arithmetic.mlir").replace("i64", &format!("i{bits}")),
        );
    }
}

#[test]
fn calls_recursion_and_stack_arguments() {
    agrees_with_the_interpreter(include_str!("programs/calls.mlir"));
}

#[test]
fn loops_over_heap_stack_and_globals() {
    agrees_with_the_interpreter(include_str!("programs/memory.mlir"));
}

#[test]
fn more_live_values_than_registers() {
    let mut program = "func.func private @next(%x: i64) -> i64 attributes {no_inline} {
        %y = arith.muli %x, %x : i64
        %k = arith.constant 12345 : i64
        %z = arith.addi %y, %k : i64
        return %z : i64
    }
    func.func @main() -> i64 {
        %v0 = arith.constant 3 : i64
        %s0 = arith.constant 0 : i64\n"
        .to_owned();
    // So many slots also reach beyond an offset of 12 bits.
    for i in 0..300 {
        program += &format!("%v{} = call @next(%v{i}) : (i64) -> i64\n", i + 1);
    }
    for i in 0..300 {
        program += &format!("%d{i} = arith.subi %v{}, %s{i} : i64\n", 300 - i);
        program += &format!("%s{} = arith.xori %d{i}, %v{i} : i64\n", i + 1);
    }
    program += "return %s300 : i64 }";
    let stage = "compile - --target riscv64 -O2 --emit asm -o -";
    assert!(terrace(stage, &program).contains("(x31)"));
    agrees_with_the_interpreter(&program);
}

#[test]
fn each_stage_prints_text_that_the_next_reads() {
    let mut text = terrace("opt - -O0", include_str!("programs/calls.mlir"));
    for pass in ["legalize", "select", "allocate", "frame"] {
        text = terrace(&format!("opt - -p riscv-{pass}"), &text);
        assert_eq!(
            terrace("opt -", &terrace("opt - --mlir-print-op-generic", &text)),
            text
        );
    }
    assert!(text.contains("riscv.call @weigh, x10, x11"));
}
