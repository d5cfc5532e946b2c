// Divisions and remainders by constants take no divide instruction, and are right at the ends of the range.
// RUN: terrace compile %s -O1 --emit asm
// CHECK-LABEL: parts:
// CHECK-NOT: div
// CHECK-LABEL: main:
// RESULT: -1317624576693539401
// RESULT: -8
// RESULT: -1152921504606846976
// RESULT: 613566756
// RESULT: 295
func.func @parts(%wide: i64, %narrow: i32) -> (i64, i64, i64, i32, i32) attributes {no_inline} {
  %c7 = arith.constant 7 : i64
  %c8 = arith.constant 8 : i64
  %c10 = arith.constant 10 : i64
  %narrow7 = arith.constant 7 : i32
  %narrow1000 = arith.constant 1000 : i32
  %a = arith.divsi %wide, %c7 : i64
  %b = arith.remsi %wide, %c10 : i64
  %c = arith.divsi %wide, %c8 : i64
  %d = arith.divui %narrow, %narrow7 : i32
  %e = arith.remui %narrow, %narrow1000 : i32
  return %a, %b, %c, %d, %e : i64, i64, i64, i32, i32
}

func.func @main() -> (i64, i64, i64, i32, i32) {
  %least = arith.constant -9223372036854775808 : i64
  %ones = arith.constant -1 : i32
  %r:5 = call @parts(%least, %ones) : (i64, i32) -> (i64, i64, i64, i32, i32)
  return %r#0, %r#1, %r#2, %r#3, %r#4 : i64, i64, i64, i32, i32
}
