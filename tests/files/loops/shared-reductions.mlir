// A sum of floats that `reassoc` frees has the same bits at any number of threads.
// RUN: for threads in 1 2 5; do \
// RUN:   OMP_NUM_THREADS=$threads terrace run %s -p 'affine-parallelize{min-iterations=9},optimize'; done | uniq | wc -l
// RUN: terrace opt %s --affine-parallelize=min-iterations=9 | FileCheck %s --check-prefix=SHARED
// CHECK: 1
// SHARED: cfg.fork
func.func @main() -> i32 {
  %zero = arith.constant 0.0 : f32
  %sum = affine.for %i = 0 to 100000 iter_args(%total = %zero) -> f32 {
    %number = arith.index_cast %i : index to i32
    %real = arith.sitofp %number : i32 to f32
    %root = math.sqrt %real : f32
    %more = arith.addf %total, %root fastmath<reassoc> : f32
    affine.yield %more : f32
  }
  %bits = arith.bitcast %sum : f32 to i32
  return %bits : i32
}

// -----

// A parallel loop of two dimensions with two reductions.
// RUN: terrace opt %s --affine-parallelize=min-iterations=9
// CHECK: cfg.fork
// RESULT: 17997000
// RESULT: 5999
func.func @main() -> (i32, i32) {
  %results:2 = affine.parallel (%i, %j) = (0, 0) to (300, 20) reduce ("addi", "maxs") -> (i32, i32) {
    %position = affine.apply affine_map<(i, j) -> (i * 20 + j)>(%i, %j)
    %number = arith.index_cast %position : index to i32
    affine.yield %number, %number : i32, i32
  }
  return %results#0, %results#1 : i32, i32
}

// -----

// A sum that has to stay in order is not shared.
// RUN: terrace opt %s --affine-parallelize=min-iterations=9
// CHECK-NOT: cfg.fork
func.func @sum(%a: memref<1000xf32>, %start: f32) -> f32 {
  %sum = affine.for %i = 0 to 1000 iter_args(%total = %start) -> f32 {
    %term = affine.load %a[%i] : memref<1000xf32>
    %more = arith.addf %total, %term : f32
    affine.yield %more : f32
  }
  return %sum : f32
}

// -----

// Bytes for a few microseconds are not worth a fork, and a hundred times as many are.
// RUN: terrace opt %s -p 'affine-parallelize{target=x86_64},canonicalize'
// CHECK-LABEL: func.func @short(
// CHECK-NOT: cfg.fork
// CHECK: return
// CHECK-LABEL: func.func @long(
// CHECK: cfg.fork
func.func @short(%a: memref<400x400xi8>, %x: i8) {
  affine.for %i = 0 to 400 {
    affine.for %j = 0 to 400 {
      affine.store %x, %a[%i, %j] : memref<400x400xi8>
    }
  }
  return
}
func.func @long(%a: memref<4000x4000xi8>, %x: i8) {
  affine.for %i = 0 to 4000 {
    affine.for %j = 0 to 4000 {
      affine.store %x, %a[%i, %j] : memref<4000x4000xi8>
    }
  }
  return
}
