//! Lanes that lie anywhere in memory: gathers and scatters.
//!
//! ```text
//! x = a[k + index[i]]     =>    x = gather(a[k], index[i..i + 4])
//! x = a[i][k]             =>    x = gather(a[i][k], [0, 1, 2, 3] * row_length)
//! ```

use terrace_dialects::affine::Apply;
use terrace_dialects::arith::{self, AddI, ExtSI, IndexCast, MulI};
use terrace_dialects::memref::ExtractStridedMetadata;
use terrace_dialects::vector::{Broadcast, FromElements, Gather, Scatter};
use terrace_ir::prelude::*;

use super::copy::BodyCopy;
use super::shuffles::integers;
use crate::nest::{Reference, slope};

/// One subscript in all lanes, as `base + scale * steps`.
struct Subscript {
    base: Value,
    /// A vector of integers, unless all lanes are at the base.
    steps: Option<Value>,
    scale: i64,
}

impl BodyCopy {
    pub(super) fn copy_indexed(&mut self, builder: &mut Builder<'_>, reference: &Reference) {
        let mut bases = Vec::new();
        let mut distances = Vec::new();
        for (dim, subscript) in reference.subscripts.split().iter().enumerate() {
            let Subscript { base, steps, scale } = self.decompose(builder, subscript);
            bases.push(base);
            if let Some(steps) = steps {
                distances.push(in_elements(builder, steps, scale, reference.buffer, dim));
            }
        }
        let distances = distances.into_iter().reduce(|sum, term| {
            let sum = to_i64(builder, sum);
            let term = to_i64(builder, term);
            AddI::build(builder, sum, term)
        });
        let distances =
            distances.unwrap_or_else(|| arith::zero(builder, self.widened_type(Type::i32())));
        let mask = match self.mask {
            Some(mask) => mask,
            None => arith::int(builder, -1, self.widened_type(Type::i1())),
        };
        if reference.is_store {
            let value = self.widened(builder, reference.value);
            Scatter::build(builder, reference.buffer, &bases, distances, mask, value);
        } else {
            let zero = arith::zero(builder, self.widened_type(builder.ty(reference.value)));
            let loaded = Gather::build(builder, reference.buffer, &bases, distances, mask, zero);
            self.define_widened(reference.value, loaded);
        }
    }

    fn decompose(&self, builder: &mut Builder<'_>, subscript: &AppliedMap) -> Subscript {
        let mut moving = subscript.operands.clone();
        moving.retain(|&operand| self.varies(operand));
        let expr = subscript.map.results()[0];
        match moving[..] {
            [] => {
                let base = self.subscript_in_lane(builder, subscript, 0);
                return Subscript {
                    base,
                    steps: None,
                    scale: 0,
                };
            }
            [only] => {
                if let Some(scale) = slope(expr, subscript.input(only))
                    && let Some(found) = self.decompose_linear(builder, subscript, only, scale)
                {
                    return found;
                }
            }
            _ => {}
        }
        let mut lanes = Vec::new();
        for lane in 0..self.lanes() {
            let index = self.subscript_in_lane(builder, subscript, lane);
            lanes.push(IndexCast::build(builder, index, Type::i64()));
        }
        let ty = self.widened_type(Type::i64());
        Subscript {
            steps: Some(FromElements::build(builder, &lanes, ty)),
            base: arith::index(builder, 0),
            scale: 1,
        }
    }

    /// For a subscript that goes up by `scale` with `moving`, if that is the counter or an integer.
    fn decompose_linear(
        &self,
        builder: &mut Builder<'_>,
        subscript: &AppliedMap,
        moving: Value,
        scale: i64,
    ) -> Option<Subscript> {
        let (base, steps) = if moving == self.counter() {
            let steps = integers(builder, 0..self.lanes() as i64, Type::i32());
            (subscript.clone(), steps)
        } else {
            let cast = builder.defined_by::<IndexCast>(moving)?;
            let integer = builder.operands(cast)[0];
            let base = subscript.substitute(moving, &AppliedMap::constant(0));
            (base, self.widened(builder, integer))
        };
        Some(Subscript {
            base: self.subscript_in_lane(builder, &base, 0),
            steps: Some(steps),
            scale,
        })
    }

    fn subscript_in_lane(
        &self,
        builder: &mut Builder<'_>,
        subscript: &AppliedMap,
        lane: usize,
    ) -> Value {
        let in_lane = self.map_in_lane(builder, subscript, lane);
        Apply::create(builder, &in_lane)
    }
}

/// How many elements `scale * steps` along the dimension `dim` of `buffer` are.
fn in_elements(
    builder: &mut Builder<'_>,
    steps: Value,
    scale: i64,
    buffer: Value,
    dim: usize,
) -> Value {
    let layout = builder.ty(buffer).as_memref().and_then(MemRefType::strided);
    let stride = match layout.and_then(|layout| layout.strides[dim]) {
        Some(1) if scale == 1 => return steps,
        Some(stride) => arith::index(builder, stride),
        None => ExtractStridedMetadata::create(builder, buffer).strides(builder)[dim],
    };
    let scale = arith::index(builder, scale);
    let factor = MulI::build(builder, stride, scale);
    let factor = IndexCast::build(builder, factor, Type::i64());
    let steps = to_i64(builder, steps);
    let factors = Broadcast::build(builder, factor, builder.ty(steps));
    MulI::build(builder, steps, factors)
}

fn to_i64(builder: &mut Builder<'_>, integers: Value) -> Value {
    let ty = builder.ty(integers);
    if ty.scalar() == Type::i64() {
        return integers;
    }
    ExtSI::build(builder, integers, ty.with_scalar(Type::i64()))
}
