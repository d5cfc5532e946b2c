//! Reference pages in Markdown, made from the definitions of dialects and passes.

use terrace_ir::definition::{Arity, ParametricDef};
use terrace_ir::pass::{Anchor, PassEntry};
use terrace_ir::{Dialect, OpKind, Registry};

const NOTICE: &str =
    "<!-- Made from the definitions by `terrace reference`. Edit those, not this page. -->\n";

/// The file name and text of every page: an index, one for the passes and one for each dialect.
pub fn pages(registry: &Registry) -> Vec<(String, String)> {
    let row = |it: &Dialect| {
        format!(
            "| [`{0}`]({0}.md) | {1} | {2} |\n",
            it.name,
            it.ops.len(),
            summary(it.doc)
        )
    };
    let rows: String = registry.dialects().map(row).collect();
    let index = format!(
        "# Reference\n\n[Passes](passes.md), and the dialects:\n\n| Dialect | Ops | |\n|---|---|---|\n{rows}"
    );
    let passes = format!(
        "# Passes\n{}",
        registry
            .passes()
            .map(|entry| format!("\n{}", pass(entry)))
            .collect::<String>()
    );
    let dialects = registry.dialects().map(|it| (it.name, dialect(it)));
    let pages = [("README", index), ("passes", passes)]
        .into_iter()
        .chain(dialects);
    pages
        .map(|(name, text)| (format!("{name}.md"), format!("{NOTICE}{text}")))
        .collect()
}

/// The reference of the pass, dialect or op called `name`.
pub fn entry(registry: &Registry, name: &str) -> Option<String> {
    registry
        .pass(name)
        .map(pass)
        .or_else(|| registry.dialect(name).map(dialect))
        .or_else(|| registry.op(name).map(op))
}

/// The first sentence of a doc comment, on one line.
pub(crate) fn summary(doc: &str) -> String {
    let paragraph = prose(doc)
        .split("\n\n")
        .next()
        .unwrap_or_default()
        .replace('\n', " ");
    paragraph
        .split_inclusive(". ")
        .next()
        .unwrap_or_default()
        .trim_end()
        .to_owned()
}

/// A doc comment without its links to Rust items, which lead nowhere outside the API documentation.
fn prose(doc: &str) -> String {
    let mut text = String::new();
    let mut rest = doc;
    while let Some((before, link)) = rest.split_once("[`")
        && let Some((code, after)) = link.split_once("`]")
    {
        text += &format!("{before}`{code}`");
        rest = match after.split_once(')') {
            Some((_, after_target)) if after.starts_with('(') => after_target,
            _ => after,
        };
    }
    text + rest
}

fn section(title: &str, paragraphs: &[String]) -> String {
    let mut text = format!("## `{title}`\n");
    for paragraph in paragraphs.iter().filter(|paragraph| !paragraph.is_empty()) {
        text += &format!("\n{}\n", paragraph.trim_end());
    }
    text
}

fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| {
        format!(
            "| {} |\n",
            cells
                .map(|it| it.replace('|', "\\|").replace('\n', " "))
                .join(" | ")
        )
    };
    match rows.map(line).collect::<String>() {
        rows if rows.is_empty() => rows,
        rows => format!("| {} |\n|{}\n{rows}", header.join(" | "), "---|".repeat(N)),
    }
}

fn listed(label: &str, names: impl Iterator<Item = String>) -> String {
    let names: Vec<String> = names.map(|name| format!("`{name}`")).collect();
    if names.is_empty() {
        String::new()
    } else {
        format!("{label}: {}. ", names.join(", "))
    }
}

fn pass(entry: &PassEntry) -> String {
    let scope = match entry.anchor {
        Some(Anchor::Any) => "Runs on each function and module.",
        Some(Anchor::Function) => "Runs on each function.",
        Some(Anchor::Module) => "Runs on the whole module.",
        None => "Stands for a pipeline of other passes.",
    };
    let options = entry.options.iter().map(|option| {
        let default = if option.default.is_empty() {
            String::new()
        } else {
            format!("`{}`", option.default)
        };
        [
            format!("`{}`", option.name),
            option.takes.clone(),
            default,
            prose(option.doc),
        ]
    });
    section(
        entry.name,
        &[
            prose(entry.doc),
            scope.to_owned(),
            table(["Option", "Takes", "Default", "Meaning"], options),
        ],
    )
}

fn dialect(dialect: &Dialect) -> String {
    let mut ops = dialect.ops.clone();
    ops.sort_by_key(|kind| kind.name.as_str());
    let types = dialect.types.iter().map(|def| parametric('!', def));
    let attrs = dialect.attrs.iter().map(|def| parametric('#', def));
    let title = format!(
        "# The `{}` dialect\n\n{}\n",
        dialect.name,
        prose(dialect.doc)
    );
    [title]
        .into_iter()
        .chain(types)
        .chain(attrs)
        .chain(ops.into_iter().map(op))
        .collect::<Vec<_>>()
        .join("\n")
}

fn parametric(sigil: char, def: &ParametricDef) -> String {
    let parameters = def
        .parameters
        .iter()
        .filter(|spec| spec.name.starts_with(char::is_alphabetic));
    let rows = parameters.map(|spec| [format!("`{}`", spec.name), (spec.describe)()]);
    section(
        &format!("{sigil}{}", def.name),
        &[prose(def.doc), table(["Parameter", "Holds"], rows)],
    )
}

fn op(kind: OpKind) -> String {
    let syntax = match kind.format {
        Some(format) => format!("```\n{} {}\n```", kind.name, format.text),
        None => String::new(),
    };
    let fields = table(["Field", "Kind", "Holds"], fields(kind).into_iter());

    let mut interfaces: Vec<&str> = kind.interfaces.names().collect();
    if kind.has_eval() {
        interfaces.insert(0, "Eval");
    }
    let facts = [
        listed(
            "Traits",
            kind.traits.iter().map(|marker| format!("{marker:?}")),
        ),
        listed("Interfaces", interfaces.into_iter().map(str::to_owned)),
        listed(
            "Appears in",
            kind.parents.iter().map(|&parent| parent.to_owned()),
        ),
    ];
    section(
        &kind.name,
        &[prose(kind.doc), syntax, fields, facts.concat()],
    )
}

/// A row for each field of an op: its name, its kind and what it holds.
fn fields(kind: OpKind) -> Vec<[String; 3]> {
    let mut rows = Vec::new();
    let mut add = |name: &str, arity, role: &str, holds| {
        let role = match arity {
            Arity::One => role.to_owned(),
            Arity::Optional => format!("optional {role}"),
            Arity::Variadic => format!("{role}s"),
        };
        rows.push([format!("`{name}`"), role, holds]);
    };
    for spec in &kind.operands {
        add(spec.name, spec.arity, "operand", spec.rule.describe(kind));
    }
    for spec in &kind.results {
        add(spec.name, spec.arity, "result", spec.rule.describe(kind));
    }
    for spec in &kind.attrs {
        let arity = if spec.optional {
            Arity::Optional
        } else {
            Arity::One
        };
        let mut holds = (spec.describe)();
        if let Some(default) = spec.default {
            holds += &format!("; by default `{default}`");
        }
        add(spec.name, arity, "attribute", holds);
    }
    for spec in &kind.regions {
        add(spec.name, spec.arity, "region", String::new());
    }
    for spec in &kind.successors {
        add(spec.name, spec.arity, "successor", String::new());
    }
    for variable in &kind.variables {
        add(
            variable.name,
            Arity::One,
            "type variable",
            variable.test.description.to_owned(),
        );
    }
    rows
}
