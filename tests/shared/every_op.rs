//! Each arithmetic op at edge values: on numbers, on constants and on vectors.

use terrace::dialects::arith::{FloatPredicate, IntPredicate};
use terrace::prelude::*;

use crate::edges::{edges, is_float, literal, width};
use crate::{HAS_LIBM, LANES, Subject, shaped};

const INTEGERS: [&str; 9] = ["i1", "i5", "i8", "i16", "i24", "i32", "i47", "i64", "index"];
const FLOATS: [&str; 2] = ["f32", "f64"];
const SHAPES: [Option<usize>; 2] = [None, Some(LANES)];

/// A function of `%a` and `%b` that returns the result of every op that is added.
pub struct TestFunction {
    pub element: &'static str,
    pub lanes: Option<usize>,
    pub body: String,
    /// The type of each result. Their names are `%r0`, `%r1` and so on.
    result_types: Vec<String>,
}

impl TestFunction {
    pub fn ty(&self) -> String {
        shaped(self.element, self.lanes)
    }

    pub fn splat(&self, number: &str) -> String {
        self.lanes
            .map_or(number.to_owned(), |_| format!("dense<{number}>"))
    }

    /// The name that the next result will have.
    pub fn next_result(&self) -> String {
        format!("%r{}", self.result_types.len())
    }

    /// Adds an op whose results have these element types.
    pub fn add(&mut self, text: &str, elements: &[&str]) {
        let mut names = Vec::new();
        for element in elements {
            names.push(self.next_result());
            self.result_types.push(shaped(element, self.lanes));
        }
        self.body += &format!("  {} = {text}\n", names.join(", "));
    }

