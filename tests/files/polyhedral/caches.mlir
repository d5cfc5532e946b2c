// A tile of a transposition fills the first cache of the processor.
// RUN: terrace compile %s -O3 --schedule locality --cpu znver3 --mlir-print-ir-after affine-schedule -o %t 2>&1
// RUN: terrace opt %s --affine-schedule=caches=128,1024 | FileCheck %s --check-prefix=LARGE
// CHECK: step 48
// LARGE: step 96
func.func @transpose(%n: index, %a: memref<?x?xf64>, %b: memref<?x?xf64>) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %x = affine.load %a[%j, %i] : memref<?x?xf64>
      affine.store %x, %b[%i, %j] : memref<?x?xf64>
    }
  }
  return
}

// -----

// A product's tiles grow with the caches.
// RUN: terrace compile %s -O3 --cpu alderlake --mlir-print-ir-after affine-schedule -o %t 2>&1
// RUN: terrace compile %s -O3 --cpu haswell --mlir-print-ir-after affine-schedule -o %t 2>&1 | FileCheck %s --check-prefix=SMALL
// CHECK: step 192
// CHECK: step 336
// SMALL: step 96
// SMALL: step 168
func.func @product(%n: index, %a: memref<?x?xf64>, %b: memref<?x?xf64>, %c: memref<?x?xf64>) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      affine.for %k = 0 to %n {
        %x = affine.load %a[%i, %k] : memref<?x?xf64>
        %y = affine.load %b[%k, %j] : memref<?x?xf64>
        %old = affine.load %c[%i, %j] : memref<?x?xf64>
        %term = arith.mulf %x, %y : f64
        %new = arith.addf %old, %term : f64
        affine.store %new, %c[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}

// -----

// Forty sweeps make four tiles of ten, which two threads share evenly, and not three of up to sixteen.
// RUN: terrace opt %s --affine-schedule=caches=32,512
// CHECK: = 0 to 40 step 10
func.func @sweep(%n: index, %a: memref<?xf64>) {
  affine.for %step = 0 to 40 {
    affine.for %i = 1 to %n {
      %left = affine.load %a[%i - 1] : memref<?xf64>
      %right = affine.load %a[%i + 1] : memref<?xf64>
      %sum = arith.addf %left, %right : f64
      affine.store %sum, %a[%i] : memref<?xf64>
    }
  }
  return
}
