//! The numbers at which arithmetic tends to go wrong.

use terrace::prelude::*;

pub fn width(element: &str) -> u32 {
    element[1..].parse().unwrap_or(crate::INDEX_BITS)
}

pub fn is_float(element: &str) -> bool {
    element.starts_with('f')
}

pub fn edges(element: &str) -> Vec<Datum> {
    let width = width(element);
    if is_float(element) {
        let kind = if width == 32 {
            FloatKind::F32
        } else {
            FloatKind::F64
        };
        let magnitudes = [
            0.0,
            0.5,
            1.0,
            2.5,
            100.75,
            3e9,
            1.3e19,
            1e-40,
            1e-310,
            f64::INFINITY,
            f64::NAN,
        ];
        return magnitudes
            .into_iter()
            .flat_map(|x| [x, -x])
            .map(|x| Float::new(x, kind).into())
            .collect();
    }
    let top = 1_i128 << (width - 1);
    let rounding_tie = top + (top >> 24) + 1;
    let numbers = [
        0,
        1,
        -1,
        2,
        3,
        -7,
        8,
        i128::from(width) - 1,
        top,
        top - 1,
        rounding_tie,
        0x1234_5678_9abc_def1,
        1 << 31,
    ];
    let mut edges: Vec<Datum> = Vec::new();
    for number in numbers.map(|number| Int::new(number, width).into()) {
        if !edges.contains(&number) {
            edges.push(number);
        }
    }
    edges
}

/// A number as `arith.constant` spells it.
pub fn literal(number: &Datum) -> String {
    match number {
        Datum::Float(float) => format!(
            "{:#01$x}",
            float.bits(),
            2 + float.kind().width() as usize / 4
        ),
        _ => number.to_string(),
    }
}

/// Arguments, and what the interpreter returns for them.
pub struct Case<'a> {
    pub args: &'a [Datum],
    pub expected: Vec<Datum>,
}

/// Calls `function` on each of the `inputs`, and keeps those that the interpreter accepts.
pub fn interpreted<'a>(module: &Ir, function: &str, inputs: &'a [Vec<Datum>]) -> Vec<Case<'a>> {
    let mut cases = Vec::new();
    for args in inputs {
        if let Ok(results) = Interpreter::new(module).call(function, args) {
            let expected = results.to_vec();
            cases.push(Case { args, expected });
        }
    }
    cases
}

/// Anything does for poison, and any NaN for a NaN.
pub fn agrees(expected: &Datum, found: &Datum) -> bool {
    match (expected, found) {
        (Datum::Poison, _) => true,
        (Datum::Float(expected), Datum::Float(found)) if expected.is_nan() => found.is_nan(),
        (Datum::Vector(expected), Datum::Vector(found)) => {
            expected.iter().zip(&**found).all(|(a, b)| agrees(a, b))
        }
        _ => expected == found,
    }
}

/// `element`, or with `lanes` a vector of it.
pub fn shaped(element: &str, lanes: Option<usize>) -> String {
    lanes.map_or(element.to_owned(), |lanes| {
        format!("vector<{lanes}x{element}>")
    })
}
