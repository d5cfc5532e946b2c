//! Lanes that lie close together in memory: one wide access for a whole group, and shuffles.
//!
//! ```text
//! x = a[2 * i]            =>    w = a[2 * i..2 * i + 8]
//! y = a[2 * i + 1]              x, y = shuffle(w, [0, 2, 4, 6]), shuffle(w, [1, 3, 5, 7])
//! ```
//!
//! A load reads nothing before the first or past the last element that the source reads. A store
//! leaves gaps out by a mask.

use terrace_dialects::affine::{Apply, ArrayRef};
use terrace_dialects::arith;
use terrace_dialects::memref::CollapseShape;
use terrace_dialects::vector::{MaskedLoad, MaskedStore};
use terrace_ir::prelude::*;

use super::copy::{BodyCopy, LaneOrder};
use super::shuffles::{concatenate, integers, pick, spread_mask};
use crate::nest::{Group, Member, Pattern, Walk};

/// The elements between the first lane of a group and its last. Each iteration has a record in it.
struct Window<'a> {
    group: &'a Group,
    lanes: usize,
    /// The elements of one record.
    stride: usize,
    /// How the iterations lie in memory.
    order: LaneOrder,
    /// Where a record starts, from the first member.
    origin: i64,
}

impl Window<'_> {
    /// Where `member` lies in a record.
    fn field(&self, member: &Member) -> usize {
        (member.offset - self.origin) as usize
    }

    /// The number of the member that touches the element at `position`.
    fn member_at(&self, position: usize) -> Option<usize> {
        let mut members = self.group.members.iter();
        members.position(|member| self.field(member) == position % self.stride)
    }

    /// The lane that touches the element at `position`.
    fn lane_at(&self, position: usize) -> Option<usize> {
        self.member_at(position)?;
        Some(self.lane_of(position / self.stride))
    }

    fn lane_of(&self, record: usize) -> usize {
        match self.order {
            LaneOrder::Forward => record,
            LaneOrder::Reversed => self.lanes - 1 - record,
        }
    }

    /// The length of all records.
    fn length(&self) -> usize {
        self.stride * self.lanes
    }

    /// The same without the gap at the end of the last.
    fn touched_length(&self) -> usize {
        let greatest = self.group.extent().1;
        self.length() - self.stride + (greatest - self.origin) as usize + 1
    }

    /// Builds the mask of the elements that are touched, given that of the lanes, if there is one.
    fn mask(&self, builder: &mut Builder<'_>, of_lanes: Option<Value>) -> Option<Value> {
        let lanes: Vec<_> = (0..self.length()).map(|at| self.lane_at(at)).collect();
        match of_lanes {
            Some(mask) => Some(spread_mask(builder, mask, &lanes, self.group.element)),
            None if self.group.stores_with_gaps() => {
                let bits = lanes.iter().map(|lane| i64::from(lane.is_some()));
                Some(integers(builder, bits, Type::i1()))
            }
            None => None,
        }
    }
}

impl BodyCopy {
    /// Copies `op`, a member of `group`. The first load or the last store does the work of all.
    pub(super) fn copy_contiguous(&mut self, builder: &mut Builder<'_>, op: Op, group: &Group) {
        let leader = if group.is_store {
            group.members.len() - 1
        } else {
            0
        };
        if group.members[leader].walk.reference.op != op {
            return;
        }
        let stride = match group.pattern {
            Pattern::Strided(stride) => stride,
            Pattern::Repeated { times, phase } => {
                return self.load_repeated(builder, &group.members[0].walk, times, phase);
            }
            Pattern::Invariant | Pattern::Irregular => unreachable!("it is not contiguous"),
        };
        let window = Window {
            group,
            lanes: self.lanes(),
            origin: origin_of(group, stride.abs()),
            stride: stride.unsigned_abs() as usize,
            order: if stride < 0 {
                LaneOrder::Reversed
            } else {
                LaneOrder::Forward
            },
        };
        if group.is_store {
            self.store_window(builder, &window);
        } else {
            self.load_window(builder, &window);
        }
    }

