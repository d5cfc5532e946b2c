//! C functions with one `#pragma scop` region each.

use fastrand::Rng;

use super::Sizes;

/// The extent of a program that runs.
const SMALL_EXTENT: i64 = 12;
const ELEMENTS: [&str; 9] = [
    "double",
    "double",
    "float",
    "float",
    "unsigned",
    "unsigned long",
    "short",
    "signed char",
    "unsigned char",
];
const COUNTERS: [&str; 3] = ["i", "j", "k"];

/// What the programs of one file share.
const PRELUDE: &str = "#include <stdio.h>
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
static unsigned long mix(unsigned long sum, long double value) {
  union { long double number; struct { unsigned long low; unsigned short high; } bits; } parts = {value != value ? 1 : value};
  return (sum * 1000003 ^ sum >> 29) + parts.bits.low + parts.bits.high;
}
";

/// A C file that prints the checksum of each seed's program on a line.
pub fn file(seeds: impl Iterator<Item = u64> + Clone, sizes: Sizes) -> String {
    let programs: String = seeds.clone().map(|seed| program(seed, sizes)).collect();
    let calls: String = seeds
        .map(|seed| format!("  printf(\"%lu\\n\", main{seed}());\n"))
        .collect();
    format!("{PRELUDE}{programs}int main(void) {{\n{calls}}}\n")
}

struct Generator {
    rng: Rng,
    sizes: Sizes,
    /// Counters and `n` are at most this, and subscripts below `2 * extent + 4`.
    extent: i64,
    element: &'static str,
    is_flat: bool,
    depth: usize,
    oddity: u32,
    statements: usize,
}

