// A padded convolution of stride 2, with its sums in a local variable. The lanes are output channels, of which the
// last vector has only three. The weights are packed, and the border of the image gets shorter sums.
// RUN: terrace opt %s --affine-vectorize='bits=256 masks register-tile' --canonicalize
// CHECK-LABEL: @convolve
// CHECK: memref.alloc() {terrace.may_fail}
// CHECK: iter_args({{.*}}) -> (vector<8xf32>, vector<8xf32>, vector<8xf32>, vector<8xf32>
// CHECK-LABEL: @main
// RESULT: 502084752305106
func.func @convolve(%in: memref<13x13x13xf32>, %weights: memref<19x13x3x3xf32>, %out: memref<19x7x7xf32>) {
  %zero = arith.constant 0.0 : f32
  %sum = memref.alloca() : memref<f32>
  affine.for %o = 0 to 19 {
    affine.for %y = 0 to 7 {
      affine.for %x = 0 to 7 {
        affine.store %zero, %sum[] : memref<f32>
        affine.for %i = 0 to 13 {
          affine.for %dy = 0 to 3 {
            affine.for %dx = 0 to 3 {
              affine.if affine_set<(y, x, dy, dx) : (2 * y + dy >= 1, 2 * y + dy <= 13, 2 * x + dx >= 1, 2 * x + dx <= 13)>(%y, %x, %dy, %dx) {
                %0 = affine.load %weights[%o, %i, %dy, %dx] : memref<19x13x3x3xf32>
                %1 = affine.load %in[%i, 2 * %y + %dy - 1, 2 * %x + %dx - 1] : memref<13x13x13xf32>
                %2 = affine.load %sum[] : memref<f32>
                %3 = arith.mulf %0, %1 : f32
                %4 = arith.addf %2, %3 : f32
                affine.store %4, %sum[] : memref<f32>
              }
            }
          }
        }
        %total = affine.load %sum[] : memref<f32>
        affine.store %total, %out[%o, %y, %x] : memref<19x7x7xf32>
      }
    }
  }
  return
}

func.func @main() -> i64 {
  %in = memref.alloca() : memref<13x13x13xf32>
  %weights = memref.alloca() : memref<19x13x3x3xf32>
  %out = memref.alloca() : memref<19x7x7xf32>
  affine.parallel (%i, %y, %x) = (0, 0, 0) to (13, 13, 13) {
    %0 = affine.apply affine_map<(i, y, x) -> ((i * 3 + y * 5 + x) mod 11)>(%i, %y, %x)
    %1 = arith.index_cast %0 : index to i32
    %2 = arith.sitofp %1 : i32 to f32
    %3 = math.sqrt %2 : f32
    affine.store %3, %in[%i, %y, %x] : memref<13x13x13xf32>
  }
  affine.parallel (%o, %i, %y, %x) = (0, 0, 0, 0) to (19, 13, 3, 3) {
    %0 = affine.apply affine_map<(o, i, y, x) -> ((o * 7 + i * 2 + y * 3 + x) mod 23)>(%o, %i, %y, %x)
    %1 = arith.index_cast %0 : index to i32
    %2 = arith.sitofp %1 : i32 to f32
    affine.store %2, %weights[%o, %i, %y, %x] : memref<19x13x3x3xf32>
  }
  call @convolve(%in, %weights, %out) : (memref<13x13x13xf32>, memref<19x13x3x3xf32>, memref<19x7x7xf32>) -> ()
  %total = affine.parallel (%o, %y, %x) = (0, 0, 0) to (19, 7, 7) reduce ("addi") -> i64 {
    %0 = affine.load %out[%o, %y, %x] : memref<19x7x7xf32>
    %bits = arith.bitcast %0 : f32 to i32
    %1 = arith.extui %bits : i32 to i64
    %2 = affine.apply affine_map<(o, y, x) -> (o * 49 + y * 7 + x + 1)>(%o, %y, %x)
    %3 = arith.index_cast %2 : index to i64
    %4 = arith.muli %1, %3 : i64
    affine.yield %4 : i64
  }
  return %total : i64
}
