//! Reading and writing elements, and what the accesses of other dialects share with that.

use terrace_ir::prelude::*;

use super::buffer::{Buffer, element_size};
use super::{Cast, VectorLayout, all_pairs, may_agree, memref_type};
use crate::prefetch::{parse_hints, prefetch};
use crate::structured::for_each_point;

/// Checks an access with `subscripts` indices that moves `value`: an element, or a row of them as a
/// vector.
pub(crate) fn verify(
    ir: &Ir,
    op: impl Into<Op>,
    memref: Value,
    subscripts: usize,
    value: Value,
) -> Result {
    let op = op.into();
    let memref = memref_type(ir, memref);
    let ty = ir.ty(value);
    ensure!(
        ir,
        op,
        subscripts == memref.rank(),
        "needs {} subscripts, not {subscripts}",
        memref.rank()
    );
    if ty != memref.element
        && let Some(vector) = ty.as_vector()
    {
        ensure!(
            ir,
            op,
            vector.element == memref.element,
            "needs a vector of '{}'",
            memref.element
        );
        let is_dense = || {
            memref
                .strided()
                .is_some_and(|layout| layout.strides.last().is_none_or(|&last| last == Some(1)))
        };
        ensure!(
            ir,
            op,
            vector.lanes() == 1 || is_dense(),
            "needs the last dimension to have the stride 1"
        );
    }
    Ok(())
}

/// How many neighbouring elements an access of type `ty` moves. `None` for a vector of elements
/// that has several dimensions.
fn elements_moved(ir: &Ir, memref: Value, ty: Type) -> Option<usize> {
    match ty.as_vector() {
        Some(vector) if ir.ty(memref).element() != Some(ty) => {
            (vector.shape.len() <= 1).then(|| vector.lanes())
        }
        _ => Some(1),
    }
}

fn address(frame: &Frame<'_, '_>, memref: Value, indices: &[i64], ty: Type) -> Result<u64> {
    let Some(lanes) = elements_moved(frame.ir(), memref, ty) else {
        return Err(frame.unsupported("of several dimensions cannot be interpreted"));
    };
    let buffer = Buffer::of(frame, memref)?;
    let size = element_size(frame, memref)?;
    buffer
        .address_of(indices, lanes, size)
        .map_err(|trap| frame.trap(trap))
}

/// The address of one element.
pub(crate) fn element_address(
    frame: &Frame<'_, '_>,
    memref: Value,
    indices: &[i64],
) -> Result<u64> {
    address(
        frame,
        memref,
        indices,
        memref_type(frame.ir(), memref).element,
    )
}

/// The address of the element that lies `distance` elements past the one at `indices`, perhaps in
/// another row.
pub(crate) fn address_past(
    frame: &Frame<'_, '_>,
    memref: Value,
    indices: &[i64],
    distance: i64,
) -> Result<u64> {
    let buffer = Buffer::of(frame, memref)?;
    let size = element_size(frame, memref)? as i64;
    let position = buffer.position(indices).wrapping_add(distance);
    Ok(buffer
        .address
        .wrapping_add_signed(position.wrapping_mul(size)))
}

/// Runs a load into `result`.
pub(crate) fn load(
    frame: &mut Frame<'_, '_>,
    memref: Value,
    indices: &[i64],
    result: Value,
) -> Result<Flow> {
    let ty = frame.ir().ty(result);
    let address = address(frame, memref, indices, ty)?;
    let loaded = match VectorLayout::if_irregular(frame.ir(), memref, ty) {
        Some(layout) => layout.load(frame, address, ty),
        None => frame.memory().load(address, ty),
    };
    let loaded = loaded.map_err(|trap| frame.trap(trap))?;
    frame.finish([loaded])
}

/// Runs a store of `value`.
pub(crate) fn store(
    frame: &mut Frame<'_, '_>,
    memref: Value,
    indices: &[i64],
    value: Value,
) -> Result<Flow> {
    let ty = frame.ir().ty(value);
    let datum = frame.get(value).clone();
    let address = address(frame, memref, indices, ty)?;
    let stored = match VectorLayout::if_irregular(frame.ir(), memref, ty) {
        Some(layout) => layout.store(frame, address, &datum),
        None => frame.memory().store(address, ty, &datum),
    };
    stored.map_err(|trap| frame.trap(trap))?;
    Ok(Flow::Next)
}

/// Whether the type of `buffer` proves that different subscripts reach different elements.
pub(crate) fn has_distinct_elements(ir: &Ir, buffer: Value) -> bool {
    super::alias::has_distinct_elements(memref_type(ir, buffer))
}

/// What an access that moves `value` touches.
pub(crate) fn describe(
    ir: &Ir,
    buffer: Value,
    map: AffineMap,
    operands: &[Value],
    value: Value,
) -> Option<Access> {
    let length = elements_moved(ir, buffer, ir.ty(value))? as i64;
    Some(Access {
        buffer,
        map,
        operands: operands.to_vec(),
        length,
        value,
    })
}

