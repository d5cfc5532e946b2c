//! A map together with the values that it is applied to.

use smallvec::SmallVec;
use terrace_ir::prelude::*;

use super::Apply;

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

/// The inputs of a map that is being put together.
#[derive(Default)]
struct Inputs {
    dims: Vec<Value>,
    symbols: Vec<Value>,
}

impl Inputs {
    /// The dimension or symbol that stands for `value`. A value has one, of the sort that it was first asked for as.
    fn expr(&mut self, value: Value, is_symbol: bool) -> AffineExpr {
        let position = |list: &[Value]| list.iter().position(|&other| other == value);
        if let Some(position) = position(&self.symbols) {
            AffineExpr::symbol(position)
        } else if let Some(position) = position(&self.dims).filter(|_| !is_symbol) {
            AffineExpr::dim(position)
        } else if is_symbol {
            self.symbols.push(value);
            AffineExpr::symbol(self.symbols.len() - 1)
        } else {
            self.dims.push(value);
            AffineExpr::dim(self.dims.len() - 1)
        }
    }

    /// The results of `applied`, with each operand replaced by what `replace` makes of it and of its being a symbol.
    fn substitute(
        &mut self,
        applied: &AppliedMap,
        mut replace: impl FnMut(&mut Self, Value, bool) -> AffineExpr,
    ) -> Vec<AffineExpr> {
        let (dims, symbols) = applied.operands.split_at(applied.map.dims());
        // Symbols go first, so that a value which is both ends as a symbol.
        let symbols: Vec<_> = symbols
            .iter()
            .map(|&value| replace(self, value, true))
            .collect();
        let dims: Vec<_> = dims
            .iter()
            .map(|&value| replace(self, value, false))
            .collect();
        applied
            .map
            .results()
            .iter()
            .map(|result| result.substitute(&dims, &symbols))
            .collect()
    }

