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
    /// Where each alias of the file is defined, found when a location is first used before its definition.
    later: Arc<OnceLock<FxHashMap<&'a str, Cursor>>>,
    /// The location aliases that were read ahead of their turn.
    early: FxHashMap<&'a str, Attr>,
    /// The weight of the aliases used since the current definition began.
    expansion: usize,
    depth: u32,
}

impl Aliases<'_> {
    pub(super) fn new(origin: Cursor) -> Self {
        let (defined, later, early) = Default::default();
        Self {
            defined,
            origin,
            later,
            early,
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
enum Extended {
    Known(Parametric),
    Unknown(Name),
}

impl<'a> Parser<'a> {
    /// `#name = attribute` or `!name = type`.
    pub(super) fn alias_definition(&mut self) -> Result {
        let (location, start) = (self.location(), self.cursor.offset);
        let name = self.advance(self.sigil_length(self.peek(0), "an alias")?);
        let error = |problem: &str| {
            Err(Diagnostic::error(
                location,
                format_args!("the alias '{name}' {problem}"),
            ))
        };
        if name.contains('.') {
            return error("cannot have a '.' in its name");
        }
        self.expect("=")?;
        if self.at("type") {
            return error("is now defined without the word 'type'");
        }
        (self.aliases.expansion, self.aliases.depth) = (0, 0);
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
        Ok(Some(&self.rest()[..length])
            .filter(|name| !name.contains('.') && self.peek(length) != b'<'))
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
        let attr = match self
            .alias_name()?
            .filter(|name| !self.aliases.defined.contains_key(name))
        {
            Some(name) if let Some(attr) = self.read_ahead(name)? => {
                self.advance(name.len());
                attr
            }
            _ => self.attr()?,
        };
        match attr.kind() {
            AttrKind::Location(location) => Ok(*location),
            _ => Err(Diagnostic::error(location, "expected a location")),
        }
    }

    fn read_ahead(&mut self, name: &'a str) -> Result<Option<Attr>> {
        if let Some(&attr) = self.aliases.early.get(name) {
            return Ok(Some(attr));
        }
        let (here, definitions) = (
            self.cursor,
            self.aliases
                .later
                .get_or_init(|| find_definitions(self.text, self.aliases.origin)),
        );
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

    pub(super) fn extended_type(&mut self) -> Result<Type> {
        if let Some(Definition::Type(ty)) = self
            .alias_name()?
            .map(|name| self.use_alias(name))
            .transpose()?
        {
            return Ok(ty);
        }
        Ok(Type::new(
            match self.extended("type", |dialect| &dialect.types)? {
                Extended::Known(parametric) => TypeKind::Dialect(parametric),
                Extended::Unknown(text) => TypeKind::Opaque(text),
            },
        ))
    }

    pub(super) fn extended_attr(&mut self) -> Result<Attr> {
        if let Some(Definition::Attr(attr)) = self
            .alias_name()?
            .map(|name| self.use_alias(name))
            .transpose()?
        {
            return Ok(attr);
        }
        Ok(Attr::new(
            match self.extended("attribute", |dialect| &dialect.attrs)? {
                Extended::Known(parametric) => AttrKind::Dialect(parametric),
                Extended::Unknown(text) => AttrKind::Opaque(text, self.optional_colon_type()?),
            },
        ))
    }

    fn extended(
        &mut self,
        what: &str,
        defs: fn(&Dialect) -> &[&'static ParametricDef],
    ) -> Result<Extended> {
        let (location, length) = (self.location(), self.sigil_length(self.peek(0), "a name")?);
        let has_body = self.peek(length) == b'<';
        let token = self.advance(length);
        let name = &token[1..];
        let dialect = self
            .context
            .registry()
            .dialect(name.split('.').next().unwrap_or(name));
        match dialect.and_then(|dialect| defs(dialect).iter().find(|def| def.name.as_str() == name))
        {
            Some(def) => def.parse(self).map(Extended::Known),
            None if let Some(dialect) = dialect.filter(|dialect| !dialect.is_partial) => {
                let hint = did_you_mean(name, defs(dialect).iter().map(|def| def.name.as_str()));
                Err(Diagnostic::error(
                    location,
                    format_args!("there is no {what} '{token}'{hint}"),
                ))
            }
            None if has_body => {
                let body = self.skip_angle_brackets()?;
                Ok(Extended::Unknown(Name::new(&format!(
                    "{token}{}",
                    self.expand_aliases(body)
                ))))
            }
            None => Ok(Extended::Unknown(Name::new(token))),
        }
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
            match self
                .aliases
                .defined
                .get(token)
                .filter(|_| !after.starts_with('<'))
                .map(|alias| alias.definition)
            {
                Some(Definition::Attr(attr)) => expanded += &attr.to_string(),
                Some(Definition::Type(ty)) => expanded += &ty.to_string(),
                None => expanded += token,
            }
            text = after;
        }
        expanded + text
    }
}

/// The length of a string's contents and closing quote.
fn quoted_length(bytes: &[u8]) -> usize {
    let mut escaped = false;
    let closes = |&byte: &u8| {
        !std::mem::replace(&mut escaped, false) && {
            escaped = byte == b'\\';
            byte == b'"'
        }
    };
    bytes
        .iter()
        .position(closes)
        .map_or(bytes.len(), |end| end + 1)
}

/// Finds the lines after `from` that start with `#name =`.
fn find_definitions(text: &str, from: Cursor) -> FxHashMap<&str, Cursor> {
    let mut definitions = FxHashMap::default();
    let mut line_start = from.line_start;
    for (line, content) in (from.line..).zip(text[line_start..].split_inclusive('\n')) {
        let trimmed = content.trim_start();
        if let Some((name, _)) = trimmed.split_once('=').filter(|_| trimmed.starts_with('#')) {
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
