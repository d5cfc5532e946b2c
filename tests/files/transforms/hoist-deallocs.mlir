// RUN: terrace opt %s --hoist-deallocs

// The free goes above a loop, to the last use on one path and to an edge on the other.
// CHECK-LABEL: @f
// CHECK: memref.load
// CHECK-NEXT: memref.dealloc
// CHECK: ^bb2:
// CHECK-NEXT: memref.dealloc
// CHECK-NEXT: cf.br
// CHECK-NOT: memref.dealloc
// RESULT: 12
// RESULT: 16
func.func @f(%flag: i1) -> i32 {
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %c9 = arith.constant 9 : i32
  %buffer = memref.alloc() : memref<i32>
  %view = memref.cast %buffer : memref<i32> to memref<i32, strided<[], offset: ?>>
  memref.store %c3, %buffer[] : memref<i32>
  cf.cond_br %flag, ^read, ^loop(%c1 : i32)
^read:
  %stored = memref.load %view[] : memref<i32, strided<[], offset: ?>>
  cf.br ^loop(%stored : i32)
^loop(%x: i32):
  %twice = arith.addi %x, %x : i32
  %more = arith.cmpi slt, %twice, %c9 : i32
  cf.cond_br %more, ^loop(%twice : i32), ^done
^done:
  memref.dealloc %buffer : memref<i32>
  return %twice : i32
}
func.func @main() -> (i32, i32) {
  %true = arith.constant true
  %false = arith.constant false
  %a = call @f(%true) : (i1) -> i32
  %b = call @f(%false) : (i1) -> i32
  return %a, %b : i32, i32
}

// -----

// Another name of the buffer keeps it alive.
// CHECK: memref.load
// CHECK-NEXT: memref.dealloc
// CHECK-NEXT: arith.addi
// RESULT: 6
func.func @main() -> i32 {
  %c3 = arith.constant 3 : i32
  %buffer = memref.alloc() : memref<i32>
  memref.store %c3, %buffer[] : memref<i32>
  cf.br ^next(%buffer : memref<i32>)
^next(%alias: memref<i32>):
  %x = memref.load %alias[] : memref<i32>
  %y = arith.addi %x, %x : i32
  memref.dealloc %buffer : memref<i32>
  return %y : i32
}
