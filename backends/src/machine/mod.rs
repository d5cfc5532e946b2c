//! The machine layer: all of a back end that is the same for any instruction set.
//!
//! Each stage is a function that a target's pass calls with a description of the target.
//!
//! | Stage | Call | With | Leaves |
//! |---|---|---|---|
//! | legalisation | [`legalize`] | [`Legality`] | only ops and vectors that the target has |
//! | selection | [`select`] | [`Select`], [`LowerCalls`], an [`Abi`] | instructions on SSA values |
//! | register allocation | [`allocate`] | [`RegisterFile`] | instructions on machine registers |
//! | frame layout | [`Frame`] | a prologue and an epilogue | plain offsets for places in the frame |
//! | block layout | the pass `layout-blocks` | | blocks in their final order |
//! | emission | [`Object`](crate::Object) or [`write_assembly`] | bytes or text | a file |
//!
//! The instructions themselves are a dialect: see [`terrace_dialects::machine`]. The manual's page
//! `targets.md` walks through a whole target.

mod abi;
mod assembly;
mod blocks;
mod frame;
mod layout;
mod legalize;
mod regalloc;
mod select;

pub use self::abi::{Abi, Field, ResultRegister, scalar_bits, storage_bytes};
pub use self::assembly::write_assembly;
pub use self::blocks::{block_positions, build_in_place_of, inner_loop_tops};
pub use self::frame::{Frame, FrameLayout};
pub(crate) use self::layout::LayoutBlocks;
pub use self::legalize::{
    Legality, MAX_LANES, form_dot_products, is_all_on, is_boundary, is_jump_table, is_mask_test,
    legalize,
};
pub use self::regalloc::{Checking, Move, RegisterClass, RegisterFile, RegisterLimit, allocate};
pub use self::select::{
    AbiInst, AbiInstKind, CallTarget, Defs, FixedDef, FixedUse, LowerCalls, MemorySlot, Order,
    Outcome, Row, Rule, Rules, Select, Selection, Table, VReg, extension_for, select,
};
