//! Values in memory, laid out as the members of a C struct.

use terrace_dialects::arith;
use terrace_dialects::cfg::{self, Alloca};
use terrace_ir::prelude::*;

use crate::conversions::memory::{load_at, store_at};

pub(super) struct Record {
    /// The type and offset of each member.
    members: Vec<(Type, i64)>,
    size: usize,
    alignment: usize,
}

impl Record {
    /// `op` is blamed if one of the `types` cannot be kept in memory.
    pub(super) fn new(ir: &Ir, op: impl Into<Op> + Copy, types: &[Type]) -> Result<Self> {
        let mut record = Self {
            members: Vec::new(),
            size: 0,
            alignment: 1,
        };
        for &ty in types {
            let size = cfg::size_of(ir.context(), ty).and_then(usize::checked_next_power_of_two);
            let size = size
                .ok_or_else(|| ir.error(op, format_args!("cannot pass '{ty}' through memory")))?;
            let offset = record.size.next_multiple_of(size);
            record.members.push((ty, offset as i64));
            record.size = offset + size;
            record.alignment = record.alignment.max(size);
        }
        Ok(record)
    }

    /// Makes room for one on the stack.
    pub(super) fn allocate(&self, builder: &mut Builder<'_>) -> Value {
        let size = arith::index(builder, self.size.next_multiple_of(self.alignment) as i64);
        Alloca::build(builder, size, self.alignment as i64)
    }

    /// Puts one on the stack, and returns its address.
    pub(super) fn spill(&self, builder: &mut Builder<'_>, values: &[Value]) -> Value {
        let pointer = self.allocate(builder);
        self.store(builder, values, pointer);
        pointer
    }

    pub(super) fn load(&self, builder: &mut Builder<'_>, pointer: Value) -> Vec<Value> {
        self.members
            .iter()
            .map(|&(ty, offset)| load_at(builder, pointer, offset, ty))
            .collect()
    }

    pub(super) fn store(&self, builder: &mut Builder<'_>, values: &[Value], pointer: Value) {
        for (&value, &(_, offset)) in values.iter().zip(&self.members) {
            store_at(builder, value, pointer, offset);
        }
    }
}
