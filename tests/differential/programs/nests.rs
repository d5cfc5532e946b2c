//! Imperfect affine nests with guards, odd bounds and steps, over buffers that may be strided and
//! may overlap.
//!
//! `@kernel` holds the nest. `@main` fills the buffers, calls it three times, and sums them up.

use fastrand::Rng;

use super::Sizes;
use crate::nests::ir::{self, MapOperands, Surroundings};
use crate::nests::{
    Array, Bounds, Choices, D, E, Expressions, Form, M, N, Nest, Operator, Profile, number,
};
use crate::numbers::{I32, I64, Ty, Writer};
use crate::writer::join;

const ELEMENTS: [Ty; 7] = [
    Ty::Float(64),
    Ty::Float(64),
    Ty::Float(32),
    I32,
    I64,
    Ty::Int(16),
    Ty::Int(8),
];

/// The arrays that the kernel takes, before `%m` and `%n`. It allocates `%t` itself.
const PARAMETERS: [Array; 5] = [Array::A, Array::B, Array::C, Array::Row, Array::S];

pub fn program(seed: u64, sizes: Sizes) -> String {
    let mut rng = Rng::with_seed(seed);
    let element = rng.choice(ELEMENTS).unwrap();
    let layout = match rng.u8(..12) {
        0..3 => Layout::Static,
        3..6 => Layout::Dynamic,
        6..10 => Layout::Windows { stride: 1 },
        _ => Layout::Windows { stride: 2 },
    };
    let depth = rng.choice([1, 2, 2, 2, 3, 3]).unwrap();
    let extent = sizes.extent(&mut rng, depth, if depth == 3 { 10 } else { 18 });
    let has_rows_of_whole_vectors = rng.u8(..4) == 0;
    let size = if has_rows_of_whole_vectors {
        extent / 4 * 8 + 8
    } else {
        2 * extent + 1
    };
    let arrays = Arrays {
        element,
        layout,
        size,
    };
    let nest = profile(&mut rng, element, depth, extent, sizes).generate(&mut rng);

    let mut harness = Harness {
        out: Writer::new(rng, vec![element]),
        arrays,
        extent,
        seed,
    };
    harness.kernel(&nest);
    harness.main();
    harness.out.text
}

/// Counters, `%m` and `%n` are at most `extent`, and so subscripts at most twice that.
fn profile(rng: &mut Rng, element: Ty, depth: usize, extent: i64, sizes: Sizes) -> Profile {
    let oddity = rng.choice([0.5, 0.25, 0.125, 0.0625]).unwrap();
    let mut operators = vec![
        Operator::Add,
        Operator::Add,
        Operator::Subtract,
        Operator::Multiply,
    ];
    if let Ty::Int(_) = element {
        operators.push(Operator::Xor);
    }
    Profile {
        depth,
        oddity,
        has_m: true,
        sibling_before: 0.09,
        sibling_after: 0.19,
        max_siblings: 3,
        bounds: vec![bounds(extent, sizes)],
        stride: oddity * 2.0 / 3.0,
        reduction: 1.0 / 6.0,
        guard: oddity * 0.4,
        guards: vec![
            vec![D.at_least(M + 2)],
            vec![D.at_least(E)],
            vec![D.equals(E)],
            vec![D.modulo(2).equals(0)],
            vec![(D + E).at_most(N)],
            vec![(D * 3).at_most(M + 7)],
            vec![(D * 2).at_least(N)],
            vec![D.at_least(1), (E + 3).at_most(N)],
            vec![N.at_least(5)],
        ],
        branch_around_assignment: 1.0 / 8.0,
        otherwise: 1.0 / 3.0,
        update: 2.0 / 3.0,
        updates: Choices::of(operators.clone()).or_unusually([Operator::Any]),
        definition: 1.0 / 6.0,
        expression_depth: 2,
        expressions: Expressions {
            constant: 1.0 / 20.0,
            temporary: 1.0 / 16.0,
            index: oddity / 16.0,
            binary: 9.0 / 16.0,
            select: 1.0 / 16.0,
            round_trip: oddity / 16.0,
            ..Expressions::default()
        },
        operators: Choices::of(operators).or_unusually([Operator::Any]),
        written: [
            vec![Array::A; 11],
            vec![Array::B; 5],
            vec![Array::Row, Array::Row, Array::S, Array::T],
        ]
        .concat(),
        read_only: vec![Array::C],
        feedback: rng.choice([1.0, 0.5, 0.25, 0.125]).unwrap(),
        subscripts: subscripts(extent),
        row_major: 1.0 - oddity,
        ..Profile::default()
    }
}

