//! Random nests of the shapes that the vectoriser looks for: reductions, products and conditional stores.

use fastrand::Rng;

use crate::writer::Writer;

/// Counters stay below this, so that every generated subscript stays below `SIZE`.
pub const EXTENT: i64 = 13;
pub const SIZE: i64 = 2 * EXTENT + 4;

struct Generator {
    out: Writer,
    ty: &'static str,
    counters: Vec<String>,
    /// How likely a load is to read an array that the nest writes.
    feedback: f32,
    /// Whether there are conditions on loaded values. Subscripts then mostly allow masks.
    branches: bool,
}

impl Generator {
    fn subscript(&mut self) -> String {
        let [first, second] =
            [(); 2].map(|()| self.out.rng.choice(&self.counters).unwrap().clone());
        match self.out.rng.usize(..16) {
            0 => format!("{first} + {second}"),
            1 => format!("{EXTENT} - {first}"),
            2 => format!("{first} * 2"),
            3 => format!("{first} floordiv 2"),
            4 => self.out.rng.usize(..6).to_string(),
            5 => "symbol(%m)".to_owned(),
            6..=8 => format!("{first} + {}", self.out.rng.usize(1..4)),
            _ => first,
        }
    }

    fn place(&mut self, arrays: &[&str]) -> String {
        let array = self.out.rng.choice(arrays).unwrap();
        if self.branches && self.out.rng.usize(..8) > 0 {
            let (row, column) = (self.out.rng.usize(..3), self.counters.last().unwrap());
            return format!(
                "{array}[{row}, {column} + {}] : memref<?x?x{}>",
                self.out.rng.usize(..2),
                self.ty
            );
        }
        format!(
            "{array}[{}, {}] : memref<?x?x{}>",
            self.subscript(),
            self.subscript(),
            self.ty
        )
    }

    fn combine(&mut self, lhs: &str, rhs: &str) -> String {
        let ops = if self.ty.starts_with('f') {
            ["addf", "addf", "subf", "mulf"]
        } else {
            ["addi", "addi", "subi", "muli"]
        };
        let op = self.out.rng.choice(ops).unwrap();
        self.out
            .op(format!("arith.{op} {lhs}, {rhs} : {}", self.ty))
    }

    fn expression(&mut self, depth: usize) -> String {
        match self.out.rng.usize(..12) {
            0 => "%x".to_owned(),
            1 if !self.ty.starts_with('f') => {
                let counter = self.out.rng.choice(&self.counters).unwrap().clone();
                self.out
                    .op(format!("arith.index_cast {counter} : index to {}", self.ty))
            }
            2 if depth > 0 && self.branches => {
                let (condition, ty) = (self.condition(), self.ty);
                let chosen = self.out.op(format!("scf.if {condition} -> {ty} {{"));
                for end in ["} else {", "}"] {
                    let value = self.expression(depth - 1);
                    self.out.line(format!("scf.yield {value} : {ty}\n{end}"));
                }
                chosen
            }
            2..=8 if depth > 0 => {
                let (lhs, rhs) = (self.expression(depth - 1), self.expression(depth - 1));
                self.combine(&lhs, &rhs)
            }
            _ => {
                let arrays = if self.out.rng.f32() < self.feedback {
                    ["%A", "%B"]
                } else {
                    ["%C", "%D"]
                };
                let place = self.place(&arrays);
                self.out.op(format!("affine.load {place}"))
            }
        }
    }

    fn condition(&mut self) -> String {
        let (lhs, rhs) = (self.expression(0), self.expression(1));
        let compare = if self.ty.starts_with('f') {
            "cmpf olt"
        } else {
            "cmpi slt"
        };
        self.out
            .op(format!("arith.{compare}, {lhs}, {rhs} : {}", self.ty))
    }

    fn assign(&mut self, mut value: String) {
        let place = self.place(&["%A", "%B"]);
        if self.out.rng.usize(..4) > 0 {
            let old = self.out.op(format!("affine.load {place}"));
            value = self.combine(&old, &value);
        }
        self.out.line(format!("affine.store {value}, {place}"));
    }

