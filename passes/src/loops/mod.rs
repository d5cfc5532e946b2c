//! Making the innermost levels of affine loop nests fit the processor: vector lanes, register tiles and packing.
//!
//! No result changes by a bit: an element's operations stay in their order unless `fastmath` flags free them.

mod analysis;
mod cost;
mod innermost;
mod jam;
mod parallelize;
mod register_tile;
mod steps;
mod unroll;
mod vectorize;

use self::cost::Profile;
pub use self::parallelize::{MarkParallel, Parallelize};
pub use self::unroll::{UnrollShort, UnrollSmall};
pub use self::vectorize::Vectorize;

/// How much faster a transform of outer loops has to look than that of the innermost alone.
const MIN_GAIN: f64 = 1.15;

/// The vector registers of the target.
#[derive(Clone, Copy)]
struct Machine {
    bits: u32,
    registers: usize,
    has_masks: bool,
    /// Whether it is worth a scalar loop before a long vector loop to have its stores aligned.
    aligns: bool,
}

impl Machine {
    fn lanes(self, profile: &Profile) -> Option<usize> {
        Some((self.bits / profile.widest_bits) as usize).filter(|&lanes| lanes > 1)
    }
}

/// The first of the `choices` that cost least, with its cost.
fn cheapest<T>(
    choices: impl Iterator<Item = T>,
    cost: impl Fn(&T) -> Option<f64>,
) -> Option<(T, f64)> {
    choices
        .filter_map(|choice| cost(&choice).map(|cost| (choice, cost)))
        .min_by(|first, second| first.1.total_cmp(&second.1))
}
