//! Putting other code in the place of regions.

use std::collections::HashSet;
use std::fmt::Write;

use terrace_ir::{Diagnostic, Result};

use crate::tokens::{Token, is_word_byte};
use crate::{Form, Region, Unit};

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| !is_word_byte(byte))
}

/// The preprocessor takes LF, CRLF and CR alike.
fn ends_line(byte: u8, next: u8) -> bool {
    byte == b'\n' || byte == b'\r' && next != b'\n'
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
            // It all goes on the lines of the two pragmas, so that the compiler's messages keep their places.
            let (before, after) = region.wrapping(&region.call(), true);
            out.extend(&self.preprocessed[done..start.bytes.start]);
            out.extend(before.join(" ").bytes());
            out.extend(&self.preprocessed[start.bytes.end..end.bytes.start]);
            out.extend(after.join(" ").bytes());
            done = end.bytes.end;
        }
        out.extend(&self.preprocessed[done..]);
        out
    }

    /// Whether `name` stands for something else where `region` starts, as far as the file has kept its definitions.
    fn is_macro_at(&self, region: &Region, name: &str) -> bool {
        let before = self.preprocessed[..region.pragmas[0].bytes.start].rsplit(|&byte| byte == b'\n');
        let verdict = |line: &[u8]| match line.trim_ascii().splitn(3, |&byte| byte == b' ').collect::<Vec<_>>()[..] {
            [b"#define", defined, meaning] if defined == name.as_bytes() => Some(meaning != defined),
            [b"#undef", removed] if removed == name.as_bytes() => Some(false),
            _ => None,
        };
        before.filter(|line| line.starts_with(b"#")).find_map(verdict).unwrap_or(false)
    }

    /// The user's file `source`, which is called `name`, with the lines that `code` gives in place of each region.
    pub fn with_code(
        &self,
        name: &str,
        source: &[u8],
        mut code: impl FnMut(&Region) -> Result<String>,
    ) -> Result<Vec<u8>> {
        let (mark, source) = source.split_at(if source.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 });
        let lines: Vec<&[u8]> = source.chunk_by(|&byte, &next| !ends_line(byte, next)).collect();
        let (mut out, mut done) = (mark.to_vec(), 0);
        for region in &self.regions {
            let find = |pragma: &Token| {
                let line =
                    (pragma.line as usize).checked_sub(1).filter(|&line| line >= done && *pragma.file == *name)?;
                let words: String = String::from_utf8_lossy(lines.get(line)?).split_whitespace().collect();
                let rest = words.strip_prefix("#pragma")?.strip_prefix(&pragma.text)?;
                (rest.is_empty() || rest.starts_with("//") || rest.starts_with("/*") && rest.ends_with("*/"))
                    .then_some(line)
            };
            let [Some(start), Some(end)] = region.pragmas.each_ref().map(find) else {
                let message = format_args!("cannot replace this region: its pragmas are not plain lines of '{name}'");
                return Err(Diagnostic::error(region.location, message));
            };
            if let Some(name) = region.arguments().iter().map(|it| &it.name).find(|name| self.is_macro_at(region, name))
            {
                let message = format_args!("cannot replace this region: '{name}' is a macro as well as a variable");
                return Err(Diagnostic::error(region.location, message));
            }
            let original = &lines[start + 1..end];
            let first = original.iter().find(|line| !line.trim_ascii().is_empty()).copied().unwrap_or_default();
            let indent = &first[..first.len() - first.trim_ascii_start().len()];
            let endings: [&[u8]; 2] = [b"\r\n", b"\r"];
            let newline = endings.into_iter().find(|ending| lines[start].ends_with(ending)).unwrap_or(b"\n");
            // A directive such as `#define` or `#endif` has to stay.
            let is_directive = |line: &&[u8]| line.trim_ascii_start().starts_with(b"#");
            let keeps_original = !region.caller.conditions.is_empty() || original.iter().any(is_directive);
            let (before, after) = region.wrapping(&code(region)?, keeps_original);
            let laid_out = |lines: &[String]| {
                lines.iter().flat_map(|line| [indent, line.as_bytes(), newline].concat()).collect::<Vec<u8>>()
            };
            out.extend(lines[done..start].concat());
            out.extend(laid_out(&before));
            out.extend(if keeps_original { original.concat() } else { Vec::new() });
            out.extend(laid_out(&after));
            done = end + 1;
        }
        out.extend(lines[done..].concat());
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
                Form::Variable => (format!("&{}", argument.name), &[][..]),
                Form::Array { base, sizes, .. } => (base.clone(), &sizes[..]),
            };
            let stride =
                |dimension: usize| sizes[dimension + 1..].iter().fold("1L".to_owned(), |all, size| all + " * " + size);
            fields.extend(std::iter::repeat_n(("unsigned long", format!("(unsigned long){address}")), 2));
            let numbers = ["0".to_owned()].into_iter().chain(sizes.iter().cloned()).chain((0..sizes.len()).map(stride));
            fields.extend(numbers.map(|number| ("long", number)));
        }
        let (types, values): (Vec<&str>, Vec<String>) = fields.into_iter().unzip();
        let (name, types) = (&self.name, if types.is_empty() { "void".to_owned() } else { types.join(", ") });
        format!(
            "extern void {name}({types}) __attribute__((__visibility__(\"hidden\")));\n{name}({});\n",
            values.join(", ")
        )
    }

    /// The lines before and after the region's own text, which runs if a condition of `code` fails.
    fn wrapping(&self, code: &str, keeps_original: bool) -> (Vec<String>, Vec<String>) {
        let caller = &self.caller;
        let code = [&caller.before, code, &caller.after].concat();
        let (mut before, mut after) = (String::new(), String::new());
        caller.lasting.iter().for_each(|(ty, name)| _ = writeln!(before, "{ty} {name};"));
        before.push_str("{\n");
        // The original text declares these again, within its own braces.
        for (ty, name) in caller.lasting.iter().filter(|_| keeps_original) {
            _ = writeln!(before, "  {ty} *terrace_outer_{name} = &{name};");
            _ = writeln!(after, "    *terrace_outer_{name} = {name};");
        }
        let tests = caller.conditions.join("\n      && ");
        let used: HashSet<&[u8]> = words(tests.as_bytes()).chain(words(code.as_bytes())).collect();
        let sizes = || caller.sizes.iter().filter(|(name, _)| used.contains(name.as_bytes()));
        sizes().for_each(|(name, _)| _ = writeln!(before, "  long {name} = 0;"));
        for (name, candidates) in sizes() {
            candidates.iter().for_each(|size| _ = writeln!(before, "  if ({name} < {size}) {name} = {size};"));
        }
        if keeps_original {
            _ = writeln!(before, "  if ({}) {{", if tests.is_empty() { "1" } else { &tests });
            code.lines().for_each(|line| _ = writeln!(before, "    {line}"));
            before.push_str("  } else {\n");
            after.push_str("  }\n");
        } else {
            code.lines().for_each(|line| _ = writeln!(before, "  {line}"));
        }
        after.push('}');
        (before.lines().map(str::to_owned).collect(), after.lines().map(str::to_owned).collect())
    }
}
