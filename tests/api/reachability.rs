//! Backward reachability against the enumeration of paths, on random graphs with loops of any
//! shape.

use std::collections::HashSet;
use std::fmt::Write;

use terrace::passes::analysis::BackwardReachability;
use terrace::prelude::*;

fn random_function(random: &mut fastrand::Rng) -> String {
    let count = random.usize(1..8);
    let mut text = "func.func @f(%x: i32, %c: i1) {\n cf.br ^b0\n".to_owned();
    for block in 0..count {
        writeln!(text, "^b{block}:").unwrap();
        for _ in 0..random.usize(0..3) {
            let name = ["use", "use", "barrier", "late", "other", "other"][random.usize(..6)];
            writeln!(text, "\"t.{name}\"() : () -> ()").unwrap();
        }
        let first = random.usize(..count);
        let second = random.usize(..count);
        match random.usize(..6) {
            0 => writeln!(text, "return"),
            1 | 2 => writeln!(text, "cf.br ^b{first}"),
            _ => writeln!(text, "cf.cond_br %c, ^b{first}, ^b{second}"),
        }
        .unwrap();
    }
    text + "}"
}

/// Lists the last op of each path that starts with `op` and goes on until it is stopped or about to
/// repeat itself.
fn follow_paths(ir: &Ir, op: Op, path: &mut Vec<Op>, ends: &mut HashSet<Op>) {
    if path.contains(&op)
        || matches!(
            ir.name(op),
            "t.use" | "t.barrier" | "t.late" | "func.return"
        )
    {
        ends.insert(op);
        return;
    }
    path.push(op);
    for next in ir.next_op(op).into_iter().chain(
        ir.successors(op)
            .iter()
            .filter_map(|&block| ir.first_op(block)),
    ) {
        follow_paths(ir, next, path, ends);
    }
    path.pop();
}

/// Whether every path from just before `op` ends at a use, or goes round a loop from which it can
/// get to one.
fn is_reached(ir: &Ir, op: Op) -> bool {
    let ends_from = |op| {
        let mut ends = HashSet::new();
        follow_paths(ir, op, &mut Vec::new(), &mut ends);
        ends.into_iter()
    };
    ends_from(op).all(|end| ends_from(end).any(|last| ir.name(last) == "t.use"))
}

#[test]
fn barriers_are_where_paths_begin_to_lead_only_to_uses() {
    let context = Context::new(terrace::registry()).with_unregistered(true);
    let mut edges_seen = 0;
    for seed in 0..1500 {
        let text = random_function(&mut fastrand::Rng::with_seed(seed));
        let module = Ir::parse(&context, &Source::new("random.mlir", text.as_str())).unwrap();
        let ir = module.children().next().unwrap();
        let flow = ir.analysis::<ControlFlow>();
        let entry = ir.body().unwrap();
        let blocks = flow.reverse_post_order(ir.body_region());
        let named = |name| {
            blocks
                .iter()
                .flat_map(|&block| ir.ops(block))
                .filter(move |&op| ir.name(op) == name)
        };

        let uses: Vec<Op> = named("t.use").collect();
        let is_barrier = |op| ir.name(op) == "t.barrier";
        let mut analysis =
            BackwardReachability::discover(ir, &flow, ir.args(entry)[0], &uses, is_barrier);
        let mut certain = Vec::new();
        analysis.visit_depth_first(|op, is_certain, added| match ir.name(op) {
            "t.late" => added.push(op),
            _ if is_certain => certain.push(op),
            _ => {}
        });
        let found = analysis.solve();

        let is_reached = |op: Op| is_reached(ir, op);
        assert!(certain.into_iter().all(is_reached), "{text}");
        let stops = uses
            .iter()
            .copied()
            .chain(named("t.barrier"))
            .chain(named("t.late"));
        let ops: HashSet<Op> = stops
            .filter(|&op| ir.next_op(op).is_some_and(is_reached))
            .collect();
        assert_eq!(
            (found.ops.len(), found.ops.iter().copied().collect()),
            (ops.len(), ops),
            "{text}"
        );
        let mut starts = 0;
        let mut edges = 0;
        for &block in blocks
            .iter()
            .filter(|&&block| ir.first_op(block).is_some_and(is_reached))
        {
            let ways_in = flow
                .predecessors(block)
                .iter()
                .filter(|edge| flow.is_reachable(edge.from));
            let (inside, outside): (Vec<Edge>, Vec<Edge>) =
                ways_in.partition(|edge| is_reached(edge.branch));
            if inside.is_empty() {
                assert!(found.blocks.contains(&block), "{text}");
                starts += 1;
            } else {
                assert!(
                    outside.iter().all(|edge| found.edges.contains(edge)),
                    "{text}"
                );
                edges += outside.len();
            }
        }
        assert_eq!(
            (found.blocks.len(), found.edges.len()),
            (starts, edges),
            "{text}"
        );
        edges_seen += edges;
    }
    assert!(edges_seen > 50);
}
