//! The stack memory with which masked accesses, gathers and scatters are done lane by lane.
//!
//! One store and a load for each lane take fewer instructions than moving each lane out of its
//! register. A lane that is off goes to a spare place, which takes no branch.

use rustc_hash::FxHashMap;
use terrace_dialects::arith::{self, CmpI, ExtSI, IntPredicate, Select};
use terrace_dialects::cfg::{self, Alloca, Load, Store};
use terrace_ir::prelude::*;

use super::pieces::{Pieces, is_made_on_demand};
use super::{Legality, runs};

/// The most bytes of one lane.
const LANE_BYTES: usize = 8;
/// Within a cache line, a store is forwarded to the loads that follow it.
const LINE_BYTES: usize = 64;
/// Fewer lanes than these are taken out of their register.
const MIN_STORED_LANES: usize = 4;

/// What a place on the stack is for. One access needs at most one place of each kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Spare,
    Mask,
    Indices,
    Values,
}

/// Where the single lanes of a vector are had.
#[derive(Clone, Copy)]
pub(super) enum Lanes {
    InPieces(Value),
    InMemory {
        pointer: Value,
        offset: i64,
        element: Type,
    },
}

impl Lanes {
    pub(super) fn get(
        self,
        b: &mut Builder<'_>,
        pieces: &mut Pieces<'_, impl Legality>,
        lane: usize,
    ) -> Value {
        match self {
            Self::InPieces(vector) => pieces.slice(b, vector, lane..lane + 1, None),
            Self::InMemory {
                pointer,
                offset,
                element,
            } => {
                let offset = offset.wrapping_add(bytes_of(b, element, lane) as i64);
                let number = Load::build(b, pointer, element);
                let load = b.defined_by::<Load>(number).expect("it was just built");
                load.set_offset(b, offset);
                number
            }
        }
    }

    /// Whether a lane of a mask is on.
    pub(super) fn is_on(
        self,
        b: &mut Builder<'_>,
        pieces: &mut Pieces<'_, impl Legality>,
        lane: usize,
    ) -> Value {
        let number = self.get(b, pieces, lane);
        let ty = b.ty(number);
        if ty == Type::i1() {
            return number;
        }
        let zero = arith::zero(b, ty);
        CmpI::build(b, IntPredicate::Ne, number, zero)
    }
}

/// The bytes of so many `element`s in memory.
pub(super) fn bytes_of(ir: &Ir, element: Type, count: usize) -> usize {
    count * cfg::size_of(ir.context(), element).unwrap_or(0)
}

/// The places of one function, by their roles and sizes.
#[derive(Default)]
pub(super) struct Scratch {
    places: FxHashMap<(Role, usize), Value>,
}

impl Scratch {
    /// Makes the lanes of `vector` ready to be read one by one.
    pub(super) fn lanes(
        &mut self,
        b: &mut Builder<'_>,
        pieces: &mut Pieces<'_, impl Legality>,
        vector: Value,
        role: Role,
    ) -> Lanes {
        let ty = b.ty(vector);
        let mask_lane = pieces.mask_lane(vector).filter(|_| role == Role::Mask);
        let element = mask_lane.unwrap_or(ty.scalar());
        let runs = runs(ty.lanes(), |lanes| pieces.target.holds(element, lanes));
        let definition = b.defining_op(vector);
        if runs[0].len() < MIN_STORED_LANES || definition.is_some_and(|it| is_made_on_demand(b, it))
        {
            return Lanes::InPieces(vector);
        }

        let bytes = bytes_of(b, element, ty.lanes());
        let pointer = self.place(b, role, bytes);
        for run in runs {
            let offset = bytes_of(b, element, run.start) as i64;
            let mut piece = pieces.slice(b, vector, run, mask_lane);
            if mask_lane.is_some() {
                let numbers = b.ty(piece).with_scalar(element);
                piece = ExtSI::build(b, piece, numbers);
            }
            Store::build(b, piece, pointer).set_offset(b, offset);
        }
        Lanes::InMemory {
            pointer,
            offset: 0,
            element,
        }
    }

    /// Loads an `element` from `pointer` if the lane is on, and otherwise gives zero.
    pub(super) fn load_if(
        &mut self,
        b: &mut Builder<'_>,
        is_on: Value,
        pointer: Value,
        element: Type,
    ) -> Value {
        let zeros = self.place(b, Role::Spare, LANE_BYTES);
        let place = Select::build(b, is_on, pointer, zeros);
        Load::build(b, place, element)
    }

    /// Stores `number` at `pointer` if the lane is on.
    pub(super) fn store_if(
        &mut self,
        b: &mut Builder<'_>,
        is_on: Value,
        number: Value,
        pointer: Value,
    ) {
        // Its size keeps this place apart from the zeros that loads read.
        let sink = self.place(b, Role::Spare, 2 * LANE_BYTES);
        let place = Select::build(b, is_on, pointer, sink);
        Store::build(b, number, place);
    }

    fn place(&mut self, b: &mut Builder<'_>, role: Role, bytes: usize) -> Value {
        *self.places.entry((role, bytes)).or_insert_with(|| {
            let entry = b.body().expect("the function has a body");
            let b = &mut b.at(InsertPoint::Start(entry));
            let size = arith::index(b, bytes as i64);
            let alignment = bytes.next_power_of_two().min(LINE_BYTES);
            let place = Alloca::build(b, size, alignment as i64);
            if role == Role::Spare {
                let zero = arith::int(b, 0, Type::i64());
                Store::build(b, zero, place);
            }
            place
        })
    }
}
