// A callee that is too large as it stands is small for a constant, and for a range.
// RUN: terrace opt %s --inline='threshold=3'
// CHECK-LABEL: @caller
// CHECK-COUNT-1: call @scale(%arg1)
// CHECK-NOT: call
// CHECK-LABEL: @main
// RESULT: 5
// RESULT: 200
// RESULT: -32
func.func @scale(%x: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %negative = arith.cmpi slt, %x, %c0 : i32
  cf.cond_br %negative, ^slow, ^fast
^slow:
  %square = arith.muli %x, %x : i32
  %fourth = arith.muli %square, %square : i32
  %fifth = arith.muli %fourth, %x : i32
  return %fifth : i32
^fast:
  return %x : i32
}
func.func @caller(%byte: i8, %any: i32) -> (i32, i32, i32) {
  %c5 = arith.constant 5 : i32
  %natural = arith.extui %byte : i8 to i32
  %c = call @scale(%any) : (i32) -> i32
  %a = call @scale(%c5) : (i32) -> i32
  %b = call @scale(%natural) : (i32) -> i32
  return %a, %b, %c : i32, i32, i32
}
func.func @main() -> (i32, i32, i32) {
  %byte = arith.constant 200 : i8
  %any = arith.constant -2 : i32
  %r:3 = call @caller(%byte, %any) : (i8, i32) -> (i32, i32, i32)
  return %r#0, %r#1, %r#2 : i32, i32, i32
}

// -----

// A call that inlining makes direct is inlined too.
// RUN: terrace opt %s --inline
// CHECK-NOT: call
// RESULT: 14
func.func @main() -> i32 {
  %c7 = arith.constant 7 : i32
  %f = func.constant @twice : (i32) -> i32
  %y = call @apply(%f, %c7) : ((i32) -> i32, i32) -> i32
  return %y : i32
}
func.func private @apply(%f: (i32) -> i32, %x: i32) -> i32 {
  %y = func.call_indirect %f(%x) : (i32) -> i32
  return %y : i32
}
func.func private @twice(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}
