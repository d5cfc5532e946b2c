//! Pipelines, and the strings that spell them.

use std::fmt;
use std::sync::Arc;

use pest::Parser as _;
use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::{Pair, Pairs};

use super::{Anchor, Instance, Pass, PassEntry, PassManager, Report};
use crate::{Context, Diagnostic, Ir, Location, Name, Position, Result, Trait, did_you_mean};

use grammar::{Grammar, Rule};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "pass/pipeline.pest"]
    pub(super) struct Grammar;
}

/// How deep brackets and named pipelines may nest.
const MAX_DEPTH: usize = 64;

/// The option that takes the text between the parentheses of `name(...)`.
const PASSES_OPTION: &str = "passes";

/// A pass with its options set.
#[derive(Clone)]
pub struct ConfiguredPass {
    pub(super) name: &'static str,
    pub(super) anchor: Anchor,
    pub(super) options: Vec<(&'static str, String)>,
    pub(super) pass: Arc<dyn Pass>,
}

impl ConfiguredPass {
    /// The pass's name.
    pub fn name(&self) -> &'static str {
        self.name
    }
}

#[derive(Clone)]
pub(super) enum Item {
    Pass(ConfiguredPass),
    /// `func.func(...)`: runs on the ops of that name, or with `None`, `any(...)`, on all.
    Nested(Option<Name>, Pipeline),
    /// `repeat(...)`: runs until nothing changes.
    Repeat(Pipeline),
}

/// A list of passes, ready to run. It prints as a string that [`parse`](Self::parse) reads back.
#[derive(Clone, Default)]
pub struct Pipeline {
    pub(super) items: Vec<Item>,
}

impl Pipeline {
    /// The name of the [`Source`](crate::Source) that errors in a pipeline string point into.
    pub const SOURCE_NAME: &'static str = "<pipeline>";

    /// Reads a pipeline string. Named pipelines are expanded.
    ///
    /// A pass that runs another tool's pipeline takes it in an option called `passes`. It can then
    /// be written as a nest: `name(a,b{c=1})` is `name{passes="a,b{c=1}"}`.
    pub fn parse(context: &Context, text: &str) -> Result<Self> {
        Reader {
            context,
            text,
            depth: 0,
            within_function: None,
        }
        .pipeline()
    }

    /// Appends a pass, which need not be registered.
    #[must_use]
    pub fn then(mut self, pass: impl Into<ConfiguredPass>) -> Self {
        self.items.push(Item::Pass(pass.into()));
        self
    }

    /// Whether it has nothing to run.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Appends all of `later`.
    pub fn append(&mut self, later: Self) {
        self.items.extend(later.items);
    }

    /// Runs the passes on verified IR, as a default [`PassManager`] does.
    pub fn run(&self, ir: &mut Ir) -> Result<Report> {
        let mut report = Report::default();
        PassManager::default()
            .run(self, ir, &mut report)
            .map(|()| report)
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    context: &'a Context,
    text: &'a str,
    depth: usize,
    /// The innermost enclosing anchor, if it can hold no module.
    within_function: Option<Name>,
}

impl Reader<'_> {
    fn error(&self, offset: usize, message: impl fmt::Display) -> Diagnostic {
        let before = &self.text[..offset];
        let line = before.matches('\n').count() + 1;
        let column = offset - before.rfind('\n').map_or(0, |at| at + 1) + 1;
        let position = Position {
            file: Name::new(Pipeline::SOURCE_NAME),
            line: line as u32,
            column: column as u32,
        };
        Diagnostic::error(Location::File(position), message)
    }

    fn pipeline(self) -> Result<Pipeline> {
        self.check_depth()?;
        let pairs = Grammar::parse(Rule::pipeline, self.text).map_err(|error| {
            let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
            let ErrorVariant::ParsingError { positives, .. } = &error.variant else {
                return self.error(offset, error.variant.message());
            };
            if let Some((start, pass)) = self.options_in_parentheses(offset) {
                return self.error(start, format_args!("the options of '{pass}' go in braces"));
            }
            let mut expected: Vec<&str> = positives.iter().map(describe).collect();
            expected.sort_unstable();
            expected.dedup();
            self.error(offset, format_args!("expected {}", expected.join(" or ")))
        })?;
        self.items(pairs)
    }

