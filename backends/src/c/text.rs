//! C expressions that know when they need parentheses.

use std::fmt;

use terrace_ir::prelude::*;

const MACROS: &[(&str, &str)] = &[
    ("terrace_min", "((a) < (b) ? (a) : (b))"),
    ("terrace_max", "((a) > (b) ? (a) : (b))"),
    (
        "terrace_floordiv",
        "((a) / (b) - ((a) % (b) != 0 && ((a) < 0) != ((b) < 0)))",
    ),
    (
        "terrace_ceildiv",
        "((a) / (b) + ((a) % (b) != 0 && ((a) < 0) == ((b) < 0)))",
    ),
    ("terrace_mod", "((a) % (b) + ((a) % (b) < 0 ? (b) : 0))"),
];

/// The definitions of the macros that `code` uses. C allows a macro to be defined again in the same
/// way.
pub(super) fn macros_for(code: &str) -> String {
    let used = MACROS
        .iter()
        .filter(|(name, _)| code.contains(&format!("{name}(")));
    used.map(|(name, body)| format!("#define {name}(a, b) {body}\n"))
        .collect()
}

/// The C type of a number. Integers are signed, but for `i1`.
pub(super) fn type_name(ty: Type) -> Option<&'static str> {
    Some(match (ty.as_float(), ty.width()) {
        _ if ty.is_index() => "long",
        (Some(FloatKind::F32), _) => "float",
        (Some(FloatKind::F64), _) => "double",
        _ if !ty.is_int() => return None,
        (_, Some(1)) => "_Bool",
        (_, Some(8)) => "signed char",
        (_, Some(16)) => "short",
        (_, Some(32)) => "int",
        (_, Some(64)) => "long",
        _ => return None,
    })
}

/// How the outermost operator binds, from the tightest to the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Atom,
    Prefix,
    Product,
    Sum,
    Comparison,
    /// The operators whose precedence readers and compilers' warnings distrust.
    Other,
}

/// A C expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Text {
    text: String,
    precedence: Precedence,
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<i64> for Text {
    fn from(value: i64) -> Self {
        match value {
            i64::MIN => Self::atom("(-0x7fffffffffffffffL - 1)"),
            _ if value < 0 => Self::from(-value).prefixed("-"),
            _ => Self::atom(value),
        }
    }
}

impl Text {
    pub(super) fn atom(text: impl ToString) -> Self {
        Self {
            text: text.to_string(),
            precedence: Precedence::Atom,
        }
    }

    /// An expression from outside, which is a prefix expression at most.
    pub(super) fn given(text: &str) -> Self {
        let is_word = text
            .chars()
            .all(|letter| letter.is_alphanumeric() || letter == '_');
        Self {
            text: text.to_owned(),
            precedence: if is_word {
                Precedence::Atom
            } else {
                Precedence::Prefix
            },
        }
    }

    pub(super) fn call(function: &str, arguments: &[Self]) -> Self {
        Self::atom(format_args!("{function}({})", list(arguments)))
    }

    /// The least or greatest of one or more, as the macro `choose` says.
    pub(super) fn extremum(choose: &str, all: &[Self]) -> Self {
        match all.split_at(all.len() / 2) {
            ([], _) => all[0].clone(),
            (left, right) => Self::call(
                choose,
                &[Self::extremum(choose, left), Self::extremum(choose, right)],
            ),
        }
    }

    /// Whether it is a number without a sign.
    pub(super) fn is_natural_literal(&self) -> bool {
        self.precedence == Precedence::Atom
            && self.text.starts_with(|first: char| first.is_ascii_digit())
    }

    /// The text, in parentheses if it binds less tightly than `loosest`.
    fn within(&self, loosest: Precedence) -> String {
        if self.precedence > loosest {
            format!("({self})")
        } else {
            self.text.clone()
        }
    }

    pub(super) fn prefixed(&self, operator: &str) -> Self {
        let loosest = if self.text.starts_with('-') && operator == "-" {
            Precedence::Atom
        } else {
            Precedence::Prefix
        };
        Self {
            text: format!("{operator}{}", self.within(loosest)),
            precedence: Precedence::Prefix,
        }
    }

    pub(super) fn cast(&self, ty: &str) -> Self {
        self.prefixed(&format!("({ty})"))
    }

    pub(super) fn subscripted(&self, subscript: &Self) -> Self {
        Self::atom(format_args!(
            "{}[{subscript}]",
            self.within(Precedence::Atom)
        ))
    }

