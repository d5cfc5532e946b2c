// Buffers that become values, that stay on the stack, and that are freed late.
// FULL SIZE: 12500
func.func @buffers(%v0: i32, %at: index) -> i32 {
// REPEAT
  %cell$i = memref.alloca() : memref<i32>
  %row$i = memref.alloca() : memref<4xi32>
  %heap$i = memref.alloc() : memref<4xi32>
  memref.store %v$i, %cell$i[] : memref<i32>
  memref.store %v$i, %heap$i[%at] : memref<4xi32>
  memref.copy %heap$i, %row$i : memref<4xi32> to memref<4xi32>
  %v$j = memref.load %row$i[%at] : memref<4xi32>
  memref.dealloc %heap$i : memref<4xi32>
// END
  return %v$n : i32
}
