// RUN: terrace opt %s --convert-scf-to-cf --mem2reg

// Each element of a small array is a cell, and an allocation in a loop is a new one each time.
// CHECK-NOT: memref.
// CHECK: return
// RESULT: 5
func.func @main() -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %one = arith.constant 1 : i64
  %pair = memref.alloc() : memref<2xi64>
  memref.store %one, %pair[%c0] : memref<2xi64>
  memref.store %one, %pair[%c1] : memref<2xi64>
  scf.for %i = %c0 to %c9 step %c1 {
    %spare = memref.alloca() : memref<i64>
    %a = memref.load %pair[%c0] : memref<2xi64>
    %b = memref.load %pair[%c1] : memref<2xi64>
    memref.store %a, %spare[] : memref<i64>
    %odd = arith.index_cast %i : index to i1
    scf.if %odd {
      %sum = arith.addi %a, %b : i64
      memref.store %sum, %spare[] : memref<i64>
    }
    %kept = memref.load %spare[] : memref<i64>
    memref.store %b, %pair[%c0] : memref<2xi64>
    memref.store %kept, %pair[%c1] : memref<2xi64>
  }
  %r = memref.load %pair[%c0] : memref<2xi64>
  memref.dealloc %pair : memref<2xi64>
  return %r : i64
}

// -----

// What is passed to a call, or read at a computed place, stays in memory.
// CHECK-LABEL: @main
// CHECK-COUNT-2: memref.alloca
// RESULT: 7
func.func @set(%cell: memref<i64>) -> index {
  %seven = arith.constant 7 : i64
  memref.store %seven, %cell[] : memref<i64>
  %c1 = arith.constant 1 : index
  return %c1 : index
}
func.func @main() -> i64 {
  %c1 = arith.constant 1 : index
  %cell = memref.alloca() : memref<i64>
  %array = memref.alloca() : memref<2xi64>
  %at = call @set(%cell) : (memref<i64>) -> index
  %value = memref.load %cell[] : memref<i64>
  memref.store %value, %array[%c1] : memref<2xi64>
  %r = memref.load %array[%at] : memref<2xi64>
  return %r : i64
}

// -----

// So do bytes that are read in other pieces than they were written.
// CHECK: cfg.alloca
// RESULT: 1
func.func @main() -> i32 {
  %size = arith.constant 8 : index
  %word = arith.constant 0x100000002 : i64
  %bytes = cfg.alloca %size align 8
  cfg.store %word, %bytes : i64
  %high = cfg.load %bytes + 4 : i32
  return %high : i32
}
