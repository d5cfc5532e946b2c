// With mask registers, a loop that must not run twice ends under a mask.
// RUN: terrace opt %s --affine-vectorize='target=x86_64 cpu=x86-64-v4' --canonicalize
// CHECK-LABEL: @kernel
// CHECK: affine.vector_store
// CHECK: vector.create_mask
// CHECK: vector.maskedstore
// CHECK-NOT: affine.store
// CHECK-LABEL: @main
// RESULT: 685010
func.func @kernel(%a: memref<101xi8> {llvm.noalias}, %b: memref<101xi8> {llvm.noalias}, %n: index) attributes {no_inline} {
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i] : memref<101xi8>
    %y = affine.load %b[%i] : memref<101xi8>
    %sum = arith.addi %x, %y : i8
    affine.store %sum, %b[%i] : memref<101xi8>
  }
  return
}

func.func @main() -> i64 {
  %n = arith.constant 101 : index
  %zero = arith.constant 0 : i64
  %a = memref.alloc() : memref<101xi8>
  %b = memref.alloc() : memref<101xi8>
  affine.for %i = 0 to 101 {
    %x = arith.index_cast %i : index to i8
    %y = arith.muli %x, %x : i8
    affine.store %x, %a[%i] : memref<101xi8>
    affine.store %y, %b[%i] : memref<101xi8>
  }
  call @kernel(%a, %b, %n) : (memref<101xi8>, memref<101xi8>, index) -> ()
  %total = affine.for %i = 0 to 101 iter_args(%before = %zero) -> i64 {
    %x = affine.load %b[%i] : memref<101xi8>
    %wide = arith.extui %x : i8 to i64
    %place = arith.index_cast %i : index to i64
    %term = arith.muli %wide, %place : i64
    %after = arith.addi %before, %term : i64
    affine.yield %after : i64
  }
  return %total : i64
}

// -----

// Without them, a copy ends with a vector that overlaps the one before.
// RUN: terrace opt %s --affine-vectorize='target=x86_64 cpu=x86-64-v3' --canonicalize
// CHECK-LABEL: @kernel
// CHECK: affine.min
// CHECK: store {{.*}} vector<32xi8>
// CHECK-LABEL: @main
// RESULT: 338350
func.func @kernel(%a: memref<101xi8> {llvm.noalias}, %b: memref<101xi8> {llvm.noalias}, %n: index) attributes {no_inline} {
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i] : memref<101xi8>
    affine.store %x, %b[%i] : memref<101xi8>
  }
  return
}

func.func @main() -> i64 {
  %n = arith.constant 101 : index
  %zero = arith.constant 0 : i64
  %a = memref.alloc() : memref<101xi8>
  %b = memref.alloc() : memref<101xi8>
  affine.for %i = 0 to 101 {
    %x = arith.index_cast %i : index to i8
    %y = arith.muli %x, %x : i8
    affine.store %x, %a[%i] : memref<101xi8>
    affine.store %y, %b[%i] : memref<101xi8>
  }
  call @kernel(%a, %b, %n) : (memref<101xi8>, memref<101xi8>, index) -> ()
  %total = affine.for %i = 0 to 101 iter_args(%before = %zero) -> i64 {
    %x = affine.load %b[%i] : memref<101xi8>
    %wide = arith.extui %x : i8 to i64
    %place = arith.index_cast %i : index to i64
    %term = arith.muli %wide, %place : i64
    %after = arith.addi %before, %term : i64
    affine.yield %after : i64
  }
  return %total : i64
}
