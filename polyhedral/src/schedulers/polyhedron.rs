//! Domains and dependences as Farkas' lemma takes them.

use super::form::row_text;
use super::{Form, Program, nonnegative_forms};
use crate::isl::{Constraints, Dim};
use crate::{Dependence, Error, Problem, Result, StatementId};

/// The most faces and variables of a polyhedron that is sure to have few corners.
const FEW_FACES: usize = 14;
const FEW_VARIABLES: usize = 10;

/// A rational polyhedron over the parameters and then the iterators of a statement, or of a source and a sink.
///
/// An affine function on it is a slice of [`Form`]s: the constant, then the coefficient of each variable.
#[derive(Clone, Debug)]
pub struct Polyhedron {
    pub(super) constraints: Constraints,
    params: usize,
    names: Vec<String>,
}

impl Polyhedron {
    /// A polyhedron around the instances of a statement.
    pub fn of_statement(problem: &Problem, id: StatementId) -> Result<Self> {
        let (statement, params) = (&problem.statements()[id], problem.parameter_names()?);
        let constraints = Constraints::of(&statement.domain.remove_divs()?.polyhedral_hull()?)?;
        Ok(Self {
            constraints,
            params: params.len(),
            names: [params, statement.iterator_names()?].concat(),
        })
    }

    /// Polyhedra that together hold the pairs of `edge`. The names of the sink's iterators have a prime.
    pub fn of_edge(problem: &Problem, edge: &Dependence) -> Result<Vec<Self>> {
        let [source, sink] =
            [edge.source, edge.sink].map(|id| problem.statements()[id].iterator_names());
        let sink = sink?.into_iter().map(|name| name + "'").collect();
        let names = [problem.parameter_names()?, source?, sink].concat();
        let params = problem.context().dim(Dim::Param)?;
        let parts = edge
            .relation
            .align_params(&problem.context().space()?)?
            .basic_maps()?;
        let constraints = parts
            .iter()
            .map(|part| Constraints::of(&part.remove_divs()?.wrap()?));
        constraints
            .map(|constraints| {
                Ok(Self {
                    constraints: constraints?,
                    params,
                    names: names.clone(),
                })
            })
            .collect()
    }

    /// The rows that are not negative on it, with two for each equality.
    pub(super) fn faces(&self) -> Vec<Vec<i64>> {
        let Constraints {
            equalities,
            inequalities,
            ..
        } = &self.constraints;
        let negated = equalities
            .iter()
            .map(|row| row.iter().map(|factor| -factor).collect());
        let mut faces: Vec<Vec<i64>> = inequalities
            .iter()
            .chain(equalities)
            .cloned()
            .chain(negated)
            .collect();
        // Multipliers of later faces are minimised last, so times are made of those without parameters if they can be.
        faces.sort_by_key(|row| row[1..=self.params].iter().all(|&factor| factor == 0));
        faces
    }

    /// `function` as a sum of products, for people.
    pub(super) fn text(&self, function: &[Form], program: &Program) -> String {
        let terms = function[1..]
            .iter()
            .zip(&self.names)
            .filter(|(factor, _)| **factor != Form::default());
        let terms = terms.map(|(factor, name)| format!("({}) {name}", program.text(factor)));
        terms
            .chain([format!("({})", program.text(&function[0]))])
            .collect::<Vec<_>>()
            .join(" + ")
    }

    /// The right-hand side of the lemma, for people.
    pub(super) fn combination_text(&self, multiplier: &str) -> String {
        let term = |(at, face): (usize, &Vec<i64>)| {
            format!(
                " + {multiplier}.{} ({})",
                at + 1,
                row_text(face, &self.names)
            )
        };
        format!("{multiplier}.0")
            + &self
                .faces()
                .iter()
                .enumerate()
                .map(term)
                .collect::<String>()
    }

