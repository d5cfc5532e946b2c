// Loops of `affine` that get vector lanes, one after another.
// FULL SIZE: 3000
func.func @nests(%n: index, %from: memref<?xf32>, %to: memref<?xf32>) {
// REPEAT
  affine.for %k = 0 to %n {
    %a = affine.load %from[%k + $i] : memref<?xf32>
    %b = affine.load %to[%k] : memref<?xf32>
    %c = arith.addf %a, %b : f32
    affine.store %c, %to[%k] : memref<?xf32>
  }
// END
  return
}
