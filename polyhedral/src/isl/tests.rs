use std::ffi::c_int;
use std::process::Command;

use super::context::Context;
use super::*;
use crate::schedulers::{Feautrier, Isl, IslFeautrier, Piecewise, Pluto};
use crate::{Error, Problem, Scheduler};

/// How many of isl's own objects refer to the context: the first field of `struct isl_ctx`.
fn live_objects(context: &Context) -> c_int {
    // SAFETY: the context is alive and starts with that counter.
    unsafe { *context.raw().cast::<c_int>() }
}

fn schedule_and_generate(scheduler: &dyn Scheduler) -> crate::Result<AstNode> {
    let problem = Problem::parse(
        "[n] -> { : n >= 2 }",
        "[n] -> { S[i, j] : 0 <= i, j < n }",
        "[n] -> { S[i, j] -> S[i, j + 1]; S[i, j] -> S[i + 1, j - 1] }",
    )?;
    problem.solve(scheduler)?.generate(&problem)
}

#[test]
fn a_budget_that_ends_anywhere_is_an_error_and_leaks_nothing() {
    let context = Context::current();
    let all: [&dyn Scheduler; 5] = [
        &Feautrier,
        &Isl,
        &IslFeautrier,
        &Pluto::default(),
        &Piecewise,
    ];
    for scheduler in all {
        let mut budget = 1;
        while let Err(error) = with_budget(budget, || schedule_and_generate(scheduler)) {
            assert_eq!(
                (error, live_objects(&context)),
                (Error::OutOfBudget, 0),
                "with {budget} operations"
            );
            budget += budget / 8 + 1;
        }
        assert!(budget > 1000);
        assert_eq!(live_objects(&context), 0);
    }
}

#[test]
fn an_error_does_not_reach_the_next_call() {
    let line = Set::parse("{ [i] }").unwrap();
    let plane = Map::parse("{ [i, j] -> [i] }").unwrap();
    assert!(matches!(line.apply(&plane), Err(Error::Solver(_))));
    assert_eq!(line.is_empty(), Ok(false));
    assert!(line.space().unwrap().dim_name(Dim::Out, 7).is_err());
    assert_eq!(line.space().unwrap().tuple_name(Dim::Out), Ok(None));
}

#[test]
fn constraints_take_large_coefficients() {
    let large = 1 << 40;
    let line = Constraints {
        variables: 2,
        equalities: vec![vec![-large, -3, 1], vec![-1, 1]],
        inequalities: vec![],
    };
    assert_eq!(
        line.to_set().unwrap().to_set().unwrap().any_point(),
        Ok(Some(vec![1, large + 3]))
    );
}

#[test]
fn valgrind_finds_no_fault_or_leak_in_the_others() {
    let run = Command::new("valgrind")
        .args([
            "--quiet",
            "--leak-check=full",
            "--errors-for-leak-kinds=definite,indirect",
            "--error-exitcode=9",
        ])
        .arg(std::env::current_exe().unwrap())
        .args(["isl::", "--skip", "valgrind"])
        .output()
        .expect("valgrind is installed");
    assert!(
        run.status.success(),
        "{}",
        String::from_utf8_lossy(&run.stderr)
    );
    assert!(String::from_utf8_lossy(&run.stdout).contains("leaks_nothing ... ok"));
}
