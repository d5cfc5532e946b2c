//! Response files: an argument `@FILE` stands for the words in that file, by gcc's rules.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use crate::cli::messages::{Outcome, Stop};

/// gcc's limit, which is what stops a file that names itself.
const MAX_FILES: usize = 2000;

/// Replaces each `@FILE`, also within such files. One that cannot be read stays as it is.
pub(super) fn expand(words: Vec<OsString>) -> Outcome<Vec<OsString>> {
    let mut pending: Vec<OsString> = words.into_iter().rev().collect();
    let mut expanded = Vec::new();
    let mut file_count = 0;
    while let Some(word) = pending.pop() {
        let Some(name) = word.as_bytes().strip_prefix(b"@") else {
            expanded.push(word);
            continue;
        };
        let path = Path::new(OsStr::from_bytes(name));
        if path.is_dir() {
            return Err(Stop::Failed.because(format_args!(
                "the response file '{}' is a folder",
                path.display()
            )));
        }
        let Ok(text) = std::fs::read(path) else {
            expanded.push(word);
            continue;
        };
        file_count += 1;
        if file_count > MAX_FILES {
            return Err(Stop::Failed.because(format_args!(
                "too many response files: does '{}' name itself?",
                path.display()
            )));
        }
        pending.extend(split(&text).into_iter().rev());
    }
    Ok(expanded)
}

/// White space divides words, except between quotes of either kind. A backslash escapes any byte,
/// in quotes too.
fn split(text: &[u8]) -> Vec<OsString> {
    const VERTICAL_TAB: u8 = 0x0b;
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut open_quote = None;
    let mut bytes = text.iter().copied().take_while(|&byte| byte != 0);
    while let Some(byte) = bytes.next() {
        if open_quote.is_none() && (byte.is_ascii_whitespace() || byte == VERTICAL_TAB) {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (byte, open_quote) {
            (b'\\', _) => word.extend(bytes.next()),
            (b'"' | b'\'', None) => open_quote = Some(byte),
            (_, Some(quote)) if byte == quote => open_quote = None,
            _ => word.push(byte),
        }
    }
    words
        .into_iter()
        .chain(word)
        .map(OsString::from_vec)
        .collect()
}
