//! The analyses and every scheduler on seeded random nests, against dependences that are found by running the loops.

use std::collections::{BTreeMap, BTreeSet};

use terrace_ir::{Context, Ir, Registry, Source};
use terrace_polyhedral::isl::{Dim, Map};
use terrace_polyhedral::{
    AffineRegion, Error, Problem, Result, Schedule, Schedulers, find_regions,
};

/// Each scheduler, and whether it may find that there is no schedule of its kind.
const SCHEDULERS: [(&str, bool); 13] = [
    ("feautrier", false),
    ("feautrier-1d:bounded-delay", true),
    ("feautrier-1d:dual", true),
    ("feautrier-1d:latency", true),
    ("feautrier-1d:lexmin", true),
    ("locality", false),
    ("isl", false),
    ("isl-feautrier", false),
    ("original", false),
    ("piecewise", false),
    ("pluto", false),
    ("pluto:max-fusion:wavefront", false),
    ("pluto:min-fusion", false),
];
const SEEDS: u64 = 24;

/// A statement's number and the values of its loops.
type Instance = (usize, Vec<i64>);
type Pairs = BTreeSet<(Instance, Instance)>;

/// An array's number and its subscripts, each a constant and then the factors of `n` and of the loop variables.
type Reference = (usize, [Vec<i64>; 2]);

enum Item {
    /// Up to `n`, or if it is triangular up to the variable of the loop outside it.
    Loop {
        is_triangular: bool,
        body: Vec<Item>,
    },
    Copy {
        number: usize,
        from: Reference,
        to: Reference,
    },
}

fn items(random: &mut fastrand::Rng, depth: usize, statements: &mut usize) -> Vec<Item> {
    let mut all = Vec::new();
    while all.is_empty() || (*statements < 3 && random.bool()) {
        all.push(if depth == 0 || (depth == 1 && random.bool()) {
            Item::Loop {
                is_triangular: depth > 0 && random.u32(..4) == 0,
                body: items(random, depth + 1, statements),
            }
        } else {
            *statements += 1;
            Item::Copy {
                number: *statements - 1,
                from: reference(random, depth),
                to: reference(random, depth),
            }
        });
    }
    all
}

fn reference(random: &mut fastrand::Rng, depth: usize) -> Reference {
    let subscripts = [0, 1].map(|position| {
        let mut subscript = vec![0; 2 + depth];
        let variable = 2 + if random.u32(..4) == 0 {
            random.usize(..depth)
        } else {
            position.min(depth - 1)
        };
        (subscript[0], subscript[1], subscript[variable]) = match random.u32(..8) {
            0 => (0, 1, -1),
            1 => (0, 0, 2),
            2 => (1, 0, 0),
            _ => (random.i64(0..2), 0, 1),
        };
        subscript
    });
    (random.usize(..2), subscripts)
}

fn text(items: &[Item], depth: usize) -> String {
    let element = |(array, subscripts): &Reference| {
        let [first, second] = subscripts.each_ref().map(|factors| {
            let loops = factors[2..]
                .iter()
                .enumerate()
                .map(|(at, factor)| format!(" + %i{at} * {factor}"));
            format!(
                "{} + symbol(%n) * {}{}",
                factors[0],
                factors[1],
                loops.collect::<String>()
            )
        });
        format!("%a{array}[{first}, {second}] : memref<?x?xi8>")
    };
    let item = |item: &Item| match item {
        Item::Loop {
            is_triangular,
            body,
        } => {
            let end = if *is_triangular {
                format!("affine_map<(i) -> (i)>(%i{})", depth - 1)
            } else {
                "%n".to_owned()
            };
            format!(
                "affine.for %i{depth} = 0 to {end} {{\n{}}}\n",
                text(body, depth + 1)
            )
        }
        Item::Copy { number, from, to } => {
            format!(
                "%x{number} = affine.load {}\naffine.store %x{number}, {}\n",
                element(from),
                element(to)
            )
        }
    };
    items.iter().map(item).collect()
}

/// An array's number, and subscripts.
type Cell = (usize, [i64; 2]);

/// Appends each instance as it runs, with the cell that it reads and the one that it writes.
fn run(items: &[Item], n: i64, loops: &[i64], trace: &mut Vec<(Instance, [Cell; 2])>) {
    let value = |factors: &Vec<i64>| {
        factors
            .iter()
            .zip([1, n].iter().chain(loops))
            .map(|(a, b)| a * b)
            .sum()
    };
    for item in items {
        match item {
            Item::Loop {
                is_triangular,
                body,
            } => {
                let end = if *is_triangular {
                    loops[loops.len() - 1]
                } else {
                    n
                };
                (0..end).for_each(|next| run(body, n, &[loops, &[next]].concat(), trace));
            }
            Item::Copy { number, from, to } => {
                let cells = [from, to]
                    .map(|(array, subscripts)| (*array, subscripts.each_ref().map(value)));
                trace.push(((*number, loops.to_vec()), cells));
            }
        }
    }
}

