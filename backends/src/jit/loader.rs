//! The linker of the JIT.

use std::ffi::{CStr, CString};
use std::ops::Range;

use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;

use super::pages::{PAGE_BYTES, Pages};
use crate::object::{Object, Reach, Section, Symbol};

/// `jmp *2(%rip)` and padding. The symbol's address follows, so a stub serves both calls and loads of the address.
const STUB_HEAD: [u8; 8] = [0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc];
const STUB_BYTES: usize = 16;
/// Code reaches everything by 32-bit distances.
const MAX_IMAGE_BYTES: usize = i32::MAX as usize;
const MATH_LIBRARY: &CStr = c"libm.so.6";
const LIBRARIES: [&CStr; 3] = [MATH_LIBRARY, c"libc.so.6", c"libgomp.so.1"];

/// Where everything goes, counted from the start of the stubs.
struct Plan {
    offsets: FxHashMap<Symbol, usize>,
    code_end: usize,
    read_only_end: usize,
    end: usize,
    alignment: usize,
}

impl Plan {
    fn new(object: &Object, stub_count: usize) -> Result<Self> {
        let (offsets, end) = (FxHashMap::default(), stub_count * STUB_BYTES);
        let mut plan = Self {
            offsets,
            code_end: 0,
            read_only_end: 0,
            end,
            alignment: PAGE_BYTES,
        };
        plan.code_end = plan.place(object, Section::Code)?;
        plan.read_only_end = plan.place(object, Section::ReadOnly)?;
        plan.place(object, Section::Data)?;
        plan.place(object, Section::Zeroed)?;
        Ok(plan)
    }

    /// Adds a section, and returns where its last page ends.
    fn place(&mut self, object: &Object, section: Section) -> Result<usize> {
        for definition in object
            .definitions
            .iter()
            .filter(|definition| definition.section == section)
        {
            let start = self.end.next_multiple_of(definition.alignment as usize);
            self.offsets.insert(definition.symbol, start);
            self.alignment = self.alignment.max(definition.alignment as usize);
            self.end = start.saturating_add(definition.size as usize);
            if self.end.max(self.alignment) > MAX_IMAGE_BYTES {
                return Err(Diagnostic::error(
                    definition.location,
                    "code and globals together can take at most 2 GiB",
                ));
            }
        }
        self.end = self.end.next_multiple_of(PAGE_BYTES);
        Ok(self.end)
    }
}

/// The loaded image, the address of each symbol, and the range of the code.
pub(super) fn load(object: &Object) -> Result<(Pages, FxHashMap<Symbol, usize>, Range<usize>)> {
    let relocations = || {
        object
            .definitions
            .iter()
            .flat_map(|definition| &definition.relocations)
    };
    let mut stubs = FxHashMap::default();
    for relocation in relocations().filter(|relocation| relocation.reach != Reach::Direct) {
        let next = stubs.len() * STUB_BYTES;
        stubs.entry(relocation.symbol).or_insert(next);
    }
    let plan = Plan::new(object, stubs.len())?;
    let refused = |error| {
        Diagnostic::error(
            Location::Unknown,
            format_args!("cannot load the program: {error}"),
        )
    };
    let mut pages = Pages::new(plan.end + plan.alignment).map_err(refused)?;
    let base = pages.start().next_multiple_of(plan.alignment);

    let mut addresses: FxHashMap<_, _> = plan
        .offsets
        .iter()
        .map(|(&symbol, offset)| (symbol, base + offset))
        .collect();
    for relocation in relocations() {
        if let Symbol::Module(name) | Symbol::Library(name) = relocation.symbol
            && !addresses.contains_key(&relocation.symbol)
        {
            let message = format_args!("@{name} is not defined here, nor in the C or math library");
            let address = find_in_libraries(&name)
                .ok_or_else(|| Diagnostic::error(relocation.location, message))?;
            addresses.insert(relocation.symbol, super::team::intercept(&name, address));
        }
    }
    for (symbol, stub) in &stubs {
        pages.write(
            base + stub,
            &[STUB_HEAD, addresses[symbol].to_le_bytes()].concat(),
        );
    }
    for definition in &object.definitions {
        let start = addresses[&definition.symbol];
        pages.write(start, &definition.bytes);
        for relocation in &definition.relocations {
            let target = match relocation.reach {
                Reach::Indirect => base + stubs[&relocation.symbol] + STUB_HEAD.len(),
                Reach::Call if !plan.offsets.contains_key(&relocation.symbol) => {
                    base + stubs[&relocation.symbol]
                }
                Reach::Call | Reach::Direct => addresses[&relocation.symbol],
                Reach::Typed(_) => unreachable!("the host's code has only the common relocations"),
            };
            let field = start + relocation.offset as usize;
            pages.write(
                field,
                &((target as i64 + relocation.addend - field as i64) as i32).to_le_bytes(),
            );
        }
    }
    let code = base..base + plan.code_end;
    pages
        .protect(&code, libc::PROT_READ | libc::PROT_EXEC)
        .map_err(refused)?;
    pages
        .protect(&(code.end..base + plan.read_only_end), libc::PROT_READ)
        .map_err(refused)?;
    Ok((pages, addresses, code))
}

/// Looks in the math and C libraries, and then in all that the process has loaded.
fn find_in_libraries(name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name is a C string, and loading these libraries runs nothing that the process could mind.
    let opened = LIBRARIES
        .iter()
        .map(|library| unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_NOW) });
    let mut handles = opened
        .filter(|handle| !handle.is_null())
        .chain([libc::RTLD_DEFAULT]);
    // SAFETY: the handles are open, and stay so.
    handles.find_map(|handle| {
        Some(unsafe { libc::dlsym(handle, name.as_ptr()) } as usize).filter(|&found| found != 0)
    })
}

/// Whether the imported `symbol` at `address` is one of the math library, or copies or fills memory.
pub(super) fn only_computes(symbol: Symbol, address: usize) -> bool {
    let (Symbol::Module(name) | Symbol::Library(name)) = symbol else {
        return false;
    };
    // SAFETY: all zeros are a valid `Dl_info`. On success it names a library that stays loaded.
    let library = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found =
            libc::dladdr(address as *const _, &mut info) != 0 && !info.dli_fname.is_null();
        if is_found {
            CStr::from_ptr(info.dli_fname)
        } else {
            c""
        }
    };
    library.to_bytes().ends_with(MATH_LIBRARY.to_bytes())
        || ["memcpy", "memmove", "memset"].contains(&name.as_str())
}
