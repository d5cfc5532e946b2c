//! Putting other code in the place of regions.
//!
//! A region's own text stays, as the operand of a `sizeof`. So the compiler still checks it, finds the variables that it
//! names in use, and sees its directives. Under `if (0)`, gcc at `-O0` would set stack aside for its arrays.
//!
//! ```text
//! #pragma scop            { NEW CODE
//! TEXT              =>      (void)sizeof(({ TEXT 0; }));
//! #pragma endscop         }
//! ```

use std::collections::HashSet;
use std::fmt::Write;

use terrace_ir::{Diagnostic, Result};

use crate::source_lines::SourceLines;
use crate::tokens::{Token, is_word_byte};
use crate::{Form, Region, Unit, quiet};

/// The kind of file that new code goes into.
#[derive(Clone, Copy)]
enum Destination<'a> {
    /// The preprocessor's output, in which line markers keep warnings from new lines.
    Preprocessed,
    /// The user's source. The region's own text is left out unless the preprocessor finds that `condition` holds.
    Source { condition: Option<&'a str> },
}

impl<'a> Destination<'a> {
    fn without_warnings(self, lines: Vec<String>) -> Vec<String> {
        match self {
            Self::Preprocessed => lines,
            Self::Source { .. } => quiet::without_warnings(lines),
        }
    }

    fn condition(self) -> Option<&'a str> {
        match self {
            Self::Preprocessed => None,
            Self::Source { condition } => condition,
        }
    }
}

/// The new lines on either side of a region's own text.
struct Wrapping {
    before: Vec<String>,
    after: Vec<String>,
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| !is_word_byte(byte))
}

/// The preprocessor takes LF, CRLF and CR alike.
fn ends_line(byte: u8, next: u8) -> bool {
    byte == b'\n' || byte == b'\r' && next != b'\n'
}

fn line_ending(line: &[u8]) -> &'static [u8] {
    let endings: [&[u8]; 2] = [b"\r\n", b"\r"];
    endings
        .into_iter()
        .find(|ending| line.ends_with(ending))
        .unwrap_or(b"\n")
}

/// The name of a file as a string literal.
fn file_literal(name: &str) -> String {
    let mut literal = String::from('"');
    for byte in name.bytes() {
        match byte {
            // A question mark could start a trigraph.
            b'"' | b'\\' | b'?' | ..b' ' | 0x7f.. => _ = write!(literal, "\\{byte:03o}"),
            _ => literal.push(byte.into()),
        }
    }
    literal + "\""
}

/// Preprocessed `code` on the line of `pragma`. It is marked as part of a system header, which gets no warnings.
fn in_place_of(pragma: &Token, code: &[String]) -> String {
    let marker = format!("# {} {}", pragma.line, file_literal(&pragma.file));
    format!("{marker} 3\n{}\n{marker}\n", code.join(" "))
}

impl Unit {
    /// Every word of the preprocessed file. New code should declare none of them.
    pub fn words(&self) -> HashSet<&[u8]> {
        words(&self.preprocessed).collect()
    }

    /// The preprocessed file with a call of each region's function in its place.
    pub fn with_calls(&self) -> Vec<u8> {
        let (mut out, mut done) = (Vec::new(), 0);
        for region in &self.regions {
            let [start, end] = &region.pragmas;
            let Wrapping { before, after } =
                region.wrapping(&region.call(), Destination::Preprocessed);
            out.extend(&self.preprocessed[done..start.bytes.start]);
            out.extend(in_place_of(start, &before).bytes());
            out.extend(&self.preprocessed[start.bytes.end..end.bytes.start]);
            out.extend(in_place_of(end, &after).bytes());
            done = end.bytes.end;
        }
        out.extend(&self.preprocessed[done..]);
        out
    }

