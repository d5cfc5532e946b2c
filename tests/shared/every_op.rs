//! Each arithmetic op at edge values: on numbers, on constants and on vectors.

use terrace::dialects::arith::{FloatPredicate, IntPredicate};
use terrace::prelude::*;

use crate::edges::{edges, is_float, literal, width};
use crate::{HAS_LIBM, LANES, Subject, shaped};

const INTEGERS: [&str; 9] = ["i1", "i5", "i8", "i16", "i24", "i32", "i47", "i64", "index"];
const FLOATS: [&str; 2] = ["f32", "f64"];
const SHAPES: [Option<usize>; 2] = [None, Some(LANES)];

/// A function of `%a` and `%b` that returns the result of every op that is added.
struct Sheet {
    element: &'static str,
    lanes: Option<usize>,
    body: String,
    results: Vec<(String, String)>,
}

impl Sheet {
    fn ty(&self) -> String {
        shaped(self.element, self.lanes)
    }

    fn splat(&self, number: &str) -> String {
        self.lanes
            .map_or(number.to_owned(), |_| format!("dense<{number}>"))
    }

    /// Adds an op whose results have these element types.
    fn add(&mut self, text: &str, elements: &[&str]) {
        let first = self.results.len();
        let results = (first..)
            .zip(elements)
            .map(|(number, element)| (format!("%r{number}"), shaped(element, self.lanes)));
        self.results.extend(results);
        let names: Vec<&str> = self.results[first..]
            .iter()
            .map(|(name, _)| name.as_str())
            .collect();
        self.body += &format!("  {} = {text}\n", names.join(", "));
    }

    fn add_all(&mut self, names: &str, operands: &str, result: &str) {
        names
            .split(' ')
            .for_each(|name| self.add(&format!("{name} {operands} : {}", self.ty()), &[result]));
    }

    fn add_cast(&mut self, name: &str, to: &str) {
        self.add(
            &format!(
                "arith.{name} %a : {} to {}",
                self.ty(),
                shaped(to, self.lanes)
            ),
            &[to],
        );
    }

    /// Each edge value as a constant, with its name.
    fn constants(&mut self, keep: impl Fn(&Datum) -> bool) -> Vec<String> {
        let edges = edges(self.element);
        let define = |(number, edge): (usize, Datum)| {
            let value = self.splat(&literal(&edge));
            self.body += &format!("  %c{number} = arith.constant {value} : {}\n", self.ty());
            format!("%c{number}")
        };
        edges
            .into_iter()
            .filter(keep)
            .enumerate()
            .map(define)
            .collect()
    }

    /// Every pair of edge values, those of a vector side by side. Pairs that `accepts` refuses are left out.
    fn run(self, accepts: fn(&Datum, &Datum) -> bool) {
        let (ty, edges) = (self.ty(), edges(self.element));
        let (names, types): (Vec<_>, Vec<_>) = self.results.into_iter().unzip();
        let (names, types) = (names.join(", "), types.join(", "));
        let text = format!(
            "func.func @main(%a: {ty}, %b: {ty}) -> ({types}) {{\n{}  return {names} : {types}\n}}",
            self.body
        );
        let pairs = edges
            .iter()
            .flat_map(|a| edges.iter().map(move |b| [a.clone(), b.clone()]));
        let pairs: Vec<_> = pairs.filter(|[a, b]| accepts(a, b)).collect();
        let inputs: Vec<Vec<Datum>> = match self.lanes {
            None => pairs.iter().map(|pair| pair.to_vec()).collect(),
            Some(lanes) => {
                let side = |start: usize, side: usize| {
                    (start..start + lanes)
                        .map(|at| pairs[at % pairs.len()][side].clone())
                        .collect()
                };
                (0..pairs.len())
                    .step_by(lanes)
                    .map(|start| [0, 1].map(|at| Datum::Vector(side(start, at))).to_vec())
                    .collect()
            }
        };
        assert_eq!(
            Subject::new(text).compare(&inputs),
            inputs.len(),
            "the interpreter takes every input of {ty}"
        );
    }
}

