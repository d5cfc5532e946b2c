//! From the tree of a region to a function of affine loops.
//!
//! C promises less than the affine dialect assumes. Where the difference depends on values, it becomes a requirement on
//! the region's parameters, which the code around the function tests.

mod affine;
mod arrays;
mod bounds;
mod branches;
mod cells;
mod flat;
mod floats;
mod loops;
mod values;

use std::collections::{BTreeMap, HashMap};

use terrace_dialects::affine::{AppliedMap, ArrayRef};
use terrace_dialects::{arith, func, memref};
use terrace_ir::prelude::*;

pub(crate) use self::affine::Symbol;
pub(crate) use self::arrays::{Array, Layout};
use crate::interface::{Interface, Passing};
use crate::libm::Function;
use crate::tree::{Refusal, Statement, Taken, VariableId};

/// Of the widest elements, so many take half the usual stack.
const MAX_VARIABLE_ELEMENTS: f64 = 524_288.0;

/// What lowering finds out. It lasts from one attempt to the next.
#[derive(Default)]
pub(crate) struct Findings {
    /// Affine expressions name these by position.
    pub symbols: Vec<Symbol>,
    pub arrays: BTreeMap<VariableId, Array>,
    /// Of each list of expressions, at least one must not be negative.
    pub requirements: Vec<Vec<AffineExpr>>,
    /// The library functions that are called.
    pub callees: BTreeMap<String, Function>,
}

enum Stop {
    Refused(Refusal),
    /// An array has turned out to need another layout.
    Retry,
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

type Step<T = ()> = Result<T, Stop>;

/// Builds the function, with an argument for each of the interface's parameters.
pub(crate) fn lower(
    context: &Context,
    name: &str,
    interface: &Interface<'_>,
    locate: &dyn Fn(usize) -> Location,
) -> Taken<(Ir, Findings)> {
    let mut found = Findings::default();
    loop {
        (found.requirements, found.callees) = Default::default();
        let location = locate(interface.scop.tokens.start);
        let mut ir = func::Func::define(context, location, name, &[], &[]);
        let point = InsertPoint::End(ir.body().expect("a defined function has a body"));
        let marker = arith::index(&mut Builder::new(&mut ir, point, location), 0);
        let prologue = InsertPoint::Before(ir.defining_op(marker).expect("a constant is an op"));
        let mut lowering = Lowering {
            interface,
            locate,
            found: &mut found,
            ir,
            point,
            prologue,
            location,
            values: HashMap::new(),
            memrefs: BTreeMap::new(),
            symbol_values: HashMap::new(),
            counters: Vec::new(),
            scope: Scope { copies: 1, ..Scope::default() },
            movable_stores: Vec::new(),
        };
        match lowering.function() {
            Ok(()) => return Ok((lowering.ir, found)),
            Err(Stop::Refused(refusal)) => return Err(refusal),
            Err(Stop::Retry) => {}
        }
    }
}

/// What holds at a point of the region.
#[derive(Clone, Default)]
struct Scope {
    /// The integer variables that have an affine value. Dimension `n` is the counter of the loop at depth `n`.
    known: BTreeMap<VariableId, AffineExpr>,
    /// Expressions that are not negative.
    facts: Vec<AffineExpr>,
    /// Those of the facts that are conditions on parameters alone.
    premises: Vec<AffineExpr>,
    /// Elements that have been accessed for certain, so that a load cannot fault.
    touched: Vec<(VariableId, Vec<AffineExpr>)>,
    /// Those that have been written for certain. The others may lie in memory that can only be read.
    stored: Vec<(VariableId, Vec<AffineExpr>)>,
    /// Within an `if` that has become selects, whether its stores take effect.
    predicate: Option<Value>,
    /// How often the conditions around this point have it written out, at most.
    copies: usize,
    /// Whether data decide if this point is reached.
    depends_on_data: bool,
}

struct Lowering<'a> {
    interface: &'a Interface<'a>,
    locate: &'a dyn Fn(usize) -> Location,
    found: &'a mut Findings,
    ir: Ir,
    point: InsertPoint,
    /// Where values go that hold throughout the function.
    prologue: InsertPoint,
    location: Location,
    /// The scalars that are never written, and the counters of loops that are not affine.
    values: HashMap<VariableId, Value>,
    /// The arrays, and a cell of rank 0 for each scalar that is written.
    memrefs: BTreeMap<VariableId, Value>,
    symbol_values: HashMap<usize, Value>,
    /// The induction variables of the affine loops around this point.
    counters: Vec<Value>,
    scope: Scope,
    /// The stores of cells' first values, and of counters' last values that no data decide on.
    movable_stores: Vec<Op>,
}

