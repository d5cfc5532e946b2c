//! The objectives that are one linear program.

use super::{Objective, System};
use crate::schedulers::Form;
use crate::{Result, Row};

/// The least multipliers μ, in lexicographic order.
pub struct Lexmin;

impl Objective for Lexmin {
    fn choose(&self, system: System<'_>) -> Result<Option<Row>> {
        system.minimize(&[])
    }
}

/// The least bound `h·n + k` on all times, where `n` are the parameters: first each of `h` in
/// order, then `k`.
pub struct Latency;

impl Objective for Latency {
    fn choose(&self, mut system: System<'_>) -> Result<Option<Row>> {
        let constant = system.program().signed_unknown("k").value;
        let mut bound = vec![constant.clone()];
        let mut negatives = Form::default();
        let mut positives = Vec::new();
        for name in system.problem().parameter_names()? {
            // A domain such as `m <= i <= n` needs a negative coefficient. No other gets one.
            let negative = system.program().unknown(format!("h.{name}⁻"));
            let positive = system.program().unknown(format!("h.{name}"));
            bound.push(positive.clone() - &negative);
            negatives = negatives + &negative;
            positives.push(positive);
        }
        for statement in system.problem().statement_ids() {
            system.bound_time(statement, &bound);
        }
        let costs = [vec![negatives], positives, vec![constant]].concat();
        system.minimize(&costs)
    }
}

/// The least constant that bounds the delay of every edge.
pub struct BoundedDelay;

impl Objective for BoundedDelay {
    fn choose(&self, mut system: System<'_>) -> Result<Option<Row>> {
        let bound = [system.program().unknown("δ")];
        for edge in 0..system.edges().len() {
            system.bound_delay(edge, &bound)?;
        }
        system.minimize(&bound)
    }
}