    /// Whether `name` stands for something else where `region` starts, as far as the file has kept its definitions.
    fn is_macro_at(&self, region: &Region, name: &str) -> bool {
        let before =
            self.preprocessed[..region.pragmas[0].bytes.start].rsplit(|&byte| byte == b'\n');
        let verdict = |line: &[u8]| match line
            .trim_ascii()
            .splitn(3, |&byte| byte == b' ')
            .collect::<Vec<_>>()[..]
        {
            [b"#define", defined, meaning] if defined == name.as_bytes() => {
                Some(meaning != defined)
            }
            [b"#undef", removed] if removed == name.as_bytes() => Some(false),
            _ => None,
        };
        before
            .filter(|line| line.starts_with(b"#"))
            .find_map(verdict)
            .unwrap_or(false)
    }

    /// The names that `-D` has defined, as far as the file has kept its definitions.
    fn command_line_macros(&self) -> Vec<String> {
        let mut names = Vec::new();
        let mut is_command_line = false;
        for line in self
            .preprocessed
            .split(|&byte| byte == b'\n')
            .map(String::from_utf8_lossy)
        {
            if line.starts_with("# ") {
                is_command_line = line.contains("\"<command");
            } else if let Some(definition) =
                line.strip_prefix("#define ").filter(|_| is_command_line)
            {
                names.extend(definition.split([' ', '(']).next().map(str::to_owned));
            }
        }
        names
    }

    /// The user's file `source`, which is called `name`, with the lines that `code` gives in place of each region.
    /// `preambles_for` says what those lines need at the top of the file.
    pub fn with_code(
        &self,
        name: &str,
        source: &[u8],
        mut code: impl FnMut(&Region) -> Result<String>,
        preambles_for: fn(&str) -> Vec<&'static str>,
    ) -> Result<Vec<u8>> {
        let (mark, source) = source.split_at(if source.starts_with(b"\xef\xbb\xbf") {
            3
        } else {
            0
        });
        let lines: Vec<&[u8]> = source
            .chunk_by(|&byte, &next| !ends_line(byte, next))
            .collect();
        let (mut out, mut done) = (mark.to_vec(), 0);
        let tests = self
            .command_line_macros()
            .into_iter()
            .map(|name| format!("defined {name}"));
        let has_same_macros = tests.reduce(|all, test| format!("{all} && {test}"));
        let source_lines = SourceLines::new(name, &lines);
        let mut preambles = Vec::new();
        for region in &self.regions {
            let [opening, closing] = &region.pragmas;
            let start = source_lines.find(opening, done);
            let end = start.and_then(|start| source_lines.find(closing, start + 1));
            let Some((start, end)) = start.zip(end) else {
                let message = format_args!(
                    "cannot replace this region: its pragmas are not plain lines of '{name}'"
                );
                return Err(Diagnostic::error(region.location, message));
            };
            if let Some(name) = region
                .arguments()
                .iter()
                .map(|it| &it.name)
                .find(|name| self.is_macro_at(region, name))
            {
                let message = format_args!(
                    "cannot replace this region: '{name}' is a macro as well as a variable"
                );
                return Err(Diagnostic::error(region.location, message));
            }
            let original = &lines[start + 1..end];
            let first = original
                .iter()
                .find(|line| !line.trim_ascii().is_empty())
                .copied()
                .unwrap_or_default();
            let indent = &first[..first.len() - first.trim_ascii_start().len()];
            let newline = line_ending(lines[start]);
            // The new code needs no `-D`, so the old text must not either. But a directive in it has to take effect.
            let has_directives = original
                .iter()
                .any(|line| line.trim_ascii_start().starts_with(b"#"));
            let condition = has_same_macros.as_deref().filter(|_| !has_directives);
            let new_code = code(region)?;
            for preamble in preambles_for(&new_code) {
                if !preambles.contains(&preamble) {
                    preambles.push(preamble);
                }
            }
            let Wrapping {
                mut before,
                mut after,
            } = region.wrapping(&new_code, Destination::Source { condition });
            if done == 0 {
                before.splice(..0, quiet::definitions());
            }
            for (lines, pragma) in [&mut before, &mut after].into_iter().zip(&region.pragmas) {
                lines.push(format!(
                    "#line {} {}",
                    pragma.line + 1,
                    file_literal(&pragma.file)
                ));
            }
            let laid_out = |lines: &[String]| {
                lines
                    .iter()
                    .flat_map(|line| [indent, line.as_bytes(), newline].concat())
                    .collect::<Vec<u8>>()
            };
            out.extend(lines[done..start].concat());
            out.extend(laid_out(&before));
            out.extend(original.concat());
            out.extend(laid_out(&after));
            done = end + 1;
        }
        out.extend(lines[done..].concat());
        if !preambles.is_empty() {
            let text = format!("{}#line 1 {}", preambles.concat(), file_literal(name));
            let newline = line_ending(lines[0]);
            out.splice(
                mark.len()..mark.len(),
                text.lines()
                    .flat_map(|line| [line.as_bytes(), newline].concat()),
            );
        }
        Ok(out)
    }
}

