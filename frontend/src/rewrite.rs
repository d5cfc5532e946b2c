//! Putting other code in the place of regions.

use std::fmt::Write;

use terrace_ir::{Diagnostic, Result};

use crate::{Form, Region, Unit};

impl Unit {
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

    /// The user's file `source`, which is called `name`, with the lines that `code` gives in place of each region.
    pub fn with_code(
        &self,
        name: &str,
        source: &[u8],
        mut code: impl FnMut(&Region) -> Result<String>,
    ) -> Result<Vec<u8>> {
        let (mark, source) = source.split_at(if source.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 });
        let lines: Vec<&[u8]> = source.split_inclusive(|&byte| byte == b'\n').collect();
        let (mut out, mut done) = (mark.to_vec(), 0);
        for region in &self.regions {
            let find = |pragma: &crate::tokens::Token| {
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
            let original = &lines[start + 1..end];
            let first = original.iter().find(|line| !line.trim_ascii().is_empty()).copied().unwrap_or_default();
            let indent = &first[..first.len() - first.trim_ascii_start().len()];
            let newline: &[u8] = if lines[start].ends_with(b"\r\n") { b"\r\n" } else { b"\n" };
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
            "extern void {name}({types}) __attribute__((__visibility__(\"hidden\")));\n{name}({});",
            values.join(", ")
        )
    }

    /// The lines before and after the region's own text, which runs if a condition of `code` fails.
    fn wrapping(&self, code: &str, keeps_original: bool) -> (Vec<String>, Vec<String>) {
        let caller = &self.caller;
        let (mut before, mut after) = (String::new(), String::new());
        caller.lasting.iter().for_each(|(ty, name)| _ = writeln!(before, "{ty} {name};"));
        before.push_str("{\n");
        let is_needed = |line: &&String| {
            let mut words = line.split(|it: char| !it.is_alphanumeric() && it != '_');
            let size = words.find(|word| word.starts_with("terrace_rows_")).unwrap_or_default();
            caller
                .conditions
                .iter()
                .map(String::as_str)
                .chain([code])
                .any(|text| text.split(|it: char| !it.is_alphanumeric() && it != '_').any(|word| word == size))
        };
        let (declarations, statements): (Vec<_>, Vec<_>) =
            caller.setup.iter().filter(is_needed).partition(|line| line.starts_with("long"));
        // The original text declares these again, within its own braces.
        for (ty, name) in caller.lasting.iter().filter(|_| keeps_original) {
            _ = writeln!(before, "  {ty} *terrace_outer_{name} = &{name};");
            _ = writeln!(after, "    *terrace_outer_{name} = {name};");
        }
        declarations.into_iter().chain(statements).for_each(|line| _ = writeln!(before, "  {line}"));
        if keeps_original {
            let conditions =
                if caller.conditions.is_empty() { "1".to_owned() } else { caller.conditions.join("\n      && ") };
            _ = writeln!(before, "  if ({conditions}) {{");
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
