// One value with very many uses, in a sum that address arithmetic can look through.
// FULL SIZE: 50000
func.func @sums(%v0: index, %x: index, %buffer: memref<?xi32>, %y: i32) {
// REPEAT
  %v$j = arith.addi %v$i, %x : index
  memref.store %y, %buffer[%v$j] : memref<?xi32>
// END
  return
}
