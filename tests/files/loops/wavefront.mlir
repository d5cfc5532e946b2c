// Pascal's triangle has no parallel loop, so its tiles run as a pipeline, or for C diagonal by diagonal.
// The corner is 40 choose 20.
// RUN: terrace opt %s --affine-tile=size=4 --affine-parallelize=min-iterations=9
// RUN: terrace opt %s --affine-tile=size=4 --affine-mark-parallel | FileCheck %s --check-prefix=DIAGONALS
// RUN: OMP_NUM_THREADS=2 terrace run %s \
// RUN:   -p 'affine-tile{size=4},affine-parallelize{min-iterations=9},optimize' | FileCheck %s --check-prefix=THREADS
// CHECK-LABEL: func.func @pascal(
// CHECK: cfg.fork @pascal.threads.0{{.*}} {pipelined}
// DIAGONALS: affine.for {{.*}} iter_args
// DIAGONALS: affine.for {{.*}} step 4 {
// DIAGONALS-NEXT: affine.parallel
// THREADS: 137846528820
// RESULT: 137846528820
func.func @pascal(%m: memref<21x21xi64>) {
  affine.for %i = 1 to 21 {
    affine.for %j = 1 to 21 {
      %above = affine.load %m[%i - 1, %j] : memref<21x21xi64>
      %left = affine.load %m[%i, %j - 1] : memref<21x21xi64>
      %sum = arith.addi %above, %left : i64
      affine.store %sum, %m[%i, %j] : memref<21x21xi64>
    }
  }
  return
}

memref.global @table : memref<21x21xi64> = dense<1>

func.func @main() -> i64 {
  %m = memref.get_global @table : memref<21x21xi64>
  call @pascal(%m) : (memref<21x21xi64>) -> ()
  %corner = affine.load %m[20, 20] : memref<21x21xi64>
  return %corner : i64
}
