// RUN: terrace opt %s --affine-schedule='algorithm=pluto:min-fusion tile=32'
// RESULT: -1920638836476862814

// The outer loop loads a bound, so it stays. The nest within it is still interchanged, with that bound as a parameter,
// and its cell is not shared between the parallel iterations. To MLIR that bound is no symbol, so its loop is printed as `scf`.
// CHECK-LABEL: func.func @kernel
// CHECK:         affine.parallel (%[[T:.*]]) =
// CHECK:           %[[CELL:.*]] = memref.alloc() : memref<i64>
// CHECK:           affine.for %[[J:.*]] = 0 to 5
// CHECK:             scf.for %[[I:[a-z0-9]*]] =
// CHECK:               arith.addi %[[J]],
// CHECK:               memref.store %{{.*}}[%{{.*}}, %[[I]]]
// CHECK:           memref.dealloc %[[CELL]]
func.func @kernel(%n: index, %a: memref<10x10xi64>, %b: memref<10x10xi64>) {
  %ten = arith.constant 10 : i64
  affine.parallel (%t) = (0) to (2) {
    %stored = affine.load %b[%t, 1] : memref<10x10xi64>
    %small = arith.remui %stored, %ten : i64
    %width = arith.index_cast %small : i64 to index
    affine.for %i = 0 to %width {
      affine.for %j = 0 to 5 {
        %row = affine.apply affine_map<(t, j) -> (t * 5 + j)>(%t, %j)
        %old = memref.load %a[%row, %i] : memref<10x10xi64>
        %new = arith.muli %old, %old : i64
        memref.store %new, %a[%row, %i] : memref<10x10xi64>
      }
    }
    %total = affine.for %i = 0 to %width iter_args(%sum = %ten) -> i64 {
      %term = affine.load %a[%t * 5, %i] : memref<10x10xi64>
      %more = arith.addi %sum, %term : i64
      affine.yield %more : i64
    }
    affine.store %total, %a[%t * 5, 9] : memref<10x10xi64>
  }
  return
}

func.func @main() -> i64 {
  %n = arith.constant 9 : index
  %salt = arith.constant 4 : index
  %a = call @fill(%n) : (index) -> memref<10x10xi64>
  %b = call @fill(%salt) : (index) -> memref<10x10xi64>
  call @kernel(%n, %a, %b) : (index, memref<10x10xi64>, memref<10x10xi64>) -> ()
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
