// One block of loads and stores.
// FULL SIZE: 25000
func.func @memory(%from: memref<?xi32>, %to: memref<?xi32>) {
// REPEAT
  %c$i = arith.constant $i : index
  %l$i = memref.load %from[%c$i] : memref<?xi32>
  %s$i = arith.muli %l$i, %l$i : i32
  memref.store %s$i, %to[%c$i] : memref<?xi32>
// END
  return
}
