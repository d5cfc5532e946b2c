//! Loads and stores of the elements of a memref of vectors, where those are not just arrays of
//! their lanes.
//!
//! `cfg.load` gives each lane a power of two bytes, with nothing between. A memref packs narrow
//! lanes bit by bit, and pads rows. So such a vector is moved lane by lane.

use terrace_dialects::arith::{self, ExtUI, OrI, ShLI, ShRUI, TruncI};
use terrace_dialects::cfg::{self, Alloca, Store};
use terrace_dialects::memref::VectorLayout;
use terrace_dialects::vector::{Extract, FromElements};
use terrace_ir::prelude::*;

use crate::conversions::memory::{load_at, store_at};

/// Each lane costs a few ops.
const MAX_LANES: usize = 4096;
const WORD_BITS: usize = 64;

/// A vector in memory.
pub(super) struct PackedVector {
    address: Value,
    ty: Type,
    layout: VectorLayout,
    /// The size of a lane for `cfg.load`.
    lane_bytes: usize,
}

impl PackedVector {
    /// The one at `address`. `op` is blamed if it cannot be moved.
    pub(super) fn new(
        ir: &Ir,
        op: Op,
        address: Value,
        ty: Type,
        layout: VectorLayout,
    ) -> Result<Self> {
        let has_plain_lanes =
            layout.has_whole_lanes() || ty.scalar() == Type::int(layout.lane_bits as u32);
        let is_small = layout.lane_bits <= WORD_BITS && ty.lanes() <= MAX_LANES;
        if has_plain_lanes
            && is_small
            && let Some(lane_bytes) = cfg::size_of(ir.context(), ty.scalar())
        {
            return Ok(Self {
                address,
                ty,
                layout,
                lane_bytes,
            });
        }
        Err(ir.error(
            op,
            format_args!("has no lowering for the layout that '{ty}' has in memory"),
        ))
    }

    pub(super) fn load(&self, builder: &mut Builder<'_>) -> Value {
        let mut lanes = Vec::new();
        if self.layout.has_whole_lanes() {
            for lane in 0..self.ty.lanes() {
                let offset = self.lane_offset(lane);
                lanes.push(load_at(builder, self.address, offset, self.ty.scalar()));
            }
        } else {
            let word_type = self.word_type();
            let words: Vec<Value> = self
                .word_offsets()
                .map(|offset| load_at(builder, self.address, offset, word_type))
                .collect();
            lanes.extend((0..self.ty.lanes()).map(|lane| self.unpack(builder, &words, lane)));
        }
        FromElements::build(builder, &lanes, self.ty)
    }

    pub(super) fn store(&self, builder: &mut Builder<'_>, vector: Value) {
        let lanes = self.lanes_of(builder, vector);
        if self.layout.has_whole_lanes() {
            for (lane, value) in lanes.into_iter().enumerate() {
                store_at(builder, value, self.address, self.lane_offset(lane));
            }
            return;
        }
        let zero = arith::zero(builder, self.word_type());
        let mut words: Vec<Value> = self.word_offsets().map(|_| zero).collect();
        for (lane, value) in lanes.into_iter().enumerate() {
            self.pack(builder, &mut words, lane, value);
        }
        for (word, offset) in words.into_iter().zip(self.word_offsets()) {
            store_at(builder, word, self.address, offset);
        }
    }

    fn lanes_of(&self, builder: &mut Builder<'_>, vector: Value) -> Vec<Value> {
        let lanes = 0..self.ty.lanes();
        if self.ty.as_vector().is_some_and(|ty| ty.shape.len() == 1) {
            return lanes
                .map(|lane| Extract::create(builder, vector, lane))
                .collect();
        }
        // No op takes a lane from a vector of several dimensions, so it goes through the frame.
        let entry = builder.body().expect("the access is in a function");
        let frame = &mut builder.at(InsertPoint::Start(entry));
        let size = arith::index(frame, (self.ty.lanes() * self.lane_bytes) as i64);
        let spare = Alloca::build(frame, size, self.lane_bytes as i64);
        Store::build(builder, vector, spare);
        lanes
            .map(|lane| {
                load_at(
                    builder,
                    spare,
                    (lane * self.lane_bytes) as i64,
                    self.ty.scalar(),
                )
            })
            .collect()
    }

    /// Narrow lanes are moved in words of this width. A word holds a lane, and a row is a number of
    /// words.
    fn word_bits(&self) -> usize {
        (self.layout.row_bytes * 8).min(WORD_BITS)
    }

    fn word_type(&self) -> Type {
        Type::int(self.word_bits() as u32)
    }

    fn word_offsets(&self) -> impl Iterator<Item = i64> + use<> {
        let bytes = self.layout.rows * self.layout.row_bytes;
        (0..bytes as i64).step_by(self.word_bits() / 8)
    }

    /// The byte at which a lane of whole bytes starts.
    fn lane_offset(&self, lane: usize) -> i64 {
        (self.layout.bit_offset(lane) / 8) as i64
    }

    /// The word in which a lane starts, and the bit at which it does.
    fn position(&self, lane: usize) -> (usize, usize) {
        let offset = self.layout.bit_offset(lane);
        (offset / self.word_bits(), offset % self.word_bits())
    }

    fn unpack(&self, builder: &mut Builder<'_>, words: &[Value], lane: usize) -> Value {
        let (word, start) = self.position(lane);
        let amount = self.number(builder, start);
        let mut bits = ShRUI::build(builder, words[word], amount);
        if start + self.layout.lane_bits > self.word_bits() {
            let amount = self.number(builder, self.word_bits() - start);
            let rest = ShLI::build(builder, words[word + 1], amount);
            bits = OrI::build(builder, bits, rest);
        }
        TruncI::build(builder, bits, self.ty.scalar())
    }

    fn pack(&self, builder: &mut Builder<'_>, words: &mut [Value], lane: usize, value: Value) {
        let (word, start) = self.position(lane);
        let bits = ExtUI::build(builder, value, self.word_type());
        let amount = self.number(builder, start);
        let placed = ShLI::build(builder, bits, amount);
        words[word] = OrI::build(builder, words[word], placed);
        if start + self.layout.lane_bits > self.word_bits() {
            let amount = self.number(builder, self.word_bits() - start);
            let rest = ShRUI::build(builder, bits, amount);
            words[word + 1] = OrI::build(builder, words[word + 1], rest);
        }
    }

    fn number(&self, builder: &mut Builder<'_>, number: usize) -> Value {
        arith::int(builder, number as i64, self.word_type())
    }
}
