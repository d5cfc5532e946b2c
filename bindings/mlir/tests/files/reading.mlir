// What `terrace-mlir` prints, both it and mlir-opt read as the module that went in.
// RUN: mlir-opt-22 %S/inputs/many-dialects.mlir > expected
// RUN: terrace opt %S/inputs/many-dialects.mlir -o printed.mlir && mlir-opt-22 printed.mlir | diff expected -
// RUN: terrace opt printed.mlir | diff printed.mlir -
// RUN: mlir-opt-22 %S/inputs/many-dialects.mlir --emit-bytecode | terrace opt | diff printed.mlir -

// Terrace's passes leave it valid.
// RUN: terrace opt printed.mlir -p 'inline,sccp,canonicalize,cse,loop-invariant-code-motion,symbol-dce,mlir()' -o %t

// -----

// Bytecode keeps the locations of its source.
// RUN: mlir-opt-22 %s --emit-bytecode -o program.mlirbc
// RUN: terrace opt program.mlirbc --mlir-print-debuginfo
// CHECK: "tensor.splat"({{.*}} loc("reading.mlir":[[LINE:[0-9]+]]:8)
// RUN: terrace run program.mlirbc | FileCheck %s --check-prefix=RESULTS
// RESULTS: 42
func.func @main() -> i32 {
  %x = arith.constant 42 : i32
  %t = tensor.splat %x : tensor<4xi32>
  %i = arith.constant 3 : index
  %y = tensor.extract %t[%i] : tensor<4xi32>
  return %y : i32
}

// -----

// Constants in the resource section.
// RUN: terrace run %s
// RUN: mlir-opt-22 %s --emit-bytecode | terrace run --engine llvm -p ''
// CHECK: 8
// CHECK-NEXT: 1
// CHECK-NEXT: 0
func.func @main() -> (i32, i8, i8) attributes {note = "dense_resource<numbers> : "} {
  %numbers = arith.constant dense_resource<numbers> : tensor<2xi32>
  %flags = arith.constant dense_resource<"some flags"> : tensor<10xi1>
  %1 = arith.constant 1 : index
  %8 = arith.constant 8 : index
  %9 = arith.constant 9 : index
  %number = tensor.extract %numbers[%1] : tensor<2xi32>
  %yes = tensor.extract %flags[%9] : tensor<10xi1>
  %no = tensor.extract %flags[%8] : tensor<10xi1>
  %one = arith.extui %yes : i1 to i8
  %zero = arith.extui %no : i1 to i8
  return %number, %one, %zero : i32, i8, i8
}
{-# dialect_resources: {builtin: {numbers: "0x400000000700000008000000", "some flags": "0x0100000001000000000000000001"}} #-}

// -----

// An op that neither side knows needs the flag.
// RUN: not terrace opt %s 2>&1
// CHECK: reading.mlir:{{[0-9]+}}:1: error: there is no op 'my.op'
// CHECK: --allow-unregistered-dialect
// RUN: terrace opt %s --allow-unregistered-dialect -p 'mlir(cse)' | FileCheck %s --check-prefix=KEPT
// KEPT: "my.op"(%0) {note = #my.attr<1>} : (tensor<2xf32>) -> ()
%0 = tensor.empty() : tensor<2xf32>
"my.op"(%0) {note = #my.attr<1>} : (tensor<2xf32>) -> ()

// -----

// Every command reads upstream's dialects.
// RUN: terrace compile %s -O3 -o scale.o && objdump -t scale.o
// RUN: terrace compile %s --emit c
// RUN: terrace opt %s --lower-tensors | terrace schedule
// CHECK: scale
func.func @scale(%a: memref<64xf32>, %b: memref<64xf32>) {
  linalg.mul ins(%a, %a : memref<64xf32>, memref<64xf32>) outs(%b : memref<64xf32>)
  return
}