    pub fn add_all(&mut self, names: &str, operands: &str, result: &str) {
        for name in names.split(' ') {
            self.add(&format!("{name} {operands} : {}", self.ty()), &[result]);
        }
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

    /// Defines a constant for each edge value to `keep`, and returns their names.
    pub fn constants(&mut self, keep: impl Fn(&Datum) -> bool) -> Vec<String> {
        let mut names = Vec::new();
        for edge in edges(self.element).into_iter().filter(keep) {
            let name = format!("%c{}", names.len());
            let value = self.splat(&literal(&edge));
            self.body += &format!("  {name} = arith.constant {value} : {}\n", self.ty());
            names.push(name);
        }
        names
    }

    /// Every pair of edge values, those of a vector side by side. Pairs that `accepts` refuses are
    /// left out.
    fn run(self, accepts: fn(&Datum, &Datum) -> bool) {
        let ty = self.ty();
        let edges = edges(self.element);
        let names: Vec<_> = (0..self.result_types.len())
            .map(|number| format!("%r{number}"))
            .collect();
        let names = names.join(", ");
        let types = self.result_types.join(", ");
        let text = format!(
            "func.func @main(%a: {ty}, %b: {ty}) -> ({types}) {{\n{}  return {names} : {types}\n}}",
            self.body
        );
        let mut inputs = Vec::new();
        for a in &edges {
            for b in &edges {
                if accepts(a, b) {
                    inputs.push(vec![a.clone(), b.clone()]);
                }
            }
        }
        if let Some(lanes) = self.lanes {
            inputs = side_by_side(&inputs, lanes);
        }
        assert_eq!(
            Subject::new(text).compare(&inputs),
            inputs.len(),
            "the interpreter takes every input of {ty}"
        );
    }
}

/// Pairs of vectors whose lanes are the `pairs`. The last is filled up from the first.
fn side_by_side(pairs: &[Vec<Datum>], lanes: usize) -> Vec<Vec<Datum>> {
    let vector = |start: usize, side: usize| {
        let lane = |at: usize| pairs[at % pairs.len()][side].clone();
        Datum::Vector((start..start + lanes).map(lane).collect())
    };
    let starts = (0..pairs.len()).step_by(lanes);
    starts
        .map(|start| vec![vector(start, 0), vector(start, 1)])
        .collect()
}

/// Tests the ops that `fill` adds, on each of the `elements` in each of the `shapes`.
pub fn check(
    elements: &[&'static str],
    shapes: &[Option<usize>],
    accepts: fn(&Datum, &Datum) -> bool,
    fill: impl Fn(&mut TestFunction),
) {
    for &element in elements {
        for &lanes in shapes {
            // Lanes of odd widths are computed one by one, as numbers are.
            let is_like_scalar = lanes.is_some() && !width(element).is_power_of_two();
            if is_like_scalar || !Subject::takes(element, lanes) {
                continue;
            }
            let mut function = TestFunction {
                element,
                lanes,
                body: String::new(),
                result_types: Vec::new(),
            };
            fill(&mut function);
            function.run(accepts);
        }
    }
}

pub fn any(_: &Datum, _: &Datum) -> bool {
    true
}

/// For ops that read only `%a`.
pub fn alike(a: &Datum, b: &Datum) -> bool {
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
    check(&INTEGERS, &SHAPES, any, |function| {
        let element = function.element;
        let ty = function.ty();
        function.add_all(TOTAL, "%a, %b", element);
        function.add_all("math.absi math.ctlz math.cttz math.ctpop", "%a", element);
        function.add(
            &format!("arith.mulsi_extended %a, %b : {ty}"),
            &[element; 2],
        );
        function.add(
            &format!("arith.mului_extended %a, %b : {ty}"),
            &[element; 2],
        );
        function.add(
            &format!(
                "arith.addui_extended %a, %b : {ty}, {}",
                shaped("i1", function.lanes)
            ),
            &[element, "i1"],
        );
    });
}

#[test]
fn integer_constants() {
    check(&INTEGERS, &[None, Some(4)], alike, |function| {
        for constant in function.constants(|_| true) {
            function.add_all(TOTAL, &format!("%a, {constant}"), function.element);
            function.add_all(
                "arith.subi arith.shli",
                &format!("{constant}, %a"),
                function.element,
            );
            for predicate in ["eq", "slt", "sge", "ugt"] {
                function.add_all("arith.cmpi", &format!("{predicate}, {constant}, %a"), "i1");
            }
        }
    });
}

#[test]
fn divisions() {
    let is_defined = |a: &Datum, b: &Datum| {
        signed(b) != 0 && !(signed(b) == -1 && a.int().is_ok_and(Int::is_signed_min))
    };
    check(&INTEGERS, &[None, Some(3)], is_defined, |function| {
        function.add_all(DIVISIONS, "%a, %b", function.element)
    });
    check(
        &INTEGERS,
        &[None],
        |_, b| signed(b) != 0,
        |function| function.add_all("arith.remsi", "%a, %b", function.element),
    );
    check(&INTEGERS[1..], &[None, Some(2)], alike, |function| {
        for constant in function.constants(|divisor| ![0, -1].contains(&signed(divisor))) {
            function.add_all(DIVISIONS, &format!("%a, {constant}"), function.element);
        }
    });
    let has_power = |a: &Datum, b: &Datum| signed(a) != 0 || signed(b) >= 0;
    check(&INTEGERS, &[None], has_power, |function| {
        function.add_all("math.ipowi", "%a, %b", function.element)
    });
}

#[test]
fn compares_and_selects() {
    check(
        &[&INTEGERS[..], &FLOATS].concat(),
        &SHAPES,
        any,
        |function| {
            let is_float = is_float(function.element);
            let name = if is_float { "arith.cmpf" } else { "arith.cmpi" };
            let predicates: Vec<&str> = if is_float {
                FloatPredicate::ALL.iter().map(|(word, _)| *word).collect()
            } else {
                IntPredicate::ALL.iter().map(|(word, _)| *word).collect()
            };
            for predicate in predicates {
                let condition = function.next_result();
                let mask = shaped("i1", function.lanes);
                function.add_all(name, &format!("{predicate}, %a, %b"), "i1");
                for choices in ["%a, %b", "%b, %a"] {
                    function.add(
                        &format!(
                            "arith.select {condition}, {choices} : {mask}, {}",
                            function.ty()
                        ),
                        &[function.element],
                    );
                }
            }
        },
    );
}

#[test]
fn float_arithmetic() {
    check(&FLOATS, &SHAPES, any, |function| {
        let element = function.element;
        function.add_all(
            "arith.addf arith.subf arith.mulf arith.divf",
            "%a, %b",
            element,
        );
        function.add_all(
            "arith.minimumf arith.maximumf arith.minnumf arith.maxnumf math.copysign",
            "%a, %b",
            element,
        );
        function.add_all("arith.negf math.absf math.sqrt math.rsqrt", "%a", element);
        if HAS_LIBM {
            function.add_all("arith.remf math.powf math.atan2", "%a, %b", element);
            function.add_all(TRANSCENDENTAL, "%a", element);
            function.add(
                &format!("math.sincos %a : {}", function.ty()),
                &[element; 2],
            );
            for (number, power) in [0, 2, -3, (1_i64 << 60) + 1].into_iter().enumerate() {
                let ty = shaped("i64", function.lanes);
                let power = function.splat(&power.to_string());
                function.body += &format!("  %p{number} = arith.constant {power} : {ty}\n");
                function.add(
                    &format!("math.fpowi %a, %p{number} : {}, {ty}", function.ty()),
                    &[element],
                );
            }
        }
        function.add_all(
            "math.floor math.ceil math.trunc math.round math.roundeven",
            "%a",
            element,
        );
        function.add_all(
            "math.isnan math.isinf math.isfinite math.isnormal",
            "%a",
            "i1",
        );
        let negated = function.next_result();
        function.add_all("arith.negf", "%b", element);
        function.add_all("math.clampf", &format!("%a to [{negated}, %b]"), element);
        for operands in [
            "%a, %b, %a".to_owned(),
            format!("{negated}, %a, %b"),
            format!("%a, %a, {negated}"),
        ] {
            if HAS_LIBM || element == "f32" {
                function.add_all(
                    if function.lanes.is_some() {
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
        |function| {
            let from = function.element;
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
                for name in names {
                    function.add_cast(name, to);
                }
                if width(from) == width(to) && is_float(from) != is_float(to) {
                    function.add_cast("bitcast", to);
                }
            }
        },
    );
}
