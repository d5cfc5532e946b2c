// With more than 48 pairs, the test for overlap is a loop over a table. The second call fails it.
// RUN: terrace opt %s --affine-tile='size=2'
// CHECK: memref.alloca_scope
// CHECK: memref<11x2xindex>
// CHECK-COUNT-2: arith.cmpi ule
// CHECK-NOT: arith.cmpi ule
// CHECK: memref.distinct_objects
// RESULT: 6
// RESULT: 9
!grid = memref<4x4xi32>

func.func @number(%m0: !grid, %m1: !grid, %m2: !grid, %m3: !grid, %m4: !grid, %m5: !grid,
                  %m6: !grid, %m7: !grid, %m8: !grid, %m9: !grid, %m10: !grid) attributes {no_inline} {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 4 {
      %position = affine.apply affine_map<(i, j) -> (4 * i + j)>(%i, %j)
      %number = arith.index_cast %position : index to i32
      affine.store %number, %m0[%i, %j] : !grid
      affine.store %number, %m1[%i, %j] : !grid
      affine.store %number, %m2[%i, %j] : !grid
      affine.store %number, %m3[%i, %j] : !grid
      affine.store %number, %m4[%i, %j] : !grid
      affine.store %number, %m5[%i, %j] : !grid
      affine.store %number, %m6[%i, %j] : !grid
      affine.store %number, %m7[%i, %j] : !grid
      affine.store %number, %m8[%i, %j] : !grid
      affine.store %number, %m9[%i, %j] : !grid
      affine.store %number, %m10[%j, %i] : !grid
    }
  }
  return
}

func.func @main() -> (i32, i32) {
  %m0 = memref.alloca() : !grid
  %m1 = memref.alloca() : !grid
  %m2 = memref.alloca() : !grid
  %m3 = memref.alloca() : !grid
  %m4 = memref.alloca() : !grid
  %m5 = memref.alloca() : !grid
  %m6 = memref.alloca() : !grid
  %m7 = memref.alloca() : !grid
  %m8 = memref.alloca() : !grid
  %m9 = memref.alloca() : !grid
  %m10 = memref.alloca() : !grid
  call @number(%m0, %m1, %m2, %m3, %m4, %m5, %m6, %m7, %m8, %m9, %m10)
    : (!grid, !grid, !grid, !grid, !grid, !grid, !grid, !grid, !grid, !grid, !grid) -> ()
  %apart = affine.load %m9[1, 2] : !grid
  call @number(%m0, %m1, %m2, %m3, %m4, %m5, %m6, %m7, %m8, %m9, %m9)
    : (!grid, !grid, !grid, !grid, !grid, !grid, !grid, !grid, !grid, !grid, !grid) -> ()
  %overlapping = affine.load %m9[1, 2] : !grid
  return %apart, %overlapping : i32, i32
}
