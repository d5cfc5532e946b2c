//! The C around a region's function: its arguments, and the variables that have to be copied.

use terrace_ir::prelude::*;

use crate::declaration::redeclaration;
use crate::interface::{Interface, Passing, WriteBack};
use crate::lower::{Findings, Layout};
use crate::tree::{Taken, VariableId};
use crate::{Argument, Form};

/// More bytes than a process has addresses. C does not say where an array ends, so this is the size of its memref.
const UNBOUNDED_BYTES: &str = "0x800000000000L";

/// What has to happen in C around a region's function.
#[derive(Default)]
pub(crate) struct Caller {
    /// The declarations of the region that outlive it.
    pub lasting: Vec<Lasting>,
    /// Statements just before the function's code.
    pub before: Vec<String>,
    /// Statements just after it.
    pub after: Vec<String>,
    pub arguments: Vec<Argument>,
    pub declares_counters: bool,
}

/// A scalar that the region declares and later code uses. The function writes a copy, from which the variable is
/// initialised after the region.
pub(crate) struct Lasting {
    pub name: String,
    pub copy_declaration: String,
    pub declaration: String,
}

struct Writer<'a> {
    interface: &'a Interface<'a>,
    found: &'a Findings,
}

pub(crate) fn describe(interface: &Interface<'_>, found: &Findings) -> Taken<Caller> {
    let writer = Writer { interface, found };
    let mut caller = Caller {
        declares_counters: declares_counters(interface),
        ..Caller::default()
    };
    for &id in &interface.scop.lasting {
        let copy = writer.copy_name(id);
        caller.lasting.push(Lasting {
            name: writer.name(id).to_owned(),
            copy_declaration: format!("{} {copy} = 0;", interface.shape(id).0.name()),
            declaration: format!("{} = {copy};", redeclaration(interface, id)?),
        });
    }
    for (&id, &passing) in &interface.parameters {
        let name = writer.name(id).to_owned();
        let element = interface.shape(id).0.name();
        let form = match passing {
            Passing::Value => Form::Value,
            Passing::Array => writer.array(id),
            Passing::Reference => Form::Variable {
                name: name.clone(),
                is_shared: false,
            },
            Passing::Address { .. } if interface.is_local(id) => Form::Variable {
                name: writer.copy_name(id),
                is_shared: false,
            },
            // A register variable has no address, so the function gets a copy.
            Passing::Address { is_read, .. } if interface.variables[id].is_register => {
                let copy = writer.copy_name(id);
                let initial = if is_read { &name } else { "0" };
                caller.before.push(format!("{element} {copy} = {initial};"));
                caller.after.push(format!("{name} = {copy};"));
                Form::Variable {
                    name: copy,
                    is_shared: false,
                }
            }
            Passing::Address { write_back, .. } => Form::Variable {
                name: name.clone(),
                is_shared: write_back == WriteBack::IfChanged,
            },
        };
        caller.arguments.push(Argument {
            name,
            element,
            form,
        });
    }
    Ok(caller)
}

/// Whether a variable of the region is declared as in `for (int i`.
fn declares_counters(interface: &Interface<'_>) -> bool {
    let mut locals = interface
        .uses
        .all
        .iter()
        .filter(|&&id| interface.is_local(id));
    locals.any(|&id| {
        let earlier = interface.tokens[..interface.variables[id].at]
            .iter()
            .rev()
            .map(|token| token.spelling());
        earlier
            .take_while(|word| !matches!(*word, ";" | "{" | "}" | ")"))
            .any(|word| word == "for")
    })
}

impl Writer<'_> {
    fn name(&self, id: VariableId) -> &str {
        &self.interface.variables[id].name
    }

    fn copy_name(&self, id: VariableId) -> String {
        format!("terrace_copy_{}", self.name(id))
    }

    fn array(&self, id: VariableId) -> Form {
        let array = &self.found.arrays[&id];
        let (element, lengths) = self.interface.shape(id);
        let is_flat = array.layout == Layout::Split;
        let inner: Vec<String> = array.sizes[1..]
            .iter()
            .flatten()
            .map(|&size| self.operand(size))
            .collect();

        let mut base = self.name(id).to_owned();
        if array.layout == Layout::Linear && lengths.len() > 1 {
            base = format!(
                "((__typeof__({base}{}) *){base})",
                "[0]".repeat(lengths.len())
            );
        }
        if array.shift != 0 {
            let row: String = inner
                .iter()
                .filter(|_| is_flat)
                .map(|size| format!(" * {size}"))
                .collect();
            base = format!("({base} - {}{row})", array.shift);
        }

        let divisors: String = inner
            .iter()
            .map(|size| format!(" / ({size} > 0 ? {size} : 1)"))
            .collect();
        let outer = format!("({UNBOUNDED_BYTES} / {}{divisors})", element.bits() / 8);
        Form::Array {
            base,
            sizes: [vec![outer], inner].concat(),
            is_flat,
        }
    }

    fn sum(&self, linear: &LinearExpr) -> String {
        let term = |&(term, factor): &(AffineExpr, i64)| match factor {
            1 => self.operand(term),
            _ => format!("{factor} * {}", self.operand(term)),
        };
        let constant =
            (linear.constant != 0 || linear.terms.is_empty()).then(|| linear.constant.to_string());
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
                if op == AffineOp::Mod {
                    format!("({modulo})")
                } else {
                    format!("(({value} - {modulo}) / {divisor})")
                }
            }
            _ => format!("({})", self.sum(&expr.linear())),
        }
    }
}
