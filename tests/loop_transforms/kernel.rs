//! A program around a loop nest, whose result shows any change to what the nest computes.

use terrace::dialects::affine::For;
use terrace::prelude::*;

/// The values of `%n`: an empty loop, one shorter than a vector, and ones with and without a rest.
const SIZES: [i64; 4] = [0, 3, 13, 16];

/// `@f` runs the nest on the matrices `%a`, `%b` and `%c`, which its caller fills and sums.
const PROGRAM: &str = "
    !matrix = memref<18x18xi64>
    func.func @f(%a: !matrix NOALIAS, %b: !matrix NOALIAS, %c: !matrix NOALIAS, %n: index) {
      NEST
      return
    }
    func.func @main(%n: index) -> i64 {
      %a = memref.alloca() : !matrix
      %b = memref.alloca() : !matrix
      %c = memref.alloca() : !matrix
      %seed = arith.constant 1 : i64
      %factor = arith.constant 6364136223846793005 : i64
      %last = affine.for %p = 0 to 324 iter_args(%x = %seed) -> i64 {
        %y = arith.muli %x, %factor : i64
        %z = arith.addi %y, %seed : i64
        affine.store %x, %a[%p floordiv 18, %p mod 18] : !matrix
        affine.store %y, %b[%p mod 18, %p floordiv 18] : !matrix
        affine.store %z, %c[%p floordiv 18, %p mod 18] : !matrix
        affine.yield %z : i64
      }
      CALLS
      %sum = affine.for %p = 0 to 324 iter_args(%so_far = %last) -> i64 {
        %x = affine.load %c[%p floordiv 18, %p mod 18] : !matrix
        %scaled = arith.muli %so_far, %factor : i64
        %next = arith.addi %scaled, %x : i64
        affine.yield %next : i64
      }
      return %sum : i64
    }";

const DISTINCT_CALL: &str = "call @f(%a, %b, %c, %n) : (!matrix, !matrix, !matrix, index) -> ()\n";
const ALIASED_CALL: &str = "call @f(%c, %b, %c, %n) : (!matrix, !matrix, !matrix, index) -> ()\n";

/// Whether the matrices of a kernel may be one and the same.
#[derive(Clone, Copy)]
pub enum Matrices {
    Distinct,
    MayOverlap,
}

/// The program around `nest`, which writes only `%c`.
pub fn parse(registry: Registry, nest: &str, matrices: Matrices) -> Ir {
    let text = match matrices {
        Matrices::Distinct => PROGRAM
            .replace("NOALIAS", "{llvm.noalias}")
            .replace("CALLS", DISTINCT_CALL),
        Matrices::MayOverlap => PROGRAM
            .replace("NOALIAS", "")
            .replace("CALLS", &[DISTINCT_CALL, ALIASED_CALL].concat()),
    };
    let source = Source::new("kernel.mlir", text.replace("NEST", nest));
    let module = Ir::parse(&Context::new(registry), &source).unwrap();
    module.verify().unwrap();
    module
}

/// The function that holds the nest.
pub fn function(module: &mut Ir) -> &mut Ir {
    let first = module.members().next().unwrap();
    module.nested_mut(first).unwrap()
}

/// Loop number `position` of `function`, in the order of the text.
pub fn nth_loop(function: &Ir, position: usize) -> For {
    function.find_all::<For>()[position]
}

/// What the program gives for each of [`SIZES`].
pub fn results(module: &Ir) -> Vec<Datum> {
    module.verify().unwrap();
    let run = |n: i64| Interpreter::new(module).call("main", &[Int::new(n, 64).into()]);
    SIZES
        .iter()
        .map(|&n| run(n).unwrap().swap_remove(0))
        .collect()
}
