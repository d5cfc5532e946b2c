//! Sorting a C compiler's command line by the step that each argument is for.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::super::{Outcome, Stop};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A C file.
    Source,
    /// Any other input.
    File,
    /// `-x`.
    Language,
    Preprocessor,
    /// `-MD` and its kin.
    Dependencies,
    Linker,
    /// `-c` and `-S`.
    Stage,
    Output,
    /// What every step gets.
    General,
}

/// The flags whose value is attached or is the next argument.
const WITH_VALUE: &[(Kind, &str)] = &[
    (Kind::Dependencies, "-MF -MT -MQ"),
    (Kind::Preprocessor, "-I -D -U -include -imacros -isystem -iquote -idirafter -iprefix -iwithprefix -isysroot"),
    (Kind::Preprocessor, "-Xpreprocessor"),
    (Kind::Linker, "-l -L -T -z -u -e -Xlinker"),
    (Kind::General, "-B -Xassembler -Xclang -mllvm -target --param --sysroot -aux-info -dumpbase -dumpdir"),
    (Kind::Language, "-x"),
    (Kind::Output, "-o"),
];

pub(super) struct Argument {
    pub kind: Kind,
    /// A flag and perhaps its value, or a file.
    pub words: Vec<OsString>,
}

impl Argument {
    fn value(&self) -> &OsStr {
        match &self.words[..] {
            [attached] => std::os::unix::ffi::OsStrExt::from_bytes(&attached.as_encoded_bytes()[2..]),
            words => &words[words.len() - 1],
        }
    }
}

/// The arguments for the system compiler, in their order.
pub(super) struct Arguments(pub Vec<Argument>);

impl Arguments {
    /// Also returns the flags that `own` knows, which are Terrace's.
    pub fn sort(words: Vec<OsString>, own: &clap::Command) -> Outcome<(Self, Vec<OsString>)> {
        let (mut sorted, mut ours, mut language) = (Vec::new(), Vec::new(), OsString::from("none"));
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy().into_owned();
            let name = text.strip_prefix("--").and_then(|flag| flag.split('=').next());
            if let Some(flag) = own.get_arguments().find(|flag| name.is_some() && flag.get_long() == name) {
                let has_value =
                    flag.get_action().takes_values() && !flag.is_require_equals_set() && !text.contains('=');
                ours.extend([word].into_iter().chain(has_value.then(|| words.next()).flatten()));
                continue;
            }
            let flags = || WITH_VALUE.iter().flat_map(|&(kind, flags)| flags.split(' ').map(move |flag| (kind, flag)));
            let mut argument = Argument { kind: Kind::General, words: vec![word] };
            if flags().any(|(_, flag)| flag == text) {
                let missing = || Stop::Usage.because(format_args!("'{text}' needs a value"));
                argument.words.push(words.next().ok_or_else(missing)?);
            }
            argument.kind = match text.as_str() {
                "-c" | "-S" => Kind::Stage,
                "-MD" | "-MMD" | "-MP" => Kind::Dependencies,
                "-undef" | "-nostdinc" | "-P" => Kind::Preprocessor,
                "-shared" | "-static" | "-rdynamic" | "-pie" | "-no-pie" | "-s" | "-r" => Kind::Linker,
                _ if text.starts_with("-Wl,") => Kind::Linker,
                _ if text.starts_with("-Wp,") => Kind::Preprocessor,
                _ if text.starts_with('-') && text != "-" => {
                    flags().find(|(_, flag)| text.starts_with(flag)).map_or(Kind::General, |(kind, _)| kind)
                }
                _ if language == "c" || language == "none" && is_c(Path::new(&text)) => Kind::Source,
                _ => Kind::File,
            };
            if argument.kind == Kind::Language {
                language = argument.value().to_owned();
            }
            sorted.push(argument);
        }
        Ok((Self(sorted), ours))
    }

    pub fn of(&self, kinds: &[Kind]) -> Vec<OsString> {
        self.0.iter().filter(|argument| kinds.contains(&argument.kind)).flat_map(|it| it.words.clone()).collect()
    }

    pub fn flags(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(|argument| argument.words[0].to_str())
    }

    pub fn has(&self, wanted: &[&str]) -> bool {
        self.flags().any(|flag| wanted.contains(&flag))
    }

    /// What follows `prefix` in the last flag that starts with it.
    pub fn last(&self, prefix: &str) -> Option<&str> {
        self.flags().rev().find_map(|flag| flag.strip_prefix(prefix))
    }

    /// Whether the last of these flags is one of `on`.
    pub fn is_on(&self, on: &[&str], off: &[&str]) -> bool {
        self.flags().rfind(|flag| on.contains(flag) || off.contains(flag)).is_some_and(|flag| on.contains(&flag))
    }

    pub fn output(&self) -> Option<PathBuf> {
        self.0.iter().rfind(|argument| argument.kind == Kind::Output).map(|argument| argument.value().into())
    }
}

pub(in crate::cli) fn is_c(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "c" || extension == "i")
}
