//! Imperfect affine nests with guards, odd bounds and steps, over buffers that may be strided and may overlap.

use fastrand::Rng;

use super::Sizes;
use super::numbers::{I32, I64, Ty, Writer};
use crate::writer::join;

const MATRICES: [&str; 3] = ["%A", "%B", "%C"];

/// How the matrices lie in memory.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// Each has an allocation, but one may be passed twice.
    Whole { is_static: bool },
    /// They are windows on one allocation, with this distance between neighbours in a row.
    Windows { stride: i64 },
}

struct Generator {
    out: Writer,
    element: Ty,
    layout: Layout,
    sizes: Sizes,
    /// Counters, `%m` and `%n` are at most this, so that subscripts stay below the [size](Self::size).
    extent: i64,
    /// Whether rows are whole vectors long.
    is_padded: bool,
    counters: Vec<String>,
    /// One in this many subscripts, bounds and statements is unusual. Plain nests are those that get transformed.
    oddity: u32,
    /// One in this many loads reads what the nest may write.
    feedback: u32,
    statements: usize,
}

pub fn program(seed: u64, sizes: Sizes) -> String {
    let mut rng = Rng::with_seed(seed);
    let element = rng
        .choice([
            Ty::Float(64),
            Ty::Float(64),
            Ty::Float(32),
            I32,
            I64,
            Ty::Int(16),
            Ty::Int(8),
        ])
        .unwrap();
    let (whole, windows) = (
        Layout::Whole {
            is_static: rng.bool(),
        },
        Layout::Windows { stride: 1 },
    );
    let layout = rng
        .choice([
            whole,
            whole,
            whole,
            windows,
            windows,
            Layout::Windows { stride: 2 },
        ])
        .unwrap();
    let (depth, oddity, feedback) = (
        rng.choice([1, 2, 2, 2, 3, 3]).unwrap(),
        2 << rng.u32(..4),
        1 << rng.u32(..4),
    );
    let is_padded = rng.u8(..4) == 0;
    let extent = sizes.extent(&mut rng, depth, if depth == 3 { 10 } else { 18 });
    let out = Writer::new(rng, vec![element]);
    let mut generator = Generator {
        out,
        element,
        layout,
        sizes,
        extent,
        is_padded,
        counters: Vec::new(),
        oddity,
        feedback,
        statements: 0,
    };
    generator.kernel(seed, depth);
    generator.main(seed);
    generator.out.text
}

impl Generator {
    fn size(&self) -> i64 {
        if self.is_padded {
            self.extent / 4 * 8 + 8
        } else {
            2 * self.extent + 1
        }
    }

    fn is_odd(&mut self) -> bool {
        self.out.one_in(self.oddity)
    }

    fn matrix_type(&self) -> String {
        let (size, element) = (self.size(), self.element);
        match self.layout {
            Layout::Whole { is_static: true } => format!("memref<{size}x{size}x{element}>"),
            Layout::Whole { is_static: false } => format!("memref<?x?x{element}>"),
            Layout::Windows { stride } => {
                format!(
                    "memref<{size}x{size}x{element}, strided<[{}, {stride}], offset: ?>>",
                    size * stride
                )
            }
        }
    }

    fn row_type(&self) -> String {
        format!("memref<{}x{}>", self.size(), self.element)
    }

    fn counter(&mut self) -> String {
        self.out
            .rng
            .choice(&self.counters)
            .cloned()
            .unwrap_or("%m".to_owned())
    }

    fn subscript(&mut self, usual: String) -> String {
        let (other, extent, small) = (self.counter(), self.extent, self.out.rng.u8(1..4));
        match self.out.rng.u8(..9) {
            _ if !self.is_odd() => {
                if self.out.one_in(4) {
                    format!("{usual} + {small}")
                } else {
                    usual
                }
            }
            0 => format!("{usual} + {other}"),
            1 => format!("{usual} - {other} + {extent}"),
            2 => format!("{extent} - {usual}"),
            3 => format!("{usual} * 2"),
            4 => format!(
                "{usual} {} {}",
                self.out.word("floordiv ceildiv mod"),
                small + 1
            ),
            5 => small.to_string(),
            6 => "symbol(%m)".to_owned(),
            7 => format!("symbol(%n) - {usual} + {extent}"),
            _ => other,
        }
    }

