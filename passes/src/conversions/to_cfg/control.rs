//! Branches, calls, and the ops that only choose among values.
//!
//! Each passes on the fields of a memref's descriptor in the place of the memref:
//!
//! ```text
//! cf.br ^next(%m)   =>   cfg.br ^next(%allocated, %aligned, %offset, %size, %stride)
//! ```

use terrace_dialects::cfg::WEIGHTS_ATTR;
use terrace_dialects::llvm::abi::{self, ARGUMENT_ATTRS, Extension};
use terrace_dialects::{arith, cf, cfg, func, llvm};
use terrace_ir::prelude::*;
use terrace_ir::rewrite::{Conversion, Converter};

use super::callees;
use crate::conversions::libc::Libc;

use super::unranked::{self, Direction};

pub(super) fn add_lowerings<'a>(conversion: Conversion<'a>, libc: &'a Libc) -> Conversion<'a> {
    conversion
        .with_type(|ty| ty.as_function().map(|_| vec![cfg::Ptr::ty()]))
        .with(|op: cf::Br, converter| converter.retype_as(op, cfg::Br::kind()).map(drop))
        .with(|op: func::Call, converter| call(op.into(), converter, libc))
        .with(|op: func::CallIndirect, converter| call(op.into(), converter, libc))
        .with(|op: func::Return, converter| function_return(op, converter, libc))
        .legal_op::<func::Return>()
        .with(fork)
        .legal_op::<cfg::Fork>()
        .with(conditional_branch)
        .with(switch)
        .with(assertion)
        .with(function_constant)
        .with(undefined)
        .with(select)
        .legal_op::<arith::Select>()
}

fn call(op: Op, converter: &mut Converter<'_>, libc: &Libc) -> Result {
    let operands = converter.operands(op).to_vec();
    let types = converter.types(converter.results(op));
    let args = converter.parts_of_all(&operands);
    let converted = converter.converted_types(&types);
    let call: Op = if let Some(direct) = converter.cast::<func::Call>(op) {
        let callee = direct.callee(converter);
        cfg::Call::build(converter, callee, &args, &converted).into()
    } else {
        cfg::CallIndirect::build(converter, args[0], &args[1..], &converted).into()
    };
    let no_inline = converter.attr(op, "no_inline");
    let mut results = converter.results(call).to_vec();
    converter.set_attr(call, "no_inline", no_inline);
    let arg_attrs = converted_argument_attrs(converter, op)?;
    converter.set_attr(call, ARGUMENT_ATTRS, arg_attrs);
    unranked::relocate(
        converter,
        op,
        libc,
        Direction::FromHeap,
        &types,
        &mut results,
    )?;
    converter.replace(op, &results)
}

/// The extensions that `call` itself asks for, at the positions that its arguments have once they
/// are converted.
fn converted_argument_attrs(converter: &Converter<'_>, call: Op) -> Result<Option<Attr>> {
    abi::check_attributes(converter, call)?;
    let args = converter
        .interface::<dyn CallLike>(call)
        .expect("the op is a call")
        .call_args(converter);
    let mut extensions = Vec::new();
    for (position, &arg) in args.iter().enumerate() {
        let parts = converter.converted_types(&[converter.ty(arg)]).len();
        let extension = Extension::of_argument(converter, call, position);
        extensions.extend(std::iter::repeat_n(extension, parts));
    }
    Ok(callees::argument_attrs(&extensions))
}

fn fork(op: cfg::Fork, converter: &mut Converter<'_>) -> Result {
    let callee = op.callee(converter);
    let is_worthwhile = op.is_worthwhile(converter);
    let args = op.args(converter).to_vec();
    let args = converter.parts_of_all(&args);
    let pipelined = op.pipelined(converter);
    cfg::Fork::build(converter, callee, is_worthwhile, &args).set_pipelined(converter, pipelined);
    converter.replace(op, &[])
}

fn function_return(op: func::Return, converter: &mut Converter<'_>, libc: &Libc) -> Result {
    let values = op.values(converter).to_vec();
    let types = converter.types(&values);
    let mut parts = converter.parts_of_all(&values);
    unranked::relocate(
        converter,
        op.into(),
        libc,
        Direction::ToHeap,
        &types,
        &mut parts,
    )?;
    func::Return::build(converter, &parts);
    converter.replace(op, &[])
}

fn conditional_branch(op: cf::CondBr, converter: &mut Converter<'_>) -> Result {
    let weights = converter.attr(op, "branch_weights");
    let branch = converter.retype_as(op, cfg::CondBr::kind())?;
    converter.set_attr(branch, "branch_weights", None);
    converter.set_attr(branch, WEIGHTS_ATTR, weights);
    Ok(())
}

fn switch(op: cf::Switch, converter: &mut Converter<'_>) -> Result {
    let values = op.values(converter).into_boxed_slice();
    let switch = converter.retype_as(op, cfg::Switch::kind())?;
    converter.set_attr(switch, "case_values", values.to_attr());
    Ok(())
}

fn assertion(op: cf::Assert, converter: &mut Converter<'_>) -> Result {
    let condition = op.condition(converter);
    let message = op.message(converter);
    cfg::Check::build(converter, condition, message);
    converter.replace(op, &[])
}

fn function_constant(op: func::Constant, converter: &mut Converter<'_>) -> Result {
    let symbol = op.value(converter);
    let address = cfg::AddressOf::build(converter, symbol);
    converter.replace(op, &[address])
}

fn undefined(op: llvm::Undef, converter: &mut Converter<'_>) -> Result {
    let types = converter.converted_types(&converter.types(converter.results(op)));
    let parts: Vec<Value> = types
        .into_iter()
        .map(|ty| cfg::Undef::build(converter, ty))
        .collect();
    converter.replace(op, &parts)
}

fn select(op: arith::Select, converter: &mut Converter<'_>) -> Result {
    let condition = op.condition(converter);
    let if_true = op.if_true(converter);
    let if_false = op.if_false(converter);
    let pairs = converter
        .parts(if_true)
        .into_iter()
        .zip(converter.parts(if_false));
    let parts: Vec<Value> = pairs
        .map(|(if_true, if_false)| arith::Select::build(converter, condition, if_true, if_false))
        .collect();
    converter.replace(op, &parts)
}
