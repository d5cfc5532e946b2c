//! The analyses and every scheduler on seeded random nests, against dependences that are found by
//! running the loops.

#[path = "../../tests/shared/nests/mod.rs"]
mod nests;
#[path = "../../tests/shared/numbers.rs"]
mod numbers;
#[path = "../../tests/shared/writer.rs"]
mod writer;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use terrace_ir::{Context, Ir, Registry, Source};
use terrace_polyhedral::isl::{Dim, Map};
use terrace_polyhedral::{
    AffineRegion, Error, Problem, Result, Schedule, Schedulers, StatementId, find_regions,
};

use self::nests::ir::{MapOperands, Surroundings};
use self::nests::{
    Applied, Array, Bounds, Choices, D, Expression, Form, N, Nest, Place, Profile, Statement,
    number,
};
use self::numbers::{Ty, Writer};

const SCHEDULERS: [&str; 13] = [
    "feautrier",
    "feautrier-1d:bounded-delay",
    "feautrier-1d:dual",
    "feautrier-1d:latency",
    "feautrier-1d:lexmin",
    "locality",
    "isl",
    "isl-feautrier",
    "original",
    "piecewise",
    "pluto",
    "pluto:max-fusion:wavefront",
    "pluto:min-fusion",
];
const SEEDS: u64 = 24;
/// The values of `n` at which the loops are run.
const SIZES: [i64; 2] = [2, 5];

/// Not every nest has a time of one dimension.
fn may_refuse(scheduler: &str) -> bool {
    scheduler.starts_with("feautrier-1d")
}

/// Up to three copies of one element to another, in rectangular and triangular nests.
fn random_nest(rng: &mut Rng) -> Nest {
    let bounds = Bounds {
        lower: Choices::of_single([number(0)]),
        upper: Choices::of_single([N]).or_unusually([vec![D]]),
    };
    let profile = Profile {
        depth: rng.choice([1, 2, 2]).unwrap(),
        oddity: 1.0 / 3.0,
        sibling_before: 0.25,
        sibling_after: 0.4,
        max_siblings: 2,
        bounds: vec![bounds],
        written: vec![Array::A, Array::B],
        subscripts: Choices::of([D, D + 1]).or_unusually([N - D, D * 2, number(1)]),
        row_major: 0.75,
        ..Profile::default()
    };
    profile.generate(rng)
}

