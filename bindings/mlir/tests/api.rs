//! Conversions and passes, as a user of melior meets them.

use std::sync::{Arc, Mutex};

use melior::dialect::DialectRegistry;
use melior::ir::Module;
use melior::ir::operation::{OperationLike, OperationPrintingFlags};
use melior::pass::PassManager;
use terrace::prelude::*;
use terrace_mlir::{create_pass, from_melior, to_melior};

fn contexts() -> (melior::Context, Context) {
    let dialects = DialectRegistry::new();
    melior::utility::register_all_dialects(&dialects);
    let upstream = melior::Context::new_with_registry(&dialects, true);
    upstream.set_allow_unregistered_dialects(true);
    (upstream, Context::new(terrace_mlir::registry()))
}

fn with_locations(module: &Module<'_>) -> String {
    module
        .as_operation()
        .to_string_with_flags(OperationPrintingFlags::new().enable_debug_info(true, false))
        .unwrap()
}

fn parse(context: &Context, text: &str) -> Ir {
    Ir::parse(context, &Source::new("test.mlir", text)).unwrap()
}

fn call(module: &Ir, name: &str) -> String {
    Interpreter::new(module).call(name, &[]).unwrap()[0].to_string()
}

/// Takes the diagnostics of `upstream`, each as its location and its text.
fn listen(upstream: &melior::Context) -> Arc<Mutex<Vec<String>>> {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let shared = Arc::clone(&heard);
    upstream.attach_diagnostic_handler(move |diagnostic| {
        shared
            .lock()
            .unwrap()
            .push(format!("{} {diagnostic}", diagnostic.location()));
        true
    });
    heard
}

const ANSWER: &str = "
module @kept attributes {my.note = 1} {
  func.func private @twice(%x: i32) -> i32 {
    %y = arith.addi %x, %x : i32
    return %y : i32
  }
  func.func @main() -> i32 {
    %x = arith.constant 21 : i32
    %y = call @twice(%x) : (i32) -> i32
    return %y : i32
  }
}";

#[test]
fn a_round_trip_changes_nothing() {
    let (upstream, context) = contexts();
    let original =
        Module::parse(&upstream, include_str!("files/inputs/many-dialects.mlir")).unwrap();
    let back = to_melior(&upstream, &from_melior(&context, &original).unwrap()).unwrap();
    assert_eq!(with_locations(&back), with_locations(&original));
}

#[test]
fn every_kind_of_location_and_an_unknown_op_arrive() {
    let (upstream, context) = contexts();
    let text = r#"func.func @f(%x: i32 loc("argument"("a.py":1:2))) {
      %0 = "my.op"(%x) <{size = 1}> ({ "my.end"() : () -> () loc(unknown) }) {note = #my.attr<"x">}
        : (i32) -> !my.type<3> loc(callsite("b.py":3:4 to :9 at fused<"why">["c.py":5:6, "d.py":7:8]))
      return loc("e.py":9:10)
    } loc("f.py":11:12)"#;
    let original = Module::parse(&upstream, text).unwrap();
    let module = from_melior(&context, &original).unwrap();
    let function = module.children().next().unwrap();
    let place = |op| {
        function
            .location(op)
            .position()
            .map_or("unknown".to_owned(), |at| at.to_string())
    };
    let ops: Vec<_> = function
        .descendants(function.root())
        .map(|op| (function.name(op), place(op)))
        .collect();
    let expected = [
        ("my.op", "b.py:3:4"),
        ("my.end", "unknown"),
        ("func.return", "e.py:9:10"),
    ];
    assert_eq!(ops, expected.map(|(name, place)| (name, place.to_owned())));
    assert_eq!(
        with_locations(&to_melior(&upstream, &module).unwrap()),
        with_locations(&original)
    );
}

#[test]
fn terraces_own_dialects_cross_as_unregistered_ops() {
    let (upstream, context) = contexts();
    let mut module = parse(&context, ANSWER);
    Pipeline::parse(&context, "optimize{level=0}")
        .unwrap()
        .run(&mut module)
        .unwrap();
    let back = from_melior(&context, &to_melior(&upstream, &module).unwrap()).unwrap();
    assert_eq!(back.to_string(), module.to_string());
    upstream.set_allow_unregistered_dialects(false);
    assert!(
        to_melior(&upstream, &module)
            .unwrap_err()
            .message()
            .contains("unregistered dialect")
    );
}

