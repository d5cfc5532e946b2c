//! The names of values: uses, definitions, and uses that come before their definition.

use rustc_hash::FxHashMap;

use super::{OpParser, Parser};
use crate::{Diagnostic, Location, Result, Type, Value, ValueDef, counted};

/// `%name` or `%name#1`, before it is [resolved](OpParser::resolve) to a value.
#[derive(Clone, Copy, Debug)]
pub struct OperandRef<'a> {
    pub(super) name: &'a str,
    pub(super) index: u32,
    /// Where it is written.
    pub location: Location,
}

impl<'a> OperandRef<'a> {
    pub(super) fn key(&self) -> (&'a str, u32) {
        (self.name, self.index)
    }

    fn error(&self, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(self.location, message)
    }
}

/// The values of one function or module.
#[derive(Default)]
pub(super) struct ValueNames<'a> {
    visible: FxHashMap<(&'a str, u32), Value>,
    /// The keys of `visible` in order of definition, so that leaving a region can forget its own.
    order: Vec<(&'a str, u32)>,
    /// A placeholder for each name that is used but not yet defined, and that first use.
    pending: FxHashMap<(&'a str, u32), (Value, OperandRef<'a>)>,
}

impl ValueNames<'_> {
    pub(super) fn mark(&self) -> usize {
        self.order.len()
    }

    pub(super) fn forget_since(&mut self, mark: usize) {
        for key in self.order.drain(mark..) {
            self.visible.remove(&key);
        }
    }

    pub(super) fn check_all_defined(&self) -> Result {
        match self
            .pending
            .values()
            .min_by_key(|(placeholder, _)| *placeholder)
        {
            Some((_, first)) if first.index > 0 => {
                Err(first.error(format_args!("there is no {}#{}", first.name, first.index)))
            }
            Some((_, first)) => Err(first.error(format_args!(
                "use of undeclared SSA value name {}",
                first.name
            ))),
            None => Ok(()),
        }
    }
}

impl<'a> Parser<'a> {
    /// A value's name where it is defined, which has no `#index`.
    pub(super) fn value_name(&mut self) -> Result<OperandRef<'a>> {
        let location = self.location();
        Ok(OperandRef {
            name: self.advance(self.sigil_length(b'%', "a value such as '%0'")?),
            index: 0,
            location,
        })
    }

    /// The use of a value.
    pub fn operand(&mut self) -> Result<OperandRef<'a>> {
        let mut operand = self.value_name()?;
        if self.peek(0) == b'#' && self.peek(1).is_ascii_digit() {
            self.advance(1);
            operand.index = self.integer()?;
        }
        Ok(operand)
    }

    /// Any number of uses, with commas between. A comma that no value follows is left unread.
    pub fn operands(&mut self) -> Result<Vec<OperandRef<'a>>> {
        let mut operands = Vec::new();
        loop {
            let before_comma = self.cursor;
            if !((operands.is_empty() || self.eat(",")) && self.at("%")) {
                self.cursor = before_comma;
                return Ok(operands);
            }
            operands.push(self.operand()?);
        }
    }
}

impl<'a> OpParser<'a> {
    /// The value that `operand` names, which has to have type `ty`.
    pub fn resolve(&mut self, operand: OperandRef<'a>, ty: Type) -> Result<Value> {
        let (names, ir) = (&mut self.storage.values, &mut self.storage.ir);
        let value = match names.visible.get(&operand.key()) {
            Some(&value) => value,
            None => {
                names
                    .pending
                    .entry(operand.key())
                    .or_insert_with(|| (ir.create_value(ty, ValueDef::Nothing), operand))
                    .0
            }
        };
        if ir.ty(value) == ty {
            return Ok(value);
        }
        let earlier = names
            .pending
            .get(&operand.key())
            .map_or(ir.value_location(value), |(_, first)| first.location);
        let message = format!(
            "{} is used as '{ty}', but its type is '{}'",
            operand.name,
            ir.ty(value)
        );
        Err(operand
            .error(message)
            .with_note(earlier, "it got that type here"))
    }

    /// Resolves each of `operands` to the type at its position.
    pub fn resolve_each(
        &mut self,
        operands: &[OperandRef<'a>],
        types: &[Type],
    ) -> Result<Vec<Value>> {
        if operands.len() != types.len() {
            let location = operands
                .first()
                .map_or(self.location(), |first| first.location);
            let message = format!(
                "this gives {} for {}",
                counted(types.len(), "type"),
                counted(operands.len(), "value")
            );
            return Err(Diagnostic::error(location, message));
        }
        operands
            .iter()
            .zip(types)
            .map(|(&operand, &ty)| self.resolve(operand, ty))
            .collect()
    }

    /// Resolves all of `operands` to one type.
    pub fn resolve_all(&mut self, operands: &[OperandRef<'a>], ty: Type) -> Result<Vec<Value>> {
        operands
            .iter()
            .map(|&operand| self.resolve(operand, ty))
            .collect()
    }

    /// The use of a value whose type is known.
    pub fn value(&mut self, ty: Type) -> Result<Value> {
        let operand = self.operand()?;
        self.resolve(operand, ty)
    }

    /// `%a, %b : type, type`, or nothing.
    pub fn typed_values(&mut self) -> Result<Vec<Value>> {
        let operands = self.operands()?;
        if operands.is_empty() {
            return Ok(Vec::new());
        }
        self.expect(":")?;
        let types = self.parser.separated(Parser::ty)?;
        self.resolve_each(&operands, &types)
    }

    pub(super) fn define(&mut self, name: OperandRef<'a>, value: Value) -> Result {
        let (names, ir) = (&mut self.storage.values, &mut self.storage.ir);
        if let Some(earlier) = names.visible.insert(name.key(), value) {
            let error = name.error(format_args!("redefinition of SSA value {}", name.name));
            return Err(error.with_note(ir.value_location(earlier), "the first definition is here"));
        }
        names.order.push(name.key());
        let Some((placeholder, first)) = (!names.pending.is_empty())
            .then(|| names.pending.remove(&name.key()))
            .flatten()
        else {
            return Ok(());
        };
        let (defined, used) = (ir.ty(value), ir.ty(placeholder));
        if defined != used {
            let error = name.error(format_args!(
                "{} is defined as '{defined}', but was used as '{used}'",
                name.name
            ));
            return Err(error.with_note(first.location, "it was used here"));
        }
        self.storage.placeholders.push((placeholder, value));
        Ok(())
    }
}
