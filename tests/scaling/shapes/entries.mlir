// A switch whose cases go straight into loops, or to a test that their argument decides.
// FULL SIZE: 10000
func.func @entries(%x: i32, %y: i32) -> i32 {
  %seven = arith.constant 7 : i32
  cf.switch %x : i32, [
    default: ^test(%y : i32)
// REPEAT
    , $j: ^loop$i(%x : i32), -$j: ^test(%seven : i32)
// END
  ]
// REPEAT
^loop$i(%k$i: i32):
  %step$i = arith.addi %x, %seven : i32
  %next$i = arith.addi %k$i, %step$i : i32
  %t$i = arith.cmpi slt, %next$i, %y : i32
  cf.cond_br %t$i, ^loop$i(%next$i : i32), ^exit(%next$i : i32)
// END
^test(%tested: i32):
  %is_seven = arith.cmpi eq, %tested, %seven : i32
  cf.cond_br %is_seven, ^exit(%x : i32), ^exit(%tested : i32)
^exit(%r: i32):
  return %r : i32
}
