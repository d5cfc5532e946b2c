// The second loop needs one value from each step of the first. For the least total delay it keeps pace with the first.
func.func @smooth(%n: index, %x: f32) -> f32 {
  %a = memref.alloca() : memref<64xf32>
  %b = memref.alloca() : memref<64xf32>
  affine.store %x, %a[0] : memref<64xf32>
  affine.for %i = 1 to %n {
    %before = affine.load %a[%i - 1] : memref<64xf32>
    %next = arith.addf %before, %x : f32
    affine.store %next, %a[%i] : memref<64xf32>
  }
  affine.for %i = 1 to %n {
    %value = affine.load %a[%i] : memref<64xf32>
    %square = arith.mulf %value, %value : f32
    affine.store %square, %b[%i] : memref<64xf32>
  }
  %last = affine.load %b[symbol(%n) - 1] : memref<64xf32>
  return %last : f32
}
