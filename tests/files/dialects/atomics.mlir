// RUN: terrace run %s --engine interp -p canonicalize
// OUT: 3
// OUT: 6
// OUT: 36
func.func @main() -> (i32, i32, i32) {
  %three = arith.constant 3 : i32
  %cell = memref.alloca() : memref<i32>
  memref.store %three, %cell[] : memref<i32>
  %0 = memref.atomic_rmw addi %three, %cell[] : (i32, memref<i32>) -> i32
  %1 = memref.generic_atomic_rmw %cell[] : memref<i32> {
  ^bb0(%old: i32):
    %square = arith.muli %old, %old : i32
    memref.atomic_yield %square : i32
  }
  %2 = memref.load %cell[] : memref<i32>
  return %0, %1, %2 : i32, i32, i32
}
