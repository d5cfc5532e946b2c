//! Changes of size and shape that are known only at run time.

use terrace_ir::prelude::*;

use super::buffer::{Buffer, element_size, sizes_of};
use super::{memref_type, verify_alignment, verify_same_elements};

/// Moves a buffer of one dimension to a new allocation of another size, keeping the elements that fit.
#[op(
    "memref.realloc",
    format = "$source (`` `(` $size^ `)`)? attr-dict `:` type($source) `to` type($result)"
)]
pub struct Realloc {
    #[reads]
    #[frees]
    source: Operand<impl AnyMemRef>,
    /// The new size, if its type does not give it.
    size: Option<Operand<Index>>,
    #[allocates]
    result: Def<impl AnyMemRef>,
    alignment: Option<i64>,
}

impl Verify for Realloc {
    fn verify(&self, ir: &Ir) -> Result {
        let source = memref_type(ir, self.source(ir));
        let result = memref_type(ir, self.result(ir));
        let is_dense_row = |ty: &MemRefType| ty.rank() == 1 && ty.layout.is_none();
        ensure!(
            ir,
            *self,
            is_dense_row(source) && is_dense_row(result),
            "needs dense memrefs of one dimension"
        );
        ensure!(
            ir,
            *self,
            self.size(ir).is_some() == result.shape[0].is_none(),
            "needs a size exactly if its result has a '?'"
        );
        verify_alignment(ir, *self, self.alignment(ir))?;
        verify_same_elements(ir, *self, self.source(ir), self.result(ir))
    }
}

impl Interpret for Realloc {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let size = element_size(frame, self.source(ir))?;
        let source = Buffer::of(frame, self.source(ir))?.clone();
        let sizes = sizes_of(
            frame,
            memref_type(ir, self.result(ir)),
            self.size(ir).as_slice(),
        )?;
        let bytes = (sizes[0] as u64).saturating_mul(size as u64);
        let address =
            frame.allocate(bytes, self.alignment(ir).unwrap_or(1) as u64, Storage::Heap)?;
        let transfer = |memory: &mut Memory| {
            let kept_bytes = sizes[0].min(source.sizes[0]) as usize * size;
            let kept = memory.bytes(source.address, kept_bytes)?.to_vec();
            memory
                .bytes_mut(address, kept.len())?
                .copy_from_slice(&kept);
            memory.free(source.address)
        };
        transfer(frame.memory()).map_err(|trap| frame.trap(trap))?;
        Buffer::dense(address, &sizes).finish(frame)
    }
}

/// A dense memref in the shape that another memref lists.
#[op(
    "memref.reshape",
    format = "$source `(` $shape `)` attr-dict `:` ` ` `(` type($source) `,` type($shape) `)` `->` type($result)"
)]
pub struct Reshape {
    source: Operand<impl AnyBuffer>,
    #[reads]
    shape: Operand<impl AnyMemRef>,
    result: Def<impl AnyBuffer>,
}

impl Verify for Reshape {
    fn verify(&self, ir: &Ir) -> Result {
        let source = ir.ty(self.source(ir));
        let shape = memref_type(ir, self.shape(ir));
        let result = ir.ty(self.result(ir));
        let is_dense = |ty: Type| ty.as_memref().is_none_or(|ty| ty.layout.is_none());
        ensure!(
            ir,
            *self,
            is_dense(source) && is_dense(result),
            "needs memrefs without layouts"
        );
        ensure!(
            ir,
            *self,
            source.element() == result.element(),
            "cannot change the element type"
        );
        ensure!(
            ir,
            *self,
            shape.rank() == 1 && shape.element.is_signless_or_index(),
            "needs its shape to be a list of integers"
        );
        let fits = result
            .as_memref()
            .is_none_or(|result| shape.shape[0] == Some(result.rank() as i64));
        ensure!(
            ir,
            *self,
            fits,
            "needs its shape to have a size for each dimension of its result"
        );
        Ok(())
    }
}

impl Interpret for Reshape {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let size = element_size(frame, self.shape(ir))?;
        let shape = Buffer::of(frame, self.shape(ir))?.clone();
        let ty = memref_type(ir, self.shape(ir)).element;
        let load = |dim: i64| {
            let address = shape.address_of(&[dim], 1, size)?;
            Ok(frame.memory().load(address, ty)?.int()?.signed())
        };
        let sizes: Result<Vec<i64>, Trap> = (0..shape.sizes[0]).map(load).collect();
        let sizes = sizes.map_err(|trap| frame.trap(trap))?;
        Buffer::dense(Buffer::of(frame, self.source(ir))?.address, &sizes).finish(frame)
    }
}
