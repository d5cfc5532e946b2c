//! Stack colouring: buffers that never live together share a slot of the frame.
//!
//! ```text
//! ^left:  %a = cfg.alloca 800; ...; cfg.stack_release %a         ^entry: %slot = cfg.alloca 800
//! ^right: %b = cfg.alloca 400; ...; cfg.stack_release %b    =>   ^left, ^right: ... %slot ...
//! ```

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_dialects::arith;
use terrace_dialects::cfg::{Alloca, StackRelease};
use terrace_ir::prelude::*;

/// How many blocks and events may be visited in one function. The buffers that are left get a slot
/// each.
const MAX_STEPS: usize = 4_000_000;

/// A buffer of a fixed size that is released.
struct Buffer {
    alloca: Alloca,
    bytes: i64,
}

/// What happens to the buffer of this number.
#[derive(Clone, Copy, PartialEq)]
enum Event {
    Starts(usize),
    Ends(usize),
}

struct Lifetimes {
    buffers: Vec<Buffer>,
    events: SideTable<Block, Vec<Event>>,
    /// For each buffer, the block that allocates it and the position of the next event there.
    starts: Vec<(Block, usize)>,
}

/// Moves the buffers that `cfg.stack_release` ends into the frame, and removes those ops.
pub(super) fn assign(function: &mut Ir) -> Result {
    let releases = function.find_all::<StackRelease>();
    if releases.is_empty() {
        return Ok(());
    }
    let entry = function.body().expect("a function with ops has a body");
    let lifetimes = Lifetimes::of(function, &releases);
    for release in releases {
        function.erase_op(release)?;
    }
    for slot in lifetimes.slots(function) {
        let members: Vec<&Buffer> = slot
            .iter()
            .map(|&number| &lifetimes.buffers[number])
            .collect();
        let alignment = members
            .iter()
            .map(|buffer| buffer.alloca.alignment(function))
            .max()
            .unwrap_or(1);
        let largest = members[0];
        let location = function.location(largest.alloca);
        let builder = &mut Builder::new(function, InsertPoint::Start(entry), location);
        let size = arith::index(builder, largest.bytes);
        let pointer = Alloca::build(builder, size, alignment);
        for buffer in members {
            function.replace_op(buffer.alloca, &[pointer])?;
        }
    }
    Ok(())
}

/// The allocations that `pointer` may be. There are several if a pass has copied the block of one.
fn origins(ir: &Ir, pointer: Value) -> Vec<Alloca> {
    let flow = ir.analysis::<ControlFlow>();
    let mut found = Vec::new();
    let mut seen = FxHashSet::default();
    let mut pending = vec![pointer];
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        if ir.defining_op(value).is_some() {
            found.extend(ir.defined_by::<Alloca>(value));
        } else if let Some(block) = ir.defining_block(value)
            && let Some(position) = ir.args(block).iter().position(|&arg| arg == value)
        {
            let edges = flow.predecessors(block).iter();
            pending.extend(edges.map(|edge| ir.successor_args(edge.branch, edge.index)[position]));
        }
    }
    found
}

impl Lifetimes {
    fn of(ir: &Ir, releases: &[StackRelease]) -> Self {
        let mut buffers = Vec::new();
        let mut numbers = FxHashMap::<Op, usize>::default();
        let mut events_at = FxHashMap::<Op, Vec<Event>>::default();
        for &release in releases {
            for alloca in origins(ir, release.buffer(ir)) {
                let Some(bytes) = ir.constant_int(alloca.size(ir)) else {
                    continue;
                };
                let number = *numbers.entry(alloca.into()).or_insert(buffers.len());
                if number == buffers.len() {
                    buffers.push(Buffer { alloca, bytes });
                    events_at.insert(alloca.into(), vec![Event::Starts(number)]);
                }
                events_at
                    .entry(release.into())
                    .or_default()
                    .push(Event::Ends(number));
            }
        }

        let mut events = SideTable::<Block, Vec<Event>>::default();
        let mut starts = FxHashMap::default();
        for op in ir.descendants(ir.root()) {
            if let Some(happening) = events_at.get(&op)
                && let Some(block) = ir.parent_block(op)
            {
                events[block].extend(happening);
                starts.insert(op, (block, events[block].len()));
            }
        }
        let starts = buffers
            .iter()
            .map(|buffer| starts[&buffer.alloca.into()])
            .collect();
        Self {
            buffers,
            events,
            starts,
        }
    }

    /// The buffers that start while buffer `number` lives, or `None` if finding them takes more
    /// than the `budget`.
    fn started_during(&self, ir: &Ir, number: usize, budget: &mut usize) -> Option<Vec<usize>> {
        let mut found = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = vec![self.starts[number]];
        'paths: while let Some((block, first)) = pending.pop() {
            *budget = budget.checked_sub(1)?;
            for &event in &self.events[block][first..] {
                *budget = budget.checked_sub(1)?;
                match event {
                    Event::Starts(other) => found.push(other),
                    Event::Ends(ended) if ended == number => continue 'paths,
                    Event::Ends(_) => {}
                }
            }
            let unseen = ir
                .block_successors(block)
                .iter()
                .filter(|&&next| seen.insert(next));
            pending.extend(unseen.map(|&next| (next, 0)));
        }
        Some(found)
    }

    /// The numbers of the buffers in each slot, the largest first.
    fn slots(&self, ir: &Ir) -> Vec<Vec<usize>> {
        let mut conflicts = vec![Vec::new(); self.buffers.len()];
        let mut budget = MAX_STEPS;
        let mut sharing = Vec::new();
        let mut alone = Vec::new();
        for number in 0..self.buffers.len() {
            let Some(others) = self.started_during(ir, number, &mut budget) else {
                alone.push(vec![number]);
                continue;
            };
            sharing.push(number);
            for other in others {
                conflicts[number].push(other);
                conflicts[other].push(number);
            }
        }

        // Greedy colouring: each buffer takes the first slot that none of its conflicts has.
        sharing.sort_by_key(|&number| Reverse(self.buffers[number].bytes));
        let mut slots: Vec<Vec<usize>> = Vec::new();
        let mut slot_of = vec![None; self.buffers.len()];
        for number in sharing {
            let taken: FxHashSet<usize> = conflicts[number]
                .iter()
                .filter_map(|&other| slot_of[other])
                .collect();
            let slot = (0..slots.len())
                .find(|slot| !taken.contains(slot))
                .unwrap_or(slots.len());
            if slot == slots.len() {
                slots.push(Vec::new());
            }
            slots[slot].push(number);
            slot_of[number] = Some(slot);
        }
        slots.extend(alone);
        slots
    }
}
