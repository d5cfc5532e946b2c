//! Demanded lanes: from last to first, finds which lanes of each vector are read, and puts
//! instructions under masks in place of the blends around them.
//!
//! ```text
//! t = addps a, b;  blend old, t {k}                   =>   addps a, b {k} merging old
//! x = blend nan, a {k};  y = sqrtps x;  store y {k}   =>   y = sqrtps a {k} zeroing;  store y {k}
//! ```
//!
//! The second kind of blend is a guard: it keeps the lanes that are off from raising exceptions,
//! which a mask does as well. So an instruction without a mask demands all lanes of its sources.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_dialects::machine::Instruction;
use terrace_dialects::x86::{Inst, OffLanes, Opcode, Operand, Shape};
use terrace_ir::prelude::*;

use super::conjunction::{Conjunction, Side};
use super::lanewise::{Blend, Layout, have_same_lanes, mask_of, masked};
use super::{Code, is_variable_memory, value_of};

/// The most guards that are remembered of one value.
const MAX_GUARDS: usize = 4;

type Masks = SmallVec<[Value; MAX_GUARDS]>;

/// The lanes of a vector that its users read.
#[derive(Clone, Default)]
struct Demand {
    lanes: Conjunction,
    /// How those users divide it into lanes.
    layout: Option<Layout>,
}

struct Masker<'a, 'ir> {
    code: &'a mut Code<'ir>,
    /// The masks of the blends that each value is computed from, lane by lane.
    guards: FxHashMap<Value, Masks>,
    demands: FxHashMap<Value, Demand>,
    is_visited: SideTable<Block, bool>,
}

pub(super) fn mask_instructions(code: &mut Code<'_>) -> Result {
    let flow = code.ir.analysis::<ControlFlow>();
    let blocks = flow.reverse_post_order(code.ir.body_region());
    let mut masker = Masker {
        guards: find_guards(code),
        code,
        demands: FxHashMap::default(),
        is_visited: SideTable::default(),
    };
    for &block in blocks.iter().rev() {
        let mut next = masker.code.ir.last_op(block);
        while let Some(op) = next {
            next = masker.visit(op)?;
        }
        masker.is_visited[block] = true;
    }
    Ok(())
}

fn find_guards(code: &Code<'_>) -> FxHashMap<Value, Masks> {
    let mut guards = FxHashMap::<Value, Masks>::default();
    for result in code.results() {
        let Some((_, inst)) = code.definition(result) else {
            continue;
        };
        let mut masks = Masks::new();
        if let Some(blend) = Blend::of(&inst) {
            masks.push(blend.mask);
        } else if Layout::of(&inst).is_some() {
            let sources = inst.operands.iter().filter_map(|&it| value_of(it));
            for &mask in sources.filter_map(|it| guards.get(&it)).flatten() {
                if masks.len() < MAX_GUARDS && !masks.contains(&mask) {
                    masks.push(mask);
                }
            }
        }
        if !masks.is_empty() {
            guards.insert(result, masks);
        }
    }
    guards
}

/// Whether an instruction passes on the operand at `position` in the lanes that are off.
fn is_kept(inst: &Inst, position: usize) -> bool {
    let keeps_first = inst.opcode.shape() == Shape::Tied || Blend::of(inst).is_some();
    match inst.operands[position] {
        Operand::Merged(..) => true,
        _ => position == 1 && keeps_first && matches!(mask_of(inst), Some((_, OffLanes::Kept))),
    }
}

/// Whether `inst` is of a kind that masking can leave without users.
fn is_removable(inst: &Inst) -> bool {
    use Opcode::*;
    Blend::of(inst).is_some() || matches!(inst.opcode, Zero | Movups | Knotq | Kandq | Kandnq)
}

impl Masker<'_, '_> {
    fn lanes(&self, mask: Value, side: Side) -> Conjunction {
        Conjunction::of(self.code.ir, mask, side)
    }

    /// Handles an op all of whose users have been visited, and gives the op before it.
    fn visit(&mut self, mut op: Op) -> Result<Option<Op>> {
        let ir = &mut *self.code.ir;
        let inst = Inst::read(ir, op)?;
        let result = ir.results(op).first().copied();
        if result.is_some_and(|result| !ir.is_used(result)) && is_removable(&inst) {
            let previous = ir.prev_op(op);
            ir.erase_op(op)?;
            return Ok(previous);
        }

        let demand = result.and_then(|result| self.demands.get(&result));
        let demand = demand.filter(|demand| demand.layout == Layout::of(&inst));
        let demanded = demand.map(|it| it.lanes.clone()).unwrap_or_default();
        if let Some(blend) = Blend::of(&inst) {
            op = self.fold_blend(op, &inst, &blend, &demanded)?;
        } else if mask_of(&inst).is_none()
            && let Some(guard) = result.and_then(|result| self.guard(result, &demanded))
            && let Some(guarded) = masked(inst, guard, None)
        {
            op = self.code.replace(op, &guarded)?.unwrap_or(op);
        }
        op = self.bypass_guards(op)?;
        self.demand_operands(op, &demanded)?;
        Ok(self.code.ir.prev_op(op))
    }

