//! Seeded shuffles of any length, alone and in chains, with lanes widened and narrowed around them.

use fastrand::Rng;
use terrace::prelude::*;

use crate::Subject;
use crate::edges::{is_float, width};
use crate::seeds::seeds;
use crate::writer::{Writer, join};

const ELEMENTS: [&str; 6] = ["i8", "i16", "i32", "i64", "f32", "f64"];
const INTEGERS: [&str; 4] = ["i8", "i16", "i32", "i64"];
/// The arguments and the buffer have so many bytes.
const BYTES: usize = 256;
const STEPS: usize = 10;

#[derive(Clone)]
struct Vector {
    name: String,
    element: &'static str,
    lanes: usize,
}

impl Vector {
    fn ty(&self) -> String {
        format!("vector<{}x{}>", self.lanes, self.element)
    }
}

struct Generator {
    out: Writer<()>,
    arguments: [Vector; 2],
}

impl Generator {
    fn define(&mut self, element: &'static str, lanes: usize, text: String) -> Vector {
        let name = self.out.op(text);
        Vector {
            name,
            element,
            lanes,
        }
    }

    fn splat(&mut self, like: &Vector, number: i64) -> Vector {
        let point = if is_float(like.element) { ".0" } else { "" };
        let text = format!("arith.constant dense<{number}{point}> : {}", like.ty());
        self.define(like.element, like.lanes, text)
    }

    fn shuffle(&mut self, first: &Vector, second: &Vector, picks: &[i64]) -> Vector {
        let operands = format!("{}, {} [{}]", first.name, second.name, join(picks));
        let text = format!(
            "vector.shuffle {operands} : {}, {}",
            first.ty(),
            second.ty()
        );
        self.define(first.element, picks.len(), text)
    }

    /// So many lanes from memory or from registers, or now and then zeros.
    fn source(&mut self, lanes: usize) -> Vector {
        let argument = self.out.one_of(&self.arguments);
        let wanted = Vector {
            lanes,
            ..argument.clone()
        };
        match self.out.rng.u8(..9) {
            0 => self.splat(&wanted, 0),
            1..=4 => {
                let lane_bytes = width(wanted.element) as usize / 8;
                let offset = self.out.rng.usize(..=argument.lanes - lanes) * lane_bytes;
                let text = format!("cfg.load %buffer + {offset} : {}", wanted.ty());
                self.define(wanted.element, lanes, text)
            }
            _ => self.shuffle(&argument, &argument, &Vec::from_iter(0..lanes as i64)),
        }
    }

    /// Mostly whole registers, or simple parts of them.
    fn length(&mut self) -> usize {
        let most = self.arguments[0].lanes;
        match self.out.rng.u8(..8) {
            0 => self.out.rng.usize(1..=most),
            1 => most / 4 * 3,
            _ => most >> self.out.rng.u32(..5),
        }
    }

    /// The picks from two vectors of so many lanes together, in one of the usual patterns or in none.
    fn picks(&mut self, available: usize) -> Vec<i64> {
        let mut count = self.length();
        let rng = &mut self.out.rng;
        let stride = rng.usize(2..=8);
        let start = rng.usize(..available);
        let unit = 1 << rng.u32(..4);
        let pattern = rng.u8(..10);
        if pattern <= 1 {
            count = count.min(available.div_ceil(stride).next_power_of_two());
        }
        let table: Vec<usize> = (0..count.max(unit))
            .map(|_| rng.usize(..available))
            .collect();
        let pick = |at: usize| match pattern {
            0 | 1 => at * stride + start % stride,
            2 => at % stride * (available / stride) + at / stride,
            3 => at % stride * (available / stride).next_power_of_two() + at / stride,
            4 => available * count - 1 - at,
            5 => start + at,
            6 => table[at / unit] / unit * unit + at % unit,
            7 => {
                at / unit * unit
                    + table[at % unit] % unit
                    + table[at % unit] / unit % 2 * (available / 2)
            }
            8 => at + table[at / unit] % 2 * (available / 2),
            _ => table[at],
        };
        let has_gaps = rng.u8(..5) == 0;
        let lane = |at| match has_gaps && rng.u8(..3) == 0 {
            true => -1,
            false => (pick(at) % available) as i64,
        };
        (0..count).map(lane).collect()
    }

    fn any_shuffle(&mut self, first: &Vector) -> Vector {
        let lanes = if self.out.one_in(4) {
            self.length()
        } else {
            first.lanes
        };
        let second = if self.out.one_in(4) {
            first.clone()
        } else {
            self.source(lanes)
        };
        let picks = self.picks(first.lanes + second.lanes);
        self.shuffle(first, &second, &picks)
    }

    fn with_constant(&mut self, name: &str, value: &Vector, number: i64) -> Vector {
        let constant = self.splat(value, number);
        let text = format!(
            "arith.{name} {}, {} : {}",
            value.name,
            constant.name,
            value.ty()
        );
        self.define(value.element, value.lanes, text)
    }

