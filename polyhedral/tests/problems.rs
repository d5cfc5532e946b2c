//! Schedulers and the legality check on problems in isl's notation.

use terrace_polyhedral::isl::{PwAff, UnionMap};
use terrace_polyhedral::schedulers::{Feautrier, Isl};
use terrace_polyhedral::transform::complete;
use terrace_polyhedral::{Error, Problem, Result, Row, Schedule};

fn problem(domain: &str, dependences: &str) -> Result<Problem> {
    Problem::parse(
        "[n] -> { : n >= 2 }",
        &format!("[n] -> {{ {domain} }}"),
        &format!("[n] -> {{ {dependences} }}"),
    )
}

fn assert_times(schedule: &Schedule, problem: &Problem, expected: &str) -> Result {
    let times = schedule.to_union_map(problem)?;
    assert!(
        times.is_equal(&UnionMap::parse(expected)?)?,
        "{}",
        times.to_text()?
    );
    Ok(())
}

#[test]
fn feautrier_needs_one_dimension_for_independent_sums() -> Result {
    let sums = problem(
        "A[i] : 0 <= i < n; B[i, j] : 0 <= i, j < n",
        "A[i] -> B[i, 0]; B[i, j] -> B[i, j + 1]",
    )?;
    let schedule = sums.solve(&Feautrier)?;
    assert_times(&schedule, &sums, "{ A[i] -> [0, 0]; B[i, j] -> [1, j] }")?;
    assert_times(
        &complete(&schedule, &sums)?,
        &sums,
        "{ A[i] -> [0, i, 0]; B[i, j] -> [1, j, i] }",
    )
}

#[test]
fn feautrier_needs_two_dimensions_for_one_sum_even_if_its_bounds_are_constant() -> Result {
    for last in ["n", "47"] {
        let dependences = "S[i, j] -> S[i, k] : k > j; S[i, j] -> S[h, k] : h > i";
        let sum = problem(&format!("S[i, j] : 0 <= i, j <= {last}"), dependences)?;
        assert_times(&sum.solve(&Feautrier)?, &sum, "{ S[i, j] -> [i, j] }")?;
    }
    Ok(())
}

#[test]
fn feautrier_interleaves_a_cycle_and_runs_backwards_where_it_must() -> Result {
    let cycle = problem(
        "A[i] : 0 <= i < n; B[i] : 0 <= i < n",
        "A[i] -> B[i]; B[i] -> A[i - 1]",
    )?;
    assert_times(
        &cycle.solve(&Feautrier)?,
        &cycle,
        "{ A[i] -> [-2i]; B[i] -> [1 - 2i] }",
    )
}

#[test]
fn an_instance_that_waits_for_itself_has_no_schedule() -> Result {
    let deadlock = problem(
        "A[i] : 0 <= i < n; B[i] : 0 <= i < n",
        "A[i] -> B[i]; B[i] -> A[i]",
    )?;
    let reason = "no affine function satisfies a dependence among A, B".to_owned();
    assert_eq!(
        deadlock.solve(&Feautrier).err(),
        Some(Error::Unsupported(reason))
    );
    assert!(deadlock.solve(&Isl).is_err());
    Ok(())
}

#[test]
fn the_check_refuses_each_kind_of_wrong_schedule() -> Result {
    let chain = problem("A[i] : 0 <= i < n; B[]", "A[i] -> A[i + 1]; A[0] -> B[]")?;
    let a = Schedule::Leaf(vec![0]);
    let b = Schedule::Leaf(vec![1]);
    let by = |time: &str| {
        PwAff::parse(time).map(|time| Schedule::nest([Row::from([(0, time)])], a.clone()))
    };
    let forwards = by("{ A[i] -> [(i)] }")?;
    Schedule::sequence([forwards.clone(), b.clone()]).check(&chain)?;
    let wrong = [
        (
            vec![by("{ A[i] -> [(-i)] }")?, b.clone()],
            "A[0] must run before A[1] (with n = 2)",
        ),
        (
            vec![by("{ A[i] -> [(floor(i / 2))] }")?, b.clone()],
            "before A[",
        ),
        (
            vec![by("{ A[i] -> [(i)] : i > 0 }")?, b.clone()],
            "an instance of A has no time",
        ),
        (vec![a.clone(), b.clone()], "before A["),
        (vec![b, forwards.clone()], "before B[]"),
        (vec![forwards], "every statement exactly once"),
    ];
    for (parts, expected) in wrong {
        let error = Schedule::sequence(parts).check(&chain).unwrap_err();
        assert!(
            matches!(&error, Error::Illegal(reason) if reason.contains(expected)),
            "{error}"
        );
    }
    Ok(())
}

#[test]
fn text_that_would_crash_isl_is_refused() -> Result {
    let problem = problem("S[i] : 0 <= i < 4", "")?;
    let band = r#"{ domain: "{ S[i] : 0 <= i < 4 }", child: { schedule: "[{ S[i] -> [(i)] }]", permutable: 1"#;
    Schedule::parse(&format!("{band}, coincident: [ 1 ] }} }}"), &problem)?;
    let deep = format!(
        "{{ S[i] -> [{}i{}] }}",
        "(".repeat(100_000),
        ")".repeat(100_000)
    );
    for text in [
        r#"1: "x""#,
        r#"{ domain: 1, "x" }"#,
        &format!("{band}, 1 }} }}"),
        &deep,
    ] {
        assert!(Schedule::parse(text, &problem).is_err());
    }
    Ok(())
}
