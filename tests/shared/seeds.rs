//! Which random programs a test runs.

use std::ops::Range;

/// Those of `TERRACE_SEEDS=FIRST..END`, or else the `usual` ones.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("TERRACE_SEEDS") else {
        return usual;
    };
    let bounds = text
        .split_once("..")
        .and_then(|(first, end)| first.parse().ok().zip(end.parse().ok()));
    bounds
        .map(|(first, end)| first..end)
        .expect("TERRACE_SEEDS is FIRST..END")
}
