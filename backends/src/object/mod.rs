//! Machine code and data that have no addresses yet, for any target.

mod data;
mod elf;
mod text;

use std::borrow::Cow;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;

use self::data::{constants, module_parts};
pub(crate) use self::elf::ElfTarget;
pub(crate) use self::text::Names;

/// A compiled module, to write to a file or to load into a [`Jit`](crate::Jit).
pub struct Object {
    pub(crate) target: &'static ElfTarget,
    pub(crate) definitions: Vec<Definition>,
    pub(crate) property: Option<Property>,
}

/// An entry of the note `.note.gnu.property`, which tells the linker what the code is fit for.
#[derive(Clone, Copy)]
pub(crate) struct Property {
    pub kind: u32,
    pub bits: u32,
}

/// Something that has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    /// A function or global that the module defines or declares.
    Module(Name),
    /// A function of the C library that the back end itself calls.
    Library(Name),
    /// A read-only copy of an `array<i64: ...>`, or of a string.
    Constant(Attr),
}

/// What a program may do with some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Section {
    Code,
    ReadOnly,
    Data,
    /// Data that starts as zeros, and takes no room in a file.
    Zeroed,
}

/// A function or a piece of data.
pub(crate) struct Definition {
    pub symbol: Symbol,
    pub location: Location,
    pub section: Section,
    pub is_public: bool,
    /// Whether it gives way to another definition of its name.
    pub is_weak: bool,
    pub alignment: u64,
    pub size: u64,
    /// Its first bytes. The rest are zeros.
    pub bytes: Cow<'static, [u8]>,
    pub relocations: Vec<Relocation>,
    pub sites: Vec<Site>,
}

/// How an instruction reaches a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// By its distance.
    Direct,
    /// By the distance of the function, or of a stub that jumps to it.
    Call,
    /// By the distance of a word that holds its address.
    Indirect,
    /// As a type of relocation says that only one target has.
    Typed(object::elf::RelocationType),
}

/// A field of an instruction that is filled in once addresses are known.
#[derive(Clone, Copy)]
pub(crate) struct Relocation {
    pub offset: u64,
    pub reach: Reach,
    pub symbol: Symbol,
    pub addend: i64,
    pub location: Location,
}

/// Where the code from some offset on comes from, for the report of a fault.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub offset: u64,
    pub location: Location,
    /// What to say if the code stops on purpose.
    pub message: Option<Name>,
}

impl Object {
    /// The object of `module`, whose functions come first, and whatever else `compile` gives for each.
    pub(crate) fn build<T: Send>(
        module: &Ir,
        target: &'static ElfTarget,
        compile: impl Fn(&Ir) -> Result<(Definition, T)> + Send + Sync,
    ) -> Result<(Self, Vec<T>)> {
        let (functions, globals) = module_parts(module)?;
        // All are collected before one is looked at, so that the error is the first at any number of threads.
        let compiled: Vec<Result<_>> = functions.into_par_iter().map(compile).collect();
        let (mut definitions, others): (Vec<_>, Vec<_>) =
            compiled.into_iter().collect::<Result<_>>()?;
        definitions.extend(constants(&definitions).into_iter().chain(globals));
        Ok((
            Self {
                target,
                definitions,
                property: None,
            },
            others,
        ))
    }

    /// A file has one public symbol of each name, so a library call would reach the module's own symbol instead.
    fn check_library_calls(&self) -> Result {
        let public = self
            .definitions
            .iter()
            .filter(|definition| definition.is_public);
        let public: FxHashMap<_, _> = public
            .map(|definition| (definition.symbol, definition.location))
            .collect();
        for call in self
            .definitions
            .iter()
            .flat_map(|definition| &definition.relocations)
        {
            if let Symbol::Library(name) = call.symbol
                && let Some(&hider) = public.get(&Symbol::Module(name))
            {
                let message = format!(
                    "this needs the C library's '{name}', which a public symbol of that name hides"
                );
                return Err(Diagnostic::error(call.location, message)
                    .with_note(hider, "rename this or make it private"));
            }
        }
        Ok(())
    }
}
