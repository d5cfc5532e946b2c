//! Sorting a C compiler's command line by the step that each argument is for.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::flag_table::{self, Kind};
use super::response_files;
use crate::cli::c_source::is_c;
use crate::cli::messages::{Outcome, Stop};

pub(super) struct Argument {
    pub kind: Kind,
    /// A flag and perhaps its value, or a file, as they were given.
    pub words: Vec<OsString>,
    /// A flag in one word and in its short form: `-DN=1` for `--define-macro N=1`.
    flag: Option<String>,
    /// The value of a flag that takes one.
    value: OsString,
}

impl Argument {
    fn file(name: OsString, language: &OsStr) -> Self {
        let is_source = language == "c" || language == "none" && is_c(Path::new(&name));
        let kind = if is_source { Kind::Source } else { Kind::File };
        Self {
            kind,
            words: vec![name],
            flag: None,
            value: OsString::new(),
        }
    }

    /// Takes the flag's value from `rest`, if that is where it stands.
    fn flag(word: OsString, rest: &mut impl Iterator<Item = OsString>) -> Outcome<Self> {
        // One letter for each byte keeps the offsets right in a word that is not UTF-8.
        let ascii = |&byte: &u8| {
            if byte.is_ascii() {
                char::from(byte)
            } else {
                '?'
            }
        };
        let text: String = word.as_bytes().iter().map(ascii).collect();
        let flag = flag_table::look_up(&text);
        let mut words = vec![word];
        let value = match flag.value_start {
            Some(start) => OsStr::from_bytes(&words[0].as_bytes()[start..]).to_owned(),
            None => {
                let value = rest
                    .next()
                    .ok_or_else(|| Stop::Usage.because(format_args!("'{text}' needs a value")))?;
                words.push(value.clone());
                value
            }
        };
        Ok(Self {
            kind: flag.kind,
            words,
            flag: Some(flag.name + &value.to_string_lossy()),
            value,
        })
    }
}

/// The arguments for the system compiler, in their order.
pub(super) struct Arguments(pub Vec<Argument>);

impl Arguments {
    /// Also returns the flags that `own` knows, which are Terrace's.
    pub(crate) fn sort(
        words: Vec<OsString>,
        own: &clap::Command,
    ) -> Outcome<(Self, Vec<OsString>)> {
        let mut sorted = Vec::new();
        let mut ours = Vec::new();
        let mut language = OsString::from("none");
        let mut words = response_files::expand(words)?.into_iter();
        while let Some(word) = words.next() {
            if let Some(count) = own_word_count(&word, own) {
                ours.push(word);
                ours.extend(words.by_ref().take(count - 1));
                continue;
            }
            let is_flag = word.as_bytes().starts_with(b"-") && word != "-";
            let argument = if is_flag {
                Argument::flag(word, &mut words)?
            } else {
                Argument::file(word, &language)
            };
            if argument.kind == Kind::Language {
                language.clone_from(&argument.value);
            }
            sorted.push(argument);
        }
        Ok((Self(sorted), ours))
    }

    /// Adds a flag for every step, where any of the user's overrides it.
    pub(crate) fn prepend(&mut self, flag: &str) {
        let words = vec![flag.into()];
        self.0.insert(
            0,
            Argument {
                kind: Kind::General,
                words,
                flag: Some(flag.to_owned()),
                value: OsString::new(),
            },
        );
    }

    pub(crate) fn of(&self, kinds: &[Kind]) -> Vec<OsString> {
        self.0
            .iter()
            .filter(|argument| kinds.contains(&argument.kind))
            .flat_map(|it| it.words.clone())
            .collect()
    }

    /// Each flag in its short form, with its value attached.
    pub(crate) fn flags(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0
            .iter()
            .filter_map(|argument| argument.flag.as_deref())
    }

    pub(crate) fn has(&self, wanted: &[&str]) -> bool {
        self.flags().any(|flag| wanted.contains(&flag))
    }

    /// What follows `prefix` in the last flag that starts with it.
    pub(crate) fn last(&self, prefix: &str) -> Option<&str> {
        self.flags()
            .rev()
            .find_map(|flag| flag.strip_prefix(prefix))
    }

    /// Whether the last of these flags is one of `on`.
    pub(crate) fn is_on(&self, on: &[&str], off: &[&str]) -> bool {
        self.flags()
            .rfind(|flag| on.contains(flag) || off.contains(flag))
            .is_some_and(|flag| on.contains(&flag))
    }

    pub(crate) fn output(&self) -> Option<PathBuf> {
        self.0
            .iter()
            .rfind(|argument| argument.kind == Kind::Output)
            .map(|argument| argument.value.clone().into())
    }
}

/// How many words the flag of Terrace's has that starts with `word`, if it is one.
fn own_word_count(word: &OsStr, own: &clap::Command) -> Option<usize> {
    let text = word.to_string_lossy();
    let long = text.strip_prefix("--")?;
    let (name, value) = long
        .split_once('=')
        .map_or((long, None), |(name, value)| (name, Some(value)));
    // clang has a `--target` too, whose value is a triple.
    if name == "target" && value.is_some_and(|value| value.contains('-')) {
        return None;
    }
    let flag = own
        .get_arguments()
        .find(|flag| flag.get_long() == Some(name))?;
    let takes_next =
        flag.get_action().takes_values() && !flag.is_require_equals_set() && value.is_none();
    Some(if takes_next { 2 } else { 1 })
}
