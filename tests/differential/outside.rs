//! The references that are not Terrace: MLIR's own lowering and runner, and the system's C
//! compiler.

use std::path::Path;
use std::process::{Command, Output};
use std::{fmt, fs};

use terrace::prelude::*;

use crate::programs::Program;

/// Not `--arith-expand`, which makes the maximum of -0 and +0 the former.
const UPSTREAM_LOWERING: &str = "--lower-affine --convert-scf-to-cf --expand-strided-metadata --convert-arith-to-llvm \
                                 --convert-to-llvm --reconcile-unrealized-casts";

/// Prints an `i64` in hexadecimal on a line.
const PRINT: &str = "func.func private @putchar(i32) -> i32
memref.global constant @digits : memref<16xi32> = dense<[48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 97, 98, 99, 100, 101, 102]>
func.func @print(%number: i64) {
  %digits = memref.get_global @digits : memref<16xi32>
  %four = arith.constant 4 : i64
  %sixty = arith.constant 60 : i64
  %newline = arith.constant 10 : i32
  affine.for %at = 0 to 16 iter_args(%rest = %number) -> i64 {
    %high = arith.shrui %rest, %sixty : i64
    %digit = arith.index_cast %high : i64 to index
    %letter = memref.load %digits[%digit] : memref<16xi32>
    func.call @putchar(%letter) : (i32) -> i32
    %next = arith.shli %rest, %four : i64
    affine.yield %next : i64
  }
  call @putchar(%newline) : (i32) -> i32
  return
}
";

/// Why an outside tool gave no result.
#[derive(Debug)]
pub enum Failure {
    /// Terrace could not make its input.
    Input(Diagnostic),
    Script {
        script: String,
        output: Output,
    },
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(error) => write!(f, "{error}"),
            Self::Script { script, output } => {
                let messages = String::from_utf8_lossy(&output.stderr);
                write!(f, "{script}: {}\n{messages}", output.status)
            }
        }
    }
}

/// Runs `script` in a folder that holds one file, and returns the lines that it prints. `terrace`
/// is the command under test.
pub fn shell(file: &str, contents: &str, script: &str) -> Result<Vec<String>, Failure> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(file), contents).unwrap();
    let own = Path::new(env!("CARGO_BIN_EXE_terrace"))
        .parent()
        .unwrap()
        .display();
    let output = Command::new("bash")
        .args(["-eo", "pipefail", "-c", script])
        .current_dir(&folder)
        .env("PATH", format!("{own}:{}", std::env::var("PATH").unwrap()))
        .output()
        .unwrap();
    if !output.status.success() {
        let script = script.to_owned();
        return Err(Failure::Script { script, output });
    }
    let printed = String::from_utf8_lossy(&output.stdout);
    Ok(printed.lines().map(str::to_owned).collect())
}

fn checksums(lines: Vec<String>) -> Vec<i64> {
    lines
        .iter()
        .map(|line| u64::from_str_radix(line, 16).unwrap() as i64)
        .collect()
}

fn joined(programs: &[Program]) -> String {
    programs.iter().map(|program| &*program.text).collect()
}

/// What `mlir-runner` gives for the programs as they are written.
pub fn run_upstream(programs: &[Program]) -> Result<Vec<i64>, Failure> {
    let call = |program: &Program| {
        let entry = program.entry();
        format!("%{entry} = call @{entry}() : () -> i64\ncall @print(%{entry}) : (i64) -> ()\n")
    };
    let calls: String = programs.iter().map(call).collect();
    let text = format!(
        "{}{PRINT}func.func @all() {{\n{calls}return\n}}\n",
        joined(programs)
    );
    let script = format!(
        "mlir-opt-22 all.mlir {UPSTREAM_LOWERING} | mlir-runner-22 -e all -entry-point-result=void"
    );
    shell("all.mlir", &text, &script).map(checksums)
}

/// What the C compiler makes of the C that is written after `passes`.
pub fn run_emitted_c(
    context: &Context,
    programs: &[Program],
    passes: &str,
) -> Result<Vec<i64>, Failure> {
    let emit = || {
        let mut module = Ir::parse(context, &Source::new("all.mlir", joined(programs)))?;
        Pipeline::parse(context, passes)?.run(&mut module)?;
        terrace::backends::c::emit_module(&module)
    };
    let code = emit().map_err(Failure::Input)?;
    let call = |program: &Program| {
        format!(
            "  __builtin_printf(\"%lx\\n\", (long){}());\n",
            program.entry()
        )
    };
    let text = format!(
        "{code}int main(void) {{\n{}}}\n",
        programs.iter().map(call).collect::<String>()
    );
    shell(
        "all.c",
        &text,
        "cc -fopenmp -ffp-contract=off all.c -lm && ./a.out",
    )
    .map(checksums)
}
