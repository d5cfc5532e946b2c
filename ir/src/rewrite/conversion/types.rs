//! Converting types, block arguments and signatures.

use super::Cast;
use crate::{
    Attr, AttrKind, Block, Builder, Dictionary, InsertPoint, Ir, Op, Region, Result, Type, Value,
};

/// Where a function keeps its signature, and the attributes of its arguments and results.
const SIGNATURE_ATTR: &str = "function_type";
const ARGUMENT_ATTRS: &str = "arg_attrs";
const RESULT_ATTRS: &str = "res_attrs";

type Rule<'a> = Box<dyn Fn(Type) -> Option<Vec<Type>> + Send + Sync + 'a>;

#[derive(Default)]
pub(super) struct TypeRules<'a>(Vec<Rule<'a>>);

impl<'a> TypeRules<'a> {
    pub(super) fn add(&mut self, rule: impl Fn(Type) -> Option<Vec<Type>> + Send + Sync + 'a) {
        self.0.push(Box::new(rule));
    }

    /// What stands for `ty`, or `None` if it stays as it is.
    pub(super) fn convert(&self, ty: Type) -> Option<Vec<Type>> {
        let converted = self.0.iter().rev().find_map(|rule| rule(ty)).or_else(|| {
            let function = ty.as_function()?;
            Some(vec![Type::function(
                &self.convert_all(&function.inputs),
                &self.convert_all(&function.results),
            )])
        });
        converted.filter(|types| *types != [ty])
    }

    pub(super) fn convert_all(&self, types: &[Type]) -> Vec<Type> {
        types
            .iter()
            .flat_map(|&ty| self.convert(ty).unwrap_or_else(|| vec![ty]))
            .collect()
    }

    /// A type that converts among those of the op's operands, results and block arguments.
    pub(super) fn first_converting(&self, ir: &Ir, op: Op) -> Option<Type> {
        if self.0.is_empty() {
            return None;
        }
        let args = ir
            .regions(op)
            .iter()
            .flat_map(|&region| ir.blocks(region))
            .flat_map(|block| ir.args(block));
        let values = ir.operands(op).iter().chain(ir.results(op)).chain(args);
        values
            .map(|&value| ir.ty(value))
            .find(|&ty| self.convert(ty).is_some())
    }

    /// Converts the signature and blocks of the function at the root of `ir`.
    pub(super) fn convert_function(&self, ir: &mut Ir) -> Result {
        let root = ir.root();
        let Some(signature) = ir.signature(root) else {
            return Ok(());
        };
        let (inputs, results) = (
            self.convert_all(&signature.inputs),
            self.convert_all(&signature.results),
        );
        if inputs != signature.inputs || results != signature.results {
            ir.set_attr(
                root,
                SIGNATURE_ATTR,
                Attr::new(AttrKind::Type(Type::function(&inputs, &results))),
            );
            self.spread_attrs(ir, ARGUMENT_ATTRS, &signature.inputs);
            self.spread_attrs(ir, RESULT_ATTRS, &signature.results);
        }
        ir.regions(root)
            .to_vec()
            .into_iter()
            .try_for_each(|region| self.convert_region(ir, region))
    }

    /// The attributes of an argument or result go to the first of its parts.
    fn spread_attrs(&self, ir: &mut Ir, name: &str, types: &[Type]) {
        let Some(AttrKind::Array(entries)) = ir.attr(ir.root(), name).map(Attr::kind) else {
            return;
        };
        let empty = Attr::new(AttrKind::Dictionary(Dictionary::default()));
        let spread = entries.iter().zip(types).flat_map(|(&entry, &ty)| {
            std::iter::once(entry)
                .chain(std::iter::repeat(empty))
                .take(self.convert_all(&[ty]).len())
        });
        ir.set_attr(
            ir.root(),
            name,
            Attr::new(AttrKind::Array(spread.collect())),
        );
    }

    pub(super) fn convert_region(&self, ir: &mut Ir, region: Region) -> Result {
        ir.blocks(region)
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|block| self.convert_block(ir, block))
    }

    fn convert_block(&self, ir: &mut Ir, block: Block) -> Result {
        for index in (0..ir.args(block).len()).rev() {
            let old = ir.args(block)[index];
            let (ty, location) = (ir.ty(old), ir.value_location(old));
            let Some(types) = self.convert(ty) else {
                continue;
            };
            let parts: Vec<Value> = (index + 1..)
                .zip(types)
                .map(|(at, part)| ir.insert_arg(block, at, part, location))
                .collect();
            let cast = Cast::build(
                &mut Builder::new(ir, InsertPoint::Start(block), location),
                &parts,
                &[ty],
            );
            ir.replace_uses(old, cast.outputs(ir)[0]);
            ir.remove_arg(block, index)?;
        }
        Ok(())
    }
}
