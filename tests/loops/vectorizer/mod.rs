//! A nest leaves the same bytes in memory before and after `affine-vectorize` and `affine-parallelize`.

mod generator;

use fastrand::Rng;
use terrace::dialects::memref::Buffer;
use terrace::ir::pass::{PassManager, Report};
use terrace::prelude::*;

use self::generator::{EXTENT, SIZE, program};
use crate::seeds::seeds;

/// The elements of all arrays after a call. With `overlaps`, each array starts one element after the one before.
fn run(module: &Ir, ty: Type, (m, n, overlaps): (i64, i64, bool)) -> Vec<String> {
    let (mut interpreter, mut rng) = (Interpreter::new(module), Rng::with_seed(0));
    let (size, count) = (
        module.context().size_of(ty).unwrap() as u64,
        (SIZE * SIZE) as u64,
    );
    let start = interpreter
        .memory()
        .allocate(4 * count * size, 8, Storage::Heap)
        .unwrap();
    let addresses = || (0..4 * count).map(|index| start + index * size);
    for address in addresses() {
        let element = match ty.as_float() {
            Some(kind) => Float::new(rng.f64() - 0.5, kind).into(),
            None => Int::new(rng.i16(..), ty.width().unwrap()).into(),
        };
        interpreter.memory().store(address, ty, &element).unwrap();
    }
    let array = |index: u64| {
        Datum::object(Buffer::dense(
            start + index * size * if overlaps { 1 } else { count },
            &[SIZE, SIZE],
        ))
    };
    let args: Vec<_> = (0..4)
        .map(array)
        .chain([m, n].map(|bound| Int::new(bound, 64).into()))
        .collect();
    interpreter
        .call("f", &args)
        .unwrap_or_else(|error| panic!("{error}\n{module}"));
    addresses()
        .map(|address| interpreter.memory().load(address, ty).unwrap().to_string())
        .collect()
}

#[test]
fn random_nests_keep_their_results() {
    let (context, seeds) = (Context::new(terrace::registry()), seeds(0..250));
    let programs = seeds.end - seeds.start;
    let (mut report, mut masked) = (Report::default(), 0);
    for seed in seeds {
        let (text, ty) = program(seed);
        let source = Source::new("nest.mlir", &text);
        let [original, mut changed] = [(); 2].map(|()| {
            Ir::parse(&context, &source).unwrap_or_else(|error| panic!("{error}\n{text}"))
        });
        let before = [
            "affine-unroll-short{max-copies=13},",
            "affine-parallelize{min-iterations=4},",
            "affine-tile{size=4},affine-parallelize{min-iterations=4},",
        ];
        let (before, bits) = (
            before.get(seed as usize % 7).unwrap_or(&""),
            128 << (seed % 2),
        );
        let pipeline = format!(
            "{before}affine-vectorize{{bits={bits} masks register-tile={}}}",
            seed % 5 != 0
        );
        let outcome = PassManager::default().run(
            &Pipeline::parse(&context, &pipeline).unwrap(),
            &mut changed,
            &mut report,
        );
        outcome.unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
        masked += u64::from(changed.to_string().contains("vector.maskedstore"));
        let ty = Parser::new(&context, &Source::new("type", ty))
            .ty()
            .unwrap();
        for inputs in [
            (0, EXTENT, false),
            (seed as i64 % 7, seed as i64 % EXTENT, false),
            (2, 9, true),
        ] {
            let is_same = run(&original, ty, inputs) == run(&changed, ty, inputs);
            assert!(
                is_same,
                "seed {seed}, {pipeline}, inputs {inputs:?}\n{original}\n{changed}"
            );
        }
    }
    assert!(
        masked * 50 >= programs,
        "only {masked} programs store under a mask"
    );
    for what in [
        "loops vectorised",
        "loops jammed",
        "nests register-tiled",
        "nests tested for overlap",
        "loops shared among threads",
    ] {
        let count = report
            .statistics
            .iter()
            .filter(|((_, counted), _)| *counted == what)
            .map(|(_, count)| count)
            .sum::<u64>();
        assert!(
            count * 50 >= programs,
            "too few {what}: {:?}",
            report.statistics
        );
    }
}
