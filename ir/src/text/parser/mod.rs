//! The parser. It reads characters rather than tokens, since what a token is depends on the dialect
//! being read.

mod affine;
mod ahead;
mod aliases;
mod attrs;
mod dense;
mod format;
mod generic;
mod numbers;
mod op_names;
mod ops;
mod regions;
mod tokens;
mod types;
mod values;

pub(super) use generic::UNREGISTERED_PROPERTIES;
pub use ops::OpParser;
use ops::Verification;
pub use regions::Argument;
pub use values::OperandRef;

use crate::{Context, Diagnostic, Ir, Location, Name, Position, Result, Source, with_stack};

/// How deep regions, types, attributes and locations may nest in all.
pub const MAX_NESTING: u32 = 256;

/// A place in the text. Between calls it rests on the first character of a token.
#[derive(Clone, Copy)]
struct Cursor {
    offset: usize,
    line: u32,
    line_start: usize,
}

/// Reads tokens, types and attributes. Whitespace and comments are skipped throughout.
pub struct Parser<'a> {
    context: &'a Context,
    file: Name,
    text: &'a str,
    cursor: Cursor,
    depth: u32,
    aliases: aliases::Aliases<'a>,
    recent_types: types::RecentTypes<'a>,
}

impl<'a> Parser<'a> {
    /// A parser at the start of `source`.
    pub fn new(context: &'a Context, source: &'a Source) -> Self {
        let cursor = Cursor {
            offset: 0,
            line: source.first_line(),
            line_start: 0,
        };
        let mut parser = Self {
            context,
            file: source.name(),
            text: source.text(),
            cursor,
            depth: 0,
            aliases: aliases::Aliases::new(cursor),
            recent_types: types::RecentTypes::default(),
        };
        parser.advance(0);
        parser
    }

    /// A second parser, at `cursor`, that knows the same aliases.
    fn fork(&self, cursor: Cursor) -> Self {
        Self {
            cursor,
            aliases: self.aliases.fork(),
            ..*self
        }
    }

    /// The dialects in force.
    pub fn context(&self) -> &'a Context {
        self.context
    }

    /// Where the next token starts.
    #[inline]
    pub fn location(&self) -> Location {
        let column = (self.cursor.offset - self.cursor.line_start + 1) as u32;
        Location::File(Position {
            file: self.file,
            line: self.cursor.line,
            column,
        })
    }

    /// An error at the next token.
    pub fn error(&self, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(self.location(), message)
    }

    /// The error `expected WHAT, found ...` at the next token.
    #[cold]
    pub fn expected(&self, what: impl std::fmt::Display) -> Diagnostic {
        const MAX_QUOTED_BYTES: usize = 24;
        let rest = self.rest();
        let ends_token = |&(offset, c): &(usize, char)| {
            offset >= MAX_QUOTED_BYTES || !(c.is_alphanumeric() || "_.".contains(c))
        };
        let end = rest.char_indices().skip(1).find(ends_token);
        match &rest[..end.map_or(rest.len(), |(offset, _)| offset)] {
            "" => self.error(format_args!("expected {what}, found the end of the input")),
            token => self.error(format_args!(
                "expected {what}, found '{}'",
                token.escape_debug()
            )),
        }
    }

    /// Goes one level deeper. The caller takes it off `depth` again.
    fn enter(&mut self) -> Result {
        if self.depth == MAX_NESTING {
            return Err(self.error(format_args!(
                "nesting is deeper than the limit of {MAX_NESTING}"
            )));
        }
        self.depth += 1;
        Ok(())
    }

    /// Runs a step that can recurse.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.enter()?;
        let parsed = with_stack(|| parse(self));
        self.depth -= 1;
        parsed
    }
}

impl Ir {
    /// Reads and verifies a file. Unless it holds exactly one module, its ops are put into a new
    /// one.
    pub fn parse(context: &Context, source: &Source) -> Result<Self> {
        let module = OpParser::new(Parser::new(context, source), Verification::Eager).file()?;
        module.verify()?;
        Ok(module)
    }

    /// Like [`parse`](Self::parse), but leaves [verifying](Self::verify) to the caller.
    pub fn parse_unverified(context: &Context, source: &Source) -> Result<Self> {
        OpParser::new(Parser::new(context, source), Verification::Skipped).file()
    }
}
