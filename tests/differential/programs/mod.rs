//! Seeded programs without undefined behaviour. Each has a function without arguments that returns
//! a checksum.

mod graphs;
pub mod nests;
pub mod regions;

use fastrand::Rng;

use crate::nests::{Form, number};

/// The kinds of program that are written in IR.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    /// Arbitrary control flow, every width, calls, memory cells and many live values.
    Graphs,
    /// Affine nests over buffers that may overlap.
    Nests,
}

/// How long the loops of a program are.
#[derive(Clone, Copy, PartialEq)]
pub enum Sizes {
    /// Short enough for the interpreter.
    Small,
    /// Those of images and signals, mostly as constants. Such a program is for compiling only.
    Real,
}

impl Sizes {
    /// The most iterations of a loop in a nest of this `depth`. `small` is that of a program that
    /// runs.
    fn extent(self, rng: &mut Rng, depth: usize, small: i64) -> i64 {
        match self {
            Self::Small => small,
            Self::Real if depth == 1 => rng.choice([1920, 10_000, 30_000]).unwrap(),
            Self::Real => rng.choice([224, 480, 1000, 1080, 1920]).unwrap(),
        }
    }

    /// The upper bounds to choose from: the `usual` ones, but for real sizes three times in four a
    /// constant of at most `extent`.
    fn upper_bounds(self, extent: i64, usual: Vec<Form>) -> Vec<Form> {
        if self == Self::Small {
            return usual;
        }
        let constants = [extent, extent, extent - 1, extent * 9 / 16, extent / 4];
        let added = constants.into_iter().cycle().take(3 * usual.len());
        usual.into_iter().chain(added.map(number)).collect()
    }
}

/// A module. Its symbols carry its seed, so several can be joined.
pub struct Program {
    pub seed: u64,
    pub text: String,
}

impl Program {
    pub fn new(family: Family, seed: u64) -> Self {
        let text = match family {
            Family::Graphs => graphs::program(seed),
            Family::Nests => nests::program(seed, Sizes::Small),
        };
        Self { seed, text }
    }

    pub fn entry(&self) -> String {
        format!("main{}", self.seed)
    }
}
