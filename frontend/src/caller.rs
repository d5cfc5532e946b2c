//! The C that stands before a region's function: its arguments, and the test that it may be used.

use terrace_ir::prelude::*;

use crate::interface::{Interface, Passing};
use crate::lower::{Array, Findings, Layout};
use crate::tree::{Taken, VariableId, refuse};
use crate::{Argument, Form};

/// More bytes than a process has addresses, so that an array of this size overlaps every other.
const UNBOUNDED_BYTES: &str = "0x800000000000L";

/// What has to happen in C before a region's function runs.
pub(crate) struct Caller {
    /// The declarations of the region that outlive it, as type and name.
    pub lasting: Vec<(&'static str, String)>,
    /// Variables for the sizes of arrays, each the greatest of zero and some expressions.
    pub sizes: Vec<(String, Vec<String>)>,
    /// The function does what the region does if all of these hold.
    pub conditions: Vec<String>,
    /// Statements just before the function's code.
    pub before: String,
    /// Statements just after it.
    pub after: String,
    pub arguments: Vec<Argument>,
    /// For each argument, whether it is known to overlap no other.
    pub unaliased: Vec<bool>,
}

struct Writer<'a> {
    interface: &'a Interface<'a>,
    found: &'a Findings,
}

pub(crate) fn describe(interface: &Interface<'_>, found: &Findings) -> Taken<Caller> {
    let writer = Writer { interface, found };
    let parameters = || interface.parameters.keys().copied();
    let is_bounded = |id: VariableId| found.arrays.get(&id).is_none_or(|array| array.rows.is_some());
    let conflicts = |a: VariableId| parameters().filter(move |&b| interface.may_conflict(a, b));
    let lasting = interface.scop.lasting.iter().map(|&id| (interface.shape(id).0.name(), writer.name(id).to_owned()));
    let mut caller = Caller {
        lasting: lasting.collect(),
        sizes: Vec::new(),
        conditions: found.requirements.iter().map(|choices| writer.any_not_negative(choices)).collect(),
        before: String::new(),
        after: String::new(),
        arguments: Vec::new(),
        unaliased: Vec::new(),
    };
    for (a, b) in parameters().flat_map(|a| conflicts(a).map(move |b| (a, b))).filter(|(a, b)| a < b) {
        if is_bounded(a) && is_bounded(b) {
            let ([start_a, end_a], [start_b, end_b]) = (writer.bytes(a), writer.bytes(b));
            caller.conditions.push(format!("({end_a} <= {start_b} || {end_b} <= {start_a})"));
        } else if let Some(scalar) =
            [a, b].into_iter().find(|&id| !interface.is_array(id) && interface.may_clobber(a, b))
        {
            let construct = format_args!("the subscripts of '{}'", writer.name(a + b - scalar));
            let reason = format_args!("they are not affine, and may reach the variable '{}'", writer.name(scalar));
            return refuse(interface.scop.tokens.start, construct, reason);
        }
    }
    let is_untested =
        |a| conflicts(a).any(|b| interface.is_array(a) && interface.is_array(b) && !(is_bounded(a) && is_bounded(b)));
    for (&id, &passing) in &interface.parameters {
        let (mut name, element) = (writer.name(id).to_owned(), interface.shape(id).0);
        let form = match passing {
            Passing::Value => Form::Value,
            // A register variable has no address, so the function gets a copy.
            Passing::Address { is_read, .. } if interface.variables[id].is_register && !interface.is_local(id) => {
                let (copy, initial) = (format!("terrace_copy_{name}"), if is_read { &name } else { "0" });
                caller.before += &format!("{} {copy} = {initial};\n", element.name());
                caller.after += &format!("{name} = {copy};\n");
                name = copy;
                Form::Variable
            }
            Passing::Address { .. } => Form::Variable,
            Passing::Array => writer.array(id, is_untested(id), &mut caller),
        };
        caller.arguments.push(Argument { name, element: element.name(), form });
        let is_tested = interface.options.tests_overlap && !is_untested(id);
        let is_apart = passing != Passing::Array || is_tested || conflicts(id).all(|other| !interface.is_array(other));
        caller.unaliased.push(passing != Passing::Value && is_apart);
    }
    Ok(caller)
}

