// Triangular products get register tiles. A long loop is split into a triangle and a box, and the triangle is cut into
// strips. A nest in a conditional gets a version with nothing beside it.
// RUN: terrace opt %s --affine-vectorize='bits=256 register-tile' --canonicalize
// CHECK-LABEL: @long
// CHECK: affine.for %{{.*}} = 0 to min {{.*}} step 8
// CHECK: :12 = {{.*}} iter_args({{.*}}) -> (vector<8xi32>, vector<8xi32>
// CHECK-LABEL: @guarded
// CHECK: iter_args({{.*}}) -> (vector<8xi32>, vector<8xi32>, vector<8xi32>, vector<8xi32>
// CHECK-LABEL: @main
// RESULT: -29116149776
!matrix = memref<67x67xi32>

func.func @long(%A: !matrix, %C: !matrix, %n: index) {
  %m:2 = memref.distinct_objects %A, %C : !matrix, !matrix
  affine.for %i = 0 to %n {
    affine.for %j = 0 to min affine_map<(i) -> (i + 1, 33)>(%i) {
      affine.for %k = 0 to 19 {
        %0 = affine.load %m#0[%i, %k] : !matrix
        %1 = affine.load %m#0[%j, %k] : !matrix
        %2 = arith.muli %0, %1 : i32
        %3 = affine.load %m#1[%i, %j] : !matrix
        %4 = arith.addi %3, %2 : i32
        affine.store %4, %m#1[%i, %j] : !matrix
      }
    }
  }
  return
}

// One tile of an LU decomposition: the rows from %first on, and the columns from 17 to 36.
func.func @guarded(%C: !matrix, %first: index) {
  affine.for %i = %first to affine_map<()[first] -> (first + 23)>()[%first] {
    affine.if affine_set<(i) : (i >= 18)>(%i) {
      affine.for %k = 0 to 13 {
        affine.for %j = 17 to min affine_map<(i) -> (i, 36)>(%i) {
          %0 = affine.load %C[%i, %k] : !matrix
          %1 = affine.load %C[%k, %j] : !matrix
          %2 = arith.muli %0, %1 : i32
          %3 = affine.load %C[%i, %j] : !matrix
          %4 = arith.subi %3, %2 : i32
          affine.store %4, %C[%i, %j] : !matrix
        }
      }
    }
    affine.for %j = max affine_map<(i) -> (i, 17)>(%i) to 36 {
      %0 = affine.load %C[%i, %j] : !matrix
      %1 = arith.addi %0, %0 : i32
      affine.store %1, %C[%i, %j] : !matrix
    }
  }
  return
}

func.func @main() -> i64 {
  %A = memref.alloca() : !matrix
  %C = memref.alloca() : !matrix
  affine.parallel (%i, %j) = (0, 0) to (67, 67) {
    %0 = affine.apply affine_map<(i, j) -> ((i * 3 + j * 5) mod 7 + 1)>(%i, %j)
    %1 = arith.index_cast %0 : index to i32
    affine.store %1, %A[%i, %j] : !matrix
    affine.store %1, %C[%i, %j] : !matrix
  }
  %n = arith.constant 67 : index
  %across = arith.constant 15 : index
  %below = arith.constant 39 : index
  call @long(%A, %C, %n) : (!matrix, !matrix, index) -> ()
  call @guarded(%C, %across) : (!matrix, index) -> ()
  call @guarded(%C, %below) : (!matrix, index) -> ()
  %total = affine.parallel (%i, %j) = (0, 0) to (67, 67) reduce ("addi") -> i64 {
    %0 = affine.load %C[%i, %j] : !matrix
    %1 = arith.extsi %0 : i32 to i64
    %2 = affine.apply affine_map<(i, j) -> (i * 67 + j + 1)>(%i, %j)
    %3 = arith.index_cast %2 : index to i64
    %4 = arith.muli %1, %3 : i64
    affine.yield %4 : i64
  }
  return %total : i64
}
