//! Random single loops over arrays of mixed types, each of which is walked in its own way.

use std::fmt::Write;

use fastrand::Rng;

const ELEMENTS: [&str; 8] = ["i8", "i16", "i32", "i32", "i64", "f32", "f32", "f64"];
/// Indirect subscripts stay below this.
const TABLE: i64 = 16;

/// How the references to one array move. Each adds an offset of its own.
#[derive(Clone, Copy)]
enum Walk {
    /// `a[stride * i + offset]`
    Forward(i64),
    /// `a[stride * (n - 1 - i) + offset]`
    Backward(i64),
    /// `a[i][offset]`, in rows of that length.
    Rows(i64),
    /// `a[(i + offset) / times]`
    Repeated(i64),
    /// `a[i]` or `a[i + k]`
    Shifted,
    Indirect,
    Invariant,
}

pub struct Array {
    pub element: &'static str,
    walk: Walk,
    greatest_offset: i64,
}

impl Array {
    /// The sizes with which it ends at the last element that a loop up to `n` may use.
    pub fn sizes(&self, n: i64, k: i64) -> Vec<i64> {
        let last = (n - 1).max(0);
        match self.walk {
            Walk::Forward(stride) | Walk::Backward(stride) => {
                vec![stride * last + self.greatest_offset + 1]
            }
            Walk::Rows(length) => vec![last + 1, length],
            Walk::Repeated(times) => vec![(last + self.greatest_offset) / times + 1],
            Walk::Shifted => vec![last + k + 1],
            Walk::Indirect => vec![TABLE + self.greatest_offset],
            Walk::Invariant => vec![self.greatest_offset + 1],
        }
    }

    fn memref(&self) -> String {
        match self.walk {
            Walk::Rows(length) => format!("memref<?x{length}x{}>", self.element),
            _ => format!("memref<?x{}>", self.element),
        }
    }
}

pub struct Program {
    /// A module with the function `@f`, of the arrays, `%n` and `%k`. It returns a sum.
    pub text: String,
    pub arrays: Vec<Array>,
    /// What `%n` has to be, if the loop has a constant end.
    pub end: Option<i64>,
}

/// Writes a body whose arithmetic is on `i32`.
struct Generator {
    rng: Rng,
    arrays: Vec<Array>,
    /// How many of the arrays, from the first on, may be stored to.
    written: usize,
    /// How likely a load is from one of those.
    feedback: f32,
    body: String,
    values: usize,
}

pub fn program(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let common = walk(&mut rng);
    let mut arrays = Vec::new();
    for _ in 0..4 {
        arrays.push(Array {
            element: rng.choice(ELEMENTS).unwrap(),
            walk: if rng.bool() { common } else { walk(&mut rng) },
            greatest_offset: 0,
        });
    }
    let end = (rng.u8(..4) == 0).then(|| rng.i64(3..70));
    let upper = end.map_or("%n".to_owned(), |end| end.to_string());
    let lower = rng.choice([0, 0, 0, 1, 3]).unwrap();
    let step = rng.choice([1, 1, 1, 1, 1, 1, 1, 2]).unwrap();
    let has_sum = rng.u8(..6) == 0;
    let mut generator = Generator {
        written: rng.usize(1..=2),
        feedback: rng.choice([0.0, 0.3]).unwrap(),
        rng,
        arrays,
        body: String::new(),
        values: 0,
    };
    for _ in 0..generator.rng.usize(1..=2) {
        generator.statement(2);
    }
    let mut header = format!("affine.for %i = {lower} to {upper} step {step}");
    if has_sum {
        header = format!("%sum = {header} iter_args(%before = %c1) -> i32");
        let term = generator.load();
        let after = generator.define(format!("arith.addi %before, {term} : i32"));
        generator.line(format!("affine.yield {after} : i32"));
    }

    let mut text = "func.func @f(".to_owned();
    for (index, array) in generator.arrays.iter().enumerate() {
        write!(text, "%a{index}: {} {{llvm.noalias}}, ", array.memref()).unwrap();
    }
    text += "%n: index, %k: index) -> i32 {\n";
    for constant in [0, 1, TABLE - 1, 4095] {
        writeln!(text, "%c{constant} = arith.constant {constant} : i32").unwrap();
    }
    let result = if has_sum { "%sum" } else { "%c0" };
    write!(
        text,
        "{header} {{\n{}}}\nreturn {result} : i32\n}}",
        generator.body
    )
    .unwrap();
    Program {
        text,
        arrays: generator.arrays,
        end,
    }
}

fn walk(rng: &mut Rng) -> Walk {
    match rng.u8(..16) {
        0..5 => Walk::Forward(1),
        5..8 => Walk::Forward(rng.choice([2, 2, 3, 4, 5, 8, 9]).unwrap()),
        8..10 => Walk::Backward(rng.choice([1, 1, 2, 3]).unwrap()),
        10 | 11 => Walk::Rows(rng.choice([2, 3, 4, 11]).unwrap()),
        12 => Walk::Repeated(rng.i64(2..=4)),
        13 => Walk::Shifted,
        14 => Walk::Indirect,
        _ => Walk::Invariant,
    }
}

impl Generator {
    fn line(&mut self, line: impl AsRef<str>) {
        writeln!(self.body, "{}", line.as_ref()).unwrap();
    }