fn program(seed: u64, sizes: Sizes) -> String {
    let mut rng = Rng::with_seed(seed);
    let (element, is_flat, oddity) = (
        rng.choice(ELEMENTS).unwrap(),
        rng.u8(..4) == 0,
        2 << rng.u32(..4),
    );
    let counter = rng.choice(["int", "int", "int", "long", "short"]).unwrap();
    let (loops, is_restricted) = (rng.choice([1, 2, 2, 3]).unwrap(), rng.u8(..3) == 0);
    let extent = sizes.extent(&mut rng, loops, SMALL_EXTENT);
    let size = 2 * extent + 4;
    let (overlap, [m, n]) = (
        rng.choice([0, 1, 3, 28, 29]).unwrap(),
        [extent / 2, extent].map(|most| rng.i64(0..=most)),
    );
    let restrict = if is_restricted { "restrict" } else { "" };
    let (parameter, argument) = match is_flat {
        true => (format!("{element} *{restrict} @"), "@".to_owned()),
        false => (
            format!("{element} (*{restrict} @)[width]"),
            format!("({element} (*)[SIZE])(@)"),
        ),
    };
    let [a, b, c] = ["A", "B", "C"].map(|name| parameter.replace('@', name));
    let [first, second, third, shifted] = [
        "pool",
        "pool + SIZE * SIZE",
        "pool + 2 * SIZE * SIZE",
        "pool + overlap",
    ]
    .map(|start| argument.replace('@', start));
    let shifted = if is_restricted { &second } else { &shifted };
    let scale = if matches!(element, "double" | "float") {
        "701.0"
    } else {
        "1"
    };
    let mut generator = Generator {
        rng,
        sizes,
        extent,
        element,
        is_flat,
        depth: 0,
        oddity,
        statements: 0,
    };
    let region = generator.statements(loops);
    format!(
        "#undef SIZE
#define SIZE {size}L
__attribute__((noinline)) static unsigned long kernel{seed}(int m, int n, int width, {a}, {b}, {c}) {{
  {counter} i = -1, j = -1, k = -1;
  {element} s = 1, t = 2, row[SIZE] = {{3}};
#pragma scop
{region}#pragma endscop
  unsigned long sum = mix(mix(mix(mix(0, i), j), k), s);
  for (int at = 0; at < SIZE; at++) sum = mix(sum, row[at]);
  return sum;
}}
static unsigned long main{seed}(void) {{
  static {element} pool[3 * SIZE * SIZE];
  int overlap = {overlap};
  for (int at = 0; at < 3 * SIZE * SIZE; at++) pool[at] = (at * 37 % 1009 - 400) / {scale};
  unsigned long sum = kernel{seed}({m}, {extent}, SIZE, {first}, {second}, {third});
  sum += 3 * kernel{seed}(1, {n}, SIZE, {first}, {second}, {third});
  sum += 5 * kernel{seed}({m}, {extent} - 1, SIZE, {first}, {shifted}, {third});
  for (int at = 0; at < 3 * SIZE * SIZE; at++) sum = mix(sum, pool[at]);
  return sum;
}}
"
    )
}

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    fn is_odd(&mut self) -> bool {
        self.rng.u32(..self.oddity) == 0
    }

    fn is_float(&self) -> bool {
        matches!(self.element, "double" | "float")
    }

    fn counter(&mut self) -> &'static str {
        if self.depth == 0 {
            "m"
        } else {
            self.pick(&COUNTERS[..self.depth])
        }
    }

    /// One of the `forms`, with counters for its `d` and `e`, and the extent for its `E`.
    fn form(&mut self, forms: &[&str]) -> String {
        let (first, second) = (self.counter(), self.counter());
        self.pick(forms)
            .replace('d', first)
            .replace('e', second)
            .replace('E', &self.extent.to_string())
    }

    fn subscript(&mut self) -> String {
        match self.is_odd() {
            true => self.form(&[
                "d + e",
                "d - e + E",
                "E - d",
                "2 * d",
                "d / 2",
                "d % 3",
                "2",
                "m",
                "n - d + E",
            ]),
            false => self.form(&["d", "d", "d", "d + 1", "d + 2"]),
        }
    }

    fn place(&mut self, arrays: &[&str]) -> String {
        let (array, row, column) = (self.pick(arrays), self.subscript(), self.subscript());
        match self.rng.u8(..12) {
            0 => self.pick(&["s", "t"]).to_owned(),
            1 => format!("row[{column}]"),
            _ if self.is_flat => format!("{array}[({row}) * width + ({column})]"),
            _ => format!("{array}[{row}][{column}]"),
        }
    }

    fn expression(&mut self, depth: u32) -> String {
        match self.rng.u8(..16) {
            0 => self.pick(&["2", "3", "7"]).to_owned(),
            1 if self.is_float() => self.pick(&["0.1", "0.25f", "-1.5"]).to_owned(),
            2 if self.is_odd() => self.form(&["d", "(d - e)"]),
            3 if depth > 0 => format!(
                "({} ? {} : {})",
                self.test(),
                self.expression(depth - 1),
                self.expression(0)
            ),
            4..=12 if depth > 0 => {
                let operators = if self.is_float() {
                    ["+", "+", "-", "*", "*"]
                } else {
                    ["+", "-", "*", "^", "&"]
                };
                // The cast keeps narrow integers so small that the next operation cannot overflow.
                let cast = if self.is_float() {
                    String::new()
                } else {
                    format!("({})", self.element)
                };
                format!(
                    "{cast}({} {} {})",
                    self.expression(depth - 1),
                    self.pick(&operators),
                    self.expression(depth - 1)
                )
            }
            _ => self.place(&["A", "B", "C", "C", "C"]),
        }
    }

    fn test(&mut self) -> String {
        match self.rng.u8(..5) {
            0 | 1 => format!(
                "{} {} {}",
                self.expression(0),
                self.pick(&["<", ">=", "!="]),
                self.expression(0)
            ),
            2 => format!(
                "({} {} {})",
                self.test(),
                self.pick(&["&&", "||"]),
                self.form(&["d > m", "d != e"])
            ),
            _ => self.form(&[
                "d > m + 1",
                "d <= e",
                "d == e",
                "d % 2 == 0",
                "d + e < n",
                "!(n < 5)",
            ]),
        }
    }

    fn loop_header(&mut self) -> String {
        let lower = match self.is_odd() {
            true => self.form(&["m", "d", "d + 1", "MAX(d - 3, 1)", "d / 2"]),
            false => self.form(&["0", "0", "1"]),
        };
        let upper = match self.is_odd() {
            true => self.form(&["d", "MIN(d + 5, n)", "n - d", "(n + 1) / 2", "3"]),
            false => {
                let usual = self.form(&["n", "n", "n - 1", "E"]);
                self.sizes.bound(&mut self.rng, self.extent, usual)
            }
        };
        let (counter, step) = (
            COUNTERS[self.depth],
            if self.is_odd() { self.rng.u8(1..4) } else { 1 },
        );
        match self.rng.u8(..8) {
            0 => {
                format!("for ({counter} = {upper} - 1; {counter} >= {lower}; {counter} -= {step})")
            }
            1 => {
                format!("for ({counter} = {lower}; {counter} <= {upper} - 1; {counter} += {step})")
            }
            2 => format!("for (int {counter} = {lower}; {counter} < {upper}; {counter} += {step})"),
            _ => format!("for ({counter} = {lower}; {counter} < {upper}; {counter} += {step})"),
        }
    }

    fn statement(&mut self, loops: usize) -> String {
        if self.rng.u32(..2 * self.oddity) == 0 {
            let otherwise = if self.rng.u8(..3) == 0 {
                format!(" else {{\n{}}}", self.statement(0))
            } else {
                String::new()
            };
            return format!(
                "if ({}) {{\n{}}}{otherwise}\n",
                self.test(),
                self.statement(loops)
            );
        }
        if loops == 0 {
            self.statements += 1;
            return format!(
                "{} {} {};\n",
                self.place(&["A", "A", "B"]),
                self.pick(&["=", "+=", "+=", "-="]),
                self.expression(2)
            );
        }
        let header = self.loop_header();
        self.depth += 1;
        let body = self.statements(loops - 1);
        self.depth -= 1;
        format!("{header} {{\n{body}}}\n")
    }

    fn statements(&mut self, loops: usize) -> String {
        let mut text = if self.rng.u8(..6) == 0 {
            self.statement(0)
        } else {
            String::new()
        };
        text += &self.statement(loops);
        while self.statements < 4 && self.rng.u8(..4) == 0 {
            let depth = self.rng.usize(..=loops);
            text += &self.statement(depth);
        }
        text
    }
}
