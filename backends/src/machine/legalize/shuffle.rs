//! The pieces of shuffles. A shuffle is kept as a list of the lanes that it picks, with a chain of
//! shuffles folded into one, until a run of its lanes is asked for.
//!
//! ```text
//! v = load p : vector<8xf32>;  shuffle v, v [0, 2, 4, 6]
//!     =>   a = load p : vector<4xf32>;  b = load p + 16 : vector<4xf32>;  shuffle a, b [0, 2, 4, 6]
//! ```

use std::rc::Rc;

use rustc_hash::FxHashMap;
use terrace_dialects::cfg::{Load, Undef};
use terrace_dialects::vector::{Broadcast, Shuffle};
use terrace_ir::prelude::*;

use super::network::Network;
use super::pieces::{Pieces, is_made_on_demand};
use super::shared::{Lane, Pick, defined, distinct, picks_of, sources_of};
use super::{Legality, Run, piece_type, runs};

#[derive(Default)]
pub(super) struct Shuffles {
    /// The lanes of each shuffle that has no list of pieces. None of them is of another such.
    picks: FxHashMap<Value, Rc<[Pick]>>,
    /// The runs that have been made, by the type of their lanes.
    made: FxHashMap<(Value, Run, Type), Value>,
}

impl Shuffles {
    pub(super) fn picks(&self, whole: Value) -> Option<&[Pick]> {
        self.picks.get(&whole).map(|picks| &picks[..])
    }
}

/// A run of a vector that one register holds.
#[derive(Clone, PartialEq)]
struct Window {
    whole: Value,
    run: Run,
}

/// Whether `picks` only put vectors, or runs at their start, one after another.
fn is_concatenation(picks: &[Pick]) -> bool {
    picks.windows(2).all(|pair| match *pair {
        [Some(before), Some(lane)] => {
            lane.index == 0 || lane.vector == before.vector && lane.index == before.index + 1
        }
        _ => true,
    })
}

impl<T: Legality> Pieces<'_, T> {
    /// Records what `shuffle` picks.
    pub(super) fn defer(&mut self, ir: &mut Ir, shuffle: Shuffle) {
        let mut lanes = self.operand_lanes(ir, shuffle, shuffle.first(ir));
        lanes.extend(self.operand_lanes(ir, shuffle, shuffle.second(ir)));
        let pick = |&position: &i64| lanes[usize::try_from(position).ok()?];
        let picks = shuffle.mask(ir).iter().map(pick).collect();
        self.shuffles.picks.insert(shuffle.result(ir), picks);
    }

    /// Looks through an operand that is a shuffle too, unless that would repeat its work or move it
    /// into a loop.
    fn operand_lanes(&mut self, ir: &mut Ir, user: Shuffle, operand: Value) -> Vec<Pick> {
        let ty = ir.ty(operand);
        if let Some(picks) = self.shuffles.picks(operand) {
            let is_private = ir.defining_block(operand) == ir.parent_block(user)
                && ir.users(operand).all(|other| other == user.into());
            if is_private || is_concatenation(picks) {
                return picks.to_vec();
            }
            self.settle(ir, operand);
        }
        picks_of(operand, 0..ty.lanes()).collect()
    }

    /// Gives the shuffle `whole` a list of pieces, like that of any other value.
    fn settle(&mut self, ir: &mut Ir, whole: Value) {
        let ty = ir.ty(whole);
        let mask_lane = self.mask_lane(whole).filter(|_| ty.scalar() == Type::i1());
        let lane_type = mask_lane.unwrap_or(ty.scalar());
        let op = ir.defining_op(whole).expect("it is a shuffle");
        let b = &mut Builder::before(ir, op);
        let mut pieces = Vec::new();
        for run in self.register_runs(lane_type, ty.lanes()) {
            pieces.push(self.slice(b, whole, run, mask_lane));
        }
        self.shuffles.picks.remove(&whole);
        self.define(b, whole, &pieces, mask_lane);
    }

    fn register_runs(&self, lane_type: Type, lanes: usize) -> Vec<Run> {
        runs(lanes, |lanes| self.target.holds(lane_type, lanes))
    }

    /// A run of the shuffle `whole`. It is made where the shuffle was, and so stays outside loops.
    pub(super) fn shuffled(
        &mut self,
        ir: &mut Ir,
        whole: Value,
        run: Run,
        lane_type: Type,
    ) -> Value {
        let key = (whole, run.clone(), lane_type);
        if let Some(&made) = self.shuffles.made.get(&key) {
            return made;
        }
        let op = ir.defining_op(whole).expect("it is a shuffle");
        let made = self.make_shuffled(&mut Builder::before(ir, op), whole, run, lane_type);
        self.shuffles.made.insert(key, made);
        made
    }

    fn make_shuffled(
        &mut self,
        b: &mut Builder<'_>,
        whole: Value,
        run: Run,
        lane_type: Type,
    ) -> Value {
        let all = Rc::clone(&self.shuffles.picks[&whole]);
        let picks = &all[run.clone()];
        let ty = piece_type(lane_type, run.len());
        if picks.iter().all(Option::is_none) {
            return Undef::build(b, ty);
        }
        if let Some(Window { whole, run }) = plain_run(b, picks) {
            return self.numbers(b, whole, run, lane_type);
        }

        let windows = self.windows(b, picks, lane_type);
        // The shuffles for a whole register take no longer than those for a part of it.
        let cheap_sources = if self.target.has_any_shuffle() { 2 } else { 1 };
        if windows.len() > cheap_sources
            && let Some(register) = self.register_around(lane_type, all.len(), &run)
        {
            let start = run.start - register.start;
            let filled = self.shuffled(b, whole, register, lane_type);
            let part: Vec<Pick> = picks_of(filled, start..start + run.len()).collect();
            return self.shared.shuffle(b, &part);
        }
        if windows.len() > 1 && windows.iter().all(|window| window.run.len() == 1) {
            return self.lane_by_lane(b, whole, run, lane_type);
        }
        let picks = self.in_registers(b, picks, &windows, ty);
        let bits = b.context().width(lane_type).expect("registers hold it");
        Network::new(&mut self.shared, self.target, bits).build(b, &picks)
    }

    /// The longer run of a vector of so many `lanes` that has `run` in its register.
    fn register_around(&self, lane_type: Type, lanes: usize, run: &Run) -> Option<Run> {
        let mut registers = self.register_runs(lane_type, lanes).into_iter();
        registers.find(|it| it != run && it.start <= run.start && run.end <= it.end)
    }

    /// The registers in which the lanes of `picks` can be had.
    fn windows(&self, ir: &Ir, picks: &[Pick], lane_type: Type) -> Vec<Window> {
        let mut windows = Vec::new();
        let wholes = sources_of(picks);
        for &whole in &wholes {
            let own = picks.iter().flatten().filter(|lane| lane.vector == whole);
            let lanes: Vec<usize> = own.map(|lane| lane.index).collect();
            let mut candidates = self.register_runs(lane_type, ir.ty(whole).lanes());
            if ir.defined_by::<Load>(whole).is_some() {
                let holds = |lanes| self.target.holds(lane_type, lanes);
                // The other columns of a transpose need the rest of each row.
                let short = short_run(&candidates, &lanes, holds).filter(|_| wholes.len() <= 2);
                candidates = short.map_or_else(|| whole_registers(&candidates), |run| vec![run]);
            }
            let around = |lane| candidates.iter().find(|run| run.contains(lane)).cloned();
            let used = distinct(lanes.iter().filter_map(around));
            windows.extend(used.into_iter().map(|run| Window { whole, run }));
        }
        windows
    }

    /// The same `picks`, from the values of their `windows`. `ty` is that of their vector.
    fn in_registers(
        &mut self,
        b: &mut Builder<'_>,
        picks: &[Pick],
        windows: &[Window],
        ty: Type,
    ) -> Vec<Pick> {
        let mut found = vec![None; picks.len()];
        for Window { whole, run } in windows {
            let mut vector = self.numbers(b, *whole, run.clone(), ty.scalar());
            if run.len() == 1 {
                vector = Broadcast::build(b, vector, ty);
            }
            for (at, lane) in defined(picks) {
                if lane.vector == *whole && run.contains(&lane.index) {
                    let is_broadcast = run.len() == 1;
                    let index = if is_broadcast {
                        at
                    } else {
                        lane.index - run.start
                    };
                    found[at].get_or_insert(Lane { vector, index });
                }
            }
        }
        found
    }
}

