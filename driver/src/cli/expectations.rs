//! `--verify-diagnostics`: comparing diagnostics with the `expected-error {{text}}` comments of
//! their source.

use terrace_ir::{Diagnostic, Location, Position, Severity, Source};

const PREFIX: &str = "expected-";
const SEVERITIES: [Severity; 4] = [
    Severity::Error,
    Severity::Warning,
    Severity::Remark,
    Severity::Note,
];

struct Expectation<'a> {
    comment: Location,
    severity: Severity,
    /// `None` for a diagnostic that has no line.
    line: Option<u32>,
    text: &'a str,
    is_met: bool,
}

/// An error for each diagnostic that `source` does not announce, and for each announced one that is
/// missing. A note need not be announced.
pub(super) fn mismatches(source: &Source, diagnostics: &[Diagnostic]) -> Vec<Diagnostic> {
    let mut expectations = match read(source) {
        Ok(expectations) => expectations,
        Err(malformed) => return vec![malformed],
    };
    let mut errors = Vec::new();
    for diagnostic in diagnostics {
        errors.extend(meet(&mut expectations, diagnostic));
        for note in diagnostic.notes() {
            errors.extend(meet(&mut expectations, note));
        }
    }
    for unmet in expectations.iter().filter(|it| !it.is_met) {
        let message = format!(
            "the expected {} \"{}\" did not come",
            unmet.severity, unmet.text
        );
        errors.push(Diagnostic::error(unmet.comment, message));
    }
    errors
}

/// Marks an expectation that `diagnostic` meets, if possible a new one, or else returns an error.
fn meet(expectations: &mut [Expectation<'_>], diagnostic: &Diagnostic) -> Option<Diagnostic> {
    let severity = diagnostic.severity();
    let message = diagnostic.message();
    let position = diagnostic.location().position();
    let line = position.map(|it| it.line).filter(|&line| line > 0);
    let fitting = expectations
        .iter_mut()
        .filter(|it| it.severity == severity && it.line == line && message.contains(it.text));
    if let Some(expectation) = fitting.min_by_key(|it| it.is_met) {
        expectation.is_met = true;
        return None;
    }
    if severity == Severity::Note {
        return None;
    }
    Some(Diagnostic::error(
        diagnostic.location(),
        format!("unexpected {severity}: {message}"),
    ))
}

/// A comment's `expected-SEVERITY`.
struct Announcement<'a> {
    severity: Severity,
    /// Its offset in the line.
    start: usize,
    /// What follows it.
    rest: &'a str,
}

fn announcement(line: &str) -> Option<Announcement<'_>> {
    let comment = line.find("//")?;
    let start = comment + line[comment..].find(PREFIX)?;
    let word = &line[start + PREFIX.len()..];
    SEVERITIES.into_iter().find_map(|severity| {
        let rest = word.strip_prefix(&severity.to_string())?;
        Some(Announcement {
            severity,
            start,
            rest,
        })
    })
}

/// The position of the line that `place`, such as `@+1`, means in the line at `index`.
fn line_meant(lines: &[&str], index: usize, place: &str) -> Option<usize> {
    let is_code = |index: &usize| announcement(lines[*index]).is_none();
    match place {
        "" => Some(index),
        "@above" => (0..index).rfind(is_code),
        "@below" => (index..lines.len()).find(is_code),
        _ => index.checked_add_signed(place.strip_prefix('@')?.parse().ok()?),
    }
}

fn read(source: &Source) -> Result<Vec<Expectation<'_>>, Diagnostic> {
    let lines: Vec<&str> = source.text().lines().collect();
    let number = |index: usize| {
        source
            .first_line()
            .saturating_add(index.try_into().unwrap_or(u32::MAX))
    };
    let mut expectations = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let Some(Announcement {
            severity,
            start,
            rest,
        }) = announcement(line)
        else {
            continue;
        };
        let comment = Location::File(Position {
            file: source.name(),
            line: number(index),
            column: start as u32 + 1,
        });
        let malformed = |what| {
            Diagnostic::error(
                comment,
                format!("expected {what} after '{PREFIX}{severity}'"),
            )
        };
        let (place, rest) = rest.split_once("{{").ok_or_else(|| malformed("{{text}}"))?;
        let (text, _) = rest
            .rsplit_once("}}")
            .ok_or_else(|| malformed("{{text}}"))?;
        let line = match line_meant(&lines, index, place.trim()) {
            Some(index) => Some(number(index)),
            None if place.trim() == "@unknown" => None,
            None => {
                return Err(malformed(
                    "a line, as in @+1, @-2, @above, @below or @unknown,",
                ));
            }
        };
        expectations.push(Expectation {
            comment,
            severity,
            line,
            text,
            is_met: false,
        });
    }
    Ok(expectations)
}
