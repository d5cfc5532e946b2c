// Loops and conditions of `scf`, one after another.
// FULL SIZE: 4000
func.func @structured(%v0: i32, %y: i32, %n: index, %buffer: memref<?xi32>) -> i32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
// REPEAT
  %s$i = scf.for %k = %zero to %n step %one iter_args(%sum = %v$i) -> i32 {
    %l = memref.load %buffer[%k] : memref<?xi32>
    %next = arith.addi %sum, %l : i32
    scf.yield %next : i32
  }
  %t$i = arith.cmpi slt, %s$i, %y : i32
  %v$j = scf.if %t$i -> i32 {
    memref.store %s$i, %buffer[%n] : memref<?xi32>
    scf.yield %y : i32
  } else {
    scf.yield %s$i : i32
  }
// END
  return %v$n : i32
}
