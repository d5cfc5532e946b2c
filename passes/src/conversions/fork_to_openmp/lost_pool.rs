//! The test for a thread whose pool of workers was lost in a `fork` of the process.
//!
//! The GNU runtime keeps a pool for each thread that starts teams. The thread that survives a
//! `fork` still has its pool, but not the workers, and would wait for them for ever. A team of one
//! leaves the pool alone. In C, the test is:
//!
//! ```c
//! static int once, owner;
//! static void note_owner(void) { owner = once > 3 ? 0 : getpid(); }
//! static bool pool_is_lost(void) {
//!   pthread_once(&once, note_owner);
//!   return getpid() != owner && gettid() == getpid();
//! }
//! ```
//!
//! The process may have forked before the first test, or before this code was loaded, with a pool
//! that other code had started. No `pthread_atfork` handler could see that. But while glibc runs a
//! once-routine, it keeps the number of forks since the last `exec` in the control word, above two
//! bits of state.

use terrace_dialects::arith::{self, CmpI, IntPredicate, Select};
use terrace_dialects::cfg::{AddressOf, Br, CmpIBr, Global, Load, Store};
use terrace_dialects::func::Return;
use terrace_ir::prelude::*;

use super::helper::add_function;
use crate::conversions::libc::Libc;

const INT_BYTES: i64 = 4;
/// The largest control word of a process that has not been forked.
const MAX_UNFORKED_CONTROL: i64 = 3;

/// The test's two variables.
#[derive(Clone, Copy)]
struct State {
    once: Name,
    /// The process in which pools can be trusted, or 0.
    owner: Name,
}

/// Adds the test to `module`, before `user`. Returns the name of a function that takes nothing and
/// gives an `i1`.
pub(super) fn define(module: &mut Ir, user: Op, libc: &Libc) -> Result<Name> {
    let state = State {
        once: add_int(module, user, "thread.once"),
        owner: add_int(module, user, "thread.owner"),
    };
    let note_owner = module.unused_symbol("thread.note_owner");
    add_function(module, user, note_owner, &[], &[], |builder| {
        build_note_owner(builder, state, libc)
    })?;
    let test = module.unused_symbol("thread.pool_is_lost");
    add_function(module, user, test, &[], &[Type::i1()], |builder| {
        build_test(builder, state, note_owner, libc)
    })?;
    Ok(test)
}

fn add_int(module: &mut Ir, user: Op, name: &str) -> Name {
    let name = module.unused_symbol(name);
    let global = Global::build(
        &mut Builder::before(module, user),
        SymbolName(name),
        INT_BYTES,
        INT_BYTES,
    );
    module.set_attr(global, "sym_visibility", Attr::string("private"));
    name
}

fn load_int(builder: &mut Builder<'_>, global: Name) -> Value {
    let address = AddressOf::build(builder, global.into());
    Load::build(builder, address, Type::i32())
}

fn call_for_int(
    builder: &mut Builder<'_>,
    libc: &Libc,
    name: &'static str,
    args: &[Value],
) -> Result<Value> {
    let root = builder.root();
    Ok(libc.call(builder, root, name, args, &[Type::i32()])?[0])
}

fn build_note_owner(builder: &mut Builder<'_>, state: State, libc: &Libc) -> Result {
    let control = load_int(builder, state.once);
    let limit = arith::int(builder, MAX_UNFORKED_CONTROL, Type::i32());
    let was_forked = CmpI::build(builder, IntPredicate::Ugt, control, limit);
    let nobody = arith::int(builder, 0, Type::i32());
    let process = call_for_int(builder, libc, "getpid", &[])?;
    let owner = Select::build(builder, was_forked, nobody, process);
    let address = AddressOf::build(builder, state.owner.into());
    Store::build(builder, owner, address);
    Return::build(builder, &[]);
    Ok(())
}

fn build_test(builder: &mut Builder<'_>, state: State, note_owner: Name, libc: &Libc) -> Result {
    let region = builder.body_region();
    let forked = builder.append_block(region, &[]);
    let done = builder.append_block(region, &[Type::i1()]);
    let finish_with = |answer| Successor {
        block: done,
        args: vec![answer],
    };

    let once = AddressOf::build(builder, state.once.into());
    let routine = AddressOf::build(builder, note_owner.into());
    call_for_int(builder, libc, "pthread_once", &[once, routine])?;
    let process = call_for_int(builder, libc, "getpid", &[])?;
    let owner = load_int(builder, state.owner);
    let no = arith::int(builder, 0, Type::i1());
    let trusted = finish_with(no);
    CmpIBr::build(builder, IntPredicate::Eq, process, owner, trusted, forked);

    // The survivor has the id of the process. Any other thread is new, and so is its pool.
    builder.set_point(InsertPoint::End(forked));
    let thread = call_for_int(builder, libc, "gettid", &[])?;
    let is_survivor = CmpI::build(builder, IntPredicate::Eq, thread, process);
    Br::build(builder, finish_with(is_survivor));

    builder.set_point(InsertPoint::End(done));
    let answer = builder.args(done)[0];
    Return::build(builder, &[answer]);
    Ok(())
}
