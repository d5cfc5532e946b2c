//! Giving stack back before the function returns. This is what remains of a `memref.alloca_scope`.

use terrace_ir::prelude::*;

use super::Ptr;

/// Marks an `alloca` that takes its stack only when it runs, and is no part of the frame although
/// its size is fixed.
pub const ON_DEMAND_ATTR: &str = "terrace.on_demand";

/// Ends the life of a stack buffer of a fixed size. `convert-to-cfg` gives buffers that never live together the same
/// place in the frame, and removes this op.
#[op("cfg.stack_release", format = "$buffer attr-dict `:` type($buffer)")]
pub struct StackRelease {
    #[frees]
    buffer: Operand,
}

impl Interpret for StackRelease {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let buffer = self.buffer(frame.ir());
        let address = match frame.ir().ty(buffer).as_memref() {
            Some(_) => crate::memref::Buffer::of(frame, buffer)?.address,
            None => frame.int(buffer)?.unsigned(),
        };
        frame.release_stack_buffer(address);
        Ok(Flow::Next)
    }
}

/// Marks the top of the stack, for a `cfg.stack_restore`.
#[op("cfg.stack_save", format = "attr-dict")]
pub struct StackSave {
    mark: Def<Ptr>,
}

impl Interpret for StackSave {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let mark = frame.allocate(0, 1, Storage::Stack)?;
        frame.finish([frame.index(mark)])
    }
}

/// Gives back all the stack that the function has taken since the `cfg.stack_save` that made `mark`.
#[op("cfg.stack_restore", format = "$mark attr-dict")]
pub struct StackRestore {
    mark: Operand<Ptr>,
}

impl Interpret for StackRestore {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let mark = frame.int(self.mark(frame.ir()))?.unsigned();
        frame.release_stack_from(mark);
        Ok(Flow::Next)
    }
}
