// Large constants are hidden from the schedulers, so these nests take a small part of the budget.
// RUN: cc %S/inputs/large-bounds.c -o plain && ./plain > expected
// RUN: for algorithm in locality isl; do \
// RUN:   terrace cc -O3 --schedule $algorithm --remarks %S/inputs/large-bounds.c -o new 2>&1 && ./new | cmp - expected; \
// RUN: done
// CHECK-NOT: budget
// CHECK: remark: loops reordered
// CHECK-NOT: budget

// -----

// The nine terms of an unrolled filter are one statement, so a convolution takes a small part of the budget too.
// RUN: terrace opt %s -p 'affine-unroll-short,canonicalize,affine-schedule{caches=32,512 merge budget=800000}' --remarks 2>&1
// CHECK: remark: loops reordered
func.func @f(%n: index, %in: memref<?x64x58x58xf32>, %w: memref<64x64x3x3xf32>, %out: memref<?x64x56x56xf32>) {
  affine.for %b = 0 to %n {
    affine.for %o = 0 to 64 {
      affine.for %y = 0 to 56 {
        affine.for %x = 0 to 56 {
          affine.for %c = 0 to 64 {
            affine.for %p = 0 to 3 {
              affine.for %q = 0 to 3 {
                %0 = affine.load %in[%b, %c, %y + %p, %x + %q] : memref<?x64x58x58xf32>
                %1 = affine.load %w[%o, %c, %p, %q] : memref<64x64x3x3xf32>
                %2 = affine.load %out[%b, %o, %y, %x] : memref<?x64x56x56xf32>
                %3 = arith.mulf %0, %1 : f32
                %4 = arith.addf %2, %3 : f32
                affine.store %4, %out[%b, %o, %y, %x] : memref<?x64x56x56xf32>
              }
            }
          }
        }
      }
    }
  }
  return
}
