//! Reading an op by its format string.

use smallvec::{SmallVec, smallvec};

use super::{OpParser, OperandRef};
use crate::definition::{Arity, Directive, Field, Format, ValueSpec};
use crate::{Diagnostic, Name, OpState, Region, Result, Successor, Type};

type Types = SmallVec<[Type; 2]>;

/// What has been read for each field. Directives come in the order of the text, and fields in that
/// of the definition.
struct Fields<'a> {
    operands: SmallVec<[SmallVec<[OperandRef<'a>; 1]>; 3]>,
    operand_types: SmallVec<[Option<Types>; 3]>,
    result_types: SmallVec<[Option<Types>; 1]>,
    regions: Vec<Vec<Region>>,
    successors: Vec<Vec<Successor>>,
}

impl Fields<'_> {
    /// The op's type variables, as far as the written types and the attributes in `state` tell
    /// them.
    fn type_variables(&self, state: &OpState) -> SmallVec<[Option<Type>; 2]> {
        let kind = state.kind.def();
        let mut variables: SmallVec<[Option<Type>; 2]> = smallvec![None; kind.variables.len()];
        let specs = kind.operands.iter().chain(&kind.results);
        let written = self.operand_types.iter().chain(&self.result_types);
        for (spec, types) in specs.zip(written) {
            for &ty in types.as_deref().unwrap_or_default() {
                spec.rule.bind(&mut variables, ty);
            }
        }
        for spec in &kind.attrs {
            if let Some(variable) = spec.variable
                && variables[variable].is_none()
            {
                variables[variable] = state.attr(spec.name).and_then(|attr| attr.ty());
            }
        }
        variables
    }

    fn set_types(&mut self, field: Field, types: Types) {
        match field {
            Field::Operand(index) => self.operand_types[index] = Some(types),
            Field::Result(index) => self.result_types[index] = Some(types),
        }
    }
}

impl<'a> OpParser<'a> {
    pub(super) fn formatted_op(&mut self, format: &Format, state: &mut OpState) -> Result {
        let kind = state.kind.def();
        let mut fields = Fields {
            operands: smallvec![SmallVec::new(); kind.operands.len()],
            operand_types: smallvec![None; kind.operands.len()],
            result_types: smallvec![None; kind.results.len()],
            regions: vec![Vec::new(); kind.regions.len()],
            successors: vec![Vec::new(); kind.successors.len()],
        };
        for &directive in format.directives {
            self.directive(directive, &mut fields, state)?;
        }
        self.assemble(fields, state)
    }

    /// As many items as `arity` allows. `starts` says whether one comes next.
    fn repeated<T, List: Default + Extend<T>>(
        &mut self,
        arity: Arity,
        starts: fn(&Self) -> bool,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<List> {
        let mut items = List::default();
        let mut more = arity == Arity::One || starts(self);
        while more {
            items.extend([item(self)?]);
            let before_comma = self.cursor;
            more = arity == Arity::Variadic && self.eat(",") && starts(self);
            if !more {
                self.cursor = before_comma;
            }
        }
        Ok(items)
    }

    fn directive(
        &mut self,
        directive: Directive,
        fields: &mut Fields<'a>,
        state: &mut OpState,
    ) -> Result {
        let kind = state.kind.def();
        match directive {
            Directive::Literal("" | " ") => {}
            Directive::Literal(token) => self.expect(token)?,
            Directive::Operand(index) => {
                fields.operands[index] =
                    self.repeated(kind.operands[index].arity, |p| p.at("%"), |p| p.operand())?;
            }
            Directive::Attr(index) => {
                let spec = &kind.attrs[index];
                let value = (spec.parse)(self)?;
                state.attrs.push((Name::new(spec.name), value));
            }
            Directive::Region(index) => {
                fields.regions[index] = self.repeated(
                    kind.regions[index].arity,
                    |p| p.at("{"),
                    |p| p.region(state, &[]),
                )?;
            }
            Directive::Successor(index) => {
                fields.successors[index] =
                    self.repeated(kind.successors[index].arity, |p| p.at("^"), Self::successor)?;
            }
            Directive::Types(field) => {
                let arity = match field {
                    Field::Operand(index) => kind.operands[index].arity,
                    Field::Result(index) => kind.results[index].arity,
                };
                fields.set_types(field, self.repeated(arity, |p| p.at_type(), |p| p.ty())?);
            }
            Directive::FunctionalType(inputs, results) => {
                let (input_types, result_types) = self.functional_type()?;
                fields.set_types(inputs, input_types.into());
                fields.set_types(results, result_types.into());
            }
            Directive::AttrDict => self.attr_dict(state)?,
            Directive::KeywordAttrDict => self.keyword_attr_dict(state)?,
            Directive::Optional(group, _) if self.at_group(group, state) => {
                for &directive in group {
                    self.directive(directive, fields, state)?;
                }
            }
            Directive::Optional(..) => {}
        }
        Ok(())
    }

    /// Whether the optional group is present.
    fn at_group(&mut self, group: &[Directive], state: &OpState) -> bool {
        match group[0] {
            Directive::Literal("" | " ") => self.at_group(&group[1..], state),
            Directive::Literal(token) => self.at(token),
            Directive::Operand(_) => self.at("%"),
            Directive::Region(_) => self.at("{"),
            Directive::Successor(_) => self.at("^"),
            Directive::Attr(index) => {
                // An attribute can start with anything, so try it and go back.
                let start = self.cursor;
                let depth = self.depth;
                let parses = (state.kind.attrs[index].parse)(self).is_ok();
                self.cursor = start;
                self.depth = depth;
                parses
            }
            _ => self.at_type(),
        }
    }

    /// Infers the types that the text leaves out, and fills in `state`.
    fn assemble(&mut self, fields: Fields<'a>, state: &mut OpState) -> Result {
        let kind = state.kind.def();
        let variables = fields.type_variables(state);
        let location = state.location;
        let infer = |spec: &ValueSpec| {
            spec.rule.infer(&variables).ok_or_else(|| {
                let message = format!(
                    "'{}' op cannot tell the type of '{}' from the types given",
                    kind.name, spec.name
                );
                Diagnostic::error(location, message)
            })
        };
        for (field, spec) in kind.operands.iter().enumerate() {
            let operands = &fields.operands[field];
            match (&fields.operand_types[field], &operands[..]) {
                (None, []) => state.add_operands(&[]),
                (None, &[operand]) => state.add_operands(&[self.resolve(operand, infer(spec)?)?]),
                (None, _) => state.add_operands(&self.resolve_all(operands, infer(spec)?)?),
                (Some(types), _) => state.add_operands(&self.resolve_each(operands, types)?),
            }
        }
        for (spec, types) in kind.results.iter().zip(fields.result_types) {
            match types {
                Some(types) => state.result_types.extend(types),
                None if spec.arity == Arity::One => state.result_types.push(infer(spec)?),
                None => {}
            }
        }
        state.regions.clear();
        for (spec, regions) in kind.regions.iter().zip(fields.regions) {
            if regions.is_empty() && spec.arity == Arity::One {
                self.empty_region(state);
            }
            state.regions.extend(regions);
        }
        state.successors = fields.successors.concat();
        Ok(())
    }
}
