// The loop is in one piece and aligned, though its exit and its failing check are written in the middle of it. Both ways
// round it end in its test, and the check reads its operands where they are.
// RUN: terrace compile %s -O2 --no-if-convert --emit asm
// CHECK-LABEL: steps:
// CHECK: .p2align 5
// CHECK-NEXT: [[TOP:\.L[0-9_]+]]:
// CHECK-NEXT: cmp %rdx, %r{{[a-z0-9]+}}
// CHECK-NEXT: jae [[FAIL:\.L[0-9_]+]]
// CHECK-NOT: {{ret|ud2}}
// CHECK: jne [[TOP]]
// CHECK-NOT: {{ret|ud2}}
// CHECK: jne [[TOP]]
// CHECK: ret
// CHECK: [[FAIL]]:
// CHECK: ud2
// CHECK-LABEL: main:
// RESULT: 9232
func.func @steps(%start: i64, %cell: !cfg.ptr, %limit: i64) attributes {no_inline} {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c3 = arith.constant 3 : i64
  cf.br ^head(%start : i64)
^head(%n: i64):
  %is_done = arith.cmpi eq, %n, %c1 : i64
  cf.cond_br %is_done, ^exit, ^body
^exit:
  return
^body:
  %is_small = arith.cmpi ult, %n, %limit : i64
  cf.assert %is_small, "too large"
  %low = arith.andi %n, %c1 : i64
  %is_even = arith.cmpi eq, %low, %c0 : i64
  cf.cond_br %is_even, ^halve, ^triple
^halve:
  %half = arith.shrui %n, %c1 : i64
  cf.br ^head(%half : i64)
^triple:
  %thrice = arith.muli %n, %c3 : i64
  %next = arith.addi %thrice, %c1 : i64
  %most = cfg.load %cell : i64
  %more = arith.maxui %most, %next : i64
  cfg.store %more, %cell : i64
  cf.br ^head(%next : i64)
}

func.func @main() -> i64 {
  %size = arith.constant 8 : index
  %zero = arith.constant 0 : i64
  %start = arith.constant 27 : i64
  %limit = arith.constant 10000 : i64
  %cell = cfg.alloca %size align 8
  cfg.store %zero, %cell : i64
  call @steps(%start, %cell, %limit) : (i64, !cfg.ptr, i64) -> ()
  %most = cfg.load %cell : i64
  return %most : i64
}