fn bounds(extent: i64, sizes: Sizes) -> Bounds {
    let lower = Choices::of_single([0, 0, 0, 1].map(number)).or_unusually([
        vec![M],
        vec![D],
        vec![D + 1],
        vec![D - 3, number(1)],
        vec![D.floor_div(2)],
        vec![N - D, M],
        vec![D * 2 - N, number(0)],
    ]);
    let usual_ends = vec![N, N, N, N - 1, number(extent), number(extent - 1)];
    let upper = Choices::of_single(sizes.upper_bounds(extent, usual_ends)).or_unusually([
        vec![D],
        vec![D + 1, N],
        vec![D + 5, N],
        vec![N - D],
        vec![N.ceil_div(2)],
        vec![M + 8, N],
        vec![number(3)],
    ]);
    Bounds { lower, upper }
}

fn subscripts(extent: i64) -> Choices<Form> {
    let mut usual = Vec::new();
    let mut unusual = Vec::new();
    for small in 1..=3 {
        usual.extend([D, D, D, D + small]);
        unusual.extend([
            D + E,
            D - E + extent,
            number(extent) - D,
            D * 2,
            number(small),
            M,
            N - D + extent,
            E,
            D.floor_div(small + 1),
            D.ceil_div(small + 1),
            D.modulo(small + 1),
        ]);
    }
    Choices { usual, unusual }
}

/// How the matrices lie in memory.
#[derive(Clone, Copy)]
enum Layout {
    /// Each has an allocation, but one may be passed twice.
    Static,
    /// The same, with sizes that their type does not show.
    Dynamic,
    /// They are windows on one allocation, with this distance between neighbours in a row.
    Windows { stride: i64 },
}

#[derive(Clone, Copy)]
struct Arrays {
    element: Ty,
    layout: Layout,
    /// The length of each dimension.
    size: i64,
}

impl Arrays {
    fn memref_type(self, array: Array) -> String {
        let Self { element, size, .. } = self;
        match (array.rank(), self.layout) {
            (0, _) => format!("memref<{element}>"),
            (1, _) => format!("memref<{size}x{element}>"),
            (_, Layout::Static) => format!("memref<{size}x{size}x{element}>"),
            (_, Layout::Dynamic) => format!("memref<?x?x{element}>"),
            (_, Layout::Windows { stride }) => {
                let row = size * stride;
                format!("memref<{size}x{size}x{element}, strided<[{row}, {stride}], offset: ?>>")
            }
        }
    }
}

/// An allocation of one dimension.
struct Buffer {
    name: String,
    length: i64,
    ty: String,
}

/// Whether the matrices of a call share memory.
#[derive(Clone, Copy, PartialEq)]
enum Overlap {
    Never,
    Sometimes,
}

/// Writes the code around a nest.
struct Harness {
    out: Writer,
    arrays: Arrays,
    extent: i64,
    seed: u64,
}

impl Harness {
    fn kernel(&mut self, nest: &Nest) {
        let Self { arrays, seed, .. } = *self;
        let declare = |array: Array| format!("%{}: {}", array.name(), arrays.memref_type(array));
        let parameters = join(PARAMETERS.map(declare));
        self.out.line(format_args!(
            "func.func @kernel{seed}({parameters}, %m: index, %n: index) attributes {{no_inline}} {{"
        ));
        let scalar = arrays.memref_type(Array::T);
        let first = self.out.constant(arrays.element);
        self.out.line(format_args!(
            "%t = memref.alloca() : {scalar}\naffine.store {first}, %t[] : {scalar}"
        ));
        let surroundings = Surroundings {
            element: arrays.element,
            memref_type: &|array| arrays.memref_type(array),
            operands: MapOperands::All,
        };
        ir::print(nest, &surroundings, &mut self.out);
        self.out.line("return\n}");
    }

