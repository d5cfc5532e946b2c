// A matrix product on tensors, through upstream's bufferisation, Terrace's scheduler and each engine.
// The result is a hash of every bit of the output. Its sums round, so any other order of additions gives another.

// RUN: terrace opt %s --remarks -o scheduled.mlir 2>&1 -p \
// RUN:   'mlir(one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map}), \
// RUN:   mlir(convert-linalg-to-affine-loops),func.func(affine-schedule{algorithm=feautrier})' \
// RUN:   | FileCheck %s --check-prefix=REMARK
// REMARK: matmul.mlir:{{.*}} remark: loops reordered
// REMARK-NEXT: linalg.

// RUN: terrace run scheduled.mlir --engine jit
// RUN: terrace run scheduled.mlir --engine llvm -p ''
// RUN: terrace run %s --engine llvm -p ''
// RUN: terrace run %s --engine llvm -O3
// RUN: terrace run %s -O0
// RUN: terrace run %s -O3
// RUN: terrace run %s -O3 --schedule feautrier
// RUN: terrace run %s --engine interp -O0
// CHECK: {{^}}-6230163050038081643{{$}}

func.func @kernel(%a: tensor<37x29xf32>, %b: tensor<29x43xf32>) -> tensor<37x43xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<37x43xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<37x43xf32>) -> tensor<37x43xf32>
  %c = linalg.matmul ins(%a, %b : tensor<37x29xf32>, tensor<29x43xf32>)
      outs(%zeros : tensor<37x43xf32>) -> tensor<37x43xf32>
  return %c : tensor<37x43xf32>
}

func.func private @element(%i: index, %seed: index) -> f32 {
  %mixed = affine.apply affine_map<(i, seed) -> ((i * 37 + seed) mod 23)>(%i, %seed)
  %whole = arith.index_cast %mixed : index to i32
  %float = arith.sitofp %whole : i32 to f32
  %seven = arith.constant 7.0 : f32
  %x = arith.divf %float, %seven : f32
  return %x : f32
}

func.func @main() -> i64 {
  %a_seed = arith.constant 1 : index
  %a_empty = tensor.empty() : tensor<1073xf32>
  %a_flat = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%a_empty : tensor<1073xf32>) {
  ^bb0(%old: f32):
    %i = linalg.index 0 : index
    %x = func.call @element(%i, %a_seed) : (index, index) -> f32
    linalg.yield %x : f32
  } -> tensor<1073xf32>
  %a = tensor.expand_shape %a_flat [[0, 1]] output_shape [37, 29] : tensor<1073xf32> into tensor<37x29xf32>
  %b_seed = arith.constant 2 : index
  %b_empty = tensor.empty() : tensor<1247xf32>
  %b_flat = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%b_empty : tensor<1247xf32>) {
  ^bb0(%old: f32):
    %i = linalg.index 0 : index
    %x = func.call @element(%i, %b_seed) : (index, index) -> f32
    linalg.yield %x : f32
  } -> tensor<1247xf32>
  %b = tensor.expand_shape %b_flat [[0, 1]] output_shape [29, 43] : tensor<1247xf32> into tensor<29x43xf32>
  %c = call @kernel(%a, %b) : (tensor<37x29xf32>, tensor<29x43xf32>) -> tensor<37x43xf32>
  %flat = tensor.collapse_shape %c [[0, 1]] : tensor<37x43xf32> into tensor<1591xf32>
  %zero = arith.constant 0 : i64
  %factor = arith.constant 31 : i64
  %hash = affine.for %i = 0 to 1591 iter_args(%before = %zero) -> i64 {
    %x = tensor.extract %flat[%i] : tensor<1591xf32>
    %bits = arith.bitcast %x : f32 to i32
    %wide = arith.extui %bits : i32 to i64
    %scaled = arith.muli %before, %factor : i64
    %after = arith.addi %scaled, %wide : i64
    affine.yield %after : i64
  }
  return %hash : i64
}
