//! Cached analyses.

use std::sync::Arc;

use terrace::dialects::arith::AddI;
use terrace::prelude::*;

use crate::{first_function, module};

struct OpCount(usize);

impl Analysis for OpCount {
    fn compute(ir: &Ir) -> Self {
        Self(
            ir.descendants(ir.root()).count()
                + ir.children()
                    .map(|child| child.analysis::<Self>().0)
                    .sum::<usize>(),
        )
    }
}

const TWO_FUNCTIONS: &str = "
func.func @dead(%x: i32) { %y = arith.addi %x, %x : i32 \n return }
func.func @clean() { return }";

#[test]
fn a_result_lasts_until_its_own_storage_changes() {
    let mut module = module(TWO_FUNCTIONS);
    let counts = |module: &Ir| {
        [module]
            .into_iter()
            .chain(module.children())
            .map(Ir::analysis::<OpCount>)
            .collect::<Vec<_>>()
    };
    let mut after = |pipeline| {
        Pipeline::parse(module.context(), pipeline)
            .unwrap()
            .run(&mut module)
            .unwrap();
        counts(&module)
    };
    let shared = |a: &[Arc<OpCount>], b: &[Arc<OpCount>]| {
        a.iter()
            .zip(b)
            .map(|(a, b)| Arc::ptr_eq(a, b))
            .collect::<Vec<_>>()
    };
    let start = after("");
    let idle = after("symbol-dce");
    let changed = after("dce");
    assert_eq!(shared(&start, &idle), [true, true, true]);
    assert_eq!(shared(&idle, &changed), [false, false, true]);
    assert_eq!((start[0].0, changed[0].0), (5, 4));
}

#[test]
fn every_kind_of_edit_invalidates() {
    let edits: [fn(&mut Ir, AddI, Block); 6] = [
        |ir, add, _| ir.set_attr(add, "note", Flag.to_attr()),
        |ir, add, _| ir.set_type(add.result(ir), Type::i64()),
        |ir, add, _| ir.set_operand(add, 0, add.result(ir)),
        |ir, add, entry| ir.move_op(add, InsertPoint::End(entry)),
        |ir, add, _| ir.replace_uses(add.lhs(ir), add.result(ir)),
        |ir, _, entry| _ = ir.add_arg(entry, Type::i1(), Location::Unknown),
    ];
    for (number, edit) in edits.into_iter().enumerate() {
        let mut module = module(TWO_FUNCTIONS);
        let function = first_function(&mut module);
        let before = function.analysis::<OpCount>();
        let add = function.find_all()[0];
        let entry = function.body().unwrap();
        edit(function, add, entry);
        assert!(!Arc::ptr_eq(&before, &function.analysis()), "edit {number}");
    }
}

/// Block `a` dominates `b` exactly if no path from the entry reaches `b` without it.
#[test]
fn dominance_agrees_with_its_definition_on_random_graphs() {
    const BLOCKS: usize = 9;
    let context = crate::context(|registry| registry);
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let edges: Vec<[usize; 2]> = (0..BLOCKS)
            .map(|_| [rng.usize(1..BLOCKS), rng.usize(1..BLOCKS)])
            .collect();
        let branch = |(at, [a, b]): (usize, &[usize; 2])| {
            format!("cf.cond_br %c, ^b{a}, ^b{b}\n^b{}:\n", at + 1)
        };
        let body: String = edges.iter().enumerate().map(branch).collect();
        let mut module = crate::parse(
            &context,
            &format!("func.func @f(%c: i1) {{\n{body}return\n}}"),
        )
        .unwrap();
        let function = first_function(&mut module);
        let blocks: Vec<Block> = function.blocks(function.body_region()).collect();
        let reached_without = |avoided: usize| {
            let mut reached = [false; BLOCKS];
            let mut pending = vec![0];
            while let Some(block) = pending.pop() {
                if block != avoided && !std::mem::replace(&mut reached[block], true) {
                    pending.extend(edges[block]);
                }
            }
            reached
        };
        let dominance = function.analysis::<Dominance>();
        let reachable = reached_without(BLOCKS);
        for a in 0..BLOCKS {
            for b in (0..BLOCKS).filter(|&b| reachable[b]) {
                assert_eq!(
                    dominance.block_dominates(blocks[a], blocks[b]),
                    !reached_without(a)[b],
                    "{a}, {b} in {edges:?}"
                );
            }
        }
    }
}
