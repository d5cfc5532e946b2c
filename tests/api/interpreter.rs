//! The interpreter as a library.

use terrace::prelude::*;

use crate::{assert_holds, module, parse};

#[test]
fn a_step_limit_ends_an_endless_loop() {
    let module = module("func.func @spin() { cf.br ^again \n ^again: cf.br ^again }");
    let mut interpreter = Interpreter::new(&module).with_step_limit(1000);
    assert_holds(
        interpreter.call("spin", &[]).unwrap_err(),
        "is past the interpreter's step limit",
    );
    assert!(interpreter.is_out_of_steps());
}

#[test]
fn a_fault_of_the_program_is_told_from_a_limit() {
    let module = module(
        r#"func.func private @missing()
         func.func @calls_missing() {
           call @missing() : () -> ()
           return
         }
         func.func @recurs() {
           call @recurs() : () -> ()
           return
         }
         func.func @is_wide() {
           %narrow = arith.constant 1 : i8
           %wide = arith.extsi %narrow : i8 to i128
           return
         }
         func.func @is_huge() {
           %m = memref.alloc() : memref<1000000000000xf64>
           return
         }
         func.func @asserts() {
           %false = arith.constant false
           cf.assert %false, "cannot be interpreted"
           return
         }"#,
    );
    let mut interpreter = Interpreter::new(&module);
    for name in ["calls_missing", "recurs", "is_wide", "is_huge", "asserts"] {
        let error = interpreter.call(name, &[]).unwrap_err();
        assert_eq!(interpreter.gave_up(), name != "asserts", "{error}");
    }
}

#[test]
fn globals_outlive_a_call() {
    let module = module(
        "memref.global @count : memref<i8> = dense<126>
         func.func @next(%step: i8) -> i8 {
           %m = memref.get_global @count : memref<i8>
           %old = memref.load %m[] : memref<i8>
           %new = arith.addi %old, %step : i8
           memref.store %new, %m[] : memref<i8>
           return %new : i8
         }",
    );
    let mut interpreter = Interpreter::new(&module);
    let counts = [(); 2]
        .map(|()| interpreter.call("next", &[Int::new(1, 8).into()]).unwrap()[0].to_string());
    assert_eq!(counts, ["127", "-128"]);
}

#[test]
fn arguments_have_to_fit() {
    let module = module(
        "func.func @double(%x: i32) -> i32 { %y = arith.addi %x, %x : i32 \n return %y : i32 }",
    );
    let error = |name, args: &[Datum]| {
        Interpreter::new(&module)
            .call(name, args)
            .unwrap_err()
            .message()
            .to_owned()
    };
    assert_eq!(
        error("duoble", &[]),
        "there is no function 'duoble'; did you mean 'double'?"
    );
    assert_eq!(error("double", &[]), "'double' takes 1 argument, not 0");
    assert_eq!(
        error("double", &[Int::new(1, 64).into()]),
        "'double' takes 'i32' as argument #0, which 1 is not"
    );
    assert_eq!(
        error("double", &[Float::from(1.0).into()]),
        "'double' takes 'i32' as argument #0, which 1.0 is not"
    );
}

#[test]
fn index_has_the_width_of_the_context() {
    let text = "func.func @f() -> index {
      %a = arith.constant 65536 : index
      %b = arith.muli %a, %a : index
      return %b : index
    }";
    for (width, expected) in [(32, "0"), (64, "4294967296")] {
        let module = parse(
            &crate::context(|registry| registry).with_index_width(width),
            text,
        )
        .unwrap();
        assert_eq!(
            Interpreter::new(&module).call("f", &[]).unwrap()[0].to_string(),
            expected
        );
    }
}

#[test]
fn a_declared_function_can_be_supplied() {
    let context = crate::context(|registry| {
        registry
            .extension_mut::<Externals>()
            .define("answer", |_, _| {
                Ok([Int::new(42, 32).into()].into_iter().collect())
            });
        registry
    });
    let module = parse(&context, "func.func private @answer() -> i32").unwrap();
    assert_eq!(
        Interpreter::new(&module).call("answer", &[]).unwrap()[0].to_string(),
        "42"
    );
}
