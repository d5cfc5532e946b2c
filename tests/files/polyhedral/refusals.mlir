// RUN: not terrace schedule %s --algorithm feautrir 2>&1 | FileCheck %s --check-prefix=ALGORITHM
// RUN: not terrace opt %s --affine-schedule=algorithm=feautrir 2>&1 | FileCheck %s --check-prefix=ALGORITHM
// RUN: not terrace run %s -O3 --schedule feautrir 2>&1 | FileCheck %s --check-prefix=ALGORITHM
// RUN: not terrace schedule %s --function claer 2>&1 | FileCheck %s --check-prefix=FUNCTION
// RUN: not terrace schedule %s --budget 50 2>&1 | FileCheck %s --check-prefix=BUDGET
// RUN: not terrace opt %s --affine-tile=size=0 2>&1 | FileCheck %s --check-prefix=SIZE

// ALGORITHM: unknown scheduling algorithm 'feautrir' (there are feautrier, feautrier-1d, isl, isl-feautrier, locality, original, piecewise, pluto); did you mean 'feautrier'?
// FUNCTION: error: no function 'claer'; did you mean 'clear'?
// BUDGET: error: cannot schedule this region: the solver's budget is spent; raise --budget
// SIZE: a positive whole number
func.func @clear(%n: index, %x: f32, %a: memref<?xf32>) {
  affine.for %i = 0 to %n {
    affine.store %x, %a[%i] : memref<?xf32>
  }
  return
}