/// The memory-based and the value-based dependences.
fn enumerate(items: &[Item], n: i64) -> (Pairs, Pairs) {
    let (mut trace, mut memory, mut values) = (Vec::new(), Pairs::new(), Pairs::new());
    run(items, n, &[], &mut trace);
    for (position, (sink, [read, written])) in trace.iter().enumerate() {
        let earlier = &trace[..position];
        let conflicts = earlier
            .iter()
            .filter(|(_, cells)| cells[1] == *read || cells.contains(written));
        memory.extend(conflicts.map(|(source, _)| (source.clone(), sink.clone())));
        let last_write = earlier.iter().rfind(|(_, cells)| cells[1] == *read);
        values.extend(last_write.map(|(source, _)| (source.clone(), sink.clone())));
    }
    (memory, values)
}

fn pairs_of(map: &Map, n: i64) -> Result<Vec<(Vec<i64>, Vec<i64>)>> {
    let (inputs, points) = (
        map.dim(Dim::In)?,
        map.wrap()?.fix(Dim::Param, &[n])?.points(10_000)?.unwrap(),
    );
    Ok(points
        .iter()
        .map(|point| (point[..inputs].to_vec(), point[inputs..].to_vec()))
        .collect())
}

fn analysed(problem: &Problem, n: i64) -> Result<Pairs> {
    let mut all = Pairs::new();
    for edge in problem.dependences().edges() {
        all.extend(
            pairs_of(&edge.relation, n)?
                .into_iter()
                .map(|(x, y)| ((edge.source, x), (edge.sink, y))),
        );
    }
    Ok(all)
}

fn times(schedule: &Schedule, problem: &Problem, n: i64) -> Result<BTreeMap<Instance, Vec<i64>>> {
    let (rows, mut all) = (schedule.rows(problem)?, BTreeMap::new());
    for (id, statement) in problem.statements().iter().enumerate() {
        let start = statement.domain.as_domain()?;
        let map = rows.iter().try_fold(start, |map, row| {
            map.flat_range_product(&row[&id].to_map()?)
        })?;
        all.extend(
            pairs_of(&map, n)?
                .into_iter()
                .map(|(instance, time)| ((id, instance), time)),
        );
    }
    Ok(all)
}

#[test]
fn every_scheduler_keeps_the_enumerated_dependences() -> Result {
    let mut registry = Registry::default();
    terrace_dialects::register(&mut registry);
    terrace_polyhedral::register(&mut registry);
    let (context, mut answers) = (Context::new(registry), [0; SCHEDULERS.len()]);
    for seed in 0..SEEDS {
        let nest = items(&mut fastrand::Rng::with_seed(seed), 0, &mut 0);
        let arguments = "%n: index, %a0: memref<?x?xi8>, %a1: memref<?x?xi8>";
        let source = format!("func.func @f({arguments}) {{\n{}return\n}}", text(&nest, 0));
        let module = Ir::parse(&context, &Source::new("random.mlir", &*source)).unwrap();
        let function = module.children().next().unwrap();
        let region = AffineRegion::new(function, &find_regions(function).runs[0])?;
        let problem = region.problem();
        let expected = [2, 5].map(|n| (n, enumerate(&nest, n)));
        for (n, (memory, values)) in &expected {
            assert_eq!(&analysed(problem, *n)?, memory, "seed {seed}:\n{source}");
            assert_eq!(
                &analysed(&problem.value_based()?, *n)?,
                values,
                "seed {seed}:\n{source}"
            );
        }
        for ((name, may_refuse), answers) in SCHEDULERS.into_iter().zip(&mut answers) {
            // Not `solve`, whose own check would hide a wrong answer from this one.
            let schedule = match Schedulers::find(context.registry(), name)
                .unwrap()
                .schedule(problem)
            {
                Err(Error::Unsupported(_)) if may_refuse => continue,
                outcome => {
                    outcome.unwrap_or_else(|error| panic!("{name}, seed {seed}: {error}\n{source}"))
                }
            };
            *answers += 1;
            for (n, (memory, _)) in &expected {
                let times = times(&schedule, problem, *n)?;
                let broken = memory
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
