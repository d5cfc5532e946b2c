//! The integer program whose solutions are the rows of one band.

use super::Effort;
use super::kernel::Kernel;
use crate::schedulers::polyhedron::difference;
use crate::schedulers::prototype::Prototype;
use crate::schedulers::{Explanation, Form, Polyhedron, Program, Solution};
use crate::{Graph, Problem, Result, Row, StatementId};

/// The greatest coefficient of an iterator. Larger ones would mostly count through a loop with constant bounds.
const MAX_COEFFICIENT: i64 = 4;
/// The most programs that are solved in search of the signs of one statement's row. More statements make each
/// program larger, and get fewer.
const MAX_BRANCHES: usize = 64;

pub(super) struct Band<'a> {
    problem: &'a Problem,
    statements: &'a [StatementId],
    program: Program,
    times: Prototype,
    /// First the two parts of the bound `u·n + w` on the distances.
    objectives: Vec<Form>,
}

/// A program with its solution.
struct Candidate {
    program: Program,
    solution: Solution,
    /// How fast the bound on distances grows with the parameters.
    growth: i64,
}

impl<'a> Band<'a> {
    pub(super) fn new(
        problem: &'a Problem,
        statements: &'a [StatementId],
        graph: &Graph,
    ) -> Result<Self> {
        let mut program = Program::default();
        let (mut bound, mut growth) = (vec![program.unknown("w")], Form::default());
        for name in problem.parameter_names()? {
            let (coefficient, magnitude) = program.signed_unknown(&format!("u.{name}"));
            bound.push(coefficient);
            growth = growth + &magnitude;
        }
        let times = Prototype::new(&mut program, problem, statements)?;
        for edge in graph.edges() {
            program.note(format!(
                "{} has a distance from 0 to u·n + w:",
                problem.edge_name(edge)
            ));
            let distance = times.delay(edge);
            let slack = difference(&bound, &distance);
            for polyhedron in Polyhedron::of_edge(problem, edge)? {
                polyhedron.require_nonnegative_eliminated(&[&distance, &slack], &mut program)?;
            }
        }
        program.note("coefficients are small:");
        times
            .magnitudes
            .iter()
            .for_each(|size| program.require_nonnegative(Form::from(MAX_COEFFICIENT) - size));
        program.note("the row is independent of those before:");
        let objectives = [&[growth, bound[0].clone()][..], &times.simplicity()].concat();
        Ok(Self {
            problem,
            statements,
            program,
            times,
            objectives,
        })
    }

    /// The best row that is new to the statements that need the most rows, and perhaps to the others too.
    pub(super) fn next_row(
        &self,
        kernels: &mut [Kernel],
        effort: Effort,
        depth: usize,
        explanation: &mut Explanation,
    ) -> Result<Option<Row>> {
        let needs = |id: StatementId| kernels[id].basis().len();
        let most = self
            .statements
            .iter()
            .map(|&id| needs(id))
            .max()
            .unwrap_or(0);
        let [all, deepest] = [1, most].map(|least| {
            let chosen = self.statements.iter().filter(|&&id| needs(id) >= least);
            chosen.map(|&id| (id, &kernels[id])).collect::<Vec<_>>()
        });
        let mut best = None;
        if effort == Effort::Thorough && deepest.len() < all.len() {
            best = self.search(&all, effort)?;
        }
        if best.is_none() {
            best = self.search(&deepest, effort)?;
        }
        explanation.add(
            format!("loop {depth} of {}", self.problem.names(self.statements)),
            || {
                Ok(match &best {
                    Some(best) => best
                        .program
                        .describe(&self.objectives, Some(&best.solution)),
                    None => vec!["no independent row was found, so the band ends".to_owned()],
                })
            },
        )?;
        let Some(best) = best else { return Ok(None) };
        for &id in self.statements {
            kernels[id].add_row(&best.solution.numerators(self.times.iterators(id))?);
        }
        self.times.solved(self.problem, &best.solution).map(Some)
    }

    /// Independence is not convex. One orthant of each kernel nearly always holds the best row, so the others are
    /// searched only if it has none, or none with constant distances.
    fn search(
        &self,
        kernels: &[(StatementId, &Kernel)],
        effort: Effort,
    ) -> Result<Option<Candidate>> {
        let mut orthant = self.program.clone();
        for &(id, kernel) in kernels {
            let components = self.components(id, kernel);
            components
                .iter()
                .for_each(|component| orthant.require_nonnegative(component.clone()));
            orthant.require_nonnegative(components.into_iter().sum::<Form>() - &1.into());
        }
        let mut best = self.solve(orthant)?;
        if best
            .as_ref()
            .is_some_and(|best| best.growth == 0 || effort == Effort::Quick)
        {
            return Ok(best);
        }
        let mut open = vec![self.program.clone()];
        for _ in 0..MAX_BRANCHES / self.statements.len().pow(2) {
            let Some(program) = open.pop() else { break };
            let improves =
                |found: &Candidate| best.as_ref().is_none_or(|best| found.growth < best.growth);
            let Some(found) = self.solve(program)?.filter(improves) else {
                continue;
            };
            match self.first_dependent(kernels, &found.solution)? {
                None => best = Some(found),
                Some(components) => {
                    open.extend(branches(found.program, &components).into_iter().rev())
                }
            }
        }
        Ok(best)
    }

    /// The components of the first statement to which `solution` gives nothing new.
    fn first_dependent(
        &self,
        kernels: &[(StatementId, &Kernel)],
        solution: &Solution,
    ) -> Result<Option<Vec<Form>>> {
        for &(id, kernel) in kernels {
            if !kernel.is_independent(&solution.numerators(self.times.iterators(id))?) {
                return Ok(Some(self.components(id, kernel)));
            }
        }
        Ok(None)
    }

    /// The products of a statement's unknown row with the basis of its kernel.
    fn components(&self, id: StatementId, kernel: &Kernel) -> Vec<Form> {
        let product = |vector: &Vec<i64>| {
            self.times
                .iterators(id)
                .iter()
                .zip(vector)
                .map(|(a, &b)| a * b)
                .sum()
        };
        kernel.basis().iter().map(product).collect()
    }

    fn solve(&self, program: Program) -> Result<Option<Candidate>> {
        let Some(solution) = program.minimize(&self.objectives)? else {
            return Ok(None);
        };
        Ok(Some(Candidate {
            growth: solution.numerator(&self.objectives[0])?,
            program,
            solution,
        }))
    }
}

/// A program for each choice of the first of `components` that is not zero, and of its sign.
fn branches(mut program: Program, components: &[Form]) -> Vec<Program> {
    let mut all = Vec::new();
    for component in components {
        for sign in [1, -1] {
            let mut branch = program.clone();
            branch.require_nonnegative(component * sign - &1.into());
            all.push(branch);
        }
        program.require_zero(component.clone());
    }
    all
}
