//! Random affine programs whose result depends on the order of nearly everything in them.

use fastrand::Rng;

use crate::writer::Writer;

/// Loop variables and `%n` stay in `0..=LIMIT`, which keeps every subscript below 16.
const LIMIT: usize = 7;

const HARNESS: &str = include_str!("harness.mlir");

/// A module whose `@main(%n: index, %same: i1) -> i64` runs a random kernel, on one matrix twice if `%same`.
pub fn program(seed: u64) -> String {
    let mut generator = Generator {
        out: Writer::new(Rng::with_seed(seed), Vec::new()),
        stores: 0,
        is_uniform: false,
    };
    let mut scope = Scope {
        counters: Vec::new(),
        values: vec!["%three".to_owned()],
        depth: 0,
    };
    match seed % 7 {
        0..4 => {
            generator.nest(&mut scope);
            generator.items(&mut scope);
        }
        4 | 5 => generator.sweep(&scope),
        _ => generator.repeated_sweeps(&scope),
    }
    let result = generator.out.one_of(&scope.values);
    format!(
        "func.func @kernel(%n: index, %a: memref<16x16xi64>, %b: memref<16x16xi64>, %v: memref<16xi64>) -> i64 {{
           %three = arith.constant 3 : i64
           %s = memref.alloca() : memref<i64>
           affine.store %three, %s[] : memref<i64>
           {}
           %last = affine.load %s[] : memref<i64>
           %result = arith.xori %last, {result} : i64
           return %result : i64
         }}
         {HARNESS}",
        generator.out.text
    )
}

#[derive(Clone)]
struct Scope {
    counters: Vec<String>,
    values: Vec<String>,
    depth: usize,
}

struct Generator {
    out: Writer,
    stores: usize,
    /// Whether subscripts are just the counters, plus constants.
    is_uniform: bool,
}

impl Generator {
    fn items(&mut self, scope: &mut Scope) {
        for _ in 0..self.out.rng.usize(1..=2) {
            match self.out.rng.u32(..10) {
                _ if scope.depth >= 3 || self.stores >= 3 => self.statement(scope),
                0..5 => self.nest(scope),
                5 if !scope.counters.is_empty() => self.branch(scope),
                _ => self.statement(scope),
            }
        }
    }

    /// Two loops whose dependences have constant distances, so that a time of one dimension orders them.
    fn sweep(&mut self, scope: &Scope) {
        let mut scope = Scope {
            counters: vec![self.out.name(), self.out.name()],
            ..scope.clone()
        };
        for counter in &scope.counters {
            let start = self.out.rng.usize(..2);
            self.out
                .line(format!("affine.for {counter} = {start} to %n {{"));
        }
        self.is_uniform = true;
        for _ in 0..self.out.rng.usize(1..=2) {
            self.statement(&mut scope);
        }
        self.out.line("}\n}");
    }

    fn repeated_sweeps(&mut self, scope: &Scope) {
        self.out.line("affine.for %step = 0 to %n {");
        for _ in 0..self.out.rng.usize(1..=2) {
            self.sweep(scope);
        }
        self.out.line("}");
    }

    /// Writes the inside of a loop or branch, which yields `results` values.
    fn body(&mut self, mut scope: Scope, results: usize) {
        scope.depth += 1;
        self.items(&mut scope);
        if results > 0 {
            let values: Vec<_> = (0..results)
                .map(|_| self.out.one_of(&scope.values))
                .collect();
            self.out.line(format!(
                "affine.yield {} : {}",
                values.join(", "),
                types(results)
            ));
        }
    }

    /// Names `count` results, and returns them with the text that goes before their op.
    fn results(&mut self, count: usize) -> (Vec<String>, String) {
        let names: Vec<_> = (0..count).map(|_| self.out.name()).collect();
        let prefix = if count == 0 {
            String::new()
        } else {
            format!("{} = ", names.join(", "))
        };
        (names, prefix)
    }

