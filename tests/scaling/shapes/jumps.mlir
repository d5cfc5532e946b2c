// A chain of blocks.
// FULL SIZE: 20000
func.func @jumps(%x: i32) -> i32 {
  cf.br ^b0(%x : i32)
// REPEAT
^b$i(%v$i: i32):
  %m$i = arith.muli %v$i, %x : i32
  cf.br ^b$j(%m$i : i32)
// END
^b$n(%r: i32):
  return %r : i32
}
