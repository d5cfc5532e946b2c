// What was stored three iterations before is carried in registers.
// RUN: terrace opt %s --affine-vectorize='bits=0' --canonicalize
// CHECK-LABEL: @kernel
// CHECK: affine.for {{.*}} step 3 iter_args
// CHECK-NOT: affine.load
// CHECK: affine.yield
// CHECK-LABEL: @main
// RESULT: 2923
func.func @kernel(%a: memref<20xi32>, %n: index) attributes {no_inline} {
  affine.for %i = 3 to %n {
    %earlier = affine.load %a[%i - 3] : memref<20xi32>
    %number = arith.index_cast %i : index to i32
    %sum = arith.addi %earlier, %number : i32
    affine.store %sum, %a[%i] : memref<20xi32>
  }
  return
}

func.func @main() -> i32 {
  %zero = arith.constant 0 : i32
  %a = memref.alloc() : memref<20xi32>
  %total = affine.for %n = 1 to 20 iter_args(%before = %zero) -> i32 {
    affine.for %i = 0 to 20 {
      %number = arith.index_cast %i : index to i32
      %square = arith.muli %number, %number : i32
      affine.store %square, %a[%i] : memref<20xi32>
    }
    func.call @kernel(%a, %n) : (memref<20xi32>, index) -> ()
    %last = affine.load %a[%n - 1] : memref<20xi32>
    %beyond = affine.load %a[%n] : memref<20xi32>
    %ends = arith.addi %last, %beyond : i32
    %after = arith.addi %before, %ends : i32
    affine.yield %after : i32
  }
  return %total : i32
}

// -----

// A fraction of a position is computed in lanes of its own type.
// RUN: terrace opt %s --affine-vectorize
// CHECK: arith.shrui {{.*}} vector<4xi32>
// RESULT: 1618956
func.func @main() -> i32 {
  %zero = arith.constant 0 : i32
  %total = affine.for %i = 0 to 99 iter_args(%before = %zero) -> i32 {
    %fraction = affine.apply affine_map<(i) -> (((i * 60211 - 700000) mod 65536) floordiv 2)>(%i)
    %number = arith.index_cast %fraction : index to i32
    %after = arith.addi %before, %number : i32
    affine.yield %after : i32
  }
  return %total : i32
}

// -----

// Truth values are compared without being extended.
// RUN: terrace opt %s --affine-narrow
// CHECK: arith.xori {{.*}} : i1
// RESULT: 50
func.func @main() -> i32 {
  %zero = arith.constant 0 : i32
  %half = arith.constant 50 : i32
  %total = affine.for %i = 0 to 99 iter_args(%before = %zero) -> i32 {
    %place = affine.apply affine_map<(i) -> ((i * 37) mod 101)>(%i)
    %number = arith.index_cast %place : index to i32
    %is_low = arith.cmpi slt, %number, %half : i32
    %is_odd = arith.trunci %number : i32 to i1
    %low = arith.extui %is_low : i1 to i32
    %odd = arith.extui %is_odd : i1 to i32
    %differ = arith.cmpi ne, %low, %odd : i32
    %term = arith.extui %differ : i1 to i32
    %after = arith.addi %before, %term : i32
    affine.yield %after : i32
  }
  return %total : i32
}
