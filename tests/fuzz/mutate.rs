//! Edits of text at the level of tokens, which get further into a parser than edits of bytes.

use fastrand::Rng;

/// Without it, a run that is repeated twice over takes gigabytes, and shows nothing new.
const MAX_RUN_BYTES: usize = 100_000;

/// How many of the `ODDITIES` can stand for a number.
const ODD_NUMBERS: usize = 21;
/// Numbers at the edges of types, and characters that lexers stumble on.
const ODDITIES: [&str; 32] = [
    "0",
    "1",
    "-1",
    "2",
    "63",
    "64",
    "65",
    "255",
    "256",
    "65536",
    "2147483647",
    "2147483648",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551616",
    "0x7fffffffffffffff",
    "0x",
    "1e999",
    "1.5",
    "?",
    "\"",
    "\\",
    "\0",
    "\r\n",
    "\n",
    "é",
    "\u{feff}",
    "/*",
    "//",
    "\"\\ff\"",
    "\"\"",
];

/// Runs of letters, runs of digits and single other characters, each with the blanks before it.
pub fn tokens(text: &str) -> Vec<String> {
    let is_letter = |c: char| c.is_alphabetic() || c == '_';
    let continues = |previous: char, c: char| {
        previous.is_whitespace()
            || (previous.is_ascii_digit() && c.is_ascii_digit())
            || (is_letter(previous) && is_letter(c))
    };
    let mut tokens = Vec::<String>::new();
    let mut previous = '\0';
    for c in text.chars() {
        match tokens.last_mut() {
            Some(token) if continues(previous, c) => token.push(c),
            _ => tokens.push(c.into()),
        }
        previous = c;
    }
    tokens
}

fn first_char(token: &str) -> char {
    token.trim_start().chars().next().unwrap_or(' ')
}

/// `original` after a few edits. New parts come from `other`.
pub fn mutate(rng: &mut Rng, original: &[String], other: &[String]) -> String {
    let mut tokens = original.to_vec();
    for _ in 0..rng.choice([1, 1, 1, 2, 3, 6]).unwrap() {
        if tokens.is_empty() || other.is_empty() {
            break;
        }
        let at = rng.usize(..tokens.len());
        let from = rng.usize(..other.len());
        let end = tokens.len().min(at + rng.usize(1..12));
        let other_end = other.len().min(from + rng.usize(1..12));
        let blanks = |token: &str| token[..token.len() - token.trim_start().len()].to_owned();
        match rng.u8(..12) {
            0 => drop(tokens.remove(at)),
            1 => drop(tokens.drain(at..end)),
            2 => drop(tokens.splice(at..end, other[from..other_end].iter().cloned())),
            3 => drop(tokens.splice(at..at, other[from..other_end].iter().cloned())),
            4 => {
                let run = tokens[at..end].concat();
                let times = rng.choice([1, 1, 2, 3, 70, 300, 1100]).unwrap();
                tokens.insert(at, run.repeat(times.min(MAX_RUN_BYTES / run.len().max(1))));
            }
            5 => tokens.insert(at, rng.choice(ODDITIES).unwrap().to_owned()),
            6 if rng.u8(..4) == 0 => tokens.truncate(at),
            // Like for like, which most often still parses.
            6..=8 => {
                if let Some(number) = tokens[at..]
                    .iter_mut()
                    .find(|token| first_char(token).is_ascii_digit())
                {
                    *number = blanks(number) + rng.choice(&ODDITIES[..ODD_NUMBERS]).unwrap();
                }
            }
            _ => {
                let is_word = |token: &&String| first_char(token).is_alphabetic();
                let source = if rng.bool() {
                    &other[from..]
                } else {
                    &original[rng.usize(..original.len())..]
                };
                let word = tokens[at..].iter_mut().find(|token| is_word(&&**token));
                if let Some(word) = word
                    && let Some(new) = source.iter().find(is_word)
                {
                    *word = blanks(word) + new.trim_start();
                }
            }
        }
    }
    tokens.concat()
}
