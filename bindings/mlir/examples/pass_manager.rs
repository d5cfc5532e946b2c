//! Puts Terrace's scheduler between upstream's passes in a melior pass manager, and runs the
//! result.

use std::error::Error;

use melior::dialect::DialectRegistry;
use melior::ir::Module;
use melior::pass::{PassManager, conversion, linalg};
use melior::utility::{register_all_dialects, register_all_llvm_translations};
use melior::{Context, ExecutionEngine};

/// Multiplies a matrix of ones by a matrix of twos, and returns one element.
const PROGRAM: &str = "
func.func @corner() -> f32 attributes {llvm.emit_c_interface} {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %two = arith.constant 2.0 : f32
  %a = memref.alloca() : memref<48x40xf32>
  %b = memref.alloca() : memref<40x56xf32>
  %c = memref.alloca() : memref<48x56xf32>
  linalg.fill ins(%one : f32) outs(%a : memref<48x40xf32>)
  linalg.fill ins(%two : f32) outs(%b : memref<40x56xf32>)
  linalg.fill ins(%zero : f32) outs(%c : memref<48x56xf32>)
  linalg.matmul ins(%a, %b : memref<48x40xf32>, memref<40x56xf32>) outs(%c : memref<48x56xf32>)
  %corner = affine.load %c[47, 55] : memref<48x56xf32>
  return %corner : f32
}";

fn main() -> Result<(), Box<dyn Error>> {
    let dialects = DialectRegistry::new();
    register_all_dialects(&dialects);
    let context = Context::new_with_registry(&dialects, true);
    register_all_llvm_translations(&context);
    let mut module = Module::parse(&context, PROGRAM).ok_or("the program does not parse")?;

    let terrace = terrace::ir::Context::new(terrace_mlir::registry());
    let manager = PassManager::new(&context);
    manager.add_pass(linalg::create_convert_linalg_to_affine_loops_pass());
    manager.add_pass(terrace_mlir::create_pass(
        &context,
        &terrace,
        "affine-schedule{tile=16},canonicalize",
    )?);
    manager.run(&mut module)?;
    println!("{}", module.as_operation());

    let manager = PassManager::new(&context);
    manager.add_pass(conversion::create_lower_affine());
    manager.add_pass(conversion::create_scf_to_control_flow());
    manager.add_pass(conversion::create_to_llvm());
    manager.add_pass(conversion::create_reconcile_unrealized_casts());
    manager.run(&mut module)?;

    let mut corner = 0.0_f32;
    let engine = ExecutionEngine::new(&module, 2, &[], false, true);
    #[allow(unsafe_code)]
    // SAFETY: the function takes nothing and returns an `f32`.
    unsafe { engine.invoke_packed("corner", &mut [(&raw mut corner).cast()]) }?;
    println!("corner = {corner}");
    assert_eq!(corner, 80.0);
    Ok(())
}
