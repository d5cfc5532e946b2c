//! Scalar and array expansion: a temporary that every iteration reuses becomes an array with a
//! copy for each, so that it no longer keeps the iterations in order.
//!
//! ```text
//! for i, j { t = 0                            for i, j { t[i][j] = 0
//!            for k { t += a[i][k] }     =>               for k { t[i][j] += a[i][k] }
//!            c[i][j] = t }                               c[i][j] = t[i][j] }
//! ```
//!
//! The analysis needs exact dataflow, so it works on an [`AffineRegion`].

use terrace_ir::Ir;

use super::Refusal;
use crate::schedulers::Original;
use crate::{AffineRegion, Replacement, Scheduler};

/// A region with its temporaries expanded, in arrays of bounded size.
pub struct Expansion {
    replacement: Replacement,
}

impl Expansion {
    /// Finds the temporaries of `region` through which no value passes between iterations of the
    /// outer loops.
    pub fn check(ir: &Ir, region: &AffineRegion) -> Result<Self, Refusal> {
        let webs = region.webs(ir)?;
        if webs.is_empty() {
            return Err(Refusal::NothingToDo);
        }
        let expanded = region.expanded(&webs)?.with_bounded_memory()?;
        let expanded = expanded.ok_or(Refusal::Memory)?;
        let order = Original.schedule(expanded.problem())?;
        let replacement = Replacement::new(ir, &expanded, &order)?;
        Ok(Self { replacement })
    }

    /// How many temporaries get an array.
    pub fn temporaries(&self) -> usize {
        self.replacement.expansions()
    }

    /// Rewrites the loops, in their old order. The source's loops stay for when there is no memory.
    pub fn apply(self, ir: &mut Ir) -> terrace_ir::Result {
        self.replacement.apply(ir)
    }
}
