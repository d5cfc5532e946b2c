//! Turning definitions in IRDL into the tables that the `op` macro would have made.

use std::sync::Arc;

use terrace_ir::definition::{
    Arity, AttrSpec, OpDef, ParametricDef, PartSpec, TypeRule, TypeTest, ValueSpec,
};
use terrace_ir::prelude::*;

use super::definition::{Field, fields};
use super::matcher::{BUILTIN_BASES, Matcher, Rule};
use super::shape::{Instance, RegionShape, Rules, Shape};
use super::{
    AllOf, AnyOf, Attributes, Base, DefineAttribute, DefineDialect, DefineOperation, DefineType,
    Is, Operands, Parameters, RegionOf, Regions, Results, WithParameters,
};

/// Adds each `irdl.dialect` of a verified module to `registry`. After an error the registry is as it was.
pub fn load(module: &Ir, registry: &mut Registry) -> Result {
    let definitions = module
        .children()
        .filter(|child| child.is::<DefineDialect>(child.root()));
    let dialects = definitions
        .map(|ir| {
            Loader {
                module,
                ir,
                registry,
            }
            .dialect()
        })
        .collect::<Result<Vec<_>>>()?;
    if dialects.is_empty() {
        return Err(Diagnostic::error(
            module.location(module.root()),
            "there is no 'irdl.dialect' to load",
        ));
    }
    for dialect in dialects {
        registry.add_dialect(dialect);
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Loader<'a> {
    module: &'a Ir,
    /// The storage of the `irdl.dialect`.
    ir: &'a Ir,
    registry: &'a Registry,
}

fn contents(ir: &Ir, op: Op) -> impl Iterator<Item = Op> {
    ir.entry_block(ir.regions(op)[0])
        .into_iter()
        .flat_map(|block| ir.ops(block))
}

fn fields_of<List: OpType>(ir: &Ir, definition: Op) -> Vec<Field> {
    contents(ir, definition)
        .find(|&op| ir.is::<List>(op))
        .map(|list| fields(ir, list))
        .unwrap_or_default()
}

fn name_of(ir: &Ir, op: Op) -> &'static str {
    ir.symbol_name(op).map_or("", Name::as_str)
}

fn full_name(ir: &Ir, definition: Op) -> String {
    format!("{}.{}", name_of(ir, ir.root()), name_of(ir, definition))
}

