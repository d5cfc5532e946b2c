//! Building loads and stores of `cfg` at a constant distance from a pointer.

use terrace_dialects::cfg::{Load, Store};
use terrace_ir::prelude::*;

/// Loads a `ty` from `offset` bytes past `pointer`.
pub(super) fn load_at(builder: &mut Builder<'_>, pointer: Value, offset: i64, ty: Type) -> Value {
    let loaded = Load::build(builder, pointer, ty);
    let load = builder
        .defined_by::<Load>(loaded)
        .expect("it was just built");
    load.set_offset(builder, offset);
    loaded
}

/// Stores `value` at `offset` bytes past `pointer`.
pub(super) fn store_at(builder: &mut Builder<'_>, value: Value, pointer: Value, offset: i64) {
    Store::build(builder, value, pointer).set_offset(builder, offset);
}
