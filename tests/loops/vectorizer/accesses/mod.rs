//! A single loop leaves the same in memory with each kind of access and each kind of tail. Its
//! arrays end at the last element that it uses, so the interpreter catches any lane that strays.

mod program;

use std::collections::BTreeMap;

use fastrand::Rng;
use terrace::dialects::memref::Buffer;
use terrace::ir::pass::{PassManager, Report};
use terrace::prelude::*;

use self::program::{Program, program};
use super::total;
use crate::seeds::seeds;

const VECTOR_UNITS: [&str; 4] = [
    "bits=128",
    "target=x86_64 cpu=x86-64-v3",
    "target=x86_64 cpu=x86-64-v4",
    "target=x86_64 cpu=x86-64-v4 bits=256",
];
/// Each shows that a loop took one of the paths under test.
const SIGNS: [&str; 9] = [
    "vector.shuffle",
    "vector.maskedload",
    "vector.maskedstore",
    "vector.gather",
    "vector.from_elements",
    "vector.create_mask",
    "affine.min",
    "memref.collapse_shape",
    "memref.extract_aligned_pointer_as_index",
];
/// A loop of so many iterations is aligned, unless it has very many lanes.
const LONG: i64 = 203;

/// What `@f` returns, and the elements of all arrays after it.
fn run(module: &Ir, program: &Program, n: i64, k: i64) -> Vec<String> {
    let mut interpreter = Interpreter::new(module);
    let mut rng = Rng::with_seed(0);
    let mut arguments = Vec::new();
    let mut places = Vec::new();
    for array in &program.arrays {
        let name = Source::new("type", array.element);
        let ty = Parser::new(module.context(), &name).ty().unwrap();
        let bytes = module.context().size_of(ty).unwrap() as u64;
        let sizes = array.sizes(n, k);
        let elements = sizes.iter().product::<i64>() as u64;
        let memory = interpreter.memory();
        let start = memory.allocate(elements * bytes, 8, Storage::Heap).unwrap();
        for address in (0..elements).map(|index| start + index * bytes) {
            let element = match ty.as_float() {
                Some(kind) => Float::new(rng.i8(..).into(), kind).into(),
                None => Int::new(rng.i8(..), ty.width().unwrap()).into(),
            };
            memory.store(address, ty, &element).unwrap();
            places.push((address, ty));
        }
        arguments.push(Datum::object(Buffer::dense(start, &sizes)));
    }
    arguments.push(Int::new(n, 64).into());
    arguments.push(Int::new(k, 64).into());
    let mut results = interpreter
        .call("f", &arguments)
        .unwrap_or_else(|error| panic!("n = {n}, k = {k}: {error}\n{}\n{module}", program.text))
        .to_vec();
    let memory = interpreter.memory();
    results.extend(
        places
            .iter()
            .map(|&(address, ty)| memory.load(address, ty).unwrap()),
    );
    results.iter().map(Datum::to_string).collect()
}

#[test]
fn random_accesses_and_tails_keep_their_results() {
    let context = Context::new(terrace::registry());
    let seeds = seeds(0..400);
    let programs = seeds.end - seeds.start;
    let mut report = Report::default();
    let mut counts = BTreeMap::from(SIGNS.map(|sign| (sign, 0)));
    for seed in seeds {
        let program = program(seed);
        let original = Ir::parse(&context, &Source::new("loop.mlir", &program.text))
            .unwrap_or_else(|error| panic!("{error}\n{}", program.text));
        let unit = VECTOR_UNITS[seed as usize % VECTOR_UNITS.len()];
        let passes = format!("affine-vectorize{{{unit} register-tile}},dce");
        let pipeline = Pipeline::parse(&context, &passes).unwrap();
        let mut changed = original.clone();
        PassManager::default()
            .run(&pipeline, &mut changed, &mut report)
            .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{}", program.text));
        let text = changed.to_string();
        for (sign, count) in &mut counts {
            *count += u64::from(text.contains(sign));
        }

        let mut rng = Rng::with_seed(seed);
        let mut lengths = vec![rng.i64(0..12), rng.i64(12..80)];
        if seed.is_multiple_of(5) {
            lengths.push(LONG);
        }
        for n in program.end.map_or(lengths, |end| vec![end]) {
            let k = rng.choice([0, 1, 3, 7, 8, 16, 33]).unwrap();
            let is_same = run(&original, &program, n, k) == run(&changed, &program, n, k);
            assert!(
                is_same,
                "seed {seed}, {passes}, n = {n}, k = {k}\n{original}\n{text}"
            );
        }
    }
    for statistic in ["loops vectorised", "loops reordered", "distances tested"] {
        counts.insert(statistic, total(&report, statistic));
    }
    println!("{counts:?}");
    for (sign, count) in counts {
        assert!(count * 400 >= programs, "only {count} of '{sign}'");
    }
}