    fn load_window(&mut self, builder: &mut Builder<'_>, window: &Window<'_>) {
        let (buffer, start) = self.start_of(builder, window);
        let vector = |length: usize| Type::vector(&[length as i64], window.group.element);
        let loaded = match window.mask(builder, self.mask) {
            Some(mask) => {
                let indices = indices_of(builder, &start);
                let zero = arith::zero(builder, vector(window.length()));
                MaskedLoad::build(builder, buffer, &indices, mask, zero)
            }
            None => ArrayRef::load(builder, buffer, &start, vector(window.touched_length())),
        };
        for member in &window.group.members {
            let field = window.field(member);
            let positions = (0..window.lanes).map(|record| record * window.stride + field);
            let lanes = pick(builder, loaded, positions);
            self.define_in_order(member.walk.reference.value, lanes, window.order);
        }
    }

    fn store_window(&self, builder: &mut Builder<'_>, window: &Window<'_>) {
        let (buffer, start) = self.start_of(builder, window);
        let mut fields = Vec::new();
        for member in &window.group.members {
            fields.push(self.in_order(builder, member.walk.reference.value, window.order));
        }
        let fields = concatenate(builder, &fields);
        let positions = (0..window.length()).map(|position| {
            let member = window.member_at(position).unwrap_or(0);
            member * window.lanes + position / window.stride
        });
        let records = pick(builder, fields, positions);
        match window.mask(builder, self.mask) {
            Some(mask) => {
                let indices = indices_of(builder, &start);
                MaskedStore::build(builder, buffer, &indices, mask, records);
            }
            None => _ = ArrayRef::store(builder, records, buffer, &start),
        }
    }

    fn load_repeated(
        &mut self,
        builder: &mut Builder<'_>,
        walk: &Walk,
        times: usize,
        phase: usize,
    ) {
        let reference = &walk.reference;
        let position = |lane: usize| (phase + lane) / times;
        let length = position(self.lanes() - 1) + 1;
        let ty = Type::vector(&[length as i64], builder.ty(reference.value));
        let start = self.map_in_lane(builder, &reference.subscripts, 0);
        let loaded = ArrayRef::load(builder, reference.buffer, &start, ty);
        let lanes = pick(builder, loaded, (0..self.lanes()).map(position));
        self.define_widened(reference.value, lanes);
    }

    /// A memref in one of whose rows `window` lies, and the subscripts of its lowest element.
    fn start_of(&self, builder: &mut Builder<'_>, window: &Window<'_>) -> (Value, AppliedMap) {
        let first = &window.group.members[0].walk;
        let lowest_lane = window.lane_of(0);
        let start = self.map_in_lane(builder, &first.merged, lowest_lane);
        let mut subscripts = start.map.results().to_vec();
        let last = subscripts.len() - 1;
        subscripts[last] = subscripts[last] + window.origin;
        let buffer = merge_from(builder, first.reference.buffer, last);
        (buffer, start.with_results(subscripts))
    }
}

/// Where the records of `group` start, from its first member. That is at its lowest member, but the
/// masked store of `a[2 * i + 1]` starts at `a[2 * i]`: otherwise its last lane, although off, would
/// hold up the next iteration's load of the same records.
fn origin_of(group: &Group, stride: i64) -> i64 {
    let (least, greatest) = group.extent();
    let subscripts = group.members[0].walk.merged.map.results();
    let lowest = subscripts[subscripts.len() - 1]
        .linear()
        .constant
        .wrapping_add(least);
    let room = if group.is_store {
        stride - 1 - (greatest - least)
    } else {
        0
    };
    least - lowest.rem_euclid(stride).min(room)
}

/// A view of `buffer` in which the dimension `first` and those after it are one.
pub(in crate::loops) fn merge_from(
    builder: &mut Builder<'_>,
    buffer: Value,
    first: usize,
) -> Value {
    let memref = builder
        .ty(buffer)
        .as_memref()
        .expect("a reference is to a memref");
    if first + 1 == memref.rank() {
        return buffer;
    }
    let (outer, merged) = memref.shape.split_at(first);
    let size = merged
        .iter()
        .try_fold(1, |product: i64, &size| product.checked_mul(size?));
    let ty = MemRefType {
        shape: [outer, &[size]].concat(),
        ..memref.clone()
    };
    let mut groups: Vec<Vec<i64>> = (0..first as i64).map(|dim| vec![dim]).collect();
    groups.push((first as i64..memref.rank() as i64).collect());
    CollapseShape::build(builder, buffer, groups, ty.into())
}

/// Builds each of the `subscripts` as a value.
pub(super) fn indices_of(builder: &mut Builder<'_>, subscripts: &AppliedMap) -> Vec<Value> {
    let each = subscripts.split();
    each.iter()
        .map(|subscript| Apply::create(builder, subscript))
        .collect()
}
