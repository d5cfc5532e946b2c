//! Domains and dependences as Farkas' lemma takes them.
//!
//! An affine function is nowhere negative on a polyhedron exactly if it is a sum of 1 and the
//! polyhedron's faces, each times a multiplier that is not negative:
//!
//! ```text
//! a·i + b·n + c >= 0 wherever 0 <= i <= n     <=>     a·i + b·n + c ≡ λ₀ + λ₁·i + λ₂·(n - i)
//! ```
//!
//! Equating the coefficients of both sides gives linear constraints on `a`, `b` and `c`.

use super::form::row_text;
use super::{Form, Program, nonnegative_forms};
use crate::isl::Constraints;
use crate::{Dependence, Error, Problem, Result, StatementId};

/// The most faces and variables of a polyhedron that is sure to have few corners.
const FEW_FACES: usize = 14;
const FEW_VARIABLES: usize = 10;

/// A rational polyhedron over the parameters and then the iterators of a statement, or of a source
/// and a sink.
///
/// An affine function on it is a slice of [`Form`]s: the constant, then the coefficient of each
/// variable.
#[derive(Clone, Debug)]
pub struct Polyhedron {
    pub(super) constraints: Constraints,
    params: usize,
    names: Vec<String>,
}

impl Polyhedron {
    /// A polyhedron around the instances of a statement.
    pub fn of_statement(problem: &Problem, id: StatementId) -> Result<Self> {
        let statement = &problem.statements()[id];
        let params = problem.parameter_names()?;
        let constraints = Constraints::of(&statement.domain.remove_divs()?.polyhedral_hull()?)?;
        Ok(Self {
            constraints,
            params: params.len(),
            names: [params, statement.iterator_names()?].concat(),
        })
    }

    /// Polyhedra that together hold the pairs of `edge`. The names of the sink's iterators have a
    /// prime.
    pub fn of_edge(problem: &Problem, edge: &Dependence) -> Result<Vec<Self>> {
        let source = problem.statements()[edge.source].iterator_names()?;
        let sink = problem.statements()[edge.sink].iterator_names()?;
        let mut names = problem.parameter_names()?;
        let params = names.len();
        names.extend(source);
        names.extend(sink.into_iter().map(|name| name + "'"));

        let relation = edge.relation.align_params(&problem.context().space()?)?;
        let mut polyhedra = Vec::new();
        for part in relation.basic_maps()? {
            polyhedra.push(Self {
                constraints: Constraints::of(&part.remove_divs()?.wrap()?)?,
                params,
                names: names.clone(),
            });
        }
        Ok(polyhedra)
    }

    /// The rows that are not negative on it, with two for each equality.
    fn faces(&self) -> Vec<Vec<i64>> {
        let equalities = &self.constraints.equalities;
        let mut faces = self.constraints.inequalities.clone();
        faces.extend_from_slice(equalities);
        for row in equalities {
            faces.push(row.iter().map(|factor| -factor).collect());
        }
        // Multipliers of later faces are minimised last, so times are made of those without
        // parameters if they can be.
        faces.sort_by_key(|row| self.has_no_parameter(row));
        faces
    }

    fn has_no_parameter(&self, row: &[i64]) -> bool {
        row[1..=self.params].iter().all(|&factor| factor == 0)
    }

    /// `function` as a sum of products, for people.
    fn text(&self, function: &[Form], program: &Program) -> String {
        let mut terms = Vec::new();
        for (factor, name) in function[1..].iter().zip(&self.names) {
            if *factor != Form::default() {
                terms.push(format!("({}) {name}", program.text(factor)));
            }
        }
        terms.push(format!("({})", program.text(&function[0])));
        terms.join(" + ")
    }

    /// The right-hand side of the lemma, for people.
    pub(super) fn combination_text(&self, multiplier: &str) -> String {
        let mut text = format!("{multiplier}.0");
        for (number, face) in (1..).zip(self.faces()) {
            text += &format!(
                " + {multiplier}.{number} ({})",
                row_text(&face, &self.names)
            );
        }
        text
    }

    /// The general function that is nowhere negative on it: a sum of its faces and 1, each times a
    /// new unknown.
    pub(super) fn combination(&self, multiplier: &str, program: &mut Program) -> Vec<Form> {
        let mut function = vec![Form::default(); 1 + self.constraints.variables];
        for (number, face) in (1..).zip(self.faces()) {
            let unknown = program.unknown(format!("{multiplier}.{number}"));
            function = plus_multiple(function, &face, &unknown);
        }
        function[0] = program.unknown(format!("{multiplier}.0")) + &function[0];
        function
    }

