// The length of the rows is tested before the loop over them, and a short row is one masked step.
// RUN: terrace opt %s --affine-vectorize='target=x86_64 cpu=x86-64-v4' --canonicalize --loop-invariant-code-motion
// CHECK-LABEL: @kernel
// CHECK: affine.if
// CHECK: vector.create_mask {{.*}} vector<8xi1>
// CHECK: affine.for
// CHECK-NOT: affine.for
// CHECK: vector.maskedstore
// CHECK-LABEL: @main
// RESULT: 668746
func.func @kernel(%a: memref<3x70xi32> {llvm.noalias}, %b: memref<3x70xi32> {llvm.noalias}, %w: index) -> i32 attributes {no_inline} {
  %zero = arith.constant 0 : i32
  %all = affine.for %y = 0 to 3 iter_args(%above = %zero) -> i32 {
    %row = affine.for %x = 1 to %w iter_args(%before = %above) -> i32 {
      %element = affine.load %a[%y, %x] : memref<3x70xi32>
      affine.store %element, %b[%y, %x] : memref<3x70xi32>
      %after = arith.addi %before, %element : i32
      affine.yield %after : i32
    }
    affine.yield %row : i32
  }
  return %all : i32
}

func.func @main() -> i32 {
  %zero = arith.constant 0 : i32
  %a = memref.alloc() : memref<3x70xi32>
  %b = memref.alloc() : memref<3x70xi32>
  affine.for %y = 0 to 3 {
    affine.for %x = 0 to 70 {
      %place = affine.apply affine_map<(y, x) -> (y * 70 + x)>(%y, %x)
      %number = arith.index_cast %place : index to i32
      affine.store %number, %a[%y, %x] : memref<3x70xi32>
      affine.store %zero, %b[%y, %x] : memref<3x70xi32>
    }
  }
  %total = affine.for %w = 1 to 70 iter_args(%before = %zero) -> i32 {
    %sum = func.call @kernel(%a, %b, %w) : (memref<3x70xi32>, memref<3x70xi32>, index) -> i32
    %last = affine.load %b[2, %w - 1] : memref<3x70xi32>
    %beyond = affine.load %b[2, %w] : memref<3x70xi32>
    %ends = arith.subi %last, %beyond : i32
    %term = arith.addi %sum, %ends : i32
    %after = arith.addi %before, %term : i32
    affine.yield %after : i32
  }
  return %total : i32
}
