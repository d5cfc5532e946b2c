// A chain of diamonds that can be predicated.
// FULL SIZE: 7000
func.func @diamonds(%x: i32, %y: i32) -> i32 {
  cf.br ^b0(%x : i32)
// REPEAT
^b$i(%v$i: i32):
  %t$i = arith.cmpi slt, %v$i, %y : i32
  cf.cond_br %t$i, ^left$i, ^right$i
^left$i:
  %l$i = arith.addi %v$i, %x : i32
  cf.br ^b$j(%l$i : i32)
^right$i:
  %r$i = arith.xori %v$i, %y : i32
  cf.br ^b$j(%r$i : i32)
// END
^b$n(%r: i32):
  return %r : i32
}
