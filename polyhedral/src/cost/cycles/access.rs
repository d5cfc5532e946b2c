//! What the lanes of an access cost by each method, and so which method they get.

use terrace_ir::prelude::*;
use terrace_ir::target::{CostClass, Masking};

use crate::cost::CostModel;
use crate::loops::Tactics;
use crate::nest::{AccessPlan, Group, Method, Occupancy, Pattern};

pub(super) const LOADS_PER_CYCLE: f64 = 2.0;
/// What it costs to put one lane into a vector, or to take one out.
pub(super) const LANE_MOVE_CYCLES: f64 = 0.75;
/// What it costs to store one lane of a vector by itself.
const LANE_STORE_CYCLES: f64 = 1.4;
/// What it costs to load one into a vector.
const LANE_LOAD_CYCLES: f64 = 0.6;
/// What one lane of a masked access costs where there is no instruction for it.
const EMULATED_LANE_CYCLES: f64 = 2.5;
/// Gathers and scatters have indices of at least so many bits.
pub(super) const INDEX_BITS: u32 = 32;
/// A branch that costs less than this is cheaper to run than to test.
const MIN_SKIPPED_CYCLES: f64 = 5.0;

/// What all lanes of a group ask of the processor.
#[derive(Clone, Copy, Default)]
pub(super) struct AccessCost {
    /// The loads or stores, or as many as would take the same time.
    pub(super) accesses: f64,
    /// The cycles of moving lanes about.
    pub(super) moves: f64,
}

/// A group with a number of lanes.
struct Pricing<'a> {
    model: &'a CostModel,
    plan: &'a AccessPlan,
    group: &'a Group,
    lanes: usize,
    occupancy: Occupancy,
}

impl Pricing<'_> {
    fn bits(&self) -> u32 {
        self.group.element.width().unwrap_or(64)
    }

    /// The registers that so many of its elements fill.
    fn registers(&self, elements: usize) -> f64 {
        self.model.registers_for(elements, self.bits())
    }

    /// The cycles of one op of that `class` on a register of its elements.
    fn cycles(&self, class: CostClass) -> f64 {
        self.model
            .register_cycles(class, self.group.element, self.lanes)
    }

    fn is_masked(&self) -> bool {
        self.group.is_masked(self.occupancy)
    }

    fn cheapest(&self) -> (Method, AccessCost) {
        let methods = self.group.methods(self.lanes, self.occupancy);
        if self.group.loads_subscripts
            && methods.contains(&Method::PerLane)
            && self.are_subscripts_scalar()
        {
            let accesses = (self.lanes * self.group.members.len()) as f64;
            return (
                Method::PerLane,
                AccessCost {
                    accesses,
                    moves: 0.0,
                },
            );
        }
        let per_cycle = if self.group.is_store {
            1.0
        } else {
            LOADS_PER_CYCLE
        };
        let cycles = |cost: &AccessCost| cost.accesses / per_cycle + cost.moves;
        let priced = methods
            .into_iter()
            .map(|method| (method, self.cost(method)));
        priced
            .min_by(|(_, first), (_, second)| cycles(first).total_cmp(&cycles(second)))
            // Only a loop that is refused has a group without a method.
            .unwrap_or((Method::PerLane, self.per_lane()))
    }

    /// Whether the irregular references of the loop all go lane by lane.
    fn are_subscripts_scalar(&self) -> bool {
        let groups = self.plan.groups().iter();
        let mut irregular =
            groups.filter(|group| group.pattern == Pattern::Irregular && !group.loads_subscripts);
        irregular.all(|group| Pricing { group, ..*self }.cheapest().0 == Method::PerLane)
    }

    fn cost(&self, method: Method) -> AccessCost {
        match (method, self.group.pattern) {
            (Method::Contiguous, Pattern::Strided(stride)) => self.strided(stride),
            (Method::Contiguous, _) => AccessCost {
                accesses: self.registers(self.lanes),
                moves: self.registers(self.lanes) * self.cycles(CostClass::Shuffle),
            },
            (Method::Indexed, _) => self.indexed(),
            (Method::PerLane, _) => self.per_lane(),
        }
    }

    fn strided(&self, stride: i64) -> AccessCost {
        let elements = self.lanes * stride.unsigned_abs() as usize;
        let in_memory = self.registers(elements);
        let of_member = self.registers(self.lanes);
        let members = (self.group.members.len() as f64).min(stride.abs() as f64);
        // A shuffle takes lanes from two registers.
        let shuffles = match stride {
            1 => 0.0,
            -1 if self.plan.only_goes_backwards() && !self.is_masked() => 0.0,
            _ if self.group.is_store => in_memory * (members - 1.0).max(1.0),
            _ => members * (in_memory - of_member).max(of_member),
        };
        let mut cost = AccessCost {
            accesses: in_memory,
            moves: shuffles * self.cycles(CostClass::Shuffle),
        };
        if !self.is_masked() && !self.group.stores_with_gaps() {
            return cost;
        }
        if !self.model.can_mask(self.bits()) {
            cost.moves += EMULATED_LANE_CYCLES * elements as f64;
        } else if self.group.is_store {
            cost.accesses *= self.cycles(CostClass::MaskedStore);
        }
        if self.is_masked() && stride != 1 {
            cost.moves += 2.0 * in_memory * self.cycles(CostClass::Shuffle);
        }
        cost
    }

    fn indexed(&self) -> AccessCost {
        let members = self.group.members.len() as f64;
        let (class, has_instruction) = if self.group.is_store {
            (
                CostClass::Scatter,
                self.model.vectors.masking == Masking::MaskRegisters,
            )
        } else {
            (CostClass::Gather, self.model.can_mask(self.bits()))
        };
        let cycles = if has_instruction && self.bits() >= INDEX_BITS {
            self.registers(self.lanes) * self.cycles(class)
        } else {
            EMULATED_LANE_CYCLES * self.lanes as f64
        };
        // A scatter has to take its lanes apart as well.
        let least = if self.group.is_store {
            LANE_STORE_CYCLES * self.lanes as f64
        } else {
            0.0
        };
        AccessCost {
            accesses: members * self.lanes as f64,
            moves: members * cycles.max(least),
        }
    }

    fn per_lane(&self) -> AccessCost {
        if self.group.pattern == Pattern::Invariant {
            return AccessCost {
                accesses: 1.0,
                moves: LANE_MOVE_CYCLES,
            };
        }
        let accesses = (self.lanes * self.group.members.len()) as f64;
        let mut cycles = match (self.group.is_store, self.group.pattern) {
            (false, _) => LANE_LOAD_CYCLES,
            // Scalar code would make each load wait to see where the store before it goes.
            (true, Pattern::Irregular) => LANE_MOVE_CYCLES,
            (true, _) => LANE_STORE_CYCLES,
        };
        if self.group.has_vector_subscripts {
            cycles += LANE_MOVE_CYCLES;
        }
        AccessCost {
            accesses,
            moves: accesses * cycles,
        }
    }
}

