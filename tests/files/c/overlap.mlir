// A view in a later nest does not put the first under a test that must fail.
// RUN: terrace opt %s -O3 --remarks 2>&1 | grep 'remark: vectorised' | cut -d: -f2 | sort -un
// OUT: 10
// OUT: 14
// OUT: 18
// RUN: terrace opt %s --affine-vectorize | grep -c distinct_objects
// OUT: 2
func.func @copies(%a: memref<64xi32>, %t: memref<64xi32>, %out: memref<64xi32>) attributes {no_inline} {
  %view = memref.expand_shape %t [[0, 1]] output_shape [1, 64] : memref<64xi32> into memref<1x64xi32>
  affine.for %i = 0 to 64 {
    %x = affine.load %a[%i] : memref<64xi32>
    affine.store %x, %t[%i] : memref<64xi32>
  }
  affine.for %i = 0 to 64 {
    %x = affine.load %view[0, %i] : memref<1x64xi32>
    affine.store %x, %out[%i] : memref<64xi32>
  }
  affine.for %i = 0 to 63 {
    %x = affine.load %view[0, %i] : memref<1x64xi32>
    affine.store %x, %t[%i + 1] : memref<64xi32>
  }
  return
}
memref.global "private" @a : memref<64xi32> = dense<5>
// RESULT: 5
func.func @main() -> i32 {
  %a = memref.get_global @a : memref<64xi32>
  %t = memref.alloca() : memref<64xi32>
  %out = memref.alloca() : memref<64xi32>
  call @copies(%a, %t, %out) : (memref<64xi32>, memref<64xi32>, memref<64xi32>) -> ()
  %last = affine.load %out[63] : memref<64xi32>
  return %last : i32
}
