//! Parsing attributes and locations. Numbers and `dense` constants have modules of their own.

use super::Parser;
use crate::{
    Attr, AttrKind, AttrValue, CompositeLocationKind, Diagnostic, Dictionary, Extent, Flag,
    Location, Name, Position, Result, StridedLayout, SymbolRef,
};

/// An entry of a dictionary, with the place of its name.
struct Entry {
    name: Name,
    value: Attr,
    location: Location,
}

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
            b'#' => parser.alias_or_dialect_attr(),
            _ if parser.at_number() => parser.number_attr(),
            _ => parser.keyword_attr(),
        })
    }

    fn keyword_attr(&mut self) -> Result<Attr> {
        match self.peek_identifier() {
            Some("dense") => self.dense(None),
            Some("sparse" | "dense_resource" | "distinct") => self.opaque_builtin_attr(),
            _ if self.eat("true") => Ok(true.to_attr()),
            _ if self.eat("false") => Ok(false.to_attr()),
            _ if self.eat("unit") => Ok(Flag.to_attr()),
            _ if self.eat("affine_map") => Ok(self.between("<", ">", Self::affine_map)?.to_attr()),
            _ if self.eat("affine_set") => Ok(self.between("<", ">", Self::integer_set)?.to_attr()),
            _ if self.eat("array") => self.dense_array(),
            _ if self.eat("strided") => self.between("<", ">", Self::strided_layout),
            _ if self.eat("loc") => {
                let location = self.between("(", ")", Self::location_body)?;
                Ok(Attr::new(AttrKind::Location(location)))
            }
            _ if self.at_type() => Ok(self.ty()?.to_attr()),
            _ => Err(self.expected("an attribute")),
        }
    }

    /// One of MLIR's own attributes that nothing in Terrace looks into.
    fn opaque_builtin_attr(&mut self) -> Result<Attr> {
        let mut text = self.identifier()?.to_owned();
        if self.at("[") {
            text += &format!("[{}]", self.between("[", "]", Self::integer::<u64>)?);
        }
        if !self.at("<") {
            return Err(self.expected("'<'"));
        }
        text += self.skip_angle_brackets()?;
        let ty = self.optional_colon_type()?;
        Ok(Attr::new(AttrKind::Opaque(Name::new(&text), ty)))
    }

    /// A string that has a type, or is not UTF-8, passes through as it was written.
    fn string_attr(&mut self) -> Result<Attr> {
        let written = &self.rest()[..self.string_length()?];
        let bytes = self.bytes()?;
        let ty = self.optional_colon_type()?;
        if ty.is_none()
            && let Ok(text) = str::from_utf8(&bytes)
        {
            return Ok(Attr::string(text));
        }
        Ok(Attr::new(AttrKind::Opaque(Name::new(written), ty)))
    }

    /// `@name` or `@outer::@inner`.
    pub fn symbol_ref(&mut self) -> Result<SymbolRef> {
        let mut symbol = SymbolRef::from(self.symbol_name()?);
        if self.eat("::") {
            symbol.nested = Some(self.nested(Self::symbol_ref)?.to_attr());
        }
        Ok(symbol)
    }

    /// `{name = value, flag}`.
    pub fn dictionary(&mut self) -> Result<Dictionary> {
        let mut entries = self.list("{", "}", Self::dictionary_entry)?;
        entries.sort_by_key(|entry| entry.name);
        for [earlier, later] in entries.array_windows() {
            if earlier.name == later.name {
                let message = format!("the attribute '{}' is given twice", later.name);
                return Err(Diagnostic::error(later.location, message));
            }
        }
        Ok(entries
            .iter()
            .map(|entry| (entry.name, entry.value))
            .collect())
    }

    fn dictionary_entry(&mut self) -> Result<Entry> {
        let location = self.location();
        let name = self.name()?;
        if name.is_empty() {
            return Err(Diagnostic::error(
                location,
                "an attribute's name cannot be empty",
            ));
        }
        let value = if self.eat("=") {
            self.attr()?
        } else {
            Flag.to_attr()
        };
        Ok(Entry {
            name,
            value,
            location,
        })
    }

    fn extent(&mut self) -> Result<Extent> {
        if self.eat("?") {
            return Ok(None);
        }
        Ok(Some(self.integer()?))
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
                parser.call_site_location()
            } else if parser.eat("fused") {
                parser.fused_location()
            } else {
                Err(parser.expected("a location"))
            }
        })
    }

    /// `(callee at caller)`.
    fn call_site_location(&mut self) -> Result<Location> {
        self.expect("(")?;
        let callee = self.location_body()?;
        self.expect("at")?;
        let caller = self.location_body()?;
        self.expect(")")?;
        Ok(CompositeLocationKind::CallSite(callee, caller).into())
    }

    /// `<metadata>[first, second]`, where the metadata is optional.
    fn fused_location(&mut self) -> Result<Location> {
        let mut metadata = None;
        if self.at("<") {
            metadata = Some(self.between("<", ">", Self::attr)?);
        }
        let parts = self.list("[", "]", Self::location_body)?;
        Ok(CompositeLocationKind::Fused(parts, metadata).into())
    }

    /// `"file":1:2`, `"file":1:2 to 3:4`, `"name"` or `"name"(location)`.
    fn file_or_named_location(&mut self) -> Result<Location> {
        let name = self.string()?;
        if !self.eat(":") {
            let mut inner = Location::Unknown;
            if self.at("(") {
                inner = self.between("(", ")", Self::location_body)?;
            }
            return Ok(CompositeLocationKind::Named(name, inner).into());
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
