//! The edits that the loop passes make. Those that take a whole function find their own cases. The others check
//! nothing: the caller has.

mod branches;
mod hold;
mod lanes;
mod lockstep;
mod pack;
mod quiet;
mod reorder;
mod scalars;
mod unswitch;
mod version;
mod workspace;

pub(super) use hold::hold_in_registers;
pub(super) use lockstep::run_in_lockstep;
pub(super) use pack::pack;
pub(super) use quiet::separate_quiet_runs;
pub(super) use reorder::{permute, split_at, split_before};
pub(super) use scalars::{is_stack_scalar, remove_temporaries};
pub(super) use unswitch::unswitch;
pub(super) use version::{guard, separate_buffers};
pub(crate) use workspace::Workspace;
