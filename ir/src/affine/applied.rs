//! A map together with the values that it is applied to: the form of every affine bound and
//! subscript.

use crate::{AffineExpr, AffineMap, AffineValue, Ir, Op, Value};

/// Composition stops at expressions of this many nodes: each step can double their size.
const MAX_COMPOSED_NODES: usize = 256;

/// A map and its operands: one for each dimension, then one for each symbol.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AppliedMap {
    /// The map.
    pub map: AffineMap,
    /// Its inputs.
    pub operands: Vec<Value>,
}

/// The two sorts of input that a map has.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Dim,
    Symbol,
}

/// The inputs of a map that is being put together.
#[derive(Default)]
struct Inputs {
    dims: Vec<Value>,
    symbols: Vec<Value>,
}

impl Inputs {
    /// The input that stands for `value`. A value that is a symbol already stays one.
    fn expr(&mut self, value: Value, sort: Sort) -> AffineExpr {
        if sort == Sort::Symbol || self.symbols.contains(&value) {
            AffineExpr::symbol(position_or_push(&mut self.symbols, value))
        } else {
            AffineExpr::dim(position_or_push(&mut self.dims, value))
        }
    }

    /// The results of `applied`, with each operand replaced by what `replace` makes of it.
    fn substitute(
        &mut self,
        applied: &AppliedMap,
        mut replace: impl FnMut(&mut Self, Value, Sort) -> AffineExpr,
    ) -> Vec<AffineExpr> {
        let (dims, symbols) = applied.operands.split_at(applied.map.dims());
        // Symbols go first, so that a value which is both ends as a symbol.
        let symbols: Vec<_> = symbols
            .iter()
            .map(|&value| replace(self, value, Sort::Symbol))
            .collect();
        let dims: Vec<_> = dims
            .iter()
            .map(|&value| replace(self, value, Sort::Dim))
            .collect();
        let results = applied.map.results().iter();
        results
            .map(|result| result.substitute(&dims, &symbols))
            .collect()
    }

    /// The map of `results`, without the inputs that they do not use.
    fn finish(self, results: Vec<AffineExpr>) -> AppliedMap {
        let results: Vec<_> = results.into_iter().map(AffineExpr::simplify).collect();
        let mut operands = Vec::new();
        let dims = keep_used(&self.dims, AffineExpr::dim, &results, &mut operands);
        let dim_count = operands.len();
        let symbols = keep_used(&self.symbols, AffineExpr::symbol, &results, &mut operands);
        let results = results
            .iter()
            .map(|result| result.substitute(&dims, &symbols))
            .collect();
        AppliedMap {
            map: AffineMap::new(dim_count, operands.len() - dim_count, results),
            operands,
        }
    }
}

fn position_or_push(list: &mut Vec<Value>, value: Value) -> usize {
    if let Some(position) = list.iter().position(|&other| other == value) {
        return position;
    }
    list.push(value);
    list.len() - 1
}

/// Adds to `kept` those `values` whose `input` occurs in `results`. Returns the new input of each.
fn keep_used(
    values: &[Value],
    input: fn(usize) -> AffineExpr,
    results: &[AffineExpr],
    kept: &mut Vec<Value>,
) -> Vec<AffineExpr> {
    let first = kept.len();
    let mut renumbered = Vec::with_capacity(values.len());
    for (position, &value) in values.iter().enumerate() {
        renumbered.push(input(kept.len() - first));
        let old = input(position);
        if results.iter().any(|result| result.contains(old)) {
            kept.push(value);
        }
    }
    renumbered
}

impl AppliedMap {
    /// `map` applied to `operands`.
    pub fn new(map: AffineMap, operands: &[Value]) -> Self {
        Self {
            map,
            operands: operands.to_vec(),
        }
    }

    /// The map that gives one number.
    pub fn constant(value: i64) -> Self {
        Self::new(AffineMap::constant(value), &[])
    }

    /// The map that gives `values`, as dimensions.
    pub fn identity(values: &[Value]) -> Self {
        Self::new(AffineMap::identity(values.len()), values)
    }

