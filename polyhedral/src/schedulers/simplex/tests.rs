use fastrand::Rng;

use super::super::Program;
use super::*;
use crate::Error;
use crate::isl::{Constraints, with_budget};

const UNKNOWNS: usize = 4;
const MOST: i64 = 5;

fn unknowns(count: usize) -> (Program, Vec<Form>) {
    let mut program = Program::default();
    let unknowns = (0..count)
        .map(|at| program.unknown(format!("x{at}")))
        .collect();
    (program, unknowns)
}

fn form(row: &[i64], unknowns: &[Form]) -> Form {
    row[1..]
        .iter()
        .zip(unknowns)
        .map(|(&factor, unknown)| unknown * factor)
        .sum::<Form>()
        + &row[0].into()
}

/// Random constraints within a box, with coefficients up to `size`.
fn random_constraints(rng: &mut Rng, size: i64) -> Constraints {
    let equalities = rng.usize(..2);
    let inequalities = rng.usize(..6);
    let mut row = |_| {
        let constant = rng.i64(-size..=3 * size);
        let mut row = random_row(rng, size);
        row[0] = constant;
        row
    };
    let equalities = (0..equalities).map(&mut row).collect();
    let mut inequalities: Vec<_> = (0..inequalities).map(&mut row).collect();
    for at in 0..UNKNOWNS {
        let bound = |constant, factor| [vec![constant], vec![0; at], vec![factor]].concat();
        inequalities.push(bound(0, 1));
        inequalities.push(bound(MOST, -1));
    }
    Constraints {
        variables: UNKNOWNS,
        equalities,
        inequalities,
    }
}

fn random_row(rng: &mut Rng, size: i64) -> Vec<i64> {
    (0..=UNKNOWNS).map(|_| rng.i64(-size..=size)).collect()
}

#[test]
fn integer_optimum_is_that_of_trying_every_point() {
    let value = |row: &Vec<i64>, point: &[i64]| {
        row[0] + row[1..].iter().zip(point).map(|(a, x)| a * x).sum::<i64>()
    };
    let point = |at: i64| {
        (0..UNKNOWNS as u32)
            .map(|digit| at / (MOST + 1).pow(digit) % (MOST + 1))
            .collect()
    };
    let points: Vec<Vec<i64>> = (0..(MOST + 1).pow(UNKNOWNS as u32)).map(point).collect();
    let mut solved = 0;
    for mut rng in (0..1000).map(Rng::with_seed) {
        let constraints = random_constraints(&mut rng, 5);
        let objectives: Vec<_> = (0..rng.usize(..3))
            .map(|_| random_row(&mut rng, 2))
            .collect();
        let holds = |point: &&Vec<i64>| {
            constraints
                .equalities
                .iter()
                .all(|row| value(row, point) == 0)
                && constraints
                    .inequalities
                    .iter()
                    .all(|row| value(row, point) >= 0)
        };
        let costs = |point: &[i64]| {
            objectives
                .iter()
                .map(|row| value(row, point))
                .collect::<Vec<_>>()
        };
        let expected = points
            .iter()
            .filter(holds)
            .min_by_key(|&point| (costs(point), point));
        let (mut program, unknowns) = unknowns(UNKNOWNS);
        program.require(&constraints, &unknowns);
        let found = program.minimize(
            &objectives
                .iter()
                .map(|row| form(row, &unknowns))
                .collect::<Vec<_>>(),
        );
        assert_eq!(
            found.unwrap().map(|found| found.numerators).as_ref(),
            expected,
            "{constraints:?}"
        );
        solved += usize::from(expected.is_some());
    }
    assert!(
        (300..900).contains(&solved),
        "{solved} programs have a solution"
    );
}

#[test]
fn rational_optimum_is_that_of_isl() {
    for mut rng in (0..300).map(Rng::with_seed) {
        let constraints = random_constraints(&mut rng, 1000);
        let (mut program, unknowns) = unknowns(UNKNOWNS);
        program.require(&constraints, &unknowns);
        let found = program.minimize_rational(&[]).unwrap();
        let expected = constraints
            .rational_lexmin(&Constraints::default())
            .unwrap()
            .pop();
        assert_eq!(found.is_some(), expected.is_some(), "{constraints:?}");
        let Some(found) = found else { continue };
        let expected = expected.unwrap();
        for (&numerator, value) in found.numerators.iter().zip(expected.values) {
            let product = |a: i64, b: i64| i128::from(a) * i128::from(b);
            assert_eq!(
                product(numerator, value.denominator),
                product(value.numerator[0], found.denominator)
            );
        }
    }
}

#[test]
fn numbers_may_outgrow_a_word_on_the_way() {
    let (mut program, unknowns) = unknowns(UNKNOWNS);
    let mut rng = Rng::with_seed(0);
    for _ in 0..UNKNOWNS {
        let mut row = random_row(&mut rng, 1 << 55);
        row[0] = -(1..)
            .zip(&row[1..])
            .map(|(value, factor)| value * factor)
            .sum::<i64>();
        program.require_zero(form(&row, &unknowns));
    }
    assert_eq!(
        program.minimize(&[]).unwrap().unwrap().numerators,
        [1, 2, 3, 4]
    );
}

#[test]
fn an_objective_without_a_bound_is_an_error() {
    let (mut program, unknowns) = unknowns(2);
    program.require_nonnegative(form(&[3, -1, 1], &unknowns));
    let error = program
        .minimize(&[form(&[0, -1, 0], &unknowns)])
        .unwrap_err();
    assert_eq!(error.to_string(), "an objective has no least value");
    assert_eq!(
        program
            .minimize(&[form(&[0, -1, 1], &unknowns)])
            .unwrap()
            .unwrap()
            .numerators,
        [3, 0]
    );
}

#[test]
fn an_unbounded_program_may_lack_integer_points() {
    // An even number that is odd, and two numbers with an odd sum and an even difference.
    for rows in [
        &[[-1, 2, -2, 0, 0]][..],
        &[[-1, 1, 1, -2, 0], [0, 1, -1, 0, -2]],
    ] {
        let (mut program, unknowns) = unknowns(UNKNOWNS);
        for row in rows {
            program.require_zero(form(row, &unknowns));
        }
        assert!(
            with_budget(100_000, || program.minimize(&[]))
                .unwrap()
                .is_none()
        );
    }
}

#[test]
fn cuts_spend_the_budget() {
    // Halving four sums of 30 numbers with one choice of them is a market split problem, which
    // defeats cuts.
    let (mut program, choices) = unknowns(30);
    let mut rng = Rng::with_seed(0);
    for choice in &choices {
        program.require_nonnegative(Form::from(1) - choice);
    }
    for _ in 0..4 {
        let numbers: Vec<i64> = choices.iter().map(|_| rng.i64(0..100)).collect();
        program.require_zero(form(
            &[vec![-numbers.iter().sum::<i64>() / 2], numbers].concat(),
            &choices,
        ));
    }
    assert!(
        with_budget(100_000, || program.minimize_rational(&[]))
            .unwrap()
            .is_some()
    );
    assert_eq!(
        with_budget(100_000, || program.minimize(&[])).unwrap_err(),
        Error::OutOfBudget
    );
}
