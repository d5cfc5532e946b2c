// One compare feeds both branches, whichever way round the second is written.
// RUN: terrace compile %s -O1 --emit asm
// CHECK-LABEL: order:
// CHECK: cmp
// CHECK-NOT: cmp
// CHECK-LABEL: mirrored:
// CHECK: cmp
// CHECK-NOT: cmp
// CHECK-LABEL: main:
// RESULT: 1
// RESULT: 2
// RESULT: 0
// RESULT: 1
// RESULT: 2
// RESULT: 0
func.func @order(%a: i64, %b: i64, %zero: i64) -> i64 {
  cfg.cmpi_br slt, %a, %b : i64, ^done(%a : i64), ^rest
^rest:
  cfg.cmpi_br sgt, %a, %b : i64, ^done(%a : i64), ^done(%zero : i64)
^done(%result: i64):
  return %result : i64
}
func.func @mirrored(%a: i64, %b: i64, %zero: i64) -> i64 {
  cfg.cmpi_br ult, %a, %b : i64, ^done(%a : i64), ^rest
^rest:
  cfg.cmpi_br ult, %b, %a : i64, ^done(%a : i64), ^done(%zero : i64)
^done(%result: i64):
  return %result : i64
}
func.func @main() -> (i64, i64, i64, i64, i64, i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %a = call @order(%c1, %c2, %c0) : (i64, i64, i64) -> i64
  %b = call @order(%c2, %c1, %c0) : (i64, i64, i64) -> i64
  %c = call @order(%c2, %c2, %c0) : (i64, i64, i64) -> i64
  %d = call @mirrored(%c1, %c2, %c0) : (i64, i64, i64) -> i64
  %e = call @mirrored(%c2, %c1, %c0) : (i64, i64, i64) -> i64
  %f = call @mirrored(%c2, %c2, %c0) : (i64, i64, i64) -> i64
  return %a, %b, %c, %d, %e, %f : i64, i64, i64, i64, i64, i64
}
