// A sum of unknown length moves from its variable to its result, unless the nest also reads that memref.
// RUN: terrace opt %s --affine-sum-in-place --canonicalize
// CHECK-LABEL: @product
// CHECK: affine.store %c0_i32, %[[C:.*]][%[[I:.*]], %[[J:.*]]] : memref<19x19xi32>
// CHECK: affine.for
// CHECK: affine.load %[[C]][%[[I]], %[[J]]]
// CHECK-LABEL: @overlapping
// CHECK: affine.store %c0_i32, %{{.*}}[] : memref<i32>
// RESULT: 2378975093
!matrix = memref<19x19xi32>

func.func @product(%A: !matrix, %C: !matrix, %n: index) {
  %m:2 = memref.distinct_objects %A, %C : !matrix, !matrix
  %zero = arith.constant 0 : i32
  %sum = memref.alloca() : memref<i32>
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      affine.store %zero, %sum[] : memref<i32>
      affine.for %k = 0 to %n {
        %0 = affine.load %m#0[%i, %k] : !matrix
        %1 = affine.load %m#0[%j, %k] : !matrix
        %2 = arith.muli %0, %1 : i32
        %3 = affine.load %sum[] : memref<i32>
        %4 = arith.addi %3, %2 : i32
        affine.store %4, %sum[] : memref<i32>
      }
      %total = affine.load %sum[] : memref<i32>
      affine.store %total, %m#1[%i, %j] : !matrix
    }
  }
  return
}

func.func @overlapping(%A: !matrix, %C: !matrix, %n: index) {
  %m:2 = memref.distinct_objects %A, %C : !matrix, !matrix
  %zero = arith.constant 0 : i32
  %sum = memref.alloca() : memref<i32>
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      affine.store %zero, %sum[] : memref<i32>
      affine.for %k = 0 to %n {
        %0 = affine.load %m#1[%i, %k] : !matrix
        %1 = affine.load %m#0[%j, %k] : !matrix
        %2 = arith.muli %0, %1 : i32
        %3 = affine.load %sum[] : memref<i32>
        %4 = arith.addi %3, %2 : i32
        affine.store %4, %sum[] : memref<i32>
      }
      %total = affine.load %sum[] : memref<i32>
      affine.store %total, %m#1[%i, %j] : !matrix
    }
  }
  return
}

func.func @main() -> i64 {
  %A = memref.alloca() : !matrix
  %C = memref.alloca() : !matrix
  affine.parallel (%i, %j) = (0, 0) to (19, 19) {
    %0 = affine.apply affine_map<(i, j) -> ((i * 3 + j * 5) mod 7 + 1)>(%i, %j)
    %1 = arith.index_cast %0 : index to i32
    affine.store %1, %A[%i, %j] : !matrix
    affine.store %1, %C[%i, %j] : !matrix
  }
  %n = arith.constant 19 : index
  %few = arith.constant 5 : index
  call @product(%A, %C, %n) : (!matrix, !matrix, index) -> ()
  call @overlapping(%A, %C, %few) : (!matrix, !matrix, index) -> ()
  %total = affine.parallel (%i, %j) = (0, 0) to (19, 19) reduce ("addi") -> i64 {
    %0 = affine.load %C[%i, %j] : !matrix
    %1 = arith.extsi %0 : i32 to i64
    %2 = affine.apply affine_map<(i, j) -> (i * 19 + j + 1)>(%i, %j)
    %3 = arith.index_cast %2 : index to i64
    %4 = arith.muli %1, %3 : i64
    affine.yield %4 : i64
  }
  return %total : i64
}
