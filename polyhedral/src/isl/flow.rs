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

impl UnionMap {
    /// For these reads, the relation from the last of `writes` to each one's cell that has an earlier time, and the
    /// reads that have none.
    pub fn last_writes(&self, writes: &Self, times: &Self) -> Result<(Self, Self)> {
        let flow = self
            .as_reads()?
            .with_writes(writes)?
            .with_order(times)?
            .compute()?;
        Ok((flow.dependences()?, flow.unwritten()?))
    }
}
