//! Checking that ops are affine, and putting their bounds and subscripts in terms of the region's
//! loops and parameters.
//!
//! ```text
//! %j = affine.apply (%i + %n);  load %a[%j]    =>    array 0 at [d0 + s0], with %n as parameter 0
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_dialects::IfBranch;
use terrace_dialects::memref::{self, alias};
use terrace_ir::{
    AffineConstraint, AffineExpr, AffineExprKind, AffineValue, AppliedMap, Block, Ir, Location,
    LoopRange, Op, Value,
};

use super::{Array, ArrayAccess, IndexOperand};
use crate::nest::{Construct, Reference, Unmodelled};

/// The deepest nest of loops and conditions in a region. The solver's work grows steeply with it.
const MAX_NESTING: usize = 16;
/// The most [coupling](Guard::coupling) between the loops of a nest. Eliminating a variable
/// multiplies the bounds that have it, in steps that the solver's budget hardly counts.
const MAX_COUPLING: usize = 15;
/// The most loads and stores, and the most loops and branches, in a region. Each pair of them costs
/// work.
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

/// Why an op cannot be in a region. Its text completes a sentence that starts with the op's name.
#[derive(Debug, thiserror::Error)]
enum Reason {
    #[error(transparent)]
    Unmodelled(#[from] Unmodelled),
    #[error("gives a value within the loops that is neither a number nor a vector")]
    ResultType,
    #[error("has a subscript that {0}")]
    Subscript(NotAffine),
    #[error("has a bound that {0}")]
    Bound(NotAffine),
    #[error("has a condition that {0}")]
    Condition(NotAffine),
    #[error("writes a memref whose layout may give two elements one address")]
    Layout,
    #[error("is past the limit of {MAX_PARTS} accesses, or loops and branches, in a region")]
    TooManyParts,
    #[error("is nested more than {MAX_NESTING} deep")]
    TooDeep,
    #[error("is past the limit of {MAX_COUPLING} bounds and divisions that depend on outer loops")]
    TooCoupled,
}

#[derive(Debug, thiserror::Error)]
enum NotAffine {
    #[error("is not an affine function of the loop variables")]
    Data,
    #[error("is too long")]
    TooLong,
    #[error("multiplies or divides by something other than a constant")]
    Nonlinear,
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
        branch: IfBranch,
    },
}

impl Guard {
    /// One for each bound of a loop that depends on outer loops, and for each division of their
    /// variables.
    fn coupling(&self) -> usize {
        let Self::Loop { lower, upper, .. } = self else {
            return 0;
        };
        let is_division = |term: AffineExpr| {
            matches!(term.kind(), AffineExprKind::Binary(..)) && !term.is_symbolic()
        };
        let mut coupling = 0;
        for bound in lower
            .iter()
            .chain(upper)
            .filter(|bound| !bound.is_symbolic())
        {
            let terms = bound.linear().terms;
            coupling += 1 + terms.iter().filter(|&&(term, _)| is_division(term)).count();
        }
        coupling
    }
}

/// What lies around the op that is being scanned, within the region.
#[derive(Clone, Copy, Default)]
struct Depth {
    loops: usize,
    /// Loops and branches.
    nesting: usize,
    coupling: usize,
}

/// A block of a loop or branch that is still to be scanned.
struct Inner {
    block: Block,
    depth: Depth,
}

/// What is known of the ops admitted so far. After a refusal it is of no further use.
#[derive(Clone, Default)]
pub(crate) struct Scan {
    pub(crate) params: Vec<Value>,
    pub(crate) arrays: Vec<Array>,
    /// Ops that can run once, before the region, in this order.
    pub(crate) invariants: Vec<Op>,
    pub(crate) accesses: FxHashMap<Op, ArrayAccess>,
    /// For the body of each loop and branch: one for each loop variable, or the condition.
    pub(super) guards: FxHashMap<Block, Vec<Guard>>,
    invariant_set: FxHashSet<Op>,
    /// The values that the region defines, other than by `invariants`.
    varying: FxHashSet<Value>,
    indices: FxHashMap<Value, AffineExpr>,
}

impl Scan {
    pub(super) fn is_invariant(&self, op: Op) -> bool {
        self.invariant_set.contains(&op)
    }

