//! Shrinking modules.

use terrace::tools::reduce;

use crate::module;

const PROGRAM: &str = "
func.func private @helper(%x: i32) -> i32 {
  %y = arith.muli %x, %x : i32
  return %y : i32
}
func.func @main(%m: memref<8xi32>, %c: i1, %seed: i32) -> (i32, i32) attributes {my.note} {
  %a = call @helper(%seed) : (i32) -> i32
  cf.cond_br %c, ^work, ^done(%a : i32)
^work:
  %sum = affine.for %i = 0 to 8 iter_args(%acc = %a) -> i32 {
    %x = affine.load %m[%i] : memref<8xi32>
    %chosen = scf.if %c -> i32 {
      %q = arith.remui %x, %acc : i32
      scf.yield %q : i32
    } else {
      scf.yield %x : i32
    }
    %next = arith.addi %acc, %chosen : i32
    affine.yield %next : i32
  }
  cf.br ^done(%sum : i32)
^done(%result: i32):
  return %result, %a : i32, i32
}";

#[test]
fn only_what_the_test_needs_is_left() {
    let reduced = reduce(module(PROGRAM), |candidate| {
        candidate.verify().unwrap();
        candidate.to_string().contains("arith.remui")
    });
    let expected = "module {
  func.func @main() {
    %c0_i32 = arith.constant 0 : i32
    %c0_i32_0 = arith.constant 0 : i32
    %0 = arith.remui %c0_i32, %c0_i32_0 : i32
    return
  }
}
";
    assert_eq!(reduced.to_string(), expected);
}

#[test]
fn a_test_that_accepts_nothing_leaves_the_input() {
    assert_eq!(
        reduce(module(PROGRAM), |_| false).to_string(),
        module(PROGRAM).to_string()
    );
}

#[test]
fn a_test_that_accepts_anything_leaves_nothing() {
    assert_eq!(
        reduce(module(PROGRAM), |_| true).to_string(),
        "module {\n}\n"
    );
}
