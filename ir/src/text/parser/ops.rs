//! Files and ops.

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::ahead::ReadAhead;
use super::regions::{self, BlockNames};
use super::values::ValueNames;
use super::{OperandRef, Parser};
use crate::builtin::Module;
use crate::{
    Block, Diagnostic, InsertPoint, Ir, Location, Op, OpKind, OpState, Position, Result, Value,
    counted, did_you_mean,
};

/// The function or module being filled.
pub(super) struct Storage<'a> {
    pub(super) ir: Ir,
    pub(super) values: ValueNames<'a>,
    /// Each placeholder with the value that it stood for. They are swapped at the end, because an op whose regions
    /// are still being read may hold one in its state.
    pub(super) placeholders: Vec<(Value, Value)>,
}

impl Storage<'_> {
    fn new(ir: Ir) -> Self {
        Self {
            ir,
            values: ValueNames::default(),
            placeholders: Vec::new(),
        }
    }

    fn resolve_placeholders(&mut self) -> Result {
        self.values.check_all_defined()?;
        self.placeholders
            .drain(..)
            .for_each(|(placeholder, value)| self.ir.replace_uses(placeholder, value));
        Ok(())
    }
}

/// An op as far as its name.
#[derive(Clone, Copy)]
pub(super) struct Head {
    pub(super) kind: OpKind,
    location: Location,
    is_generic: bool,
}

/// Reads ops. It dereferences to the [`Parser`] for tokens, types and attributes.
pub struct OpParser<'a> {
    pub(super) parser: Parser<'a>,
    pub(super) storage: Storage<'a>,
    pub(super) blocks: BlockNames<'a>,
    pub(super) default_dialect: Option<&'static str>,
    /// The ops already looked up, by default dialect and name as written.
    kinds: FxHashMap<(Option<&'static str>, &'a str), OpKind>,
    /// Storage that is empty again, and has room from the function before.
    spare: Option<Storage<'a>>,
    /// Whether each function is verified as soon as it is read, while it is in the cache.
    pub(super) verifies: bool,
    pub(super) ahead: ReadAhead,
}

impl<'a> Deref for OpParser<'a> {
    type Target = Parser<'a>;

    fn deref(&self) -> &Parser<'a> {
        &self.parser
    }
}

impl DerefMut for OpParser<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.parser
    }
}

impl<'a> OpParser<'a> {
    pub(super) fn new(parser: Parser<'a>, verifies: bool) -> Self {
        let module = Ir::module(
            parser.context,
            Location::File(Position {
                file: parser.file,
                line: 0,
                column: 0,
            }),
        );
        let (blocks, kinds, spare, ahead) = Default::default();
        Self {
            parser,
            storage: Storage::new(module),
            blocks,
            default_dialect: None,
            kinds,
            spare,
            verifies,
            ahead,
        }
    }

    /// The storage being filled, for syntax that implies ops or blocks.
    pub fn ir(&mut self) -> &mut Ir {
        &mut self.storage.ir
    }

    pub(super) fn file(mut self) -> Result<Ir> {
        let body = self.storage.ir.body().expect("a module has a body");
        while !self.is_at_end() {
            match self.peek(0) {
                b'#' | b'!' => {
                    self.ahead.discard();
                    self.alias_definition()?;
                }
                b'{' if self.at("{-#") => {
                    return Err(self.error("a file's resource section cannot be read"));
                }
                _ => self.op_into(body)?,
            }
        }
        regions::check_all_defined(&self.blocks)?;
        self.storage.resolve_placeholders()?;
        let mut file = self.storage.ir;
        let only_module = file
            .first_op(body)
            .filter(|&op| file.next_op(op).is_none() && file.is::<Module>(op));
        match only_module.and_then(|op| file.nested_mut(op)) {
            Some(module) => Ok(std::mem::replace(module, Ir::rootless(self.parser.context))),
            None => Ok(file),
        }
    }

