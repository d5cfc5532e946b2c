//! What the globals of `memref` and `cfg` share.

use terrace_ir::prelude::*;

/// The bytes of a dense constant, or `None` if they are all zero or `value` is no such constant.
pub(crate) fn bytes_of(context: &Context, value: Attr) -> Option<Vec<u8>> {
    let AttrKind::Dense(elements) = value.kind() else { return None };
    let (size, count) = (context.size_of(elements.ty().scalar())?, elements.ty().element_count()?);
    let bytes = (0..count).flat_map(|index| elements.get(index).to_le_bytes().into_iter().take(size));
    elements.bits().iter().any(|&bits| bits != 0).then(|| bytes.collect())
}

/// Allocates a global that starts as `value`, or as zeros, and returns its address.
pub(crate) fn allocate(
    frame: &mut Frame<'_, '_>,
    size: u64,
    alignment: u64,
    value: Option<Attr>,
    is_constant: bool,
) -> Result<u64> {
    let address = frame.allocate(size, alignment, Storage::Static)?;
    fill(frame, address, &value.and_then(|value| bytes_of(frame.ir().context(), value)).unwrap_or_default())?;
    if is_constant {
        frame.memory().make_read_only(address);
    }
    Ok(address)
}

pub(crate) fn fill(frame: &mut Frame<'_, '_>, address: u64, bytes: &[u8]) -> Result {
    let written = frame.memory().bytes_mut(address, bytes.len()).map(|target| target.copy_from_slice(bytes));
    written.map_err(|trap| frame.trap(trap))
}

pub(crate) fn external(frame: &Frame<'_, '_>) -> Diagnostic {
    frame.error("refers to an external global, which the interpreter does not have")
}
