//! Interfaces for structured control flow: loops that count, and ops that run one of their regions.
//!
//! The loop optimiser reads nests through these, so it can analyse and schedule the loops and
//! conditionals of any dialect.

use crate::{AppliedMap, Block, IntegerSet, Ir, Region, Value, interface};

/// The distance from one value of a counter to the next. It is positive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopStep {
    /// A number that is known at compile time.
    Constant(i64),
    /// A value from outside the loop.
    Value(Value),
}

impl LoopStep {
    /// The step that `value` gives, as a constant if it is defined as a positive one.
    pub fn of(ir: &Ir, value: Value) -> Self {
        match ir.constant_int(value) {
            Some(step) if step > 0 => Self::Constant(step),
            _ => Self::Value(value),
        }
    }

    /// The number, if it is known at compile time.
    pub fn as_constant(self) -> Option<i64> {
        match self {
            Self::Constant(step) => Some(step),
            Self::Value(_) => None,
        }
    }
}

/// The values that one counter of a [`CountedLoop`] takes. They compare as signed numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopRange {
    /// The argument of the loop's body that counts.
    pub counter: Value,
    /// It starts at the greatest result of this map.
    pub lower: AppliedMap,
    /// It stays below the least result of this one.
    pub upper: AppliedMap,
    /// What each iteration adds to it.
    pub step: LoopStep,
}

/// A loop whose iterations are known when it starts. It should be [`LoopLike`](crate::LoopLike)
/// too.
///
/// The arguments of its body are the counters and then the carried values. The operands of the
/// body's terminator are what the next iteration receives, and after the last one the results.
#[interface]
pub trait CountedLoop {
    /// The range of each counter, the outermost first, unless a [`LoopRange`] cannot describe it.
    fn loop_ranges(&self, ir: &Ir) -> Option<Vec<LoopRange>>;

    /// The one block that repeats.
    fn loop_body(&self, ir: &Ir) -> Block;

    /// What the first iteration receives. A loop that has more results than that reduces them in a
    /// way of its own.
    fn initial_values(&self, _ir: &Ir) -> Vec<Value> {
        Vec::new()
    }

    /// Whether the program promises that the iterations may run in any order, or all at once.
    fn is_parallel(&self, _ir: &Ir) -> bool {
        false
    }

    /// Whether the loop may be modelled as a polyhedron, and be replaced by the loops of a new
    /// schedule. Its counters then have the type `index`, and its steps are constants.
    fn is_affine(&self, _ir: &Ir) -> bool {
        false
    }
}

/// How a [`RegionBranch`] picks the region that runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegionChoice {
    /// Its only region always runs.
    Always,
    /// The first region runs if this `i1` is true, and otherwise the second.
    Flag(Value),
    /// The first region runs if `operands` lie in `set`, and otherwise the second.
    Affine {
        /// The condition.
        set: IntegerSet,
        /// Its dimensions, and then its symbols.
        operands: Vec<Value>,
    },
    /// The region of the case that equals `index` runs, and otherwise the first region.
    Case {
        /// What is compared.
        index: Value,
        /// The value of each case, with its region.
        cases: Vec<(i64, Region)>,
    },
}

/// An op that does nothing but run one of its regions, once.
///
/// The regions take no arguments, and one without blocks does nothing. The operands of the
/// terminator that leaves the region become the op's results.
#[interface]
pub trait RegionBranch {
    /// How it picks the region.
    fn region_choice(&self, ir: &Ir) -> RegionChoice;
}

/// An op whose one result is an affine function of its operands, which analyses of subscripts and
/// bounds look through.
#[interface]
pub trait AffineValue {
    /// That function, as a map of one result.
    fn affine_value(&self, ir: &Ir) -> AppliedMap;
}
