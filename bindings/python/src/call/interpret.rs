//! An entry in the interpreter, which has a memory of its own.

#![allow(unsafe_code)]

use std::ops::Range;

use terrace::dialects::memref::Buffer;
use terrace::prelude::*;

use super::entry::Checked;
use super::{Arguments, Array, Output};

/// A copy lies as far past a multiple of this as its original, so that it is aligned alike.
const ALIGNMENT: usize = 4096;

/// Where the interpreter has its copy of each span of the caller's memory.
struct Copies(Vec<CopiedSpan>);

struct CopiedSpan {
    original: Range<usize>,
    start: u64,
}

impl Copies {
    fn translate(&self, address: usize) -> u64 {
        let found = self.0.iter().find(|span| span.original.contains(&address));
        found.map_or(0, |span| {
            span.start + (address - span.original.start) as u64
        })
    }
}

/// The spans of `arrays`, joined where they overlap, so that the copies overlap too.
fn joined_spans<'a>(arrays: impl Iterator<Item = &'a Array>) -> Vec<Range<usize>> {
    let mut spans: Vec<_> = arrays
        .map(Array::span)
        .filter(|span| !span.is_empty())
        .collect();
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    spans
}

impl Arguments<'_> {
    /// Interprets the entry, checking every access. The arrays are copied in, and out again if all
    /// goes well.
    ///
    /// # Safety
    /// Each array is what it says it is, until the call ends.
    pub unsafe fn interpret(&self) -> Result<Vec<Output>> {
        let entry = self.entry;
        let refused = |trap: Trap| {
            Diagnostic::error(
                entry.module.location(entry.op),
                format_args!("the copy of an array {trap}"),
            )
        };
        let arrays = || {
            self.checked
                .iter()
                .zip(entry.parameters())
                .filter_map(|pair| match pair {
                    (Checked::Array(array, _), parameter) => Some((*array, parameter.is_written)),
                    (Checked::Number(_), _) => None,
                })
        };
        let mut interpreter = Interpreter::new(&entry.module);
        let mut copies = Copies(Vec::new());
        for span in joined_spans(arrays().map(|(array, _)| array)) {
            let memory = interpreter.memory();
            let lead = span.start % ALIGNMENT;
            let start = memory
                .allocate(
                    (lead + span.len()) as u64,
                    ALIGNMENT as u64,
                    Storage::Static,
                )
                .map_err(refused)?;
            copies.0.push(CopiedSpan {
                original: span,
                start: start + lead as u64,
            });
        }
        for (array, _) in arrays() {
            for address in array.addresses() {
                let copy = interpreter
                    .memory()
                    .bytes_mut(copies.translate(address), array.element_bytes)
                    .map_err(refused)?;
                // SAFETY: the caller vouches for the element.
                unsafe {
                    copy.as_mut_ptr()
                        .copy_from(address as *const u8, copy.len())
                }
            }
        }

        let datum = |argument: &Checked<'_>| match argument {
            Checked::Number(number) => (*number).clone(),
            Checked::Array(array, layout) => Datum::object(Buffer {
                address: copies
                    .translate(array.address)
                    .wrapping_sub((layout.offset as u64).wrapping_mul(array.element_bytes as u64)),
                offset: layout.offset,
                sizes: array.shape[..].into(),
                strides: layout.strides[..].into(),
            }),
        };
        let results = interpreter.call(
            entry.name(),
            &self.checked.iter().map(datum).collect::<Vec<_>>(),
        )?;

        let output = |(result, ty): (Datum, &Type)| {
            let Some(memref) = ty.as_memref() else {
                return Ok(Output::Number(result));
            };
            let Buffer {
                address,
                offset,
                sizes,
                strides,
            } = result.downcast().map_err(refused)?;
            let element_bytes = entry
                .context()
                .size_of(memref.element)
                .expect("the elements are numbers");
            Array::of_memref(*address, *offset, sizes, strides, element_bytes).copy(
                |address, element| {
                    element.copy_from_slice(
                        interpreter
                            .memory()
                            .bytes(address as u64, element_bytes)
                            .map_err(refused)?,
                    );
                    Ok(())
                },
            )
        };
        let results = results
            .into_iter()
            .zip(entry.results())
            .map(output)
            .collect::<Result<_>>()?;
        for (array, _) in arrays().filter(|&(_, is_written)| is_written) {
            for address in array.addresses() {
                let copy = interpreter
                    .memory()
                    .bytes(copies.translate(address), array.element_bytes)
                    .map_err(refused)?;
                // SAFETY: the caller vouches for the element, and the check found it writable.
                unsafe { copy.as_ptr().copy_to(address as *mut u8, copy.len()) }
            }
        }
        Ok(results)
    }
}