    fn nest(&mut self, scope: &mut Scope) {
        let (mut lower, mut upper) = (
            vec![self.out.rng.usize(..2).to_string()],
            vec!["s0".to_owned()],
        );
        match self.out.rng.u32(..10) {
            0 => upper = vec![LIMIT.to_string()],
            _ if scope.counters.is_empty() => {}
            1 => lower = vec!["d0 + 1".to_owned()],
            2 => upper = vec!["d0".to_owned()],
            3 => lower.push("d0 - 2".to_owned()),
            4 => upper.push("d0 + 3".to_owned()),
            _ => {}
        }
        let outer = if scope.counters.is_empty() {
            "%n".to_owned()
        } else {
            self.out.one_of(&scope.counters)
        };
        let bound = |results: Vec<String>| {
            format!(
                "affine_map<(d0)[s0] -> ({})>({outer})[%n]",
                results.join(", ")
            )
        };
        let (counter, step) = (
            self.out.name(),
            if self.out.one_in(8) {
                self.out.rng.usize(2..4)
            } else {
                1
            },
        );
        let count = if self.out.one_in(6) {
            self.out.rng.usize(1..3)
        } else {
            0
        };
        let ((results, prefix), (carried, _)) = (self.results(count), self.results(count));
        let inits: Vec<_> = carried
            .iter()
            .map(|name| format!("{name} = {}", self.out.one_of(&scope.values)))
            .collect();
        let carry = if count == 0 {
            String::new()
        } else {
            format!("iter_args({}) -> ({})", inits.join(", "), types(count))
        };
        self.out.line(format!(
            "{prefix}affine.for {counter} = max {} to min {} step {step} {carry} {{",
            bound(lower),
            bound(upper)
        ));
        let mut inner = scope.clone();
        inner.counters.push(counter);
        inner.values.extend(carried);
        self.body(inner, count);
        self.out.line("}");
        scope.values.extend(results);
    }

    fn branch(&mut self, scope: &mut Scope) {
        let conditions = [
            "d0 - 2 >= 0",
            "d0 + d1 - s0 >= 0",
            "d0 mod 2 == 0",
            "d0 - d1 == 0",
            "d0 - 1 >= 0, 4 - d1 >= 0",
        ];
        let condition = conditions[self.out.rng.usize(..conditions.len())];
        let (first, second, count) = (
            self.out.one_of(&scope.counters),
            self.out.one_of(&scope.counters),
            usize::from(self.out.one_in(3)),
        );
        let (results, prefix) = self.results(count);
        let arrow = if count == 0 { "" } else { "-> i64" };
        self.out.line(format!(
            "{prefix}affine.if affine_set<(d0, d1)[s0] : ({condition})>({first}, {second})[%n] {arrow} {{"
        ));
        self.body(scope.clone(), count);
        if count > 0 || self.out.one_in(2) {
            self.out.line("} else {");
            self.body(scope.clone(), count);
        }
        self.out.line("}");
        scope.values.extend(results);
    }

    fn statement(&mut self, scope: &mut Scope) {
        let target = self.element(scope);
        let first = if self.out.one_in(2) {
            target.clone()
        } else {
            self.element(scope)
        };
        let first = self.out.op(format!("affine.load {first}"));
        let second = match self.out.rng.u32(..6) {
            0 | 1 => self.out.one_of(&scope.values),
            2 if !scope.counters.is_empty() => {
                let counter = self.out.one_of(&scope.counters);
                self.out
                    .op(format!("arith.index_cast {counter} : index to i64"))
            }
            _ => {
                let element = self.element(scope);
                self.out.op(format!("affine.load {element}"))
            }
        };
        let scaled = self.out.op(format!("arith.muli {first}, %three : i64"));
        let sum = self.out.op(format!("arith.addi {scaled}, {second} : i64"));
        if !self.out.one_in(8) {
            self.stores += 1;
            self.out.line(format!("affine.store {sum}, {target}"));
        }
        scope.values.extend([first, sum]);
    }

    fn element(&mut self, scope: &Scope) -> String {
        if self.is_uniform {
            let name = if self.out.one_in(3) { "%b" } else { "%a" };
            let [row, column] = [0, 1]
                .map(|level| format!("{} + {}", scope.counters[level], self.out.rng.usize(..3)));
            return format!("{name}[{row}, {column}] : memref<16x16xi64>");
        }
        match self.out.rng.u32(..12) {
            0 => "%s[] : memref<i64>".to_owned(),
            1..3 => format!("%v[{}] : memref<16xi64>", self.subscript(scope)),
            matrix => {
                let name = if matrix < 8 { "%a" } else { "%b" };
                format!(
                    "{name}[{}, {}] : memref<16x16xi64>",
                    self.subscript(scope),
                    self.subscript(scope)
                )
            }
        }
    }

    fn subscript(&mut self, scope: &Scope) -> String {
        if scope.counters.is_empty() {
            return self.out.rng.usize(..3).to_string();
        }
        let (counter, other) = (
            self.out.one_of(&scope.counters),
            self.out.one_of(&scope.counters),
        );
        match self.out.rng.u32(..24) {
            0 => format!("{counter} + {other}"),
            1 => format!("{counter} * 2"),
            2 => format!("symbol(%n) - {counter} + {LIMIT}"),
            3 => format!("({counter} - 3) floordiv 2 + 2"),
            4 => format!("({counter} - 4) mod 3"),
            5 => format!("({counter} - 3) ceildiv 2 + 1"),
            6..12 => format!("{counter} + {}", self.out.rng.usize(1..3)),
            _ => counter,
        }
    }
}

fn types(count: usize) -> String {
    vec!["i64"; count].join(", ")
}
