//! The hooks of the standard pipelines, with a dialect whose lowering produces `affine`.

use terrace::ir::target::CodegenOptions;
use terrace::native::{Program, add_harness};
use terrace::passes::conversions::{Hook, Lowerings};
use terrace::prelude::*;

use crate::{context, parse};

/// Doubles each element of a matrix.
#[op("my.double", format = "$matrix attr-dict `:` type($matrix)")]
struct Double<T: AnyMemRef> {
    matrix: Operand<T>,
}

/// It walks down the columns, so it gets lanes only if its loops are interchanged.
const LOOPS: &str = "func.func @loops(%m: memref<64x64xi32>) {
    affine.for %j = 0 to 64 { affine.for %i = 0 to 64 {
        %x = affine.load %m[%i, %j] : memref<64x64xi32>
        %y = arith.addi %x, %x : i32
        affine.store %y, %m[%i, %j] : memref<64x64xi32>
    } }
    return
}";

const PROGRAM: &str = "func.func @double(%m: memref<64x64xi32>) {
    my.double %m : memref<64x64xi32>
    return
}
func.func @main(%x: i32) -> i32 {
    %m = memref.alloca() : memref<64x64xi32>
    affine.for %i = 0 to 64 { affine.for %j = 0 to 64 { affine.store %x, %m[%i, %j] : memref<64x64xi32> } }
    func.call @double(%m) : (memref<64x64xi32>) -> ()
    %first = affine.load %m[0, 0] : memref<64x64xi32>
    %last = affine.load %m[63, 63] : memref<64x64xi32>
    %sum = arith.addi %first, %last : i32
    return %sum : i32
}";

/// Replaces each `my.double` by a copy of [`LOOPS`].
#[pass("lower-my", on = function)]
struct LowerMy {}

impl Pass for LowerMy {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let module = parse(ir.context(), LOOPS)?;
        let template = module.children().next().unwrap();
        for op in ir.find_all::<Double>() {
            let copy = ir.create_region();
            ir.clone_region(
                Some(template),
                template.body_region(),
                copy,
                &mut Mapping::default(),
            );
            let block = ir.entry_block(copy).unwrap();
            ir.erase_op(ir.terminator(block).unwrap())?;
            ir.inline_block(block, InsertPoint::Before(op.into()), &[op.matrix(ir)]);
            ir.erase_op(op)?;
        }
        Ok(())
    }
}

fn context_with(hook: Hook) -> Context {
    context(|registry| {
        registry
            .extension_mut::<Lowerings>()
            .add_at(hook, LowerMy {});
        registry.add_dialect(Dialect::new("my", "").with_ops(ops![Double]))
    })
}

#[test]
fn a_lowering_to_affine_runs_at_every_hook_and_level() -> Result {
    for &(name, hook) in Hook::ALL {
        let context = context_with(hook);
        let target = &*context.registry().host_target()?;
        let lowering = target.pipeline(CodegenOptions::default());
        for level in 0..=3 {
            let mut module = parse(&context, PROGRAM)?;
            let signature = add_harness(target, &mut module, "main")?;
            let passes = format!("optimize{{level={level} cpu=native}},{lowering}");
            Pipeline::parse(&context, &passes)?.run(&mut module)?;
            let program = Program::load(target, &module, signature)?;
            let results = program.call(&[Int::new(5, 32).into()])?;
            assert_eq!(results[0].to_string(), "20", "{name} at level {level}");
        }
    }
    Ok(())
}

#[test]
fn the_hook_decides_which_loop_passes_see_the_loops() -> Result {
    let double_after = |hook, options: &str| -> Result<String> {
        let context = context_with(hook);
        let mut module = parse(&context, PROGRAM)?;
        Pipeline::parse(&context, &format!("optimize{{level=3 {options}}}"))?.run(&mut module)?;
        Ok(module.children().next().unwrap().to_string())
    };
    let is_interchanged = |hook| -> Result<bool> {
        let text = double_after(hook, "structured")?;
        let mut counters = text
            .split("affine.for ")
            .skip(1)
            .map(|rest| rest.split(' ').next().unwrap());
        let outer = counters.next().unwrap();
        Ok(text.contains(&format!("[{outer}, ")))
    };
    assert!(is_interchanged(Hook::BeforeScheduling)?);
    assert!(!is_interchanged(Hook::BeforeVectorization)?);

    let has_lanes =
        |hook| -> Result<bool> { Ok(double_after(hook, "")?.contains("vector<4xi32>")) };
    assert!(has_lanes(Hook::BeforeScheduling)?);
    assert!(has_lanes(Hook::BeforeVectorization)?);
    assert!(!has_lanes(Hook::BeforeCfg)?);
    Ok(())
}
