//! `errno` in emitted C: scratch memory leaves it alone, and a worker's reaches the thread that
//! started the loop.

use terrace_dialects::math;
use terrace_ir::prelude::*;

use super::{Text, Writer};

/// The macro that stands for it.
pub(super) const ERRNO: &str = "TERRACE_ERRNO";

/// A header would come before the file's own feature macros. The access is volatile, since clang
/// believes that `malloc` does not write it.
pub(super) const DEFINITION: &str = r#"#ifndef TERRACE_ERRNO
#ifdef __linux__
extern int *terrace_errno_location(void) __asm__("__errno_location") __attribute__((__const__));
#define TERRACE_ERRNO (*(volatile int *)terrace_errno_location())
#else
#include <errno.h>
#define TERRACE_ERRNO (*(volatile int *)&errno)
#endif
#endif
"#;

/// Whether something within `op` may set it.
pub(super) fn may_be_set(ir: &Ir, op: Op) -> bool {
    ir.descendants(op)
        .any(|inner| ir.implements::<dyn CallLike>(inner) || math::may_set_errno(ir, inner))
}

impl Writer<'_> {
    /// Declares a variable that holds the present code.
    fn save_errno(&mut self) -> Text {
        let saved = self.fresh("e");
        self.line(format_args!("int {saved} = {ERRNO};"));
        saved
    }

    /// Writes `statement`, and takes back what it does to `errno`.
    pub(super) fn line_keeping_errno(&mut self, statement: &str) {
        let saved = self.save_errno();
        self.line(statement);
        self.set_errno(&saved);
    }

    fn set_errno(&mut self, code: &Text) {
        self.line(format_args!("{ERRNO} = {code};"));
    }

    /// Writes a loop on several threads by `write`, which gets the variable that it has to reduce
    /// with `max`.
    pub(super) fn gathering_errno(
        &mut self,
        write: impl FnOnce(&mut Self, &Text) -> Result,
    ) -> Result {
        let saved = self.save_errno();
        let gathered = self.fresh("e");
        self.line(format_args!("int {gathered} = 0;"));
        write(self, &gathered)?;
        self.line(format_args!("{ERRNO} = {gathered} ? {gathered} : {saved};"));
        Ok(())
    }

    /// Writes an iteration of such a loop by `write`.
    pub(super) fn reporting_errno(
        &mut self,
        gathered: &Text,
        write: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        self.set_errno(&0.into());
        write(self)?;
        self.line(format_args!(
            "if ({ERRNO} > {gathered}) {gathered} = {ERRNO};"
        ));
        Ok(())
    }
}
