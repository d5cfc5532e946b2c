//! The Hexagon back end against the interpreter under `qemu-hexagon`, and its encoder against
//! `llvm-mc`.

#[path = "../shared/edges.rs"]
mod edges;
#[path = "../shared/every_dsp_op.rs"]
mod every_dsp_op;
#[path = "../shared/every_op.rs"]
mod every_op;
mod oracle;
#[path = "../shared/seeds.rs"]
mod seeds;
#[path = "../shared/vector_programs.rs"]
mod vector_programs;
#[path = "../shared/writer.rs"]
mod writer;

use terrace::native::{Program, add_harness};
use terrace::prelude::*;

use self::edges::{Case, agrees, interpreted, shaped};

const INDEX_BITS: u32 = 32;
const HAS_LIBM: bool = false;
/// A vector is computed lane by lane, so a few lanes test as much as many.
const LANES: usize = 2;
/// Each run starts an emulator, so a program gets only this many of its inputs unless
/// `TERRACE_ALL_INPUTS` is set.
const MAX_RUNS: usize = 12;

struct Subject {
    source: Source,
}

impl Subject {
    fn takes(_element: &str, _lanes: Option<usize>) -> bool {
        true
    }

    fn new(text: String) -> Self {
        Self {
            source: Source::new("subject.mlir", text),
        }
    }

    /// Runs `@main` on lists of arguments that the interpreter accepts, and returns how many it
    /// accepts.
    fn compare(&self, inputs: &[Vec<Datum>]) -> usize {
        let rendered = |error: Diagnostic| error.render(std::slice::from_ref(&self.source));
        self.try_compare(inputs)
            .unwrap_or_else(|error| panic!("{}\n{}", self.source.text(), rendered(error)))
    }

    fn try_compare(&self, inputs: &[Vec<Datum>]) -> Result<usize> {
        let context = Context::new(terrace::registry()).with_index_width(INDEX_BITS);
        let mut module = Ir::parse(&context, &self.source)?;
        let target = &*context.registry().target("hexagon", None)?;
        let signature = module
            .symbols()
            .get(Name::new("main"))
            .and_then(|main| module.signature(main));

        let cases = interpreted(&module, "main", inputs);
        add_harness(target, &mut module, "main")?;
        Pipeline::parse(&context, "lower-to-hexagon{if-convert check}")?.run(&mut module)?;
        oracle::check_encoding(target, &module)?;
        let program = Program::load(
            target,
            &module,
            signature.expect("there is a function @main"),
        )?;
        let runs = if std::env::var_os("TERRACE_ALL_INPUTS").is_some() {
            cases.len()
        } else {
            MAX_RUNS
        };
        for Case { args, expected } in fastrand::Rng::with_seed(0).choose_multiple(&cases, runs) {
            for (position, (expected, found)) in
                expected.iter().zip(&program.call(args)?).enumerate()
            {
                let text = self.source.text();
                assert!(
                    agrees(expected, found),
                    "{text}\n{args:?}: result {position} is {found}, not {expected}"
                );
            }
        }
        Ok(cases.len())
    }
}