/// If operand number `index` is a cast that only forgets sizes, strides or the offset, uses the
/// cast's source.
pub(crate) fn bypass_cast(ir: &mut Ir, op: impl Into<Op>, index: usize) -> bool {
    let op = op.into();
    let Some(cast) = ir.defined_by::<Cast>(ir.operands(op)[index]) else {
        return false;
    };
    if !cast.only_forgets(ir) {
        return false;
    }
    ir.set_operand(op, index, cast.source(ir));
    true
}

/// Gives an op with the fields `memref` and `indices` the meaning of a load or store of its field
/// `$value`.
macro_rules! indexed_access {
    ($op:ident, $run:ident, $value:ident) => {
        impl Verify for $op {
            fn verify(&self, ir: &Ir) -> Result {
                $crate::memref::access::verify(
                    ir,
                    *self,
                    self.memref(ir),
                    self.indices(ir).len(),
                    self.$value(ir),
                )
            }
        }

        impl MemoryAccess for $op {
            fn access(&self, ir: &Ir) -> Option<Access> {
                if !$crate::memref::access::has_distinct_elements(ir, self.memref(ir)) {
                    return None;
                }
                self.access_in_any_layout(ir)
            }

            fn access_in_any_layout(&self, ir: &Ir) -> Option<Access> {
                let indices = self.indices(ir);
                let value = self.$value(ir);
                $crate::memref::access::describe(
                    ir,
                    self.memref(ir),
                    AffineMap::identity(indices.len()),
                    indices,
                    value,
                )
            }
        }

        impl Interpret for $op {
            fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
                let ir = frame.ir();
                $crate::memref::access::$run(
                    frame,
                    self.memref(ir),
                    &frame.signed_all(self.indices(ir))?,
                    self.$value(ir),
                )
            }
        }

        impl Canonicalize for $op {
            fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
                let memref = builder.operands(*self).len() - self.indices(builder).len() - 1;
                Ok($crate::memref::access::bypass_cast(builder, *self, memref))
            }
        }
    };
}
pub(crate) use indexed_access;

/// Reads an element.
#[op(
    "memref.load",
    format = "$memref `[` $indices `]` attr-dict `:` type($memref)"
)]
pub struct Load<M: AnyMemRef> {
    #[reads]
    memref: Operand<M>,
    indices: Vec<Operand<Index>>,
    result: Def<ElementOf<M>>,
    /// Hints that the element will not be needed again soon.
    nontemporal: Option<bool>,
    alignment: Option<i64>,
}

indexed_access!(Load, load, result);

/// Writes an element.
#[op(
    "memref.store",
    format = "$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)"
)]
pub struct Store<M: AnyMemRef> {
    value: Operand<ElementOf<M>>,
    #[writes]
    memref: Operand<M>,
    indices: Vec<Operand<Index>>,
    /// Hints that the element will not be needed again soon.
    nontemporal: Option<bool>,
    alignment: Option<i64>,
}

indexed_access!(Store, store, value);

/// Copies every element to a memref of the same shape, which does not overlap it.
#[op(
    "memref.copy",
    format = "$source `,` $target attr-dict `:` type($source) `to` type($target)"
)]
pub struct Copy {
    #[reads]
    source: Operand<impl AnyBuffer>,
    #[writes]
    target: Operand<impl AnyBuffer>,
}

impl Verify for Copy {
    fn verify(&self, ir: &Ir) -> Result {
        let source = ir.ty(self.source(ir));
        let target = ir.ty(self.target(ir));
        let fits = match (source.shape(), target.shape()) {
            (Some(from), Some(to)) => all_pairs(&from, &to, may_agree),
            _ => true,
        };
        ensure!(
            ir,
            *self,
            fits && source.element() == target.element(),
            "needs the same shape and element type twice"
        );
        Ok(())
    }
}

impl Interpret for Copy {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let size = element_size(frame, self.source(ir))?;
        let source = Buffer::of(frame, self.source(ir))?.clone();
        let target = Buffer::of(frame, self.target(ir))?.clone();
        if source.sizes != target.sizes {
            return Err(frame.error(format_args!(
                "copies sizes {:?} to sizes {:?}",
                source.sizes, target.sizes
            )));
        }
        let copy = |memory: &mut Memory, point: &[i64]| {
            let from = source.address_of(point, 1, size)?;
            let element = memory.bytes(from, size)?.to_vec();
            let to = target.address_of(point, 1, size)?;
            memory.bytes_mut(to, size)?.copy_from_slice(&element);
            Ok(())
        };
        let ranges: Vec<_> = source.sizes.iter().map(|&size| [0, size, 1]).collect();
        for_each_point(&ranges, |point| {
            copy(frame.memory(), point).map_err(|trap| frame.trap(trap))
        })?;
        Ok(Flow::Next)
    }
}

prefetch!("memref.prefetch", {});

impl Verify for Prefetch {
    fn verify(&self, ir: &Ir) -> Result {
        self.verify_hints(ir, self.indices(ir).len())
    }
}

impl Syntax for Prefetch {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let memref = parser.operand()?;
        let indices = parser.list("[", "]", Parser::operand)?;
        parse_hints(parser, state, memref, &indices)
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        printer.values(" ", "", &[self.memref(printer.ir())]);
        printer.values("[", "]", self.indices(printer.ir()));
        self.print_hints(printer);
    }
}
