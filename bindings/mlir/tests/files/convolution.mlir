// A convolution on tensors, through upstream's bufferisation, Terrace's scheduler and each engine.
// The result is a hash of every bit of the output. Its sums round, so any other order of additions gives another.

// RUN: terrace opt %s --remarks -o scheduled.mlir 2>&1 -p \
// RUN:   'mlir(one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map}), \
// RUN:   mlir(convert-linalg-to-affine-loops),func.func(affine-schedule{algorithm=feautrier})' \
// RUN:   | FileCheck %s --check-prefix=REMARK
// REMARK: convolution.mlir:{{.*}} remark: loops reordered
// REMARK-NEXT: linalg.

// RUN: terrace run scheduled.mlir --engine jit
// RUN: terrace run scheduled.mlir --engine llvm -p ''
// RUN: terrace run %s --engine llvm -p ''
// RUN: terrace run %s --engine llvm -O3
// RUN: terrace run %s -O0
// RUN: terrace run %s -O3
// RUN: terrace run %s -O3 --schedule feautrier
// RUN: terrace run %s --engine interp -O0
// CHECK: {{^}}-7579981625207178951{{$}}

func.func @kernel(%a: tensor<2x11x13x3xf32>, %b: tensor<3x3x3x10xf32>) -> tensor<2x9x11x10xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<2x9x11x10xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<2x9x11x10xf32>) -> tensor<2x9x11x10xf32>
  %c = linalg.conv_2d_nhwc_hwcf ins(%a, %b : tensor<2x11x13x3xf32>, tensor<3x3x3x10xf32>)
      outs(%zeros : tensor<2x9x11x10xf32>) -> tensor<2x9x11x10xf32>
  return %c : tensor<2x9x11x10xf32>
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
  %a_empty = tensor.empty() : tensor<858xf32>
  %a_flat = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%a_empty : tensor<858xf32>) {
  ^bb0(%old: f32):
    %i = linalg.index 0 : index
    %x = func.call @element(%i, %a_seed) : (index, index) -> f32
    linalg.yield %x : f32
  } -> tensor<858xf32>
  %a = tensor.expand_shape %a_flat [[0, 1, 2, 3]] output_shape [2, 11, 13, 3] : tensor<858xf32> into tensor<2x11x13x3xf32>
  %b_seed = arith.constant 2 : index
  %b_empty = tensor.empty() : tensor<270xf32>
  %b_flat = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%b_empty : tensor<270xf32>) {
  ^bb0(%old: f32):
    %i = linalg.index 0 : index
    %x = func.call @element(%i, %b_seed) : (index, index) -> f32
    linalg.yield %x : f32
  } -> tensor<270xf32>
  %b = tensor.expand_shape %b_flat [[0, 1, 2, 3]] output_shape [3, 3, 3, 10] : tensor<270xf32> into tensor<3x3x3x10xf32>
  %c = call @kernel(%a, %b) : (tensor<2x11x13x3xf32>, tensor<3x3x3x10xf32>) -> tensor<2x9x11x10xf32>
  %flat = tensor.collapse_shape %c [[0, 1, 2, 3]] : tensor<2x9x11x10xf32> into tensor<1980xf32>
  %zero = arith.constant 0 : i64
  %factor = arith.constant 31 : i64
  %hash = affine.for %i = 0 to 1980 iter_args(%before = %zero) -> i64 {
    %x = tensor.extract %flat[%i] : tensor<1980xf32>
    %bits = arith.bitcast %x : f32 to i32
    %wide = arith.extui %bits : i32 to i64
    %scaled = arith.muli %before, %factor : i64
    %after = arith.addi %scaled, %wide : i64
    affine.yield %after : i64
  }
  return %hash : i64
}
