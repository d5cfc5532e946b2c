//! Seeded random programs give one checksum in every engine, after any passes, and under MLIR's
//! runner or the C compiler.
//!
//! `TERRACE_SEEDS=FIRST..END` chooses the programs. A failure is reduced, and saved in
//! `target/tmp`.

mod kernels;
#[path = "../shared/nests/mod.rs"]
mod nests;
#[path = "../shared/numbers.rs"]
mod numbers;
mod outside;
mod programs;
mod routes;
#[path = "../shared/seeds.rs"]
mod seeds;
mod tally;
#[path = "../shared/writer.rs"]
mod writer;

use std::fmt::Display;
use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use fastrand::Rng;
use terrace::backends::x86::Cpu;
use terrace::ir::pass::Report;
use terrace::prelude::*;
use terrace::tools::reduce;

use self::outside::Failure;
use self::programs::{Family, Program, Sizes, regions};
use self::routes::{Route, SCHEDULERS, interpret};
use self::tally::Tally;

/// So many programs share one run of an outside tool.
const BATCH: u64 = 20;
/// Reducing takes seconds, and one fault may fail many programs.
const MAX_REDUCED: usize = 5;

fn batches(usual: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let seeds = seeds::seeds(usual);
    seeds
        .clone()
        .step_by(BATCH as usize)
        .map(move |first| first..seeds.end.min(first + BATCH))
}

/// How a route can disagree with the interpreter.
#[derive(Clone, Copy, PartialEq)]
enum Fault {
    Error,
    WrongChecksum,
}

impl Fault {
    fn of<E>(found: &Result<i64, E>, expected: i64) -> Option<Self> {
        match found {
            Ok(checksum) if *checksum == expected => None,
            Ok(_) => Some(Self::WrongChecksum),
            Err(_) => Some(Self::Error),
        }
    }
}

/// Checks the programs of one family.
struct Checker {
    context: Context,
    family: Family,
    tally: Tally,
    reductions_left: usize,
}

impl Checker {
    fn check_batch(&mut self, seeds: Range<u64>) {
        let programs: Vec<Program> = seeds
            .clone()
            .map(|seed| Program::new(self.family, seed))
            .collect();
        let checksums: Vec<i64> = programs
            .iter()
            .map(|program| self.check_routes(program))
            .collect();

        let found = outside::run_upstream(&programs);
        self.compare_batch("mlir-runner", &programs, &checksums, found);
        if self.family == Family::Nests {
            let mut rng = Rng::with_seed(seeds.start);
            let level = if rng.bool() {
                routes::scheduling(&mut rng)
            } else {
                format!("level={}", rng.u8(..3))
            };
            let passes = format!("optimize{{{level} structured parallel={}}}", rng.bool());
            let found = outside::run_emitted_c(&self.context, &programs, &passes);
            self.compare_batch(&format!("C after '{passes}'"), &programs, &checksums, found);
        }
    }

    /// Compares each route with the interpreter, and returns the interpreter's checksum.
    fn check_routes(&mut self, program: &Program) -> i64 {
        let Program { seed, text } = program;
        let entry = program.entry();
        let source = Source::new("program.mlir", &**text);
        let ill_defined = |error: Diagnostic| -> ! {
            panic!(
                "seed {seed}: {}",
                error.render(std::slice::from_ref(&source))
            )
        };
        let module = Ir::parse(&self.context, &source).unwrap_or_else(|error| ill_defined(error));
        let expected = interpret(&module, &entry).unwrap_or_else(|error| ill_defined(error));

        let mut report = Report::default();
        for route in Route::sample(self.family, *seed) {
            let found = route
                .run(&self.context, text, &entry, &mut report)
                .map_err(|error| error.to_string());
            let Some(fault) = Fault::of(&found, expected) else {
                continue;
            };
            let saved = if self.reductions_left > 0 {
                self.reductions_left -= 1;
                self.reduced(&module, &entry, &route, fault).to_string()
            } else {
                module.to_string()
            };
            let file = format!("{:?}{seed}.mlir", self.family);
            let what = format!("{route}: {found:?}, not {expected}");
            self.tally.fail(&file, &saved, &what);
        }
        self.tally.count(&report);
        expected
    }

