//! The values to assume for the parameters of a nest, which are not known until it runs.
//!
//! Those that lengthen loops are doubled in turn, until the data is far too large for the caches or
//! fills the arrays. That passes the sizes at which it just fits in each cache.

use super::NestProfile;
use super::footprint::Walker;
use super::outline::{Body, Part};
use crate::nest::slope;
use terrace_ir::Value;

/// Where a parameter that lengthens a loop starts.
const MIN_LENGTH: i64 = 4;
/// Any other parameter is an offset or a start, and has this value.
const OFFSET: i64 = 1;
/// The value of a parameter that only repeats work on the same data, such as a number of sweeps.
const REPETITIONS: i64 = 64;
const MAX_LENGTH: i64 = 1 << 24;
/// How many times the second cache a large problem fills.
const LARGE: f64 = 8.0;

/// Values for the parameters.
#[derive(Clone)]
pub(crate) struct ProblemSize {
    pub(crate) arguments: Vec<i64>,
    /// What the nest then touches.
    pub(super) bytes: f64,
}

/// The sizes at which nests are compared.
pub(crate) struct ProblemSizes {
    pub(crate) large: ProblemSize,
    /// For each cache that is too small for that, the second first, the most that fits in it.
    pub(crate) cached: Vec<ProblemSize>,
    /// The positions of the parameters with which the data grows.
    pub(crate) extents: Vec<usize>,
}

impl NestProfile {
    /// The sizes for a function whose first `count` arguments are parameters.
    pub(crate) fn sizes(&self, count: usize) -> ProblemSizes {
        let is_length =
            |&position: &usize| lengthens(&self.outline.body, self.arguments()[position]);
        let mut growing: Vec<usize> = (0..count).filter(is_length).collect();
        let mut extents = growing.clone();
        let mut arguments = vec![OFFSET; count];
        for &position in &growing {
            arguments[position] = MIN_LENGTH;
        }
        let mut walker = Walker::new(self, &arguments);
        let bytes = walker.bytes_of_call().unwrap_or(0.0);
        let mut large = ProblemSize { arguments, bytes };

        let mut smaller = Vec::new();
        while !growing.is_empty() && large.bytes < LARGE * self.capacities[1] {
            let position = growing.remove(0);
            let mut arguments = large.arguments.clone();
            arguments[position] *= 2;
            walker.call_with(&arguments);
            let Some(bytes) = walker.bytes_of_call().filter(|bytes| bytes.is_finite()) else {
                continue;
            };
            if bytes == large.bytes && arguments[position] > REPETITIONS {
                extents.retain(|&other| other != position);
                continue;
            }
            if arguments[position] < MAX_LENGTH {
                growing.push(position);
            }
            smaller.push(large);
            large = ProblemSize { arguments, bytes };
        }

        let mut cached = Vec::new();
        for &capacity in self.capacities.iter().rev() {
            if large.bytes > capacity {
                cached.extend(smaller.iter().rfind(|size| size.bytes <= capacity).cloned());
            }
        }
        ProblemSizes {
            large,
            cached,
            extents,
        }
    }

    /// `size`, with another `value` for the parameter at `position`.
    pub(crate) fn with_argument(
        &self,
        size: &ProblemSize,
        position: usize,
        value: i64,
    ) -> ProblemSize {
        let mut arguments = size.arguments.clone();
        arguments[position] = value;
        let bytes = Walker::new(self, &arguments).bytes_of_call();
        ProblemSize {
            arguments,
            bytes: bytes.unwrap_or(size.bytes),
        }
    }
}

/// Whether the end of a loop in `body` rises with `parameter`.
fn lengthens(body: &Body, parameter: Value) -> bool {
    body.parts.iter().any(|part| match part {
        Part::Index(_) => false,
        Part::Branch(branch) => {
            lengthens(&branch.then, parameter) || lengthens(&branch.otherwise, parameter)
        }
        Part::Loop(inner) => {
            let upper = &inner.range.upper;
            let mut ends = upper.map.results().iter();
            let rises = ends.any(|&end| slope(end, upper.input(parameter)).is_none_or(|by| by > 0));
            rises || lengthens(&inner.body, parameter)
        }
    })
}