    /// The map that gives `value`, as a symbol.
    pub fn symbol(value: Value) -> Self {
        Self::new(AffineMap::new(0, 1, vec![AffineExpr::symbol(0)]), &[value])
    }

    /// The map that gives the results of all `parts`, in order, over one list of operands.
    pub fn concat<'a>(parts: impl IntoIterator<Item = &'a Self> + Clone) -> Self {
        let mut inputs = Inputs::default();
        for part in parts.clone() {
            for &symbol in &part.operands[part.map.dims()..] {
                inputs.expr(symbol, Sort::Symbol);
            }
        }
        let results = parts
            .into_iter()
            .flat_map(|part| inputs.substitute(part, Inputs::expr))
            .collect();
        inputs.finish(results)
    }

    /// Other `results` over the same inputs, of which only the used ones are kept.
    #[must_use]
    pub fn with_results(&self, results: Vec<AffineExpr>) -> Self {
        Self::concat([&Self::new(
            AffineMap::new(self.map.dims(), self.map.symbols(), results),
            &self.operands,
        )])
    }

    /// The same with `amount` added to each result.
    #[must_use]
    pub fn shifted(&self, amount: i64) -> Self {
        self.with_results(
            self.map
                .results()
                .iter()
                .map(|&result| result + amount)
                .collect(),
        )
    }

    /// The same map with the one result of `replacement` in place of the operand `value`.
    #[must_use]
    pub fn substitute(&self, value: Value, replacement: &Self) -> Self {
        self.replace_operands(|operand| (operand == value).then(|| replacement.clone()))
    }

    fn replace_operands(&self, replacement: impl Fn(Value) -> Option<Self>) -> Self {
        let mut inputs = Inputs::default();
        let results = inputs.substitute(self, |inputs, value, sort| {
            let Some(inner) = replacement(value) else {
                return inputs.expr(value, sort);
            };
            // All that a symbol is computed from becomes a symbol.
            let inner_results = inputs.substitute(&inner, |inputs, value, inner_sort| match sort {
                Sort::Symbol => inputs.expr(value, Sort::Symbol),
                Sort::Dim => inputs.expr(value, inner_sort),
            });
            inner_results[0]
        });
        Self::concat([&inputs.finish(results)])
    }

    /// An equal map into which constants and [affine values](AffineValue) are folded, with each
    /// operand used and given once.
    #[must_use]
    pub fn composed(&self, ir: &Ir) -> Self {
        let definition = |value: Value| {
            if let Some(constant) = ir.constant_int(value) {
                return Some(Self::constant(constant));
            }
            let computation = ir.interface::<dyn AffineValue>(ir.defining_op(value)?)?;
            Some(computation.affine_value(ir))
        };
        let mut composed = Self::concat([self]);
        for _ in 0..MAX_COMPOSED_NODES {
            if !composed
                .operands
                .iter()
                .any(|&operand| definition(operand).is_some())
            {
                break;
            }
            let next = composed.replace_operands(definition);
            if !next
                .map
                .results()
                .iter()
                .all(|result| result.fits(MAX_COMPOSED_NODES))
            {
                break;
            }
            composed = next;
        }
        composed
    }

    /// The expression that stands for the operand `value`, if it is one.
    pub fn input(&self, value: Value) -> Option<AffineExpr> {
        let position = self.operands.iter().position(|&operand| operand == value)?;
        Some(
            position
                .checked_sub(self.map.dims())
                .map_or(AffineExpr::dim(position), AffineExpr::symbol),
        )
    }

    /// Each result as a map of its own.
    pub fn split(&self) -> Vec<Self> {
        let results = self.map.results().iter();
        results
            .map(|&result| self.with_results(vec![result]))
            .collect()
    }

    /// Whether any operand is defined within `op`, so that the map may change while that runs.
    pub fn varies_in(&self, ir: &Ir, op: impl Into<Op>) -> bool {
        let op = op.into();
        self.operands
            .iter()
            .any(|&operand| ir.is_defined_in(operand, op))
    }

    /// The results, if they are all numbers.
    pub fn constants(&self) -> Option<Vec<i64>> {
        self.map
            .results()
            .iter()
            .map(|result| result.as_constant())
            .collect()
    }
}
