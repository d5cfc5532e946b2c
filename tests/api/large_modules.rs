//! Modules that are large enough to be read and printed on several threads, and storage that is
//! compacted.

use terrace::ir::pass::{PassManager, Report};
use terrace::prelude::*;

use crate::{assert_holds, context, parse};

/// Enough functions for several pieces of text, and for several waves of printing.
const COUNT: usize = 1500;

fn function(number: usize) -> String {
    format!(
        "func.func @f{number}(%m: memref<{size}xf32>, %n: index) {{
  affine.for %i = 0 to affine_map<(d0) -> (d0 + {shift})>(%n) {{
    %x = affine.load %m[%i] : memref<{size}xf32>
    affine.store %x, %m[%i + 1] : memref<{size}xf32>
  }}
  return
}}
",
        size = number % 7 + 1,
        shift = number / 100 + 1
    )
}

/// The functions, with `insert` before the one of number `position`.
fn functions_with(position: usize, insert: &str) -> String {
    (0..COUNT)
        .map(|number| if number == position { insert } else { "" }.to_owned() + &function(number))
        .collect()
}

/// The printed module or the error, which have to be the same at any number of threads.
fn outcome(text: &str) -> Result<String, String> {
    let mut options = PrintOptions::default();
    options.locations = true;
    let context = context(|registry| registry).with_unregistered(true);
    let [one, several] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| {
            parse(&context, text)
                .map(|module| module.print(options))
                .map_err(|error| error.to_string())
        })
    });
    assert!(one == several, "the number of threads changes the outcome");
    one
}

#[test]
fn functions_keep_their_order_and_lines_and_maps_are_numbered_by_first_use() {
    for (open, close) in [("\n", ""), ("module {\n", "}")] {
        let printed = outcome(&format!("{open}{}{close}", functions_with(0, ""))).unwrap();
        let functions: Vec<&str> = printed.split("func.func ").skip(1).collect();
        assert_eq!(functions.len(), COUNT);
        for (number, text) in functions.into_iter().enumerate() {
            assert!(
                text.starts_with(&format!("@f{number}(%arg0: memref<{}xf32>", number % 7 + 1)),
                "{text}"
            );
            assert_holds(
                text,
                format!("to #map{}(", number / 100)
                    .replace("#map0", "#map")
                    .as_str(),
            );
            assert_holds(
                text,
                &format!("return loc(\"test.mlir\":{}:3)", 7 * number + 7),
            );
        }
        assert_holds(printed, "#map14 = affine_map<(d0) -> (d0 + 15)>");
    }
}

#[test]
fn the_first_error_is_the_one_that_is_told() {
    let invalid = "func.func @invalid() -> i32 {\n  return\n}\n";
    let misspelled = |position| functions_with(position, "func.func @bad() {\n  retrun\n}\n");
    assert_holds(
        outcome(&(misspelled(900) + "func.func }")).unwrap_err(),
        "test.mlir:6302:3",
    );
    assert_holds(
        outcome(&(functions_with(900, invalid) + invalid)).unwrap_err(),
        "test.mlir:6302:3",
    );
    // Nothing is verified until all has been read.
    assert_holds(
        outcome(&(invalid.to_owned() + &misspelled(1400))).unwrap_err(),
        "there is no op 'retrun'",
    );
}

#[test]
fn a_line_that_only_looks_like_a_function_is_not_one() {
    let opaque = "\"my.op\"() {text = #my.text<\nfunc.func private @ghost()\n>} : () -> ()\n";
    let printed = outcome(&functions_with(800, opaque)).unwrap();
    assert_eq!(printed.matches("@ghost").count(), 1);
    assert_eq!(printed.matches("func.func @f").count(), COUNT);
}

#[test]
fn functions_at_another_depth_stay_there() {
    let inner = format!("module @inner {{\n{}}}\n", function(0));
    assert_holds(
        outcome(&functions_with(800, &inner)).unwrap(),
        "  module @inner {\n    func.func @f0(",
    );
}

#[test]
fn an_alias_counts_from_its_definition_on() {
    let user =
        |name: &str| format!("func.func private @{name}() attributes {{a = #my.text<#seven>}}\n");
    let printed = outcome(
        &(functions_with(800, &format!("{}#seven = 7 : i8\n", user("before"))) + &user("after")),
    );
    assert_holds(
        printed.as_ref().unwrap(),
        "@before() attributes {a = #my.text<#seven>}",
    );
    assert_holds(
        printed.unwrap(),
        "@after() attributes {a = #my.text<7 : i8>}",
    );
    let located =
        functions_with(800, "func.func private @g() loc(#far)\n") + "#far = loc(\"far.c\":1:2)\n";
    assert_holds(outcome(&located).unwrap(), "@g() loc(\"far.c\":1:2)");
}

#[test]
fn no_pass_can_tell_that_storage_was_compacted() {
    let context = context(|registry| registry);
    let text = include_str!("../../examples/matmul.mlir");
    let pipeline = Pipeline::parse(&context, "optimize,lower-to-x86").unwrap();
    let [kept, compacted] = [false, true].map(|compact| {
        let mut module = parse(&context, text).unwrap();
        let mut manager = PassManager::default();
        manager.compact = compact;
        manager
            .run(&pipeline, &mut module, &mut Report::default())
            .unwrap();
        let last_op = module
            .children()
            .flat_map(|function| function.descendants(function.root()))
            .max();
        (module.to_string(), last_op)
    });
    assert_eq!(kept.0, compacted.0);
    assert!(compacted.1 < kept.1, "the handles are renumbered");
}
