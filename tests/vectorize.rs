//! Seeded random nests leave the same bytes in memory before and after `affine-vectorize` and `affine-parallelize`.

use std::fmt::Write;

use fastrand::Rng;
use terrace::dialects::memref::Buffer;
use terrace::ir::pass::{PassManager, Report};
use terrace::prelude::*;

/// Counters stay below this, so that every generated subscript stays below `SIZE`.
const EXTENT: i64 = 13;
const SIZE: i64 = 2 * EXTENT + 4;

struct Generator {
    rng: Rng,
    text: String,
    ty: &'static str,
    counters: Vec<String>,
    names: usize,
    /// How likely a load is to read an array that the nest writes.
    feedback: f32,
    /// Whether there are conditions on loaded values. Subscripts then mostly allow masks.
    branches: bool,
}

impl Generator {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn define(&mut self, op: &str) -> String {
        let name = self.name();
        writeln!(self.text, "{name} = {op}").unwrap();
        name
    }

    fn subscript(&mut self) -> String {
        let [first, second] = [(); 2].map(|()| self.rng.choice(&self.counters).unwrap().clone());
        match self.rng.usize(..16) {
            0 => format!("{first} + {second}"),
            1 => format!("{EXTENT} - {first}"),
            2 => format!("{first} * 2"),
            3 => format!("{first} floordiv 2"),
            4 => self.rng.usize(..6).to_string(),
            5 => "symbol(%m)".to_owned(),
            6..=8 => format!("{first} + {}", self.rng.usize(1..4)),
            _ => first,
        }
    }

    fn place(&mut self, arrays: &[&str]) -> String {
        let array = self.rng.choice(arrays).unwrap();
        if self.branches && self.rng.usize(..8) > 0 {
            let (row, column) = (self.rng.usize(..3), self.counters.last().unwrap());
            return format!("{array}[{row}, {column} + {}] : memref<?x?x{}>", self.rng.usize(..2), self.ty);
        }
        format!("{array}[{}, {}] : memref<?x?x{}>", self.subscript(), self.subscript(), self.ty)
    }

    fn combine(&mut self, lhs: &str, rhs: &str) -> String {
        let ops =
            if self.ty.starts_with('f') { ["addf", "addf", "subf", "mulf"] } else { ["addi", "addi", "subi", "muli"] };
        let op = self.rng.choice(ops).unwrap();
        self.define(&format!("arith.{op} {lhs}, {rhs} : {}", self.ty))
    }

    fn expression(&mut self, depth: usize) -> String {
        match self.rng.usize(..12) {
            0 => "%x".to_owned(),
            1 if !self.ty.starts_with('f') => {
                let counter = self.rng.choice(&self.counters).unwrap().clone();
                self.define(&format!("arith.index_cast {counter} : index to {}", self.ty))
            }
            2 if depth > 0 && self.branches => {
                let (condition, ty) = (self.condition(), self.ty);
                let chosen = self.define(&format!("scf.if {condition} -> {ty} {{"));
                for end in ["} else {", "}"] {
                    let value = self.expression(depth - 1);
                    writeln!(self.text, "scf.yield {value} : {ty}\n{end}").unwrap();
                }
                chosen
            }
            2..=8 if depth > 0 => {
                let (lhs, rhs) = (self.expression(depth - 1), self.expression(depth - 1));
                self.combine(&lhs, &rhs)
            }
            _ => {
                let arrays = if self.rng.f32() < self.feedback { ["%A", "%B"] } else { ["%C", "%D"] };
                let place = self.place(&arrays);
                self.define(&format!("affine.load {place}"))
            }
        }
    }

    fn condition(&mut self) -> String {
        let (lhs, rhs) = (self.expression(0), self.expression(1));
        let compare = if self.ty.starts_with('f') { "cmpf olt" } else { "cmpi slt" };
        self.define(&format!("arith.{compare}, {lhs}, {rhs} : {}", self.ty))
    }

    fn assign(&mut self, mut value: String) {
        let place = self.place(&["%A", "%B"]);
        if self.rng.usize(..4) > 0 {
            let old = self.define(&format!("affine.load {place}"));
            value = self.combine(&old, &value);
        }
        writeln!(self.text, "affine.store {value}, {place}").unwrap();
    }

    fn bounds(&mut self) -> String {
        let outer = self.rng.choice(&self.counters).cloned().unwrap_or("%m".to_owned());
        match self.rng.usize(..10) {
            0 => format!("0 to min affine_map<(d)[n] -> (d + 9, n)>({outer})[%n]"),
            1 => format!("max affine_map<(d) -> (d - 8, 1)>({outer}) to {EXTENT}"),
            2 => format!("0 to affine_map<(d) -> (d)>({outer})"),
            3 => "%m to %n".to_owned(),
            4 => "0 to %n".to_owned(),
            5 | 6 => "%m to min affine_map<()[m, n] -> (m + 8, n)>()[%m, %n]".to_owned(),
            _ => format!("{} to {}", self.rng.usize(..2), self.rng.i64(EXTENT - 2..=EXTENT)),
        }
    }