    /// For a syntax error at the `=` of `pass(option=...)`: where that pass starts, and its name.
    fn options_in_parentheses(&self, offset: usize) -> Option<(usize, &str)> {
        if !self.text[offset..].starts_with('=') {
            return None;
        }
        let (head, _) = self.text[..offset].rsplit_once('(')?;
        let name = head.rsplit([',', '(', ' ', '\n']).next()?;
        self.context.registry().pass(name)?;
        Some((head.len() - name.len(), name))
    }

    fn check_depth(&self) -> Result {
        let mut depth = self.depth;
        for (offset, byte) in self.text.bytes().enumerate() {
            match byte {
                b'(' | b'{' => depth += 1,
                b')' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth > MAX_DEPTH {
                return Err(self.error(
                    offset,
                    format_args!("the pipeline nests deeper than the limit of {MAX_DEPTH}"),
                ));
            }
        }
        Ok(())
    }

    fn items<'t>(self, pairs: Pairs<'t, Rule>) -> Result<Pipeline> {
        let mut pipeline = Pipeline::default();
        for item in pairs.filter(|pair| pair.as_rule() == Rule::item) {
            let mut parts = item.into_inner();
            let name = parts.next().expect("an item starts with a name");
            match parts.next() {
                Some(group)
                    if group.as_rule() == Rule::group && self.takes_passes(name.as_str()) =>
                {
                    let text = group.as_str();
                    let passes = (PASSES_OPTION, text[1..text.len() - 1].trim());
                    pipeline.append(self.pass(&name, &[(group.as_span().start(), passes)])?);
                }
                Some(group) if group.as_rule() == Rule::group => {
                    pipeline.items.push(self.group(&name, group)?)
                }
                options => {
                    let options = options.into_iter().flat_map(Pair::into_inner);
                    let located =
                        |option: Pair<'t, Rule>| (option.as_span().start(), name_and_value(option));
                    let options: Vec<_> = options
                        .filter(|pair| pair.as_rule() == Rule::option)
                        .map(located)
                        .collect();
                    pipeline.append(self.pass(&name, &options)?);
                }
            }
        }
        Ok(pipeline)
    }

    fn takes_passes(&self, name: &str) -> bool {
        let entry = self.context.registry().pass(name);
        entry.is_some_and(|entry| {
            entry
                .options
                .iter()
                .any(|option| option.name == PASSES_OPTION)
        })
    }

    /// Reads `name(...)`, where `name` is no pass.
    fn group(self, name: &Pair<'_, Rule>, group: Pair<'_, Rule>) -> Result<Item> {
        let start = name.as_span().start();
        let name = name.as_str();
        match name {
            "repeat" => return Ok(Item::Repeat(self.items(group.into_inner())?)),
            "any" => return Ok(Item::Nested(None, self.items(group.into_inner())?)),
            _ => {}
        }
        let Some(kind) = self
            .context
            .registry()
            .op(name)
            .filter(|kind| kind.owns_storage())
        else {
            let hint = self.anchor_hint(name);
            return Err(self.error(
                start,
                format_args!("passes cannot be nested in '{name}'{hint}"),
            ));
        };
        if let Some(function) = self.within_function {
            return Err(self.error(
                start,
                format_args!("'{name}' cannot be nested in '{function}'"),
            ));
        }
        let mut inner = self;
        if !kind.has_trait(Trait::SymbolTable) {
            inner.within_function = Some(kind.name);
        }
        Ok(Item::Nested(
            Some(kind.name),
            inner.items(group.into_inner())?,
        ))
    }