    /// `{...}` if it comes next, added to the attributes of `state`.
    pub fn attr_dict(&mut self, state: &mut OpState) -> Result {
        if self.at("{") {
            let location = self.location();
            for &(name, value) in self.dictionary()?.entries() {
                if state.attr(&name).is_some() {
                    return Err(Diagnostic::error(
                        location,
                        format_args!("the attribute '{name}' is given twice"),
                    ));
                }
                state.attrs.push((name, value));
            }
        }
        Ok(())
    }

    /// `attributes {...}` if it comes next, added to the attributes of `state`.
    pub fn keyword_attr_dict(&mut self, state: &mut OpState) -> Result {
        match self.eat("attributes") {
            true if self.at("{") => self.attr_dict(state),
            true => Err(self.expected("'{'")),
            false => Ok(()),
        }
    }

    /// Like [`Parser::list`], for items that need an `OpParser`.
    pub fn op_list<T>(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while if items.is_empty() {
            !self.at(close)
        } else {
            self.eat(",")
        } {
            items.push(item(self)?);
        }
        self.close_list(close).map(|()| items)
    }

    pub(super) fn op_into(&mut self, block: Block) -> Result {
        let names = self.result_names()?;
        let op = self.op()?;
        self.storage.ir.move_op(op, InsertPoint::End(block));
        let results = SmallVec::<[Value; 2]>::from_slice(self.storage.ir.results(op));
        let named: u64 = names.iter().map(|&(_, count)| u64::from(count)).sum();
        if let Some((first, _)) = names.first().filter(|_| named != results.len() as u64) {
            let message = format!(
                "'{}' has {}, not {named}",
                self.storage.ir.name(op),
                counted(results.len(), "result")
            );
            return Err(Diagnostic::error(first.location, message));
        }
        if let ([(name, _)], [result]) = (&names[..], &results[..]) {
            return self.define(*name, *result);
        }
        let names = names
            .iter()
            .flat_map(|&(name, count)| (0..count).map(move |index| OperandRef { index, ..name }));
        names
            .zip(results)
            .try_for_each(|(name, result)| self.define(name, result))
    }

