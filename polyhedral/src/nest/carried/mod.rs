//! The values that an innermost loop carries from one iteration to the next, by the way in which
//! each can be computed for several iterations at once.
//!
//! | Kind | The body has | and |
//! |---|---|---|
//! | [`Accumulation`] | `s = s + x` | reads `s` nowhere else |
//! | [`Extremum`] | `m = fmax(m, x)` | reads `m` nowhere else |
//! | [`Scan`] | `s = s + x` | reads `s` |
//! | [`Previous`] | `p = x` | may read `p` |
//! | [`Selection`] | `m, k = x < m ? (x, i) : (m, k)` | reads them nowhere else |
//! | [`Polynomial`] | `h = h * 33 + x` | reads `h` nowhere else |
//! | [`Serial`] | `s = f(s, x)` | may read `s` |
//!
//! Only these plain forms are known here. `loops::simplify_carried` brings others into them.

mod chain;
mod condition;
mod polynomial;
mod selection;
mod serial;
mod slot;

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

pub(crate) use self::chain::{Chain, Link};
pub(crate) use self::condition::{Facts, Literal};
pub(crate) use self::polynomial::Polynomial;
pub(crate) use self::selection::{Ranking, Selection, Source, Winner};
pub(crate) use self::serial::Serial;
pub(crate) use self::slot::{Dependents, Slot, enclosing_op, positions};
use super::is_lane_type;

/// A value that a loop only adds to, or combines in another associative way.
pub(crate) struct Accumulation(pub(crate) Chain);

/// The same for a minimum or a maximum of floats that has to skip NaNs.
pub(crate) struct Extremum(pub(crate) Chain);

/// An accumulation, but the body reads the results so far, as in a prefix sum.
pub(crate) struct Scan(pub(crate) Chain);

/// A value that each iteration computes afresh: a first-order recurrence if the next one reads it,
/// and otherwise only a last value.
pub(crate) struct Previous(pub(crate) Slot);

/// One carried value, or several that change together.
pub(crate) enum Carried {
    Accumulation(Accumulation),
    Extremum(Extremum),
    Scan(Scan),
    Previous(Previous),
    Selection(Selection),
    Polynomial(Polynomial),
    Serial(Serial),
}

impl Carried {
    fn of(ir: &Ir, slot: Slot) -> Option<Self> {
        if !is_lane_type(ir.ty(slot.received)) {
            return None;
        }
        let dependents = Dependents::of(ir, slot.op, &[slot.received]);
        if !dependents.contains(ir, slot.passed) {
            return Some(Self::Previous(Previous(slot)));
        }
        if let Some(chain) = Chain::of(ir, slot, &dependents)
            && chain.may_reorder(ir)
        {
            return Some(if chain.is_read(ir) {
                Self::Scan(Scan(chain))
            } else if chain.skips_nans(ir) {
                Self::Extremum(Extremum(chain))
            } else {
                Self::Accumulation(Accumulation(chain))
            });
        }
        if let Some(polynomial) = Polynomial::of(ir, slot, &dependents) {
            return Some(Self::Polynomial(polynomial));
        }
        Serial::of(ir, slot, &dependents).map(Self::Serial)
    }

    /// If the body may read the value: its slot, and what the lanes are computed from.
    fn inputs_if_read(&self) -> Option<(Slot, Vec<Value>)> {
        match self {
            Self::Scan(Scan(chain)) => {
                let operands = chain.links.iter().map(|link| link.operand);
                Some((chain.slot, operands.collect()))
            }
            Self::Previous(Previous(slot)) => Some((*slot, vec![slot.passed])),
            Self::Serial(serial) if serial.is_read => Some((serial.slot, serial.inputs.clone())),
            _ => None,
        }
    }
}

/// The lanes of a carried value come from what the neighbouring iterations compute, so those
/// `inputs` have to stand before its first `reader`.
pub(crate) struct Deadline {
    pub(crate) slot: Slot,
    pub(crate) reader: Op,
    pub(crate) inputs: Vec<Value>,
}

