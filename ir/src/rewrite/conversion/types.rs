//! Type conversion: the rules that map a type to any number of others, and their application to
//! block arguments and function signatures.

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
        let converted = match self.0.iter().rev().find_map(|rule| rule(ty)) {
            Some(types) => types,
            None => {
                let function = ty.as_function()?;
                let inputs = self.convert_all(&function.inputs);
                let results = self.convert_all(&function.results);
                vec![Type::function(&inputs, &results)]
            }
        };
        (converted != [ty]).then_some(converted)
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
        let inputs = self.convert_all(&signature.inputs);
        let results = self.convert_all(&signature.results);
        if inputs != signature.inputs || results != signature.results {
            let converted = Type::function(&inputs, &results);
            ir.set_attr(root, SIGNATURE_ATTR, Attr::new(AttrKind::Type(converted)));
            self.spread_attrs(ir, ARGUMENT_ATTRS, &signature.inputs);
            self.spread_attrs(ir, RESULT_ATTRS, &signature.results);
        }
        for region in ir.regions(root).to_vec() {
            self.convert_region(ir, region)?;
        }
        Ok(())
    }

    /// The attributes of an argument or result go to the first of its parts.
    fn spread_attrs(&self, ir: &mut Ir, name: &str, types: &[Type]) {
        let Some(AttrKind::Array(entries)) = ir.attr(ir.root(), name).map(Attr::kind) else {
            return;
        };
        let empty = Attr::new(AttrKind::Dictionary(Dictionary::default()));
        let mut spread = Vec::new();
        for (&entry, &ty) in entries.iter().zip(types) {
            let parts = self.convert(ty).map_or(1, |parts| parts.len());
            spread.extend((0..parts).map(|part| if part == 0 { entry } else { empty }));
        }
        ir.set_attr(ir.root(), name, Attr::new(AttrKind::Array(spread)));
    }

    pub(super) fn convert_region(&self, ir: &mut Ir, region: Region) -> Result {
        for block in ir.blocks(region).collect::<Vec<_>>() {
            self.convert_block(ir, block)?;
        }
        Ok(())
    }

    /// Replaces each argument whose type converts by its parts, and a cast of those for its users.
    fn convert_block(&self, ir: &mut Ir, block: Block) -> Result {
        for index in (0..ir.args(block).len()).rev() {
            let old = ir.args(block)[index];
            let ty = ir.ty(old);
            let location = ir.value_location(old);
            let Some(types) = self.convert(ty) else {
                continue;
            };
            let mut parts: Vec<Value> = Vec::with_capacity(types.len());
            for part in types {
                let position = index + 1 + parts.len();
                parts.push(ir.insert_arg(block, position, part, location));
            }
            let mut builder = Builder::new(ir, InsertPoint::Start(block), location);
            let cast = Cast::build(&mut builder, &parts, &[ty]);
            ir.replace_uses(old, cast.outputs(ir)[0]);
            ir.remove_arg(block, index)?;
        }
        Ok(())
    }
}
