// Each element needs the one to its left and the one above and to its right, so rows advance
// together two columns apart.
// RUN: terrace opt %s --affine-vectorize=register-tile --remarks 2>&1 | grep wavefront
// RUN: terrace opt %s --affine-vectorize=register-tile -o %t
// CHECK: runs as a wavefront of {{[2-8]}} rows, with a skew of 2
// RESULT: 5760.287556767638
memref.global "private" @grid : memref<20x80xf64> = dense<1.0>
func.func @main() -> f64 {
  %grid = memref.get_global @grid : memref<20x80xf64>
  %three = arith.constant 3.0 : f64
  affine.for %i = 1 to 20 {
    affine.for %j = 1 to 79 {
      %left = affine.load %grid[%i, %j - 1] : memref<20x80xf64>
      %above = affine.load %grid[%i - 1, %j + 1] : memref<20x80xf64>
      %sum = arith.addf %left, %above : f64
      %third = arith.divf %sum, %three : f64
      affine.store %third, %grid[%i, %j] : memref<20x80xf64>
    }
  }
  %corner = affine.load %grid[19, 70] : memref<20x80xf64>
  %one = affine.load %grid[0, 0] : memref<20x80xf64>
  %inverse = arith.divf %one, %corner : f64
  return %inverse : f64
}

// -----

// A running sum of integers gets lanes of its own, which beats rows of scalars.
// RUN: terrace opt %s --affine-vectorize='bits=512 register-tile' --remarks 2>&1 | grep remark
// CHECK-NOT: wavefront
// CHECK: vectorised
// CHECK-NOT: wavefront
// RESULT: 20100
memref.global "private" @grid : memref<3x200xi32> = dense<1>
func.func @main() -> i32 {
  %grid = memref.get_global @grid : memref<3x200xi32>
  affine.for %i = 1 to 3 {
    affine.for %j = 1 to 200 {
      %left = affine.load %grid[%i, %j - 1] : memref<3x200xi32>
      %above = affine.load %grid[%i - 1, %j] : memref<3x200xi32>
      %sum = arith.addi %left, %above : i32
      affine.store %sum, %grid[%i, %j] : memref<3x200xi32>
    }
  }
  %corner = affine.load %grid[2, 199] : memref<3x200xi32>
  return %corner : i32
}

// -----

// The load of the row's own point needs a test that the inner loop runs. The sum stays outside that
// test and leaves memory, so that rows can be lanes.
// RUN: terrace opt %s --affine-vectorize='bits=256 register-tile' --remarks 2>&1 | grep remark
// CHECK: with {{[0-9]}} copies of 8 lanes
// RESULT: 10.0
memref.global "private" @points : memref<20xf32> = dense<2.0>
func.func @pull(%n: index, %points: memref<20xf32> {llvm.noalias}, %forces: memref<20xf32> {llvm.noalias}) {
  %zero = arith.constant 0.0 : f32
  %total = memref.alloca() : memref<f32>
  affine.for %i = 0 to %n {
    affine.store %zero, %total[] : memref<f32>
    affine.for %j = 0 to %n {
      %own = affine.load %points[%i] : memref<20xf32>
      %other = affine.load %points[%j] : memref<20xf32>
      %both = arith.addf %own, %other : f32
      %share = arith.divf %own, %both : f32
      %old = affine.load %total[] : memref<f32>
      %new = arith.addf %old, %share : f32
      affine.store %new, %total[] : memref<f32>
    }
    %force = affine.load %total[] : memref<f32>
    affine.store %force, %forces[%i] : memref<20xf32>
  }
  return
}
func.func @main() -> f32 {
  %n = arith.constant 20 : index
  %points = memref.get_global @points : memref<20xf32>
  %forces = memref.alloca() : memref<20xf32>
  func.call @pull(%n, %points, %forces) : (index, memref<20xf32>, memref<20xf32>) -> ()
  %last = affine.load %forces[19] : memref<20xf32>
  return %last : f32
}
