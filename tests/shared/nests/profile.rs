//! What the nests of one test may hold, and how often.
//!
//! An `f32` is a probability. An entry of a list is as likely as any other, so repeating it makes
//! it likelier. The profile's author sees to it that its forms keep every subscript in its array.

use super::forms::{Constraint, D, Form, N, number};
use super::tree::{Array, Operator};

/// The default gives one loop around `A[i, i] = A[i, i]`. A test adds what it wants.
pub struct Profile {
    /// How many loops deep the nest is.
    pub depth: usize,
    /// That a choice is taken from the [unusual](Choices::unusual) ones. Plain nests are those that
    /// get transformed, and unusual ones those that find faults.
    pub oddity: f32,
    /// Whether there is a parameter `m`. If so, it stands for the counters outside all loops.
    pub has_m: bool,

    /// That one more statement or nest stands before the main one of a block.
    pub sibling_before: f32,
    /// That one more stands after it.
    pub sibling_after: f32,
    pub siblings: Siblings,
    /// The most siblings in the whole nest.
    pub max_siblings: usize,

    /// A loop takes both its bounds from one of these.
    pub bounds: Vec<Bounds>,
    /// That a loop's step is 2 or 3.
    pub stride: f32,
    /// That an innermost loop only reduces values, and its result is then assigned.
    pub reduction: f32,
    /// That any other loop carries one or two values.
    pub carried_values: f32,

    /// That a statement or nest stands under one of the `guards`.
    pub guard: f32,
    /// Conjunctions.
    pub guards: Vec<Vec<Constraint>>,
    /// That an assignment stands under a comparison of values.
    pub branch_around_assignment: f32,
    /// That a loop does.
    pub branch_around_loop: f32,
    /// That a guard or branch has an `else`.
    pub otherwise: f32,
    /// That it has a result.
    pub branch_result: f32,
    /// That a condition is negated, or joined with a guard by `&&` or `||`. For C only.
    pub compound_condition: f32,
    /// That a choice within an expression is by one of the `guards`.
    pub guarded_choice: f32,

    /// That an assignment also reads its target, and combines that by one of the `updates`.
    pub update: f32,
    pub updates: Choices<Operator>,
    /// That a block starts by naming a value.
    pub definition: f32,
    /// That what an assignment stores, and the old value that it updates, get names for later use.
    pub reuse: f32,

    /// How many operators deep an assigned value is at most.
    pub expression_depth: u32,
    pub expressions: Expressions,
    pub operators: Choices<Operator>,
    /// The indices that serve as values.
    pub indices: Vec<Form>,

    /// The arrays that are assigned to.
    pub written: Vec<Array>,
    pub read_only: Vec<Array>,
    /// That a load is from a `written` array.
    pub feedback: f32,
    pub subscripts: Choices<Form>,
    /// That a matrix has the outer of two counters in its row, as in a source that suits the cache.
    pub row_major: f32,
    /// Subscripts of matrices that take precedence over the `subscripts`.
    pub aligned: Option<Aligned>,
}

pub struct Choices<T> {
    pub usual: Vec<T>,
    pub unusual: Vec<T>,
}

impl<T> Choices<T> {
    /// Choices of which none is unusual.
    pub fn of(usual: impl IntoIterator<Item = T>) -> Self {
        Self {
            usual: usual.into_iter().collect(),
            unusual: Vec::new(),
        }
    }

    pub fn or_unusually(self, unusual: impl IntoIterator<Item = T>) -> Self {
        Self {
            unusual: unusual.into_iter().collect(),
            ..self
        }
    }
}

impl Choices<Vec<Form>> {
    /// Bounds of one form each.
    pub fn of_single(usual: impl IntoIterator<Item = Form>) -> Self {
        Self::of(usual.into_iter().map(|form| vec![form]))
    }
}

/// Which siblings a block may have.
#[derive(Clone, Copy, PartialEq)]
pub enum Siblings {
    /// Assignments, and nests up to the depth of the main one.
    Anywhere,
    /// The same, but only nests outside all loops.
    WithinLoops,
    /// Those of a stencil code: equally deep ones, but none between the two loops of a sweep or
    /// outside all loops.
    Sweeps,
}

/// A lower bound is the greatest of its forms, and an upper bound the least.
pub struct Bounds {
    pub lower: Choices<Vec<Form>>,
    pub upper: Choices<Vec<Form>>,
}

impl Bounds {
    /// Exactly this pair.
    pub fn between(
        lower: impl IntoIterator<Item = Form>,
        upper: impl IntoIterator<Item = Form>,
    ) -> Self {
        Self {
            lower: Choices::of([lower.into_iter().collect()]),
            upper: Choices::of([upper.into_iter().collect()]),
        }
    }
}

/// Subscripts in which `E` is the innermost counter and `D` the one outside it.
pub struct Aligned {
    pub probability: f32,
    pub rows: Vec<Form>,
    pub columns: Vec<Form>,
}

/// The probability of each kind of [expression](super::Expression). What remains goes to loads, as
/// does the share of a kind that is not possible at some place.
#[derive(Default)]
pub struct Expressions {
    pub constant: f32,
    pub input: f32,
    pub temporary: f32,
    pub index: f32,
    pub binary: f32,
    pub select: f32,
    pub branch: f32,
    pub round_trip: f32,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            depth: 1,
            oddity: 0.0,
            has_m: false,
            sibling_before: 0.0,
            sibling_after: 0.0,
            siblings: Siblings::WithinLoops,
            max_siblings: 0,
            bounds: vec![Bounds::between([number(0)], [N])],
            stride: 0.0,
            reduction: 0.0,
            carried_values: 0.0,
            guard: 0.0,
            guards: Vec::new(),
            branch_around_assignment: 0.0,
            branch_around_loop: 0.0,
            otherwise: 0.0,
            branch_result: 0.0,
            compound_condition: 0.0,
            guarded_choice: 0.0,
            update: 0.0,
            updates: Choices::of([Operator::Add]),
            definition: 0.0,
            reuse: 0.0,
            expression_depth: 0,
            expressions: Expressions::default(),
            operators: Choices::of([Operator::Add]),
            indices: vec![D],
            written: vec![Array::A],
            read_only: Vec::new(),
            feedback: 1.0,
            subscripts: Choices::of([D]),
            row_major: 0.0,
            aligned: None,
        }
    }
}
