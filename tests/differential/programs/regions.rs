//! C functions with one `#pragma scop` region each.

use fastrand::Rng;

use super::Sizes;
use crate::nests::c::{self, Matrices, Surroundings};
use crate::nests::{
    Array, Bounds, Choices, D, E, Expressions, M, N, Operator, Profile, Siblings, number,
};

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

fn program(seed: u64, sizes: Sizes) -> String {
    let mut rng = Rng::with_seed(seed);
    let element = rng.choice(ELEMENTS).unwrap();
    let matrices = match rng.u8(..4) {
        0 => Matrices::Flat,
        _ => Matrices::Nested,
    };
    let surroundings = Surroundings { element, matrices };
    let depth = rng.choice([1, 2, 2, 3]).unwrap();
    let extent = sizes.extent(&mut rng, depth, SMALL_EXTENT);
    let nest = profile(&mut rng, &surroundings, depth, extent, sizes).generate(&mut rng);
    let region = c::print(&nest, &surroundings, &mut rng);

    let is_restricted = rng.u8(..3) == 0;
    let restrict = if is_restricted { "restrict" } else { "" };
    let [a, b, c] = ["A", "B", "C"].map(|name| match matrices {
        Matrices::Flat => format!("{element} *{restrict} {name}"),
        Matrices::Nested => format!("{element} (*{restrict} {name})[width]"),
    });
    let matrix_at = |start: &str| match matrices {
        Matrices::Flat => start.to_owned(),
        Matrices::Nested => format!("({element} (*)[SIZE])({start})"),
    };
    let first = matrix_at("pool");
    let second = matrix_at("pool + SIZE * SIZE");
    let third = matrix_at("pool + 2 * SIZE * SIZE");
    // The last call passes two matrices that overlap, unless that is undefined.
    let shifted = if is_restricted {
        second.clone()
    } else {
        matrix_at("pool + overlap")
    };
    let overlap = rng.choice([0, 1, 3, 28, 29]).unwrap();

    let counter = rng.choice(["int", "int", "int", "long", "short"]).unwrap();
    let size = 2 * extent + 4;
    let m = rng.i64(0..=extent / 2);
    let n = rng.i64(0..=extent);
    let scale = if surroundings.is_float() {
        "701.0"
    } else {
        "1"
    };
    format!(
        "#undef SIZE
#define SIZE {size}L
__attribute__((noinline)) static unsigned long kernel{seed}(int m, int n, int pace, int width, {a}, {b}, {c}) {{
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
  for (int at = 0; at < 3 * SIZE * SIZE; at++) pool[at] = (at % 1009 * 37 % 1009 - 400) / {scale};
  unsigned long sum = kernel{seed}({m}, {extent}, 1, SIZE, {first}, {second}, {third});
  sum += 3 * kernel{seed}(1, {n}, 2, SIZE, {first}, {second}, {third});
  sum += 5 * kernel{seed}({m}, {extent} - 1, 1, SIZE, {first}, {shifted}, {third});
  for (int at = 0; at < 3 * SIZE * SIZE; at++) sum = mix(sum, pool[at]);
  return sum;
}}
"
    )
}

/// Counters and `n` are at most `extent`, and so subscripts below `2 * extent + 4`.
fn profile(
    rng: &mut Rng,
    surroundings: &Surroundings,
    depth: usize,
    extent: i64,
    sizes: Sizes,
) -> Profile {
    use Operator::{Add, And, Multiply, Subtract, Xor};

    let oddity = rng.choice([0.5, 0.25, 0.125, 0.0625]).unwrap();
    let operators = if surroundings.is_float() {
        [Add, Add, Subtract, Multiply, Multiply]
    } else {
        [Add, Subtract, Multiply, Xor, And]
    };
    let subscripts = Choices::of([D, D, D, D + 1, D + 2]).or_unusually([
        D + E,
        D - E + extent,
        number(extent) - D,
        D * 2,
        D.floor_div(2),
        D.modulo(3),
        number(2),
        M,
        N - D + extent,
    ]);
    Profile {
        depth,
        oddity,
        has_m: true,
        sibling_before: 1.0 / 6.0,
        sibling_after: 0.25,
        siblings: Siblings::Anywhere,
        max_siblings: 3,
        bounds: vec![bounds(extent, sizes)],
        stride: oddity * 2.0 / 3.0,
        guard: oddity / 4.0,
        guards: vec![
            vec![D.above(M)],
            vec![D.above(M + 1)],
            vec![D.at_most(E)],
            vec![D.equals(E)],
            vec![D.differs_from(E)],
            vec![D.modulo(2).equals(0)],
            vec![(D + E).below(N)],
            vec![N.below(5)],
        ],
        branch_around_assignment: oddity / 4.0,
        branch_around_loop: oddity / 4.0,
        otherwise: 1.0 / 3.0,
        compound_condition: 0.3,
        guarded_choice: 0.5,
        update: 0.75,
        updates: Choices::of([Add, Add, Subtract]),
        expression_depth: 2,
        expressions: Expressions {
            constant: 0.1,
            index: oddity / 16.0,
            binary: 9.0 / 16.0,
            branch: 1.0 / 16.0,
            ..Expressions::default()
        },
        operators: Choices::of(operators),
        indices: vec![D, D - E],
        written: [
            vec![Array::A; 12],
            vec![Array::B; 7],
            vec![Array::Row, Array::Row, Array::S, Array::T],
        ]
        .concat(),
        read_only: vec![Array::C],
        feedback: 0.5,
        subscripts,
        ..Profile::default()
    }
}

fn bounds(extent: i64, sizes: Sizes) -> Bounds {
    let lower = Choices::of_single([0, 0, 1].map(number)).or_unusually([
        vec![M],
        vec![D],
        vec![D + 1],
        vec![D - 3, number(1)],
        vec![D.floor_div(2)],
    ]);
    let usual_ends = vec![N, N, N - 1, number(extent)];
    let upper = Choices::of_single(sizes.upper_bounds(extent, usual_ends)).or_unusually([
        vec![D],
        vec![D + 5, N],
        vec![N - D],
        vec![N.ceil_div(2)],
        vec![number(3)],
    ]);
    Bounds { lower, upper }
}
