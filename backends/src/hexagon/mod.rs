//! The Hexagon back end, for v67 and the C calling convention.
//!
//! The pipeline `lower-to-hexagon` takes functions of `cfg`, `arith`, `math` and `vector` ops to
//! packets of the `hexagon` dialect, which [`emit_object`], [`emit_assembly`] and [`Executable`]
//! write out.

mod abi;
mod allocate;
mod code;
mod emit;
mod frame;
mod legalize;
mod packets;
mod peephole;
mod runtime;
mod select;
mod target;

use terrace_ir::prelude::*;

pub use self::emit::{Executable, emit_assembly, emit_object};
pub use self::runtime::{add_start, is_startup};

/// The width of pointers, and so of `index`.
pub const POINTER_BITS: u32 = 32;

/// Takes functions of `cfg`, `arith`, `math` and `vector` ops to Hexagon packets that are ready to encode.
#[pass("lower-to-hexagon")]
struct LowerToHexagon {
    /// Replaces branches by predicated code where that pays.
    if_convert: bool,
    /// Checks the register allocation by running it symbolically.
    check: bool,
}

impl NamedPipeline for LowerToHexagon {
    fn expand(&self, _: &Context) -> Result<String, OptionError> {
        let Self { if_convert, check } = self;
        let convert = if *if_convert {
            "if-convert{target=hexagon},psi-optimize,cse,"
        } else {
            ""
        };
        Ok(format!(
            "arith-expand,hexagon-legalize,hexagon-runtime,{convert}\
             psi-eliminate{{target=hexagon}},hexagon-select,hexagon-allocate{{check={check}}},hexagon-peephole,\
             hexagon-pipeline,hexagon-frame,layout-blocks,hexagon-packetize"
        ))
    }
}

pub(crate) fn register(registry: &mut Registry) {
    registry.add_target(target::entry());
    registry
        .add_pass::<legalize::Legalize>()
        .add_pass::<runtime::LinkRuntime>()
        .add_pass::<select::SelectInstructions>();
    registry
        .add_pass::<allocate::Allocate>()
        .add_pass::<peephole::Peephole>()
        .add_pass::<frame::LayOutFrame>();
    registry
        .add_pass::<packets::PipelineLoops>()
        .add_pass::<packets::Packetize>()
        .add_pipeline::<LowerToHexagon>();
}

fn check_index_width(ir: &Ir) -> Result {
    let suits = ir.context().index_width() == POINTER_BITS;
    ensure!(
        ir,
        ir.root(),
        suits,
        "needs a 32-bit 'index' to be compiled for Hexagon: give --index-width 32"
    );
    Ok(())
}
