//! Checking that ops are affine, and putting their bounds and subscripts in terms of loops and parameters.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_dialects::affine::AppliedMap;
use terrace_ir::{
    AffineConstraint, AffineExpr, AffineExprKind, AffineMap, Block, Ir, Location, Op, Value,
};

use super::construct::{Construct, has_distinct_cells};
use super::{Array, Reference};

/// The deepest nest of loops and conditions in a region. The solver's work grows steeply with it.
const MAX_NESTING: usize = 16;
/// The most that the bounds of a nest may [tie](Guard::ties) its loops together. Eliminating a variable multiplies the
/// bounds that have it, in steps that the solver's budget hardly counts.
const MAX_TIES: usize = 15;
/// The most loads and stores, and the most loops and branches, in a region. Each pair of them costs work.
const MAX_PARTS: usize = 256;
/// The most nodes in an expression. Chains of `affine.apply` can double it at each step.
const MAX_EXPRESSION: usize = 256;
/// The longest chain of `affine.apply` ops before a region that is looked through.
const MAX_CHAIN: usize = 4;

/// What keeps a loop from being scheduled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Obstacle {
    /// Where the op at fault is.
    pub location: Location,
    /// What is wrong with it.
    pub reason: String,
}

/// A restriction on the instances of the statements within a loop or a branch.
#[derive(Clone, Debug)]
pub(crate) enum Guard {
    Loop {
        lower: Vec<AffineExpr>,
        upper: Vec<AffineExpr>,
        step: i64,
    },
    Branch {
        constraints: Vec<AffineConstraint>,
        holds: bool,
    },
}

impl Guard {
    /// One for each bound of a loop that depends on outer loops, and for each division of their variables.
    fn ties(&self) -> usize {
        let Self::Loop { lower, upper, .. } = self else {
            return 0;
        };
        let divisions = |bound: &AffineExpr| {
            let is_division = |term: &AffineExpr| {
                matches!(term.kind(), AffineExprKind::Binary(..)) && !term.is_symbolic()
            };
            bound
                .linear()
                .terms
                .iter()
                .filter(|(term, _)| is_division(term))
                .count()
        };
        lower
            .iter()
            .chain(upper)
            .filter(|bound| !bound.is_symbolic())
            .map(|bound| 1 + divisions(bound))
            .sum()
    }
}

/// What is known of the ops admitted so far. After a refusal it is of no further use.
#[derive(Clone, Default)]
pub(crate) struct Scan {
    pub(crate) params: Vec<Value>,
    pub(crate) arrays: Vec<Array>,
    /// Ops that can run once, before the region, in this order.
    pub(crate) invariants: Vec<Op>,
    pub(crate) references: FxHashMap<Op, Reference>,
    /// For the body of each loop and branch: one for each loop variable, or the condition.
    pub(super) guards: FxHashMap<Block, Vec<Guard>>,
    invariant_set: FxHashSet<Op>,
    /// The values that the region defines, other than by `invariants`.
    varying: FxHashSet<Value>,
    indices: FxHashMap<Value, AffineExpr>,
    loops: usize,
    nesting: usize,
    ties: usize,
}

impl Scan {
    pub(super) fn is_invariant(&self, op: Op) -> bool {
        self.invariant_set.contains(&op)
    }

    pub(crate) fn written_arrays(&self) -> FxHashSet<usize> {
        self.references
            .values()
            .filter(|found| found.stored.is_some())
            .map(|found| found.array)
            .collect()
    }

    pub(super) fn varies(&self, value: Value) -> bool {
        self.varying.contains(&value)
    }

