//! The function through which a program is called, and the buffer that it takes.
//!
//! ```text
//! func @terrace.call(%buffer) { store (call @entry(load %buffer[0], load %buffer[8])), %buffer[16] }
//! ```

use std::collections::HashSet;

use terrace_dialects::{cfg, func};
use terrace_ir::prelude::*;
use terrace_ir::target::{HARNESS, Target};

/// Marks the functions that [`add_harness`] adds.
const HARNESS_ATTR: &str = "terrace.harness";
/// The room for a number in the buffer. A vector has as much for each lane, and is packed.
const SLOT_BYTES: usize = size_of::<u64>();

/// Where a function's arguments and results lie in the buffer.
pub(super) struct BufferLayout {
    pub arguments: Vec<Field>,
    pub results: Vec<Field>,
    pub bytes: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Field {
    pub ty: Type,
    pub offset: usize,
}

impl BufferLayout {
    pub(crate) fn of(signature: &FunctionType) -> Self {
        let mut slots = 0_usize;
        let mut place = |&ty: &Type| {
            let offset = slots * SLOT_BYTES;
            slots = slots.saturating_add(ty.lanes()).min(i32::MAX as usize);
            Field { ty, offset }
        };
        Self {
            arguments: signature.inputs.iter().map(&mut place).collect(),
            results: signature.results.iter().map(&mut place).collect(),
            bytes: slots * SLOT_BYTES,
        }
    }
}

/// Whether `function` is one of those that [`add_harness`] added to `module`.
pub fn is_harness(module: &Ir, function: Op) -> bool {
    module.attr(function, HARNESS_ATTR).is_some()
}

/// Makes a program that calls `entry` of a module that has not been through the target's pipeline.
/// Returns the type of `entry`, for [`Program::load`](super::Program::load).
pub fn add_harness(
    target: &dyn Target,
    module: &mut Ir,
    entry: &str,
) -> Result<&'static FunctionType> {
    let missing = || {
        let message = format_args!("there is no function @{entry}");
        Diagnostic::error(Location::Unknown, message)
    };
    let function = module.symbols().get(Name::new(entry)).ok_or_else(missing)?;
    let signature = module.signature(function).ok_or_else(missing)?;
    for &ty in signature.inputs.iter().chain(&signature.results) {
        ensure!(
            module,
            function,
            fits_buffer(ty),
            "cannot be run as machine code: it takes or returns '{ty}'"
        );
    }

    let users_own: HashSet<Op> = members(module).collect();
    let layout = BufferLayout::of(signature);
    let location = module.location(function);
    let harness = define_harness(module.context(), location, entry, &layout);
    Builder::new(module, InsertPoint::After(function), location).insert_nested(harness);
    target.add_startup(module, layout.bytes)?;
    for member in members(module).collect::<Vec<_>>() {
        if !users_own.contains(&member) {
            module.set_attr(member, HARNESS_ATTR, Flag.to_attr());
        }
    }
    Ok(signature)
}

fn members(module: &Ir) -> impl Iterator<Item = Op> {
    module.body().into_iter().flat_map(|body| module.ops(body))
}

/// Whether `ty` is a number, a vector of numbers or a pointer.
fn fits_buffer(ty: Type) -> bool {
    let element = ty.as_vector().map_or(ty, |vector| vector.element);
    element.width().is_some() || element.is_index() || ty == cfg::Ptr::ty()
}

fn define_harness(context: &Context, location: Location, entry: &str, layout: &BufferLayout) -> Ir {
    let mut harness = func::Func::define(context, location, HARNESS, &[cfg::Ptr::ty()], &[]);
    let body = harness.body().expect("a defined function has a body");
    let buffer = harness.args(body)[0];
    let builder = &mut Builder::new(&mut harness, InsertPoint::End(body), location);

    let mut arguments = Vec::new();
    for field in &layout.arguments {
        let value = cfg::Load::build(builder, buffer, field.ty);
        let load: cfg::Load = builder.defined_by(value).expect("it was just built");
        load.set_offset(builder, field.offset as i64);
        arguments.push(value);
    }
    let result_types: Vec<Type> = layout.results.iter().map(|field| field.ty).collect();
    let call = func::Call::build(builder, Name::new(entry).into(), &arguments, &result_types);
    call.set_no_inline(builder, Some(Flag));
    let results = call.results(builder).to_vec();
    for (result, field) in results.into_iter().zip(&layout.results) {
        cfg::Store::build(builder, result, buffer).set_offset(builder, field.offset as i64);
    }
    func::Return::build(builder, &[]);
    harness
}
