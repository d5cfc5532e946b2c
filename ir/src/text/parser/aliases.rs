//! What starts with `#` or `!`: aliases, and the attributes and types of dialects.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::{Cursor, Parser};
use crate::definition::{Parametric, ParametricDef};
use crate::{
    Attr, AttrKind, Diagnostic, Dialect, Location, Name, Result, Type, TypeKind, did_you_mean,
};

/// How large a type or attribute may grow through aliases of aliases, in bytes of source text.
const MAX_EXPANSION: usize = 1 << 28;

#[derive(Clone, Copy)]
enum Definition {
    Attr(Attr),
    Type(Type),
}

/// What an alias stands for, and how much that weighs against the limits.
#[derive(Clone, Copy)]
struct Alias {
    definition: Definition,
    expansion: usize,
    depth: u32,
}

pub(super) struct Aliases<'a> {
    /// Keyed by the name with its sigil.
    defined: Arc<FxHashMap<&'a str, Alias>>,
    /// The start of the file.
    origin: Cursor,
    /// Where each alias of the file is defined, found when a location is first used before its
    /// definition.
    later: Arc<OnceLock<FxHashMap<&'a str, Cursor>>>,
    /// The location aliases that were read ahead of their turn.
    early: FxHashMap<&'a str, Attr>,
    /// The weight of the aliases used since the current definition began.
    expansion: usize,
    depth: u32,
}

impl Aliases<'_> {
    pub(super) fn new(origin: Cursor) -> Self {
        Self {
            defined: Arc::default(),
            origin,
            later: Arc::default(),
            early: FxHashMap::default(),
            expansion: 0,
            depth: 0,
        }
    }

    pub(super) fn fork(&self) -> Self {
        Self {
            defined: Arc::clone(&self.defined),
            later: Arc::clone(&self.later),
            ..Self::new(self.origin)
        }
    }
}

/// A dialect's type or attribute.
enum DialectSymbol {
    Known(Parametric),
    Unknown(Name),
}

impl<'a> Parser<'a> {
    /// `#name = attribute` or `!name = type`.
    pub(super) fn alias_definition(&mut self) -> Result {
        let location = self.location();
        let start = self.cursor.offset;
        let name = self.advance(self.sigil_length(self.peek(0), "an alias")?);
        let error = |reason: &str| {
            Err(Diagnostic::error(
                location,
                format_args!("the alias '{name}' {reason}"),
            ))
        };
        if name.contains('.') {
            return error("cannot have a '.' in its name");
        }
        self.expect("=")?;
        if self.at("type") {
            return error("is now defined without the word 'type'");
        }
        self.aliases.expansion = 0;
        self.aliases.depth = 0;
        let definition = if name.starts_with('#') {
            Definition::Attr(self.attr()?)
        } else {
            Definition::Type(self.ty()?)
        };
        let expansion = self
            .aliases
            .expansion
            .saturating_add(self.cursor.offset - start);
        let alias = Alias {
            definition,
            expansion,
            depth: self.aliases.depth + 1,
        };
        if self.aliases.expansion > MAX_EXPANSION || alias.depth > super::MAX_NESTING {
            return error("is past the limits on how far aliases may expand");
        }
        let earlier = Arc::make_mut(&mut self.aliases.defined).insert(name, alias);
        if earlier.is_some() {
            error("is defined twice")
        } else {
            Ok(())
        }
    }

