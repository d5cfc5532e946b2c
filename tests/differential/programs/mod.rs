//! Seeded programs without undefined behaviour. Each has a function without arguments that returns a checksum.

mod graphs;
mod nests;
mod numbers;
pub mod regions;

/// The kinds of program that are written in IR.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    /// Arbitrary control flow, every width, calls, memory cells and many live values.
    Graphs,
    /// Affine nests over buffers that may overlap.
    Nests,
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
            Family::Nests => nests::program(seed),
        };
        Self { seed, text }
    }

    pub fn entry(&self) -> String {
        format!("main{}", self.seed)
    }
}
