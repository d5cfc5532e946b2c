//! Seeded random programs give one checksum in every engine, after any passes, and under MLIR's runner or the C compiler.
//!
//! `TERRACE_SEEDS=FIRST..END` chooses the programs. A failure is reduced, and saved in `target/tmp`.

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

use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use fastrand::Rng;
use terrace::ir::pass::Report;
use terrace::prelude::*;
use terrace::tools::reduce;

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

/// The smallest program on which `route` still disagrees with the interpreter in the same way.
fn reduced(module: &Ir, family: Family, entry: &str, route: &Route, is_error: bool) -> Ir {
    // The entry of a nest fills the arrays. Without that, any program would disagree on what fresh memory holds.
    let harness = |module: &Ir| {
        let found = module
            .symbols()
            .resolve(Name::new(entry))
            .filter(|_| family == Family::Nests && !is_error);
        found.map(|(function, _)| function.to_string())
    };
    let whole = harness(module);
    reduce(module.clone(), |smaller| {
        harness(smaller) == whole
            && interpret(smaller, entry).is_ok_and(|expected| {
                let found = route.run(
                    smaller.context(),
                    &smaller.to_string(),
                    entry,
                    &mut Report::default(),
                );
                found.is_err() == is_error && found.ok() != Some(expected)
            })
    })
}

fn check_family(family: Family, usual: Range<u64>) -> Tally {
    let (context, mut tally, mut reductions) = (
        Context::new(terrace::registry()),
        Tally::default(),
        0..MAX_REDUCED,
    );
    for seeds in batches(usual) {
        let programs: Vec<Program> = seeds
            .clone()
            .map(|seed| Program::new(family, seed))
            .collect();
        let mut checksums = Vec::new();
        for program @ Program { seed, text } in &programs {
            let (source, entry) = (Source::new("program.mlir", &**text), program.entry());
            let ill_defined = |error: Diagnostic| {
                format!(
                    "seed {seed}: {}",
                    error.render(std::slice::from_ref(&source))
                )
            };
            let module = Ir::parse(&context, &source)
                .unwrap_or_else(|error| panic!("{}", ill_defined(error)));
            let expected =
                interpret(&module, &entry).unwrap_or_else(|error| panic!("{}", ill_defined(error)));
            let mut report = Report::default();
            for route in Route::sample(family, *seed) {
                let found = route
                    .run(&context, text, &entry, &mut report)
                    .map_err(|error| error.to_string());
                if found != Ok(expected) {
                    let smaller = reductions
                        .next()
                        .map(|_| reduced(&module, family, &entry, &route, found.is_err()));
                    let what = format!("{route}: {found:?}, not {expected}");
                    tally.fail(
                        &format!("{family:?}{seed}.mlir"),
                        &smaller.as_ref().unwrap_or(&module).to_string(),
                        &what,
                    );
                }
            }
            tally.count(&report);
            checksums.push(expected);
        }
        let mut judges = vec![("mlir-runner".to_owned(), outside::run_upstream(&programs))];
        if family == Family::Nests {
            let mut rng = Rng::with_seed(seeds.start);
            let level = if rng.bool() {
                routes::scheduling(&mut rng)
            } else {
                format!("level={}", rng.u8(..3))
            };
            let passes = format!("optimize{{{level} structured parallel={}}}", rng.bool());
            judges.push((
                format!("C after '{passes}'"),
                outside::run_emitted_c(&context, &programs, &passes),
            ));
        }
        for (judge, found) in judges {
            let differs = |&at: &usize| {
                found
                    .as_ref()
                    .map_or(at == 0, |found| found.get(at) != Some(&checksums[at]))
            };
            for Program { seed, text } in
                (0..programs.len()).filter(differs).map(|at| &programs[at])
            {
                let what = found
                    .as_ref()
                    .err()
                    .map_or("gives another checksum".to_owned(), String::clone);
                tally.fail(
                    &format!("{family:?}{seed}-outside.mlir"),
                    text,
                    &format!("{judge}, on {seeds:?}: {what}"),
                );
            }
        }
    }
    tally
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

#[test]
fn c_regions() {
    let mut tally = Tally::default();
    for seeds in batches(0..40) {
        let (text, mut rng) = (
            regions::file(seeds.clone(), Sizes::Small),
            Rng::with_seed(seeds.start),
        );
        let run = |build: &str| outside::shell("all.c", &text, &format!("{build} && ./a.out"));
        let expected = run("cc -w -ffp-contract=off all.c").unwrap();
        let level = match seeds.start / BATCH % 3 {
            2 => format!("-O{}", rng.u8(..3)),
            _ => format!("-O3 --schedule {}", rng.choice(SCHEDULERS).unwrap()),
        };
        let flags = format!(
            "--strict {level} {}",
            rng.choice(["", "", "--parallel", "--cpu x86-64"]).unwrap()
        );
        let build = match seeds.start / BATCH % 4 {
            1 => format!(
                "terrace compile all.c {flags} -o new.c && cc -w -fopenmp -ffp-contract=off new.c -lm"
            ),
            _ => format!("terrace cc -w {flags} all.c"),
        };
        let found = run(&build);
        for (at, seed) in seeds.clone().enumerate() {
            if found
                .as_ref()
                .map_or(at == 0, |found| found.get(at) != Some(&expected[at]))
            {
                let (file, what) = match &found {
                    Ok(_) => (
                        regions::file(seed..seed + 1, Sizes::Small),
                        format!("{build}: gives another checksum"),
                    ),
                    Err(error) => (text.clone(), error.clone()),
                };
                tally.fail(&format!("Regions{seed}.c"), &file, &what);
            }
            tally.count_fired([]);
        }
    }
    // With `--strict`, each region has been taken.
    tally.finish("C regions", &[]);
}

/// Nests of real sizes compile, and most are within the solver's budget. `TERRACE_PROGRAMS` names a folder in which to
/// keep them, for the benchmark that times this.
#[test]
fn real_sizes() {
    let scratch = tempfile::tempdir().unwrap();
    let folder =
        std::env::var_os("TERRACE_PROGRAMS").map_or(scratch.path().to_owned(), PathBuf::from);
    let mut tally = Tally::default();
    for seed in seeds::seeds(0..20) {
        let nest = (
            format!("nest{seed}.mlir"),
            programs::nests::program(seed, Sizes::Real),
        );
        let region = (
            format!("region{seed}.c"),
            regions::file(seed..seed + 1, Sizes::Real),
        );
        for (name, text) in [nest, region] {
            fs::write(folder.join(&name), &text).unwrap();
            match outside::shell(
                &name,
                &text,
                &format!("terrace compile -O3 --remarks {name} -o new.o 2>&1"),
            ) {
                Ok(remarks) => {
                    let is_within_budget = !remarks
                        .iter()
                        .any(|remark| remark.contains("solver's budget"));
                    tally.count_fired(is_within_budget.then_some("enough budget"));
                }
                Err(error) => tally.fail(&name, &text, &error),
            }
        }
    }
    tally.finish("programs of real sizes", &[("enough budget", 90)]);
}
