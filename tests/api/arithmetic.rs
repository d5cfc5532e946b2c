//! The meaning of `arith`'s ops on edge values, against the constant folder of MLIR.

use std::process::Command;

use terrace::prelude::*;

const INTEGERS: [&str; 5] = ["i1", "i5", "i8", "i32", "i64"];
const FLOATS: [&str; 4] = ["f16", "bf16", "f32", "f64"];

fn width(ty: &str) -> u32 {
    ty.trim_start_matches(char::is_alphabetic).parse().unwrap()
}

fn edge_values(ty: &str) -> Vec<String> {
    let mask = u64::MAX >> (64 - width(ty));
    let sign = 1 << (width(ty) - 1);
    if INTEGERS.contains(&ty) {
        return [0, 1, 3, 0x0123_4567_89AB_CDE6, sign - 1, sign, !6, !0]
            .map(|bits| (bits & mask).to_string())
            .into();
    }
    let finite = ["0.0", "-0.0", "1.0", "-2.5", "0.1", "255.7", "-1.0e300"].map(str::to_owned);
    finite
        .into_iter()
        .chain([1, sign - 1].map(|bits| format!("{bits:#x}")))
        .collect()
}

/// One op, in which `%a` and `%b` are operands of type `from`.
struct Form {
    op: String,
    from: &'static str,
    to: &'static str,
}

/// Tries each form on all edge values. Where Terrace gives a defined value and MLIR folds, they
/// have to agree.
fn compare(forms: impl IntoIterator<Item = Form>) {
    let mut bodies = Vec::new();
    for Form { op, from, to } in forms {
        let values = edge_values(from);
        for (a, b) in values.iter().flat_map(|a| {
            values[..if op.contains("%b") { values.len() } else { 1 }]
                .iter()
                .map(move |b| (a, b))
        }) {
            let constants =
                format!("%a = arith.constant {a} : {from} %b = arith.constant {b} : {from}");
            bodies.push(format!(
                "() -> {to} {{ {constants} %r = arith.{op} return %r : {to} }}"
            ));
        }
    }
    let text: String = bodies
        .iter()
        .enumerate()
        .map(|(number, body)| format!("func.func @f{number}{body}\n"))
        .collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &text).unwrap();
    let output = Command::new("mlir-opt-22")
        .arg("--canonicalize")
        .arg(file.path())
        .output()
        .expect("mlir-opt-22");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let ours = crate::module(&text);
    let theirs = crate::module(std::str::from_utf8(&output.stdout).unwrap());
    let mut interpreter = Interpreter::new(&ours);
    let mut compared = 0;
    for (number, function) in theirs.children().enumerate() {
        let returned = function.operands(function.terminator(function.body().unwrap()).unwrap())[0];
        let folded = function
            .constant(returned)
            .and_then(|constant| Datum::from_attr(constant, theirs.context()));
        match (
            interpreter.call(&format!("f{number}"), &[]).as_deref(),
            folded,
        ) {
            (Err(_) | Ok([Datum::Poison]), _) | (_, None) => continue,
            (Ok([Datum::Float(ours)]), Some(Datum::Float(theirs)))
                if ours.is_nan() && theirs.is_nan() => {}
            (Ok(ours), Some(theirs)) => assert_eq!(ours, [theirs], "{}", bodies[number]),
        }
        compared += 1;
    }
    assert!(
        compared * 2 > bodies.len(),
        "only {compared} of {} cases were compared",
        bodies.len()
    );
}

/// `names` has spaces between, and `~` for a space within one. The result has type `to`, or that of
/// the operands.
fn binary(names: &str, types: &[&'static str], to: Option<&'static str>) -> Vec<Form> {
    let form = |name: &str, from| Form {
        op: format!("{} %a, %b : {from}", name.replace('~', " ")),
        from,
        to: to.unwrap_or(from),
    };
    names
        .split(' ')
        .flat_map(|name| types.iter().map(move |&ty| form(name, ty)))
        .collect()
}

fn casts(
    names: &str,
    from: &[&'static str],
    to: &[&'static str],
    is_legal: fn(&u32, &u32) -> bool,
) -> Vec<Form> {
    let pairs = from
        .iter()
        .flat_map(|&from| to.iter().map(move |&to| (from, to)));
    let pairs = pairs.filter(|(from, to)| is_legal(&width(from), &width(to)));
    pairs
        .flat_map(|(from, to)| {
            names.split(' ').map(move |name| Form {
                op: format!("{name} %a : {from} to {to}"),
                from,
                to,
            })
        })
        .collect()
}

#[test]
fn integer_ops() {
    compare(binary(
        "addi subi muli andi ori xori maxsi maxui minsi minui shli shrsi shrui",
        &INTEGERS,
        None,
    ));
    compare(binary(
        "divsi divui ceildivsi ceildivui floordivsi remsi remui",
        &INTEGERS,
        None,
    ));
}

#[test]
fn float_ops() {
    compare(binary(
        "addf subf mulf divf remf maximumf minimumf maxnumf minnumf",
        &FLOATS,
        None,
    ));
}

#[test]
fn compares() {
    let names = |op: &str, predicates: &str| {
        predicates
            .split(' ')
            .map(|it| format!("{op}~{it},"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    compare(binary(
        &names("cmpi", "eq ne slt sle sgt sge ult ule ugt uge"),
        &["i1", "i8"],
        Some("i1"),
    ));
    compare(binary(
        &names(
            "cmpf",
            "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true",
        ),
        &["f32"],
        Some("i1"),
    ));
}

#[test]
fn conversions() {
    let families = [
        casts("extsi extui", &INTEGERS, &INTEGERS, u32::lt),
        casts("trunci", &INTEGERS, &INTEGERS, u32::gt),
        casts("extf", &FLOATS, &FLOATS, u32::lt),
        casts("truncf", &FLOATS, &FLOATS, u32::gt),
        casts("sitofp uitofp", &INTEGERS, &FLOATS, |_, _| true),
        casts("fptosi fptoui", &FLOATS, &INTEGERS, |_, _| true),
        casts("bitcast", &FLOATS, &INTEGERS, u32::eq),
    ];
    compare(families.into_iter().flatten());
}
