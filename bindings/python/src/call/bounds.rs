//! Finds accesses that a call is sure to make outside its arrays, as when a C kernel's `n` is more than they hold.
//!
//! With the arguments known, bounds and subscripts become expressions of the loop counters, and isl looks for an
//! iteration that goes astray. Whatever depends on data is passed over, so a call that would do no harm is not refused.

use std::collections::HashMap;

use terrace::dialects::affine::{self, AppliedMap};
use terrace::dialects::memref::overlap::RUN_TIME_TEST;
use terrace::dialects::{arith, memref, scf};
use terrace::polyhedral::DEFAULT_BUDGET;
use terrace::polyhedral::isl::{Set, with_budget};
use terrace::prelude::*;

use super::Input;

/// The most ops that are looked at. It also ends recursion.
const MAX_OPS: usize = 20_000;
/// An expression can double with each op.
const MAX_TEXT_BYTES: usize = 4096;

/// An access outside the argument at `position`.
#[derive(Clone, Copy)]
pub(super) struct Overrun<'a> {
    pub position: usize,
    pub shape: &'a [i64],
    pub dimension: usize,
    pub subscript: i64,
    pub location: Location,
}

/// An integer, as a constant or in isl's notation.
#[derive(Clone)]
enum Term {
    Constant(i64),
    Varying(String),
}

impl std::fmt::Display for Term {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Constant(value) => write!(f, "({value})"),
            Self::Varying(text) => write!(f, "({text})"),
        }
    }
}

impl Term {
    fn binary(op: AffineOp, lhs: &Self, rhs: &Self) -> Option<Self> {
        let text = match (op, lhs, rhs) {
            (_, Self::Constant(lhs), Self::Constant(rhs)) => {
                return op.apply(*lhs, *rhs).map(Self::Constant);
            }
            (AffineOp::Add, ..) => format!("{lhs} + {rhs}"),
            (AffineOp::Mul, Self::Constant(factor), term)
            | (AffineOp::Mul, term, Self::Constant(factor)) => {
                format!("{factor} * {term}")
            }
            (AffineOp::FloorDiv, _, Self::Constant(divisor @ 1..)) => {
                format!("floor({lhs} / {divisor})")
            }
            (AffineOp::CeilDiv, _, Self::Constant(divisor @ 1..)) => {
                format!("ceil({lhs} / {divisor})")
            }
            (AffineOp::Mod, _, Self::Constant(divisor @ 1..)) => format!("{lhs} mod {divisor}"),
            _ => return None,
        };
        (text.len() <= MAX_TEXT_BYTES).then_some(Self::Varying(text))
    }

    fn extreme(name: &str, pick: fn(i64, i64) -> i64, terms: Vec<Self>) -> Option<Self> {
        terms
            .into_iter()
            .reduce(|first, second| match (&first, &second) {
                (Self::Constant(first), Self::Constant(second)) => {
                    Self::Constant(pick(*first, *second))
                }
                _ => Self::Varying(format!("{name}({first}, {second})")),
            })
    }
}

#[derive(Clone)]
enum Known<'a> {
    Number(Datum),
    /// An expression of the loop counters.
    Index(Term),
    /// The argument at a position, with its shape.
    Array(usize, &'a [i64]),
    /// All elements of such an argument in one dimension, as the fallback of a C region sees them.
    Flat(usize, &'a [i64]),
}

/// What is known of one function's values.
struct Values<'a> {
    ir: &'a Ir,
    known: HashMap<Value, Known<'a>>,
}

impl<'a> Values<'a> {
    fn term(&self, value: Value) -> Option<Term> {
        match self.known.get(&value)? {
            Known::Number(number) => Some(Term::Constant(number.int().ok()?.signed())),
            Known::Index(term) => Some(term.clone()),
            Known::Array(..) | Known::Flat(..) => None,
        }
    }

    fn expression(&self, expr: AffineExpr, map: AffineMap, operands: &[Value]) -> Option<Term> {
        let part = |expr| with_stack(|| self.expression(expr, map, operands));
        match *expr.kind() {
            AffineExprKind::Dim(position) => self.term(operands[position]),
            AffineExprKind::Symbol(position) => self.term(operands[map.dims() + position]),
            AffineExprKind::Constant(value) => Some(Term::Constant(value)),
            AffineExprKind::Binary(op, lhs, rhs) => Term::binary(op, &part(lhs)?, &part(rhs)?),
        }
    }

    fn terms(&self, AppliedMap { map, operands }: &AppliedMap) -> Option<Vec<Term>> {
        map.results()
            .iter()
            .map(|&expr| self.expression(expr, *map, operands))
            .collect()
    }