/// All that one loop carries.
pub(crate) struct CarriedValues {
    op: For,
    kinds: Vec<Carried>,
}

impl CarriedValues {
    /// What `op` carries, if all of it can have lanes.
    pub(crate) fn of(ir: &Ir, op: For) -> Option<Self> {
        let values = Self::in_any_order(ir, op)?;
        let missed = values.missed_deadlines(ir)?;
        missed.is_empty().then_some(values)
    }

    /// The same, even if ops of the body would have to move first.
    pub(crate) fn in_any_order(ir: &Ir, op: For) -> Option<Self> {
        let mut left = Slot::all(ir, op);
        let mut kinds = Vec::new();
        // These go first, since a minimum looks like a scan without the index that goes with it.
        for slot in left.clone() {
            if left.contains(&slot)
                && let Some(selection) = Selection::find(ir, slot, &left)
            {
                left.retain(|&other| !selection.includes(other));
                kinds.push(Carried::Selection(selection));
            }
        }
        for slot in left {
            kinds.push(Carried::of(ir, slot)?);
        }
        Some(Self { op, kinds })
    }

    pub(crate) fn kinds(&self) -> &[Carried] {
        &self.kinds
    }

    /// Whether the last lanes of a vector may be off.
    pub(crate) fn allows_masked_tail(&self) -> bool {
        self.kinds.iter().all(|kind| {
            matches!(
                kind,
                Carried::Accumulation(_)
                    | Carried::Extremum(_)
                    | Carried::Scan(_)
                    | Carried::Selection(_)
            )
        })
    }

    /// Whether some value has to be computed lane by lane.
    pub(crate) fn has_serial(&self) -> bool {
        let is_serial = |kind: &Carried| matches!(kind, Carried::Serial(_));
        self.kinds.iter().any(is_serial)
    }

    /// The deadlines that the order of the body does not meet. `None` if no order would.
    pub(crate) fn missed_deadlines(&self, ir: &Ir) -> Option<Vec<Deadline>> {
        let block = self.op.block(ir);
        let positions = positions(ir, block);
        let exit: Op = self.op.terminator(ir).into();
        let read: Vec<_> = self
            .kinds
            .iter()
            .filter_map(Carried::inputs_if_read)
            .collect();
        let mut missed = Vec::new();
        for &(slot, _) in &read {
            let inputs = computed_inputs(slot, &read)?;
            let users = ir.users(slot.received);
            let readers = users.filter_map(|user| enclosing_op(ir, block, user));
            let reader = readers.min_by_key(|op| positions[op]).unwrap_or(exit);
            let is_late = |&input: &Value| {
                let position = ir.defining_op(input).and_then(|op| positions.get(&op));
                position.is_some_and(|&position| position >= positions[&reader])
            };
            if inputs.iter().any(is_late) {
                missed.push(Deadline {
                    slot,
                    reader,
                    inputs,
                });
            }
        }
        Some(missed)
    }
}

/// The inputs of `slot`, with each that is itself carried replaced by its own. `None` if that leads
/// back to `slot`.
fn computed_inputs(slot: Slot, read: &[(Slot, Vec<Value>)]) -> Option<Vec<Value>> {
    let inputs_of = |value: Value| {
        let (_, inputs) = read.iter().find(|(other, _)| other.received == value)?;
        Some(inputs)
    };
    let mut pending = inputs_of(slot.received)?.clone();
    let mut expanded = Vec::new();
    let mut computed = Vec::new();
    while let Some(input) = pending.pop() {
        match inputs_of(input) {
            _ if input == slot.received => return None,
            Some(_) if expanded.contains(&input) => {}
            Some(earlier) => {
                expanded.push(input);
                pending.extend(earlier);
            }
            None => computed.push(input),
        }
    }
    Some(computed)
}
