// A chain of tests of one value, which all lead to one block.
// FULL SIZE: 20000
func.func @exits(%x: i32, %y: i32, %out: memref<i32>) -> i32 {
  cf.br ^b0
// REPEAT
^b$i:
  %c$i = arith.constant $i : i32
  %v$i = arith.muli %y, %c$i : i32
  memref.store %v$i, %out[] : memref<i32>
  %t$i = arith.cmpi eq, %x, %c$i : i32
  cf.cond_br %t$i, ^join(%v$i : i32), ^b$j
// END
^b$n:
  cf.br ^join(%x : i32)
^join(%r: i32):
  return %r : i32
}