impl Region {
    /// The declaration of the function and its call, in which a memref is the fields of its descriptor.
    fn call(&self) -> String {
        let mut fields: Vec<(&str, String)> = Vec::new();
        for argument in self.arguments() {
            let (address, sizes) = match &argument.form {
                Form::Value => {
                    fields.push((argument.element, argument.name.clone()));
                    continue;
                }
                Form::Variable { name, .. } => (format!("&{name}"), &[][..]),
                Form::Array { base, sizes, .. } => (base.clone(), &sizes[..]),
            };
            let stride = |dimension: usize| {
                sizes[dimension + 1..]
                    .iter()
                    .fold("1L".to_owned(), |all, size| all + " * " + size)
            };
            fields.extend(std::iter::repeat_n(
                ("unsigned long", format!("(unsigned long){address}")),
                2,
            ));
            let numbers = ["0".to_owned()]
                .into_iter()
                .chain(sizes.iter().cloned())
                .chain((0..sizes.len()).map(stride));
            fields.extend(numbers.map(|number| ("long", number)));
        }
        let (types, values): (Vec<&str>, Vec<String>) = fields.into_iter().unzip();
        let (name, types) = (
            &self.name,
            if types.is_empty() {
                "void".to_owned()
            } else {
                types.join(", ")
            },
        );
        format!(
            "extern void {name}({types}) __attribute__((__visibility__(\"hidden\")));\n{name}({});\n",
            values.join(", ")
        )
    }

    /// The lines that run `code` in place of the region's own text.
    fn wrapping(&self, code: &str, destination: Destination<'_>) -> Wrapping {
        Wrapping {
            before: self.lines_before(code, destination),
            after: self.lines_after(destination),
        }
    }

    fn lines_before(&self, code: &str, destination: Destination<'_>) -> Vec<String> {
        let caller = &self.caller;
        let mut before = Vec::new();
        if !caller.lasting.is_empty() {
            // A label before the region needs a statement.
            let mut copies = vec![";".to_owned()];
            copies.extend(
                caller
                    .lasting
                    .iter()
                    .map(|lasting| lasting.copy_declaration.clone()),
            );
            before.extend(destination.without_warnings(copies));
        }

        let mut lines = caller.before.clone();
        lines.extend(code.lines().map(str::to_owned));
        lines.extend(caller.after.iter().cloned());
        lines.push("(void)sizeof(__extension__({".to_owned());
        before.push("{".to_owned());
        before.extend(
            destination
                .without_warnings(lines)
                .into_iter()
                .map(|line| format!("  {line}")),
        );
        if let Some(condition) = destination.condition() {
            before.push(format!("#if {condition}"));
        }
        before
    }

    fn lines_after(&self, destination: Destination<'_>) -> Vec<String> {
        let lasting = &self.caller.lasting;
        // No compiler finds the indentation of an empty statement misleading.
        let mut uses = vec![";".to_owned()];
        uses.extend(
            lasting
                .iter()
                .map(|variable| format!("(void){};", variable.name)),
        );
        let mut after: Vec<_> = destination
            .without_warnings(uses)
            .iter()
            .map(|line| format!("  {line}"))
            .collect();
        if destination.condition().is_some() {
            after.push("#endif".to_owned());
        }
        after.extend(["  0; }));", "}"].map(str::to_owned));
        if !lasting.is_empty() {
            let declarations = lasting
                .iter()
                .map(|variable| variable.declaration.clone())
                .collect();
            after.extend(destination.without_warnings(declarations));
        }
        after
    }
}
