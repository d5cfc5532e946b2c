//! One page with the IR after each pass.

use similar::{ChangeTag, TextDiff};
use terrace_ir::pass::{Observer, Step};
use terrace_ir::{Ir, Result};

const TEMPLATE: &str = include_str!("trace.html");

/// An observer that keeps the text of the module after each pass, and shows the changes in a self-contained page.
#[derive(Default)]
pub struct HtmlTrace {
    /// The input, and then each pass with its output.
    stages: Vec<(String, String)>,
    /// The pass that has started but not finished.
    running: Option<String>,
}

impl Observer for HtmlTrace {
    fn before(&mut self, step: Step<'_>, _: &Ir) {
        self.running = Some(step.pass.to_string());
    }

    fn after(&mut self, _: Step<'_>, module: &Ir) -> Result {
        self.stages
            .extend(self.running.take().map(|pass| (pass, module.to_string())));
        Ok(())
    }
}

impl HtmlTrace {
    /// A trace that starts at `input`.
    pub fn new(input: &Ir) -> Self {
        Self {
            stages: vec![("input".to_owned(), input.to_string())],
            running: None,
        }
    }

    /// The page. If a pass failed, it ends with the IR that went into that pass.
    pub fn page(&self) -> String {
        let mut links = String::new();
        let mut sections = String::new();
        for (number, (title, text)) in self.stages.iter().enumerate() {
            let title = escape(title);
            let before = &self.stages[number.saturating_sub(1)].1;
            if number > 0 && before == text {
                links += &format!("<span class=\"idle\">{title}</span>\n");
                continue;
            }
            let (listing, added, removed) = marked_changes(before, text);
            let counts = if number > 0 {
                format!("<small>+{added} −{removed}</small>")
            } else {
                String::new()
            };
            links += &format!("<a href=\"#stage{number}\">{title} {counts}</a>\n");
            sections += &format!(
                "<section id=\"stage{number}\"><h2>{title}</h2><pre>{listing}</pre></section>\n"
            );
        }
        links.extend(
            self.running
                .iter()
                .map(|pass| format!("<span class=\"failed\">{} failed</span>\n", escape(pass))),
        );
        TEMPLATE
            .replace("<!--links-->", &links)
            .replace("<!--sections-->", &sections)
    }
}

/// The lines of both texts, marked, and how many were added and removed.
fn marked_changes(before: &str, after: &str) -> (String, usize, usize) {
    let (old, new): (Vec<&str>, Vec<&str>) = (before.lines().collect(), after.lines().collect());
    let [old_keys, new_keys] = [before, after].map(without_numbering);
    let mut listing = String::new();
    let mut added = 0;
    let mut removed = 0;
    for change in TextDiff::from_lines(&old_keys, &new_keys).iter_all_changes() {
        let line = change
            .new_index()
            .map(|index| new[index])
            .or(change.old_index().map(|index| old[index]));
        let line = escape(line.unwrap_or_default());
        added += usize::from(change.tag() == ChangeTag::Insert);
        removed += usize::from(change.tag() == ChangeTag::Delete);
        listing += &match change.tag() {
            ChangeTag::Equal => format!("{line}\n"),
            ChangeTag::Insert => format!("<ins>{line}\n</ins>"),
            ChangeTag::Delete => format!("<del>{line}\n</del>"),
        };
    }
    (listing, added, removed)
}

/// Turns `%12` into `%`. One erased op renumbers all values after it, which would otherwise mark every line.
fn without_numbering(text: &str) -> String {
    let mut pieces = text.split('%');
    let first = pieces.next().into_iter();
    first
        .chain(pieces.map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_digit())))
        .collect::<Vec<_>>()
        .join("%")
}

pub(crate) fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
