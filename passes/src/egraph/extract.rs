//! Choosing the cheapest form, and building it.

use egg::{CostFunction, Extractor, Id};
use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;

use super::window::{Head, Node, Window};
use super::{Rewriter, build_op};

/// Compared field by field: a later one only breaks ties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cost {
    /// What the ops cost that nothing else needs.
    own: u32,
    /// What all the ops cost. Shared ones become needless too once each of their users has been rewritten.
    whole: u32,
    /// How many nodes have to be built.
    new: u32,
}

impl Cost {
    pub(super) fn of_op(rewriter: &Rewriter<'_>, kind: OpKind) -> Self {
        let cost = rewriter
            .rules
            .cost(kind, rewriter.options.target.as_deref().map(Name::new));
        Self {
            own: cost,
            whole: cost,
            new: 0,
        }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        let [own, whole, new] = [
            (self.own, other.own),
            (self.whole, other.whole),
            (self.new, other.new),
        ];
        Self {
            own: own.0.saturating_add(own.1),
            whole: whole.0.saturating_add(whole.1),
            new: new.0.saturating_add(new.1),
        }
    }

    pub(super) fn shared(self) -> Self {
        Self { own: 0, ..self }
    }
}

struct Costs<'a> {
    window: &'a Window,
    rewriter: &'a Rewriter<'a>,
}

impl CostFunction<Node> for Costs<'_> {
    type Cost = Cost;

    fn cost<C: FnMut(Id) -> Cost>(&mut self, node: &Node, mut costs: C) -> Cost {
        match self.window.graph.analysis.head(node) {
            Head::Existing(value) => self.window.existing[&value].1,
            Head::Constant(_) => Cost {
                new: 1,
                ..Cost::default()
            },
            Head::Op(kind, _) => {
                let alone = Cost {
                    new: 1,
                    ..Cost::of_op(self.rewriter, kind)
                };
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
        let extractor = Extractor::new(
            &self.graph,
            Costs {
                window: self,
                rewriter,
            },
        );
        let is_cheaper = extractor.find_best_cost(root) < present;
        is_cheaper.then(|| self.build(&extractor, root, builder, &mut FxHashMap::default()))?
    }

    fn build(
        &self,
        extractor: &Extractor<'_, Costs<'_>, Node, super::window::Facts>,
        class: Id,
        builder: &mut Builder<'_>,
        built: &mut FxHashMap<Id, Value>,
    ) -> Option<Value> {
        let class = self.graph.find(class);
        if let Some(&value) = built.get(&class) {
            return Some(value);
        }
        let (node, ty) = (extractor.find_best_node(class), self.graph[class].data.ty);
        let value = match self.graph.analysis.head(node) {
            Head::Existing(value) => Some(value).filter(|&value| value != self.root)?,
            Head::Constant(constant) => builder.materialize(constant, ty)?,
            Head::Op(kind, attrs) => {
                let operands = node
                    .children
                    .iter()
                    .map(|&child| self.build(extractor, child, builder, built));
                let operands = operands.collect::<Option<Vec<_>>>()?;
                build_op(builder, kind, attrs, &operands, ty)
            }
        };
        built.insert(class, value);
        Some(value)
    }
}
