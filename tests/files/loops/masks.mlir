// Lanes that disagree run both branches. %short has 13 elements, and is read only where the condition keeps within them.
// RUN: terrace opt %s --affine-vectorize='bits=256 masks' --canonicalize
// CHECK-LABEL: @update
// CHECK: vector.maskedload
// CHECK: vector.reduction <or>
// CHECK: scf.if
// CHECK: vector.maskedstore
// CHECK: arith.select
// CHECK-LABEL: @main
// RUN: terrace opt %s --affine-vectorize='bits=256 masks' --canonicalize --lower-affine --convert-scf-to-cf \
// RUN:   | mlir-opt-22 | FileCheck %s --check-prefix=UPSTREAM
// UPSTREAM: vector.maskedstore
// RUN: terrace compile %s --cpu x86-64-v3 --emit asm | FileCheck %s --check-prefix=AVX
// AVX: vmovmskps
// AVX: vmaskmovps {{.*}}), %ymm
// AVX: vmaskmovps %ymm{{.*}})
// RESULT: 29614
func.func @update(%keys: memref<40xi32>, %short: memref<13xi32>, %out: memref<40xi32>, %sums: memref<40xi32>) {
  %limit = arith.constant 13 : i32
  %odd = arith.constant 1 : i32
  affine.for %i = 0 to 40 {
    %key = affine.load %keys[%i] : memref<40xi32>
    %is_inside = arith.cmpi slt, %key, %limit : i32
    %sum = scf.if %is_inside -> i32 {
      %found = affine.load %short[%i] : memref<13xi32>
      %low = arith.andi %found, %odd : i32
      %is_odd = arith.cmpi eq, %low, %odd : i32
      scf.if %is_odd {
        affine.store %found, %out[%i] : memref<40xi32>
      }
      scf.yield %found : i32
    } else {
      %doubled = arith.addi %key, %key : i32
      scf.yield %doubled : i32
    }
    affine.store %sum, %sums[%i] : memref<40xi32>
  }
  return
}

func.func @main() -> i32 {
  %zero = arith.constant 0 : i32
  %three = arith.constant 3 : i32
  %keys = memref.alloc() : memref<40xi32>
  %short = memref.alloc() : memref<13xi32>
  %out = memref.alloc() : memref<40xi32>
  %sums = memref.alloc() : memref<40xi32>
  affine.for %i = 0 to 40 {
    %key = arith.index_cast %i : index to i32
    affine.store %key, %keys[%i] : memref<40xi32>
    affine.store %three, %out[%i] : memref<40xi32>
  }
  affine.for %i = 0 to 13 {
    %key = arith.index_cast %i : index to i32
    %square = arith.muli %key, %key : i32
    affine.store %square, %short[%i] : memref<13xi32>
  }
  call @update(%keys, %short, %out, %sums) : (memref<40xi32>, memref<13xi32>, memref<40xi32>, memref<40xi32>) -> ()
  %total = affine.for %i = 0 to 40 iter_args(%before = %zero) -> i32 {
    %stored = affine.load %out[%i] : memref<40xi32>
    %sum = affine.load %sums[%i] : memref<40xi32>
    %both = arith.muli %stored, %sum : i32
    %after = arith.addi %before, %both : i32
    affine.yield %after : i32
  }
  return %total : i32
}

// -----

// Masked ops as they are written, on lanes that x86 masks and on lanes that it does not.
// RUN: terrace run %s --cpu x86-64
// RUN: terrace run %s --target hexagon
// CHECK: 1123
// CHECK-NEXT: 1123
// RESULT: 1123
// RESULT: 1123
func.func @move(%floats: memref<5xf64>, %bytes: memref<5xi8>, %at: index, %count: index) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %lanes = vector.step : vector<7xindex>
  %counts = vector.broadcast %count : index to vector<7xindex>
  %read = arith.cmpi ult, %lanes, %counts : vector<7xindex>
  %written = arith.constant dense<[true, true, false, true, false, false, false]> : vector<7xi1>
  %other_floats = arith.constant dense<3.0> : vector<7xf64>
  %other_bytes = arith.constant dense<3> : vector<7xi8>
  %f = vector.maskedload %floats[%at], %read, %other_floats : memref<5xf64>, vector<7xi1>, vector<7xf64> into vector<7xf64>
  %b = vector.maskedload %bytes[%at], %read, %other_bytes : memref<5xi8>, vector<7xi1>, vector<7xi8> into vector<7xi8>
  vector.maskedstore %floats[%c0], %written, %f : memref<5xf64>, vector<7xi1>, vector<7xf64>
  vector.maskedstore %bytes[%c0], %written, %b : memref<5xi8>, vector<7xi1>, vector<7xi8>
  return
}

memref.global "private" @floats : memref<5xf64> = dense<[7.0, 8.0, 2.0, 1.0, 1.0]>
memref.global "private" @bytes : memref<5xi8> = dense<[7, 8, 2, 1, 1]>

func.func @main() -> (i32, i32) {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %ten = arith.constant 10 : i32
  %floats = memref.get_global @floats : memref<5xf64>
  %bytes = memref.get_global @bytes : memref<5xi8>
  call @move(%floats, %bytes, %c3, %c2) : (memref<5xf64>, memref<5xi8>, index, index) -> ()
  %digits:2 = affine.for %i = 0 to 4 iter_args(%f = %zero, %b = %zero) -> (i32, i32) {
    %float = affine.load %floats[%i] : memref<5xf64>
    %byte = affine.load %bytes[%i] : memref<5xi8>
    %f_digit = arith.fptosi %float : f64 to i32
    %b_digit = arith.extsi %byte : i8 to i32
    %f_high = arith.muli %f, %ten : i32
    %b_high = arith.muli %b, %ten : i32
    %f_next = arith.addi %f_high, %f_digit : i32
    %b_next = arith.addi %b_high, %b_digit : i32
    affine.yield %f_next, %b_next : i32, i32
  }
  return %digits#0, %digits#1 : i32, i32
}
