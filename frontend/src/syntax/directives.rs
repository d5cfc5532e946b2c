//! OpenMP and OpenACC. A region runs as plain C, so it is taken only where their directives make no
//! difference to it.

use std::ops::Range;

use super::jumps::Flow;
use super::pragmas::words;
use super::{Meaning, Parser};
use crate::tokens::is_word_byte;
use crate::tree::{OrRefusal, Statement, Storage, VariableId, refuse};

/// The clauses that say only how the iterations are shared out.
const ADVISORY_CLAUSES: &[&str] = &[
    "schedule",
    "num_threads",
    "proc_bind",
    "shared",
    "simdlen",
    "safelen",
    "aligned",
    "nontemporal",
    "order",
    "if",
];

/// What may follow `omp` in a directive that governs no statement.
const STAND_ALONE: &[&str] = &[
    "barrier",
    "flush",
    "taskwait",
    "taskyield",
    "threadprivate",
    "cancel",
    "cancellation",
];

/// A loop of a region that OpenMP would run in parallel, and the variables of which each thread
/// would have a copy.
pub(super) struct ParallelLoop {
    /// From the directive to the end of the loop.
    tokens: Range<usize>,
    private: Vec<VariableId>,
    /// How many loops, from this one inwards, get a private counter without a clause.
    private_counters: usize,
}

/// A word of a directive.
#[derive(Clone, Copy)]
struct Clause<'a> {
    name: &'a str,
    /// The parentheses after it, with their text, if there are any.
    argument: &'a str,
}

fn clauses(directive: &str) -> Vec<Clause<'_>> {
    let mut clauses = Vec::new();
    let mut rest = directive;
    while !rest.is_empty() {
        let (name, tail) = rest.split_at(rest.find([' ', ',', '(']).unwrap_or(rest.len()));
        let tail = tail.trim_start();
        let mut depth = 0;
        let closes = |letter: char| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            depth == 0
        };
        let length = if tail.starts_with('(') {
            tail.find(closes).map_or(tail.len(), |end| end + 1)
        } else {
            0
        };
        clauses.push(Clause {
            name,
            argument: &tail[..length],
        });
        rest = tail[length..].trim_start_matches([' ', ',']);
    }
    clauses
}

/// The number in `collapse(2)`.
fn count(argument: &str) -> Option<usize> {
    argument.trim_matches(['(', ')', ' ']).parse().ok()
}