    /// The general function that is nowhere negative on it: a sum of its faces and 1, each times a new unknown.
    pub(super) fn combination(&self, multiplier: &str, program: &mut Program) -> Vec<Form> {
        let mut function = vec![Form::default(); 1 + self.constraints.variables];
        for (at, face) in self.faces().iter().enumerate() {
            let unknown = program.unknown(format!("{multiplier}.{}", at + 1));
            function = function
                .into_iter()
                .zip(face)
                .map(|(sum, &factor)| sum + &(&unknown * factor))
                .collect();
        }
        function[0] = program.unknown(format!("{multiplier}.0")) + &function[0];
        function
    }

    /// Requires `function` to be nowhere negative on it, with Farkas multipliers as new unknowns named after
    /// `multiplier`. A function that is constant on it, such as the delay of a uniform edge, needs none.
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
        for (own, general) in function
            .into_iter()
            .zip(reduced.combination(multiplier, program))
        {
            program.require_zero(own - &general);
        }
    }

    /// The same for each of `functions`, with the multipliers eliminated. That suits integer programs, in which they
    /// have to be integers too. A polyhedron with too many corners, or too distant ones, keeps them all the same.
    pub fn require_nonnegative_eliminated(
        &self,
        functions: &[&[Form]],
        program: &mut Program,
    ) -> Result {
        let cone = match (!self.has_many_corners()).then(|| nonnegative_forms(&self.constraints)) {
            None | Some(Err(Error::OutOfBudget | Error::Unsupported(_))) => {
                for function in functions {
                    self.require_nonnegative(
                        function,
                        &format!("λ{}", program.unknowns()),
                        program,
                    );
                }
                return Ok(());
            }
            Some(cone) => cone?,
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

    /// Whether eliminating its multipliers, which leaves a constraint for each corner, may swell the program.
    /// Constant bounds make the most corners.
    fn has_many_corners(&self) -> bool {
        let Constraints {
            variables,
            inequalities,
            ..
        } = &self.constraints;
        let is_constant = |row: &&Vec<i64>| row[1..=self.params].iter().all(|&factor| factor == 0);
        inequalities
            .iter()
            .filter(|row| *variables > FEW_VARIABLES || is_constant(row))
            .count()
            > FEW_FACES
    }

    /// Substitutes for each iterator that an equality gives. For an edge, that puts h(sink) in place of the source.
    fn without_equalities(&self, function: &[Form]) -> (Self, Vec<Form>) {
        let (mut reduced, mut function) = (self.clone(), function.to_vec());
        let Constraints {
            equalities,
            inequalities,
            variables,
        } = &mut reduced.constraints;
        for column in 1 + self.params..=*variables {
            // Small entries keep the products below from overflowing.
            let is_small = equalities
                .iter()
                .chain(&*inequalities)
                .flatten()
                .all(|&entry| i32::try_from(entry).is_ok());
            let Some(found) = equalities
                .iter()
                .position(|row| is_small && row[column].abs() == 1)
            else {
                continue;
            };
            let pivot = equalities.remove(found);
            for row in equalities.iter_mut().chain(&mut *inequalities) {
                let times = row[column] * pivot[column];
                row.iter_mut()
                    .zip(&pivot)
                    .for_each(|(entry, own)| *entry -= times * own);
            }
            let times = &function[column] * pivot[column];
            function = function
                .into_iter()
                .zip(&pivot)
                .map(|(entry, &own)| entry - &(&times * own))
                .collect();
        }
        (reduced, function)
    }
}

/// The function `sink(y) - source(x)` on an edge, given the times of its two statements.
pub(super) fn delay(source: &[Form], sink: &[Form], params: usize) -> Vec<Form> {
    let shared = sink
        .iter()
        .zip(source)
        .take(1 + params)
        .map(|(later, earlier)| later.clone() - earlier);
    let earlier = source[1 + params..].iter().map(|factor| factor * -1);
    shared
        .chain(earlier)
        .chain(sink[1 + params..].iter().cloned())
        .collect()
}

/// `first - second`, of which the shorter is taken to end in zeros.
pub(super) fn difference(first: &[Form], second: &[Form]) -> Vec<Form> {
    let entry = |function: &[Form], at: usize| function.get(at).cloned().unwrap_or_default();
    (0..first.len().max(second.len()))
        .map(|at| entry(first, at) - &entry(second, at))
        .collect()
}