impl Writer<'_> {
    fn name(&self, id: VariableId) -> &str {
        &self.interface.variables[id].name
    }

    fn rows(&self, id: VariableId) -> String {
        format!("terrace_rows_{}", self.name(id))
    }

    fn inner_sizes(&self, array: &Array) -> Vec<String> {
        array.sizes[1..].iter().flatten().map(|&size| self.operand(size)).collect()
    }

    /// The memref's first row, or for a layout that C does not know its first element.
    fn base(&self, id: VariableId) -> String {
        let (array, (element, lengths)) = (&self.found.arrays[&id], self.interface.shape(id));
        let is_merged = array.layout == Layout::Linear && lengths.len() > 1;
        let pointer =
            if is_merged { format!("(({} *){})", element.name(), self.name(id)) } else { self.name(id).to_owned() };
        if array.shift == 0 { pointer } else { format!("({pointer} - {})", self.steps(array, array.shift.to_string())) }
    }

    /// What is added to the base to move by `rows`.
    fn steps(&self, array: &Array, rows: String) -> String {
        let row = if array.layout == Layout::Split { self.inner_sizes(array) } else { Vec::new() };
        [vec![rows], row].concat().join(" * ")
    }

    /// The addresses between which the accesses to a variable lie.
    fn bytes(&self, id: VariableId) -> [String; 2] {
        let (start, length) = match self.found.arrays.get(&id) {
            Some(array) => (self.base(id), self.steps(array, self.rows(id))),
            None => (format!("&{}", self.name(id)), "1".to_owned()),
        };
        [format!("(unsigned long){start}"), format!("(unsigned long)({start} + {length})")]
    }

    /// An array that may overlap one of unknown extent gets a size that fails the optimiser's own tests.
    fn array(&self, id: VariableId, is_untested: bool, caller: &mut Caller) -> Form {
        let (array, rows) = (&self.found.arrays[&id], self.rows(id));
        let inner = self.inner_sizes(array);
        if let Some(accesses) = &array.rows {
            let least = |enough: &Vec<AffineExpr>| {
                let bounds = enough.iter().take(3).map(|&bound| self.operand(bound));
                bounds.reduce(|a, b| format!("({a} < {b} ? {a} : {b})"))
            };
            caller.sizes.push((rows.clone(), accesses.iter().filter_map(least).collect()));
        }
        if let Some(capacity) = array.capacity {
            let is_countable = array.rows.is_some() && array.shift == 0;
            let elements = self.steps(array, format!("(double){rows}"));
            caller.conditions.push(if is_countable { format!("{elements} <= {capacity}.0") } else { "0".to_owned() });
        }
        let outer = if array.rows.is_some() && !is_untested {
            rows
        } else {
            let element = (self.interface.shape(id).0.bits() / 8).to_string();
            let divisors = inner.iter().map(|size| format!(" / ({size} > 0 ? {size} : 1)"));
            format!("({UNBOUNDED_BYTES} / {element}{})", divisors.collect::<String>())
        };
        Form::Array {
            base: self.base(id),
            sizes: [vec![outer], inner].concat(),
            is_flat: array.layout == Layout::Split,
        }
    }

    fn any_not_negative(&self, choices: &[AffineExpr]) -> String {
        let comparison = |choice: &AffineExpr| {
            let linear = choice.linear();
            let side = |sign: i64| {
                let terms =
                    linear.terms.iter().map(|&(term, factor)| (term, factor * sign)).filter(|(_, factor)| *factor > 0);
                self.sum(&LinearExpr { terms: terms.collect(), constant: (linear.constant * sign).max(0) })
            };
            format!("{} <= {}", side(-1), side(1))
        };
        let text = choices.iter().map(comparison).collect::<Vec<_>>().join(" || ");
        if choices.len() > 1 { format!("({text})") } else { text }
    }

    fn sum(&self, linear: &LinearExpr) -> String {
        let term = |&(term, factor): &(AffineExpr, i64)| match factor {
            1 => self.operand(term),
            _ => format!("{factor} * {}", self.operand(term)),
        };
        let constant = (linear.constant != 0 || linear.terms.is_empty()).then(|| linear.constant.to_string());
        linear
            .terms
            .iter()
            .map(term)
            .chain(constant)
            .collect::<Vec<_>>()
            .join(" + ")
            .replace("+ -", "- ")
            .replace("- 1 * ", "- ")
    }

    /// An expression of the parameters, in a form that any operator can take.
    fn operand(&self, expr: AffineExpr) -> String {
        match *expr.kind() {
            AffineExprKind::Symbol(position) => self.found.symbols[position].text.clone(),
            AffineExprKind::Constant(value @ 0..) => value.to_string(),
            AffineExprKind::Binary(AffineOp::CeilDiv, value, divisor) => {
                self.operand((value + divisor - 1).floor_div(divisor))
            }
            AffineExprKind::Binary(op @ (AffineOp::FloorDiv | AffineOp::Mod), value, divisor) => {
                let (value, divisor) = (self.operand(value), self.operand(divisor));
                let modulo = format!("({value} % {divisor} + {divisor}) % {divisor}");
                if op == AffineOp::Mod { format!("({modulo})") } else { format!("(({value} - {modulo}) / {divisor})") }
            }
            _ => format!("({})", self.sum(&expr.linear())),
        }
    }
}
