// One loop with a very long body.
// FULL SIZE: 33000
func.func @body(%n: index, %from: memref<?xf32>, %to: memref<?xf32>) {
  affine.for %k = 0 to %n {
// REPEAT
    %a$i = affine.load %from[%k + $i] : memref<?xf32>
    %b$i = arith.mulf %a$i, %a$i : f32
    affine.store %b$i, %to[%k + $i] : memref<?xf32>
// END
  }
  return
}
