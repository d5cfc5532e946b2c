// RUN: terrace opt %s --hoist-releases

// A whole scope is passed.
// CHECK: objects.field
// CHECK-NEXT: objects.release
// CHECK-NEXT: objects.begin_access
// RESULT: 7
func.func @main() -> i64 {
  %c7 = arith.constant 7 : i64
  %cell = memref.alloca() : memref<i64>
  %object = objects.new 2(%c7)
  objects.retain %object
  objects.release %object
  %x = objects.field %object[0]
  %scope = objects.begin_access %cell : memref<i64>
  memref.store %x, %cell[] : memref<i64>
  cf.br ^next
^next:
  objects.end_access %scope
  objects.release %object
  return %x : i64
}

// -----

// The last use is within one scope, whose end is within another.
// CHECK: objects.end_access
// CHECK-NEXT: objects.end_access
// CHECK-NEXT: objects.release
// CHECK-NEXT: arith.addi
// RESULT: 14
func.func @main() -> i64 {
  %c7 = arith.constant 7 : i64
  %cell = memref.alloca() : memref<i64>
  %other = memref.alloca() : memref<i64>
  %object = objects.new 2(%c7)
  %first = objects.begin_access %cell : memref<i64>
  %x = objects.field %object[0]
  %second = objects.begin_access %other : memref<i64>
  objects.end_access %first
  objects.end_access %second
  %y = arith.addi %x, %x : i64
  cf.br ^next
^next:
  objects.release %object
  return %y : i64
}