    pub(crate) fn written_arrays(&self) -> FxHashSet<usize> {
        let stores = self
            .accesses
            .values()
            .filter(|access| access.stored.is_some());
        stores.map(|access| access.array).collect()
    }

    pub(super) fn varies(&self, value: Value) -> bool {
        self.varying.contains(&value)
    }

    /// The number of `array`. Every cell is a new one.
    pub(super) fn array(&mut self, array: Array) -> usize {
        if array.buffer().is_some()
            && let Some(known) = self.arrays.iter().position(|&other| other == array)
        {
            return known;
        }
        self.arrays.push(array);
        self.arrays.len() - 1
    }

    /// Adds `op`, one of the region's outermost, and all that it holds.
    pub(super) fn admit(&mut self, ir: &Ir, op: Op) -> Result<(), Obstacle> {
        self.admit_at(ir, op, Depth::default())
    }

    fn admit_at(&mut self, ir: &Ir, op: Op, depth: Depth) -> Result<(), Obstacle> {
        let blocks = self.admit_alone(ir, op, depth).map_err(|reason| Obstacle {
            location: ir.location(op),
            reason: format!("'{}' {reason}", ir.name(op)),
        })?;
        for Inner { block, depth } in blocks {
            for inner in ir.ops(block).filter(|&op| Some(op) != ir.terminator(block)) {
                self.admit_at(ir, inner, depth)?;
            }
        }
        Ok(())
    }

    /// Adds `op` without the ops in it, and returns the blocks that hold those.
    fn admit_alone(&mut self, ir: &Ir, op: Op, depth: Depth) -> Result<Vec<Inner>, Reason> {
        let construct = Construct::of(ir, op)?;
        let is_computation = matches!(construct, Construct::Pure | Construct::Index(_));
        let is_invariant = is_computation
            && (depth.nesting == 0 || ir.is_speculatable(op))
            && !ir.operands(op).iter().any(|&operand| self.varies(operand));
        if is_invariant {
            self.invariants.push(op);
            self.invariant_set.insert(op);
            return Ok(Vec::new());
        }
        let is_number = |&result: &Value| ir.context().width(ir.ty(result).scalar()).is_some();
        if !ir.results(op).iter().all(is_number) {
            return Err(Reason::ResultType);
        }
        if !is_computation && self.accesses.len().max(self.guards.len()) >= MAX_PARTS {
            return Err(Reason::TooManyParts);
        }
        self.varying.extend(ir.results(op));

        let mut blocks = Vec::new();
        match construct {
            Construct::Pure => {}
            Construct::DataBranch => return Err(Unmodelled::ControlFlow.into()),
            Construct::Index(applied) => {
                // One that is not affine is a computation like any other, until a subscript or
                // bound uses it.
                if let Ok(results) = self.compose(ir, &applied, MAX_CHAIN) {
                    self.indices.insert(ir.results(op)[0], results[0]);
                }
            }
            Construct::Access(reference) => self.add_access(ir, reference)?,
            Construct::Loop { ranges, body, .. } => {
                blocks.push(self.add_loop(ir, &ranges, body, depth)?)
            }
            Construct::Condition {
                set,
                sides,
                then,
                otherwise,
            } => {
                let sides = self
                    .compose(ir, &sides, MAX_CHAIN)
                    .map_err(Reason::Condition)?;
                let mut constraints = set.constraints().to_vec();
                for (constraint, side) in constraints.iter_mut().zip(sides) {
                    constraint.expr = side;
                }
                for (block, branch) in [(then, IfBranch::Then), (otherwise, IfBranch::Else)] {
                    if let Some(block) = block {
                        let guard = Guard::Branch {
                            constraints: constraints.clone(),
                            branch,
                        };
                        blocks.push(self.enter(block, vec![guard], depth)?);
                    }
                }
            }
        }
        Ok(blocks)
    }

