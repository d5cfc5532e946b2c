//! The C back end against the interpreter: each op on edge values, through the system's C compiler.

#[path = "shared/edges.rs"]
mod edges;
#[path = "shared/every_op.rs"]
mod every_op;

use std::fs;
use std::process::Command;

use terrace::prelude::*;

use self::edges::{Case, agrees, interpreted, shaped, width};

const INDEX_BITS: u32 = 64;
const HAS_LIBM: bool = true;
/// C has no vectors, so any number does.
const LANES: usize = 2;

/// Moves numbers in and out of `@main` as their bits.
const HARNESS: &str = r#"
#define FROM(type, bits) ((union { unsigned long from; type to; }){bits}).to
#define SHOW(value) { unsigned long bits = 0; __builtin_memcpy(&bits, &value, sizeof value); __builtin_printf("%lu ", bits); }
int main(void) {
  static unsigned long inputs[][2] = {INPUTS};
  for (unsigned at = 0; at < sizeof inputs / sizeof *inputs; at++) {
    __auto_type found = subject(FROM(TYPE, inputs[at][0]), FROM(TYPE, inputs[at][1]));
    RESULTS
    __builtin_printf("\n");
  }
}
"#;

/// A function `@main` of two numbers of one type.
struct Subject {
    text: String,
}

impl Subject {
    fn takes(element: &str, lanes: Option<usize>) -> bool {
        lanes.is_none() && width(element).is_power_of_two()
    }

    fn new(text: String) -> Self {
        Self {
            text: text.replace("@main", "@subject"),
        }
    }

    /// Runs the function on each list of arguments that the interpreter accepts, and returns how
    /// many those were.
    fn compare(&self, inputs: &[Vec<Datum>]) -> usize {
        let context = Context::new(terrace::registry());
        let source = Source::new("subject.mlir", self.text.clone());
        let fail =
            |error: Diagnostic| -> ! { panic!("{}", error.render(std::slice::from_ref(&source))) };
        let module = Ir::parse(&context, &source).unwrap_or_else(|error| fail(error));
        let signature = module
            .symbols()
            .get(Name::new("subject"))
            .and_then(|op| module.signature(op))
            .unwrap();

        let cases = interpreted(&module, "subject", inputs);
        let code = terrace::backends::c::emit_module(&module).unwrap_or_else(|error| fail(error));
        let output = run(&format!("{code}{}", harness(signature, &cases)));
        assert_eq!(output.lines().count(), cases.len());
        for (Case { args, expected }, line) in cases.iter().zip(output.lines()) {
            for (position, bits) in line.split_whitespace().enumerate() {
                let found =
                    Datum::from_bits(bits.parse().unwrap(), signature.results[position], &context)
                        .unwrap();
                let expected = &expected[position];
                let text = &self.text;
                assert!(
                    agrees(expected, &found),
                    "{text}\n{code}{args:?}: result {position} is {found}, not {expected}"
                );
            }
        }
        cases.len()
    }
}

fn harness(signature: &FunctionType, cases: &[Case<'_>]) -> String {
    let mut inputs = String::new();
    for case in cases {
        let first = case.args[0].bits().unwrap();
        let second = case.args[1].bits().unwrap();
        inputs += &format!("{{{first}UL, {second}UL}}, ");
    }
    let results = match signature.results.len() {
        1 => "SHOW(found)".to_owned(),
        count => (0..count)
            .map(|position| format!("SHOW(found.f{position}) "))
            .collect(),
    };
    let ty = match signature.inputs[0].to_string().as_str() {
        "f32" => "float",
        "f64" => "double",
        _ => "long",
    };
    HARNESS
        .replace("INPUTS", &inputs)
        .replace("RESULTS", &results)
        .replace("TYPE", ty)
}

fn run(program: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("subject.c"), program).unwrap();
    let script = "cc -w -ffp-contract=off subject.c -lm && ./a.out";
    let done = Command::new("sh")
        .args(["-c", script])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(
        done.status.success(),
        "{program}{}\n{}",
        done.status,
        String::from_utf8_lossy(&done.stderr)
    );
    String::from_utf8(done.stdout).unwrap()
}