fn function_text(nest: &Nest, rng: Rng) -> String {
    let matrix = "memref<?x?xi8>";
    let surroundings = Surroundings {
        element: Ty::Int(8),
        memref_type: &|_| matrix.to_owned(),
        operands: MapOperands::Used,
    };
    let mut out = Writer::new(rng, Vec::new());
    nests::ir::print(nest, &surroundings, &mut out);
    let body = out.text;
    format!("func.func @f(%n: index, %A: {matrix}, %B: {matrix}) {{\n{body}return\n}}")
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Instance {
    statement: StatementId,
    counters: Vec<i64>,
}

/// Sources with their sinks.
type Pairs = BTreeSet<(Instance, Instance)>;

#[derive(PartialEq)]
struct Cell {
    array: Array,
    subscripts: Vec<i64>,
}

/// An instance as it ran.
struct Event {
    instance: Instance,
    read: Cell,
    written: Cell,
}

/// Runs `statements` within loops whose `counters` have these values.
fn run(statements: &[Statement], n: i64, counters: &[i64], trace: &mut Vec<Event>) {
    let subscript = |index: &Applied<Form>| index.evaluate(&index.forms, counters, 0, n);
    let bound = |bound: &Applied<Vec<Form>>| bound.evaluate(&bound.forms[0], counters, 0, n);
    let cell = |place: &Place| Cell {
        array: place.array,
        subscripts: place.subscripts.iter().map(subscript).collect(),
    };
    for statement in statements {
        match statement {
            Statement::Loop(for_loop) => {
                for counter in bound(&for_loop.lower)..bound(&for_loop.upper) {
                    let inner = [counters, &[counter]].concat();
                    run(&for_loop.body.statements, n, &inner, trace);
                }
            }
            Statement::Assign {
                number,
                target,
                value: Expression::Load(source),
                ..
            } => trace.push(Event {
                instance: Instance {
                    statement: *number,
                    counters: counters.to_vec(),
                },
                read: cell(source),
                written: cell(target),
            }),
            _ => unreachable!("the profile has only loops and copies"),
        }
    }
}

/// The dependences of a nest at one value of `n`.
struct Enumerated {
    n: i64,
    memory_based: Pairs,
    value_based: Pairs,
}

fn enumerate(nest: &Nest, n: i64) -> Enumerated {
    let mut trace = Vec::new();
    run(&nest.statements, n, &[], &mut trace);
    let mut memory_based = Pairs::new();
    let mut value_based = Pairs::new();
    for (position, sink) in trace.iter().enumerate() {
        let pair = |source: &Event| (source.instance.clone(), sink.instance.clone());
        let earlier = &trace[..position];
        for source in earlier {
            let is_flow = source.written == sink.read;
            let is_anti = source.read == sink.written;
            let is_output = source.written == sink.written;
            if is_flow || is_anti || is_output {
                memory_based.insert(pair(source));
            }
        }
        if let Some(last_write) = earlier.iter().rfind(|source| source.written == sink.read) {
            value_based.insert(pair(last_write));
        }
    }
    Enumerated {
        n,
        memory_based,
        value_based,
    }
}

/// Each input of `map` with each of its outputs.
fn pairs_of(map: &Map, n: i64) -> Result<Vec<(Vec<i64>, Vec<i64>)>> {
    let inputs = map.dim(Dim::In)?;
    let points = map.wrap()?.fix(Dim::Param, &[n])?.points(10_000)?.unwrap();
    let split = |point: &Vec<i64>| (point[..inputs].to_vec(), point[inputs..].to_vec());
    Ok(points.iter().map(split).collect())
}

fn analysed(problem: &Problem, n: i64) -> Result<Pairs> {
    let mut all = Pairs::new();
    for edge in problem.dependences().edges() {
        for (source, sink) in pairs_of(&edge.relation, n)? {
            let source = Instance {
                statement: edge.source,
                counters: source,
            };
            let sink = Instance {
                statement: edge.sink,
                counters: sink,
            };
            all.insert((source, sink));
        }
    }
    Ok(all)
}

fn times(schedule: &Schedule, problem: &Problem, n: i64) -> Result<BTreeMap<Instance, Vec<i64>>> {
    let rows = schedule.rows(problem)?;
    let mut all = BTreeMap::new();
    for statement in problem.statement_ids() {
        let mut map = problem.statements()[statement].domain.as_domain()?;
        for row in &rows {
            map = map.flat_range_product(&row[&statement].to_map()?)?;
        }
        for (counters, time) in pairs_of(&map, n)? {
            let instance = Instance {
                statement,
                counters,
            };
            all.insert(instance, time);
        }
    }
    Ok(all)
}

#[test]
fn every_scheduler_keeps_the_enumerated_dependences() -> Result {
    let mut registry = Registry::default();
    terrace_dialects::register(&mut registry);
    terrace_polyhedral::register(&mut registry);
    let context = Context::new(registry);
    let mut answers = [0; SCHEDULERS.len()];
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let nest = random_nest(&mut rng);
        let source = function_text(&nest, rng);
        let module = Ir::parse(&context, &Source::new("random.mlir", &*source)).unwrap();
        let function = module.children().next().unwrap();
        let region = AffineRegion::new(function, &find_regions(function).runs[0])?;
        let problem = region.problem();

        let enumerated = SIZES.map(|n| enumerate(&nest, n));
        for expected in &enumerated {
            let memory_based = analysed(problem, expected.n)?;
            let value_based = analysed(&problem.value_based()?, expected.n)?;
            assert_eq!(
                memory_based, expected.memory_based,
                "seed {seed}:\n{source}"
            );
            assert_eq!(value_based, expected.value_based, "seed {seed}:\n{source}");
        }

        for (name, answers) in SCHEDULERS.into_iter().zip(&mut answers) {
            let scheduler = Schedulers::find(context.registry(), name).unwrap();
            // Not `solve`, whose own check would hide a wrong answer from this one.
            let schedule = match scheduler.schedule(problem) {
                Ok(schedule) => schedule,
                Err(Error::Unsupported(_)) if may_refuse(name) => continue,
                Err(error) => panic!("{name}, seed {seed}: {error}\n{source}"),
            };
            *answers += 1;
            for Enumerated {
                n, memory_based, ..
            } in &enumerated
            {
                let times = times(&schedule, problem, *n)?;
                let broken = memory_based
                    .iter()
                    .find(|(source, sink)| times[source] >= times[sink]);
                assert_eq!(broken, None, "{name}, seed {seed}, n = {n}:\n{source}");
            }
        }
    }
    assert!(
        answers.iter().all(|&count| count * 6 >= SEEDS),
        "too many refusals: {answers:?}"
    );
    Ok(())
}
