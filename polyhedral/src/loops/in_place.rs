//! Storage reuse: a sum in a local variable is kept in the element that it ends up in.
//!
//! ```text
//! s = 0;  for k { s += a[i][k] };  c[i] = f(s)    =>    c[i] = 0;  for k { c[i] += a[i][k] };  c[i] = f(c[i])
//! ```
//!
//! Like [expansion](super::Expansion), that frees the loops around the sum, but it takes no memory.

use terrace_dialects::affine::{ArrayRef, For};
use terrace_dialects::memref::alias;
use terrace_ir::prelude::*;

use super::Refusal;
use super::scalars::is_stack_scalar;
use crate::nest::{Reference, references};

/// A loop whose body sets a local variable, works on it, and at last stores one element.
pub struct InPlaceSum {
    /// The loads and stores of the variable.
    accesses: Vec<Op>,
    destination: Reference,
}

impl InPlaceSum {
    /// Checks the body of `op`. The variable has the type of the element, and nothing else in the
    /// body touches the element's memref.
    pub fn check(ir: &Ir, op: For) -> Result<Self, Refusal> {
        let mut all = references(ir, op)?;
        let is_in_body = |found: &Reference| ir.parent_op(found.op) == Some(op.into());
        let destination = all.pop().filter(|last| last.is_store && is_in_body(last));
        let destination = destination.ok_or(Refusal::NothingToDo)?;
        let start = all.iter().find(|it| is_stack_scalar(ir, it.buffer));
        let start = start.filter(|first| first.is_store && is_in_body(first));
        let variable = start.ok_or(Refusal::NothingToDo)?.buffer;
        if ir.ty(variable).element() != Some(ir.ty(destination.value)) {
            return Err(Refusal::Type);
        }

        let is_computed = |&value: &Value| value != op.counter(ir) && ir.is_defined_in(value, op);
        if destination.subscripts.operands.iter().any(is_computed) {
            return Err(Refusal::NotInvariant);
        }
        let overlaps = |found: &Reference| alias::may_overlap(ir, found.buffer, destination.buffer);
        // A trap would leave a partial sum behind.
        let may_trap = |inner: Op| {
            let has = |property: Trait| ir.has_trait(inner, property);
            has(Trait::Pure) && has(Trait::MayTrap) && !ir.is_total(inner)
        };
        if all.iter().any(overlaps) || ir.descendants(op).any(may_trap) {
            return Err(Refusal::Dependence);
        }
        all.retain(|found| found.buffer == variable);
        if all.len() != ir.users(variable).count() {
            return Err(Refusal::CarriedValue);
        }
        Ok(Self {
            accesses: all.into_iter().map(|found| found.op).collect(),
            destination,
        })
    }

    /// Replaces the variable by the element.
    pub fn apply(self, ir: &mut Ir) -> Result {
        let Reference {
            op: last_store,
            buffer,
            subscripts,
            value,
            ..
        } = self.destination;
        let last_access = self.accesses[self.accesses.len() - 1];
        if ir.defining_op(value) == Some(last_access) {
            ir.erase_op(last_store)?;
        }
        for op in self.accesses {
            let access = Reference::of(ir, op).expect("it has been checked");
            let ty = ir.ty(access.value);
            let builder = &mut Builder::before(ir, op);
            if access.is_store {
                ArrayRef::store(builder, access.value, buffer, &subscripts);
                ir.erase_op(op)?;
            } else {
                let loaded = ArrayRef::load(builder, buffer, &subscripts, ty);
                ir.replace_op(op, &[loaded])?;
            }
        }
        Ok(())
    }
}
