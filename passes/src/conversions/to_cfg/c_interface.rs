//! The `_mlir_ciface_` functions, which take each memref as a pointer to its descriptor.
//!
//! ```text
//! @f(%m: memref<?xf32>)   =>   @f(%allocated, %aligned, %offset, %size, %stride)
//!                              @_mlir_ciface_f(%p): loads the five fields from %p, and calls @f
//! ```
//!
//! Several results are returned through a pointer that comes first.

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

/// A function that asks for a C interface. It is noted before its signature is converted, and built
/// after.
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
        let convert = |&ty: &Type| match convention.types(ty) {
            Some(fields) => fields,
            None if ty.as_function().is_some() => vec![Ptr::ty()],
            None => vec![ty],
        };
        let inputs = signature.inputs.iter().map(convert).collect();
        let results = signature.results.iter().flat_map(convert).collect();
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
        let location = module.location(self.function);
        let FunctionType { inputs, results } = self.c_signature();
        module.set_attr(self.function, C_INTERFACE_ATTR, None);

        let mut c_function;
        if let Some(declaration) = module.nested_mut(self.function)
            && declaration.body().is_none()
        {
            let entry = declaration.append_block(declaration.body_region(), &self.inputs.concat());
            let builder = &mut Builder::new(declaration, InsertPoint::End(entry), location);
            self.call_c(builder, c_name)?;
            c_function = Func::declare(module.context(), location, &c_name, &inputs, &results);
        } else {
            c_function = Func::define(module.context(), location, &c_name, &inputs, &results);
            let entry = c_function.body().expect("a definition has a body");
            let builder = &mut Builder::new(&mut c_function, InsertPoint::End(entry), location);
            self.call_from_c(builder)?;
        }
        self.pass_on_attributes(module, &mut c_function);
        Builder::new(module, InsertPoint::After(self.function), location).insert_nested(c_function);
        Ok(())
    }

    /// Gives the C function the extensions of the original. It is weak if that is, so that it does
    /// not clash either.
    fn pass_on_attributes(&self, module: &Ir, c_function: &mut Ir) {
        let root = c_function.root();
        let mut extensions = self.extensions.clone();
        if self.returns_in_memory() {
            extensions.insert(0, None);
        }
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

    fn c_signature(&self) -> FunctionType {
        let mut inputs = Vec::new();
        let mut results = self.results.clone();
        if self.returns_in_memory() {
            inputs.push(Ptr::ty());
            results.clear();
        }
        for parts in &self.inputs {
            inputs.push(match parts[..] {
                [scalar] => scalar,
                _ => Ptr::ty(),
            });
        }
        FunctionType { inputs, results }
    }

    /// Builds the body of the C function, which calls the original.
    fn call_from_c(&self, builder: &mut Builder<'_>) -> Result {
        let root = builder.root();
        let mut c_args = builder.args(builder.block()).to_vec();
        let destination = self.returns_in_memory().then(|| c_args.remove(0));
        let mut args = Vec::new();
        for (parts, arg) in self.inputs.iter().zip(c_args) {
            if parts.len() == 1 {
                args.push(arg);
            } else {
                args.extend(Record::new(builder, root, parts)?.load(builder, arg));
            }
        }

        let call = Call::build(builder, self.name.into(), &args, &self.results);
        let results = call.results(builder).to_vec();
        if let Some(destination) = destination {
            Record::new(builder, root, &self.results)?.store(builder, &results, destination);
            Return::build(builder, &[]);
        } else {
            Return::build(builder, &results);
        }
        Ok(())
    }

    /// Builds a body for the original, which calls the C function.
    fn call_c(&self, builder: &mut Builder<'_>, c_name: Name) -> Result {
        let root = builder.root();
        let mut c_args = Vec::new();
        let mut returned = None;
        if self.returns_in_memory() {
            let record = Record::new(builder, root, &self.results)?;
            c_args.push(record.allocate(builder));
            returned = Some(record);
        }
        let mut args = builder.args(builder.block()).to_vec().into_iter();
        for parts in &self.inputs {
            let values: Vec<Value> = args.by_ref().take(parts.len()).collect();
            c_args.push(match values[..] {
                [scalar] => scalar,
                _ => Record::new(builder, root, parts)?.spill(builder, &values),
            });
        }

        let call = Call::build(builder, c_name.into(), &c_args, &self.c_signature().results);
        let results = match returned {
            Some(record) => record.load(builder, c_args[0]),
            None => call.results(builder).to_vec(),
        };
        Return::build(builder, &results);
        Ok(())
    }
}
