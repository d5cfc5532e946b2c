//! Changing IR through the storage's own methods.

use terrace::dialects::arith::{AddI, MulI};
use terrace::dialects::scf::For;
use terrace::prelude::*;

use crate::{assert_holds, first_function, module};

const LOOP: &str = "func.func @f(%n: index, %x: i32) -> i32 {
  %sum = arith.addi %x, %x : i32
  %r = scf.for %i = %n to %n step %n iter_args(%acc = %x) -> i32 {
    %product = arith.muli %acc, %sum : i32
    scf.yield %product : i32
  }
  return %r : i32
}";

#[test]
fn erasing_what_is_still_used_is_an_error_that_changes_nothing() {
    let mut module = module(LOOP);
    let function = first_function(&mut module);
    let before = function.to_string();
    let add = function.find_all::<AddI>()[0];
    let entry = function.body().unwrap();
    assert_holds(
        function.erase_op(add).unwrap_err(),
        "test.mlir:2:10: error: 'arith.addi' op",
    );
    function.remove_arg(entry, 1).unwrap_err();
    function.replace_op(add, &[]).unwrap_err();
    assert_eq!(function.to_string(), before);
    function.verify().unwrap();
}

#[test]
fn erasing_an_op_drops_the_uses_within_it() {
    let mut module = module(LOOP);
    let function = first_function(&mut module);
    let add = function.find_all::<AddI>()[0];
    let outer = function.find_all::<For>()[0];
    let inner = function.find_all::<MulI>()[0];
    function.replace_op(outer, &[add.lhs(function)]).unwrap();
    assert!(function.is_erased(inner) && !function.is_used(add.result(function)));
    assert_eq!(function.uses(add.lhs(function)).count(), 3);
    function.verify().unwrap();
}

#[test]
fn a_clone_has_values_of_its_own_and_shares_those_from_outside() {
    let mut module = module(LOOP);
    let function = first_function(&mut module);
    let add = function.find_all::<AddI>()[0];
    let original = function.find_all::<For>()[0];
    Builder::before(function, original).insert_clone(original, &mut Mapping::default());
    let &[first, second] = &function.find_all::<MulI>()[..] else {
        panic!("there are two loops")
    };
    assert_ne!(first.lhs(function), second.lhs(function));
    assert_eq!(function.uses(add.result(function)).count(), 2);
    function.verify().unwrap();
}

#[test]
fn invalid_ir_still_prints() {
    let mut module = module(LOOP);
    let function = first_function(&mut module);
    function.set_type(function.find_all::<AddI>()[0].result(function), Type::f32());
    assert_holds(&module, "\"arith.addi\"(%arg1, %arg1) : (i32, i32) -> f32");
}