    fn least(&self, applied: &AppliedMap) -> Option<Term> {
        Term::extreme("min", i64::min, self.terms(applied)?)
    }

    fn greatest(&self, applied: &AppliedMap) -> Option<Term> {
        Term::extreme("max", i64::max, self.terms(applied)?)
    }

    /// Notes what can be said of the results of `op`.
    fn learn(&mut self, op: Op) {
        let ir = self.ir;
        if ir.has_trait(op, Trait::DistinctResults)
            || ir.is::<memref::Cast>(op)
            || ir.is::<memref::AssumeAlignment>(op)
        {
            for (&result, source) in ir.results(op).iter().zip(ir.operands(op)) {
                self.known
                    .extend(self.known.get(source).cloned().map(|known| (result, known)));
            }
        } else if let Some(view) = ir.cast::<memref::ReinterpretCast>(op) {
            self.known
                .extend(self.flattened(view).map(|known| (ir.results(op)[0], known)));
        } else if let &[result] = ir.results(op) {
            let known = self
                .number(op)
                .map(Known::Number)
                .or_else(|| match self.index(op)? {
                    Term::Constant(value) => {
                        Datum::from_bits(value as u64, ir.ty(result), ir.context())
                            .map(Known::Number)
                    }
                    varying => Some(Known::Index(varying)),
                });
            self.known.extend(known.map(|known| (result, known)));
        }
    }

    /// The constraint under which the expression for the result of `op` is right, if it may wrap around.
    fn without_wrapping(&self, op: Op) -> Option<String> {
        let ir = self.ir;
        let &[result] = ir.results(op) else {
            return None;
        };
        let Known::Index(term) = self.known.get(&result)? else {
            return None;
        };
        if ir.is::<arith::IndexCastUI>(op) || ir.is::<arith::ExtUI>(op) {
            return Some(format!("0 <= {term}"));
        }
        (ir.ty(result) == Type::i32()).then(|| format!("{} <= {term} <= {}", i32::MIN, i32::MAX))
    }

    fn flattened(&self, view: memref::ReinterpretCast) -> Option<Known<'a>> {
        let ir = self.ir;
        let &Known::Array(position, shape) = self.known.get(&view.source(ir))? else {
            return None;
        };
        let is_dense = |value: Value| {
            ir.ty(value)
                .as_memref()
                .is_some_and(|ty| ty.layout.is_none())
        };
        let is_flat =
            view.sizes(ir).len() == 1 && is_dense(view.source(ir)) && is_dense(ir.results(view)[0]);
        is_flat.then_some(Known::Flat(position, shape))
    }

    /// Whether `condition` is known to be false, or is a conjunction with a part that is.
    fn fails(&self, condition: Value) -> bool {
        let mut parts = vec![condition];
        for _ in 0..MAX_OPS {
            let Some(part) = parts.pop() else { break };
            if matches!(self.term(part), Some(Term::Constant(0))) {
                return true;
            }
            let conjunction = self
                .ir
                .defining_op(part)
                .filter(|&op| self.ir.is::<arith::AndI>(op));
            parts.extend(conjunction.into_iter().flat_map(|op| self.ir.operands(op)));
        }
        false
    }

    fn number(&self, op: Op) -> Option<Datum> {
        let number = |value| {
            if let Known::Number(number) = self.known.get(value)? {
                Some(number.clone())
            } else {
                None
            }
        };
        let operands: Vec<Datum> = self
            .ir
            .operands(op)
            .iter()
            .map(number)
            .collect::<Option<_>>()?;
        let constant = self
            .ir
            .constant(self.ir.results(op)[0])
            .and_then(|it| Datum::from_attr(it, self.ir.context()));
        constant
            .or_else(|| self.ir.evaluate(op, &operands)?.ok()?.pop())
            .filter(|datum| datum.bits().is_some())
    }

    fn index(&self, op: Op) -> Option<Term> {
        let ir = self.ir;
        let operand = |position: usize| self.term(ir.operands(op)[position]);
        match ir.kind(op) {
            _ if !is_countable(ir.ty(ir.results(op)[0])) => None,
            _ if let Some(apply) = ir.cast::<affine::Apply>(op) => self.least(&apply.applied(ir)),
            _ if let Some(min) = ir.cast::<affine::Min>(op) => self.least(&min.applied(ir)),
            _ if let Some(max) = ir.cast::<affine::Max>(op) => self.greatest(&max.applied(ir)),
            _ if let Some(dim) = ir.cast::<memref::Dim>(op) => {
                match (self.known.get(&dim.source(ir))?, operand(1)?) {
                    (Known::Array(_, shape), Term::Constant(at)) => {
                        shape.get(at as usize).copied().map(Term::Constant)
                    }
                    _ => None,
                }
            }
            kind if kind == arith::IndexCast::kind() || kind == arith::ExtSI::kind() => operand(0),
            kind if kind == arith::IndexCastUI::kind() || kind == arith::ExtUI::kind() => {
                operand(0)
            }
            kind if kind == arith::AddI::kind() => {
                Term::binary(AffineOp::Add, &operand(0)?, &operand(1)?)
            }
            kind if kind == arith::MulI::kind() => {
                Term::binary(AffineOp::Mul, &operand(0)?, &operand(1)?)
            }
            kind if kind == arith::SubI::kind() => Term::binary(
                AffineOp::Add,
                &operand(0)?,
                &Term::binary(AffineOp::Mul, &Term::Constant(-1), &operand(1)?)?,
            ),
            _ => None,
        }
    }

    /// The counter, start, end and step of each loop that `op` is.
    fn loops(&self, op: Op) -> Option<Vec<(Value, Term, Term, i64)>> {
        let ir = self.ir;
        let range = |counter, lower: &_, upper: &_, step| {
            Some((counter, self.greatest(lower)?, self.least(upper)?, step))
        };
        if let Some(it) = ir.cast::<affine::For>(op) {
            Some(vec![range(
                it.counter(ir),
                &it.lower(ir),
                &it.upper(ir),
                it.step(ir),
            )?])
        } else if let Some(it) = ir.cast::<affine::Parallel>(op) {
            let ranges = it.counters(ir).iter().zip(it.ranges(ir));
            ranges
                .map(|(&counter, it)| range(counter, &it.lower, &it.upper, it.step))
                .collect()
        } else {
            let it = ir
                .cast::<scf::For>(op)
                .filter(|&it| ir.attr(it, "unsignedCmp").is_none())?;
            let Term::Constant(step @ 1..) = self.term(it.step(ir))? else {
                return None;
            };
            Some(vec![(
                it.counter(ir),
                self.term(it.lower(ir))?,
                self.term(it.upper(ir))?,
                step,
            )])
        }
    }

    fn condition(&self, branch: affine::If) -> Option<String> {
        let (set, operands) = (branch.condition(self.ir), branch.inputs(self.ir));
        set.constraints()
            .iter()
            .try_fold("true".to_owned(), |all, constraint| {
                let term = self.expression(constraint.expr, set.to_map(), operands)?;
                Some(format!(
                    "{all} and 0 {} {term}",
                    if constraint.is_equality { "=" } else { "<=" }
                ))
            })
    }
}

