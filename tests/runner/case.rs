//! One part of a test file, and what its directives demand.

use std::path::Path;

use crate::shell::Shell;
use crate::{Verdict, check};

pub const SPLIT_MARKER: &str = "// -----";
const ENGINES: &str = "interp jit";
const LEVELS: [&str; 4] = ["-O0", "-O1", "-O2", "-O3"];

/// A line of a test file, with its number.
pub type Line<'a> = (usize, &'a str);

pub struct Case<'a> {
    path: &'a Path,
    lines: Vec<Line<'a>>,
}

/// What follows `// NAME:` on the line.
pub fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.trim_start()
        .strip_prefix("//")?
        .trim_start()
        .strip_prefix(name)?
        .strip_prefix(':')
}

impl<'a> Case<'a> {
    pub fn split(path: &'a Path, text: &'a str) -> Vec<Self> {
        let lines: Vec<Line<'a>> = (1..).zip(text.lines()).collect();
        lines
            .split(|(_, line)| line.trim() == SPLIT_MARKER)
            .map(|lines| Self {
                path,
                lines: lines.to_vec(),
            })
            .collect()
    }

    fn directives(&self, name: &str) -> Vec<&'a str> {
        self.lines
            .iter()
            .filter_map(|(_, line)| directive(line, name))
            .collect()
    }

    /// The case's own directives of that name, or else those of the file's first case.
    fn inherited(&self, first: &Self, name: &str) -> Vec<&'a str> {
        Some(self.directives(name))
            .filter(|own| !own.is_empty())
            .unwrap_or_else(|| first.directives(name))
    }

    fn first_line(&self) -> usize {
        self.lines.first().map_or(1, |(number, _)| *number)
    }

    /// Tests the case. `first` is the first case of its file.
    pub fn test(&self, first: &Self) -> Verdict {
        let verdict = self
            .run(first)
            .and_then(|printed| self.compare_output(&printed));
        verdict.map_err(|why| format!("{}:{}: {why}", self.path.display(), self.first_line()))
    }

    /// The text of the case, with `OUT` lines that say what it prints now.
    pub fn blessed(&self, first: &Self) -> Verdict<String> {
        let printed = (!self.directives("OUT").is_empty())
            .then(|| self.run(first))
            .transpose()?;
        Ok(self.with_output(printed.as_deref()))
    }

    /// Checks all but the `OUT` lines, and returns what the `RUN` lines printed.
    fn run(&self, first: &Self) -> Verdict<String> {
        // Blank lines stand in for the cases before, so that messages give the file's line numbers.
        let shell = Shell::new(
            self.path,
            &("\n".repeat(self.first_line() - 1) + &self.with_output(None)),
        )?;
        let commands = self.inherited(first, "RUN").join("\n").replace("\\\n", " ");
        let results: String = self
            .directives("RESULT")
            .iter()
            .map(|value| format!("{}\n", value.trim()))
            .collect();
        if commands.is_empty() && results.is_empty() {
            return Err("there is neither a RUN nor a RESULT line".to_owned());
        }
        let expects = |what: &str| {
            self.lines
                .iter()
                .any(|(_, line)| line.split_once("//").is_some_and(|it| it.1.contains(what)))
        };
        let verifies = ["expected-error", "expected-warning", "expected-remark"]
            .into_iter()
            .any(expects);
        let mut printed = String::new();
        for line in commands.lines().map(str::trim) {
            let (command, prefixes) = check::split_prefixes(line);
            let output = shell.run(
                &if verifies {
                    verifying(command)
                } else {
                    command.to_owned()
                },
                "",
            )?;
            let failure = |why| format!("{why}\n$ {command}\n{output}");
            if line != command || !output.is_empty() {
                check::check(&self.lines, &prefixes, &output).map_err(failure)?;
            }
            if !results.is_empty() && prints_ir(command) {
                expect_results(
                    &shell,
                    "terrace run --engine interp -p ''",
                    &output,
                    &results,
                )
                .map_err(failure)?;
            }
            printed += &output;
        }
        if printed.is_empty() {
            check::check(&self.lines, &["CHECK"], "")
                .map_err(|why| format!("{why}\nno RUN line printed anything"))?;
        }
        if !results.is_empty() {
            expect_results(&shell, "terrace run %s --engine interp -p ''", "", &results)?;
            for engine in self
                .inherited(first, "ENGINES")
                .first()
                .unwrap_or(&ENGINES)
                .split_whitespace()
            {
                for level in LEVELS {
                    expect_results(
                        &shell,
                        &format!("terrace run %s --engine {engine} {level}"),
                        "",
                        &results,
                    )?;
                }
            }
        }
        Ok(printed)
    }

    fn compare_output(&self, printed: &str) -> Verdict {
        let expected = self.directives("OUT");
        let expected: Vec<&str> = expected
            .iter()
            .map(|line| line.strip_prefix(' ').unwrap_or(line))
            .collect();
        let actual: Vec<&str> = printed.lines().map(str::trim_end).collect();
        if expected.is_empty() || expected == actual {
            return Ok(());
        }
        let same = expected
            .iter()
            .zip(&actual)
            .take_while(|(expected, actual)| expected == actual)
            .count();
        let [expected, actual] =
            [expected, actual].map(|lines| lines.get(same).copied().unwrap_or("(the end)"));
        Err(format!(
            "OUT differs; TERRACE_BLESS=1 accepts the new output\n- {expected}\n+ {actual}\n\n{printed}"
        ))
    }

    /// The text of the case, with `output` in place of its `OUT` lines.
    fn with_output(&self, output: Option<&str>) -> String {
        let mut unwritten = output;
        let mut text = String::new();
        for (_, line) in &self.lines {
            if output.is_some() && directive(line, "OUT").is_some() {
                let lines = unwritten.take().into_iter().flat_map(str::lines);
                text.extend(
                    lines.map(|line| format!("// OUT: {line}").trim_end().to_owned() + "\n"),
                );
            } else {
                text.extend([line, "\n"]);
            }
        }
        text
    }
}

/// Makes the line's first `terrace` compare its diagnostics with the file's comments.
fn verifying(command: &str) -> String {
    match command
        .strip_prefix("terrace ")
        .and_then(|rest| rest.split_once(' '))
    {
        Some((name, rest)) if !rest.contains("-verify-diagnostics") => {
            format!("terrace {name} --verify-diagnostics {rest}")
        }
        _ => command.to_owned(),
    }
}

fn prints_ir(command: &str) -> bool {
    let last = command.rsplit('|').next().unwrap_or(command).trim_start();
    last.starts_with("terrace opt")
        && ![">", " -o ", "--emit"]
            .iter()
            .any(|diversion| last.contains(diversion))
}

fn expect_results(shell: &Shell<'_>, command: &str, input: &str, expected: &str) -> Verdict {
    match shell.run(command, input)? {
        actual if actual == expected => Ok(()),
        actual => Err(format!(
            "`{command}` printed {actual:?}, but RESULT says {expected:?}"
        )),
    }
}
