//! A region's loops, old or new, as a function of their own, on which passes can be tried out.
//!
//! Its first arguments are the region's parameters. Its memrefs are distinct, and it returns the
//! values that are used after the region.

use terrace_dialects::func::{Func, Return};
use terrace_dialects::memref::{Alloca, DistinctObjects};
use terrace_dialects::scf;
use terrace_ir::prelude::*;

use super::Replacement;
use super::temporaries::Temporaries;
use crate::AffineRegion;

/// The longest chain of ops from before the region that the function repeats.
const MAX_REBUILT_CHAIN: usize = 8;

impl AffineRegion {
    /// A copy of the source's loops. `ir` is left as it was.
    pub(crate) fn isolate(&self, ir: &mut Ir) -> Result<Ir> {
        isolate(ir, self, |builder| {
            let mut mapping = Mapping::default();
            for &op in &self.ops {
                builder.insert_clone(op, &mut mapping);
            }
            // A parameter may be computed within the loops, which it does not depend on.
            for &parameter in self.parameters() {
                let copy = mapping.get(parameter);
                if copy != parameter {
                    builder.replace_uses(copy, parameter);
                }
            }
            mapping.get_all(&self.result_values())
        })
    }
}

impl Replacement {
    /// The new loops, without their run-time tests. `ir` is left as it was.
    pub(crate) fn isolate(&self, ir: &mut Ir) -> Result<Ir> {
        isolate(ir, &self.region, |builder| {
            let temporaries = Temporaries::allocate(builder, &self.region);
            let cells = builder.point();
            self.build(builder, Mapping::default(), &temporaries, cells)
        })
    }
}

/// The function whose body and results `fill` builds. That is done within `ir`, whose ops it copies.
fn isolate(
    ir: &mut Ir,
    region: &AffineRegion,
    fill: impl FnOnce(&mut Builder<'_>) -> Vec<Value>,
) -> Result<Ir> {
    let location = region.location();
    let holder = scf::ExecuteRegion::build(&mut Builder::before(ir, region.ops[0]), &[]);
    let body = holder.body(ir);
    let block = ir.append_block(body, &[]);
    let builder = &mut Builder::new(ir, InsertPoint::End(block), location);
    let results = fill(builder);
    Return::build(builder, &results);

    let users: Vec<Op> = ir.descendants(holder).collect();
    let first = ir.first_op(block).expect("it has a terminator");
    let mut capture = Capture {
        builder: Builder::before(ir, first),
        holder: holder.into(),
        block,
        inner: Mapping::default(),
    };
    capture.declare(region);
    for user in users {
        capture.rebind_operands(user);
    }

    let arguments = ir.types(ir.args(block));
    let results = ir.types(ir.operands(ir.terminator(block).expect("it was just built")));
    let mut function = Func::declare(ir.context(), location, "region", &arguments, &results);
    let own_body = function.body_region();
    function.clone_region(Some(ir), body, own_body, &mut Mapping::default());
    ir.erase_op(holder)?;
    Ok(function)
}

/// Gives the one `block` of `holder` its own version of each value that it uses from outside.
struct Capture<'a> {
    /// At the start of the block.
    builder: Builder<'a>,
    holder: Op,
    block: Block,
    inner: Mapping,
}

impl Capture<'_> {
    fn declare(&mut self, region: &AffineRegion) {
        for &parameter in region.parameters() {
            self.add_argument(parameter);
        }
        let mut buffers: Vec<Value> = region.memrefs().into_iter().flatten().collect();
        buffers.retain(|&buffer| !self.is_rebuilt(buffer));
        if buffers.is_empty() {
            return;
        }
        let arguments: Vec<Value> = buffers.iter().map(|&own| self.add_argument(own)).collect();
        let types = self.builder.types(&arguments);
        let distinct = DistinctObjects::build(&mut self.builder, &arguments, &types);
        self.inner
            .insert_all(&buffers, distinct.results(&self.builder));
    }

    fn add_argument(&mut self, outer: Value) -> Value {
        let ty = self.builder.ty(outer);
        let location = self.builder.value_location(outer);
        let argument = self.builder.add_arg(self.block, ty, location);
        self.inner.insert(outer, argument);
        argument
    }

    /// Whether the function computes `value` again, as an argument would hide what it is.
    fn is_rebuilt(&self, value: Value) -> bool {
        let ir = &*self.builder;
        ir.defining_op(value).is_some_and(|op| {
            ir.implements::<dyn ConstantLike>(op)
                || ir.implements::<dyn AffineValue>(op)
                || ir.is::<Alloca>(op)
        })
    }

    fn rebind_operands(&mut self, user: Op) {
        for (position, value) in self.builder.operands(user).to_vec().into_iter().enumerate() {
            if !self.builder.is_defined_in(value, self.holder) {
                self.capture(value, MAX_REBUILT_CHAIN);
                self.builder
                    .set_operand(user, position, self.inner.get(value));
            }
        }
    }

    /// Defines the inner version of `value`, by rebuilding a chain of at most `depth` ops.
    fn capture(&mut self, value: Value, depth: usize) {
        if self.inner.get(value) != value {
            return;
        }
        match self.builder.defining_op(value) {
            Some(op) if depth > 0 && self.is_rebuilt(value) => {
                for operand in self.builder.operands(op).to_vec() {
                    self.capture(operand, depth - 1);
                }
                self.builder.insert_clone(op, &mut self.inner);
            }
            _ => _ = self.add_argument(value),
        }
    }
}
