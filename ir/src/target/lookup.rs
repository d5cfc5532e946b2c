//! Finding a target by its name, a processor and features.

use std::fmt;
use std::sync::Arc;

use super::{Generic, Target};
use crate::{Diagnostic, Location, Registry};

/// What `--cpu` and the `cpu` option of passes say: a name, and then any number of `+FEATURE` and
/// `+no-FEATURE`, as in `haswell+no-fma`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Processor<'a> {
    /// The name, or `None` for the target's default.
    pub name: Option<&'a str>,
    /// The changes to the features that the name stands for, in order.
    pub features: Vec<FeatureChange<'a>>,
}

/// A feature that is turned on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FeatureChange<'a> {
    /// The feature's name.
    pub name: &'a str,
    /// Whether it is turned on.
    pub is_enabled: bool,
}

impl<'a> Processor<'a> {
    /// Splits `text` into its parts. Whether those exist is for a target to say.
    pub fn parse(text: &'a str) -> Self {
        let mut parts = text.split('+');
        let name = parts.next().filter(|name| !name.is_empty());
        let change = |part: &'a str| FeatureChange {
            name: part.strip_prefix("no-").unwrap_or(part),
            is_enabled: !part.starts_with("no-"),
        };
        Self {
            name,
            features: parts.map(change).collect(),
        }
    }

    /// Checks it for a target that has no features, and whose one processor goes by `names`.
    pub fn expect_one_of(&self, names: &[&'static str]) -> Result<(), TargetError> {
        if let Some(name) = self.name
            && !names.contains(&name)
        {
            return Err(TargetError::UnknownProcessor {
                name: name.to_owned(),
                known: names.to_vec(),
            });
        }
        match self.features.first() {
            Some(feature) => Err(TargetError::UnknownFeature {
                name: feature.name.to_owned(),
                known: Vec::new(),
            }),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Processor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name.unwrap_or_default())?;
        for FeatureChange { name, is_enabled } in &self.features {
            let prefix = if *is_enabled { "+" } else { "+no-" };
            write!(f, "{prefix}{name}")?;
        }
        Ok(())
    }
}

/// Why a target was not found.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each has the unknown name and the known ones")]
pub enum TargetError {
    /// No such target is registered.
    #[error("unknown target '{name}': {}", expected(known))]
    UnknownTarget {
        name: String,
        known: Vec<&'static str>,
    },
    /// The target has no such processor.
    #[error("unknown processor '{name}': {}", expected(known))]
    UnknownProcessor {
        name: String,
        known: Vec<&'static str>,
    },
    /// The target has no such feature.
    #[error("unknown feature '{name}': {}", expected(known))]
    UnknownFeature {
        name: String,
        known: Vec<&'static str>,
    },
}

fn expected(known: &[&str]) -> String {
    match known {
        [] => "there are none to choose from".to_owned(),
        [only] => format!("expected {only}"),
        _ => format!("expected one of {}", known.join(", ")),
    }
}

impl From<TargetError> for Diagnostic {
    fn from(error: TargetError) -> Self {
        Self::error(Location::Unknown, error)
    }
}

type Constructor = dyn Fn(&Processor<'_>) -> Result<Arc<dyn Target>, TargetError> + Send + Sync;

/// A registered instruction set, which makes a [`Target`] for each of its processors.
#[non_exhaustive]
pub struct TargetEntry {
    /// Its [name](Target::name).
    pub name: &'static str,
    /// Other names that find it.
    pub aliases: &'static [&'static str],
    /// Its line in the help.
    pub doc: &'static str,
    construct: Box<Constructor>,
}

impl TargetEntry {
    /// An instruction set whose targets `construct` makes.
    pub fn new<T: Target>(
        name: &'static str,
        doc: &'static str,
        construct: fn(&Processor<'_>) -> Result<T, TargetError>,
    ) -> Self {
        Self {
            name,
            aliases: &[],
            doc,
            construct: Box::new(move |processor| Ok(Arc::new(construct(processor)?))),
        }
    }

    /// An instruction set with no choice of processors or features.
    pub fn fixed(doc: &'static str, target: impl Target) -> Self {
        let target: Arc<dyn Target> = Arc::new(target);
        Self {
            name: target.name(),
            aliases: &[],
            doc,
            construct: Box::new(move |processor| {
                processor.expect_one_of(&[])?;
                Ok(target.clone())
            }),
        }
    }

    /// Sets the [`aliases`](Self::aliases).
    #[must_use]
    pub fn with_aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }
}

#[derive(Default)]
struct Targets(Vec<TargetEntry>);

impl Registry {
    /// Adds a target, in place of any other of its name. The first one is the default.
    pub fn add_target(&mut self, entry: TargetEntry) -> &mut Self {
        let Targets(entries) = self.extension_mut();
        match entries.iter_mut().find(|known| known.name == entry.name) {
            Some(known) => *known = entry,
            None => entries.push(entry),
        }
        self
    }

    /// The targets, in the order in which they were added.
    pub fn targets(&self) -> &[TargetEntry] {
        self.extension().map_or(&[], |Targets(entries)| entries)
    }

    /// The target called `name`, for the [`Processor`] that `cpu` spells or else its default one.
    pub fn target(&self, name: &str, cpu: Option<&str>) -> Result<Arc<dyn Target>, TargetError> {
        let is_named = |entry: &&TargetEntry| entry.name == name || entry.aliases.contains(&name);
        let Some(entry) = self.targets().iter().find(is_named) else {
            return Err(TargetError::UnknownTarget {
                name: name.to_owned(),
                known: self.targets().iter().map(|entry| entry.name).collect(),
            });
        };
        (entry.construct)(&Processor::parse(cpu.unwrap_or_default()))
    }

    /// Like [`target`](Self::target), but no `name` stands for the default target, or for
    /// [`Generic`] if none is registered.
    pub fn target_or_default(
        &self,
        name: Option<&str>,
        cpu: Option<&str>,
    ) -> Result<Arc<dyn Target>, TargetError> {
        match name.or(self.targets().first().map(|entry| entry.name)) {
            Some(name) => self.target(name, cpu),
            None => Ok(Arc::new(Generic)),
        }
    }

    /// The target for the processor that the compiler runs on, which its entry calls `native`.
    pub fn host_target(&self) -> Result<Arc<dyn Target>, TargetError> {
        self.target(std::env::consts::ARCH, Some("native"))
    }

    /// The target that a pass's options `target` and `cpu` choose: [`Generic`] without either.
    pub fn target_of_pass(
        &self,
        name: Option<&str>,
        cpu: Option<&str>,
    ) -> Result<Arc<dyn Target>, TargetError> {
        if name.is_none() && cpu.is_none() {
            return Ok(Arc::new(Generic));
        }
        self.target_or_default(name, cpu)
    }
}