    /// Brings the lanes into a range of so many `bits`, or just not.
    fn confined(&mut self, value: &Vector, bits: u32) -> Vector {
        let excess = i64::from(self.out.one_in(5));
        let spare = i64::from(width(value.element) - bits) - excess;
        let (low, high) = self.out.one_of(&[
            (0, (1 << bits) - 1),
            (-1 << (bits - 1), (1 << (bits - 1)) - 1),
        ]);
        let steps = match self.out.rng.u8(..8) {
            0 => vec![("maxsi", low), ("minsi", high + excess)],
            1 => vec![("minsi", high), ("maxsi", low - excess)],
            2 => vec![("maxsi", -excess), ("minui", high)],
            3 => vec![(self.out.word("andi minui minsi"), high + excess)],
            4 => vec![(self.out.word("shrui shrsi"), spare)],
            _ => Vec::new(),
        };
        let mut value = value.clone();
        for (name, number) in steps {
            value = self.with_constant(name, &value, number);
        }
        value
    }

    fn resized(&mut self, value: &Vector) -> Vector {
        let element = self.out.one_of(&INTEGERS);
        let (name, value) = match width(element).cmp(&width(value.element)) {
            std::cmp::Ordering::Less => ("trunci", self.confined(value, width(element))),
            std::cmp::Ordering::Equal => return value.clone(),
            std::cmp::Ordering::Greater => (self.out.word("extsi extui"), value.clone()),
        };
        let to = Vector {
            element,
            ..value.clone()
        };
        let text = format!(
            "arith.{name} {} : {} to {}",
            value.name,
            value.ty(),
            to.ty()
        );
        self.define(element, value.lanes, text)
    }

    /// The signs of the lanes as a mask, perhaps shuffled, which chooses between lanes of any width.
    fn by_signs(&mut self, value: &Vector) -> Vector {
        let zero = self.splat(value, 0);
        let text = format!(
            "arith.cmpi sgt, {}, {} : {}",
            value.name,
            zero.name,
            value.ty()
        );
        let mut mask = self.define("i1", value.lanes, text);
        if self.out.one_in(2) {
            let picks = self.picks(2 * mask.lanes);
            mask = self.shuffle(&mask, &mask, &picks);
        }
        let result = Vector {
            element: self.out.one_of(&INTEGERS),
            ..mask.clone()
        };
        let [first, second] = [-3, 5].map(|number| self.splat(&result, number).name);
        let text = format!(
            "arith.select {}, {first}, {second} : {}, {}",
            mask.name,
            mask.ty(),
            result.ty()
        );
        self.define(result.element, result.lanes, text)
    }

    /// A column of short rows, which are put one after another first.
    fn column(&mut self) -> Vector {
        let lanes = self.arguments[0].lanes >> self.out.rng.u32(3..5);
        let rows = 1 << self.out.rng.u32(2..5);
        let mut all = self.source(lanes);
        for _ in 1..rows {
            let row = self.source(lanes);
            all = self.shuffle(&all, &row, &Vec::from_iter(0..(all.lanes + lanes) as i64));
        }
        let column = self.out.rng.usize(..lanes);
        let picks = (0..rows).map(|row| (row * lanes + column) as i64);
        self.shuffle(&all, &all, &Vec::from_iter(picks))
    }

    fn result(&mut self) -> Vector {
        if self.out.one_in(8) {
            return self.column();
        }
        let lanes = self.length();
        let mut value = self.source(lanes);
        for _ in 0..self.out.one_of(&[0, 1, 1, 1, 2]) {
            value = self.any_shuffle(&value);
        }
        match self.out.rng.u8(..6) {
            _ if is_float(value.element) => value,
            0..=2 => self.resized(&value),
            3 => self.by_signs(&value),
            _ => value,
        }
    }
}

/// Numbers of all sizes, so that some fit narrower lanes and some do not.
fn argument(rng: &mut Rng, vector: &Vector) -> Datum {
    let bits = width(vector.element);
    let lane = |_| match vector.element {
        "f32" => Float::new(rng.f64(), FloatKind::F32).into(),
        "f64" => Float::new(rng.f64(), FloatKind::F64).into(),
        _ => Datum::from(Int::new(
            rng.i64(..) >> (64 - bits + rng.u32(..bits / 8) * 8),
            bits,
        )),
    };
    Datum::Vector((0..vector.lanes).map(lane).collect())
}

#[test]
fn random_shuffles() {
    for seed in seeds(0..18) {
        let element = ELEMENTS[seed as usize % ELEMENTS.len()];
        let lanes = BYTES * 8 / width(element) as usize;
        let arguments = ["%a", "%b"].map(|name| Vector {
            name: name.to_owned(),
            element,
            lanes,
        });
        let ty = arguments[0].ty();
        let out = Writer::new(Rng::with_seed(seed), Vec::new());
        let mut generator = Generator { out, arguments };
        let results: Vec<Vector> = (0..STEPS).map(|_| generator.result()).collect();
        let names = join(results.iter().map(|it| &it.name));
        let types = join(results.iter().map(Vector::ty));
        let Generator { mut out, arguments } = generator;
        let text = format!(
            "// Seed {seed}
func.func @main(%a: {ty}, %b: {ty}) -> ({types}) {{
%size = arith.constant {BYTES} : index
%buffer = cfg.alloca %size align 8
cfg.store %b, %buffer : {ty}
{}return {names} : {types}
}}",
            out.text
        );
        let input = arguments
            .iter()
            .map(|it| argument(&mut out.rng, it))
            .collect();
        assert_eq!(
            Subject::new(text).compare(&[input]),
            1,
            "program {seed} is well defined"
        );
    }
}
