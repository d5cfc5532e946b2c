// RUN: bash %S/inputs/compare.sh %S/inputs/assumptions.c 11 -O3
// RUN: bash %S/inputs/compare.sh %S/inputs/assumptions.c 11 -O0
// RUN: terrace compile %S/inputs/assumptions.c --strict --emit mlir | mlir-opt-22 -o /dev/null

// -----

// The IR of a region has its test too: C rounds -1 / 2 towards zero.
// RUN: { terrace opt %S/inputs/half.c | sed '/^module/d; /^}/d' && cat %s; } >both.mlir \
// RUN:   && terrace run both.mlir -O0 && terrace run both.mlir -O3
// OUT: 4
// OUT: 4
memref.global "private" @numbers : memref<8xi32> = dense<[0, 1, 2, 3, 4, 5, 6, 7]>
func.func @main() -> i32 {
  %numbers = memref.get_global @numbers : memref<8xi32>
  %a = memref.cast %numbers : memref<8xi32> to memref<?xi32>
  %one = arith.constant 1 : index
  %b = memref.alloca(%one) : memref<?xi32>
  %n = arith.constant 1 : i32
  %k = arith.constant -1 : i32
  func.call @half(%n, %k, %a, %b) : (i32, i32, memref<?xi32>, memref<?xi32>) -> ()
  %first = affine.load %b[0] : memref<?xi32>
  return %first : i32
}

// -----

// Many pointers are compared by loops over a table.
// RUN: cp %S/inputs/check.h . && bash %S/inputs/pointers.sh 20 >many.c && bash %S/inputs/compare.sh many.c 2 -O2
// RUN: bash %S/inputs/pointers.sh 100 >many.c && cp %S/inputs/check.h . && terrace opt many.c | grep -c arith.cmpi
// OUT: 2
