// Each a[j] gains a[k], which itself doubles half-way: the loop is split there, and both sides get lanes.
// RUN: terrace opt %s --affine-vectorize
// CHECK-LABEL: @spread
// CHECK: affine.vector_store
// CHECK: affine.store
// CHECK: affine.vector_store
// CHECK-LABEL: @main
// RESULT: 1033
func.func @spread(%a: memref<?xi32>, %k: index, %n: index) {
  affine.for %j = 0 to %n {
    %0 = affine.load %a[%j] : memref<?xi32>
    %1 = affine.load %a[symbol(%k)] : memref<?xi32>
    %2 = arith.addi %0, %1 : i32
    affine.store %2, %a[%j] : memref<?xi32>
  }
  return
}

func.func @main() -> i32 {
  %n = arith.constant 30 : index
  %k = arith.constant 13 : index
  %zero = arith.constant 0 : i32
  %a = memref.alloca(%n) : memref<?xi32>
  affine.for %j = 0 to %n {
    %0 = arith.index_cast %j : index to i32
    affine.store %0, %a[%j] : memref<?xi32>
  }
  call @spread(%a, %k, %n) : (memref<?xi32>, index, index) -> ()
  %total = affine.for %j = 0 to %n iter_args(%sum = %zero) -> i32 {
    %0 = affine.load %a[%j] : memref<?xi32>
    %1 = arith.addi %sum, %0 : i32
    affine.yield %1 : i32
  }
  return %total : i32
}
