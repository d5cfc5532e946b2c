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

// -----

// Large divisors make each of isl's operations slow, so few are allowed.
// RUN: terrace opt %s --affine-schedule --remarks 2>&1
// CHECK: loops left as they are: the solver's budget is spent
func.func @f(%a: memref<2000xf32>) {
  affine.for %i = 0 to 1080 {
    affine.for %j = 0 to 1920 {
      affine.if affine_set<(i, j) : (4 - (i * 7 + j * 11) mod 17 >= 0, (i + j * 3) mod 19 - 3 >= 0)>(%i, %j) {
        %0 = affine.load %a[(%i * 101 + %j * 7) mod 997 + %j floordiv 13] : memref<2000xf32>
        affine.store %0, %a[(%i * 37 + %j * 41) mod 1009] : memref<2000xf32>
      }
    }
  }
  return
}

// -----

// The strips start at the first row, though the condition alone would allow one as early as 2 - m.
// RUN: terrace opt %S/inputs/sparse-rows.c -p 'canonicalize,affine-schedule{expand tile=4},canonicalize'
// CHECK: terrace.may_fail
// CHECK: %[[FIRST:.*]] = affine.max
// CHECK: scf.for %{{.*}} = %[[FIRST]] to
