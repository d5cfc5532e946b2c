//! `cfg.post` and `cfg.await`, by which the threads of a pipelined loop wait for each other.
//!
//! ```text
//! cfg.post %value, %counter    =>   *counter = value
//! cfg.await %least, %counter   =>   while (*counter < least) sched_yield()
//! ```

use terrace_dialects::arith::IntPredicate;
use terrace_dialects::cfg::{Await, Br, Call, CmpIBr, Load, Post, Ptr, Store};
use terrace_dialects::func::Return;
use terrace_ir::prelude::*;

use super::helper::add_function;
use crate::conversions::libc::Libc;

/// Replaces both ops, in the functions `members`, by calls.
pub(super) fn lower(module: &mut Ir, members: &[Op], libc: &Libc) -> Result {
    replace_by_calls(module, members, Post::kind(), "thread.post", build_post)?;
    replace_by_calls(module, members, Await::kind(), "thread.await", |builder| {
        build_await(builder, libc)
    })
}

/// Makes each op of `kind` call one new function, which takes an `index` and a pointer and whose
/// body `build` fills in.
fn replace_by_calls(
    module: &mut Ir,
    members: &[Op],
    kind: OpKind,
    name: &str,
    build: impl FnOnce(&mut Builder<'_>) -> Result,
) -> Result {
    let name = module.unused_symbol(name);
    let mut first_caller = None;
    for &member in members {
        let Some(ir) = module.nested_mut(member) else {
            continue;
        };
        for op in crate::walk::ops(ir) {
            if ir.kind(op) != kind {
                continue;
            }
            let args = ir.operands(op).to_vec();
            Call::build(&mut Builder::before(ir, op), name.into(), &args, &[]);
            ir.erase_op(op)?;
            first_caller.get_or_insert(member);
        }
    }
    let Some(caller) = first_caller else {
        return Ok(());
    };
    let inputs = [Type::index(), Ptr::ty()];
    add_function(module, caller, name, &inputs, &[], build)
}

fn build_post(builder: &mut Builder<'_>) -> Result {
    let entry = builder.block();
    let value = builder.args(entry)[0];
    let counter = builder.args(entry)[1];
    Store::build(builder, value, counter);
    Return::build(builder, &[]);
    Ok(())
}

/// A waiting thread gives up its processor, which the thread that it waits for may need.
fn build_await(builder: &mut Builder<'_>, libc: &Libc) -> Result {
    let entry = builder.block();
    let least = builder.args(entry)[0];
    let counter = builder.args(entry)[1];
    let region = builder.body_region();
    let poll = builder.append_block(region, &[]);
    let pause = builder.append_block(region, &[]);
    let done = builder.append_block(region, &[]);
    Br::build(builder, poll);

    builder.set_point(InsertPoint::End(poll));
    let posted = Load::build(builder, counter, Type::index());
    CmpIBr::build(builder, IntPredicate::Slt, posted, least, pause, done);

    builder.set_point(InsertPoint::End(pause));
    let root = builder.root();
    libc.call(builder, root, "sched_yield", &[], &[Type::i32()])?;
    Br::build(builder, poll);

    builder.set_point(InsertPoint::End(done));
    Return::build(builder, &[]);
    Ok(())
}
