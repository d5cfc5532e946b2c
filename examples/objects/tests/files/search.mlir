// The generic search loses every call, box and class test, and compares each element once.
// RUN: terrace opt %S/../../search.mlir --convert-scf-to-cf --inline --thread-jumps | FileCheck %s --check-prefix=IR
// RUN: terrace compile %S/../../search.mlir -O2 --emit asm | FileCheck %s --check-prefix=ASM
// IR-NOT: {{objects\.|call}}
// ASM: .p2align 6
// ASM-NOT: call
// ASM: jae [[FAIL:.L[0-9_]+]]
// ASM-NEXT: mov ({{.*}},8), [[ELEMENT:%[a-z0-9]+]]
// ASM-NEXT: cmp {{.*}}[[ELEMENT]]
// ASM-NEXT: jge
// ASM-NEXT: lea
// ASM-NEXT: cmp
// ASM-NEXT: jl
// ASM-NOT: {{call|cmp}}
// ASM: ret
// ASM: [[FAIL]]:

// -----

// It finds the same positions as written and at each level.
// RUN: cat %S/../../search.mlir %s > %t && for flags in --engine=interp\ -p= -O0 -O1 -O2; do terrace run %t $flags | xargs; done
// OUT: 0 3 4 -1 -1
// OUT: 0 3 4 -1 -1
// OUT: 0 3 4 -1 -1
// OUT: 0 3 4 -1 -1
memref.global constant @sorted : memref<5xi64> = dense<[-7, 0, 2, 3, 90]>
func.func @find(%key: i64) -> index attributes {no_inline} {
  %fixed = memref.get_global @sorted : memref<5xi64>
  %list = memref.cast %fixed : memref<5xi64> to memref<?xi64>
  %position = call @generic_search(%list, %key) : (memref<?xi64>, i64) -> index
  return %position : index
}
func.func @main() -> (index, index, index, index, index) {
  %first = arith.constant -7 : i64
  %inner = arith.constant 3 : i64
  %last = arith.constant 90 : i64
  %between = arith.constant 1 : i64
  %beyond = arith.constant 91 : i64
  %a = call @find(%first) : (i64) -> index
  %b = call @find(%inner) : (i64) -> index
  %c = call @find(%last) : (i64) -> index
  %d = call @find(%between) : (i64) -> index
  %e = call @find(%beyond) : (i64) -> index
  return %a, %b, %c, %d, %e : index, index, index, index, index
}

// -----

// RUN: terrace rules check %S/../../src/objects.rules
// CHECK: passed, 0 wrong, 0 untested
