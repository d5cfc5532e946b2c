//! Branches, calls, and the ops that only choose among values.

use terrace_dialects::cfg::WEIGHTS_ATTR;
use terrace_dialects::llvm::abi::{self, ARGUMENT_ATTRS, Extension};
use terrace_dialects::{arith, cf, cfg, func, llvm};
use terrace_ir::prelude::*;
use terrace_ir::rewrite::{Conversion, Converter};

use super::callees;
use super::libc::Libc;
use super::unranked::{self, Trip};

pub(super) fn add_lowerings<'a>(conversion: Conversion<'a>, libc: &'a Libc) -> Conversion<'a> {
    conversion
        .with_type(|ty| ty.as_function().map(|_| vec![cfg::Ptr::ty()]))
        .with(|op: cf::Br, converter| converter.retype_as(op, cfg::Br::kind()).map(drop))
        .with(|op: func::Call, converter| call(op.into(), converter, libc))
        .with(|op: func::CallIndirect, converter| call(op.into(), converter, libc))
        .with(|op: func::Return, converter| leave(op, converter, libc))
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
    let (operands, types) = (
        converter.operands(op).to_vec(),
        converter.types(converter.results(op)),
    );
    let (args, converted) = (
        converter.parts_of_all(&operands),
        converter.converted_types(&types),
    );
    let call: Op = match converter
        .cast::<func::Call>(op)
        .map(|direct| direct.callee(converter))
    {
        Some(callee) => cfg::Call::build(converter, callee, &args, &converted).into(),
        None => cfg::CallIndirect::build(converter, args[0], &args[1..], &converted).into(),
    };
    let (no_inline, mut results) = (
        converter.attr(op, "no_inline"),
        converter.results(call).to_vec(),
    );
    converter.set_attr(call, "no_inline", no_inline);
    let arg_attrs = converted_argument_attrs(converter, op)?;
    converter.set_attr(call, ARGUMENT_ATTRS, arg_attrs);
    unranked::relocate(converter, op, libc, Trip::FromHeap, &types, &mut results)?;
    converter.replace(op, &results)
}

/// The extensions that `call` itself asks for, at the positions that its arguments have once they are converted.
fn converted_argument_attrs(converter: &Converter<'_>, call: Op) -> Result<Option<Attr>> {
    abi::check_attributes(converter, call)?;
    let args = converter
        .interface::<dyn CallLike>(call)
        .expect("the op is a call")
        .call_args(converter);
    let mut extensions = Vec::new();
    for (position, &arg) in args.iter().enumerate() {
        let parts = converter.converted_types(&[converter.ty(arg)]).len();
        extensions.extend(std::iter::repeat_n(
            Extension::of_argument(converter, call, position),
            parts,
        ));
    }
    Ok(callees::argument_attrs(&extensions))
}

fn fork(op: cfg::Fork, converter: &mut Converter<'_>) -> Result {
    let (callee, is_worthwhile, args) = (
        op.callee(converter),
        op.is_worthwhile(converter),
        op.args(converter).to_vec(),
    );
    let args = converter.parts_of_all(&args);
    let pipelined = op.pipelined(converter);
    cfg::Fork::build(converter, callee, is_worthwhile, &args).set_pipelined(converter, pipelined);
    converter.replace(op, &[])
}

fn leave(op: func::Return, converter: &mut Converter<'_>, libc: &Libc) -> Result {
    let values = op.values(converter).to_vec();
    let (types, mut parts) = (converter.types(&values), converter.parts_of_all(&values));
    unranked::relocate(converter, op.into(), libc, Trip::ToHeap, &types, &mut parts)?;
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
    let (condition, message) = (op.condition(converter), op.message(converter));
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
    let (condition, if_true, if_false) = (
        op.condition(converter),
        op.if_true(converter),
        op.if_false(converter),
    );
    let pairs = converter
        .parts(if_true)
        .into_iter()
        .zip(converter.parts(if_false));
    let parts: Vec<Value> = pairs
        .map(|(if_true, if_false)| arith::Select::build(converter, condition, if_true, if_false))
        .collect();
    converter.replace(op, &parts)
}
