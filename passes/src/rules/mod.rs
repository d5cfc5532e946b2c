//! Rewrite rules for the `egraph` pass, read from rule files. `docs/rules.md` describes the
//! language.
//!
//! ```
//! use terrace_ir::prelude::*;
//! use terrace_passes::rules::{RuleFiles, RuleSet, Verdict};
//!
//! let mut registry = Registry::default();
//! terrace_dialects::register(&mut registry);
//! registry.extension_mut::<RuleFiles>().add(Source::new("my.rules", "plus-zero: arith.addf(x, 0.0) => x"));
//! let context = Context::new(registry);
//! let rule = RuleSet::of(&context)?.rules().next().unwrap();
//! assert!(matches!(rule.check(&context), Verdict::Refuted(why) if why.contains("x = -0.0")));
//! # Ok::<(), Diagnostic>(())
//! ```

mod check;
mod condition;
mod functions;
mod parse;
mod rule;
mod types;

use std::sync::OnceLock;

pub use check::Verdict;
pub use rule::Rule;
pub(crate) use rule::{Bindings, Shape, Term, build_op};
use rustc_hash::{FxHashMap, FxHashSet};
use terrace_ir::prelude::*;

/// Computes an attribute in a rule. Where it gives `None` the rule does not apply; a condition
/// needs `true`.
pub type AttrFunction = fn(&[Attr]) -> Option<Attr>;

struct Function {
    arity: usize,
    compute: AttrFunction,
}

/// The rule files of a registry, and the functions that they may call: an
/// [extension](Registry::extension_mut).
#[derive(Default)]
pub struct RuleFiles {
    sources: Vec<Source>,
    functions: FxHashMap<&'static str, Function>,
    /// They are read when first needed, because they may name any dialect and most runs need none.
    read: OnceLock<Result<RuleSet>>,
    idioms: OnceLock<Result<RuleSet>>,
}

impl RuleFiles {
    /// Adds a file. Its costs override the target's, and those of earlier files.
    pub fn add(&mut self, source: Source) -> &mut Self {
        self.sources.push(source);
        self
    }

    /// Adds a function of `arity` attributes.
    pub fn add_function(
        &mut self,
        name: &'static str,
        arity: usize,
        function: AttrFunction,
    ) -> &mut Self {
        self.functions.insert(
            name,
            Function {
                arity,
                compute: function,
            },
        );
        self
    }

    /// The files, for [rendering](Diagnostic::render) what is said of them.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }
}

/// All that the rule files of a registry say.
#[derive(Default)]
pub struct RuleSet {
    rules: Vec<Rule>,
    by_root: FxHashMap<OpKind, Vec<usize>>,
    costs: FxHashMap<(OpKind, Option<Name>), u32>,
    declared_pure: FxHashSet<OpKind>,
}

impl RuleSet {
    /// The rules of the context's [`RuleFiles`], or the first error in those.
    pub fn of(context: &Context) -> Result<&Self> {
        let Some(files) = context.registry().extension::<RuleFiles>() else {
            return Ok(Self::empty());
        };
        let read = || Self::read(context, files, &files.sources);
        let set = files.read.get_or_init(read);
        set.as_ref().map_err(Diagnostic::clone)
    }

    /// The built-in rules by which [narrowing](crate::narrowing) finds idioms.
    pub fn idioms(context: &Context) -> Result<&Self> {
        let Some(files) = context.registry().extension::<RuleFiles>() else {
            return Ok(Self::empty());
        };
        let source = || Source::new("idioms.rules", include_str!("idioms.rules"));
        let read = || Self::read(context, files, &[source()]);
        let set = files.idioms.get_or_init(read);
        set.as_ref().map_err(Diagnostic::clone)
    }

    fn empty() -> &'static Self {
        static EMPTY: OnceLock<RuleSet> = OnceLock::new();
        EMPTY.get_or_init(Self::default)
    }

    fn read(context: &Context, files: &RuleFiles, sources: &[Source]) -> Result<Self> {
        let mut set = Self::default();
        for source in sources {
            parse::read_file(context, files, source, &mut set)?;
        }
        Ok(set)
    }

    /// Every rule, in the order of the files.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter()
    }

    /// The rules whose left side is an op of `kind`.
    pub(crate) fn rooted_at(&self, kind: OpKind) -> impl Iterator<Item = &Rule> {
        self.by_root
            .get(&kind)
            .into_iter()
            .flatten()
            .map(|&position| &self.rules[position])
    }

    /// What the files say that `kind` costs, on `target` or else on every target.
    pub(crate) fn cost(&self, kind: OpKind, target: Option<Name>) -> Option<u32> {
        let on = |target| self.costs.get(&(kind, target)).copied();
        on(target).or_else(|| on(None))
    }

    /// Whether some file has costs on `target`.
    pub(crate) fn has_costs_on(&self, target: Name) -> bool {
        self.costs.keys().any(|&(_, on)| on == Some(target))
    }

    pub(crate) fn is_pure(&self, kind: OpKind) -> bool {
        kind.has_trait(Trait::Pure) || self.declared_pure.contains(&kind)
    }
}

pub(crate) fn register(registry: &mut Registry) {
    let files = registry.extension_mut::<RuleFiles>();
    functions::register(files);
    files.add(Source::new("builtin.rules", include_str!("builtin.rules")));
}
