//! `--verify-diagnostics`: comparing diagnostics with the `expected-error {{text}}` comments of their source.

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

/// An error for each diagnostic that `source` does not announce, and for each announced one that is missing.
/// A note need not be announced.
pub(super) fn mismatches(source: &Source, diagnostics: &[Diagnostic]) -> Vec<Diagnostic> {
    let mut expectations = match read(source) {
        Ok(expectations) => expectations,
        Err(malformed) => return vec![malformed],
    };
    let mut errors = Vec::new();
    for diagnostic in diagnostics
        .iter()
        .flat_map(|diagnostic| std::iter::once(diagnostic).chain(diagnostic.notes()))
    {
        let (severity, message) = (diagnostic.severity(), diagnostic.message());
        let line = diagnostic
            .location()
            .position()
            .map(|position| position.line)
            .filter(|&line| line > 0);
        let fits = |it: &&mut Expectation<'_>| {
            it.severity == severity && it.line == line && message.contains(it.text)
        };
        match expectations
            .iter_mut()
            .filter(fits)
            .min_by_key(|expectation| expectation.is_met)
        {
            Some(expectation) => expectation.is_met = true,
            None if severity == Severity::Note => {}
            None => errors.push(Diagnostic::error(
                diagnostic.location(),
                format!("unexpected {severity}: {message}"),
            )),
        }
    }
    let unmet = expectations
        .iter()
        .filter(|expectation| !expectation.is_met);
    let missing =
        |it: &Expectation<'_>| format!("the expected {} \"{}\" did not come", it.severity, it.text);
    errors.extend(
        unmet.map(|expectation| Diagnostic::error(expectation.comment, missing(expectation))),
    );
    errors
}

/// The severity that the line's comment announces, where that starts, and the rest of the line.
fn announcement(line: &str) -> Option<(Severity, usize, &str)> {
    let comment = line.find("//")?;
    let start = comment + line[comment..].find(PREFIX)?;
    let rest = &line[start + PREFIX.len()..];
    SEVERITIES
        .into_iter()
        .find_map(|severity| Some((severity, start, rest.strip_prefix(&severity.to_string())?)))
}

fn read(source: &Source) -> Result<Vec<Expectation<'_>>, Diagnostic> {
    let lines: Vec<&str> = source.text().lines().collect();
    let is_code = |index: &usize| announcement(lines[*index]).is_none();
    let mut expectations = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let Some((severity, start, rest)) = announcement(line) else {
            continue;
        };
        let number = |index: usize| {
            source
                .first_line()
                .saturating_add(index.try_into().unwrap_or(u32::MAX))
        };
        let comment = Location::File(Position {
            file: source.name(),
            line: number(index),
            column: start as u32 + 1,
        });
        let malformed = |what| {
            Diagnostic::error(
                comment,
                format_args!("expected {what} after '{PREFIX}{severity}'"),
            )
        };
        let quoted = rest
            .split_once("{{")
            .and_then(|(place, rest)| Some((place, rest.rsplit_once("}}")?.0)));
        let (place, text) = quoted.ok_or_else(|| malformed("{{text}}"))?;
        let target = match place.trim() {
            "" => Some(Some(index)),
            "@unknown" => Some(None),
            "@above" => (0..index).rfind(is_code).map(Some),
            "@below" => (index..lines.len()).find(is_code).map(Some),
            place => place
                .strip_prefix('@')
                .and_then(|offset| index.checked_add_signed(offset.parse().ok()?))
                .map(Some),
        };
        let target = target
            .ok_or_else(|| malformed("a line, as in @+1, @-2, @above, @below or @unknown,"))?;
        expectations.push(Expectation {
            comment,
            severity,
            line: target.map(number),
            text,
            is_met: false,
        });
    }
    Ok(expectations)
}
