// Each stage prints as text that the next one reads.
// RUN: terrace opt %s --x86-select | FileCheck %s --check-prefix=SSA
// RUN: terrace opt %s --x86-select | terrace opt --x86-allocate=check | terrace opt --x86-frame --layout-blocks \
// RUN:   | terrace opt --mlir-print-op-generic | terrace opt | FileCheck %s --check-prefix=FINAL

// SSA: attributes {x86.cpu = "x86-64"}
// SSA: x86.entry implicit _:rdi, implicit _:rsi
// SSA: x86.add _:q, %{{.*}}:q, qword [%{{.*}} + %{{.*}}*8 + 16]
// SSA: x86.j if l, ^
// FINAL-NOT: x86.entry
// FINAL: x86.add rax, rax, qword [rdi + r{{[a-z0-9]+}}*8 + 16]
// FINAL: x86.ret implicit rax
func.func @sum(%p: !cfg.ptr, %n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i64
  cfg.br ^loop(%c0, %zero : index, i64)
^loop(%i: index, %sum: i64):
  %offset = arith.muli %i, %c8 : index
  %q = cfg.ptr_add %p, %offset
  %x = cfg.load %q + 16 : i64
  %total = arith.addi %sum, %x : i64
  %next = arith.addi %i, %c1 : index
  cfg.cmpi_br slt, %next, %n : index, ^loop(%next, %total : index, i64), ^done
^done:
  return %total : i64
}
