//! The x86 back end against the interpreter, on every processor level that this machine runs.
//! Code for AVX-512 is compiled, and its encodings are checked, on any machine.

mod dots;
#[path = "../shared/edges.rs"]
mod edges;
mod encodings;
#[path = "../shared/every_dsp_op.rs"]
mod every_dsp_op;
#[path = "../shared/every_op.rs"]
mod every_op;
mod masks;
#[path = "../shared/seeds.rs"]
mod seeds;
mod shuffles;
#[path = "../shared/vector_programs.rs"]
mod vector_programs;
#[path = "../shared/writer.rs"]
mod writer;

use std::io::Write;

use terrace::backends::x86::{Cpu, Feature};
use terrace::ir::target::Target;
use terrace::native::{Program, add_harness};
use terrace::prelude::*;

use self::edges::{Case, agrees, interpreted, shaped};

const INDEX_BITS: u32 = 64;
const HAS_LIBM: bool = true;
/// So many give whole, partial and several registers, and single lanes.
const LANES: usize = 31;
/// A processor with every feature that changes which instructions are picked.
const RICHEST: &str = "sapphirerapids";

/// The processors that are tested. One that the machine does not run has its encodings checked.
fn processors() -> impl Iterator<Item = Cpu> {
    let richest = RICHEST.parse().expect("it exists");
    let named = Cpu::NAMED.into_iter().map(|(_, cpu)| cpu);
    named.chain([richest])
}

#[test]
fn says_which_processors_are_not_run() {
    assert!(Cpu::host().includes(Cpu::V1));
    for cpu in processors().filter(|&cpu| !Cpu::host().includes(cpu)) {
        // Unlike `eprintln!`, this is shown for a test that passes.
        let note = format!("note: code for {cpu} is compiled but not run on this machine\n");
        std::io::stderr().write_all(note.as_bytes()).unwrap();
    }
}

/// A module, as the interpreter and as each processor runs it.
struct Subject {
    text: String,
    module: Ir,
}

impl Subject {
    fn takes(_element: &str, _lanes: Option<usize>) -> bool {
        true
    }

    fn new(text: String) -> Self {
        let source = Source::new("subject.mlir", text.clone());
        let module = Ir::parse(&Context::new(terrace::registry()), &source);
        Self {
            module: module.unwrap_or_else(|error| panic!("{}", error.render(&[source]))),
            text,
        }
    }

    /// Runs `@main` on each list of arguments that the interpreter accepts, and returns how many
    /// those were.
    fn compare(&self, inputs: &[Vec<Datum>]) -> usize {
        let main = self
            .module
            .symbols()
            .get(Name::new("main"))
            .expect("there is a @main");
        let signature = self.module.signature(main).expect("@main is a function");

        let cases = interpreted(&self.module, "main", inputs);
        for cpu in processors() {
            let registry = self.module.context().registry();
            let target = &*registry
                .target("x86_64", Some(&cpu.to_string()))
                .expect("it exists");
            let module = self.expect(cpu, self.compile(target, cpu));
            if cpu.has(Feature::Avx512) {
                encodings::check(target, &module);
            }
            if !Cpu::host().includes(cpu) {
                continue;
            }
            let program = self.expect(cpu, Program::load(target, &module, signature));
            for Case { args, expected } in &cases {
                let found = self.expect(cpu, program.call(args));
                for (position, (expected, found)) in expected.iter().zip(&found).enumerate() {
                    let text = &self.text;
                    assert!(
                        agrees(expected, found),
                        "{text}\n{cpu}, {args:?}: result {position} is {found}, not {expected}"
                    );
                }
            }
        }
        cases.len()
    }

    fn compile(&self, target: &dyn Target, cpu: Cpu) -> Result<Ir> {
        let context = self.module.context();
        let mut module = Ir::parse(context, &Source::new("subject.mlir", self.text.clone()))?;
        add_harness(target, &mut module, "main")?;
        Pipeline::parse(context, &format!("lower-to-x86{{cpu={cpu} check}}"))?.run(&mut module)?;
        Ok(module)
    }

    fn expect<T>(&self, cpu: Cpu, outcome: Result<T>) -> T {
        let source = || [Source::new("subject.mlir", self.text.clone())];
        outcome.unwrap_or_else(|error| panic!("{}\n{cpu}: {}", self.text, error.render(&source())))
    }
}
