//! Finding targets in the registry, and what the passes take from them.

use terrace::ir::target::{CodegenOptions, Cost, DataLayout, FileKind, Target, TargetEntry};
use terrace::prelude::*;

use crate::{assert_holds, context, parse};

/// A scalar processor on which only a multiplication is fast.
struct Odd;

impl Target for Odd {
    fn name(&self) -> &'static str {
        "odd"
    }

    fn triple(&self) -> &str {
        "odd-unknown-none"
    }

    fn data_layout(&self) -> DataLayout {
        DataLayout::little_endian(64)
    }

    fn cost(&self, class: CostClass, _: Type) -> Cost {
        let cycles = if class == CostClass::Multiply {
            1.0
        } else {
            9.0
        };
        Cost::new(cycles, cycles)
    }

    fn pipeline(&self, _: CodegenOptions) -> String {
        String::new()
    }

    fn emit(&self, _: &Ir, _: FileKind) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }
}

fn with_odd() -> Context {
    context(|registry| {
        let rules = Source::new("odd.rules", "twice: arith.addi(x, x) => arith.muli(x, 2)");
        registry
            .extension_mut::<terrace::passes::rules::RuleFiles>()
            .add(rules);
        registry.add_target(TargetEntry::fixed("Odd", Odd))
    })
}

fn expansion(pipeline: &str) -> String {
    match Pipeline::parse(&with_odd(), pipeline) {
        Ok(pipeline) => pipeline.to_string(),
        Err(error) => error.message().to_owned(),
    }
}

#[test]
fn what_is_unknown_is_refused_with_the_choices() {
    assert_holds(
        expansion("optimize{target=arm}"),
        "expected one of x86_64, hexagon, odd",
    );
    assert_holds(expansion("if-convert{target=arm}"), "unknown target 'arm'");
    assert_holds(expansion("egraph{target=arm}"), "unknown target 'arm'");
    assert_holds(
        expansion("optimize{target=hexagon cpu=v5}"),
        "unknown processor 'v5'",
    );
    assert_holds(
        expansion("optimize{cpu=haswell+warp}"),
        "unknown feature 'warp'",
    );
}

#[test]
fn processors_are_sets_of_features() -> Result {
    let context = with_odd();
    let target = context.registry().target("x86", Some("haswell+no-avx2"))?;
    assert!(target.features().contains(&"bmi2"));
    assert!(!target.features().contains(&"fma"));
    assert_eq!(target.vector_unit().map(|unit| unit.bits), Some(128));
    assert_eq!(target.caches().l2_kib, 256);
    Ok(())
}

#[test]
fn the_options_of_optimize_override_the_target() {
    let vectorizes = |pipeline| expansion(pipeline).contains("affine-vectorize");
    assert!(vectorizes("optimize"));
    assert!(!vectorizes("optimize{vector-bits=0}"));
    assert!(!vectorizes("optimize{target=odd}"));
    assert!(vectorizes("optimize{target=odd vector-bits=64}"));
}

#[test]
fn the_targets_costs_choose_between_equivalent_ops() -> Result {
    let text = "func.func @f(%x: i32) -> i32 { %y = arith.addi %x, %x : i32 \n return %y : i32 }";
    for (target, op) in [("x86_64", "arith.addi"), ("odd", "arith.muli")] {
        let context = with_odd();
        let mut module = parse(&context, text)?;
        Pipeline::parse(&context, &format!("egraph{{target={target}}}"))?.run(&mut module)?;
        assert_holds(module, op);
    }
    Ok(())
}
