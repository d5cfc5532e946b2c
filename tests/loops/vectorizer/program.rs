//! Random nests of the shapes that the vectoriser looks for: reductions, products and conditional
//! stores.

use fastrand::Rng;

use crate::nests::ir::{self, MapOperands, Surroundings};
use crate::nests::{
    Aligned, Array, Bounds, Choices, D, E, Expressions, M, N, Operator, Profile, number,
};
use crate::numbers::{I32, Ty, Writer};

/// Counters stay below this, so that every subscript stays below `SIZE`.
pub const EXTENT: i64 = 13;
pub const SIZE: i64 = 2 * EXTENT + 4;

pub struct Program {
    /// A module with the function `@f(%A, %B, %C, %D, %m, %n)`.
    pub text: String,
    pub element: Ty,
}

pub fn program(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let elements = [
        Ty::Float(64),
        Ty::Float(64),
        Ty::Float(32),
        I32,
        Ty::Int(16),
    ];
    let element = rng.choice(elements).unwrap();
    let mut profile = arithmetic(&mut rng, element);
    if seed.is_multiple_of(3) {
        profile = with_branches(profile);
    }
    let nest = profile.generate(&mut rng);

    let matrix = format!("memref<?x?x{element}>");
    let three = match element {
        Ty::Float(_) => "3.0",
        Ty::Int(_) => "3",
    };
    let surroundings = Surroundings {
        element,
        memref_type: &|_| matrix.clone(),
        operands: MapOperands::Used,
    };
    let mut out = Writer::new(rng, vec![element]);
    out.line(format_args!(
        "func.func @f(%A: {matrix}, %B: {matrix}, %C: {matrix}, %D: {matrix}, %m: index, %n: index) {{"
    ));
    out.line(format_args!("%x = arith.constant {three} : {element}"));
    ir::print(&nest, &surroundings, &mut out);
    out.line("return\n}");
    Program {
        text: out.text,
        element,
    }
}

fn arithmetic(rng: &mut Rng, element: Ty) -> Profile {
    let operators = [
        Operator::Add,
        Operator::Add,
        Operator::Subtract,
        Operator::Multiply,
    ];
    let mut usual_subscripts = vec![D; 7];
    usual_subscripts.extend([D + 1, D + 2, D + 3]);
    let subscripts = Choices::of(usual_subscripts).or_unusually([
        D + E,
        number(EXTENT) - D,
        D * 2,
        D.floor_div(2),
        number(rng.i64(0..6)),
        M,
    ]);
    let depth = rng.usize(1..=3);
    Profile {
        depth,
        oddity: 6.0 / 16.0,
        has_m: true,
        sibling_after: 0.15,
        max_siblings: 5,
        bounds: bounds(),
        // A reduction gets its lanes from a loop around it.
        reduction: if depth > 1 { 0.2 } else { 0.0 },
        guard: 0.09,
        guards: vec![
            vec![D.at_least(M + 2)],
            vec![D.at_least(M + 2), N.at_least(E + 2)],
            vec![D.modulo(3).at_least(1)],
        ],
        update: 0.75,
        updates: Choices::of(operators),
        expression_depth: 2,
        expressions: Expressions {
            input: 1.0 / 12.0,
            index: match element {
                Ty::Int(_) => 1.0 / 12.0,
                Ty::Float(_) => 0.0,
            },
            binary: 0.55,
            ..Expressions::default()
        },
        operators: Choices::of(operators),
        written: vec![Array::A, Array::B],
        read_only: vec![Array::C, Array::D],
        feedback: rng.f32().powi(3),
        subscripts,
        ..Profile::default()
    }
}

/// Those of triangles, of tiles and of whole arrays.
fn bounds() -> Vec<Bounds> {
    let constant = || Bounds {
        lower: Choices::of_single([number(0), number(1)]),
        upper: Choices::of_single((EXTENT - 2..=EXTENT).map(number)),
    };
    let tile = || Bounds::between([M], [M + 8, N]);
    vec![
        Bounds::between([number(0)], [D + 9, N]),
        Bounds::between([D - 8, number(1)], [number(EXTENT)]),
        Bounds::between([number(0)], [D]),
        Bounds::between([M], [N]),
        Bounds::between([number(0)], [N]),
        tile(),
        tile(),
        constant(),
        constant(),
        constant(),
    ]
}

/// Adds conditions on loaded values, and makes most subscripts such as allow masks.
fn with_branches(mut profile: Profile) -> Profile {
    profile.expressions.branch = 1.0 / 12.0;
    Profile {
        // Each further store makes it likelier that a dependence forbids lanes.
        sibling_after: 0.05,
        guard: 0.03,
        branch_around_assignment: 0.5,
        otherwise: 1.0 / 3.0,
        aligned: Some(Aligned {
            probability: 7.0 / 8.0,
            rows: (0..3).map(number).collect(),
            columns: vec![E, E + 1],
        }),
        ..profile
    }
}
