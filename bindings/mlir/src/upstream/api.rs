//! The calls of MLIR's C API that melior lacks, or in which it panics on an empty string or on
//! bytes that are not UTF-8.

#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::{CString, c_void};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, ThreadId};

use melior::ir::operation::{OperationLike, OperationPrintingFlags, WalkOrder, WalkResult};
use melior::ir::{Location, Module, Operation, OperationRef};
use melior::pass::PassManager;
use melior::{Context, StringRef};
use mlir_sys as sys;

use super::Failure;
use super::{Message, MessageSeverity};
use crate::exchange::TEXT_NAME;

/// Gathers what `print` sends to the callback and the pointer that it is given.
fn printed<T>(print: impl FnOnce(sys::MlirStringCallback, *mut c_void) -> T) -> (T, String) {
    unsafe extern "C" fn append(piece: sys::MlirStringRef, bytes: *mut c_void) {
        // SAFETY: `bytes` is the vector below, which nothing else touches while `print` runs.
        unsafe { (*bytes.cast::<Vec<u8>>()).extend_from_slice(as_bytes(piece)) }
    }
    let mut bytes: Vec<u8> = Vec::new();
    let result = print(Some(append), (&raw mut bytes).cast());
    (
        result,
        String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
    )
}

/// # Safety
/// The string has to live for `'a`.
pub(super) unsafe fn as_bytes<'a>(string: sys::MlirStringRef) -> &'a [u8] {
    match string.length {
        // The pointer of an empty one may be null.
        0 => &[],
        // SAFETY: it points at that many bytes, which the caller keeps alive.
        length => unsafe { std::slice::from_raw_parts(string.data.cast(), length) },
    }
}

/// The generic form of an op, with locations.
pub(crate) fn print(op: OperationRef<'_, '_>) -> String {
    // Only an op without a parent is printed with its resources.
    let detached: Option<Operation<'_>> = op.block().map(|_| Operation::clone(&op));
    let raw = detached.as_ref().map_or(op.to_raw(), OperationLike::to_raw);
    let flags = OperationPrintingFlags::new()
        .print_generic_operation_form()
        .enable_debug_info(true, false);
    // SAFETY: the op and the flags outlive the call.
    printed(|append, bytes| unsafe {
        sys::mlirOperationPrintWithFlags(raw, flags.to_raw(), append, bytes)
    })
    .1
}

/// Calls `parse` on a copy of `input` that suits both of upstream's readers: the one for text runs
/// until a zero byte past the end, and the one for bytecode wants the start aligned as the
/// constants within are.
fn with_buffer<T>(input: &[u8], parse: impl FnOnce(sys::MlirStringRef) -> T) -> T {
    const ALIGNMENT: usize = 4096;
    let mut buffer = vec![0_u8; input.len() + ALIGNMENT + 1];
    let start = buffer.as_ptr().addr().wrapping_neg() % ALIGNMENT;
    buffer[start..][..input.len()].copy_from_slice(input);
    parse(sys::MlirStringRef {
        data: buffer[start..].as_ptr().cast(),
        length: input.len(),
    })
}

/// Reads and verifies text or bytecode.
pub(super) fn parse_file<'c>(context: &'c Context, input: &[u8]) -> Option<Module<'c>> {
    // SAFETY: upstream copies what it keeps of the buffer, and gives null or a module that is now
    // ours.
    with_buffer(input, |input| unsafe {
        Module::from_option_raw(sys::mlirModuleCreateParse(context.to_raw(), input))
    })
}

/// Reads and verifies the text of one module, which Terrace printed.
pub(crate) fn parse_converted<'c>(context: &'c Context, input: &[u8]) -> Option<Module<'c>> {
    let name = StringRef::new(TEXT_NAME).to_raw();
    // SAFETY: as in `parse_file`.
    let parse = |input| unsafe {
        Operation::from_option_raw(sys::mlirOperationCreateParse(context.to_raw(), input, name))
    };
    Module::from_operation(with_buffer(input, parse)?)
}

/// The names of the unregistered ops.
pub(super) fn unknown_ops(module: &Module<'_>) -> Vec<String> {
    let mut names = BTreeSet::new();
    module.as_operation().walk(WalkOrder::PreOrder, |op| {
        if op.type_id().is_none() {
            // SAFETY: an op's name lives as long as its context.
            names.insert(
                String::from_utf8_lossy(unsafe { as_bytes(op.name().as_string_ref().to_raw()) })
                    .into_owned(),
            );
        }
        WalkResult::Advance
    });
    names.into_iter().collect()
}

/// Appends the passes of a pipeline string.
pub(super) fn add_passes(manager: &PassManager<'_>, passes: &str) -> Result<(), Failure> {
    let manager = manager.as_operation_pass_manager().to_raw();
    let passes = StringRef::new(passes).to_raw();
    // SAFETY: the manager and the text outlive the call.
    let (result, why) = printed(|append, bytes| unsafe {
        sys::mlirOpPassManagerAddPipeline(manager, passes, append, bytes)
    });
    if result.value == 0 {
        Err(Failure::BadPipeline(why))
    } else {
        Ok(())
    }
}

