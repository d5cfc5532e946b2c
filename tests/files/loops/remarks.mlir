// RUN: terrace opt %s --affine-vectorize=bits=256 --remarks
func.func private @observe()

func.func @f(%a: memref<99xf64>, %m: memref<99x99xf64>, %x: f64) -> (f64, f64) {
  // expected-remark @+1 {{vectorised with 4 lanes}}
  affine.for %i = 0 to 98 {
    %0 = affine.load %a[%i + 1] : memref<99xf64>
    affine.store %0, %a[%i] : memref<99xf64>
  }
  // expected-remark @+1 {{an iteration may depend on an earlier one}}
  affine.for %i = 0 to 49 {
    %0 = affine.load %a[%i] : memref<99xf64>
    %1 = arith.mulf %0, %0 : f64
    affine.store %1, %a[%i * 2] : memref<99xf64>
  }
  // expected-remark @+1 {{what 'func.call' does is not known}}
  affine.for %i = 0 to 98 {
    func.call @observe() : () -> ()
  }
  // expected-remark @+1 {{no faster}}
  affine.for %i = 0 to 98 {
    affine.store %x, %m[%i, 0] : memref<99x99xf64>
  }
  // expected-remark @+1 {{has to be computed in order}}
  %exact = affine.for %i = 0 to 98 iter_args(%sum = %x) -> f64 {
    %0 = affine.load %a[%i] : memref<99xf64>
    %1 = arith.addf %sum, %0 : f64
    affine.yield %1 : f64
  }
  // expected-remark @+1 {{vectorised with 4 lanes}}
  %relaxed = affine.for %i = 0 to 98 iter_args(%sum = %x) -> f64 {
    %0 = affine.load %a[%i] : memref<99xf64>
    %1 = arith.addf %sum, %0 fastmath<reassoc> : f64
    affine.yield %1 : f64
  }
  return %exact, %relaxed : f64, f64
}
