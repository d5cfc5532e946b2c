// return a > b ? a - b : a + b;
func.func @diamond(%a: i32, %b: i32) -> i32 {
  cfg.cmpi_br sgt, %a, %b : i32, ^then, ^else
^then:
  %difference = arith.subi %a, %b : i32
  cfg.br ^end(%difference : i32)
^else:
  %sum = arith.addi %a, %b : i32
  cfg.br ^end(%sum : i32)
^end(%result: i32):
  return %result : i32
}
