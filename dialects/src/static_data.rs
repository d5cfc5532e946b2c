//! What the globals of `memref` and `cfg` share.

use std::borrow::Cow;

use terrace_ir::Elements;
use terrace_ir::prelude::*;

/// The most bytes of a global that repeats one element other than zero. They are spelled out, so a
/// short text could otherwise ask for any amount of memory.
const MAX_REPEATED_BYTES: u64 = 1 << 28;

/// The elements of a dense constant, unless they are all zero.
fn data_of(value: Attr) -> Option<&'static Elements> {
    let AttrKind::Dense(elements) = value.kind() else {
        return None;
    };
    (!elements.is_zero()).then_some(elements)
}

/// A global repeats one element over more bytes than the limit.
#[derive(Debug, thiserror::Error)]
#[error("has {size} bytes of initial data, above the limit of {} MiB", MAX_REPEATED_BYTES >> 20)]
pub(crate) struct TooMuchData {
    size: u64,
}

/// Checks that a global of `size` bytes can start as `value`.
pub(crate) fn check_size(size: u64, value: Option<Attr>) -> Result<(), TooMuchData> {
    let is_repeated = value
        .and_then(data_of)
        .is_some_and(|elements| elements.splat().is_some());
    if is_repeated && size > MAX_REPEATED_BYTES {
        return Err(TooMuchData { size });
    }
    Ok(())
}

/// The bytes of a dense constant, or `None` if they are all zero or `value` is no such constant.
pub(crate) fn bytes_of(context: &Context, value: Attr) -> Option<Cow<'static, [u8]>> {
    let elements = data_of(value)?;
    let size = context.size_of(elements.ty().scalar())?;
    let stored: Cow<'static, [u8]> = if size == elements.element_bytes() {
        elements.bytes().into()
    } else {
        elements
            .stored()
            .flat_map(|bits| bits.to_le_bytes().into_iter().take(size))
            .collect()
    };
    match elements.splat() {
        Some(_) => Some(stored.repeat(elements.ty().element_count()?).into()),
        None => Some(stored),
    }
}

/// A global, as the interpreter needs to know it.
pub(crate) struct StaticData {
    /// In bytes.
    pub(crate) size: u64,
    pub(crate) alignment: u64,
    /// What it starts as. Anything but a dense constant stands for zeros.
    pub(crate) value: Option<Attr>,
    pub(crate) is_constant: bool,
}

impl StaticData {
    /// Allocates and fills the global, and returns its address.
    pub(crate) fn allocate(self, frame: &mut Frame<'_, '_>) -> Result<u64> {
        check_size(self.size, self.value)
            .map_err(|error| frame.unsupported(format_args!("uses a global that {error}")))?;
        let address = frame.allocate(self.size, self.alignment, Storage::Static)?;
        if let Some(value) = self.value
            && let Some(bytes) = bytes_of(frame.ir().context(), value)
        {
            fill(frame, address, &bytes)?;
        }
        if self.is_constant {
            frame.memory().make_read_only(address);
        }
        Ok(address)
    }
}

pub(crate) fn fill(frame: &mut Frame<'_, '_>, address: u64, bytes: &[u8]) -> Result {
    match frame.memory().bytes_mut(address, bytes.len()) {
        Ok(target) => target.copy_from_slice(bytes),
        Err(trap) => return Err(frame.trap(trap)),
    }
    Ok(())
}

pub(crate) fn external(frame: &Frame<'_, '_>) -> Diagnostic {
    frame.unsupported("refers to an external global, which the interpreter does not have")
}
