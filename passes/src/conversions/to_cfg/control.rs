//! Branches, calls, and the ops that only choose among values.

use terrace_dialects::{arith, cf, cfg, func, llvm};
use terrace_ir::prelude::*;
use terrace_ir::rewrite::{Conversion, Converter};

pub(super) fn add_lowerings(conversion: Conversion<'_>) -> Conversion<'_> {
    conversion
        .with_type(|ty| ty.as_function().map(|_| vec![cfg::Ptr::ty()]))
        .with(|op: cf::Br, converter| converter.retype_as(op, cfg::Br::kind()).map(drop))
        .with(|op: func::Call, converter| call(op.into(), cfg::Call::kind(), converter))
        .with(|op: func::CallIndirect, converter| call(op.into(), cfg::CallIndirect::kind(), converter))
        .with(conditional_branch)
        .with(switch)
        .with(assertion)
        .with(function_constant)
        .with(undefined)
        .with(select)
        .legal_op::<arith::Select>()
}

fn call(op: Op, kind: OpKind, converter: &mut Converter<'_>) -> Result {
    let call = converter.retype_as(op, kind)?;
    ["arg_attrs", "res_attrs"].into_iter().for_each(|name| converter.set_attr(call, name, None));
    Ok(())
}

fn conditional_branch(op: cf::CondBr, converter: &mut Converter<'_>) -> Result {
    let weights = converter.attr(op, "branch_weights");
    let branch = converter.retype_as(op, cfg::CondBr::kind())?;
    converter.set_attr(branch, "branch_weights", None);
    converter.set_attr(branch, "weights", weights);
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
    let parts: Vec<Value> = types.into_iter().map(|ty| cfg::Undef::build(converter, ty)).collect();
    converter.replace(op, &parts)
}

fn select(op: arith::Select, converter: &mut Converter<'_>) -> Result {
    let (condition, if_true, if_false) = (op.condition(converter), op.if_true(converter), op.if_false(converter));
    let pairs = converter.parts(if_true).into_iter().zip(converter.parts(if_false));
    let parts: Vec<Value> =
        pairs.map(|(if_true, if_false)| arith::Select::build(converter, condition, if_true, if_false)).collect();
    converter.replace(op, &parts)
}
