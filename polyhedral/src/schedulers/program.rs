//! Linear and integer programs with several objectives in order of importance.
//!
//! A [`Program`] also keeps the names of its unknowns and headings for its constraints, so that
//! `--explain` can show it. `simplex` solves it.

use std::collections::BTreeSet;

use num_integer::gcd;

use super::form::{Form, narrow};
use super::simplex::{Domain, StandardForm};
use crate::Result;
use crate::isl::Constraints;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Line {
    Zero(Form),
    Nonnegative(Form),
    Note(String),
}

/// Constraints on unknowns that are not negative.
#[derive(Clone, Debug, Default)]
pub struct Program {
    names: Vec<String>,
    lines: Vec<Line>,
}

/// An unknown of either sign, as the difference of two that are not negative.
#[derive(Clone, Debug)]
pub struct SignedUnknown {
    /// The difference.
    pub value: Form,
    /// The sum of the two, which is the absolute value once it is minimised.
    pub magnitude: Form,
}

/// A value for each unknown of a [`Program`].
#[derive(Clone, Debug)]
pub struct Solution {
    pub(super) numerators: Vec<i64>,
    pub(super) denominator: i64,
}

impl Solution {
    /// The value of `form`, times the [denominator](Self::denominator).
    pub fn numerator(&self, form: &Form) -> Result<i64> {
        let terms = form
            .terms
            .iter()
            .map(|(&unknown, factor)| factor * i128::from(self.numerators[unknown]));
        narrow(form.constant * i128::from(self.denominator) + terms.sum::<i128>())
    }

    /// The same for several forms.
    pub fn numerators(&self, forms: &[Form]) -> Result<Vec<i64>> {
        forms.iter().map(|form| self.numerator(form)).collect()
    }

    /// The denominator that all values share; 1 for an integer program.
    pub fn denominator(&self) -> i64 {
        self.denominator
    }
}

impl Program {
    /// Adds an unknown. Between solutions that the objectives cannot tell apart, earlier unknowns
    /// are kept smaller.
    pub fn unknown(&mut self, name: impl Into<String>) -> Form {
        self.names.push(name.into());
        Form::of_unknown(self.names.len() - 1)
    }

    /// Adds an unknown of either sign.
    pub fn signed_unknown(&mut self, name: &str) -> SignedUnknown {
        let negative = self.unknown(format!("{name}⁻"));
        let positive = self.unknown(format!("{name}⁺"));
        SignedUnknown {
            value: positive.clone() - &negative,
            magnitude: positive + &negative,
        }
    }

    /// How many unknowns it has.
    pub fn unknowns(&self) -> usize {
        self.names.len()
    }

    /// Puts a heading above the constraints that follow, for [`describe`](Self::describe).
    pub fn note(&mut self, text: impl Into<String>) {
        self.lines.push(Line::Note(text.into()));
    }

    /// Requires `form >= 0`.
    pub fn require_nonnegative(&mut self, form: Form) {
        if !form.terms.is_empty() || form.constant < 0 {
            self.lines.push(Line::Nonnegative(form));
        }
    }

    /// Requires `form = 0`.
    pub fn require_zero(&mut self, form: Form) {
        if form != Form::default() {
            self.lines.push(Line::Zero(form));
        }
    }

    /// Requires `constraints` to hold with `values` for their variables.
    pub fn require(&mut self, constraints: &Constraints, values: &[Form]) {
        let substitute = |row: &[i64]| {
            let terms = values
                .iter()
                .zip(&row[1..])
                .map(|(value, &factor)| value * factor);
            terms.sum::<Form>() + &row[0].into()
        };
        for row in &constraints.equalities {
            self.require_zero(substitute(row));
        }
        for row in &constraints.inequalities {
            self.require_nonnegative(substitute(row));
        }
    }

    /// The integers that minimise the first objective, then the second, and so on; `None` if there
    /// is no solution. Every objective must be bounded below.
    pub fn minimize(&self, objectives: &[Form]) -> Result<Option<Solution>> {
        self.solve(objectives, Domain::Integers)
    }

