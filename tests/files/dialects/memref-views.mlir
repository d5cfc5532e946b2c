// Element (i, j) of the table is 10 i + j.
// RUN: terrace opt %s --canonicalize
// RESULT: 23
// RESULT: 12
// RESULT: 21
// RESULT: 13
// RESULT: 11
// RESULT: 22
// RESULT: 7
memref.global constant @table : memref<3x4xi32> = dense<[[0, 1, 2, 3], [10, 11, 12, 13], [20, 21, 22, 23]]>

func.func @main() -> (i32, i32, i32, i32, i32, i32, index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %t = memref.get_global @table : memref<3x4xi32>
  %column = memref.subview %t[%c1, 3] [2, 1] [1, 1] : memref<3x4xi32> to memref<2xi32, strided<[4], offset: ?>>
  %0 = memref.load %column[%c1] : memref<2xi32, strided<[4], offset: ?>>
  %flat = memref.collapse_shape %t [[0, 1]] : memref<3x4xi32> into memref<12xi32>
  %1 = memref.load %flat[%c6] : memref<12xi32>
  %flipped = memref.transpose %t (i, j) -> (j, i) : memref<3x4xi32> to memref<4x3xi32, strided<[1, 4]>>
  %2 = memref.load %flipped[%c1, %c2] : memref<4x3xi32, strided<[1, 4]>>
  %cube = memref.expand_shape %t [[0], [1, 2]] output_shape [3, 2, 2] : memref<3x4xi32> into memref<3x2x2xi32>
  %3 = memref.load %cube[%c1, %c1, %c1] : memref<3x2x2xi32>
  %diagonal = memref.reinterpret_cast %t to offset: [0], sizes: [3], strides: [5] : memref<3x4xi32> to memref<3xi32, strided<[5]>>
  %4 = memref.load %diagonal[%c1] : memref<3xi32, strided<[5]>>
  %copy = memref.alloca() : memref<3xi32>
  memref.copy %diagonal, %copy : memref<3xi32, strided<[5]>> to memref<3xi32>
  %5 = memref.load %copy[%c2] : memref<3xi32>
  %parts:4 = memref.extract_strided_metadata %column : memref<2xi32, strided<[4], offset: ?>> -> memref<i32>, index, index, index
  return %0, %1, %2, %3, %4, %5, %parts#1 : i32, i32, i32, i32, i32, i32, index
}