    fn place(&mut self, may_be_written: bool) -> String {
        let mut picked = [self.counter(), self.counter()];
        if picked[0] == picked[1] {
            picked[0] = self.counter();
        }
        if !self.is_odd() {
            picked.sort_by_key(|counter| self.counters.iter().position(|other| other == counter));
        }
        let [row, column] = picked.map(|counter| self.subscript(counter));
        match self.out.rng.u8(..10) {
            0 if may_be_written => format!(
                "{}[] : memref<{}>",
                self.out.word("%scalar %local"),
                self.element
            ),
            1 if may_be_written => format!("%row[{column}] : {}", self.row_type()),
            _ => {
                let matrix = if may_be_written {
                    self.out.word("%A %A %B")
                } else {
                    "%C"
                };
                format!("{matrix}[{row}, {column}] : {}", self.matrix_type())
            }
        }
    }

    fn combine(&mut self, lhs: &str, rhs: &str) -> String {
        if self.is_odd() {
            return self.out.combine(self.element, lhs, rhs);
        }
        let name = match self.element {
            Ty::Float(_) => self.out.word("addf addf subf mulf"),
            Ty::Int(_) => self.out.word("addi addi subi muli xori"),
        };
        self.out.binary(name, self.element, lhs, rhs)
    }

    fn condition(&mut self) -> String {
        let (lhs, rhs) = (self.expression(0), self.expression(0));
        self.out.compare(self.element, &lhs, &rhs)
    }

    fn expression(&mut self, depth: u32) -> String {
        let ty = self.element;
        match self.out.rng.u8(..16) {
            0 => self.out.value(ty),
            1 if self.is_odd() => {
                let counter = self.counter();
                let number = self
                    .out
                    .op(format_args!("arith.index_cast {counter} : index to i32"));
                self.out.convert(&number, I32, ty)
            }
            2 if depth > 0 => {
                let (condition, lhs, rhs) = (
                    self.condition(),
                    self.expression(depth - 1),
                    self.expression(0),
                );
                self.out.select(ty, &condition, &lhs, &rhs)
            }
            3 if depth > 0 && self.is_odd() => {
                let other = self
                    .out
                    .one_of(&[Ty::Float(32), Ty::Float(64), I32, Ty::Int(8), I64]);
                let value = self.expression(depth - 1);
                let converted = self.out.convert(&value, ty, other);
                self.out.convert(&converted, other, ty)
            }
            4..=12 if depth > 0 => {
                let (lhs, rhs) = (self.expression(depth - 1), self.expression(depth - 1));
                self.combine(&lhs, &rhs)
            }
            _ => {
                let feeds_back = self.out.one_in(self.feedback);
                let place = self.place(feeds_back);
                self.out.op(format_args!("affine.load {place}"))
            }
        }
    }

    fn assign(&mut self, mut value: String) {
        let place = self.place(true);
        if !self.out.one_in(3) {
            let old = self.out.op(format_args!("affine.load {place}"));
            value = self.combine(&old, &value);
        }
        self.out.line(format_args!("affine.store {value}, {place}"));
        self.statements += 1;
    }

    /// A map of the outer counter `d` and of `m` and `n`, applied.
    fn applied(&mut self, kind: &str, results: &str) -> String {
        let arrow = if kind == "map" { "->" } else { ":" };
        let (first, second) = (self.counter(), self.counter());
        format!("affine_{kind}<(d, e)[m, n] {arrow} ({results})>({first}, {second})[%m, %n]")
    }

    fn bounds(&mut self) -> String {
        let lower = match self.is_odd() {
            true => self.out.one_of(&[
                "m",
                "d",
                "d + 1",
                "d - 3, 1",
                "d floordiv 2",
                "n - d, m",
                "d * 2 - n, 0",
            ]),
            false => self.out.word("0 0 0 1"),
        };
        let fixed = (self.extent - self.out.rng.i64(0..2)).to_string();
        let upper = match self.is_odd() {
            true => self
                .out
                .one_of(&[
                    "d",
                    "d + 1, n",
                    "d + 5, n",
                    "n - d",
                    "n ceildiv 2",
                    "m + 8, n",
                    "3",
                ])
                .to_owned(),
            false => {
                let usual = self.out.one_of(&["n", "n", "n - 1", &fixed]).to_owned();
                self.sizes.bound(&mut self.out.rng, self.extent, usual)
            }
        };
        let step = if self.is_odd() {
            self.out.rng.u8(1..4)
        } else {
            1
        };
        format!(
            "max {} to min {} step {step}",
            self.applied("map", lower),
            self.applied("map", &upper)
        )
    }

