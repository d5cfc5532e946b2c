//! What the globals of `memref` and `cfg` share.

use terrace_ir::prelude::*;

/// The most bytes of a global that does not start as zeros. They are spelled out, even if all elements are equal.
const MAX_DATA_BYTES: u64 = 1 << 28;

fn has_data(value: Attr) -> bool {
    matches!(value.kind(), AttrKind::Dense(elements) if elements.bits().iter().any(|&bits| bits != 0))
}

/// Says why a global of `size` bytes cannot start as `value`.
pub(crate) fn check_size(size: u64, value: Option<Attr>) -> Result<(), String> {
    match size > MAX_DATA_BYTES && value.is_some_and(has_data) {
        true => Err(format!("has {size} bytes of initial data, above the limit of {} MiB", MAX_DATA_BYTES >> 20)),
        false => Ok(()),
    }
}

/// The bytes of a dense constant, or `None` if they are all zero or `value` is no such constant.
pub(crate) fn bytes_of(context: &Context, value: Attr) -> Option<Vec<u8>> {
    let AttrKind::Dense(elements) = value.kind() else { return None };
    let (size, count) = (context.size_of(elements.ty().scalar())?, elements.ty().element_count()?);
    let given = elements.bits().iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size));
    has_data(value).then(|| given.collect::<Vec<u8>>().repeat(count / elements.bits().len()))
}

/// Allocates a global that starts as `value`, or as zeros, and returns its address.
pub(crate) fn allocate(
    frame: &mut Frame<'_, '_>,
    size: u64,
    alignment: u64,
    value: Option<Attr>,
    is_constant: bool,
) -> Result<u64> {
    check_size(size, value).map_err(|why| frame.unsupported(format_args!("uses a global that {why}")))?;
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
    frame.unsupported("refers to an external global, which the interpreter does not have")
}
