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
