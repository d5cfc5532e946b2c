// RUN: terrace opt %s --forward-loads

// A store beside a place leaves it known. One to a buffer that may be the same does not, and a store that such a
// buffer may read is not dead.
// CHECK-LABEL: @f
// CHECK: affine.store %c2_i64, %arg0[%arg2 + 1]
// CHECK-NEXT: affine.store %c3_i64, %arg0[%arg2]
// CHECK-NEXT: affine.load %arg1
// CHECK-NEXT: affine.store %c2_i64, %arg0[%arg2]
// CHECK-NEXT: affine.store %c1_i64, %arg1
// CHECK-NEXT: affine.load %arg0
// RESULT: 4
func.func @f(%a: memref<4xi64>, %b: memref<4xi64>, %i: index) -> i64 {
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i64
  %three = arith.constant 3 : i64
  affine.store %one, %a[%i] : memref<4xi64>
  affine.store %two, %a[%i + 1] : memref<4xi64>
  affine.store %three, %a[%i] : memref<4xi64>
  %beside = affine.load %a[%i + 1] : memref<4xi64>
  %other = affine.load %b[%i] : memref<4xi64>
  affine.store %beside, %a[%i] : memref<4xi64>
  affine.store %one, %b[%i] : memref<4xi64>
  %last = affine.load %a[%i] : memref<4xi64>
  %r = arith.addi %last, %other : i64
  return %r : i64
}
func.func @main() -> i64 {
  %m = memref.alloca() : memref<4xi64>
  %i = arith.constant 2 : index
  %r = call @f(%m, %m, %i) : (memref<4xi64>, memref<4xi64>, index) -> i64
  return %r : i64
}

// -----

// A call changes only what it can reach, and a loop changes its buffer from the second iteration on.
// CHECK-LABEL: @main
// CHECK: call @bump
// CHECK-NEXT: memref.load
// CHECK-NEXT: scf.for
// CHECK-NEXT: memref.load
// RESULT: 45
func.func @bump(%cell: memref<i64>) {
  %old = memref.load %cell[] : memref<i64>
  %new = arith.addi %old, %old : i64
  memref.store %new, %cell[] : memref<i64>
  return
}
func.func @main() -> i64 {
  %one = arith.constant 1 : i64
  %five = arith.constant 5 : i64
  %own = memref.alloca() : memref<i64>
  %lent = memref.alloca() : memref<i64>
  memref.store %five, %own[] : memref<i64>
  memref.store %five, %lent[] : memref<i64>
  call @bump(%lent) : (memref<i64>) -> ()
  %a = memref.load %own[] : memref<i64>
  %b = memref.load %lent[] : memref<i64>
  scf.for %i = %one to %a step %one : i64 {
    %old = memref.load %own[] : memref<i64>
    %new = arith.addi %old, %b : i64
    memref.store %new, %own[] : memref<i64>
  }
  %r = memref.load %own[] : memref<i64>
  return %r : i64
}

// -----

// A sum in memory is carried round the loop, and is still right when it is one of its own terms.
// RUN: terrace opt %s --convert-scf-to-cf --rotate-loops --forward-loads
// CHECK-LABEL: @total
// CHECK: memref.load %arg0
// CHECK-NEXT: cf.br
// CHECK-NOT: memref.load %arg0
// CHECK: memref.store
// RESULT: 4642
func.func @total(%sum: memref<4xi64>, %terms: memref<4xi64>, %at: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %term = memref.load %terms[%i] : memref<4xi64>
    %old = memref.load %sum[%at] : memref<4xi64>
    %new = arith.addi %old, %term : i64
    memref.store %new, %sum[%at] : memref<4xi64>
  }
  return
}
memref.global "private" @data : memref<4xi64> = dense<[1, 20, 300, 4000]>
func.func @main() -> i64 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %data = memref.get_global @data : memref<4xi64>
  call @total(%data, %data, %c2, %c4) : (memref<4xi64>, memref<4xi64>, index, index) -> ()
  // Out of bounds, but in a loop that does not run.
  call @total(%data, %data, %c4, %c0) : (memref<4xi64>, memref<4xi64>, index, index) -> ()
  %r = memref.load %data[%c2] : memref<4xi64>
  return %r : i64
}

// -----

// Vectors that overlap in one lane.
// CHECK: vector.store
// CHECK: memref.store
// CHECK: vector.load
// RESULT: 9
func.func @main() -> i64 {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %nine = arith.constant 9 : i64
  %lanes = arith.constant dense<[1, 2, 3, 4]> : vector<4xi64>
  %m = memref.alloca() : memref<8xi64>
  vector.store %lanes, %m[%c0] : memref<8xi64>, vector<4xi64>
  memref.store %nine, %m[%c3] : memref<8xi64>
  %again = vector.load %m[%c0] : memref<8xi64>, vector<4xi64>
  %r = vector.extract %again[3] : i64 from vector<4xi64>
  return %r : i64
}

// -----

// Buffers that are promised to be apart, and different globals, do not disturb each other.
// CHECK-LABEL: @promised
// CHECK-NEXT: memref.distinct_objects
// CHECK-NEXT: memref.load
// CHECK-NEXT: arith.addi
// CHECK-NEXT: memref.store
// CHECK-NEXT: return
// CHECK-LABEL: @main
// CHECK: memref.store
// CHECK-NEXT: memref.store
// CHECK-NEXT: call @promised
// RESULT: 7
memref.global "private" @first : memref<i64> = dense<0>
memref.global "private" @second : memref<i64> = dense<0>
func.func @promised(%a: memref<i64>, %b: memref<i64>, %x: i64) {
  %sum, %term = memref.distinct_objects %a, %b : memref<i64>, memref<i64>
  memref.store %x, %sum[] : memref<i64>
  %y = memref.load %term[] : memref<i64>
  %old = memref.load %sum[] : memref<i64>
  %new = arith.addi %old, %y : i64
  memref.store %new, %sum[] : memref<i64>
  return
}
func.func @main() -> i64 {
  %three = arith.constant 3 : i64
  %four = arith.constant 4 : i64
  %first = memref.get_global @first : memref<i64>
  %second = memref.get_global @second : memref<i64>
  memref.store %three, %first[] : memref<i64>
  memref.store %four, %second[] : memref<i64>
  %x = memref.load %first[] : memref<i64>
  call @promised(%first, %second, %x) : (memref<i64>, memref<i64>, i64) -> ()
  %r = memref.load %first[] : memref<i64>
  return %r : i64
}

// -----

// Vectors in different rows are apart, so a sum that is updated twice is stored once.
// CHECK: affine.vector_store %{{.*}}[1, 0]
// CHECK-NEXT: arith.muli
// CHECK-NEXT: affine.vector_store %{{.*}}[0, 1]
// CHECK-NOT: affine.vector_
// RESULT: 9
func.func @main() -> i64 {
  %lanes = arith.constant dense<[2, 3]> : vector<2xi64>
  %m = memref.alloca() : memref<2x3xi64>
  affine.vector_store %lanes, %m[0, 1] : memref<2x3xi64>, vector<2xi64>
  affine.vector_store %lanes, %m[1, 0] : memref<2x3xi64>, vector<2xi64>
  %old = affine.vector_load %m[0, 1] : memref<2x3xi64>, vector<2xi64>
  %new = arith.muli %old, %lanes : vector<2xi64>
  affine.vector_store %new, %m[0, 1] : memref<2x3xi64>, vector<2xi64>
  %r = affine.load %m[0, 2] : memref<2x3xi64>
  return %r : i64
}
