//! The pragmas around a region, which may change how it has to be compiled.

use std::collections::BTreeMap;

use super::{Meaning, Parser};
use crate::tokens::is_word_byte;

/// Pragmas that only advise on how to run a loop, which is for the scheduler to decide.
const LOOP_HINTS: &[&[&str]] = &[
    &["GCC", "ivdep"],
    &["GCC", "unroll"],
    &["GCC", "novector"],
    &["clang", "loop"],
    &["unroll"],
    &["nounroll"],
    &["unroll_and_jam"],
    &["nounroll_and_jam"],
    &["ivdep"],
    &["vector"],
    &["novector"],
];

/// The options of `optimize` that change no result, as such or after `no-`.
const TUNING: &str = "O O0 O1 O2 O3 Os Og Oz 0 1 2 3 s unroll-loops unroll-all-loops peel-loops tree-vectorize \
                      tree-loop-vectorize tree-slp-vectorize inline inline-functions omit-frame-pointer stack-protector";

/// What a pragma or an attribute means for the regions under it. A later variant overrides an
/// earlier one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    #[default]
    None,
    /// No float op may be fused or relaxed, whatever the command line allows.
    ExactFloats,
    /// The regions are left to the system compiler, for this reason.
    Obstacle(String),
}

/// What a pragma sets, until the end of its block or another pragma on the same subject.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Contraction,
    Environment,
    Rounding,
    ClangFloats,
    FloatControl,
    GccOptions,
    ClangAttributes,
    Offloading,
}

/// The pragmas that hold at a point of the file.
#[derive(Clone, Default)]
pub(super) struct Settings {
    current: BTreeMap<Subject, Effect>,
    pushed: Vec<(Subject, Effect)>,
}

impl Settings {
    pub(super) fn effect(&self) -> Effect {
        self.current.values().max().cloned().unwrap_or_default()
    }

    fn set(&mut self, subject: Subject, effect: Effect) {
        self.current.insert(subject, effect);
    }

    /// For pragmas that add to the earlier ones.
    fn add(&mut self, subject: Subject, effect: Effect) {
        let current = self.current.entry(subject).or_default();
        *current = effect.max(std::mem::take(current));
    }

    fn push(&mut self, subject: Subject) {
        self.pushed.push((
            subject,
            self.current.get(&subject).cloned().unwrap_or_default(),
        ));
    }

    fn pop(&mut self, subject: Subject) {
        if let Some(last) = self.pushed.iter().rposition(|&(of, _)| of == subject) {
            let (_, effect) = self.pushed.remove(last);
            self.set(subject, effect);
        }
    }

    fn apply(&mut self, pragma: &str) {
        let obstacle = || {
            Effect::Obstacle(format!(
                "'#pragma {pragma}' holds there, which Terrace does not follow"
            ))
        };
        match words(pragma)[..] {
            ["STDC", "FP_CONTRACT", "OFF"] => self.set(Subject::Contraction, Effect::ExactFloats),
            ["STDC", "FP_CONTRACT", "DEFAULT"] => self.set(Subject::Contraction, Effect::None),
            ["STDC", "FP_CONTRACT", ..] => self.set(Subject::Contraction, obstacle()),
            ["STDC", "FENV_ACCESS", "OFF" | "DEFAULT"] | ["fenv_access", "off"] => {
                self.set(Subject::Environment, Effect::None);
            }
            ["STDC", "FENV_ACCESS", ..] | ["fenv_access", ..] => {
                self.set(Subject::Environment, obstacle())
            }
            ["STDC", "FENV_ROUND", "FE_DYNAMIC"] => self.set(Subject::Rounding, Effect::None),
            ["STDC", "CX_LIMITED_RANGE" | "FENV_DEC_ROUND", ..]
            | ["STDC", "FLOAT_CONST_DECIMAL64", "OFF"] => {}
            ["STDC", ..] => self.set(Subject::Rounding, obstacle()),

            [
                "clang",
                "fp",
                "contract" | "reassociate" | "reciprocal",
                "off",
            ]
            | ["fp_contract", "off"] => {
                self.add(Subject::ClangFloats, Effect::ExactFloats);
            }
            ["clang", "fp", ..] | ["fp_contract", ..] => self.add(Subject::ClangFloats, obstacle()),
            ["float_control", "push"] => self.push(Subject::FloatControl),
            ["float_control", "pop"] => self.pop(Subject::FloatControl),
            ["float_control", ref options @ ..] => {
                if options.last() == Some(&"push") {
                    self.push(Subject::FloatControl);
                }
                self.add(Subject::FloatControl, obstacle());
            }

            ["GCC", "push_options"] => self.push(Subject::GccOptions),
            ["GCC", "pop_options"] => self.pop(Subject::GccOptions),
            ["GCC", "reset_options"] => self.set(Subject::GccOptions, Effect::None),
            // A level in the pragma takes back what -Ofast allowed.
            ["GCC", "optimize", ref options @ ..] if options.iter().copied().all(only_tunes) => {
                self.add(Subject::GccOptions, Effect::ExactFloats);
            }
            ["GCC", "optimize" | "target", ..] => self.add(Subject::GccOptions, obstacle()),

            ["clang", "attribute", "pop"] | ["clang", "attribute", _, "pop"] => {
                self.pop(Subject::ClangAttributes)
            }
            ["clang", "attribute", ref rest @ ..] => {
                if rest.contains(&"push") {
                    self.push(Subject::ClangAttributes);
                }
                self.add(Subject::ClangAttributes, obstacle());
            }

            ["omp", "end", "declare", "target"] => self.set(Subject::Offloading, Effect::None),
            ["omp", "declare", "target", ..]
            | ["omp", "begin", "declare", "target", ..]
            | ["acc", "routine", ..] => {
                self.set(Subject::Offloading, obstacle());
            }
            _ => {}
        }
    }
}

/// The words of a pragma, without its punctuation. A hyphen is part of a word, as in the compiler's
/// options.
pub(super) fn words(text: &str) -> Vec<&str> {
    let separates =
        |letter: char| letter != '-' && u8::try_from(letter).is_ok_and(|byte| !is_word_byte(byte));
    text.split(separates)
        .filter(|word| !word.is_empty())
        .collect()
}

/// Whether the options of `optimize` in `text` change only the speed of the code.
pub(super) fn only_tunes(text: &str) -> bool {
    words(text).into_iter().all(|option| {
        let option = option
            .strip_prefix("-f")
            .or(option.strip_prefix('-'))
            .unwrap_or(option);
        let option = option.strip_prefix("no-").unwrap_or(option);
        TUNING.split_whitespace().any(|known| known == option)
    })
}

pub(super) fn is_loop_hint(pragma: &str) -> bool {
    let words = words(pragma);
    LOOP_HINTS.iter().any(|hint| words.starts_with(hint))
}

impl Parser<'_> {
    /// Takes note of the pragma at the cursor, which is outside the regions.
    pub(super) fn note_pragma(&mut self) {
        let pragma = &self.token().text;
        if self.is_ignored_directive(pragma) {
            return;
        }
        self.settings.apply(pragma);
        let (names, what) = match &words(pragma)[..] {
            ["omp", "threadprivate", names @ ..] => {
                (names.to_vec(), "thread-private, so each thread has its own")
            }
            ["weak", name, _] | ["redefine_extname", name, _] => {
                (vec![*name], "another name for some symbol")
            }
            _ => return,
        };
        for name in names {
            self.define(name, Meaning::Opaque(what));
            self.special_symbols.insert(name.to_owned(), what);
        }
    }
}
