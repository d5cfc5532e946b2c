//! An entry as machine code for this processor.

#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::c_void;

use terrace::ir::pass::{PassManager, Report};
use terrace::ir::target::CodegenOptions;
use terrace::native::{Program, add_harness};
use terrace::prelude::*;

use super::entry::Checked;
use super::{Arguments, Array, Entry, Output, aliases};
use terrace::pipelines::{Level, Optimize};

unsafe extern "C" {
    fn free(allocation: *mut c_void);
}

/// A compiled function that works on the caller's arrays in place.
pub struct Kernel {
    entry: Entry,
    program: Program,
    /// Whether the memrefs that it returns are known to be for the caller to free.
    frees_results: bool,
}

impl Kernel {
    /// Compiles `entry`, and what it calls, by the pipeline `optimize` at this processor's width of
    /// vectors.
    pub fn compile(entry: Entry, optimize: Optimize, report: &mut Report) -> Result<Self> {
        let context = entry.module.context();
        let target = &*context.registry().host_target()?;
        let if_convert = optimize.level >= Level::O2;
        let level_passes = optimize.for_target(target).expand(context)?;
        let target_passes = target.pipeline(CodegenOptions { if_convert });
        let mut module = entry.module.clone();
        let functions = module
            .descendants(module.root())
            .filter(|&op| module.implements::<dyn FunctionLike>(op));
        for op in functions.collect::<Vec<_>>() {
            module.set_attr(
                op,
                "sym_visibility",
                (op != entry.op).then(|| Attr::string("private")),
            );
        }
        let mut run = |module: &mut Ir, pipeline: String| {
            let mut manager = PassManager::default();
            manager.verify_each = false;
            manager.run(
                &Pipeline::parse(module.context(), &pipeline)?,
                module,
                report,
            )?;
            module.verify()
        };
        run(&mut module, format!("symbol-dce,{level_passes}"))?;
        // By now each memref is passed as the fields of its descriptor.
        let signature = add_harness(target, &mut module, entry.name())?;
        run(&mut module, format!("convert-to-cfg,{target_passes}"))?;
        let program = Program::load(target, &module, signature)?;
        Ok(Self {
            frees_results: aliases::returns_only_heap_memory(&entry.module),
            entry,
            program,
        })
    }

    /// The function, which [checks](Entry::check) arguments.
    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    /// Calls the function. A fault comes back as an error at the op that caused it.
    ///
    /// # Safety Each array is what it says it is, until the call ends. The program is trusted as
    /// one in C would be.
    ///
    /// # Panics
    /// If the `arguments` were checked by another entry.
    pub unsafe fn call(&self, arguments: &Arguments<'_>) -> Result<Vec<Output>> {
        assert!(
            std::ptr::eq(arguments.entry, &self.entry),
            "arguments are checked by the entry that takes them"
        );
        let mut fields = Vec::new();
        for argument in &arguments.checked {
            match argument {
                Checked::Number(number) => fields.push((*number).clone()),
                Checked::Array(array, layout) => {
                    let aligned = (array.address as i64)
                        .wrapping_sub(layout.offset.wrapping_mul(array.element_bytes as i64));
                    // With no allocation to give to `free`, a `memref.dealloc` leaves the caller's
                    // memory alone.
                    let words = [
                        &[0, aligned, layout.offset],
                        &array.shape[..],
                        &layout.strides,
                    ]
                    .concat();
                    fields.extend(
                        words
                            .into_iter()
                            .map(|word| Datum::from(Int::new(word, i64::BITS))),
                    );
                }
            }
        }
        let mut fields = self.program.call(&fields)?.into_iter();
        let mut allocations = BTreeSet::new();
        let output = |ty: &Type| {
            let Some(memref) = ty.as_memref() else {
                return Ok(Output::Number(fields.next().unwrap_or_default()));
            };
            let words = fields
                .by_ref()
                .take(3 + 2 * memref.rank())
                .map(|field| field.bits().unwrap_or(0) as i64);
            let words: Vec<i64> = words.collect();
            let (shape, strides) = words[3..].split_at(memref.rank());
            let element_bytes = self
                .entry
                .context()
                .size_of(memref.element)
                .expect("the elements are numbers");
            allocations.insert(words[0]);
            Array::of_memref(words[1] as u64, words[2], shape, strides, element_bytes).copy(
                |address, element| {
                    // SAFETY: the caller vouches for the program, and so for what it returns.
                    unsafe {
                        element
                            .as_mut_ptr()
                            .copy_from(address as *const u8, element.len())
                    };
                    Ok(())
                },
            )
        };
        let outputs = self.entry.results().iter().map(output).collect();
        for allocation in allocations.into_iter().filter(|_| self.frees_results) {
            // SAFETY: it is from `malloc`, or for a view of an argument null.
            unsafe { free(allocation as *mut c_void) }
        }
        outputs
    }
}
