// A minimum of floats with its position. NaNs lose, and of equal keys the first wins, with its sign of zero.
// RUN: terrace opt %s --affine-vectorize
// CHECK: arith.cmpf olt, {{.*}} : vector<4xf32>
// RESULT: -2147483648
// RESULT: 6
memref.global @keys : memref<19xf32> = dense<[0x7FC00000, 5.0, 4.0, 3.0, 0x7FC00000, 1.0, -0.0, 2.0, 0.0, 0.0, 7.0, 0.0, 0.0,
  0x7FC00000, 0.0, 3.0, 0.0, 1.0, 0.0]>
func.func @search(%keys: memref<19xf32>, %n: index) -> (f32, index) {
  %high = arith.constant 9.0 : f32
  %none = arith.constant -1 : index
  %found:2 = affine.for %i = 0 to %n iter_args(%least = %high, %at = %none) -> (f32, index) {
    %key = affine.load %keys[%i] : memref<19xf32>
    %wins = arith.cmpf olt, %key, %least : f32
    %new:2 = scf.if %wins -> (f32, index) {
      scf.yield %key, %i : f32, index
    } else {
      scf.yield %least, %at : f32, index
    }
    affine.yield %new#0, %new#1 : f32, index
  }
  return %found#0, %found#1 : f32, index
}
func.func @main() -> (i32, index) {
  %keys = memref.get_global @keys : memref<19xf32>
  %n = arith.constant 19 : index
  %found:2 = func.call @search(%keys, %n) : (memref<19xf32>, index) -> (f32, index)
  %bits = arith.bitcast %found#0 : f32 to i32
  return %bits, %found#1 : i32, index
}

// -----

// A subscript that is carried becomes affine. The prefix sums of 0, 1, 2 and so on are stored last first.
// CHECK: vector.shuffle
// RESULT: 4851
// RESULT: 1
// RESULT: 0
func.func @main() -> (i32, i32, index) {
  %a = memref.alloca() : memref<100xi32>
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : index
  %top = arith.constant 99 : index
  %last:2 = affine.for %i = 0 to 99 iter_args(%total = %zero, %j = %top) -> (i32, index) {
    %term = arith.index_cast %i : index to i32
    %sum = arith.addi %total, %term : i32
    memref.store %sum, %a[%j] : memref<100xi32>
    %next = arith.subi %j, %one : index
    affine.yield %sum, %next : i32, index
  }
  %whole = affine.load %a[1] : memref<100xi32>
  %second = affine.load %a[98] : memref<100xi32>
  return %whole, %second, %last#1 : i32, i32, index
}

// -----

// A hash by Horner's rule, a conditional sum and the previous element, in one loop over the squares below 101.
// CHECK: vector.reduction <add>
// RESULT: 1181075695
// RESULT: -3850
// RESULT: 10000
func.func @main() -> (i32, i32, i32) {
  %zero = arith.constant 0 : i32
  %factor = arith.constant 33 : i32
  %limit = arith.constant 50 : i32
  %results:3 = affine.for %i = 0 to 101 iter_args(%hash = %factor, %sum = %zero, %previous = %zero) -> (i32, i32, i32) {
    %number = arith.index_cast %i : index to i32
    %square = arith.muli %number, %number : i32
    %scaled = arith.muli %hash, %factor : i32
    %new_hash = arith.addi %scaled, %square : i32
    %step = arith.subi %square, %previous : i32
    %is_small = arith.cmpi slt, %step, %limit : i32
    %new_sum = scf.if %is_small -> i32 {
      %more = arith.addi %sum, %square : i32
      scf.yield %more : i32
    } else {
      %less = arith.subi %sum, %step : i32
      scf.yield %less : i32
    }
    affine.yield %new_hash, %new_sum, %square : i32, i32, i32
  }
  return %results#0, %results#1, %results#2 : i32, i32, i32
}

// -----

// Every part of a loop over an `i32` range keeps its times in 32 bits, also when it is peeled for alignment.
// RUN: terrace opt %s --affine-vectorize='bits=256 register-tile'
// CHECK-NOT: xi64>
// CHECK: vector<{{[0-9]+}}xi32>
// CHECK-NOT: xi64>
func.func @last_negative(%a: memref<?xi32>, %n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %end = arith.index_cast %n : i32 to index
  %last = affine.for %i = 0 to %end iter_args(%at = %n) -> i32 {
    %x = affine.load %a[%i] : memref<?xi32>
    %is_negative = arith.cmpi slt, %x, %zero : i32
    %here = arith.index_cast %i : index to i32
    %new = arith.select %is_negative, %here, %at : i32
    affine.yield %new : i32
  }
  return %last : i32
}
