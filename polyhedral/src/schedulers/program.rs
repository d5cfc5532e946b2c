//! Linear and integer programs with several objectives in order of importance.

use std::collections::BTreeSet;

use num_integer::gcd;

use super::form::{Form, narrow};
use super::simplex::{Domain, Task};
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
    /// Adds an unknown. Between solutions that the objectives cannot tell apart, earlier unknowns are kept smaller.
    pub fn unknown(&mut self, name: impl Into<String>) -> Form {
        self.names.push(name.into());
        Form::of_unknown(self.names.len() - 1)
    }

    /// Adds an unknown of either sign as the difference of two. Returns it and the sum of the two, which is its
    /// absolute value once minimised.
    pub fn signed_unknown(&mut self, name: &str) -> (Form, Form) {
        let (negative, positive) = (
            self.unknown(format!("{name}⁻")),
            self.unknown(format!("{name}⁺")),
        );
        (positive.clone() - &negative, positive + &negative)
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
        let substitute = |row: &Vec<i64>| {
            row[1..]
                .iter()
                .zip(values)
                .map(|(&factor, value)| value * factor)
                .sum::<Form>()
                + &row[0].into()
        };
        constraints
            .equalities
            .iter()
            .for_each(|row| self.require_zero(substitute(row)));
        constraints
            .inequalities
            .iter()
            .for_each(|row| self.require_nonnegative(substitute(row)));
    }

    /// The integers that minimise the first objective, then the second, and so on; `None` if there is no solution.
    /// Every objective must be bounded below.
    pub fn minimize(&self, objectives: &[Form]) -> Result<Option<Solution>> {
        self.solve(objectives, Domain::Integers)
    }

    /// As [`minimize`](Self::minimize), over the rationals.
    pub fn minimize_rational(&self, objectives: &[Form]) -> Result<Option<Solution>> {
        self.solve(objectives, Domain::Rationals)
    }

    fn solve(&self, objectives: &[Form], domain: Domain) -> Result<Option<Solution>> {
        Task {
            unknowns: self.unknowns(),
            constraints: self.inequalities(),
            objectives,
            domain,
        }
        .solve()
    }

    /// The forms that must not be negative, with two for each equality.
    fn inequalities(&self) -> Vec<Form> {
        let forms = |line: &Line| match line {
            Line::Zero(form) => vec![form.clone(), form * -1],
            Line::Nonnegative(form) => vec![form.clone()],
            Line::Note(_) => Vec::new(),
        };
        BTreeSet::from_iter(&self.lines)
            .into_iter()
            .flat_map(forms)
            .collect()
    }

    /// The dual of minimising `costs[0] + Σ xₖ costs[k]`, in which the `xₖ` occur only on the right-hand side. Its
    /// variables are the `xₖ`, the optimum's negative, and a multiplier for each inequality and each side of an equality.
    pub(super) fn dual(&self, costs: &[Form]) -> Result<Constraints> {
        let rows = self.inequalities();
        let column = |part: &dyn Fn(&Form) -> i128, optimum: i128| {
            let entries = costs
                .iter()
                .map(part)
                .chain([optimum])
                .chain(rows.iter().map(|row| -part(row)));
            entries.map(narrow).collect::<Result<Vec<i64>>>()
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
        dual.inequalities
            .extend((0..rows.len()).map(|row| [vec![0; 1 + costs.len() + row], vec![1]].concat()));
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
        lines.extend(
            objectives
                .iter()
                .map(|objective| format!("  {}", self.text(objective))),
        );
        lines.push(format!(
            "  the unknowns, none of them negative: {}",
            self.names.join(", ")
        ));
        let Some(Solution {
            numerators,
            denominator,
        }) = solution
        else {
            return [lines, vec!["no solution".to_owned()]].concat();
        };
        let value = |(name, &numerator): (&String, &i64)| match gcd(numerator, *denominator) {
            common if common == *denominator => format!("{name} = {}, ", numerator / common),
            common => format!("{name} = {}/{}, ", numerator / common, denominator / common),
        };
        let values: String = self
            .names
            .iter()
            .zip(numerators)
            .filter(|(_, value)| **value != 0)
            .map(value)
            .collect();
        lines.push(format!("solution: {values}all else 0"));
        lines
    }
}