    /// The smallest program on which `route` still has the same `fault`.
    fn reduced(&self, module: &Ir, entry: &str, route: &Route, fault: Fault) -> Ir {
        // The entry of a nest fills the arrays. Without that, any program would disagree on what
        // fresh memory holds.
        let keeps_entry = self.family == Family::Nests && fault == Fault::WrongChecksum;
        let entry_text = |module: &Ir| {
            let (function, _) = module.symbols().resolve(Name::new(entry))?;
            Some(function.to_string())
        };
        let whole_entry = entry_text(module);
        reduce(module.clone(), |smaller| {
            if keeps_entry && entry_text(smaller) != whole_entry {
                return false;
            }
            let Ok(expected) = interpret(smaller, entry) else {
                return false;
            };
            let text = smaller.to_string();
            let found = route.run(smaller.context(), &text, entry, &mut Report::default());
            Fault::of(&found, expected) == Some(fault)
        })
    }

    /// Compares what an outside `tool` has `found` with the `expected` checksums.
    fn compare_batch(
        &mut self,
        tool: &str,
        programs: &[Program],
        expected: &[i64],
        found: Result<Vec<i64>, Failure>,
    ) {
        let seeds = programs[0].seed..programs[0].seed + programs.len() as u64;
        let mut fail = |program: &Program, what: &dyn Display| {
            let file = format!("{:?}{}-outside.mlir", self.family, program.seed);
            let what = format!("{tool}, on {seeds:?}: {what}");
            self.tally.fail(&file, &program.text, &what);
        };
        let found = match found {
            Ok(found) => found,
            Err(error) => return fail(&programs[0], &error),
        };
        for (position, program) in programs.iter().enumerate() {
            if found.get(position) != Some(&expected[position]) {
                fail(program, &"gives another checksum");
            }
        }
    }
}

fn check_family(family: Family, usual: Range<u64>) -> Tally {
    let mut checker = Checker {
        context: Context::new(terrace::registry()),
        family,
        tally: Tally::default(),
        reductions_left: MAX_REDUCED,
    };
    for seeds in batches(usual) {
        checker.check_batch(seeds);
    }
    checker.tally
}

#[test]
fn graphs() {
    let expected = [
        ("branches converted", 20),
        ("calls inlined", 50),
        ("checks removed", 20),
        ("edges threaded", 5),
        ("loads removed", 20),
        ("loops rotated", 10),
        ("ops rewritten", 50),
    ];
    check_family(Family::Graphs, 0..100).finish("graphs", &expected);
}

#[test]
fn nests() {
    let expected = [
        ("loops vectorised", 10),
        ("nests tested for overlap", 20),
        ("regions reordered", 10),
        ("loops unrolled", 2),
    ];
    check_family(Family::Nests, 0..60).finish("nests", &expected);
}

/// The command that builds `all.c` for the batch that starts at `first_seed`. With `--strict`, it
/// fails unless each region is taken.
fn c_build(first_seed: u64) -> String {
    let mut rng = Rng::with_seed(first_seed);
    let batch = first_seed / BATCH;
    let level = match batch % 3 {
        2 => format!("-O{}", rng.u8(..3)),
        _ => format!("-O3 --schedule {}", rng.choice(SCHEDULERS).unwrap()),
    };
    let extra = rng.choice(["", "", "--parallel", "--cpu x86-64"]).unwrap();
    let flags = format!("--strict {level} {extra}");
    match batch % 4 {
        1 => format!(
            "terrace compile all.c {flags} -o new.c && cc -w -fopenmp -ffp-contract=off new.c -lm"
        ),
        _ => format!("terrace cc -w {flags} all.c"),
    }
}

#[test]
fn c_regions() {
    let mut tally = Tally::default();
    for seeds in batches(0..40) {
        let text = regions::file(seeds.clone(), Sizes::Small);
        let run = |build: &str| outside::shell("all.c", &text, &format!("{build} && ./a.out"));
        let expected = run("cc -w -ffp-contract=off all.c").unwrap();
        let build = c_build(seeds.start);
        let found = match run(&build) {
            Ok(found) => found,
            Err(error) => {
                let file = format!("Regions{}.c", seeds.start);
                tally.fail(&file, &text, &error.to_string());
                continue;
            }
        };
        for (position, seed) in seeds.enumerate() {
            if found.get(position) != Some(&expected[position]) {
                let alone = regions::file(seed..seed + 1, Sizes::Small);
                let what = format!("{build}: gives another checksum");
                tally.fail(&format!("Regions{seed}.c"), &alone, &what);
            }
            tally.count_fired([]);
        }
    }
    tally.finish("C regions", &[]);
}

