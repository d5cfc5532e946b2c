//! Calling a compiled function, on any [`Target`](terrace_ir::target::Target).
//!
//! ```
//! use terrace::ir::target::CodegenOptions;
//! use terrace::native::{Program, add_harness};
//! use terrace::pipelines::Optimize;
//! use terrace::prelude::*;
//!
//! let text = "func.func @f(%x: i32) -> i32 { %y = arith.muli %x, %x : i32 \n return %y : i32 }";
//! let context = Context::new(terrace::registry());
//! let mut module = Ir::parse(&context, &Source::new("square.mlir", text))?;
//! let target = context.registry().target("x86_64", Some("native"))?;
//!
//! let signature = add_harness(&*target, &mut module, "f")?;
//! Optimize::default().for_target(&*target).pipeline(&context)?.run(&mut module)?;
//! Pipeline::parse(&context, &target.pipeline(CodegenOptions::default()))?.run(&mut module)?;
//! let program = Program::load(&*target, &module, signature)?;
//! assert_eq!(program.call(&[Int::new(12, 32).into()])?[0].to_string(), "144");
//! # Ok::<(), Diagnostic>(())
//! ```

mod harness;
mod program;
mod qemu;

pub use self::harness::{add_harness, is_harness};
pub use self::program::Program;
