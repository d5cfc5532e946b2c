// RUN: terrace opt %s --affine-schedule=tile=4
// RUN: terrace opt %s --affine-schedule=algorithm=feautrier
// RESULT: 94201
// RESULT: -7648726998416834956

// The carried values swap places in each iteration and are used after the loops, so they pass through cells. The load
// from %b, which nothing writes, is repeated instead, and leaves the stores to %a free to move.
// CHECK-LABEL: func.func @kernel
// CHECK-COUNT-2: memref.alloca() : memref<i64>
// CHECK-NOT:     memref.alloca
// CHECK:         %[[RESULTS:.*]] = scf.if
// CHECK:         return %[[RESULTS]]
func.func @kernel(%n: index, %a: memref<10x10xi64>, %b: memref<10x10xi64>) -> i64 {
  %one = arith.constant 1 : i64
  %last:2 = affine.for %i = 0 to %n iter_args(%p = %one, %q = %one) -> (i64, i64) {
    %factor = affine.load %b[%i, 0] : memref<10x10xi64>
    affine.for %j = 0 to %n {
      %old = affine.load %a[%j, %i] : memref<10x10xi64>
      %new = arith.muli %old, %factor : i64
      affine.store %new, %a[%j, %i] : memref<10x10xi64>
    }
    %diagonal = affine.load %a[%i, %i] : memref<10x10xi64>
    %next = arith.subi %diagonal, %p : i64
    affine.yield %q, %next : i64, i64
  }
  return %last#0 : i64
}

func.func @main() -> (i64, i64) {
  %n = arith.constant 9 : index
  %salt = arith.constant 4 : index
  %a = call @fill(%n) : (index) -> memref<10x10xi64>
  %b = call @fill(%salt) : (index) -> memref<10x10xi64>
  %apart = call @kernel(%n, %a, %b) : (index, memref<10x10xi64>, memref<10x10xi64>) -> i64
  %same = call @kernel(%n, %a, %a) : (index, memref<10x10xi64>, memref<10x10xi64>) -> i64
  %both = arith.xori %apart, %same : i64
  %hash = call @hash(%a) : (memref<10x10xi64>) -> i64
  return %both, %hash : i64, i64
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
