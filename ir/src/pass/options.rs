//! Typed options of passes.

use std::error::Error;
use std::fmt;
use std::path::PathBuf;

use super::{Anchor, Refusal};
use crate::{Diagnostic, Keyword, Location, did_you_mean};

/// Why the options of a pass are wrong. Any error and any message converts to one, by `?` or
/// `into`.
#[derive(Debug)]
pub struct OptionError(Box<dyn Error + Send + Sync>);

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for OptionError {
    fn from(cause: E) -> Self {
        Self(cause.into())
    }
}

impl fmt::Display for OptionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl From<OptionError> for Diagnostic {
    fn from(error: OptionError) -> Self {
        Self::error(Location::Unknown, error)
    }
}

/// A type that a pass's option can have.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an option of a pass",
    note = "an option is a number, `bool`, `String`, `PathBuf` or `Keyword` enum, or an `Option` or `Vec` of one"
)]
pub trait OptionValue: Sized {
    /// What the help and error messages call such a value.
    fn describe() -> String;

    /// Reads what follows `=`. An option without `=` has the text `true`.
    fn parse(text: &str) -> Option<Self>;

    /// The text that reads as this value.
    fn print(&self) -> String;
}

macro_rules! from_str_options {
    ($($description:literal: $($ty:ty),*;)*) => {$($(
        impl OptionValue for $ty {
            fn describe() -> String {
                $description.to_owned()
            }

            fn parse(text: &str) -> Option<Self> {
                text.parse().ok()
            }

            fn print(&self) -> String {
                self.to_string()
            }
        }
    )*)*};
}

from_str_options! {
    "a whole number": u32, u64, usize;
    "a positive whole number": std::num::NonZeroU32, std::num::NonZeroUsize;
    "an integer": i32, i64;
    "a number": f64;
    "text": String;
}

impl OptionValue for bool {
    fn describe() -> String {
        "true or false".to_owned()
    }

    fn parse(text: &str) -> Option<Self> {
        match text {
            "1" | "true" => Some(true),
            "0" | "false" => Some(false),
            _ => None,
        }
    }

    fn print(&self) -> String {
        self.to_string()
    }
}

impl OptionValue for PathBuf {
    fn describe() -> String {
        "a path".to_owned()
    }

    fn parse(text: &str) -> Option<Self> {
        Some(text.into())
    }

    fn print(&self) -> String {
        self.display().to_string()
    }
}

impl<K: Keyword> OptionValue for K {
    fn describe() -> String {
        K::choices()
    }

    fn parse(text: &str) -> Option<Self> {
        K::from_keyword(text)
    }

    fn print(&self) -> String {
        self.keyword().to_owned()
    }
}

/// The empty text is `None`.
impl<T: OptionValue> OptionValue for Option<T> {
    fn describe() -> String {
        T::describe()
    }

    fn parse(text: &str) -> Option<Self> {
        if text.is_empty() {
            Some(None)
        } else {
            T::parse(text).map(Some)
        }
    }

    fn print(&self) -> String {
        self.as_ref().map(T::print).unwrap_or_default()
    }
}

/// `a,b,c`, where no item is empty.
impl<T: OptionValue> OptionValue for Vec<T> {
    fn describe() -> String {
        format!("a list with commas, each {}", T::describe())
    }

    fn parse(text: &str) -> Option<Self> {
        text.split_terminator(',')
            .map(str::trim)
            .map(|item| {
                if item.is_empty() {
                    None
                } else {
                    T::parse(item)
                }
            })
            .collect()
    }

    fn print(&self) -> String {
        self.iter().map(T::print).collect::<Vec<_>>().join(",")
    }
}

/// One option of a pass.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OptionSpec {
    /// Its name: that of the field, with hyphens.
    pub name: &'static str,
    /// Its documentation.
    pub doc: &'static str,
    /// What it takes, in words.
    pub takes: String,
    /// The text of its default.
    pub default: String,
    pub(super) admits: fn(&str) -> bool,
}

impl OptionSpec {
    /// An option whose default is `default`.
    pub fn new<T: OptionValue>(name: &'static str, doc: &'static str, default: &T) -> Self {
        Self {
            name,
            doc,
            takes: T::describe(),
            default: default.print(),
            admits: |text| T::parse(text).is_some(),
        }
    }
}

/// The name and options of a pass or named pipeline. The [`pass`](macro@crate::pass) macro
/// implements it.
pub trait Configurable: Default {
    /// The name in pipeline strings.
    const NAME: &'static str;
    /// The documentation, in Markdown.
    const DOC: &'static str;
    /// What it runs on.
    const ANCHOR: Anchor;

    /// The options.
    fn options() -> Vec<OptionSpec>;

    /// Sets the option at position `index`, unless `text` is not of its type.
    fn set_option(&mut self, index: usize, text: &str) -> Option<()>;

    /// The text of each option's value.
    fn option_texts(&self) -> Vec<String>;
}

pub(super) fn configure<P: Configurable>(given: &[(&str, &str)]) -> Result<P, Refusal> {
    let mut pass = P::default();
    apply(P::NAME, &P::options(), given, |index, text| {
        pass.set_option(index, text)
    })
    .map(|()| pass)
}

/// Hands each of the `given` options of `pass` to `set`, with its position among `specs`.
pub(super) fn apply(
    pass: &str,
    specs: &[OptionSpec],
    given: &[(&str, &str)],
    mut set: impl FnMut(usize, &str) -> Option<()>,
) -> Result<(), Refusal> {
    for (position, &(name, text)) in given.iter().enumerate() {
        let refuse = |reason: String| Refusal {
            position,
            reason: reason.into(),
        };
        let Some(index) = specs.iter().position(|spec| spec.name == name) else {
            let hint = did_you_mean(name, specs.iter().map(|spec| spec.name));
            return Err(refuse(format!("'{pass}' has no option '{name}'{hint}")));
        };
        if set(index, text).is_none() {
            let takes = &specs[index].takes;
            return Err(refuse(format!(
                "the option '{name}' takes {takes}, not '{text}'"
            )));
        }
    }
    Ok(())
}

/// The options whose `texts` differ from their defaults.
pub(super) fn differing(specs: &[OptionSpec], texts: Vec<String>) -> Vec<(&'static str, String)> {
    let differing = specs
        .iter()
        .zip(texts)
        .filter(|(spec, text)| spec.default != *text);
    differing.map(|(spec, text)| (spec.name, text)).collect()
}
