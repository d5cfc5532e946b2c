//! Running a lowered module in MLIR's execution engine.

#![allow(unsafe_code)]

use std::ffi::CString;

use melior::ir::operation::{OperationLike, WalkOrder, WalkResult};
use melior::ir::{AttributeLike, BlockLike, Module, Operation, RegionLike};
use melior::utility::register_all_llvm_translations;
use melior::{Context, StringRef};
use mlir_sys as sys;
use serde::{Deserialize, Serialize};

use super::{Answer, Failure, api, worker};

/// The function that is called. It takes a pointer to the slots.
pub(crate) const CALLER: &str = "terrace.call";
/// A function that the program can call to stop. It takes an `i64`.
pub(crate) const FAIL: &str = "terrace.fail";

/// Where functions are looked for that the process lacks: threads, then what `vector.print`,
/// `printMemrefF32` and `async` need.
const LIBRARIES: [&str; 4] = [
    "libgomp.so.1",
    "libmlir_c_runner_utils.so",
    "libmlir_runner_utils.so",
    "libmlir_async_runtime.so",
];

#[derive(Serialize, Deserialize)]
pub(crate) struct Invocation {
    /// The pipeline string that leaves only the `llvm` dialect.
    pub(crate) lowering: String,
    /// A module in that dialect whose first op is [`CALLER`].
    pub(crate) caller: String,
    /// The arguments, and room for the results.
    pub(crate) slots: Vec<u64>,
    /// LLVM's level, from 0 to 3.
    pub(crate) level: u8,
}

impl Invocation {
    /// Only a worker may call this: the program can do anything to its process.
    pub(super) fn run(&self, context: &Context, module: &Module<'_>) -> Result<Answer, Failure> {
        let Some(harness) = api::parse_file(context, self.caller.as_bytes()) else {
            return Ok(Answer::Failed);
        };
        let caller = harness.body().first_operation().ok_or(Failure::NoCaller)?;
        module.body().append_operation(Operation::clone(&caller));
        if !module.as_operation().verify() {
            return Ok(Answer::Failed);
        }
        load_libraries(module);
        register_all_llvm_translations(context);
        let caller = StringRef::new(CALLER).to_raw();
        let fail_name = StringRef::new(FAIL).to_raw();
        let mut slots = self.slots.clone();
        // SAFETY: melior's wrapper cannot say that compiling failed, so the C API is called, with
        // each result tested for null. The caller touches no more slots than there are. The program
        // itself is trusted as one in C would be.
        unsafe {
            let engine = sys::mlirExecutionEngineCreate(
                module.to_raw(),
                self.level.into(),
                0,
                [].as_ptr(),
                false,
                true,
            );
            if engine.ptr.is_null() {
                return Err(Failure::CannotCompile);
            }
            sys::mlirExecutionEngineRegisterSymbol(engine, fail_name, fail as *mut _);
            let function = sys::mlirExecutionEngineLookup(engine, caller);
            if function.is_null() {
                return Err(Failure::CannotLink);
            }
            sys::mlirExecutionEngineInitialize(engine);
            std::mem::transmute::<*mut _, unsafe extern "C" fn(*mut u64)>(function)(
                slots.as_mut_ptr(),
            );
            sys::mlirExecutionEngineDestroy(engine);
        }
        Ok(Answer::Slots(slots))
    }
}

extern "C" fn fail(number: u64) -> ! {
    worker::finish(&super::Reply {
        answer: Answer::FailedCheck(number),
        messages: Vec::new(),
    })
}

/// Loads as few of the libraries as give every function that the module only declares. MLIR's take
/// long to load.
fn load_libraries(module: &Module<'_>) {
    let mut missing = Vec::new();
    module.as_operation().walk(WalkOrder::PreOrder, |op| {
        let is_declaration = op.region(0).is_ok_and(|body| body.first_block().is_none());
        let name = op
            .attribute("sym_name")
            .ok()
            .filter(|_| is_declaration && op.has_attribute("function_type"));
        // SAFETY: the name of a verified symbol is a string, which lives as long as the context.
        let name =
            name.map(|name| unsafe { api::as_bytes(sys::mlirStringAttrGetValue(name.to_raw())) });
        missing.extend(
            name.filter(|&name| name != FAIL.as_bytes())
                .and_then(|name| CString::new(name).ok()),
        );
        WalkResult::Advance
    });
    let folder = option_env!("MLIR_SYS_220_PREFIX")
        .map(|prefix| format!("{prefix}/lib/"))
        .unwrap_or_default();
    for library in LIBRARIES {
        // SAFETY: the name ends in a zero byte.
        missing.retain(|name| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.is_null());
        if missing.is_empty() {
            return;
        }
        let mut paths = [format!("{folder}{library}"), library.to_owned()]
            .into_iter()
            .flat_map(CString::new);
        _ = paths.any(|path| {
            // SAFETY: the path ends in a zero byte, and these libraries are made to be loaded so. If
            // one is not there, the engine names the functions that it lacks.
            !unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) }.is_null()
        });
    }
}