    /// As [`minimize`](Self::minimize), over the rationals.
    pub fn minimize_rational(&self, objectives: &[Form]) -> Result<Option<Solution>> {
        self.solve(objectives, Domain::Rationals)
    }

    fn solve(&self, objectives: &[Form], domain: Domain) -> Result<Option<Solution>> {
        StandardForm {
            unknowns: self.unknowns(),
            constraints: self.inequalities(),
            objectives,
            domain,
        }
        .solve()
    }

    /// The forms that must not be negative, with two for each equality.
    fn inequalities(&self) -> Vec<Form> {
        let distinct_lines = BTreeSet::from_iter(&self.lines);
        let mut forms = Vec::new();
        for line in distinct_lines {
            match line {
                Line::Zero(form) => forms.extend([form.clone(), form * -1]),
                Line::Nonnegative(form) => forms.push(form.clone()),
                Line::Note(_) => {}
            }
        }
        forms
    }

    /// The dual of minimising `costs[0] + Σ xₖ costs[k]`, in which the `xₖ` occur only on the
    /// right-hand side. Its variables are the `xₖ`, the optimum's negative, and a multiplier for
    /// each inequality and each side of an equality.
    pub(super) fn dual(&self, costs: &[Form]) -> Result<Constraints> {
        let rows = self.inequalities();
        // Each column of this program, which `part` picks from a form, is a constraint of the dual.
        let column = |part: &dyn Fn(&Form) -> i128, of_optimum: i128| {
            let mut entries: Vec<i128> = costs.iter().map(part).collect();
            entries.push(of_optimum);
            entries.extend(rows.iter().map(|row| -part(row)));
            entries
                .into_iter()
                .map(narrow)
                .collect::<Result<Vec<i64>>>()
        };
        let mut dual = Constraints {
            variables: costs.len() + rows.len(),
            ..Constraints::default()
        };
        dual.equalities.push(column(&|form| form.constant, 1)?);
        for unknown in 0..self.names.len() {
            dual.inequalities
                .push(column(&|form| form.factor(unknown), 0)?);
        }
        for multiplier in 0..rows.len() {
            let mut is_nonnegative = vec![0; 1 + costs.len() + multiplier];
            is_nonnegative.push(1);
            dual.inequalities.push(is_nonnegative);
        }
        Ok(dual)
    }

    /// `form` in terms of the unknowns' names.
    pub fn text(&self, form: &Form) -> String {
        form.to_text(&self.names)
    }

    /// The constraints under their headings, for people.
    pub fn describe_constraints(&self) -> Vec<String> {
        let text = |line: &Line| match line {
            Line::Zero(form) => format!("  {} = 0", self.text(form)),
            Line::Nonnegative(form) => format!("  {} >= 0", self.text(form)),
            Line::Note(note) => note.clone(),
        };
        self.lines.iter().map(text).collect()
    }

    /// The whole program and its solution, for people.
    pub fn describe(&self, objectives: &[Form], solution: Option<&Solution>) -> Vec<String> {
        let mut lines = self.describe_constraints();
        lines.push("minimise, in this order:".to_owned());
        for objective in objectives {
            lines.push(format!("  {}", self.text(objective)));
        }
        let names = self.names.join(", ");
        lines.push(format!("  the unknowns, none of them negative: {names}"));
        lines.push(match solution {
            Some(solution) => self.describe_solution(solution),
            None => "no solution".to_owned(),
        });
        lines
    }

    fn describe_solution(&self, solution: &Solution) -> String {
        let mut text = "solution: ".to_owned();
        for (name, &numerator) in self.names.iter().zip(&solution.numerators) {
            if numerator == 0 {
                continue;
            }
            let common = gcd(numerator, solution.denominator);
            text += &match solution.denominator / common {
                1 => format!("{name} = {}, ", numerator / common),
                denominator => format!("{name} = {}/{denominator}, ", numerator / common),
            };
        }
        text + "all else 0"
    }
}
