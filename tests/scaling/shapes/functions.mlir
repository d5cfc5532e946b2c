// A deep call graph.
// FULL SIZE: 20000
// REPEAT
func.func private @level$i(%x: i32, %y: i32) -> i32 {
  %z = arith.xori %x, %y : i32
  %r = call @level$j(%z, %x) : (i32, i32) -> i32
  %s = arith.muli %r, %z : i32
  return %s : i32
}
// END
func.func private @level$n(i32, i32) -> i32
func.func @functions(%x: i32, %y: i32) -> i32 {
  %r = call @level0(%x, %y) : (i32, i32) -> i32
  return %r : i32
}
