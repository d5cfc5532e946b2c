//! Trying mutants on a parser. One that ends in a new way is mutated in turn.

use std::any::Any;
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

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    match panic.downcast_ref::<String>() {
        Some(message) => message,
        None => panic.downcast_ref::<&str>().copied().unwrap_or_default(),
    }
}

fn number_from_environment(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().expect("a whole number"))
}

/// A parser's answer to an input that it does not accept.
#[derive(Debug)]
pub struct Refusal {
    message: String,
}

impl Refusal {
    pub fn new(message: impl std::fmt::Display) -> Self {
        let message = message.to_string();
        Self { message }
    }
}

/// Gives `target` the `seeds` and then `usual_count` mutants, or as many as fit in
/// `TERRACE_FUZZ_SECONDS`. It may refuse an input, and panics at a fault.
pub fn fuzz(
    name: &str,
    seeds: Vec<String>,
    usual_count: usize,
    target: impl Fn(&str) -> Result<(), Refusal>,
) {
    let seconds = number_from_environment("TERRACE_FUZZ_SECONDS");
    let deadline = seconds.map(|seconds| Instant::now() + Duration::from_secs(seconds));
    let is_done = |count: usize| match deadline {
        Some(deadline) => Instant::now() >= deadline,
        None => count >= seeds.len() + usual_count,
    };
    let mut rng = Rng::with_seed(number_from_environment("TERRACE_FUZZ_SEED").unwrap_or(0));
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    // After a crash or a hang, this holds the input.
    let last = fs::File::create(folder.join(format!("fuzz-{name}-last"))).unwrap();
    let mut pool: Vec<Vec<String>> = seeds.iter().map(|seed| tokens(seed)).collect();
    let mut refusals = HashSet::new();
    let mut faults = HashSet::new();
    let mut accepted = 0;
    let mut count = 0;
    while !is_done(count) {
        let most = if rng.bool() { seeds.len() } else { pool.len() };
        let original = &pool[rng.usize(..most)];
        let donor = &pool[rng.usize(..most)];
        let input = match seeds.get(count) {
            Some(seed) => seed.clone(),
            None => mutate(&mut rng, original, donor),
        };
        count += 1;
        last.write_all_at(input.as_bytes(), 0).unwrap();
        last.set_len(input.len() as u64).unwrap();

        let is_worth_mutating = match catch_unwind(AssertUnwindSafe(|| target(&input))) {
            Ok(Ok(())) => {
                accepted += 1;
                rng.u8(..64) == 0
            }
            Ok(Err(refusal)) => refusals.insert(gist(&refusal.message)),
            Err(panic) => {
                if faults.insert(gist(panic_message(&*panic))) {
                    let path = folder.join(format!("fuzz-{name}-{count}"));
                    fs::write(&path, &input).unwrap();
                    eprintln!("that input is {}", path.display());
                }
                false
            }
        };
        if is_worth_mutating && input.len() < MAX_KEPT_BYTES {
            pool.push(tokens(&input));
        }
    }
    println!(
        "{name}: {count} inputs, {accepted} accepted, {} different refusals",
        refusals.len()
    );
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(
        accepted * 50 > count && refusals.len() > 3,
        "the mutants do not reach into the parser"
    );
}
