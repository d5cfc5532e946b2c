//! Random loops that carry values, in the form that C gives them: each variable is a scalar on the
//! stack.

use std::fmt::Display;

use fastrand::Rng;

use crate::writer::Writer;

/// The elements of each array.
pub const LENGTH: usize = 160;
/// The variables that a loop may have.
const VARIABLES: usize = 12;

type Statement = fn(&mut Loop);

/// The statements that a loop is made of. Each has variables of its own.
pub const STATEMENTS: [(&str, Statement); 14] = [
    ("reduction", Loop::reduction),
    ("scan", Loop::scan),
    ("extremum", Loop::extremum),
    ("find last", Loop::find_last),
    ("find first", Loop::find_first),
    ("flag", Loop::flag),
    ("previous", Loop::previous),
    ("wrap-around", Loop::wrap_around),
    ("induction", Loop::induction),
    ("counter", Loop::counter_as_number),
    ("hash", Loop::hash),
    ("in order", Loop::in_order),
    ("in memory", Loop::in_memory),
    ("looked up", Loop::looked_up),
];

/// `@f(a, b, out, other, results, numbers, m, n)` runs a loop from `m` to `n`. It reads `a` and `b`,
/// writes `out` and `other`, and takes its variables from `results` and `numbers`, where it leaves
/// them too. `numbers` has `i32`s, and the rest are of the `element` type.
pub struct Loop {
    out: Writer<()>,
    pub element: &'static str,
    /// The type of each variable.
    variables: Vec<&'static str>,
    /// Those that are subscripts. They start at 1.
    subscripts: Vec<usize>,
    /// Whether an outer loop runs it several times.
    has_rows: bool,
}

#[derive(Clone, Copy)]
struct Variable(usize);

impl Loop {
    pub fn new(seed: u64) -> Self {
        let mut out = Writer::new(Rng::with_seed(seed), Vec::new());
        let element = out.word("i8 i16 i32 i32 i64 f32 f32 f64");
        let has_rows = out.one_in(4);
        Self {
            has_rows,
            out,
            element,
            variables: Vec::new(),
            subscripts: Vec::new(),
        }
    }

    /// Adds a statement of any kind.
    pub fn any(&mut self) {
        self.out.one_of(&STATEMENTS).1(self);
    }

    pub fn text(&self) -> String {
        let array = self.array();
        let numbers = format!("memref<{LENGTH}xi32>");
        let mut text = format!("func.func @f(%a: {array} {{llvm.noalias}}");
        for name in ["b", "out", "other", "results"] {
            text += &format!(", %{name}: {array} {{llvm.noalias}}");
        }
        text += &format!(", %numbers: {numbers} {{llvm.noalias}}, %m: i32, %n: i32) {{\n");
        let mut ending = String::new();
        for (number, &ty) in self.variables.iter().enumerate() {
            let home = if ty == self.element {
                format!("%results[{number}] : {array}")
            } else {
                format!("%numbers[{number}] : {numbers}")
            };
            let scalar = format!("%s{number}[] : memref<{ty}>");
            text += &format!("%s{number} = memref.alloca() : memref<{ty}>\n");
            if self.subscripts.contains(&number) {
                text += &format!("%first{number} = arith.constant 1 : i32\n");
            } else {
                text += &format!("%first{number} = affine.load {home}\n");
            }
            text += &format!("affine.store %first{number}, {scalar}\n");
            ending += &format!("%last{number} = affine.load {scalar}\n");
            ending += &format!("affine.store %last{number}, {home}\n");
        }
        text += "%from = arith.index_cast %m : i32 to index\n";
        text += "%to = arith.index_cast %n : i32 to index\n";
        if self.has_rows {
            text += "affine.for %row = 0 to 3 {\n";
            ending.insert_str(0, "}\n");
        }
        text += "affine.for %i = max affine_map<()[m] -> (0, m)>()[%from] to %to {\n";
        format!("{text}{}}}\n{ending}return\n}}\n", self.out.text)
    }

    fn array(&self) -> String {
        format!("memref<{LENGTH}x{}>", self.element)
    }