    /// The narrowest guard of `value` that has all the `demanded` lanes.
    fn guard(&self, value: Value, demanded: &Conjunction) -> Option<Value> {
        let guards = self.guards.get(&value)?.iter().copied();
        let wide_enough = guards.filter(|&mask| demanded.is_within(&self.lanes(mask, Side::Set)));
        wide_enough.max_by_key(|&mask| self.lanes(mask, Side::Set).term_count())
    }

    /// Has the instruction that gives one side of a blend do the blend too. Gives the op that is left.
    fn fold_blend(
        &mut self,
        op: Op,
        inst: &Inst,
        blend: &Blend,
        demanded: &Conjunction,
    ) -> Result<Op> {
        let mut sides = vec![(Side::Set, blend.if_set, blend.if_clear)];
        sides.extend(
            blend
                .if_clear
                .map(|it| (Side::Clear, it, Some(blend.if_set))),
        );
        for (side, computed, others) in sides {
            let Some((source_op, mut source)) = self.code.private_definition(computed, op) else {
                continue;
            };
            // A blend has a source for the lanes that are off, and so cannot keep others there.
            if Blend::of(&source).is_some() {
                continue;
            }
            if side == Side::Set && mask_of(&source) == Some((blend.mask, OffLanes::Zeroed)) {
                source.operands.pop();
            }
            if mask_of(&source).is_none()
                && have_same_lanes(inst, &source)
                && others != Some(computed)
                && let Some(mask) = self.mask_for(computed, blend.mask, side, demanded)
                && let Some(folded) = masked(source, mask, others)
                && let Some(new) = self.code.absorb(op, source_op, &folded)?
            {
                return Ok(new);
            }
        }
        Ok(op)
    }

    /// A mask that, among the `demanded` lanes, has just those on this `side` of `mask`. If it can be,
    /// that is a guard of `computed`.
    fn mask_for(
        &self,
        computed: Operand,
        mask: Value,
        side: Side,
        demanded: &Conjunction,
    ) -> Option<Value> {
        let taken = self.lanes(mask, side);
        let guard = self.guard(value_of(computed)?, &demanded.intersection(&taken));
        let guard = guard.filter(|&guard| self.lanes(guard, Side::Set).is_within(&taken));
        guard.or((side == Side::Set).then_some(mask))
    }

    /// Lets a masked instruction read past the blends that change none of its lanes.
    fn bypass_guards(&mut self, mut op: Op) -> Result<Op> {
        let mut inst = Inst::read(self.code.ir, op)?;
        let Some((mask, _)) = mask_of(&inst) else {
            return Ok(op);
        };
        let active = self.lanes(mask, Side::Set);
        for position in 1..inst.operands.len() {
            let source = value_of(inst.operands[position]).and_then(|it| self.code.definition(it));
            if let Some((_, source)) = source
                && let Some(blend) = Blend::of(&source)
                && !is_kept(&inst, position)
                && !is_variable_memory(&blend.if_set)
                && have_same_lanes(&inst, &source)
                && active.is_within(&self.lanes(blend.mask, Side::Set))
            {
                let mut bypassing = inst.clone();
                bypassing.operands[position] = blend.if_set;
                if let Some(new) = self.code.replace(op, &bypassing)? {
                    op = new;
                    inst = bypassing;
                }
            }
        }
        Ok(op)
    }

    /// Records what `op` reads, if these lanes of its result are `demanded`.
    fn demand_operands(&mut self, op: Op, demanded: &Conjunction) -> Result {
        let inst = Inst::read(self.code.ir, op)?;
        let layout = Layout::of(&inst);
        let Some((mask, _)) = mask_of(&inst).filter(|_| layout.is_some()) else {
            self.demand_whole_operands(op);
            return Ok(());
        };
        self.demand(mask, Demand::default());
        let active = self.lanes(mask, Side::Set);
        for position in 1..inst.operands.len() {
            let Some(value) = value_of(inst.operands[position]) else {
                continue;
            };
            let lanes = match (is_kept(&inst, position), inst.opcode.shape()) {
                (true, Shape::Tied) => Conjunction::default(),
                (true, _) => demanded.difference(&active),
                // A blend raises nothing, so its other lanes may hold anything.
                _ if Blend::of(&inst).is_some() => demanded.intersection(&active),
                _ => active.clone(),
            };
            self.demand(value, Demand { lanes, layout });
        }
        Ok(())
    }

    /// Of what a branch passes forwards, only as much is read as of the argument that it becomes.
    fn demand_whole_operands(&mut self, op: Op) {
        let ir = &*self.code.ir;
        let own = ir.own_operands(op).iter();
        let mut demands: Vec<_> = own.map(|&value| (value, Demand::default())).collect();
        for (index, &target) in ir.successors(op).iter().enumerate() {
            for (&passed, arg) in ir.successor_args(op, index).iter().zip(ir.args(target)) {
                let demand = self.demands.get(arg).filter(|_| self.is_visited[target]);
                demands.push((passed, demand.cloned().unwrap_or_default()));
            }
        }
        for (value, demand) in demands {
            self.demand(value, demand);
        }
    }

    fn demand(&mut self, value: Value, mut demand: Demand) {
        match self.demands.get(&value) {
            Some(known) if known.layout == demand.layout => {
                demand.lanes = demand.lanes.union(&known.lanes);
            }
            Some(_) => demand = Demand::default(),
            None => {}
        }
        self.demands.insert(value, demand);
    }
}
