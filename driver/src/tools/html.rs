//! One page with the IR after each pass.

use similar::{ChangeTag, TextDiff};
use terrace_ir::pass::{Observer, Step};
use terrace_ir::{Ir, Result};

const TEMPLATE: &str = include_str!("trace.html");

/// An observer that keeps the text of the module after each pass, and shows the changes in a
/// self-contained page.
#[derive(Default)]
pub struct HtmlTrace {
    /// The input, and then each pass with its output.
    stages: Vec<Stage>,
    /// The pass that has started but not finished.
    running: Option<String>,
}

struct Stage {
    title: String,
    text: String,
}

/// The lines of two texts, with those marked that only one has.
#[derive(Default)]
struct Changes {
    listing: String,
    added: usize,
    removed: usize,
}

impl Observer for HtmlTrace {
    fn before(&mut self, step: Step<'_>, _: &Ir) {
        self.running = Some(step.pass.to_string());
    }

    fn after(&mut self, _: Step<'_>, module: &Ir) -> Result {
        if let Some(title) = self.running.take() {
            self.stages.push(Stage {
                title,
                text: module.to_string(),
            });
        }
        Ok(())
    }
}

impl HtmlTrace {
    /// A trace that starts at `input`.
    pub fn new(input: &Ir) -> Self {
        Self {
            stages: vec![Stage {
                title: "input".to_owned(),
                text: input.to_string(),
            }],
            running: None,
        }
    }

    /// The page. If a pass failed, it ends with the IR that went into that pass.
    pub fn page(&self) -> String {
        let mut links = String::new();
        let mut sections = String::new();
        for (number, Stage { title, text }) in self.stages.iter().enumerate() {
            let title = escape(title);
            let before = &self.stages[number.saturating_sub(1)].text;
            if number > 0 && before == text {
                links += &format!("<span class=\"idle\">{title}</span>\n");
                continue;
            }
            let Changes {
                listing,
                added,
                removed,
            } = marked_changes(before, text);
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

/// Compares two texts line by line.
fn marked_changes(before: &str, after: &str) -> Changes {
    let mut old_lines = before.lines().map(escape);
    let mut new_lines = after.lines().map(escape);
    let old_keys = without_numbering(before);
    let new_keys = without_numbering(after);
    let mut changes = Changes::default();
    for change in TextDiff::from_lines(&old_keys, &new_keys).iter_all_changes() {
        changes.listing += &match change.tag() {
            ChangeTag::Equal => {
                old_lines.next();
                format!("{}\n", new_lines.next().unwrap_or_default())
            }
            ChangeTag::Insert => {
                changes.added += 1;
                format!("<ins>{}\n</ins>", new_lines.next().unwrap_or_default())
            }
            ChangeTag::Delete => {
                changes.removed += 1;
                format!("<del>{}\n</del>", old_lines.next().unwrap_or_default())
            }
        };
    }
    changes
}

/// Turns `%12` into `%`. One erased op renumbers all values after it, which would otherwise mark
/// every line.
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