    fn is_float(&self) -> bool {
        self.element.starts_with('f')
    }

    fn variable(&mut self, ty: &'static str) -> Variable {
        assert!(self.variables.len() < VARIABLES);
        self.variables.push(ty);
        Variable(self.variables.len() - 1)
    }

    fn get(&mut self, Variable(number): Variable) -> String {
        let ty = self.variables[number];
        self.out
            .op(format!("affine.load %s{number}[] : memref<{ty}>"))
    }

    fn set(&mut self, Variable(number): Variable, value: &str) {
        let ty = self.variables[number];
        let store = format!("affine.store {value}, %s{number}[] : memref<{ty}>");
        self.out.line(store);
    }

    fn load(&mut self, place: impl Display) -> String {
        self.out
            .op(format!("affine.load {place} : {}", self.array()))
    }

    fn store(&mut self, value: &str, place: impl Display) {
        let store = format!("affine.store {value}, {place} : {}", self.array());
        self.out.line(store);
    }

    fn input(&mut self) -> String {
        let place = self.out.word("%a[%i] %b[%i] %a[%i+1]");
        self.load(place)
    }

    fn output(&mut self, value: &str) {
        let place = self.out.word("%out[%i] %other[%i]");
        self.store(value, place);
    }

    fn constant(&mut self, number: i64, ty: &str) -> String {
        let point = if ty.starts_with('f') { ".0" } else { "" };
        self.out
            .op(format!("arith.constant {number}{point} : {ty}"))
    }

    fn binary(&mut self, name: &str, lhs: &str, rhs: &str, ty: &str) -> String {
        self.out.op(format!("arith.{name} {lhs}, {rhs} : {ty}"))
    }