impl Parser<'_> {
    /// Whether `pragma` is a directive that the system compiler ignores, because its flag is not
    /// given.
    pub(super) fn is_ignored_directive(&self, pragma: &str) -> bool {
        match words(pragma).first() {
            Some(&"omp") => self.options.ignores_openmp,
            Some(&"acc") => self.options.ignores_openacc,
            _ => false,
        }
    }

    /// Whether `pragma` is a directive that governs the statement after it.
    pub(super) fn is_construct(&self, pragma: &str) -> bool {
        let governs = match words(pragma)[..] {
            ["omp", kind, ..] => !STAND_ALONE.contains(&kind),
            ["acc", ..] => true,
            _ => false,
        };
        governs && !self.is_ignored_directive(pragma)
    }

    /// Within how many loops of its statement a construct needs the code as it is written. That is
    /// all of them if the code runs on another device, where a region's function is not.
    pub(super) fn loops_claimed_by(&self, pragma: &str) -> usize {
        if !self.is_construct(pragma) {
            return 0;
        }
        let claim = |Clause { name, argument }: Clause<'_>| match name {
            "acc" | "target" | "atomic" | "tile" | "interchange" | "fuse" | "metadirective" => {
                usize::MAX
            }
            "collapse" => count(argument).unwrap_or(usize::MAX),
            "ordered" if !argument.is_empty() => count(argument).unwrap_or(usize::MAX),
            _ => 0,
        };
        clauses(pragma).into_iter().map(claim).max().unwrap_or(0)
    }

    /// Reads the directive at the cursor, within a region. `None` unless it is one on a loop, all
    /// of whose clauses are understood.
    pub(super) fn parallel_loop(&self) -> Option<ParallelLoop> {
        let clauses = clauses(&self.token().text);
        let names: Vec<&str> = clauses.iter().map(|clause| clause.name).collect();
        let is_construct_word = |name: &&str| ["omp", "parallel", "for", "simd"].contains(name);
        let construct_words = names.iter().copied().take_while(is_construct_word).count();
        let mut private_counters = match names[..construct_words] {
            ["omp", "parallel", "for"] | ["omp", "parallel", "for", "simd"] => 1,
            // The counter of a `simd` loop ends as it does in plain C.
            ["omp", "simd"] => 0,
            _ => return None,
        };
        let mut private = Vec::new();
        for &Clause { name, argument } in &clauses[construct_words..] {
            match name {
                "private" => {
                    for name in words(argument) {
                        let &Meaning::Variable(variable) = self.meaning(name)? else {
                            return None;
                        };
                        private.push(variable);
                    }
                }
                "collapse" => private_counters = count(argument)?,
                "default" if matches!(words(argument)[..], ["shared" | "none"]) => {}
                _ if ADVISORY_CLAUSES.contains(&name) && !may_have_effects(argument) => {}
                _ => return None,
            }
        }
        Some(ParallelLoop {
            tokens: self.at..self.at,
            private,
            private_counters,
        })
    }

    /// Completes `directive` with the loop that has just been read, which is the last of
    /// `flows`.
    pub(super) fn finish_parallel_loop(&mut self, mut directive: ParallelLoop, flows: &[Flow]) {
        let mut last = flows.iter().rev().find_map(|flow| match flow {
            Flow::Plain(statement @ Statement::For(_)) => Some(statement),
            _ => None,
        });
        for _ in 0..directive.private_counters {
            let Some(Statement::For(counted)) = last else {
                break;
            };
            directive.private.push(counted.counter);
            last = counted.body.last();
        }
        directive.tokens.end = self.at;
        self.parallel_loops.push(directive);
    }

    /// Whether code outside the loop of `directive` may see what that does to the variable.
    fn is_observable(
        &self,
        id: VariableId,
        directive: &ParallelLoop,
        region: &Range<usize>,
        body: &[Statement],
    ) -> bool {
        let variable = &self.variables[id];
        if directive.tokens.contains(&variable.at) {
            return false;
        }
        if variable.storage == Storage::Static {
            return true;
        }
        let is_mention =
            |&at: &usize| at != variable.at && self.tokens[at].spelling() == variable.name;
        let mentions: Vec<usize> = self.function_body.clone().filter(is_mention).collect();
        let is_only_within = |part: &Range<usize>| mentions.iter().all(|at| part.contains(at));
        !(is_only_within(&directive.tokens) || is_only_within(region) && is_only_counter(id, body))
    }

    /// In plain C a loop changes the variables of which OpenMP makes copies. Refuses the region,
    /// which has the tokens `region` and the statements `body`, if any code could tell.
    pub(super) fn check_private_variables(
        &mut self,
        region: Range<usize>,
        body: &[Statement],
    ) -> OrRefusal {
        for directive in std::mem::take(&mut self.parallel_loops) {
            for &id in &directive.private {
                if !self.is_observable(id, &directive, &region, body) {
                    continue;
                }
                let variable = &self.variables[id];
                let at = directive.tokens.start;
                return refuse(
                    at,
                    format_args!("'#pragma {}'", self.tokens[at].text),
                    format_args!(
                        "it makes '{}' private, and other code uses that variable",
                        variable.name
                    ),
                );
            }
        }
        Ok(())
    }
}

/// Whether the argument of a clause may call a function or assign.
fn may_have_effects(argument: &str) -> bool {
    let text: String = argument.split_whitespace().collect();
    // Whether `part` ends in an `=` that is not that of a comparison.
    let ends_in_assignment = |part: &str| {
        let Some(before) = part.strip_suffix('=') else {
            return false;
        };
        !before.ends_with(['!', '<', '>']) || before.ends_with("<<") || before.ends_with(">>")
    };
    let assigns = text
        .split("==")
        .flat_map(|part| part.split_inclusive('='))
        .any(ends_in_assignment);
    let calls = text
        .as_bytes()
        .windows(2)
        .any(|pair| is_word_byte(pair[0]) && pair[1] == b'(');
    assigns || calls || text.contains("++") || text.contains("--")
}

/// Whether `statements` use `variable` only within loops that start it afresh as their counter.
fn is_only_counter(variable: VariableId, statements: &[Statement]) -> bool {
    statements.iter().all(|statement| match statement {
        Statement::Evaluate(expr) => !expr.mentions(variable),
        Statement::If {
            condition,
            then,
            otherwise,
        } => {
            !condition.mentions(variable)
                && is_only_counter(variable, then)
                && is_only_counter(variable, otherwise)
        }
        Statement::For(counted) => {
            !counted.header().any(|expr| expr.mentions(variable))
                && (counted.counter == variable || is_only_counter(variable, &counted.body))
        }
    })
}
