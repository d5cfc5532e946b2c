// RUN: terrace opt %s --cse

// Only an op that dominates another replaces it.
// CHECK-LABEL: @f
// CHECK: %[[SUM:.*]] = arith.addi
// CHECK-NOT: arith.addi
// CHECK: arith.muli %[[SUM]], %[[SUM]]
// CHECK: else
// CHECK-NEXT: arith.muli %[[SUM]], %[[SUM]]
// CHECK: arith.subi %arg0, %arg1
// CHECK: arith.subi %arg1, %arg0
// RESULT: -98
func.func @f(%a: i64, %b: i64, %c: i1) -> i64 {
  %sum = arith.addi %a, %b : i64
  %r = scf.if %c -> i64 {
    %again = arith.addi %b, %a : i64
    %p = arith.muli %sum, %again : i64
    scf.yield %p : i64
  } else {
    %p = arith.muli %sum, %sum : i64
    scf.yield %p : i64
  }
  %ab = arith.subi %a, %b : i64
  %ba = arith.subi %b, %a : i64
  %d = arith.muli %ab, %ba : i64
  %x = arith.xori %r, %d : i64
  return %x : i64
}
func.func @main() -> i64 {
  %a = arith.constant 3 : i64
  %b = arith.constant 8 : i64
  %c = arith.constant false
  %r = call @f(%a, %b, %c) : (i64, i64, i1) -> i64
  return %r : i64
}

// -----

// Allocations are not the same, however alike they look.
// CHECK-COUNT-2: memref.alloca
// RESULT: 1
func.func @main() -> i64 {
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i64
  %a = memref.alloca() : memref<i64>
  %b = memref.alloca() : memref<i64>
  memref.store %one, %a[] : memref<i64>
  memref.store %two, %b[] : memref<i64>
  %r = memref.load %a[] : memref<i64>
  return %r : i64
}
