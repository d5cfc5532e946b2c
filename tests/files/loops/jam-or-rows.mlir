// Rows that only share a load are not jammed: if they are short, their own tails are worth more.
// RUN: terrace compile %s -O3 --cpu x86-64-v4 --remarks -o %t 2>&1
// CHECK-NOT: {{register-tiled|jammed}}
// CHECK: vectorised with 8 lanes
// CHECK-NOT: {{register-tiled|jammed}}
// RESULT: 3.0
func.func @rows(%rows: index, %n: index, %in: memref<?x?xf64>, %out: memref<?x?xf64>) attributes {no_inline} {
  %half = arith.constant 0.5 : f64
  affine.for %r = 0 to %rows {
    affine.for %i = 0 to %n {
      %own = affine.load %in[%r, %i] : memref<?x?xf64>
      %first = affine.load %in[0, %i] : memref<?x?xf64>
      %scaled = arith.mulf %own, %half : f64
      %sum = arith.addf %scaled, %first : f64
      affine.store %sum, %out[%r, %i] : memref<?x?xf64>
    }
  }
  return
}
memref.global "private" @in : memref<9x15xf64> = dense<2.0>
func.func @main() -> f64 {
  %rows = arith.constant 9 : index
  %n = arith.constant 15 : index
  %fixed = memref.get_global @in : memref<9x15xf64>
  %in = memref.cast %fixed : memref<9x15xf64> to memref<?x?xf64>
  %out = memref.alloca(%rows, %n) : memref<?x?xf64>
  call @rows(%rows, %n, %in, %out) : (index, index, memref<?x?xf64>, memref<?x?xf64>) -> ()
  %last = affine.load %out[8, 14] : memref<?x?xf64>
  return %last : f64
}
