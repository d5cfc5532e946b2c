// The inner loop runs from none to eleven times. The result has a digit for each iteration, in order.
// RUN: terrace opt %s --affine-unroll-small
// CHECK: affine.for {{.*}} step 8
// CHECK-COUNT-4: arith.muli
// CHECK: affine.for {{.*}} = max {{.*}} step 2
// RESULT: 3542034444926055378
func.func @main() -> index {
  %base = arith.constant 31 : index
  %all = affine.for %n = -9 to 25 iter_args(%before = %base) -> index {
    %after = affine.for %i = 3 to affine_map<(n) -> (n)>(%n) step 2 iter_args(%digits = %before) -> index {
      %shifted = arith.muli %digits, %base : index
      %more = arith.addi %shifted, %i : index
      affine.yield %more : index
    }
    affine.yield %after : index
  }
  return %all : index
}