    /// Opens an `affine.if`.
    fn guard(&mut self) {
        let set = self.out.one_of(&[
            "d - m - 2 >= 0",
            "d - e >= 0",
            "d - e == 0",
            "d mod 2 == 0",
            "n - d - e >= 0",
            "m - 3 * d + 7 >= 0",
            "2 * d - n >= 0",
            "d - 1 >= 0, n - e - 3 >= 0",
            "n - 5 >= 0",
        ]);
        let test = self.applied("set", set);
        self.out.line(format_args!("affine.if {test} {{"));
    }

    fn statement(&mut self, loops: usize) {
        let is_guarded = self.out.one_in(2 * self.oddity);
        let is_tested = loops == 0 && self.out.one_in(8);
        if is_tested {
            let condition = self.condition();
            self.out.line(format_args!("scf.if {condition} {{"));
        } else if is_guarded {
            self.guard();
        } else {
            return self.plain_statement(loops);
        }
        self.plain_statement(loops);
        if self.out.one_in(3) {
            self.out.line("} else {");
            self.plain_statement(0);
        }
        self.out.line("}");
    }

    fn plain_statement(&mut self, loops: usize) {
        if loops == 0 {
            let value = self.expression(2);
            return self.assign(value);
        }
        let (counter, bounds, ty) = (self.out.name(), self.bounds(), self.element);
        if loops == 1 && self.out.one_in(6) {
            let (carried, init) = (self.out.name(), self.expression(0));
            let total = self.out.op(format_args!(
                "affine.for {counter} = {bounds} iter_args({carried} = {init}) -> {ty} {{"
            ));
            self.counters.push(counter);
            let term = self.expression(1);
            let next = self.combine(&carried, &term);
            self.out
                .line(format_args!("affine.yield {next} : {ty}\n}}"));
            self.counters.pop();
            return self.assign(total);
        }
        self.out
            .line(format_args!("affine.for {counter} = {bounds} {{"));
        self.counters.push(counter);
        let outer = self.out.live.len();
        if self.out.one_in(6) {
            let shared = self.expression(1);
            self.out.live.push((shared, ty));
        }
        if self.out.one_in(6) {
            self.statement(0);
        }
        self.statement(loops - 1);
        while self.statements < 4 && self.out.one_in(4) {
            let depth = self.out.rng.usize(..loops);
            self.statement(depth);
        }
        self.out.live.truncate(outer);
        self.counters.pop();
        self.out.line("}");
    }

    fn parameter_types(&self) -> Vec<String> {
        let (matrix, scalar) = (self.matrix_type(), format!("memref<{}>", self.element));
        [
            vec![matrix; 3],
            vec![self.row_type(), scalar],
            vec!["index".to_owned(); 2],
        ]
        .concat()
    }

    fn kernel(&mut self, seed: u64, depth: usize) {
        let names = MATRICES.iter().chain(&["%row", "%scalar", "%m", "%n"]);
        let parameters = join(
            names
                .zip(self.parameter_types())
                .map(|(name, ty)| format!("{name}: {ty}")),
        );
        self.out.line(format_args!(
            "func.func @kernel{seed}({parameters}) attributes {{no_inline}} {{"
        ));
        let (ty, first) = (self.element, self.out.constant(self.element));
        self.out.line(format_args!(
            "%local = memref.alloca() : memref<{ty}>\naffine.store {first}, %local[] : memref<{ty}>"
        ));
        self.statement(depth);
        if self.statements < 3 && self.out.one_in(3) {
            let depth = self.out.rng.usize(1..=depth);
            self.statement(depth);
        }
        self.out.line("return\n}");
    }

