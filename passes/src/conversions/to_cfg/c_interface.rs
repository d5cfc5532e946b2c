//! The `_mlir_ciface_` functions, which take each memref as a pointer to its descriptor.

use terrace_dialects::cfg::{Call, Ptr};
use terrace_dialects::func::{Func, Return};
use terrace_dialects::llvm::abi::{
    ARGUMENT_ATTRS, C_INTERFACE_ATTR, C_INTERFACE_PREFIX, Extension, LINKAGE_ATTR, Linkage,
    RESULT_ATTRS,
};
use terrace_ir::prelude::*;

use super::callees::argument_attrs;
use super::descriptor::Convention;
use super::record::Record;

/// A function that asks for a C interface. It is noted before its signature is converted, and built after.
pub(super) struct CInterface {
    function: Op,
    name: Name,
    /// The converted types of each argument.
    inputs: Vec<Vec<Type>>,
    results: Vec<Type>,
    /// How each argument is extended.
    extensions: Vec<Option<Extension>>,
}

impl CInterface {
    /// Those that the `members` of `module` ask for.
    pub(super) fn requested(
        module: &Ir,
        members: &[Op],
        convention: Convention,
    ) -> Result<Vec<Self>> {
        let all: Vec<Self> = members
            .iter()
            .filter_map(|&member| Self::of(module, member, convention))
            .collect();
        for wanted in &all {
            let is_free = module.symbols().get(wanted.c_name()).is_none();
            ensure!(
                module,
                wanted.function,
                is_free,
                "needs the name @{} for its C interface",
                wanted.c_name()
            );
        }
        Ok(all)
    }

    fn c_name(&self) -> Name {
        Name::new(&format!("{C_INTERFACE_PREFIX}{}", self.name))
    }

    fn of(module: &Ir, function: Op, convention: Convention) -> Option<Self> {
        module.attr(function, C_INTERFACE_ATTR)?;
        let signature = module.signature(function)?;
        let convert = |&ty: &Type| {
            convention.types(ty).unwrap_or_else(|| {
                vec![if ty.as_function().is_some() {
                    Ptr::ty()
                } else {
                    ty
                }]
            })
        };
        let (inputs, results) = (
            signature.inputs.iter().map(convert).collect(),
            signature.results.iter().flat_map(convert).collect(),
        );
        let positions = 0..signature.inputs.len();
        let extensions = positions
            .map(|position| Extension::of_argument(module, function, position))
            .collect();
        Some(Self {
            function,
            name: module.symbol_name(function)?,
            inputs,
            results,
            extensions,
        })
    }

    /// A function with a body gets a wrapper that C calls. A declaration gets a body that calls C.
    pub(super) fn build(&self, module: &mut Ir) -> Result {
        let c_name = self.c_name();
        let (location, (inputs, results)) = (module.location(self.function), self.c_signature());
        let context = module.context().clone();
        module.set_attr(self.function, C_INTERFACE_ATTR, None);
        let mut c_function = match module
            .nested_mut(self.function)
            .filter(|function| function.body().is_none())
        {
            Some(declaration) => {
                let entry =
                    declaration.append_block(declaration.body_region(), &self.inputs.concat());
                self.call_c(
                    &mut Builder::new(declaration, InsertPoint::End(entry), location),
                    c_name,
                )?;
                Func::declare(&context, location, &c_name, &inputs, &results)
            }
            None => {
                let mut wrapper = Func::define(&context, location, &c_name, &inputs, &results);
                let entry = wrapper.body().expect("a definition has a body");
                self.call_from_c(&mut Builder::new(
                    &mut wrapper,
                    InsertPoint::End(entry),
                    location,
                ))?;
                wrapper
            }
        };
        self.pass_on_attributes(module, &mut c_function);
        Builder::new(module, InsertPoint::After(self.function), location).insert_nested(c_function);
        Ok(())
    }

    /// Gives the C function the extensions of the original. It is weak if that is, so that it does not clash either.
    fn pass_on_attributes(&self, module: &Ir, c_function: &mut Ir) {
        let root = c_function.root();
        let destination = self.returns_in_memory().then_some(None);
        let extensions: Vec<_> = destination
            .into_iter()
            .chain(self.extensions.iter().copied())
            .collect();
        c_function.set_attr(root, ARGUMENT_ATTRS, argument_attrs(&extensions));
        if !self.returns_in_memory() {
            c_function.set_attr(root, RESULT_ATTRS, module.attr(self.function, RESULT_ATTRS));
        }
        if Linkage::of(module, self.function) == Some(Linkage::Weak) {
            c_function.set_attr(root, LINKAGE_ATTR, module.attr(self.function, LINKAGE_ATTR));
        }
    }

    fn returns_in_memory(&self) -> bool {
        self.results.len() > 1
    }

    fn c_signature(&self) -> (Vec<Type>, Vec<Type>) {
        let inputs = self.inputs.iter().map(|parts| {
            if let [scalar] = parts[..] {
                scalar
            } else {
                Ptr::ty()
            }
        });
        match self.returns_in_memory() {
            true => (
                std::iter::once(Ptr::ty()).chain(inputs).collect(),
                Vec::new(),
            ),
            false => (inputs.collect(), self.results.clone()),
        }
    }

    fn call_from_c(&self, builder: &mut Builder<'_>) -> Result {
        let (root, c_args) = (builder.root(), builder.args(builder.block()).to_vec());
        let (destination, c_args) = c_args.split_at(self.returns_in_memory().into());
        let mut args = Vec::new();
        for (parts, &arg) in self.inputs.iter().zip(c_args) {
            args.extend(if parts.len() == 1 {
                vec![arg]
            } else {
                Record::new(builder, root, parts)?.load(builder, arg)
            });
        }
        let mut results = Call::build(builder, self.name.into(), &args, &self.results)
            .results(builder)
            .to_vec();
        if let &[destination] = destination {
            Record::new(builder, root, &self.results)?.store(
                builder,
                &std::mem::take(&mut results),
                destination,
            );
        }
        Return::build(builder, &results);
        Ok(())
    }

    fn call_c(&self, builder: &mut Builder<'_>, c_name: Name) -> Result {
        let (root, mut args) = (
            builder.root(),
            builder.args(builder.block()).to_vec().into_iter(),
        );
        let returned = self
            .returns_in_memory()
            .then(|| Record::new(builder, root, &self.results))
            .transpose()?;
        let mut c_args = Vec::from_iter(returned.as_ref().map(|record| record.allocate(builder)));
        for parts in &self.inputs {
            let values: Vec<Value> = args.by_ref().take(parts.len()).collect();
            c_args.push(if let [scalar] = values[..] {
                scalar
            } else {
                Record::new(builder, root, parts)?.spill(builder, &values)
            });
        }
        let direct = Call::build(builder, c_name.into(), &c_args, &self.c_signature().1)
            .results(builder)
            .to_vec();
        let results = returned.map_or(direct, |record| record.load(builder, c_args[0]));
        Return::build(builder, &results);
        Ok(())
    }
}
