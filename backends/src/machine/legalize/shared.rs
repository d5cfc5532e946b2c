//! The loads and shuffles that splitting makes, each of which is built only once.
//!
//! Pieces are made when they are first asked for, which is not always in the order of their users.
//! An op that is asked for again at an earlier place moves up to there.

use rustc_hash::FxHashMap;
use terrace_dialects::cfg::{Load, Undef};
use terrace_dialects::vector::Shuffle;
use terrace_ir::prelude::*;

use super::{Run, piece_type};

/// One lane of a vector.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Lane {
    pub vector: Value,
    pub index: usize,
}

/// Where a lane of a shuffle comes from, unless it is undefined.
pub(super) type Pick = Option<Lane>;

/// The picks of a run of the lanes of `vector`.
pub(super) fn picks_of(vector: Value, run: Run) -> impl Iterator<Item = Pick> {
    run.map(move |index| Some(Lane { vector, index }))
}

/// The different `items`, in the order in which they first come.
pub(super) fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut found = Vec::new();
    for item in items {
        if !found.contains(&item) {
            found.push(item);
        }
    }
    found
}

/// The vectors that `picks` take from.
pub(super) fn sources_of(picks: &[Pick]) -> Vec<Value> {
    distinct(picks.iter().flatten().map(|lane| lane.vector))
}

/// The position of each defined pick, with its lane.
pub(super) fn defined(picks: &[Pick]) -> impl Iterator<Item = (usize, Lane)> {
    let numbered = picks.iter().enumerate();
    numbered.filter_map(|(position, &pick)| Some((position, pick?)))
}

/// Whether a load may move past `op`.
pub(super) fn keeps_memory(ir: &Ir, op: Op) -> bool {
    ir.has_trait(op, Trait::Pure) || ir.is::<Load>(op)
}

/// Where an op was before splitting.
#[derive(Clone, Copy, Default)]
struct Place {
    number: usize,
    /// Ops with the same number are in one block, and memory does not change between them.
    epoch: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Load(Value, Run),
    Shuffle(Block, Vec<Pick>),
}

pub(super) struct Shared {
    places: SideTable<Op, Place>,
    /// Each value, with the number of the op that it is before.
    values: FxHashMap<Key, (Value, usize)>,
    /// The load that a piece is a part of, and its first lane there.
    loaded: FxHashMap<Value, (Load, usize)>,
}

impl Shared {
    pub(super) fn new(ir: &Ir) -> Self {
        let mut places = SideTable::default();
        let mut place = Place::default();
        for block in ir.blocks(ir.body_region()) {
            place.epoch += 1;
            for op in ir.ops(block) {
                // A store counts to what follows it, since its later pieces follow its first.
                place.epoch += usize::from(!keeps_memory(ir, op));
                place.number += 1;
                places[op] = place;
            }
        }
        Self {
            places,
            values: FxHashMap::default(),
            loaded: FxHashMap::default(),
        }
    }

    fn place(&self, b: &Builder<'_>) -> Place {
        match b.point() {
            InsertPoint::Before(op) => self.places[op],
            _ => unreachable!("pieces are built before the op that they replace"),
        }
    }

    fn get_or_build(
        &mut self,
        b: &mut Builder<'_>,
        key: Key,
        build: impl FnOnce(&mut Builder<'_>) -> Value,
    ) -> Value {
        let here = self.place(b).number;
        let (value, number) = self.values.entry(key).or_insert_with(|| (build(b), here));
        if *number > here {
            *number = here;
            let op = b.defining_op(*value).expect("it was built here");
            move_up(b, op);
        }
        *value
    }

    /// Loads a run of the lanes of `load`. That is done as late as it can be, to spare registers.
    pub(super) fn load(&mut self, b: &mut Builder<'_>, load: Load, run: Run) -> Value {
        let whole = load.result(b);
        let pointer = load.pointer(b);
        let offset = lane_offset(b, whole, load.offset(b), &run);
        let ty = piece_type(b.ty(whole).scalar(), run.len());
        let point = if self.place(b).epoch == self.places[load.into()].epoch {
            b.point()
        } else {
            InsertPoint::Before(load.into())
        };
        let location = b.location(load);
        let b = &mut Builder::new(b, point, location);
        let piece = self.get_or_build(b, Key::Load(whole, run.clone()), |b| {
            let piece = Load::build(b, pointer, ty);
            let op = b.defined_by::<Load>(piece).expect("it was just built");
            op.set_offset(b, offset);
            piece
        });
        self.loaded.insert(piece, (load, run.start));
        piece
    }

    /// Loads a run of the lanes of `piece` by itself, if that was loaded.
    pub(super) fn reload(&mut self, b: &mut Builder<'_>, piece: Value, run: Run) -> Option<Value> {
        let &(load, start) = self.loaded.get(&piece)?;
        Some(self.load(b, load, start + run.start..start + run.end))
    }

    /// The vector of `picks`, which take from one or two vectors.
    pub(super) fn shuffle(&mut self, b: &mut Builder<'_>, picks: &[Pick]) -> Value {
        let sources = sources_of(picks);
        let first = sources[0];
        let first_type = b.ty(first);
        let ty = piece_type(first_type.scalar(), picks.len());
        let position = |lane: Lane| match lane.vector == first {
            true => lane.index,
            false => lane.index + first_type.lanes(),
        };
        if ty == first_type && defined(picks).all(|(at, lane)| position(lane) == at) {
            return first;
        }
        let number = |pick: &Pick| pick.map_or(-1, |lane| position(lane) as i64);
        let mask = picks.iter().map(number).collect();
        let key = Key::Shuffle(b.block(), picks.to_vec());
        self.get_or_build(b, key, |b| {
            // A second use of the first vector would keep a load from being folded.
            let second = sources.get(1).copied();
            let second = second.unwrap_or_else(|| Undef::build(b, first_type));
            Shuffle::build(b, first, second, mask, ty)
        })
    }
}

/// Moves a shared op to the builder. Whoever asks for it has its operands at hand, but for an
/// undefined one.
fn move_up(b: &mut Builder<'_>, op: Op) {
    let point = b.point();
    if let Some(shuffle) = b.cast::<Shuffle>(op)
        && let Some(undefined) = b.defined_by::<Undef>(shuffle.second(b))
    {
        b.move_op(undefined, point);
    }
    b.move_op(op, point);
}

/// The offset in memory of a run of the lanes of `vector`, which starts at `base`.
pub(super) fn lane_offset(ir: &Ir, vector: Value, base: i64, run: &Run) -> i64 {
    let lane_bytes = ir.context().size_of(ir.ty(vector).scalar()).unwrap_or(0);
    base.wrapping_add((run.start * lane_bytes) as i64)
}
