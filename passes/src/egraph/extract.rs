//! Choosing the cheapest form, and building it.

use egg::{CostFunction, Extractor, Id};
use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;

use super::Rewriter;
use super::cost::{Cost, CostModel};
use super::window::{Head, Node, Window};
use crate::rules::build_op;

struct Costs<'a> {
    window: &'a Window,
    ir: &'a Ir,
    model: &'a CostModel<'a>,
}

impl CostFunction<Node> for Costs<'_> {
    type Cost = Cost;

    fn cost<C: FnMut(Id) -> Cost>(&mut self, node: &Node, mut costs: C) -> Cost {
        match self.window.graph.analysis.head(node) {
            Head::Existing(value) => self.window.existing[&value].1,
            Head::Constant(_) => Cost::to_build(0),
            Head::Op(kind, _) => {
                let alone = Cost::to_build(self.model.of_op(
                    self.ir,
                    kind,
                    self.window.graph.analysis.ty(node),
                ));
                node.children
                    .iter()
                    .fold(alone, |cost, &child| cost.plus(costs(child)))
            }
        }
    }
}

impl Window {
    /// Builds the cheapest form of the root, if that is cheaper than the one that it has.
    pub(super) fn extract(
        &self,
        rewriter: &Rewriter<'_>,
        builder: &mut Builder<'_>,
    ) -> Option<Value> {
        let (root, present) = self.existing[&self.root];
        let costs = Costs {
            window: self,
            ir: builder,
            model: &rewriter.costs,
        };
        let extractor = Extractor::new(&self.graph, costs);
        if extractor.find_best_cost(root) >= present {
            return None;
        }
        let cheapest = self
            .graph
            .classes()
            .map(|class| (class.id, extractor.find_best_node(class.id).clone()))
            .collect();
        drop(extractor);
        self.build(&cheapest, root, builder, &mut FxHashMap::default())
    }

    /// Builds the `cheapest` node of `class`, and those of its children, unless they are `built`.
    fn build(
        &self,
        cheapest: &FxHashMap<Id, Node>,
        class: Id,
        builder: &mut Builder<'_>,
        built: &mut FxHashMap<Id, Value>,
    ) -> Option<Value> {
        let class = self.graph.find(class);
        if let Some(&value) = built.get(&class) {
            return Some(value);
        }
        let node = &cheapest[&class];
        let ty = self.graph[class].data.ty;
        let value = match self.graph.analysis.head(node) {
            Head::Existing(value) if value == self.root => return None,
            Head::Existing(value) => value,
            Head::Constant(constant) => builder.materialize(constant, ty)?,
            Head::Op(kind, attrs) => {
                let mut operands = Vec::new();
                for &child in &node.children {
                    operands.push(self.build(cheapest, child, builder, built)?);
                }
                build_op(builder, kind, attrs, &operands, ty)
            }
        };
        built.insert(class, value);
        Some(value)
    }
}
