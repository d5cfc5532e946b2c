// The cases of a dynamic programme commute, so that they can sink into the loop over split points.
// The columns then go innermost, and get lanes.
// RUN: terrace opt %s -p 'affine-schedule{commute merge caches=32,512 min-speedup=1.05}' | FileCheck %s
// CHECK-LABEL: func.func @splits
// CHECK: step 16
// CHECK-LABEL: func.func @main
// RESULT: 18
func.func @splits(%n: index, %t: memref<?x?xi32>) {
  affine.for %p = 1 to %n {
    %i = affine.apply affine_map<(p)[n] -> (n - 1 - p)>(%p)[%n]
    affine.for %j = affine_map<(i) -> (i + 1)>(%i) to %n {
      %own = affine.load %t[%i, %j] : memref<?x?xi32>
      %left = affine.load %t[%i, %j - 1] : memref<?x?xi32>
      %first = arith.maxsi %own, %left : i32
      affine.store %first, %t[%i, %j] : memref<?x?xi32>
      %again = affine.load %t[%i, %j] : memref<?x?xi32>
      %below = affine.load %t[%i + 1, %j] : memref<?x?xi32>
      %second = arith.maxsi %again, %below : i32
      affine.store %second, %t[%i, %j] : memref<?x?xi32>
      affine.for %k = affine_map<(i) -> (i + 1)>(%i) to affine_map<(j) -> (j)>(%j) {
        %best = affine.load %t[%i, %j] : memref<?x?xi32>
        %front = affine.load %t[%i, %k] : memref<?x?xi32>
        %back = affine.load %t[%k + 1, %j] : memref<?x?xi32>
        %both = arith.addi %front, %back : i32
        %better = arith.maxsi %best, %both : i32
        affine.store %better, %t[%i, %j] : memref<?x?xi32>
      }
    }
  }
  return
}
func.func @main() -> i32 {
  %n = arith.constant 12 : index
  %t = memref.alloca(%n, %n) : memref<?x?xi32>
  affine.for %i = 0 to 12 {
    affine.for %j = 0 to 12 {
      %score = affine.apply affine_map<(i, j) -> ((i * 7 + j * 3) mod 5)>(%i, %j)
      %narrow = arith.index_cast %score : index to i32
      affine.store %narrow, %t[%i, %j] : memref<?x?xi32>
    }
  }
  func.call @splits(%n, %t) : (index, memref<?x?xi32>) -> ()
  %whole = affine.load %t[0, 11] : memref<?x?xi32>
  return %whole : i32
}
