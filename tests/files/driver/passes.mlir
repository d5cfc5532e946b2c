// Flags, strings and levels run in the order written, with one dash or two.
// RUN: terrace opt --dce -p 'func.func(cse)' -canonicalize --inline=threshold=7 -pass-pipeline=sccp --print-pipeline
// RUN: terrace opt -O 0 --cse --print-pipeline | diff - <(echo "$(terrace opt -p 'optimize{level=0}' --print-pipeline),cse")
// OUT: dce,func.func(cse),canonicalize,inline{threshold=7},sccp

// -----

// RUN: terrace opt --list-passes | FileCheck %s --check-prefix=PASSES
// PASSES: {{^}}dce Removes unreachable blocks
// RUN: terrace opt --show-dialects | FileCheck %s --check-prefix=DIALECTS
// DIALECTS: {{^}}arith Constants, arithmetic
// RUN: terrace opt --describe optimize | FileCheck %s --check-prefix=OPTIONS
// OPTIONS: | `level` | one of 0, 1, 2, 3 | `2` |
// RUN: terrace opt --describe arith.addi | FileCheck %s --check-prefix=OP
// OP: | `lhs` | operand | `T` |
// RUN: terrace completions bash >%t && source %t && COMP_WORDS=(terrace opt --canon) COMP_CWORD=2 \
// RUN:   && _terrace terrace --canon opt && echo "${COMPREPLY[@]}" | FileCheck %s --check-prefix=COMPLETED
// COMPLETED: --canonicalize

// -----

// RUN: terrace opt %s --cse --cse --dce --mlir-print-ir-after-change -o %t 2>&1
// RUN: terrace opt %s --cse --dce --mlir-print-ir-before=dce --mlir-disable-threading -o %t 2>&1
// RUN: terrace opt %s --cse --dce --mlir-print-ir-before-all --mlir-print-ir-after-all -o %t 2>&1 | grep Dump
// RUN: terrace opt %s --dce --mlir-pass-statistics --verify-each=0 -o %t 2>&1
// RUN: terrace opt %s --dce --mlir-timing -o %t 2>&1 | sed 's/.* ms/N ms/'
// OUT: // -----// IR Dump After cse (cse) //----- //
// OUT: module {
// OUT:   func.func @f(%arg0: i32) -> i32 {
// OUT:     %0 = arith.addi %arg0, %arg0 : i32
// OUT:     return %0 : i32
// OUT:   }
// OUT: }
// OUT:
// OUT: // -----// IR Dump Before dce (dce) //----- //
// OUT: module {
// OUT:   func.func @f(%arg0: i32) -> i32 {
// OUT:     %0 = arith.addi %arg0, %arg0 : i32
// OUT:     return %0 : i32
// OUT:   }
// OUT: }
// OUT:
// OUT: // -----// IR Dump Before cse (cse) //----- //
// OUT: // -----// IR Dump After cse (cse) //----- //
// OUT: // -----// IR Dump Before dce (dce) //----- //
// OUT: // -----// IR Dump After dce (dce) //----- //
// OUT: Pass statistics:
// OUT:          0  dce: blocks removed
// OUT:          1  dce: ops and arguments removed
// OUT: Time of each pass, summed over threads:
// OUT: N ms  dce
// OUT: N ms  elapsed, with verification
func.func @f(%x: i32) -> i32 {
  %a = arith.addi %x, %x : i32
  %b = arith.addi %x, %x : i32
  return %b : i32
}

// -----

// RUN: terrace opt %s --emit dot
// OUT: digraph {
// OUT:   node [shape=box, fontname=monospace, fontsize=10];
// OUT:   subgraph cluster0 {
// OUT:     label="@loop";
// OUT:     f0b0 [label="func.func @loop(%arg0: i1) {\l  cf.br ^bb1\l"];
// OUT:     f0b0 -> f0b1;
// OUT:     f0b1 [label="^bb1:\l  cf.assert %arg0, \"a \\22quote\\22\"\l  cf.cond_br %arg0, ^bb1, ^bb2\l"];
// OUT:     f0b1 -> f0b1 [label="0"];
// OUT:     f0b1 -> f0b2 [label="1"];
// OUT:     f0b2 [label="^bb2:\l  return\l"];
// OUT:   }
// OUT: }
func.func private @declared()
func.func @loop(%c: i1) {
  cf.br ^head
^head:
  cf.assert %c, "a \"quote\""
  cf.cond_br %c, ^head, ^exit
^exit:
  return
}

// -----

// RUN: terrace opt %s --dce --cse --trace-html %t -o /dev/null && cat %t
// CHECK: <a href="#stage0">input
// CHECK-NEXT: <a href="#stage1">dce <small>+0 −1</small>
// CHECK-NEXT: <span class="idle">cse</span>
// CHECK: <h2>dce</h2>
// CHECK: <del> %0 = arith.muli %arg0, %arg0 : vector&lt;2xi8&gt;
// CHECK-NEXT: </del> %0 = arith.addi
// CHECK-NOT: <ins>
func.func @f(%x: vector<2xi8>) -> vector<2xi8> {
  %dead = arith.muli %x, %x : vector<2xi8>
  %live = arith.addi %x, %x : vector<2xi8>
  return %live : vector<2xi8>
}

// -----

// RUN: terrace opt %s -O2 --check-each -o %t 2>&1
// CHECK: warning: 'unchecked' is not checked: no argument of type 'tuple<>' can be made up
// CHECK-NOT: warning
func.func @checked(%x: i32) -> i32 {
  return %x : i32
}
func.func @unchecked(%x: tuple<>) {
  return
}