fn is_countable(ty: Type) -> bool {
    ty.is_index() || ty == Type::i64() || ty == Type::i32()
}

/// The iterations that reach some place.
#[derive(Clone, Default)]
struct Domain {
    counters: usize,
    constraints: String,
}

impl Domain {
    fn and(&self, constraint: &str) -> Self {
        Self {
            constraints: format!("{} and {constraint}", self.constraints),
            ..*self
        }
    }
}

struct Search<'a> {
    module: &'a Ir,
    ops_left: usize,
    /// Whether this is the fallback of a C region, which computes subscripts in the types of C.
    is_in_fallback: bool,
}

/// The first access that `function` is sure to make outside one of `inputs`, which fit its signature.
pub(super) fn find_overrun<'a>(
    module: &'a Ir,
    function: &'a Ir,
    inputs: &'a [Input],
) -> Option<Overrun<'a>> {
    // A float is left unknown, so that the answer depends on integers and shapes alone.
    let args = inputs
        .iter()
        .enumerate()
        .map(|(position, input)| match input {
            Input::Number(number) => number.int().ok().map(|_| Known::Number(number.clone())),
            Input::Array(array) => Some(Known::Array(position, &array.shape)),
        });
    let mut search = Search {
        module,
        ops_left: MAX_OPS,
        is_in_fallback: false,
    };
    with_budget(DEFAULT_BUDGET, || {
        search.function(function, args.collect(), &Domain::default())
    })
}