    fn statement(&mut self, loops: usize) {
        if loops == 0 && self.branches && self.rng.usize(..5) < 2 {
            let condition = self.condition();
            writeln!(self.text, "scf.if {condition} {{").unwrap();
            self.statement(0);
            if self.rng.usize(..3) == 0 {
                self.text.push_str("} else {\n");
                self.statement(0);
            }
            return self.text.push_str("}\n");
        }
        if loops == 0 {
            let value = self.expression(2);
            return self.assign(value);
        }
        let (counter, bounds, ty) = (self.name(), self.bounds(), self.ty);
        if loops == 1 && !self.counters.is_empty() && self.rng.usize(..5) == 0 {
            let carried = self.name();
            let total = self.define(&format!("affine.for {counter} = {bounds} iter_args({carried} = %x) -> {ty} {{"));
            self.counters.push(counter);
            let term = self.expression(2);
            let next = self.combine(&carried, &term);
            writeln!(self.text, "affine.yield {next} : {ty}\n}}").unwrap();
            self.counters.pop();
            return self.assign(total);
        }
        writeln!(self.text, "affine.for {counter} = {bounds} {{").unwrap();
        self.counters.push(counter);
        let is_guarded = self.rng.usize(..6) == 0;
        if is_guarded {
            let tested = self.rng.choice(&self.counters).unwrap();
            writeln!(self.text, "affine.if affine_set<(d)[m] : (d - m - 2 >= 0)>({tested})[%m] {{").unwrap();
        }
        self.statement(loops - 1);
        self.text.push_str(if is_guarded { "}\n" } else { "" });
        while self.rng.usize(..5) == 0 {
            let depth = self.rng.usize(..loops);
            self.statement(depth);
        }
        self.counters.pop();
        self.text.push_str("}\n");
    }
}

fn program(seed: u64) -> (String, &'static str) {
    let mut rng = Rng::with_seed(seed);
    let (ty, feedback, loops) =
        (rng.choice(["f64", "f64", "f32", "i32", "i16"]).unwrap(), rng.f32().powi(3), rng.usize(1..=3));
    let arrays = ["%A", "%B", "%C", "%D"].map(|name| format!("{name}: memref<?x?x{ty}>")).join(", ");
    let text = format!(
        "func.func @f({arrays}, %m: index, %n: index) {{\n%x = arith.constant 3{} : {ty}\n",
        if ty.starts_with('f') { ".0" } else { "" }
    );
    let mut generator =
        Generator { rng, text, ty, counters: Vec::new(), names: 0, feedback, branches: seed.is_multiple_of(3) };
    generator.statement(loops);
    (generator.text + "return\n}\n", ty)
}

/// The elements of all arrays after a call. With `overlaps`, each array starts one element after the one before.
fn run(module: &Ir, ty: Type, (m, n, overlaps): (i64, i64, bool)) -> Vec<String> {
    let (mut interpreter, mut rng) = (Interpreter::new(module), Rng::with_seed(0));
    let (size, count) = (module.context().size_of(ty).unwrap() as u64, (SIZE * SIZE) as u64);
    let start = interpreter.memory().allocate(4 * count * size, 8, Storage::Heap).unwrap();
    let addresses = || (0..4 * count).map(|index| start + index * size);
    for address in addresses() {
        let element = match ty.as_float() {
            Some(kind) => Float::new(rng.f64() - 0.5, kind).into(),
            None => Int::new(rng.i16(..), ty.width().unwrap()).into(),
        };
        interpreter.memory().store(address, ty, &element).unwrap();
    }
    let array = |index: u64| {
        Datum::object(Buffer::dense(start + index * size * if overlaps { 1 } else { count }, &[SIZE, SIZE]))
    };
    let args: Vec<_> = (0..4).map(array).chain([m, n].map(|bound| Int::new(bound, 64).into())).collect();
    interpreter.call("f", &args).unwrap_or_else(|error| panic!("{error}\n{module}"));
    addresses().map(|address| interpreter.memory().load(address, ty).unwrap().to_string()).collect()
}

#[test]
fn random_nests_keep_their_results() {
    let context = Context::new(terrace::registry());
    let programs = std::env::var("TERRACE_PROGRAMS").map_or(250, |count| count.parse().unwrap());
    let (mut report, mut masked) = (Report::default(), 0);
    for seed in 0..programs {
        let (text, ty) = program(seed);
        let source = Source::new("nest.mlir", &text);
        let [original, mut changed] =
            [(); 2].map(|()| Ir::parse(&context, &source).unwrap_or_else(|error| panic!("{error}\n{text}")));
        let before = [
            "affine-unroll-short{max-copies=13},",
            "affine-parallelize{min-iterations=4},",
            "affine-tile{size=4},affine-parallelize{min-iterations=4},",
        ];
        let (before, bits) = (before.get(seed as usize % 7).unwrap_or(&""), 128 << (seed % 2));
        let pipeline = format!("{before}affine-vectorize{{bits={bits} masks register-tile={}}}", seed % 5 != 0);
        let outcome =
            PassManager::default().run(&Pipeline::parse(&context, &pipeline).unwrap(), &mut changed, &mut report);
        outcome.unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
        masked += u64::from(changed.to_string().contains("vector.maskedstore"));
        let ty = Parser::new(&context, &Source::new("type", ty)).ty().unwrap();
        for inputs in [(0, EXTENT, false), (seed as i64 % 7, seed as i64 % EXTENT, false), (2, 9, true)] {
            let is_same = run(&original, ty, inputs) == run(&changed, ty, inputs);
            assert!(is_same, "seed {seed}, {pipeline}, inputs {inputs:?}\n{original}\n{changed}");
        }
    }
    assert!(masked * 50 >= programs, "only {masked} programs store under a mask");
    for what in [
        "loops vectorised",
        "loops jammed",
        "nests register-tiled",
        "nests tested for overlap",
        "loops shared among threads",
    ] {
        let count =
            report.statistics.iter().filter(|((_, counted), _)| *counted == what).map(|(_, count)| count).sum::<u64>();
        assert!(count * 50 >= programs, "too few {what}: {:?}", report.statistics);
    }
}
