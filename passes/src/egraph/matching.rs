//! Finding the left sides of rules, and building their right sides.

use egg::Id;
use smallvec::SmallVec;
use terrace_ir::prelude::*;

use super::window::{Graph, Head, add};
use crate::rules::{Bindings, Rule, RuleSet, Shape, Term};

/// How many ways in which one term matches are followed.
const MAX_MATCHES: usize = 16;

/// The orders in which the operands of an op may stand for those of a term.
fn orders<T: Copy>(kind: OpKind, operands: &[T]) -> impl Iterator<Item = SmallVec<[T; 3]>> {
    let swapped = kind
        .has_trait(Trait::Commutative)
        .then(|| operands.iter().rev().copied().collect());
    std::iter::once(operands.iter().copied().collect()).chain(swapped)
}

/// Whether `op` as it stands has the form of the rule's left side. Conditions are not asked.
pub(super) fn may_match(ir: &Ir, rule: &Rule, op: Op) -> bool {
    let value = ir.results(op)[0];
    has_shape(ir, &rule.left, value)
        && !matches(ir, rule, &rule.left, value, rule.no_bindings()).is_empty()
}

/// A quick test of ops and constants alone, which most values fail.
fn has_shape(ir: &Ir, term: &Term, value: Value) -> bool {
    match &term.shape {
        Shape::Variable { is_constant, .. } => !is_constant || ir.constant(value).is_some(),
        Shape::Number(number) => ir
            .constant(value)
            .is_some_and(|it| number.at_type(ir.ty(value)) == Some(it)),
        Shape::Op { kind, operands, .. } => {
            let Some(op) = ir.defining_op(value).filter(|&op| ir.kind(op) == *kind) else {
                return false;
            };
            let fits = |(term, value)| has_shape(ir, term, value);
            orders(*kind, ir.operands(op)).any(|values| operands.iter().zip(values).all(fits))
        }
    }
}

/// Values that terms can be matched with: those of the IR, or the classes of an e-graph.
trait Terms {
    type Id: Copy + PartialEq;

    fn type_and_constant(&self, value: Self::Id) -> (Type, Option<Attr>);

    /// The attributes and operands of each op of `kind` that gives `value`.
    fn spellings(
        &self,
        value: Self::Id,
        kind: OpKind,
    ) -> impl Iterator<Item = (Dictionary, &[Self::Id])>;
}

impl Terms for Ir {
    type Id = Value;

    fn type_and_constant(&self, value: Value) -> (Type, Option<Attr>) {
        (self.ty(value), self.constant(value))
    }

    fn spellings(
        &self,
        value: Value,
        kind: OpKind,
    ) -> impl Iterator<Item = (Dictionary, &[Value])> {
        self.defining_op(value)
            .filter(|&op| self.kind(op) == kind)
            .map(|op| (self.attrs(op), self.operands(op)))
            .into_iter()
    }
}

impl Terms for Graph {
    type Id = Id;

    fn type_and_constant(&self, class: Id) -> (Type, Option<Attr>) {
        (self[class].data.ty, self[class].data.constant)
    }

    fn spellings(&self, class: Id, kind: OpKind) -> impl Iterator<Item = (Dictionary, &[Id])> {
        // A constant is as good as it gets, and looking into `0 = x & 0` would never end.
        let nodes = if self[class].data.constant.is_some() {
            &[]
        } else {
            &self[class].nodes[..]
        };
        nodes
            .iter()
            .filter_map(move |node| match self.analysis.head(node) {
                Head::Op(found, attrs) if found == kind => Some((attrs, &node.children[..])),
                _ => None,
            })
    }
}

/// The ways to extend `bindings` so that `term` is `value`.
fn matches<T: Terms>(
    terms: &T,
    rule: &Rule,
    term: &Term,
    value: T::Id,
    mut bindings: Bindings<T::Id>,
) -> Vec<Bindings<T::Id>> {
    let (ty, constant) = terms.type_and_constant(value);
    if !rule.bind_type(term, ty, &mut bindings) {
        return Vec::new();
    }
    let fits = match &term.shape {
        Shape::Variable { index, is_constant } => {
            let bound = *bindings.values[*index].get_or_insert(value);
            bound == value && (!is_constant || constant.is_some())
        }
        Shape::Number(number) => constant.is_some() && constant == number.at_type(ty),
        Shape::Op {
            kind,
            attrs,
            operands,
        } => {
            let mut found = Vec::new();
            for (given, children) in terms.spellings(value, *kind) {
                let mut bindings = bindings.clone();
                if found.len() < MAX_MATCHES && attrs.bind(given, &mut bindings) {
                    for children in orders(*kind, children) {
                        found.extend(match_all(
                            terms,
                            rule,
                            operands,
                            &children,
                            bindings.clone(),
                        ));
                    }
                }
            }
            return found;
        }
    };
    if fits { vec![bindings] } else { Vec::new() }
}

/// The ways to extend `bindings` so that each of `operands` is the value at its position.
fn match_all<T: Terms>(
    terms: &T,
    rule: &Rule,
    operands: &[Term],
    values: &[T::Id],
    bindings: Bindings<T::Id>,
) -> Vec<Bindings<T::Id>> {
    let mut ways = vec![bindings];
    for (operand, &value) in operands.iter().zip(values) {
        let extended = ways
            .into_iter()
            .flat_map(|way| matches(terms, rule, operand, value, way));
        ways = extended.take(MAX_MATCHES).collect();
    }
    ways
}

/// A class that is the left side of a rule.
pub(super) struct Match<'r> {
    pub class: Id,
    pub rule: &'r Rule,
    pub bindings: Bindings<Id>,
}

/// Each class that is the left side of a rule whose conditions hold.
pub(super) fn search<'r>(graph: &Graph, rules: &'r RuleSet) -> Vec<Match<'r>> {
    let mut classes: Vec<Id> = graph.classes().map(|class| class.id).collect();
    classes.sort_unstable();
    let mut found = Vec::new();
    for class in classes {
        let mut kinds = SmallVec::<[OpKind; 4]>::new();
        for node in &graph[class].nodes {
            if let Head::Op(kind, _) = graph.analysis.head(node)
                && !kinds.contains(&kind)
            {
                kinds.push(kind);
            }
        }
        for rule in kinds.into_iter().flat_map(|kind| rules.rooted_at(kind)) {
            for mut bindings in matches(graph, rule, &rule.left, class, rule.no_bindings()) {
                if rule.complete_types(&mut bindings)
                    && rule.applies(&bindings, |class| graph[class].data.range)
                {
                    found.push(Match {
                        class,
                        rule,
                        bindings,
                    });
                }
            }
        }
    }
    found
}

/// Adds `term` to the graph, and returns its class.
pub(super) fn instantiate(
    graph: &mut Graph,
    rule: &Rule,
    term: &Term,
    bindings: &Bindings<Id>,
) -> Option<Id> {
    let ty = rule.type_of(term, bindings)?;
    let mut children = SmallVec::new();
    let head = match &term.shape {
        Shape::Variable { index, .. } => return bindings.values[*index],
        Shape::Number(number) => Head::Constant(number.at_type(ty)?),
        Shape::Op {
            kind,
            attrs,
            operands,
        } => {
            let attrs = attrs.build(bindings)?;
            for operand in operands {
                children.push(instantiate(graph, rule, operand, bindings)?);
            }
            Head::Op(*kind, attrs)
        }
    };
    Some(add(graph, head, ty, children))
}