    /// If the next token is the use of an alias rather than a dialect's own, its name.
    fn alias_name(&self) -> Result<Option<&'a str>> {
        let length = self.sigil_length(self.peek(0), "a name after the sigil")?;
        let name = &self.rest()[..length];
        let is_dialect_symbol = name.contains('.') || self.peek(length) == b'<';
        Ok((!is_dialect_symbol).then_some(name))
    }

    fn use_alias(&mut self, name: &'a str) -> Result<Definition> {
        let alias = *self.aliases.defined.get(name).ok_or_else(|| {
            let hint = did_you_mean(name, self.aliases.defined.keys().copied());
            self.error(format_args!("the alias '{name}' is not defined{hint}"))
        })?;
        self.aliases.expansion = self.aliases.expansion.saturating_add(alias.expansion);
        self.aliases.depth = self.aliases.depth.max(alias.depth);
        self.advance(name.len());
        Ok(alias.definition)
    }

    /// The use of a location's alias, which alone may come before its definition.
    pub(super) fn location_alias(&mut self) -> Result<Location> {
        let location = self.location();
        let attr = if let Some(name) = self.alias_name()?
            && !self.aliases.defined.contains_key(name)
            && let Some(attr) = self.later_definition(name)?
        {
            self.advance(name.len());
            attr
        } else {
            self.attr()?
        };
        match attr.kind() {
            AttrKind::Location(location) => Ok(*location),
            _ => Err(Diagnostic::error(location, "expected a location")),
        }
    }

    /// Reads the definition of `name` from further on in the file, and comes back.
    fn later_definition(&mut self, name: &'a str) -> Result<Option<Attr>> {
        if let Some(&attr) = self.aliases.early.get(name) {
            return Ok(Some(attr));
        }
        let here = self.cursor;
        let definitions = self
            .aliases
            .later
            .get_or_init(|| find_definitions(self.text, self.aliases.origin));
        let Some(&definition) = definitions.get(name) else {
            return Ok(None);
        };
        self.cursor = definition;
        self.advance(name.len());
        self.expect("=")?;
        let attr = self.attr()?;
        self.cursor = here;
        self.aliases.early.insert(name, attr);
        Ok(Some(attr))
    }

    pub(super) fn alias_or_dialect_type(&mut self) -> Result<Type> {
        if let Some(name) = self.alias_name()?
            && let Definition::Type(ty) = self.use_alias(name)?
        {
            return Ok(ty);
        }
        let kind = match self.dialect_symbol("type", |dialect| &dialect.types)? {
            DialectSymbol::Known(parametric) => TypeKind::Dialect(parametric),
            DialectSymbol::Unknown(text) => TypeKind::Opaque(text),
        };
        Ok(Type::new(kind))
    }

    pub(super) fn alias_or_dialect_attr(&mut self) -> Result<Attr> {
        if let Some(name) = self.alias_name()?
            && let Definition::Attr(attr) = self.use_alias(name)?
        {
            return Ok(attr);
        }
        let kind = match self.dialect_symbol("attribute", |dialect| &dialect.attrs)? {
            DialectSymbol::Known(parametric) => AttrKind::Dialect(parametric),
            DialectSymbol::Unknown(text) => AttrKind::Opaque(text, self.optional_colon_type()?),
        };
        Ok(Attr::new(kind))
    }

    fn dialect_symbol(
        &mut self,
        what: &str,
        defs: fn(&Dialect) -> &[&'static ParametricDef],
    ) -> Result<DialectSymbol> {
        let location = self.location();
        let length = self.sigil_length(self.peek(0), "a name")?;
        let has_body = self.peek(length) == b'<';
        let token = self.advance(length);
        let name = &token[1..];
        let dialect_name = name.split('.').next().unwrap_or(name);
        if let Some(dialect) = self.context.registry().dialect(dialect_name) {
            let defs = defs(dialect);
            if let Some(def) = defs.iter().find(|def| def.name.as_str() == name) {
                return Ok(DialectSymbol::Known(def.parse(self)?));
            }
            if !dialect.is_partial {
                let hint = did_you_mean(name, defs.iter().map(|def| def.name.as_str()));
                let message = format!("there is no {what} '{token}'{hint}");
                return Err(Diagnostic::error(location, message));
            }
        }
        if !has_body {
            return Ok(DialectSymbol::Unknown(Name::new(token)));
        }
        let body = self.skip_angle_brackets()?;
        let text = format!("{token}{}", self.expand_aliases(body));
        Ok(DialectSymbol::Unknown(Name::new(&text)))
    }

    /// Text that passes through unread cannot keep its aliases, whose definitions are not printed.
    fn expand_aliases(&mut self, mut text: &str) -> String {
        let mut expanded = String::new();
        while let Some(start) = text.find(['#', '!', '"']) {
            let rest = &text.as_bytes()[start + 1..];
            let length = match text.as_bytes()[start] {
                b'"' => quoted_length(rest),
                _ => rest
                    .iter()
                    .take_while(|&&byte| crate::text::is_identifier_part(byte))
                    .count(),
            };
            let (token, after) = text[start..].split_at(1 + length);
            expanded += &text[..start];
            let has_body = after.starts_with('<');
            match self
                .aliases
                .defined
                .get(token)
                .map(|alias| alias.definition)
            {
                Some(Definition::Attr(attr)) if !has_body => expanded += &attr.to_string(),
                Some(Definition::Type(ty)) if !has_body => expanded += &ty.to_string(),
                _ => expanded += token,
            }
            text = after;
        }
        expanded + text
    }
}

/// The length of a string's contents and closing quote.
fn quoted_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    while let Some(&byte) = bytes.get(length) {
        match byte {
            b'"' => return length + 1,
            b'\\' => length += 2,
            _ => length += 1,
        }
    }
    bytes.len()
}

/// Finds the lines after `from` that start with `#name =`.
fn find_definitions(text: &str, from: Cursor) -> FxHashMap<&str, Cursor> {
    let mut definitions = FxHashMap::default();
    let mut line_start = from.line_start;
    for (line, content) in (from.line..).zip(text[line_start..].split_inclusive('\n')) {
        let trimmed = content.trim_start();
        if trimmed.starts_with('#')
            && let Some((name, _)) = trimmed.split_once('=')
        {
            let offset = line_start + content.len() - trimmed.len();
            definitions.insert(
                name.trim_end(),
                Cursor {
                    offset,
                    line,
                    line_start,
                },
            );
        }
        line_start += content.len();
    }
    definitions
}
