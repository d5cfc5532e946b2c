// A distance of four allows four lanes, and what is stored stays in a register.
// RUN: terrace opt %s --affine-vectorize='bits=256' --canonicalize
// CHECK-LABEL: @kernel
// CHECK: affine.for {{.*}} step 4 iter_args({{.*}}) -> (vector<4xi32>)
// CHECK-LABEL: @main
// RESULT: 76110
func.func @kernel(%a: memref<41xi32> {llvm.noalias}, %b: memref<41xi32> {llvm.noalias}, %n: index) attributes {no_inline} {
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i] : memref<41xi32>
    %y = affine.load %b[%i] : memref<41xi32>
    %sum = arith.addi %x, %y : i32
    affine.store %sum, %b[%i + 4] : memref<41xi32>
  }
  return
}

func.func @main() -> i64 {
  %n = arith.constant 37 : index
  %zero = arith.constant 0 : i64
  %a = memref.alloc() : memref<41xi32>
  %b = memref.alloc() : memref<41xi32>
  affine.for %i = 0 to 41 {
    %x = arith.index_cast %i : index to i32
    %y = arith.muli %x, %x : i32
    affine.store %x, %a[%i] : memref<41xi32>
    affine.store %y, %b[%i] : memref<41xi32>
  }
  call @kernel(%a, %b, %n) : (memref<41xi32>, memref<41xi32>, index) -> ()
  %total = affine.for %i = 0 to 41 iter_args(%before = %zero) -> i64 {
    %x = affine.load %b[%i] : memref<41xi32>
    %wide = arith.extui %x : i32 to i64
    %place = arith.index_cast %i : index to i64
    %term = arith.muli %wide, %place : i64
    %after = arith.addi %before, %term : i64
    affine.yield %after : i64
  }
  return %total : i64
}

// -----

// A distance that is not known is tested. Here it is too short.
// RUN: terrace opt %s --affine-vectorize='bits=128' --canonicalize
// CHECK-LABEL: @kernel
// CHECK: arith.cmpi uge
// CHECK: affine.vector_store
// CHECK-LABEL: @main
// RESULT: 92586
func.func @kernel(%a: memref<40xi32> {llvm.noalias}, %b: memref<40xi32> {llvm.noalias}, %n: index) attributes {no_inline} {
  affine.for %i = 0 to 37 {
    %x = affine.load %a[%i] : memref<40xi32>
    %y = affine.load %b[%i] : memref<40xi32>
    %sum = arith.addi %x, %y : i32
    affine.store %sum, %b[%i + symbol(%n)] : memref<40xi32>
  }
  return
}

func.func @main() -> i64 {
  %n = arith.constant 3 : index
  %zero = arith.constant 0 : i64
  %a = memref.alloc() : memref<40xi32>
  %b = memref.alloc() : memref<40xi32>
  affine.for %i = 0 to 40 {
    %x = arith.index_cast %i : index to i32
    %y = arith.muli %x, %x : i32
    affine.store %x, %a[%i] : memref<40xi32>
    affine.store %y, %b[%i] : memref<40xi32>
  }
  call @kernel(%a, %b, %n) : (memref<40xi32>, memref<40xi32>, index) -> ()
  %total = affine.for %i = 0 to 40 iter_args(%before = %zero) -> i64 {
    %x = affine.load %b[%i] : memref<40xi32>
    %wide = arith.extui %x : i32 to i64
    %place = arith.index_cast %i : index to i64
    %term = arith.muli %wide, %place : i64
    %after = arith.addi %before, %term : i64
    affine.yield %after : i64
  }
  return %total : i64
}

// -----

// A load moves up before the store that would overwrite its later lanes.
// RUN: terrace opt %s --affine-vectorize='bits=128' --canonicalize
// CHECK-LABEL: @kernel
// CHECK-COUNT-2: affine.vector_load
// CHECK: affine.vector_store
// CHECK-LABEL: @main
// RESULT: 67525
func.func @kernel(%a: memref<38xi32> {llvm.noalias}, %b: memref<38xi32> {llvm.noalias}, %n: index) attributes {no_inline} {
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i] : memref<38xi32>
    %y = arith.addi %x, %x : i32
    affine.store %y, %a[%i] : memref<38xi32>
    %next = affine.load %a[%i + 1] : memref<38xi32>
    affine.store %next, %b[%i] : memref<38xi32>
  }
  return
}

func.func @main() -> i64 {
  %n = arith.constant 37 : index
  %zero = arith.constant 0 : i64
  %a = memref.alloc() : memref<38xi32>
  %b = memref.alloc() : memref<38xi32>
  affine.for %i = 0 to 38 {
    %x = arith.index_cast %i : index to i32
    %y = arith.muli %x, %x : i32
    affine.store %x, %a[%i] : memref<38xi32>
    affine.store %y, %b[%i] : memref<38xi32>
  }
  call @kernel(%a, %b, %n) : (memref<38xi32>, memref<38xi32>, index) -> ()
  %total = affine.for %i = 0 to 38 iter_args(%before = %zero) -> i64 {
    %x = affine.load %b[%i] : memref<38xi32>
    %wide = arith.extui %x : i32 to i64
    %place = arith.index_cast %i : index to i64
    %term = arith.muli %wide, %place : i64
    %after = arith.addi %before, %term : i64
    affine.yield %after : i64
  }
  return %total : i64
}

// -----

// The loop is cut where two references pass each other.
// RUN: terrace opt %s --affine-vectorize='bits=128' --canonicalize
// CHECK-LABEL: @kernel
// CHECK: affine.vector_store
// CHECK: affine.store
// CHECK: affine.vector_store
// CHECK-LABEL: @main
// RESULT: 533253
func.func @kernel(%a: memref<37xi32> {llvm.noalias}, %b: memref<37xi32> {llvm.noalias}, %n: index) attributes {no_inline} {
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i] : memref<37xi32>
    %y = affine.load %b[symbol(%n) - 1 - %i] : memref<37xi32>
    %sum = arith.addi %x, %y : i32
    affine.store %sum, %b[%i] : memref<37xi32>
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
