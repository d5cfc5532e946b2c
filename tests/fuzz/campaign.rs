//! Trying mutants on a parser. One that ends in a new way is mutated in turn.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::FileExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::mutate::{mutate, tokens};

const MAX_KEPT_BYTES: usize = 8000;

/// `message` without its numbers and what it quotes.
fn gist(message: &str) -> String {
    message
        .split(['\'', '"'])
        .step_by(2)
        .flat_map(str::chars)
        .filter(|c| !c.is_ascii_digit())
        .take(60)
        .collect()
}

/// Gives `target` the `seeds` and then `usual_count` mutants, or as many as fit in `TERRACE_FUZZ_SECONDS`. It returns the
/// message with which it refuses an input, and panics at a fault.
pub fn fuzz(
    name: &str,
    seeds: Vec<String>,
    usual_count: usize,
    target: impl Fn(&str) -> Result<(), String>,
) {
    let variable = |name| {
        std::env::var(name)
            .ok()
            .map(|text| text.parse::<u64>().expect("a whole number"))
    };
    let deadline = variable("TERRACE_FUZZ_SECONDS")
        .map(|seconds| Instant::now() + Duration::from_secs(seconds));
    let mut rng = Rng::with_seed(variable("TERRACE_FUZZ_SEED").unwrap_or(0));
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    // After a crash or a hang, this holds the input.
    let last = fs::File::create(folder.join(format!("fuzz-{name}-last"))).unwrap();
    let mut pool: Vec<Vec<String>> = seeds.iter().map(|seed| tokens(seed)).collect();
    let (mut endings, mut faults, mut accepted, mut count) = (HashSet::new(), HashSet::new(), 0, 0);
    while deadline.map_or(count < seeds.len() + usual_count, |deadline| {
        Instant::now() < deadline
    }) {
        let most = if rng.bool() { seeds.len() } else { pool.len() };
        let [first, second] = [(); 2].map(|()| &pool[rng.usize(..most)]);
        let input = seeds
            .get(count)
            .cloned()
            .unwrap_or_else(|| mutate(&mut rng, first, second));
        count += 1;
        last.write_all_at(input.as_bytes(), 0)
            .and_then(|()| last.set_len(input.len() as u64))
            .unwrap();
        match catch_unwind(AssertUnwindSafe(|| target(&input))) {
            Ok(ending) => {
                accepted += usize::from(ending.is_ok());
                let is_new = ending.map_or_else(
                    |message| endings.insert(gist(&message)),
                    |()| rng.u8(..64) == 0,
                );
                pool.extend((is_new && input.len() < MAX_KEPT_BYTES).then(|| tokens(&input)));
            }
            Err(panic) => {
                let message = panic
                    .downcast_ref::<String>()
                    .map(|it| &**it)
                    .or(panic.downcast_ref::<&str>().copied());
                if faults.insert(gist(message.unwrap_or_default())) {
                    let path = folder.join(format!("fuzz-{name}-{count}"));
                    fs::write(&path, &input).unwrap();
                    eprintln!("that input is {}", path.display());
                }
            }
        }
    }
    println!(
        "{name}: {count} inputs, {accepted} accepted, {} different refusals",
        endings.len()
    );
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(
        accepted * 50 > count && endings.len() > 3,
        "the mutants do not reach into the parser"
    );
}
