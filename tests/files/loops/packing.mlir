// C[i][j] += 3 A[i][k] A[j][k] over one tile: both factors are packed, and the sums stay in registers.
// RUN: terrace opt %s --affine-vectorize='bits=256 register-tile=true' --canonicalize
// CHECK-LABEL: @update
// CHECK: memref.alloc() {terrace.may_fail}
// CHECK-COUNT-2: memref.view
// CHECK: vector.from_elements
// CHECK: iter_args({{.*}}) -> (vector<4xf64>, vector<4xf64>, vector<4xf64>, vector<4xf64>
// RESULT: 10187474
func.func @update(%A: memref<40x40xf64>, %C: memref<40x40xf64>, %n: index) {
  %three = arith.constant 3.0 : f64
  affine.for %i = 0 to min affine_map<()[n] -> (n, 96)>()[%n] {
    affine.for %j = 0 to min affine_map<()[n] -> (n, 96)>()[%n] {
      affine.for %k = 0 to min affine_map<()[n] -> (n - 2, 128)>()[%n] {
        %0 = affine.load %A[%i, %k] : memref<40x40xf64>
        %1 = arith.mulf %three, %0 : f64
        %2 = affine.load %A[%j, %k] : memref<40x40xf64>
        %3 = arith.mulf %1, %2 : f64
        %4 = affine.load %C[%i, %j] : memref<40x40xf64>
        %5 = arith.addf %4, %3 : f64
        affine.store %5, %C[%i, %j] : memref<40x40xf64>
      }
    }
  }
  return
}

func.func @main() -> i64 {
  %A = memref.alloca() : memref<40x40xf64>
  %C = memref.alloca() : memref<40x40xf64>
  affine.for %i = 0 to 40 {
    affine.for %j = 0 to 40 {
      %0 = affine.apply affine_map<(i, j) -> ((i * 3 + j * 5) mod 7)>(%i, %j)
      %1 = arith.index_cast %0 : index to i32
      %2 = arith.sitofp %1 : i32 to f64
      affine.store %2, %A[%i, %j] : memref<40x40xf64>
      affine.store %2, %C[%i, %j] : memref<40x40xf64>
    }
  }
  %n = arith.constant 23 : index
  call @update(%A, %C, %n) : (memref<40x40xf64>, memref<40x40xf64>, index) -> ()
  %total = affine.parallel (%i, %j) = (0, 0) to (40, 40) reduce ("addi") -> i64 {
    %0 = affine.load %C[%i, %j] : memref<40x40xf64>
    %1 = arith.fptosi %0 : f64 to i64
    %2 = affine.apply affine_map<(i, j) -> (i * 2 + j)>(%i, %j)
    %3 = arith.index_cast %2 : index to i64
    %4 = arith.muli %1, %3 : i64
    affine.yield %4 : i64
  }
  return %total : i64
}
