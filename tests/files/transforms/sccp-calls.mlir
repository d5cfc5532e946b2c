// RUN: terrace opt %s --sccp-calls --canonicalize
// CHECK-LABEL: @inner
// CHECK: return %c42
// CHECK-LABEL: @escapes
// CHECK: return %arg0
// CHECK-LABEL: @public
// CHECK: return %arg0
// CHECK-LABEL: @main
// CHECK: return %c42
// RESULT: 42
// RESULT: 21
// RESULT: 42
func.func private @inner(%x: i32) -> i32 {
  %twice = arith.addi %x, %x : i32
  return %twice : i32
}
func.func private @outer(%x: i32) -> i32 {
  %y = call @inner(%x) : (i32) -> i32
  return %y : i32
}
func.func private @escapes(%x: i32) -> i32 {
  return %x : i32
}
func.func @public(%x: i32) -> i32 {
  return %x : i32
}
func.func @main() -> (i32, i32, i32) {
  %c21 = arith.constant 21 : i32
  %a = call @outer(%c21) : (i32) -> i32
  %b = call @escapes(%c21) : (i32) -> i32
  %c = call @public(%b) : (i32) -> i32
  %f = func.constant @escapes : (i32) -> i32
  %d = func.call_indirect %f(%a) : (i32) -> i32
  return %a, %c, %d : i32, i32, i32
}