    /// `%a, %b:2 =`, or nothing.
    fn result_names(&mut self) -> Result<SmallVec<[(OperandRef<'a>, u32); 1]>> {
        let mut names = SmallVec::new();
        while if names.is_empty() {
            self.at("%")
        } else {
            self.eat(",")
        } {
            let (name, count) = (
                self.value_name()?,
                if self.eat(":") { self.integer()? } else { 1 },
            );
            if count == 0 {
                return Err(Diagnostic::error(
                    name.location,
                    "a name stands for at least one result",
                ));
            }
            names.push((name, count));
        }
        if names.is_empty() {
            Ok(names)
        } else {
            self.expect("=").map(|()| names)
        }
    }

    fn op(&mut self) -> Result<Op> {
        if let Some(nested) = self.take_read_ahead() {
            return Ok(self.storage.ir.create_nested(nested));
        }
        let (start, head) = (self.cursor, self.head()?);
        if !head.kind.owns_storage() {
            return self.rest_of_op(head);
        }
        let (name_end, nested) = (self.cursor.offset, self.nested_op(head)?);
        self.read_ahead_like(&self.text[start.line_start..name_end]);
        Ok(self.storage.ir.create_nested(nested))
    }

    pub(super) fn head(&mut self) -> Result<Head> {
        let (location, is_generic) = (self.location(), self.at("\""));
        let kind = if is_generic {
            self.generic_name()?
        } else {
            self.custom_name()?
        };
        Ok(Head {
            kind,
            location,
            is_generic,
        })
    }

    /// The rest of an op that has storage of its own.
    pub(super) fn nested_op(&mut self, head: Head) -> Result<Ir> {
        let inner = self
            .spare
            .take()
            .unwrap_or_else(|| Storage::new(Ir::rootless(self.context)));
        let outer = std::mem::replace(&mut self.storage, inner);
        let root = self.rest_of_op(head)?;
        let mut inner = std::mem::replace(&mut self.storage, outer);
        inner.ir.set_root(root);
        inner.resolve_placeholders()?;
        let mut nested = inner.ir.take_fitted();
        inner.values.forget_since(0);
        self.spare = Some(inner);
        // The verdict is kept, and told once the whole file is known to parse.
        if self.verifies && nested.is_locally_valid() {
            nested.forget_analyses();
        }
        Ok(nested)
    }

    fn rest_of_op(
        &mut self,
        Head {
            kind,
            location,
            is_generic,
        }: Head,
    ) -> Result<Op> {
        let mut state = OpState::new(kind, location);
        match (kind.syntax, &kind.def().format) {
            _ if is_generic => self.generic_op(&mut state)?,
            (Some(syntax), _) => (syntax.parse)(self, &mut state)
                .map_err(|error| self.with_advice(error, kind, location))?,
            (None, Some(format)) => self
                .formatted_op(format, &mut state)
                .map_err(|error| self.with_advice(error, kind, location))?,
            (None, None) => {
                let message = format!(
                    "'{kind:?}' has no custom form; write it as \"{kind:?}\"(...) : (...) -> (...)"
                );
                return Err(Diagnostic::error(location, message));
            }
        }
        state.location = self.trailing_location(location)?;
        Ok(self.storage.ir.create_op(state))
    }

    fn custom_name(&mut self) -> Result<OpKind> {
        let name = self
            .peek_identifier()
            .ok_or_else(|| self.expected("an op"))?;
        let (registry, default) = (self.context.registry(), self.default_dialect);
        let kind = match self.kinds.get(&(default, name)) {
            Some(&kind) => kind,
            None => {
                let prefixed = |dialect: &str| registry.op(&format!("{dialect}.{name}"));
                let found = registry
                    .op(name)
                    .or_else(|| prefixed(default?))
                    .or_else(|| prefixed("builtin"));
                let kind = found.ok_or_else(|| self.unknown_op(self.location(), name))?;
                *self.kinds.entry((default, name)).or_insert(kind)
            }
        };
        self.advance(name.len());
        Ok(kind)
    }

    fn generic_name(&mut self) -> Result<OpKind> {
        let (location, name) = (self.location(), self.string()?);
        let registry = self.context.registry();
        let dialect = registry.dialect(name.split('.').next().unwrap_or_default());
        match registry
            .op(&name)
            .filter(|_| !self.context.is_opaque_op(name))
        {
            Some(kind) => Ok(kind),
            None if name.is_empty() || dialect.is_some_and(|dialect| !dialect.is_partial) => {
                Err(self.unknown_op(location, &name))
            }
            None if self.context.allows_unregistered() => Ok(OpKind::unregistered(&name)),
            None => {
                let hint = "--allow-unregistered-dialect reads ops of unknown dialects";
                Err(self
                    .unknown_op(location, &name)
                    .with_note(Location::Unknown, hint))
            }
        }
    }

    fn advice_on(&self, name: &str) -> Option<&'static str> {
        let mut changes = self
            .context
            .registry()
            .dialects()
            .flat_map(|dialect| &dialect.changes);
        changes
            .find(|(changed, _)| *changed == name)
            .map(|&(_, advice)| advice)
    }

    /// `error`, with a note if the op at `location` may be in an older syntax.
    #[cold]
    fn with_advice(&self, error: Diagnostic, kind: OpKind, location: Location) -> Diagnostic {
        match self.advice_on(kind.name.as_str()) {
            Some(advice) => {
                error.with_note(location, format_args!("if this is older MLIR: {advice}"))
            }
            None => error,
        }
    }

    fn unknown_op(&self, location: Location, name: &str) -> Diagnostic {
        let known = || {
            self.context
                .registry()
                .dialects()
                .flat_map(|dialect| &dialect.ops)
                .map(|kind| kind.name.as_str())
        };
        // Older files spell ops without their dialect, or with `std`.
        let bare = name.strip_prefix("std.").unwrap_or(name);
        let hint =
            match known().find(|full| full.split_once('.').is_some_and(|(_, rest)| rest == bare)) {
                _ if let Some(advice) = self.advice_on(bare) => format!("; {advice}"),
                Some(full) => format!("; did you mean '{full}'?"),
                None => did_you_mean(name, known()),
            };
        Diagnostic::error(location, format_args!("there is no op '{name}'{hint}"))
    }
}
