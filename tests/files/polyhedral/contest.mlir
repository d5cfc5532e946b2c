// Two sums that read one matrix stay in one loop, although each could have its own best order.
// RUN: terrace opt %s -p 'affine-schedule{caches=32,512 vector-bits=256 min-speedup=1.05}' --remarks
// CHECK-LABEL: func.func @kernel
// CHECK: affine.for
// CHECK-NOT: }
// CHECK: affine.store
// CHECK-NOT: affine.for
// CHECK: affine.store
// CHECK: return
// RESULT: 60
func.func @kernel(%n: index, %a: memref<?x?xi32>, %rows: memref<?xi32>, %columns: memref<?xi32>) {
  // expected-remark @+1 {{loops left as they are: the new ones would be no faster}}
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %x = affine.load %a[%i, %j] : memref<?x?xi32>
      %row = affine.load %rows[%i] : memref<?xi32>
      %longer = arith.addi %row, %x : i32
      affine.store %longer, %rows[%i] : memref<?xi32>
      %y = affine.load %a[%i, %j] : memref<?x?xi32>
      %column = affine.load %columns[%j] : memref<?xi32>
      %higher = arith.addi %column, %y : i32
      affine.store %higher, %columns[%j] : memref<?xi32>
    }
  }
  return
}
memref.global "private" @a : memref<3x3xi32> = dense<[[1, 2, 3], [4, 5, 6], [7, 8, 9]]>
memref.global "private" @rows : memref<3xi32> = dense<0>
memref.global "private" @columns : memref<3xi32> = dense<0>
func.func @main() -> i32 {
  %n = arith.constant 3 : index
  %a = memref.get_global @a : memref<3x3xi32>
  %rows = memref.get_global @rows : memref<3xi32>
  %columns = memref.get_global @columns : memref<3xi32>
  %any_a = memref.cast %a : memref<3x3xi32> to memref<?x?xi32>
  %any_rows = memref.cast %rows : memref<3xi32> to memref<?xi32>
  %any_columns = memref.cast %columns : memref<3xi32> to memref<?xi32>
  func.call @kernel(%n, %any_a, %any_rows, %any_columns) : (index, memref<?x?xi32>, memref<?xi32>, memref<?xi32>) -> ()
  %row = affine.load %rows[1] : memref<3xi32>
  %column = affine.load %columns[1] : memref<3xi32>
  %twice = arith.addi %row, %column : i32
  %result = arith.addi %twice, %twice : i32
  return %result : i32
}

// -----

// A statement leaves the loop of a recurrence, since it then gets lanes.
// CHECK-LABEL: func.func @main
// CHECK: affine.for
// CHECK: arith.divf
// CHECK: affine.for
// CHECK: arith.addf
// RESULT: 6.0
memref.global "private" @a : memref<64xf32> = dense<3.0>
memref.global "private" @sums : memref<64xf32> = dense<0.0>
func.func @main() -> f32 {
  %a = memref.get_global @a : memref<64xf32>
  %sums = memref.get_global @sums : memref<64xf32>
  // expected-remark @+1 {{loops reordered}}
  affine.for %i = 1 to 64 {
    %x = affine.load %a[%i] : memref<64xf32>
    %root = arith.divf %x, %x : f32
    %again = arith.divf %root, %root : f32
    %one = arith.divf %again, %root : f32
    affine.store %one, %a[%i] : memref<64xf32>
    %term = affine.load %a[%i] : memref<64xf32>
    %before = affine.load %sums[%i floordiv 2] : memref<64xf32>
    %sum = arith.addf %before, %term : f32
    affine.store %sum, %sums[%i] : memref<64xf32>
  }
  %last = affine.load %sums[63] : memref<64xf32>
  return %last : f32
}

// -----

// Statements that do not depend on each other are interchanged together.
// RUN: terrace opt %s --affine-schedule=caches=32,512 --remarks
// CHECK-LABEL: func.func @main
// CHECK: affine.for %{{.*}} = 0 to 40
// CHECK-NEXT: affine.for %{{.*}} = 0 to 32
// CHECK-NOT: affine.for
// RESULT: 14
memref.global "private" @a : memref<40x32xi32> = dense<7>
memref.global "private" @b : memref<40x32xi32> = dense<0>
memref.global "private" @c : memref<40x32xi32> = dense<0>
func.func @main() -> i32 {
  %a = memref.get_global @a : memref<40x32xi32>
  %b = memref.get_global @b : memref<40x32xi32>
  %c = memref.get_global @c : memref<40x32xi32>
  // expected-remark @+1 {{loops reordered}}
  affine.for %j = 0 to 32 {
    affine.for %i = 0 to 40 {
      %x = affine.load %a[%i, %j] : memref<40x32xi32>
      affine.store %x, %b[%i, %j] : memref<40x32xi32>
      %y = affine.load %a[%i, %j] : memref<40x32xi32>
      %twice = arith.addi %y, %y : i32
      affine.store %twice, %c[%i, %j] : memref<40x32xi32>
    }
  }
  %last = affine.load %c[39, 31] : memref<40x32xi32>
  return %last : i32
}

// -----

// Time tiles pay only for a grid that is larger than the cache. The calls take one version each.
// RUN: terrace opt %s -p 'affine-schedule{caches=8,64 vector-bits=256 min-speedup=1.05}' --remarks
// CHECK-LABEL: func.func @smooth
// CHECK: affine.if
// CHECK: step
// CHECK: } else {
// CHECK-NEXT: affine.for %{{.*}} = 0 to 16 {
// RESULT: 3.0
// RESULT: 3.0
func.func @smooth(%n: index, %a: memref<?xf32> {llvm.noalias}, %b: memref<?xf32> {llvm.noalias}) {
  %half = arith.constant 0.5 : f32
  // expected-remark @+2 {{loops reordered}}
  // expected-remark @+1 {{the source's loops run if the problem is small}}
  affine.for %step = 0 to 16 {
    affine.for %i = 1 to %n {
      %left = affine.load %a[%i - 1] : memref<?xf32>
      %right = affine.load %a[%i + 1] : memref<?xf32>
      %sum = arith.addf %left, %right : f32
      affine.store %sum, %b[%i] : memref<?xf32>
    }
    affine.for %i = 1 to %n {
      %sum = affine.load %b[%i] : memref<?xf32>
      %mean = arith.mulf %sum, %half : f32
      affine.store %mean, %a[%i] : memref<?xf32>
    }
  }
  return
}
memref.global "private" @a : memref<1200xf32> = dense<3.0>
memref.global "private" @b : memref<1200xf32> = dense<0.0>
func.func @main() -> (f32, f32) {
  %few = arith.constant 9 : index
  %many = arith.constant 1100 : index
  %a = memref.get_global @a : memref<1200xf32>
  %b = memref.get_global @b : memref<1200xf32>
  %any_a = memref.cast %a : memref<1200xf32> to memref<?xf32>
  %any_b = memref.cast %b : memref<1200xf32> to memref<?xf32>
  func.call @smooth(%few, %any_a, %any_b) : (index, memref<?xf32>, memref<?xf32>) -> ()
  %first = affine.load %a[8] : memref<1200xf32>
  func.call @smooth(%many, %any_a, %any_b) : (index, memref<?xf32>, memref<?xf32>) -> ()
  %second = affine.load %a[1099] : memref<1200xf32>
  return %first, %second : f32, f32
}