    fn define(&mut self, op: impl AsRef<str>) -> String {
        self.values += 1;
        let name = format!("%v{}", self.values);
        self.line(format!("{name} = {}", op.as_ref()));
        name
    }

    fn statement(&mut self, depth: usize) {
        let array = self.rng.usize(..self.written);
        if depth == 0 || self.rng.u8(..4) > 0 {
            return self.stores(array);
        }
        let value = self.load();
        let bit = self.define(format!("arith.andi {value}, %c1 : i32"));
        let condition = self.define(format!("arith.cmpi ne, {bit}, %c0 : i32"));
        self.line(format!("scf.if {condition} {{"));
        if self.rng.u8(..4) == 0 {
            let dividend = self.load();
            let quotient = self.define(format!("arith.divui {dividend}, {bit} : i32"));
            self.store(array, 0, &quotient);
        }
        self.statement(depth - 1);
        if self.rng.bool() {
            self.line("} else {");
            self.statement(depth - 1);
        }
        self.line("}");
    }

    /// One store, or one to each element of a record.
    fn stores(&mut self, array: usize) {
        let mut offsets = vec![self.offset(array)];
        if let Walk::Forward(length @ ..=5) | Walk::Backward(length) | Walk::Rows(length @ ..=5) =
            self.arrays[array].walk
            && self.rng.u8(..4) > 0
        {
            offsets = (0..length).collect();
            self.rng.shuffle(&mut offsets);
        }
        for offset in offsets {
            let lhs = self.load();
            let rhs = self.load();
            let operator = self.rng.choice(["addi", "muli", "xori"]).unwrap();
            let value = self.define(format!("arith.{operator} {lhs}, {rhs} : i32"));
            self.store(array, offset, &value);
        }
    }

    fn offset(&mut self, array: usize) -> i64 {
        match self.arrays[array].walk {
            Walk::Rows(length) => self.rng.i64(0..length),
            Walk::Forward(1) | Walk::Backward(1) => {
                self.rng.choice([0, 0, 0, 1, 1, 2, 4, 8]).unwrap()
            }
            Walk::Forward(stride) | Walk::Backward(stride) => self.rng.i64(0..=stride),
            _ => self.rng.i64(0..2),
        }
    }

    /// The dialect of an access, and its memref, subscripts and type.
    fn place(&mut self, array: usize, offset: i64) -> (&'static str, String) {
        let own = &mut self.arrays[array];
        own.greatest_offset = own.greatest_offset.max(offset);
        let memref = own.memref();
        let subscripts = match own.walk {
            Walk::Forward(stride) => format!("%i * {stride} + {offset}"),
            Walk::Backward(stride) => format!("(symbol(%n) - 1 - %i) * {stride} + {offset}"),
            Walk::Rows(_) => format!("%i, {offset}"),
            Walk::Repeated(times) => format!("(%i + {offset}) floordiv {times}"),
            Walk::Shifted => format!("%i + symbol(%k) * {offset}"),
            Walk::Invariant => offset.to_string(),
            Walk::Indirect => {
                let index = self.index(offset);
                return ("memref", format!("%a{array}[{index}] : {memref}"));
            }
        };
        ("affine", format!("%a{array}[{subscripts}] : {memref}"))
    }

    /// A subscript that comes from the last array that is walked directly, or from the counter.
    fn index(&mut self, offset: i64) -> String {
        let is_direct = |array: &Array| !matches!(array.walk, Walk::Indirect);
        let number = match self.arrays.iter().rposition(is_direct) {
            Some(array) => self.load_from(array),
            None => self.define("arith.index_cast %i : index to i32"),
        };
        let small = self.define(format!("arith.andi {number}, %c{} : i32", TABLE - 1));
        let index = self.define(format!("arith.index_cast {small} : i32 to index"));
        self.define(format!(
            "affine.apply affine_map<(d) -> (d + {offset})>({index})"
        ))
    }

    fn load(&mut self) -> String {
        let array = if self.rng.f32() < self.feedback {
            self.rng.usize(..self.written)
        } else {
            self.rng.usize(self.written..self.arrays.len())
        };
        self.load_from(array)
    }

    fn load_from(&mut self, array: usize) -> String {
        let offset = self.offset(array);
        let (dialect, place) = self.place(array, offset);
        let loaded = self.define(format!("{dialect}.load {place}"));
        let element = self.arrays[array].element;
        let cast = match element {
            "i32" => return loaded,
            "i8" | "i16" => "extsi",
            "i64" => "trunci",
            _ => "fptosi",
        };
        self.define(format!("arith.{cast} {loaded} : {element} to i32"))
    }

    fn store(&mut self, array: usize, offset: i64, value: &str) {
        let element = self.arrays[array].element;
        let value = match element {
            "i32" => value.to_owned(),
            "i8" | "i16" => self.define(format!("arith.trunci {value} : i32 to {element}")),
            "i64" => self.define(format!("arith.extsi {value} : i32 to i64")),
            _ => {
                let small = self.define(format!("arith.andi {value}, %c4095 : i32"));
                self.define(format!("arith.sitofp {small} : i32 to {element}"))
            }
        };
        let (dialect, place) = self.place(array, offset);
        self.line(format!("{dialect}.store {value}, {place}"));
    }
}
