//! The x86-64 back end, for the System V ABI.
//!
//! The pipeline `lower-to-x86` takes functions of `cfg`, `arith`, `math` and `vector` ops to
//! finished functions of the `x86` dialect, which [`emit_object`] and [`emit_assembly`] write out.

mod abi;
mod allocate;
mod c_compiler;
mod caches;
mod combine;
mod cost;
mod cpu;
mod emit;
mod feature;
mod foreign_vectors;
mod frame;
mod hoist_reloads;
mod legalize;
mod machine_type;
mod select;
mod share_compares;
mod share_vectors;
mod target;

use terrace_ir::prelude::*;

pub use self::cpu::Cpu;
pub use self::emit::{Failures, Protection, emit_assembly, emit_object};
pub use self::feature::Feature;

/// Takes functions of `cfg`, `arith`, `math` and `vector` ops to x86 instructions that are ready to encode.
#[pass("lower-to-x86")]
struct LowerToX86 {
    /// The processor.
    cpu: Cpu,
    /// Checks the register allocation by running it symbolically.
    check: bool,
}

impl NamedPipeline for LowerToX86 {
    fn expand(&self, _: &Context) -> Result<String, OptionError> {
        let Self { cpu, check } = self;
        Ok(format!(
            "convert-fork-to-openmp,keep-errno,x86-check-vectors{{cpu={cpu}}},arith-expand,x86-legalize{{cpu={cpu}}},\
             x86-select{{cpu={cpu}}},x86-combine,x86-share-vectors,x86-allocate{{check={check}}},\
             x86-hoist-reloads,x86-frame,layout-blocks,x86-share-compares"
        ))
    }
}

pub(crate) fn register(registry: &mut Registry) {
    registry.add_target(target::entry());
    registry
        .add_pass::<foreign_vectors::CheckVectors>()
        .add_pass::<legalize::Legalize>()
        .add_pass::<select::SelectInstructions>();
    registry
        .add_pass::<combine::Combine>()
        .add_pass::<share_vectors::ShareVectors>()
        .add_pass::<allocate::Allocate>()
        .add_pass::<frame::LayOutFrame>();
    registry
        .add_pass::<hoist_reloads::HoistReloads>()
        .add_pass::<share_compares::ShareCompares>();
    registry.add_pipeline::<LowerToX86>();
}
