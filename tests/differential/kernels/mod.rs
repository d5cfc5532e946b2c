//! Single loops in C as people write them for images and signals: mixed types, strides, conditions,
//! idioms and carried values. `harness.c` puts their arrays at the ends of pages.

mod expressions;
mod statements;
mod terms;

use fastrand::Rng;

use self::terms::Element::{self, *};

const HARNESS: &str = include_str!("harness.c");

/// The types that one kernel draws from.
const PALETTES: &[&[Element]] = &[
    &[Unsigned(8)],
    &[Unsigned(8), Signed(8), Signed(32)],
    &[Unsigned(8), Unsigned(16), Signed(16)],
    &[Signed(16), Signed(32)],
    &[Signed(32), Unsigned(32)],
    &[Signed(32), Signed(64), Unsigned(64)],
    &[Float(32)],
    &[Float(64)],
    &[Float(32), Float(64), Signed(32)],
    &[Float(32), Unsigned(8), Signed(16)],
];

/// A C file that prints the checksum of each seed's kernel on a line.
pub fn file(seeds: std::ops::Range<u64>) -> String {
    let kernels: String = seeds.clone().map(kernel).collect();
    let calls: String = seeds.map(|seed| format!("  run{seed}();\n")).collect();
    format!("{HARNESS}{kernels}int main(void) {{\n{calls}}}\n")
}

/// A parameter of a kernel, with `stride * (n - 1) + width` elements.
struct Array {
    element: Element,
    stride: u32,
    width: u32,
    /// Whether it holds numbers below `n`, to be used as subscripts.
    holds_positions: bool,
}

/// A kernel in the making. Its counter is `i`, and `k` is a parameter below 8.
struct Kernel {
    rng: Rng,
    palette: &'static [Element],
    arrays: Vec<Array>,
    /// The arrays that are only read, and so may be read again.
    inputs: Vec<usize>,
    /// The chance in a hundred that a subscript is not plain `i`.
    irregularity: u8,
    before: String,
    after: String,
}

impl Kernel {
    fn element(&mut self) -> Element {
        *self.rng.choice(self.palette).unwrap()
    }

    fn is_irregular(&mut self) -> bool {
        self.rng.u8(..100) < self.irregularity
    }

    fn add_array(&mut self, element: Element, stride: u32) -> usize {
        self.arrays.push(Array {
            element,
            stride,
            width: 1,
            holds_positions: false,
        });
        self.arrays.len() - 1
    }

    /// The element of `array` at `offset` in the group of the iteration `at`.
    fn place(&mut self, array: usize, at: &str, offset: u32) -> String {
        let Array { stride, width, .. } = &mut self.arrays[array];
        *width = (offset + 1).max(*width);
        match (*stride, offset) {
            (1, 0) => format!("a{array}[{at}]"),
            _ => format!("a{array}[{stride} * {at} + {offset}]"),
        }
    }

    /// Some iteration's number, mostly that of the present one.
    fn iteration(&mut self) -> String {
        if !self.is_irregular() {
            return "i".to_owned();
        }
        match self.rng.u8(..6) {
            0 => {
                let positions = self.add_array(Signed(32), 1);
                self.arrays[positions].holds_positions = true;
                format!("a{positions}[i]")
            }
            1 => "(i / 2)".to_owned(),
            2 | 3 => "(n - 1 - i)".to_owned(),
            _ => "i".to_owned(),
        }
    }

    /// The row of `harness.c`'s table for `array`.
    fn describe(&self, array: &Array, has_nans: bool) -> String {
        let contents = match array.element {
            _ if array.holds_positions => "POSITIONS",
            Float(_) if has_nans => "FLOATS_AND_NANS",
            Float(_) => "FLOATS",
            _ => "INTEGERS",
        };
        let bytes = array.element.bits() / 8;
        format!("{{{bytes}, {}, {}, {contents}}}", array.stride, array.width)
    }
}

fn kernel(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut kernel = Kernel {
        palette: rng.choice(PALETTES).unwrap(),
        irregularity: rng.choice([0, 0, 30, 70]).unwrap(),
        arrays: Vec::new(),
        inputs: Vec::new(),
        before: String::new(),
        after: String::new(),
        rng: rng.fork(),
    };
    let count = rng.choice([1, 1, 1, 2, 2]).unwrap();
    let body: String = (0..count).map(|number| kernel.statement(number)).collect();
    let header = match rng.u8(..12) {
        0 => "int i = n - 1; i >= 0; i--",
        1 => "int i = k; i < n; i++",
        2 => "int i = 0; i < n; i += 2",
        3 => "long i = 0; i < n; i++",
        _ => "int i = 0; i < n; i++",
    };
    let restrict = rng.choice(["restrict ", "restrict ", ""]).unwrap();
    // A NaN must not be converted to an integer.
    let has_nans = kernel.palette.iter().all(|ty| ty.is_float()) && rng.bool();

    let mut parameters = String::new();
    let mut arguments = String::new();
    let mut table = Vec::new();
    for (index, array) in kernel.arrays.iter().enumerate() {
        parameters += &format!(", {} *{restrict}a{index}", array.element.name());
        arguments += &format!(", arrays[{index}]");
        table.push(kernel.describe(array, has_nans));
    }
    let Kernel { before, after, .. } = kernel;
    format!(
        "
void kernel{seed}(int n, int k{parameters}) {{
{before}#pragma scop
  for ({header}) {{
{body}  }}
#pragma endscop
{after}}}
static void call{seed}(int n, int k, void **arrays) {{ kernel{seed}(n, k{arguments}); }}
static void run{seed}(void) {{ run(call{seed}, (struct array[]){{{}}}, {}); }}
",
        table.join(", "),
        table.len()
    )
}
