//! isl's dataflow analysis.

use super::UnionMap;
use super::binding::{methods, objects};
use crate::Result;

objects! {
    struct Accesses = "isl_union_access_info";
    struct Flow = "isl_union_flow";
}

methods! {
    impl UnionMap {
        fn as_reads() -> Accesses = take isl_union_access_info_from_sink;
    }

    impl Accesses {
        fn with_writes(writes: &UnionMap) -> Accesses = take isl_union_access_info_set_must_source;
        fn with_order(times: &UnionMap) -> Accesses = take isl_union_access_info_set_schedule_map;
        fn compute() -> Flow = take isl_union_access_info_compute_flow;
    }

    impl Flow {
        fn dependences() -> UnionMap = keep isl_union_flow_get_may_dependence;
        fn unwritten() -> UnionMap = keep isl_union_flow_get_may_no_source;
    }
}

/// Where reads get their values from.
pub struct Dataflow {
    /// From each write to the reads that see its value.
    pub dependences: UnionMap,
    /// The reads that no write comes before, each with its cell.
    pub unwritten: UnionMap,
}

impl UnionMap {
    /// For each of these reads, finds the last of `writes` to its cell that has an earlier time.
    pub fn last_writes(&self, writes: &Self, times: &Self) -> Result<Dataflow> {
        let flow = self
            .as_reads()?
            .with_writes(writes)?
            .with_order(times)?
            .compute()?;
        Ok(Dataflow {
            dependences: flow.dependences()?,
            unwritten: flow.unwritten()?,
        })
    }
}
