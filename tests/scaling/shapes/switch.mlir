// A switch, half of whose cases go straight on to the block where all meet.
// FULL SIZE: 10000
func.func @switch(%x: i32, %y: i32) -> i32 {
  cf.switch %x : i32, [
    default: ^join(%x : i32)
// REPEAT
    , $j: ^case$i(%y : i32), -$j: ^empty$i
// END
  ]
// REPEAT
^case$i(%a$i: i32):
  %c$i = arith.constant $i : i32
  %v$i = arith.xori %a$i, %c$i : i32
  cf.br ^join(%v$i : i32)
^empty$i:
  %e$i = arith.constant $i : i32
  cf.br ^join(%e$i : i32)
// END
^join(%r: i32):
  return %r : i32
}
