// Where this nest is a box, its innermost loop runs at most once. It has no dependence then, but still carries an element.
// RUN: terrace opt %s --affine-vectorize='bits=256 register-tile'
// CHECK: @fill
// RESULT: 0.5
// RESULT: 0.0
func.func @fill(%a: memref<4x4xf64>, %n: index) attributes {no_inline} {
  %half = arith.constant 0.5 : f64
  affine.for %i = 0 to %n {
    affine.for %j = max affine_map<(i)[n] -> (2 * i - n, 0)>(%i)[%n] to %n {
      affine.for %k = 1 to %n {
        affine.store %half, %a[%i, %j] : memref<4x4xf64>
      }
    }
  }
  return
}

memref.global @zeros : memref<4x4xf64> = dense<0.0>
func.func @main() -> (f64, f64) {
  %two = arith.constant 2 : index
  %a = memref.get_global @zeros : memref<4x4xf64>
  call @fill(%a, %two) : (memref<4x4xf64>, index) -> ()
  %inside = affine.load %a[1, 1] : memref<4x4xf64>
  %outside = affine.load %a[1, 2] : memref<4x4xf64>
  return %inside, %outside : f64, f64
}