impl Lowering<'_> {
    fn builder(&mut self) -> Builder<'_> {
        Builder::new(&mut self.ir, self.point, self.location)
    }

    /// Builds at `point`, and afterwards forgets what held only there.
    fn inside<T>(&mut self, point: InsertPoint, build: impl FnOnce(&mut Self) -> T) -> T {
        let (outer_point, outer) = (std::mem::replace(&mut self.point, point), self.scope.clone());
        let built = with_stack(|| build(self));
        let inner = std::mem::replace(&mut self.scope, outer);
        self.scope.known.retain(|variable, value| inner.known.get(variable) == Some(value));
        self.point = outer_point;
        built
    }

    fn function(&mut self) -> Step {
        let (interface, location) = (self.interface, self.location);
        let body = self.ir.body().expect("a defined function has a body");
        self.describe_arrays()?;
        let mut addresses = Vec::new();
        for (&variable, passing) in &interface.parameters {
            let (element, _) = interface.shape(variable);
            let ty = match passing {
                Passing::Value => element.ir(),
                Passing::Address { .. } => Type::memref(&[], element.ir()),
                Passing::Array => self.found.arrays[&variable].ty(element),
            };
            let argument = self.ir.add_arg(body, ty, location);
            match *passing {
                Passing::Value => _ = self.values.insert(variable, argument),
                Passing::Array => _ = self.memrefs.insert(variable, argument),
                Passing::Address { is_read, is_kept } => addresses.push((variable, argument, is_read, is_kept)),
            }
        }
        for &variable in &interface.uses.all {
            if !self.values.contains_key(&variable) && !self.memrefs.contains_key(&variable) {
                let local = self.allocate(variable);
                self.memrefs.insert(variable, local);
            }
        }
        for &(variable, address, ..) in addresses.iter().filter(|(_, _, is_read, _)| *is_read) {
            let store = self.copy_cell(address, self.memrefs[&variable]);
            self.movable_stores.push(store);
        }
        self.statements(&interface.scop.body)?;
        self.shift_arrays()?;
        self.location = location;
        self.tidy_cells(&addresses.iter().filter(|it| it.3).map(|it| self.memrefs[&it.0]).collect::<Vec<_>>());
        for &(variable, address, ..) in addresses.iter().filter(|(.., is_kept)| *is_kept) {
            self.copy_cell(self.memrefs[&variable], address);
        }
        func::Return::build(&mut self.builder(), &[]);
        self.remove_dead_ops();
        let signature = Type::function(&self.ir.types(self.ir.args(body)), &[]);
        self.ir.set_attr(self.ir.root(), "function_type", signature.to_attr());
        Ok(())
    }

    /// Storage for a scalar that is written, or for an array that the region declares.
    fn allocate(&mut self, variable: VariableId) -> Value {
        let sizes = self.found.arrays.get(&variable).map(|array| array.sizes.clone()).unwrap_or_default();
        let shape: Vec<Extent> = sizes.iter().map(|size| size.and_then(AffineExpr::as_constant)).collect();
        let dynamic: Vec<_> = sizes.into_iter().flatten().filter(|size| size.as_constant().is_none()).collect();
        // This runs even where C would never reach the declaration, so the lengths have to be harmless.
        let fixed: f64 = shape.iter().flatten().map(|&size| size.max(1) as f64).product();
        let longest = (MAX_VARIABLE_ELEMENTS / fixed).powf(1.0 / dynamic.len().max(1) as f64) as i64;
        for &size in &dynamic {
            self.add_requirement(vec![size]);
            self.add_requirement(vec![(-size + longest).simplify()]);
        }
        let dynamic: Vec<Value> = dynamic.into_iter().map(|size| self.index(size)).collect();
        let ty = Type::memref(&shape, self.interface.shape(variable).0.ir());
        memref::Alloca::build(&mut self.builder(), &dynamic, &[], ty)
    }

    fn copy_cell(&mut self, from: Value, to: Value) -> Op {
        let (builder, whole) = (&mut self.builder(), AppliedMap::identity(&[]));
        let value = terrace_dialects::affine::Load::build(builder, from, &[], whole.map);
        ArrayRef::store(builder, value, to, &whole)
    }

    fn statements(&mut self, statements: &[Statement]) -> Step {
        statements.iter().try_for_each(|statement| match statement {
            Statement::Evaluate(expr) => self.value(expr).map(drop),
            Statement::If { condition, then, otherwise } => self.conditional(condition, then, otherwise),
            Statement::For(counted) => self.counted_loop(counted),
        })
    }
}
