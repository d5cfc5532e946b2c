// A chain of tests whose outcome the edge before decides.
// FULL SIZE: 7000
func.func @flags(%v0: i32, %y: i32, %out: memref<i32>) -> i32 {
  %true = arith.constant true
  %false = arith.constant false
  cf.br ^b0
// REPEAT
^b$i:
  %v$j = arith.muli %v$i, %y : i32
  %t$i = arith.cmpi slt, %v$j, %y : i32
  cf.cond_br %t$i, ^test$i(%true : i1), ^test$i(%false : i1)
^test$i(%f$i: i1):
  cf.cond_br %f$i, ^store$i, ^b$j
^store$i:
  memref.store %v$i, %out[] : memref<i32>
  cf.br ^b$j
// END
^b$n:
  return %v$n : i32
}
