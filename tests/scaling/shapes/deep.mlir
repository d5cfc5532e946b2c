// Loops of blocks, each within the one before.
// FULL SIZE: 10000
func.func @deep(%flag: memref<i32>, %y: i32) {
  cf.br ^head0
// REPEAT
^head$i:
  %l$i = memref.load %flag[] : memref<i32>
  %t$i = arith.cmpi slt, %l$i, %y : i32
  cf.cond_br %t$i, ^head$j, ^latch$i
^latch$j:
  memref.store %y, %flag[] : memref<i32>
  cf.br ^head$i
// END
^head$n:
  cf.br ^latch$n
^latch0:
  return
}
