// Several results come back as a C struct of them would: in r1:0 if they fit, and otherwise in a buffer.
// RUN: terrace run %s --target hexagon -O0 | FileCheck %s
// RUN: terrace run %s --target hexagon -O2 | FileCheck %s

// CHECK: -3
// CHECK: {{^1$}}
// CHECK: -300
// CHECK: 70000
// CHECK: -5000000000
func.func @shared(%a: i8, %b: i1, %c: i16, %d: i32) -> (i8, i1, i16, i32) attributes {no_inline} {
  return %a, %b, %c, %d : i8, i1, i16, i32
}

func.func @buffered(%a: i64, %b: i32) -> (i32, i64) attributes {no_inline} {
  return %b, %a : i32, i64
}

func.func @main() -> (i8, i1, i16, i32, i64) {
  %a = arith.constant -3 : i8
  %b = arith.constant true
  %c = arith.constant -300 : i16
  %d = arith.constant 70000 : i32
  %e = arith.constant -5000000000 : i64
  %s:4 = call @shared(%a, %b, %c, %d) : (i8, i1, i16, i32) -> (i8, i1, i16, i32)
  %t:2 = call @buffered(%e, %s#3) : (i64, i32) -> (i32, i64)
  return %s#0, %s#1, %s#2, %t#0, %t#1 : i8, i1, i16, i32, i64
}
