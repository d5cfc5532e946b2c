//! The edits that the loop passes make. None checks that it is legal: the caller has.

mod branches;
mod hold;
mod lanes;
mod lockstep;
mod pack;
mod reorder;
mod unread;
mod unswitch;
mod version;

pub(super) use hold::hold_in_registers;
pub(super) use lockstep::run_in_lockstep;
pub(super) use pack::pack;
pub(super) use reorder::{permute, split_at};
pub(super) use unread::remove_unread_buffers;
pub(super) use unswitch::unswitch;
pub(super) use version::{guard, version_on_overlap};