fn check(
    elements: &[&'static str],
    shapes: &[Option<usize>],
    accepts: fn(&Datum, &Datum) -> bool,
    fill: impl Fn(&mut Sheet),
) {
    for (&element, &lanes) in elements
        .iter()
        .flat_map(|element| shapes.iter().map(move |lanes| (element, lanes)))
    {
        // Lanes of odd widths are computed one by one, as numbers are.
        if Subject::takes(element, lanes) && (lanes.is_none() || width(element).is_power_of_two()) {
            let mut sheet = Sheet {
                element,
                lanes,
                body: String::new(),
                results: Vec::new(),
            };
            fill(&mut sheet);
            sheet.run(accepts);
        }
    }
}

fn any(_: &Datum, _: &Datum) -> bool {
    true
}

/// For ops that read only `%a`.
fn alike(a: &Datum, b: &Datum) -> bool {
    a == b
}

fn signed(number: &Datum) -> i64 {
    number.int().expect("an integer").signed()
}

const TOTAL: &str = "arith.addi arith.subi arith.muli arith.andi arith.ori arith.xori arith.shli arith.shrsi arith.shrui \
                     arith.minsi arith.maxsi arith.minui arith.maxui";
const DIVISIONS: &str = "arith.divsi arith.divui arith.remsi arith.remui arith.floordivsi arith.ceildivsi arith.ceildivui";
const TRANSCENDENTAL: &str = "math.cbrt math.exp math.exp2 math.expm1 math.log math.log2 math.log10 math.log1p math.sin \
                              math.cos math.tan math.asin math.acos math.atan math.sinh math.cosh math.tanh math.asinh \
                              math.acosh math.atanh math.erf math.erfc";

#[test]
fn integer_arithmetic() {
    check(&INTEGERS, &SHAPES, any, |sheet| {
        let (element, ty) = (sheet.element, sheet.ty());
        sheet.add_all(TOTAL, "%a, %b", element);
        sheet.add_all("math.absi math.ctlz math.cttz math.ctpop", "%a", element);
        sheet.add(
            &format!("arith.mulsi_extended %a, %b : {ty}"),
            &[element; 2],
        );
        sheet.add(
            &format!("arith.mului_extended %a, %b : {ty}"),
            &[element; 2],
        );
        sheet.add(
            &format!(
                "arith.addui_extended %a, %b : {ty}, {}",
                shaped("i1", sheet.lanes)
            ),
            &[element, "i1"],
        );
    });
}

#[test]
fn integer_constants() {
    check(&INTEGERS, &[None, Some(4)], alike, |sheet| {
        for constant in sheet.constants(|_| true) {
            sheet.add_all(TOTAL, &format!("%a, {constant}"), sheet.element);
            sheet.add_all(
                "arith.subi arith.shli",
                &format!("{constant}, %a"),
                sheet.element,
            );
            for predicate in ["eq", "slt", "sge", "ugt"] {
                sheet.add_all("arith.cmpi", &format!("{predicate}, {constant}, %a"), "i1");
            }
        }
    });
}

#[test]
fn divisions() {
    let is_defined = |a: &Datum, b: &Datum| {
        signed(b) != 0 && !(signed(b) == -1 && a.int().is_ok_and(Int::is_signed_min))
    };
    check(&INTEGERS, &[None, Some(3)], is_defined, |sheet| {
        sheet.add_all(DIVISIONS, "%a, %b", sheet.element)
    });
    check(
        &INTEGERS,
        &[None],
        |_, b| signed(b) != 0,
        |sheet| sheet.add_all("arith.remsi", "%a, %b", sheet.element),
    );
    check(&INTEGERS[1..], &[None, Some(2)], alike, |sheet| {
        for constant in sheet.constants(|divisor| ![0, -1].contains(&signed(divisor))) {
            sheet.add_all(DIVISIONS, &format!("%a, {constant}"), sheet.element);
        }
    });
    let has_power = |a: &Datum, b: &Datum| signed(a) != 0 || signed(b) >= 0;
    check(&INTEGERS, &[None], has_power, |sheet| {
        sheet.add_all("math.ipowi", "%a, %b", sheet.element)
    });
}

#[test]
fn compares_and_selects() {
    check(&[&INTEGERS[..], &FLOATS].concat(), &SHAPES, any, |sheet| {
        let (name, predicates): (_, Vec<_>) = match is_float(sheet.element) {
            true => (
                "arith.cmpf",
                FloatPredicate::ALL
                    .iter()
                    .map(|predicate| predicate.0)
                    .collect(),
            ),
            false => (
                "arith.cmpi",
                IntPredicate::ALL
                    .iter()
                    .map(|predicate| predicate.0)
                    .collect(),
            ),
        };
        for predicate in predicates {
            let (condition, mask) = (
                format!("%r{}", sheet.results.len()),
                shaped("i1", sheet.lanes),
            );
            sheet.add_all(name, &format!("{predicate}, %a, %b"), "i1");
            for choices in ["%a, %b", "%b, %a"] {
                sheet.add(
                    &format!(
                        "arith.select {condition}, {choices} : {mask}, {}",
                        sheet.ty()
                    ),
                    &[sheet.element],
                );
            }
        }
    });
}

#[test]
fn float_arithmetic() {
    check(&FLOATS, &SHAPES, any, |sheet| {
        let element = sheet.element;
        sheet.add_all(
            "arith.addf arith.subf arith.mulf arith.divf",
            "%a, %b",
            element,
        );
        sheet.add_all(
            "arith.minimumf arith.maximumf arith.minnumf arith.maxnumf math.copysign",
            "%a, %b",
            element,
        );
        sheet.add_all("arith.negf math.absf math.sqrt math.rsqrt", "%a", element);
        if HAS_LIBM {
            sheet.add_all("arith.remf math.powf math.atan2", "%a, %b", element);
            sheet.add_all(TRANSCENDENTAL, "%a", element);
            sheet.add(&format!("math.sincos %a : {}", sheet.ty()), &[element; 2]);
            for (number, power) in [0, 2, -3, (1_i64 << 60) + 1].into_iter().enumerate() {
                let (ty, power) = (shaped("i64", sheet.lanes), sheet.splat(&power.to_string()));
                sheet.body += &format!("  %p{number} = arith.constant {power} : {ty}\n");
                sheet.add(
                    &format!("math.fpowi %a, %p{number} : {}, {ty}", sheet.ty()),
                    &[element],
                );
            }
        }
        sheet.add_all(
            "math.floor math.ceil math.trunc math.round math.roundeven",
            "%a",
            element,
        );
        sheet.add_all(
            "math.isnan math.isinf math.isfinite math.isnormal",
            "%a",
            "i1",
        );
        let negated = format!("%r{}", sheet.results.len());
        sheet.add_all("arith.negf", "%b", element);
        sheet.add_all("math.clampf", &format!("%a to [{negated}, %b]"), element);
        for operands in [
            "%a, %b, %a".to_owned(),
            format!("{negated}, %a, %b"),
            format!("%a, %a, {negated}"),
        ] {
            if HAS_LIBM || element == "f32" {
                sheet.add_all(
                    if sheet.lanes.is_some() {
                        "math.fma vector.fma"
                    } else {
                        "math.fma"
                    },
                    &operands,
                    element,
                );
            }
        }
    });
}

#[test]
fn casts() {
    check(
        &[&INTEGERS[..], &FLOATS].concat(),
        &SHAPES,
        alike,
        |sheet| {
            let from = sheet.element;
            for to in INTEGERS
                .into_iter()
                .chain(FLOATS)
                .filter(|&to| to != from && Subject::takes(to, None))
            {
                let names: &[&str] = match (is_float(from), is_float(to), width(from) < width(to)) {
                    (false, false, _) if [from, to].contains(&"index") => {
                        &["index_cast", "index_castui"]
                    }
                    _ if [from, to].contains(&"index") => continue,
                    (false, false, true) => &["extsi", "extui"],
                    (false, false, false) => &["trunci"],
                    (true, true, true) => &["extf"],
                    (true, true, false) => &["truncf"],
                    (false, true, _) => &["sitofp", "uitofp"],
                    (true, false, _) => &["fptosi", "fptoui"],
                };
                names.iter().for_each(|name| sheet.add_cast(name, to));
                if width(from) == width(to) && is_float(from) != is_float(to) {
                    sheet.add_cast("bitcast", to);
                }
            }
        },
    );
}
