//! Machine code and data that have no addresses yet, for any target.

mod data;
mod elf;
mod text;

use std::borrow::Cow;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use terrace_dialects::machine::Operand;
use terrace_ir::prelude::*;

use self::data::{constants, module_parts};
pub use self::elf::{Architecture, ElfTarget, RelocationType};
pub use self::text::{Names, local_label};

/// A compiled module, to write to a file or to load into a [`Jit`](crate::Jit).
pub struct Object {
    pub(crate) target: &'static ElfTarget,
    pub(crate) definitions: Vec<Definition>,
    /// What the file says that its code is fit for.
    pub property: Option<Property>,
}

/// An entry of the note `.note.gnu.property`, which tells the linker what the code is fit for.
#[derive(Clone, Copy)]
pub struct Property {
    /// Its type, such as `GNU_PROPERTY_X86_FEATURE_1_AND`.
    pub kind: u32,
    /// Its value.
    pub bits: u32,
}

/// Something that has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// A function or global that the module defines or declares.
    Module(Name),
    /// A function of the C library that the back end itself calls.
    Library(Name),
    /// A read-only copy of an `array<i64: ...>`, or of a string.
    Constant(Attr),
}

impl Symbol {
    /// What an operand is the address of, if anything.
    pub fn of_operand<R>(operand: &Operand<R>) -> Option<Self> {
        match *operand {
            Operand::Symbol(name) => Some(Self::Module(name)),
            Operand::Text(text) => Some(Self::Constant(text.to_attr())),
            _ => None,
        }
    }
}

/// What a program may do with some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    /// Run it.
    Code,
    /// Read it.
    ReadOnly,
    /// Read and write it.
    Data,
    /// Data that starts as zeros, and takes no room in a file.
    Zeroed,
}

/// A function or a piece of data.
pub struct Definition {
    /// Its name.
    pub symbol: Symbol,
    /// Where the source defines it.
    pub location: Location,
    /// What a program may do with it.
    pub section: Section,
    /// Whether other files can see it.
    pub is_public: bool,
    /// Whether it gives way to another definition of its name.
    pub is_weak: bool,
    /// What its address is a multiple of.
    pub alignment: u64,
    /// The number of its bytes.
    pub size: u64,
    /// Its first bytes. The rest are zeros.
    pub bytes: Cow<'static, [u8]>,
    /// The fields in its code that refer to symbols.
    pub relocations: Vec<Relocation>,
    /// Where its code comes from, by rising offset.
    pub sites: Vec<Site>,
}

impl Definition {
    /// A compiled function, as yet without relocations or sites.
    pub fn function(function: &Ir, code: Vec<u8>, alignment: u64) -> Self {
        let root = function.root();
        Self {
            symbol: Symbol::Module(function.symbol_name(root).expect("a function has a name")),
            location: function.location(root),
            section: Section::Code,
            is_public: function.is_public(root),
            is_weak: function.is_replaceable(root),
            alignment,
            size: code.len() as u64,
            bytes: code.into(),
            relocations: Vec::new(),
            sites: Vec::new(),
        }
    }
}

/// How an instruction reaches a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    /// By its distance.
    Direct,
    /// By the distance of the function, or of a stub that jumps to it.
    Call,
    /// By the distance of a word that holds its address.
    Indirect,
    /// As a type of relocation says that only one target has.
    Typed(RelocationType),
}

/// A field of an instruction that is filled in once addresses are known.
#[derive(Clone, Copy)]
pub struct Relocation {
    /// Where in its function the field is.
    pub offset: u64,
    /// How it is computed.
    pub kind: RelocationKind,
    /// What it refers to.
    pub symbol: Symbol,
    /// What is added to the address of that.
    pub addend: i64,
    /// The op that needs it.
    pub location: Location,
}

/// Where the code from some offset on comes from, for the report of a fault.
#[derive(Clone, Copy)]
pub struct Site {
    /// The offset in its function.
    pub offset: u64,
    /// The op that the code is for.
    pub location: Location,
    /// What to say if the code stops on purpose.
    pub message: Option<Name>,
}

impl Object {
    /// The object of `module`, whose functions come first, and whatever else `compile` gives for
    /// each.
    pub fn build<T: Send>(
        module: &Ir,
        target: &'static ElfTarget,
        compile: impl Fn(&Ir) -> Result<(Definition, T)> + Send + Sync,
    ) -> Result<(Self, Vec<T>)> {
        let (functions, globals) = module_parts(module)?;
        // All are collected before one is looked at, so that the error is the first at any number
        // of threads.
        let compiled: Vec<Result<_>> = functions.into_par_iter().map(compile).collect();
        let (mut definitions, others): (Vec<_>, Vec<_>) =
            compiled.into_iter().collect::<Result<_>>()?;
        definitions.extend(constants(&definitions).into_iter().chain(globals));
        let object = Self {
            target,
            definitions,
            property: None,
        };
        Ok((object, others))
    }

    /// Its functions, then its constants and globals.
    pub fn definitions(&self) -> &[Definition] {
        &self.definitions
    }

    fn relocations(&self) -> impl Iterator<Item = &Relocation> {
        self.definitions.iter().flat_map(|it| &it.relocations)
    }

    /// A file has one public symbol of each name, so a library call would reach the module's own.
    fn check_library_calls(&self) -> Result {
        let mut public = FxHashMap::default();
        for definition in self.definitions.iter().filter(|it| it.is_public) {
            public.insert(definition.symbol, definition.location);
        }
        for call in self.relocations() {
            if let Symbol::Library(name) = call.symbol
                && let Some(&hider) = public.get(&Symbol::Module(name))
            {
                let message = format!(
                    "this needs the C library's '{name}', which a public symbol of that name hides"
                );
                let error = Diagnostic::error(call.location, message);
                return Err(error.with_note(hider, "rename this or make it private"));
            }
        }
        Ok(())
    }
}
