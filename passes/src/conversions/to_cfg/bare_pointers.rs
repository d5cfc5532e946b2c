//! `llvm.bareptr`: a function that takes and returns each memref as a single pointer.
//!
//! It is converted like any other. Then its signature and its calls lose the fields that the
//! memref's type gives:
//!
//! ```text
//! @f(%allocated, %aligned, %offset, %size, %stride)    =>    @f(%aligned)
//! ```

use rustc_hash::FxHashMap;
use terrace_dialects::llvm::abi::{
    ARGUMENT_ATTRS, BARE_POINTERS_ATTR, C_INTERFACE_ATTR, RESULT_ATTRS,
};
use terrace_dialects::{arith, cfg, func};
use terrace_ir::prelude::*;

use super::descriptor::{Convention, is_bare};

/// What becomes of one converted argument or result.
#[derive(Clone, Copy, PartialEq)]
enum Field {
    Passed,
    /// The allocated pointer, which is taken to be the aligned one that follows it.
    SameAsNext,
    Known(i64),
}

struct Signature {
    inputs: Vec<Field>,
    results: Vec<Field>,
}

/// The functions of a module that have the attribute.
pub(super) struct BareFunctions(FxHashMap<Name, Signature>);

impl BareFunctions {
    /// Notes them before their signatures are converted, and removes the attribute.
    pub(super) fn take(module: &mut Ir, members: &[Op], convention: Convention) -> Result<Self> {
        let mut found = FxHashMap::default();
        for &function in members {
            let Some(name) = module.symbol_name(function) else {
                continue;
            };
            let Some(signature) = module.signature(function) else {
                continue;
            };
            if module.attr(function, BARE_POINTERS_ATTR).is_none() {
                continue;
            }
            let inputs = fields(module, function, &signature.inputs)?;
            let results = fields(module, function, &signature.results)?;
            module.set_attr(function, BARE_POINTERS_ATTR, None);
            // As in MLIR: C can call it as it is.
            module.set_attr(function, C_INTERFACE_ATTR, None);
            let has_memrefs = inputs
                .iter()
                .chain(&results)
                .any(|&field| field != Field::Passed);
            if has_memrefs && convention == Convention::Descriptors {
                found.insert(name, Signature { inputs, results });
            }
        }
        Ok(Self(found))
    }

    /// Narrows them, and their calls, in the converted `module`.
    pub(super) fn narrow(&self, module: &mut Ir) -> Result {
        if self.0.is_empty() {
            return Ok(());
        }
        module.edit_children(|functions| {
            for function in functions.iter_mut() {
                self.narrow_within(function)?;
            }
            Ok(())
        })
    }

    fn narrow_within(&self, function: &mut Ir) -> Result {
        for address in function.find_all::<cfg::AddressOf>() {
            let name = address.symbol(function).root;
            let is_bare = self.0.contains_key(&name);
            ensure!(
                function,
                address,
                !is_bare,
                "takes @{name} as a value, which '{BARE_POINTERS_ATTR}' rules out"
            );
        }
        for call in function.find_all::<cfg::Call>() {
            if let Some(signature) = self.0.get(&call.callee(function).root) {
                signature.narrow_call(&mut Builder::before(function, call), call)?;
            }
        }
        if let Some(name) = function.symbol_name(function.root())
            && let Some(signature) = self.0.get(&name)
        {
            signature.narrow_function(function)?;
        }
        Ok(())
    }
}

fn fields(ir: &Ir, function: Op, types: &[Type]) -> Result<Vec<Field>> {
    let mut fields = Vec::new();
    for &ty in types {
        if Convention::Descriptors.types(ty).is_none() {
            fields.push(Field::Passed);
            continue;
        }
        let memref = ty.as_memref().filter(|memref| is_bare(memref));
        let Some((memref, layout)) = memref.and_then(|memref| Some((memref, memref.strided()?)))
        else {
            let why = "its type has to give its sizes, strides and offset";
            return Err(ir.error(
                function,
                format_args!("cannot pass '{ty}' as a bare pointer: {why}"),
            ));
        };
        let numbers = std::iter::once(&layout.offset)
            .chain(&memref.shape)
            .chain(&layout.strides);
        fields.extend([Field::SameAsNext, Field::Passed]);
        fields.extend(numbers.flatten().map(|&number| Field::Known(number)));
    }
    Ok(fields)
}

/// Those of `all`, one for each field, that are passed.
fn passed<T: Copy>(fields: &[Field], all: &[T]) -> Vec<T> {
    all.iter()
        .zip(fields)
        .filter(|&(_, &field)| field == Field::Passed)
        .map(|(&item, _)| item)
        .collect()
}

/// A value for each field, from those that are passed.
fn restore(builder: &mut Builder<'_>, fields: &[Field], passed: &[Value]) -> Vec<Value> {
    let mut values = Vec::new();
    let mut next = 0;
    for &field in fields {
        values.push(match field {
            Field::Known(number) => arith::index(builder, number),
            Field::SameAsNext | Field::Passed => passed[next],
        });
        if field == Field::Passed {
            next += 1;
        }
    }
    values
}

fn narrowed_attrs(ir: &Ir, op: Op, name: &str, fields: &[Field]) -> Option<Attr> {
    let all = ir.attr(op, name)?.get::<Vec<Dictionary>>()?;
    Some(passed(fields, &all).to_attr())
}

impl Signature {
    fn narrow_call(&self, builder: &mut Builder<'_>, call: cfg::Call) -> Result {
        let callee = call.callee(builder);
        let args = passed(&self.inputs, call.args(builder));
        let types = passed(&self.results, &builder.types(call.results(builder)));
        let narrowed = cfg::Call::build(builder, callee, &args, &types);
        let no_inline = builder.attr(call, "no_inline");
        builder.set_attr(narrowed, "no_inline", no_inline);
        let arg_attrs = narrowed_attrs(builder, call.into(), ARGUMENT_ATTRS, &self.inputs);
        builder.set_attr(narrowed, ARGUMENT_ATTRS, arg_attrs);

        let returned = narrowed.results(builder).to_vec();
        let results = restore(builder, &self.results, &returned);
        builder.replace_op(call, &results)
    }

    fn narrow_function(&self, function: &mut Ir) -> Result {
        let root = function.root();
        let wide = function.signature(root).expect("it is a function");
        let ty = Type::function(
            &passed(&self.inputs, &wide.inputs),
            &passed(&self.results, &wide.results),
        );
        function.set_attr(root, "function_type", ty.to_attr());
        for (name, fields) in [
            (ARGUMENT_ATTRS, &self.inputs),
            (RESULT_ATTRS, &self.results),
        ] {
            function.set_attr(root, name, narrowed_attrs(function, root, name, fields));
        }

        let Some(entry) = function.body() else {
            return Ok(());
        };
        let args = function.args(entry).to_vec();
        let kept = passed(&self.inputs, &args);
        let location = function.location(root);
        let builder = &mut Builder::new(function, InsertPoint::Start(entry), location);
        let restored = restore(builder, &self.inputs, &kept);
        for (arg, value) in args.into_iter().zip(restored) {
            if arg != value {
                function.replace_uses(arg, value);
            }
        }
        function.retain_args(entry, |arg| kept.contains(&arg))?;
        for exit in function.find_all::<func::Return>() {
            let values = passed(&self.results, exit.values(function));
            function.set_operand_group(exit, 0, &values);
        }
        Ok(())
    }
}
