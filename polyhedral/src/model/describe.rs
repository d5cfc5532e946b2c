//! A schedule as an outline for people.

use super::{Graph, Problem, Schedule};
use crate::Result;

impl Schedule {
    /// The tree as indented lines. Each loop lists the time that it gives each statement, and says if it is parallel.
    pub fn describe(&self, problem: &Problem) -> Result<Vec<String>> {
        self.outline(problem, problem.dependences())
    }

    fn outline(&self, problem: &Problem, graph: &Graph) -> Result<Vec<String>> {
        Ok(match self {
            Self::Leaf(statements) => vec![problem.names(statements)],
            Self::Sequence(parts) => {
                let parts = parts
                    .iter()
                    .map(|part| part.outline(problem, &graph.among(&part.statements())));
                parts.collect::<Result<Vec<_>>>()?.concat()
            }
            Self::Loop(row, body) => {
                let times = row
                    .values()
                    .map(|time| Ok(between_braces(&time.to_text()?).to_owned()));
                let kind = if graph.is_parallel(row)? {
                    "parallel"
                } else {
                    "for"
                };
                let head = format!("{kind} {}", times.collect::<Result<Vec<_>>>()?.join("; "));
                let body = body.outline(problem, &graph.inside(row)?)?;
                [head]
                    .into_iter()
                    .chain(body.iter().map(|line| format!("  {line}")))
                    .collect()
            }
        })
    }
}

pub(super) fn between_braces(text: &str) -> &str {
    text.split_once('{')
        .map_or(text, |(_, rest)| rest.trim_end_matches('}').trim())
}
