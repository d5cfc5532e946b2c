// MLIR reads what `terrace opt` prints after any pass.
// RUN: bash %S/inputs/every-pass.sh %s
// CHECK-DAG: inline
// CHECK-DAG: lower-affine
// CHECK-DAG: affine-vectorize{bits=256 masks register-tile}
// CHECK-DAG: optimize{level=3 keep-memrefs}
func.func private @square(%m: memref<64x64xf32>, %i: index) {
  %x = affine.load %m[symbol(%i), 0] : memref<64x64xf32>
  %y = arith.mulf %x, %x : f32
  affine.store %y, %m[symbol(%i), 1] : memref<64x64xf32>
  return
}
func.func private @next(%i: index) -> index {
  %next = affine.apply affine_map<()[s0] -> (s0 + 1)>()[%i]
  return %next : index
}
func.func @band(%m: memref<64x64xf32>, %n: index) {
  affine.for %i = 0 to %n {
    func.call @square(%m, %i) : (memref<64x64xf32>, index) -> ()
    %below = func.call @next(%i) : (index) -> index
    func.call @square(%m, %below) : (memref<64x64xf32>, index) -> ()
  }
  affine.for %i = 0 to %n {
    affine.for %j = max affine_map<(d0) -> (0, d0 - 20)>(%i) to min affine_map<(d0)[s0] -> (s0, d0 + 20)>(%i)[%n] {
      %x = affine.load %m[%i, %j] : memref<64x64xf32>
      %y = arith.addf %x, %x : f32
      affine.store %y, %m[%i, %j] : memref<64x64xf32>
    }
  }
  return
}
func.func @product(%a: memref<64x64xf32> {llvm.noalias}, %c: memref<64x64xf32> {llvm.noalias}) {
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to 64 {
      affine.for %k = 0 to 64 {
        %x = affine.load %a[%i, %k] : memref<64x64xf32>
        %y = affine.load %a[%j, %k] : memref<64x64xf32>
        %z = affine.load %c[%i, %j] : memref<64x64xf32>
        %p = arith.mulf %x, %y : f32
        %s = arith.addf %z, %p : f32
        affine.store %s, %c[%i, %j] : memref<64x64xf32>
      }
    }
  }
  return
}

// -----
// Only the ops that break a rule are lowered, and those that depend on them.
// RUN: terrace opt %s --affine-conform
// CHECK: affine.for
// CHECK: affine.store
// CHECK: scf.for
// CHECK: memref.load
// RESULT: 10
func.func @main() -> index {
  %m = memref.alloca() : memref<4xindex>
  %c0 = arith.constant 0 : index
  %total = affine.for %i = 0 to 4 iter_args(%outer = %c0) -> index {
    affine.store %i, %m[%i] : memref<4xindex>
    %start = affine.min affine_map<(d0) -> (d0, 1)>(%i)
    %sum = affine.for %j = %start to affine_map<(d0) -> (d0 + 1)>(%i) iter_args(%inner = %outer) -> index {
      %x = affine.load %m[%j] : memref<4xindex>
      %next = arith.addi %inner, %x : index
      affine.yield %next : index
    }
    affine.yield %sum : index
  }
  return %total : index
}
