// Loops that run never or once go, and so does a carried value that never changes.
// RUN: terrace opt %s --canonicalize
// CHECK-LABEL: @f
// CHECK-NOT: scf.
// CHECK: affine.for {{.*}} iter_args({{[^,]*}}) -> (index)
// CHECK-NOT: affine.for
// CHECK-LABEL: @main
// RESULT: 21
// RESULT: 5
func.func @f(%n: index) -> (index, index) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %never = scf.for %i = %c3 to %c1 step %c1 iter_args(%a = %n) -> index {
    scf.yield %i : index
  }
  %once = affine.for %i = %n to affine_map<()[n] -> (n + 3)>()[%n] step 4 iter_args(%a = %c1) -> index {
    %b = arith.addi %a, %i : index
    affine.yield %b : index
  }
  %r:2 = affine.for %i = 0 to 3 iter_args(%same = %never, %sum = %once) -> (index, index) {
    %next = arith.addi %sum, %same : index
    affine.yield %same, %next : index, index
  }
  return %r#1, %r#0 : index, index
}

func.func @main() -> (index, index) {
  %c5 = arith.constant 5 : index
  %r:2 = call @f(%c5) : (index) -> (index, index)
  return %r#0, %r#1 : index, index
}

// -----

// Maps compose, with division that rounds down.
// CHECK-LABEL: @f
// CHECK-NEXT: affine.apply #{{.*}}(%arg0)
// CHECK-NEXT: return
// RESULT: -4
func.func @f(%n: index) -> index {
  %c3 = arith.constant 3 : index
  %a = affine.apply affine_map<(d)[s] -> (d * 2 - s)>(%n)[%c3]
  %b = affine.apply affine_map<(d, e) -> ((d - e) floordiv 2)>(%a, %n)
  return %b : index
}

func.func @main() -> index {
  %n = arith.constant -4 : index
  %r = call @f(%n) : (index) -> index
  return %r : index
}