    fn add_access(&mut self, ir: &Ir, reference: Reference) -> Result<(), Reason> {
        let Reference {
            op,
            buffer,
            subscripts,
            value,
            is_store,
        } = reference;
        let composed = self
            .compose(ir, &subscripts, MAX_CHAIN)
            .map_err(Reason::Subscript)?;
        if is_store && !has_distinct_cells(ir, buffer) {
            return Err(Reason::Layout);
        }
        let mut indices = Vec::new();
        for &value in subscripts
            .operands
            .iter()
            .filter(|&&value| self.varies(value))
        {
            indices.push(IndexOperand {
                value,
                expr: self.indices[&value],
            });
        }
        let stored = is_store.then_some(value);
        let is_data = |&operand: &Value| {
            Some(operand) == stored || operand != buffer && !subscripts.operands.contains(&operand)
        };
        let access = ArrayAccess {
            array: self.array(Array::Buffer(buffer)),
            subscripts: composed,
            stored,
            indices,
            data: ir.operands(op).iter().copied().filter(is_data).collect(),
        };
        self.accesses.insert(op, access);
        Ok(())
    }

    fn add_loop(
        &mut self,
        ir: &Ir,
        ranges: &[LoopRange],
        body: Block,
        mut depth: Depth,
    ) -> Result<Inner, Reason> {
        let mut guards = Vec::new();
        for range in ranges {
            guards.push(Guard::Loop {
                lower: self
                    .compose(ir, &range.lower, MAX_CHAIN)
                    .map_err(Reason::Bound)?,
                upper: self
                    .compose(ir, &range.upper, MAX_CHAIN)
                    .map_err(Reason::Bound)?,
                step: range.step.as_constant().ok_or(Unmodelled::ControlFlow)?,
            });
            self.indices
                .insert(range.counter, AffineExpr::dim(depth.loops));
            depth.loops += 1;
        }
        self.varying.extend(ir.args(body));
        self.enter(body, guards, depth)
    }

    /// Puts `block` under `guards`, unless that goes past a limit.
    fn enter(
        &mut self,
        block: Block,
        guards: Vec<Guard>,
        mut depth: Depth,
    ) -> Result<Inner, Reason> {
        depth.nesting += guards.len().max(1);
        if depth.nesting > MAX_NESTING {
            return Err(Reason::TooDeep);
        }
        depth.coupling += guards.iter().map(Guard::coupling).sum::<usize>();
        if depth.coupling > MAX_COUPLING {
            return Err(Reason::TooCoupled);
        }
        self.guards.insert(block, guards);
        Ok(Inner { block, depth })
    }

    /// The results of `applied` in terms of loops and parameters. It looks through a `chain` of so
    /// many affine values before the region.
    fn compose(
        &mut self,
        ir: &Ir,
        applied: &AppliedMap,
        chain: usize,
    ) -> Result<Vec<AffineExpr>, NotAffine> {
        let mut inputs = Vec::new();
        for &operand in &applied.operands {
            inputs.push(self.index(ir, operand, chain)?);
        }
        let mut results = Vec::new();
        for result in applied.map.substitute(&inputs) {
            let result = result.simplify();
            if !result.fits(MAX_EXPRESSION) {
                return Err(NotAffine::TooLong);
            }
            if !result.is_quasi_affine() {
                return Err(NotAffine::Nonlinear);
            }
            results.push(result);
        }
        Ok(results)
    }

    /// The expression for `value`, which becomes a parameter if it has no other.
    fn index(&mut self, ir: &Ir, value: Value, chain: usize) -> Result<AffineExpr, NotAffine> {
        if let Some(&known) = self.indices.get(&value) {
            return Ok(known);
        }
        if self.varies(value) {
            return Err(NotAffine::Data);
        }
        let index = if let Some(constant) = ir.constant_int(value) {
            constant.into()
        } else if chain > 0
            && let Some(op) = ir.defining_op(value)
            && let Some(definition) = ir.interface::<dyn AffineValue>(op)
            && let Ok(results) = self.compose(ir, &definition.affine_value(ir), chain - 1)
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

/// Whether different subscripts of `buffer` are sure to be different addresses.
fn has_distinct_cells(ir: &Ir, mut buffer: Value) -> bool {
    // A slice whose steps are not zero has the property if its source has, even where its type
    // cannot show it.
    while !ir
        .ty(buffer)
        .as_memref()
        .is_some_and(alias::has_distinct_elements)
    {
        if let Some(cast) = ir.defined_by::<memref::Cast>(buffer) {
            buffer = cast.source(ir);
        } else if let Some(slice) = ir.defined_by::<memref::SubView>(buffer)
            && slice
                .strides(ir)
                .iter()
                .all(|step| step.as_static().is_some_and(|step| step != 0))
        {
            buffer = slice.source(ir);
        } else {
            return false;
        }
    }
    true
}
