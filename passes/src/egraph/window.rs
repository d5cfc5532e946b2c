//! The e-graph of one op.

use egg::{DidMerge, EGraph, Id, Language};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_ir::prelude::*;

use super::cost::Cost;
use super::{Rewriter, matching};
use crate::analysis::Interval;

/// A node without its children.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Head {
    /// A value that the IR has already.
    Existing(Value),
    Constant(Attr),
    Op(OpKind, Dictionary),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Node {
    /// A position in [`Facts::heads`]. It stands for the head because egg sorts nodes, and addresses differ by run.
    head: usize,
    pub(super) children: SmallVec<[Id; 3]>,
}

impl Language for Node {
    type Discriminant = usize;

    fn discriminant(&self) -> usize {
        self.head
    }

    fn matches(&self, other: &Self) -> bool {
        self.head == other.head
    }

    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children
    }
}

/// What is known of the value of a class.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Known {
    pub(super) ty: Type,
    pub(super) constant: Option<Attr>,
    pub(super) range: Option<Interval>,
}

/// The analysis of constants and ranges.
pub(super) struct Facts {
    context: Context,
    heads: Vec<(Head, Type)>,
    positions: FxHashMap<(Head, Type), usize>,
    ranges: FxHashMap<Value, Interval>,
}

impl Facts {
    pub(super) fn head(&self, node: &Node) -> Head {
        self.heads[node.head].0
    }

    pub(super) fn ty(&self, node: &Node) -> Type {
        self.heads[node.head].1
    }
}

pub(super) type Graph = EGraph<Node, Facts>;

pub(super) fn add(graph: &mut Graph, head: Head, ty: Type, children: SmallVec<[Id; 3]>) -> Id {
    let Facts {
        heads, positions, ..
    } = &mut graph.analysis;
    let head = *positions.entry((head, ty)).or_insert_with(|| {
        heads.push((head, ty));
        heads.len() - 1
    });
    graph.add(Node { head, children })
}

impl egg::Analysis<Node> for Facts {
    type Data = Known;

    fn make(graph: &mut Graph, node: &Node, _: Id) -> Known {
        let facts = &graph.analysis;
        let (head, ty) = graph.analysis.heads[node.head];
        let evaluate = |kind, attrs| {
            let datum = |&child: &Id| Datum::from_attr(graph[child].data.constant?, &facts.context);
            let operands: Data = node.children.iter().map(datum).collect::<Option<_>>()?;
            EvalInputs::new(&facts.context, kind, attrs, &operands, &[ty])
                .evaluate()?
                .ok()?[0]
                .to_attr(ty)
        };
        let (constant, range) = match head {
            Head::Existing(value) => (None, facts.ranges.get(&value).copied()),
            Head::Constant(constant) => (Some(constant), None),
            Head::Op(kind, attrs) => (evaluate(kind, attrs), None),
        };
        let any = Interval::of_type(&facts.context, ty);
        let exact = any
            .zip(constant.and_then(Attr::as_int))
            .map(|(any, value)| Int::new(value, any.width()).into());
        let constant = constant.or_else(|| Some(Attr::int(range?.only()?.signed(), ty)));
        Known {
            ty,
            constant,
            range: exact.or(range).or(any),
        }
    }

    fn merge(&mut self, known: &mut Known, other: Known) -> DidMerge {
        let before = *known;
        known.constant = known.constant.or(other.constant);
        if let (Some(range), Some(other)) = (known.range, other.range) {
            known.range = range.clamped(other.least(), other.most()).or(known.range);
        }
        DidMerge(*known != before, *known != other)
    }

    fn modify(graph: &mut Graph, class: Id) {
        if let Known {
            ty,
            constant: Some(constant),
            ..
        } = graph[class].data
        {
            let constant = add(graph, Head::Constant(constant), ty, SmallVec::new());
            graph.union(class, constant);
        }
    }
}

pub(super) struct Window {
    pub(super) graph: Graph,
    pub(super) root: Value,
    /// The class of each value, and what is saved if it is not needed any more.
    pub(super) existing: FxHashMap<Value, (Id, Cost)>,
}

type RangeOf<'a> = &'a dyn Fn(Value) -> Option<Interval>;

impl Window {
    pub(super) fn open(ir: &Ir, rewriter: &Rewriter<'_>, op: Op, range: RangeOf<'_>) -> Self {
        let (heads, positions, ranges) = Default::default();
        let graph = Graph::new(Facts {
            context: ir.context().clone(),
            heads,
            positions,
            ranges,
        });
        let mut window = Self {
            graph,
            root: ir.results(op)[0],
            existing: FxHashMap::default(),
        };
        window.include(ir, rewriter, window.root, rewriter.options.depth, range);
        window.graph.rebuild();
        window
    }

    fn include(
        &mut self,
        ir: &Ir,
        rewriter: &Rewriter<'_>,
        value: Value,
        depth: usize,
        range: RangeOf<'_>,
    ) -> (Id, Cost) {
        if let Some(&known) = self.existing.get(&value) {
            return known;
        }
        self.graph
            .analysis
            .ranges
            .extend(range(value).map(|range| (value, range)));
        let ty = ir.ty(value);
        let class = add(&mut self.graph, Head::Existing(value), ty, SmallVec::new());
        let mut cost = Cost::default();
        let has_room = depth > 0 && self.existing.len() < rewriter.options.max_nodes;
        if let Some(constant) = ir.constant(value) {
            let constant = add(
                &mut self.graph,
                Head::Constant(constant),
                ty,
                SmallVec::new(),
            );
            self.graph.union(class, constant);
        } else if let Some(op) = ir
            .defining_op(value)
            .filter(|&op| has_room && rewriter.is_node(ir, op))
        {
            cost = Cost::existing(rewriter.costs.of_op(ir, ir.kind(op), ty));
            let mut children = SmallVec::new();
            for &operand in ir.operands(op) {
                let (child, child_cost) =
                    with_stack(|| self.include(ir, rewriter, operand, depth - 1, range));
                children.push(child);
                cost = cost.plus(child_cost);
            }
            // It stays for its other users, or is paid for elsewhere, perhaps outside a loop.
            if value != self.root
                && (ir.only_use(value).is_none()
                    || ir.defining_block(value) != ir.defining_block(self.root))
            {
                cost = cost.shared();
            }
            let computed = add(
                &mut self.graph,
                Head::Op(ir.kind(op), ir.attrs(op)),
                ty,
                children,
            );
            self.graph.union(class, computed);
        }
        self.existing.insert(value, (class, cost));
        (class, cost)
    }

    /// Applies the rules. Returns the names of those that found something new, and whether they found all.
    pub(super) fn saturate<'r>(&mut self, rewriter: &Rewriter<'r>) -> (Vec<&'r str>, bool) {
        let mut fired = Vec::new();
        for _ in 0..rewriter.options.max_rounds {
            let mut has_grown = false;
            for (class, rule, bindings) in matching::search(&self.graph, rewriter.rules) {
                if self.graph.total_size() > rewriter.options.max_nodes {
                    self.graph.rebuild();
                    return (fired, false);
                }
                let equal = matching::instantiate(&mut self.graph, rule, &rule.right, &bindings);
                if equal.is_some_and(|equal| self.graph.union(class, equal)) {
                    has_grown = true;
                    fired.extend((!fired.contains(&rule.name())).then(|| rule.name()));
                }
            }
            self.graph.rebuild();
            if !has_grown {
                return (fired, true);
            }
        }
        (fired, false)
    }
}