impl<'a> Search<'a> {
    fn function(
        &mut self,
        ir: &'a Ir,
        args: Vec<Option<Known<'a>>>,
        domain: &Domain,
    ) -> Option<Overrun<'a>> {
        let known = ir
            .args(ir.body()?)
            .iter()
            .zip(args)
            .filter_map(|(&arg, known)| Some((arg, known?)))
            .collect();
        self.region(&mut Values { ir, known }, ir.body_region(), domain)
    }

    fn region(
        &mut self,
        values: &mut Values<'a>,
        region: Region,
        domain: &Domain,
    ) -> Option<Overrun<'a>> {
        let ir = values.ir;
        let mut domain = domain.clone();
        for op in ir.ops(ir.entry_block(region)?) {
            self.ops_left = self.ops_left.checked_sub(1)?;
            if let Some(overrun) = with_stack(|| self.op(values, op, &domain)) {
                return Some(overrun);
            }
            values.learn(op);
            match values.without_wrapping(op) {
                Some(constraint) if self.is_in_fallback => domain = domain.and(&constraint),
                // Elsewhere such values are data, and constraints on them would hide iterations from the search.
                Some(_) => _ = values.known.remove(&ir.results(op)[0]),
                None => {}
            }
        }
        None
    }

    fn op(&mut self, values: &mut Values<'a>, op: Op, domain: &Domain) -> Option<Overrun<'a>> {
        let (ir, regions) = (values.ir, values.ir.regions(op));
        if let Some(access) = ir.interface::<dyn MemoryAccess>(op) {
            overrun(values, &access.access(ir)?, domain, ir.location(op))
        } else if let Some(call) = ir.interface::<dyn CallLike>(op) {
            let Callee::Symbol(symbol) = call.call_target(ir) else {
                return None;
            };
            let args = call
                .call_args(ir)
                .iter()
                .map(|arg| values.known.get(arg).cloned())
                .collect();
            self.function(self.module.symbols().resolve(symbol)?.0, args, domain)
        } else if let Some(branch) = ir.cast::<affine::If>(op) {
            let condition = values.condition(branch)?;
            self.region(values, regions[0], &domain.and(&condition))
                .or_else(|| {
                    self.region(
                        values,
                        regions[1],
                        &domain.and(&format!("(not ({condition}))")),
                    )
                })
        } else if let Some(branch) = ir.cast::<scf::If>(op) {
            let is_c_region = ir.attr(op, RUN_TIME_TEST).is_some();
            match values.term(branch.condition(ir)) {
                // The fast version tells better where the call goes astray, but only the fallback whether it does.
                _ if is_c_region && values.fails(branch.condition(ir)) => {
                    self.is_in_fallback = true;
                    let overrun = self.region(values, regions[1], domain);
                    self.is_in_fallback = false;
                    let overrun = overrun?;
                    self.region(values, regions[0], domain).or(Some(overrun))
                }
                // At most the test for overlap fails, and then both versions access the same elements.
                _ if is_c_region => self.region(values, regions[0], domain),
                Some(Term::Constant(holds)) => {
                    self.region(values, regions[usize::from(holds == 0)], domain)
                }
                // As behind a test for overlap: one side runs, so it is enough that both go astray.
                _ if domain.counters == 0 => self
                    .region(values, regions[1], domain)
                    .and_then(|_| self.region(values, regions[0], domain)),
                _ => None,
            }
        } else if ir.is::<memref::AllocaScope>(op) {
            self.region(values, regions[0], domain)
        } else {
            let mut inner = domain.clone();
            for (value, start, end, step) in values.loops(op)? {
                let counter = format!("i{}", inner.counters);
                inner = inner.and(&format!("{counter} >= {start} and {counter} < {end}"));
                if step > 1 {
                    inner = inner.and(&format!("0 = ({counter} - {start}) mod {step}"));
                }
                inner.counters += 1;
                values
                    .known
                    .insert(value, Known::Index(Term::Varying(counter)));
            }
            self.region(values, regions[0], &inner)
        }
    }
}

fn overrun<'a>(
    values: &Values<'a>,
    access: &Access,
    domain: &Domain,
    location: Location,
) -> Option<Overrun<'a>> {
    let counters: String = (0..domain.counters)
        .map(|depth| format!(", i{depth}"))
        .collect();
    let rank = access.map.results().len();
    let outside = |dimension: usize, size: i64| {
        let first = values.expression(
            access.map.results()[dimension],
            access.map,
            &access.operands,
        )?;
        let length = if dimension + 1 == rank {
            access.length
        } else {
            1
        };
        let Domain { constraints, .. } = domain;
        let text = format!(
            "{{ [at{counters}] : at >= {first} and at < {first} + {length} and (at < 0 or at >= {size}){constraints} }}"
        );
        let point = Set::parse(&text)
            .and_then(|outside| outside.any_point())
            .ok()??;
        Some(point[0])
    };
    match *values.known.get(&access.buffer)? {
        Known::Array(position, shape) => shape.iter().enumerate().find_map(|(dimension, &size)| {
            Some(Overrun {
                position,
                shape,
                dimension,
                subscript: outside(dimension, size)?,
                location,
            })
        }),
        Known::Flat(position, shape) => {
            let element = outside(0, shape.iter().product())?;
            let row_length: i64 = shape.iter().skip(1).product();
            Some(Overrun {
                position,
                shape,
                dimension: 0,
                subscript: element.div_euclid(row_length.max(1)),
                location,
            })
        }
        Known::Number(_) | Known::Index(_) => None,
    }
}