    fn main(&mut self) {
        let Self { arrays, seed, .. } = *self;
        self.out
            .line(format_args!("func.func @main{seed}() -> i64 {{"));
        self.out
            .line("%zero = arith.constant 0 : index\n%one = arith.constant 1 : index");
        let area = arrays.size * arrays.size;
        let mut buffers = match arrays.layout {
            Layout::Static | Layout::Dynamic => (0..3).map(|_| self.filled(area)).collect(),
            Layout::Windows { stride } => vec![self.filled(3 * area * stride)],
        };
        let row = self.filled(arrays.size);
        let cell = self.filled(1);
        let scalar = self.view(&cell, "0", &[], &arrays.memref_type(Array::S));

        let types = join(PARAMETERS.map(|array| arrays.memref_type(array)));
        let calls = [
            (self.extent, Overlap::Never),
            (self.out.rng.i64(0..=self.extent), Overlap::Never),
            (self.out.rng.i64(0..=self.extent), Overlap::Sometimes),
        ];
        for (n, overlap) in calls {
            let matrices = join((0..3).map(|position| self.matrix(&buffers, position, overlap)));
            let m = self.out.rng.i64(0..self.extent / 2);
            let m = self.out.index(m);
            let n = self.out.index(n);
            self.out.line(format_args!(
                "call @kernel{seed}({matrices}, {}, {scalar}, {m}, {n}) : ({types}, index, index) -> ()",
                row.name
            ));
        }

        buffers.extend([row, cell]);
        let mut sum = self.out.number(I64, 0);
        for buffer in &buffers {
            sum = self.sum_and_free(buffer, &sum);
        }
        self.out.line(format_args!("return {sum} : i64\n}}"));
    }

    /// Allocates `length` elements that all differ.
    fn filled(&mut self, length: i64) -> Buffer {
        let out = &mut self.out;
        let element = self.arrays.element;
        let ty = format!("memref<{length}x{element}>");
        let name = out.op(format_args!("memref.alloc() : {ty}"));
        let end = out.index(length);
        let at = out.name();
        out.line(format_args!("scf.for {at} = %zero to {end} step %one {{"));
        let position = out.op(format_args!("arith.index_cast {at} : index to i32"));
        let factor = out.rng.i64(5..999);
        let scaled = out.with_number("muli", I32, &position, factor);
        let wrapped = out.with_number("remui", I32, &scaled, 1009);
        let mut value = out.convert(&wrapped, I32, element);
        if let Ty::Float(_) = element {
            value = out.with_number("subf", element, &value, 400);
            value = out.with_number("divf", element, &value, 701);
        }
        out.line(format_args!(
            "memref.store {value}, {name}[{at}] : {ty}\n}}"
        ));
        Buffer { name, length, ty }
    }

    /// `buffer` as a `ty` with these `strides`.
    fn view(&mut self, buffer: &Buffer, offset: &str, strides: &[i64], ty: &str) -> String {
        let sizes = join(vec![self.arrays.size; strides.len()]);
        let strides = join(strides);
        self.out.op(format_args!(
            "memref.reinterpret_cast {} to offset: [{offset}], sizes: [{sizes}], strides: [{strides}] : {} to {ty}",
            buffer.name, buffer.ty
        ))
    }

    /// The matrix for the parameter at `position`.
    fn matrix(&mut self, buffers: &[Buffer], position: usize, overlap: Overlap) -> String {
        let Arrays { element, size, .. } = self.arrays;
        let ty = self.arrays.memref_type(Array::A);
        let is_shared = overlap == Overlap::Sometimes && self.out.rng.bool();
        if let Layout::Windows { stride } = self.arrays.layout {
            let offset = if is_shared {
                self.out.one_of(&[0, 1, 2, 5, size, size + 1])
            } else {
                position as i64 * size * size * stride
            };
            let offset = self.out.index(offset);
            return self.view(&buffers[0], &offset, &[size * stride, stride], &ty);
        }
        let buffer = &buffers[if is_shared { 0 } else { position }];
        let whole = format!("memref<{size}x{size}x{element}>");
        let view = self.view(buffer, "0", &[size, 1], &whole);
        self.out
            .op(format_args!("memref.cast {view} : {whole} to {ty}"))
    }

    /// The checksum `sum` with the elements of `buffer` mixed in.
    fn sum_and_free(&mut self, buffer: &Buffer, sum: &str) -> String {
        let Buffer { name, length, ty } = buffer;
        let out = &mut self.out;
        let end = out.index(length);
        let at = out.name();
        let before = out.name();
        let result = out.op(format_args!(
            "scf.for {at} = %zero to {end} step %one iter_args({before} = {sum}) -> i64 {{"
        ));
        let value = out.op(format_args!("memref.load {name}[{at}] : {ty}"));
        let after = out.mix(&before, &value, self.arrays.element);
        out.line(format_args!("scf.yield {after} : i64\n}}"));
        out.line(format_args!("memref.dealloc {name} : {ty}"));
        result
    }
}
