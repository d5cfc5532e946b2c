// RUN: terrace opt %s --affine-schedule='tile=4 inner-tile=8'
// RESULT: 2793058438860156678

// The scaling leaves the nest, the product is tiled with j innermost, and the source's loops stay for overlapping memrefs.
// CHECK-LABEL: func.func @kernel
// CHECK:       scf.if
// CHECK-NEXT:    %[[M:.*]]:3 = memref.distinct_objects
// CHECK:         affine.store
// CHECK:         affine.for %[[II:.*]] = 0 to %{{.*}} step 4
// CHECK-NEXT:      affine.for %[[JJ:.*]] = 0 to %{{.*}} step 8
// CHECK-NEXT:        affine.for %[[KK:.*]] = 0 to %{{.*}} step 4
// CHECK-NEXT:          affine.for %[[I:.*]] = #{{.*}}(%[[II]]) to min
// CHECK-NEXT:            affine.for %[[K:.*]] = #{{.*}}(%[[KK]]) to min
// CHECK-NEXT:              affine.for %[[J:.*]] = #{{.*}}(%[[JJ]]) to min
// CHECK-NEXT:                affine.load %[[M]]#1[%[[I]], %[[K]]]
// CHECK-NEXT:                affine.load %[[M]]#2[%[[K]], %[[J]]]
// CHECK:       } else {
// CHECK-NOT:     step
// CHECK:       return
func.func @kernel(%n: index, %c: memref<10x10xi64>, %a: memref<10x10xi64>, %b: memref<10x10xi64>) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %old = affine.load %c[%i, %j] : memref<10x10xi64>
      %twice = arith.addi %old, %old : i64
      affine.store %twice, %c[%i, %j] : memref<10x10xi64>
      affine.for %k = 0 to %n {
        %x = affine.load %a[%i, %k] : memref<10x10xi64>
        %y = affine.load %b[%k, %j] : memref<10x10xi64>
        %z = affine.load %c[%i, %j] : memref<10x10xi64>
        %product = arith.muli %x, %y : i64
        %sum = arith.addi %z, %product : i64
        affine.store %sum, %c[%i, %j] : memref<10x10xi64>
      }
    }
  }
  return
}

func.func @main() -> i64 {
  %n = arith.constant 9 : index
  %salt = arith.constant 4 : index
  %a = call @fill(%n) : (index) -> memref<10x10xi64>
  %b = call @fill(%salt) : (index) -> memref<10x10xi64>
  call @kernel(%n, %a, %b, %b) : (index, memref<10x10xi64>, memref<10x10xi64>, memref<10x10xi64>) -> ()
  call @kernel(%n, %a, %b, %a) : (index, memref<10x10xi64>, memref<10x10xi64>, memref<10x10xi64>) -> ()
  %hash = call @hash(%a) : (memref<10x10xi64>) -> i64
  return %hash : i64
}

func.func private @fill(%salt: index) -> memref<10x10xi64> {
  %m = memref.alloc() : memref<10x10xi64>
  affine.for %i = 0 to 10 {
    affine.for %j = 0 to 10 {
      %k = affine.apply affine_map<(i, j)[s] -> ((i * 5 + j * 11 + s) mod 23)>(%i, %j)[%salt]
      %v = arith.index_cast %k : index to i64
      affine.store %v, %m[%i, %j] : memref<10x10xi64>
    }
  }
  return %m : memref<10x10xi64>
}

func.func private @hash(%m: memref<10x10xi64>) -> i64 {
  %prime = arith.constant 31 : i64
  %all = affine.for %k = 0 to 100 iter_args(%before = %prime) -> i64 {
    %v = affine.load %m[%k floordiv 10, %k mod 10] : memref<10x10xi64>
    %scaled = arith.muli %before, %prime : i64
    %after = arith.addi %scaled, %v : i64
    affine.yield %after : i64
  }
  return %all : i64
}