    pub(super) fn infix(&self, operator: &str, right: &Self) -> Self {
        use Precedence::*;
        let (precedence, on_left, on_right) = match operator {
            "*" | "/" | "%" => (Product, Product, Prefix),
            "+" | "-" => (Sum, Sum, Product),
            "<" | "<=" | ">" | ">=" | "==" | "!=" => (Comparison, Sum, Sum),
            "&&" | "||" => (Other, Comparison, Comparison),
            _ => (Other, Prefix, Prefix),
        };
        Self {
            text: format!(
                "{} {operator} {}",
                self.within(on_left),
                right.within(on_right)
            ),
            precedence,
        }
    }

    pub(super) fn choose(&self, then: &Self, otherwise: &Self) -> Self {
        let condition = self.within(Precedence::Comparison);
        let then = then.within(Precedence::Comparison);
        let otherwise = otherwise.within(Precedence::Comparison);
        Self {
            text: format!("{condition} ? {then} : {otherwise}"),
            precedence: Precedence::Other,
        }
    }

    /// A sum of subscripts or sizes, without zeros.
    pub(super) fn plus(&self, other: &Self) -> Self {
        match (self.text.as_str(), other.text.as_str()) {
            ("0", _) => other.clone(),
            (_, "0") => self.clone(),
            _ => self.infix("+", other),
        }
    }

    /// Their product, without ones, and computed if both are numbers.
    pub(super) fn times(&self, other: &Self) -> Self {
        match (self.text.parse::<i64>(), other.text.parse::<i64>()) {
            (Ok(a), Ok(b)) => a.wrapping_mul(b).into(),
            (Ok(0), _) | (_, Ok(1)) => self.clone(),
            (Ok(1), _) | (_, Ok(0)) => other.clone(),
            _ => self.infix("*", other),
        }
    }

    pub(super) fn product(factors: &[Self]) -> Self {
        factors
            .iter()
            .fold(Self::from(1), |product, factor| product.times(factor))
    }

    /// An affine expression as a sum, with the terms that are subtracted last.
    pub(super) fn affine(expr: AffineExpr, dims: &[Self], symbols: &[Self]) -> Self {
        let linear = expr.linear();
        let mut terms = Vec::new();
        for &(term, factor) in &linear.terms {
            terms.push((Self::affine_term(term, dims, symbols), factor));
        }
        terms.sort_by_key(|&(_, factor)| factor < 0);
        if linear.constant != 0 {
            terms.push((1.into(), linear.constant));
        }

        let mut terms = terms.into_iter();
        let mut sum = match terms.next() {
            None => return 0.into(),
            Some((term, -1)) => term.prefixed("-"),
            Some((term, factor)) => Self::from(factor).times(&term),
        };
        for (term, factor) in terms {
            let magnitude = Self::from(factor.wrapping_abs()).times(&term);
            sum = sum.infix(if factor < 0 { "-" } else { "+" }, &magnitude);
        }
        sum
    }

    fn affine_term(term: AffineExpr, dims: &[Self], symbols: &[Self]) -> Self {
        let (op, left, right) = match *term.kind() {
            AffineExprKind::Dim(position) => return dims[position].clone(),
            AffineExprKind::Symbol(position) => return symbols[position].clone(),
            AffineExprKind::Constant(value) => return value.into(),
            AffineExprKind::Binary(op, left, right) => (op, left, right),
        };
        let left = with_stack(|| Self::affine(left, dims, symbols));
        let right = with_stack(|| Self::affine(right, dims, symbols));
        match op {
            AffineOp::Add => left.plus(&right),
            AffineOp::Mul => left.times(&right),
            AffineOp::FloorDiv => Self::call("terrace_floordiv", &[left, right]),
            AffineOp::CeilDiv => Self::call("terrace_ceildiv", &[left, right]),
            AffineOp::Mod => Self::call("terrace_mod", &[left, right]),
        }
    }
}

pub(super) fn list(items: &[impl ToString]) -> String {
    items
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(", ")
}

/// `name` with the type `ty`, which may be a pointer.
pub(super) fn declaration(ty: &str, name: impl fmt::Display) -> String {
    format!("{ty}{}{name}", if ty.ends_with('*') { "" } else { " " })
}

pub(super) fn parameter_list(parameters: &[String]) -> String {
    if parameters.is_empty() {
        "void".to_owned()
    } else {
        list(parameters)
    }
}

/// The line that defines the struct type `name`, with members `f0`, `f1` and so on.
pub(super) fn struct_definition(name: &str, members: &[String]) -> String {
    let mut text = format!("{name} {{");
    for (position, ty) in members.iter().enumerate() {
        text += &format!(" {};", declaration(ty, format_args!("f{position}")));
    }
    text + " };\n"
}
