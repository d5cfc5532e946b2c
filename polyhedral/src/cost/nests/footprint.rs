//! Footprints: the cache lines that a part of a nest touches, when the loops around it stand still.
//!
//! Each stream touches a box of its array. Its subscripts are nearly linear, so the first, the
//! middle and the last iteration of each loop are enough to find the corners.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_ir::prelude::*;

use super::NestProfile;
use super::outline::{Body, Branch, Loop, Part};

/// The iterations that one walker may look at. After that, every footprint is infinite.
const MAX_VISITS: usize = 200_000;

type Numbers = SmallVec<[i64; 8]>;
/// The least and the greatest value of each subscript.
type Corners = SmallVec<[(i64, i64); 4]>;
/// What each stream touches, by its number.
type Touched = BTreeMap<usize, Corners>;

#[derive(Clone, Copy, Default)]
pub(super) struct Footprint {
    pub(super) bytes: f64,
    pub(super) lines: f64,
    /// The runs of consecutive lines.
    pub(super) runs: f64,
}

/// The values that a counter takes in one run of its loop.
#[derive(Clone, Copy)]
pub(super) struct Iterations {
    first: i64,
    step: i64,
    pub(super) count: i64,
}

impl Iterations {
    pub(super) fn nth(self, number: i64) -> i64 {
        self.first.saturating_add(number.saturating_mul(self.step))
    }
}

/// A point in the iteration space of a function. An index that cannot be worked out counts as zero.
pub(super) struct Walker<'a> {
    profile: &'a NestProfile,
    values: FxHashMap<Value, i64>,
    visits_left: usize,
}

impl<'a> Walker<'a> {
    /// `arguments` are the values of the function's first.
    pub(super) fn new(profile: &'a NestProfile, arguments: &[i64]) -> Self {
        let mut walker = Self {
            profile,
            values: FxHashMap::default(),
            visits_left: MAX_VISITS,
        };
        walker.call_with(arguments);
        walker
    }

    pub(super) fn call_with(&mut self, arguments: &[i64]) {
        for (&value, &number) in self.profile.arguments().iter().zip(arguments) {
            self.set(value, number);
        }
    }

    pub(super) fn set(&mut self, value: Value, number: i64) {
        self.values.insert(value, number);
    }

    fn get(&self, value: Value) -> i64 {
        self.values.get(&value).copied().unwrap_or(0)
    }

    fn apply(&self, applied: &AppliedMap) -> Numbers {
        let operands = applied.operands.iter();
        let inputs: Numbers = operands.map(|&value| self.get(value)).collect();
        let results = applied.map.eval(&inputs);
        results.map(|result| result.unwrap_or(0)).collect()
    }

    /// Computes the one result of `op`.
    pub(super) fn define(&mut self, op: Op) {
        let ir = &self.profile.ir;
        let result = ir.results(op)[0];
        if let Some(number) = ir.constant_int(result) {
            return self.set(result, number);
        }
        let datum = |&value: &Value| {
            Datum::from_bits(self.get(value) as u64, ir.ty(value), ir.context()).unwrap_or_default()
        };
        let operands: Vec<Datum> = ir.operands(op).iter().map(datum).collect();
        if let Some(Ok(results)) = ir.evaluate(op, &operands)
            && let Ok(number) = results[0].int()
        {
            self.set(result, number.signed());
        }
    }

