// A gather crosses rows and takes negative indices. Lanes that are off may point anywhere. Of scattered lanes that
// meet, the last wins.
// RUN: terrace opt %s | mlir-opt-22 | FileCheck %s
// CHECK: vector.create_mask
// CHECK: vector.gather
// CHECK: vector.scatter
// RUN: terrace run %s --cpu x86-64 | FileCheck %s --check-prefix=VALUE
// RUN: terrace run %s --target hexagon | FileCheck %s --check-prefix=VALUE
// VALUE: 1066
// RESULT: 1066
func.func @move(%table: memref<4x8xi32>, %out: memref<8xi32>, %count: index) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %from = arith.constant dense<[-9, 0, 7, 22, 3, 1000000, -1000000, 99]> : vector<8xi32>
  %to = arith.constant dense<[7, 6, 5, 4, 3, 2, 1, 7]> : vector<8xindex>
  %others = arith.constant dense<100> : vector<8xi32>
  %all = arith.constant dense<true> : vector<8xi1>
  %mask = vector.create_mask %count : vector<8xi1>
  %found = vector.gather %table[%c1, %c1] [%from], %mask, %others
    : memref<4x8xi32>, vector<8xi32>, vector<8xi1>, vector<8xi32> into vector<8xi32>
  vector.scatter %out[%c0] [%to], %all, %found : memref<8xi32>, vector<8xindex>, vector<8xi1>, vector<8xi32>
  vector.scatter %out[%c0] [%to], %mask, %found : memref<8xi32>, vector<8xindex>, vector<8xi1>, vector<8xi32>
  return
}

func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %count = arith.constant 5 : index
  %table = memref.alloca() : memref<4x8xi32>
  %out = memref.alloca() : memref<8xi32>
  affine.for %i = 0 to 32 {
    %number = arith.index_cast %i : index to i32
    affine.store %number, %table[%i floordiv 8, %i mod 8] : memref<4x8xi32>
  }
  %ones = arith.constant dense<1> : vector<8xi32>
  vector.store %ones, %out[%c0] : memref<8xi32>, vector<8xi32>
  call @move(%table, %out, %count) : (memref<4x8xi32>, memref<8xi32>, index) -> ()
  %stored = vector.load %out[%c0] : memref<8xi32>, vector<8xi32>
  %weights = arith.constant dense<[472, 1, 2, 3, 4, 5, 6, 7]> : vector<8xi32>
  %products = arith.muli %stored, %weights : vector<8xi32>
  %sum = vector.reduction <add>, %products : vector<8xi32> into i32
  return %sum : i32
}