    /// Allocates `length` elements that all differ.
    fn filled(&mut self, length: i64) -> (String, i64) {
        let (ty, end) = (self.element, self.out.index(length));
        let (buffer, at) = (
            self.out
                .op(format_args!("memref.alloc() : memref<{length}x{ty}>")),
            self.out.name(),
        );
        self.out
            .line(format_args!("scf.for {at} = %zero to {end} step %one {{"));
        let (number, factor) = (
            self.out
                .op(format_args!("arith.index_cast {at} : index to i32")),
            self.out.rng.i64(5..999),
        );
        let scaled = self.out.with_number("muli", I32, &number, factor);
        let wrapped = self.out.with_number("remui", I32, &scaled, 1009);
        let mut value = self.out.convert(&wrapped, I32, ty);
        if let Ty::Float(_) = ty {
            value = self.out.with_number("subf", ty, &value, 400);
            value = self.out.with_number("divf", ty, &value, 701);
        }
        self.out.line(format_args!(
            "memref.store {value}, {buffer}[{at}] : memref<{length}x{ty}>\n}}"
        ));
        (buffer, length)
    }

    /// `(buffer, length)` as a `ty` with these sizes and strides.
    fn view(
        &mut self,
        (buffer, length): &(String, i64),
        offset: &str,
        shape: &[(i64, i64)],
        ty: &str,
    ) -> String {
        let (sizes, strides) = (
            join(shape.iter().map(|dim| dim.0)),
            join(shape.iter().map(|dim| dim.1)),
        );
        self.out.op(format_args!(
            "memref.reinterpret_cast {buffer} to offset: [{offset}], sizes: [{sizes}], strides: [{strides}] \
             : memref<{length}x{}> to {ty}",
            self.element
        ))
    }

    /// The matrices of one call.
    fn matrices(&mut self, buffers: &[(String, i64)], may_overlap: bool) -> [String; 3] {
        let (size, ty) = (self.size(), self.matrix_type());
        [0, 1, 2].map(|own: i64| {
            let shares = may_overlap && self.out.rng.bool();
            let Layout::Windows { stride } = self.layout else {
                let whole = format!("memref<{size}x{size}x{}>", self.element);
                let view = self.view(
                    &buffers[if shares { 0 } else { own as usize }],
                    "0",
                    &[(size, size), (size, 1)],
                    &whole,
                );
                return self
                    .out
                    .op(format_args!("memref.cast {view} : {whole} to {ty}"));
            };
            let offset = if shares {
                self.out.one_of(&[0, 1, 2, 5, size, size + 1])
            } else {
                own * size * size * stride
            };
            let offset = self.out.index(offset);
            self.view(
                &buffers[0],
                &offset,
                &[(size, size * stride), (size, stride)],
                &ty,
            )
        })
    }

    fn main(&mut self, seed: u64) {
        let (size, ty, extent) = (self.size(), self.element, self.extent);
        self.out
            .line(format_args!("func.func @main{seed}() -> i64 {{"));
        self.out
            .line("%zero = arith.constant 0 : index\n%one = arith.constant 1 : index");
        let mut buffers = match self.layout {
            Layout::Whole { .. } => Vec::from([(); 3].map(|()| self.filled(size * size))),
            Layout::Windows { stride } => vec![self.filled(3 * size * size * stride)],
        };
        let (row, cell) = (self.filled(size), self.filled(1));
        let scalar = self.view(&cell, "0", &[], &format!("memref<{ty}>"));
        for call in 0..3 {
            let matrices = join(self.matrices(&buffers, call == 2));
            let m = self.out.rng.i64(0..extent / 2);
            let n = if call == 0 {
                extent
            } else {
                self.out.rng.i64(0..=extent)
            };
            let (m, n, types) = (
                self.out.index(m),
                self.out.index(n),
                join(self.parameter_types()),
            );
            self.out.line(format_args!(
                "call @kernel{seed}({matrices}, {}, {scalar}, {m}, {n}) : ({types}) -> ()",
                row.0
            ));
        }
        buffers.extend([row, cell]);
        let mut sum = self.out.number(I64, 0);
        for (buffer, length) in buffers {
            let (end, at, before) = (self.out.index(length), self.out.name(), self.out.name());
            sum = self.out.op(format_args!(
                "scf.for {at} = %zero to {end} step %one iter_args({before} = {sum}) -> i64 {{"
            ));
            let value = self.out.op(format_args!(
                "memref.load {buffer}[{at}] : memref<{length}x{ty}>"
            ));
            let after = self.out.mix(&before, &value, ty);
            self.out.line(format_args!(
                "scf.yield {after} : i64\n}}\nmemref.dealloc {buffer} : memref<{length}x{ty}>"
            ));
        }
        self.out.line(format_args!("return {sum} : i64\n}}"));
    }
}
