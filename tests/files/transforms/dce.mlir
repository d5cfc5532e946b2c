// RUN: terrace opt %s --dce

// A value that only feeds itself is dead. A store is not.
// CHECK-NOT: arith.muli
// CHECK: memref.store
// CHECK-NOT: arith.muli
// RESULT: 9
func.func @main() -> i64 {
  %one = arith.constant 1 : i64
  %ten = arith.constant 10 : i64
  %cell = memref.alloca() : memref<i64>
  cf.br ^loop(%one, %ten : i64, i64)
^loop(%i: i64, %idle: i64):
  %square = arith.muli %idle, %idle : i64
  memref.store %i, %cell[] : memref<i64>
  %next = arith.addi %i, %one : i64
  %more = arith.cmpi slt, %next, %ten : i64
  cf.cond_br %more, ^loop(%next, %square : i64, i64), ^end
^unreachable:
  %cube = arith.muli %square, %idle : i64
  return %cube : i64
^end:
  %r = memref.load %cell[] : memref<i64>
  return %r : i64
}
