//! A loop that carries values leaves the same bytes in memory before and after it gets lanes or
//! threads.

mod program;

use fastrand::Rng;
use terrace::dialects::memref::Buffer;
use terrace::ir::pass::{PassManager, Report};
use terrace::prelude::*;

use self::program::{LENGTH, Loop, STATEMENTS};
use super::total;
use crate::seeds::seeds;

/// The arrays of the loop's element type.
const ARRAYS: usize = 5;

/// Few different numbers, so that there are ties. Some calls have NaNs, and some little but zeros.
fn element(rng: &mut Rng, ty: Type, variety: u64) -> Datum {
    let number = rng.i64(-4..5);
    let Some(kind) = ty.as_float() else {
        return Int::new(number, ty.width().unwrap()).into();
    };
    let number = match variety % 3 {
        0 if rng.u8(..12) == 0 => f64::NAN,
        1 => [
            0.0,
            -0.0,
            if variety.is_multiple_of(2) { 1.0 } else { -1.0 },
        ][rng.usize(..3)],
        _ => number as f64 / 3.0,
    };
    Float::new(number, kind).into()
}

/// The elements of all arrays after a call. All NaNs count as the same.
fn run(module: &Ir, ty: Type, seed: u64, bounds: [i64; 2]) -> Vec<String> {
    let mut interpreter = Interpreter::new(module);
    let mut rng = Rng::with_seed(seed);
    let mut arguments = Vec::new();
    let mut places = Vec::new();
    for ty in [ty; ARRAYS].into_iter().chain([Type::int(32)]) {
        let bytes = module.context().size_of(ty).unwrap() as u64;
        let memory = interpreter.memory();
        let size = LENGTH as u64 * bytes;
        let start = memory.allocate(size, 8, Storage::Heap).unwrap();
        for address in (start..start + size).step_by(bytes as usize) {
            memory
                .store(address, ty, &element(&mut rng, ty, seed))
                .unwrap();
            places.push((address, ty));
        }
        arguments.push(Datum::object(Buffer::dense(start, &[LENGTH as i64])));
    }
    arguments.extend(bounds.map(|bound| Datum::from(Int::new(bound, 32))));
    interpreter
        .call("f", &arguments)
        .unwrap_or_else(|error| panic!("{error}\n{module}"));

    let memory = interpreter.memory();
    let show = |(address, ty)| match memory.load(address, ty).unwrap() {
        number if number.float().is_ok_and(Float::is_nan) => "NaN".to_owned(),
        number => number.to_string(),
    };
    places.into_iter().map(show).collect()
}

fn pipeline_for(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let before = [
        "",
        "canonicalize,cse,",
        "affine-parallelize{min-iterations=1},",
    ][rng.usize(..3)];
    let bits = 128 << rng.u8(..3);
    let register_tile = rng.bool();
    format!("{before}affine-vectorize{{bits={bits} masks register-tile={register_tile}}}")
}

#[test]
fn carried_values_keep_their_results() {
    let context = Context::new(terrace::registry());
    let seeds = seeds(0..280);
    let programs = seeds.end - seeds.start;
    let mut vectorized = [0; STATEMENTS.len()];
    let mut in_pieces = 0;
    for seed in seeds {
        let kind = seed as usize % STATEMENTS.len();
        let mut program = Loop::new(seed);
        STATEMENTS[kind].1(&mut program);
        let is_alone = !(seed / STATEMENTS.len() as u64).is_multiple_of(3);
        if !is_alone {
            program.any();
            program.any();
        }
        let text = program.text();
        let original = Ir::parse(&context, &Source::new("loop.mlir", &text))
            .unwrap_or_else(|error| panic!("{error}\n{text}"));
        let mut changed = original.clone();
        let passes = pipeline_for(seed);
        let pipeline = Pipeline::parse(&context, &passes).unwrap();
        let mut report = Report::default();
        PassManager::default()
            .run(&pipeline, &mut changed, &mut report)
            .unwrap_or_else(|error| panic!("seed {seed}, {passes}: {error}\n{text}"));
        vectorized[kind] += u64::from(is_alone && total(&report, "loops vectorised") > 0);
        in_pieces += total(&report, "reductions cut into pieces");

        let element = Source::new("type", program.element);
        let ty = Parser::new(&context, &element).ty().unwrap();
        let short = seed as i64 % 37;
        for (call, bounds) in [[0, 149], [3, short], [5, 2]].into_iter().enumerate() {
            let data = seed / 7 + call as u64;
            let is_same = run(&original, ty, data, bounds) == run(&changed, ty, data, bounds);
            assert!(
                is_same,
                "seed {seed}, {passes}, {bounds:?}\n{original}\n{changed}"
            );
        }
    }
    for ((name, _), count) in STATEMENTS.iter().zip(vectorized) {
        println!("{name}: {count} vectorised");
    }
    println!("{in_pieces} in pieces");
    assert!(in_pieces * 40 >= programs);
    let least = programs / STATEMENTS.len() as u64 / 5;
    assert!(vectorized.iter().all(|&count| count >= least));
}