impl Loader<'_> {
    fn dialect(self) -> Result<Dialect> {
        let (ir, name) = (self.ir, name_of(self.ir, self.ir.root()));
        let is_word =
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        ensure!(
            ir,
            ir.root(),
            is_word,
            "needs a name of letters, digits and underscores"
        );
        ensure!(
            ir,
            ir.root(),
            self.registry.dialect(name).is_none(),
            "defines '{name}', which exists already"
        );
        let mut dialect = Dialect::new(name, "Loaded from IRDL.");
        for op in contents(ir, ir.root()) {
            match ir.kind(op) {
                kind if kind == DefineOperation::kind() => dialect.ops.push(self.operation(op)?),
                kind if kind == DefineType::kind() => dialect.types.push(self.parametric(op)?),
                kind if kind == DefineAttribute::kind() => dialect.attrs.push(self.parametric(op)?),
                _ => return Err(ir.error(op, "defines no op, type or attribute")),
            }
        }
        Ok(dialect)
    }

    fn rules(self, definition: Op) -> Result<Rules> {
        let ir = self.ir;
        let mut rules = Rules::default();
        for op in contents(ir, definition) {
            let inner = ir
                .operands(op)
                .iter()
                .map(|operand| rules.variables.get(operand).copied());
            let inner = inner
                .collect::<Option<Vec<_>>>()
                .ok_or_else(|| ir.error(op, "uses a constraint from outside"))?;
            let rule = if let Some(is) = ir.cast::<Is>(op) {
                Rule::Is(is.expected(ir))
            } else if let Some(base) = ir.cast::<Base>(op) {
                Rule::Base(self.base(base)?, None)
            } else if let Some(parametric) = ir.cast::<WithParameters>(op) {
                let (name, count) = self.resolve(op, parametric.base_type(ir))?;
                ensure!(
                    ir,
                    op,
                    inner.len() == count,
                    "gives {}, but '{name}' has {count}",
                    counted(inner.len(), "parameter")
                );
                Rule::Base(name, Some(inner))
            } else if ir.is::<AnyOf>(op) {
                Rule::AnyOf(inner)
            } else {
                ensure!(
                    ir,
                    op,
                    ir.kind(op).dialect() == "irdl" && ir.kind(op).is_registered(),
                    "is no constraint"
                );
                Rule::AllOf(if ir.is::<AllOf>(op) {
                    inner
                } else {
                    Vec::new()
                })
            };
            rules.variables.extend(
                ir.results(op)
                    .iter()
                    .map(|&result| (result, rules.rules.len())),
            );
            rules.rules.push(rule);
        }
        Ok(rules)
    }

    fn base(self, base: Base) -> Result<String> {
        if let Some(symbol) = base.base_ref(self.ir) {
            return self.resolve(base.into(), symbol).map(|(name, _)| name);
        }
        let name = base.base_name(self.ir).map_or("", Name::as_str);
        let mut known: Vec<String> = BUILTIN_BASES
            .iter()
            .map(|&(name, _)| name.to_owned())
            .collect();
        for dialect in self.registry.dialects() {
            known.extend(dialect.types.iter().map(|def| format!("!{}", def.name)));
            known.extend(dialect.attrs.iter().map(|def| format!("#{}", def.name)));
        }
        let hint = || did_you_mean(name, known.iter().map(String::as_str));
        ensure!(
            self.ir,
            base,
            known.iter().any(|it| it == name),
            "names '{name}', which does not exist{}",
            hint()
        );
        Ok(name.to_owned())
    }

    /// The name with its sigil, and the number of parameters, of the type or attribute that `user` refers to.
    fn resolve(self, user: Op, symbol: SymbolRef) -> Result<(String, usize)> {
        let scope = if symbol.nested.is_some() {
            self.module
        } else {
            self.ir
        };
        let found = scope
            .symbols()
            .resolve(symbol)
            .filter(|&(ir, op)| ir.is::<DefineType>(op) || ir.is::<DefineAttribute>(op));
        let missing = || {
            self.ir.error(
                user,
                format_args!(
                    "refers to {}, which is no type or attribute",
                    symbol.to_attr()
                ),
            )
        };
        let (ir, op) = found.ok_or_else(missing)?;
        let sigil = if ir.is::<DefineType>(op) { '!' } else { '#' };
        Ok((
            format!("{sigil}{}", full_name(ir, op)),
            fields_of::<Parameters>(ir, op).len(),
        ))
    }

    fn parametric(self, definition: Op) -> Result<&'static ParametricDef> {
        let (rules, fields) = (
            self.rules(definition)?,
            fields_of::<Parameters>(self.ir, definition),
        );
        let specs = fields
            .iter()
            .map(|field| AttrSpec::of::<Attr>(field.name.as_str()))
            .collect();
        let mut def = ParametricDef::new(&full_name(self.ir, definition), "", specs);
        def.validator = Some(Box::new(move |parameters| {
            let mut matcher = Matcher::new(&rules.rules);
            fields
                .iter()
                .zip(parameters)
                .try_for_each(|(field, &attr)| {
                    let outcome = matcher.check(rules.variables[&field.constraint], attr);
                    outcome.map_err(|why| {
                        InvalidParameters::new(format_args!(
                            "the parameter '{}' does not fit: {why}",
                            field.name
                        ))
                    })
                })
        }));
        Ok(Box::leak(Box::new(def)))
    }

    fn operation(self, definition: Op) -> Result<OpKind> {
        let ir = self.ir;
        let region = |field: Field| {
            let region = ir.defined_by::<RegionOf>(field.constraint);
            let arguments = region.and_then(|it| {
                it.constrains_arguments(ir)
                    .map(|_| it.arguments(ir).to_vec())
            });
            RegionShape {
                name: field.name,
                arguments,
                blocks: region.and_then(|region| region.blocks(ir)?.try_into().ok()),
            }
        };
        let shape = Arc::new(Shape {
            rules: self.rules(definition)?,
            operands: fields_of::<Operands>(ir, definition),
            results: fields_of::<Results>(ir, definition),
            attrs: fields_of::<Attributes>(ir, definition),
            regions: fields_of::<Regions>(ir, definition)
                .into_iter()
                .map(region)
                .collect(),
        });
        let rule = TypeRule::Satisfies(TypeTest::of::<AnyType>());
        let value = |field: &Field| ValueSpec {
            name: field.name.as_str(),
            arity: field.arity,
            rule,
            effects: &[],
        };
        let mut def = OpDef::new(&full_name(ir, definition), "");
        def.operands = shape.operands.iter().map(value).collect();
        def.results = match shape.has_result_sizes() {
            true => vec![ValueSpec {
                name: "results",
                arity: Arity::Variadic,
                rule,
                effects: &[],
            }],
            false => shape.results.iter().map(value).collect(),
        };
        def.attrs = shape
            .attrs
            .iter()
            .map(|field| AttrSpec::of::<Attr>(field.name.as_str()))
            .collect();
        def.regions = shape
            .regions
            .iter()
            .map(|it| PartSpec {
                name: it.name.as_str(),
                arity: Arity::One,
            })
            .collect();
        def.interfaces.add_with::<dyn Verify>(move |op| {
            Box::new(Instance {
                op,
                shape: Arc::clone(&shape),
            })
        });
        Ok(OpKind::new(def))
    }
}