    fn bounds(&mut self) -> String {
        let outer = self
            .out
            .rng
            .choice(&self.counters)
            .cloned()
            .unwrap_or("%m".to_owned());
        match self.out.rng.usize(..10) {
            0 => format!("0 to min affine_map<(d)[n] -> (d + 9, n)>({outer})[%n]"),
            1 => format!("max affine_map<(d) -> (d - 8, 1)>({outer}) to {EXTENT}"),
            2 => format!("0 to affine_map<(d) -> (d)>({outer})"),
            3 => "%m to %n".to_owned(),
            4 => "0 to %n".to_owned(),
            5 | 6 => "%m to min affine_map<()[m, n] -> (m + 8, n)>()[%m, %n]".to_owned(),
            _ => format!(
                "{} to {}",
                self.out.rng.usize(..2),
                self.out.rng.i64(EXTENT - 2..=EXTENT)
            ),
        }
    }

    fn statement(&mut self, loops: usize) {
        if loops == 0 && self.branches && self.out.rng.usize(..5) < 2 {
            let condition = self.condition();
            self.out.line(format!("scf.if {condition} {{"));
            self.statement(0);
            if self.out.rng.usize(..3) == 0 {
                self.out.text.push_str("} else {\n");
                self.statement(0);
            }
            return self.out.text.push_str("}\n");
        }
        if loops == 0 {
            let value = self.expression(2);
            return self.assign(value);
        }
        let (counter, bounds, ty) = (self.out.name(), self.bounds(), self.ty);
        if loops == 1 && !self.counters.is_empty() && self.out.rng.usize(..5) == 0 {
            let carried = self.out.name();
            let total = self.out.op(format!(
                "affine.for {counter} = {bounds} iter_args({carried} = %x) -> {ty} {{"
            ));
            self.counters.push(counter);
            let term = self.expression(2);
            let next = self.combine(&carried, &term);
            self.out.line(format!("affine.yield {next} : {ty}\n}}"));
            self.counters.pop();
            return self.assign(total);
        }
        self.out.line(format!("affine.for {counter} = {bounds} {{"));
        self.counters.push(counter);
        let is_guarded = self.out.rng.usize(..6) == 0;
        if is_guarded {
            let tested = self.out.rng.choice(&self.counters).unwrap();
            self.out.line(format!(
                "affine.if affine_set<(d)[m] : (d - m - 2 >= 0)>({tested})[%m] {{"
            ));
        }
        self.statement(loops - 1);
        self.out.text.push_str(if is_guarded { "}\n" } else { "" });
        while self.out.rng.usize(..5) == 0 {
            let depth = self.out.rng.usize(..loops);
            self.statement(depth);
        }
        self.counters.pop();
        self.out.text.push_str("}\n");
    }
}

/// A module with the function `@f`, and the type of its elements.
pub fn program(seed: u64) -> (String, &'static str) {
    let mut rng = Rng::with_seed(seed);
    let (ty, feedback, loops) = (
        rng.choice(["f64", "f64", "f32", "i32", "i16"]).unwrap(),
        rng.f32().powi(3),
        rng.usize(1..=3),
    );
    let arrays = ["%A", "%B", "%C", "%D"]
        .map(|name| format!("{name}: memref<?x?x{ty}>"))
        .join(", ");
    let mut out = Writer::new(rng, Vec::new());
    out.line(format!(
        "func.func @f({arrays}, %m: index, %n: index) {{\n%x = arith.constant 3{} : {ty}",
        if ty.starts_with('f') { ".0" } else { "" }
    ));
    let mut generator = Generator {
        out,
        ty,
        counters: Vec::new(),
        feedback,
        branches: seed.is_multiple_of(3),
    };
    generator.statement(loops);
    (generator.out.text + "return\n}\n", ty)
}
