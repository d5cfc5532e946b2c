// Arguments and results of every kind are printed as the interpreter prints them.
// RUN: diff <(terrace run %s --engine llvm -- -3 1.5 true 7 0.25) <(terrace run %s --engine interp -- -3 1.5 true 7 0.25)
// RUN: terrace run %s --engine llvm -O0 -- -3 1.5 true 7 0.25
// OUT: -3
// OUT: 1.5
// OUT: 1
// OUT: 7
// OUT: 0.25
// OUT: [-3, -3, -3]
// OUT: [1, 0, 0, 1]
func.func @main(%a: i8, %b: f32, %c: i1, %d: index, %e: f64) -> (i8, f32, i1, index, f64, vector<3xi8>, vector<2x2xi1>) {
  %v = vector.broadcast %a : i8 to vector<3xi8>
  %m = arith.constant dense<[[true, false], [false, true]]> : vector<2x2xi1>
  return %a, %b, %c, %d, %e, %v, %m : i8, f32, i1, index, f64, vector<3xi8>, vector<2x2xi1>
}

// -----

// RUN: terrace run %s --engine llvm --entry 'the end' -- false
func.func @"the end"(%holds: i1) {
  %true = arith.constant true
  cf.assert %true, "this holds"
  // expected-error @below {{this does not}}
  cf.assert %holds, "this does not"
  return
}

// -----

// Ops that Terrace cannot compile, and MLIR's runtime libraries.
// RUN: terrace run %s --engine llvm
// CHECK: ( 3, 3, 9 )
// CHECK: [3,  3]
// CHECK: 5
func.func private @printMemrefF32(memref<*xf32>)
func.func @main() -> f32 {
  %zero = arith.constant 0 : index
  %three = arith.constant 3.0 : f32
  %four = arith.constant 4.0 : f32
  %nine = arith.constant 9.0 : f32
  %m = memref.alloca() : memref<2xf32>
  linalg.fill ins(%three : f32) outs(%m : memref<2xf32>)
  %v = vector.transfer_read %m[%zero], %nine : memref<2xf32>, vector<3xf32>
  vector.print %v : vector<3xf32>
  %unranked = memref.cast %m : memref<2xf32> to memref<*xf32>
  call @printMemrefF32(%unranked) : (memref<*xf32>) -> ()
  %z = complex.create %three, %four : complex<f32>
  %length = complex.abs %z : complex<f32>
  return %length : f32
}

// -----

// Scheduled, vectorised and threaded loops, as memrefs and as pointers.
// RUN: terrace run %s --engine llvm -O3 --parallel
// RUN: terrace run %s --engine llvm -p 'optimize{level=3},if-convert{target=x86}'
// RUN: terrace opt %s -p 'optimize{level=3},convert-cfg-to-llvm,mlir(arith-expand,convert-vector-to-llvm,convert-to-llvm,reconcile-unrealized-casts)' \
// RUN:   | mlir-runner-22 --entry-point-result=i64
// CHECK: 1727884223
// ENGINES: llvm
// RESULT: 1727884223
func.func @main() -> i64 {
  %a = memref.alloc() : memref<301x301xi64>
  affine.for %i = 0 to 301 {
    affine.for %j = 0 to 301 {
      %product = arith.muli %i, %j : index
      %x = arith.index_cast %product : index to i64
      affine.store %x, %a[%j, %i] : memref<301x301xi64>
    }
  }
  affine.for %i = 1 to 301 {
    affine.for %j = 0 to affine_map<(i) -> (i)>(%i) {
      %x = affine.load %a[%i - 1, %j] : memref<301x301xi64>
      %y = affine.load %a[%i, %j] : memref<301x301xi64>
      %z = arith.xori %x, %y : i64
      affine.store %z, %a[%i, %j] : memref<301x301xi64>
    }
  }
  %zero = arith.constant 0 : i64
  %sum = affine.for %k = 0 to 90601 iter_args(%before = %zero) -> i64 {
    %x = affine.load %a[%k floordiv 301, %k mod 301] : memref<301x301xi64>
    %after = arith.addi %before, %x : i64
    affine.yield %after : i64
  }
  memref.dealloc %a : memref<301x301xi64>
  return %sum : i64
}

// -----

// RUN: not terrace run %s --engine llvm --target hexagon 2>&1
// RUN: not terrace run %s --engine lvm 2>&1 | grep possible
// OUT: error: --engine llvm runs on this processor only
// OUT:   [possible values: jit, interp, llvm]
