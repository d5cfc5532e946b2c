//! `cfg`, Terrace's own low level: blocks with arguments, fused compare-and-branch, raw pointers
//! and calls.
//!
//! Functions stay `func.func`, and arithmetic stays in `arith`, `math` and `vector`.

mod branch;
mod call;
mod global;
mod masked;
mod memory;
mod stack;
mod threads;

pub use branch::{
    Br, Check, CmpFBr, CmpIBr, CondBr, Switch, Unreachable, WEIGHTS_ATTR, branch_weights,
};
pub use call::{Call, CallIndirect};
pub use global::{AddressOf, Global};
pub use masked::{Gather, MaskedLoad, MaskedStore, Scatter};
pub use memory::{Alloca, IntToPtr, Load, Ptr, PtrAdd, PtrToInt, Store, Undef, size_of};
pub use stack::{ON_DEMAND_ATTR, StackRelease, StackRestore, StackSave};
use terrace_ir::{Dialect, ops};
pub use threads::{Await, Fork, Post};

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new(
        "cfg",
        "Terrace's low level: branches, fused compare-and-branch, raw pointers, checks and calls.",
    )
    .with_type::<Ptr>()
    .with_ops(ops![
        Br,
        CondBr,
        CmpIBr,
        CmpFBr,
        Switch,
        Unreachable,
        Check,
        Call,
        CallIndirect
    ])
    .with_ops(ops![
        Load,
        Store,
        MaskedLoad,
        MaskedStore,
        Gather,
        Scatter,
        Alloca,
        PtrAdd,
        PtrToInt,
        IntToPtr,
        Undef,
        Global,
        AddressOf
    ])
    .with_ops(ops![StackRelease, StackSave, StackRestore])
    .with_ops(ops![Fork, Post, Await])
}
