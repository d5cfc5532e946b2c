// One block, with a chain of arithmetic and as many constants.
// FULL SIZE: 25000
func.func @arithmetic(%v0: i32, %y: i32) -> i32 {
// REPEAT
  %c$i = arith.constant $j : i32
  %a$i = arith.addi %v$i, %c$i : i32
  %m$i = arith.muli %a$i, %y : i32
  %v$j = arith.xori %m$i, %v$i : i32
// END
  return %v$n : i32
}