    pub(super) fn taken<'b>(&self, branch: &'b Branch) -> &'b Body {
        let sides = self.apply(&branch.sides);
        let mut outcomes = branch.set.constraints().iter().zip(sides);
        if outcomes.all(|(constraint, side)| side == 0 || side > 0 && !constraint.is_equality) {
            &branch.then
        } else {
            &branch.otherwise
        }
    }

    pub(super) fn iterations(&self, repeated: &Loop) -> Iterations {
        let range = &repeated.range;
        let first = self.apply(&range.lower).into_iter().max().unwrap_or(0);
        let end = self.apply(&range.upper).into_iter().min().unwrap_or(0);
        let step = match range.step {
            LoopStep::Constant(step) => step.max(1),
            LoopStep::Value(step) => self.get(step).max(1),
        };
        let count = num_integer::div_ceil(end.saturating_sub(first).max(0), step);
        Iterations { first, step, count }
    }

    pub(super) fn footprint_of_body(&mut self, body: &Body) -> Footprint {
        let mut touched = Touched::new();
        self.sweep_body(body, &mut touched);
        self.measure(&touched)
    }

    /// This moves the loop's counter.
    pub(super) fn footprint_of_loop(&mut self, repeated: &Loop) -> Footprint {
        let mut touched = Touched::new();
        self.sweep_loop(repeated, &mut touched);
        self.measure(&touched)
    }

    /// The bytes that a call touches, unless it runs past the end of a dimension of known size.
    pub(super) fn bytes_of_call(&mut self) -> Option<f64> {
        let profile = self.profile;
        let mut touched = Touched::new();
        self.sweep_body(&profile.outline.body, &mut touched);
        for (&stream, corners) in &touched {
            let buffer = profile.outline.streams[stream].buffer;
            let shape = &profile.ir.ty(buffer).as_memref()?.shape;
            for (size, &range) in shape.iter().zip(corners) {
                if size.is_some_and(|size| length(range) > size as f64) {
                    return None;
                }
            }
        }
        Some(self.measure(&touched).bytes)
    }

    fn sweep_body(&mut self, body: &Body, touched: &mut Touched) {
        for part in &body.parts {
            match part {
                Part::Index(op) => self.define(*op),
                Part::Loop(inner) => self.sweep_loop(inner, touched),
                Part::Branch(branch) => self.sweep_body(self.taken(branch), touched),
            }
        }
        for &number in &body.streams {
            let stream = &self.profile.outline.streams[number];
            let mut corners = Corners::new();
            for (at, &(least, greatest)) in
                self.apply(&stream.subscripts).iter().zip(&stream.offsets)
            {
                corners.push((at.saturating_add(least), at.saturating_add(greatest)));
            }
            let known = touched.entry(number).or_insert_with(|| corners.clone());
            *known = hull(known, &corners);
        }
    }

    fn sweep_loop(&mut self, repeated: &Loop, touched: &mut Touched) {
        let iterations = self.iterations(repeated);
        if iterations.count == 0 {
            return;
        }
        let mut numbers = Numbers::from_slice(&[0, iterations.count - 1]);
        // What lies within may be empty at either end, as at the tip of a triangle.
        if !repeated.body.parts.is_empty() {
            numbers.insert(1, iterations.count / 2);
        }
        numbers.dedup();
        for number in numbers {
            if self.visits_left == 0 {
                return;
            }
            self.visits_left -= 1;
            self.set(repeated.range.counter, iterations.nth(number));
            self.sweep_body(&repeated.body, touched);
        }
    }

    fn measure(&self, touched: &Touched) -> Footprint {
        let profile = self.profile;
        if self.visits_left == 0 {
            return Footprint {
                bytes: f64::INFINITY,
                ..Footprint::default()
            };
        }
        // Boxes of one array count as one where they mostly overlap.
        let mut boxes: Vec<(Value, Corners)> = Vec::new();
        for (&stream, corners) in touched {
            let buffer = profile.outline.streams[stream].buffer;
            let lines = |corners: &Corners| profile.footprint(buffer, corners).lines;
            let overlaps = |(other_buffer, other): &(Value, Corners)| {
                *other_buffer == buffer
                    && lines(&hull(other, corners)) <= lines(other) + lines(corners)
            };
            match boxes.iter().position(overlaps) {
                Some(found) => boxes[found].1 = hull(&boxes[found].1, corners),
                None => boxes.push((buffer, corners.clone())),
            }
        }

        let mut total = Footprint::default();
        for (buffer, corners) in &boxes {
            let own = profile.footprint(*buffer, corners);
            total.bytes += own.bytes;
            total.lines += own.lines;
            total.runs += own.runs;
        }
        total
    }
}

impl NestProfile {
    pub(super) fn arguments(&self) -> &[Value] {
        self.ir.body().map_or(&[], |entry| self.ir.args(entry))
    }

    /// That of one box of `buffer`.
    fn footprint(&self, buffer: Value, corners: &Corners) -> Footprint {
        let ty = self.ir.ty(buffer);
        let memref = ty.as_memref().expect("references are to memrefs");
        let element_bytes = self.ir.context().size_of(memref.element).unwrap_or(1) as f64;
        let mut run_bytes = element_bytes;
        let mut runs = 1.0;
        // The distance between neighbours along the next dimension, while runs may still join.
        let mut pitch = Some(element_bytes);
        for (size, &range) in memref.shape.iter().zip(corners).rev() {
            pitch = pitch.filter(|pitch| pitch - run_bytes < self.line_bytes);
            match pitch {
                Some(pitch) => run_bytes += (length(range) - 1.0) * pitch,
                None => runs *= length(range),
            }
            pitch = pitch.zip(*size).map(|(pitch, size)| pitch * size as f64);
        }
        let lines = runs * (run_bytes / self.line_bytes).ceil();
        Footprint {
            bytes: lines * self.line_bytes,
            lines,
            runs,
        }
    }
}

fn length((least, greatest): (i64, i64)) -> f64 {
    greatest as f64 - least as f64 + 1.0
}

fn hull(first: &Corners, second: &Corners) -> Corners {
    let pairs = first.iter().zip(second);
    pairs
        .map(|(first, second)| (first.0.min(second.0), first.1.max(second.1)))
        .collect()
}
