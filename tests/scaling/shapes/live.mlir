// Values that are all alive at once.
// FULL SIZE: 33000
func.func @live(%buffer: memref<?xi32>, %v0: i32, %at: index) -> i32 {
// REPEAT
  %c$i = arith.constant $i : index
  %l$i = memref.load %buffer[%c$i] : memref<?xi32>
// END
  memref.store %v0, %buffer[%at] : memref<?xi32>
// REPEAT
  %v$j = arith.muli %v$i, %l$i : i32
// END
  return %v$n : i32
}