#[test]
fn upstreams_verifier_gives_a_located_error() {
    let (upstream, context) = contexts();
    let heard = listen(&upstream);
    let module = parse(
        &context.with_unregistered(true),
        "\n  %0 = \"tensor.empty\"() : () -> tensor<?xf32>",
    );
    let error = to_melior(&upstream, &module).unwrap_err().to_string();
    assert!(
        error.starts_with(
            "test.mlir:2:8: error: 'tensor.empty' op incorrect number of dynamic sizes"
        ),
        "{error}"
    );
    assert!(heard.lock().unwrap().is_empty());
}

#[test]
fn only_a_module_converts() {
    let (upstream, context) = contexts();
    let module = parse(&context, ANSWER);
    let error = to_melior(&upstream, module.children().next().unwrap()).unwrap_err();
    assert_eq!(error.message(), "'func.func' op is not a module");
}

#[test]
fn a_pipeline_is_a_pass_of_meliors() {
    let (upstream, context) = contexts();
    let mut module = Module::parse(&upstream, ANSWER).unwrap();
    let manager = PassManager::new(&upstream);
    manager.add_pass(create_pass(&upstream, &context, "inline,func.func(canonicalize)").unwrap());
    manager.add_pass(melior::pass::transform::create_symbol_dce());
    manager.run(&mut module).unwrap();
    let text = module.as_operation().to_string();
    assert!(
        text.starts_with("module @kept attributes {my.note = 1 : i64}"),
        "{text}"
    );
    assert!(
        text.contains("arith.constant 42") && !text.contains("twice"),
        "{text}"
    );
    assert_eq!(call(&from_melior(&context, &module).unwrap(), "main"), "42");
}

#[test]
fn the_pass_runs_on_inner_modules_in_parallel() {
    let (upstream, context) = contexts();
    let text: String = (0..8)
        .map(|number| ANSWER.replace("@kept", &format!("@inner{number}")))
        .collect();
    let mut module = Module::parse(&upstream, &text).unwrap();
    let manager = PassManager::new(&upstream);
    manager
        .nested_under("builtin.module")
        .add_pass(create_pass(&upstream, &context, "inline,canonicalize").unwrap());
    manager.run(&mut module).unwrap();
    assert_eq!(
        module
            .as_operation()
            .to_string()
            .matches("arith.constant 42")
            .count(),
        8
    );
}

#[test]
fn a_failing_pipeline_tells_the_handlers_and_keeps_the_module() {
    let (upstream, context) = contexts();
    let heard = listen(&upstream);
    let text = "func.func @f() { affine.for %i = 0 to 4 { \"my.op\"() : () -> () loc(\"a.py\":3:4) } return }";
    let mut module = Module::parse(&upstream, text).unwrap();
    let before = with_locations(&module);
    let manager = PassManager::new(&upstream);
    manager.add_pass(create_pass(&upstream, &context, "optimize{level=0},lower-to-x86").unwrap());
    assert!(manager.run(&mut module).is_err());
    let heard = heard.lock().unwrap();
    assert!(
        heard.len() == 1 && heard[0].starts_with("loc(\"a.py\":3:4) 'my.op' op"),
        "{heard:?}"
    );
    assert_eq!(with_locations(&module), before);
}

#[test]
fn the_pass_refuses_a_function_and_a_bad_string() {
    let (upstream, context) = contexts();
    let heard = listen(&upstream);
    let manager = PassManager::new(&upstream);
    manager
        .nested_under("func.func")
        .add_pass(create_pass(&upstream, &context, "cse").unwrap());
    assert!(
        manager
            .run(&mut Module::parse(&upstream, ANSWER).unwrap())
            .is_err()
    );
    assert!(heard.lock().unwrap()[0].contains("runs on a module"));
    let error = create_pass(&upstream, &context, "cse,inlin").err().unwrap();
    assert_eq!(
        error.to_string(),
        "<pipeline>:1:5: error: there is no pass 'inlin'; did you mean 'inline'?"
    );
}

#[test]
fn upstreams_passes_run_in_this_process() {
    let context = Context::new(terrace_mlir::registry());
    let mut module = parse(&context, ANSWER);
    Pipeline::parse(&context, "mlir(inline)")
        .unwrap()
        .run(&mut module)
        .unwrap();
    assert_eq!(
        (module.children().count(), call(&module, "main").as_str()),
        (1, "42")
    );
}
