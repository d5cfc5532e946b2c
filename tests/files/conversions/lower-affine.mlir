// RUN: terrace opt %s --lower-affine

// Divisions and remainders round as affine maps say, on negative numbers too.
// CHECK-NOT: affine.
// RESULT: 192339969917195250
#mix = affine_map<(i)[n] -> ((i floordiv 4) * 1000003 + (i ceildiv 4) * 10007 + (i mod 4) * 101 + i floordiv 3 - (i ceildiv 3) * 31 + (i mod 3) * 7 + (i floordiv n) * 53 - i mod n)>
func.func @main() -> i64 {
  %n = arith.constant 5 : index
  %prime = arith.constant 1099511628211 : i64
  %hash = affine.for %i = -13 to 14 iter_args(%h = %prime) -> i64 {
    %mixed = affine.apply #mix(%i)[%n]
    %least = affine.min affine_map<(i, m) -> (m, i * 100, 7)>(%i, %mixed)
    %most = affine.max affine_map<(i, m) -> (m, -i)>(%i, %mixed)
    %sum = arith.addi %least, %most : index
    %wide = arith.index_cast %sum : index to i64
    %scaled = arith.muli %h, %prime : i64
    %next = arith.addi %scaled, %wide : i64
    affine.yield %next : i64
  }
  return %hash : i64
}

// -----

// Bounds with several candidates, conditions with and without results, and vectors.
// CHECK-NOT: affine.
// CHECK: vector.load
// CHECK-NOT: affine.
// RESULT: 200
memref.global "private" @data : memref<2x6xi64> = dense<[[1, 2, 3, 4, 5, 6], [70, 80, 90, 100, 110, 120]]>
func.func @main() -> i64 {
  %n = arith.constant 9 : index
  %zero = arith.constant 0 : i64
  %data = memref.get_global @data : memref<2x6xi64>
  %r = affine.for %i = max affine_map<()[n] -> (n - 10, 1)>()[%n] to min affine_map<()[n] -> (n, 5)>()[%n] step 2 iter_args(%sum = %zero) -> i64 {
    affine.if affine_set<(i) : (i - 3 == 0)>(%i) {
      %lanes = affine.vector_load %data[1, %i + 1] : memref<2x6xi64>, vector<2xi64>
      affine.vector_store %lanes, %data[0, %i - 1] : memref<2x6xi64>, vector<2xi64>
    }
    %term = affine.if affine_set<(i)[n] : (i - 2 >= 0, n - i >= 0)>(%i)[%n] -> i64 {
      %above = affine.load %data[0, %i] : memref<2x6xi64>
      affine.yield %above : i64
    } else {
      %below = affine.load %data[1, %i] : memref<2x6xi64>
      affine.yield %below : i64
    }
    %next = arith.addi %sum, %term : i64
    affine.yield %next : i64
  }
  return %r : i64
}

// -----

// CHECK: scf.parallel
// CHECK: scf.reduce
// RESULT: 62341061916672
func.func @main() -> i64 {
  %r:2 = affine.parallel (%i, %j) = (1, -2) to (min(4, 9), 5) step (1, 3) reduce ("addi", "muli") -> (i64, i64) {
    %k = affine.apply affine_map<(i, j) -> (i * 10 + j)>(%i, %j)
    %wide = arith.index_cast %k : index to i64
    affine.yield %wide, %wide : i64, i64
  }
  %product = arith.muli %r#0, %r#1 : i64
  return %product : i64
}
