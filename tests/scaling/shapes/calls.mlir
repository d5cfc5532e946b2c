// Calls of small functions, with and without branches, and of one that stays.
// FULL SIZE: 33000
func.func private @outside(i32) -> i32
func.func private @square(%x: i32) -> i32 {
  %y = arith.muli %x, %x : i32
  return %y : i32
}
func.func private @larger(%x: i32, %y: i32) -> i32 {
  %less = arith.cmpi slt, %x, %y : i32
  cf.cond_br %less, ^second, ^first
^first:
  return %x : i32
^second:
  return %y : i32
}
func.func @calls(%v0: i32, %y: i32) -> i32 {
// REPEAT
  %s$i = call @square(%v$i) : (i32) -> i32
  %l$i = call @larger(%s$i, %y) : (i32, i32) -> i32
  %v$j = call @outside(%l$i) : (i32) -> i32
// END
  return %v$n : i32
}
