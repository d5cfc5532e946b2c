//! The C around a region's function: its arguments, and the variables that have to be copied.

use terrace_ir::prelude::*;

use crate::declaration::redeclaration;
use crate::interface::{Interface, Passing, WriteBack};
use crate::lower::{Layout, RegionInfo};
use crate::syntax::MovedPointer;
use crate::tree::{OrRefusal, VariableId};
use crate::types::Shape;
use crate::{Argument, Form};

/// More bytes than a process has addresses. C does not say where an array ends, so this is the size
/// of its memref.
const UNBOUNDED_BYTES: &str = "0x800000000000L";

/// What has to happen in C around a region's function.
#[derive(Default)]
pub(crate) struct CallSite {
    /// The declarations of the region that outlive it.
    pub(crate) live_out: Vec<LiveOut>,
    /// Statements just before the function's code.
    pub(crate) before: Vec<String>,
    /// Statements just after it.
    pub(crate) after: Vec<String>,
    pub(crate) arguments: Vec<Argument>,
    pub(crate) declares_counters: bool,
}

/// A scalar that the region declares and later code uses. The function writes a copy, from which
/// the variable is initialised after the region.
pub(crate) struct LiveOut {
    pub(crate) name: String,
    pub(crate) copy_declaration: String,
    pub(crate) declaration: String,
}

/// Writes the C expressions for a region's arguments.
struct Writer<'a> {
    interface: &'a Interface<'a>,
    info: &'a RegionInfo,
}

pub(crate) fn describe(interface: &Interface<'_>, info: &RegionInfo) -> OrRefusal<CallSite> {
    let writer = Writer { interface, info };
    let mut site = CallSite {
        declares_counters: declares_counters(interface),
        ..CallSite::default()
    };
    for &id in &interface.scop.live_out {
        let copy = writer.copy_name(id);
        site.live_out.push(LiveOut {
            name: writer.name(id).to_owned(),
            copy_declaration: format!("{} {copy} = 0;", interface.element(id).name()),
            declaration: format!("{} = {copy};", redeclaration(interface, id)?),
        });
    }
    for &MovedPointer { pointer, offset } in &interface.scop.moved_pointers {
        let copy = writer.copy_name(offset);
        site.before.push(format!("long {copy} = 0;"));
        site.after
            .push(format!("{} += {copy};", writer.name(pointer)));
    }
    for (&id, &passing) in &interface.parameters {
        let form = writer.form(id, passing, &mut site);
        site.arguments.push(Argument {
            name: writer.name(id).to_owned(),
            element: interface.element(id).name(),
            form,
        });
    }
    Ok(site)
}

/// Whether a variable of the region is declared as in `for (int i`.
fn declares_counters(interface: &Interface<'_>) -> bool {
    interface.locals().any(|id| {
        let earlier = interface.tokens[..interface.variables[id].at].iter().rev();
        earlier
            .map(|token| token.spelling())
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

    /// How the function gets the variable. Adds to `site` any statements that this needs.
    fn form(&self, id: VariableId, passing: Passing, site: &mut CallSite) -> Form {
        let name = self.name(id);
        let unshared = |name| Form::Variable {
            name,
            is_shared: false,
        };
        match passing {
            Passing::Value => Form::Value,
            Passing::Array => self.array(id),
            Passing::Reference => unshared(name.to_owned()),
            Passing::Address { .. } if self.interface.is_local(id) => unshared(self.copy_name(id)),
            // A register variable has no address, so the function gets a copy.
            Passing::Address { is_read, .. } if self.interface.variables[id].is_register => {
                let copy = self.copy_name(id);
                let element = self.interface.element(id).name();
                let initial = if is_read { name } else { "0" };
                site.before.push(format!("{element} {copy} = {initial};"));
                site.after.push(format!("{name} = {copy};"));
                unshared(copy)
            }
            Passing::Address { write_back, .. } => Form::Variable {
                name: name.to_owned(),
                is_shared: write_back == WriteBack::IfChanged,
            },
        }
    }

    fn array(&self, id: VariableId) -> Form {
        let array = &self.info.arrays[&id];
        let Shape { element, lengths } = self.interface.shape(id);
        let is_flat = array.layout == Layout::Split;
        let inner: Vec<String> = array.sizes[1..]
            .iter()
            .flatten()
            .map(|&size| self.operand(size))
            .collect();

        let mut base = self.name(id).to_owned();
        let members = self.interface.variables[id].ty.members().len();
        if members > 0 {
            base = format!("(({} (*)[{members}]){base})", element.name());
        }
        if array.layout == Layout::Linear && lengths.len() > 1 {
            base = format!(
                "((__typeof__({base}{}) *){base})",
                "[0]".repeat(lengths.len())
            );
        }
        if array.shift != 0 {
            let mut distance = array.shift.to_string();
            if is_flat {
                for size in &inner {
                    distance += &format!(" * {size}");
                }
            }
            base = format!("({base} - {distance})");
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
        let mut terms = Vec::new();
        for &(term, factor) in &linear.terms {
            terms.push(match factor {
                1 => self.operand(term),
                _ => format!("{factor} * {}", self.operand(term)),
            });
        }
        if linear.constant != 0 || terms.is_empty() {
            terms.push(linear.constant.to_string());
        }
        terms
            .join(" + ")
            .replace("+ -", "- ")
            .replace("- 1 * ", "- ")
    }

    /// An expression of the parameters, in a form that any operator can take.
    fn operand(&self, expr: AffineExpr) -> String {
        match *expr.kind() {
            AffineExprKind::Symbol(position) => self.info.symbols[position].text.clone(),
            AffineExprKind::Constant(value @ 0..) => value.to_string(),
            AffineExprKind::Binary(AffineOp::Mul, left, right) if right.as_constant().is_none() => {
                // The product may overflow if the region never computes it.
                format!(
                    "(long)((unsigned long){} * {})",
                    self.operand(left),
                    self.operand(right)
                )
            }
            AffineExprKind::Binary(AffineOp::CeilDiv, value, divisor) => {
                self.operand((value + divisor - 1).floor_div(divisor))
            }
            AffineExprKind::Binary(op @ (AffineOp::FloorDiv | AffineOp::Mod), value, divisor) => {
                let value = self.operand(value);
                let divisor = self.operand(divisor);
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
