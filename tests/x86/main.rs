//! The x86 back end against the interpreter, on every processor level that this machine runs.

#[path = "../shared/edges.rs"]
mod edges;
#[path = "../shared/every_op.rs"]
mod every_op;
#[path = "../shared/seeds.rs"]
mod seeds;
#[path = "../shared/vector_programs.rs"]
mod vector_programs;
#[path = "../shared/writer.rs"]
mod writer;

use terrace::backends::x86::Cpu;
use terrace::ir::target::Target;
use terrace::native::{Program, add_harness};
use terrace::prelude::*;

use self::edges::{Case, agrees, interpreted, shaped};

const INDEX_BITS: u32 = 64;
const HAS_LIBM: bool = true;
/// So many give whole, partial and several registers, and single lanes.
const LANES: usize = 15;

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
        for cpu in Cpu::NAMED
            .iter()
            .map(|&(_, cpu)| cpu)
            .filter(|&cpu| Cpu::host().includes(cpu))
        {
            let registry = self.module.context().registry();
            let target = &*registry
                .target("x86_64", Some(&cpu.to_string()))
                .expect("it exists");
            let program = self.expect(
                cpu,
                self.compile(target, cpu)
                    .and_then(|module| Program::load(target, &module, signature)),
            );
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