    fn anchor_hint(&self, name: &str) -> String {
        let registry = self.context.registry();
        if registry.pass(name).is_some() {
            return "; a pass's options go in braces".to_owned();
        }
        let ops = registry.dialects().flat_map(|dialect| &dialect.ops);
        let anchors = ops
            .filter(|kind| kind.owns_storage())
            .map(|kind| kind.name.as_str());
        did_you_mean(name, anchors.chain(["any", "repeat"]))
    }

    /// Each of `options` comes with its offset in the text.
    fn pass(self, name: &Pair<'_, Rule>, options: &[(usize, (&str, &str))]) -> Result<Pipeline> {
        let registry = self.context.registry();
        let start = name.as_span().start();
        let name = name.as_str();
        let entry: &PassEntry = registry.pass(name).ok_or_else(|| {
            let hint = did_you_mean(name, registry.passes().map(|entry| entry.name));
            self.error(start, format_args!("there is no pass '{name}'{hint}"))
        })?;
        if let (Some(Anchor::Module), Some(function)) = (entry.anchor, self.within_function) {
            return Err(self.error(
                start,
                format_args!("'{name}' runs on modules, so it cannot be nested in '{function}'"),
            ));
        }
        let given: Vec<(&str, &str)> = options.iter().map(|&(_, option)| option).collect();
        match (entry.instantiate)(&given)
            .map_err(|refusal| self.error(options[refusal.position].0, refusal.reason))?
        {
            Instance::Pass(pass) => {
                pass.pass
                    .check_options(self.context)
                    .map_err(|why| self.error(start, why))?;
                Ok(Pipeline::default().then(pass))
            }
            Instance::Pipeline(named) => {
                let text = named
                    .expand(self.context)
                    .map_err(|why| self.error(start, why))?;
                let reader = Reader {
                    text: &text,
                    depth: self.depth + 1,
                    ..self
                };
                reader
                    .pipeline()
                    .map_err(|error| self.error(start, error.message()))
            }
        }
    }
}

fn describe(rule: &Rule) -> &'static str {
    match rule {
        Rule::comma => "','",
        Rule::group => "'('",
        Rule::close_group => "')'",
        Rule::options => "'{'",
        Rule::close_options => "'}'",
        Rule::EOI => "the end",
        Rule::quoted | Rule::braced | Rule::bare => "a value",
        _ => "a name",
    }
}

fn name_and_value(option: Pair<'_, Rule>) -> (&str, &str) {
    let mut parts = option.into_inner();
    let name = parts.next().expect("an option starts with a name").as_str();
    match parts.next().map(|value| (value.as_rule(), value.as_str())) {
        None => (name, "true"),
        Some((Rule::bare, text)) => (name, text),
        Some((_, text)) => (name, &text[1..text.len() - 1]),
    }
}

impl fmt::Display for ConfiguredPass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        if let [(PASSES_OPTION, text)] = &self.options[..]
            && Grammar::parse(Rule::pipeline, text).is_ok()
        {
            return write!(f, "({text})");
        }
        for (position, (name, text)) in self.options.iter().enumerate() {
            let (open, close) = match text {
                _ if text.contains('"') && text.contains('\'') => ("{", "}"),
                _ if text.contains('"') => ("'", "'"),
                _ if text.contains(|c: char| c.is_whitespace() || "{}'".contains(c)) => {
                    ("\"", "\"")
                }
                _ => ("", ""),
            };
            write!(
                f,
                "{}{name}={open}{text}{close}",
                if position == 0 { "{" } else { " " }
            )?;
        }
        f.write_str(if self.options.is_empty() { "" } else { "}" })
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, item) in self.items.iter().enumerate() {
            f.write_str(if position > 0 { "," } else { "" })?;
            match item {
                Item::Pass(pass) => write!(f, "{pass}")?,
                Item::Nested(anchor, inner) => {
                    write!(f, "{}({inner})", anchor.map_or("any", Name::as_str))?
                }
                Item::Repeat(inner) => write!(f, "repeat({inner})")?,
            }
        }
        Ok(())
    }
}
