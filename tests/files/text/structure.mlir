// RUN: bash %S/inputs/like-mlir.sh %s

// -----

module @outer attributes {my.flag} {
  module @"inner one" {
    func.func private @f()
  }
  module {}
}

// -----

module {}
module {}

// -----

// A module's body is a graph, so a use may come first.
"a.user"(%pair#1, %single) : (f32, i1) -> ()
%pair:2, %single = "a.source"() : () -> (i32, f32, i1)
%self = "a.cycle"(%self) : (i32) -> i32

// -----

"a.regions"() <{inherent = 1}> ({
}, {
^entry:
}, {
^entry(%x: i32, %y: f32):
  "a.branch"(%x)[^next, ^next] : (i32) -> ()
^next:
  "a.nested"() ({
    %z = "a.capture"(%y) : (f32) -> f32
  }) : () -> ()
  "a.end"() : () -> ()
}) {discardable} : () -> ()

// -----

func.func @blocks_out_of_order(%c: i1, %n-1.$: i32) -> i32 {
  cf.br ^define
^use(%1: i32):
  %sum = arith.addi %1, %later : i32
  cf.cond_br %c, ^use(%sum : i32), ^exit
^define:
  %later = arith.muli %n-1.$, %n-1.$ : i32
  cf.br ^use(%later : i32)
^exit:
  return %sum : i32
^unreachable:
  cf.br ^unreachable
}

// -----

func.func @names_in_sibling_regions(%c: i1) -> i32 {
  %one = arith.constant 1 : i32
  %r = scf.if %c -> i32 {
    %x = arith.constant 1 : i32
    %y = arith.addi %x, %one : i32
    scf.yield %y : i32
  } else {
    %x = arith.constant 1 : i32
    %y = arith.subi %x, %one : i32
    scf.yield %y : i32
  }
  %x = arith.addi %r, %r : i32
  return %x : i32
}

// -----

%a = unrealized_conversion_cast to i32
%b:2 = builtin.unrealized_conversion_cast %a, %a : i32, i32 to f32, f64 {note}
