//! Deciding whether to expand a region's temporaries.

use terrace_ir::Ir;

use crate::transform::complete;
use crate::{AffineRegion, Error, Result, Schedule, Scheduler};

/// The shallowest band that pays for an array in place of a register: tiles of fewer loops have little to reuse.
const MIN_BAND: usize = 3;

/// `region` with its complete schedule. If it may, it expands the temporaries that keep a statement out of a deep band.
pub(crate) fn schedule_region(
    ir: &Ir,
    region: AffineRegion,
    scheduler: &dyn Scheduler,
    may_expand: bool,
) -> Result<(AffineRegion, Schedule)> {
    let solve = |region: &AffineRegion| complete(&region.problem().solve(scheduler)?, region.problem());
    let plain = solve(&region)?;
    let loops = |id: usize| region.bodies[id].iterators.len();
    let mut webs = if may_expand && (0..region.bodies.len()).any(|id| loops(id) >= MIN_BAND) {
        region.webs(ir)?
    } else {
        Vec::new()
    };
    if webs.is_empty() {
        return Ok((region, plain));
    }
    let before = plain.shape(region.problem())?.deepest_bands;
    webs.retain(|web| web.statements.iter().any(|&id| loops(id) >= MIN_BAND && before[id] < loops(id)));
    while !webs.is_empty() {
        let expanded = region.expanded(&webs)?;
        let schedule = match solve(&expanded) {
            Err(Error::Unsupported(_)) => break,
            outcome => outcome?,
        };
        let after = schedule.shape(expanded.problem())?.deepest_bands;
        let gains = |&id: &usize| after[id].min(loops(id)) >= MIN_BAND.max(before[id] + 1);
        webs.retain(|web| web.statements.iter().any(gains));
        if webs.len() == expanded.webs.len() {
            return Ok((expanded, schedule));
        }
    }
    Ok((region, plain))
}
