//! Runs machine code in this process, on x86-64 Linux.

#![allow(unsafe_code)]

mod faults;
mod handlers;
mod loader;
mod pages;
mod team;

use std::ops::Range;

use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;

use self::faults::Fault;
use self::pages::Pages;
use crate::object::{Object, Section, Symbol};

/// An [`Object`] in memory, with its undefined symbols found in the C and math libraries.
///
/// No page is ever writable and executable at once.
pub struct Jit {
    object: Object,
    addresses: FxHashMap<Symbol, usize>,
    code: Range<usize>,
    /// Whether it calls a library function that may take a lock or leave output in a buffer.
    needs_own_thread: bool,
    _pages: Pages,
}

impl Jit {
    /// Loads and links `object`.
    pub fn load(object: Object) -> Result<Self> {
        let (pages, addresses, code) = loader::load(&object)?;
        let mut imports = addresses
            .iter()
            .filter(|(_, address)| !pages.holds(&(**address..**address)));
        let needs_own_thread =
            imports.any(|(&symbol, &address)| !loader::only_computes(symbol, address));
        Ok(Self {
            object,
            addresses,
            code,
            needs_own_thread,
            _pages: pages,
        })
    }

    /// The address of a function or global that the module defines. It is good for as long as `self` lives.
    pub fn address(&self, name: &str) -> Option<*mut u8> {
        let symbol = Symbol::Module(Name::new(name));
        let is_defined = self
            .object
            .definitions
            .iter()
            .any(|definition| definition.symbol == symbol);
        is_defined.then(|| self.addresses[&symbol] as *mut u8)
    }

    /// Calls a function that takes one pointer and returns nothing, on a large stack. A fault, such as a bad
    /// access or a failed check, abandons the call and comes back as an error at the op that caused it.
    ///
    /// # Safety
    /// The function has that signature, and was compiled for a processor that this one is. Compiled code can reach any
    /// memory of the process, so the caller vouches for the program as for one in C.
    pub unsafe fn call(&self, name: &str, argument: *mut u8) -> Result {
        let missing = || {
            Diagnostic::error(
                Location::Unknown,
                format_args!("there is no function @{name}"),
            )
        };
        let function = self.address(name).ok_or_else(missing)?;
        let call = if self.needs_own_thread {
            faults::call_apart
        } else {
            faults::call_guarded
        };
        // SAFETY: passed on to the caller.
        let outcome = unsafe { call(function as usize, argument as usize, self.code.clone()) };
        let refused = |error| {
            Diagnostic::error(
                Location::Unknown,
                format_args!("cannot start the program: {error}"),
            )
        };
        outcome
            .map_err(refused)?
            .map_or(Ok(()), |fault| Err(self.explain(&fault)))
    }

    fn explain(&self, fault: &Fault) -> Diagnostic {
        let mut functions = self
            .object
            .definitions
            .iter()
            .filter(|definition| definition.section == Section::Code);
        let site = functions.find_map(|function| {
            let offset = fault
                .instruction
                .checked_sub(self.addresses[&function.symbol])? as u64;
            function
                .sites
                .iter()
                .rfind(|site| site.offset <= offset)
                .filter(|_| offset < function.size)
        });
        let what = match (fault.signal, site.and_then(|site| site.message)) {
            (libc::SIGILL, Some(message)) => message.to_string(),
            (libc::SIGILL, None) => {
                "the program runs an instruction that this processor does not have".to_owned()
            }
            (libc::SIGFPE, _) => {
                "the program divides by zero, or the least number by -1".to_owned()
            }
            (libc::SIGABRT, _) => "the program was aborted".to_owned(),
            _ if fault.overflows_stack => {
                format!(
                    "the program overflows its stack of {} MiB",
                    faults::STACK_BYTES >> 20
                )
            }
            _ => "the program accesses memory that it may not".to_owned(),
        };
        Diagnostic::error(site.map_or(Location::Unknown, |site| site.location), what)
    }
}
