//! Terrace's front end for C: each region between `#pragma scop` and `#pragma endscop` becomes a function of affine
//! loops. Where those assume more than C promises, the function tests that first, and has a fallback.
//!
//! The input is what a C compiler's preprocessor writes, line markers included. The rest of the file stays C.
//!
//! ```
//! use terrace_frontend::{Options, Unit};
//! use terrace_ir::{Context, Registry};
//!
//! let text = "void clear(int n, double *a) {\n#pragma scop\nfor (int i = 0; i < n; i++) a[i] = 0;\n#pragma endscop\n}";
//! let mut registry = Registry::default();
//! terrace_dialects::register(&mut registry);
//! let unit = Unit::read(&Context::new(registry), text.into(), &Options::default());
//! assert!(unit.refusals.is_empty());
//! assert_eq!(unit.regions[0].name(), "clear");
//! assert_eq!(unit.module.children().count(), 1);
//! ```

mod caller;
mod declaration;
mod files;
mod floats;
mod interface;
mod libm;
mod lower;
mod quiet;
mod rewrite;
mod source_lines;
mod syntax;
mod tokens;
mod tree;
mod types;

use std::collections::{BTreeMap, BTreeSet};

use terrace_dialects::func::Func;
use terrace_ir::prelude::*;

use self::caller::Caller;
use self::files::Files;
pub use self::floats::FloatRules;
use self::interface::Interface;
pub use self::libm::is_library_function;
use self::tokens::Token;
use self::tree::{Refusal, refuse};

/// The dialect of C, and what the functions are for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// `-funsigned-char`.
    pub unsigned_char: bool,
    /// `-fshort-enums`.
    pub short_enums: bool,
    /// `-ffast-math` and its kin.
    pub floats: FloatRules,
    /// Whether the file is known to be compiled without OpenMP, so that its pragmas mean nothing.
    pub ignores_openmp: bool,
    /// The same for OpenACC.
    pub ignores_openacc: bool,
    /// `-fwrapv`.
    pub wrapping: bool,
    /// `-fno-strict-aliasing`.
    pub loose_aliasing: bool,
    /// Whether the functions go back into the C file, by [`Unit::with_calls`] or [`Unit::with_code`]. They then take the
    /// address of a scalar that a pointer may reach, and an array with negative subscripts from its first row in use.
    pub embedded: bool,
    /// What the names of the functions start with.
    pub prefix: String,
    /// A reason to refuse every region.
    pub obstacle: Option<String>,
}

/// A C file.
#[non_exhaustive]
pub struct Unit {
    /// A function for each of the regions.
    pub module: Ir,
    /// The regions that were taken, in order.
    pub regions: Vec<Region>,
    /// An error for each region that was not.
    pub refusals: Vec<Diagnostic>,
    /// The user's files that locations point into.
    pub sources: Vec<Source>,
    preprocessed: Vec<u8>,
}

/// A region that has become a function.
pub struct Region {
    name: String,
    location: Location,
    pragmas: [Token; 2],
    caller: Caller,
}

impl Region {
    /// The name of its function: that of the C function around it, numbered from the second region on.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether its text declares a variable in a `for`, which shows that the file is not meant for C89.
    pub fn declares_counters(&self) -> bool {
        self.caller.declares_counters
    }

    /// What each argument of the function is in C.
    pub fn arguments(&self) -> &[Argument] {
        &self.caller.arguments
    }
}

/// A variable that a region shares with the code around it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Argument {
    /// Its name.
    pub name: String,
    /// The C type of its numbers.
    pub element: &'static str,
    /// How the function gets it.
    pub form: Form,
}

/// How a C variable appears as an argument.
#[derive(Clone, Debug)]
pub enum Form {
    /// As a number.
    Value,
    /// As a memref of rank 0.
    Variable {
        /// The C variable that it stands for: the region's own, or a copy of one that has no address.
        name: String,
        /// Whether another thread may write the variable while the function runs.
        is_shared: bool,
    },
    /// As a memref with dimensions.
    Array {
        /// The C expression that subscripts are applied to.
        base: String,
        /// A C expression for each size.
        sizes: Vec<String>,
        /// Whether the base takes one subscript, which counts elements, and not one for each dimension.
        is_flat: bool,
    },
}

impl Unit {
    /// Translates the regions of a preprocessed file. The files that its line markers name are read for columns.
    pub fn read(context: &Context, preprocessed: Vec<u8>, options: &Options) -> Self {
        let tokens = tokens::tokenize(&preprocessed);
        let starts: Vec<usize> = (0..tokens.len())
            .filter(|&at| tokens[at].is_pragma("scop"))
            .collect();
        let (variables, mut scops) = if starts.is_empty() {
            Default::default()
        } else {
            syntax::parse(&tokens, options)
        };
        let (mut files, mut callees) = (Files::default(), BTreeMap::new());
        let (mut module, mut regions) =
            (Ir::module(context, Location::Unknown), Vec::<Region>::new());
        let end_of_module = InsertPoint::End(module.body().expect("a module has a body"));
        let (mut refusals, mut taken) = (Vec::new(), BTreeSet::new());
        for start in starts {
            let is_boundary = |token: &Token| token.is_pragma("endscop") || token.is_pragma("scop");
            let length = tokens[start + 1..]
                .iter()
                .position(is_boundary)
                .map_or(0, |between| between + 1);
            files.read(&tokens[start..=start + length]);
            let locate = |at| files.locate(&tokens, at);
            let scop = match &options.obstacle {
                Some(obstacle) => refuse(start, "this region", obstacle),
                None => scops
                    .remove(&start)
                    .unwrap_or_else(|| refuse(start, "this region", "no statement can start here")),
            };
            let translated = scop.and_then(|scop| {
                let base = format!("{}{}", options.prefix, scop.function_name);
                let mut names = [base.clone()]
                    .into_iter()
                    .chain((2..).map(|number| format!("{base}_{number}")));
                let name = names.find(|name| !taken.contains(name)).unwrap_or_default();
                let interface = Interface::new(&scop, &variables, &tokens, options);
                let (function, found) = lower::lower(context, &name, &interface, &locate)?;
                let caller = caller::describe(&interface, &found)?;
                callees.extend(found.callees);
                let pragmas = [start, scop.tokens.end].map(|at| tokens[at].clone());
                Ok((
                    function,
                    Region {
                        name,
                        location: locate(start),
                        pragmas,
                        caller,
                    },
                ))
            });
            match translated {
                Ok((function, region)) => {
                    Builder::new(&mut module, end_of_module, region.location)
                        .insert_nested(function);
                    taken.insert(region.name.clone());
                    regions.push(region);
                }
                Err(Refusal { at, message }) => {
                    refusals.push(Diagnostic::error(locate(at), message))
                }
            }
        }
        for (name, callee) in callees {
            let inputs: Vec<Type> = callee.parameters.iter().map(|ty| ty.ir()).collect();
            let declaration = Func::declare(
                context,
                Location::Unknown,
                &name,
                &inputs,
                &[callee.result.ir()],
            );
            Builder::new(&mut module, end_of_module, Location::Unknown).insert_nested(declaration);
        }
        Self {
            module,
            regions,
            refusals,
            sources: files.into_sources(),
            preprocessed,
        }
    }
}