/// The run of one vector that `picks` are, if it can be had without moving lanes one by one.
fn plain_run(ir: &Ir, picks: &[Pick]) -> Option<Window> {
    let (at, first) = defined(picks).next()?;
    let whole = first.vector;
    let start = first.index.checked_sub(at)?;
    let run = start..start + picks.len();
    let is_run = defined(picks).all(|(at, lane)| lane.vector == whole && lane.index == start + at);
    let has_any_run = ir
        .defining_op(whole)
        .is_some_and(|op| is_made_on_demand(ir, op));
    let is_at_hand = has_any_run || start.is_multiple_of(run.len());
    (is_run && is_at_hand && run.end <= ir.ty(whole).lanes()).then_some(Window { whole, run })
}

/// The run of that `length` from `start` on, or from as near to that as it fits within `pieces`.
fn run_within(pieces: &[Run], start: usize, length: usize) -> Run {
    let start = start.min(pieces[pieces.len() - 1].end - length);
    start..start + length
}

/// Runs to load in place of the usual `pieces` of a vector. The last may overlap another.
fn whole_registers(pieces: &[Run]) -> Vec<Run> {
    let register = pieces[0].len();
    let starts = (0..pieces[pieces.len() - 1].end).step_by(register);
    starts
        .map(|start| run_within(pieces, start, register))
        .collect()
}

/// The shortest run to load that has some `lanes` of a vector, if it is no longer than its `pieces`.
fn short_run(pieces: &[Run], lanes: &[usize], holds: impl Fn(usize) -> bool) -> Option<Run> {
    let register = pieces[0].len();
    let first = lanes.iter().copied().min()?;
    let last = lanes.iter().copied().max()?;
    let mut length = (last - first + 1).next_power_of_two();
    while 1 < length && length < register && !holds(length) {
        length *= 2;
    }
    // The other members of an interleaved group load the aligned run too.
    let is_aligned = first / length == last / length;
    let start = if is_aligned {
        first / length * length
    } else {
        first
    };
    (length <= register).then(|| run_within(pieces, start, length))
}