    /// One of the ops named in `integers` or in `floats`.
    fn either(&mut self, integers: &'static str, floats: &'static str) -> &'static str {
        self.out
            .word(if self.is_float() { floats } else { integers })
    }

    fn counter(&mut self, ty: &str) -> String {
        self.out.op(format!("arith.index_cast %i : index to {ty}"))
    }

    fn compare(&mut self, lhs: &str, rhs: &str) -> String {
        let kind = self.either("cmpi", "cmpf");
        let predicate = self.either("slt sle sgt sge ult uge", "olt ole ogt oge ult");
        self.binary(&format!("{kind} {predicate},"), lhs, rhs, self.element)
    }

    fn condition(&mut self) -> String {
        let value = self.input();
        let limit = self.out.rng.i64(-3..4);
        let limit = self.constant(limit, self.element);
        self.compare(&value, &limit)
    }

    fn when(&mut self, condition: &str, then: impl FnOnce(&mut Self)) {
        self.out.line(format!("scf.if {condition} {{"));
        then(self);
        self.out.line("}");
    }

    /// Runs `statement` always, under conditions, or in both branches of one.
    fn sometimes(&mut self, depth: u32, statement: &dyn Fn(&mut Self)) {
        if depth == 0 || self.out.one_in(3) {
            return statement(self);
        }
        let condition = self.condition();
        self.when(&condition, |body| {
            body.sometimes(depth - 1, statement);
            if body.out.one_in(2) {
                body.out.line("} else {");
                body.sometimes(depth - 1, statement);
            }
        });
    }

    /// Assigns to the variables where `condition` holds, by selects or in a branch.
    fn assign_if(&mut self, condition: &str, assignments: &[(Variable, String)]) {
        if self.out.one_in(2) {
            return self.when(condition, |body| {
                for (variable, value) in assignments {
                    body.set(*variable, value);
                }
            });
        }
        for (variable, value) in assignments {
            let old = self.get(*variable);
            let ty = self.variables[variable.0];
            let new = self.binary(&format!("select {condition},"), value, &old, ty);
            self.set(*variable, &new);
        }
    }

    fn accumulate(&mut self, total: Variable, names: &'static str) {
        let name = self.out.word(names);
        let term = self.input();
        let old = self.get(total);
        let new = self.binary(name, &old, &term, self.element);
        self.set(total, &new);
    }

    /// The names of ops that may make up one exact reduction.
    fn exact_ops(&mut self) -> &'static str {
        let floats = ["maxnumf", "minnumf"].as_slice();
        let integers = &[
            "addi subi",
            "addi",
            "muli",
            "xori",
            "andi",
            "maxsi",
            "minui",
        ];
        self.out
            .one_of(if self.is_float() { floats } else { integers })
    }

    fn reduction(&mut self) {
        let total = self.variable(self.element);
        let names = self.exact_ops();
        for _ in 0..self.out.rng.u8(1..3) {
            self.sometimes(2, &|body| body.accumulate(total, names));
        }
    }

    fn scan(&mut self) {
        let total = self.variable(self.element);
        let names = self.exact_ops();
        let is_exclusive = self.out.one_in(2);
        let before = self.get(total);
        if is_exclusive {
            self.output(&before);
        }
        self.sometimes(1, &|body| body.accumulate(total, names));
        if !is_exclusive {
            let after = self.get(total);
            self.output(&after);
        }
    }

    /// Up to two further values, for a selection to keep.
    fn companions(&mut self) -> Vec<(Variable, String)> {
        let mut companions = Vec::new();
        if self.out.one_in(2) {
            companions.push((self.variable("i32"), self.counter("i32")));
        }
        if self.out.one_in(2) {
            companions.push((self.variable(self.element), self.input()));
        }
        companions
    }

    fn extremum(&mut self) {
        let best = self.variable(self.element);
        let key = self.input();
        let mut assignments = self.companions();
        assignments.push((best, key.clone()));
        let update = |body: &mut Self| {
            let old = body.get(best);
            let is_better = if body.out.one_in(2) {
                body.compare(&key, &old)
            } else {
                body.compare(&old, &key)
            };
            body.assign_if(&is_better, &assignments);
        };
        if self.out.one_in(3) {
            let guard = self.condition();
            self.when(&guard, update);
        } else {
            update(self);
        }
    }

    fn find_last(&mut self) {
        let found = self.variable(self.element);
        let companions = self.companions();
        self.sometimes(1, &|body| {
            let condition = body.condition();
            let value = if body.out.one_in(3) {
                body.constant(1, body.element)
            } else {
                body.input()
            };
            body.assign_if(&condition, &[&companions[..], &[(found, value)]].concat());
        });
    }

    fn find_first(&mut self) {
        let first = self.variable("i32");
        let mut assignments = self.companions();
        assignments.push((first, self.counter("i32")));
        let condition = self.condition();
        let old = self.get(first);
        let zero = self.constant(0, "i32");
        let is_open = self.binary("cmpi slt,", &old, &zero, "i32");
        let both = self.binary("andi", &condition, &is_open, "i1");
        self.assign_if(&both, &assignments);
    }

    fn flag(&mut self) {
        let flag = self.variable("i32");
        let condition = self.condition();
        let old = self.get(flag);
        let zero = self.constant(0, "i32");
        let name = self.out.word("andi ori");
        let new = if self.out.one_in(2) {
            let is_set = self.binary("cmpi ne,", &old, &zero, "i32");
            self.binary(name, &is_set, &condition, "i1")
        } else {
            let bit = self.out.op(format!("arith.extui {condition} : i1 to i32"));
            let bits = self.binary(name, &old, &bit, "i32");
            self.binary("cmpi ne,", &bits, &zero, "i32")
        };
        let new = self.out.op(format!("arith.extui {new} : i1 to i32"));
        self.set(flag, &new);
    }

    fn previous(&mut self) {
        let mut later = self.variable(self.element);
        let oldest = self.get(later);
        self.sometimes(1, &|body| body.output(&oldest));
        if self.out.one_in(2) {
            let recent = self.variable(self.element);
            let value = self.get(recent);
            self.set(later, &value);
            later = recent;
        }
        // A load of what has just been stored must not move before the store.
        let place = self.out.word("%a[%i] %b[%i] %a[%i+1] %out[%i]");
        let value = self.load(place);
        self.set(later, &value);
    }

    /// The element of `%a` that the `i32` `position` names.
    fn look_up(&mut self, position: &str) -> String {
        let index = self
            .out
            .op(format!("arith.index_cast {position} : i32 to index"));
        self.out
            .op(format!("memref.load %a[{index}] : {}", self.array()))
    }

    /// A variable that starts as a valid subscript.
    fn subscript(&mut self) -> Variable {
        let variable = self.variable("i32");
        self.subscripts.push(variable.0);
        variable
    }

    fn wrap_around(&mut self) {
        let position = self.subscript();
        let old = self.get(position);
        let value = self.look_up(&old);
        self.output(&value);
        let counter = self.counter("i32");
        self.set(position, &counter);
    }

    fn looked_up(&mut self) {
        let position = self.subscript();
        let key = self.load("%a[%i]");
        let old = self.get(position);
        let best = self.look_up(&old);
        let is_better = self.compare(&key, &best);
        let counter = self.counter("i32");
        self.assign_if(&is_better, &[(position, counter)]);
    }

    /// Stores the `i32` `number` as an element.
    fn output_number(&mut self, number: &str) {
        let cast = match self.element {
            "i32" => return self.output(number),
            "i64" => "extsi",
            "i8" | "i16" => "trunci",
            _ => "sitofp",
        };
        let element = self
            .out
            .op(format!("arith.{cast} {number} : i32 to {}", self.element));
        self.output(&element);
    }

    fn step(&mut self) -> String {
        match self.out.rng.i64(-4..6) {
            0 | 1 => "%n".to_owned(),
            number => self.constant(number, "i32"),
        }
    }

    fn induction(&mut self) {
        let variable = self.variable("i32");
        for _ in 0..self.out.rng.u8(1..3) {
            let old = self.get(variable);
            self.output_number(&old);
            let step = self.step();
            let name = self.out.word("addi subi");
            let new = self.binary(name, &old, &step, "i32");
            self.set(variable, &new);
        }
    }

    fn counter_as_number(&mut self) {
        let counter = self.counter("i32");
        let mut number = counter.clone();
        for _ in 0..self.out.rng.u8(..4) {
            let name = self.out.word("addi subi muli xori");
            let other = if self.out.one_in(4) {
                counter.clone()
            } else {
                self.step()
            };
            number = self.binary(name, &other, &number, "i32");
        }
        self.output_number(&number);
    }

    fn hash(&mut self) {
        if self.is_float() {
            return self.in_order();
        }
        let ty = self.element;
        let hash = self.variable(ty);
        let old = self.get(hash);
        let (name, amount) = self.out.one_of(&[("muli", 31), ("shli", 5)]);
        let amount = self.constant(amount, ty);
        let scaled = self.binary(name, &old, &amount, ty);
        let name = self.out.word("addi subi");
        let scaled = self.binary(name, &scaled, &old, ty);
        let term = self.input();
        let new = self.binary(name, &term, &scaled, ty);
        self.set(hash, &new);
    }

    /// A recurrence that no order but its own gives, beside enough work for lanes to pay.
    fn in_order(&mut self) {
        let total = self.variable(self.element);
        let names = if self.is_float() {
            "addf subf"
        } else {
            "addi xori"
        };
        for _ in 0..self.out.rng.u8(1..3) {
            self.sometimes(1, &|body| body.accumulate(total, names));
        }
        let mut work = self.input();
        for _ in 0..24 {
            let name = self.either("muli", "divf");
            let operand = self.input();
            work = self.binary(name, &operand, &work, self.element);
        }
        self.store(&work, "%other[%i]");
        if self.out.one_in(2) {
            let so_far = self.get(total);
            self.store(&so_far, "%out[%i]");
        }
    }

    /// A scan through an array, or an extremum in one of its elements.
    fn in_memory(&mut self) {
        let value = self.input();
        if self.out.one_in(2) {
            let name = self.either("addi xori maxsi", "maxnumf");
            let before = self.load("%out[%i]");
            let total = self.binary(name, &before, &value, self.element);
            return self.store(&total, "%out[%i+1]");
        }
        let place = format!("%results[{VARIABLES}]");
        let best = self.load(&place);
        let is_better = self.compare(&value, &best);
        self.when(&is_better, |body| body.store(&value, &place));
    }
}
