// A chain of small loops of blocks.
// FULL SIZE: 7000
func.func @cycles(%v0: i32, %n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  cf.br ^b0
// REPEAT
^b$i:
  cf.br ^head$i(%zero, %v$i : i32, i32)
^head$i(%k$i: i32, %v$j: i32):
  %t$i = arith.cmpi slt, %k$i, %n : i32
  cf.cond_br %t$i, ^body$i, ^b$j
^body$i:
  %m$i = arith.muli %v$j, %k$i : i32
  %next$i = arith.addi %k$i, %one : i32
  cf.br ^head$i(%next$i, %m$i : i32, i32)
// END
^b$n:
  return %v$n : i32
}