/// A pass manager for modules. The one of melior is for any op, and so learns only as it runs that
/// a pass does not fit.
pub(super) fn module_pass_manager(context: &Context) -> PassManager<'_> {
    let anchor = StringRef::new("builtin.module").to_raw();
    // SAFETY: the new manager is ours, and its lifetime is the context's.
    unsafe {
        PassManager::from_raw(sys::mlirPassManagerCreateOnOperation(
            context.to_raw(),
            anchor,
        ))
    }
}

struct Collector {
    thread: ThreadId,
    messages: Mutex<Vec<Message>>,
}

/// Runs `work`, and takes the diagnostics that this thread makes meanwhile away from the context's
/// handlers.
pub(crate) fn collect<T>(context: &Context, work: impl FnOnce() -> T) -> (T, Vec<Message>) {
    unsafe extern "C" fn handle(
        diagnostic: sys::MlirDiagnostic,
        collector: *mut c_void,
    ) -> sys::MlirLogicalResult {
        // SAFETY: the handler holds a count of the `Arc` until `release`.
        let collector = unsafe { &*collector.cast::<Collector>() };
        let is_ours = thread::current().id() == collector.thread;
        // SAFETY: a diagnostic lives while its handler runs.
        let message = is_ours.then(|| unsafe { message(diagnostic) });
        collector
            .messages
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(message);
        sys::MlirLogicalResult {
            value: is_ours.into(),
        }
    }
    unsafe extern "C" fn release(collector: *mut c_void) {
        // SAFETY: it came from `Arc::into_raw`, and upstream releases it once.
        drop(unsafe { Arc::from_raw(collector.cast_const().cast::<Collector>()) });
    }
    let collector = Arc::new(Collector {
        thread: thread::current().id(),
        messages: Mutex::default(),
    });
    let shared = Arc::into_raw(Arc::clone(&collector)).cast_mut().cast();
    // SAFETY: the two functions take `shared` for what it is.
    let handler = unsafe {
        sys::mlirContextAttachDiagnosticHandler(
            context.to_raw(),
            Some(handle),
            shared,
            Some(release),
        )
    };
    let result = work();
    // SAFETY: the handler is this context's.
    unsafe { sys::mlirContextDetachDiagnosticHandler(context.to_raw(), handler) };
    (
        result,
        std::mem::take(
            &mut collector
                .messages
                .lock()
                .unwrap_or_else(PoisonError::into_inner),
        ),
    )
}

/// # Safety
/// The diagnostic has to be alive.
unsafe fn message(diagnostic: sys::MlirDiagnostic) -> Message {
    // SAFETY: these only read the diagnostic, its location and its notes.
    unsafe {
        let severity = match sys::mlirDiagnosticGetSeverity(diagnostic) {
            sys::MlirDiagnosticSeverity_MlirDiagnosticWarning => MessageSeverity::Warning,
            sys::MlirDiagnosticSeverity_MlirDiagnosticRemark => MessageSeverity::Remark,
            sys::MlirDiagnosticSeverity_MlirDiagnosticNote => MessageSeverity::Note,
            _ => MessageSeverity::Error,
        };
        let location = sys::mlirDiagnosticGetLocation(diagnostic);
        let notes = (0..sys::mlirDiagnosticGetNumNotes(diagnostic))
            .map(|at| sys::mlirDiagnosticGetNote(diagnostic, at));
        Message {
            severity,
            location: printed(|append, bytes| sys::mlirLocationPrint(location, append, bytes)).1,
            text: printed(|append, bytes| sys::mlirDiagnosticPrint(diagnostic, append, bytes)).1,
            notes: notes.map(|note| message(note)).collect(),
        }
    }
}

/// Sends an error to the handlers of the location's context.
pub(crate) fn emit_error(location: Location<'_>, text: &str) {
    let text = CString::new(text.replace('\0', "\\0")).unwrap_or_default();
    // SAFETY: the text ends in a zero byte, and upstream copies it.
    unsafe { sys::mlirEmitError(location.to_raw(), text.as_ptr()) }
}

/// Gives the module that a pass runs on the body, attributes and location of `new`.
///
/// # Safety
/// Nothing may refer to an op or a block within `old`, as those are freed.
pub(crate) unsafe fn replace_module(old: OperationRef<'_, '_>, new: Module<'_>) {
    let old = old.to_raw();
    let new = new.as_operation().to_raw();
    // SAFETY: both are modules of one context, so each has a region. Names and attributes belong to
    // the context.
    unsafe {
        let attrs = |op| {
            (0..sys::mlirOperationGetNumAttributes(op))
                .map(move |at| sys::mlirOperationGetAttribute(op, at))
        };
        for attr in attrs(old).collect::<Vec<_>>() {
            sys::mlirOperationRemoveAttributeByName(old, sys::mlirIdentifierStr(attr.name));
        }
        for attr in attrs(new) {
            sys::mlirOperationSetAttributeByName(
                old,
                sys::mlirIdentifierStr(attr.name),
                attr.attribute,
            );
        }
        sys::mlirOperationSetLocation(old, sys::mlirOperationGetLocation(new));
        sys::mlirRegionTakeBody(
            sys::mlirOperationGetRegion(old, 0),
            sys::mlirOperationGetRegion(new, 0),
        );
    }
}

/// Lends `work` the context of an op.
pub(crate) fn with_context_of(op: OperationRef<'_, '_>, work: impl FnOnce(&Context)) {
    let context = op.context();
    // SAFETY: the reference points into `context`, which outlives the call.
    work(unsafe { context.to_ref() });
}
