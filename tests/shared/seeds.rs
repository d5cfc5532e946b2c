//! Which random programs a test runs.

use std::ops::Range;

/// Those of `TERRACE_SEEDS=FIRST..END`, or else the `usual` ones.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("TERRACE_SEEDS") else {
        return usual;
    };
    parse(&text).expect("TERRACE_SEEDS is FIRST..END")
}

fn parse(text: &str) -> Option<Range<u64>> {
    let (first, end) = text.split_once("..")?;
    Some(first.parse().ok()?..end.parse().ok()?)
}
