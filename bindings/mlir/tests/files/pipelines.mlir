// RUN: terrace opt --print-pipeline -p 'mlir(convert-linalg-to-affine-loops),func.func(affine-schedule{algorithm=feautrier})'
// RUN: terrace opt --print-pipeline --mlir=passes=cse,inline --dce
// OUT: mlir(convert-linalg-to-affine-loops),func.func(affine-schedule{algorithm=feautrier})
// OUT: mlir(cse,inline),dce

// -----

// Upstream's passes find their functions, however they are nested.
// RUN: terrace opt %s -p 'mlir(affine-loop-tile{tile-size=4})'
// RUN: terrace opt %s -p 'mlir(func.func(affine-loop-tile{tile-size=4}))'
// RUN: terrace opt %s -p 'builtin.module(mlir(builtin.module(func.func(affine-loop-tile{tile-size=4}))))'
// CHECK: affine.for %{{.*}} = 0 to 16 step 4
func.func @f(%m: memref<16xf32>, %x: f32) {
  affine.for %i = 0 to 16 {
    affine.store %x, %m[%i] : memref<16xf32>
  }
  return
}

// -----

// Upstream takes what each level leaves, and gives it back. It does not drop the function that only `cfg` calls.
// RUN: for level in 0 3; do terrace run %s -p "optimize{level=$level},mlir(canonicalize,cse,symbol-dce)"; done
// RUN: terrace run %s -p 'mlir(buffer-deallocation-pipeline),optimize'; terrace run %s -p 'mlir(sccp)' --engine interp
// RUN: terrace run %s -p 'mlir(cse),optimize' --target hexagon; terrace run %s -p 'mlir(convert-to-llvm)' --engine llvm
// CHECK-COUNT-2: 42
func.func private @twice(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}
func.func @main() -> i32 {
  %x = arith.constant 21 : i32
  %y = call @twice(%x) : (i32) -> i32
  return %y : i32
}

// -----

// A loop bound that upstream does not take for a symbol. The other function keeps its affine ops.
// RUN: not mlir-opt-22 %s 2> %t
// RUN: terrace opt %s -p 'mlir(cse)' --remarks 2>&1 | cat
// CHECK: remark: lowered this function's affine ops, because MLIR says: 'affine.for' op operand cannot be used as a symbol
// CHECK-LABEL: func.func @main
// CHECK-NOT: affine.
// CHECK-LABEL: func.func @fine
// CHECK: affine.for
// ENGINES: llvm
// RESULT: 6
func.func @main() -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %four = arith.constant 4 : index
  %total = scf.for %n = %zero to %four step %one iter_args(%outer = %zero) -> index {
    %count = affine.for %i = 0 to %n iter_args(%inner = %outer) -> index {
      %next = arith.addi %inner, %one : index
      affine.yield %next : index
    }
    scf.yield %count : index
  }
  return %total : index
}
func.func @fine(%m: memref<4xf32>, %x: f32) {
  affine.for %i = 0 to 4 {
    affine.store %x, %m[%i] : memref<4xf32>
  }
  return
}

// -----

// `tosa`, and `arith` on tensors.
// RUN: terrace run %s -O3 -- 2
// RUN: terrace run %s --engine llvm -p '' -- 2
// CHECK: 18
func.func @main(%i: index) -> i32 {
  %a = "tosa.const"() {values = dense<[1, 2, -3]> : tensor<3xi32>} : () -> tensor<3xi32>
  %b = tosa.abs %a : (tensor<3xi32>) -> tensor<3xi32>
  %c = tosa.add %b, %b : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
  %d = arith.muli %c, %b : tensor<3xi32>
  %x = tensor.extract %d[%i] : tensor<3xi32>
  return %x : i32
}