    /// Requires `function` to be nowhere negative on it, with Farkas multipliers as new unknowns
    /// named after `multiplier`. A function that is constant on it, such as the delay of a uniform
    /// edge, needs none.
    pub fn require_nonnegative(&self, function: &[Form], multiplier: &str, program: &mut Program) {
        let (reduced, function) = self.without_equalities(function);
        if function[1..]
            .iter()
            .all(|factor| *factor == Form::default())
        {
            program.note("  the same at every point, so no multipliers are needed:");
            return program.require_nonnegative(function[0].clone());
        }
        program.note(format!(
            "  {} ≡ {}",
            reduced.text(&function, program),
            reduced.combination_text(multiplier)
        ));
        let combination = reduced.combination(multiplier, program);
        for (own, general) in function.into_iter().zip(combination) {
            program.require_zero(own - &general);
        }
    }

    /// The same for each of `functions`, with the multipliers eliminated. That suits integer
    /// programs, in which they have to be integers too. A polyhedron with too many corners, or too
    /// distant ones, keeps them all the same.
    pub fn require_nonnegative_eliminated(
        &self,
        functions: &[&[Form]],
        program: &mut Program,
    ) -> Result {
        let Some(cone) = self.eliminated()? else {
            for function in functions {
                let multiplier = format!("λ{}", program.unknowns());
                self.require_nonnegative(function, &multiplier, program);
            }
            return Ok(());
        };
        for function in functions {
            program.note(format!(
                "  {} ≡ {}",
                self.text(function, program),
                self.combination_text("λ")
            ));
            program.note("  which, with λ eliminated, is:");
            program.require(&cone, function);
        }
        Ok(())
    }

    /// The lemma's constraints without multipliers, unless those are too costly to find or to use.
    fn eliminated(&self) -> Result<Option<Constraints>> {
        if self.has_many_corners() {
            return Ok(None);
        }
        match nonnegative_forms(&self.constraints) {
            Ok(cone) => Ok(Some(cone)),
            Err(Error::OutOfBudget | Error::Unsupported(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether eliminating its multipliers, which leaves a constraint for each corner, may swell
    /// the program. Constant bounds make the most corners.
    fn has_many_corners(&self) -> bool {
        let faces = &self.constraints.inequalities;
        if self.constraints.variables > FEW_VARIABLES {
            return faces.len() > FEW_FACES;
        }
        let constant_faces = faces.iter().filter(|row| self.has_no_parameter(row));
        constant_faces.count() > FEW_FACES
    }

    /// Substitutes for each iterator that an equality gives. For an edge, that puts h(sink) in
    /// place of the source.
    fn without_equalities(&self, function: &[Form]) -> (Self, Vec<Form>) {
        let mut reduced = self.clone();
        let mut function = function.to_vec();
        let Constraints {
            equalities,
            inequalities,
            variables,
        } = &mut reduced.constraints;
        for column in 1 + self.params..=*variables {
            // Small entries keep the products below from overflowing.
            let mut entries = equalities.iter().chain(&*inequalities).flatten();
            if entries.any(|&entry| i32::try_from(entry).is_err()) {
                break;
            }
            let Some(found) = equalities.iter().position(|row| row[column].abs() == 1) else {
                continue;
            };
            let pivot = equalities.remove(found);
            for row in equalities.iter_mut().chain(&mut *inequalities) {
                let times = row[column] * pivot[column];
                for (entry, of_pivot) in row.iter_mut().zip(&pivot) {
                    *entry -= times * of_pivot;
                }
            }
            let times = &function[column] * -pivot[column];
            function = plus_multiple(function, &pivot, &times);
        }
        (reduced, function)
    }
}

/// `function + factor · row`.
fn plus_multiple(function: Vec<Form>, row: &[i64], factor: &Form) -> Vec<Form> {
    let entries = function.into_iter().zip(row);
    entries
        .map(|(own, &entry)| own + &(factor * entry))
        .collect()
}

/// The function `sink(y) - source(x)` on an edge, given the times of its two statements.
pub(super) fn delay(source: &[Form], sink: &[Form], params: usize) -> Vec<Form> {
    // Both times have the constant and the parameters, but each has its own iterators.
    let shared = 1 + params;
    let mut delay = difference(&sink[..shared], &source[..shared]);
    delay.extend(source[shared..].iter().map(|factor| factor * -1));
    delay.extend_from_slice(&sink[shared..]);
    delay
}

/// `first - second`, of which the shorter is taken to end in zeros.
pub(super) fn difference(first: &[Form], second: &[Form]) -> Vec<Form> {
    let entry = |function: &[Form], at: usize| function.get(at).cloned().unwrap_or_default();
    (0..first.len().max(second.len()))
        .map(|at| entry(first, at) - &entry(second, at))
        .collect()
}
