// if (x % 2 == 0) { x++; x++; } return x;
func.func @triangle(%x: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %odd = arith.andi %x, %c1 : i32
  cfg.cmpi_br eq, %odd, %c0 : i32, ^then, ^end(%x : i32)
^then:
  %once = arith.addi %x, %c1 : i32
  %twice = arith.addi %once, %c1 : i32
  cfg.br ^end(%twice : i32)
^end(%result: i32):
  return %result : i32
}
