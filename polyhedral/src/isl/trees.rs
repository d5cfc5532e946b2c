//! isl's schedule trees and its scheduler.

use std::ffi::{c_int, c_void};

use super::binding::{methods, objects, textual};
use super::context::Context;
use super::{MultiUnionPwAff, Set, UnionMap, UnionSet};
use crate::Result;

objects! {
    pub(crate) struct ScheduleTree = "isl_schedule";
    pub(crate) struct ScheduleNode = "isl_schedule_node";
    pub(crate) struct ScheduleConstraints = "isl_schedule_constraints";
}

textual! {
    ScheduleTree = isl_schedule_read_from_str, isl_schedule_to_str, checked by super::notation::check_tree;
}

methods! {
    impl UnionSet {
        /// The tree that leaves these instances unordered.
        pub(crate) fn to_schedule_tree() -> ScheduleTree = take isl_schedule_from_domain;
        pub(crate) fn to_schedule_constraints() -> ScheduleConstraints = take isl_schedule_constraints_on_domain;
    }

    impl ScheduleTree {
        pub(crate) fn root() -> ScheduleNode = keep isl_schedule_get_root;
        pub(crate) fn times() -> UnionMap = keep isl_schedule_get_map;
        pub(crate) fn sequence(next: &ScheduleTree) -> ScheduleTree = take isl_schedule_sequence;
        /// Puts a band around everything.
        pub(crate) fn within(band: &MultiUnionPwAff) -> ScheduleTree = take isl_schedule_insert_partial_schedule;
    }

    impl ScheduleNode {
        pub(crate) fn child_count() -> usize = keep isl_schedule_node_n_children;
        pub(crate) fn child(position: usize) -> ScheduleNode = keep isl_schedule_node_get_child;
        fn parent() -> ScheduleNode = take isl_schedule_node_parent;
        /// The spaces of the instances that reach the node.
        pub(crate) fn universe_domain() -> UnionSet = keep isl_schedule_node_get_universe_domain;
        pub(crate) fn band_rows() -> MultiUnionPwAff = keep isl_schedule_node_band_get_partial_schedule;
        fn type_code() -> usize = keep isl_schedule_node_get_type;
        fn tree() -> ScheduleTree = keep isl_schedule_node_get_schedule;
        fn with_loop_type(row: usize, code: usize) -> ScheduleNode
            = take isl_schedule_node_band_member_set_ast_loop_type;
        fn loop_type(row: usize) -> usize = keep isl_schedule_node_band_member_get_ast_loop_type;
        fn with_options(options: &UnionSet) -> ScheduleNode = take isl_schedule_node_band_set_ast_build_options;
    }

    impl ScheduleConstraints {
        pub(crate) fn with_context(context: &Set) -> ScheduleConstraints = take isl_schedule_constraints_set_context;
        pub(crate) fn with_validity(pairs: &UnionMap) -> ScheduleConstraints
            = take isl_schedule_constraints_set_validity;
        pub(crate) fn with_proximity(pairs: &UnionMap) -> ScheduleConstraints
            = take isl_schedule_constraints_set_proximity;
        pub(crate) fn with_coincidence(pairs: &UnionMap) -> ScheduleConstraints
            = take isl_schedule_constraints_set_coincidence;
        fn compute() -> ScheduleTree = take isl_schedule_constraints_compute_schedule;
    }
}

/// The code of `isl_ast_loop_atomic`.
const ATOMIC: usize = 1;

// The codes of `enum isl_schedule_node_type`.
const NODE_BAND: usize = 0;
const NODE_LEAF: usize = 6;

/// What isl's scheduler does with the strongly connected components of a graph.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Components {
    MayFuse,
    /// They never share a loop.
    Serialized,
}

/// What a node of a computed tree does.
pub(crate) enum NodeKind {
    Band,
    Leaf,
    /// Runs its children in order, or in any order. Filters and the root have one child.
    Other,
}

impl ScheduleNode {
    pub(crate) fn kind(&self) -> Result<NodeKind> {
        Ok(match self.type_code()? {
            NODE_BAND => NodeKind::Band,
            NODE_LEAF => NodeKind::Leaf,
            _ => NodeKind::Other,
        })
    }

    /// See [`ScheduleTree::without_shifts`]. Bands have one row.
    fn without_shifts(mut self) -> Result<Self> {
        if self.universe_domain()?.sets()?.len() < 2 {
            return Ok(self);
        }
        if let NodeKind::Band = self.kind()? {
            // Options replace the loop type, and setting that afterwards would make isl forget the
            // `isolate`.
            let loop_type = if self.loop_type(0)? == ATOMIC {
                "atomic[x]"
            } else {
                ""
            };
            let options = format!("{{ isolate[[] -> []]; {loop_type} }}");
            self = self.with_options(&UnionSet::parse(&options)?)?;
        }
        for position in 0..self.child_count()? {
            self = self.child(position)?.without_shifts()?.parent()?;
        }
        Ok(self)
    }
}

impl ScheduleTree {
    /// Asks that the outermost row become a single loop, with guards inside it rather than copies
    /// of its body.
    pub(crate) fn with_atomic_outer_loop(&self) -> Result<Self> {
        self.root()?.child(0)?.with_loop_type(0, ATOMIC)?.tree()
    }

    /// Keeps the loop generator from shifting strided statements against each other. It checks
    /// their offsets against one of them alone, and so can swap two others; and a shift renumbers
    /// the inner iterators, by which marks find their loops. It does not shift a band with an
    /// `isolate` option. This one fits no band, so it does nothing else.
    pub(super) fn without_shifts(&self) -> Result<Self> {
        self.root()?.child(0)?.without_shifts()?.tree()
    }
}

impl ScheduleConstraints {
    /// Runs isl's version of Feautrier's scheduler.
    pub(crate) fn solve_as_feautrier(&self) -> Result<ScheduleTree> {
        unsafe extern "C" {
            fn isl_options_set_schedule_algorithm(ctx: *mut c_void, algorithm: c_int) -> c_int;
        }
        const DEFAULT: c_int = 0;
        const FEAUTRIER: c_int = 1;
        let context = Context::current();
        // SAFETY: the context is alive, and the option is a plain integer.
        let choose =
            |algorithm| unsafe { isl_options_set_schedule_algorithm(context.raw(), algorithm) };
        choose(FEAUTRIER);
        let tree = self.solve(Components::MayFuse);
        choose(DEFAULT);
        tree
    }

    /// Runs the scheduler, and asks it for bands that are as deep as they can be.
    pub(crate) fn solve(&self, components: Components) -> Result<ScheduleTree> {
        unsafe extern "C" {
            fn isl_options_set_schedule_serialize_sccs(ctx: *mut c_void, value: c_int) -> c_int;
            fn isl_options_set_schedule_maximize_band_depth(
                ctx: *mut c_void,
                value: c_int,
            ) -> c_int;
        }
        let serializes = components == Components::Serialized;
        let context = Context::current();
        // SAFETY: the context is alive, and the options are plain integers.
        unsafe {
            isl_options_set_schedule_serialize_sccs(context.raw(), serializes.into());
            isl_options_set_schedule_maximize_band_depth(context.raw(), 1);
        }
        self.compute()
    }
}