    /// Adds `op` and all that it holds.
    pub(super) fn admit(&mut self, ir: &Ir, op: Op) -> Result<(), Obstacle> {
        let refuse = |reason: &str| Obstacle {
            location: ir.location(op),
            reason: format!("'{}' {reason}", ir.name(op)),
        };
        let construct = Construct::of(ir, op).map_err(refuse)?;
        let is_computation = matches!(construct, Construct::Pure | Construct::Apply(_));
        let is_invariant = is_computation
            && (self.nesting == 0 || ir.is_speculatable(op))
            && !ir.operands(op).iter().any(|&operand| self.varies(operand));
        if is_invariant {
            self.invariants.push(op);
            self.invariant_set.insert(op);
            return Ok(());
        }
        if ir
            .results(op)
            .iter()
            .any(|&result| ir.context().width(ir.ty(result).scalar()).is_none())
        {
            return Err(refuse(
                "gives a value within the loops that is neither a number nor a vector",
            ));
        }
        if !is_computation && self.references.len().max(self.guards.len()) >= MAX_PARTS {
            return Err(refuse(&format!(
                "is past the limit of {MAX_PARTS} accesses, or loops and branches, in a region"
            )));
        }
        self.varying.extend(ir.results(op));
        match construct {
            Construct::Pure => {}
            Construct::Apply(applied) => {
                // One that is not affine is a computation like any other, until a subscript or bound uses it.
                if let Ok(results) = self.compose(ir, &applied, MAX_CHAIN) {
                    self.indices.insert(ir.results(op)[0], results[0]);
                }
            }
            Construct::Access {
                buffer,
                subscripts,
                stored,
            } => {
                let subscripts = self.compose(ir, &subscripts, MAX_CHAIN);
                let subscripts =
                    subscripts.map_err(|why| refuse(&format!("has a subscript that {why}")))?;
                if stored.is_some() && !has_distinct_cells(ir, buffer) {
                    return Err(refuse(
                        "writes a memref whose layout may give two elements one address",
                    ));
                }
                let array = self.array(Array::Buffer(buffer));
                self.references.insert(
                    op,
                    Reference {
                        array,
                        subscripts,
                        stored,
                    },
                );
            }
            Construct::Loop { ranges, body, .. } => {
                let mut guards = Vec::new();
                for range in &ranges {
                    let mut bound = |bound| {
                        self.compose(ir, bound, MAX_CHAIN)
                            .map_err(|why| refuse(&format!("has a bound that {why}")))
                    };
                    guards.push(Guard::Loop {
                        lower: bound(&range.lower)?,
                        upper: bound(&range.upper)?,
                        step: range.step,
                    });
                }
                self.varying.extend(ir.args(body));
                self.indices.extend(
                    ir.args(body)
                        .iter()
                        .zip(0..ranges.len())
                        .map(|(&iv, at)| (iv, AffineExpr::dim(self.loops + at))),
                );
                self.admit_body(ir, body, guards, ranges.len(), &refuse)?;
            }
            Construct::Branch {
                sides,
                equalities,
                then,
                otherwise,
            } => {
                let sides = self
                    .compose(ir, &sides, MAX_CHAIN)
                    .map_err(|why| refuse(&format!("has a condition that {why}")))?;
                let constraints = sides
                    .into_iter()
                    .zip(equalities)
                    .map(|(expr, is_equality)| AffineConstraint { expr, is_equality });
                let constraints: Vec<_> = constraints.collect();
                for (body, holds) in [(then, true)]
                    .into_iter()
                    .chain(otherwise.map(|body| (body, false)))
                {
                    self.admit_body(
                        ir,
                        body,
                        vec![Guard::Branch {
                            constraints: constraints.clone(),
                            holds,
                        }],
                        0,
                        &refuse,
                    )?;
                }
            }
        }
        Ok(())
    }

    fn admit_body(
        &mut self,
        ir: &Ir,
        body: Block,
        guards: Vec<Guard>,
        loops: usize,
        refuse: &dyn Fn(&str) -> Obstacle,
    ) -> Result<(), Obstacle> {
        let levels = loops.max(1);
        if self.nesting + levels > MAX_NESTING {
            return Err(refuse(&format!("is nested more than {MAX_NESTING} deep")));
        }
        let outer_ties = self.ties;
        self.ties += guards.iter().map(Guard::ties).sum::<usize>();
        if self.ties > MAX_TIES {
            return Err(refuse(&format!(
                "is past the limit of {MAX_TIES} bounds and divisions that depend on outer loops"
            )));
        }
        self.guards.insert(body, guards);
        (self.loops, self.nesting) = (self.loops + loops, self.nesting + levels);
        ir.ops(body)
            .filter(|&op| Some(op) != ir.terminator(body))
            .try_for_each(|op| self.admit(ir, op))?;
        (self.loops, self.nesting, self.ties) =
            (self.loops - loops, self.nesting - levels, outer_ties);
        Ok(())
    }

    /// The number of `array`. Every cell is a new one.
    pub(super) fn array(&mut self, array: Array) -> usize {
        let known = self
            .arrays
            .iter()
            .position(|&other| other == array && matches!(array, Array::Buffer(_)));
        known.unwrap_or_else(|| {
            self.arrays.push(array);
            self.arrays.len() - 1
        })
    }

    fn compose(
        &mut self,
        ir: &Ir,
        applied: &AppliedMap,
        chain: usize,
    ) -> Result<Vec<AffineExpr>, &'static str> {
        let inputs = applied
            .operands
            .iter()
            .map(|&operand| self.index(ir, operand, chain));
        substitute(applied.map, &inputs.collect::<Result<Vec<_>, _>>()?)
    }

    fn index(&mut self, ir: &Ir, value: Value, chain: usize) -> Result<AffineExpr, &'static str> {
        if let Some(&known) = self.indices.get(&value) {
            return Ok(known);
        }
        if self.varies(value) {
            return Err("is not an affine function of the loop variables");
        }
        let definition = ir
            .defining_op(value)
            .and_then(|op| Construct::of(ir, op).ok());
        let index = if let Some(constant) = ir.constant_int(value) {
            constant.into()
        } else if let Some(Construct::Apply(applied)) = definition
            && chain > 0
            && let Ok(results) = self.compose(ir, &applied, chain - 1)
        {
            results[0]
        } else {
            self.params.push(value);
            AffineExpr::symbol(self.params.len() - 1)
        };
        self.indices.insert(value, index);
        Ok(index)
    }
}

fn substitute(map: AffineMap, inputs: &[AffineExpr]) -> Result<Vec<AffineExpr>, &'static str> {
    let result = |expr: AffineExpr| {
        let expr = expr.simplify();
        if !expr.fits(MAX_EXPRESSION) {
            return Err("is too long");
        }
        if expr.is_quasi_affine() {
            Ok(expr)
        } else {
            Err("multiplies or divides by something other than a constant")
        }
    };
    map.substitute(inputs).map(result).collect()
}