/// The processors that this machine runs, one for each width of vectors and way of masking.
fn processors() -> Vec<String> {
    let levels = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"];
    let named = Cpu::NAMED.iter().filter(|(name, _)| levels.contains(name));
    let (runnable, others): (Vec<_>, Vec<_>) = named.partition(|it| Cpu::host().includes(it.1));
    for (name, _) in others {
        eprintln!("this machine cannot run the kernels for {name}");
    }
    let names = runnable.into_iter().map(|it| it.0).chain(["native"]);
    names.map(str::to_owned).collect()
}

/// Everyday loops give C's bits on each processor, and touch nothing beyond their arrays.
#[test]
fn c_kernels() {
    let mut tally = Tally::default();
    for seeds in batches(0..100) {
        let text = kernels::file(seeds.clone());
        // A crash leaves the lines of the kernels before it.
        let run =
            |build: &str| outside::shell("all.c", &text, &format!("{build} && (./a.out || true)"));
        let expected = run("cc -w -ffp-contract=off all.c").unwrap();
        assert_eq!(
            expected.len(),
            seeds.clone().count(),
            "{seeds:?} crash in C"
        );

        let mut rng = Rng::with_seed(seeds.start);
        for cpu in processors() {
            let level = rng.choice(["-O2", "-O3", "-O3", "-O3 --parallel"]).unwrap();
            let build =
                format!("terrace cc -w --strict {level} -march={cpu} -ffp-contract=off all.c");
            let found = match run(&build) {
                Ok(found) => found,
                Err(error) => {
                    tally.fail(
                        &format!("Kernels{}.c", seeds.start),
                        &text,
                        &error.to_string(),
                    );
                    continue;
                }
            };
            for (position, seed) in seeds.clone().enumerate().take(found.len() + 1) {
                if found.get(position) != Some(&expected[position]) {
                    let what = format!("{build}: crashes, or gives another checksum");
                    tally.fail(
                        &format!("Kernel{seed}.c"),
                        &kernels::file(seed..seed + 1),
                        &what,
                    );
                }
            }
        }
        let explain = "terrace compile all.c --cpu x86-64-v3 -O2 --remarks -o all.o 2>&1";
        let remarks = outside::shell("all.c", &text, explain).unwrap_or_default();
        let vectorized = remarks
            .iter()
            .filter(|line| line.contains("remark: vectorised"))
            .count();
        for position in 0..seeds.count() {
            tally.count_fired((position < vectorized).then_some("loops vectorised"));
        }
    }
    tally.finish("C kernels", &[("loops vectorised", 50)]);
}

/// Nests of real sizes compile, and most are within the solver's budget. `TERRACE_PROGRAMS` names a
/// folder in which to keep them, for the benchmark that times this.
#[test]
fn real_sizes() {
    let scratch = tempfile::tempdir().unwrap();
    let folder =
        std::env::var_os("TERRACE_PROGRAMS").map_or(scratch.path().to_owned(), PathBuf::from);
    let mut tally = Tally::default();
    for seed in seeds::seeds(0..20) {
        let nest = programs::nests::program(seed, Sizes::Real);
        let region = regions::file(seed..seed + 1, Sizes::Real);
        for (name, text) in [
            (format!("nest{seed}.mlir"), nest),
            (format!("region{seed}.c"), region),
        ] {
            fs::write(folder.join(&name), &text).unwrap();
            let command = format!("terrace compile -O3 --remarks {name} -o new.o 2>&1");
            match outside::shell(&name, &text, &command) {
                Ok(remarks) => {
                    let is_within_budget = !remarks
                        .iter()
                        .any(|remark| remark.contains("solver's budget"));
                    tally.count_fired(is_within_budget.then_some("enough budget"));
                }
                Err(error) => tally.fail(&name, &text, &error.to_string()),
            }
        }
    }
    tally.finish("programs of real sizes", &[("enough budget", 90)]);
}
