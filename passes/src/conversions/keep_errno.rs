//! Hiding the optimiser's use of the heap from `errno`.
//!
//! ```text
//! p = malloc(n)   =>   saved = errno; p = malloc(n); errno = saved
//! ```

use terrace_dialects::cfg::Call;
use terrace_ir::prelude::*;

use super::errno::Errno;
use super::libc::Libc;

/// Marks the call that allocates scratch memory.
pub(super) const SCRATCH_ATTR: &str = "terrace.scratch";

/// Saves and restores `errno` around the calls that allocate and free scratch memory, which the source does not make.
///
/// `convert-to-cfg` marks the call for a `memref.alloc` with `terrace.may_fail`. Every `free` in the same function counts.
#[pass("keep-errno", on = module)]
pub struct KeepErrno {}

impl Pass for KeepErrno {
    fn run(&self, module: &mut Ir, _: &mut PassContext) -> Result {
        let libc = Libc::new(module);
        for member in module.members().collect::<Vec<_>>() {
            let Some(function) = module.nested_mut(member) else {
                continue;
            };
            for call in scratch_calls(function) {
                function.set_attr(call, SCRATCH_ATTR, None);
                let builder = &mut Builder::before(function, call);
                let errno = Errno::locate(builder, call, &libc)?;
                let saved = errno.get(builder);
                let next = function.next_op(call).expect("a block has a terminator");
                errno.set(&mut Builder::before(function, next), saved);
            }
        }
        libc.declare(module);
        Ok(())
    }
}

fn scratch_calls(function: &Ir) -> Vec<Op> {
    let is_marked = |&op: &Op| function.attr(op, SCRATCH_ATTR).is_some();
    let mut calls: Vec<Op> = function
        .descendants(function.root())
        .filter(is_marked)
        .collect();
    if !calls.is_empty() {
        let frees = function
            .find_all::<Call>()
            .into_iter()
            .filter(|call| call.callee(function).root.as_str() == "free");
        calls.extend(frees.map(Op::from));
    }
    calls
}
