// Under `fast`, no lane of a greatest or least value may start at NaN or at an infinity.
// RUN: terrace opt %s --affine-vectorize
// CHECK: arith.maxnumf {{.*}} : vector<4xf32>
// RESULT: 127.0
// RESULT: 0.0
func.func @extremes(%n: index) -> (f32, f32) attributes {no_inline} {
  %seven = arith.constant 7 : i32
  %five = arith.constant 5.0 : f32
  %a = memref.alloca(%n) : memref<?xf32>
  affine.for %i = 0 to %n {
    %position = arith.index_cast %i : index to i32
    %shuffled = arith.xori %position, %seven : i32
    %number = arith.sitofp %shuffled : i32 to f32
    affine.store %number, %a[%i] : memref<?xf32>
  }
  %found:2 = affine.for %i = 0 to %n iter_args(%greatest = %five, %least = %five) -> (f32, f32) {
    %number = affine.load %a[%i] : memref<?xf32>
    %0 = arith.maxnumf %number, %greatest fastmath<fast> : f32
    %1 = arith.minnumf %number, %least fastmath<fast> : f32
    affine.yield %0, %1 : f32, f32
  }
  return %found#0, %found#1 : f32, f32
}

func.func @main() -> (f32, f32) {
  %n = arith.constant 128 : index
  %found:2 = call @extremes(%n) : (index) -> (f32, f32)
  return %found#0, %found#1 : f32, f32
}