impl CostModel {
    /// The cheapest method for `group`, and what that costs.
    pub(super) fn price_access(
        &self,
        plan: &AccessPlan,
        group: &Group,
        lanes: usize,
        occupancy: Occupancy,
    ) -> (Method, AccessCost) {
        Pricing {
            model: self,
            plan,
            group,
            lanes,
            occupancy,
        }
        .cheapest()
    }

    /// Whether one instruction loads or stores some lanes of a vector of numbers of these `bits`.
    fn can_mask(&self, bits: u32) -> bool {
        match self.vectors.masking {
            Masking::VectorRegisters => bits >= 32,
            masking => masking == Masking::MaskRegisters,
        }
    }

    /// How many registers so many `lanes` of these `bits` take.
    pub(super) fn registers_for(&self, lanes: usize, bits: u32) -> f64 {
        (lanes * bits as usize).div_ceil(self.vectors.bits.max(1) as usize) as f64
    }

    /// The cycles of an op of that `class` on one of the registers that hold `lanes` of `element`.
    pub(super) fn register_cycles(&self, class: CostClass, element: Type, lanes: usize) -> f64 {
        let most = self.lanes(element.width().unwrap_or(64)).unwrap_or(1);
        let ty = Type::vector(&[lanes.min(most) as i64], element);
        self.target.cost(class, ty).reciprocal_throughput
    }
}

impl Tactics for CostModel {
    fn method(
        &self,
        plan: &AccessPlan,
        group: &Group,
        lanes: usize,
        occupancy: Occupancy,
    ) -> Method {
        self.price_access(plan, group, lanes, occupancy).0
    }

    fn skips_if_idle(&self, ir: &Ir, branch: Block) -> bool {
        let is_store = |op: Op| ir.implements::<dyn MemoryAccess>(op) && ir.results(op).is_empty();
        // Without mask registers, a masked store is slow even if no lane is on.
        if self.vectors.masking != Masking::MaskRegisters && ir.ops(branch).any(is_store) {
            return true;
        }
        // One test then spares the loads and masks of two conditions.
        if ir.ops(branch).any(|op| ir.descendants(op).any(is_store)) {
            return true;
        }
        let cycles = ir
            .ops(branch)
            .map(|op| self.target.cost_of(ir, op).reciprocal_throughput);
        cycles.sum::<f64>() >= MIN_SKIPPED_CYCLES
    }
}