    /// The map of `results`, without the inputs that they do not use.
    fn finish(self, results: Vec<AffineExpr>) -> AppliedMap {
        let results: Vec<_> = results.into_iter().map(AffineExpr::simplify).collect();
        let mut operands = Vec::new();
        let mut keep_used = |values: Vec<Value>, input: fn(usize) -> AffineExpr| {
            let first = operands.len();
            let renumber = |(position, value): (usize, Value)| {
                let renumbered = input(operands.len() - first);
                operands.extend(
                    results
                        .iter()
                        .any(|result| result.contains(input(position)))
                        .then_some(value),
                );
                renumbered
            };
            (
                values
                    .into_iter()
                    .enumerate()
                    .map(renumber)
                    .collect::<Vec<_>>(),
                operands.len() - first,
            )
        };
        let (dims, dim_count) = keep_used(self.dims, AffineExpr::dim);
        let (symbols, symbol_count) = keep_used(self.symbols, AffineExpr::symbol);
        let results = results
            .iter()
            .map(|result| result.substitute(&dims, &symbols))
            .collect();
        AppliedMap {
            map: AffineMap::new(dim_count, symbol_count, results),
            operands,
        }
    }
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
            part.operands[part.map.dims()..]
                .iter()
                .for_each(|&symbol| _ = inputs.expr(symbol, true));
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
        let results =
            inputs.substitute(self, |inputs, value, is_symbol| match replacement(value) {
                Some(inner) => inputs.substitute(&inner, |inputs, value, stays| {
                    inputs.expr(value, is_symbol || stays)
                })[0],
                None => inputs.expr(value, is_symbol),
            });
        Self::concat([&inputs.finish(results)])
    }

    /// An equal map into which constants and `affine.apply` ops are folded, with each operand used and given once.
    #[must_use]
    pub fn composed(&self, ir: &Ir) -> Self {
        let definition = |value: Value| {
            let applied = || ir.defined_by::<Apply>(value).map(|apply| apply.applied(ir));
            ir.constant_int(value).map(Self::constant).or_else(applied)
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

    /// The results, if they are all numbers.
    pub fn constants(&self) -> Option<Vec<i64>> {
        self.map
            .results()
            .iter()
            .map(|result| result.as_constant())
            .collect()
    }
}

/// The results of `map` on what `operands` hold.
pub(super) fn evaluate(
    frame: &Frame<'_, '_>,
    map: AffineMap,
    operands: &[Value],
) -> Result<SmallVec<[i64; 4]>> {
    let inputs = frame.signed_all(operands)?;
    let wrap = |result: Option<i64>| Some(frame.index(result?).signed());
    map.eval(&inputs)
        .map(wrap)
        .collect::<Option<_>>()
        .ok_or_else(|| frame.trap(bad_divisor()))
}

pub(super) fn bad_divisor() -> Trap {
    Trap::fault("divides by zero")
}

/// Checks that there is an operand for each input of `map`.
pub(super) fn verify_inputs(
    ir: &Ir,
    op: impl Into<Op>,
    map: AffineMap,
    operands: &[Value],
) -> Result {
    let (given, wanted) = (operands.len(), map.inputs());
    ensure!(
        ir,
        op,
        given == wanted,
        "applies a map or set of {wanted} inputs to {given} values"
    );
    Ok(())
}

/// A quick test for the usual subscripts and bounds: numbers, and distinct opaque values with a number added.
fn is_plainly_composed(ir: &Ir, map: AffineMap, operands: &[Value]) -> bool {
    let is_input = |expr: AffineExpr| {
        matches!(
            expr.kind(),
            AffineExprKind::Dim(_) | AffineExprKind::Symbol(_)
        )
    };
    let is_plain = |result: &AffineExpr| match *result.kind() {
        AffineExprKind::Binary(op, lhs, rhs) => {
            op == AffineOp::Add
                && is_input(lhs)
                && rhs.as_constant().is_some_and(|offset| offset != 0)
        }
        _ => true,
    };
    let is_needed = |(position, operand): (usize, &Value)| {
        let input = position
            .checked_sub(map.dims())
            .map_or(AffineExprKind::Dim(position), AffineExprKind::Symbol);
        map.results()
            .iter()
            .any(|result| result.any(&mut |part| part == input))
            && !operands[..position].contains(operand)
            && ir.constant(*operand).is_none()
            && ir.defined_by::<Apply>(*operand).is_none()
    };
    map.results().iter().all(is_plain) && operands.iter().enumerate().all(is_needed)
}

/// Composes the map in the attribute `name`, whose operands are field number `field`, and says whether that changed it.
pub(super) fn compose_in_place(ir: &mut Ir, op: impl Into<Op>, name: &str, field: usize) -> bool {
    let op = op.into();
    let map = ir
        .attr(op, name)
        .and_then(Attr::get)
        .expect("a verified op has its map");
    let operands = &ir.operands(op)[ir.operand_range(op, field)];
    if is_plainly_composed(ir, map, operands) {
        return false;
    }
    let applied = AppliedMap::new(map, operands);
    let composed = applied.composed(ir);
    if composed != applied {
        ir.set_attr(op, name, composed.map.to_attr());
        ir.set_operand_group(op, field, &composed.operands);
    }
    composed != applied
}

/// `(%d0, %d1)[%s0]`, for a map or set of that many dimensions and symbols.
pub(super) fn parse_inputs(
    parser: &mut OpParser<'_>,
    dims: usize,
    symbols: usize,
) -> Result<Vec<Value>> {
    let location = parser.location();
    let index = |parser: &mut OpParser<'_>| parser.value(Type::index());
    let given_dims = parser.op_list("(", ")", index)?;
    let given_symbols = if parser.at("[") {
        parser.op_list("[", "]", index)?
    } else {
        Vec::new()
    };
    if (given_dims.len(), given_symbols.len()) != (dims, symbols) {
        return Err(Diagnostic::error(
            location,
            format_args!("expected {dims} dimensions and {symbols} symbols"),
        ));
    }
    Ok([given_dims, given_symbols].concat())
}

/// Prints a map or set, and then what [`parse_inputs`] reads.
pub(super) fn print_application(
    printer: &mut OpPrinter<'_>,
    function: Attr,
    dims: usize,
    operands: &[Value],
) {
    printer.attr(function);
    printer.values("(", ")", &operands[..dims]);
    if operands.len() > dims {
        printer.values("[", "]", &operands[dims..]);
    }
}

/// `#map(%d0)[%s0]`.
pub(super) fn parse_application(parser: &mut OpParser<'_>) -> Result<AppliedMap> {
    let map = AffineMap::parse(parser)?;
    Ok(AppliedMap {
        map,
        operands: parse_inputs(parser, map.dims(), map.symbols())?,
    })
}
