// Two of three bytes come from one load, which stops at the last that is used.
// RUN: terrace opt %s --affine-vectorize='bits=128' --canonicalize
// CHECK-LABEL: @kernel
// CHECK: affine.vector_load {{.*}} vector<47xi8>
// CHECK-COUNT-2: vector.shuffle
// CHECK-LABEL: @main
// RESULT: 735107
func.func @kernel(%a: memref<110xi8> {llvm.noalias}, %b: memref<110xi8> {llvm.noalias}, %n: index) attributes {no_inline} {
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i * 3] : memref<110xi8>
    %y = affine.load %a[%i * 3 + 1] : memref<110xi8>
    %sum = arith.addi %x, %y : i8
    affine.store %sum, %b[%i] : memref<110xi8>
  }
  return
}

func.func @main() -> i64 {
  %n = arith.constant 37 : index
  %zero = arith.constant 0 : i64
  %a = memref.alloc() : memref<110xi8>
  %b = memref.alloc() : memref<110xi8>
  affine.for %i = 0 to 110 {
    %x = arith.index_cast %i : index to i8
    %y = arith.muli %x, %x : i8
    affine.store %x, %a[%i] : memref<110xi8>
    affine.store %y, %b[%i] : memref<110xi8>
  }
  call @kernel(%a, %b, %n) : (memref<110xi8>, memref<110xi8>, index) -> ()
  %total = affine.for %i = 0 to 110 iter_args(%before = %zero) -> i64 {
    %x = affine.load %b[%i] : memref<110xi8>
    %wide = arith.extui %x : i8 to i64
    %place = arith.index_cast %i : index to i64
    %term = arith.muli %wide, %place : i64
    %after = arith.addi %before, %term : i64
    affine.yield %after : i64
  }
  return %total : i64
}

// -----

// A store with gaps leaves them out by a mask.
// RUN: terrace opt %s --affine-vectorize='target=x86_64 cpu=x86-64-v4' --canonicalize
// CHECK-LABEL: @kernel
// CHECK: vector.maskedstore
// CHECK-LABEL: @main
// RESULT: 3581526
func.func @kernel(%a: memref<74xi16> {llvm.noalias}, %b: memref<74xi16> {llvm.noalias}, %n: index) attributes {no_inline} {
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i] : memref<74xi16>
    affine.store %x, %b[%i * 2 + 1] : memref<74xi16>
  }
  return
}

func.func @main() -> i64 {
  %n = arith.constant 37 : index
  %zero = arith.constant 0 : i64
  %a = memref.alloc() : memref<74xi16>
  %b = memref.alloc() : memref<74xi16>
  affine.for %i = 0 to 74 {
    %x = arith.index_cast %i : index to i16
    %y = arith.muli %x, %x : i16
    affine.store %x, %a[%i] : memref<74xi16>
    affine.store %y, %b[%i] : memref<74xi16>
  }
  call @kernel(%a, %b, %n) : (memref<74xi16>, memref<74xi16>, index) -> ()
  %total = affine.for %i = 0 to 74 iter_args(%before = %zero) -> i64 {
    %x = affine.load %b[%i] : memref<74xi16>
    %wide = arith.extui %x : i16 to i64
    %place = arith.index_cast %i : index to i64
    %term = arith.muli %wide, %place : i64
    %after = arith.addi %before, %term : i64
    affine.yield %after : i64
  }
  return %total : i64
}

// -----

// Where all goes backwards, no lanes are turned round.
// RUN: terrace opt %s --affine-vectorize='bits=128' --canonicalize
// CHECK-LABEL: @kernel
// CHECK-NOT: vector.shuffle
// CHECK: affine.vector_store
// CHECK-NOT: vector.shuffle
// CHECK-LABEL: @main
// RESULT: 459762
func.func @kernel(%a: memref<37xi32> {llvm.noalias}, %b: memref<37xi32> {llvm.noalias}, %n: index) attributes {no_inline} {
  affine.for %i = 0 to %n {
    %x = affine.load %a[36 - %i] : memref<37xi32>
    %y = affine.load %b[36 - %i] : memref<37xi32>
    %sum = arith.addi %x, %y : i32
    affine.store %sum, %b[36 - %i] : memref<37xi32>
  }
  return
}

func.func @main() -> i64 {
  %n = arith.constant 37 : index
  %zero = arith.constant 0 : i64
  %a = memref.alloc() : memref<37xi32>
  %b = memref.alloc() : memref<37xi32>
  affine.for %i = 0 to 37 {
    %x = arith.index_cast %i : index to i32
    %y = arith.muli %x, %x : i32
    affine.store %x, %a[%i] : memref<37xi32>
    affine.store %y, %b[%i] : memref<37xi32>
  }
  call @kernel(%a, %b, %n) : (memref<37xi32>, memref<37xi32>, index) -> ()
  %total = affine.for %i = 0 to 37 iter_args(%before = %zero) -> i64 {
    %x = affine.load %b[%i] : memref<37xi32>
    %wide = arith.extui %x : i32 to i64
    %place = arith.index_cast %i : index to i64
    %term = arith.muli %wide, %place : i64
    %after = arith.addi %before, %term : i64
    affine.yield %after : i64
  }
  return %total : i64
}
