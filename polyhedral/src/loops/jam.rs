//! Unroll-and-jam: several iterations of an outer loop share one run of each loop within it.
//!
//! ```text
//! for i { for j { y[j] += a[i][j] } }    =>    for i step 2 { for j { y[j] += a[i][j]
//!                                                                     y[j] += a[i + 1][j] } }
//! ```

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::interleave::{self, Interleaving, Parts};
use super::{Refusal, require_nothing_carried, require_unit_step, root_loop};
use crate::nest::{Dependences, Edge, has_uniform_control};

/// A loop whose iterations may share the loops within it.
#[derive(Clone, Copy, Debug)]
pub struct UnrollAndJam {
    op: For,
}

impl UnrollAndJam {
    /// Checks the root of `dependences`.
    pub fn check(ir: &Ir, dependences: &Dependences) -> Result<Self, Refusal> {
        let op = root_loop(ir, dependences)?;
        Self::check_structure(ir, op)?;
        let mut carried = dependences
            .edges()
            .iter()
            .filter(|edge| edge.is_carried_by_root());
        if carried.all(|edge| survives(ir, dependences, edge)) {
            Ok(Self { op })
        } else {
            Err(Refusal::Dependence)
        }
    }

    /// Checks all but the dependences, which cost more to find.
    pub(crate) fn check_structure(ir: &Ir, op: For) -> Result<(), Refusal> {
        require_unit_step(ir, op)?;
        require_nothing_carried(ir, op)?;
        interleave::require_copyable(ir, op)?;
        if has_uniform_control(ir, op) {
            Ok(())
        } else {
            Err(Refusal::Divergence)
        }
    }

    /// Builds the loop that runs so many `copies` of the body.
    pub fn apply(self, ir: &mut Ir, copies: usize) -> Result<Parts> {
        interleave::interleave(ir, self.op, Interleaving { copies, lanes: 1 })
    }
}

/// Whether the source of `edge`, in an earlier copy, still runs before its sink. The copies take
/// turns at each stretch of ops without regions.
fn survives(ir: &Ir, dependences: &Dependences, edge: &Edge) -> bool {
    if let Some(direction) = edge.directions()[1..]
        .iter()
        .find(|direction| direction.is_ne())
    {
        return direction.is_lt();
    }
    let source = dependences.references()[edge.source].op;
    let sink = dependences.references()[edge.sink].op;
    let mut rest_of_stretch = std::iter::successors(Some(sink), |&op| ir.next_op(op))
        .take_while(|&op| ir.regions(op).is_empty());
    edge.source < edge.sink || rest_of_stretch.any(|op| op == source)
}
