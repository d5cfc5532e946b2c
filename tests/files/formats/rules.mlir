// A rule file as commit 9184e13 read it. Its costs still choose by target.
// RUN: terrace rules check %S/inputs/costs.rules 2>&1 | FileCheck %s --check-prefix=TESTED
// RUN: terrace opt %s --rules %S/inputs/costs.rules --egraph=target=x86_64 | FileCheck %s --check-prefix=X86
// RUN: terrace opt %s --rules %S/inputs/costs.rules --egraph=target=hexagon | FileCheck %s --check-prefix=HEXAGON
// TESTED: 1 passed
// X86: arith.addi
// HEXAGON: arith.shli
func.func @double(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %0 = arith.shli %x, %one : i32
  return %0 : i32
}
