// C += A * B, as the plain i, j, k nest.
func.func @matmul(%A: memref<1024x1024xf64>, %B: memref<1024x1024xf64>, %C: memref<1024x1024xf64>)
    attributes {llvm.emit_c_interface} {
  affine.for %i = 0 to 1024 {
    affine.for %j = 0 to 1024 {
      affine.for %k = 0 to 1024 {
        %a = affine.load %A[%i, %k] : memref<1024x1024xf64>
        %b = affine.load %B[%k, %j] : memref<1024x1024xf64>
        %c = affine.load %C[%i, %j] : memref<1024x1024xf64>
        %product = arith.mulf %a, %b : f64
        %sum = arith.addf %c, %product : f64
        affine.store %sum, %C[%i, %j] : memref<1024x1024xf64>
      }
    }
  }
  return
}
