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
    /// A position in [`Facts::heads`]. It stands for the head because egg sorts nodes, and
    /// addresses differ by run.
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
pub(super) struct ClassFacts {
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

/// The value of an op whose operands are all constants.
fn fold(graph: &Graph, node: &Node) -> Option<Attr> {
    let Head::Op(kind, attrs) = graph.analysis.head(node) else {
        return None;
    };
    let context = &graph.analysis.context;
    let ty = graph.analysis.ty(node);
    let mut operands = Data::new();
    for &child in &node.children {
        operands.push(Datum::from_attr(graph[child].data.constant?, context)?);
    }
    let results = EvalInputs::new(context, kind, attrs, &operands, &[ty])
        .evaluate()?
        .ok()?;
    results[0].to_attr(ty)
}

impl egg::Analysis<Node> for Facts {
    type Data = ClassFacts;

    fn make(graph: &mut Graph, node: &Node, _: Id) -> ClassFacts {
        let facts = &graph.analysis;
        let ty = facts.ty(node);
        let mut constant = None;
        let mut range = None;
        match facts.head(node) {
            Head::Existing(value) => range = facts.ranges.get(&value).copied(),
            Head::Constant(attr) => constant = Some(attr),
            Head::Op(..) => constant = fold(graph, node),
        }
        // A constant has a range of one number, and a range of one number is a constant.
        let of_type = Interval::of_type(&facts.context, ty);
        if let (Some(value), Some(of_type)) = (constant.and_then(Attr::as_int), of_type) {
            range = Some(Int::new(value, of_type.width()).into());
        } else if let Some(only) = range.and_then(|range| range.only()) {
            constant = Some(Attr::int(only.signed(), ty));
        }
        ClassFacts {
            ty,
            constant,
            range: range.or(of_type),
        }
    }

    fn merge(&mut self, known: &mut ClassFacts, other: ClassFacts) -> DidMerge {
        let before = *known;
        known.constant = known.constant.or(other.constant);
        if let (Some(range), Some(other)) = (known.range, other.range) {
            known.range = range.clamped(other.least(), other.most()).or(known.range);
        }
        DidMerge(*known != before, *known != other)
    }

    fn modify(graph: &mut Graph, class: Id) {
        if let ClassFacts {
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

/// What applying the rules came to.
pub(super) struct Saturation<'r> {
    /// The names of the rules that found something new.
    pub fired: Vec<&'r str>,
    /// Whether they found all that they can, within the limits.
    pub is_complete: bool,
}

/// An e-graph of one value, the root, and of the pure ops that it is computed from.
pub(super) struct Window {
    pub(super) graph: Graph,
    pub(super) root: Value,
    /// The class of each value, and what is saved if it is not needed any more.
    pub(super) existing: FxHashMap<Value, (Id, Cost)>,
}

type RangeOf<'a> = &'a dyn Fn(Value) -> Option<Interval>;

impl Window {
    pub(super) fn open(ir: &Ir, rewriter: &Rewriter<'_>, op: Op, range: RangeOf<'_>) -> Self {
        let graph = Graph::new(Facts {
            context: ir.context().clone(),
            heads: Vec::new(),
            positions: FxHashMap::default(),
            ranges: FxHashMap::default(),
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

    /// Adds `value`, and the ops that compute it up to `depth` ops back. Returns its class and
    /// cost.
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
        if let Some(range) = range(value) {
            self.graph.analysis.ranges.insert(value, range);
        }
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
        } else if has_room
            && let Some(op) = ir.defining_op(value)
            && rewriter.is_node(ir, op)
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

    /// Applies the rules.
    pub(super) fn saturate<'r>(&mut self, rewriter: &Rewriter<'r>) -> Saturation<'r> {
        let mut fired = Vec::new();
        for _ in 0..rewriter.options.max_rounds {
            let mut has_grown = false;
            for matching::Match {
                class,
                rule,
                bindings,
            } in matching::search(&self.graph, rewriter.rules)
            {
                if self.graph.total_size() > rewriter.options.max_nodes {
                    self.graph.rebuild();
                    return Saturation {
                        fired,
                        is_complete: false,
                    };
                }
                let equal = matching::instantiate(&mut self.graph, rule, &rule.right, &bindings);
                if equal.is_some_and(|equal| self.graph.union(class, equal)) {
                    has_grown = true;
                    if !fired.contains(&rule.name()) {
                        fired.push(rule.name());
                    }
                }
            }
            self.graph.rebuild();
            if !has_grown {
                return Saturation {
                    fired,
                    is_complete: true,
                };
            }
        }
        Saturation {
            fired,
            is_complete: false,
        }
    }
}
