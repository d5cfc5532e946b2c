//! Attributes and locations.

use super::Parser;
use crate::{
    Attr, AttrKind, AttrValue, CompositeLocationKind, Diagnostic, Dictionary, Extent, Flag,
    Location, Name, Position, Result, StridedLayout, SymbolRef,
};

impl Parser<'_> {
    /// An attribute.
    pub fn attr(&mut self) -> Result<Attr> {
        self.nested(|parser| match parser.peek(0) {
            b'"' => parser.string_attr(),
            b'[' => parser
                .list("[", "]", Self::attr)
                .map(|elements| Attr::new(AttrKind::Array(elements))),
            b'{' => parser.dictionary().map(|dictionary| dictionary.to_attr()),
            b'@' => parser.symbol_ref().map(|symbol| symbol.to_attr()),
            b'#' => parser.extended_attr(),
            _ if parser.at_number() => parser.number_attr(),
            _ => parser.keyword_attr(),
        })
    }

    fn keyword_attr(&mut self) -> Result<Attr> {
        let rest: fn(&mut Self) -> Result<Attr> = match self.peek_identifier() {
            Some("true") => |_| Ok(true.to_attr()),
            Some("false") => |_| Ok(false.to_attr()),
            Some("unit") => |_| Ok(Flag.to_attr()),
            Some("affine_map") => |parser| {
                parser
                    .between("<", ">", Self::affine_map)
                    .map(|map| map.to_attr())
            },
            Some("affine_set") => |parser| {
                parser
                    .between("<", ">", Self::integer_set)
                    .map(|set| set.to_attr())
            },
            Some("array") => Self::dense_array,
            Some("strided") => |parser| parser.between("<", ">", Self::strided_layout),
            Some("loc") => |parser| {
                Ok(Attr::new(AttrKind::Location(parser.between(
                    "(",
                    ")",
                    Self::location_body,
                )?)))
            },
            Some("dense") => return self.dense(None),
            Some("sparse" | "dense_resource" | "distinct") => return self.unread_attr(),
            _ if self.at_type() => return self.ty().map(|ty| ty.to_attr()),
            _ => return Err(self.expected("an attribute")),
        };
        self.identifier()?;
        rest(self)
    }

    /// One of MLIR's own attributes that nothing in Terrace looks into.
    fn unread_attr(&mut self) -> Result<Attr> {
        let mut text = self.identifier()?.to_owned();
        if self.at("[") {
            text += &format!("[{}]", self.between("[", "]", Self::integer::<u64>)?);
        }
        if !self.at("<") {
            return Err(self.expected("'<'"));
        }
        text += self.skip_angle_brackets()?;
        Ok(Attr::new(AttrKind::Opaque(
            Name::new(&text),
            self.optional_colon_type()?,
        )))
    }

    fn string_attr(&mut self) -> Result<Attr> {
        let written = &self.rest()[..self.string_length()?];
        Ok(
            match (
                String::from_utf8(self.bytes()?),
                self.optional_colon_type()?,
            ) {
                (Ok(text), None) => Attr::string(&text),
                (_, ty) => Attr::new(AttrKind::Opaque(Name::new(written), ty)),
            },
        )
    }

    /// `@name` or `@outer::@inner`.
    pub fn symbol_ref(&mut self) -> Result<SymbolRef> {
        let root = self.symbol_name()?;
        let nested = self
            .eat("::")
            .then(|| self.nested(Self::symbol_ref))
            .transpose()?;
        Ok(SymbolRef {
            root,
            nested: nested.map(|nested| nested.to_attr()),
        })
    }

    /// `{name = value, flag}`.
    pub fn dictionary(&mut self) -> Result<Dictionary> {
        let mut entries = self.list("{", "}", |parser| {
            let (location, name) = (parser.location(), parser.name()?);
            if name.is_empty() {
                return Err(Diagnostic::error(
                    location,
                    "an attribute's name cannot be empty",
                ));
            }
            Ok((
                name,
                if parser.eat("=") {
                    parser.attr()?
                } else {
                    Flag.to_attr()
                },
                location,
            ))
        })?;
        entries.sort_by_key(|&(name, ..)| name);
        if let Some([_, (name, _, location)]) = entries.array_windows().find(|[a, b]| a.0 == b.0) {
            return Err(Diagnostic::error(
                *location,
                format_args!("the attribute '{name}' is given twice"),
            ));
        }
        Ok(entries
            .into_iter()
            .map(|(name, value, _)| (name, value))
            .collect())
    }

    fn extent(&mut self) -> Result<Extent> {
        (!self.eat("?")).then(|| self.integer()).transpose()
    }

    fn strided_layout(&mut self) -> Result<Attr> {
        let mut layout = StridedLayout {
            strides: self.list("[", "]", Self::extent)?,
            offset: Some(0),
        };
        if self.eat(",") {
            self.expect("offset")?;
            self.expect(":")?;
            layout.offset = self.extent()?;
        }
        Ok(Attr::new(AttrKind::Strided(layout)))
    }

    /// `loc(...)` if it comes next, and otherwise `default`.
    pub(super) fn trailing_location(&mut self, default: Location) -> Result<Location> {
        if self.eat("loc") {
            self.between("(", ")", Self::location_body)
        } else {
            Ok(default)
        }
    }

    fn location_body(&mut self) -> Result<Location> {
        self.nested(|parser| {
            if parser.at("#") {
                parser.location_alias()
            } else if parser.at("\"") {
                parser.file_or_named_location()
            } else if parser.eat("unknown") {
                Ok(Location::Unknown)
            } else if parser.eat("callsite") {
                let callee = parser.between("(", "at", Self::location_body)?;
                let caller = parser.location_body()?;
                parser
                    .expect(")")
                    .map(|()| CompositeLocationKind::CallSite(callee, caller).into())
            } else if parser.eat("fused") {
                let metadata = parser
                    .at("<")
                    .then(|| parser.between("<", ">", Self::attr))
                    .transpose()?;
                Ok(CompositeLocationKind::Fused(
                    parser.list("[", "]", Self::location_body)?,
                    metadata,
                )
                .into())
            } else {
                Err(parser.expected("a location"))
            }
        })
    }

    fn file_or_named_location(&mut self) -> Result<Location> {
        let name = self.string()?;
        if !self.eat(":") {
            let inner = self
                .at("(")
                .then(|| self.between("(", ")", Self::location_body))
                .transpose()?;
            return Ok(CompositeLocationKind::Named(name, inner.unwrap_or_default()).into());
        }
        let line = self.integer()?;
        let start = Position {
            file: name,
            line,
            column: if self.eat(":") { self.integer()? } else { 0 },
        };
        if !self.eat("to") {
            return Ok(Location::File(start));
        }
        let end_line = if self.at(":") { line } else { self.integer()? };
        self.expect(":")?;
        Ok(CompositeLocationKind::Range(start, end_line, self.integer()?).into())
    }
}
